"""Learning a person's resting face by watching them."""

import math

import numpy as np

from perception.estimator import Estimator, FaceEstimate, Measurement
from perception.reading import Floats

RESTFUL = 0.25
"""A face with this chance of looking at rest may well be."""
THE_SAME = 0.1
"""Under this chance of a stranger, two faces are one person's."""

_MEMORY = 6.0
"""Seconds of plain rest that are averaged. Older rest fades, so changes of light are followed."""
_EVIDENCE = 0.08
"""Seconds of plain rest before a neutral is trusted at all, and as many again before it is wholly.
A face that is less plainly at rest needs longer, by the square."""
_KNOWN_AFTER = 0.8
"""Seconds of rest. A shorter glimpse may be the lifted brows of someone who rests with a frown."""
_STRANGER_AFTER = 0.6
"""Seconds for which a face must plainly be someone else's."""


class NeutralLearner:
    """The mean code of the most restful frames so far.

    A frame counts by how much it looks like rest in anyone, and hardly at all if it looks less so
    than the frames already seen. So once rest is known, an expression can be held for any time
    without becoming the neutral, while a wrong first guess gives way as soon as the face relaxes.

    `trust` runs from 0, when only the population is known, to 1. `example` is the most restful
    recent frame, and `longest_rest` the seconds for which the face has looked at rest on end.
    """

    def __init__(self, size: int) -> None:
        self.embedding: Floats = np.zeros(size, np.float32)
        self.forget()

    def forget(self) -> None:
        self.trust = 0.0
        self.example: Measurement | None = None
        self.taken = False
        self.longest_rest = self._resting_for = 0.0
        self._evidence = self._weight = self._quality = self._best = self._estranged = 0.0

    def adopt(self, example: Measurement, *, taken: bool) -> None:
        """Start from a known resting face. One that was `taken` stands however it looks."""
        self.forget()
        self.embedding, self.example, self.taken = example.embedding, example, taken
        self.trust, self._weight, self._quality = 1.0, 1.0, 0.5

    @property
    def confirmed(self) -> bool:
        """Whether rest has been seen for longer than a sound of speech or a glance lasts."""
        return self.longest_rest >= _KNOWN_AFTER

    def watch(self, seen: Measurement, estimate: FaceEstimate, elapsed: float) -> bool:
        """Learn from a frame. False if this is evidently another person, and all was forgotten."""
        self._resting_for = (self._resting_for + elapsed) * (estimate.looks_resting > 0.5)
        self.longest_rest = max(self.longest_rest, self._resting_for)
        doubt = 0.8 if self.taken else 0.5
        suspicion = (estimate.stranger - doubt) / (1 - doubt) * (self.trust == 1)
        self._estranged = max(self._estranged + elapsed * suspicion, 0)
        if self._estranged > _STRANGER_AFTER:
            self.forget()
            return False

        quality = estimate.looks_resting
        if self.taken:
            weight = estimate.resting**8 * (estimate.resting > 0.5)
        else:
            # A frame must match the rest so far, except in as far as it looks more restful.
            better = 1 - self._quality / quality if quality > self._quality else 0
            weight = (quality * max(estimate.resting, better)) ** 2
        if weight * elapsed < 1e-9:
            return True

        self._weight += weight * elapsed
        share = weight * elapsed / self._weight
        self.embedding = self.embedding + share * (seen.embedding - self.embedding)
        self._quality += share * (quality - self._quality)
        self._weight = min(self._weight, _MEMORY * (1 if self.taken else self._quality**2))
        self._evidence += elapsed * quality**2 / _EVIDENCE
        self.trust = min(max(self._evidence - 1, self.trust), 1)
        self._best *= 1 - share
        if weight > self._best and not self.taken:
            self._best, self.example = weight, seen
        return True


# MERGED from perception.features.stored:
# What a profile's neutral may be used for, when the face in view could be anyone's.

_PLAINLY_OTHER, _LIKELY_OTHER = 0.8, 0.5
_SMOOTHING = 0.5
"""Seconds."""


def vouches(estimate: FaceEstimate) -> bool:
    """Whether a face that was read against a learned neutral is that person's, in an expression."""
    return estimate.stranger < THE_SAME and estimate.looks_resting <= RESTFUL


class StoredNeutral:
    """A resting face from an earlier run, compared with one visitor frame by frame.

    The network is poor at telling people apart, so the visitor's own neutral is learned just as if
    there were no profile. One that the person gave on purpose takes its place once it is `matched`.
    One that was only `learned` may also be wrong, and never does. It gives the first frames' shapes
    and, if it was `confirmed`, the labels of someone who arrives with an expression.
    """

    def __init__(self, face: Measurement, *, learned: bool, confirmed: bool) -> None:
        self.face, self.learned = face, learned
        self.gives_labels, self.matched = learned and confirmed, False
        self._stranger: float | None = None

    def compare(
        self, estimator: Estimator, seen: Measurement, own: NeutralLearner, elapsed: float
    ) -> FaceEstimate:
        """The frame, read against the stored face."""
        estimate = estimator.estimate(seen.embedding, self.face.embedding, 1)
        self.gives_labels &= vouches(estimate) and not own.longest_rest
        if self._stranger is None:
            self._stranger, limit = estimate.stranger, _PLAINLY_OTHER
        else:
            change = (self._stranger - estimate.stranger) * math.expm1(-elapsed / _SMOOTHING)
            self._stranger, limit = self._stranger + change, _LIKELY_OTHER
        self.matched = not self.learned and self._stranger < limit
        return estimate
