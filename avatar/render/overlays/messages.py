"""The list of keys, and the one-line notice."""

from functools import lru_cache
from typing import NamedTuple

from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, Colour, text_width

_ROW = 32


@lru_cache(maxsize=1)
def paint_keys(keys: tuple[tuple[str, str], ...], scale: float) -> Card:
    """Each key beside what it does."""
    cap = max(52, *(text_width(key, 14) + 20 for key, _ in keys))
    card = Card(
        68 + cap + max(text_width(does, 16) for _, does in keys), 76 + _ROW * len(keys), scale
    )
    card.text("Keys", 26, 34, 21, TEXT)
    for row, (key, does) in enumerate(keys):
        y = 74 + row * _ROW
        card.pill(26, y, cap, 24, FAINT)
        card.text(key, 26 + cap / 2, y, 14, TEXT, align=0.5)
        card.text(does, 42 + cap, y, 16, DIM)
    return card


@lru_cache(maxsize=1)
def paint_notice(words: str, scale: float) -> Card:
    """A short message."""
    width = text_width(words, 16) + 40
    card = Card(width, 40, scale)
    card.text(words, width / 2, 20, 16, TEXT, align=0.5)
    return card


# MERGED from avatar.render.overlays.prompt:
# The card that tells a person which face to make in a lesson.

_WIDTH, _HEIGHT, _PAD = 600, 132, 26


class Prompt(NamedTuple):
    """`filled` is how far the bar has gone, from 0 to 1."""

    title: str
    place: str
    advice: str
    keys: str
    colour: Colour
    filled: float


def paint_prompt(prompt: Prompt, scale: float) -> Card:
    """The words, over a bar."""
    card = _worded(prompt._replace(filled=0), scale).copy()
    card.pill(_PAD, 92, (_WIDTH - 2 * _PAD) * prompt.filled, 10, prompt.colour)
    return card


@lru_cache(maxsize=1)
def _worded(prompt: Prompt, scale: float) -> Card:
    card = Card(_WIDTH, _HEIGHT, scale)
    card.text(prompt.title, _PAD, 32, 28, TEXT)
    card.text(prompt.place, _WIDTH - _PAD, 34, 15, DIM, align=1)
    card.text(prompt.advice, _PAD, 66, 18, TEXT)
    card.pill(_PAD, 92, _WIDTH - 2 * _PAD, 10, FAINT)
    card.text(prompt.keys, _WIDTH / 2, 114, 13, DIM, align=0.5)
    return card
