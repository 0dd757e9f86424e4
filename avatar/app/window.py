"""The window: its keys, and the loop that keeps it drawn."""

import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pygame

from avatar.app.avatars import Wardrobe
from avatar.app.cadence import Cadence
from avatar.app.choices import BEHAVIOURS
from avatar.app.perceiving import Reader
from avatar.app.pipeline import Sight
from avatar.app.view import View
from avatar.errors import MienError
from avatar.files import plan_output
from avatar.mailbox import Mailbox
from avatar.render.overlays.layout import Overlay
from avatar.rig import report
from avatar.video import snapshot
from avatar.video.recorder import RATE, Recorder

log = logging.getLogger(__name__)

_SNAPSHOT = "mien-%Y%m%d-%H%M%S.png"
_NOTICE_SECONDS = 3.0
_NOTICE_LETTERS = 115
# For a display that does not state its rate, as a virtual one may not.
_USUAL_REFRESH_RATE = 60
# After this long with no reading the source has stalled, and the character goes to rest.
_STALE_SECONDS = 2.0


class Key(NamedTuple):
    """A key's label, what the list of keys says of it, and what it does."""

    label: str
    meaning: str
    act: Callable[[], None]


class Window:
    """Shows the view in the window that is open. Closing it sets `stop`."""

    def __init__(self, view: View, reader: Reader, stop: threading.Event) -> None:
        self._view, self._reader, self._stop = view, reader, stop
        self._listing_keys = self._snapshot_wanted = False
        self._notice, self._notice_until = "", 0.0
        self._wardrobe = Wardrobe()
        self._keys = (
            Key("I", "Camera inset", partial(self._toggle, Overlay.INSET)),
            Key("B", "Emotion bars", partial(self._toggle, Overlay.BARS)),
            Key("C", "Emotion circle", partial(self._toggle, Overlay.CIRCLE)),
            Key("O", "All overlays", self._toggle_all),
            Key("M", "Mirror, mimic or companion", self._next_behaviour),
            Key("K", "Next classifier", reader.ask_for_next_classifier),
            Key("N", "Take this face as neutral", reader.ask_for_neutral),
            Key("S", "Save a snapshot", self._want_snapshot),
            Key("F", "Full screen", self.toggle_full_screen),
            Key("?", "This list", self._toggle_keys),
            Key("Esc", "Leave full screen, or quit", self._escape),
            Key("Q", "Quit", stop.set),
        )

    def run(self, mailbox: Mailbox[Sight], recorder: Recorder | None) -> None:
        """Draw at the display's rate, until the source ends or the user stops it."""
        sight, seen, start = None, 0.0, time.perf_counter()
        drawing = Cadence(pygame.display.get_current_refresh_rate() or _USUAL_REFRESH_RATE)
        recording = Cadence(RATE)
        while not (mailbox.finished or self._stop.is_set()):
            self._handle_events()
            self._change_character()
            time.sleep(drawing.wait(time.perf_counter() - start))
            fresh, seconds = mailbox.take(0), time.perf_counter() - start
            drawing.beat(seconds)
            if fresh:
                sight, seen = fresh, seconds
            elif seconds - seen > _STALE_SECONDS:
                sight = None
            self._draw(sight, seconds)
            if recorder and recording.wait(seconds) < drawing.period / 2:
                recording.beat(seconds)
                recorder.write(self._view.canvas.read_rgba(), seconds)

    def tell(self, words: str) -> None:
        """Show a notice for a moment."""
        if len(words) > _NOTICE_LETTERS:
            # A long path is in the middle, and the cause at the end.
            words = f"{words[:25]}...{words[28 - _NOTICE_LETTERS :]}"
        self._notice, self._notice_until = words, time.perf_counter() + _NOTICE_SECONDS

    def toggle_full_screen(self) -> None:
        """Fill the desktop at its own resolution, or go back."""
        try:
            pygame.display.toggle_fullscreen()
        except pygame.error as error:
            self.tell(f"No full screen: {error}")
        pygame.mouse.set_visible(not pygame.display.is_fullscreen())

    def _draw(self, sight: Sight | None, seconds: float) -> None:
        view, size = self._view, pygame.display.get_window_size()
        view.canvas.resize((max(1, size[0]), max(1, size[1])))
        view.draw(sight, seconds)
        if self._snapshot_wanted:
            self._save_snapshot()
        if self._listing_keys:
            view.overlays.draw_keys(tuple(key[:2] for key in self._keys), view.canvas)
        if not self._reader.news.empty():
            self.tell(self._reader.news.get())
        if time.perf_counter() < self._notice_until:
            view.overlays.draw_notice(self._notice, view.canvas)
        view.canvas.present(view.canvas.size)
        pygame.display.flip()

    def _handle_events(self) -> None:
        # Windows holds the event pump while a title bar is dragged. Of pygame's ways to pump,
        # only `wait` lets the perceiving thread run meanwhile.
        for event in (pygame.event.wait(1), *pygame.event.get(pump=False)):
            if event.type == pygame.QUIT:
                self._stop.set()
            elif event.type == pygame.DROPFILE:
                self._wardrobe.ask_for(event.file)
            elif event.type == pygame.KEYDOWN:
                for key in self._keys:
                    if key.label == _label(event):
                        key.act()

    def _change_character(self) -> None:
        try:
            if character := self._wardrobe.take():
                self._view.change_character(character)
                self.tell(report(character))
        except MienError as error:
            self._complain(error)

    def _next_behaviour(self) -> None:
        name = BEHAVIOURS[(BEHAVIOURS.index(self._view.behaviour) + 1) % len(BEHAVIOURS)]
        self.tell(name.capitalize())
        try:
            self._view.change_behaviour(name)
        except MienError as error:
            self._complain(error)

    def _complain(self, error: MienError) -> None:
        words = " ".join(str(error).splitlines())
        log.error("%s", words)
        self.tell(words)

    def _toggle(self, overlay: Overlay) -> None:
        self._view.overlays.shown ^= {overlay}

    def _toggle_all(self) -> None:
        self._view.overlays.shown = set() if self._view.overlays.shown else set(Overlay)

    def _toggle_keys(self) -> None:
        self._listing_keys = not self._listing_keys

    def _escape(self) -> None:
        if self._listing_keys:
            self._toggle_keys()
        elif pygame.display.is_fullscreen():
            self.toggle_full_screen()
        else:
            self._stop.set()

    def _want_snapshot(self) -> None:
        self._snapshot_wanted = True

    def _save_snapshot(self) -> None:
        self._snapshot_wanted = False
        try:
            path = plan_output(_SNAPSHOT, snapshot.SUFFIXES)
            canvas = self._view.canvas
            snapshot.save_rgba(canvas.read_rgba(), path, transparent=canvas.transparent)
        except MienError as error:
            self._complain(error)
        else:
            log.info("saved %s", path.resolve())
            self.tell(f"Saved {path}")


def _label(event: pygame.event.Event) -> str:
    # The question mark is on a different key in each country, so it goes by the character typed.
    if event.unicode in ("?", "/") or event.key in (pygame.K_F1, pygame.K_SLASH):
        return "?"
    named = {pygame.K_ESCAPE: "Esc", pygame.K_F11: "F"}
    return named.get(event.key) or pygame.key.name(event.key).upper()
