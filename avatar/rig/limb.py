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

_, _ALONG, _AHEAD = np.eye(3)
_NATURAL_SWIVEL: Final = math.radians(22)
"""How far out from below the arm the elbow hangs."""
_MAX_SWIVEL: Final = math.radians(72)
"""And how far from there it is raised. A higher elbow is more often misread than real."""
_SOFT_REACH, _MAX_REACH = 0.92, 0.995
"""Between these shares of its length an arm straightens ever more slowly, so it never snaps."""
_MAX_FLEXION: Final = math.radians(152)
_MIN_REST_BEND: Final = math.sin(math.radians(15))
"""An elbow that is bent less at rest does not show which way it bends."""
_MAX_SHRUG: Final = 0.45
"""How far the shoulder's joint moves, in lengths of the clavicle."""
# Radians of the wrist: towards the palm or the back, and to the sides.
_MAX_BEND, _MAX_DEVIATION = map(math.radians, (85, 55))
_FOLD: Final = 5.0
"""Towards a half turn, where its sign changes, an angle returns to zero this many times as fast."""
_FOREARM_SHARE: Final = 0.55
"""How much of the twist a forearm with no twist bones takes. The wrist has the rest."""
_UPPER_SHARE: Final = 0.4
"""And an upper arm, if a twist bone between it and the elbow takes the rest."""
_FOREARM_RADIUS: Final = 0.12
"""In its lengths, for a forearm with no mesh."""


class ArmChain(NamedTuple):
    """The arm's joints, and the `forearm`'s axes: X is the elbow's hinge, and Y runs along it."""

    shoulder: Matrix
    elbow: Matrix
    wrist: Matrix
    forearm: Matrix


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


def elbow_direction(direction: Matrix, side: Side, swivel: float) -> Matrix:
    """Where the elbow points, for an arm in this direction: down at no swivel, and then outwards.

    That is carried along from an arm that points ahead, so it jumps only straight behind.
    """
    x, y, z = direction.tolist()
    out, up = side.sign * math.sin(swivel), -math.cos(swivel)
    along = out * x + up * y
    turned = along / max(1 + z, 1e-9)
    return np.array((out - turned * x, up - turned * y, -along))


def swivel_towards(hint: Matrix, direction: Matrix, side: Side, bias: float) -> float:
    """The swivel that points the elbow along `hint`. A hint as short as `bias` has half a say.

    It stays within a right angle of the natural swivel, so that no hint can flip it.
    """
    natural = elbow_direction(direction, side, _NATURAL_SWIVEL)
    outwards = elbow_direction(direction, side, _NATURAL_SWIVEL + math.pi / 2)
    return _NATURAL_SWIVEL + math.atan2(hint.dot(outwards), max(0, hint.dot(natural)) + bias)


