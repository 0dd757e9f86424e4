"""A plain window with a canvas in it."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

import pygame

from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.window import open_window, poll_events

log = logging.getLogger(__name__)


class Screen:
    """Opens it until `stack` closes. Q, Esc or closing it sets `stop`, and F is full screen.

    `keys` holds what each of pygame's keys does.
    """

    def __init__(
        self, size: tuple[int, int], fullscreen: bool, stop: threading.Event, stack: ExitStack
    ) -> None:
        self.window = open_window(size, stack)
        self.canvas, self._stop = Canvas(size), stop
        self.keys: dict[int, Callable[[], None]] = {
            pygame.K_q: stop.set,
            pygame.K_ESCAPE: self._escape,
            pygame.K_f: self._toggle_full_screen,
            pygame.K_F11: self._toggle_full_screen,
        }
        if fullscreen:
            self._toggle_full_screen()

    def show(self) -> None:
        """Show the canvas, and act on the keys."""
        self.canvas.present(self.window.pixels)
        self.window.swap()
        for event in poll_events():
            if event.type == pygame.QUIT:
                self._stop.set()
            elif event.type == pygame.KEYDOWN and event.key in self.keys:
                self.keys[event.key]()

    def _escape(self) -> None:
        (self._toggle_full_screen if self.window.fullscreen else self._stop.set)()

    def _toggle_full_screen(self) -> None:
        try:
            self.window.toggle_fullscreen()
        except MienError as error:
            log.error("%s", error)
        pygame.mouse.set_visible(not self.window.fullscreen)
