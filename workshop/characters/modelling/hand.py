"""A hand: its SDF, its mesh with edge loops round the joints, its weights, nails and texture.

It is a right hand in the space of `perception.hand_model`, in millimetres at an adult's size, with
its fingers straight and spread.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import pairwise
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import distance_transform_edt
from scipy.spatial import KDTree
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
    spline,
    tube,
    unit,
)
from workshop.characters.modelling.meshing import polygonise
from workshop.characters.modelling.rigging import Weights, hand_over
from workshop.characters.modelling.sdf import Sdf, swept_sphere
from workshop.characters.modelling.skin import emboss, value_noise

_PHALANGES: Final = ("Proximal", "Intermediate", "Distal", "Tip")
DIGITS: Final = (
    ("ThumbMetacarpal", "ThumbProximal", "ThumbDistal", "ThumbTip"),
    *(tuple(name + each for each in _PHALANGES) for name in ("Index", "Middle", "Ring", "Little")),
)
"""Each digit's bones by their VRM names, less the side, and then the leaf at its tip."""

SPREAD: Final = np.array([[a, 0, 0, 0] for a in (8, 13, 2, -9, -22)], np.float32)
"""The angles at which it is modelled."""

_BASES: Final = np.array([[20, 25, 8], [25, 88, 1], [3.5, 91, -1], [-16.5, 86, 1], [-34, 76, 4]])
_LENGTHS: Final = np.array([[39, 31, 27], [39, 24, 22], [43, 27, 23], [40, 25, 22], [32, 20, 20]])
_RADII: Final = np.array([11.6, 9.6, 9.8, 9.3, 8.4])
_FOREARM: Final = 44
"""How much of it is modelled, to fill a cuff."""
_LOOP: Final = 11
"""Vertices round a digit."""
_TEXTURE_SIZE: Final = 384
_CHART: Final = np.array([[-82, 192], [114, -_FOREARM - 16]])
"""The x and y at the top left and the bottom right of each half of the texture."""
_WHITE: Final = 12
"""Texels across the white corner, which nails and rings map to."""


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
        reach = np.pad(_LENGTHS.cumsum(axis=1), ((0, 0), (1, 0)))
        return (_BASES * (self.breadth, 1, 1))[:, None] + along(reach, self.axes[:, None, 1])

    @cached_property
    def _radii(self) -> Array:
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
        return palm.union(together, 7).union(thumb, 13)

    def _palm(self) -> Sdf:
        knuckles, thumb = self.joints[1:, 0], self.joints[THUMB]
        wide, thick = self.breadth, self.girth
        wrist = swept_sphere((7 * wide, -_FOREARM, 0, 19 * thick), (7 * wide, 2, 0, 16 * thick))
        palm = wrist.mirrored(5)
        for knuckle, radius in zip(knuckles, self._radii[1:, 0], strict=True):
            base = (0.42 * knuckle[0], 18, 0, 12.5 * thick)
            palm = palm.union(_capsule(base, (*knuckle, radius + 0.4)), 12)
        pads = [(*np.add(k, (-0.06 * k[0], 7, 4.5)), 8.4 * thick) for k in knuckles]
        heel = [(-13 * wide, 17, 7, 12), (-25 * wide, 40, 7, 12), (-32 * wide, 68, 6, 8.5)]
        thenar = _capsule((11 * wide, 22, 10, 14 * thick), (*(thumb[1] + (-9, -7, 4)), 12 * thick))
        web = _capsule((*(thumb[1] + (-3, 2, -1)), 7), (*(knuckles[0] + (0, -20, 1)), 8))
        palm = (
            palm.union(swept_sphere(*pads, segments=6), 6)
            .union(swept_sphere(*heel, segments=4), 9)
            .displaced((-2, 56, 14), (17, 21, 10), -3)
            .union(web, 12)
            .union(thenar, 7)
            .displaced((-17 * wide, -6, -11), 8, 1 + 1.5 * self.age)
        )
        for knuckle, radius in zip(knuckles, self._radii[1:, 0], strict=True):
            palm = palm.displaced(knuckle - (0, 1, radius), (6.5, 9, 7), 1.2 + 1.4 * self.age)
        return palm

    def _digit(self, digit: int) -> Sdf:
        joints, radii = self.joints[digit].copy(), self._radii[digit]
        _, ahead, pad = self.axes[digit]
        joints[3] += (1 - radii[3]) * ahead + 0.7 * pad
        knots = np.column_stack([joints, radii])
        solid = reduce(
            lambda one, other: one.union(other, 0.5), (_capsule(*two) for two in pairwise(knots))
        )
        for joint, radius in zip(joints[1:3], radii[1:3], strict=True):
            solid = solid.displaced(joint - 0.8 * radius * pad, 0.9 * radius, 0.3 + 1.1 * self.age)
            solid = solid.displaced(joint + radius * pad, 0.7 * radius, -0.9)
        return solid.displaced(mix(*joints[2:], np.array(0.75)) + radii[3] * pad, radii[3], 0.9)

    def skin(self) -> ModelMesh:
        """The mesh, open at the forearm, with a chart of the texture for each of its two sides."""

        def spacing(points: Array) -> Array:
            tips = np.linalg.norm(points[:, None] - self.joints[:, 3], axis=2).min(axis=1)
            webs = ramp(points[:, 1], 60, 85)
            return np.asarray(7.4 - 1.6 * webs - 2.2 * ramp(tips, 11, 7))

        loops = self.sdf.project(np.vstack([self._loops(digit) for digit in range(5)]))
        mesh = polygonise(self.sdf, (-95, -75, -40), (125, 200, 65), spacing, loops)
        mesh = mesh.subset(mesh.points[mesh.triangles, 1].max(axis=1) > -_FOREARM + 6)
        a, b, c = mesh.points[mesh.triangles.T]
        palmar = np.cross(b - a, c - a)[:, 2] > 0
        sides = []
        for half, chosen in enumerate((~palmar, palmar)):
            side = mesh.subset(chosen).cache_ordered()
            uvs = (side.points[:, :2] - _CHART[0]) / (_CHART[1] - _CHART[0])
            sides.append(replace(side, uvs=np.add(uvs, (half, 0)) / (2, 1)))
        return merge(sides)

    def _loops(self, digit: int) -> Array:
        """Edge loops on and between the joints, so that a bend takes the same shape all round."""
        across, ahead, pad = self.axes[digit]
        _, first, second, tip = reach = np.append(0, _LENGTHS[digit].cumsum())
        knots = (first + 13, second, tip - 9) if digit == THUMB else (23, first, second, tip - 9)
        places = [np.linspace(a, b, max(2, round((b - a) / 5.2) + 1)) for a, b in pairwise(knots)]
        stations = np.unique(np.concatenate(places))
        # Staggered, as four vertices on a circle have no one Delaunay triangulation.
        turns = (np.arange(_LOOP) + np.arange(len(stations))[:, None] / 2) * 2 * np.pi / _LOOP
        out = along(np.cos(turns), pad) + along(np.sin(turns), across)
        radii = np.interp(stations, reach, self._radii[digit])
        centres = self.joints[digit, 0] + along(stations, ahead)
        return np.asarray(centres[:, None] + radii[:, None, None] * out).reshape(-1, 3)

    def nails(self, bed: Array, edge: Array) -> ModelMesh:
        """Five domed plates, of one colour with another at their root and their free edge."""
        shares, run = np.meshgrid([-1, -0.85, -0.4, 0.4, 0.85, 1], [0, 0.06, 0.3, 0.6, 0.88, 1])
        outline = np.interp(run, (0, 0.06, 0.3, 0.6, 0.88, 1), (0.5, 0.75, 1, 1, 0.8, 0.42))
        nails = []
        for (across, ahead, pad), joints, radii in zip(
            self.axes, self.joints, self._radii, strict=True
        ):
            radius = radii[3]
            root, length = joints[3] - 1.9 * radius * ahead, 1.62 * radius + self.nail_length
            wide = 0.68 * radius * shares * outline
            # It lies on the finger as far as the tip's dome, and goes on nearly straight.
            lying = np.minimum(run * length, 1.2 * radius)
            above = root + along(lying, ahead) + along(wide, across) - 2 * radius * pad
            beyond = run * length - lying
            lift = np.where((np.abs(shares) == 1) | (run == 0), -0.3, 0.55)
            plate = self.sdf.raycast(above, pad) + along(beyond, ahead + 0.42 * pad)
            plate -= along(lift, pad)
            underside = (plate[-1] + 2 * pad - (1 + self.nail_length) * ahead)[None]
            pale = np.vstack([np.maximum(0.6 * ramp(run, 0.3, 0), ramp(run, 0.8, 1)), run[-1]])
            nail = ModelMesh.loft(np.vstack([plate, underside])[:, ::-1])
            nails.append(nail.tinted(mix(bed, edge, pale.ravel())))
        return _untextured(merge(nails))

    def ring(self, digit: int, thickness: float) -> ModelMesh:
        """A band round a finger's first phalanx."""
        across, ahead, pad = self.axes[digit]
        turns = np.linspace(0, 2 * np.pi, 15)
        centre = self.joints[digit, 0] + 0.64 * _LENGTHS[digit, 0] * ahead
        radius = self._radii[digit, :2].mean()
        path = centre + radius * (along(np.cos(turns), pad) + along(np.sin(turns), across))
        return _untextured(tube(path, thickness, ahead, sides=6))

    def weights(self, points: Array) -> Weights:
        """The digits' skinning weights. What they leave is the palm's."""
        local = np.einsum("dij,dnj->dni", self.axes, points - self.joints[:, :1])
        reach = _LENGTHS.cumsum(axis=1)
        beyond = local[..., 1] - np.clip(local[..., 1], -60, reach[:, 2:])
        beyond[THUMB] = np.minimum(local[THUMB, :, 1], 0)
        away = np.hypot(np.hypot(local[..., 0], local[..., 2]), beyond) - self._radii[:, :1]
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
            widths = (9 + 7 * inner, 6 + 4.5 * inner, 5.5 + 3.5 * inner)
            if digit == THUMB:
                widths = (16 + 0 * inner, 8 + 4 * inner, 6 + 4 * inner)
            starts = (0, *reach[digit, :2])
            past = [ramp((run - s) / w, -1, 1) for s, w in zip(starts, widths, strict=True)]
            weights |= hand_over(bones[:3], shares[digit] * past[0], past[1:])
        return weights

    def texture(self, skin: ModelMesh, back: Array, palm: Array, flush: Array) -> Array:
        """Skin of these colours: `flush` at the knuckles and the pads. It has creases and age."""
        points, normals = _texels(skin)
        inner = ramp(normals[..., 2], -0.3, 0.6)
        red, grooves = np.zeros((2, *inner.shape))
        for digit, (axes, joints) in enumerate(zip(self.axes, self.joints, strict=True)):
            across, run, pad = np.moveaxis((points - joints[0]) @ axes.T, -1, 0)
            radius = self._radii[digit, 1]
            own = ramp(np.hypot(across, pad), 1.55 * radius, 1.3 * radius)
            under, over = own * ramp(pad, 0, 0.6 * radius), own * ramp(pad, -2, -0.8 * radius)
            first, second, tip = _LENGTHS[digit].cumsum()
            red += 0.6 * own * ramp(run, second - 4, tip)
            for place, size in ((0, 10 * (digit != THUMB) + 0.1), (first, 9), (second, 6)):
                red += 0.5 * over * _line(run - place, size) * _line(across, 7)
            folds = [(first - 1.1, 0.7), (first + 1.3, 0.6), (second, 0.8)]
            for place, depth in folds + [(20, 0.7)] * (digit != THUMB):
                grooves += depth * under * _line(run - place + 0.012 * across**2, 0.75)
            for place, steps in ((first, (-1, 0, 1)), (second, (-0.5, 0.5))):
                for step in steps:
                    arc = run - place - step * (3 - 0.035 * across**2)
                    grooves += (0.2 + 0.5 * self.age) * over * _line(arc, 0.65) * _line(across, 5.5)
        x, y = points[..., 0] / self.breadth, points[..., 1]
        for knots, depth in _PALM_LINES:
            grooves += depth * inner * _stroke(x, y, knots, 0.95)
        for place in ((-23, 34, 18), (22, 36, 24), *(self.joints[1:, 0] + (0, 5, 12))):
            red += 0.3 * falloff(points, place, 13 + 14 * (place[1] < 50))
        albedo = mix(mix(back, palm, inner), flush, np.minimum(red, 1))
        albedo = self._aged(albedo, x, y, 1 - inner)
        grain = cv2.resize(value_noise(60, 5) + value_noise(170, 6), inner.shape[::-1])
        albedo *= 1 + along((0.4 + self.age) * grain, (0.004, 0.011, 0.013))
        albedo *= 1 + along(0.6 * emboss(grooves) - 0.16 * grooves, (0.7, 1.15, 1.2))
        albedo[:_WHITE, :_WHITE] = 1
        return albedo

    def _aged(self, albedo: Array, x: Array, y: Array, back: Array) -> Array:
        """With tendons, veins and liver spots on the back."""
        for knuckle in _BASES[1:]:
            tendon = _stroke(x, y, ((0.25 * knuckle[0], 12), knuckle[:2] * (1.05, 1.1)), 2.8)
            albedo = albedo * (1 + along(back * tendon, 0.03 + 0.09 * self.age * np.ones(3)))
        for knots in _VEINS:
            vein = self.age * back * _stroke(x, y, knots, 2)
            albedo = albedo * mix((1, 1, 1), (0.8, 0.88, 1), vein)
        for spot_x, spot_y, size in _SPOTS:
            spot = self.age * back * ramp(np.hypot(x - spot_x, y - spot_y), 1.3 * size, 0.6 * size)
            albedo = albedo * mix((1, 1, 1), (0.82, 0.76, 0.62), spot)
        return albedo


