"""One arm's inverse kinematics: a shoulder, two bones with a hinge between them, and the wrist.

The elbow's freedom is the swivel angle of Tolani, Goswami and Badler (2000). Everything is in the
rest pose's world space, as if the chest had not turned.
"""

import math
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.rig.bone_names import DIGITS, TWISTS
from avatar.rig.fingers import HandRig
from avatar.rig.geometry import cross, frame_along, length, rotation_about, swing, unit
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import RestSurface
from perception.geometry import Matrix
from perception.names import Side

_AHEAD: Final = np.array([0.0, 0.0, 1.0])
_NATURAL_SWIVEL: Final = math.radians(22)
"""How far out from below the arm the elbow hangs."""
_SOFT_REACH: Final = 0.94
"""Beyond this share of its length an arm straightens ever more slowly, so it never snaps."""
_MAX_FLEXION: Final = math.radians(152)
_MIN_REST_BEND: Final = math.sin(math.radians(15))
"""An elbow that is bent less at rest does not show which way it bends."""
_MAX_SHRUG: Final = 0.45
"""How far the shoulder's joint moves, in lengths of the clavicle."""
# Radians of the wrist: towards the palm or the back, to the sides, and of twist from thumb up.
_MAX_BEND, _MAX_DEVIATION, _MAX_TWIST = map(math.radians, (85, 55, 150))
_FOLD: Final = 5.0
"""Towards a half turn, where its sign changes, an angle returns to zero this many times as fast."""
_FOREARM_SHARE: Final = 0.55
"""How much of the twist a forearm with no twist bones takes. The wrist has the rest."""
_MIN_UPPER_SHARE: Final = 0.4
_FOREARM_RADIUS: Final = 0.12
"""In its lengths, for a forearm with no mesh."""


class ArmChain(NamedTuple):
    """The arm's joints, and its hinge's axis, about which the forearm flexes."""

    shoulder: Matrix
    elbow: Matrix
    wrist: Matrix
    hinge: Matrix


class WristAngles(NamedTuple):
    """Radians of `twist` about the forearm, then a `bend`: a rotation vector across it."""

    twist: float
    bend: Matrix


def has_arm(skeleton: Skeleton, side: Side) -> bool:
    """Whether that side has an upper arm of some length, which carries a forearm."""
    upper, lower = (skeleton.bones.get(side + bone, -1) for bone in TWISTS)
    if upper not in skeleton.path_to(lower)[:-1]:
        return False
    return length(skeleton.origins[upper] - skeleton.origins[lower]) > 0


def swivel_axes(direction: Matrix, side: Side) -> tuple[Matrix, Matrix]:
    """Where the elbow points at no swivel and at a right angle out, for an arm in this direction.

    They are carried along from an arm that points ahead, so they jump only straight behind.
    """
    x, y, z = direction.tolist()
    k, sign = 1 / max(1 + z, 1e-9), side.sign
    down = np.array((x * y * k, y * y * k - 1, y))
    return down, np.array((sign * (1 - x * x * k), -sign * x * y * k, -sign * x))


def swivel_towards(hint: Matrix, direction: Matrix, side: Side, bias: float) -> float:
    """The swivel that points the elbow along `hint`. A hint as short as `bias` has half a say.

    It stays within a right angle of the natural swivel, so that no hint can flip it.
    """
    down, out = swivel_axes(direction, side)
    x, y = float(hint @ down), float(hint @ out)
    cosine, sine = math.cos(_NATURAL_SWIVEL), math.sin(_NATURAL_SWIVEL)
    return _NATURAL_SWIVEL + math.atan2(y * cosine - x * sine, max(0, x * cosine + y * sine) + bias)


