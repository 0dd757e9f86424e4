"""The two displays of the emotion probabilities, after Azcarate et al. 2005, "Visualization".

As there, each emotion has a colour and the current one heads the display. Here the heading is
the debounced label, which is what goes out over OSC, and not each frame's likeliest.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Final

import numpy as np

from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, expression_colour, mixed
from avatar.text import elide
from perception.names import NO_FACE_CODE, Emotion, Expression

WIDTH: Final = 272

_PAD, _HEADING, _ROW = 18, 28, 26
_FIRST_ROW, _BAR_LEFT, _BAR_WIDTH, _BAR_HEIGHT = 64, 88, 122, 8
_MAX_ROWS_HEIGHT = 312

_CENTRE, _RADIUS = np.array([WIDTH / 2, 164]), 82
# Expressions that look alike are neighbours, so that confusion between two makes one lobe.
_SPOKE_ORDER = (
    Emotion.JOY, Emotion.SURPRISE, Emotion.FEAR, Emotion.SADNESS, Emotion.ANGER, Emotion.DISGUST,
)  # fmt: skip
_ANGLES = np.linspace(0, 2 * np.pi, 97)
_RING = np.stack([np.sin(_ANGLES), -np.cos(_ANGLES)], axis=1)
_SPOKES = _RING[:-1:16]
_HUB = 0.09


def paint_bars(scores: Mapping[Expression, float], label: Expression | None, scale: float) -> Card:
    """A bar for each score, full at certainty."""
    card = _empty_bars(tuple(scores), label, scale).copy()
    for (emotion, score), y in zip(scores.items(), _rows(len(scores)), strict=True):
        if score >= 0.005:
            card.pill(_BAR_LEFT, y, _BAR_WIDTH * score, _BAR_HEIGHT, expression_colour(emotion))
        card.text(f"{score:.0%}", WIDTH - _PAD, y, 14, TEXT if emotion == label else DIM, align=1)
    return card


def paint_circle(
    scores: Mapping[Expression, float], label: Expression | None, scale: float
) -> Card:
    """A radar chart: each emotion's dot is at the centre when neutral, on the rim at certainty."""
    card = _empty_circle(label, scale).copy()
    if label is None:
        return card
    radii = _HUB + (1 - _HUB) * np.array([scores[emotion] for emotion in _SPOKE_ORDER])
    dots = _CENTRE + _SPOKES * radii[:, None] * _RADIUS
    card.polygon(dots, mixed(FAINT, expression_colour(label), 0.35))
    card.line(dots, expression_colour(label), closed=True)
    for emotion, (x, y) in zip(_SPOKE_ORDER, dots, strict=True):
        card.dot(x, y, 2.5 + 4.5 * scores[emotion], expression_colour(emotion))
    return card


@lru_cache(maxsize=8)
def _empty_bars(names: tuple[Expression, ...], label: Expression | None, scale: float) -> Card:
    rows = _rows(len(names))
    card = _card_with_heading(rows[-1] + _ROW - 2, label, scale)
    for emotion, y in zip(names, rows, strict=True):
        title = _title(emotion, 14, _BAR_LEFT - _PAD - 4)
        card.text(title, _PAD, y, 14, TEXT if emotion == label else DIM)
        card.pill(_BAR_LEFT, y, _BAR_WIDTH, _BAR_HEIGHT, FAINT)
    return card


@lru_cache(maxsize=8)
def _empty_circle(label: Expression | None, scale: float) -> Card:
    card = _card_with_heading(284, label, scale)
    card.line(_CENTRE + _RING * _RADIUS / 2, FAINT)
    card.line(_CENTRE + _RING * _RADIUS, mixed(FAINT, DIM, 0.35))
    for emotion, spoke in zip(_SPOKE_ORDER, _SPOKES, strict=True):
        card.line([_CENTRE, _CENTRE + spoke * _RADIUS], FAINT)
        x, y = _CENTRE + spoke * (_RADIUS + 12) * (0.92, 1) + (0, 5 * np.sign(spoke[1]))
        align = 0.5 - np.sign(round(spoke[0], 3)) / 2
        card.text(emotion.title(), x, y, 13, expression_colour(emotion), align=align)
    return card


def _rows(count: int) -> list[float]:
    """Each row's y. Many rows are set closer, so that the card does not overlap the circle's."""
    return [_FIRST_ROW + row * min(_ROW, _MAX_ROWS_HEIGHT / count) for row in range(count)]


def _title(name: str, size: float, width: float) -> str:
    return elide(name.replace("_", " ").capitalize(), size, width)


def _card_with_heading(height: float, label: Expression | None, scale: float) -> Card:
    card = Card(WIDTH, height, scale)
    card.pill(_PAD, _HEADING, 12, 12, expression_colour(label) if label else FAINT)
    title = _title(label, 21, WIDTH - 2 * _PAD - 76) if label else "Nobody"
    card.text(title, _PAD + 21, _HEADING, 21, TEXT if label else DIM)
    code = label.code if label else NO_FACE_CODE
    card.text(f"code {code}", WIDTH - _PAD, _HEADING + 2, 13, DIM, align=1)
    return card
