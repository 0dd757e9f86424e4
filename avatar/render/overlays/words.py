"""Where the scene's own words go."""

from avatar.behaviour.game import Board
from avatar.render.canvas import Canvas
from avatar.render.overlays.compositor import Compositor

_ROOM = (760, 720)
# A caption stays above a notice.
_UNDER_A_CAPTION, _UNDER_A_BANNER, _GAP = 72, 28, 10


class Words:
    """Draws at the foot of the canvas. It needs an open context, and lasts as long as that does."""

    def __init__(self) -> None:
        self._compositor = Compositor()

    def draw(self, board: Board | None, caption: str, font: str | None, canvas: Canvas) -> None:
        """The board, and the caption above it."""
        if not (board or caption):
            return
        # Fonts are slow to load, and many scenes have no words.
        from avatar.render.overlays.banner import paint_banner
        from avatar.render.overlays.captions import paint_caption

        width, height = canvas.size
        scale = max(0.1, min(width / _ROOM[0], height / _ROOM[1]))
        cards = {"banner": paint_banner(board, scale, font)} if board else {}
        if caption:
            cards["caption"] = paint_caption(caption, scale, font)
        foot = height - round((_UNDER_A_BANNER if board else _UNDER_A_CAPTION) * scale)
        for name, card in cards.items():
            down, across = card.pixels.shape[:2]
            self._compositor.draw(name, card, (width - across) // 2, foot - down, canvas)
            foot -= down + round(_GAP * scale)
