"""The window: its keys, and the loop that keeps it drawn."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pygame

from avatar.app.cadence import Cadence
from avatar.app.choices import BEHAVIOURS
from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.files import claim_output
from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.view import MirrorView
from avatar.render.overlays.hud import Overlay
from avatar.render.window import Window, poll_events
from avatar.scene.tracking import usable
from avatar.video import snapshot
from avatar.video.recorder import FRAME_RATE

if TYPE_CHECKING:
    from avatar.app.mirror.panel.controls import ControlWindow
    from avatar.app.mirror.panel.host import Panel

log = logging.getLogger(__name__)

_SNAPSHOT = "mien-%Y%m%d-%H%M%S.png"
_NOTICE_SECONDS, _FAULT_SECONDS = 3.0, 8.0
_NOTICE_LETTERS = 115
# After this long with no reading the source has stalled, and the character goes to rest.
_STALE_SECONDS = 2.0
# The keys that a clean output's own window takes. The others could put a stray press on the air.
_OUTPUT_KEYS = ("P", "?", "S", "Ctrl+I", "Ctrl+F", "Ctrl+Q")


class Key(NamedTuple):
    """A key's label, what the list of keys says of it, and what it does."""

    label: str
    meaning: str
    act: Callable[[], None]


class MirrorWindow:
    """Shows the view in `window`, whose context must be current. Closing that ends the run.

    What is for the operator is drawn over the picture or, if that is clean, in a `ControlWindow`.
    """

    def __init__(
        self, window: Window, running: Running, view: MirrorView, recording: Recording
    ) -> None:
        self._window, self._running, self._view, self._recording = window, running, view, recording
        self._desk = running.desk
        self._tuition = MirrorLesson(running.desk, running.reader)
        self._panel: Panel | None = None
        self._controls: ControlWindow | None = None
        self._listing_keys = self._snapshot_wanted = self._panel_open = self._clean = False
        self._pictures = 0
        common = (
            Key("M", "Mirror, mimic or companion", self._next_behaviour),
            Key("K", "Next classifier", self._next_classifier),
            Key("N", "Take this face as neutral", running.reader.ask_for_neutral),
            Key("S", "Save a snapshot", self._want_snapshot),
            Key("?", "This list", self._toggle_keys),
        )
        self._keys: tuple[Key, ...] = (
            Key("P", "The panel", self._toggle_panel),
            Key("I", "Camera inset", partial(self._toggle, Overlay.INSET)),
            Key("B", "Emotion bars", partial(self._toggle, Overlay.BARS)),
            Key("C", "Emotion circle", partial(self._toggle, Overlay.CIRCLE)),
            Key("O", "All overlays", self._toggle_all),
            *common,
            Key("F", "Full screen", self.toggle_full_screen),
            Key("Esc", "Leave full screen, or quit", self._escape),
            Key("Q", "Quit", running.stop.set),
        )
        self._clean_keys = (
            Key("P", "These controls", self._toggle_panel),
            *common,
            Key("Esc", "Close these controls", self._escape),
            Key("Ctrl+I", "The camera, here only", self._toggle_camera),
            Key("Ctrl+F", "Output in full screen", self.toggle_full_screen),
            Key("Ctrl+Q", "Quit", running.stop.set),
        )
        self._follow_clean()

    def run(self, mailbox: BoundedQueue[FrameResult]) -> None:
        """Draw at the display's rate, until the source ends or the user stops it."""
        sight, seen, start = None, 0.0, time.perf_counter()
        window, view = self._window, self._view
        drawing, keeping = Cadence(window.frame_limit), Cadence(FRAME_RATE)
        while not (mailbox.finished or self._running.stop.is_set()):
            for event in poll_events():
                self._handle(event)
            self._desk.tick()
            self._follow_clean()
            time.sleep(drawing.wait(time.perf_counter() - start))
            fresh, seconds = mailbox.take(0), time.perf_counter() - start
            drawing.beat(seconds, window.frame_limit)
            if fresh:
                sight, seen = fresh, seconds
                self._tuition.see(fresh)
            elif seconds - seen > _STALE_SECONDS:
                sight = None
            view.fit_window(window.pixels, recorded=self._recording.wants_pictures)
            view.draw(sight, seconds)
            self._pictures += 1
            if self._recording.wants_pictures and keeping.wait(seconds) < drawing.period / 2:
                keeping.beat(seconds)
                view.update_canvas()
                self._recording.count(round(seconds * FRAME_RATE))
                self._recording.write(seconds, view.faces)
            if self._snapshot_wanted:
                self._save_snapshot()
            if self._clean:
                self._show_apart(sight, seconds)
            else:
                self._show_together(sight)

    def toggle_full_screen(self) -> None:
        """Fill the desktop at its own resolution, or go back."""
        try:
            self._window.toggle_fullscreen()
        except MienError as error:
            self._desk.complain(error)
        self._set_cursor()

    def close(self) -> None:
        """Free the panel and any second window, while the context is still open."""
        for part in (self._panel, self._controls):
            if part:
                part.close()
        self._panel = self._controls = None

    def _follow_clean(self) -> None:
        """A view that has become clean stays so."""
        if self._view.clean and not self._clean:
            self.close()
            self._clean, self._keys = True, self._clean_keys
            self._close_controls()
            log.info("the window is only output: P opens the controls, and Ctrl+Q quits")

    def _show_together(self, sight: FrameResult | None) -> None:
        """What is drawn here is for the person at the window alone, and so is in no recording."""
        overlays, canvas = self._view.overlays, self._view.picture
        if self._listing_keys:
            overlays.draw_keys(self._listed_keys(), canvas)
        prompt = self._tuition.prompt()
        panel = self._panel if self._panel_open and not prompt else None
        if prompt:
            overlays.draw_prompt(prompt, canvas)
        elif not panel and (notice := self._notice()):
            overlays.draw_notice(notice, canvas)
        canvas.present(panel.room() if panel else canvas.size)
        if panel and not panel.draw(sight, self._pictures):
            self._toggle_panel()
        self._window.swap()

    def _show_apart(self, sight: FrameResult | None, seconds: float) -> None:
        self._view.picture.present(self._window.pixels, crop=True)
        self._window.swap()
        if self._controls and self._panel_open:
            keys, caption = self._listed_keys(), self._view.withheld
            if not self._controls.draw(sight, seconds, keys, caption, self._pictures):
                self._close_controls()

    def _listed_keys(self) -> tuple[tuple[str, str], ...]:
        return tuple(key[:2] for key in self._keys) if self._listing_keys else ()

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

    def _handle(self, event: pygame.event.Event) -> None:
        in_controls = bool(self._controls and self._controls.window.owns(event))
        label = _label(event, chords=self._clean) if event.type == pygame.KEYDOWN else ""
        if event.type == pygame.WINDOWCLOSE and in_controls:
            self._close_controls()
        # With a second window, even a hidden one, SDL sends no QUIT for closing the first.
        elif event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or label == "Ctrl+Q":
            self._running.stop.set()
        elif event.type == pygame.DROPFILE:
            self._desk.change(character=event.file)
        elif self._clean and not in_controls:
            if label == "P":
                self._open_controls()
            elif label in _OUTPUT_KEYS:
                self._press(label)
        elif self._tuition.walk and label != "Ctrl+I":
            self._tuition.handle(event)
        elif not self._panel_takes(event):
            self._press(label)

    def _panel_takes(self, event: pygame.event.Event) -> bool:
        panel = self._controls.panel if self._controls else self._panel
        # It must see a key come up even if that key has closed it.
        wanted = self._panel_open or event.type == pygame.KEYUP
        return bool(panel and wanted and panel.takes(event))

    def _press(self, label: str) -> None:
        for key in self._keys:
            if key.label == label:
                key.act()

    def _toggle_panel(self) -> None:
        if self._clean:
            (self._close_controls if self._panel_open else self._open_controls)()
            return
        if not self._panel:
            # Dear ImGui is slow to load, and most runs never need it.
            from avatar.app.mirror.panel.host import Panel

            self._panel = Panel(self._window, self._running, self._recording, self._tuition)
        self._panel_open = not self._panel_open
        self._set_cursor()

    def _open_controls(self) -> None:
        if not self._controls:
            from avatar.app.mirror.panel.controls import ControlWindow

            try:
                self._controls = ControlWindow(
                    self._window, self._running, self._recording, self._tuition
                )
            except MienError as error:
                self._desk.complain(error)
                return
        self._controls.window.show()
        self._panel_open = True
        self._set_cursor()

    def _close_controls(self) -> None:
        if self._tuition.walk:
            self._tuition.handle(pygame.event.Event(pygame.KEYDOWN, key=pygame.K_ESCAPE))
        if self._controls:
            self._controls.hide()
        self._panel_open = self._listing_keys = False
        self._set_cursor()

    def _toggle_camera(self) -> None:
        self._open_controls()
        if self._controls:
            self._controls.shows_camera = not self._controls.shows_camera

    def _set_cursor(self) -> None:
        pygame.mouse.set_visible(self._panel_open or not self._window.fullscreen)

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
        if self._clean and self._listing_keys:
            self._open_controls()

    def _escape(self) -> None:
        if self._listing_keys:
            self._toggle_keys()
        elif self._panel_open:
            self._toggle_panel()
        elif self._clean:
            return
        elif self._window.fullscreen:
            self.toggle_full_screen()
        else:
            self._running.stop.set()

    def _want_snapshot(self) -> None:
        self._snapshot_wanted = True

    def _save_snapshot(self) -> None:
        self._snapshot_wanted = False
        try:
            with claim_output(_SNAPSHOT, snapshot.SUFFIXES) as output:
                canvas = self._view.picture
                snapshot.save_rgba(canvas.read_rgba(), output, transparent=canvas.transparent)
        except MienError as error:
            self._desk.complain(error)
        else:
            self._desk.tell(f"Saved {output.path}")


def _after(name: str, names: tuple[str, ...]) -> str:
    return names[(names.index(name) + 1) % len(names)]


def _label(event: pygame.event.Event, *, chords: bool) -> str:
    # The question mark is on a different key in each country, so it goes by the character typed.
    if event.unicode in ("?", "/") or event.key in (pygame.K_F1, pygame.K_SLASH):
        return "?"
    named = {pygame.K_ESCAPE: "Esc", pygame.K_F11: "F"}
    name = named.get(event.key) or pygame.key.name(event.key).upper()
    # Windows reports AltGr as Ctrl with Alt, and on a German keyboard AltGr+Q types @.
    held = chords and event.mod & (pygame.KMOD_CTRL | pygame.KMOD_GUI)
    return f"Ctrl+{name}" if held and not event.mod & pygame.KMOD_ALT else name
