"""Which OpenGL context is drawn in, and whether there is a display for a window."""

import ctypes
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from typing import Any, ClassVar, Protocol

import pygame

from avatar.render import sdl
from avatar.render.gl import GL, unavailable

# MERGED from avatar.render.offscreen:
# An OpenGL 3.3 core context with no window, from EGL, WGL or CGL.
#
# A hidden window of SDL's would disturb a game in the same process: it would settle the game's video
# driver, and SDL sends `QUIT` only when the last of its windows is closed.


class NativeContext(Protocol):
    """Making or closing one may change which context is current."""

    def make_current(self) -> None: ...

    def release_current(self) -> None: ...

    def release(self) -> None: ...


def create_context() -> NativeContext:
    """A context of this system's kind."""
    from OpenGL.error import Error

    try:
        return {"win32": _wgl, "darwin": _Cgl}.get(sys.platform, _Egl)()
    # PyOpenGL raises the first two where it lacks a library, and WGL and CGL the third.
    except (ImportError, AttributeError, RuntimeError, Error) as error:
        raise unavailable(error) from error


def _wgl() -> NativeContext:
    import OpenGL.WGL.offscreen

    wgl: Any = OpenGL.WGL.offscreen
    context: NativeContext = wgl.OffscreenContext(1, 1, "core", (3, 3), acceleration="any")
    # Its hidden window answers no messages, and at a logoff Windows kills a program that has one.
    wgl.release_bootstrap()
    return context


class _Cgl:
    def __init__(self) -> None:
        import OpenGL.CGL

        cgl: Any = OpenGL.CGL
        self._held, self._library = ExitStack(), cgl.library()
        # This profile is the newest that the Mac has, from 3.2 up.
        self._context = self._held.enter_context(cgl.headless_context("core3"))

    def make_current(self) -> None:
        self._library.CGLSetCurrentContext(self._context)

    def release_current(self) -> None:
        self._library.CGLSetCurrentContext(None)

    def release(self) -> None:
        self._held.close()


class _Egl:
    """On the first device that can, and so with no display server."""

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
        if not (
            egl.eglInitialize(self._display, None, None) and egl.eglBindAPI(egl.EGL_OPENGL_API)
        ):
            return False
        config, found = (egl.EGLConfig * 1)(), egl.EGLint()
        wanted = self._attributes(
            SURFACE_TYPE=egl.EGL_PBUFFER_BIT, RENDERABLE_TYPE=egl.EGL_OPENGL_BIT
        )
        egl.eglChooseConfig(self._display, wanted, config, 1, ctypes.byref(found))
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
        flat = [
            n for name, value in values.items() for n in (getattr(self._egl, f"EGL_{name}"), value)
        ]
        return (self._egl.EGLint * (len(flat) + 1))(*flat, self._egl.EGL_NONE)

    def _bind(self, context: object) -> None:
        nowhere = self._egl.EGL_NO_SURFACE
        if not self._egl.eglMakeCurrent(self._display, nowhere, nowhere, context):
            raise unavailable(f"EGL error {self._egl.eglGetError():#x}")


_ALWAYS_HAS_A_DESKTOP = sys.platform in ("win32", "darwin")
_DRIVER = "SDL_VIDEODRIVER"
_BLIND_DRIVERS = ("offscreen", "dummy", "evdev")
_DESKTOP_DRIVERS = {"DISPLAY": "x11", "WAYLAND_DISPLAY": "wayland"}


class GlContext(ABC):
    """An OpenGL 3.3 core context. It is current only inside `current`, so that a program which
    has a display of its own can draw there in between."""

    opened: ClassVar[GlContext | None] = None
    """The one from `open_context`."""
    entered: ClassVar[GlContext | None] = None
    """The one of the innermost `current`."""

    @contextmanager
    def current(self) -> Iterator[None]:
        """Send OpenGL's calls here, and afterwards to wherever they went before."""
        outer = GlContext.entered
        if outer is self:
            yield
            return
        with self._bound():
            GlContext.entered = self
            try:
                GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)
                yield
            finally:
                GlContext.entered = outer

    @abstractmethod
    def close(self) -> None:
        """Free it, with everything that was made in it."""

    @abstractmethod
    def _bound(self) -> AbstractContextManager[None]: ...


class OffscreenContext(GlContext):
    """A context with no window. It needs no display, and starts nothing of pygame's."""

    def __init__(self) -> None:
        with sdl.without_context():
            self._native = create_context()
            self._native.release_current()

    def close(self) -> None:
        with sdl.without_context():
            self._native.release()

    @contextmanager
    def _bound(self) -> Iterator[None]:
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
    """Close what `open_context` opened, and free everything that was made in it."""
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
    """A new context with no window, which is current until it is closed at the end."""
    with closing(OffscreenContext()) as context, context.current():
        yield


def has_display() -> bool:
    """Whether a window opened now could be seen."""
    if pygame.display.get_init():
        return pygame.display.get_driver() not in _BLIND_DRIVERS
    # Asking SDL sees through a DISPLAY that names a dead server.
    try:
        _start_video()
    except pygame.error:
        return False
    # A good connection is kept: a bare X server resets when its last client leaves, and would
    # refuse the window.
    if pygame.display.get_driver() in _BLIND_DRIVERS:
        pygame.display.quit()
    return pygame.display.get_init()


def _start_video() -> None:
    # Otherwise Windows stretches the window by the display's scaling, and blurs it.
    sdl.library().SDL_SetHint(b"SDL_WINDOWS_DPI_AWARENESS", b"permonitorv2")
    chosen = os.environ.get(_DRIVER)
    if _ALWAYS_HAS_A_DESKTOP or chosen:
        pygame.display.init()
        return
    # Left to itself SDL tries Wayland where there is none, and Wayland complains on stderr.
    drivers = [name for key, name in _DESKTOP_DRIVERS.items() if os.environ.get(key)]
    # SDL takes its driver from the environment only. Child processes must not inherit this one.
    os.environ[_DRIVER] = ",".join(drivers) or "offscreen"
    try:
        pygame.display.init()
    finally:
        del os.environ[_DRIVER]
