"""What a profile's neutral may be used for, when the face in view could be anyone's."""

import math

from perception.features.estimator import Estimate, Estimator, Measurement
from perception.features.neutral import RESTFUL, THE_SAME, Neutral

_PLAINLY_OTHER, _LIKELY_OTHER = 0.8, 0.5
_SMOOTHING = 0.5
"""Seconds."""


def vouches(estimate: Estimate) -> bool:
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
        self, estimator: Estimator, seen: Measurement, own: Neutral, elapsed: float
    ) -> Estimate:
        """The frame, read against the stored face."""
        estimate = estimator.estimate(seen.code, self.face.code, 1)
        self.gives_labels &= vouches(estimate) and not own.longest_rest
        if self._stranger is None:
            self._stranger, limit = estimate.stranger, _PLAINLY_OTHER
        else:
            change = (self._stranger - estimate.stranger) * math.expm1(-elapsed / _SMOOTHING)
            self._stranger, limit = self._stranger + change, _LIKELY_OTHER
        self.matched = not self.learned and self._stranger < limit
        return estimate
