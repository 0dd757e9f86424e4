"""The mirror's window: its keys, and what it shows to the operator alone."""

import logging
import time
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING

import pygame

from avatar.errors import MienError
from avatar.files import claim_output
from avatar.mirror.framing import FRAMING_KEYS, FramingControl
from avatar.mirror.hotkey_events import fire_hotkey, follow_event
from avatar.mirror.lesson import MirrorLesson
from avatar.mirror.play import PlayKeys
from avatar.mirror.state import MirrorState
from avatar.mirror.view import MirrorView
from avatar.render.overlays.hud import Overlay
from avatar.render.window import Window
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.view import KeyBinding, ViewWindow, key_label
from avatar.scene.schema import Scene
from avatar.scene.settings import settings_of
from avatar.scene.validation import valid_choices
from avatar.sources import photo
from avatar.video import snapshot

if TYPE_CHECKING:
    from avatar.mirror.panel.panel import Panel
    from avatar.mirror.panel.window import ControlWindow

log = logging.getLogger(__name__)

_SNAPSHOT = "mien-%Y%m%d-%H%M%S.png"
_NOTICE_SECONDS, _ERROR_SECONDS = 3.0, 8.0
_NOTICE_LENGTH = 115
# The keys that a clean output's own window takes. The others could put a stray press on the air.
_OUTPUT_KEYS = ("P", "?", "S", "Ctrl+I", "Ctrl+F", "Ctrl+Q")
_POINTER_EVENTS = (pygame.MOUSEBUTTONDOWN, pygame.MOUSEMOTION, pygame.MOUSEWHEEL)


