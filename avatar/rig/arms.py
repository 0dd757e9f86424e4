"""Retargeting a person's arms to a character of any build.

A hand is placed by the part of it that is nearest to something that it may touch. That point goes
through one map: near the head or the chest it keeps to their landmarks, and far from them it
scales with the arm. The arm is then moved out of the character's own head and torso.
"""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.rig.character import Character
from avatar.rig.fingers import PosedHand
from avatar.rig.geometry import length, partial_rotation, unit
from avatar.rig.limb import ArmChain, Limb, WristAngles, has_arm, swivel_axes, swivel_towards
from avatar.rig.physique import (
    ARM_LENGTH,
    NECK,
    SHOULDER,
    Warp,
    average_person,
    guess_physique,
    measure_physique,
)
from avatar.rig.pose import ArmPose
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import RestSurface
from perception.geometry import Matrix
from perception.hand_model import BASES, MIDDLE, hand_points
from perception.names import Side
from perception.quaternions import quaternion_matrix

# Metres, on a person.
_HEAD_RANGE: Final = 0.22
"""A hand that is farther from the head takes no notice of it."""
_TOUCHING, _APART = 0.03, 0.14
"""Between the nearest landmarks of two hands."""
_CONTACT_WIDTH: Final = 0.012
"""A part of the hand that is this much farther than the nearest counts 1/e as much."""
_MIN_DEPTH: Final = -0.11
"""A hand that the camera sees is not behind the head or the back."""
_ELBOW_BIAS, _GUESS_BIAS = 0.03, 0.45
_FOREARM: Final = 0.25

_PASSES: Final = 4
_TOLERANCE: Final = 1e-3
"""In lengths of the arm: a correction that is not worth another pass."""
_ARC: Final = 0.3
"""How far forward a sinking hand swings, as a share of the way that it has to go."""
_SETTLING: Final = 0.25
"""Below this share of the way up, the joints ease into the file's own rest pose."""
_PALM: Final = BASES[MIDDLE]


class Torso(NamedTuple):
    """The `chest`'s rotation, and the head's motion as the chest sees it: a turn, then a shift."""

    chest: Matrix
    turn: Matrix
    shift: Matrix


class PosedArm(NamedTuple):
    """The `rotations` of an arm's bones, and its hand's 21 `points`, as the chest sees them."""

    rotations: dict[str, Matrix]
    points: Matrix


class _Goal(NamedTuple):
    """The hand's point `contact`, in its own space, belongs at `place`, with the hand at `axes`."""

    place: Matrix
    contact: Matrix
    axes: Matrix
    shape: PosedHand
    swivel: float
    person: Matrix

    @property
    def points(self) -> Matrix:
        return np.asarray(self.place + (self.shape.points - self.contact) @ self.axes.T)


