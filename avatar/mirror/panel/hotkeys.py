"""The panel's tab for hotkeys: trying them, binding their keys, and editing what they show."""

from collections.abc import Callable
from functools import partial
from typing import Any

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui
from msgspec.structs import replace

from avatar.behaviour.script import HAND_TRIGGERS, TAUGHT_PREFIX
from avatar.hotkeys.bindings import MAX_FADE, Hotkey
from avatar.hotkeys.keys import Chord, parse_chord
from avatar.mirror.panel import theme
from avatar.mirror.panel.painting import fitted
from avatar.mirror.panel.theme import px
from avatar.mirror.panel.widgets import (
    button,
    card,
    combo,
    heading,
    icon_button,
    row,
    segments,
    slider,
    toggle,
    wrapped_text,
)
from avatar.mirror.state import MirrorState
from avatar.runtime.pipeline import FrameResult
from perception.names import EXPRESSIVE

_KEY_WIDTH = 132
_CLEAR = -1
_MODES = ("Toggle", "Hold")
_NONE = "none"


class HotkeysTab:
    """A row for each hotkey, lit while it shows. One row at a time opens to be edited."""

    def __init__(self, state: MirrorState) -> None:
        self._store, self._control, self._overrides = state.store, state.hotkeys, state.overrides
        self._open: int | None = None
        self._binding = _CLEAR

    def draw(self, result: FrameResult | None) -> None:
        self._other_programs()
        heading("Hotkeys")
        settings = self._store.requested.hotkeys
        if name := combo("Add a hotkey", "Choose what it shows", self._expressions):
            self._change(bindings=(*settings.bindings, Hotkey(name)))
            self._open = len(settings.bindings)
        for index, hotkey in enumerate(settings.bindings):
            imgui.push_id(index)
            self._row(index, hotkey, result)
            imgui.pop_id()
        if button("Turn all off", width=_name_width()):
            self._overrides.clear()
        self._key_button(_CLEAR, settings.clear, lambda chord: self._change(clear=str(chord)))

    def _other_programs(self) -> None:
        settings = self._store.requested.hotkeys
        heading("Other programs")
        tip = "Mien follows only the keys below, and keeps nothing else that you type"
        if (on := toggle("Work while a game has the focus", settings.system_wide, tip)) is not None:
            self._change(system_wide=on)
        tip = "In other programs and in a clean output, so that typing and playing fire nothing"
        if (
            on := toggle("Letters and digits take Ctrl+Alt there", settings.guard, tip)
        ) is not None:
            self._change(guard=on)
        if self._control.fault:
            wrapped_text(self._control.fault, theme.WARNING)

    def _row(self, index: int, hotkey: Hotkey, result: FrameResult | None) -> None:
        state, width = self._overrides.hotkeys, _name_width()
        label = f"{fitted(hotkey.label, width - px(20))}###try"
        if button(label, "Try it", primary=state.shows(hotkey), width=width):
            state.switch(hotkey)
        self._key_button(index, hotkey.key, lambda chord: self._edit(index, key=str(chord)))
        imgui.same_line()
        is_open = index == self._open
        if icon_button("Edit", icons.ICON_FA_CHEVRON_UP if is_open else icons.ICON_FA_PEN, "Edit"):
            self._open = None if is_open else index
        for name in filter(self._control.lacks, hotkey.expressions):
            wrapped_text(f"This character has no {name}", theme.WARNING)
        if is_open:
            with card(f"editor {index}", reveal=True):
                self._editor(index, hotkey, result)

    def _key_button(self, index: int, key: str | int, bind: Callable[[Chord], None]) -> None:
        waiting = bool(self._control.capture) and self._binding == index
        shown = "Press a key" if waiting else str(parse_chord(key)) if key != "" else "No key"
        imgui.same_line()
        tip = "Click, then press the key. Esc cancels"
        if button(f"{shown}###key", tip, primary=waiting, width=px(_KEY_WIDTH)):
            self._control.capture, self._binding = bind, index

    def _editor(self, index: int, hotkey: Hotkey, result: FrameResult | None) -> None:
        edit = partial(self._edit, index)
        if name := combo("Shows", "+".join(hotkey.expressions), self._expressions):
            edit(show=name)
        row("Mode", "A held one lasts while the key is down, or while you make the face")
        if mode := segments(_MODES, _MODES[hotkey.hold]):
            edit(hold=mode == "Hold")
        taught = result.reading.expressions if result else ()
        triggers = [
            (_NONE, ""),
            *((each, TAUGHT_PREFIX + each) for each in taught),
            *((each.value, each.value) for each in EXPRESSIVE),
            *((each, each) for each in HAND_TRIGGERS),
        ]
        tip = "What fires it: an emotion, an expression that you have taught, or a hand's gesture"
        if (when := combo("When", hotkey.trigger or _NONE, lambda: triggers, tip)) is not None:
            edit(when=when)
        tip = "One hotkey of a group shows at a time, as for outfits"
        if (group := combo("Group", hotkey.group or _NONE, self._groups, tip)) is not None:
            edit(group=group)
        if (strength := slider("Strength", hotkey.strength, 0, 1)) is not None:
            edit(strength=strength)
        if (fade := slider("Fade", hotkey.fade, 0, MAX_FADE, "Seconds, in and out")) is not None:
            edit(fade=fade)
        if button("Remove hotkey"):
            bindings, self._open = self._store.requested.hotkeys.bindings, None
            self._change(bindings=bindings[:index] + bindings[index + 1 :])
        if hotkey.key != "":
            imgui.same_line()
            if button("Remove its key"):
                edit(key="")

    def _expressions(self) -> list[tuple[str, str]]:
        return [(name, name) for name in self._control.expressions]

    def _groups(self) -> list[tuple[str, str]]:
        used = {each.group for each in self._store.requested.hotkeys.bindings if each.group}
        return [(_NONE, ""), *((each, each) for each in sorted({*used, f"group {len(used) + 1}"}))]

    def _edit(self, index: int, **keys: Any) -> None:
        bindings = enumerate(self._store.requested.hotkeys.bindings)
        self._change(bindings=tuple(replace(h, **keys) if i == index else h for i, h in bindings))

    def _change(self, **keys: Any) -> None:
        self._store.change(hotkeys=keys)


def _name_width() -> float:
    """What a row leaves beside its key and its icon."""
    others = px(_KEY_WIDTH) + imgui.get_frame_height() + 2 * imgui.get_style().item_spacing.x
    return max(px(40), imgui.get_content_region_avail().x - others)
