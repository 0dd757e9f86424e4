"""A torso and its arms: their bones, poses and skinning weights, and sleeves lofted round them.

The left arm is modelled, straight and held out from the side, with its palm towards the thigh.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicHermiteSpline, PchipInterpolator
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from perception.hand_model import RELAXED, segment_axes
from perception.names import Side
from perception.reading import Floats
from workshop.characters.modelling.geometry import (
    MIRROR_X,
    Array,
    ModelMesh,
    along,
    bell,
    falloff,
    fold_left,
    merge,
    mix,
    ramp,
    unit,
    with_mirror,
)
from workshop.characters.modelling.hand import DIGITS, SPREAD, HandModel
from workshop.characters.modelling.hand_painting import (
    Complexion,
    hand_texture,
    unpainted,
    unwrapped,
)
from workshop.characters.modelling.meshing import polygonise
from workshop.characters.modelling.rigging import ModelBone, Point, Posture, Weights, hand_over
from workshop.characters.modelling.sdf import Sdf

_ABDUCTION: Final = 42
"""Degrees from the side at which the arm is modelled."""
_SIN, _COS = np.sin(np.radians(_ABDUCTION)), np.cos(np.radians(_ABDUCTION))
_AXES: Final = np.array([[0, 0, 1], [_SIN, -_COS, 0], [-_COS, -_SIN, 0]])
"""The hand's axes as rows: forwards, down the arm, and in towards the body."""

_SIDES: Final = 20
_CAP_RINGS: Final = 7
_HALF_CLOSED: Final = np.array(
    [[0, 18, 22, 28], *([spread, 40, 48, 30] for spread in (5, 0, -4, -10))], np.float32
)

_FOLDS: Final = np.array(
    [
        # Forearms past the elbow, the angle that it faces, its slant, and its height.
        (-0.36, 0.7, 0.1, 0.55),
        (-0.19, 2.0, -0.07, 0.9),
        (-0.04, 1.2, 0.05, 1.0),
        (0.12, 2.0, -0.06, 1.0),
        (0.27, 1.0, 0.08, 0.7),
        (0.55, 3.6, -0.09, 0.6),
    ]
)


