"""Wrists and elbows in depth, which one camera does not show, by Bayesian inference on a grid.

A wrist lies on the ray through its landmark. Each depth along it is weighed by the hand's apparent
size, by how likely the arms that reach it are, and by the head, the chest and the other hand: a
hand that is seen over one of those is not inside it, and often touches it. All is in the view's
space, and on the scale of a head of the mean size.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import as_complex
from perception.features.motion import AdaptiveSmoother
from perception.geometry import Matrix, focal_length
from perception.hand_model import BASES, MIDDLE, WRIST, hand_points
from perception.hands.shape import HandShape
from perception.hands.shoulders import TorsoEstimate
from perception.hands.tracker import TrackedHand
from perception.hands.viewpoint import Directions, Viewpoint
from perception.landmarks import OVAL, SKIN_COARSE
from perception.names import Side
from perception.reading import Floats
from perception.resources import parameters
from perception.smoothing import smoothing_factor

UPPER_ARM, _FOREARM = 0.28, 0.245
"""An adult's, in metres."""
_FOREARM_SPREAD: Final = 0.025
_FOLDED, _AHEAD = 0.14, 0.07
"""Metres from a shoulder to the wrist of an arm that is fully bent, and those by which a raised
wrist is in front of it."""
_WRIST_STIFFNESS: Final = 2.0
"""The von Mises-Fisher concentration of a hand's direction about its forearm's."""
_DEPTHS: Final = np.arange(-0.36, 0.61, 0.02)
_SHARPNESS: Final = 3
"""The mean of the posterior to this power is near its mode, but never jumps between two modes."""

_SIZES: Final = np.linspace(-0.5, 0.3, 17)
"""The logarithms of the sizes that a person's hands may have, against the model's."""
_SIZE_SPREAD, _SIZE_NOISE = 0.07, 0.07
"""How much that varies among people of one build, and how well one frame measures it."""
_NEW_POSE, _REMEMBERED_POSES = 0.25, 20
"""A hand must travel this many metres to give new evidence of its size, so a still one never
drifts. So many such measurements are remembered."""

_FINGER: Final = 0.006
"""Metres from a landmark to the skin."""
_CONTACT: Final = 0.02
"""Metres within which two things seem to touch."""
_FACE_ODDS, _CHEST_ODDS, _HAND_ODDS = 25.0, 1.0, 30.0
"""How much likelier a slow hand is to touch what it overlaps than to be at any other one depth."""
_PASSING: Final = 0.6
"""Metres a second at which those odds are halved."""
_HANDS_MAY_MEET: Final = 0.4
"""Metres between two wrists in the picture, within which they are inferred together."""
_NEAR: Final = np.exp(-0.5 * ((_DEPTHS[:, None] - _DEPTHS) / _CONTACT) ** 2)

_SHORTEST_PAUSE, _LONGEST_PAUSE, _MOVED = 0.08, 0.4, 0.012
"""Seconds between inferences of a hand's depth: once its landmarks have moved so many metres, and
if they have not. In between, the wrist follows its landmark at the same depth."""
_DEPTH_KNEE, _SHORTEST_MEAN, _LONGEST_MEAN = 0.04, 0.25, 3.0
"""Changes of depth of under so many metres are noise. They are averaged over the seconds for which
the hand has been still, within these limits."""
_EASE: Final = 0.05
"""The time constant with which an inference takes effect on a moving hand."""


def _sphere(count: int) -> Matrix:
    """A Fibonacci lattice: unit vectors that are spread evenly."""
    y = np.linspace(-1, 1, 2 * count + 1)[1::2]
    around = np.sqrt(1 - y * y) * np.exp(1j * math.pi * (3 - math.sqrt(5)) * np.arange(count))
    return np.column_stack([around.real, y, around.imag])


@cache
def _upper_arms(side: Side) -> tuple[Matrix, Matrix]:
    """The directions that an upper arm can take in the chest's space, and their log priors.

    Holding an elbow up takes effort, and it goes neither through the ribs nor far behind the back.
    """
    directions = _sphere(600)
    out, up, ahead = directions.T
    in_ribs = np.minimum(np.maximum(0.1 - out, 0), np.maximum(0.6 - ahead, 0))
    effort = np.log(np.exp(6 * (0.4 * out - 0.91 * up + 0.1 * ahead - 1)) + 0.007)
    effort -= 1.5 * np.clip(up + 0.7, 0, 0.7)
    prior = effort - (in_ribs / 0.15) ** 2 - (np.minimum(ahead, 0) / 0.35) ** 2
    possible = prior > -7
    return directions[possible] * (side.sign, 1, 1), prior[possible]


