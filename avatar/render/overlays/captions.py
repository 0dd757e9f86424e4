"""What the character is saying, in writing."""

from functools import lru_cache

from avatar.render.overlays.card import TEXT, Card
from avatar.render.overlays.lettering import ink_of

_SIZE, _WIDEST = 28, 660


@lru_cache(maxsize=1)
def paint_caption(words: str, scale: float, font: str | None = None) -> Card:
    """The words, centred on a card that fits them."""
    ink = ink_of(words, _SIZE * scale, _WIDEST * scale, font)
    height, width = (side / scale for side in ink.shape)
    card = Card(width + 40, height + 20, scale)
    card.ink(ink, width / 2 + 20, height / 2 + 10, TEXT)
    return card
