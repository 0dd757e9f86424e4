"""The coarsest level of matching: the whole face as one template, for the largest moves."""

import cv2
import numpy as np

from perception.tracking.crop import SAMPLING, affine
from perception.tracking.wireframe.state import State, crop_of, level_of, stepped
from perception.tracking.wireframe.texture import Grey, Patch

_DENSITY = 1.6
"""Pixels a centimetre."""
_FACE, _REACH = 20, 13


def after_leap(before: Patch, after: Patch, state: State) -> State:
    """The state shifted to where the face that it had in one patch is in the next."""
    template = _glimpse(before, state, _FACE)
    scores = cv2.matchTemplate(
        _glimpse(after, state, _FACE + 2 * _REACH), template, cv2.TM_CCOEFF_NORMED
    )
    column, row = cv2.minMaxLoc(scores)[3]
    return stepped(state, np.array([0, 0, 0, column - _REACH, _REACH - row]) / _DENSITY)


def _glimpse(patch: Patch, state: State, size: int) -> Grey:
    step = level_of(state) / _DENSITY
    first = crop_of(state).centre - step * (size - 1) * (0.5 + 0.5j) - patch.corner
    zoom = patch.zoom / 4
    matrix = affine(zoom * step, zoom * 1j * step, zoom * first)
    coarse = cv2.pyrDown(cv2.pyrDown(patch.grey))
    return np.asarray(
        cv2.warpAffine(coarse, matrix, (size, size), None, SAMPLING, cv2.BORDER_REPLICATE)
    )
