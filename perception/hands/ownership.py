"""Whose hand it is, and which: from the arm that it would take, and the network's handedness.

Scores are log-likelihoods, up to a constant. Lengths are metres, along the image's axes.
"""

import cmath
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Final, NamedTuple

from perception.crop import SquareCrop
from perception.geometry import focal_length
from perception.hand_model import BASES, MIDDLE, RELAXED, WRIST, hand_points
from perception.hands.landmarker import HandFit
from perception.names import Side
from perception.reading import Face, Floats

HAND_CROP: Final = 1.45
"""The usual width of a hand's crop, in heights of its owner's face."""
_FACE_HEIGHT = 0.18
_SHOULDER, _ELBOW = 0.18 + 0.22j, 0.23 + 0.48j
"""The left ones at rest, from the face's centre."""
_UPPER_ARM, _FOREARM = 0.3, 0.26
_REACH_ERROR, _ELBOW_ERROR, _SCALE_ERROR = 0.06, 0.16, 0.15
_SMALLEST, _LARGEST = 0.7, 1.05
"""A hand's scale over its owner's, at the same distance from the camera."""
_DEPTH_TRUST = 0.9
"""Depth rests on an assumed field of view, so a reach towards the camera is taken as shorter."""
_NOBODY = -5.0
"""The score of a hand whose owner is out of view."""
_WORST = -12.0
_SURE_SIDE = 3.0
"""The most that one frame's handedness counts, as a logit: the network's errors are confident."""
_TRUSTED = 0.7
_MEMORY = 0.3
"""Seconds over which scores are averaged."""
_HYSTERESIS = 1.0


PALM: Final = [WRIST, *BASES[1:].tolist()]
"""The landmarks that keep their places whatever the fingers do."""


def _spread(landmarks: Floats) -> float:
    return math.sqrt(landmarks[PALM].var(axis=0).sum())


_PALM_SPREAD = _spread(hand_points(RELAXED, Side.RIGHT))


class Owner(NamedTuple):
    """A person: their face's id, its centre in pixels, and its distance and pixels per metre."""

    id: int
    centre: complex
    distance: float
    scale: float

    @classmethod
    def of(cls, face: Face, size: tuple[int, int]) -> Owner:
        (x, y, width, height), distance = face.box, -face.head.position[2]
        centre = complex(x + width / 2, y + height / 2)
        return cls(face.id, centre, distance, focal_length(size) / distance)

    @property
    def height(self) -> float:
        """The face's, in pixels, however it is turned."""
        return _FACE_HEIGHT * self.scale

    def is_lowered(self, crop: SquareCrop) -> bool:
        """Whether a hand's crop is below the elbows, with its fingers down."""
        return (crop.centre - self.centre).imag > _ELBOW.imag * self.scale and crop.edge.real < 0

    def guess(self, point: complex, side: Side | None) -> SquareCrop:
        """The crop of their hand if it is at a point, and the elbow on that side is at rest.

        With no side, it is the nearer elbow.
        """
        offset = (point - self.centre) / self.scale
        elbow = complex(math.copysign(_ELBOW.real, side.sign if side else offset.real), _ELBOW.imag)
        return SquareCrop(
            point, 1j * cmath.rect(HAND_CROP * self.height, cmath.phase(offset - elbow))
        )


Arm = tuple[int | None, Side]
"""A face's id, or None for someone out of view, and a side."""

_UNOWNED: Final[Mapping[Arm, float]] = {(None, side): _NOBODY for side in Side}


