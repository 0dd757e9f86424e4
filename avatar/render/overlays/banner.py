"""The game's words, time and marks, on a card that can be read from across a room."""

from functools import lru_cache

from avatar.behaviour.game import Board
from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, colour_of, mixed
from avatar.render.overlays.lettering import ink_of

_SIZE, _WIDEST, _PAD = 40, 620, 26
_PITCH, _BAR = 38, 300


def paint_banner(board: Board, scale: float, font: str | None) -> Card:
    """The words, over a dot for each face and a bar of the time that is left."""
    card = _worded(board._replace(left=board.left and 1), scale, font)
    if not board.left:
        return card
    card = card.copy()
    down, across = (side / scale for side in card.pixels.shape[:2])
    card.pill((across - _BAR) / 2, down - 18, _BAR * board.left, 8, colour_of(board.emotion))
    return card


@lru_cache(maxsize=1)
def _worded(board: Board, scale: float, font: str | None) -> Card:
    ink = ink_of(board.words, _SIZE * scale, _WIDEST * scale, font)
    down, across = (side / scale for side in ink.shape)
    width = max(across, _BAR * bool(board.marks)) + 2 * _PAD
    card = Card(width, down + (80 if board.marks else 28), scale)
    card.ink(ink, width / 2, 14 + down / 2, TEXT)
    for place, (emotion, made) in enumerate(board.marks):
        x, y = width / 2 + (place - (len(board.marks) - 1) / 2) * _PITCH, down + 36
        asked = board.left and emotion == board.emotion
        card.dot(x, y, 12, colour_of(emotion) if made or asked else FAINT)
        if made:
            card.line([(x - 6, y), (x - 2, y + 5), (x + 6, y - 5)], (0, 0, 0), width=2.5)
        elif made is False:
            card.pill(x - 6, y, 12, 3, DIM)
        else:
            card.dot(x, y, 8, mixed(FAINT, (0, 0, 0), 0.6))
    if board.left:
        card.pill((width - _BAR) / 2, down + 62, _BAR, 8, FAINT)
    return card
