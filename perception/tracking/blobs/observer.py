"""One person as the `blobs` tracker sees them: a place, a roll and a mouth.

Yaw, pitch, gaze and every other blendshape stay at 0. Emotion and valence go by the mouth alone.
"""

import cmath
import math
from functools import partial

import cv2
import numpy as np

from perception.classifiers.base import EMOTIONS, FaceLabels, likeliest
from perception.classifiers.hmm import MouthHmm
from perception.crop import affine
from perception.features.motion import AdaptiveSmoother, FaceMotion
from perception.geometry import (
    AlignedFace,
    ReferencePose,
    euler_angles,
    head_position,
    rotation_matrix,
)
from perception.methods import Methods
from perception.names import BLENDSHAPES, Emotion, Mouth, Valence, sideless
from perception.reading import Box, Floats, Gaze, Head, Picture, TrackerOverlay
from perception.tracking.base import FaceObservation, FaceObserver
from perception.tracking.blobs.frame import FaceFrame, SamplingWindow
from perception.tracking.blobs.layout import FaceLayout
from perception.tracking.blobs.mouth import (
    MOUTH_SHAPES,
    MOUTH_WINDOW,
    OF_SHAPES,
    MouthBlob,
    MouthMeasurement,
    MouthReader,
    NeutralMouth,
    mouth_frame,
)
from perception.tracking.blobs.segmentation import FACE_WINDOW, Blob, SkinSegmentation, Support
from perception.tracking.blobs.tracker import BlobDetection, BlobTracker

# MERGED from perception.tracking.blobs.display:
# Support maps and ellipses, for showing how a face was seen.

_SIDE = 112


def _within(support: Support, blob: Blob | None) -> Support:
    mask = np.zeros_like(support)
    if blob:
        cv2.fillPoly(mask, [blob.outline], (1,))
    return support * mask


def _ellipse(blob: Blob, window: SamplingWindow, frame: FaceFrame) -> Floats:
    pixels = [frame.to_image(window.place(sample)) for sample in blob.ellipse().tolist()]
    return np.array([(pixel.real, pixel.imag) for pixel in pixels], np.float32)


def workings_of(skin: SkinSegmentation, mouth: MouthBlob | None) -> TrackerOverlay:
    """Nothing changes its arguments once they are made, so any thread may call it later."""
    crop = FACE_WINDOW.crop(skin.frame)
    side = abs(crop.edge)
    corner, step = crop.centre - side * (0.5 + 0.5j), side / _SIDE
    whole, lines = np.zeros((_SIDE, _SIDE), np.uint8), []
    for window, (frame, support, blob) in [
        (FACE_WINDOW, skin),
        *([(MOUTH_WINDOW, mouth)] if mouth else []),
    ]:
        across = window.step * frame.centimetre / step
        first = (frame.to_image(window.place(0j)) - corner) / step - (0.5 + 0.5j)
        matrix = affine(across, 1j * across, first)
        layer = cv2.warpAffine(_within(support, blob), matrix, whole.shape, flags=cv2.INTER_NEAREST)
        whole = np.maximum(whole, layer).astype(np.uint8)
        lines += [_ellipse(blob, window, frame)] if blob else []
    return TrackerOverlay(tuple(lines), whole, Box(corner.real, corner.imag, side, side))


