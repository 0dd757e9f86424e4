"""A room behind the glass, with the character at a counter in it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import Final

import numpy as np
from numpy.typing import NDArray

from avatar.cameraman.camera import Doubles
from avatar.portal import furniture
from avatar.portal.furniture import BACK, CEILING, FLOOR, PENDANTS, SIDE, GridPatch
from avatar.portal.projection import off_axis_projection, translation_matrix
from avatar.render.canvas import Canvas
from avatar.render.framing import head_size
from avatar.render.fxaa import Fxaa
from avatar.render.gl import GL, ShaderProgram
from avatar.render.look import Look
from avatar.render.renderer import CharacterRenderer
from avatar.render.static_mesh import VERTEX, StaticMesh, grid_triangles
from avatar.rig.animator import Animator
from avatar.rig.character import Character
from avatar.rig.geometry import vertex_normals
from avatar.rig.pose import Pose
from perception.reading import Floats

# MERGED from avatar.render.outlook.lighting:
# The room's light, worked out once for every vertex, so that drawing only has to fill.

_WARM, _DUSK = np.array([1.0, 0.78, 0.52]), np.array([0.9, 0.62, 0.6])
_AMBIENT: Final = np.array([0.2, 0.21, 0.26])
_LAMPS: Final = (
    *(((x, y - 0.06, z), 0.5 * _WARM) for x, y, z in PENDANTS),
    ((-0.5, 0.3, BACK + 0.35), 0.25 * _DUSK),
    ((0.5, 0.3, BACK + 0.35), 0.25 * _DUSK),
    # On the viewer's side, where the character's key light is.
    ((-0.9, 0.8, 0.9), 1.7 * np.array([1.0, 0.93, 0.85])),
)
_GAMMA: Final = 2.2


def baked(patches: Sequence[GridPatch]) -> tuple[Doubles, NDArray[np.intp]]:
    """Vertices, each a place and an sRGB colour, and their triangles."""
    counts = [patch.points[..., 0].size for patch in patches]
    starts = np.cumsum([0, *counts[:-1]])
    grids = (grid_triangles(*patch.points.shape[:2]) for patch in patches)
    triangles = np.concatenate([grid + start for grid, start in zip(grids, starts, strict=True)])
    points = np.concatenate([patch.points.reshape(-1, 3) for patch in patches])
    paints = [np.broadcast_to(patch.colour, patch.points.shape).reshape(-1, 3) for patch in patches]
    colours, lit = np.concatenate(paints), np.repeat([not p.glows for p in patches], counts)
    boxes = [patch.shade for patch in patches if patch.shade is not None]
    light = _light(points[lit], vertex_normals(points, triangles)[lit].astype(float), boxes)
    # Bright spots roll off, as on film.
    colours[lit] = (-np.expm1(-1.25 * light * colours[lit] ** _GAMMA)) ** (1 / _GAMMA)
    return np.column_stack([points, colours]), triangles


def _light(points: Doubles, normals: Doubles, boxes: Sequence[Doubles]) -> Doubles:
    out = points + 0.3 * normals
    gaps = np.minimum(out - (-SIDE, FLOOR, BACK), (SIDE, CEILING, 9) - out).clip(0, 0.3) / 0.3
    # Less light finds its way into corners.
    light = _AMBIENT * (0.45 + 0.55 * np.sqrt(gaps)).prod(axis=1, keepdims=True)
    for place, colour in _LAMPS:
        rays = place - points
        squared = (rays**2).sum(axis=1)
        facing = ((rays * normals).sum(axis=1) / np.sqrt(squared)).clip(0)
        # The shades throw most of it down.
        cast = 0.25 + 0.75 * (0.5 + 2 * rays[:, 1] / np.sqrt(squared)).clip(0, 1)
        clear = _clear(points + 0.004 * normals, rays, boxes)
        light = light + np.outer(facing * cast * clear / (0.25 + squared), colour)
    return np.asarray(light)


def _clear(starts: Doubles, rays: Doubles, boxes: Sequence[Doubles]) -> Doubles:
    """How much of each ray gets by. One that only clips a box is dimmed, which softens shadows."""
    clear, origins = np.ones(len(starts)), starts.T.copy()
    inverse, lengths = 1 / (rays.T.copy() + 1e-9), np.linalg.norm(rays, axis=1)
    for box in boxes:
        low, high = (box[..., None] - origins) * inverse
        enters = np.minimum(low, high).max(axis=0).clip(0)
        leaves = np.maximum(low, high).min(axis=0).clip(max=1)
        clear *= 1 - ((leaves - enters) * lengths / 0.04).clip(0, 1)
    return clear


_FRAGMENT: Final = """
in vec3 carried;
out vec4 pixel;

