"""Signed distance fields (SDFs), negative inside: primitives, smooth booleans and ray casting."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline

from avatar.rig.geometry import euler_matrix
from workshop.characters.modelling.geometry import Array, spline, unit


@dataclass(frozen=True)
class Sdf:
    """A solid. `field` takes three rows (x, y and z), which is quicker than a row a point."""

    field: Callable[[Array], Array]

    def distance(self, points: Array) -> Array:
        """The approximate signed distance of each point."""
        rows = np.ascontiguousarray(points.reshape(-1, 3).T)
        # Batches that fit in the processor's cache halve the time.
        batches = np.array_split(rows, 1 + rows.shape[1] // 8192, axis=1)
        return np.concatenate([self.field(b) for b in batches]).reshape(points.shape[:-1])

    def union(self, other: Sdf, blend: float) -> Sdf:
        """Smooth union, with the crease filled to a width of `blend`."""
        return Sdf(lambda p: _smooth_min(self.field(p), other.field(p), blend))

    def subtract(self, other: Sdf, blend: float) -> Sdf:
        """Smooth subtraction, with the rim rounded to a width of `blend`."""
        return Sdf(lambda p: -_smooth_min(-self.field(p), other.field(p), blend))

    def intersect(self, other: Sdf, blend: float) -> Sdf:
        """Smooth intersection, with the rim rounded to a width of `blend`."""
        return Sdf(lambda p: -_smooth_min(-self.field(p), -other.field(p), blend))

    def grooved(self, path: Sdf, depth: float, width: float) -> Sdf:
        """With a Gaussian groove wherever the surface runs close to the thin solid `path`."""
        return Sdf(lambda p: self.field(p) + depth * np.exp(-((path.field(p) / width) ** 2)))

    def displaced(self, centre: ArrayLike, reach: ArrayLike, height: float) -> Sdf:
        """With a Gaussian swelling about a point, or a hollow if `height` is negative."""
        origin, size = _column(centre), _column(np.broadcast_to(reach, 3))
        return Sdf(lambda p: self.field(p) - height * np.exp(-(_length((p - origin) / size) ** 2)))

    def mirrored(self, blend: float = 1.0) -> Sdf:
        """The left half and its mirror image, with any crease between them softened."""
        return Sdf(lambda p: self.field(np.stack([np.hypot(p[0], blend), p[1], p[2]])))

    def transformed(self, at: ArrayLike, yaw: float = 0, pitch: float = 0, roll: float = 0) -> Sdf:
        """Rotated about the origin by these degrees, then translated."""
        back, origin = euler_matrix(yaw, pitch, roll).T.astype(float), _column(at)
        return Sdf(lambda p: self.field(np.einsum("ij,jn->in", back, p - origin)))

    def normals(self, points: Array) -> Array:
        """The outward direction at each point."""
        return unit(self._gradient(points))

    def project(self, points: Array, lift: float | Array = 0.0, steps: int = 4) -> Array:
        """The points, moved along the gradient by Newton steps to `lift` above the surface."""
        for _ in range(steps):
            gradient = self._gradient(points)
            step = (self.distance(points) - lift) / np.maximum((gradient**2).sum(axis=-1), 0.3)
            points = points - gradient * step[..., None]
        return points

    def raycast(self, starts: Array, direction: ArrayLike) -> Array:
        """Where rays from outside first meet the surface, by sphere tracing."""
        points = starts.reshape(-1, 3).astype(float)
        headings = np.broadcast_to(unit(direction), starts.shape).reshape(-1, 3)
        active = np.arange(len(points))
        for _ in range(48):
            steps = np.minimum(0.8 * self.distance(points[active]), 25)
            points[active] += headings[active] * steps[:, None]
            active = active[np.abs(steps) > 0.002]
            if not len(active):
                break
        return points.reshape(starts.shape)

    def front_surface(self, flat: ArrayLike) -> Array:
        """The surface point that an orthographic view from the front sees at each x and y."""
        xy = np.asarray(flat, float)[..., :2]
        return self.raycast(
            np.concatenate([xy, np.full_like(xy[..., :1], 170)], axis=-1), (0, 0, -1)
        )

    def _gradient(self, points: Array) -> Array:
        """By finite differences at the corners of a tetrahedron."""
        corners = 0.35 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
        samples = self.distance(points[..., None, :] + corners)
        return np.asarray(np.einsum("...k,kj->...j", samples, corners) / (corners[:, 0] ** 2).sum())


def ellipsoid(centre: ArrayLike, radii: ArrayLike) -> Sdf:
    """A sphere or an ellipsoid, by Quilez's estimate of the distance."""
    origin, size = _column(centre), _column(np.broadcast_to(radii, 3))

    def field(p: Array) -> Array:
        scaled = (p - origin) / size
        reach = _length(scaled) + 1e-9
        return np.asarray(reach * (reach - 1) / (_length(scaled / size) + 1e-9 / size.min()))

    return Sdf(field)


