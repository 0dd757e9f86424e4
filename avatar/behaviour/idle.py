"""What a character does with nobody there: it breathes, blinks and glances about."""

import math
import random
from typing import Final

from avatar.behaviour.easing import ease
from avatar.rig.pose import Pose
from perception.reading import Gaze

_BREATH_PERIOD: Final = 4.4
_BLINK_PERIOD: Final = 3.6
_BLINK_SHUTS, _BLINK_STAYS, _BLINK_OPENS = 0.08, 0.04, 0.16
_GLANCE_PERIOD: Final = 2.9
_EYES_ARRIVE, _HEAD_ARRIVES = 0.14, 1.1
_HEAD_SHARE: Final = 0.6


def breath(seconds: float) -> float:
    """How full the lungs are, from 0 to 1."""
    return 0.5 - 0.5 * math.cos(math.tau * seconds / _BREATH_PERIOD)


def blinking(seconds: float) -> dict[str, float]:
    """The shapes of lids that blink now and then."""
    _, since = _latest(seconds, _BLINK_PERIOD, "blink")
    shut = ease(since / _BLINK_SHUTS) - ease((since - _BLINK_SHUTS - _BLINK_STAYS) / _BLINK_OPENS)
    return {"eyeBlinkLeft": shut, "eyeBlinkRight": shut}


def idle_pose(seconds: float) -> Pose:
    """The pose at any time. It depends on nothing else, so a recording can be made again."""
    turn, since = _latest(seconds, _GLANCE_PERIOD, "glance")
    before, after = _point_of_interest(turn - 1), _point_of_interest(turn)
    # The eyes jump first, then roll back as the head catches up.
    eyes = _between(before, after, ease(since / _EYES_ARRIVE))
    head = _between(before, after, ease(since / _HEAD_ARRIVES))
    yaw, pitch = head.yaw * _HEAD_SHARE, head.pitch * _HEAD_SHARE
    return Pose(
        shapes=blinking(seconds),
        yaw=yaw,
        pitch=pitch,
        roll=1.5 * math.sin(seconds * 0.45) - 0.12 * yaw,
        gaze=Gaze(eyes.yaw - yaw, eyes.pitch - pitch),
        breath=breath(seconds),
    )


def _latest(seconds: float, period: float, kind: str) -> tuple[int, float]:
    """The number and age of the latest of some events that come once a period, unevenly."""

    def start(turn: int) -> float:
        return (turn + 0.55 * random.Random(f"{kind} {turn}").random()) * period

    turn = math.floor(seconds / period)
    if start(turn) > seconds:
        turn -= 1
    return turn, seconds - start(turn)


def _point_of_interest(turn: int) -> Gaze:
    if turn % 3 == 0:
        return Gaze(0.0, 0.0)
    chance = random.Random(turn)
    return Gaze(chance.uniform(-22, 22), chance.uniform(-8, 7))


def _between(start: Gaze, end: Gaze, share: float) -> Gaze:
    return Gaze(*(a + (b - a) * share for a, b in zip(start, end, strict=True)))
