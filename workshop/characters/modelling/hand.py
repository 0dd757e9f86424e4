"""A hand: its SDF, its mesh with edge loops round the joints, its nails and its weights.

It is a right hand in the space of `perception.hand_model`, in millimetres at an adult's size, with
its fingers straight and spread.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from typing import Final

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from perception.hand_model import INDEX, THUMB, segment_axes
from perception.names import Side
from workshop.characters.modelling.geometry import (
    Array,
    ModelMesh,
    along,
    falloff,
    merge,
    mix,
    ramp,
    tube,
)
from workshop.characters.modelling.meshing import polygonise
from workshop.characters.modelling.rigging import Weights, hand_over
from workshop.characters.modelling.sdf import Sdf, swept_sphere

_PHALANGES: Final = ("Proximal", "Intermediate", "Distal", "Tip")
DIGITS: Final = (
    ("ThumbMetacarpal", "ThumbProximal", "ThumbDistal", "ThumbTip"),
    *(tuple(name + each for each in _PHALANGES) for name in ("Index", "Middle", "Ring", "Little")),
)
"""Each digit's bones by their VRM names, less the side, and then the leaf at its tip."""

SPREAD: Final = np.array([[a, 0, 0, 0] for a in (8, 14, 2, -10, -24)], np.float32)
"""The angles at which it is modelled."""

_BASES: Final = np.array([[20, 25, 8], [25, 88, 1], [3.5, 91, -1], [-16.5, 86, 1], [-34, 76, 4]])
LENGTHS: Final = np.array([[39, 31, 27], [39, 24, 22], [43, 27, 23], [40, 25, 22], [32, 20, 20]])
_RADII: Final = np.array([11.4, 9.9, 10.1, 9.7, 8.9])
_FOREARM: Final = 48
"""How much of it is modelled, to fill a cuff."""
_LOOP: Final = 11
"""Vertices round a digit."""


