"""What the mixtures know of a pixel: its normalised colour, its brightness and its place.

The paper leaves brightness out. Here it counts only against the face's own, so exposure still does
not matter, but hair can be told from skin, and teeth from the dark of the mouth.
"""

from functools import cache
from typing import Final

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.mixture import Mixture

REDNESS, GREENNESS, BRIGHTNESS = range(3)
FEATURES: Final = 5
"""Those three, then x and y in centimetres."""

_DARK = 9
"""Added to the channels' sum, so that the noise of a black pixel is not taken for colour."""
# Red and green beyond a third of the sum, scaled so that skin varies by about 1; then the sum.
_MIXING = np.array([[-20, -20, 40], [-40, 80, -40], [3, 3, 3]], np.float32) / 3
_LEAST_COLOUR = 4


def colours(picture: Picture) -> Floats:
    """The first three features, a row each, of every pixel."""
    rows = np.asarray(_MIXING @ picture.reshape(-1, 3).T.astype(np.float32), np.float32)
    rows[BRIGHTNESS] += _DARK
    rows[:BRIGHTNESS] /= rows[BRIGHTNESS]
    np.log(rows[BRIGHTNESS], out=rows[BRIGHTNESS])
    return rows


def samples(colours: Floats, places: np.ndarray) -> Floats:
    """As a `Mixture` wants them. `places` are complex."""
    rows = np.ones((FEATURES + 1, len(places)), np.float32)
    rows[:3], rows[3], rows[4] = colours, places.real, places.imag
    return rows


@cache
def prior(name: str) -> Mixture:
    """The general model of `skin`, `lips` or `inside`."""
    fitted = parameters("blobs_colours")
    return Mixture(fitted[name], fitted[f"{name}_floor"])


def has_colour(picture: Picture) -> bool:
    """False for grey, even with the faint tint that a codec leaves."""
    blue, green, red = cv2.split(picture)
    return max(cv2.norm(green, other, cv2.NORM_INF) for other in (blue, red)) > _LEAST_COLOUR
