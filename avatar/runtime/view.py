"""What the display loop draws: a view, and the window that shows it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Final, NamedTuple

import pygame

from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.context import offscreen
from avatar.render.window import Window, open_window, poll_events
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.video.roi import FaceRoi
from perception.reading import Box, Picture

_MAX_WIDTH: Final = 8192


def open_surface(
    session: Session, size: tuple[int, int], *, windowed: bool, display: int = 1
) -> Window | None:
    """Open an OpenGL context, with a window or without, which is current until the session ends."""
    if windowed:
        return open_window(size, session, display)
    session.enter_context(offscreen())
    return None


class View(ABC):
    """Draws on `canvas`, at a window's size if there is one. It needs an open context.

    `output` has the sinks' size, and is the same canvas unless the two sizes differ.
    """

    max_age = math.inf
    """Seconds after which the last result is stale, and None is drawn in its place."""
    max_wait = 0.0
    """Seconds to wait for a result, in a view that follows the source's rate, not the display's."""
    cropped = False
    """Whether it is cropped to fill a window or an output of another shape, and not letterboxed."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.canvas = self.output = Canvas(size)
        self._resized = Canvas((1, 1))

    @abstractmethod
    def draw(self, result: FrameResult | None, seconds: float) -> None:
        """Draw the moment `seconds`, from the newest result if there is one."""

    def face_boxes(self) -> list[Box]:
        """Where the last frame's faces are on `canvas`, in pixels."""
        return []

    def fit(self, pixels: tuple[int, int], *, captured: bool) -> None:
        """Draw the next frame for a window of this size.

        A cropped one that is also `captured` is wide enough for both to be cut from its middle.
        """
        size = pixels
        if self.cropped and captured:
            shapes = (pixels, self.output.size)
            height = max(down for _, down in shapes)
            width = max(round(height * across / down) for across, down in shapes)
            size = min(width, _MAX_WIDTH), height
        self.canvas = self.output if size == self.output.size else self._resized
        self.canvas.resize(size)

    def capture(self) -> Picture:
        """The last frame in RGBA, at the output's size."""
        if self.canvas is not self.output:
            self.canvas.copy_to(self.output, crop=self.cropped)
        return self.output.read_rgba()

    def face_regions(self) -> list[FaceRoi]:
        """Where the last frame's faces are in its `capture`."""
        left, bottom, width, height = self.canvas.place_in(self.output.size, crop=self.cropped)
        top, scale = self.output.size[1] - bottom - height, width / self.canvas.size[0]
        return [
            FaceRoi(Box(left + x * scale, top + y * scale, across * scale, down * scale))
            for x, y, across, down in self.face_boxes()
        ]


class KeyBinding(NamedTuple):
    """A key's label, what a list of keys says of it, and what it does."""

    label: str
    help: str
    action: Callable[[], None]


class ViewWindow:
    """Shows a view in `surface`, whose context must be current. Closing it ends the run."""

    def __init__(self, surface: Window, view: View, session: Session) -> None:
        self.surface, self._shown, self._session = surface, view, session
        self.keys = [
            KeyBinding("F", "Full screen", self.toggle_fullscreen),
            KeyBinding("Esc", "Leave full screen, or quit", self.escape),
            KeyBinding("Q", "Quit", session.stop.set),
        ]

    def poll(self) -> None:
        """Handle the events that have come."""
        for event in poll_events():
            self.handle(event)

    def handle(self, event: pygame.event.Event) -> None:
        """Handle one event."""
        if event.type == pygame.QUIT:
            self._session.stop.set()
        else:
            self.press(key_label(event))

    def receive(self, result: FrameResult) -> None:
        """Take each result that reaches the display loop, once."""

    def present(self, result: FrameResult | None, seconds: float) -> None:
        """Show what the view has drawn."""
        self._shown.canvas.present(self.surface.pixels, crop=self._shown.cropped)
        self.surface.swap()

    def press(self, label: str) -> None:
        """Do what a key is bound to, if anything."""
        for key in self.keys:
            if key.label == label:
                key.action()

    def escape(self) -> None:
        """Leave full screen, or else quit."""
        (self.toggle_fullscreen if self.surface.fullscreen else self._session.stop.set)()

    def toggle_fullscreen(self) -> None:
        """Fill the desktop at its own resolution, or go back."""
        try:
            self.surface.toggle_fullscreen()
        except MienError as error:
            self._session.notices.error(error)
        self.update_cursor()

    def update_cursor(self) -> None:
        """Hide the pointer in full screen."""
        pygame.mouse.set_visible(not self.surface.fullscreen)


def key_label(event: pygame.event.Event, *, chords: bool = False) -> str:
    """The label of the key that went down, or nothing. With `chords`, Ctrl is part of it."""
    if event.type != pygame.KEYDOWN:
        return ""
    # The question mark is on a different key in each country, so it goes by the character typed.
    if event.unicode in ("?", "/") or event.key in (pygame.K_F1, pygame.K_SLASH):
        return "?"
    named = {pygame.K_ESCAPE: "Esc", pygame.K_F11: "F"}
    name = named.get(event.key) or pygame.key.name(event.key).upper()
    # Windows reports AltGr as Ctrl with Alt, and on a German keyboard AltGr+Q types @.
    held = chords and event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI)
    return f"Ctrl+{name}" if held and not event.mod & pygame.KMOD_ALT else name
