"""Drawing the virtual window, on a screen or for a recording."""

import threading
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Final

import pygame

from avatar.app.cadence import Cadence
from avatar.app.filming.outlooks import Pictures, open_outlook
from avatar.app.filming.screen import Screen
from avatar.cameraman.timing import clock
from avatar.concurrency import BoundedQueue
from avatar.portal.screen import ScreenGeometry
from avatar.render.canvas import Canvas
from avatar.render.context import offscreen
from avatar.video.recorder import FRAME_RATE, Recorder
from avatar.video.webcam import VirtualWebcam
from perception.reading import Picture, Reading

_STALE_SECONDS: Final = 1.0


class Glazing:
    """Opens the context, which lasts until `stack` closes. With no window, the picture stands for
    the whole screen. `mounting` is the screen that it found."""

    def __init__(
        self, options: Namespace, pictures: Pictures | None, stop: threading.Event, stack: ExitStack
    ) -> None:
        self._stop, self._size = stop, options.size
        self._screen: Screen | None = None
        self._recorder: Recorder | None = None
        if options.headless:
            stack.enter_context(offscreen())
            self._canvas = self._recorded = Canvas(options.size)
            self.mounting = ScreenGeometry(options, options.size)
        else:
            self._screen = Screen(options.size, options.fullscreen, stop, stack)
            self._canvas, self._recorded = self._screen.canvas, Canvas(options.size)
            self.mounting = ScreenGeometry(options, pygame.display.get_desktop_sizes()[0])
            self._screen.keys[pygame.K_c] = self.mounting.viewer.recentre
        self._outlook = open_outlook(options, pictures, stack)
        self._writers: list[Callable[[Picture, float], None]] = []
        if options.webcam:
            self._writers.append(stack.enter_context(closing(VirtualWebcam(options.size))).write)

    def record(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._writers.append(recorder.write)

    def run(self, mailbox: BoundedQueue[Reading]) -> None:
        """In a window, draw at the display's rate. Otherwise draw each reading, at its own time."""
        if self._screen:
            self._show(self._screen, mailbox)
        while not (mailbox.finished or self._stop.is_set()):
            if reading := mailbox.take():
                self._draw(reading, reading.time, pygame.Rect((0, 0), self._size))
                self._keep(reading.time, mailbox.number)

    def _show(self, screen: Screen, mailbox: BoundedQueue[Reading]) -> None:
        reading, seen, start = None, 0.0, clock()
        drawing = Cadence(screen.window.frame_limit)
        keeping = Cadence(FRAME_RATE)
        while not (mailbox.finished or self._stop.is_set()):
            time.sleep(drawing.wait(clock() - start))
            fresh, seconds = mailbox.take(0), clock() - start
            drawing.beat(seconds, screen.window.frame_limit)
            reading, seen = (fresh, seconds) if fresh else (reading, seen)
            self._canvas.resize(screen.window.pixels)
            pane = _on_first_display(screen.window.rect)
            self._draw(reading if seconds - seen < _STALE_SECONDS else None, seconds, pane)
            if keeping.wait(seconds) < drawing.period / 2:
                keeping.beat(seconds)
                self._keep(seconds, round(seconds * FRAME_RATE))
            screen.show()

    def _draw(self, reading: Reading | None, seconds: float, pane: pygame.Rect) -> None:
        eye = self.mounting.viewer.update(reading, seconds)
        eye = self.mounting.from_glass(eye, pane.topleft, pane.size)
        self._outlook(eye, reading, seconds, self._canvas)

    def _keep(self, seconds: float, number: int) -> None:
        if self._recorder:
            self._recorder.set_frame_number(number)
        if self._writers:
            canvas = self._canvas if self._canvas.size == self._size else self._recorded
            if canvas is not self._canvas:
                self._canvas.copy_to(canvas)
            picture = canvas.read_rgba()
            for write in self._writers:
                write(picture, seconds)


def _on_first_display(window: pygame.Rect) -> pygame.Rect:
    """A window on another display is taken to be in the middle of the first."""
    display = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0])
    return window if display.collidepoint(window.center) else window.move_to(center=display.center)