class MirrorWindow(ViewWindow):
    """The operator's parts are drawn over the view or, if that is clean, in a `ControlWindow`."""

    def __init__(self, surface: Window, view: MirrorView, state: MirrorState) -> None:
        super().__init__(surface, view, state.session)
        self._view, self._state, self._store = view, state, state.store
        self._notices, self._lesson = state.session.notices, MirrorLesson(state)
        self._framing = FramingControl(state.store)
        self._panel: Panel | None = None
        self._controls: ControlWindow | None = None
        self._listing_keys = self._snapshot_wanted = self._panel_open = self._clean = False
        self._frames = 0
        play = PlayKeys(state.store, view.toggle_game)
        common = (
            play.character,
            KeyBinding("M", "Mirror, mimic or companion", self._next_behaviour),
            KeyBinding("K", "Next classifier", self._next_classifier),
            KeyBinding("N", "Take this face as neutral", state.reader.request_neutral),
            KeyBinding("S", "Save a snapshot", self._want_snapshot),
            KeyBinding("?", "This list", self._toggle_keys),
        )
        self.keys = [
            KeyBinding("P", "The panel", self._toggle_panel),
            KeyBinding("I", "Camera inset", partial(self._toggle, Overlay.INSET)),
            KeyBinding("B", "Emotion bars", partial(self._toggle, Overlay.BARS)),
            KeyBinding("C", "Emotion circle", partial(self._toggle, Overlay.CIRCLE)),
            KeyBinding("O", "All overlays", self._toggle_all),
            play.game,
            *common,
            *self.keys,
        ]
        self._clean_keys = [
            KeyBinding("P", "These controls", self._toggle_panel),
            *common,
            KeyBinding("Esc", "Close these controls", self.escape),
            KeyBinding("Ctrl+I", "The camera, here only", self._toggle_camera),
            KeyBinding("Ctrl+F", "Output in full screen", self.toggle_fullscreen),
            KeyBinding("Ctrl+Q", "Quit", state.session.stop.set),
        ]
        self._follow_clean()

    def receive(self, result: FrameResult) -> None:
        self._lesson.receive(result)

    def present(self, result: FrameResult | None, seconds: float) -> None:
        self._follow_clean()
        self._frames += 1
        self._framing.update(time.perf_counter())
        if self._snapshot_wanted:
            self._save_snapshot()
        if not self._clean:
            self._present_with_panel(result)
            return
        super().present(result, seconds)
        if self._controls and self._panel_open:
            keys, caption = self._listed_keys(), self._view.withheld
            if not self._controls.draw(result, seconds, keys, caption, self._frames):
                self._close_controls()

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
            self._clean, self.keys = True, self._clean_keys
            self._close_controls()
            log.info("the window is only output: P opens the controls, and Ctrl+Q quits")

    def _present_with_panel(self, result: FrameResult | None) -> None:
        """What is drawn here is for the person at the window alone, and so is in no recording."""
        overlays, canvas = self._view.overlays, self._view.canvas
        prompt = self._lesson.prompt()
        panel = self._panel if self._panel_open and not prompt else None
        if not panel:
            self._show_microphone()
        if self._listing_keys:
            overlays.draw_keys(self._listed_keys(), canvas)
        if prompt:
            overlays.draw_prompt(prompt, canvas)
        elif not panel and (notice := self._notice() or self._hint()):
            overlays.draw_notice(notice, canvas)
        canvas.present(panel.free_area() if panel else canvas.size)
        if panel and not panel.draw(result, self._frames):
            self._toggle_panel()
        self.surface.swap()

    def _show_microphone(self) -> None:
        """No setting hides that it is listening, but a fault is a notice like any other."""
        microphone = self._state.switcher.microphone
        name, fault = microphone.status
        if name or (fault and self._store.scene.notices):
            self._view.overlays.draw_microphone(
                microphone.level if name else None, self._view.canvas
            )

    def _listed_keys(self) -> tuple[tuple[str, str], ...]:
        if not self._listing_keys:
            return ()
        hotkeys = self._state.hotkeys.listing(on_air=self._clean)
        return (*hotkeys, *FRAMING_KEYS, *(key[:2] for key in self.keys))

    def _notice(self) -> str:
        if not ((notice := self._notices.latest) and self._store.scene.notices):
            return ""
        lifetime = _ERROR_SECONDS if notice is self._notices.last_error else _NOTICE_SECONDS
        if time.perf_counter() > notice.time + lifetime:
            return ""
        if len(notice.text) > _NOTICE_LENGTH:
            # A long path is in the middle, and the cause at the end.
            return f"{notice.text[:25]}...{notice.text[28 - _NOTICE_LENGTH :]}"
        return notice.text

    def _hint(self) -> str:
        shown = self._view.picture and self._store.scene.notices
        return "S saves this picture, and G closes it" if shown else ""

    def handle(self, event: pygame.event.Event) -> None:
        in_controls = bool(self._controls and self._controls.window.owns(event))
        label = key_label(event, chords=self._clean)
        self._framing.handle_release(event)
        if follow_event(hotkeys := self._state.hotkeys, event):
            return
        if event.type == pygame.WINDOWCLOSE and in_controls:
            self._close_controls()
        # With a second window, even a hidden one, SDL sends no QUIT for closing the first.
        elif event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or label == "Ctrl+Q":
            self._session.stop.set()
        elif event.type == pygame.DROPFILE:
            is_image = PurePath(event.file).suffix.lower() in photo.SUFFIXES
            self._store.change(**{"background" if is_image else "character": event.file})
        elif self._clean and not in_controls:
            self._handle_pointer(event)
            if fire_hotkey(hotkeys, event, on_air=True):
                return
            if label == "P":
                self._open_controls()
            elif label in _OUTPUT_KEYS:
                self.press(label)
        elif self._lesson.current and label != "Ctrl+I":
            self._lesson.handle(event)
        elif not (self._panel_handles(event) or fire_hotkey(hotkeys, event, on_air=False)):
            self.press(label)
            self._framing.handle_key(event, time.perf_counter())
            if not in_controls:
                self._handle_pointer(event)

    def _handle_pointer(self, event: pygame.event.Event) -> None:
        # Where the pointer is hidden, a visitor's touch must not drag the character away.
        if self._pointer_shown and event.type in _POINTER_EVENTS:
            panel = self._panel if self._panel_open else None
            area = panel.free_area() if panel else self.surface.pixels
            _, _, width, height = self._view.canvas.place_in(area, crop=self._view.cropped)
            ratio = self.surface.pixel_ratio
            self._framing.handle_pointer(event, (width / ratio, height / ratio))

    def _panel_handles(self, event: pygame.event.Event) -> bool:
        panel = self._controls.panel if self._controls else self._panel
        # It must see a key come up even if that key has closed it.
        wanted = self._panel_open or event.type == pygame.KEYUP
        return bool(panel and wanted and panel.handle(event))

    def _toggle_panel(self) -> None:
        if self._clean:
            (self._close_controls if self._panel_open else self._open_controls)()
            return
        if not self._panel:
            # Dear ImGui is slow to load, and most runs never need it.
            from avatar.mirror.panel.panel import Panel

            self._panel = Panel(self.surface, self._state, self._lesson)
        self._panel_open = not self._panel_open
        self.update_cursor()

    def _open_controls(self) -> None:
        if not self._controls:
            from avatar.mirror.panel.window import ControlWindow

            try:
                self._controls = ControlWindow(self.surface, self._state, self._lesson)
            except MienError as error:
                self._notices.error(error)
                return
        self._controls.window.show()
        self._panel_open = True
        self.update_cursor()

    def _close_controls(self) -> None:
        self._lesson.end()
        if self._controls:
            self._controls.hide()
        self._panel_open = self._listing_keys = False
        self.update_cursor()

    def _toggle_camera(self) -> None:
        self._open_controls()
        if self._controls:
            self._controls.shows_camera = not self._controls.shows_camera

    @property
    def _pointer_shown(self) -> bool:
        return self._panel_open or not self.surface.fullscreen

    def update_cursor(self) -> None:
        pygame.mouse.set_visible(self._pointer_shown)

    def _next_behaviour(self) -> None:
        self._notices.info(self._cycle("behaviour").capitalize())

    def _next_classifier(self) -> None:
        self._notices.info(f"Classifier: {self._cycle('tracking.classifier')}")

    def _cycle(self, key: str) -> str:
        """Request a setting's next choice, and return it."""
        scene, setting = self._store.requested, settings_of(Scene)[key]
        choices: list[str] = valid_choices(scene, setting)
        choice = choices[(choices.index(setting.get(scene)) + 1) % len(choices)]
        self._store.set(setting, choice)
        return choice

    def _toggle(self, overlay: Overlay) -> None:
        self._store.change(
            overlays=tuple(sorted({*self._store.requested.overlays} ^ {overlay.value}))
        )

    def _toggle_all(self) -> None:
        every = tuple(each.value for each in Overlay)
        self._store.change(overlays=() if self._store.requested.overlays else every)

    def _toggle_keys(self) -> None:
        self._listing_keys = not self._listing_keys
        if self._clean and self._listing_keys:
            self._open_controls()

    def escape(self) -> None:
        if self._listing_keys:
            self._toggle_keys()
        elif self._panel_open:
            self._toggle_panel()
        elif not self._clean:
            super().escape()

    def _want_snapshot(self) -> None:
        self._snapshot_wanted = True

    def _save_snapshot(self) -> None:
        self._snapshot_wanted = False
        try:
            with claim_output(_SNAPSHOT, snapshot.SUFFIXES) as output:
                canvas = self._view.picture or self._view.canvas
                snapshot.save_rgba(canvas.read_rgba(), output, transparent=canvas.transparent)
        except MienError as error:
            self._notices.error(error)
        else:
            self._notices.info(f"Saved {output.path}")
