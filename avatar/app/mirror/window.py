"""The window: its keys, and the loop that keeps it drawn."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pygame

from avatar.app.cadence import Cadence
from avatar.app.choices import BEHAVIOURS
from avatar.app.mirror.pipeline import Sight
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.app.mirror.tuition import Tuition
from avatar.app.mirror.view import View
from avatar.app.scene.tracking import usable
from avatar.errors import MienError
from avatar.files import plan_output
from avatar.mailbox import Mailbox
from avatar.render.context import refresh_rate, take_events
from avatar.render.overlays.layout import Overlay
from avatar.video import snapshot
from avatar.video.recorder import RATE

if TYPE_CHECKING:
    from avatar.app.mirror.panel.host import Panel

log = logging.getLogger(__name__)

_SNAPSHOT = "mien-%Y%m%d-%H%M%S.png"
_NOTICE_SECONDS, _FAULT_SECONDS = 3.0, 8.0
_NOTICE_LETTERS = 115
# After this long with no reading the source has stalled, and the character goes to rest.
_STALE_SECONDS = 2.0


class Key(NamedTuple):
    """A key's label, what the list of keys says of it, and what it does."""

    label: str
    meaning: str
    act: Callable[[], None]


class Window:
    """Shows the view in the window that is open. Closing that ends the run."""

    def __init__(self, running: Running, view: View, recording: Recording) -> None:
        self._running, self._view, self._recording = running, view, recording
        self._desk = running.desk
        self._tuition = Tuition(running.desk, running.reader)
        self._panel: Panel | None = None
        self._listing_keys = self._snapshot_wanted = self._panel_open = False
        self._keys = (
            Key("P", "The panel", self._toggle_panel),
            Key("I", "Camera inset", partial(self._toggle, Overlay.INSET)),
            Key("B", "Emotion bars", partial(self._toggle, Overlay.BARS)),
            Key("C", "Emotion circle", partial(self._toggle, Overlay.CIRCLE)),
            Key("O", "All overlays", self._toggle_all),
            Key("M", "Mirror, mimic or companion", self._next_behaviour),
            Key("K", "Next classifier", self._next_classifier),
            Key("N", "Take this face as neutral", running.reader.ask_for_neutral),
            Key("S", "Save a snapshot", self._want_snapshot),
            Key("F", "Full screen", self.toggle_full_screen),
            Key("?", "This list", self._toggle_keys),
            Key("Esc", "Leave full screen, or quit", self._escape),
            Key("Q", "Quit", running.stop.set),
        )

    def run(self, mailbox: Mailbox[Sight]) -> None:
        """Draw at the display's rate, until the source ends or the user stops it."""
        sight, seen, start = None, 0.0, time.perf_counter()
        drawing = Cadence(refresh_rate())
        keeping = Cadence(RATE)
        while not (mailbox.finished or self._running.stop.is_set()):
            self._handle_events()
            self._desk.tick()
            time.sleep(drawing.wait(time.perf_counter() - start))
            fresh, seconds = mailbox.take(0), time.perf_counter() - start
            drawing.beat(seconds)
            if fresh:
                sight, seen = fresh, seconds
                self._tuition.see(fresh)
            elif seconds - seen > _STALE_SECONDS:
                sight = None
            width, height = pygame.display.get_window_size()
            self._view.canvas.resize((max(1, width), max(1, height)))
            self._view.draw(sight, seconds)
            if self._recording.wants_pictures and keeping.wait(seconds) < drawing.period / 2:
                keeping.beat(seconds)
                self._recording.write(seconds, self._view.faces)
            self._finish_picture(sight)

    def toggle_full_screen(self) -> None:
        """Fill the desktop at its own resolution, or go back."""
        try:
            pygame.display.toggle_fullscreen()
        except pygame.error as error:
            self._desk.complain(MienError(f"no full screen: {error}"))
        self._set_cursor()

    def close(self) -> None:
        """Free the panel, while the context is still open."""
        if self._panel:
            self._panel.close()

    def _finish_picture(self, sight: Sight | None) -> None:
        """What is for the person at the window alone, and so is in no recording."""
        overlays, canvas = self._view.overlays, self._view.canvas
        if self._snapshot_wanted:
            self._save_snapshot()
        if self._listing_keys:
            overlays.draw_keys(tuple(key[:2] for key in self._keys), canvas)
        prompt = self._tuition.prompt()
        panel = self._panel if self._panel_open and not prompt else None
        if prompt:
            overlays.draw_prompt(prompt, canvas)
        elif not panel and (notice := self._notice()):
            overlays.draw_notice(notice, canvas)
        canvas.present(panel.room() if panel else canvas.size)
        if panel and not panel.draw(sight):
            self._toggle_panel()
        pygame.display.flip()

    def _notice(self) -> str:
        if not (self._desk.notice and self._desk.scene.notices):
            return ""
        (words, when), fault = self._desk.notice, self._desk.notice is self._desk.fault
        if time.perf_counter() > when + (_FAULT_SECONDS if fault else _NOTICE_SECONDS):
            return ""
        if len(words) > _NOTICE_LETTERS:
            # A long path is in the middle, and the cause at the end.
            return f"{words[:25]}...{words[28 - _NOTICE_LETTERS :]}"
        return words

    def _handle_events(self) -> None:
        for event in take_events():
            if event.type == pygame.QUIT:
                self._running.stop.set()
            elif event.type == pygame.DROPFILE:
                self._desk.change(character=event.file)
            elif self._tuition.walk:
                self._tuition.handle(event)
            elif self._panel and self._panel_open and self._panel.takes(event):
                continue
            elif event.type == pygame.KEYDOWN:
                for key in self._keys:
                    if key.label == _label(event):
                        key.act()

    def _toggle_panel(self) -> None:
        if not self._panel:
            # Dear ImGui is slow to load, and most runs never need it.
            from avatar.app.mirror.panel.host import Panel

            self._panel = Panel(self._running, self._recording, self._tuition)
        self._panel_open = not self._panel_open
        self._set_cursor()

    def _set_cursor(self) -> None:
        pygame.mouse.set_visible(self._panel_open or not pygame.display.is_fullscreen())

    def _next_behaviour(self) -> None:
        name = _after(self._desk.wanted.behaviour, BEHAVIOURS)
        self._desk.tell(name.capitalize())
        self._desk.change(behaviour=name)

    def _next_classifier(self) -> None:
        tracking = self._desk.wanted.tracking
        name = _after(tracking.classifier, usable(tracking, "classifier"))
        self._desk.tell(f"Classifier: {name}")
        self._desk.change(tracking={"classifier": name})

    def _toggle(self, overlay: Overlay) -> None:
        self._desk.change(overlays=tuple(sorted({*self._desk.wanted.overlays} ^ {overlay.value})))

    def _toggle_all(self) -> None:
        every = tuple(each.value for each in Overlay)
        self._desk.change(overlays=() if self._desk.wanted.overlays else every)

    def _toggle_keys(self) -> None:
        self._listing_keys = not self._listing_keys

    def _escape(self) -> None:
        if self._listing_keys:
            self._toggle_keys()
        elif self._panel_open:
            self._toggle_panel()
        elif pygame.display.is_fullscreen():
            self.toggle_full_screen()
        else:
            self._running.stop.set()

    def _want_snapshot(self) -> None:
        self._snapshot_wanted = True

    def _save_snapshot(self) -> None:
        self._snapshot_wanted = False
        try:
            path = plan_output(_SNAPSHOT, snapshot.SUFFIXES)
            canvas = self._view.canvas
            snapshot.save_rgba(canvas.read_rgba(), path, transparent=canvas.transparent)
        except MienError as error:
            self._desk.complain(error)
        else:
            log.info("saved %s", path.resolve())
            self._desk.tell(f"Saved {path}")


def _after(name: str, names: tuple[str, ...]) -> str:
    return names[(names.index(name) + 1) % len(names)]


def _label(event: pygame.event.Event) -> str:
    # The question mark is on a different key in each country, so it goes by the character typed.
    if event.unicode in ("?", "/") or event.key in (pygame.K_F1, pygame.K_SLASH):
        return "?"
    named = {pygame.K_ESCAPE: "Esc", pygame.K_F11: "F"}
    return named.get(event.key) or pygame.key.name(event.key).upper()
