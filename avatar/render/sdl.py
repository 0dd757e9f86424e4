"""ctypes bindings for the functions of pygame's own SDL that pygame does not expose."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, POINTER, Structure, c_char_p, c_float, c_int, c_uint32, c_void_p
from functools import cache
from typing import Final

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

WINDOW_HIDDEN: Final = 0x8
WINDOW_MINIMIZED: Final = 0x40
WINDOWPOS_UNDEFINED: Final = 0x1FFF0000
"""A display's index is added to it."""


class DisplayMode(Structure):
    """`SDL_DisplayMode`."""

    _fields_ = (
        ("format", c_uint32),
        ("w", c_int),
        ("h", c_int),
        ("refresh_rate", c_int),
        ("driverdata", c_void_p),
    )


Rect = c_int * 4

_SIGNATURES: Final[dict[str, tuple[type | None, *tuple[type, ...]]]] = {
    "SDL_GL_GetCurrentContext": (c_void_p,),
    "SDL_GL_GetCurrentWindow": (c_void_p,),
    "SDL_GL_GetDrawableSize": (None, c_void_p, POINTER(c_int), POINTER(c_int)),
    "SDL_GL_MakeCurrent": (c_int, c_void_p, c_void_p),
    "SDL_GL_SetSwapInterval": (c_int, c_int),
    "SDL_GetCurrentDisplayMode": (c_int, c_int, POINTER(DisplayMode)),
    "SDL_GetDisplayBounds": (c_int, c_int, Rect),
    "SDL_GetDisplayDPI": (c_int, c_int, c_void_p, POINTER(c_float), c_void_p),
    "SDL_GetDisplayUsableBounds": (c_int, c_int, Rect),
    "SDL_GetWindowDisplayIndex": (c_int, c_void_p),
    "SDL_GetWindowFlags": (c_uint32, c_void_p),
    "SDL_SetHint": (c_int, c_char_p, c_char_p),
    "SDL_SetWindowInputFocus": (c_int, c_void_p),
}


@cache
def library() -> CDLL:
    """The SDL library. It is found through pygame, since OpenCV may have loaded another SDL."""
    # Except on Windows, symbol lookup continues into the libraries that a module links to.
    sdl = CDLL("SDL2.dll" if sys.platform == "win32" else pygame.base.__file__)
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(sdl, name)
        function.restype, function.argtypes = result, arguments
    return sdl


@contextmanager
def restoring_context() -> Iterator[None]:
    """After the block, restore SDL's current OpenGL context, or its having none."""
    sdl = library()
    before = sdl.SDL_GL_GetCurrentWindow(), sdl.SDL_GL_GetCurrentContext()
    try:
        yield
    finally:
        sdl.SDL_GL_MakeCurrent(*before)


@contextmanager
def without_context() -> Iterator[None]:
    """Unbind SDL's context. A thread cannot have one from GLX and one from EGL at once."""
    with restoring_context():
        library().SDL_GL_MakeCurrent(None, None)
        yield