class Limb:
    """One arm of a skeleton for which `has_arm` holds. `rest` is its chain in the rest pose."""

    def __init__(
        self, skeleton: Skeleton, surface: RestSurface | None, side: Side, twist_bones: bool
    ) -> None:
        self.side = side
        shoulder, elbow = (skeleton.position(side + bone).astype(float) for bone in TWISTS)
        wrist = _wrist(skeleton, surface, side, shoulder, elbow)
        self._upper, self._lower = length(elbow - shoulder), length(wrist - elbow)
        self.reach = self._upper + self._lower
        self._least = math.sqrt(
            self._upper**2 + self._lower**2 + 2 * self._upper * self._lower * math.cos(_MAX_FLEXION)
        )
        upper, lower = unit(elbow - shoulder), unit(wrist - elbow)
        hinge = cross(upper, lower)
        if length(hinge) < _MIN_REST_BEND or hinge @ cross(upper, _AHEAD) < 0:
            hinge = cross(upper, np.array((0, 1e-6, 1)))
        self.rest = ArmChain(shoulder, elbow, wrist, unit(hinge))
        self._upper_rest, self._lower_rest = (frame_along(v, hinge) for v in (upper, lower))
        self.hand = HandRig(skeleton, surface, side, wrist, wrist - elbow, self._lower_rest[:, 2])
        # With no twist, the thumb is on the side to which the elbow bends.
        self._neutral = np.array([[0, 0, side.sign], [0, 1, 0], [-side.sign, 0, 0]], float)
        self._has_wrist = _carries(skeleton, side + "LowerArm", side + "Hand")
        self.rest_wrist = self._decompose(self._lower_rest, self.hand.frame)
        direction = unit(wrist - shoulder)
        self.rest_swivel = swivel_towards(cross(direction, hinge), direction, side, 0)
        self._clavicle = None
        if _carries(skeleton, side + "Shoulder", side + "UpperArm"):
            self._clavicle = shoulder - skeleton.position(side + "Shoulder")
        self.radius = _forearm_radius(skeleton, surface, side, elbow, wrist)
        self._shares = _twist_shares(skeleton, surface, side, self.rest, twist_bones)
        own = [*self._shares, *[side + "Shoulder"] * (self._clavicle is not None)]
        own += [side + "Hand"] * self._has_wrist
        names = {skeleton.bones[bone]: bone for bone in own}
        self._parents = {
            bone: next((names[n] for n in skeleton.path_to(node)[-2::-1] if n in names), None)
            for node, bone in names.items()
        }

    def shoulder_for(self, wrist: Matrix) -> Matrix:
        """Where the shoulder's joint goes. It rises with the hand, and follows one that is far."""
        shoulder, clavicle = self.rest.shoulder, self._clavicle
        if clavicle is None:
            return shoulder
        offset = (wrist - shoulder) / self.reach
        x, y, _ = offset.tolist()
        move = np.array((0, 0.4 * smoothstep(y + 0.1), 0.4 * smoothstep(-self.side.sign * x)))
        move += offset * (0.4 * smoothstep((length(offset) - 0.85) / 0.3) * smoothstep(1 + y))
        size = length(clavicle)
        move *= size * _MAX_SHRUG / max(_MAX_SHRUG, length(move))
        return np.asarray(shoulder - clavicle + size * unit(clavicle + move))

    def clear_of_shoulder(self, wrist: Matrix) -> Matrix:
        """The wrist, brought forward where the arm would spin as it passed the shoulder."""
        x, y, z = (wrist - self.rest.shoulder).tolist()
        nearness = smoothstep(2 - math.hypot(x, y) / self._least)
        return np.asarray(wrist + _AHEAD * (nearness * max(0.0, self._least - z)))

    def solve(self, shoulder: Matrix, wrist: Matrix, swivel: float, softness: float) -> ArmChain:
        """The chain whose wrist is nearest to `wrist`. With no `softness` it can be straight."""
        offset = wrist - shoulder
        distance, direction = max(length(offset), self._least), unit(offset)
        slack = max((1 - _SOFT_REACH) * softness, 1e-9) * self.reach
        if (beyond := distance - self.reach + slack) > 0:
            distance = self.reach - slack + 0.9 * slack * math.tanh(beyond / (0.9 * slack))
        along = (distance**2 + self._upper**2 - self._lower**2) / (2 * distance)
        down, out = swivel_axes(direction, self.side)
        pole = math.cos(swivel) * down + math.sin(swivel) * out
        aside = math.sqrt(max(0.0, self._upper**2 - along**2))
        elbow = shoulder + along * direction + aside * pole
        return ArmChain(shoulder, elbow, shoulder + distance * direction, cross(pole, direction))

    def wrist_angles(self, chain: ArmChain, hand: Matrix) -> WristAngles:
        """The angles within a wrist's limits that come nearest to these axes of the hand."""
        twist, bend = self._decompose(self._forearm_frame(chain), hand)
        twist = math.copysign(min(abs(twist), _MAX_TWIST, _FOLD * (math.pi - abs(twist))), twist)
        if not self._has_wrist:
            return WristAngles(twist, self.rest_wrist.bend)
        flexion, _, deviation = bend.tolist()
        size = math.hypot(flexion, deviation) or 1.0
        excess = max(1.0, math.hypot(flexion / _MAX_BEND, deviation / _MAX_DEVIATION))
        twist *= min(1.0, (math.pi - size) * _FOLD / math.pi)
        return WristAngles(twist, bend * min(1 / excess, _FOLD * (math.pi - size) / size))

    def hand_axes(self, chain: ArmChain, angles: WristAngles) -> Matrix:
        """The rotation from the hand's space to the world's axes."""
        twisted = self._forearm_frame(chain) @ self._neutral @ _about_y(angles.twist)
        return np.asarray(twisted @ rotation_about(angles.bend))

    def rotations(self, chain: ArmChain, angles: WristAngles) -> dict[str, Matrix]:
        """The rotation of each bone from the shoulder to the hand, as a skeleton takes them."""
        side, totals, base = self.side, dict[str, Matrix](), np.eye(3)
        if self._clavicle is not None:
            moved = self._clavicle + chain.shoulder - self.rest.shoulder
            totals[side + "Shoulder"] = base = rotation_about(swing(self._clavicle, moved))
        upper = frame_along(unit(chain.elbow - chain.shoulder), chain.hinge)
        lower, twist = self._forearm_frame(chain), angles.twist - self.rest_wrist.twist
        roll = _twist((base @ self._upper_rest).T @ upper)
        roll = math.copysign(min(abs(roll), 2 * (math.pi - abs(roll))), roll)
        for bone, share in self._shares.items():
            if "UpperArm" in bone:
                totals[bone] = upper @ _about_y((share - 1) * roll) @ self._upper_rest.T
            else:
                totals[bone] = lower @ _about_y(share * twist) @ self._lower_rest.T
        if self._has_wrist:
            totals[side + "Hand"] = self.hand_axes(chain, angles) @ self.hand.frame.T
        return {
            bone: totals[parent].T @ totals[bone] if parent else totals[bone]
            for bone, parent in self._parents.items()
        }

    def _forearm_frame(self, chain: ArmChain) -> Matrix:
        along = (chain.wrist - chain.elbow) / self._lower
        return np.array((chain.hinge, along, cross(chain.hinge, along))).T

    def _decompose(self, forearm: Matrix, hand: Matrix) -> WristAngles:
        """The swing-twist decomposition of the hand's rotation from its neutral pose."""
        relative = (forearm @ self._neutral).T @ hand
        twist = _twist(relative)
        return WristAngles(twist, swing(np.array((0, 1, 0)), relative[:, 1] @ _about_y(twist)))


