"""What `--listen` can be asked to do."""

from typing import NamedTuple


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
    """Take the main face as at rest. Being an empty tuple it is falsy: test its type."""


Command = SetEmotion | Say | SetCharacter | SetScene | TakeNeutral