@dataclass(frozen=True)
class HandModel:
    """`breadth` scales the palm and `girth` the digits, whose tips are `taper` times as thick.

    `age` runs from 0 to 1, and brings out knuckles, tendons and wrinkles. Nails reach `nail_length`
    past the place where they would be cut short.
    """

    breadth: float
    girth: float
    taper: float
    age: float
    nail_length: float = 0.0

    @cached_property
    def axes(self) -> Array:
        """Each digit's axes as rows: across it, along it, and out of its pad."""
        return np.asarray(segment_axes(SPREAD, Side.RIGHT)[:, 0].mT, float)

    @cached_property
    def joints(self) -> Array:
        """The three joints and the tip of each digit."""
        reach = np.pad(LENGTHS.cumsum(axis=1), ((0, 0), (1, 0)))
        return (_BASES * (self.breadth, 1, 1))[:, None] + along(reach, self.axes[:, None, 1])

    @cached_property
    def radii(self) -> Array:
        """Each digit's radius at its joints and its tip."""
        radii = np.outer(self.girth * _RADII, np.interp((0, 0.45, 0.8, 1), (0, 1), (1, self.taper)))
        radii[THUMB] = radii[THUMB, [0, 0, 1, 2]] * (1.1, 1, 1, 1)
        return np.asarray(radii)

    @cached_property
    def sdf(self) -> Sdf:
        """The skin."""
        palm = self._palm()
        thumb, *fingers = map(self._digit, range(5))
        together = reduce(lambda one, other: one.union(other, 0.5), fingers)
        return palm.union(together, 8).union(thumb, 14)

    def _palm(self) -> Sdf:
        knuckles, thumb = self.joints[1:, 0], self.joints[THUMB, 1]
        wide, thick = self.breadth, self.girth
        radii = self.radii[1:, 0]
        wrist = _capsule((7 * wide, -_FOREARM, 0), 17.5 * thick, (9 * wide, 8, 0.5), 16 * thick)
        palm = wrist.mirrored(5)
        for knuckle, radius in zip(knuckles, radii, strict=True):
            base = (0.46 * knuckle[0], 22, 0)
            palm = palm.union(_capsule(base, 12.6 * thick, knuckle, radius), 13)
        pads = np.column_stack([knuckles * (0.95, 1, 1) + (0, 5, 3), 0.86 * radii])
        heel = np.array([(-12, 17, 7, 12), (-23, 40, 7, 12), (-31, 68, 6, 9)]) * (wide, 1, 1, thick)
        thenar = _capsule((11 * wide, 22, 8), 14 * thick, thumb + np.array([-8, -7, 3]), 12 * thick)
        web = _capsule(thumb + np.array([-2, 4, -1]), 7, knuckles[0] - (0, 17, 0), 8)
        palm = (
            palm.union(swept_sphere(*pads, segments=6), 10)
            .union(swept_sphere(*heel, segments=4), 12)
            .displaced((-2, 54, 14), (18, 22, 10), -2.2)
            .union(web, 14)
            .union(thenar, 10)
            .displaced((-17 * wide, -6, -11), 8, 0.6 + 1.6 * self.age)
        )
        for knuckle, radius in zip(knuckles, radii, strict=True):
            palm = palm.displaced(knuckle - (0, 1, radius), (7, 10, 7), 0.5 + 1.4 * self.age)
        return palm

    def _digit(self, digit: int) -> Sdf:
        joints, radii = self.joints[digit].copy(), self.radii[digit]
        _, ahead, pad = self.axes[digit]
        joints[3] += (1 - radii[3]) * ahead + 0.7 * pad
        solid = swept_sphere(*np.column_stack([joints, radii]), segments=3)
        for joint, radius in zip(joints[1:3], radii[1:3], strict=True):
            solid = solid.displaced(joint - 0.8 * radius * pad, 0.9 * radius, 0.2 + self.age)
            solid = solid.displaced(joint + radius * pad, 0.7 * radius, -0.7)
        return solid.displaced(joints[3] + radii[3] * (pad - 0.3 * ahead), radii[3], 0.8)

    def skin(self) -> ModelMesh:
        """The mesh, open at the forearm."""

        def spacing(points: Array) -> Array:
            tips = np.linalg.norm(points[:, None] - self.joints[:, 3], axis=2).min(axis=1)
            webs = ramp(points[:, 1], 60, 85)
            return np.asarray(7.6 - 2.2 * webs - 1.7 * ramp(tips, 11, 7))

        loops = self.sdf.project(np.vstack([self._loops(digit) for digit in range(5)]))
        mesh = polygonise(self.sdf, (-95, -75, -40), (125, 200, 65), spacing, loops)
        mesh = mesh.subset(mesh.points[mesh.triangles, 1].max(axis=1) > -_FOREARM + 6)
        # Shade that is true in any pose: it parts closed fingers, and dulls the web of the thumb.
        x, y, _ = mesh.points.T
        between = ramp(x * np.sign(mesh.normals[:, 0]) - 0.3 * (y - 85), 28, 20) * ramp(y, 85, 100)
        between *= mesh.normals[:, 0] ** 2
        web = falloff(mesh.points, (self.joints[THUMB, 1] + self.joints[INDEX, 0]) / 2, 26)
        return mesh.tinted(mix((1, 1, 1), (0.84, 0.68, 0.66), np.maximum(between, web)))

    def _loops(self, digit: int) -> Array:
        """Edge loops on and between the joints, so that a bend takes the same shape all round."""
        across, ahead, pad = self.axes[digit]
        _, first, second, tip = reach = np.append(0, LENGTHS[digit].cumsum())
        knots = (first + 13, second, tip - 9) if digit == THUMB else (23, first, second, tip - 9)
        places = [np.linspace(a, b, max(2, round((b - a) / 5.2) + 1)) for a, b in pairwise(knots)]
        stations = np.unique(np.concatenate(places))
        # Staggered, as four vertices on a circle have no one Delaunay triangulation.
        turns = (np.arange(_LOOP) + np.arange(len(stations))[:, None] / 2) * 2 * np.pi / _LOOP
        out = along(np.cos(turns), pad) + along(np.sin(turns), across)
        radii = np.interp(stations, reach, self.radii[digit])
        centres = self.joints[digit, 0] + along(stations, ahead)
        return np.asarray(centres[:, None] + radii[:, None, None] * out).reshape(-1, 3)

    def nails(self, bed: Array, edge: Array) -> ModelMesh:
        """Five domed plates, of one colour with another at their root and their free edge."""
        shares, run = np.meshgrid([-1, -0.88, -0.5, 0, 0.5, 0.88, 1], [0, 0.06, 0.3, 0.6, 0.88, 1])
        outline = np.interp(run, (0, 0.06, 0.3, 0.6, 0.88, 1), (0.5, 0.75, 1, 1, 0.8, 0.42))
        nails = []
        for (across, ahead, pad), joints, radii in zip(
            self.axes, self.joints, self.radii, strict=True
        ):
            radius = radii[3]
            root, length = joints[3] - 1.9 * radius * ahead, 1.62 * radius + self.nail_length
            wide = 0.68 * radius * shares * outline
            # It lies on the finger as far as the tip's dome, and goes on nearly straight.
            lying = np.minimum(run * length, 1.2 * radius)
            above = root + along(lying, ahead) + along(wide, across) - 2 * radius * pad
            beyond = run * length - lying
            lift = np.where((np.abs(shares) == 1) | (run == 0), -0.4, 0.75)
            plate = self.sdf.raycast(above, pad) + along(beyond, ahead + 0.42 * pad)
            plate -= along(lift, pad)
            underside = (plate[-1] + 2 * pad - (1 + self.nail_length) * ahead)[None]
            pale = np.vstack([np.maximum(0.6 * ramp(run, 0.3, 0), ramp(run, 0.8, 1)), run[-1]])
            nail = ModelMesh.loft(np.vstack([plate, underside])[:, ::-1])
            nails.append(nail.tinted(mix(bed, edge, pale.ravel())))
        return merge(nails)

    def ring(self, digit: int, thickness: float) -> ModelMesh:
        """A band round a finger's first phalanx."""
        across, ahead, pad = self.axes[digit]
        turns = np.linspace(0, 2 * np.pi, 15)
        centre = self.joints[digit, 0] + 0.64 * LENGTHS[digit, 0] * ahead
        radius = self.radii[digit, :2].mean()
        path = centre + radius * (along(np.cos(turns), pad) + along(np.sin(turns), across))
        return tube(path, thickness, ahead, sides=6)

    def weights(self, points: Array) -> Weights:
        """The digits' skinning weights. What they leave is the palm's."""
        local = np.einsum("dij,dnj->dni", self.axes, points - self.joints[:, :1])
        reach = LENGTHS.cumsum(axis=1)
        beyond = local[..., 1] - np.clip(local[..., 1], -60, reach[:, 2:])
        beyond[THUMB] = np.minimum(local[THUMB, :, 1], 0)
        away = np.hypot(np.hypot(local[..., 0], local[..., 2]), beyond) - self.radii[:, :1]
        # Neighbours share the skin between their knuckles, and none past the web.
        sharing = 0.4 + 2.6 * ramp(local[INDEX:, :, 1].max(axis=0), 26, 8)
        shares = np.empty_like(away)
        softness = 2 + 15 * ramp(local[THUMB, :, 1], reach[THUMB, 0] + 22, reach[THUMB, 0] - 8)
        shares[THUMB] = ramp((away[INDEX:].min(axis=0) - away[THUMB]) / softness, -1, 1)
        shares[INDEX:] = softmax(-away[INDEX:] / sharing, axis=0) * (1 - shares[THUMB])
        weights = {}
        for digit, bones in enumerate(DIGITS):
            _, run, pad = local[digit].T
            # A knuckle turns sharply, and the crease under it over more skin, which would fold.
            inner = ramp(pad, -6, 8)
            widths = (12 + 5 * inner, 8 + 3 * inner, 6.5 + 2.5 * inner)
            if digit == THUMB:
                widths = (16 + 0 * inner, 8 + 4 * inner, 6 + 4 * inner)
            starts = (0, *reach[digit, :2])
            past = [ramp((run - s) / w, -1, 1) for s, w in zip(starts, widths, strict=True)]
            weights |= hand_over(bones[:3], shares[digit] * past[0], past[1:])
        return weights


def _capsule(start: ArrayLike, start_radius: float, end: ArrayLike, end_radius: float) -> Sdf:
    return swept_sphere((*np.asarray(start), start_radius), (*np.asarray(end), end_radius))
