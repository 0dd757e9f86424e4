"""The commands of the control port (`--listen`), and their parsing from OSC messages."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from avatar.osc.packets import Atom, as_int
from perception.names import NOBODY, Emotion

CONTROL_PREFIX: Final = "/mien/control/"
_MAX_TEXT_LENGTH: Final = 500
_MAX_NAME_LENGTH = 64
_CODES = {"none": NOBODY} | {each.value: each.code for each in Emotion}


class SetEmotion(NamedTuple):
    """Show the emotion with this code. 0 hands the face back to the tracker."""

    code: int


class Say(NamedTuple):
    """Say a line."""

    text: str


class SetCharacter(NamedTuple):
    """Switch to the character with this plain name, which is never a path."""

    name: str


class SetScene(NamedTuple):
    """Switch to the scene with this plain name, which is never a path."""

    name: str


class TakeNeutral(NamedTuple):
    """Calibrate the main face's neutral pose. An empty tuple is falsy, so test its type."""


Command = SetEmotion | Say | SetCharacter | SetScene | TakeNeutral


def parse_command(address: str, values: Sequence[Atom]) -> Command | None:
    """The command in a message, None for a button's release, or `ValueError`."""
    if address not in _PARSERS:
        raise ValueError("no such command")
    return _PARSERS[address](values)


def _emotion(values: Sequence[Atom]) -> SetEmotion:
    (value,) = values
    if isinstance(value, str):
        value = _CODES[value.lower()] if value.lower() in _CODES else int(value)
    return SetEmotion(as_int(value))


def _text(values: Sequence[Atom], max_length: int) -> str:
    """Join the values: Max and Pure Data send each word separately, and numbers as numbers."""
    atoms = (f"{each:g}" if isinstance(each, float) else str(each) for each in values)
    text = " ".join(" ".join(atoms).split())
    if not 0 < len(text) <= max_length or any(
        each < " " or "\x7f" <= each <= "\x9f" for each in text
    ):
        raise ValueError(f"not text of 1 to {max_length} characters")
    return text


def _name(values: Sequence[Atom]) -> str:
    name = _text(values, _MAX_NAME_LENGTH)
    if name.startswith((".", "~")) or set(name) & set("/\\:"):
        raise ValueError("a path is no name")
    return name


def _neutral(values: Sequence[Atom]) -> TakeNeutral | None:
    return None if tuple(values) == (0,) else TakeNeutral()


_PARSERS: Final[dict[str, Callable[[Sequence[Atom]], Command | None]]] = {
    f"{CONTROL_PREFIX}emotion": _emotion,
    f"{CONTROL_PREFIX}say": lambda values: Say(_text(values, _MAX_TEXT_LENGTH)),
    f"{CONTROL_PREFIX}character": lambda values: SetCharacter(_name(values)),
    f"{CONTROL_PREFIX}scene": lambda values: SetScene(_name(values)),
    f"{CONTROL_PREFIX}neutral": _neutral,
}
