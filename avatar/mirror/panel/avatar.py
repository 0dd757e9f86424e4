"""The Avatar tab: what was found in the character, and choosing its bones and shapes instead."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import PurePath
from typing import Final

from imgui_bundle import imgui

from avatar.errors import MienError
from avatar.mirror.panel import theme
from avatar.mirror.panel.widgets import (
    button,
    combo,
    heading,
    remark,
    segments,
    slider,
    wrapped_text,
)
from avatar.mirror.state import MirrorState
from avatar.resources import character_names
from avatar.rig.bone_names import ARM_BONES, BONES
from avatar.rig.character import Character
from avatar.rig.controls import STANDARD_CONTROLS, find_controls, has_effect, own_controls
from avatar.rig.reporting import summary
from avatar.rig.sidecar import MAX_WEIGHT, save_sidecar, sidecar_path
from avatar.runtime.characters import LoadedCharacter
from avatar.runtime.pipeline import FrameResult
from perception.names import BLENDSHAPES

_AUTOMATIC, _NONE = "Automatic", "None"
_TURNS: Final = (0, 90, 180, 270)
_BONES, _ARMS, _PRESETS, _ARKIT = "Bones", "Arms", "Presets", "ARKit"
_SHAPES: Final = {
    _PRESETS: [name for name in STANDARD_CONTROLS if name not in BLENDSHAPES],
    _ARKIT: list(BLENDSHAPES),
}

type _Offer = Iterator[tuple[str, tuple[object]]]
"""A list's entries. Each value is wrapped, since None is one: it leaves the choice to Mien."""


class _Description:
    """What the tab says of one character, which is too slow to work out for every frame."""

    def __init__(self, character: Character) -> None:
        self.character, self.summary = character, summary(character)
        own = own_controls(character)
        self.sources = [name for name, each in own.items() if has_effect(character, each)]
        by_bind = {bind[:2]: name for name in self.sources for bind in own[name].morphs[:1]}
        self.players = {}
        for name, control in find_controls(character).items():
            authored = (n for n, each in character.expressions.items() if each == control)
            bound = (by_bind[bind[:2]] for bind in control.morphs if bind[:2] in by_bind)
            self.players[name] = next(chain(authored, bound), name)
        nodes = dict(enumerate(character.node_names))
        self.bones = {b: nodes.get(n, "added by Mien") for b, n in character.skeleton.bones.items()}


