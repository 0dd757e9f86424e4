"""Wrists and elbows in depth, which one camera does not show, by Bayesian inference on a grid.

A wrist lies on the ray through its landmark. Each depth along it is weighed by the hand's apparent
size, by how likely the arms that reach it are, and by the head, the chest and the other hand: a
hand that is seen over one of those is not inside it, and often touches it. All is in the view's
space, and on the scale of a head of the mean size.
"""

import math
from collections.abc import Mapping
from functools import cache
from typing import Final, NamedTuple

import numpy as np

from perception.crop import as_complex
from perception.features.motion import AdaptiveSmoother
from perception.geometry import Matrix
from perception.hand_model import WRIST, hand_points
from perception.hands.shape import HandShape
from perception.hands.shoulders import UPPER_ARM, Torso, gain
from perception.hands.tracker import TrackedHand
from perception.hands.viewpoint import Directions, Viewpoint, ray, turn_towards
from perception.landmarks import OVAL, SKIN_COARSE
from perception.names import Side
from perception.resources import parameters

FOREARM: Final = 0.25
_FOREARM_SPREAD: Final = 0.025
_WRIST_STIFFNESS: Final = 3.0
"""The von Mises-Fisher concentration of a hand's direction about its forearm's."""
_DEPTHS: Final = np.arange(-0.36, 0.61, 0.02)
_SHARPNESS: Final = 3
"""The mean of the posterior to this power is near its mode, but never jumps between two modes."""

_SIZES: Final = np.linspace(-0.5, 0.3, 17)
"""The logarithms of the sizes that a person's hands may have, against the model's."""
_SIZE_SPREAD, _SIZE_NOISE = 0.08, 0.1
"""How much that varies among people of one build, and how well one frame measures it."""
_NEW_POSE, _REMEMBERED_POSES = 0.25, 20
"""A hand must travel this many metres to give new evidence of its size, so a still one never
drifts. So many such measurements are remembered."""

_FINGER: Final = 0.01
"""Metres from a landmark to the skin."""
_CONTACT: Final = 0.02
"""Metres within which two things seem to touch."""
_FACE_ODDS, _CHEST_ODDS, _HAND_ODDS = 12.0, 1.0, 30.0
"""How much likelier a slow hand is to touch what it overlaps than to be at any other one depth."""
_PASSING: Final = 0.6
"""Metres a second at which those odds are halved."""
_NEAR: Final = np.exp(-0.5 * ((_DEPTHS[:, None] - _DEPTHS) / _CONTACT) ** 2)

_DEPTH_KNEE, _STILL_TIME_CONSTANT, _MOVING_TIME_CONSTANT = 0.04, 0.5, 0.04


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
    effort = np.log(np.exp(5 * (0.25 * out - 0.96 * up + 0.1 * ahead - 1)) + 0.01)
    prior = effort - (in_ribs / 0.15) ** 2 - (np.minimum(ahead, 0) / 0.35) ** 2
    possible = prior > -6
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
    """`rotation` takes the hand's space to the view's."""

    wrist: Matrix
    rotation: Matrix
    elbow: Matrix


def apparent_range(directions: Directions, model: Matrix) -> float:
    """How far from the camera a hand's `model` points would have to be to look as large."""
    seen, whole = directions - directions.mean(), model - model.mean(axis=0)
    flat = whole[:, :2]
    return math.sqrt(np.vdot(flat, flat) / (np.vdot(seen, seen).real + 1e-12))