class ArmRetargeter:
    """Measures a figure that has at least one arm, and then poses its arms. It keeps no state."""

    def __init__(self, skeleton: Skeleton, character: Character | None, twist_bones: bool) -> None:
        surface = character and RestSurface(character.parts, skeleton)
        self.limbs = {
            side: Limb(skeleton, surface, side, twist_bones)
            for side in Side
            if has_arm(skeleton, side)
        }
        shoulders = np.array([limb.rest.shoulder for limb in self.limbs.values()])
        if len(shoulders) == 1:
            middle = character.head_bounds[:, 0].mean() if character else 0
            other = (2 * middle - shoulders[0, 0], *shoulders[0, 1:])
            shoulders = np.array([shoulders[0], other])[:: next(iter(self.limbs)).sign]
        reach = float(np.mean([limb.reach for limb in self.limbs.values()]))
        self.physique = own = (
            measure_physique(character, surface, shoulders, reach)
            if character and surface
            else guess_physique(skeleton, shoulders, reach)
        )
        self._person = person = average_person()
        faces = (np.array([each.face[name] for name in person.face]) for each in (person, own))
        self._face_warp = Warp(next(faces), next(faces), reach / ARM_LENGTH)
        self._body_warp = Warp(person.body, own.body, reach / ARM_LENGTH)

    def pose(self, arms: Mapping[Side, ArmPose], torso: Torso) -> dict[Side, PosedArm]:
        """Each of these arms that the figure has."""
        goals = {s: self._goal(self.limbs[s], arms[s], torso) for s in arms if s in self.limbs}
        if len(goals) == 2:
            goals = self._joined(goals, smoothstep(min(arm.weight for arm in arms.values())))
        return {
            side: self._place(self.limbs[side], goal, smoothstep(arms[side].weight), torso)
            for side, goal in goals.items()
        }

    def _goal(self, limb: Limb, arm: ArmPose, torso: Torso) -> _Goal:
        """Where the hand belongs, whether or not the arm can bring it there."""
        person, side = self._person, limb.side
        axes = torso.chest.T @ quaternion_matrix(arm.rotation)
        eyes = NECK - torso.turn @ NECK
        local = hand_points(arm.angles, side)
        wrist = eyes + arm.wrist @ torso.chest
        wrist[2] += max(0.0, _MIN_DEPTH - wrist[2] - local[_PALM] @ axes[2])
        points = wrist + local @ axes.T
        to_head = person.head.distances((points - eyes) @ torso.turn)
        to_torso = person.torso.distances(points)
        gaps = np.minimum(to_head, to_torso)
        weights = _soft_minimum(gaps, _CONTACT_WIDTH + 0.2 * max(0.0, gaps.min()))
        contact = weights @ points
        near_head, near_torso = (max(0.0, each.min()) + 0.003 for each in (to_head, to_torso))
        share = smoothstep(1 - near_head / _HEAD_RANGE) / (1 + (near_head / near_torso / 1.5) ** 2)
        place = self._body_warp(contact)
        if share:
            on_face = torso.turn @ self._face_warp((contact - eyes) @ torso.turn) + torso.shift
            place += share * (on_face - place)
        shoulder = SHOULDER * (side.sign, 1, 1)
        if arm.elbow is None:
            # An elbow goes where it spares the wrist.
            hint, bias = -_FOREARM * axes[:, 1], _GUESS_BIAS
        else:
            hint, bias = eyes + arm.elbow @ torso.chest - shoulder, _ELBOW_BIAS
        direction = wrist - shoulder
        direction[2] = max(direction[2], 0.1)
        swivel = swivel_towards(hint, unit(direction), side, bias)
        shape = limb.hand.shape(arm.angles, local)
        return _Goal(place, weights @ shape.points, axes, shape, swivel, points)

    def _joined(self, goals: dict[Side, _Goal], weight: float) -> dict[Side, _Goal]:
        """The goals, moved so that the hands' nearest parts are as near as the person's."""
        left, right = goals[Side.LEFT], goals[Side.RIGHT]
        offsets = (left.person[:, None] - right.person).reshape(-1, 3)
        gaps = np.sqrt(np.vecdot(offsets, offsets))
        if not (closeness := smoothstep((_APART - gaps.min()) / (_APART - _TOUCHING))):
            return goals
        weights = _soft_minimum(gaps, _CONTACT_WIDTH)
        pairs = weights.reshape(len(left.person), -1)
        actual = pairs.sum(axis=1) @ left.points - pairs.sum(axis=0) @ right.points
        wanted = self.limbs[Side.LEFT].hand.size * (weights @ offsets)
        move = (wanted - actual) * (closeness * weight / 2)
        return {side: g._replace(place=g.place + side.sign * move) for side, g in goals.items()}

    def _place(self, limb: Limb, goal: _Goal, height: float, torso: Torso) -> PosedArm:
        """The arm at its goal, or on its way to rest if `height` is less than 1."""
        wrist = limb.clear_of_shoulder(goal.place - goal.axes @ goal.contact)
        shoulder = limb.shoulder_for(wrist)
        chain = limb.solve(shoulder, wrist, goal.swivel, 1.0)
        angles = limb.wrist_angles(chain, goal.axes)
        # What the wrist cannot turn, the arm makes up for.
        wrist += (goal.axes - limb.hand_axes(chain, angles)) @ goal.contact
        chain, angles, swivel = self._free(limb, goal, shoulder, wrist, goal.swivel, torso)
        shape = goal.shape
        if height < 1:
            chain, angles = self._lowered(limb, goal, chain, angles, swivel, height, torso)
        rotations = limb.rotations(chain, angles)
        fingers = limb.hand.rotations(shape)
        if height < 1:
            settled = smoothstep(height / _SETTLING)
            rotations = {b: partial_rotation(each, settled) for b, each in rotations.items()}
            fingers = np.array([partial_rotation(each, height) for each in fingers])
        rotations.update(zip(limb.hand.bones, fingers, strict=True))
        return PosedArm(rotations, chain.wrist + shape.points @ limb.hand_axes(chain, angles).T)

    def _lowered(
        self,
        limb: Limb,
        goal: _Goal,
        chain: ArmChain,
        angles: WristAngles,
        swivel: float,
        height: float,
        torso: Torso,
    ) -> tuple[ArmChain, WristAngles]:
        """The arm on an arc in front of the body, between rest and `chain`."""
        rest, (twist, bend) = limb.rest, limb.rest_wrist
        way = chain.wrist - rest.wrist
        wrist = rest.wrist + height * way
        wrist[2] += 4 * height * (1 - height) * _ARC * length(way)
        angles = WristAngles(
            twist + height * (angles.twist - twist), bend + height * (angles.bend - bend)
        )
        shoulder = rest.shoulder + height * (chain.shoulder - rest.shoulder)
        swivel = limb.rest_swivel + height * (swivel - limb.rest_swivel)
        strength = smoothstep(4 * (1 - height))
        return self._free(limb, goal, shoulder, wrist, swivel, torso, angles, strength)[:2]

    def _free(
        self,
        limb: Limb,
        goal: _Goal,
        shoulder: Matrix,
        wrist: Matrix,
        swivel: float,
        torso: Torso,
        fixed: WristAngles | None = None,
        strength: float = 1.0,
    ) -> tuple[ArmChain, WristAngles, float]:
        """The arm, moved out of the head and the torso by alternating projections."""
        head, trunk = self.physique.head, self.physique.torso
        for remaining in reversed(range(_PASSES)):
            chain = limb.solve(shoulder, wrist, swivel, strength)
            angles = fixed or limb.wrist_angles(chain, goal.axes)
            if not remaining:
                break
            hand = chain.wrist + goal.shape.points @ limb.hand_axes(chain, angles).T
            seen = (hand - torso.shift) @ torso.turn
            move = torso.turn @ head.push(seen, limb.hand.radii, seen[_PALM])
            hand += move
            move += trunk.push(hand, limb.hand.radii, hand[_PALM])
            forearm = np.array((chain.elbow, chain.wrist + move))
            middle = (forearm[0] + forearm[1]) / 2
            lift = trunk.push(forearm, limb.radius, middle)
            seen = (forearm - torso.shift) @ torso.turn
            lift += torso.turn @ head.push(seen, limb.radius, (seen[0] + seen[1]) / 2)
            if length(move) + length(lift) < _TOLERANCE * limb.reach:
                break
            wrist = wrist + strength * (move + 0.5 * lift)
            down, out = swivel_axes(unit(chain.wrist - shoulder), limb.side)
            tangent = math.cos(swivel) * out - math.sin(swivel) * down
            swivel += strength * min(0.5, max(0.0, 3 * float(lift @ tangent) / limb.reach))
        return chain, angles, swivel


def _soft_minimum(values: Matrix, width: float) -> Matrix:
    """Weights that add up to 1, and favour the least of the values."""
    weights = np.exp((values.min() - values) / width)
    return np.asarray(weights / weights.sum())
