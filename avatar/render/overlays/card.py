"""Anti-aliased text and shapes on a translucent card.

Lengths are in layout units from the card's top left. A 16:9 canvas is 1280 by 720 of them, whatever
its pixels. Pixels are BGRA, with premultiplied alpha.
"""

import copy
from functools import lru_cache
from typing import Final

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from avatar.easing import lerp
from avatar.text import Mask, blend, draw_text
from perception.names import FIRST_OWN_CODE, Emotion, Expression

Colour = tuple[int, int, int]
"""Red, green and blue, from 0 to 255."""

TEXT: Final = (240, 242, 246)
DIM: Final = (166, 174, 188)
FAINT: Final = (66, 73, 88)
BACKGROUND: Final = (17, 21, 28)
CORNER_RADIUS: Final = 14
# Green for joy and red for anger are as in Azcarate et al. 2005.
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

_BACKGROUND = np.array([*BACKGROUND[::-1], 255]) * 0.86
_BACKGROUND_BY_COVERAGE = np.outer(range(256), _BACKGROUND / 255).round().astype(np.uint8)
# OpenCV takes subpixel coordinates as fixed point, with this many fractional bits.
_SHIFT = 4


class Card:
    """A dark rounded card of `width` by `height` units, at `scale` pixels a unit."""

    def __init__(self, width: float, height: float, scale: float) -> None:
        self.scale = scale
        self.coverage = _rounded_rectangle(
            round(width * scale), round(height * scale), CORNER_RADIUS * scale
        )
        self.pixels: NDArray[np.uint8] = _BACKGROUND_BY_COVERAGE.take(self.coverage, axis=0)

    def copy(self) -> Card:
        """A copy to paint on, so that the static parts are painted only once."""
        card = copy.copy(self)
        card.pixels = self.pixels.copy()
        return card

    def top(self, height: float) -> Card:
        """A view of the part above `height`, to which whatever is painted on it is clipped."""
        card = copy.copy(self)
        card.pixels = self.pixels[: round(height * self.scale)]
        return card

    def text(
        self, text: str, x: float, y: float, size: float, colour: Colour, align: float = 0.0
    ) -> None:
        """Write a line centred on `y`. With `align` 0 it starts at `x`; with 1 it ends there."""
        position = x * self.scale, y * self.scale
        draw_text(self.pixels, text, position, size * self.scale, _bgra(colour), align=align)

    def fill_mask(self, mask: Mask, x: float, y: float, colour: Colour) -> None:
        """Blend a colour through a mask that is in pixels already, centred on `x` and `y`."""
        left, top = x * self.scale - mask.shape[1] / 2, y * self.scale - mask.shape[0] / 2
        blend(self.pixels, mask, round(left), round(top), _bgra(colour))

    def pill(self, x: float, y: float, width: float, height: float, colour: Colour) -> None:
        """A bar with round ends, from `x` and centred on `y`."""
        rows = max(1, round(height * self.scale))
        mask = _rounded_rectangle(max(rows, round(width * self.scale)), rows, rows / 2)
        left, top = round(x * self.scale), round(y * self.scale - rows / 2)
        blend(self.pixels, mask, left, top, _bgra(colour))

    def dot(self, x: float, y: float, radius: float, colour: Colour) -> None:
        """A filled circle."""
        centre, size = self._fixed_point((x, y)).tolist(), int(self._fixed_point(radius))
        cv2.circle(self.pixels, centre, size, _bgra(colour), cv2.FILLED, cv2.LINE_AA, _SHIFT)

    def line(
        self, points: ArrayLike, colour: Colour, *, closed: bool = False, width: float = 1
    ) -> None:
        """A polyline through the points."""
        path, pixels = [self._fixed_point(points)], max(1, round(width * self.scale))
        cv2.polylines(self.pixels, path, closed, _bgra(colour), pixels, cv2.LINE_AA, _SHIFT)

    def polygon(self, points: ArrayLike, colour: Colour) -> None:
        """A filled polygon."""
        cv2.fillPoly(self.pixels, [self._fixed_point(points)], _bgra(colour), cv2.LINE_AA, _SHIFT)

    def _fixed_point(self, units: ArrayLike) -> NDArray[np.int32]:
        return np.asarray(np.multiply(units, self.scale * 2**_SHIFT).round(), np.int32)


def expression_colour(expression: Expression) -> Colour:
    """An emotion's colour, or one for a person's own expression."""
    own = _OWN_COLOURS[(expression.code - FIRST_OWN_CODE) % len(_OWN_COLOURS)]
    return EMOTION_COLOURS.get(expression, own)


def kind_colour(kind: str) -> Colour:
    """The colour of a kind of round in the game: its emotion's, or one that its name picks."""
    return EMOTION_COLOURS.get(kind) or _OWN_COLOURS[len(kind) % len(_OWN_COLOURS)]


def mixed(colour: Colour, other: Colour, share: float) -> Colour:
    """Linear interpolation from `colour`, at a `share` of 0, to `other`, at 1."""
    red, green, blue = map(round, lerp(colour, other, share))
    return red, green, blue


def _bgra(colour: Colour) -> tuple[int, int, int, int]:
    return colour[2], colour[1], colour[0], 255


@lru_cache(maxsize=256)
def _rounded_rectangle(width: int, height: int, radius: float) -> Mask:
    """The coverage of a rounded rectangle, from its signed distance field."""
    width, height = max(1, width), max(1, height)
    x = np.maximum(np.abs(np.arange(width) + 0.5 - width / 2) - (width / 2 - radius), 0)
    y = np.maximum(np.abs(np.arange(height) + 0.5 - height / 2) - (height / 2 - radius), 0)
    inside = radius - np.hypot(x, y[:, None]) + 0.5
    return np.asarray(inside.clip(0, 1) * 255, np.uint8)
