"""The OpenGL context: a window, or none at all."""

import os
import sys

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import pygame

from avatar.errors import MienError
from avatar.render.gl import GL, REMEDY
from avatar.resources import ASSETS

_ALWAYS_HAS_A_DESKTOP = sys.platform in ("win32", "darwin")
# For a display that does not state its rate, as a virtual one may not.
_USUAL_REFRESH_RATE = 60
_DRIVER = "SDL_VIDEODRIVER"
_BLIND_DRIVERS = ("offscreen", "dummy", "evdev")
_DESKTOP_DRIVERS = {"DISPLAY": "x11", "WAYLAND_DISPLAY": "wayland"}


def has_display() -> bool:
    """Whether a window opened now could be seen."""
    if pygame.display.get_init():
        return pygame.display.get_driver() not in _BLIND_DRIVERS
    # Asking SDL sees through a DISPLAY that names a dead server.
    try:
        _start_video(visible=True)
    except pygame.error:
        return False
    # A good connection is kept: a bare X server resets when its last client leaves, and would
    # refuse the window.
    if pygame.display.get_driver() in _BLIND_DRIVERS:
        pygame.display.quit()
    return pygame.display.get_init()


def open_context(
    size: tuple[int, int], *, visible: bool, title: str = "Mien", display: int = 1
) -> None:
    """Make an OpenGL 3.3 core context current; if `visible`, in a window on a display, from 1."""
    if visible and not has_display():
        raise MienError("There is no display to open a window on. Run with --headless.")
    if visible and display > (count := pygame.display.get_num_displays()):
        raise MienError(f"There is no display {display}: this computer has {count}.")
    try:
        _start_video(visible=visible)
        _ask_for_core_profile()
        pygame.display.set_caption(title)
        pygame.display.set_icon(pygame.image.load(ASSETS / "icon.png"))
        flags = pygame.OPENGL | pygame.DOUBLEBUF | (pygame.RESIZABLE if visible else pygame.HIDDEN)
        # Pictures are drawn on a canvas, so a window that nobody sees needs no room for them.
        pygame.display.set_mode(size if visible else (16, 16), flags, display=display - 1)
    except pygame.error as error:
        close_context()
        raise MienError(f"OpenGL 3.3 is not available ({error}). {REMEDY}") from error
    GL.glPixelStorei(GL.GL_UNPACK_ALIGNMENT, 1)


def refresh_rate() -> int:
    """How many pictures a second the window's display shows."""
    return pygame.display.get_current_refresh_rate() or _USUAL_REFRESH_RATE


def take_events() -> list[pygame.event.Event]:
    """What has happened to the window since the last call."""
    # Windows holds the event pump while a title bar is dragged. Of pygame's ways to pump, only
    # `wait` lets other threads run meanwhile, and it sleeps unless it finds an event.
    pygame.event.post(pygame.event.Event(pygame.USEREVENT))
    return [pygame.event.wait(1), *pygame.event.get(pump=False)]


def close_context() -> None:
    """Close the window and free everything that was made in its context."""
    pygame.display.quit()


def _start_video(*, visible: bool) -> None:
    chosen = os.environ.get(_DRIVER)
    if _ALWAYS_HAS_A_DESKTOP or (visible and chosen):
        pygame.display.init()
        return
    # Left to itself SDL tries Wayland where there is none, and Wayland complains on stderr.
    drivers = [name for key, name in _DESKTOP_DRIVERS.items() if visible and os.environ.get(key)]
    # SDL takes its driver from the environment only. Child processes must not inherit this one.
    os.environ[_DRIVER] = ",".join(drivers) or "offscreen"
    try:
        pygame.display.init()
    finally:
        if chosen is None:
            del os.environ[_DRIVER]
        else:
            os.environ[_DRIVER] = chosen


def _ask_for_core_profile() -> None:
    ask = pygame.display.gl_set_attribute
    ask(pygame.GL_CONTEXT_MAJOR_VERSION, 3)
    ask(pygame.GL_CONTEXT_MINOR_VERSION, 3)
    ask(pygame.GL_CONTEXT_PROFILE_MASK, pygame.GL_CONTEXT_PROFILE_CORE)
    ask(pygame.GL_DEPTH_SIZE, 0)
    if sys.platform == "darwin":
        ask(pygame.GL_CONTEXT_FLAGS, pygame.GL_CONTEXT_FORWARD_COMPATIBLE_FLAG)
