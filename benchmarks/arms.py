"""How well arms are driven: `python -m benchmarks.arms AVATAR...`.

Everything is measured on the skinned mesh. The chin's error is how far the hand's nearest vertex is
from the chin when a person's fingertip is on theirs, with the head turned five ways. A pose
penetrates if a vertex of the hand or forearm has the head's or the torso's surface on both sides of
it, in width and in depth. The poses are random, and many would put a hand inside the person.
"""

import argparse
import time
from dataclasses import replace
from itertools import starmap
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np

from avatar.rig import Character, Pose, load_character
from avatar.rig.animator import Animator
from avatar.rig.bone_names import DIGITS
from avatar.rig.character import POSITION
from avatar.rig.geometry import euler_matrix, frame_along, transform_points, unit
from avatar.rig.limb import has_arm
from avatar.rig.physique import average_person
from avatar.rig.pose import ArmPose
from avatar.rig.surface import Mask, RestSurface
from perception.geometry import Matrix
from perception.hand_model import INDEX, RELAXED, TIPS, hand_points
from perception.names import Side
from perception.quaternions import quaternion
from perception.reading import Floats

POINTING: Final = np.array([[-15, 30, 35, 40], [0] * 4, *[[0, 85, 100, 60]] * 3], np.float32)
_TURNS: Final = ((0, 0), (25, 0), (-25, 0), (0, 15), (0, -15))
_POSES, _SAMPLES, _CELLS = 100, 200_000, 48
_AXES: Final = (0, 2)
"""A torso is open at the neck and the waist, so height tells nothing."""
_MARGIN: Final = 0.04
"""In heights of the head, which is a centimetre on a person: how deep a vertex must be to count."""


def touching(side: Side, place: Matrix, fingers: Matrix, palm: Matrix, angles: Floats) -> ArmPose:
    """An arm whose index fingertip is at `place`, with its fingers and palm in these directions."""
    axes = frame_along(unit(fingers), np.cross(fingers, palm))
    x, y, z = (place - axes @ hand_points(angles, side)[TIPS[INDEX]]).tolist()
    return ArmPose((x, y, z), quaternion(axes), angles)


def random_arm(side: Side, rng: np.random.Generator) -> ArmPose:
    """A hand about the head or the chest, pointing up or in. One in four is on its way to rest."""
    mirror = np.array([side.sign, 1, 1])
    place = rng.uniform((-0.12, -0.4, -0.02), (0.25, 0.12, 0.15)) * mirror
    fingers = rng.normal((-0.4, 0.8, 0), 0.35) * mirror
    arm = touching(side, place, fingers, rng.normal(size=3), RELAXED * rng.uniform(0, 3))
    return arm._replace(weight=min(1.0, rng.uniform(0.2, 3.4)))


class _Solid:
    """A surface as its extent along X and along Z, each on a grid across that axis."""

    def __init__(self, surface: RestSurface, selected: Mask) -> None:
        self._extents = np.full((2, 2, _CELLS + 2, _CELLS + 2), -np.inf)
        self._low, self._cell = np.zeros(3), np.ones(3)
        if len(points := surface.sample(selected, _SAMPLES)):
            self._low, self._cell = points.min(axis=0), np.ptp(points, axis=0) / _CELLS + 1e-9
            for axis, (lows, highs) in zip(_AXES, self._extents, strict=True):
                np.maximum.at(lows, self._cells(points, axis), -points[:, axis])
                np.maximum.at(highs, self._cells(points, axis), points[:, axis])

    def depths(self, points: Floats) -> Matrix:
        """How far each point is from the nearest way out along an axis."""
        depths = np.full(len(points), np.inf)
        for axis, (lows, highs) in zip(_AXES, self._extents, strict=True):
            cells, along = self._cells(points, axis), points[:, axis]
            depths = np.minimum(depths, np.minimum(lows[cells] + along, highs[cells] - along))
        return depths

    def _cells(self, points: Matrix | Floats, axis: int) -> tuple[np.ndarray, ...]:
        cells = ((points - self._low) / self._cell + 1).clip(0, _CELLS + 1).astype(int)
        return tuple(np.delete(cells, axis, axis=1).T)


class Result(NamedTuple):
    """One avatar's figures. `chin` is in heights of the head, and `cost` in seconds a frame."""

    digits: int
    chin: float
    penetrating: float
    cost: float


