"""The camera's frame with the tracked landmarks, flipped as a mirror shows it."""

from collections.abc import Collection
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from avatar.render.overlays.card import BACKGROUND, DIM, TEXT, Card, expression_colour
from avatar.render.overlays.emotions import WIDTH
from avatar.text import text_width
from perception.hand_model import BASES, CHAINS, WRIST
from perception.names import HandGesture, Side
from perception.reading import Box, Floats, Picture, Reading
from perception.zones import WHOLE, Zone

_MAX_HEIGHT, _CAPTION_HEIGHT = 272, 30
_POINT_COLOUR = (120, 255, 224)
# Paths round a zone, as indices into its left, top, right and bottom.
_CORNERS = ((0, 1), (2, 1), (2, 3), (0, 3))
_CROSSED_OUT = (*_CORNERS, (0, 1), (2, 3), (2, 1), (0, 3))
# Round the palm, then along each digit.
_HAND_LINES = ([WRIST, *BASES, WRIST], *CHAINS)
_LABEL_SIZE, _LABEL_HEIGHT, _LABEL_GAP = 14, 21, 4
_LARGE_HAND = 50
_TITLES = {each: each.replace("_", " ").capitalize() for each in HandGesture}
_TITLES |= {HandGesture.NONE: "", HandGesture.OK: "OK"}
# Nothing, skin, lips and the inside of the mouth, as BGRA.
_SUPPORT_COLOURS = np.array(
    [(0, 0, 0, 0), (250, 164, 96, 255), (120, 60, 255, 255), (84, 230, 255, 255)], np.uint8
)


def paint_inset(
    frame: Picture | None,
    reading: Reading,
    caption: str,
    scale: float,
    zone: Zone = WHOLE,
    masks: tuple[Zone, ...] = (),
    waving: Collection[tuple[int | None, Side | None]] = (),
) -> Card:
    """The inset, with the `zone` and `masks` as a mirror shows them.

    Each hand is labelled with its gesture, or as `waving` if that has its face's id and its side.
    With no `frame`, as when a take plays, the faces are drawn on the bare card.
    """
    frame_width, frame_height = reading.size
    zoom = min(WIDTH / frame_width, _MAX_HEIGHT / frame_height)
    height = max(_CAPTION_HEIGHT, frame_height * zoom)
    card = _blank_card(height, caption, scale).copy()
    size = max(1, round(frame_width * zoom * scale)), max(1, round(frame_height * zoom * scale))
    left = (card.pixels.shape[1] - size[0]) // 2
    if frame is not None:
        _draw_frame(card, frame, left, size)
    right = (left + size[0]) / scale
    if zone != WHOLE:
        card.line((np.take(zone, _CORNERS) * size + (left, 0)) / scale, TEXT, closed=True)
    for mask in masks:
        card.line((np.take(mask, _CROSSED_OUT) * size + (left, 0)) / scale, TEXT)

    def mirrored(points: NDArray[Any]) -> NDArray[np.float64]:
        """From the frame's pixels to the card's units."""
        return np.asarray(points[:, :2] * (-zoom, zoom) + (right, 0))

    for face in reading.faces:
        if face.workings:
            overlay = face.workings()
            if overlay.support is not None:
                _draw_support(card, overlay.support, overlay.area, zoom, right, height)
            for line in overlay.lines:
                card.line(mirrored(line).clip(0, (WIDTH, height)), _POINT_COLOUR)
        elif len(face.landmarks):
            _splat(card, mirrored(face.landmarks).astype(np.float32), height)
        else:
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * face.box[2:] + face.box[:2]
            outline = mirrored(corners).clip(0, (WIDTH, height))
            card.line(outline, expression_colour(face.emotion), closed=True)
    picture, hands = card.top(height), [(each, mirrored(each.landmarks)) for each in reading.hands]
    for _, points in hands:
        # Lines of full width would merge on a small hand.
        width = min(1.0, float(np.ptp(points, axis=0).max()) / _LARGE_HAND)
        for bones in _HAND_LINES:
            picture.line(points[bones], _POINT_COLOUR, width=width)
    labels: list[Box] = []
    for hand, points in hands:
        if title := "Wave" if (hand.face, hand.side) in waving else _TITLES[hand.gesture]:
            box = _label_box(title, points, height, labels)
            labels.append(box)
            middle = box.y + box.height / 2
            picture.pill(box.x, middle, box.width, box.height, BACKGROUND)
            picture.text(title, box.x + box.width / 2, middle, _LABEL_SIZE, _POINT_COLOUR, 0.5)
    return card


