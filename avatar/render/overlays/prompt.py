"""The card that tells a person which face to make in a lesson."""

from functools import lru_cache
from typing import NamedTuple

from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, Colour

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
