"""Laying cards on the canvas."""

from avatar.render.canvas import Canvas
from avatar.render.gl import GL, ShaderProgram
from avatar.render.overlays.card import Card

_VERTEX = """
uniform vec4 edges;
out vec2 place;
void main() {
    place = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(mix(edges.xy, edges.zw, place), 0.0, 1.0);
}
"""
_FRAGMENT = """
uniform sampler2D card;
in vec2 place;
out vec4 colour;
void main() { colour = texture(card, place).bgra; }
"""


class Compositor:
    """Draws cards pixel for pixel. It needs an open context, and lasts as long as that does."""

    def __init__(self) -> None:
        self._program = ShaderProgram(_VERTEX, _FRAGMENT)
        self._corners = GL.glGenVertexArrays(1)
        self._textures: dict[str, int] = {}
        self._held: dict[str, Card] = {}

    def draw(self, name: str, card: Card, left: int, top: int, canvas: Canvas) -> None:
        """Draw at pixels from the top left. Each `name` has its own texture, so none waits."""
        canvas.bind()
        GL.glActiveTexture(GL.GL_TEXTURE0)
        self._load(name, card)
        (down, across), (width, height) = card.pixels.shape[:2], canvas.size
        x, y = 2 * left / width - 1, 1 - 2 * top / height
        self._program.use(card=0, edges=(x, y, x + 2 * across / width, y - 2 * down / height))
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
        GL.glBindVertexArray(self._corners)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
        GL.glDisable(GL.GL_BLEND)

    def _load(self, name: str, card: Card) -> None:
        if name not in self._textures:
            self._textures[name] = int(GL.glGenTextures(1))
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._textures[name])
        held, self._held[name] = self._held.get(name), card
        if held is card:
            return
        down, across = card.pixels.shape[:2]
        content = (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, card.pixels)
        if held and held.pixels.shape == card.pixels.shape:
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, across, down, *content)
            return
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, across, down, 0, *content)
        for sampling in (GL.GL_TEXTURE_MIN_FILTER, GL.GL_TEXTURE_MAG_FILTER):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, sampling, GL.GL_NEAREST)
