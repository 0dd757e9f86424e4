"""OpenGL contexts: which one is current, headless ones, and whether there is a display.

A headless context comes from EGL, WGL or CGL. A hidden SDL window would disturb a game in the same
process: it would fix the game's video driver, and SDL sends `QUIT` only when the last of its
windows is closed.
"""

import ctypes
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from itertools import chain
from typing import Any, ClassVar, Protocol

from avatar.render import sdl
from avatar.render.gl import GL, unavailable

# isort: split
# After `sdl`, which silences pygame's greeting.
import pygame

_ALWAYS_HAS_A_DESKTOP = sys.platform in ("win32", "darwin")
_DRIVER_VARIABLE = "SDL_VIDEODRIVER"
_HEADLESS_DRIVERS = ("offscreen", "dummy", "evdev")
_DESKTOP_DRIVERS = {"DISPLAY": "x11", "WAYLAND_DISPLAY": "wayland"}


class GlContext(ABC):
    """An OpenGL 3.3 core context.

    It is current only inside `current`, so that a host program with a context of its own can draw
    in between.
    """

    opened: ClassVar[GlContext | None] = None
    """The one from `open_context`."""
    entered: ClassVar[GlContext | None] = None
    """The one whose `current` block is the innermost."""

    @contextmanager
    def current(self) -> Iterator[None]:
        """Make it current for the block, and then restore the previous context."""
        outer = GlContext.entered
        if outer is self:
            yield
            return
        with self._made_current():
            GlContext.entered = self
            try:
                GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
                yield
            finally:
                GlContext.entered = outer

    @abstractmethod
    def close(self) -> None:
        """Free it, with every object that was created in it."""

    @abstractmethod
    def _made_current(self) -> AbstractContextManager[None]: ...


class OffscreenContext(GlContext):
    """A headless context. It needs no display, and initialises none of pygame's modules."""

    def __init__(self) -> None:
        with sdl.without_context():
            self._native = _create_native_context()
            self._native.release_current()

    def close(self) -> None:
        with sdl.without_context():
            self._native.release()

    @contextmanager
    def _made_current(self) -> Iterator[None]:
        with sdl.without_context():
            self._native.make_current()
            try:
                yield
            finally:
                self._native.release_current()


def open_context(size: tuple[int, int], *, visible: bool) -> GlContext:
    """Open the context that canvases and stages use, unless it is open already.

    If `visible`, it is a `Window` of `size`.
    """
    if GlContext.opened is None and visible:
        from avatar.render.window import Window

        GlContext.opened = Window(size)
    GlContext.opened = GlContext.opened or OffscreenContext()
    return GlContext.opened


def close_context() -> None:
    """Close what `open_context` opened, and free every object that was created in it."""
    context, GlContext.opened = GlContext.opened, None
    if context:
        context.close()


@contextmanager
def in_context() -> Iterator[None]:
    """Make the context from `open_context` current, unless one of Mien's is already."""
    if GlContext.entered or not GlContext.opened:
        yield
    else:
        with GlContext.opened.current():
            yield


@contextmanager
def offscreen() -> Iterator[None]:
    """A new headless context, which is current in the block and closed after it."""
    with closing(OffscreenContext()) as context, context.current():
        yield


def has_display() -> bool:
    """Whether a window opened now could be seen."""
    if pygame.display.get_init():
        return pygame.display.get_driver() not in _HEADLESS_DRIVERS
    # DISPLAY may name a dead server, so SDL is asked to connect.
    try:
        _start_video()
    except pygame.error:
        return False
    # A good connection is kept: a bare X server resets when its last client leaves, and would
    # refuse the window.
    if pygame.display.get_driver() in _HEADLESS_DRIVERS:
        pygame.display.quit()
    return pygame.display.get_init()


def _start_video() -> None:
    # Otherwise Windows stretches the window by the display's scaling, and blurs it.
    sdl.library().SDL_SetHint(b"SDL_WINDOWS_DPI_AWARENESS", b"permonitorv2")
    chosen = os.environ.get(_DRIVER_VARIABLE)
    if _ALWAYS_HAS_A_DESKTOP or chosen:
        pygame.display.init()
        return
    # Left to itself SDL tries Wayland where there is none, and Wayland complains on stderr.
    drivers = [name for key, name in _DESKTOP_DRIVERS.items() if os.environ.get(key)]
    # SDL takes its driver from the environment only. Child processes must not inherit this one.
    os.environ[_DRIVER_VARIABLE] = ",".join(drivers) or "offscreen"
    try:
        pygame.display.init()
    finally:
        del os.environ[_DRIVER_VARIABLE]


