"""Retargeting a person's arms to a character of any build.

A hand is placed by the part of it that is nearest to something that it may touch. That point goes
through one map: near the head or the chest it keeps to their landmarks, and far from them it
scales with the arm. The arm is then moved out of the character's own head and torso, and out of
the other arm.
"""

import math
from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.rig.character import Character
from avatar.rig.fingers import PosedHand
from avatar.rig.geometry import cross, length, partial_rotation, rotation_about, unit
from avatar.rig.limb import (
    ArmChain,
    Limb,
    WristAngles,
    elbow_direction,
    has_arm,
    relaxed_swivel,
    swivel_towards,
)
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
from avatar.rig.separation import Forearm, separation
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import RestSurface
from perception.geometry import Matrix
from perception.hand_model import BASES, CHAINS, INDEX, LITTLE, MIDDLE, WRIST
from perception.names import Side
from perception.quaternions import quaternion_matrix
from perception.reading import Floats

# Metres, on a person.
_HEAD_RANGE: Final = 0.16
"""A hand that is farther from the head takes no notice of its turn."""
_TOUCHING, _APART = 0.03, 0.14
"""Between the nearest landmarks of two hands."""
_CONTACT_WIDTH: Final = 0.012
"""A part of the hand that is this much farther than the nearest counts 1/e as much."""
_MIN_DEPTH: Final = -0.11
"""A hand that the camera sees is not behind the head or the back."""
_GRIP_RANGE: Final = 0.1
"""Within this distance of the head, a hand turns if that keeps it in touch."""
_MIN_LEVER: Final = 0.04
_CHEST_HANDICAP: Final = 0.03
"""The heel of a hand at the chin is near the chest, and it is the chin that it touches."""
_ELBOW_BIAS, _GUESS_BIAS = 0.03, 1.8
"""For `swivel_towards`, with the person's elbow and with the unit vector along their hand."""
_SHOULDERS: Final = {side: SHOULDER * (side.sign, 1, 1) for side in Side}

_PASSES: Final = 5
_TOLERANCE: Final = 0.002
"""In lengths of the arm: a correction that is not worth another pass."""
_MAX_TILT, _MAX_SWIVEL_STEP = math.radians(30), math.radians(15)
"""In one pass."""
_SWIVEL_GAIN: Final = 3.0
"""Radians for each arm's length by which an elbow is inside the torso."""
_ARC: Final = 0.25
"""How far forward a sinking hand swings, as a share of the way that it has to go."""
_SETTLING: Final = 0.25
"""Below this share of the way up, the joints ease into the file's own rest pose."""

# An arm collides as three convex bodies: the hand, the forearm's far part, and the elbow.
_PALM: Final = BASES[MIDDLE]
_SPHERES: Final = np.array([_PALM, WRIST, *BASES[[INDEX, LITTLE]], *CHAINS[:, [1, 3]].ravel()])
_FOREARM_SHARES: Final = np.array([[0.3, 0.7], [0.65, 0.35], [1, 0]])
_FOREARM_RADII: Final = np.array([0.8, 0.8, 0.6])
"""Flesh and sleeves give a little where they lie against the body."""
_BODIES: Final = (0, len(_SPHERES), len(_SPHERES) + 2)
_STILL: Final = np.zeros((len(_BODIES), 3))


class TorsoMotion(NamedTuple):
    """The `chest`'s rotation, and the head's motion as the chest sees it: a turn, then a shift."""

    chest: Matrix
    turn: Matrix
    shift: Matrix


class PosedArm(NamedTuple):
    """The `rotations` of an arm's bones, and its hand's 21 `points`, as the chest sees them."""

    rotations: dict[str, Matrix]
    points: Matrix


class _Goal(NamedTuple):
    """The hand belongs at `wrist` and `axes`, and the person's has the landmarks `person`.

    `contact` is the part that touches, in the hand's space. As `grip` rises to 1, it matters more
    that this stays in place than that the hand keeps its axes.
    """

    wrist: Matrix
    axes: Matrix
    contact: Matrix
    grip: float
    swivel: float
    hand: PosedHand
    person: Matrix

    @property
    def points(self) -> Matrix:
        return np.asarray(self.wrist + self.hand.points.dot(self.axes.T))

    def turned(self, axes: Matrix) -> _Goal:
        """The hand at other axes, with its contact where it was."""
        return self._replace(wrist=self.wrist + (self.axes - axes).dot(self.contact), axes=axes)

    def tilted(self, move: Matrix, size: float) -> _Goal:
        """The hand turned about its contact so that its wrist makes some of a move."""
        lever = self.axes.dot(self.contact)
        turn = cross(move, lever) / (lever.dot(lever) + (size * _MIN_LEVER) ** 2)
        turn *= self.grip * _MAX_TILT / max(_MAX_TILT, length(turn))
        return self.turned(rotation_about(turn).dot(self.axes))


