"""What the character is saying, in writing."""

from functools import lru_cache

import pygame

from avatar.render.canvas import Canvas
from avatar.render.overlays.card import Card
from avatar.render.overlays.compositor import Compositor

_SIZE = 42
# Between the other cards, and above a notice.
_WIDEST, _ABOVE = 660, 72
_ROOM = (760, 720)


class Captions:
    """Draws a caption. It needs an open context, and lasts as long as that does."""

    def __init__(self) -> None:
        self._compositor = Compositor()

    def draw(self, words: str, canvas: Canvas) -> None:
        """Write the words at the foot of the canvas, on as many rows as they need."""
        width, height = canvas.size
        card = paint_caption(words, max(0.1, min(width / _ROOM[0], height / _ROOM[1])))
        down, across = card.pixels.shape[:2]
        top = height - down - round(_ABOVE * card.scale)
        self._compositor.draw("caption", card, (width - across) // 2, top, canvas)


@lru_cache(maxsize=1)
def paint_caption(words: str, scale: float) -> Card:
    """The words, centred on a card that fits them."""
    # The other cards' font has no accents, and lines are the user's own.
    pygame.font.init()
    font = pygame.font.Font(None, max(6, round(_SIZE * scale)))
    font.align = pygame.FONT_CENTER
    widest = round(_WIDEST * scale)
    wrap = widest if font.size(words)[0] > widest else 0
    ink = pygame.surfarray.array_alpha(font.render(words, True, "white", wraplength=wrap)).T
    down, across = ink.shape
    card = Card(across / scale + 48, down / scale + 24, scale)
    top, left = (card.pixels.shape[0] - down) // 2, (card.pixels.shape[1] - across) // 2
    under = card.pixels[top : top + down, left : left + across]
    under[:] = under + (255 - under) * (ink[..., None] / 255)
    return card