_PALM_LINES: Final = (
    (((-44, 62), (-20, 68), (0, 75), (15, 90)), 0.9),
    (((38, 74), (14, 65), (-8, 55), (-30, 46)), 0.8),
    (((36, 73), (14, 58), (2, 36), (2, 8)), 0.9),
    (((-22, 1), (0, 4), (22, 1)), 0.7),
    (((-20, -6), (0, -4), (20, -6)), 0.4),
)
_VEINS: Final = (
    ((-4, -8), (4, 24), (13, 50), (14, 80)),
    ((6, 26), (-8, 40), (-8, 58), (-6, 78)),
    ((-10, -4), (-16, 26), (-23, 48), (-25, 72)),
)
_SPOTS: Final = ((19, 44, 2.8), (12, 33, 1.6), (-15, 56, 2.2), (-21, 30, 1.5), (2, 63, 1.3))


def _capsule(start: Array | tuple[float, ...], end: Array | tuple[float, ...]) -> Sdf:
    return swept_sphere(tuple(start), tuple(end))


def _line(offset: Array, width: float) -> Array:
    return np.asarray(np.exp(-((offset / width) ** 2)))


def _stroke(x: Array, y: Array, knots: ArrayLike, width: float) -> Array:
    """1 along a spline, fading to its sides and its ends."""
    away, nearest = KDTree(spline(knots, 200)).query(
        np.stack([x, y], axis=-1), distance_upper_bound=3 * width
    )
    return _line(away, width) * np.sqrt(np.abs(np.sin(np.pi * nearest / 199)))


