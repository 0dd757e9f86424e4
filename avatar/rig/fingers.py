"""Retargeting a hand's joint angles to whatever finger bones a character has.

Each bone is turned to point as the hand model's segment does, so its rest pose does not matter.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.rig.bone_names import DIGITS
from avatar.rig.geometry import cross, frame_along, length, rotation_about, swing, unit
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import RestSurface
from perception.geometry import Matrix
from perception.hand_model import (
    BASES,
    CHAINS,
    INDEX,
    MIDDLE,
    THUMB,
    TIPS,
    hand_points,
    segment_axes,
)
from perception.names import Side
from perception.reading import Floats

_FLAT: Final = np.zeros((5, 4), np.float32)
# Metres between a person's fingertips: where they touch, and where they are apart.
_PINCHED, _APART = 0.025, 0.042
_FINGERTIP: Final = 0.006
"""Metres between the ends of two bones whose flesh touches, on a hand of a person's size."""
# In lengths of the hand.
_FINGER_RADIUS, _PALM_RADIUS = 0.04, 0.075
_MIN_FLATNESS: Final = 1.4
"""How many times as wide as it is thick a mitten must be, to show where its palm is."""
_HAND_LENGTH: Final = 0.7
"""In lengths of the forearm, for a hand that has neither fingers nor a mesh."""


class PosedHand(NamedTuple):
    """In the hand's space: 21 `points`, the `axes` of the 5x3 segments, and a `person`'s points."""

    points: Matrix
    axes: Matrix
    person: Matrix


class HandRig:
    """One hand of a character, measured in the rest pose.

    `frame` takes the hand's space to the world's axes. `size` is its length as a share of a
    person's, and `radii` has the thickness of the flesh round each landmark.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        surface: RestSurface | None,
        side: Side,
        wrist: Matrix,
        forearm: Matrix,
        thumbward: Matrix,
    ) -> None:
        """`forearm` runs from the elbow to the `wrist`. `thumbward` serves if no bone tells."""
        self._side = side
        chains = _chains(skeleton, side)
        joints = {
            digit: skeleton.origins[[skeleton.bones[bone] for bone in chain]] - wrist
            for digit, chain in chains.items()
        }
        thumb = chains.get(THUMB, [])[1:2]
        flesh = _flesh(skeleton, surface, (side + "Hand", side + "LowerArm"), wrist, thumb)
        flesh = flesh[flesh @ forearm > 0]
        self.frame = _hand_frame(joints, flesh, unit(forearm), thumbward, side)
        flesh = flesh @ self.frame
        lines = {}
        for digit, chain in chains.items():
            tip = _tip(skeleton, surface, chain, wrist, joints[digit])
            lines[digit] = np.vstack([joints[digit], tip]) @ self.frame
        model = hand_points(_FLAT, side).astype(float)
        spans = [
            length(line[0]) + np.linalg.norm(np.diff(line, axis=0), axis=1).sum()
            for digit, line in lines.items()
            if digit != THUMB
        ]
        span = max(spans, default=flesh[:, 1].max(initial=0)) or _HAND_LENGTH * length(forearm)
        self.size = float(span / model[TIPS[MIDDLE], 1])
        self.radii = np.full(21, _FINGER_RADIUS * span, np.float32)
        palm = np.abs(flesh[flesh[:, 1] < span / 2, 2])
        thickness = np.quantile(palm, 0.7) if len(palm) else 0
        self.radii[[0, *BASES]] = np.clip(thickness, _PALM_RADIUS * span, 0.3 * span)
        self._fit(chains, lines, model)

    def _fit(
        self, chains: Mapping[int, list[str]], lines: Mapping[int, Matrix], model: Matrix
    ) -> None:
        """Match bones to the model's segments. A digit with none keeps the model's."""
        # The character's hand, and then the person's.
        both = np.array([self.size * model, model])
        self._bases = both[:, BASES]
        self._lengths = np.linalg.norm(np.diff(both[:, CHAINS], axis=2), axis=3, keepdims=True)
        self._digits, self.bones = list(chains), [b for chain in chains.values() for b in chain]
        self._mix = None
        if len(fingers := [digit for digit in chains if digit != THUMB]) < 2:
            # A mitten closes as the fingers do on average.
            self._mix = np.diag([float(THUMB in chains), 0, 0, 0, 0])
            self._mix[INDEX:, INDEX:] = len(fingers) / 4
        flat = segment_axes(_FLAT, self._side)
        segments, parents, rests = list[int](), list[int](), list[Matrix]()
        for digit, line in lines.items():
            steps, axes = np.diff(line, axis=0), flat[digit, 0].astype(float)
            first = int(digit == THUMB and len(steps) < 3)
            self._bases[0, digit], self._lengths[0, digit] = line[0], 0
            for index, step in enumerate(steps):
                axes = rotation_about(swing(axes[:, 1], step)) @ axes
                parents.append(len(rests) - 1 if index else -1)
                rests.append((self.frame @ axes).T)
                segments.append(3 * digit + first + index)
                self._lengths[0, digit, first + index] = length(step)
        self._segments, self._parents = np.array(segments, np.intp), np.array(parents, np.intp)
        # The last stands for the hand.
        self._totals = np.tile(np.eye(3), (len(rests) + 1, 1, 1))
        self._inverse_rests = np.reshape(rests, (-1, 3, 3))

    def pose(self, angles: Floats) -> PosedHand:
        """The hand at these angles."""
        axes = segment_axes(angles, self._side).astype(float)
        points = np.zeros((2, 21, 3))
        own, person = digits = points[:, 1:].reshape(2, 5, 4, 3)
        digits[:, :, 0], digits[:, :, 1:] = self._bases, axes[..., 1] * self._lengths
        if self._mix is not None:
            axes = segment_axes(self._mix @ angles, self._side).astype(float)
            own[:, 1:] = axes[..., 1] * self._lengths[0]
        digits.cumsum(axis=2, out=digits)
        if THUMB in self._digits:
            tips = person[:, -1].tolist()
            for finger in reversed(self._digits[1:]):
                if (gap := math.dist(tips[THUMB], tips[finger])) < _APART:
                    self._pinch(own, axes, finger, gap)
        return PosedHand(points[0], axes, points[1])

    def rotations(self, shape: PosedHand) -> Matrix:
        """The rotation of each of its `bones`, as a skeleton takes them."""
        totals = self._totals.copy()
        totals[:-1] = (
            self.frame @ shape.axes.reshape(-1, 3, 3)[self._segments] @ self._inverse_rests
        )
        return np.asarray(totals[self._parents].mT @ totals[:-1])

    def _pinch(self, digits: Matrix, axes: Matrix, finger: int, gap: float) -> None:
        """Bring the tips of the thumb and a finger as near as a person's, by coordinate descent."""
        closeness = smoothstep((_APART - gap) / (_APART - _PINCHED))
        wanted = self.size * max(_FINGERTIP, gap - _PINCHED)
        for digit, joint, share in (
            (THUMB, 0, 0.7), (finger, 0, 0.7), (finger, 1, 0.8),
            (THUMB, 1, 1), (finger, 0, 1), (finger, 1, 1), (THUMB, 0, 1),
        ):  # fmt: skip
            pivot, tip = digits[digit, joint], digits[digit, -1]
            apart = digits[finger if digit == THUMB else THUMB, -1] - tip
            if (gap := length(apart)) <= 1.2 * wanted:
                return
            lever, move = tip - pivot, apart * ((1 - wanted / gap) * share * closeness)
            turn = rotation_about(swing(lever, lever + move))
            digits[digit, joint:] = (digits[digit, joint:] - pivot).dot(turn.T) + pivot
            axes[digit, joint:] = turn @ axes[digit, joint:]


