"""The small fitted network that reads a tracked face, given what that face looks like at rest.

It has two stages. The first turns one picture's measurements into a code, in which the population's
resting face is zero. The second compares that code with the person's own resting code.
"""

from typing import Final, NamedTuple

import numpy as np

from perception.features.pose import Aligned, Aligner
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Floats
from perception.resources import parameters
from perception.tracking.landmarker import COARSE, DEEP, FINE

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


class Estimator:
    """Holds no state about any face."""

    def __init__(self) -> None:
        self._align = Aligner(parameters("mean_face")["shape"])
        self._fitted = parameters("estimator")
        self.code_size = len(self._fitted["encoding"])

    def measure(self, points: Floats, appearance: Floats) -> Measurement:
        aligned = self._align(points)
        return Measurement(aligned, appearance, self.encode(aligned, appearance))

    def encode(self, aligned: Aligned, appearance: Floats) -> Floats:
        fitted = self._fitted
        parts = [aligned.turn[2, :2], aligned.shape.ravel(), appearance[DEEP]]
        for name, span in (("fine", FINE), ("coarse", COARSE)):
            mix = fitted[f"{name}_mix"]
            mixed = appearance[span].reshape(-1, len(mix)) @ mix
            parts.append(np.maximum(mixed, fitted[f"{name}_floor"], out=mixed).ravel())
        inputs = np.concatenate(parts, dtype=np.float32)
        inputs -= fitted["input_mean"]
        return fitted["encoding"] @ inputs

    def estimate(self, code: Floats, neutral: Floats, trust: float) -> Estimate:
        """Read a code. `trust` runs from 0, where `neutral` is ignored, to 1."""
        fitted, size = self._fitted, len(code)
        # The second row asks the same question with no neutral at all.
        rows = np.zeros((2, 2 * size + 1), np.float32)
        rows[:, :size] = code
        rows[0, size:-1] = trust * neutral
        rows[0, -1] = trust
        for layer in ("first", "second"):
            rows = rows @ fitted[layer]
            rows += fitted[f"{layer}_bias"]
            np.maximum(rows, 0, out=rows)
        rows = rows @ fitted["last"] + fitted["last_bias"]
        flags = 0.5 + 0.5 * np.tanh(0.5 * rows[:, COLUMNS["flags"]])
        (_, resting, stranger), (covered, looks_resting, _) = flags.tolist()
        own = rows[0]
        return Estimate(
            np.minimum(np.maximum(own[COLUMNS["weights"]], 0), 1),
            own[COLUMNS["gaze"]],
            own[COLUMNS["correction"]],
            own[COLUMNS["emotion"]],
            own[COLUMNS["mouth"]],
            covered,
            resting,
            looks_resting,
            stranger,
        )
