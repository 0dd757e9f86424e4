"""Alpha compositing of cards onto a canvas."""

from contextlib import ExitStack

from avatar.render.canvas import Canvas
from avatar.render.gl import GL, QuadPass, create_texture, upload_texture
from avatar.render.overlays.card import Card

_VERTEX = """
uniform vec4 edges;
out vec2 uv;
void main() {
    uv = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(mix(edges.xy, edges.zw, uv), 0.0, 1.0);
}
"""
_FRAGMENT = """
uniform sampler2D card;
in vec2 uv;
out vec4 colour;
void main() { colour = texture(card, uv).bgra; }
"""


class Compositor:
    """Draws cards pixel for pixel. It needs an open context, and lasts as long as that does."""

    def __init__(self) -> None:
        # It is never closed: closing the context frees everything in it.
        self._stack = ExitStack()
        self._quad = QuadPass(_FRAGMENT, self._stack, _VERTEX)
        self._textures: dict[str, int] = {}
        self._uploaded: dict[str, Card] = {}

    def draw(self, name: str, card: Card, left: int, top: int, canvas: Canvas) -> None:
        """Draw at pixels from the top left. Each `name` has a texture, so no upload stalls."""
        canvas.bind()
        GL.glActiveTexture(GL.GL_TEXTURE0)
        self._upload(name, card)
        (rows, columns), (width, height) = card.pixels.shape[:2], canvas.size
        x, y = 2 * left / width - 1, 1 - 2 * top / height
        GL.glEnable(GL.GL_BLEND)
        GL.glBlendFunc(GL.GL_ONE, GL.GL_ONE_MINUS_SRC_ALPHA)
        self._quad.draw(card=0, edges=(x, y, x + 2 * columns / width, y - 2 * rows / height))
        GL.glDisable(GL.GL_BLEND)

    def _upload(self, name: str, card: Card) -> None:
        if name not in self._textures:
            self._textures[name] = create_texture(GL.GL_NEAREST, GL.GL_NEAREST, self._stack)
        GL.glBindTexture(GL.GL_TEXTURE_2D, self._textures[name])
        previous, self._uploaded[name] = self._uploaded.get(name), card
        if previous is card:
            return
        if previous and previous.pixels.shape == card.pixels.shape:
            size, layout = card.pixels.shape[1::-1], (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
            GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *size, *layout, card.pixels)
        else:
            upload_texture(card.pixels)