@dataclass(frozen=True)
class Figure:
    """`spine` runs from the hips to the head, and `shoulder` is the left arm's pivot.

    `upper_arm` and `forearm` are lengths, and `hand_scale` takes the hand to the model's units.
    The sleeve is sewn to `torso` round `armhole`: its top, its bottom, and its depth.
    """

    spine: Mapping[str, Point]
    torso: Sdf
    shoulder: Point
    armhole: tuple[Point, Point, float]
    upper_arm: float
    forearm: float
    hand: HandModel
    hand_scale: float

    @property
    def wrist(self) -> float:
        """The distance down the arm to the wrist."""
        return self.upper_arm + self.forearm

    def _down_arm(self, distance: ArrayLike) -> Array:
        return self.shoulder + along(distance, _AXES[1])

    def _from_hand(self, points: Array) -> Array:
        return np.asarray(self._down_arm(self.wrist) + self.hand_scale * points @ _AXES)

    def hands(
        self, colours: Complexion, nails: ModelMesh, ring: ModelMesh, side: Side
    ) -> tuple[ModelMesh, Array]:
        """Both hands on their wrists, with the ring on one side, and their texture."""
        skin = unwrapped(self.hand.skin())
        bare, ring = map(self._on_wrist, (merge([unpainted(nails), skin]), unpainted(ring)))
        mesh = merge([ring if side is Side.LEFT else ring.mirrored(), with_mirror(bare)])
        return mesh, hand_texture(self.hand, skin, colours)

    def _on_wrist(self, mesh: ModelMesh) -> ModelMesh:
        # `_AXES` is a reflection, which makes a left hand of a right one.
        return replace(
            mesh,
            points=self._from_hand(mesh.points),
            normals=mesh.normals @ _AXES,
            triangles=mesh.triangles[:, ::-1],
        )

    @property
    def bones(self) -> list[ModelBone]:
        """The bones of both arms, each after its parent."""
        upper, fore = self.upper_arm, self.forearm
        left = [
            ("Shoulder", "", np.multiply(self.shoulder, (0.18, 1, 1))),
            ("UpperArm", "Shoulder", self._down_arm(0)),
            ("UpperArmTwist", "UpperArm", self._down_arm(0.1 * upper)),
            ("LowerArm", "UpperArm", self._down_arm(upper)),
            ("LowerArmTwist", "LowerArm", self._down_arm(upper + 0.5 * fore)),
            ("LowerArmTwist2", "LowerArm", self._down_arm(upper + 0.95 * fore)),
            ("Hand", "LowerArm", self._down_arm(self.wrist)),
        ]
        for names, joints in zip(DIGITS, self._from_hand(self.hand.joints), strict=True):
            left += zip(names, ("Hand", *names), joints, strict=False)
        return [
            ModelBone(side + name, side + parent if parent else "chest", tuple(origin * mirror))
            for side, mirror in ((Side.LEFT, 1), (Side.RIGHT, MIRROR_X))
            for name, parent, origin in left
        ]

    @property
    def rest(self) -> Posture:
        """Arms hanging, and hands relaxed."""
        return posture(13, -2, 12, RELAXED)

    @property
    def bind(self) -> Posture:
        """Each joint in the middle of its range, from where it has least far to turn."""
        return posture(72, 32, 55, _HALF_CLOSED)

    def torso_weights(self, points: Array) -> Weights:
        """The skinning weights of whatever is worn on the torso."""
        left = fold_left(points)
        x, y, _ = left.T
        hips, waist, chest = (self.spine[bone][1] for bone in ("hips", "spine", "chest"))
        width, height, _ = self.shoulder
        past = (
            ramp(y, hips, 2 * waist - hips),
            ramp(y, waist, chest + (chest - waist) / 4),
            ramp(x, 0.35 * width, width) * ramp(y, height - 1.2 * width, height - 0.3 * width),
        )
        weights = hand_over(("hips", "spine", "chest", "Shoulder"), np.ones_like(x), past)
        # A raised arm draws the flank after it, which fills the armpit.
        drawn = 0.13 * falloff(left, self.armhole[1], np.multiply(width, (0.45, 0.55, 0.6)))
        drawn *= ramp(y, height + 0.1 * width, self.armhole[1][1])
        weights = {bone: (1 - drawn) * share for bone, share in weights.items()}
        arm = {"Shoulder": weights.pop("Shoulder"), "UpperArmTwist": drawn}
        return weights | _sided(points, arm)

    def arm_weights(self, points: Array) -> Weights:
        """The skinning weights of sleeves and cuffs."""
        left = fold_left(points)
        ahead, down, _ = ((left - self.shoulder) @ _AXES.T).T
        upper, fore = self.upper_arm, self.forearm
        seam = KDTree(self._seam(200)).query(left)[0]
        free = ramp(seam / (seam + np.maximum(self._cap - down, 0) + 1e-9), -0.15, 0.9)
        # The elbow turns sharply, and the crook over more cloth, which would fold.
        crook = upper * (0.14 + 0.14 * ramp(ahead, -0.1 * upper, 0.15 * upper))
        past = (
            ramp(down, 0.2 * upper, 0.85 * upper),
            ramp((down - upper) / crook, -1, 1),
            np.clip((down - upper - 0.15 * fore) / (0.35 * fore), 0, 1),
            np.clip((down - upper - 0.5 * fore) / (0.35 * fore), 0, 1),
        )
        bones = ("UpperArmTwist", "UpperArm", "LowerArm", "LowerArmTwist", "LowerArmTwist2")
        weights = _sided(points, hand_over(bones, free, past))
        for bone, share in self.torso_weights(points).items():
            weights[bone] = weights.get(bone, 0) + (1 - free) * share
        return weights

    def hand_weights(self, points: Array) -> Weights:
        """The skinning weights of hands, and of what they wear."""
        local = (fold_left(points) - self._down_arm(self.wrist)) @ _AXES.T / self.hand_scale
        digits = self.hand.weights(local)
        palm = 1 - np.sum(list(digits.values()), axis=0)
        wrist = hand_over(("LowerArmTwist2", "Hand"), palm, [ramp(local[:, 1], -24, 20)])
        return _sided(points, digits | wrist)

    @property
    def _cap(self) -> float:
        """The distance down the arm at which the sleeve has become a tube."""
        return 0.42 * self.upper_arm

    def _seam(self, count: int) -> Array:
        top, bottom, depth = self.armhole
        turns = np.linspace(0, 2 * np.pi, count + 1)
        oval = np.add(top, bottom) / 2 + along(np.cos(turns), np.subtract(bottom, top) / 2)
        return self.torso.project(oval + along(np.sin(turns), (0, 0, depth / 2)), 0.7)

    @cached_property
    def seam(self) -> Array:
        """The left armhole, from the armpit forwards and back to it."""
        return self._seam(_SIDES)

    def with_armholes(self, jacket: ModelMesh) -> ModelMesh:
        """The jacket, sunk inside each armhole so that it never shows through the sleeve."""
        left, seam = fold_left(jacket.points), self._seam(200)
        nearest = seam[KDTree(seam).query(left)[1]]
        middle = self.torso.project(np.add(seam.mean(axis=0), (20, 0, 0)))
        within = np.vecdot(left - nearest, unit(middle - nearest))
        return replace(
            jacket, points=jacket.points - along(14 * ramp(within, 1, 20), jacket.normals)
        )

    def around(self, down: ArrayLike, angle: ArrayLike, radius: ArrayLike) -> Array:
        """Points about the arm. Angles are radians from the palm's side towards the thumb's."""
        out = along(np.cos(angle), _AXES[2]) + along(np.sin(angle), _AXES[0])
        return self._down_arm(down) + along(radius, out)

    def band(self, section: Sequence[tuple[float, float]], oval: float) -> ModelMesh:
        """A cuff through rows of a distance past the wrist and a radius, oval as a wrist is."""
        down, radius = np.array(section, float).T[..., None]
        angle = np.arange(_SIDES) * 2 * np.pi / _SIDES
        rings = self.around(self.wrist + down, angle, radius * (1 - oval * np.cos(2 * angle)))
        return ModelMesh.loft(rings[:, ::-1], closed=True)

    def sleeve(self, radii: Sequence[float], end: float, depth: float) -> ModelMesh:
        """From the armhole to `end` past the wrist, with UVs in the model's units.

        `radii` are at the top of the arm, the elbow, the middle of the forearm and the end. Its
        folds are `depth` deep. V is the distance down the arm, and U is 0 on the outside of it.
        """
        upper, last = self.upper_arm, self.wrist + end
        knots = (self._cap, upper, upper + 0.45 * self.forearm, last)
        down = np.linspace(self._cap, last, 33)[:, None]
        angle = np.linspace(0, 2 * np.pi, _SIDES + 1)
        relief = self.folds(down, angle)
        tube = self.around(down, angle, PchipInterpolator(knots, radii)(down) + depth * relief)
        # The cap leaves the torso as the shoulder's slope goes on, and straight out at the armpit.
        span = np.linalg.norm(tube[0] - self.seam, axis=1)
        leaving = unit(mix((1, 0.1, 0), (1, -0.12, 0), np.sin(angle / 2)))
        tangents = [along(1.25 * span, leaving), along(span, _AXES[1])]
        cap = CubicHermiteSpline((0, 1), [self.seam, tube[0]], tangents)
        tucked = self.torso.project(self.seam - (3, 0, 0), -5)
        rings = np.vstack([[tucked], cap(np.arange(_CAP_RINGS) / _CAP_RINGS), tube])[:, ::-1]
        mesh = ModelMesh.loft(rings)
        normals = ModelMesh.loft(rings[:, :-1], closed=True).normals.reshape(len(rings), -1, 3)
        steps = np.linalg.norm(np.diff(rings, axis=0), axis=2)
        above = np.cumsum(steps[_CAP_RINGS::-1], axis=0)[::-1]
        run = np.vstack([self._cap - above, np.broadcast_to(down, tube.shape[:2])])
        uvs = np.stack(np.broadcast_arrays((np.pi - angle) * radii[1], run), axis=-1)
        normals = np.hstack([normals, normals[:, :1]]).reshape(-1, 3)
        shade = np.pad(1 + 0.3 * np.minimum(relief, 0), ((len(above), 0), (0, 0)), mode="edge")
        # The sleeve is baked without the jacket, so the shade in their seam is painted.
        shade[:3] *= np.array([[0.6], [0.72], [0.93]])
        mesh = mesh.tinted(shade[:, ::-1].reshape(-1, 1))
        return replace(mesh, normals=normals, uvs=uvs.reshape(-1, 2))

    def folds(self, down: Array, angle: Array) -> Array:
        """The relief of a sleeve's slanting folds, which gather in the crook of the elbow."""
        places, facing, slants, heights = _FOLDS.T
        turn, run = angle[..., None] - facing, (down[..., None] - self.upper_arm) / self.forearm
        offset = (run - places - slants * np.sin(turn)) / 0.062
        ridges = (1 - 2 * offset**2) * bell(offset, 1) * ramp(np.cos(turn), -0.4, 0.9)
        return np.asarray(ridges @ heights)


