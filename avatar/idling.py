"""What a face does unprompted: it breathes, blinks and glances about.

The functions depend on the time alone, with seeded randomness, so a recording can be made again.
"""

import math
import random
from typing import Final

from avatar.easing import lerp, smoothstep
from perception.reading import Gaze

# Periods and durations are in seconds.
_BREATH_PERIOD: Final = 4.4
_BLINK_PERIOD: Final = 3.6
_BLINK_CLOSING, _BLINK_CLOSED, _BLINK_OPENING = 0.08, 0.04, 0.16
_GLANCE_PERIOD: Final = 2.9
_SACCADE_SECONDS, _HEAD_SECONDS = 0.14, 1.1
_HEAD_SHARE: Final = 0.6


def breath(seconds: float) -> float:
    """How full the lungs are, from 0 to 1."""
    return 0.5 - 0.5 * math.cos(math.tau * seconds / _BREATH_PERIOD)


def blink_shapes(seconds: float) -> dict[str, float]:
    """The shapes of lids that blink now and then."""
    _, age = _latest_event(seconds, _BLINK_PERIOD, "blink")
    opening = (age - _BLINK_CLOSING - _BLINK_CLOSED) / _BLINK_OPENING
    shut = smoothstep(age / _BLINK_CLOSING) - smoothstep(opening)
    return {"eyeBlinkLeft": shut, "eyeBlinkRight": shut}


def glance(seconds: float) -> tuple[Gaze, Gaze]:
    """Where the head points and where the eyes do, both in degrees from straight ahead."""
    number, age = _latest_event(seconds, _GLANCE_PERIOD, "glance")
    before, after = _glance_target(number - 1), _glance_target(number)
    # The eyes make a saccade first, then counter-rotate as the head catches up.
    yaw, pitch = lerp(before, after, smoothstep(age / _HEAD_SECONDS))
    eyes = Gaze(*lerp(before, after, smoothstep(age / _SACCADE_SECONDS)))
    return Gaze(yaw * _HEAD_SHARE, pitch * _HEAD_SHARE), eyes


def _latest_event(seconds: float, period: float, kind: str) -> tuple[int, float]:
    """The number and age of the latest of some events that come once a period, with jitter."""

    def start(number: int) -> float:
        return (number + 0.55 * random.Random(f"{kind} {number}").random()) * period

    number = math.floor(seconds / period)
    if start(number) > seconds:
        number -= 1
    return number, seconds - start(number)


def _glance_target(number: int) -> Gaze:
    if number % 3 == 0:
        return Gaze(0.0, 0.0)
    rng = random.Random(number)
    return Gaze(rng.uniform(-22, 22), rng.uniform(-8, 7))
