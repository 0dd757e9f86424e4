"""Winks. Few people wink cleanly, so a clear difference between the eyes is made the most of."""

import math

from perception.features.pose import Aligned
from perception.features.ramp import ramp
from perception.tracking import points as named

_LIDS = named.LEFT_LID_UPPER, named.LEFT_LID_LOWER, named.RIGHT_LID_UPPER, named.RIGHT_LID_LOWER
_GAIN, _WIDENING, _UNEVEN = 1.1, 0.7, 0.2


def blinks(left: float, right: float, aligned: Aligned) -> tuple[float, float]:
    """The two blink weights to report, from the estimator's and from the gaps between the lids."""
    wink = _WIDENING * math.copysign(max(abs(left - right) - _UNEVEN, 0), left - right)
    left_top, left_bottom, right_top, right_bottom = [aligned.shape.item(i, 1) for i in _LIDS]
    gaps = left_top - left_bottom, right_top - right_bottom
    # The far eye of a turned head looks smaller than it is.
    facing = ramp(float(aligned.turn[2, 2]), 0.85, 0.92)
    return (
        min(max(_GAIN * left + wink, facing * _shut_beside(*gaps)), 1),
        min(max(_GAIN * right - wink, facing * _shut_beside(*gaps[::-1])), 1),
    )


def _shut_beside(own: float, other: float) -> float:
    """How surely an eye is shut, judged by the other, open one. Gaps are in centimetres."""
    return ramp(other, 0.4, 0.55) * ramp(own / max(other, 0.1), 0.55, 0.33)