class ArmScores:
    """The running evidence that one hand is on each arm. `arm` is the one that it was given."""

    def __init__(self) -> None:
        self.arm: Arm | None = None
        self._rightness = 0.0
        self._reach: dict[Arm, float] = {}
        self._weight = 0.0

    def update(self, fit: HandFit, people: Collection[Owner], elapsed: float) -> None:
        """Add a frame. A doubtful fit counts only if there is nothing better to go by."""
        reach = _reach_scores(fit, people)
        if fit.presence < _TRUSTED and self._weight and self._reach.keys() == {*reach, *_UNOWNED}:
            return
        self._weight = self._weight * math.exp(-elapsed / _MEMORY) + 1
        self._rightness += (rightness(fit) - self._rightness) / self._weight
        earlier, self._reach = self._reach, dict(_UNOWNED)
        for arm, score in reach.items():
            mean = earlier.get(arm, score)
            self._reach[arm] = mean + (score - mean) / self._weight

    def forget(self) -> None:
        """Take the next frame's evidence alone."""
        self._weight = 0.0

    def scores(self) -> dict[Arm, float]:
        side_held = self.arm and self.arm[1]
        return {
            arm: score
            - arm[1].sign * self._rightness / 2
            + _HYSTERESIS * ((arm == self.arm) + (arm[1] is side_held)) / 2
            for arm, score in self._reach.items()
        }


def rightness(fit: HandFit) -> float:
    """The logit of this being a right hand. A fit that is barely a hand says nothing."""
    logit = math.log((fit.right + 1e-6) / (1 - fit.right + 1e-6))
    return min(max(logit, -_SURE_SIDE), _SURE_SIDE) * max(2 * fit.presence - 1, 0) ** 2


def assign_arms(hands: Sequence[Mapping[Arm, float]]) -> list[Arm | None]:
    """A different arm for each hand, or None if none is left.

    The hand that has most to lose by taking its second choice chooses first (Vogel's method).
    """
    arms: list[Arm | None] = [None] * len(hands)
    choices = {i: sorted(scores, key=scores.__getitem__) for i, scores in enumerate(hands)}

    def regret(i: int) -> float:
        *others, best = (hands[i][arm] for arm in choices[i][-2:])
        return best - max(others, default=2 * _WORST)

    while choices:
        first = max(choices, key=regret)
        arms[first] = taken = choices.pop(first)[-1]
        left = {i: [arm for arm in each if arm != taken] for i, each in choices.items()}
        choices = {i: each for i, each in left.items() if each}
    return arms


def _reach_scores(fit: HandFit, people: Collection[Owner]) -> dict[Arm, float]:
    """How well each arm of these people would reach the hand, as it is placed, sized and turned."""
    if not people:
        return {}
    wrist, knuckle = (fit.landmarks[at].tolist() for at in (WRIST, int(BASES[MIDDLE])))
    scale = _spread(fit.landmarks) / _PALM_SPREAD
    along = complex(*knuckle[:2]) - complex(*wrist[:2])
    forearm = _FOREARM * along / (math.dist(wrist, knuckle) + 1e-6)
    arm, scores = _UPPER_ARM + _FOREARM, dict[Arm, float]()
    for person in people:
        ratio = scale / person.scale
        nearest = person.distance / max(person.distance - arm, person.distance / 4)
        likely = min(max(ratio, _SMALLEST), _LARGEST * nearest)
        misfit = (math.log(ratio / likely + 1e-6) / _SCALE_ERROR) ** 2
        nearer = min(max(ratio / _LARGEST, 1), nearest)
        place = (complex(*wrist[:2]) - person.centre) / (person.scale * nearer)
        ahead = _DEPTH_TRUST * person.distance * (1 - 1 / nearer)
        for side in Side:
            reach = place - complex(side.sign * _SHOULDER.real, _SHOULDER.imag)
            # The elbow stays on its own side even when the arms are crossed.
            elbow = reach - forearm - 0.5j * _UPPER_ARM
            overreach = max(math.hypot(abs(reach), ahead) - arm, 0) / _REACH_ERROR
            cost = misfit + overreach**2 + (abs(elbow) / _ELBOW_ERROR) ** 2
            scores[person.id, side] = max(-cost / 2, _WORST)
    return scores