class _NativeContext(Protocol):
    """A platform's headless context. Creating or releasing one may change which is current."""

    def make_current(self) -> None: ...

    def release_current(self) -> None: ...

    def release(self) -> None: ...


def _create_native_context() -> _NativeContext:
    from OpenGL.error import Error

    try:
        return {"win32": _wgl_context, "darwin": _CglContext}.get(sys.platform, _EglContext)()
    # PyOpenGL raises the first two where it lacks a library, and WGL and CGL the third.
    except (ImportError, AttributeError, RuntimeError, Error) as error:
        raise unavailable(error) from error


def _wgl_context() -> _NativeContext:
    import OpenGL.WGL.offscreen

    wgl: Any = OpenGL.WGL.offscreen
    context: _NativeContext = wgl.OffscreenContext(1, 1, "core", (3, 3), acceleration="any")
    # Its hidden window answers no messages, and at a logoff Windows kills a program that has one.
    wgl.release_bootstrap()
    return context


class _CglContext:
    def __init__(self) -> None:
        import OpenGL.CGL

        cgl: Any = OpenGL.CGL
        self._stack, self._library = ExitStack(), cgl.library()
        # This profile is the newest that the Mac has, from 3.2 up.
        self._context = self._stack.enter_context(cgl.headless_context("core3"))

    def make_current(self) -> None:
        self._library.CGLSetCurrentContext(self._context)

    def release_current(self) -> None:
        self._library.CGLSetCurrentContext(None)

    def release(self) -> None:
        self._stack.close()


class _EglContext:
    """A surfaceless context on the first EGL device that offers one, with no display server."""

    def __init__(self) -> None:
        import OpenGL.EGL
        from OpenGL.EGL.devices import devices
        from OpenGL.error import Error

        self._egl: Any = OpenGL.EGL
        for device in devices():
            # A failed call raises only where the program has turned error checking on.
            with suppress(Error):
                if self._create_on(device.handle):
                    return
        raise RuntimeError("no EGL device offers it")

    def make_current(self) -> None:
        self._bind(self._context)

    def release_current(self) -> None:
        self._bind(self._egl.EGL_NO_CONTEXT)

    def release(self) -> None:
        # The display stays initialised: all users of a device in one process share it.
        self._egl.eglDestroyContext(self._display, self._context)

    def _create_on(self, device: Any) -> bool:
        from OpenGL.EGL.EXT.platform_base import eglGetPlatformDisplayEXT
        from OpenGL.EGL.EXT.platform_device import EGL_PLATFORM_DEVICE_EXT

        egl = self._egl
        self._display = eglGetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device, None)
        initialised = egl.eglInitialize(self._display, None, None)
        if not (initialised and egl.eglBindAPI(egl.EGL_OPENGL_API)):
            return False
        config, found = (egl.EGLConfig * 1)(), egl.EGLint()
        required = self._attributes(
            SURFACE_TYPE=egl.EGL_PBUFFER_BIT, RENDERABLE_TYPE=egl.EGL_OPENGL_BIT
        )
        egl.eglChooseConfig(self._display, required, config, 1, ctypes.byref(found))
        version = self._attributes(
            CONTEXT_MAJOR_VERSION=3,
            CONTEXT_MINOR_VERSION=3,
            CONTEXT_OPENGL_PROFILE_MASK=egl.EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT,
        )
        self._context = found.value and egl.eglCreateContext(
            self._display, config[0], egl.EGL_NO_CONTEXT, version
        )
        return bool(self._context)

    def _attributes(self, **values: int) -> object:
        pairs = ((getattr(self._egl, f"EGL_{name}"), value) for name, value in values.items())
        return (self._egl.EGLint * (2 * len(values) + 1))(*chain(*pairs), self._egl.EGL_NONE)

    def _bind(self, context: object) -> None:
        no_surface = self._egl.EGL_NO_SURFACE
        if not self._egl.eglMakeCurrent(self._display, no_surface, no_surface, context):
            raise unavailable(f"EGL error {self._egl.eglGetError():#x}")