class _Arm:
    """One arm whose hand is in view. Each frame calls `observe`, then `place`."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._smoother = AdaptiveSmoother(_STILL_TIME_CONSTANT)
        self._depth: float | None = None
        self._last = self._measured_at = complex(math.inf)
        self.speed = 0.0

    def observe(
        self,
        hand: TrackedHand,
        shape: HandShape,
        view: Viewpoint,
        torso: Torso,
        surfaces: list[_Surface],
        size: float,
        elapsed: float,
    ) -> None:
        """Weigh the depths: `prior` has one value for each, and `likelihood` a row for each size.

        `offsets` are the landmarks' depths from the wrist, and `touching` says how near each is to
        the face. The hand's pose `is_new` if it has not been measured hereabouts.
        """
        pixels = as_complex(hand.landmarks).astype(complex)
        self.directions = directions = view.direction(pixels)
        centre, wrist = complex(directions.mean()), complex(directions[WRIST])
        self._points = hand_points(shape.angles, hand.side)
        own_view = turn_towards(*ray(complex(pixels.mean()), view.size))
        self._rotation = view.axes.T @ own_view @ shape.rotation
        self._model = self._points @ self._rotation.T
        self.offsets = size * self._model[:, 2]

        at = centre * view.distance
        if math.isfinite(step := abs(at - self._last)):
            self.speed += (step / elapsed - self.speed) * gain(elapsed, 0.1)
        self._last, self.is_new = at, abs(at - self._measured_at) > _NEW_POSE
        if self.is_new:
            self._measured_at = at

        ranges = view.range(_DEPTHS)
        wrists = np.column_stack([wrist.real * ranges, wrist.imag * ranges, _DEPTHS])
        self._prepare_elbows(view, torso, wrist)
        reach = self._elbow_weights(wrists).sum(axis=1)
        self.prior = reach / reach.max() + 1e-4
        self.touching = [self._meet(surface, view) for surface in surfaces][-1]

        apparent = apparent_range(directions, self._points @ shape.rotation.T)
        sizes = np.log(view.range(_DEPTHS + self.offsets.mean()) / apparent)
        # Student's t with five degrees of freedom, for the network is sometimes far out.
        self.likelihood = (1 + ((sizes - _SIZES[:, None]) / _SIZE_NOISE) ** 2 / 5) ** -3

    def place(
        self, posterior: Matrix, view: Viewpoint, elapsed: float, smoothing: float
    ) -> PlacedArm:
        """The arm at the depth that the posterior gives, smoothed."""
        weights = (posterior / posterior.max()) ** _SHARPNESS
        raw = np.array(weights @ _DEPTHS / weights.sum(), np.float32)
        depth = float(self._smoother(raw, elapsed, _DEPTH_KNEE, smoothing))
        if self._depth is not None:
            depth += (self._depth - depth) * (1 - gain(elapsed, _MOVING_TIME_CONSTANT * smoothing))
        self._depth = depth

        # The model is not the person's hand, so it is laid on theirs where that touches something.
        depths = depth + self.offsets
        across = self.directions * view.range(depths)
        anchors = 4 * self.touching
        anchors[WRIST] += 1
        seen = np.column_stack([across.real, across.imag, depths])
        wrist = anchors @ (seen - self._model) / anchors.sum()
        weights = self._elbow_weights(wrist[None])[0]
        return PlacedArm(wrist, self._rotation, weights @ self._elbows / weights.sum())

    def _meet(self, surface: _Surface, view: Viewpoint) -> Matrix:
        """Weigh the prior by a surface. Returns how nearly each landmark overlaps it, 0 to 1."""
        gaps = np.abs(self.directions[:, None] - surface.directions) * view.distance
        gaps = np.square(gaps / surface.spacing)
        overlaps = np.exp(-0.5 * np.maximum(gaps.min(axis=1) - 0.5, 0))
        if (overlap := overlaps.max()) > 0.01:
            # Each point is the top of a paraboloid, so that the depth of contact has no steps.
            heights = surface.depths - self.offsets[:, None] - gaps * (surface.spacing / 4)
            clear = (_DEPTHS - heights.max() - _FINGER) / _CONTACT
            contact = np.exp(-0.5 * clear * clear) * surface.odds / self.haste
            inside = 0.499 * (1 - np.tanh(clear + 0.5))
            self.prior *= 1 + overlap * contact - min(2 * overlap, 1) * inside
        return np.asarray(overlaps)

    @property
    def haste(self) -> float:
        """What the odds of contact are divided by: a hand that moves fast is only passing."""
        return 1 + (self.speed / _PASSING) ** 2

    def _prepare_elbows(self, view: Viewpoint, torso: Torso, wrist: complex) -> None:
        """The places where the elbow may be, and their log probabilities but for the wrist."""
        directions, prior = _upper_arms(self._side)
        shoulder = torso.shoulders[self._side]
        self._elbows = directions @ (torso.rotation.T * (UPPER_ARM * torso.build)) + shoulder
        self._forearm = FOREARM * torso.build
        self._along = self._rotation[:, 1] * (_WRIST_STIFFNESS / self._forearm)
        seen, precision = torso.elbows[self._side]
        misses = np.abs(view.project(self._elbows) - seen) * view.distance
        self._elbow_prior = prior - 0.5 * precision * misses**2 - self._elbows @ self._along

    def _elbow_weights(self, wrists: Matrix) -> Matrix:
        """How likely each of some wrists is with each elbow: a row for each wrist."""
        elbows, points = self._elbows.astype(np.float32), wrists.astype(np.float32)
        logs = points @ (-2 * elbows.T)
        logs += np.square(elbows).sum(axis=1)
        logs += np.square(points).sum(axis=1, keepdims=True) + 1e-6
        np.sqrt(logs, out=logs)
        logs -= self._forearm
        logs *= logs
        # Beyond the forearm's length, a wrist must gain nothing more by lying along the hand.
        logs *= -0.5 / _FOREARM_SPREAD**2
        logs += self._elbow_prior.astype(np.float32)
        logs += (wrists @ self._along).astype(np.float32)[:, None]
        logs -= logs.max()
        return np.asarray(np.exp(np.maximum(logs, -40, out=logs), out=logs))


class ArmSolver:
    """Places one person's arms, and learns how large their hands are."""

    def __init__(self) -> None:
        self._arms: dict[int, _Arm] = {}
        self._size_evidence = np.zeros_like(_SIZES)

    def update(
        self,
        hands: Mapping[Side, tuple[TrackedHand, HandShape]],
        view: Viewpoint,
        torso: Torso,
        elapsed: float,
        smoothing: float,
    ) -> dict[Side, PlacedArm]:
        """The arm of each hand in the next frame."""
        known = self._arms
        arms = {side: known.get(hand.id) or _Arm(side) for side, (hand, _) in hands.items()}
        self._arms = {hands[side][0].id: arm for side, arm in arms.items()}
        if not arms:
            return {}

        sizes = self._size_evidence - 0.5 * ((_SIZES - math.log(torso.build)) / _SIZE_SPREAD) ** 2
        sizes = np.exp(sizes - sizes.max())
        size = math.exp(sizes @ _SIZES / sizes.sum())
        middle = np.mean(list(torso.shoulders.values()), axis=0)
        chest = _CHEST_SURFACE @ (torso.build * torso.rotation.T) + middle
        head = _head_surface() @ view.head.T
        surfaces = [
            _Surface(view.project(chest), chest[:, 2], 0.05, _CHEST_ODDS),
            _Surface(view.project(head), head[:, 2], _CONTACT, _FACE_ODDS),
        ]
        posteriors = []
        for side, arm in arms.items():
            arm.observe(*hands[side], view, torso, surfaces, size, elapsed)
            posteriors.append(sizes @ arm.likelihood * arm.prior)
            if arm.is_new:
                self._size_evidence *= 1 - 1 / _REMEMBERED_POSES
                self._size_evidence += np.log(arm.likelihood @ arm.prior)
        if len(arms) == 2:
            posteriors = _coupled(*arms.values(), *posteriors, view.distance)
        return {
            side: arm.place(posterior, view, elapsed, smoothing)
            for (side, arm), posterior in zip(arms.items(), posteriors, strict=True)
        }


def _coupled(one: _Arm, two: _Arm, first: Matrix, second: Matrix, distance: float) -> list[Matrix]:
    """Two hands' posteriors, given that where they meet in the picture they may be touching."""
    gaps = np.abs(one.directions[:, None] - two.directions) * distance
    near = np.exp(-0.5 * np.square(np.maximum(gaps / _CONTACT - 1, 0)))
    if (overlap := near.max()) < 0.01:
        return [first, second]
    ones, twos = near.sum(axis=1), near.sum(axis=0)
    step = (ones @ one.offsets - twos @ two.offsets) / ones.sum()
    odds = overlap * _HAND_ODDS / min(one.haste, two.haste)
    one.touching = np.maximum(one.touching, near.max(axis=1))
    two.touching = np.maximum(two.touching, near.max(axis=0))

    def given(other: Matrix, shift: float) -> Matrix:
        touching = np.interp(_DEPTHS + shift, _DEPTHS, _NEAR @ other)
        return np.asarray(other.sum() + odds * touching)

    return [first * given(second, step), second * given(first, -step)]