def _chains(skeleton: Skeleton, side: Side) -> dict[int, list[str]]:
    """The bones of each digit, as far as each hangs from the one before."""
    bones, chains = skeleton.bones, dict[int, list[str]]()
    for digit, names in enumerate(DIGITS):
        parent = bones.get(side + "Hand", bones[side + "LowerArm"])
        for bone in (side + name for name in names):
            if parent in skeleton.path_to(bones.get(bone, -1))[:-1]:
                chains.setdefault(digit, []).append(bone)
                parent = bones[bone]
    return chains


def _hand_frame(
    joints: Mapping[int, Matrix], flesh: Matrix, forearm: Matrix, thumbward: Matrix, side: Side
) -> Matrix:
    """The hand's axes, from the row of its knuckles, or else from its thumb and its flat side."""
    knuckles = {digit: line[0] for digit, line in joints.items() if digit != THUMB}
    along, row = forearm, list(knuckles.values())
    if row:
        along = unit(knuckles.get(MIDDLE, np.mean(row, axis=0)) + 1e-3 * length(row[0]) * forearm)
        along = along if along @ forearm > 0.5 else forearm
    candidates = [row[0] - row[-1]] if row else []
    candidates += [joints[THUMB][-1]] if THUMB in joints else []
    across = next((v for v in candidates if length(cross(unit(v), along)) > 0.1), thumbward)
    frame = frame_along(along, -side.sign * across)
    if len(row) < 2 and len(flesh):
        # A thumb may stand far out of the palm's plane, which a mitten's cross-section shows.
        local = flesh @ frame
        band = local[np.abs(local[:, 1] / local[:, 1].max() - 0.55) < 0.15, ::2]
        band = band - band.mean(axis=0) if len(band) else band
        (thin, wide), axes = np.linalg.eigh(band.T @ band)
        if wide > _MIN_FLATNESS**2 * thin and abs(axes[0, 1]) > 0.3:
            return frame_along(along, frame[:, ::2] @ axes[:, 1] * np.sign(axes[0, 1]))
    return frame


def _flesh(
    skeleton: Skeleton,
    surface: RestSurface | None,
    bones: Sequence[str],
    origin: Matrix,
    without: Sequence[str] = (),
) -> Matrix:
    """The vertices that the first of these bones that there is carries, from `origin`."""
    if surface is None:
        return np.empty((0, 3))
    node = next(skeleton.bones[bone] for bone in bones if bone in skeleton.bones)
    nodes = skeleton.subtree([node]) & ~skeleton.subtree([skeleton.bones[b] for b in without])
    return np.asarray(surface.points[nodes[surface.owners]] - origin)


def _tip(
    skeleton: Skeleton, surface: RestSurface | None, chain: list[str], wrist: Matrix, joints: Matrix
) -> Matrix:
    """Where a digit ends, from the wrist. Its last bone points to its child, or else its flesh."""
    last = joints[-1]
    before = last - joints[-2] if len(joints) > 1 else last
    flesh = _flesh(skeleton, surface, (chain[-1],), wrist + last)
    children = skeleton.origins[skeleton.parents == skeleton.bones[chain[-1]]] - wrist - last
    direction = unit(before)
    if len(children) == 1 and unit(children[0]) @ direction > -0.2:
        direction = unit(children[0])
    elif len(flesh) and -0.2 < (middle := unit(flesh.mean(axis=0))) @ direction < 0.9:
        direction = middle
    extent = min((flesh @ direction).max(initial=0), 3 * length(before)) or 0.85 * length(before)
    return np.asarray(last + extent * direction)