def _label_box(title: str, hand: NDArray[np.float64], height: float, taken: list[Box]) -> Box:
    """Under a hand's points, or else over them: in the picture, and clear of what is `taken`."""
    width = text_width(title, _LABEL_SIZE) + _LABEL_HEIGHT * 0.7
    (left, top), (right, bottom), gap = hand.min(axis=0), hand.max(axis=0), _LABEL_GAP
    x = min(max((left + right - width) / 2, gap), WIDTH - gap - width)
    lowest = height - gap - _LABEL_HEIGHT
    under = Box(x, bottom + gap, width, _LABEL_HEIGHT)
    if under.y <= lowest and not any(map(under.overlap, taken)):
        return under
    return under._replace(y=max(min(top - gap - _LABEL_HEIGHT, lowest), gap))


def _draw_support(
    card: Card, support: NDArray[np.uint8], area: Box, zoom: float, right: float, height: float
) -> None:
    """Tint the frame with a tracker's support map, which covers `area` of it."""
    region = card.pixels[: round(height * card.scale)]
    (rows, columns), step = support.shape, zoom * card.scale
    x = right * card.scale - step * (area.x + area.width / columns / 2)
    y = step * (area.y + area.height / rows / 2)
    matrix = np.array([[-step * area.width / columns, 0, x], [0, step * area.height / rows, y]])
    labels = cv2.warpAffine(support, matrix, region.shape[1::-1], flags=cv2.INTER_NEAREST)
    labelled = labels > 0
    region[labelled] //= 2
    region[labelled] += _SUPPORT_COLOURS[np.asarray(labels, np.uint8)[labelled]] // 2


@lru_cache(maxsize=2)
def _blank_card(height: float, caption: str, scale: float) -> Card:
    card = Card(WIDTH, height + _CAPTION_HEIGHT, scale)
    card.text(caption, WIDTH / 2, height + _CAPTION_HEIGHT / 2, 13, DIM, align=0.5)
    return card


def _draw_frame(card: Card, frame: Picture, left: int, size: tuple[int, int]) -> None:
    width, height = size
    # Area averaging is fast only when it halves, so a cheap step goes to twice the size first.
    double = cv2.resize(frame, (2 * width, 2 * height))
    small = cv2.flip(cv2.resize(double, size, interpolation=cv2.INTER_AREA), 1)
    coverage = cv2.merge([card.coverage[:height, left : left + width]] * 4)
    opaque = cv2.cvtColor(small, cv2.COLOR_BGR2BGRA)
    card.pixels[:height, left : left + width] = cv2.multiply(opaque, coverage, scale=1 / 255)


def _splat(card: Card, points: Floats, height: float) -> None:
    """Splat each point bilinearly onto four pixels, so that it moves smoothly."""
    at = points * card.scale - 0.5
    at = at[((at >= 0) & (at < (card.pixels.shape[1] - 1, height * card.scale - 1))).all(axis=1)]
    corner = at.astype(np.intp)
    # The points of a small face crowd together, and would hide it at full strength.
    strength = min(1.6, float(np.ptp(at[:, 0])) / 90 + 0.15) if len(at) else 0.0
    bgra = np.array([*_POINT_COLOUR[::-1], 255], np.float32)
    for step in ((0, 0), (0, 1), (1, 0), (1, 1)):
        x, y = (corner + step).T
        weight = np.minimum(1, (1 - np.abs(at - corner - step)).prod(axis=1) * strength)
        region = card.pixels[y, x]
        card.pixels[y, x] = region + (bgra - region) * weight[:, None]
