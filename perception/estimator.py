"""The small fitted network that estimates blendshapes, gaze and labels from a mesh face.

It has two stages. The encoder turns one frame's landmarks and appearance into an embedding, in
which the population's neutral face is zero. A multilayer perceptron then compares that embedding
with the embedding of the person's own neutral face.
"""

import math
from functools import cache
from itertools import accumulate, pairwise
from typing import Final, NamedTuple

import numpy as np

from perception import landmarks
from perception.geometry import AlignedFace, ProcrustesAligner
from perception.landmarks import COARSE, DEEP, FINE
from perception.litert import DenseLayer, DenseNetwork
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Floats
from perception.resources import parameters

SHAPE_POINTS: Final = np.unique(
    [
        *landmarks.SKIN, *landmarks.OVAL, *landmarks.OUTER_LIPS, *landmarks.INNER_LIPS,
        *landmarks.RIGHT_EYE, *landmarks.LEFT_EYE, *landmarks.RIGHT_BROW, *landmarks.LEFT_BROW,
        *range(landmarks.MESH_POINTS, landmarks.POINTS),
    ]
)  # fmt: skip
"""The landmarks that the network reads. The others follow from them."""

SPEECH_CLASS: Final = "speech"
CLASSES: Final[tuple[str, ...]] = (*Emotion, SPEECH_CLASS)
"""What the network tells apart. A face that is only talking is reported as neutral."""

OUTPUTS: Final = {
    "weights": len(BLENDSHAPES),
    "gaze": 3,
    "correction": 3,
    "emotion": len(CLASSES),
    "mouth": len(Mouth),
    "flags": 4,
}
"""The network's outputs, in order, and how many numbers each has."""

_SPANS = pairwise(accumulate(OUTPUTS.values(), initial=0))
COLUMNS: Final = {name: slice(*span) for name, span in zip(OUTPUTS, _SPANS, strict=True)}
_ROW_WEIGHTS = np.array([0.7, 0.3], np.float32)
"""The weights, in the class logits, of the outputs with and without the neutral. The second was
trained directly on real photos, and makes different errors."""
_PERSONAL_PRIOR = -np.isin(CLASSES, (Emotion.NEUTRAL, SPEECH_CLASS)).astype(np.float32)
"""Log odds. Once the neutral is known, neutral and speech lose their lead from training."""


class Measurement(NamedTuple):
    """One face in one image: its pose and shape, its appearance, and the embedding of both."""

    aligned: AlignedFace
    appearance: Floats
    embedding: Floats

    def blendshapes(self, neutral: Measurement) -> Floats:
        """The unsmoothed weights of BLENDSHAPES, against the same person's neutral face."""
        return shipped_estimator().estimate(self.embedding, neutral.embedding, 1).weights


class Occlusion(NamedTuple):
    """Which parts of a face a tracked hand covers."""

    mouth: bool = False
    eyes: bool = False


class FaceEstimate(NamedTuple):
    """What one frame shows, before any smoothing.

    `weights` are of BLENDSHAPES. `gaze` is yaw, pitch and each eye's convergence, in degrees.
    `correction` is a small rotation vector, in radians, to apply to the aligned pose. `classes` are
    the logits of CLASSES, and `mouth` those of `Mouth`. The rest are probabilities: that the mouth
    is occluded; that the eyes are; that the face is at the given neutral; that it would look
    neutral to someone who did not know the person; and that the given neutral is another person's.
    """

    weights: Floats
    gaze: Floats
    correction: Floats
    classes: Floats
    mouth: Floats
    mouth_covered: float
    eyes_covered: float
    at_neutral: float
    looks_neutral: float
    mismatch: float

    @property
    def emotion(self) -> Floats:
        """The logits of the seven emotions, with speech counted as neutral."""
        logits = self.classes[:-1].copy()
        logits[-1] = np.logaddexp(logits[-1], self.classes[-1])
        return logits

    def behind(self, hand: Occlusion) -> FaceEstimate:
        """This estimate, given what a hand is known to cover. Such a face is nobody's neutral."""
        if not any(hand):
            return self
        return self._replace(
            mouth_covered=max(self.mouth_covered, float(hand.mouth)),
            eyes_covered=max(self.eyes_covered, float(hand.eyes)),
            at_neutral=0.0,
            looks_neutral=0.0,
            mismatch=0.0,
        )


