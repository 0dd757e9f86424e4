"""Learning a person's resting face by watching them."""

import math

import numpy as np

from perception.features.estimator import Estimate, Measurement
from perception.names import BLENDSHAPES
from perception.reading import Floats

_MEMORY = 6.0
"""Seconds of plain rest that are averaged. Older rest fades, so changes of light are followed."""
_TRUSTING = 12.0
"""How fast trust grows, each second, on a face that is plainly at rest."""
_LEAST_QUALITY = 0.04
"""With nothing better to go by, a face that never looks restful is trusted in about 8 seconds."""
_STRANGER_AFTER = 0.6
_GLANCE = 14.0
_TELLTALES = np.array(
    [
        BLENDSHAPES.index(name)
        for name in (
            "mouthSmileLeft",
            "mouthSmileRight",
            "jawOpen",
            "eyeBlinkLeft",
            "eyeBlinkRight",
        )
    ]
)


class Neutral:
    """The mean code of the most restful frames so far.

    A frame counts by how much it looks like rest in anyone, and hardly at all if it looks less so
    than the frames already seen. So once rest is known, an expression can be held for any time
    without becoming the neutral, while a wrong first guess gives way as soon as the face relaxes.

    `trust` runs from 0, when only the population is known, to 1. `example` is the most restful
    recent frame.
    """

    def __init__(self, size: int) -> None:
        self.code: Floats = np.zeros(size, np.float32)
        self.forget()

    def forget(self) -> None:
        self.trust = 0.0
        self.example: Measurement | None = None
        self.taken = False
        self._evidence = self._quality = self._best = self._estranged = 0.0

    def adopt(self, example: Measurement, *, taken: bool) -> None:
        """Start from a known resting face. One that was `taken` stands however it looks."""
        self.forget()
        self.code, self.example, self.taken = example.code, example, taken
        self.trust, self._evidence, self._quality = 1.0, 1.0, 0.5

    def watch(self, seen: Measurement, estimate: Estimate, elapsed: float) -> bool:
        """Learn from a frame. False if this is evidently another person, and all was forgotten."""
        if estimate.covered > 0.3:
            return True
        facing = max(float(seen.aligned.turn[2, 2]), 0)
        doubt = 0.8 if self.taken else 0.5
        suspicion = (estimate.stranger - doubt) / (1 - doubt) * facing**4 * (self.trust > 0.9)
        self._estranged = max(self._estranged + elapsed * suspicion, 0)
        if self._estranged > _STRANGER_AFTER:
            self.forget()
            return False

        quality = max(estimate.looks_resting, _LEAST_QUALITY)
        if self.taken:
            weight = estimate.resting**8 * (estimate.resting > 0.5)
        elif _never_rest(estimate):
            return True
        elif quality >= self._quality:
            weight = quality**2
        else:
            weight = quality**2 * (quality / self._quality) ** 2 * estimate.resting**2
        # Lids and brows follow the eyes, and a turned face is measured less well.
        clarity = facing**8 * math.exp(-float(estimate.gaze @ estimate.gaze) / _GLANCE**2)
        weight *= clarity
        if weight * elapsed < 1e-9:
            return True

        self._evidence += weight * elapsed
        share = weight * elapsed / self._evidence
        self.code = self.code + share * (seen.code - self.code)
        self._quality += share * (quality - self._quality)
        self._evidence = min(self._evidence, _MEMORY * (1 if self.taken else self._quality**2))
        self.trust = min(self.trust + elapsed * _TRUSTING * quality**1.4 * clarity**0.5, 1)
        self._best *= 1 - share
        if weight > self._best and not self.taken:
            self._best, self.example = weight, seen
        return True


def _never_rest(estimate: Estimate) -> bool:
    """Some people rest with a frown, but nobody with a smile, an open jaw or a shut eye."""
    *smiles, jaw, left, right = estimate.weights[_TELLTALES].tolist()
    return bool(min(smiles) > 0.25 or jaw > 0.15 or max(left, right) > 0.5)
