"""What the virtual window looks out on, as the options ask."""

import math
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from typing import Final

from avatar.behaviour.mirror import MirrorBehaviour
from avatar.cameraman.camera import Doubles
from avatar.portal.panorama import Panorama
from avatar.portal.room import PortalRoom
from avatar.render.canvas import Canvas
from avatar.render.static_mesh import ImageQuad
from avatar.resources import DEFAULT_CHARACTER
from avatar.rig.pose import Pose
from avatar.runtime.characters import load_and_report
from perception.reading import Gaze, Picture, Reading

Outlook = Callable[[Doubles, Reading | None, float, Canvas], None]
"""Draws what an eye sees, in heights of the glass, given the newest reading and the time."""

Pictures = Callable[[float], Picture]

_HEAD_SHARE: Final = 0.6
_MOST_BEARING: Final = 50.0


def open_outlook(options: Namespace, pictures: Pictures | None, stack: ExitStack) -> Outlook:
    """It needs an open context, and lasts until `stack` closes."""
    if pictures is None:
        return _room(options.avatar or DEFAULT_CHARACTER, stack)
    if options.ptz:
        flat = ImageQuad(stack)
        return lambda _, __, seconds, canvas: flat.draw(pictures(seconds), canvas)
    panorama = Panorama(pictures(0), options.span, stack)
    return lambda eye, _, seconds, canvas: panorama.draw(eye, pictures(seconds), canvas)


def _room(character: str, stack: ExitStack) -> Outlook:
    room, behaviour = PortalRoom(load_and_report(character), stack), MirrorBehaviour()

    def draw(eye: Doubles, reading: Reading | None, seconds: float, canvas: Canvas) -> None:
        room.draw(
            eye, looking(behaviour.update(reading, seconds), eye - room.head), canvas, seconds
        )

    return draw


def looking(pose: Pose, towards: Doubles) -> Pose:
    """The pose, seated, with the head and the eyes turned that way."""
    x, y, z = towards.tolist()
    angles = math.atan2(x, z), -math.atan2(y, math.hypot(x, z))
    yaw, pitch = (max(-_MOST_BEARING, min(_MOST_BEARING, math.degrees(each))) for each in angles)
    gaze = Gaze(yaw * (1 - _HEAD_SHARE), pitch * (1 - _HEAD_SHARE))
    return replace(
        pose, yaw=yaw * _HEAD_SHARE, pitch=pitch * _HEAD_SHARE, gaze=gaze, offset=(0, 0, 0)
    )
