"""An OpenGL 3.3 core context with no window, from EGL, WGL or CGL.

A hidden window of SDL's would disturb a game in the same process: it would settle the game's video
driver, and SDL sends `QUIT` only when the last of its windows is closed.
"""

import ctypes
import sys
from contextlib import ExitStack, suppress
from typing import Any, Protocol

from avatar.render.gl import unavailable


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
