"""Painting smooth text and shapes on a translucent card.

Lengths are in units of which a 1280 by 720 window is as many across and down, whatever its pixels.
Pixels are blue, green, red and alpha, with the colours already multiplied by the alpha.
"""

import copy
from functools import lru_cache
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import ImageFont

from perception.names import FIRST_OWN_CODE, Emotion, Expression

Colour = tuple[int, int, int]
"""Red, green and blue."""

Bytes = NDArray[np.uint8]

TEXT: Final = (240, 242, 246)
DIM: Final = (166, 174, 188)
FAINT: Final = (66, 73, 88)
# Green for joy and red for anger are Azcarate's.
EMOTION_COLOURS: Final[dict[str, Colour]] = {
    Emotion.JOY: (94, 214, 128),
    Emotion.SURPRISE: (250, 208, 84),
    Emotion.DISGUST: (226, 146, 82),
    Emotion.ANGER: (244, 96, 96),
    Emotion.SADNESS: (96, 164, 250),
    Emotion.FEAR: (188, 140, 250),
    Emotion.NEUTRAL: (196, 204, 216),
}
_OWN_COLOURS = ((250, 132, 196), (84, 218, 214), (190, 226, 96), (250, 186, 160))

_GLASS = np.array([28, 21, 17, 255]) * 0.86
_CORNER = 14
# OpenCV takes fractions of a pixel as this many low bits.
_SHIFT = 4


class Card:
    """A dark rounded card of `width` by `height` units, at `scale` pixels a unit."""

    def __init__(self, width: float, height: float, scale: float) -> None:
        self.scale = scale
        self.cover = _rounded(round(width * scale), round(height * scale), _CORNER * scale)
        self.pixels: Bytes = (self.cover[..., None] * (_GLASS / 255)).round().astype(np.uint8)

    def copy(self) -> Card:
        """A card to paint on, so that the parts that never change are painted once."""
        card = copy.copy(self)
        card.pixels = self.pixels.copy()
        return card

    def text(
        self, words: str, x: float, y: float, size: float, colour: Colour, align: float = 0.0
    ) -> None:
        """Write a line centred on `y`. With `align` 0 it starts at `x`; with 1 it ends there."""
        mask = _lettering(words, max(1, round(size * self.scale)))
        left, top = x * self.scale - mask.shape[1] * align, y * self.scale - mask.shape[0] / 2
        self._stamp(mask, round(left), round(top), colour)

    def ink(self, mask: Bytes, x: float, y: float, colour: Colour) -> None:
        """Lay on a mask that is in pixels already, with its centre at `x` and `y`."""
        left, top = x * self.scale - mask.shape[1] / 2, y * self.scale - mask.shape[0] / 2
        self._stamp(mask, round(left), round(top), colour)

    def pill(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """A bar with round ends, from `x` and centred on `y`."""
        down = max(1, round(height * self.scale))
        mask = _rounded(max(down, round(width * self.scale)), down, down / 2)
        self._stamp(mask, round(x * self.scale), round(y * self.scale - down / 2), colour)

    def dot(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """A disc."""
        centre, size = self._fixed((x, y)).tolist(), int(self._fixed(radius))
        cv2.circle(self.pixels, centre, size, _solid(colour), cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def line(
        self, points: ArrayLike, colour: Colour, *, closed: bool = False, width: float = 1
    ) -> None:
        """A line through the points."""
        path, pixels = [self._fixed(points)], max(1, round(width * self.scale))
        cv2.polylines(self.pixels, path, closed, _solid(colour), pixels, cv2.LINE_AA, _SHIFT)

    def area(self, points: ArrayLike, colour: Colour) -> None:
        """A filled polygon."""
        cv2.fillPoly(self.pixels, [self._fixed(points)], _solid(colour), cv2.LINE_AA, _SHIFT)

    def _fixed(self, units: ArrayLike) -> NDArray[np.int32]:
        return np.asarray(np.multiply(units, self.scale * 2**_SHIFT).round(), np.int32)

    def _stamp(self, mask: Bytes, left: int, top: int, colour: Colour) -> None:
        mask = mask[max(0, -top) :, max(0, -left) :]
        under = self.pixels[max(0, top) :, max(0, left) :][: mask.shape[0], : mask.shape[1]]
        share = mask[: under.shape[0], : under.shape[1], None] * np.float32(1 / 255)
        under[:] = under + (np.array(_solid(colour), np.float32) - under) * share + 0.5


def expression_colour(expression: Expression) -> Colour:
    """An emotion's colour, or one for a person's own expression."""
    own = _OWN_COLOURS[(expression.code - FIRST_OWN_CODE) % len(_OWN_COLOURS)]
    return EMOTION_COLOURS.get(expression, own)


def shortened(words: str, size: float, width: float) -> str:
    """The line, cut to fit with an ellipsis if it is too long."""
    cuts = (words, *(f"{words[:end]}..." for end in range(len(words) - 1, 0, -1)))
    return next((cut for cut in cuts if text_width(cut, size) <= width), "...")


def text_width(words: str, size: float) -> float:
    """How long a line is, in the units of its size."""
    return _font(100).getlength(words) * size / 100


def mixed(colour: Colour, other: Colour, share: float) -> Colour:
    """`colour`, moved `share` of the way to `other`."""
    red, green, blue = (round(a + (b - a) * share) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def _solid(colour: Colour) -> tuple[int, int, int, int]:
    return colour[2], colour[1], colour[0], 255


@lru_cache(maxsize=16)
def _font(size: int) -> ImageFont.FreeTypeFont:
    font = ImageFont.load_default(size)
    assert isinstance(font, ImageFont.FreeTypeFont)
    return font


@lru_cache(maxsize=512)
def _lettering(words: str, size: int) -> Bytes:
    # Drawn large and then reduced, because hinting spaces small letters unevenly.
    large = 4
    ink, (_, top) = _font(size * large).getmask2(words, "L", anchor="lm")
    across, down = ink.size
    sheet = np.zeros((2 * size * large, (across // large + 1) * large), np.uint8)
    rows = sheet[size * large + top :][:down]
    rows[:, :across] = np.frombuffer(bytes(ink), np.uint8).reshape(down, across)
    small = cv2.resize(sheet, None, fx=1 / large, fy=1 / large, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.uint8)


@lru_cache(maxsize=256)
def _rounded(width: int, height: int, radius: float) -> Bytes:
    """How much of each pixel a rounded rectangle covers."""
    width, height = max(1, width), max(1, height)
    x = np.maximum(np.abs(np.arange(width) + 0.5 - width / 2) - (width / 2 - radius), 0)
    y = np.maximum(np.abs(np.arange(height) + 0.5 - height / 2) - (height / 2 - radius), 0)
    inside = radius - np.hypot(x, y[:, None]) + 0.5
    return np.asarray(inside.clip(0, 1) * 255, np.uint8)
