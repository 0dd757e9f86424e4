"""The small fitted network that reads a tracked face, given what that face looks like at rest.

It has two stages. The first turns one picture's measurements into a code, in which the population's
resting face is zero. The second compares that code with the person's own resting code.
"""

import math
from functools import cache
from typing import Final, NamedTuple

import numpy as np

from perception import landmarks as named
from perception.geometry import AlignedFace, ProcrustesAligner
from perception.landmarks import COARSE, DEEP, FINE
from perception.litert import DenseLayer, DenseNetwork
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Floats
from perception.resources import parameters

SHAPE_POINTS: Final = np.unique(
    [
        *named.SKIN, *named.OVAL, *named.OUTER_LIPS, *named.INNER_LIPS,
        *named.RIGHT_EYE, *named.LEFT_EYE, *named.RIGHT_BROW, *named.LEFT_BROW,
        *range(named.MESH_POINTS, named.POINTS),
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

_ENDS = np.cumsum(list(OUTPUTS.values())).tolist()
COLUMNS: Final = {
    name: slice(end - OUTPUTS[name], end) for name, end in zip(OUTPUTS, _ENDS, strict=True)
}
_SAYS = np.array([0.7, 0.3], np.float32)
"""The shares, in the classes, of the readings with and without the neutral. Real photos taught the
second directly, and it errs in other ways."""
_KNOWN_PRIOR = -np.isin(CLASSES, (Emotion.NEUTRAL, SPEECH_CLASS)).astype(np.float32)
"""Log odds. Once a face's rest is known, the calm classes lose their lead from training."""


class Measurement(NamedTuple):
    """One face in one picture: its pose and shape, its look, and the code for both."""

    aligned: AlignedFace
    appearance: Floats
    embedding: Floats

    def blendshapes(self, neutral: Measurement) -> Floats:
        """The unsmoothed weights of BLENDSHAPES, against the same person's neutral face."""
        return Estimator().estimate(self.embedding, neutral.embedding, 1).weights


class FaceEstimate(NamedTuple):
    """What one picture shows, before any smoothing.

    `gaze` is yaw, pitch and how far each eye turns in, in degrees. `correction` is a small rotation
    vector, in radians, to apply to the aligned pose. `classes` and `mouth` are logits, the first of
    CLASSES. The rest are probabilities: that something hides the mouth, and the eyes; that the
    face is at rest; that it would be taken for resting by someone who did not know the person; and
    that the resting code is somebody else's.
    """

    weights: Floats
    gaze: Floats
    correction: Floats
    classes: Floats
    mouth: Floats
    covered: float
    eyes_hidden: float
    resting: float
    looks_resting: float
    stranger: float

    @property
    def emotion(self) -> Floats:
        """The logits of the seven emotions, with speech counted as neutral."""
        logits = self.classes[:-1].copy()
        logits[-1] = np.logaddexp(logits[-1], self.classes[-1])
        return logits


@cache
def _stages() -> tuple[DenseNetwork, DenseNetwork, DenseNetwork]:
    fitted = parameters("estimator")

    def layer(name: str) -> DenseLayer:
        return DenseLayer(fitted[name], fitted[f"{name}_bias"], fitted.get(f"{name}_steps"))

    comparison = [layer(name) for name in ("first", "second", "last")]
    return (
        DenseNetwork([layer("shape")]),
        DenseNetwork([layer("look")]),
        DenseNetwork(comparison, rows=2),
    )


class Estimator:
    """Holds no state about any face."""

    def __init__(self) -> None:
        self._align = ProcrustesAligner(parameters("mean_face")["shape"])
        self._fitted = parameters("estimator")
        self._shape, self._look, self._compare = _stages()
        self.code_size = len(self._fitted["look"])

    def measure(self, points: Floats, appearance: Floats) -> Measurement:
        aligned = self._align(points)
        return Measurement(aligned, appearance, self.encode(aligned, appearance))

    def encode(self, aligned: AlignedFace, appearance: Floats) -> Floats:
        fitted = self._fitted
        shape = aligned.shape.take(SHAPE_POINTS, axis=0).ravel()
        parts = [appearance[DEEP]]
        for name, span in (("fine", FINE), ("coarse", COARSE)):
            mix = fitted[f"{name}_mix"]
            mixed = appearance[span].reshape(-1, len(mix)) @ mix
            parts.append(np.maximum(mixed, fitted[f"{name}_floor"], out=mixed).ravel())
        look = np.concatenate(parts)
        look -= fitted["look_mean"]
        look *= fitted["look_scale"]
        code: Floats = self._look(look)[0]
        code += self._shape(np.concatenate([aligned.rotation[2, :2], shape], dtype=np.float32))[0]
        return code

    def estimate(self, code: Floats, neutral: Floats, trust: float) -> FaceEstimate:
        """Read a code. `trust` runs from 0, where `neutral` is ignored, to 1."""
        size = len(code)
        # The second row asks the same question with no neutral at all.
        rows = np.zeros((2, 2 * size + 1), np.float32)
        rows[:, :size] = code
        rows[0, size:-1] = trust * neutral
        rows[0, -1] = trust
        rows = self._compare(rows)
        own, alone = rows
        (_, resting, unlike, _), (covered, looks_resting, _, eyes_hidden) = rows[
            :, COLUMNS["flags"]
        ].tolist()
        looks_resting = _sigmoid(looks_resting)
        apart = self._fitted["identity"] @ (code - neutral)
        by_network, by_distance, bias = self._fitted["stranger"].tolist()
        joint = by_network * unlike + by_distance * math.log1p(apart @ apart) + bias
        # A grimace moves a code as far as a change of person does, so there the network decides.
        stranger = unlike + math.sqrt(looks_resting) * (joint - unlike)
        classes = _SAYS @ rows[:, COLUMNS["emotion"]] + trust * _KNOWN_PRIOR
        if trust < 1:
            classes += (1 - trust) * (1 - looks_resting) * self._fitted["newcomer"]
        weights: Floats = np.maximum(own[COLUMNS["weights"]], 0)
        return FaceEstimate(
            np.minimum(weights, 1),
            own[COLUMNS["gaze"]],
            alone[COLUMNS["correction"]],  # so that pose does not drift as the neutral is learned
            classes,
            own[COLUMNS["mouth"]],
            _sigmoid(covered),
            _sigmoid(eyes_hidden),
            _sigmoid(resting),
            looks_resting,
            _sigmoid(stranger),
        )


def _sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)