_SPREAD = np.array(
    [[sideless(name) == shape for shape in MOUTH_SHAPES] for name in BLENDSHAPES], np.float32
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
_KNEES = np.array([0.12, 0.12, 0.03, 0.03, *[0.5] * 8, *[0.12] * len(MOUTH_SHAPES)], np.float32)
_CALMS = np.array([0.45] * 8 + [0.12] * (4 + len(MOUTH_SHAPES)), np.float32)


class BlobObserver(FaceObserver[BlobDetection]):
    """Its landmarks are nine, with no depth: the point between the eyes; the ends of the face's
    axes; and those of the mouth's box. Each four start at the picture's left and go clockwise.
    Those of a hidden mouth stay where they were on the face.
    """

    _last: Head

    def __init__(self, methods: Methods) -> None:
        self._reader, self._rest = MouthReader(), NeutralMouth()
        self._measured: MouthMeasurement | None = None
        self._bounds = (0j, 0j)
        self._ahead: ReferencePose | None = None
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
        self._smoother, self._models = AdaptiveSmoother(_CALMS), MouthHmm("blobs_hmm")

    def take_neutral(self) -> None:
        if self._measured:
            self._rest.take(self._measured.features)
        self._ahead = ReferencePose(self._last[:3], self._last.position)

    def observe(
        self, picture: Picture, sighting: BlobDetection, elapsed: float, steady: bool
    ) -> FaceObservation:
        layout, frame = sighting.layout, mouth_frame(sighting.layout)
        legible = sighting.clear and layout.turned < _PROFILE
        measured = (
            self._reader(MOUTH_WINDOW.cut(picture, frame), frame, elapsed) if legible else None
        )
        self._measured, shapes = measured, [0.0] * len(MOUTH_SHAPES)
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
        return FaceObservation(motion, _verdict(mouth, chances), workings)

    def intensity(self, observation: FaceObservation) -> float:
        joyful = observation.verdict.emotion is Emotion.JOY
        return joyful * float(observation.motion.weights[_SMILE])

    def _motion(
        self, layout: FaceLayout, shapes: list[float], size: tuple[int, int], elapsed: float
    ) -> FaceMotion:
        (origin, centimetre), knees = layout.frame, _KNEES.copy()
        knees[:2] *= abs(centimetre)
        corners = (layout.mouth + corner for corner in self._bounds)
        pairs = np.array(
            [origin, cmath.log(centimetre), layout.middle, layout.size, *corners], np.complex64
        )
        raw = np.concatenate([pairs.view(np.float32), np.array(shapes, np.float32)])
        smooth = self._smoother(raw, elapsed, knees, self.smoothing)
        origin, scale, middle, sides, low, high = (
            smooth[: -len(MOUTH_SHAPES)].view(np.complex64).tolist()
        )

        frame = FaceFrame(origin, cmath.exp(scale))
        places = [0j, *_ends(middle, sides), *_ends((low + high) / 2, high - low)]
        landmarks: Floats = np.array(
            [(z.real, z.imag, 0) for z in map(frame.to_image, places)], np.float32
        )
        weights = _SPREAD @ smooth[-len(MOUTH_SHAPES) :]
        return FaceMotion(
            landmarks, _box(frame, middle, sides), self._head(frame, size), Gaze(0.0, 0.0), weights
        )

    def _head(self, frame: FaceFrame, size: tuple[int, int]) -> Head:
        flat = AlignedFace(
            np.empty(0, np.float32), np.empty(0), abs(frame.centimetre), frame.origin
        )
        head = self._last = Head(0.0, 0.0, frame.roll, head_position(flat, size))
        if self._ahead:
            turn, position = self._ahead(rotation_matrix(head[:3]), head.position)
            return Head(0.0, 0.0, euler_angles(turn)[2], position)
        return head


def _verdict(mouth: Mouth, chances: dict[Mouth, float]) -> FaceLabels:
    """A smile is joy. An open mouth is as often speech as surprise, and a real resting mouth is
    too often read as sad; the brows that would tell are not seen."""
    joy = chances.get(Mouth.SMILE, 0.0) + chances.get(Mouth.SMILE_OPEN, 0.0)
    shares = {Emotion.JOY: min(joy, 1.0), Emotion.NEUTRAL: max(1 - joy, 0.0)}
    emotion, scores = likeliest([shares.get(each, 0.0) for each in EMOTIONS])
    valence = Valence.POSITIVE if emotion is Emotion.JOY else Valence.NEUTRAL
    return FaceLabels(emotion, scores, valence, mouth)


def _ends(middle: complex, sides: complex) -> list[complex]:
    across, down = sides.real / 2, 0.5j * sides.imag
    return [middle - across, middle - down, middle + across, middle + down]


def _box(frame: FaceFrame, middle: complex, sides: complex) -> Box:
    """The bounds of an ellipse that has rolled with the face."""
    centre, along = frame.to_image(middle), frame.centimetre
    width = math.hypot(sides.real * along.real, sides.imag * along.imag)
    height = math.hypot(sides.real * along.imag, sides.imag * along.real)
    return Box(centre.real - width / 2, centre.imag - height / 2, width, height)