def posture(abduction: float, forwards: float, elbow: float, angles: Floats) -> Posture:
    """Both arms, at these degrees from the side and with the hand at `hand_model`'s angles."""
    swing = Rotation.from_euler("z", abduction - _ABDUCTION, degrees=True)
    swing *= Rotation.from_rotvec(forwards * _AXES[2], degrees=True)
    left = {
        "UpperArm": swing.as_matrix(),
        "LowerArm": Rotation.from_rotvec(elbow * _AXES[2], degrees=True).as_matrix(),
    }
    turns = _AXES.T @ segment_axes(angles, Side.RIGHT) @ segment_axes(SPREAD, Side.RIGHT).mT @ _AXES
    turns[:, 1:] = turns[:, :-1].mT @ turns[:, 1:]
    for names, digit in zip(DIGITS, turns, strict=True):
        left |= dict(zip(names[:3], digit, strict=True))
    mirror = np.outer(MIRROR_X, MIRROR_X)
    return {Side.LEFT + name: turn for name, turn in left.items()} | {
        Side.RIGHT + name: mirror * turn for name, turn in left.items()
    }


def trousers(leg: Sdf, top: float, bottom: float) -> ModelMesh:
    """The left `leg` and its mirror image, open at `top` and closed at `bottom`."""
    slab = Sdf(lambda p: np.maximum(bottom - p[1], p[1] - top - 50))
    solid = leg.mirrored(6).intersect(slab, 30)
    low, high = (-220, bottom - 20, -160), (220, top + 70, 160)
    mesh = polygonise(solid, low, high, lambda points: np.full(len(points), 23.0))
    return mesh.subset(mesh.points[mesh.triangles, 1].min(axis=1) < top).cache_ordered()


def _sided(points: Array, weights: Weights) -> Weights:
    """The weights of a left limb, given to whichever side each point is on."""
    return {
        side + bone: weight * here
        for side, here in ((Side.LEFT, points[:, 0] > 0), (Side.RIGHT, points[:, 0] <= 0))
        for bone, weight in weights.items()
    }