def swept_sphere(*knots: tuple[float, float, float, float], segments: int = 1) -> Sdf:
    """A chain of tapered capsules, along a spline through knots of x, y, z and radius."""
    path = spline(knots, segments + 1)

    def field(p: Array) -> Array:
        nearest = np.full(p.shape[1], np.inf)
        for start, end in pairwise(path):
            run, offset = _column(end[:3] - start[:3]), p - _column(start[:3])
            t = np.clip((offset * run).sum(axis=0) / (run**2).sum(), 0, 1)
            radius = start[3] + (end[3] - start[3]) * t
            nearest = np.minimum(nearest, _length(offset - run * t) - radius)
        return nearest

    return Sdf(field)


def lofted_solid(sections: ArrayLike, below: float, above: float) -> Sdf:
    """A solid through horizontal superelliptic sections, lowest first, with a dome at each end.

    A section has a height, a half width, the z of its front, of its widest place and of its back,
    and the exponent of its front: 2 is round, and more is squarer. The domes take up the lowest
    `below` and the highest `above` of the height.
    """
    rows = np.asarray(sections, float)
    low, high = rows[0, 0], rows[-1, 0]
    heights = np.linspace(low, high, 600)
    table = CubicSpline(rows[:, 0], rows[:, 1:], bc_type="natural")(heights).T

    def level(x: Array, y: Array, z: Array) -> tuple[Array, Array]:
        width, front, widest, back, power = (np.interp(y, heights, column) for column in table)
        depth = np.where(z > widest, front - widest, widest - back)
        power = np.where(z > widest, power, 2)
        across, ahead = np.abs(x) / width + 1e-9, np.abs(z - widest) / depth
        dome = np.maximum(low + below - y, 0) / below + np.maximum(y - high + above, 0) / above
        reach = np.hypot((across**power + ahead**power) ** (1 / power), dome)
        return reach, np.hypot(across / width, ahead / depth) / reach

    def field(p: Array) -> Array:
        reach, gradient = level(*p)
        rise = level(p[0], p[1] + 1, p[2])[0] - level(p[0], p[1] - 1, p[2])[0]
        return np.asarray((reach - 1) / np.maximum(np.hypot(gradient, rise / 2), 1e-3))

    return Sdf(field)


def _smooth_min(a: Array, b: Array, blend: float) -> Array:
    # A cubic blend keeps curvature continuous, so no ring shows in the highlights.
    overlap = np.maximum(1 - np.abs(a - b) / blend, 0)
    return np.asarray(np.minimum(a, b) - overlap * overlap * overlap * (blend / 6))


def _column(vector: ArrayLike) -> Array:
    return np.asarray(vector, float)[:, None]


def _length(rows: Array) -> Array:
    return np.asarray(np.sqrt(np.einsum("in,in->n", rows, rows)))
