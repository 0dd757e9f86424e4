"""One hand's state from frame to frame: followed, pursued through blur, occluded or lost."""

import cmath
from collections.abc import Sequence

import numpy as np

from perception.crop import SquareCrop, as_complex
from perception.features.motion import AdaptiveSmoother
from perception.hands.follower import HandFollower
from perception.hands.landmarker import HandFit, hand_crop
from perception.hands.ownership import PALM, ArmScores, rightness
from perception.reading import Floats

# Presences. A new hand must be likely. A tracked one only has to stay plausible, and may be
# doubtful for a moment.
LIKELY, PLAUSIBLE, _DOUBTFUL = 0.75, 0.5, 0.25
_DOUBT_SECONDS = 0.15
_PURSUIT_SECONDS = 0.35
"""For how long a hand that is too blurred to fit is followed by its crop alone."""
_OCCLUSION_GATE, _OCCLUSION_SECONDS = 0.6, 2.0
"""A hand that is lost within this many crop widths of another is behind it: until that one has
moved as far again, and for this long at most."""

_TIME_CONSTANT = 0.25
_PLACE_KNEE, _SHAPE_KNEE = 0.008, 0.012
"""Changes that are taken for noise, in crop widths."""


class HandTrack:
    """One hand or, until it is `confirmed`, a glimpse of what may be one.

    It has a `follower` while its landmarks can be fitted, then a `pursuit`, the crop where it seems
    to be, and then neither. `fit` and `crop` are how it was last `visible`.
    """

    def __init__(self, id: int, fit: HandFit) -> None:
        self.id, self.arms = id, ArmScores()
        self.fit, self.crop = fit, hand_crop(fit.landmarks)
        self.confirmed = self.visible = False
        self.follower: HandFollower | None = None
        self.pursuit: SquareCrop | None = None
        self.occluder: HandTrack | None = None
        self._anchor = 0j
        self.since_plausible = self.since_palm = self.since_attempt = 0.0
        self._evidence = 0.0
        self._place, self._shape = (AdaptiveSmoother(_TIME_CONSTANT) for _ in range(2))

    def advance(self, elapsed: float) -> None:
        self.visible = False
        self.since_plausible += elapsed
        self.since_palm += elapsed
        self.since_attempt += elapsed
        if self.since_plausible > _PURSUIT_SECONDS:
            self.pursuit = None

    def accepts(self, fit: HandFit) -> bool:
        """Whether the fit is good enough. Until the hand is confirmed, plausible ones add up."""
        if not self.confirmed:
            self._evidence += fit.presence * (fit.presence >= PLAUSIBLE)
            return self._evidence >= LIKELY
        return fit.presence >= (_DOUBTFUL if self.since_plausible < _DOUBT_SECONDS else PLAUSIBLE)

    def see(self, fit: HandFit, follower: HandFollower) -> None:
        self.fit, self.crop = fit, hand_crop(fit.landmarks)
        self.follower, self.pursuit, self.occluder = follower, None, None
        self.confirmed = self.visible = True
        if fit.presence >= PLAUSIBLE:
            self.since_plausible = 0.0

    def pursue(self, crop: SquareCrop) -> None:
        """Go on from a crop that an attempt at a fit has failed on."""
        self.follower, self.pursuit, self.visible = None, crop, False
        self.since_palm = self.since_attempt = 0.0

    def carry(self, crop: SquareCrop) -> None:
        """Move the last fit to a crop that has a palm in it."""
        turn = cmath.rect(1, cmath.phase(crop.edge / self.crop.edge))
        landmarks = self.fit.landmarks.copy()
        points = as_complex(landmarks)
        points[:] = crop.centre + (points - self.crop.centre) * turn
        self.fit = self.fit._replace(landmarks=landmarks, presence=0.0)
        self.crop, self.since_palm = SquareCrop(crop.centre, self.crop.edge * turn), 0.0

    def stay_behind(self, others: Sequence[HandTrack]) -> None:
        """Hold a hand that has vanished where another is, as in a clap."""
        reach = _OCCLUSION_GATE * abs(self.crop.edge)
        if not self.occluder and self.since_plausible < _PURSUIT_SECONDS:
            near = (each for each in others if abs(each.crop.centre - self.crop.centre) < reach)
            if occluder := next(near, None):
                self.occluder, self._anchor = occluder, occluder.crop.centre
        if self.occluder:
            parted = abs(self.occluder.crop.centre - self._anchor) > reach
            self.visible = (
                self.occluder in others and not parted and self.since_plausible < _OCCLUSION_SECONDS
            )
            self.occluder = self.occluder if self.visible else None

    @property
    def palm(self) -> complex:
        return complex(as_complex(self.fit.landmarks)[PALM].mean())

    def distance(self, fit: HandFit) -> float:
        """The mean distance to another hand's landmarks, in crop widths."""
        apart = np.abs(as_complex(fit.landmarks) - as_complex(self.fit.landmarks))
        return float(apart.mean()) / abs(self.crop.edge)

    def mismatch(self, fit: HandFit) -> float:
        """How unlike this hand another is, by its place and its handedness."""
        side = self.arms.arm[1].sign if self.arms.arm else 0
        return self.distance(fit) + side * rightness(fit) / 10

    def smoothed(self, elapsed: float, strength: float) -> Floats:
        """Place and shape are smoothed apart, so that the fingers are steady on a moving hand."""
        landmarks, size = self.fit.landmarks, abs(self.crop.edge)
        centre = np.array([self.crop.centre.real, self.crop.centre.imag, 0], np.float32)
        shape = self._shape(landmarks - centre, elapsed, _SHAPE_KNEE * size, strength)
        return shape + self._place(centre, elapsed, _PLACE_KNEE * size, strength)
