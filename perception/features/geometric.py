"""The papers' geometric features, measured on frontalized landmarks.

Hupont's distances, LAFTER's mouth features and Azcarate's motion units are each a function of one
shape. A classifier reads its difference from the neutral shape's.
"""

import math
from collections.abc import Sequence
from typing import Final

import cv2
import numpy as np

from perception import landmarks
from perception.geometry import Matrix
from perception.landmarks import INNER_LIPS, OUTER_LIPS
from perception.reading import Floats


def rotation_terms(rotation: Matrix) -> Floats:
    """The monomials, to the second degree, of the camera's direction in the face's axes."""
    x, y, _ = rotation[2].tolist()
    return np.array([x, y, x * x, y * y, x * y], np.float32)


def frontalize(shape: Floats, rotation: Matrix, drift: Floats) -> Floats:
    """The X and Y of an aligned shape, as they would be measured from straight ahead.

    The tracker's depth is only roughly right, so an aligned face still changes a little as the head
    turns: by about as much as a mild frown. `drift` is a regression of that on `rotation_terms`.
    """
    return np.asarray(shape[:, :2] - drift @ rotation_terms(rotation))


MPEG4: Final = {
    "3.1": landmarks.LEFT_LID_UPPER, "3.2": landmarks.RIGHT_LID_UPPER,
    "3.3": landmarks.LEFT_LID_LOWER, "3.4": landmarks.RIGHT_LID_LOWER,
    "3.5": landmarks.LEFT_IRIS, "3.6": landmarks.RIGHT_IRIS,
    "3.7": landmarks.LEFT_EYE_OUTER, "3.8": landmarks.RIGHT_EYE_INNER,
    "3.11": landmarks.LEFT_EYE_INNER, "3.12": landmarks.RIGHT_EYE_OUTER,
    "4.1": landmarks.LEFT_BROW_INNER, "4.2": landmarks.RIGHT_BROW_INNER,
    "4.3": landmarks.LEFT_BROW_MIDDLE, "4.4": landmarks.RIGHT_BROW_MIDDLE,
    "4.5": landmarks.LEFT_BROW_OUTER, "4.6": landmarks.RIGHT_BROW_OUTER,
    "8.1": landmarks.LIP_TOP, "8.2": landmarks.LIP_BOTTOM,
    "8.3": landmarks.LEFT_MOUTH_CORNER, "8.4": landmarks.RIGHT_MOUTH_CORNER,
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
    coordinates = shape[_INDICES, :2].tolist()
    return {name: complex(x, y) for name, (x, y) in zip(MPEG4, coordinates, strict=True)}


def distances(shape: Floats) -> Floats:
    """D1 to D5, in eye separations: Hupont, Cerezo and Baldassarri (2008), section 2.2.

    Ghanem and Caplier (2011), section 2.2, use the same distances. The departures: D1 is from lid
    to lid, as Ghanem has it, since the pupil moves with the gaze; the eye separation is taken
    between the middles of the eyes' corners for the same reason; and a left and right distance are
    averaged.
    """
    at = _points(shape)
    separation = abs(at["3.7"] + at["3.11"] - at["3.8"] - at["3.12"]) / 2
    lengths = [sum(abs(at[a] - at[b]) for a, b in pairs) / len(pairs) for pairs in _PAIRS]
    return np.array(lengths, np.float32) / (separation or 1)


def mouth_form(shape: Floats) -> Floats:
    """Hupont, section 3.3: the angles, in radians, at which the lips rise and fall from the
    corners, and the mouth's height over its width. Y must be up.

    The paper's figure of the mouth is not in its text, so these three are an interpretation.
    """
    at = _points(shape)
    middle, half = (at["8.3"] + at["8.4"]) / 2, (at["8.3"] - at["8.4"]) / 2 or 1
    top, bottom = (((at[lip] - middle) / half).imag for lip in ("8.1", "8.2"))
    return np.array([math.atan(top), math.atan(-bottom), (top - bottom) / 2], np.float32)


MOUTH_FEATURES: Final = (
    "area", "long_axis", "short_axis", "width", "top", "bottom", "bend", "opening",
)  # fmt: skip
"""All are lengths. An area is given by its square root, an eigenvalue as a standard deviation.
`bend` is how far the ends lie above the middle, and `opening` is the mean gap between the lips."""


def mouth_features(shape: Floats) -> Floats:
    """MOUTH_FEATURES of a frontal shape, in centimetres.

    Oliver, Pentland and Bérard (1997), section 4.1, take the area, eigenvalues and box from a blob
    of pixels, corrected for the head's roll. Here the blob is the outline of the lips, with yaw and
    pitch taken out too. Two numbers are added, since second moments are the same for a mouth that
    bends up and one that bends down, and for thick lips and parted ones.
    """
    return blob_features(shape[OUTER_LIPS, :2], shape[INNER_LIPS, :2])


def blob_features(lips: Floats, opening: Floats) -> Floats:
    """MOUTH_FEATURES of two upright outlines, with Y up, from their image moments."""
    moments = cv2.moments(lips)
    area = moments["m00"] or 1e-6
    xx, xy, yy = (moments[name] / area for name in ("mu20", "mu11", "mu02"))
    mean, half_gap = (xx + yy) / 2, math.hypot((xx - yy) / 2, xy)
    axes = (math.sqrt(max(mean + sign * half_gap, 0)) for sign in (1, -1))
    (left, bottom), (right, top) = lips.min(axis=0), lips.max(axis=0)
    bend = moments["mu21"] / (moments["mu20"] or 1)
    gap = cv2.contourArea(opening) / (right - left or 1)
    return np.array([math.sqrt(area), *axes, right - left, top, bottom, bend, gap], np.float32)


_X, _Y = 0, 1
_NOSE, _LIP_LINE = (landmarks.NOSE_BASE,), (landmarks.LIP_UPPER_INNER, landmarks.LIP_LOWER_INNER)
_LEFT, _RIGHT = (landmarks.LEFT_MOUTH_CORNER,), (landmarks.RIGHT_MOUTH_CORNER,)

_Table = dict[str, tuple[int, Sequence[int], Sequence[int]]]
"""A unit's axis, the points that move along it, and the points that they move against."""

_UNITS: Final[_Table] = {
    "upper_lip_up": (_Y, landmarks.CUPIDS_BOW, (landmarks.NOSE_BALL,)),
    "lower_lip_up": (_Y, (landmarks.LIP_BOTTOM,), (landmarks.LIP_TOP,)),
    "left_corner_out": (_X, _LEFT, _NOSE),
    "left_corner_up": (_Y, _LEFT, _LIP_LINE),
    "right_corner_out": (_X, _NOSE, _RIGHT),
    "right_corner_up": (_Y, _RIGHT, _LIP_LINE),
    "right_brow_up": (_Y, landmarks.RIGHT_INNER_BROW, (landmarks.RIGHT_EYE_INNER,)),
    "left_brow_up": (_Y, landmarks.LEFT_INNER_BROW, (landmarks.LEFT_EYE_INNER,)),
    "right_cheek_up": (_Y, landmarks.RIGHT_CHEEK, landmarks.EYE_CORNERS),
    "left_cheek_up": (_Y, landmarks.LEFT_CHEEK, landmarks.EYE_CORNERS),
    "right_blink": (_Y, (landmarks.RIGHT_LID_LOWER,), (landmarks.RIGHT_LID_UPPER,)),
    "left_blink": (_Y, (landmarks.LEFT_LID_LOWER,), (landmarks.LEFT_LID_UPPER,)),
}
MOTION_UNITS: Final = tuple(_UNITS)
"""In the paper's order. Left is the person's own left."""

MIRRORED: Final = [0, 1, 4, 5, 2, 3, 7, 6, 9, 8, 11, 10]
"""The order of the units in a face's mirror image."""

_EXTRA_UNITS: Final[_Table] = {
    "jaw_down": (_Y, _NOSE, (landmarks.CHIN,)),
    "lips_apart": (_Y, (landmarks.LIP_UPPER_INNER,), (landmarks.LIP_LOWER_INNER,)),
    "brows_together": (_X, (landmarks.RIGHT_BROW_INNER,), (landmarks.LEFT_BROW_INNER,)),
    "right_outer_brow_up": (_Y, (landmarks.RIGHT_BROW_MIDDLE,), (landmarks.RIGHT_EYE_OUTER,)),
    "left_outer_brow_up": (_Y, (landmarks.LEFT_BROW_MIDDLE,), (landmarks.LEFT_EYE_OUTER,)),
}
WIREFRAME_UNITS: Final = (*_UNITS, *_EXTRA_UNITS)
"""The paper's twelve, shared with `mesh` so that the same classifiers read both trackers; then five
movements that the wireframe would otherwise have to explain with those. No emotion is read from the
five."""


def _readout(units: _Table) -> Floats:
    rows = np.zeros((len(units), landmarks.POINTS, 2), np.float32)
    for row, (axis, moving, fixed) in zip(rows, units.values(), strict=True):
        row[list(moving), axis] += 1 / len(moving)
        row[list(fixed), axis] -= 1 / len(fixed)
    return rows.reshape(len(rows), -1)


_READOUT, _WIREFRAME_READOUT = _readout(_UNITS), _readout(_UNITS | _EXTRA_UNITS)


def unit_positions(shape: Floats) -> Floats:
    """A frontal shape's position along each motion unit, in centimetres.

    Azcarate, Hageloh, van de Sande and Valenti (2005), section 2 and table 1, read the 12 units
    from a wireframe of Bézier volumes. Here each is the movement of a few landmarks against others
    nearby, which leaves the units less correlated, as naive Bayes assumes: an opening jaw is one
    unit, and not also a fall of both corners of the mouth.
    """
    return np.asarray(_READOUT @ shape.ravel())


def wireframe_positions(shape: Floats) -> Floats:
    """The same along each of WIREFRAME_UNITS."""
    return np.asarray(_WIREFRAME_READOUT @ shape.ravel())