def _untextured(mesh: ModelMesh) -> ModelMesh:
    return replace(mesh, uvs=np.full_like(mesh.uvs, _WHITE / 2 / _TEXTURE_SIZE) / (2, 1))


def _texels(mesh: ModelMesh) -> tuple[Array, Array]:
    """The point and the normal under each texel, or at the nearest edge of its chart."""
    size = np.array([2 * _TEXTURE_SIZE, _TEXTURE_SIZE])
    corners = mesh.uvs[mesh.triangles] * size - 0.5
    owners = np.full(size[::-1], -1, np.int32)
    # Farthest first, so that where a chart overlaps itself, what is in sight is painted.
    depths = mesh.points[mesh.triangles, 2].mean(axis=1) * np.sign(corners[:, 0, 0] - _TEXTURE_SIZE)
    for triangle in np.argsort(depths).tolist():
        cv2.fillConvexPoly(owners, np.round(corners[triangle]).astype(np.int32), (triangle,))
    rows, columns = distance_transform_edt(owners < 0, return_distances=False, return_indices=True)
    owners = owners[rows, columns]
    inverses = np.linalg.pinv(np.pad(corners, ((0, 0), (0, 0), (0, 1)), constant_values=1))
    places = np.stack([columns, rows, np.ones_like(rows)], axis=-1)
    shares = np.maximum(np.einsum("yxi,yxik->yxk", places, inverses[owners]), 1e-6)
    shares /= shares.sum(axis=-1, keepdims=True)
    points, normals = (
        np.einsum("yxk,yxki->yxi", shares, values[mesh.triangles[owners]])
        for values in (mesh.points, mesh.normals)
    )
    return points, unit(normals)
