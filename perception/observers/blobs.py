"""One person as the `blobs` tracker sees them: a place, a roll and a mouth.

Yaw, pitch, gaze and every other blendshape stay at 0. Emotion and valence go by the mouth alone.
"""

import cmath
import math
from functools import partial

import numpy as np

from perception.classifiers.hmm import MouthModels
from perception.classifiers.jury import Methods, Verdict
from perception.classifiers.scores import EMOTIONS, likeliest
from perception.features.motion import Motion
from perception.features.pose import Aligned, StraightAhead, angles_of, position_of, turn_of
from perception.features.smoothing import Smoother
from perception.names import BLENDSHAPES, Emotion, Mouth, Valence, sideless
from perception.observers.base import Observation, Observer
from perception.reading import Box, Floats, Gaze, Head, Picture
from perception.tracking.blobs.display import workings_of
from perception.tracking.blobs.follower import Sighting
from perception.tracking.blobs.frame import Frame
from perception.tracking.blobs.layout import Layout
from perception.tracking.blobs.lips import MOUTH, mouth_frame
from perception.tracking.blobs.shape import OF_SHAPES, SHAPES, Measured, MouthReader, RestingMouth
from perception.tracking.blobs.tracker import BlobTracker

_SPREAD = np.array(
    [[sideless(name) == shape for shape in SHAPES] for name in BLENDSHAPES], np.float32
)
_SMILE = BLENDSHAPES.index("mouthSmileLeft")
_NOISE = np.array([0.08, 0.15, 0.04, 0.1], np.float32)
"""How much of each of SHAPES a resting mouth may seem to show."""
_FACING, _PROFILE = 1.5, 3.0
"""Turned past the first, a mouth teaches nothing of its rest. Past the second it is not read."""
_GAIN = 1.25
"""Least squares reads every shape a little short."""

# The size of change that stands out from the noise: in the origin, in centimetres; in the scale's
# logarithm and in the angle; in the box's middle and size and the mouth's bounds; and in SHAPES.
_KNEES = np.array([0.12, 0.12, 0.03, 0.03, *[0.5] * 8, *[0.12] * len(SHAPES)], np.float32)
_CALMS = np.array([0.45] * 8 + [0.12] * (4 + len(SHAPES)), np.float32)


