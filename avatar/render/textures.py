"""A character's pictures, held by OpenGL."""

from contextlib import ExitStack

import cv2

from avatar.render.gl import GL, make
from avatar.rig.material import Texture


class Textures:
    """Uploads each picture once, however many materials use it. They last until `held` closes."""

    def __init__(self, held: ExitStack) -> None:
        self._held = held
        self._made: dict[object, int] = {}

    def get(self, texture: Texture) -> int:
        """OpenGL's name for it."""
        key = id(texture.pixels), texture.wrap, texture.magnify
        if key not in self._made:
            self._made[key] = self._upload(texture)
        return self._made[key]

    def _upload(self, texture: Texture) -> int:
        name = make("Textures", self._held)
        target, layout = GL.GL_TEXTURE_2D, (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
        GL.glBindTexture(target, name)
        most = int(GL.glGetIntegerv(GL.GL_MAX_TEXTURE_SIZE))
        pixels: cv2.typing.MatLike = texture.pixels
        level = 0
        # OpenCV halves a picture several times faster than software OpenGL does.
        while True:
            height, width = pixels.shape[:2]
            if max(width, height) <= most:
                GL.glTexImage2D(target, level, GL.GL_RGBA8, width, height, 0, *layout, pixels)
                level += 1
            if width == height == 1:
                break
            half = max(1, width // 2), max(1, height // 2)
            pixels = cv2.resize(pixels, half, interpolation=cv2.INTER_AREA)
        # Blending two levels would double the cost of the dearest step in software.
        GL.glTexParameteri(target, GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR_MIPMAP_NEAREST)
        GL.glTexParameteri(target, GL.GL_TEXTURE_MAG_FILTER, texture.magnify)
        GL.glTexParameteri(target, GL.GL_TEXTURE_WRAP_S, texture.wrap[0])
        GL.glTexParameteri(target, GL.GL_TEXTURE_WRAP_T, texture.wrap[1])
        return name
