"""The camera for a head-and-shoulders portrait on a canvas of any aspect ratio.

The world is glTF's: Y is up, and the character faces +Z.
"""

import math
from typing import Final

import numpy as np

from avatar.render.look import Look
from avatar.rig.character import Character
from perception.reading import Box, Floats

# In heights or widths of the head.
_VIEW_HEIGHT: Final = 1.45
_VIEW_WIDTH: Final = 1.16
_AIM_BELOW_CENTRE: Final = 0.145
_DISTANCE: Final = 5.0
# Of the height that a portrait canvas adds, the share that goes below the head.
_EXTRA_BELOW: Final = 0.5
# The view ends this far above a bust's cut edge, so that no movement reveals the cut.
_CUT_MARGIN: Final = 0.25


def camera_matrix(character: Character, size: tuple[int, int], look: Look) -> Floats:
    """The view-projection matrix of a level camera that looks along -Z at the head."""
    low, high = character.head_bounds
    y, width, head = (low[1] + high[1]) / 2, high[0] - low[0], head_size(character)
    aspect = size[0] / size[1]
    view_height = max(_VIEW_HEIGHT * head, _VIEW_WIDTH * width / aspect)
    centre_y = y
    lowest_visible = character.bounds[0, 1] + _CUT_MARGIN * head
    if lowest_visible < low[1]:
        aim = y - _AIM_BELOW_CENTRE * head
        bottom = aim - _VIEW_HEIGHT * head / 2 - _EXTRA_BELOW * (view_height - _VIEW_HEIGHT * head)
        centre_y = (max(bottom, lowest_visible) if character.is_cut else bottom) + view_height / 2
    right, up = look.offset
    height = view_height / look.zoom / head
    shift_x, shift_y = -right * height * aspect, ((centre_y - y) / view_height - up) * height
    half_width, half_height = height * aspect / 2, height / 2
    sides = shift_x - half_width, shift_x + half_width
    return bust_matrix(character, *sides, shift_y - half_height, shift_y + half_height)


def portrait_head(
    character: Character, size: tuple[int, int], look: Look
) -> tuple[float, float, float]:
    """The head's centre and `head_size` under `camera_matrix`, in pixels from the top left."""
    camera = camera_matrix(character, size, look)
    x, y, _, w = (camera @ (*character.head_bounds.mean(axis=0), 1)).tolist()
    head = float(camera[1, 1]) * head_size(character) / w * size[1] / 2
    return (1 + x / w) * size[0] / 2, (1 - y / w) * size[1] / 2, head


def bust_matrix(
    character: Character, left: float, right: float, bottom: float, top: float
) -> Floats:
    """The view-projection matrix for these view edges, in `head_size` from the head's centre."""
    distance = _DISTANCE * head_size(character)
    near, far = distance / 10, distance * 5
    # An off-axis projection (a lens shift, not a tilt) keeps eye contact however it is cropped.
    projection = np.array(
        [
            [2 * _DISTANCE / (right - left), 0, (right + left) / (right - left), 0],
            [0, 2 * _DISTANCE / (top - bottom), (top + bottom) / (top - bottom), 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
    view = np.eye(4)
    view[:3, 3] = -character.head_bounds.mean(axis=0) - (0, 0, distance)
    return np.asarray(projection @ view, np.float32)


def projected(character: Character, points: Floats) -> Floats:
    """Where world points are drawn: right and down from the head's centre, in `head_size`."""
    places = (points - character.head_bounds.mean(axis=0)) / head_size(character)
    return np.asarray(places[:, :2] * (1, -1) / np.maximum(1 - places[:, 2:] / _DISTANCE, 0.1))


def model_depth(character: Character) -> float:
    """How far below the head's centre the model ends, in `head_size`."""
    return float(character.head_bounds[:, 1].mean() - character.bounds[0, 1]) / head_size(character)


def visible_depth(character: Character) -> float:
    """How far below the head's centre a view may go, in `head_size`, and show no cut edge."""
    return model_depth(character) - _CUT_MARGIN if character.is_cut else math.inf


def head_size(character: Character) -> float:
    """The head's height in the world, or more if it is very wide or long."""
    width, height, depth = np.ptp(character.head_bounds, axis=0).tolist()
    return float(max(height, 0.6 * width, 0.6 * depth))


def head_box(character: Character, x: float, y: float, head: float) -> Box:
    """The face's box, given the head's centre and `head_size` in pixels from the top left."""
    extents = np.ptp(character.head_bounds, axis=0) * head / head_size(character)
    width, height, _ = extents.tolist()
    return Box(x - 0.38 * width, y - 0.25 * height, 0.76 * width, 0.75 * height)