void main() {
    pixel = vec4(carried, 1);
}
"""

_HEAD: Final = 0.43
# In heads: how much of the figure shows above the counter, below the head's middle, and how much
# more is kept hidden, for a viewer who looks down over it.
_SHOWN, _HIDDEN = 1.05, 0.32


class PortalRoom:
    """It needs an open context, and lasts until `held` closes. `head` is the character's place."""

    def __init__(self, character: Character, held: ExitStack) -> None:
        self._puppet, self._figure = Animator(character), CharacterRenderer(character, Look(), held)
        self._placing = _placing(character)
        self.head: Doubles = (self._placing @ (*character.head_bounds.mean(axis=0), 1))[:3]
        self._program = ShaderProgram(VERTEX, _FRAGMENT)
        held.callback(self._program.release)
        self._behind = _surface(furniture.behind_sitter(), held)
        self._before = _surface(furniture.before_sitter(), held)
        self._framing = held.enter_context(ExitStack())
        self._frame: StaticMesh | None = None
        self._smoother, self._rough = Fxaa(held, transparent=False), Canvas((1, 1))
        held.callback(self._rough.release)

    def draw(self, eye: Doubles, pose: Pose, canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas with what is seen from `eye`, in heights of the glass."""
        aspect = canvas.size[0] / canvas.size[1]
        if self._frame is None or self._rough.size != canvas.size:
            self._framing.close()
            self._frame = _surface(furniture.frame(aspect), self._framing)
            self._rough.resize(canvas.size)
        camera = off_axis_projection(eye, aspect)
        self._rough.bind()
        GL.glClearColor(0.05, 0.04, 0.05, 1)
        GL.glClear(GL.GL_COLOR_BUFFER_BIT | GL.GL_DEPTH_BUFFER_BIT)
        self._fill(camera, self._behind)
        self._figure.draw(self._puppet.evaluate(pose, seconds), camera @ self._placing, seconds)
        self._fill(camera, self._frame, self._before)
        self._smoother.draw(self._rough, canvas)

    def _fill(self, camera: Floats, *surfaces: StaticMesh) -> None:
        self._program.use(camera=camera)
        for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE):
            GL.glEnable(capability)
        for surface in surfaces:
            surface.draw()
        for capability in (GL.GL_DEPTH_TEST, GL.GL_CULL_FACE):
            GL.glDisable(capability)


def _surface(patches: Iterable[GridPatch], held: ExitStack) -> StaticMesh:
    return StaticMesh(*baked(list(patches)), held)


def _placing(character: Character) -> Floats:
    """From the character's world to the room: just behind the counter, which hides a bust's cut."""
    middle, scale = character.head_bounds.mean(axis=0), _HEAD / head_size(character)
    below = (middle[1] - character.bounds[0, 1]) * scale / _HEAD
    above = _HEAD * max(0.5, min(_SHOWN, below - _HIDDEN))
    place = np.array([0, furniture.DESK_TOP + above, furniture.DESK_BACK - 0.12 * _HEAD])
    return translation_matrix(place - scale * middle, scale)
