"""A scene's own text: captions of what the character says, and the game's scoreboard."""

from collections.abc import Callable
from functools import lru_cache

from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, expression_colour, mixed
from avatar.render.overlays.compositor import Compositor
from avatar.scoreboard import Scoreboard
from avatar.text import missing_fonts, paragraph_mask
from perception.reading import Box

# The smallest canvas that holds the widest card, in layout units.
_LAYOUT_SIZE = (760, 720)
_CAPTION_FONT_SIZE, _CAPTION_WIDTH = 28, 660
_BOARD_FONT_SIZE, _BOARD_WIDTH, _BOARD_PAD = 40, 620, 26
_MARK_PITCH, _BAR_WIDTH = 38, 300
# A caption stays above a notice.
_CAPTION_MARGIN, _BOARD_MARGIN, _GAP = 72, 28, 10
_HYSTERESIS = 60
"""How far a face must be clear of the bottom before the scoreboard goes back there."""


class CaptionOverlay:
    """Draws at the bottom of the canvas. It needs an open context, and lasts as long as that does.

    `on_missing_font` is called once for each font that the text needs and the computer lacks.
    """

    def __init__(self, on_missing_font: Callable[[MienError], None]) -> None:
        self._on_missing_font, self._reported = on_missing_font, set[str]()
        self._compositor = Compositor()
        self._at_top = False

    def draw(
        self,
        board: Scoreboard | None,
        caption: str,
        font: str | None,
        canvas: Canvas,
        face: Box | None,
    ) -> None:
        """The scoreboard, and the caption above it. They go to the top rather than hide `face`."""
        if not (board or caption):
            return
        for advice in missing_fonts(caption + (board.text if board else ""), font):
            if advice not in self._reported:
                self._reported.add(advice)
                self._on_missing_font(MienError(advice))
        width, height = canvas.size
        scale = max(0.1, min(width / _LAYOUT_SIZE[0], height / _LAYOUT_SIZE[1]))
        cards = {"board": paint_scoreboard(board, scale, font)} if board else {}
        if caption:
            cards["caption"] = paint_caption(caption, scale, font)
        margin = round((_BOARD_MARGIN if board else _CAPTION_MARGIN) * scale)
        if board and face:
            extent = margin + len(cards["board"].pixels)
            overlap = face.y + face.height - (height - extent) + self._at_top * _HYSTERESIS * scale
            self._at_top = overlap > max(0, extent - face.y)
        else:
            self._at_top = False
        for name, card in cards.items():
            rows, columns = card.pixels.shape[:2]
            top = margin if self._at_top else height - margin - rows
            self._compositor.draw(name, card, (width - columns) // 2, top, canvas)
            margin += rows + round(_GAP * scale)


@lru_cache(maxsize=1)
def paint_caption(text: str, scale: float, font: str | None = None) -> Card:
    """The text, centred on a card that fits it."""
    mask = paragraph_mask(text, _CAPTION_FONT_SIZE * scale, _CAPTION_WIDTH * scale, font)
    height, width = (side / scale for side in mask.shape)
    card = Card(width + 40, height + 20, scale)
    card.fill_mask(mask, width / 2 + 20, height / 2 + 10, TEXT)
    return card


def paint_scoreboard(board: Scoreboard, scale: float, font: str | None) -> Card:
    """Text to be read from across a room, over a dot for each face and a bar of the time left."""
    card = _static_scoreboard(board._replace(time_left=board.time_left and 1), scale, font)
    if not board.time_left:
        return card
    card = card.copy()
    height, width = (side / scale for side in card.pixels.shape[:2])
    colour = expression_colour(board.emotion)
    card.pill((width - _BAR_WIDTH) / 2, height - 18, _BAR_WIDTH * board.time_left, 8, colour)
    return card


@lru_cache(maxsize=1)
def _static_scoreboard(board: Scoreboard, scale: float, font: str | None) -> Card:
    mask = paragraph_mask(board.text, _BOARD_FONT_SIZE * scale, _BOARD_WIDTH * scale, font)
    text_height, text_width = (side / scale for side in mask.shape)
    width = max(text_width, _BAR_WIDTH * bool(board.marks)) + 2 * _BOARD_PAD
    card = Card(width, text_height + (80 if board.marks else 28), scale)
    card.fill_mask(mask, width / 2, 14 + text_height / 2, TEXT)
    for index, (emotion, made) in enumerate(board.marks):
        x, y = width / 2 + (index - (len(board.marks) - 1) / 2) * _MARK_PITCH, text_height + 36
        asked = board.time_left and emotion == board.emotion
        card.dot(x, y, 12, expression_colour(emotion) if made or asked else FAINT)
        if made:
            card.line([(x - 6, y), (x - 2, y + 5), (x + 6, y - 5)], (0, 0, 0), width=2.5)
        elif made is False:
            card.pill(x - 6, y, 12, 3, DIM)
        else:
            card.dot(x, y, 8, mixed(FAINT, (0, 0, 0), 0.6))
    if board.time_left:
        card.pill((width - _BAR_WIDTH) / 2, text_height + 62, _BAR_WIDTH, 8, FAINT)
    return card