class _Solution(NamedTuple):
    chain: ArmChain
    swivel: float
    angles: WristAngles
    axes: Matrix

    def points(self, hand: PosedHand) -> Matrix:
        return np.asarray(self.chain.wrist + hand.points.dot(self.axes.T))


class ArmRetargeter:
    """Measures a figure that has at least one arm, and then poses its arms. It keeps no state."""

    def __init__(self, skeleton: Skeleton, character: Character | None, twist_bones: bool) -> None:
        surface = RestSurface(character.parts, skeleton) if character else None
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
        self._radii = {
            side: np.append(limb.hand.radii[_SPHERES], limb.radius * _FOREARM_RADII)
            for side, limb in self.limbs.items()
        }
        self._person = person = average_person()
        theirs, ours = (
            np.array([each.face[name] for name in person.face]) for each in (person, own)
        )
        self._face_warp = Warp(theirs, ours, reach / ARM_LENGTH)
        # A hand that waves beside the head stays beside it, however big that is.
        theirs, ours = np.vstack([theirs, person.body]), np.vstack([ours, own.body])
        self._body_warp = Warp(theirs, ours, reach / ARM_LENGTH)

    def pose(self, arms: Mapping[Side, ArmPose], torso: TorsoMotion) -> dict[Side, PosedArm]:
        """Each of these arms that the figure has."""
        goals = {s: self._goal(self.limbs[s], arms[s], torso) for s in arms if s in self.limbs}
        if len(goals) == 2:
            goals = self._joined(goals, smoothstep(min(arm.weight for arm in arms.values())))
        heights = {side: smoothstep(arms[side].weight) for side in goals}
        solved = {s: self._place(self.limbs[s], goals[s], heights[s], torso) for s in goals}
        if len(goals) == 2:
            solved = self._parted(goals, solved, heights)
        return {s: _posed(self.limbs[s], goals[s].hand, solved[s], heights[s]) for s in goals}

    def _goal(self, limb: Limb, arm: ArmPose, torso: TorsoMotion) -> _Goal:
        """Where the hand belongs, whether or not the arm can bring it there."""
        person, side, hand = self._person, limb.side, limb.hand.pose(arm.angles)
        axes = torso.chest.T.dot(quaternion_matrix(arm.rotation))
        eyes = NECK - torso.turn.dot(NECK)
        wrist = eyes + np.dot(arm.wrist, torso.chest)
        points = hand.person.dot(axes.T)
        wrist[2] = max(wrist[2], _MIN_DEPTH - points[_PALM, 2])
        points += wrist
        to_head = person.head.distances((points - eyes).dot(torso.turn))
        to_torso = person.torso.distances(points)
        near_head, near_torso = (max(0.0, float(each.min())) for each in (to_head, to_torso))
        width = _CONTACT_WIDTH + 0.2 * min(near_head, near_torso)
        weights = _soft_minimum(np.minimum(to_head, to_torso + _CHEST_HANDICAP), width)
        touching, contact = weights.dot(points), weights.dot(hand.points)
        place = self._body_warp(touching)
        if share := smoothstep(1 - near_head / _HEAD_RANGE):
            share /= 1 + (near_head / (near_torso + _CHEST_HANDICAP)) ** 2
            on_face = self._face_warp((touching - eyes).dot(torso.turn))
            place += share * (torso.turn.dot(on_face) + torso.shift - place)
        shoulder = _SHOULDERS[side]
        if arm.elbow is None:
            # An elbow goes where it spares the wrist.
            hint, bias = -axes[:, 1], _GUESS_BIAS
        else:
            hint, bias = eyes + np.dot(arm.elbow, torso.chest) - shoulder, _ELBOW_BIAS
        direction = wrist - shoulder
        direction[2] = max(direction[2], 0.1)
        swivel = relaxed_swivel(swivel_towards(hint, unit(direction), side, bias))
        grip = share * smoothstep(1 - near_head / _GRIP_RANGE)
        return _Goal(place - axes.dot(contact), axes, contact, grip, swivel, hand, points)

    def _joined(self, goals: dict[Side, _Goal], weight: float) -> dict[Side, _Goal]:
        """The goals, moved so that the hands' nearest parts are as near as the person's."""
        left, right = goals[Side.LEFT], goals[Side.RIGHT]
        gaps = np.sqrt(np.square(left.person[:, None] - right.person).dot(np.ones(3)))
        if not (closeness := weight * smoothstep((_APART - gaps.min()) / (_APART - _TOUCHING))):
            return goals
        pairs = _soft_minimum(gaps, _CONTACT_WIDTH)
        weights = {Side.LEFT: pairs.sum(axis=1), Side.RIGHT: pairs.sum(axis=0)}
        size = self.limbs[Side.LEFT].hand.size
        errors = [weights[s].dot(size * goal.person - goal.points) for s, goal in goals.items()]
        # A hand that touches the face stays, and the other comes to it.
        freedoms = [1.1 - goal.grip for goal in goals.values()]
        joined = {}
        for (side, goal), own, other, freedom in zip(
            goals.items(), errors, errors[::-1], freedoms, strict=True
        ):
            joined[side] = goal._replace(
                wrist=goal.wrist + (own - other) * (closeness * freedom / sum(freedoms))
            )
        return joined

    def _place(self, limb: Limb, goal: _Goal, height: float, torso: TorsoMotion) -> _Solution:
        """The arm at its goal, or on its way to rest if `height` is less than 1."""
        shoulder = limb.shoulder_for(goal.wrist)
        if goal.grip:
            goal = goal.tilted(limb.reachable(shoulder, goal.wrist) - goal.wrist, limb.hand.size)
        goal = goal._replace(wrist=limb.reachable(shoulder, goal.wrist))
        solution = self._free(limb, goal, shoulder, torso)
        return self._lowered(limb, goal, solution, height, torso) if height < 1 else solution

    def _parted(
        self, goals: dict[Side, _Goal], solved: dict[Side, _Solution], heights: dict[Side, float]
    ) -> dict[Side, _Solution]:
        """Both arms, moved out of each other."""
        left, right = (
            Forearm(
                solved[s].points(goals[s].hand), limb.hand.radii, solved[s].chain.elbow, limb.radius
            )
            for s, limb in self.limbs.items()
        )
        ahead = goals[Side.LEFT].person[WRIST, 2] - goals[Side.RIGHT].person[WRIST, 2]
        move = separation(left, right, self.limbs[Side.LEFT].hand.size, ahead)
        if move is None:
            return solved
        # The arm that goes forwards makes the move, since the body is behind the other.
        forwards = float(unit(move)[2])
        shares = {s: (1.01 + s.sign * forwards) * (1.1 - goals[s].grip) for s in Side}
        parted = {}
        for side, limb in self.limbs.items():
            chain, swivel, angles, _ = solved[side]
            share = side.sign * heights[side] * shares[side] / sum(shares.values())
            chain = limb.solve(chain.shoulder, chain.wrist + share * move, swivel)
            parted[side] = _Solution(chain, swivel, angles, limb.hand_axes(chain, angles))
        return parted

    def _lowered(
        self, limb: Limb, goal: _Goal, raised: _Solution, height: float, torso: TorsoMotion
    ) -> _Solution:
        """The arm on an arc in front of the body, between rest and where it is `raised`."""
        rest, (twist, bend) = limb.rest, limb.rest_wrist
        way = raised.chain.wrist - rest.wrist
        wrist = rest.wrist + height * way
        shoulder = rest.shoulder + height * (raised.chain.shoulder - rest.shoulder)
        middling = 4 * height * (1 - height)
        wrist[2] += middling * _ARC * length(way)
        wrist += middling * (limb.reachable(shoulder, wrist) - wrist)
        swivel = limb.rest_swivel + height * (raised.swivel - limb.rest_swivel)
        angles = WristAngles(
            twist + height * (raised.angles.twist - twist),
            bend + height * (raised.angles.bend - bend),
        )
        goal = goal._replace(wrist=wrist, swivel=swivel, grip=0.0)
        return self._free(limb, goal, shoulder, torso, angles, min(1.0, 3 * middling))

    def _free(
        self,
        limb: Limb,
        goal: _Goal,
        shoulder: Matrix,
        torso: TorsoMotion,
        fixed: WristAngles | None = None,
        strength: float = 1.0,
    ) -> _Solution:
        """The arm, moved out of the head and the torso by alternating projections.

        The wrist turns the hand to its goal, unless its angles are `fixed`.
        """
        radii, swivel = self._radii[limb.side].copy(), goal.swivel
        # A wide sleeve does not keep a hand from the face.
        radii[len(_SPHERES) :] *= 1 - goal.grip / 2
        for remaining in reversed(range(_PASSES)):
            chain = limb.solve(shoulder, goal.wrist, swivel)
            if fixed:
                angles, axes = fixed, limb.hand_axes(chain, fixed)
                goal = goal._replace(axes=axes)
            else:
                angles, axes = limb.wrist_angles(chain, goal.axes)
            if not remaining:
                break
            goal = goal._replace(wrist=chain.wrist)
            if axes is not goal.axes:
                # What the wrist cannot turn, the arm makes up for.
                goal = goal.turned(axes) if remaining > 1 else goal._replace(axes=axes)
            forearm = np.dot(_FOREARM_SHARES, (chain.elbow, goal.wrist))
            points = np.concatenate((goal.points.take(_SPHERES, axis=0), forearm))
            seen = (points - torso.shift).dot(torso.turn)
            from_head = self.physique.head.pushes(seen, radii, _BODIES)
            from_torso = self.physique.torso.pushes(points, radii, _BODIES)
            if from_head is from_torso is None and goal.wrist is chain.wrist:
                break
            from_head = _STILL if from_head is None else from_head.dot(torso.turn.T) * strength
            from_torso = _STILL if from_torso is None else from_torso * strength
            # An arm that lies straight across the chest has no swivel to free its elbow with.
            span = (chain.wrist - shoulder) / limb.reach
            across = smoothstep(-3 * limb.side.sign * span[0]) * smoothstep(4 * length(span) - 2.8)
            aside = _either(_either(*from_torso[:2]), 2 * across * from_torso[2])
            if goal.grip and remaining > 1:
                tilted = goal.tilted(aside, limb.hand.size)
                aside = (aside - (tilted.wrist - goal.wrist)) * (1 - goal.grip)
                goal = tilted
            goal = goal._replace(wrist=goal.wrist + _either(aside, _either(*from_head[:2])))
            # The torso may only lift the elbow, and the head only lower it.
            outwards = elbow_direction(unit(span), limb.side, swivel + math.pi / 2) / limb.reach
            lift = max(0.0, (from_torso[1] + from_torso[2]).dot(outwards))
            lift += min(0.0, (from_head[1] + from_head[2]).dot(outwards))
            if max(abs(lift), length(goal.wrist - chain.wrist) / limb.reach) < _TOLERANCE:
                break
            swivel += _MAX_SWIVEL_STEP * math.tanh(_SWIVEL_GAIN * lift / _MAX_SWIVEL_STEP)
        return _Solution(chain, swivel, angles, axes)


def _posed(limb: Limb, hand: PosedHand, solution: _Solution, height: float) -> PosedArm:
    rotations = limb.rotations(solution.chain, solution.angles.twist, solution.axes)
    fingers = list(limb.hand.rotations(hand))
    if height < 1:
        settled = smoothstep(height / _SETTLING)
        rotations = {bone: partial_rotation(each, settled) for bone, each in rotations.items()}
        fingers = [partial_rotation(each, height) for each in fingers]
    rotations.update(zip(limb.hand.bones, fingers, strict=True))
    return PosedArm(rotations, solution.points(hand))


def _either(first: Matrix, second: Matrix) -> Matrix:
    """One move that does the work of both, counting only once what they have in common."""
    common = max(0.0, first.dot(second)) / (max(first.dot(first), second.dot(second)) or 1)
    return np.asarray((first + second) / (1 + common))


def _soft_minimum(values: Matrix | Floats, width: float) -> Matrix:
    """Weights that add up to 1, and favour the least of the values."""
    weights = np.exp((values.min() - values) / width)
    return np.asarray(weights / weights.sum())
