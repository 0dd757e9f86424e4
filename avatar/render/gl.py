"""OpenGL's functions. Import `GL` from here, so that PyOpenGL is set up before its first use."""

import os

# PyOpenGL reads these once, on import. Checking after each call costs more than most calls do;
# set PYOPENGL_ERROR_CHECKING=1 to have it back.
os.environ.setdefault("PYOPENGL_ERROR_CHECKING", "0")
os.environ.setdefault("PYOPENGL_ARRAY_SIZE_CHECKING", "0")

from contextlib import ExitStack
from typing import Any, Literal

from avatar.errors import MienError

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
