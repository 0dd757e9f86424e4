"""Pictures of a right hand in any pose: MakeHuman's (CC0), skinned to the kinematic model."""

import json
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.spatial.transform import Rotation

from avatar.render.canvas import Canvas
from avatar.render.context import in_context, open_context
from avatar.render.gl import GL
from avatar.render.static_mesh import StaticMesh, vertex_colour_program
from perception.geometry import Matrix
from perception.hand_model import (
    BASE_AXES,
    BASES,
    CHAINS,
    INDEX,
    LITTLE,
    MIDDLE,
    WRIST,
    hand_points,
    segment_axes,
)
from perception.names import Side
from perception.reading import Floats, Picture
from workshop.data import data_path
from workshop.faces.backdrops import random_room, value_noise
from workshop.faces.heads import read_obj
from workshop.faces.imaging import CameraModel, composite, random_lighting
from workshop.faces.textures import tone_colour
from workshop.london import london_subjects, training_numbers

_SIZE: Final = 176
_PALM, _FOREARM = 15, 16
"""The bones after the digits' segments."""


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-12))


def _frames(along: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """Rotations whose Y is `along`, and whose Z is as near to `towards` as it can be."""
    x, y = _unit(np.cross(along, towards)), _unit(along)
    return np.stack([x, y, np.cross(x, y)], axis=-1)


def _makehuman_arm() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The vertices and quads of a hand and forearm, and its landmarks, in the hand's space."""
    folder = data_path("heads/makehuman-faceunits")
    vertices, groups = read_obj(folder / "base.obj")
    spans = json.loads((folder / "basemesh_vertex_groups.json").read_text(encoding="utf-8"))
    names = ["hand", *(f"finger-{d}-{j}" for d in range(1, 6) for j in range(1, 5))]
    joints = np.array([vertices[a : b + 1].mean(axis=0) for ((a, b),) in (
        spans[f"joint-r-{name}"] for name in names
    )])  # fmt: skip
    along, across = joints[BASES[MIDDLE]] - joints[WRIST], joints[BASES[[INDEX, LITTLE]]]
    axes = _frames(along, np.cross(across[0] - across[1], along)) / 10
    vertices, joints = (vertices - joints[WRIST]) @ axes, (joints - joints[WRIST]) @ axes
    # MakeHuman's digits start at the webs. A real one turns about a joint inside the palm.
    joints[BASES] -= 0.009 * _unit(joints[CHAINS[:, 1]] - joints[BASES])
    near = (np.hypot(*vertices[:, ::2].T) < 0.13) & (np.abs(vertices[:, 1]) < 0.21)
    used, quads = np.unique(groups["body"][near[groups["body"]].all(axis=1)], return_inverse=True)
    return vertices[used], quads.reshape(-1, 4), joints


class HandMesh:
    """A right hand and forearm in the hand's space, with linear blend skinning."""

    def __init__(self) -> None:
        vertices, self.quads, joints = _makehuman_arm()
        corners = self.quads.ravel(), np.arange(self.quads.size) // 4
        self._incidence = sparse.csr_array((np.ones(self.quads.size), corners))
        self.triangles = self.quads[:, [0, 1, 2, 0, 2, 3]]
        starts, bones = joints[CHAINS[:, :3]], np.diff(joints[CHAINS], axis=1)
        axes = _frames(bones, BASE_AXES[:, None, :, 2]).reshape(-1, 3, 3)
        lengths = np.linalg.norm(bones, axis=-1).ravel()
        local = (vertices - starts.reshape(-1, 1, 3)) @ axes
        beyond = local[..., 1] - local[..., 1].clip(0, lengths[:, None])
        distances = np.hypot(np.hypot(local[..., 0], local[..., 2]), beyond)
        palm = np.linspace((-0.015, 0.005, 0), joints[BASES[INDEX:]] - (0, 0.004, 0), 12)
        to_palm = np.linalg.norm(vertices - palm.reshape(-1, 1, 3), axis=-1).min(axis=0)
        nearest = np.vstack([distances, to_palm]).argmin(axis=0)
        weights = np.eye(_FOREARM + 1)[np.where(vertices[:, 1] < 0, _FOREARM, nearest)]
        for _ in range(2):
            weights = self._incidence @ (self._incidence.T @ weights)
            weights /= weights.sum(axis=1, keepdims=True)
        local[..., 1] /= lengths[:, None]
        local = np.concatenate([local, [vertices] * 2]).transpose(1, 0, 2)
        homogeneous = np.dstack([local, np.ones_like(weights)]) * weights[..., None]
        self._skin = homogeneous.reshape(len(vertices), -1).astype(np.float32)

        normals = self.normals(vertices)
        backs = -(normals @ axes[..., 2].T)
        last = np.s_[:, 2:_PALM:3]
        self._nails = (weights[last] * (backs[last] > 0.6) * (local[last][..., 1] > 0.5)).sum(1)
        self._palmar = (
            weights[:, _PALM] * normals[:, 2] - (weights[:, :_PALM] * backs).sum(1)
        ).clip(0)
        to_joints = np.linalg.norm(vertices - joints[CHAINS[:, 1:3]].reshape(-1, 1, 3), axis=-1)
        self._creases = to_joints.min(axis=0) < 0.0105
        self._heights = vertices[:, 1]

    def posed(
        self, angles: Floats, forearm: Matrix, lengths: ArrayLike = 1.0, girth: float = 1.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Vertices and landmarks. `lengths` scales each digit, and `forearm` is a rotation."""
        points, axes = hand_points(angles, Side.RIGHT), girth * segment_axes(angles, Side.RIGHT)
        axes[..., 1] = np.diff(points[CHAINS], axis=1) * np.reshape(lengths, (-1, 1, 1))
        points[CHAINS[:, 1:]] = points[BASES, None] + axes[..., 1].cumsum(axis=1)
        transforms = np.zeros((_FOREARM + 1, 4, 3), np.float32)
        transforms[:_PALM, :3] = axes.reshape(-1, 3, 3).mT
        transforms[:_PALM, 3] = points[CHAINS[:, :3]].reshape(-1, 3)
        transforms[_PALM, :3], transforms[_FOREARM, :3] = np.diag([0.95, 1.02, girth]), forearm.T
        return self._skin @ transforms.reshape(-1, 3), points

    def normals(self, vertices: np.ndarray) -> np.ndarray:
        a, b, c, d = vertices[self.quads.T]
        return _unit(self._incidence @ np.cross(c - a, d - b))

    def albedo(
        self, skin: np.ndarray, sleeve: np.ndarray, cuff: float, varnish: np.ndarray | None = None
    ) -> np.ndarray:
        """Each vertex's colour. The sleeve ends `cuff` metres before the wrist."""
        pale = (skin + tone_colour(0.15)) / 2
        colours = skin + self._palmar[:, None] * (pale - skin)
        colours[self._creases] *= (0.92, 0.91, 0.95)
        nail = pale * (1.2, 1.1, 1.1) if varnish is None else varnish
        colours += self._nails[:, None] * (nail - colours)
        colours[self._heights < -cuff] = sleeve
        return np.asarray(colours)


def light_reaching(
    vertices: np.ndarray, normals: np.ndarray, points: np.ndarray, key: Floats
) -> tuple[np.ndarray, np.ndarray]:
    """How much of the light from `key`, and of that from all round, reaches each vertex."""
    joints = points[CHAINS]
    middles = (joints[:, 1:] + joints[:, :-1]) / 2
    spheres = np.vstack([points, *middles, points[BASES] * 0.7, points[BASES] * 0.4])
    # Three matrix products give each sphere's distance, height and bearing from each vertex.
    spheres, at = spheres.astype(np.float32), vertices.astype(np.float32)
    squared = (at**2).sum(1)[:, None] + (spheres**2).sum(1) - 2 * at @ spheres.T + 1e-6
    above = normals @ spheres.T - (normals * at).sum(1)[:, None]
    ahead = spheres @ key - (at @ key)[:, None]
    around = np.exp(-(0.008**2 * above.clip(0) / (squared * np.sqrt(squared))).sum(axis=1))
    cover = ((ahead > 0.008) & (above > 0)) * (1.2 - (squared - ahead**2) / 0.011**2).clip(0, 1)
    return 1 - cover.max(axis=1), around


class HandRenderer:
    """Draws hands, with shadows and ambient occlusion from spheres along the bones."""

    @in_context()
    def __init__(self) -> None:
        self._mesh = HandMesh()
        self._canvas, self._stack = Canvas((_SIZE, _SIZE)), ExitStack()
        self._program = vertex_colour_program(self._stack)

    def photograph(
        self, rng: np.random.Generator, angles: Floats, rotation: Matrix
    ) -> tuple[Picture, Floats]:
        """A random person's hand through a random camera, and its true landmarks in pixels."""
        forearm = Rotation.from_rotvec(rng.normal(0, (25, 10, 14)), degrees=True).as_matrix()
        # Anything from a child's stubby hand to a long, thin one.
        lengths, width = rng.normal(rng.uniform(0.86, 1.04), 0.02, 5), rng.uniform(0.95, 1.2)
        vertices, points = self._mesh.posed(angles, forearm, lengths, rng.uniform(0.95, 1.3))
        rotation = rotation * (width, 1, 1)
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        vertices, points = (vertices - centre) @ rotation.T, (points - centre) @ rotation.T
        colours = self._shaded(rng, vertices, points)
        distance, span = (
            rng.uniform(0.3, 1.2),
            0.95 * max(np.ptp(points[:, :2], axis=0).max(), 0.09),
        )
        for each in (vertices, points):
            each[:, :2] /= span * (1 - each[:, 2:] / distance)
        layer = self._draw(np.column_stack([vertices * (1, 1, -1), colours]))
        mottling = 1 + 0.03 * value_noise(rng, (_SIZE, _SIZE), (rng.integers(8, 70),) * 2)
        layer[..., :3] = (layer[..., :3] * mottling[..., None]).clip(0, 255)
        scene = composite(_backdrop(rng), layer)
        if rng.random() < 0.12:
            scene = cv2.blur(scene, rng.permutation([1, rng.integers(3, 12)]).tolist())
        # Where a hand can barely be seen, the network's answers teach nothing.
        camera = CameraModel.random(rng)
        camera = replace(camera, scale=max(camera.scale, 0.6), gain=max(camera.gain, 0.8))
        image = camera.capture(rng, scene)
        pixels = ((points * (1, -1, 0) + 1) * len(image) / 2).astype(np.float32)
        if rng.random() < 0.1:  # partly below the picture
            image = image[: int(pixels[:, 1].max() - rng.uniform(0, 0.35) * np.ptp(pixels[:, 1]))]
        return image, pixels

    def _shaded(
        self, rng: np.random.Generator, vertices: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        skin = tone_colour(rng.beta(1.2, 2)) * rng.normal(1, 0.03, 3)
        sleeve, varnish = rng.random() * rng.uniform(0.5, 1, 3), rng.random(3)
        albedo = self._mesh.albedo(
            skin, sleeve, rng.uniform(0.01, 0.2), varnish if rng.random() < 0.15 else None
        )
        light, normals = random_lighting(rng), self._mesh.normals(vertices).astype(np.float32)
        direct, around = light_reaching(vertices, normals, points, light.key)
        key = (normals @ light.key + 0.15).clip(0) * direct
        fill = np.outer((normals @ light.fill + 0.3).clip(0), light.fill_colour) + light.ambient
        shine = (
            rng.uniform(0, 0.1)
            * key
            * (normals @ _unit(np.add(light.key, (0, 0, 1)))).clip(0) ** 16
        )
        lit = np.outer(key, light.key_colour) + around[:, None] ** (1.2, 1.1, 0.8) * fill
        return np.asarray(np.sqrt(albedo**2 * lit + shine[:, None]))

    @in_context()
    def _draw(self, vertices: np.ndarray) -> Picture:
        self._canvas.bind()
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glClearColor(0, 0, 0, 0)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        self._program.use(camera=np.eye(4, dtype=np.float32))
        with ExitStack() as stack:
            StaticMesh(vertices, self._mesh.triangles, stack).draw()
        return self._canvas.read_rgba()


@cache
def open_hand_renderer() -> HandRenderer:
    """This process's offscreen renderer."""
    open_context((_SIZE, _SIZE), visible=False)
    return HandRenderer()


@cache
def _portraits() -> list[Picture]:
    return [london_subjects()[number].photo(smiling=False) for number in training_numbers()]


def _backdrop(rng: np.random.Generator) -> Picture:
    """A room, or part of a person: hands are often in front of a face or a shirt."""
    if rng.random() < 0.85:
        return random_room(rng, (_SIZE, _SIZE))
    photo = _portraits()[rng.integers(len(_portraits()))]
    top, left = rng.integers(len(photo) - 2 * _SIZE, size=2)
    return np.rot90(photo[top::2, left::2][:_SIZE, :_SIZE], rng.integers(4)).copy()