def _about_y(angle: float) -> Matrix:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array(((cosine, 0.0, sine), (0.0, 1.0, 0.0), (-sine, 0.0, cosine)))


def _twist(rotation: Matrix) -> float:
    """The radians by which a rotation turns about Y, apart from its swing."""
    (xx, _, xz), _, (zx, _, zz) = rotation.tolist()
    return math.atan2(xz - zx, xx + zz)


def _carries(skeleton: Skeleton, parent: str, child: str) -> bool:
    """Whether both bones are there, one below the other and apart from it."""
    above, below = (skeleton.bones.get(bone, -1) for bone in (parent, child))
    is_below = above in skeleton.path_to(below)[:-1]
    return is_below and length(skeleton.origins[above] - skeleton.origins[below]) > 0


def _wrist(
    skeleton: Skeleton, surface: RestSurface | None, side: Side, shoulder: Matrix, elbow: Matrix
) -> Matrix:
    """The hand's joint. With none, a place short of the fingers or of the forearm's end."""
    lower = side + "LowerArm"
    if _carries(skeleton, lower, side + "Hand"):
        return skeleton.position(side + "Hand").astype(float)
    knuckles = [side + bones[0] for bones in DIGITS[1:]]
    if row := [skeleton.position(bone) for bone in knuckles if _carries(skeleton, lower, bone)]:
        return np.asarray(elbow + 0.75 * (np.mean(row, axis=0) - elbow))
    if surface and (own := surface.carried_by(skeleton, skeleton.bones[lower])).any():
        direction = unit(surface.points[own].mean(axis=0) - elbow)
        if (extent := ((surface.points[own] - elbow) @ direction).max()) > 0:
            return np.asarray(elbow + 0.6 * extent * direction)
    return np.asarray(elbow + 0.9 * (elbow - shoulder))


def _forearm_radius(
    skeleton: Skeleton, surface: RestSurface | None, side: Side, elbow: Matrix, wrist: Matrix
) -> float:
    size, axis = length(wrist - elbow), unit(wrist - elbow)
    if surface:
        own = skeleton.subtree([skeleton.bones[side + "LowerArm"]])[surface.owners]
        offsets = surface.points[own] - elbow
        if len(offsets := offsets[offsets @ axis < size]):
            radius = np.median(np.linalg.norm(np.cross(offsets, axis), axis=1))
            return float(min(radius, 2 * _FOREARM_RADIUS * size))
    return _FOREARM_RADIUS * size


def _twist_shares(
    skeleton: Skeleton, surface: RestSurface | None, side: Side, rest: ArmChain, twist_bones: bool
) -> dict[str, float]:
    """How much of its limb's twist each bone takes: as much as its flesh is along the limb."""
    bones, shares = skeleton.bones, {}
    for (limb, names), start, end in zip(TWISTS.items(), rest, rest[1:], strict=False):
        own = {}
        for bone in (side + name for name in names if twist_bones):
            if bones[side + limb] in skeleton.path_to(bones.get(bone, -1))[:-1]:
                moved = surface.points[surface.owners == bones[bone]] if surface else ()
                place = np.mean(moved, axis=0) if len(moved) else skeleton.position(bone)
                along = (place - start) @ (end - start) / length(end - start) ** 2
                own[bone] = float(np.clip(along, _MIN_UPPER_SHARE * (limb == "UpperArm"), 1))
        if limb == "UpperArm":
            is_split = any(_carries(skeleton, bone, side + "LowerArm") for bone in own)
            share = _MIN_UPPER_SHARE if is_split else 1.0
        elif not _carries(skeleton, side + limb, side + "Hand"):
            share = 1.0
        elif own or (twist_bones and bones[side + "Hand"] in skeleton.roll_sources):
            share = 0.0
        else:
            share = _FOREARM_SHARE
        shares |= {side + limb: share, **own}
    return shares
