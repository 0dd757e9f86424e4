"""A character, lit and framed before a backdrop."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Final

import numpy as np

from avatar.render.backdrop import Backdrop
from avatar.render.canvas import Canvas
from avatar.render.context import in_context
from avatar.render.framing import bust_matrix, camera_matrix, head_box, head_size
from avatar.render.fxaa import Fxaa
from avatar.render.gl import GL, WHOLE_CANVAS, ShaderProgram, make
from avatar.render.look import Background, Look, Transparent
from avatar.render.renderer import CharacterRenderer
from avatar.rig.animator import Animator
from avatar.rig.character import Character
from avatar.rig.pose import CharacterInstance, Placement, Pose
from perception.reading import Box

# MERGED from avatar.render.scenery:
# What comes before and after the characters in every picture.


class Scenery:
    """The backdrop, and the smoothing of edges. It lasts until `held` closes."""

    def __init__(self, background: Background, held: ExitStack) -> None:
        self._transparent = isinstance(background, Transparent)
        self._backdrop = Backdrop(background, held)
        self._smoother = Fxaa(held, transparent=self._transparent)
        self._rough = Canvas((1, 1))
        held.callback(self._rough.release)

    @contextmanager
    def around(self, canvas: Canvas) -> Iterator[Canvas]:
        """Gives a bound canvas with the backdrop on it, which then covers `canvas`, smoothed."""
        GL.glDisable(GL.GL_BLEND)
        self._rough.resize(canvas.size)
        self._backdrop.draw(self._rough)
        yield self._rough
        self._smoother.draw(self._rough, canvas)
        canvas.transparent = self._transparent


_OUR_OWN: Final = Look()


class Stage:
    """Draws one character. It needs an open context, and lasts until that closes or `release`."""

    @in_context()
    def __init__(self, character: Character, look: Look = _OUR_OWN) -> None:
        self._character, self._look = character, look
        self._puppet = Animator(character)
        with ExitStack() as held:
            self._scenery = Scenery(look.background, held)
            self._figure = CharacterRenderer(character, look, held)
            self._held = held.pop_all()

    @in_context()
    def draw(self, pose: Pose, canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas. It is left bound, with blending, culling and the depth test off.

        Given the time, from any steady clock, hair swings and textures scroll. Without it the
        picture is a still, which owes nothing to those before it.
        """
        stance = self._puppet.evaluate(pose, seconds)
        with self._scenery.around(canvas):
            camera = camera_matrix(self._character, canvas.size, self._look)
            self._figure.draw(stance, camera, seconds)

    def face_box(self, size: tuple[int, int]) -> Box:
        """Where the head rests, in pixels from the top left."""
        camera = camera_matrix(self._character, size, self._look)
        x, y, _, w = (camera @ (*self._character.head_bounds.mean(axis=0), 1)).tolist()
        head = float(camera[1, 1]) * head_size(self._character) / w * size[1] / 2
        return head_box(self._character, (1 + x / w) * size[0] / 2, (1 - y / w) * size[1] / 2, head)

    @in_context()
    def release(self) -> None:
        """Free all that OpenGL holds for this stage, which cannot draw again."""
        self._held.close()


# MERGED from avatar.render.crowd:
# Several characters in one picture, each a bust that fades into what is behind it.

# A bust's frame, in heights of the head from its centre.
_BESIDE, _ABOVE, _BELOW = 1.15, 0.8, 0.95
_FADING: Final = 0.3

_VEIL: Final = """
uniform sampler2D behind;
uniform vec4 mapping;
uniform vec3 fade;
layout(location = 0, index = 0) out vec4 pixel;
layout(location = 0, index = 1) out vec4 share;

void main() {
    vec2 place = gl_FragCoord.xy * mapping.xy + mapping.zw;
    pixel = texelFetch(behind, ivec2(place * textureSize(behind, 0)), 0);
    share = vec4(1.0 - fade.z * smoothstep(fade.x, fade.y, gl_FragCoord.y));
}
"""


class CrowdStage:
    """Draws roles with the characters in `cast`. It lasts until its context closes or `release`."""

    @in_context()
    def __init__(self, cast: Sequence[Character], look: Look) -> None:
        self._cast, self._look = cast, look
        self._puppets: dict[tuple[int, int], Animator] = {}
        with ExitStack() as held:
            self._scenery = Scenery(look.background, held)
            self._figures = [CharacterRenderer(character, look, held) for character in cast]
            self._behind = Canvas((1, 1))
            held.callback(self._behind.release)
            self._veil = ShaderProgram(WHOLE_CANVAS, _VEIL)
            held.callback(self._veil.release)
            self._no_vertices = make("VertexArrays", held)
            self._held = held.pop_all()

    @in_context()
    def draw(
        self, roles: Sequence[CharacterInstance], canvas: Canvas, seconds: float | None = None
    ) -> None:
        """Cover the canvas as `Stage.draw` does. A larger head is nearer."""
        kept = self._puppets
        self._puppets = {
            key: kept.get(key) or Animator(self._cast[key[1]]) for key in (r[:2] for r in roles)
        }
        self._behind.resize(canvas.size)
        with self._scenery.around(canvas) as rough:
            GL.glEnable(GL.GL_SCISSOR_TEST)
            for role in sorted(roles, key=lambda role: role.placement.height):
                self._draw_one(role, rough, seconds)
            GL.glDisable(GL.GL_SCISSOR_TEST)

    def face_box(self, role: CharacterInstance, size: tuple[int, int]) -> Box:
        """Where a role's head is, in pixels from the top left."""
        x, y, head = self._in_pixels(role.placement, size)
        return head_box(self._cast[role.character], x, size[1] - y, head)

    @in_context()
    def release(self) -> None:
        """Free all that OpenGL holds for it."""
        self._held.close()

    def _in_pixels(self, spot: Placement, size: tuple[int, int]) -> tuple[float, float, float]:
        """A head's centre, from the bottom left, and its height. It is kept in the picture."""
        (width, height), (right, up) = size, self._look.offset
        head = spot.height * math.sqrt(width * height) * self._look.zoom
        x = min(width - 0.3 * head, max(0.3 * head, spot.x * width))
        y = min(height - 0.58 * head, max(0.5 * head, (1 - spot.y) * height))
        return x + right * width, y + up * height, head

    def _draw_one(self, role: CharacterInstance, rough: Canvas, seconds: float | None) -> None:
        x, y, head = self._in_pixels(role.placement, rough.size)
        left, bottom = round(x - _BESIDE * head), round(y - _BELOW * head)
        across, up = math.ceil(2 * _BESIDE * head), math.ceil((_ABOVE + _BELOW) * head)
        hem = math.ceil(_FADING * head)
        veiled = left, bottom, across, hem if role.opacity == 1 else up
        GL.glScissor(*veiled)
        rough.copy_to(self._behind)

        rough.bind()
        GL.glViewport(left, bottom, across, up)
        GL.glScissor(left, bottom, across, up)
        edges = (np.array([left, left + across, bottom, bottom + up]) - (x, x, y, y)) / head
        stance = self._puppets[role[:2]].evaluate(role.pose, seconds)
        self._figures[role.character].draw(
            stance, bust_matrix(self._cast[role.character], *edges), seconds
        )

        GL.glScissor(*veiled)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._behind.texture)
        fade = bottom, bottom + hem, role.opacity
        self._veil.use(behind=0, mapping=self._behind.mapping, fade=fade)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC1_ALPHA, GL.GL_ONE_MINUS_SRC1_ALPHA)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glDisable(GL.GL_BLEND)
