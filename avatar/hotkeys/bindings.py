"""What a scene says of its hotkeys, and which of them a chord fires.

`--help` imports this module, so it must not import NumPy.
"""

from collections.abc import Sequence
from typing import Annotated, Final

from msgspec import Meta, Struct

from avatar.behaviour.script import HAND_TRIGGERS, TAUGHT_PREFIX
from avatar.errors import MienError, folded, not_one_of
from avatar.hotkeys.keys import ALT_GR, GUARD, Chord, parse_chord
from perception.names import EXPRESSIVE, Emotion

MAX_HOTKEYS: Final = 100
MAX_FADE: Final = 5
EMOTIONS: Final = {each.value: each for each in Emotion}

_PLAIN_KEYS: Final = (*"ABCFGIKMNOPQS0", "F1", "F11", "Left", "Right", "Up", "Down")
_CTRL_KEYS: Final = ("Ctrl+F", "Ctrl+I", "Ctrl+Q", "Ctrl+Shift+Q")
RESERVED: Final = frozenset(map(parse_chord, _PLAIN_KEYS + _CTRL_KEYS))
"""The keys of the mirror's own windows."""


class Hotkey(Struct, frozen=True, omit_defaults=True):
    """Shows emotions, or the avatar's own expressions, at `strength`, after `fade` seconds.

    Its `key`, or the person's making the expression or gesture `when`, toggles it, or with `hold`
    keeps it on for as long as that lasts. Of the hotkeys in one `group`, only one shows at a
    time.
    """

    show: str | tuple[str, ...]
    key: str | int = ""
    hold: bool = False
    when: str = ""
    strength: Annotated[float, Meta(ge=0, le=1)] = 1.0
    fade: Annotated[float, Meta(ge=0, le=MAX_FADE)] = 0.25
    group: str = ""
    name: str = ""

    @property
    def expressions(self) -> tuple[str, ...]:
        """`show` as a tuple, with each emotion under its standard name."""
        names = (self.show,) if isinstance(self.show, str) else self.show
        return tuple(EMOTIONS.get(folded(each), each.strip()) for each in names)

    @property
    def label(self) -> str:
        """What the list of keys, the panel and the control port call it."""
        return " ".join(self.name.split()) or "+".join(self.expressions)

    @property
    def trigger(self) -> str:
        """`when`, as a face's emotion is once `folded`."""
        return "_".join(folded(self.when).removeprefix(TAUGHT_PREFIX).split())

    @property
    def by_hand(self) -> bool:
        """Whether `when` is a hand's gesture."""
        return self.trigger in HAND_TRIGGERS and not folded(self.when).startswith(TAUGHT_PREFIX)


DEFAULT_HOTKEYS: Final = tuple(Hotkey(each.value, str(each.code)) for each in EXPRESSIVE)
DEFAULT_CLEAR: Final = str(Emotion.NEUTRAL.code)


class Keymap:
    """The chords of some hotkeys, and the one that clears them all, whose hotkey is None.

    With `guard`, a key that people type takes Ctrl+Alt outside the operator's own window. Keys
    that are misspelt or that clash raise `MienError`.
    """

    def __init__(self, hotkeys: Sequence[Hotkey], clear: str | int, *, guard: bool) -> None:
        self.inside: dict[Chord, Hotkey | None] = {}
        self.outside: dict[Chord, Hotkey | None] = {}
        self._guard = guard
        self._bind("hotkeys.clear", clear, None)
        for index, hotkey in enumerate(hotkeys):
            self._bind(f"hotkeys.bindings[{index}].key", hotkey.key, hotkey)

    def best_match(self, pressed: Chord) -> Chord | None:
        """The chord meant by a press in another program, where Shift may be down for a game."""
        if ALT_GR in pressed.modifiers:
            return None
        fitting = (c for c in self.outside if c.key == pressed.key and c.modifiers <= pressed[1])
        return max(fitting, key=lambda chord: len(chord.modifiers), default=None)

    def _bind(self, place: str, text: str | int, hotkey: Hotkey | None) -> None:
        if text == "":
            return
        try:
            chord = parse_chord(text)
        except MienError as error:
            raise MienError(f"{place}: {error}") from error
        if chord in RESERVED:
            free = Chord(chord.key, frozenset(GUARD))
            raise MienError(f"{place}: {chord} is one of Mien's own keys; try '{free}'")
        guarded = chord.guarded if self._guard else chord
        if guarded in self.outside:
            other, taken = self.outside[guarded], chord if chord in self.inside else guarded
            does = f"shows {other.label}" if other else "clears all hotkeys"
            raise MienError(f"{place}: {taken} already {does}")
        self.inside[chord] = self.outside[guarded] = hotkey


def check_hotkeys(hotkeys: Sequence[Hotkey], clear: str | int, *, guard: bool) -> None:
    """Raise `MienError` for the faults that the schema cannot describe."""
    if len(hotkeys) > MAX_HOTKEYS:
        raise MienError(f"hotkeys.bindings: a scene can have at most {MAX_HOTKEYS}")
    Keymap(hotkeys, clear, guard=guard)
    labelled: dict[str, Hotkey] = {}
    for index, hotkey in enumerate(hotkeys):
        place = f"hotkeys.bindings[{index}]"
        if not (hotkey.expressions and all(hotkey.expressions)):
            raise MienError(f"{place}.show: name an emotion, or an expression of the avatar")
        if labelled.setdefault(hotkey.label, hotkey).expressions != hotkey.expressions:
            raise MienError(f"{place}.name: an earlier hotkey is called {hotkey.label!r}")
        taught = folded(hotkey.when).startswith(TAUGHT_PREFIX) and hotkey.trigger
        if hotkey.when and not (taught or hotkey.by_hand) and hotkey.trigger not in EMOTIONS:
            known = [*EMOTIONS, *HAND_TRIGGERS, f"{TAUGHT_PREFIX}NAME"]
            raise not_one_of(f"{place}.when", hotkey.when, known)