class AvatarTab:
    """A choice is shown on the character at once, and is kept only by saving the sidecar."""

    def __init__(self, state: MirrorState) -> None:
        self._loader, self._notices = state.characters, state.session.notices
        self._name, self._page, self._search = "", _BONES, ""
        self._description: _Description | None = None
        self._dragged: tuple[str, float] | None = None

    def draw(self, _: FrameResult | None) -> None:
        if not (loaded := self._choose_character()):
            return
        if not self._description or self._description.character is not loaded.character:
            self._description = _Description(loaded.character)
        wrapped_text(self._description.summary)
        for warning in loaded.character.warnings:
            wrapped_text(warning, theme.WARNING)
        if self._name in character_names():
            wrapped_text("Drop a VRM or glTF file on the window to choose its bones and shapes")
            return
        self._save_buttons(loaded)
        self._page = segments((_BONES, _ARMS, *_SHAPES), self._page) or self._page
        if self._page == _BONES:
            self._turn(loaded)
            self._bones([b for b in BONES if b not in ARM_BONES], loaded, self._description)
        elif self._page == _ARMS:
            self._bones(ARM_BONES, loaded, self._description)
        else:
            wrapped_text("Point at an entry of a list to see what it moves")
            for shape in _SHAPES[self._page]:
                self._shape(shape, loaded.sidecar.shapes.get(shape), self._description)

    def _choose_character(self) -> LoadedCharacter | None:
        names = list(self._loader.loaded)
        if self._name not in names:
            self._name = min(names, key=lambda name: name in character_names(), default="")
        heading("Found")
        if len(names) > 1:
            entries = [(PurePath(name).stem, name) for name in names]
            shown = PurePath(self._name).stem
            self._name = combo("Character", shown, lambda: entries) or self._name
        return self._loader.loaded.get(self._name)

    def _save_buttons(self, loaded: LoadedCharacter) -> None:
        edits, path = self._loader.edits.get(self._name, {}), sidecar_path(self._name)
        # Only what has been seen to load is saved.
        imgui.begin_disabled(not edits or edits != loaded.edits)
        saving = button("Save##sidecar", f"write these choices to {path.name}", primary=bool(edits))
        imgui.same_line()
        discarding = button("Discard", "go back to what was last saved")
        imgui.end_disabled()
        try:
            if saving:
                self._notices.info(f"Saved {save_sidecar(self._name, edits).resolve()}")
        except MienError as error:
            self._notices.error(error)
        else:
            if saving or discarding:
                self._loader.edits[self._name] = {}

    def _turn(self, loaded: LoadedCharacter) -> None:
        turn = loaded.sidecar.turn
        turns = [(_AUTOMATIC, (None,)), *((f"{each}°", (each,)) for each in _TURNS)]
        shown = _AUTOMATIC if turn is None else f"{turn:g}°"
        if angle := combo("Turn", shown, lambda: turns, "turn the file's figure to face you"):
            self._edit(("turn",), *angle)

    def _bones(
        self, bones: Iterable[str], loaded: LoadedCharacter, description: _Description
    ) -> None:
        for bone in bones:
            named = loaded.sidecar.bones.get(bone)
            shown = _automatic(description.bones.get(bone)) if named is None else named or _NONE
            if chosen := combo(bone, shown, lambda: self._offer(loaded.character.node_names)):
                self._edit(("bones", bone), *chosen)

    def _shape(
        self, shape: str, weights: Mapping[str, float] | None, description: _Description
    ) -> None:
        automatic = _automatic(description.players.get(shape))
        shown = automatic if weights is None else " + ".join(weights) or _NONE
        if chosen := combo(shape, shown, lambda: self._offer(description.sources, preview=True)):
            self._edit(("shapes", shape), *chosen)
        if weights and len(weights) > 1:
            remark("Their weights are in the sidecar")
        elif weights:
            ((source, weight),) = weights.items()
            self._weight(shape, source, weight)

    def _weight(self, shape: str, source: str, weight: float) -> None:
        """Each change loads the character again, so one is made only when the knob is let go."""
        edited = self._loader.edits.get(self._name, {}).get(("shapes", shape))
        weight = edited.get(source, weight) if isinstance(edited, dict) else weight
        is_dragged = self._dragged is not None and self._dragged[0] == shape
        shown = self._dragged[1] if self._dragged and is_dragged else weight
        if (moved := slider(f"    weight##{shape}", shown, 0, MAX_WEIGHT)) is not None:
            self._dragged = shape, moved
        elif is_dragged and not imgui.is_any_item_active():
            self._dragged = None
            self._edit(("shapes", shape), {source: shown})

    def _offer(self, names: Iterable[str], *, preview: bool = False) -> _Offer:
        if imgui.is_window_appearing():
            self._search = ""
        imgui.set_next_item_width(-1)
        _, self._search = imgui.input_text_with_hint("##search", "search", self._search)
        yield _AUTOMATIC, (None,)
        yield _NONE, (False,)
        for name in names:
            if self._search.casefold() in name.casefold():
                yield name, (name,)
                if preview and imgui.is_item_hovered():
                    self._loader.preview(name)

    def _edit(self, keys: tuple[str, ...], value: object) -> None:
        edits = self._loader.edits
        edits[self._name] = {**edits.get(self._name, {}), keys: value}


def _automatic(found: str | None) -> str:
    return f"{_AUTOMATIC}: {found or 'none'}"
