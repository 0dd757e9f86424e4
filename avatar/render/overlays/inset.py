"""The camera's picture with the tracked points, flipped as a mirror shows it."""

from functools import lru_cache

import cv2
import numpy as np

from avatar.render.overlays.card import DIM, TEXT, Card, Colour, expression_colour
from avatar.render.overlays.emotions import WIDTH
from perception.reading import Floats, Picture, Reading, TrackerOverlay
from perception.zones import WHOLE, Zone

_TALLEST, _CAPTION = 272, 30
_POINT_COLOUR = (120, 255, 224)
# Nothing, skin, lips and the inside of the mouth, as the card's pixels are ordered.
_SUPPORT_COLOURS = np.array(
    [(0, 0, 0, 0), (250, 164, 96, 255), (120, 60, 255, 255), (84, 230, 255, 255)], np.uint8
)


def paint_inset(
    picture: Picture | None,
    reading: Reading,
    caption: str,
    scale: float,
    zone: Zone = WHOLE,
    masks: tuple[Zone, ...] = (),
) -> Card:
    """The inset, with the `zone` and `masks` as a mirror shows them.

    A take's faces go on the bare card.
    """
    across, down = reading.size
    zoom = min(WIDTH / across, _TALLEST / down)
    height = max(_CAPTION, down * zoom)
    card = _empty(height, caption, scale).copy()
    size = max(1, round(across * zoom * scale)), max(1, round(down * zoom * scale))
    left = (card.pixels.shape[1] - size[0]) // 2
    if picture is not None:
        _show(card, picture, left, size)
    right = (left + size[0]) / scale
    if zone != WHOLE:
        corners = np.array(zone)[[(0, 1), (2, 1), (2, 3), (0, 3)],]
        card.line((corners * size + (left, 0)) / scale, TEXT, closed=True)
    for mask in masks:
        crossed = np.array(mask)[[(0, 1), (2, 1), (2, 3), (0, 3), (0, 1), (2, 3), (2, 1), (0, 3)],]
        card.line((crossed * size + (left, 0)) / scale, TEXT)
    for face in reading.faces:
        if face.workings:
            _explain(card, face.workings(), zoom, right, height)
        elif len(face.landmarks):
            points = face.landmarks[:, :2] * (-zoom, zoom) + (right, 0)
            _sprinkle(card, points.astype(np.float32), height, _POINT_COLOUR)
        else:
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * face.box[2:] + face.box[:2]
            outline = (corners * (-zoom, zoom) + (right, 0)).clip(0, (WIDTH, height))
            card.line(outline, expression_colour(face.emotion), closed=True)
    return card


def _explain(
    card: Card, workings: TrackerOverlay, zoom: float, right: float, height: float
) -> None:
    """A tracker's support map and lines."""
    under = card.pixels[: round(height * card.scale)]
    if workings.support is not None:
        (x, y, width, tall), (rows, columns) = workings.area, workings.support.shape
        step, scale = zoom * card.scale, card.scale
        matrix = np.array(
            [
                [-step * width / columns, 0, right * scale - step * (x + width / columns / 2)],
                [0, step * tall / rows, step * (y + tall / rows / 2)],
            ]
        )
        size = under.shape[1], under.shape[0]
        kinds = np.asarray(
            cv2.warpAffine(workings.support, matrix, size, flags=cv2.INTER_NEAREST), np.uint8
        )
        held = kinds > 0
        under[held] //= 2
        under[held] += _SUPPORT_COLOURS[kinds[held]] // 2
    for line in workings.lines:
        card.line(
            (line[:, :2] * (-zoom, zoom) + (right, 0)).clip(0, (WIDTH, height)), _POINT_COLOUR
        )


@lru_cache(maxsize=2)
def _empty(height: float, caption: str, scale: float) -> Card:
    card = Card(WIDTH, height + _CAPTION, scale)
    card.text(caption, WIDTH / 2, height + _CAPTION / 2, 13, DIM, align=0.5)
    return card


def _show(card: Card, picture: Picture, left: int, size: tuple[int, int]) -> None:
    width, height = size
    # Averaging is fast only when it halves, so a cheap step goes to twice the size first.
    double = cv2.resize(picture, (2 * width, 2 * height))
    small = cv2.flip(cv2.resize(double, size, interpolation=cv2.INTER_AREA), 1)
    cover = cv2.merge([card.cover[:height, left : left + width]] * 4)
    opaque = cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)
    card.pixels[:height, left : left + width] = cv2.multiply(opaque, cover, scale=1 / 255)


def _sprinkle(card: Card, points: Floats, height: float, colour: Colour) -> None:
    """Mark each point by sharing it among four pixels, so that it glides and does not hop."""
    at = points * card.scale - 0.5
    at = at[((at >= 0) & (at < (card.pixels.shape[1] - 1, height * card.scale - 1))).all(axis=1)]
    corner = at.astype(np.intp)
    # The points of a small face crowd together, and would hide it at full strength.
    strength = min(1.6, float(np.ptp(at[:, 0])) / 90 + 0.15) if len(at) else 0.0
    ink = np.array([*colour[::-1], 255], np.float32)
    for step in ((0, 0), (0, 1), (1, 0), (1, 1)):
        x, y = (corner + step).T
        share = np.minimum(1, (1 - np.abs(at - corner - step)).prod(axis=1) * strength)
        under = card.pixels[y, x]
        card.pixels[y, x] = under + (ink - under) * share[:, None]
