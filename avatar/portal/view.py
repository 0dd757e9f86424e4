"""Drawing the virtual window, on a screen or for the sinks."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Final

import pygame

from avatar.behaviour.mirror import MirrorBehaviour
from avatar.cameraman.camera import Doubles
from avatar.portal.footage import Footage
from avatar.portal.panorama import Panorama
from avatar.portal.room import PortalRoom
from avatar.portal.screen import ScreenGeometry
from avatar.render.canvas import Canvas
from avatar.render.static_mesh import ImageQuad
from avatar.render.window import Window
from avatar.resources import DEFAULT_CHARACTER
from avatar.rig.pose import Pose
from avatar.runtime.characters import load_and_report
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.view import KeyBinding, View, ViewWindow, open_surface
from perception.reading import Gaze, Reading

_DrawWorld = Callable[[Doubles, Reading | None, float, Canvas], None]
"""Draws what an eye sees, in heights of the window, given the newest reading and the time."""

_HEAD_SHARE: Final = 0.6
_MAX_LOOK_ANGLE: Final = 50.0


def open_portal(session: Session, footage: Footage | None) -> tuple[View, ViewWindow | None]:
    """The view of the footage, or else of the room, and its window unless the run is headless."""
    options = session.options
    surface = open_surface(session, options.size, windowed=not options.headless)
    view = PortalView(session, surface, footage)
    if not surface:
        return view, None
    window = ViewWindow(surface, view, session)
    window.keys.append(KeyBinding("C", "Centre the view", view.screen.viewer.recentre))
    if options.fullscreen:
        window.toggle_fullscreen()
    return view, window


class PortalView(View):
    """With no `surface`, the frame stands for the whole screen."""

    max_age = 1.0

    def __init__(self, session: Session, surface: Window | None, footage: Footage | None) -> None:
        size = session.options.size
        super().__init__(size)
        self._surface = surface
        pixels = pygame.display.get_desktop_sizes()[0] if surface else size
        self.screen = ScreenGeometry(session.options, pixels)
        self._draw_world = _footage(session, footage) if footage else _room(session)

    def draw(self, result: FrameResult | None, seconds: float) -> None:
        reading = result.reading if result else None
        rect = pygame.Rect((0, 0), self.output.size)
        if self._surface:
            rect = _on_first_display(self._surface.rect)
        eye = self.screen.viewer.update(reading, seconds)
        eye = self.screen.to_window(eye, rect.topleft, rect.size)
        self._draw_world(eye, reading, seconds, self.canvas)


def _on_first_display(window: pygame.Rect) -> pygame.Rect:
    """A window on another display is taken to be in the middle of the first."""
    display = pygame.Rect((0, 0), pygame.display.get_desktop_sizes()[0])
    return window if display.collidepoint(window.center) else window.move_to(center=display.center)


def _footage(session: Session, footage: Footage) -> _DrawWorld:
    if session.options.ptz:
        quad = ImageQuad(session)
        return lambda _, __, seconds, canvas: quad.draw(footage.image_at(seconds), canvas)
    panorama = Panorama(footage.image_at(0), session.options.span, session)
    return lambda eye, _, seconds, canvas: panorama.draw(eye, footage.image_at(seconds), canvas)


def _room(session: Session) -> _DrawWorld:
    character = load_and_report(session.options.avatar or DEFAULT_CHARACTER)
    room, behaviour = PortalRoom(character, session), MirrorBehaviour()

    def draw(eye: Doubles, reading: Reading | None, seconds: float, canvas: Canvas) -> None:
        pose = _look_towards(behaviour.update(reading, seconds), eye - room.head)
        room.draw(eye, pose, canvas, seconds)

    return draw


def _look_towards(pose: Pose, towards: Doubles) -> Pose:
    """The pose, seated, with the head and the eyes turned that way."""
    x, y, z = towards.tolist()
    angles = math.atan2(x, z), -math.atan2(y, math.hypot(x, z))
    yaw, pitch = (
        max(-_MAX_LOOK_ANGLE, min(_MAX_LOOK_ANGLE, math.degrees(each))) for each in angles
    )
    gaze = Gaze(yaw * (1 - _HEAD_SHARE), pitch * (1 - _HEAD_SHARE))
    return replace(
        pose, yaw=yaw * _HEAD_SHARE, pitch=pitch * _HEAD_SHARE, gaze=gaze, offset=(0, 0, 0)
    )
