"""The card that shows that the microphone is on, with its level."""

from functools import lru_cache
from typing import Final

from avatar.render.overlays.card import EMOTION_COLOURS, FAINT, TEXT, Card, Colour
from avatar.text import text_width
from perception.names import Emotion

RED: Final = EMOTION_COLOURS[Emotion.ANGER]
"""The colour of the sign that Mien is listening."""

_HEIGHT, _TEXT_SIZE, _TEXT_LEFT, _PAD, _METER_WIDTH = 32, 14, 32, 14, 48
_AMBER, _GREEN = EMOTION_COLOURS[Emotion.SURPRISE], EMOTION_COLOURS[Emotion.JOY]
_CLIPPING = 0.99


def level_colour(level: float) -> Colour:
    """A meter's colour, which warns of clipping."""
    return RED if level >= _CLIPPING else _GREEN


def paint_microphone(level: float | None, scale: float) -> Card:
    """With no `level`, which runs from 0 to 1, it says that the microphone is missing."""
    if level is None:
        return _labelled("No microphone", _AMBER, 0, scale)
    return _metered(round(level * _METER_WIDTH), scale)


@lru_cache(maxsize=_METER_WIDTH + 1)
def _metered(filled: int, scale: float) -> Card:
    card = _labelled("Microphone on", RED, _METER_WIDTH + 10, scale).copy()
    left = card.pixels.shape[1] / scale - _PAD - _METER_WIDTH
    card.pill(left, _HEIGHT / 2, _METER_WIDTH, 6, FAINT)
    if filled:
        card.pill(left, _HEIGHT / 2, filled, 6, level_colour(filled / _METER_WIDTH))
    return card


@lru_cache(maxsize=2)
def _labelled(text: str, colour: Colour, room: float, scale: float) -> Card:
    card = Card(_TEXT_LEFT + text_width(text, _TEXT_SIZE) + room + _PAD, _HEIGHT, scale)
    card.dot(_PAD + 4, _HEIGHT / 2, 5, colour)
    card.text(text, _TEXT_LEFT, _HEIGHT / 2, _TEXT_SIZE, TEXT)
    return card
