"""Several characters in one picture, each a bust that fades into what is behind it."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Final

import numpy as np

from avatar.render.canvas import Canvas
from avatar.render.context import in_context
from avatar.render.figure import Figure
from avatar.render.framing import bust_matrix, head_box
from avatar.render.gl import GL, make
from avatar.render.look import Look
from avatar.render.program import WHOLE_CANVAS, Program
from avatar.render.scenery import Scenery
from avatar.rig.character import Character
from avatar.rig.placing import Role, Spot
from avatar.rig.puppet import Puppet
from perception.reading import Box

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


class Crowd:
    """Draws roles with the characters in `cast`. It lasts until its context closes or `release`."""

    @in_context()
    def __init__(self, cast: Sequence[Character], look: Look) -> None:
        self._cast, self._look = cast, look
        self._puppets: dict[tuple[int, int], Puppet] = {}
        with ExitStack() as held:
            self._scenery = Scenery(look.background, held)
            self._figures = [Figure(character, look, held) for character in cast]
            self._behind = Canvas((1, 1))
            held.callback(self._behind.release)
            self._veil = Program(WHOLE_CANVAS, _VEIL)
            held.callback(self._veil.release)
            self._no_vertices = make("VertexArrays", held)
            self._held = held.pop_all()

    @in_context()
    def draw(self, roles: Sequence[Role], canvas: Canvas, seconds: float | None = None) -> None:
        """Cover the canvas as `Stage.draw` does. A larger head is nearer."""
        kept = self._puppets
        self._puppets = {
            key: kept.get(key) or Puppet(self._cast[key[1]]) for key in (r[:2] for r in roles)
        }
        self._behind.resize(canvas.size)
        with self._scenery.around(canvas) as rough:
            GL.glEnable(GL.GL_SCISSOR_TEST)
            for role in sorted(roles, key=lambda role: role.spot.height):
                self._draw_one(role, rough, seconds)
            GL.glDisable(GL.GL_SCISSOR_TEST)

    def face_box(self, role: Role, size: tuple[int, int]) -> Box:
        """Where a role's head is, in pixels from the top left."""
        x, y, head = self._in_pixels(role.spot, size)
        return head_box(self._cast[role.part], x, size[1] - y, head)

    @in_context()
    def release(self) -> None:
        """Free all that OpenGL holds for it."""
        self._held.close()

    def _in_pixels(self, spot: Spot, size: tuple[int, int]) -> tuple[float, float, float]:
        """A head's centre, from the bottom left, and its height. It is kept in the picture."""
        (width, height), (right, up) = size, self._look.offset
        head = spot.height * math.sqrt(width * height) * self._look.zoom
        x = min(width - 0.3 * head, max(0.3 * head, spot.x * width))
        y = min(height - 0.58 * head, max(0.5 * head, (1 - spot.y) * height))
        return x + right * width, y + up * height, head

    def _draw_one(self, role: Role, rough: Canvas, seconds: float | None) -> None:
        x, y, head = self._in_pixels(role.spot, rough.size)
        left, bottom = round(x - _BESIDE * head), round(y - _BELOW * head)
        across, up = math.ceil(2 * _BESIDE * head), math.ceil((_ABOVE + _BELOW) * head)
        hem = math.ceil(_FADING * head)
        veiled = left, bottom, across, hem if role.presence == 1 else up
        GL.glScissor(*veiled)
        rough.copy_to(self._behind)

        rough.bind()
        GL.glViewport(left, bottom, across, up)
        GL.glScissor(left, bottom, across, up)
        edges = (np.array([left, left + across, bottom, bottom + up]) - (x, x, y, y)) / head
        stance = self._puppets[role[:2]].stance(role.pose, seconds)
        self._figures[role.part].draw(stance, bust_matrix(self._cast[role.part], *edges), seconds)

        GL.glScissor(*veiled)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._behind.texture)
        fade = bottom, bottom + hem, role.presence
        self._veil.use(behind=0, mapping=self._behind.mapping, fade=fade)
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_SRC1_ALPHA, GL.GL_ONE_MINUS_SRC1_ALPHA)
        GL.glBindVertexArray(self._no_vertices)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glDisable(GL.GL_BLEND)
