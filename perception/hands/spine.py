"""The lean of the chest, as far as it follows from the head's movement and the shoulders' width."""

import math
from typing import Final

from perception.geometry import euler_angles
from perception.hands.viewpoint import Viewpoint
from perception.reading import Triple
from perception.smoothing import smoothing_factor

SPINE: Final = 0.6
"""Metres from an adult's hips to their neck."""
_MAX_LEAN: Final = 0.2
"""Metres that the neck can go from above the hips. Whoever goes further is walking."""
_SEATED_TIME: Final = 6.0
"""The time constant with which the hips follow the neck."""
_WALK_HOLD: Final = 1.5
"""Seconds for which someone who arrived, stood or went too far may still be walking."""
_POSTURE_RATE: Final = 0.3
"""Degrees a second. At this rate the camera's tilt is learned as a running median, which a nod does
not move."""
_EASE: Final = 0.2
_FULL_WIDTH: Final = 0.92
"""Shoulders that look narrower than this share of their width have turned."""


class SpineModel:
    """The spine as an inverted pendulum over hips that slowly follow it.

    `upright` is the pitch in the view, in degrees, of a chest that does not lean.
    """

    def __init__(self, view: Viewpoint) -> None:
        self.upright, self._reference = _upright(view), view.reference
        self._neck, self._offset, self._lean = _neck_from_above(view), 0j, 0j
        self._walking, self._turn = _WALK_HOLD, 0.0

    def update(self, view: Viewpoint, width: float, seated: bool, elapsed: float) -> Triple:
        """The chest's yaw, pitch and roll in the view.

        `width` is the share of theirs that the shoulders show. Someone whose hips are out of the
        picture may be `seated`.
        """
        ease = smoothing_factor(elapsed, _EASE)
        error, limit = _upright(view) - self.upright, _POSTURE_RATE * elapsed
        self.upright += error if view.reference else min(max(error, -limit), limit)

        neck = _neck_from_above(view)
        self._offset += neck - self._neck
        self._neck, self._walking = neck, self._walking - elapsed
        if not seated or abs(self._offset) > _MAX_LEAN:
            self._walking = _WALK_HOLD
        if self._walking > 0 or view.reference is not self._reference:
            self._offset, self._reference = 0j, view.reference
        self._offset *= 1 - smoothing_factor(elapsed, _SEATED_TIME)
        self._lean += (self._offset / SPINE - self._lean) * ease

        # Foreshortening says how far the shoulders have turned, and the head says which way.
        ahead = view.reference.angles[0] if view.reference else 0.0
        head = euler_angles(view.head)[0] - ahead
        turn = min(math.degrees(math.acos(min(width / _FULL_WIDTH, 1))), abs(head))
        self._turn += (math.copysign(turn, head) - self._turn) * ease
        bow, sway = math.degrees(self._lean.imag), -math.degrees(self._lean.real)
        return ahead + self._turn, self.upright + bow, sway


def _neck_from_above(view: Viewpoint) -> complex:
    """The neck's x + iz in the camera's space."""
    x, _, z = (view.axes @ view.neck + view.position).tolist()
    return complex(x, z)


def _upright(view: Viewpoint) -> float:
    """The pitch of an upright chest, as far as one frame tells.

    A camera below a face is tilted up, if at all, and the face is bent down to it, if at all. So
    both the face's height in the picture and its pitch understate that.
    """
    if view.reference:
        return view.reference.angles[1]
    pitches = -math.degrees(math.asin(view.position[1] / view.distance)), euler_angles(view.head)[1]
    return min(max(sum(pitches), min(pitches)), max(pitches))
