"""The picture that everything is drawn on, whether or not a window shows it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from avatar.errors import MienError
from avatar.render.gl import GL, is_software
from perception.reading import Picture

_PACK_INVERT_MESA, _FRAMEBUFFER_FLIP_Y_MESA = 0x8758, 0x8BBB


class Canvas:
    """An offscreen RGBA target of `size` (width, height), with a depth buffer.

    It needs an open context. As everywhere in OpenGL, its first row is the bottom one; what is
    read from it has the top row first. Its colours are premultiplied by alpha, which is 1
    everywhere unless whoever drew on it has set `transparent`.

    Software OpenGL redraws every pixel on its way to a window, unless both are stored alike. So it
    is stored blue first, and there from the top down; `mapping` hides that from a shader.
    """

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = (0, 0)
        self.transparent = False
        self.texture = int(GL.glGenTextures(1))
        self._depth = int(GL.glGenRenderbuffers(1))
        self._framebuffer = int(GL.glGenFramebuffers(1))
        self._driver_flips = _has_extension(b"GL_MESA_pack_invert")
        self._top_first = is_software() and _has_extension(b"GL_MESA_framebuffer_flip_y")
        self.resize(size)

    def resize(self, size: tuple[int, int]) -> None:
        """Change the size. What was drawn is lost, unless the size is the same."""
        width, height = size
        if (width, height) == self.size:
            return
        most = int(GL.glGetIntegerv(GL.GL_MAX_RENDERBUFFER_SIZE))
        if not (0 < width <= most and 0 < height <= most):
            raise MienError(f"Cannot draw {width}x{height}: each side must be from 1 to {most}.")
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        GL.glTexImage2D(
            GL.GL_TEXTURE_2D, 0, GL.GL_RGBA, *size, 0, GL.GL_BGRA, GL.GL_UNSIGNED_BYTE, None
        )
        for name, value in (
            (GL.GL_TEXTURE_MIN_FILTER, GL.GL_LINEAR),
            (GL.GL_TEXTURE_MAG_FILTER, GL.GL_LINEAR),
            (GL.GL_TEXTURE_WRAP_S, GL.GL_CLAMP_TO_EDGE),
            (GL.GL_TEXTURE_WRAP_T, GL.GL_CLAMP_TO_EDGE),
        ):
            GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, self._depth)
        # Software OpenGL clears whole 32-bit values several times faster than 24 bits of them.
        GL.glRenderbufferStorage(GL.GL_RENDERBUFFER, GL.GL_DEPTH_COMPONENT32F, *size)
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glFramebufferTexture2D(
            GL.GL_FRAMEBUFFER, GL.GL_COLOR_ATTACHMENT0, GL.GL_TEXTURE_2D, self.texture, 0
        )
        GL.glFramebufferRenderbuffer(
            GL.GL_FRAMEBUFFER, GL.GL_DEPTH_ATTACHMENT, GL.GL_RENDERBUFFER, self._depth
        )
        if self._top_first:
            GL.glFramebufferParameteri(GL.GL_FRAMEBUFFER, _FRAMEBUFFER_FLIP_Y_MESA, 1)
        if GL.glCheckFramebufferStatus(GL.GL_FRAMEBUFFER) != GL.GL_FRAMEBUFFER_COMPLETE:
            raise MienError(f"Cannot draw {width}x{height}: the graphics driver has no room.")
        self.size = (width, height)

    @property
    def mapping(self) -> tuple[float, float, float, float]:
        """The scale, then the shift, from a place in pixels to its place in `texture`."""
        width, height = self.size
        return (1 / width, -1 / height, 0, 1) if self._top_first else (1 / width, 1 / height, 0, 0)

    def fill(self, rgba: NDArray[np.uint8]) -> None:
        """Cover it with a picture of its size, whose top row is first."""
        rows = np.ascontiguousarray(rgba if self._top_first else rgba[::-1])
        GL.glBindTexture(GL.GL_TEXTURE_2D, self.texture)
        layout = GL.GL_RGBA, GL.GL_UNSIGNED_BYTE
        GL.glTexSubImage2D(GL.GL_TEXTURE_2D, 0, 0, 0, *self.size, *layout, rows)

    def release(self) -> None:
        """Free it."""
        GL.glDeleteFramebuffers(1, [self._framebuffer])
        GL.glDeleteRenderbuffers(1, [self._depth])
        GL.glDeleteTextures(1, [self.texture])

    def bind(self) -> None:
        """Send all further drawing here."""
        GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, self._framebuffer)
        GL.glViewport(0, 0, *self.size)

    def read(self) -> Picture:
        """A copy in blue, green, red order, over black."""
        return np.asarray(cv2.cvtColor(self._pixels(), cv2.COLOR_BGRA2BGR), np.uint8)

    def read_rgba(self) -> NDArray[np.uint8]:
        """A contiguous copy in red, green, blue order, with straight alpha, as in PNG."""
        pixels = self._pixels()
        cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA, pixels)
        if self.transparent:
            return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_mRGBA2RGBA), np.uint8)
        return pixels

    def _pixels(self) -> NDArray[np.uint8]:
        width, height = self.size
        pixels = np.empty((height, width, 4), np.uint8)
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self._framebuffer)
        if self._driver_flips:
            GL.glPixelStorei(_PACK_INVERT_MESA, 1)
        GL.glReadPixels(0, 0, width, height, GL.GL_BGRA, GL.GL_UNSIGNED_BYTE, pixels)
        if self._driver_flips:
            GL.glPixelStorei(_PACK_INVERT_MESA, 0)
        else:
            cv2.flip(pixels, 0, pixels)
        return pixels

    def copy_to(self, other: "Canvas") -> None:
        """Copy the colours to a canvas of the same size, and leave that one bound."""
        other.bind()
        self._blit((0, 0, *self.size))

    def present(self, window_size: tuple[int, int]) -> None:
        """Copy to the window's back buffer, between black bars if the shapes differ.

        The caller then flips the window.
        """
        scale = min(window_size[0] / self.size[0], window_size[1] / self.size[1])
        width, height = round(self.size[0] * scale), round(self.size[1] * scale)
        left, bottom = (window_size[0] - width) // 2, (window_size[1] - height) // 2
        GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, 0)
        if (width, height) != tuple(window_size):
            GL.glClearColor(0, 0, 0, 1)
            GL.glClear(GL.GL_COLOR_BUFFER_BIT)
        self._blit((left, bottom, left + width, bottom + height))

    def _blit(self, corners: tuple[int, int, int, int]) -> None:
        scaled = (corners[2] - corners[0], corners[3] - corners[1]) != self.size
        GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, self._framebuffer)
        sampling = GL.GL_LINEAR if scaled else GL.GL_NEAREST
        GL.glBlitFramebuffer(0, 0, *self.size, *corners, GL.GL_COLOR_BUFFER_BIT, sampling)


def _has_extension(name: bytes) -> bool:
    count = int(GL.glGetIntegerv(GL.GL_NUM_EXTENSIONS))
    return any(GL.glGetStringi(GL.GL_EXTENSIONS, index) == name for index in range(count))