@cache
def _head_surface() -> Matrix:
    """Points on the mean face and on the skull above it, in the head's space."""
    face = parameters("mean_face")["shape"][[*OVAL[::2], *SKIN_COARSE, 4]] / 100
    dome = _sphere(90)
    skull = dome[(dome[:, 1] > 0) & (dome[:, 2] > -0.3)] * (0.078, 0.105, 0.095) + (0, 0.01, -0.08)
    return np.concatenate([face, skull])


_CHEST_SURFACE: Final = np.array(
    [
        (0.17 * x, y, depth * math.sqrt(1 - x * x))
        for y, depth in ((0.02, 0.06), *((-0.05 - 0.07 * row, 0.115) for row in range(7)))
        for x in (-0.8, -0.4, 0, 0.4, 0.8)
    ]
)
"""Points on an adult's front, from between the shoulders."""


class _Surface(NamedTuple):
    """Points that a hand can touch, about `spacing` metres apart, and the odds that it does."""

    directions: Directions
    depths: Matrix
    spacing: float
    odds: float


class PlacedArm(NamedTuple):
    """`rotation` takes the hand's space to the view's. `upper_arm` goes from shoulder to elbow."""

    wrist: Matrix
    rotation: Matrix
    upper_arm: Matrix


def _student(errors: Matrix) -> Matrix:
    """Student's t with five degrees of freedom, unscaled: some sizes are far from the expected."""
    spread = 1 + errors * errors / 5
    return 1 / (spread * spread * spread)


def _comfort(across: Directions, ahead: Matrix) -> Matrix:
    """How readily a wrist is held so far from its shoulder, from 0 to 1."""
    spans = np.hypot(np.abs(across), ahead) + 1e-3
    raised = 1 + np.tanh(across.imag / 0.05 + 2)
    behind = 1 - np.tanh((ahead - _AHEAD) / 0.04)
    return np.asarray((1 - 0.248 * raised * behind) / (1 + (_FOLDED / spans) ** 8))


def apparent_range(directions: Directions, model: Matrix) -> float:
    """How far from the camera a hand's `model` points would have to be to look as large."""
    seen, whole = directions - directions.mean(), model - model.mean(axis=0)
    flat = whole[:, :2]
    return math.sqrt(np.vdot(flat, flat) / (np.vdot(seen, seen).real + 1e-12))


