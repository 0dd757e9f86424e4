"""What the character is saying, in writing."""

from collections.abc import Callable
from functools import lru_cache

from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.overlays.card import DIM, FAINT, TEXT, Card, expression_colour, mixed
from avatar.render.overlays.compositor import Compositor
from avatar.scoreboard import Scoreboard
from avatar.text import ink_of
from perception.reading import Box

_SIZE, _WIDEST = 28, 660


@lru_cache(maxsize=1)
def paint_caption(words: str, scale: float, font: str | None = None) -> Card:
    """The words, centred on a card that fits them."""
    ink = ink_of(words, _SIZE * scale, _WIDEST * scale, font)
    height, width = (side / scale for side in ink.shape)
    card = Card(width + 40, height + 20, scale)
    card.ink(ink, width / 2 + 20, height / 2 + 10, TEXT)
    return card


# MERGED from avatar.render.overlays.banner:
# The game's words, time and marks, on a card that can be read from across a room.

_BANNER_SIZE, _BANNER_WIDTH, _PAD = 40, 620, 26
_PITCH, _BAR = 38, 300


def paint_banner(board: Scoreboard, scale: float, font: str | None) -> Card:
    """The words, over a dot for each face and a bar of the time that is left."""
    card = _worded(board._replace(time_left=board.time_left and 1), scale, font)
    if not board.time_left:
        return card
    card = card.copy()
    down, across = (side / scale for side in card.pixels.shape[:2])
    card.pill(
        (across - _BAR) / 2, down - 18, _BAR * board.time_left, 8, expression_colour(board.emotion)
    )
    return card


@lru_cache(maxsize=1)
def _worded(board: Scoreboard, scale: float, font: str | None) -> Card:
    ink = ink_of(board.text, _BANNER_SIZE * scale, _BANNER_WIDTH * scale, font)
    down, across = (side / scale for side in ink.shape)
    width = max(across, _BAR * bool(board.marks)) + 2 * _PAD
    card = Card(width, down + (80 if board.marks else 28), scale)
    card.ink(ink, width / 2, 14 + down / 2, TEXT)
    for place, (emotion, made) in enumerate(board.marks):
        x, y = width / 2 + (place - (len(board.marks) - 1) / 2) * _PITCH, down + 36
        asked = board.time_left and emotion == board.emotion
        card.dot(x, y, 12, expression_colour(emotion) if made or asked else FAINT)
        if made:
            card.line([(x - 6, y), (x - 2, y + 5), (x + 6, y - 5)], (0, 0, 0), width=2.5)
        elif made is False:
            card.pill(x - 6, y, 12, 3, DIM)
        else:
            card.dot(x, y, 8, mixed(FAINT, (0, 0, 0), 0.6))
    if board.time_left:
        card.pill((width - _BAR) / 2, down + 62, _BAR, 8, FAINT)
    return card


# MERGED from avatar.render.overlays.words:
# Where the scene's own words go.

_ROOM = (760, 720)
# A caption stays above a notice.
_UNDER_A_CAPTION, _UNDER_A_BANNER, _GAP = 72, 28, 10
_SLACK = 60
"""How far a face must be clear of the foot before the board goes back there."""


class CaptionOverlay:
    """Draws at the foot of the canvas. It needs an open context, and lasts as long as that does.

    `complain` is told once of each font that the words need and the computer lacks.
    """

    def __init__(self, complain: Callable[[MienError], None]) -> None:
        self._complain, self._told = complain, set[str]()
        self._compositor = Compositor()
        self._raised = False

    def draw(
        self,
        board: Scoreboard | None,
        caption: str,
        font: str | None,
        canvas: Canvas,
        face: Box | None,
    ) -> None:
        """The board, and the caption above it. They go to the top if they would hide `face`."""
        if not (board or caption):
            return
        # Fonts are slow to load, and many scenes have no words.
        from avatar.render.overlays.captions import paint_banner, paint_caption
        from avatar.text import missing_fonts

        for advice in missing_fonts(caption + (board.text if board else ""), font):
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
