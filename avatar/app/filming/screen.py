"""A plain window with a canvas in it."""

import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack

import pygame

from avatar.render.canvas import Canvas
from avatar.render.context import close_context, open_context, take_events

log = logging.getLogger(__name__)


class Screen:
    """Opens it until `stack` closes. Q, Esc or closing it sets `stop`, and F is full screen.

    `keys` holds what each of pygame's keys does.
    """

    def __init__(
        self, size: tuple[int, int], fullscreen: bool, stop: threading.Event, stack: ExitStack
    ) -> None:
        open_context(size, visible=True, title="Mien")
        stack.callback(close_context)
        self.canvas, self._stop = Canvas(size), stop
        self.keys: dict[int, Callable[[], None]] = {
            pygame.K_q: stop.set,
            pygame.K_ESCAPE: self._escape,
            pygame.K_f: _toggle_full_screen,
            pygame.K_F11: _toggle_full_screen,
        }
        if fullscreen:
            _toggle_full_screen()

    def show(self) -> None:
        """Show the canvas, and act on the keys."""
        self.canvas.present(pygame.display.get_window_size())
        pygame.display.flip()
        for event in take_events():
            if event.type == pygame.QUIT:
                self._stop.set()
            elif event.type == pygame.KEYDOWN and event.key in self.keys:
                self.keys[event.key]()

    def _escape(self) -> None:
        (_toggle_full_screen if pygame.display.is_fullscreen() else self._stop.set)()


def _toggle_full_screen() -> None:
    try:
        pygame.display.toggle_fullscreen()
    except pygame.error as error:
        log.error("no full screen: %s", error)
    pygame.mouse.set_visible(not pygame.display.is_fullscreen())
