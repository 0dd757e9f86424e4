"""Shader programs."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

from avatar.errors import MienError
from avatar.render.gl import GL, REMEDY
from perception.reading import Floats

Uniform = int | float | Sequence[float] | Floats
Uniforms = Mapping[str, Uniform]

WHOLE_CANVAS = """
void main() {
    gl_Position = vec4(vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0, 0, 1);
}
"""
"""The vertex shader for a strip of four vertices that covers the viewport."""


class Program:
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
