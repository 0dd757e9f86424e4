"""The two displays of the emotion probabilities, after Azcarate et al. 2005, "Visualization".

As there, each emotion has a colour and the current mood heads the display. Here the heading is
the settled label, which is what goes out over OSC, and not each frame's likeliest.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final

import numpy as np

from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, expression_colour, mixed, shortened
from perception.names import NOBODY, Emotion, Expression

WIDTH: Final = 272

_PAD, _HEADING, _ROW = 18, 28, 26
_FIRST_ROW, _BAR_LEFT, _BAR_WIDTH, _BAR_HEIGHT = 64, 88, 122, 8
_MOST_DEPTH = 312

_CENTRE, _RADIUS = np.array([WIDTH / 2, 164]), 82
# Expressions that look alike are neighbours, so that a doubt between two makes one lobe.
_AROUND = (
    Emotion.JOY, Emotion.SURPRISE, Emotion.FEAR, Emotion.SADNESS, Emotion.ANGER, Emotion.DISGUST,
)  # fmt: skip
_ANGLES = np.linspace(0, 2 * np.pi, 97)
_RING = np.stack([np.sin(_ANGLES), -np.cos(_ANGLES)], axis=1)
_SPOKES = _RING[:-1:16]
_HUB = 0.09


def paint_bars(scores: Mapping[Expression, float], mood: Expression | None, scale: float) -> Card:
    """A bar for each score, full at certainty."""
    card = _empty_bars(tuple(scores), mood, scale).copy()
    for (emotion, score), y in zip(scores.items(), _rows(len(scores)), strict=True):
        if score >= 0.005:
            card.pill(_BAR_LEFT, y, _BAR_WIDTH * score, _BAR_HEIGHT, expression_colour(emotion))
        card.text(f"{score:.0%}", WIDTH - _PAD, y, 14, TEXT if emotion == mood else DIM, align=1)
    return card


def paint_circle(scores: Mapping[Expression, float], mood: Expression | None, scale: float) -> Card:
    """A dot for each emotion, at the centre when neutral and on the rim at certainty."""
    card = _empty_circle(mood, scale).copy()
    if mood is None:
        return card
    reach = _HUB + (1 - _HUB) * np.array([scores[emotion] for emotion in _AROUND])
    dots = _CENTRE + _SPOKES * reach[:, None] * _RADIUS
    card.area(dots, mixed(FAINT, expression_colour(mood), 0.35))
    card.line(dots, expression_colour(mood), closed=True)
    for emotion, (x, y) in zip(_AROUND, dots, strict=True):
        card.dot(x, y, 2.5 + 4.5 * scores[emotion], expression_colour(emotion))
    return card


@lru_cache(maxsize=8)
def _empty_bars(names: tuple[Expression, ...], mood: Expression | None, scale: float) -> Card:
    rows = _rows(len(names))
    card = _headed(rows[-1] + _ROW - 2, mood, scale)
    for emotion, y in zip(names, rows, strict=True):
        card.text(
            _title(emotion, 14, _BAR_LEFT - _PAD - 4), _PAD, y, 14, TEXT if emotion == mood else DIM
        )
        card.pill(_BAR_LEFT, y, _BAR_WIDTH, _BAR_HEIGHT, FAINT)
    return card


@lru_cache(maxsize=8)
def _empty_circle(mood: Expression | None, scale: float) -> Card:
    card = _headed(284, mood, scale)
    card.line(_CENTRE + _RING * _RADIUS / 2, FAINT)
    card.line(_CENTRE + _RING * _RADIUS, mixed(FAINT, DIM, 0.35))
    for emotion, spoke in zip(_AROUND, _SPOKES, strict=True):
        card.line([_CENTRE, _CENTRE + spoke * _RADIUS], FAINT)
        x, y = _CENTRE + spoke * (_RADIUS + 12) * (0.92, 1) + (0, 5 * np.sign(spoke[1]))
        side = 0.5 - np.sign(round(spoke[0], 3)) / 2
        card.text(emotion.title(), x, y, 13, expression_colour(emotion), align=side)
    return card


def _rows(count: int) -> list[float]:
    """Many rows close up, so that the card keeps clear of the circle's."""
    return [_FIRST_ROW + row * min(_ROW, _MOST_DEPTH / count) for row in range(count)]


def _title(name: str, size: float, width: float) -> str:
    return shortened(name.replace("_", " ").capitalize(), size, width)


def _headed(height: float, mood: Expression | None, scale: float) -> Card:
    card = Card(WIDTH, height, scale)
    card.pill(_PAD, _HEADING, 12, 12, expression_colour(mood) if mood else FAINT)
    title = _title(mood, 21, WIDTH - 2 * _PAD - 76) if mood else "Nobody"
    card.text(title, _PAD + 21, _HEADING, 21, TEXT if mood else DIM)
    card.text(f"code {mood.code if mood else NOBODY}", WIDTH - _PAD, _HEADING + 2, 13, DIM, align=1)
    return card
