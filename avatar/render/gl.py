"""OpenGL's functions. Import `GL` from here, so that PyOpenGL is set up before its first use."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence

from avatar.errors import MienError
from perception.reading import Floats

# PyOpenGL reads these once, on import. Checking after each call costs more than most calls do;
# set PYOPENGL_ERROR_CHECKING=1 to have it back.
os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
os.environ.setdefault("PYOPENGL_ARRAY_SIZE_CHECKING", "0")

from contextlib import ExitStack
from typing import Any, Literal

REMEDY = (
    "Update the graphics driver; on Debian or Ubuntu, install libgl1, libegl1 and libgl1-mesa-dri."
)

try:
    import OpenGL.GL
except (ImportError, AttributeError, OSError) as error:
    # With no system library PyOpenGL fails wherever it first touches the missing handle.
    raise MienError(f"This computer has no OpenGL library. {REMEDY}") from error

GL: Any = OpenGL.GL


def unavailable(cause: object) -> MienError:
    """The fault of a context that cannot be had."""
    return MienError(f"OpenGL 3.3 is not available ({cause}). {REMEDY}")


def make(kind: Literal["Buffers", "Textures", "VertexArrays"], held: ExitStack) -> int:
    """A new OpenGL object, which is deleted when `held` closes."""
    name = int(getattr(GL, f"glGen{kind}")(1))
    held.callback(getattr(GL, f"glDelete{kind}"), 1, [name])
    return name


def is_software() -> bool:
    """Whether the current context draws on the processor, for want of a graphics driver."""
    name = GL.glGetString(GL.GL_RENDERER).lower()
    return any(word in name for word in (b"llvmpipe", b"softpipe", b"software", b"basic render"))


# MERGED from avatar.render.program:
# Shader programs.

Uniform = int | float | Sequence[float] | Floats
Uniforms = Mapping[str, Uniform]

WHOLE_CANVAS = """
void main() {
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0, 1);
}
"""
"""The vertex shader for a strip of four vertices that covers the viewport."""


class ShaderProgram:
    """A vertex and a fragment shader, each compiled with the names in `defines` set."""

    def __init__(self, vertex: str, fragment: str, defines: Iterable[str] = ()) -> None:
        header = "#version 330 core\n" + "".join(f"#define {name}\n" for name in defines)
        self._id = GL.glCreateProgram()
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
            said = " ".join((log or GL.glGetProgramInfoLog(self._id)).decode().split())
            raise MienError(f"The graphics driver refused a shader ({said}). {REMEDY}")

    def release(self) -> None:
        """Free it."""
        GL.glUseProgram(0)
        GL.glDeleteProgram(self._id)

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
