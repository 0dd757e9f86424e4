"""Where the scene's own words go."""

from collections.abc import Callable

from avatar.behaviour.game import Board
from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.overlays.compositor import Compositor
from perception.reading import Box

_ROOM = (760, 720)
# A caption stays above a notice.
_UNDER_A_CAPTION, _UNDER_A_BANNER, _GAP = 72, 28, 10
_SLACK = 60
"""How far a face must be clear of the foot before the board goes back there."""


class Words:
    """Draws at the foot of the canvas. It needs an open context, and lasts as long as that does.

    `complain` is told once of each font that the words need and the computer lacks.
    """

    def __init__(self, complain: Callable[[MienError], None]) -> None:
        self._complain, self._told = complain, set[str]()
        self._compositor = Compositor()
        self._raised = False

    def draw(
        self, board: Board | None, caption: str, font: str | None, canvas: Canvas, face: Box | None
    ) -> None:
        """The board, and the caption above it. They go to the top if they would hide `face`."""
        if not (board or caption):
            return
        # Fonts are slow to load, and many scenes have no words.
        from avatar.render.overlays.banner import paint_banner
        from avatar.render.overlays.captions import paint_caption
        from avatar.render.overlays.lettering import missing_fonts

        for advice in missing_fonts(caption + (board.words if board else ""), font):
            if advice not in self._told:
                self._told.add(advice)
                self._complain(MienError(advice))
        width, height = canvas.size
        scale = max(0.1, min(width / _ROOM[0], height / _ROOM[1]))
        cards = {"banner": paint_banner(board, scale, font)} if board else {}
        if caption:
            cards["caption"] = paint_caption(caption, scale, font)
        edge = round((_UNDER_A_BANNER if board else _UNDER_A_CAPTION) * scale)
        if board and face:
            depth = edge + len(cards["banner"].pixels)
            at_foot = face.y + face.height - (height - depth) + self._raised * _SLACK * scale
            self._raised = at_foot > max(0, depth - face.y)
        else:
            self._raised = False
        for name, card in cards.items():
            down, across = card.pixels.shape[:2]
            top = edge if self._raised else height - edge - down
            self._compositor.draw(name, card, (width - across) // 2, top, canvas)
            edge += down + round(_GAP * scale)
