"""A running mirror's hotkeys: the scene's bindings, fired by keys, a face or a hand."""

import logging
from collections.abc import Callable
from itertools import chain
from typing import TYPE_CHECKING

from avatar.behaviour.arms import shown_gestures
from avatar.behaviour.script import Gesture
from avatar.easing import DROPOUT_HOLD
from avatar.errors import MienError, folded, suggest
from avatar.hotkeys.bindings import DEFAULT_HOTKEYS, EMOTIONS, Hotkey, Keymap
from avatar.hotkeys.keys import Chord
from avatar.hotkeys.layer import CharacterExpressions, apply_expressions
from avatar.hotkeys.state import HoldSource, HotkeyFader, HotkeyState
from avatar.mirror.remote import Overrides
from avatar.rig.pose import CharacterInstance
from avatar.runtime.pipeline import PipelineStage
from avatar.runtime.session import Notices
from avatar.scene.store import SceneStore
from perception.reading import Reading

if TYPE_CHECKING:
    from avatar.hotkeys.keyboard import Keyboard, Keystroke
    from avatar.rig import Character

log = logging.getLogger(__name__)

_MAX_LISTED = 6
_WAVE_HOLD = 2.0
"""Seconds for which a wave, which is an event, counts as being made."""


class HotkeyControl:
    """It belongs to the main thread. `fault` says where system-wide keys fail, if anywhere.

    While one of Mien's windows has the focus, that window's keys count, and otherwise the system's:
    so no press fires twice, and nothing typed into the panel fires at all.
    """

    def __init__(self, store: SceneStore, overrides: Overrides, notices: Notices) -> None:
        self.fault = ""
        self.capture: Callable[[Chord], None] | None = None
        """What the next chord pressed in a window goes to, in place of a hotkey."""
        self._cast: list[CharacterExpressions] = []
        self._fader = HotkeyFader()
        self._store, self._overrides, self._notices = store, overrides, notices
        self._state = overrides.hotkeys
        self._keyboard: Keyboard | None = None
        self._strokes: list[Keystroke] = []
        self._focused, self._watched = False, set[str]()
        self._face, self._face_seen = "", 0.0
        self._gestures: dict[Gesture, float] = {}
        self._reported: set[str] = set()
        self._configure()

    @property
    def expressions(self) -> list[str]:
        """All that a hotkey could show on the characters that were last drawn."""
        return [*dict.fromkeys(chain(EMOTIONS, *(each.names for each in self._cast)))]

    def lacks(self, name: str) -> bool:
        """Whether it is no emotion, and no expression of the characters that were last drawn."""
        return name not in EMOTIONS and not any(each.find(name) for each in self._cast)

    def apply(
        self, instances: list[CharacterInstance], characters: list[Character], seconds: float
    ) -> list[CharacterInstance]:
        """The instances of these characters, with the hotkeys as they show at `seconds`."""
        if [each.character for each in self._cast] != characters:
            self._cast, self._check_names = [*map(CharacterExpressions, characters)], True
        if self._check_names:
            self._report_lacking()
        if not (levels := self._fader.update(self._state.active, seconds)):
            return instances
        return [
            each._replace(
                pose=apply_expressions(each.pose, levels, self._cast[each.character].find)
            )
            for each in instances
        ]

    def update(self, reading: Reading | None) -> None:
        """Follow the scene, the system's keys, and the main person of any new reading."""
        if self._store.scene.hotkeys is not self._settings:
            self._configure()
        # They wait for the next call, by when a window will have said whether it had the focus.
        self._take(self._strokes)
        self._strokes = self._poll_keyboard()
        if reading:
            self._follow_face(reading)
            self._follow_hands(reading)

    def press(self, chord: Chord, *, on_air: bool) -> bool:
        """Take a press in a window, which may be a clean output's. False if it is no hotkey's."""
        bound = self._keymap.outside if on_air else self._keymap.inside | self._keymap.outside
        if chord in bound:
            self._fire(bound[chord], ("window", chord.key))
        return chord in bound

    def release(self, key: str) -> None:
        """End what this key of a window holds."""
        self._state.release("window", key)

    def set_focus(self, focused: bool) -> None:
        """Note that a window has gained the focus or lost it, which ends what its keys hold."""
        if not focused:
            # The system has seen the window's last presses too.
            self._take(self._strokes + self._poll_keyboard())
            self._strokes, self.capture = [], None
            self._state.release("window")
        self._focused = focused

    def listing(self, *, on_air: bool) -> list[tuple[str, str]]:
        """Rows for the list of keys: each chord, and what it does."""
        bound = self._keymap.outside if on_air else self._keymap.inside
        keys = {hotkey: str(chord) for chord, hotkey in bound.items()}
        clear, rows = keys.pop(None, ""), []
        if keys.keys() >= {*DEFAULT_HOTKEYS}:
            first, *_, last = map(keys.pop, DEFAULT_HOTKEYS)
            rows.append((f"{first} to {last[-1]}", "Toggle an emotion"))
        rows += [(k, f"{'Hold' if h.hold else 'Toggle'} {h.label}") for h, k in keys.items() if h]
        if len(rows) > _MAX_LISTED:
            rows[_MAX_LISTED - 1 :] = [("...", "More hotkeys are in the panel")]
        return [*rows, (clear, "Turn all hotkeys off")] if clear else rows

    def close(self) -> None:
        """Stop reading the system's keys."""
        if self._keyboard:
            self._keyboard.close()
        self._keyboard = None

    def _configure(self) -> None:
        self._settings = settings = self._store.scene.hotkeys
        self._keymap = Keymap(settings.bindings, settings.clear, guard=settings.guard)
        self._triggered = [each for each in settings.bindings if each.when and not each.by_hand]
        self._by_hand = [each for each in settings.bindings if each.by_hand]
        self._check_names = self._check_taught = True
        self._state.rebind(settings.bindings)
        watched = {chord.key for chord in self._keymap.outside} if settings.system_wide else set()
        if watched != self._watched:
            self._watch(watched)

    def _watch(self, keys: set[str]) -> None:
        self.close()
        # Their releases would never be seen.
        self._state.release("system")
        self._watched, self._strokes, self.fault = keys, [], ""
        if not keys:
            return
        from avatar.hotkeys.keyboard import open_keyboard

        try:
            self._keyboard = open_keyboard(keys)
        except MienError as error:
            self.fault = f"hotkeys cannot work in other programs: {error}"
            self._notices.error(MienError(self.fault))
        else:
            log.info("in other programs too: %s", ", ".join(map(str, self._keymap.outside)))
            if caveat := self._keyboard.caveat:
                self.fault = caveat
                log.warning("%s", caveat)

    def _poll_keyboard(self) -> list[Keystroke]:
        return self._keyboard.poll() if self._keyboard else []

    def _take(self, strokes: list[Keystroke]) -> None:
        for pressed, down in strokes:
            if not down:
                self._state.release("system", pressed.key)
            elif not self._focused and (chord := self._keymap.best_match(pressed)):
                self._fire(self._keymap.outside[chord], ("system", chord.key))

    def _fire(self, hotkey: Hotkey | None, source: HoldSource) -> None:
        if hotkey is None:
            self._overrides.clear()
            return
        self._state.press(hotkey, source)
        if not hotkey.hold:
            self._notices.info(f"{hotkey.label}: {'on' if self._state.shows(hotkey) else 'off'}")

    def _follow_face(self, reading: Reading) -> None:
        """It goes by the state in each reading and not by events, since a window may skip some."""
        if reading.faces:
            self._face_seen, face = reading.time, folded(reading.faces[0].emotion)
            if self._check_taught:
                self._report_untaught(reading)
        else:
            face = self._face if abs(reading.time - self._face_seen) < DROPOUT_HOLD else ""
        if face == self._face:
            return
        self._face = face
        self._state.release("face")
        for hotkey in self._triggered:
            if hotkey.trigger == face:
                self._state.press(hotkey, ("face", hotkey.label))

    def _follow_hands(self, reading: Reading) -> None:
        """A gesture lasts through a dropout, so that one showing never toggles twice."""
        shown = shown_gestures(reading, reading.faces[0]).values() if reading.faces else ()
        before, now = self._gestures, reading.time
        self._gestures = {
            gesture: seen
            for gesture, seen in (before | dict.fromkeys(shown, now)).items()
            if abs(now - seen) < (_WAVE_HOLD if gesture is Gesture.WAVE else DROPOUT_HOLD)
        }
        for gesture in before.keys() - self._gestures:
            self._state.release(f"hand {gesture}")
        for hotkey in self._by_hand:
            if hotkey.trigger in self._gestures and hotkey.trigger not in before:
                self._state.press(hotkey, (f"hand {hotkey.trigger}", hotkey.label))

    def _report_lacking(self) -> None:
        self._check_names = False
        shown = dict.fromkeys(chain(*(each.expressions for each in self._settings.bindings)))
        for name in filter(self.lacks, shown):
            known = [*map(folded, self.expressions)]
            advice = suggest(name, known, ["those in the panel's Hotkeys tab"])
            owner = self._cast[0].character.name
            self._report(f"{owner} has no expression {name!r}; {advice}")

    def _report_untaught(self, reading: Reading) -> None:
        self._check_taught, known = False, [*map(folded, reading.expressions)]
        for name in dict.fromkeys(each.trigger for each in self._triggered):
            if name not in EMOTIONS and name not in known:
                advice = suggest(name, known) if known else "teach it, and run with --person"
                self._report(f"{name!r} has not been taught; {advice}")

    def _report(self, problem: str) -> None:
        """Say it once, although each step of a slider is an edit that is checked."""
        if problem not in self._reported:
            self._reported.add(problem)
            self._notices.error(MienError(f"hotkeys: {problem}"))


def hotkey_stage(state: HotkeyState) -> PipelineStage:
    """A stage that gives each result the hotkeys' `expressions`, faded by the readings' clock."""
    fader = HotkeyFader()
    return lambda result: result._replace(
        expressions=fader.update(state.active, result.reading.time)
    )