def relaxed_swivel(swivel: float) -> float:
    """The swivel, softly limited about the natural one."""
    return _NATURAL_SWIVEL + _MAX_SWIVEL * math.tanh((swivel - _NATURAL_SWIVEL) / _MAX_SWIVEL)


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
        self._upper_rest, forearm = (frame_along(each, hinge) for each in (upper, lower))
        self.rest = ArmChain(shoulder, elbow, wrist, forearm)
        self.hand = HandRig(skeleton, surface, side, wrist, wrist - elbow, forearm[:, 2])
        # With no twist, the thumb is on the side to which the elbow bends.
        self._neutral = side.sign * math.pi / 2
        self._has_wrist = _carries(skeleton, side + "LowerArm", side + "Hand")
        self.rest_wrist = self._decompose(forearm, self.hand.frame)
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
        x, y, z = ((wrist - shoulder) / self.reach).tolist()
        follow = 0.4 * smoothstep((math.hypot(x, y, z) - 0.85) / 0.3) * smoothstep(1 + y)
        rise, across = 0.4 * smoothstep(y + 0.1), 0.4 * smoothstep(-self.side.sign * x)
        move, size = (
            np.array((x * follow, y * follow + rise, z * follow + across)),
            length(clavicle),
        )
        moved = clavicle + move * (size * _MAX_SHRUG / max(_MAX_SHRUG, length(move)))
        return np.asarray(shoulder - clavicle + moved * (size / length(moved)))

    def reachable(self, shoulder: Matrix, wrist: Matrix) -> Matrix:
        """A place near `wrist` that the arm comes to with no snap.

        It is in front of where the arm would spin as it passed the shoulder.
        """
        x, y, z = (wrist - shoulder).tolist()
        z += smoothstep(3 - 2 * math.hypot(x, y) / self._least) * max(0.0, self._least - z)
        distance, soft = math.hypot(x, y, z), _SOFT_REACH * self.reach
        slack, scale = _MAX_REACH * self.reach - soft, 1.0
        if distance > soft:
            scale = (soft + slack * math.tanh((distance - soft) / slack)) / distance
        return np.asarray(shoulder + np.array((x * scale, y * scale, z * scale)))

    def solve(self, shoulder: Matrix, wrist: Matrix, swivel: float) -> ArmChain:
        """The chain whose wrist is nearest to `wrist`."""
        offset = wrist - shoulder
        direction = unit(offset)
        distance = min(max(length(offset), self._least), _MAX_REACH * self.reach)
        along = (distance**2 + self._upper**2 - self._lower**2) / (2 * distance)
        aside = math.sqrt(max(0.0, self._upper**2 - along**2))
        pole = elbow_direction(direction, self.side, swivel)
        elbow = shoulder + along * direction + aside * pole
        wrist, hinge = shoulder + distance * direction, cross(pole, direction)
        forearm = (wrist - elbow) / self._lower
        frame = np.array((hinge, forearm, cross(hinge, forearm))).T
        return ArmChain(shoulder, elbow, wrist, frame)

    def wrist_angles(self, chain: ArmChain, hand: Matrix) -> tuple[WristAngles, Matrix]:
        """The angles within a wrist's limits that are nearest to these axes, and their own.

        The twist has no limit, since a misread hand that passed one would flip to the other.
        """
        wanted, bend = angles = self._decompose(chain.forearm, hand)
        flexion, _, deviation = bend.tolist()
        size = math.hypot(flexion, deviation) or 1.0
        room = _FOLD * (math.pi - size)
        twist = min(abs(wanted), room)
        excess = math.hypot(flexion / _MAX_BEND, deviation / _MAX_DEVIATION)
        if self._has_wrist and excess <= 1 and twist == abs(wanted):
            return angles, hand
        bend = bend * min(1 / max(excess, 1), room / size)
        angles = WristAngles(
            math.copysign(twist, wanted), bend if self._has_wrist else self.rest_wrist.bend
        )
        return angles, self.hand_axes(chain, angles)

    def hand_axes(self, chain: ArmChain, angles: WristAngles) -> Matrix:
        """The rotation from the hand's space to the world's axes."""
        twisted = chain.forearm.dot(_about_y(self._neutral + angles.twist))
        return np.asarray(twisted.dot(rotation_about(angles.bend)))

    def rotations(self, chain: ArmChain, twist: float, hand: Matrix) -> dict[str, Matrix]:
        """The rotation of each bone from the shoulder to the hand, as a skeleton takes them."""
        side, totals, rest = self.side, dict[str, Matrix](), self.rest
        upper = frame_along((chain.elbow - chain.shoulder) / self._upper, chain.forearm[:, 0])
        untwisted = self._upper_rest
        if self._clavicle is not None:
            moved = self._clavicle + chain.shoulder - rest.shoulder
            totals[side + "Shoulder"] = shrug = rotation_about(swing(self._clavicle, moved))
            untwisted = shrug.dot(untwisted)
        roll = _folded(_twist(untwisted.T.dot(upper)), 2)
        twist = (_folded(twist, _FOLD) if self._has_wrist else twist) - self.rest_wrist.twist
        for bone, share in self._shares.items():
            if "UpperArm" in bone:
                totals[bone] = upper.dot(_about_y((share - 1) * roll)).dot(self._upper_rest.T)
            else:
                totals[bone] = chain.forearm.dot(_about_y(share * twist)).dot(rest.forearm.T)
        if self._has_wrist:
            totals[side + "Hand"] = hand.dot(self.hand.frame.T)
        return {
            bone: totals[parent].T.dot(totals[bone]) if parent else totals[bone]
            for bone, parent in self._parents.items()
        }

    def _decompose(self, forearm: Matrix, hand: Matrix) -> WristAngles:
        """The swing-twist decomposition of the hand's rotation from its neutral pose."""
        relative = forearm.T.dot(hand)
        twist = _twist(relative)
        bend = swing(_ALONG, relative[:, 1].dot(_about_y(twist)))
        return WristAngles(math.remainder(twist - self._neutral, math.tau), bend)


def _about_y(angle: float) -> Matrix:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array(((cosine, 0.0, sine), (0.0, 1.0, 0.0), (-sine, 0.0, cosine)))


def _folded(angle: float, rate: float) -> float:
    """The angle, but returning to zero towards a half turn, so that a share of it never jumps."""
    return math.copysign(min(abs(angle), rate * (math.pi - abs(angle))), angle)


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
            return float(min(radius, 3 * _FOREARM_RADIUS * size))
    return _FOREARM_RADIUS * size


def _twist_shares(
    skeleton: Skeleton, surface: RestSurface | None, side: Side, rest: ArmChain, twist_bones: bool
) -> dict[str, float]:
    """How much of its limb's twist each bone takes: as much as its flesh is along the limb."""
    bones, shares = skeleton.bones, dict[str, float]()
    for (limb, names), start, end in zip(TWISTS.items(), rest, rest[1:], strict=False):
        own = {}
        for bone in (side + name for name in names if twist_bones):
            if bones[side + limb] in skeleton.path_to(bones.get(bone, -1))[:-1]:
                moved = surface.points[surface.owners == bones[bone]] if surface else ()
                place = np.mean(moved, axis=0) if len(moved) else skeleton.position(bone)
                along = (place - start) @ (end - start) / length(end - start) ** 2
                own[bone] = float(np.clip(along, 0, 1))
        if limb == "UpperArm":
            is_split = any(_carries(skeleton, bone, side + "LowerArm") for bone in own)
            share = _UPPER_SHARE if is_split else 1.0
        elif not _carries(skeleton, side + limb, side + "Hand"):
            share = 1.0
        elif own or (twist_bones and bones[side + "Hand"] in skeleton.roll_sources):
            share = 0.0
        else:
            share = _FOREARM_SHARE
        shares |= {side + limb: share, **own}
    return shares
