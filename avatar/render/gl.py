"""PyOpenGL, with helpers for objects, textures, vertex buffers and shader programs.

Import `GL` from here, so that PyOpenGL is configured before its first use.
"""

import ctypes
import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Final, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.errors import MienError
from perception.reading import Floats

# PyOpenGL reads these once, on import. Checking after each call costs more than most calls do;
# set PYOPENGL_ERROR_CHECKING=1 to have it back.
os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
os.environ.setdefault("PYOPENGL_ARRAY_SIZE_CHECKING", "0")

_REMEDY: Final = (
    "Update the graphics driver; on Debian or Ubuntu, install libgl1, libegl1 and libgl1-mesa-dri."
)

try:
    import OpenGL.GL
except (ImportError, AttributeError, OSError) as error:
    # With no system library PyOpenGL fails wherever it first touches the missing handle.
    raise MienError(f"This computer has no OpenGL library. {_REMEDY}") from error

GL: Any = OpenGL.GL

Uniform = int | float | Sequence[float] | Floats
Uniforms = Mapping[str, Uniform]
_ObjectKind = Literal["Buffers", "Framebuffers", "Renderbuffers", "Textures", "VertexArrays"]

_FULLSCREEN_QUAD: Final = """
void main() {
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0, 1);
}
"""


def unavailable(cause: object) -> MienError:
    """The error for a context that cannot be created or made current."""
    return MienError(f"OpenGL 3.3 is not available ({cause}). {_REMEDY}")


def is_software() -> bool:
    """Whether the current context is a software rasteriser, for want of a graphics driver."""
    name = GL.glGetString(GL.GL_RENDERER).lower()
    return any(word in name for word in (b"llvmpipe", b"softpipe", b"software", b"basic render"))


def generate(kind: _ObjectKind, stack: ExitStack) -> int:
    """The name of a new OpenGL object, which is deleted when `stack` closes."""
    name = int(getattr(GL, f"glGen{kind}")(1))
    stack.callback(getattr(GL, f"glDelete{kind}"), 1, [name])
    return name


def create_texture(
    min_filter: int, mag_filter: int, stack: ExitStack, wrap: tuple[int, int] | None = None
) -> int:
    """A new texture, left bound. `wrap` is its s and t wrap modes, which default to clamping."""
    GL.glBindTexture(GL.GL_TEXTURE_2D, name := generate("Textures", stack))
    wrap_s, wrap_t = wrap or (GL.GL_CLAMP_TO_EDGE, GL.GL_CLAMP_TO_EDGE)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, min_filter)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MAG_FILTER, mag_filter)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_WRAP_S, wrap_s)
    GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_WRAP_T, wrap_t)
    return name


def upload_texture(pixels: NDArray[Any], level: int = 0) -> None:
    """Replace a mipmap level of the bound texture with an image of four bytes a pixel."""
    size, layout = pixels.shape[1::-1], (GL.GL_RGBA, GL.GL_UNSIGNED_BYTE)
    GL.glTexImage2D(GL.GL_TEXTURE_2D, level, GL.GL_RGBA8, *size, 0, *layout, pixels)


def vertex_buffer(
    vertices: Floats, widths: Sequence[int], stack: ExitStack, first_location: int = 0
) -> int:
    """Upload interleaved attributes, a row a vertex, and attach them to the bound vertex array."""
    buffer = generate("Buffers", stack)
    GL.glBindBuffer(GL.GL_ARRAY_BUFFER, buffer)
    GL.glBufferData(GL.GL_ARRAY_BUFFER, vertices, GL.GL_STATIC_DRAW)
    float_size = ctypes.sizeof(ctypes.c_float)
    stride = sum(widths) * float_size
    for index, width in enumerate(widths):
        offset = ctypes.c_void_p(sum(widths[:index]) * float_size)
        GL.glEnableVertexAttribArray(first_location + index)
        GL.glVertexAttribPointer(first_location + index, width, GL.GL_FLOAT, False, stride, offset)
    return buffer


def index_buffer(triangles: ArrayLike, stack: ExitStack) -> None:
    """Upload triangles as 32-bit indices, and attach them to the bound vertex array."""
    indices = np.ascontiguousarray(triangles, np.uint32)
    GL.glBindBuffer(GL.GL_ELEMENT_ARRAY_BUFFER, generate("Buffers", stack))
    GL.glBufferData(GL.GL_ELEMENT_ARRAY_BUFFER, indices, GL.GL_STATIC_DRAW)


class ShaderProgram:
    """A vertex and a fragment shader, each compiled with the macros in `defines`."""

    def __init__(
        self, vertex: str, fragment: str, stack: ExitStack, defines: Iterable[str] = ()
    ) -> None:
        header = "#version 330 core\n" + "".join(f"#define {name}\n" for name in defines)
        self._id = GL.glCreateProgram()
        stack.callback(self._release)
        self._locations: dict[str, int] = {}
        self._values: dict[str, Uniform] = {}
        log = b""
        for kind, source in ((GL.GL_VERTEX_SHADER, vertex), (GL.GL_FRAGMENT_SHADER, fragment)):
            shader = GL.glCreateShader(kind)
            GL.glShaderSource(shader, header + source)
            GL.glCompileShader(shader)
            log += GL.glGetShaderInfoLog(shader) or b""
            GL.glAttachShader(self._id, shader)
            GL.glDeleteShader(shader)
        GL.glLinkProgram(self._id)
        if not GL.glGetProgramiv(self._id, GL.GL_LINK_STATUS):
            message = " ".join((log or GL.glGetProgramInfoLog(self._id)).decode().split())
            raise MienError(f"The graphics driver refused a shader ({message}). {_REMEDY}")

    def use(self, **uniforms: Uniform) -> None:
        """Make this the current program, and set uniforms: samplers, floats, vectors or mat4s."""
        GL.glUseProgram(self._id)
        for name, value in uniforms.items():
            if name not in self._locations:
                self._locations[name] = GL.glGetUniformLocation(self._id, name)
            location = self._locations[name]
            # An array may have been changed in place since it was last given.
            if location < 0 or (self._values.get(name) is value and isinstance(value, Hashable)):
                continue
            self._values[name] = value
            if isinstance(value, int):
                GL.glUniform1i(location, value)
            elif isinstance(value, float):
                GL.glUniform1f(location, value)
            elif getattr(value, "ndim", 1) == 2:
                GL.glUniformMatrix4fv(location, 1, GL.GL_TRUE, value)
            else:
                getattr(GL, f"glUniform{len(value)}f")(location, *value)

    def _release(self) -> None:
        GL.glUseProgram(0)
        GL.glDeleteProgram(self._id)


class QuadPass:
    """A fragment shader run over the viewport, or over the quad that `vertex` places."""

    def __init__(self, fragment: str, stack: ExitStack, vertex: str = _FULLSCREEN_QUAD) -> None:
        self._program = ShaderProgram(vertex, fragment, stack)
        # The core profile draws nothing without a vertex array, even an empty one.
        self._vertex_array = generate("VertexArrays", stack)

    def draw(self, **uniforms: Uniform) -> None:
        """Draw into the bound framebuffer."""
        self._program.use(**uniforms)
        GL.glBindVertexArray(self._vertex_array)
        GL.glDrawArrays(GL.GL_TRIANGLE_STRIP, 0, 4)
