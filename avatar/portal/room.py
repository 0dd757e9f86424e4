"""The room behind the virtual window, with the character at a counter in it.

Its lighting is baked into vertex colours, so that software OpenGL only has to fill triangles.
Coordinates are those of `furniture`.
"""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Final

import numpy as np

from avatar.cameraman.camera import Doubles
from avatar.portal import furniture
from avatar.portal.furniture import BACK, CEILING, FLOOR, PENDANTS, SIDE, GridPatch
from avatar.portal.projection import off_axis_projection, translation_matrix
from avatar.render.canvas import Canvas
from avatar.render.framing import head_size
from avatar.render.fxaa import Fxaa
from avatar.render.gl import GL
from avatar.render.look import Look
from avatar.render.renderer import CharacterRenderer
from avatar.render.static_mesh import StaticMesh, grid_triangles, vertex_colour_program
from avatar.rig.animator import Animator
from avatar.rig.character import Character
from avatar.rig.geometry import vertex_normals
from avatar.rig.pose import Pose
from perception.reading import Floats

_WARM, _DUSK = np.array([1.0, 0.78, 0.52]), np.array([0.9, 0.62, 0.6])
_AMBIENT: Final = np.array([0.2, 0.21, 0.26])
_POINT_LIGHTS: Final = (
    *(((x, y - 0.06, z), 0.5 * _WARM) for x, y, z in PENDANTS),
    ((-0.5, 0.3, BACK + 0.35), 0.25 * _DUSK),
    ((0.5, 0.3, BACK + 0.35), 0.25 * _DUSK),
    # On the viewer's side, where the character's key light is.
    ((-0.9, 0.8, 0.9), 1.7 * np.array([1.0, 0.93, 0.85])),
)
_GAMMA: Final = 2.2

_HEAD_SIZE: Final = 0.43
# In head heights: how much of the body shows above the counter, below the head's centre, and how
# much more is kept hidden, for a viewer who looks down over it.
_SHOWN, _HIDDEN = 1.05, 0.32


class PortalRoom:
    """It needs an open context, and lasts until `stack` closes. `head` is the head's position."""

    def __init__(self, character: Character, stack: ExitStack) -> None:
        self._animator = Animator(character)
        self._renderer = CharacterRenderer(character, Look(), stack)
        self._model = _model_matrix(character)
        self.head: Doubles = (self._model @ (*character.head_bounds.mean(axis=0), 1))[:3]
        self._program = vertex_colour_program(stack)
        self._background = _baked_mesh(furniture.background(), stack)
        self._foreground = _baked_mesh(furniture.foreground(), stack)
        self._window_stack = stack.enter_context(ExitStack())
        self._window_frame: StaticMesh | None = None
        self._fxaa = Fxaa(stack, transparent=False)

    def draw(self, eye: Doubles, pose: Pose, canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas with the off-axis projection from `eye`, in heights of the screen."""
        aspect, target = canvas.size[0] / canvas.size[1], self._fxaa.source
        if self._window_frame is None or target.size != canvas.size:
            self._window_stack.close()
            self._window_frame = _baked_mesh(furniture.window_frame(aspect), self._window_stack)
            target.resize(canvas.size)
        camera = off_axis_projection(eye, aspect)
        target.bind()
        GL.glClearColor(0.05, 0.04, 0.05, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        self._draw_meshes(camera, self._background)
        self._renderer.draw(self._animator.evaluate(pose, seconds), camera @ self._model, seconds)
        self._draw_meshes(camera, self._window_frame, self._foreground)
        self._fxaa.resolve(canvas)

    def _draw_meshes(self, camera: Floats, *meshes: StaticMesh) -> None:
        self._program.use(camera=camera)
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glEnable(GL.GL_CULL_FACE)
        for mesh in meshes:
            mesh.draw()
        GL.glDisable(GL.GL_DEPTH_TEST)
        GL.glDisable(GL.GL_CULL_FACE)


def _model_matrix(character: Character) -> Floats:
    """From the character's world to the room: just behind the counter, which hides a bust's cut."""
    centre, scale = character.head_bounds.mean(axis=0), _HEAD_SIZE / head_size(character)
    below = (centre[1] - character.bounds[0, 1]) * scale / _HEAD_SIZE
    above = _HEAD_SIZE * max(0.5, min(_SHOWN, below - _HIDDEN))
    position = 0, furniture.COUNTER_TOP + above, furniture.COUNTER_BACK - 0.12 * _HEAD_SIZE
    return translation_matrix(np.array(position) - scale * centre, scale)


def _baked_mesh(geometry: Iterable[GridPatch], stack: ExitStack) -> StaticMesh:
    """One mesh of all the patches, with their lighting in its vertex colours."""
    patches = list(geometry)
    counts = [patch.points[..., 0].size for patch in patches]
    starts = np.cumsum([0, *counts[:-1]])
    grids = (grid_triangles(*patch.points.shape[:2]) for patch in patches)
    triangles = np.concatenate([grid + start for grid, start in zip(grids, starts, strict=True)])
    points = np.concatenate([patch.points.reshape(-1, 3) for patch in patches])
    albedos = (np.broadcast_to(patch.colour, patch.points.shape) for patch in patches)
    colours = np.concatenate([albedo.reshape(-1, 3) for albedo in albedos])
    lit = np.repeat([not patch.emissive for patch in patches], counts)
    boxes = [patch.occluder for patch in patches if patch.occluder is not None]
    light = _irradiance(points[lit], vertex_normals(points, triangles)[lit].astype(float), boxes)
    # Exponential tone mapping.
    colours[lit] = (-np.expm1(-1.25 * light * colours[lit] ** _GAMMA)) ** (1 / _GAMMA)
    return StaticMesh(np.column_stack([points, colours]), triangles, stack)


def _irradiance(points: Doubles, normals: Doubles, boxes: Sequence[Doubles]) -> Doubles:
    """The ambient and Lambertian light at each point, with shadows from the boxes."""
    out = points + 0.3 * normals
    gaps = np.minimum(out - (-SIDE, FLOOR, BACK), (SIDE, CEILING, 9) - out).clip(0, 0.3) / 0.3
    # Ambient occlusion, from the distance to the walls.
    light = _AMBIENT * (0.45 + 0.55 * np.sqrt(gaps)).prod(axis=1, keepdims=True)
    for position, colour in _POINT_LIGHTS:
        rays = position - points
        squared = (rays**2).sum(axis=1)
        cosine = ((rays * normals).sum(axis=1) / np.sqrt(squared)).clip(0)
        # The lampshades direct most of the light down.
        beam = 0.25 + 0.75 * (0.5 + 2 * rays[:, 1] / np.sqrt(squared)).clip(0, 1)
        visibility = _visibility(points + 0.004 * normals, rays, boxes)
        light = light + np.outer(cosine * beam * visibility / (0.25 + squared), colour)
    return np.asarray(light)


def _visibility(starts: Doubles, rays: Doubles, boxes: Sequence[Doubles]) -> Doubles:
    """Shadow rays, by the slab test. One that only clips a box is dimmed, which softens shadows."""
    visibility, origins = np.ones(len(starts)), starts.T.copy()
    inverse, lengths = 1 / (rays.T.copy() + 1e-9), np.linalg.norm(rays, axis=1)
    for box in boxes:
        low, high = (box[..., None] - origins) * inverse
        enters = np.minimum(low, high).max(axis=0).clip(0)
        leaves = np.maximum(low, high).min(axis=0).clip(max=1)
        visibility *= 1 - ((leaves - enters) * lengths / 0.04).clip(0, 1)
    return visibility