class Estimator:
    """Both stages of the network. It holds no state about any face, and is thread-safe.

    It reads the mesh network's feature maps, not pixels: a convolutional network on the pixels is
    no more accurate, and takes ten times as long to train.
    """

    def __init__(self) -> None:
        self._align = ProcrustesAligner(parameters("mean_face")["shape"])
        self._fitted = fitted = parameters("estimator")

        def layer(name: str) -> DenseLayer:
            return DenseLayer(fitted[name], fitted[f"{name}_bias"], fitted.get(f"{name}_steps"))

        self._shape = DenseNetwork([layer("shape")])
        self._appearance = DenseNetwork([layer("look")])
        self._compare = DenseNetwork([layer(name) for name in ("first", "second", "last")], rows=2)
        self.embedding_size = len(fitted["look"])

    def measure(self, points: Floats, appearance: Floats) -> Measurement:
        """Align and embed a mesh, whose `points` are in the image's pixels."""
        aligned = self._align(points)
        return Measurement(aligned, appearance, self.embed(aligned, appearance))

    def embed(self, aligned: AlignedFace, appearance: Floats) -> Floats:
        fitted = self._fitted
        shape = aligned.shape.take(SHAPE_POINTS, axis=0).ravel()
        parts = [appearance[DEEP]]
        for name, span in (("fine", FINE), ("coarse", COARSE)):
            mix = fitted[f"{name}_mix"]
            mixed = appearance[span].reshape(-1, len(mix)) @ mix
            parts.append(np.maximum(mixed, fitted[f"{name}_floor"], out=mixed).ravel())
        inputs = np.concatenate(parts)
        inputs -= fitted["look_mean"]
        inputs *= fitted["look_scale"]
        embedding: Floats = self._appearance(inputs)[0]
        view = aligned.rotation[2, :2]
        embedding += self._shape(np.concatenate([view, shape], dtype=np.float32))[0]
        return embedding

    def estimate(self, embedding: Floats, neutral: Floats, confidence: float) -> FaceEstimate:
        """Compare two embeddings.

        `confidence` runs from 0, where `neutral` is ignored and `mismatch` means nothing, to 1.
        """
        size = len(embedding)
        # The second row of the batch is the same face with no neutral.
        rows = np.zeros((2, 2 * size + 1), np.float32)
        rows[:, :size] = embedding
        rows[0, size:-1] = confidence * neutral
        rows[0, -1] = confidence
        rows = self._compare(rows)
        personal, generic = rows
        _, at_neutral, network_logit, _ = personal[COLUMNS["flags"]].tolist()
        mouth_covered, looks_neutral, _, eyes_covered = generic[COLUMNS["flags"]].tolist()
        looks_neutral = sigmoid(looks_neutral)
        log_distance = 0.0
        if confidence:
            offset = self._fitted["identity"] @ (embedding - neutral)
            log_distance = math.log1p(offset @ offset)
        network_weight, distance_weight, bias = self._fitted["stranger"].tolist()
        joint = network_weight * network_logit + distance_weight * log_distance + bias
        # A grimace moves an embedding as far as a change of person, so there the network decides.
        mismatch = network_logit + math.sqrt(looks_neutral) * (joint - network_logit)
        classes = _ROW_WEIGHTS @ rows[:, COLUMNS["emotion"]] + confidence * _PERSONAL_PRIOR
        if confidence < 1:
            classes += (1 - confidence) * (1 - looks_neutral) * self._fitted["newcomer"]
        weights: Floats = np.maximum(personal[COLUMNS["weights"]], 0)
        return FaceEstimate(
            np.minimum(weights, 1),
            personal[COLUMNS["gaze"]],
            generic[COLUMNS["correction"]],  # so that pose does not drift as the neutral is learned
            classes,
            personal[COLUMNS["mouth"]],
            sigmoid(mouth_covered),
            sigmoid(eyes_covered),
            sigmoid(at_neutral),
            looks_neutral,
            sigmoid(mismatch),
        )


@cache
def shipped_estimator() -> Estimator:
    """The one estimator of this process, loaded on first use."""
    return Estimator()


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