class PosedMesh:
    """A character with arms, for measuring where its skin goes."""

    def __init__(self, character: Character) -> None:
        self.character, self.animator = character, Animator(character)
        skeleton, box = character.skeleton, character.head_bounds
        surface, bones = RestSurface(character.parts, skeleton), skeleton.bones
        self._height = float(np.ptp(box[:, 1]))
        firm = ~surface.carried_by(skeleton, *(joint.node for joint in character.spring_joints))
        self._forearms = {
            side: firm & surface.carried_by(skeleton, bones[side + "LowerArm"]) for side in Side
        }
        firm &= ~surface.carried_by(skeleton, *(bones[side + "UpperArm"] for side in Side))
        head = surface.carried_by(skeleton, bones["head"])
        self._solids = (
            _Solid(surface, firm & head & surface.within(box)),
            _Solid(surface, firm & ~head),
        )
        # No pose can mend what was modelled inside the body.
        for own in self._forearms.values():
            own[own] = self._depths(surface.points[own]) < _MARGIN

    def chin_error(self, side: Side, yaw: float, pitch: float) -> float:
        """In heights of the head."""
        head, skeleton = euler_matrix(yaw, pitch, 0), self.character.skeleton
        fingers, palm = np.array([-0.3 * side.sign, 1, -0.4]), np.array([0, 0, -1])
        arm = touching(side, head @ average_person().face["chin"], fingers, palm, POINTING)
        world = self.animator.evaluate(Pose(yaw=yaw, pitch=pitch, arms={side: arm})).world
        node = skeleton.bones["head"]
        motion = world[node] @ np.linalg.inv(skeleton.rest[node])
        chin = transform_points(motion, self.animator.body.arms.physique.face["chin"])
        return (
            float(np.linalg.norm(self._skin(world, side) - chin, axis=1).min(initial=np.inf))
            / self._height
        )

    def penetration(self, side: Side, arm: ArmPose) -> float:
        """How deep the hand or the forearm is in the head or the torso, in heights of the head."""
        skin = self._skin(self.animator.evaluate(Pose(arms={side: arm})).world, side)
        return float(self._depths(skin).max(initial=0))

    def _depths(self, points: Floats) -> Matrix:
        return np.maximum(*(solid.depths(points) for solid in self._solids)) / self._height

    def _skin(self, world: Floats, side: Side) -> Floats:
        skins, start = [], 0
        for part in self.character.parts:
            own = self._forearms[side][start : (start := start + len(part.vertices))]
            skin = replace(part.skin, joints=part.skin.joints[own], weights=part.skin.weights[own])
            skins.append(skin.deform(part.vertices[own, POSITION], world))
        return np.concatenate(skins)


def measure(character: Character) -> Result | None:
    """None if it lacks an arm or a head."""
    bones = character.skeleton.bones
    if not ("head" in bones and all(has_arm(character.skeleton, side) for side in Side)):
        return None
    mesh, rng = PosedMesh(character), np.random.default_rng(0)
    chin = np.mean([mesh.chin_error(side, *turn) for side in Side for turn in _TURNS])
    poses = [Pose(arms={s: random_arm(s, rng) for s in Side}) for _ in range(_POSES // 2)]
    depths = [d for pose in poses for d in starmap(mesh.penetration, pose.arms.items())]
    start = time.thread_time()
    for pose in poses:
        mesh.animator.body.rotations(pose)
    cost = (time.thread_time() - start) / len(poses)
    digits = sum(any("left" + bone in bones for bone in digit) for digit in DIGITS)
    return Result(digits, float(chin), float(np.mean(np.greater(depths, _MARGIN))), cost)


def main() -> None:
    """Print a row for each avatar, and the totals."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.arms")
    parser.add_argument("avatars", nargs="+")
    avatars, results = parser.parse_args().avatars, []
    print(
        "| Avatar | Digits | Chin error | Poses that penetrate | Two arms |\n|---|---|---|---|---|"
    )
    for avatar in avatars:
        if result := measure(load_character(avatar)):
            results.append(result)
            print(f"| {Path(avatar).stem} | {result.digits} | {_figures(*result[1:])} |")
        else:
            print(f"| {Path(avatar).stem} | no arms | | | |")
    if results:
        print(f"| Median | | {_figures(*np.median(results, axis=0)[1:])} |")
        print(f"| Mean | | {_figures(*np.mean(results, axis=0)[1:])} |")
    fingered = sum(result.digits > 0 for result in results)
    print(f"Of {len(avatars)} avatars, {len(results)} have arms and {fingered} fingers.")


def _figures(chin: float, penetrating: float, cost: float) -> str:
    return f"{chin:.3f} | {penetrating:.0%} | {1000 * cost:.2f} ms"


if __name__ == "__main__":
    main()
