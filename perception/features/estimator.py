"""The small fitted network that reads a tracked face, given what that face looks like at rest.

It has two stages. The first turns one picture's measurements into a code, in which the population's
resting face is zero. The second compares that code with the person's own resting code.
"""

import math
from functools import cache
from typing import Final, NamedTuple

import numpy as np

from perception.features.dense import Dense, Layer
from perception.features.pose import Aligned, Aligner
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Floats
from perception.resources import parameters
from perception.tracking import points as named
from perception.tracking.landmarker import COARSE, DEEP, FINE

SHAPE_POINTS: Final = np.unique(
    [
        *named.SKIN, *named.OVAL, *named.OUTER_LIPS, *named.INNER_LIPS,
        *named.RIGHT_EYE, *named.LEFT_EYE, *named.RIGHT_BROW, *named.LEFT_BROW,
        *range(named.MESH_POINTS, named.POINTS),
    ]
)  # fmt: skip
"""The landmarks that the network reads. The others follow from them."""

OUTPUTS: Final = {
    "weights": len(BLENDSHAPES),
    "gaze": 2,
    "correction": 3,
    "emotion": len(Emotion),
    "mouth": len(Mouth),
    "flags": 3,
}
"""The network's outputs, in order, and how many numbers each has."""

_ENDS = np.cumsum(list(OUTPUTS.values())).tolist()
COLUMNS: Final = {
    name: slice(end - OUTPUTS[name], end) for name, end in zip(OUTPUTS, _ENDS, strict=True)
}


class Measurement(NamedTuple):
    """One face in one picture: its pose and shape, its look, and the code for both."""

    aligned: Aligned
    appearance: Floats
    code: Floats


class Estimate(NamedTuple):
    """What one picture shows, before any smoothing.

    `correction` is a small rotation vector, in radians, to apply to the aligned pose. `emotion`
    and `mouth` are logits. The rest are probabilities: that something hides the mouth; that the
    face is at rest; that it would be taken for resting by someone who did not know the person; and
    that the resting code is somebody else's.
    """

    weights: Floats
    gaze: Floats
    correction: Floats
    emotion: Floats
    mouth: Floats
    covered: float
    resting: float
    looks_resting: float
    stranger: float


@cache
def _stages() -> tuple[Dense, Dense, Dense]:
    fitted = parameters("estimator")

    def layer(name: str) -> Layer:
        return Layer(fitted[name], fitted[f"{name}_bias"], fitted.get(f"{name}_steps"))

    comparison = [layer(name) for name in ("first", "second", "last")]
    return Dense([layer("shape")]), Dense([layer("look")]), Dense(comparison, rows=2)


class Estimator:
    """Holds no state about any face."""

    def __init__(self) -> None:
        self._align = Aligner(parameters("mean_face")["shape"])
        self._fitted = parameters("estimator")
        self._shape, self._look, self._compare = _stages()
        self.code_size = len(self._fitted["look"])

    def measure(self, points: Floats, appearance: Floats) -> Measurement:
        aligned = self._align(points)
        return Measurement(aligned, appearance, self.encode(aligned, appearance))

    def encode(self, aligned: Aligned, appearance: Floats) -> Floats:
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
        code += self._shape(np.concatenate([aligned.turn[2, :2], shape], dtype=np.float32))[0]
        return code

    def estimate(self, code: Floats, neutral: Floats, trust: float) -> Estimate:
        """Read a code. `trust` runs from 0, where `neutral` is ignored, to 1."""
        size = len(code)
        # The second row asks the same question with no neutral at all.
        rows = np.zeros((2, 2 * size + 1), np.float32)
        rows[:, :size] = code
        rows[0, size:-1] = trust * neutral
        rows[0, -1] = trust
        rows = self._compare(rows)
        (_, resting, stranger), (covered, looks_resting, _) = rows[:, COLUMNS["flags"]].tolist()
        own = rows[0]
        return Estimate(
            np.minimum(np.maximum(own[COLUMNS["weights"]], 0), 1),
            own[COLUMNS["gaze"]],
            rows[1, COLUMNS["correction"]],  # so that pose does not drift as the neutral is learned
            own[COLUMNS["emotion"]],
            own[COLUMNS["mouth"]],
            *[0.5 + 0.5 * math.tanh(x / 2) for x in (covered, resting, looks_resting, stranger)],
        )
