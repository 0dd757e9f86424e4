"""Detecting a wave: a raised, open hand that swings from side to side, or flaps its fingers."""

import cmath
import math

from perception.events import StrokeCounter
from perception.hand_model import BASES, INDEX, MIDDLE, TIPS, WRIST
from perception.hands.shape import HandShape
from perception.reading import Face, Floats
from perception.smoothing import smoothing_factor

_SWING, _FLAP = 0.22, 0.22
"""What makes a stroke: the fingertips' travel in palm lengths, or a change in the fingers' curl."""
_STROKES = 4
_DOMINANCE = 1.2
_MAX_FLAP = 0.36
"""Seconds a stroke. Anyone who is slower is making a fist and opening it."""
_MAX_CURL, _MIN_UPRIGHT, _MIN_FACING = 0.4, 0.4, 0.4
"""The last two are cosines: of the hand from the vertical, and of its palm from the camera."""
_POSTURE_TIME = 0.2
_PAUSE = 0.8
"""Seconds without a stroke that end a bout."""


class WaveDetector:
    """Counts one hand's quick strokes, as `HeadGestureDetector` does. A bout is reported once.

    The hand must swing both in the picture and against its owner's face. The first alone is a
    moving camera or a walk, and the second alone is a moving head.
    """

    def __init__(self) -> None:
        self._last: tuple[complex, Face | None] | None = None
        self._palm = self._curl = self._upright = self._facing = 0.0
        self._in_picture = self._on_body = 0j
        self._restart()
        self._flaps = StrokeCounter(_FLAP)
        self._since_stroke = math.inf
        """Since the last stroke of a bout that has been reported."""

    def __call__(
        self, landmarks: Floats, shape: HandShape, face: Face | None, elapsed: float
    ) -> bool:
        """Whether this frame completes a wave. `face` is the owner's."""
        points, curl = landmarks.tolist(), sum(shape.curls[INDEX:]) / 4
        # Averages, because a hand is blurred and misread in mid-stroke.
        share = smoothing_factor(elapsed, _POSTURE_TIME) if self._last else 1.0
        self._palm += share * (math.dist(points[WRIST], points[BASES[MIDDLE]]) + 1 - self._palm)
        self._curl += share * (curl - self._curl)
        self._upright += share * (shape.rotation.item(1, 1) - self._upright)
        self._facing += share * (shape.rotation.item(2, 2) - self._facing)
        self._move(sum(complex(*points[tip][:2]) for tip in TIPS[INDEX:].tolist()) / 4, face)

        self._since_stroke += elapsed
        swung = self._swings.update(self._on_body.real, elapsed)
        swung |= self._picture_swings.update(self._in_picture.real, elapsed)
        self._bobs.update(self._on_body.imag, elapsed)
        flapped = self._flaps.update(curl, elapsed)
        raised = self._upright > _MIN_UPRIGHT
        if not (raised and abs(self._facing) > _MIN_FACING and self._curl < _MAX_CURL):
            self._restart()
        # With the back of the hand to the camera, a flap is beckoning.
        if not (raised and self._facing > _MIN_FACING) or self._flaps.duration > _MAX_FLAP:
            self._flaps = StrokeCounter(_FLAP)

        in_bout = self._since_stroke < _PAUSE
        if (swung or flapped) and (in_bout or self._is_wave()):
            self._since_stroke = 0.0
            return not in_bout
        return False

    def _restart(self) -> None:
        self._swings, self._picture_swings, self._bobs = (StrokeCounter(_SWING) for _ in range(3))

    def _move(self, tips: complex, face: Face | None) -> None:
        """Add up steps, so that a change of owner or of distance is no jump."""
        last_tips, last_face = self._last or (tips, face)
        self._last, step = (tips, face), tips - last_tips
        self._in_picture += step / self._palm
        if face and last_face and face.id == last_face.id:
            roll = cmath.rect(1, math.radians(last_face.head.roll - face.head.roll))
            step = tips - _centre(face) - (last_tips - _centre(last_face)) * roll
        # The further a hand is from upright, the wider it must swing.
        self._on_body += step / self._palm * self._upright

    def _is_wave(self) -> bool:
        swings = self._swings
        strokes = min(swings.count, self._picture_swings.count)
        sideways = swings.travel > _DOMINANCE * self._bobs.travel
        return (strokes >= _STROKES and sideways) or self._flaps.count >= _STROKES


def _centre(face: Face) -> complex:
    x, y, width, height = face.box
    return complex(x + width / 2, y + height / 2)
