"""Where the camera stands: a head-and-shoulders portrait in a picture of any shape."""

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
# Of the room that a tall picture adds, the share that goes below the head.
_EXTRA_BELOW: Final = 0.5
# How far above its cut edge a bust leaves the picture, so that no move shows the cut.
_HEM: Final = 0.25


def camera_matrix(character: Character, size: tuple[int, int], look: Look) -> Floats:
    """From the world to clip space, for a level camera that looks along -Z at the head."""
    low, high = character.head_bounds
    y, width, head = (low[1] + high[1]) / 2, high[0] - low[0], head_size(character)
    aspect = size[0] / size[1]
    view = max(_VIEW_HEIGHT * head, _VIEW_WIDTH * width / aspect)
    middle = y
    lowest_seen = character.bounds[0, 1] + _HEM * head
    if lowest_seen < low[1]:
        aim = y - _AIM_BELOW_CENTRE * head
        bottom = aim - _VIEW_HEIGHT * head / 2 - _EXTRA_BELOW * (view - _VIEW_HEIGHT * head)
        middle = max(bottom, lowest_seen) + view / 2
    right, up = look.offset
    tall = view / look.zoom / head
    across, down = -right * tall * aspect, ((middle - y) / view - up) * tall
    return bust_matrix(
        character,
        across - tall * aspect / 2,
        across + tall * aspect / 2,
        down - tall / 2,
        down + tall / 2,
    )


def bust_matrix(
    character: Character, left: float, right: float, bottom: float, top: float
) -> Floats:
    """The camera whose picture has these edges, in `head_size` from the head's centre."""
    distance = _DISTANCE * head_size(character)
    near, far = distance / 5, distance * 5
    # The lens is shifted, not tilted, so the eyes meet the viewer's however the picture is cut.
    lens = np.array(
        [
            [2 * _DISTANCE / (right - left), 0, (right + left) / (right - left), 0],
            [0, 2 * _DISTANCE / (top - bottom), (top + bottom) / (top - bottom), 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
    stand = np.eye(4)
    stand[:3, 3] = -character.head_bounds.mean(axis=0) - (0, 0, distance)
    return np.asarray(lens @ stand, np.float32)


def head_size(character: Character) -> float:
    """The head's height in the world, or more if it is very wide or long."""
    width, height, depth = np.ptp(character.head_bounds, axis=0).tolist()
    return float(max(height, 0.6 * width, 0.6 * depth))


def head_box(character: Character, x: float, y: float, head: float) -> Box:
    """The face of a head whose centre and `head_size` are given in pixels from the top left."""
    width, height, _ = (
        np.ptp(character.head_bounds, axis=0) * head / head_size(character)
    ).tolist()
    return Box(x - 0.38 * width, y - 0.25 * height, 0.76 * width, 0.75 * height)
