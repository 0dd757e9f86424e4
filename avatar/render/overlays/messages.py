"""The list of keys, and the one-line notice."""

from functools import lru_cache

from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, text_width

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
