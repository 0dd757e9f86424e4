"""Where the camera stands: a head-and-shoulders portrait in a picture of any shape."""

from typing import Final

import numpy as np

from avatar.render.look import Look
from avatar.rig.character import Character
from perception.reading import Floats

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
    x, y, z = (low + high) / 2
    width, height, depth = high - low
    head = max(height, 0.6 * width, 0.6 * depth)
    aspect = size[0] / size[1]
    view = max(_VIEW_HEIGHT * head, _VIEW_WIDTH * width / aspect)
    middle = y
    lowest_seen = character.bounds[0, 1] + _HEM * head
    if lowest_seen < low[1]:
        aim = y - _AIM_BELOW_CENTRE * head
        bottom = aim - _VIEW_HEIGHT * head / 2 - _EXTRA_BELOW * (view - _VIEW_HEIGHT * head)
        middle = max(bottom, lowest_seen) + view / 2
    distance = _DISTANCE * head
    near, far = distance / 5, distance * 5
    zoom = 2 * distance / view * look.zoom
    right, up = look.offset
    # The lens is shifted, not tilted, so the eyes meet the viewer's however the picture is cut.
    lens = np.array(
        [
            [zoom / aspect, 0, -2 * right, 0],
            [0, zoom, 2 * ((middle - y) / view - up), 0],
            [0, 0, (near + far) / (near - far), 2 * near * far / (near - far)],
            [0, 0, -1, 0],
        ]
    )
    stand = np.eye(4)
    stand[:3, 3] = (-x, -y, -z - distance)
    return np.asarray(lens @ stand, np.float32)
