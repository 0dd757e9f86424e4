"""Hupont, Cerezo and Baldassarri (2008), sections 2.2 and 3.3: five distances and the mouth's form.

Ghanem and Caplier (2011), section 2.2, use the same distances. The departures: D1 is from lid to
lid, as Ghanem has it, since the pupil moves with the gaze; the eye separation is taken between the
middles of the eyes' corners for the same reason; and a distance that has a twin is their mean.
Hupont's figure of the mouth is not in the text, so its form is two angles and a proportion.
"""

import math
from typing import Final

import numpy as np

from perception.reading import Floats
from perception.tracking import points as named

MPEG4: Final = {
    "3.1": named.LEFT_LID_UPPER, "3.2": named.RIGHT_LID_UPPER,
    "3.3": named.LEFT_LID_LOWER, "3.4": named.RIGHT_LID_LOWER,
    "3.5": named.LEFT_IRIS, "3.6": named.RIGHT_IRIS,
    "3.7": named.LEFT_EYE_OUTER, "3.8": named.RIGHT_EYE_INNER,
    "3.11": named.LEFT_EYE_INNER, "3.12": named.RIGHT_EYE_OUTER,
    "4.1": named.LEFT_BROW_INNER, "4.2": named.RIGHT_BROW_INNER,
    "4.3": named.LEFT_BROW_MIDDLE, "4.4": named.RIGHT_BROW_MIDDLE,
    "4.5": named.LEFT_BROW_OUTER, "4.6": named.RIGHT_BROW_OUTER,
    "8.1": named.LIP_TOP, "8.2": named.LIP_BOTTOM,
    "8.3": named.LEFT_MOUTH_CORNER, "8.4": named.RIGHT_MOUTH_CORNER,
}  # fmt: skip
"""The 20 feature points, by their numbers in the MPEG-4 standard."""

D1, D2, D3, D4, D5 = range(5)
"""The eye's opening, brow to eye, the mouth's width, its height, and its corner to the eye's."""

_PAIRS = (
    (("3.1", "3.3"), ("3.2", "3.4")),
    (("4.1", "3.11"), ("4.2", "3.8")),
    (("8.3", "8.4"),),
    (("8.1", "8.2"),),
    (("8.3", "3.7"), ("8.4", "3.12")),
)
_INDICES = list(MPEG4.values())


def _points(shape: Floats) -> dict[str, complex]:
    places = shape[_INDICES, :2].tolist()
    return {name: complex(x, y) for name, (x, y) in zip(MPEG4, places, strict=True)}


def distances(shape: Floats) -> Floats:
    """D1 to D5, in eye separations."""
    at = _points(shape)
    separation = abs(at["3.7"] + at["3.11"] - at["3.8"] - at["3.12"]) / 2
    lengths = [sum(abs(at[a] - at[b]) for a, b in pairs) / len(pairs) for pairs in _PAIRS]
    return np.array(lengths, np.float32) / (separation or 1)


def mouth_form(shape: Floats) -> Floats:
    """The angles, in radians, at which the lips rise and fall from the corners, and the mouth's
    height over its width. Y must be up."""
    at = _points(shape)
    middle, half = (at["8.3"] + at["8.4"]) / 2, (at["8.3"] - at["8.4"]) / 2 or 1
    top, bottom = (((at[lip] - middle) / half).imag for lip in ("8.1", "8.2"))
    return np.array([math.atan(top), math.atan(-bottom), (top - bottom) / 2], np.float32)