class _Arm:
    """One arm whose hand is in view. An inference is a call of `observe`, then one of `settle`.

    `wrist` is a direction. After `observe`, `prior` has a value for each depth, and `likelihood` a
    row of them for each size of hand. `offsets` are the landmarks' depths from the wrist, and
    `touching` says how near each is to the face or the other hand, from 0 to 1.
    """

    prior: Matrix
    likelihood: Matrix
    directions: Directions
    offsets: Matrix
    touching: Matrix

    def __init__(self, hand: TrackedHand) -> None:
        self._smoother = AdaptiveSmoother(_SHORTEST_MEAN)
        self._age, self._speed, self._inferred_from = math.inf, 0.0, hand.landmarks
        self._measured_at, self._still_for = complex(math.inf), 0.0
        self._shown: Matrix | None = None

    def see(self, hand: TrackedHand, shape: HandShape, view: Viewpoint, elapsed: float) -> bool:
        """Take in the next frame. Returns whether an inference is due."""
        self._hand, self._shape = hand, shape
        self.wrist = view.direction(complex(*hand.landmarks[WRIST, :2].tolist()))
        self._rotation = view.rotation(shape.rotation, middle_of(hand))
        self._age += elapsed
        if self._age < _SHORTEST_PAUSE:
            return False
        pixels = cv2.norm(hand.landmarks[:, :2], self._inferred_from[:, :2]) / math.sqrt(21)
        moved = pixels * view.distance / focal_length(view.size)
        self._speed = moved / self._age
        self._still_for = 0.0 if moved > _MOVED else min(self._still_for + elapsed, _LONGEST_MEAN)
        return moved > _MOVED or self._age >= _LONGEST_PAUSE

    @property
    def haste(self) -> float:
        """What the odds of contact are divided by: a hand that moves fast is only passing."""
        return 1 + (self._speed / _PASSING) ** 2

    def observe(
        self, view: Viewpoint, torso: TorsoEstimate, surfaces: list[_Surface], size: float
    ) -> bool:
        """Weigh the depths. Returns whether the hand is somewhere new, and so tells its size."""
        hand, wrist = self._hand, self.wrist
        self.directions = view.direction(as_complex(hand.landmarks).astype(complex))
        points = hand_points(self._shape.angles, hand.side)
        self._model = points @ self._rotation.T
        self.offsets = size * self._model[:, 2]

        ranges = view.range(_DEPTHS)
        self._prepare_elbows(view, torso)
        self._reaches = self._elbow_weights(wrist * ranges)
        x, y, z = torso.shoulders[hand.side]
        reach = self._reaches.sum(axis=1) * _comfort(wrist * ranges - complex(x, y), _DEPTHS - z)
        self.prior = reach / reach.max() + 1e-4
        self.touching = [self._meet(surface, view) for surface in surfaces][-1]

        apparent = apparent_range(self.directions, points @ self._shape.rotation.T)
        sizes = np.log(view.range(_DEPTHS + self.offsets[BASES[MIDDLE]]) / apparent)
        self.likelihood = _student((sizes - _SIZES[:, None]) / _SIZE_NOISE)
        if is_new := abs(wrist - self._measured_at) * view.distance > _NEW_POSE:
            self._measured_at = wrist
        return is_new

    def settle(self, posterior: Matrix, view: Viewpoint, smoothing: float) -> None:
        """Take the depth that a posterior gives, and the elbow that goes with it."""
        weights = (posterior / posterior.max()) ** _SHARPNESS
        neck = view.neck.item(2)
        raw = np.array(weights @ _DEPTHS / weights.sum() - neck, np.float32)
        seconds = self._age * _SHORTEST_MEAN / (_SHORTEST_MEAN + self._still_for)
        depth = neck + float(self._smoother(raw, seconds, _DEPTH_KNEE, smoothing))
        self._age, self._inferred_from = 0.0, self._hand.landmarks

        # The model is not the person's hand, so it is laid on theirs where that touches something.
        anchors = 4 * self.touching
        anchors[WRIST] += 1
        anchors /= anchors.sum()
        depths = depth + self.offsets
        x, y, z = (anchors @ self._model).tolist()
        across = complex(anchors @ (self.directions * view.range(depths))) - complex(x, y)
        depth = float(anchors @ depths) - z
        shift = across - complex(*view.point(self.wrist, depth)[:2])

        weights = np.exp(-0.5 * np.square((_DEPTHS - depth) / _CONTACT)) @ self._reaches
        upper_arm = weights @ self._upper_arms / weights.sum()
        self._target = np.array([shift.real, shift.imag, depth - neck, *upper_arm])

    def placed(self, view: Viewpoint, elapsed: float, smoothing: float) -> PlacedArm:
        """The arm now. Its depth is kept from the neck, which a turn of the head does not move."""
        shown = self._target if self._shown is None else self._shown
        time = smoothing * min(_EASE + self._still_for, _LONGEST_PAUSE)
        shown = shown + (self._target - shown) * smoothing_factor(elapsed, time)
        self._shown, (right, up, depth) = shown, shown[:3].tolist()
        x, y, z = view.point(self.wrist, depth + view.neck.item(2))
        return PlacedArm(np.array([x + right, y + up, z]), self._rotation, shown[3:])

    def _meet(self, surface: _Surface, view: Viewpoint) -> Matrix:
        """Weigh the prior by a surface. Returns how nearly each landmark overlaps it, 0 to 1."""
        gaps = np.square(np.abs(self.directions[:, None] - surface.directions))
        gaps *= (view.distance / surface.spacing) ** 2
        overlaps = np.exp(-0.5 * np.maximum(gaps.min(axis=1) - 0.5, 0))
        if (overlap := overlaps.max()) > 0.01:
            # Each point is the top of a paraboloid, so that the depth of contact has no steps.
            heights = surface.depths - self.offsets[:, None] - gaps * (surface.spacing / 4)
            clear = (_DEPTHS - (heights.max() + _FINGER)) / _CONTACT
            contact = np.exp(-0.5 * clear * clear) * (overlap * surface.odds / self.haste)
            inside = (1 - np.tanh(clear + 1)) * (0.499 * min(2 * overlap, 1))
            self.prior *= 1 + contact - inside
        return np.asarray(overlaps)

    def _prepare_elbows(self, view: Viewpoint, torso: TorsoEstimate) -> None:
        """The places where the elbow may be, and their log probabilities but for the wrist."""
        side = self._hand.side
        directions, self._elbow_prior = _upper_arms(side)
        self._upper_arms = directions @ (torso.rotation.T * (UPPER_ARM * torso.build))
        self._elbows = self._upper_arms + torso.shoulders[side]
        self._forearm = _FOREARM * torso.build
        seen, precision = torso.elbows[side]
        if precision:
            misses = np.square(np.abs(view.project(self._elbows) - seen))
            self._elbow_prior = self._elbow_prior - misses * (0.5 * precision * view.distance**2)

    def _elbow_weights(self, across: Directions) -> Floats:
        """How likely each elbow is with a wrist at each depth, where its x + iy is `across`."""
        wrists = np.array([across.real, across.imag, _DEPTHS], np.float32).T
        elbows = self._elbows.astype(np.float32)
        logs = wrists @ (-2 * elbows.T)
        logs += np.vecdot(elbows, elbows)
        logs += np.vecdot(wrists, wrists)[:, None] + 1e-6
        np.sqrt(logs, out=logs)
        logs -= self._forearm
        logs *= logs
        logs *= -0.5 / _FOREARM_SPREAD**2
        along = (self._rotation[:, 1] * (_WRIST_STIFFNESS / self._forearm)).astype(np.float32)
        logs += self._elbow_prior.astype(np.float32) - elbows @ along
        logs += (wrists @ along)[:, None]
        logs -= logs.max()
        return np.asarray(np.exp(np.maximum(logs, -40, out=logs), out=logs))


