"""Online estimation of a person's neutral face, and when to trust one from a profile."""

import math

import numpy as np

from perception.estimator import FaceEstimate, Measurement, shipped_estimator
from perception.profile import Profile
from perception.reading import Floats

MAY_BE_NEUTRAL = 0.25
"""A face whose `looks_neutral` is above this may well be neutral."""
SAME_PERSON = 0.1
"""Under this `mismatch`, two faces are one person's."""

_MEMORY = 6.0
"""Seconds of clearly neutral frames that are averaged. Older ones fade, to follow the lighting."""
_EVIDENCE = 0.08
"""Seconds of clearly neutral frames before there is any confidence, and as many again before it is
full. A face that is less clearly neutral needs longer, by the square."""
_CONFIRM_AFTER = 0.8
"""Seconds. A shorter spell may be the lifted brows of someone whose neutral is a frown."""
_MISMATCH_AFTER = 0.6
"""Seconds for which a face must clearly be someone else's."""


class NeutralLearner:
    """A weighted running mean of the embeddings of the most neutral frames so far.

    A frame is weighted by how neutral it would look in anyone, and hardly at all if it looks less
    so than the frames already seen. So once the neutral is known, an expression can be held for any
    time without replacing it, while a wrong first guess gives way as soon as the face relaxes.

    `confidence` runs from 0, when only the population is known, to 1. `example` is the most neutral
    recent frame, and `longest_neutral` the longest that the face has looked neutral, in seconds.
    """

    def __init__(self, size: int) -> None:
        self.embedding: Floats = np.zeros(size, np.float32)
        self.reset()

    def reset(self) -> None:
        self.confidence = 0.0
        self.example: Measurement | None = None
        self.taken = False
        self.longest_neutral = self._neutral_for = 0.0
        self._evidence = self._weight = self._quality = self._best = self._mismatch_seconds = 0.0

    def adopt(self, example: Measurement, *, taken: bool) -> None:
        """Start from a known neutral. One that was `taken` on request stands however it looks."""
        self.reset()
        self.embedding, self.example, self.taken = example.embedding, example, taken
        self.confidence, self._weight, self._quality = 1.0, 1.0, 0.5

    @property
    def confirmed(self) -> bool:
        """Whether the face has looked neutral for longer than a syllable or a glance lasts."""
        return self.longest_neutral >= _CONFIRM_AFTER

    def update(self, face: Measurement, estimate: FaceEstimate, elapsed: float) -> bool:
        """Learn from a frame. Returns False, after a reset, if this is evidently another person."""
        self._neutral_for = (self._neutral_for + elapsed) * (estimate.looks_neutral > 0.5)
        self.longest_neutral = max(self.longest_neutral, self._neutral_for)
        threshold = 0.8 if self.taken else 0.5
        excess = (estimate.mismatch - threshold) / (1 - threshold) * (self.confidence == 1)
        self._mismatch_seconds = max(self._mismatch_seconds + elapsed * excess, 0)
        if self._mismatch_seconds > _MISMATCH_AFTER:
            self.reset()
            return False

        quality = estimate.looks_neutral
        if self.taken:
            weight = estimate.at_neutral**8 * (estimate.at_neutral > 0.5)
        else:
            # A frame must match the neutral so far, except insofar as it looks more neutral.
            better = 1 - self._quality / quality if quality > self._quality else 0
            weight = (quality * max(estimate.at_neutral, better)) ** 2
        if weight * elapsed < 1e-9:
            return True

        self._weight += weight * elapsed
        share = weight * elapsed / self._weight
        self.embedding = self.embedding + share * (face.embedding - self.embedding)
        self._quality += share * (quality - self._quality)
        self._weight = min(self._weight, _MEMORY * (1 if self.taken else self._quality**2))
        self._evidence += elapsed * quality**2 / _EVIDENCE
        self.confidence = min(max(self._evidence - 1, self.confidence), 1)
        self._best *= 1 - share
        if weight > self._best and not self.taken:
            self._best, self.example = weight, face
        return True


_FIRST_FRAME_LIMIT, _SMOOTHED_LIMIT = 0.8, 0.5
_SMOOTHING = 0.5
"""Seconds."""


def is_owner_expressing(estimate: FaceEstimate) -> bool:
    """Whether a face that was read against a learned neutral is that person's, in an expression."""
    return estimate.mismatch < SAME_PERSON and estimate.looks_neutral <= MAY_BE_NEUTRAL


class StoredNeutral:
    """A neutral face from a profile, verified frame by frame against whoever is in view.

    The network is poor at telling people apart, so the person's neutral is learned just as if there
    were no profile. A stored one that was taken on request replaces it once it is `matched`. One
    that was only `learned` may also be wrong, and never does. It gives the first frames'
    blendshapes and, if it was `confirmed`, the labels of someone who arrives with an expression.
    """

    def __init__(self, profile: Profile) -> None:
        self.face, self.learned = profile.neutral_face(), profile.learned
        self.gives_labels, self.matched = profile.learned and profile.confirmed, False
        self._mismatch: float | None = None

    def compare(self, face: Measurement, learner: NeutralLearner, elapsed: float) -> FaceEstimate:
        """The frame, read against the stored face."""
        estimate = shipped_estimator().estimate(face.embedding, self.face.embedding, 1)
        self.gives_labels &= is_owner_expressing(estimate) and not learner.longest_neutral
        if self._mismatch is None:
            self._mismatch, limit = estimate.mismatch, _FIRST_FRAME_LIMIT
        else:
            change = (self._mismatch - estimate.mismatch) * math.expm1(-elapsed / _SMOOTHING)
            self._mismatch, limit = self._mismatch + change, _SMOOTHED_LIMIT
        self.matched = not self.learned and self._mismatch < limit
        return estimate