class BlobObserver(Observer[Sighting]):
    """Its landmarks are nine, with no depth: the point between the eyes; the ends of the face's
    axes; and those of the mouth's box. Each four start at the picture's left and go clockwise.
    Those of a hidden mouth stay where they were on the face.
    """

    _last: Head

    def __init__(self, methods: Methods) -> None:
        self._reader, self._rest = MouthReader(), RestingMouth()
        self._measured: Measured | None = None
        self._bounds = (0j, 0j)
        self._ahead: StraightAhead | None = None
        self.interrupt()

    @staticmethod
    def tracker(max_faces: int) -> BlobTracker:
        return BlobTracker(max_faces)

    @staticmethod
    def check(methods: Methods) -> None:
        for kind, name in (("classifier", methods.classifier), ("valence method", methods.valence)):
            if name != "default":
                raise ValueError(
                    f"The blobs tracker sees only the mouth, too little for the {kind} {name!r}. "
                    "Choose default, or use the mesh tracker."
                )

    def use(self, methods: Methods) -> None:
        """There is nothing to choose: its default for the mouth is `hmm`."""

    def interrupt(self) -> None:
        self._smoother, self._models = Smoother(_CALMS), MouthModels("blobs_hmm")

    def take_neutral(self) -> None:
        if self._measured:
            self._rest.take(self._measured.features)
        self._ahead = StraightAhead(self._last[:3], self._last.position)

    def observe(
        self, picture: Picture, sighting: Sighting, elapsed: float, steady: bool
    ) -> Observation:
        layout, frame = sighting.layout, mouth_frame(sighting.layout)
        legible = sighting.clear and layout.turned < _PROFILE
        measured = self._reader(MOUTH.cut(picture, frame), frame, elapsed) if legible else None
        self._measured, shapes = measured, [0.0] * len(SHAPES)
        mouth, chances = Mouth.NEUTRAL, {Mouth.NEUTRAL: 1.0}
        if measured:
            changes = self._rest.changes(measured.features)
            if steady and layout.turned < _FACING:
                self._rest.learn(measured.features, changes, elapsed)
            mouth, chances = self._models(changes, elapsed), self._models.chances()
            shapes = (_GAIN * (changes.mouth[OF_SHAPES] - _NOISE)).clip(0, 1).tolist()
            self._bounds = measured.blob.bounds() or self._bounds
        motion = self._motion(layout, shapes, (picture.shape[1], picture.shape[0]), elapsed)
        workings = partial(workings_of, sighting.skin, measured.blob if measured else None)
        return Observation(motion, _verdict(mouth, chances), workings)

    def intensity(self, observation: Observation) -> float:
        joyful = observation.verdict.emotion is Emotion.JOY
        return joyful * float(observation.motion.weights[_SMILE])

    def _motion(
        self, layout: Layout, shapes: list[float], size: tuple[int, int], elapsed: float
    ) -> Motion:
        (origin, centimetre), knees = layout.frame, _KNEES.copy()
        knees[:2] *= abs(centimetre)
        corners = (layout.mouth + corner for corner in self._bounds)
        pairs = np.array(
            [origin, cmath.log(centimetre), layout.middle, layout.size, *corners], np.complex64
        )
        raw = np.concatenate([pairs.view(np.float32), np.array(shapes, np.float32)])
        smooth = self._smoother(raw, elapsed, knees, self.smoothing)
        origin, scale, middle, sides, low, high = smooth[: -len(SHAPES)].view(np.complex64).tolist()

        frame = Frame(origin, cmath.exp(scale))
        places = [0j, *_ends(middle, sides), *_ends((low + high) / 2, high - low)]
        landmarks: Floats = np.array(
            [(z.real, z.imag, 0) for z in map(frame.pixel, places)], np.float32
        )
        weights = _SPREAD @ smooth[-len(SHAPES) :]
        return Motion(
            landmarks, _box(frame, middle, sides), self._head(frame, size), Gaze(0.0, 0.0), weights
        )

    def _head(self, frame: Frame, size: tuple[int, int]) -> Head:
        flat = Aligned(np.empty(0, np.float32), np.empty(0), abs(frame.centimetre), frame.origin)
        head = self._last = Head(0.0, 0.0, frame.roll, position_of(flat, size))
        if self._ahead:
            turn, position = self._ahead(turn_of(head[:3]), head.position)
            return Head(0.0, 0.0, angles_of(turn)[2], position)
        return head


def _verdict(mouth: Mouth, chances: dict[Mouth, float]) -> Verdict:
    """A smile is joy. An open mouth is as often speech as surprise, and a real resting mouth is
    too often read as sad; the brows that would tell are not seen."""
    joy = chances.get(Mouth.SMILE, 0.0) + chances.get(Mouth.SMILE_OPEN, 0.0)
    shares = {Emotion.JOY: min(joy, 1.0), Emotion.NEUTRAL: max(1 - joy, 0.0)}
    emotion, scores = likeliest([shares.get(each, 0.0) for each in EMOTIONS])
    valence = Valence.POSITIVE if emotion is Emotion.JOY else Valence.NEUTRAL
    return Verdict(emotion, scores, valence, mouth)


def _ends(middle: complex, sides: complex) -> list[complex]:
    across, down = sides.real / 2, 0.5j * sides.imag
    return [middle - across, middle - down, middle + across, middle + down]


def _box(frame: Frame, middle: complex, sides: complex) -> Box:
    """The bounds of an ellipse that has rolled with the face."""
    centre, along = frame.pixel(middle), frame.centimetre
    width = math.hypot(sides.real * along.real, sides.imag * along.imag)
    height = math.hypot(sides.real * along.imag, sides.imag * along.real)
    return Box(centre.real - width / 2, centre.imag - height / 2, width, height)
