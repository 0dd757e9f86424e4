"""The camera's frame with the tracked landmarks, flipped as a mirror shows it."""

from functools import lru_cache

import cv2
import numpy as np

from avatar.render.overlays.card import DIM, TEXT, Card, Colour, expression_colour
from avatar.render.overlays.emotions import WIDTH
from perception.reading import Floats, Picture, Reading, TrackerOverlay
from perception.zones import WHOLE, Zone

_MAX_HEIGHT, _CAPTION_HEIGHT = 272, 30
_POINT_COLOUR = (120, 255, 224)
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
) -> Card:
    """The inset, with the `zone` and `masks` as a mirror shows them.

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
        corners = np.array(zone)[[(0, 1), (2, 1), (2, 3), (0, 3)],]
        card.line((corners * size + (left, 0)) / scale, TEXT, closed=True)
    for mask in masks:
        crossed = np.array(mask)[[(0, 1), (2, 1), (2, 3), (0, 3), (0, 1), (2, 3), (2, 1), (0, 3)],]
        card.line((crossed * size + (left, 0)) / scale, TEXT)
    for face in reading.faces:
        if face.workings:
            _draw_tracker_overlay(card, face.workings(), zoom, right, height)
        elif len(face.landmarks):
            points = face.landmarks[:, :2] * (-zoom, zoom) + (right, 0)
            _splat(card, points.astype(np.float32), height, _POINT_COLOUR)
        else:
            corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * face.box[2:] + face.box[:2]
            outline = (corners * (-zoom, zoom) + (right, 0)).clip(0, (WIDTH, height))
            card.line(outline, expression_colour(face.emotion), closed=True)
    return card


def _draw_tracker_overlay(
    card: Card, overlay: TrackerOverlay, zoom: float, right: float, height: float
) -> None:
    """Draw a tracker's support map and lines."""
    region = card.pixels[: round(height * card.scale)]
    if overlay.support is not None:
        (x, y, area_width, area_height), (rows, columns) = overlay.area, overlay.support.shape
        step, scale = zoom * card.scale, card.scale
        matrix = np.array(
            [
                [
                    -step * area_width / columns,
                    0,
                    right * scale - step * (x + area_width / columns / 2),
                ],
                [0, step * area_height / rows, step * (y + area_height / rows / 2)],
            ]
        )
        size = region.shape[1], region.shape[0]
        labels = np.asarray(
            cv2.warpAffine(overlay.support, matrix, size, flags=cv2.INTER_NEAREST), np.uint8
        )
        labelled = labels > 0
        region[labelled] //= 2
        region[labelled] += _SUPPORT_COLOURS[labels[labelled]] // 2
    for line in overlay.lines:
        card.line(
            (line[:, :2] * (-zoom, zoom) + (right, 0)).clip(0, (WIDTH, height)), _POINT_COLOUR
        )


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


def _splat(card: Card, points: Floats, height: float, colour: Colour) -> None:
    """Splat each point bilinearly onto four pixels, so that it moves smoothly."""
    at = points * card.scale - 0.5
    at = at[((at >= 0) & (at < (card.pixels.shape[1] - 1, height * card.scale - 1))).all(axis=1)]
    corner = at.astype(np.intp)
    # The points of a small face crowd together, and would hide it at full strength.
    strength = min(1.6, float(np.ptp(at[:, 0])) / 90 + 0.15) if len(at) else 0.0
    bgra = np.array([*colour[::-1], 255], np.float32)
    for step in ((0, 0), (0, 1), (1, 0), (1, 1)):
        x, y = (corner + step).T
        weight = np.minimum(1, (1 - np.abs(at - corner - step)).prod(axis=1) * strength)
        region = card.pixels[y, x]
        card.pixels[y, x] = region + (bgra - region) * weight[:, None]