def middle_of(hand: TrackedHand) -> complex:
    """The pixel of a hand's middle knuckle."""
    return complex(*hand.landmarks[BASES[MIDDLE], :2].tolist())


class ArmSolver:
    """Places one person's arms, and learns how large their hands are."""

    def __init__(self) -> None:
        self._arms: dict[int, _Arm] = {}
        self._size_evidence = np.zeros_like(_SIZES)

    def update(
        self,
        hands: Sequence[tuple[TrackedHand, HandShape]],
        view: Viewpoint,
        torso: TorsoEstimate,
        elapsed: float,
        smoothing: float,
    ) -> list[PlacedArm]:
        """The arm of each hand in the next frame."""
        self._arms = {hand.id: self._arms.get(hand.id) or _Arm(hand) for hand, _ in hands}
        arms = self._arms.values()
        due = [arm for arm, hand in zip(arms, hands, strict=True) if arm.see(*hand, view, elapsed)]
        if due:
            wrists = [arm.wrist for arm in arms]
            if abs(wrists[0] - wrists[-1]) * view.distance < _HANDS_MAY_MEET:
                due = list(arms)
            self._infer(due, view, torso, smoothing)
        return [arm.placed(view, elapsed, smoothing) for arm in arms]

    def _sizes(self, build: float) -> Matrix:
        """The probability of each size of hand."""
        weights = _student((_SIZES - math.log(build)) / _SIZE_SPREAD)
        weights *= np.exp(self._size_evidence - self._size_evidence.max())
        return np.asarray(weights / weights.sum())

    def _infer(
        self, due: list[_Arm], view: Viewpoint, torso: TorsoEstimate, smoothing: float
    ) -> None:
        size = math.exp(self._sizes(torso.build) @ _SIZES)
        middle = np.add(*torso.shoulders.values()) / 2
        chest = _CHEST_SURFACE @ (torso.build * torso.rotation.T) + middle
        head = _head_surface() @ view.head.T
        surfaces = [
            _Surface(view.project(chest), chest[:, 2], 0.05, _CHEST_ODDS),
            _Surface(view.project(head), head[:, 2], _CONTACT, _FACE_ODDS),
        ]
        for arm in due:
            if arm.observe(view, torso, surfaces, size):
                self._size_evidence *= 1 - 1 / _REMEMBERED_POSES
                self._size_evidence += np.log(arm.likelihood @ arm.prior)
        sizes = self._sizes(torso.build)
        posteriors = {arm: sizes @ arm.likelihood * arm.prior for arm in due}
        if len(due) == len(Side):
            _couple(posteriors, view.distance)
        for arm, posterior in posteriors.items():
            arm.settle(posterior, view, smoothing)


def _couple(posteriors: dict[_Arm, Matrix], distance: float) -> None:
    """If two hands meet in the picture, weigh each posterior by the chance that they touch."""
    (one, first), (two, second) = posteriors.items()
    gaps = np.abs(one.directions[:, None] - two.directions) * (distance / _CONTACT)
    if gaps.min() > 4:
        return
    near = np.exp(-0.5 * np.square(np.maximum(gaps - 1, 0)))
    ones, twos = near.sum(axis=1), near.sum(axis=0)
    step = (ones @ one.offsets - twos @ two.offsets) / ones.sum()
    odds = near.max() * _HAND_ODDS / min(one.haste, two.haste)
    for arm, other, shift, axis in ((one, second, step, 1), (two, first, -step, 0)):
        arm.touching = np.maximum(arm.touching, near.max(axis=axis))
        touching = np.interp(_DEPTHS + shift, _DEPTHS, _NEAR @ other)
        posteriors[arm] = posteriors[arm] * (other.sum() + odds * touching)
