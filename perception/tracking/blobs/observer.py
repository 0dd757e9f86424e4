"""The `blobs` tracker's observer, which measures only position, roll and the mouth.

Yaw, pitch, gaze and every other blendshape stay at 0. Emotion and valence go by the mouth alone.
"""

import cmath
import math
from functools import partial

import cv2
import numpy as np

from perception.classifiers.base import EMOTIONS, FaceLabels, most_likely
from perception.classifiers.hmm import MouthHmm
from perception.crop import affine
from perception.features.motion import (
    FACE_TIME_CONSTANT,
    HEAD_TIME_CONSTANT,
    OCCLUSION_FADE,
    AdaptiveSmoother,
    FaceMotion,
)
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
    SHAPE_FEATURES,
    MouthBlob,
    MouthMeasurement,
    MouthMeasurer,
    NeutralMouth,
    mouth_frame,
)
from perception.tracking.blobs.segmentation import FACE_WINDOW, Blob, SkinSegmentation, Support
from perception.tracking.blobs.tracker import BlobDetection, BlobTracker

_SIDE = 112
"""Pixels along the overlay's support map."""


def _masked(support: Support, blob: Blob | None) -> Support:
    mask = np.zeros_like(support)
    if blob:
        cv2.fillPoly(mask, [blob.outline], (1,))
    return support * mask


def _ellipse(blob: Blob, window: SamplingWindow, frame: FaceFrame) -> Floats:
    pixels = [frame.to_image(window.to_face(sample)) for sample in blob.ellipse().tolist()]
    return np.array([(pixel.real, pixel.imag) for pixel in pixels], np.float32)


def _overlay(skin: SkinSegmentation, mouth: MouthBlob | None) -> TrackerOverlay:
    """The support maps and ellipses. The arguments never change, so any thread may call it."""
    crop = FACE_WINDOW.crop(skin.frame)
    side = abs(crop.edge)
    corner, step = crop.centre - side * (0.5 + 0.5j), side / _SIDE
    whole, lines = np.zeros((_SIDE, _SIDE), np.uint8), []
    for window, segmentation in ((FACE_WINDOW, skin), (MOUTH_WINDOW, mouth)):
        if segmentation is None:
            continue
        frame, support, blob = segmentation
        across = window.step * frame.centimetre / step
        first = (frame.to_image(window.to_face(0j)) - corner) / step - (0.5 + 0.5j)
        matrix = affine(across, 1j * across, first)
        layer = cv2.warpAffine(_masked(support, blob), matrix, whole.shape, flags=cv2.INTER_NEAREST)
        whole = np.maximum(whole, layer).astype(np.uint8)
        lines += [_ellipse(blob, window, frame)] if blob else []
    return TrackerOverlay(tuple(lines), whole, Box(corner.real, corner.imag, side, side))


_TO_BLENDSHAPES = np.array(
    [[sideless(name) == shape for shape in MOUTH_SHAPES] for name in BLENDSHAPES], np.float32
)
_SMILE = BLENDSHAPES.index("mouthSmileLeft")
_NOISE = np.array([0.08, 0.15, 0.04, 0.1], np.float32)
"""How much of each of MOUTH_SHAPES a neutral mouth may seem to show."""
_MAX_LEARNING_OFFSET, _MAX_OFFSET = 1.5, 3.0
"""Past the first `yaw_offset` the neutral mouth is not learned, and past the second not read."""
_GAIN = 1.25
"""Least squares underestimates every shape a little."""

# The size of change that stands out from the noise: in the origin, in centimetres; in the scale's
# logarithm and in the angle; in the box's middle and size and the mouth's bounds; and in shapes.
_KNEES = np.array([0.12, 0.12, 0.03, 0.03, *[0.5] * 8, *[0.12] * len(MOUTH_SHAPES)], np.float32)
_TIME_CONSTANTS = np.array(
    [HEAD_TIME_CONSTANT] * 8 + [FACE_TIME_CONSTANT] * (4 + len(MOUTH_SHAPES)), np.float32
)


