"""Learning a person's resting face by watching them."""

import math

import numpy as np

from perception.features.estimator import Estimate, Measurement
from perception.features.ramp import ramp
from perception.names import BLENDSHAPES, Emotion, sideless
from perception.reading import Floats

RESTFUL = 0.25
"""A face with this chance of looking at rest may well be."""
THE_SAME = 0.1
"""Under this chance of a stranger, two faces are one person's."""

_MEMORY = 6.0
"""Seconds of plain rest that are averaged. Older rest fades, so changes of light are followed."""
_TRUSTING = 12.0
"""How fast trust grows, each second, on a face that is plainly at rest."""
_LEAST_QUALITY = 0.17
"""Many real faces never look restful. With nothing better, such a face is trusted in a second."""
_CLEARLY_BETTER = 1.3
_KNOWN_AFTER = 0.8
"""Seconds of rest. A shorter glimpse may be the lifted brows of someone who rests with a frown."""
_STRANGER_AFTER = 0.6
_GLANCE = 14.0

# Some people rest with heavy brows or a drooping mouth, but nobody goes past these weights.
_MOST_AT_REST = {
    "mouthSmile": 0.3, "jawOpen": 0.15, "eyeBlink": 0.5, "noseSneer": 0.45, "mouthUpperUp": 0.45,
    "mouthFrown": 0.75, "mouthStretch": 0.55, "mouthPucker": 0.65, "browDown": 0.95,
    "browInnerUp": 0.8, "browOuterUp": 0.8, "cheekPuff": 0.6, "tongueOut": 0.4,
}  # fmt: skip
_LIMITS = np.array(
    [_MOST_AT_REST.get(sideless(name), 1) for name in BLENDSHAPES],
    np.float32,
)
_MISTAKEN = np.isin(list(Emotion), (Emotion.ANGER, Emotion.SADNESS, Emotion.FEAR, Emotion.DISGUST))
"""The emotions that a stranger's resting face can be mistaken for."""


class Neutral:
    """The mean code of the most restful frames so far.

    A frame counts by how much it looks like rest in anyone, and hardly at all if it looks less so
    than the frames already seen. So once rest is known, an expression can be held for any time
    without becoming the neutral, while a wrong first guess gives way as soon as the face relaxes.

    `trust` runs from 0, when only the population is known, to 1. `example` is the most restful
    recent frame, and `longest_rest` the seconds for which the face has looked at rest on end.
    """

    def __init__(self, size: int) -> None:
        self.code: Floats = np.zeros(size, np.float32)
        self.forget()

    def forget(self) -> None:
        self.trust = 0.0
        self.example: Measurement | None = None
        self.taken = False
        self.longest_rest = self._resting_for = 0.0
        self._evidence = self._quality = self._best = self._estranged = 0.0

    def adopt(self, example: Measurement, *, taken: bool) -> None:
        """Start from a known resting face. One that was `taken` stands however it looks."""
        self.forget()
        self.code, self.example, self.taken = example.code, example, taken
        self.trust, self._evidence, self._quality = 1.0, 1.0, 0.5

    @property
    def confirmed(self) -> bool:
        """Whether rest has been seen for longer than a sound of speech or a glance lasts."""
        return self.longest_rest >= _KNOWN_AFTER

    def tempered(self, seen: Measurement, estimate: Estimate) -> Estimate:
        """The estimate, wary of mild unpleasant emotions while the face is new or turned away."""
        known = min(self._evidence / max(self._quality, _LEAST_QUALITY) ** 2 / _KNOWN_AFTER, 1)
        known *= ramp(float(seen.aligned.turn[2, 2]), 0.84, 0.94)
        if known == 1 or np.count_nonzero(estimate.weights > _LIMITS) > 1:
            return estimate
        odds = np.exp(estimate.emotion - estimate.emotion.max())
        doubted = odds * _MISTAKEN * (1 - known)
        odds -= doubted
        odds[Emotion.NEUTRAL.code - 1] += doubted.sum()
        return estimate._replace(emotion=np.log(odds + 1e-9))

    def watch(self, seen: Measurement, estimate: Estimate, elapsed: float) -> bool:
        """Learn from a frame. False if this is evidently another person, and all was forgotten."""
        self._resting_for = (self._resting_for + elapsed) * (estimate.looks_resting > 0.5)
        self.longest_rest = max(self.longest_rest, self._resting_for)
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
        elif np.count_nonzero(estimate.weights > _LIMITS):
            return True
        elif quality > _CLEARLY_BETTER * self._quality:
            weight = quality**2
        else:
            worse = min(quality / self._quality, 1)
            weight = (quality * worse * estimate.resting**self.trust) ** 2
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