class BlobObserver(FaceObserver[BlobDetection]):
    """Reports nine landmarks, with no depth.

    They are the point between the eyes, the ends of the face's axes, and those of the mouth's box.
    Each four start at the image's left and go clockwise. Those of an occluded mouth stay where they
    were on the face.
    """

    _last: Head

    def __init__(self, methods: Methods) -> None:
        self._measurer, self._neutral = MouthMeasurer(), NeutralMouth()
        self._measured: MouthMeasurement | None = None
        self._bounds, self._shapes = (0j, 0j), [0.0] * len(MOUTH_SHAPES)
        self.interrupt()

    @staticmethod
    def new_tracker(max_faces: int) -> BlobTracker:
        return BlobTracker(max_faces)

    @staticmethod
    def check_methods(methods: Methods) -> None:
        for kind, name in (("classifier", methods.classifier), ("valence method", methods.valence)):
            if name != "default":
                raise ValueError(
                    f"The blobs tracker sees only the mouth, too little for the {kind} {name!r}. "
                    "Choose default, or use the mesh tracker."
                )

    def select(self, methods: Methods) -> None:
        """There is nothing to choose: its default for the mouth is `hmm`."""

    def interrupt(self) -> None:
        self._smoother, self._hmm = AdaptiveSmoother(_TIME_CONSTANTS), MouthHmm("blobs_hmm")

    def take_neutral(self) -> None:
        if self._measured:
            self._neutral.take(self._measured.features)
        self.reference_pose = ReferencePose(self._last[:3], self._last.position)

    def observe(
        self, image: Picture, detection: BlobDetection, elapsed: float, stable: bool
    ) -> FaceObservation:
        layout, frame = detection.layout, mouth_frame(detection.layout)
        readable = detection.clear and layout.yaw_offset < _MAX_OFFSET
        measured = self._measured = self._measurer(image, frame, elapsed) if readable else None
        shapes = [0.0] * len(MOUTH_SHAPES)
        mouth, probabilities = Mouth.NEUTRAL, {Mouth.NEUTRAL: 1.0}
        if measured and self.occlusion.mouth:
            shapes = [shape * math.exp(-elapsed / OCCLUSION_FADE) for shape in self._shapes]
        elif measured:
            changes = self._neutral.changes(measured.features)
            if stable and layout.yaw_offset < _MAX_LEARNING_OFFSET:
                self._neutral.learn(measured.features, changes, elapsed)
            mouth, probabilities = self._hmm(changes, elapsed), self._hmm.probabilities()
            shapes = (_GAIN * (changes.mouth[SHAPE_FEATURES] - _NOISE)).clip(0, 1).tolist()
            self._bounds = measured.blob.bounds() or self._bounds
        self._shapes = shapes
        motion = self._motion(layout, shapes, (image.shape[1], image.shape[0]), elapsed)
        workings = partial(_overlay, detection.skin, measured.blob if measured else None)
        return FaceObservation(motion, _labels(mouth, probabilities), workings)

    def intensity(self, observation: FaceObservation) -> float:
        joyful = observation.labels.emotion is Emotion.JOY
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
        geometry, smooth_shapes = smooth[: -len(shapes)], smooth[-len(shapes) :]
        origin, scale, middle, sides, low, high = geometry.view(np.complex64).tolist()

        frame = FaceFrame(origin, cmath.exp(scale))
        points = [0j, *_ends(middle, sides), *_ends((low + high) / 2, high - low)]
        landmarks = np.array([(z.real, z.imag, 0) for z in map(frame.to_image, points)], np.float32)
        box, head = _box(frame, middle, sides), self._head(frame, size)
        return FaceMotion(landmarks, box, head, Gaze(0.0, 0.0), _TO_BLENDSHAPES @ smooth_shapes)

    def _head(self, frame: FaceFrame, size: tuple[int, int]) -> Head:
        scale = abs(frame.centimetre)
        flat = AlignedFace(np.empty(0, np.float32), np.empty(0), scale, frame.origin)
        head = self._last = Head(0.0, 0.0, frame.roll, head_position(flat, size))
        if self.reference_pose:
            rotation, position = self.reference_pose(rotation_matrix(head[:3]), head.position)
            return Head(0.0, 0.0, euler_angles(rotation)[2], position)
        return head


def _labels(mouth: Mouth, probabilities: dict[Mouth, float]) -> FaceLabels:
    """A smile is joy. An open mouth is as often speech as surprise, and a real neutral mouth is
    too often read as sad; the brows that would tell are not seen."""
    joy = probabilities.get(Mouth.SMILE, 0.0) + probabilities.get(Mouth.SMILE_OPEN, 0.0)
    shares = {Emotion.JOY: min(joy, 1.0), Emotion.NEUTRAL: max(1 - joy, 0.0)}
    emotion, scores = most_likely([shares.get(each, 0.0) for each in EMOTIONS])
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
