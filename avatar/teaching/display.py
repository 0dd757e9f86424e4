"""The window of a lesson: the character shows each face, and the person makes it."""

import logging
import threading
import time
from argparse import Namespace
from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from itertools import chain
from typing import NamedTuple

import pygame

from avatar.app.threads import posted
from avatar.behaviour.expressions import still_pose
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.concurrency import BoundedQueue
from avatar.easing import smoothing_factor
from avatar.errors import MienError
from avatar.render.canvas import Canvas
from avatar.render.context import has_display
from avatar.render.overlays.hud import Overlay, Overlays
from avatar.render.stage import Stage
from avatar.render.window import Window, open_window, poll_events
from avatar.rig import DEFAULT_CHARACTER, Character, Pose, load_character
from avatar.runtime.stopping import stopping_on_signals
from avatar.sources.devices import list_cameras
from avatar.sources.frame import Frame, Item
from avatar.sources.source import open_source
from avatar.teaching.guided import GuidedLesson
from avatar.teaching.prompts import handle_key, prompt_for
from perception.estimator import Measurement
from perception.names import Emotion, Expression
from perception.perceiver import Perceiver
from perception.profile import Lesson
from perception.reading import Picture, Reading

log = logging.getLogger(__name__)

_INSTEAD = "name a folder of pictures, as in: mien teach --person NAME FOLDER"
_LONGEST_WAIT = 1 / 30
_TIME_CONSTANT = 0.12


class _Look(NamedTuple):
    reading: Reading
    picture: Picture
    face: Measurement | None


def lesson_in_window(expressions: Sequence[Expression], options: Namespace) -> Lesson:
    """Walk the person through the expressions. Stopping before the end raises `MienError`."""
    if not has_display():
        raise MienError(f"no display was found; {_INSTEAD}")
    name = options.source
    if name is None:
        if not (cameras := list_cameras()):
            raise MienError(f"no camera was found; {_INSTEAD}")
        name = str(cameras[0].number)
    character = load_character(options.avatar or DEFAULT_CHARACTER)
    walk, stop = GuidedLesson(expressions), threading.Event()
    with ExitStack() as stack:
        source = open_source(name, stop, real_time=True)
        first = next(stack.enter_context(closing(source.items)))
        if source.still or not isinstance(first, Frame):
            raise MienError(f"{name}: a lesson needs a camera or a video; or {_INSTEAD}")
        stack.enter_context(stopping_on_signals(stop))
        board = _Board(character, open_window(options.size, stack), source.caption)
        # A camera's first frame has grown old while the rest was made ready.
        items = source.items if source.live else chain([first], source.items)
        _teach(walk, posted(_looks(items, Perceiver()), stop, stack), board, stop)
        if not walk.finished:
            cause = "stopped" if stop.is_set() else f"{name}: ended"
            said = (f"{cause} before the lesson was over", walk.report(), "nothing was saved")
            raise MienError("; ".join(filter(None, said)))
    lesson = walk.lesson()
    if report := walk.report():
        log.warning("%s", report)
    return lesson


def _looks(items: Iterable[Item], perceiver: Perceiver) -> Generator[_Look]:
    for item in items:
        assert isinstance(item, Frame)
        reading = perceiver.process(item.image, item.seconds)
        yield _Look(reading, item.image, perceiver.measurement())


def _teach(
    walk: GuidedLesson, mailbox: BoundedQueue[_Look], board: _Board, stop: threading.Event
) -> None:
    look = None
    while not (walk.finished or mailbox.finished or stop.is_set()):
        board.draw(walk, look)
        if fresh := mailbox.take(_LONGEST_WAIT):
            walk.update(fresh.face, fresh.reading.time - (look or fresh).reading.time)
            look = fresh
        for event in poll_events():
            if event.type == pygame.QUIT or not handle_key(event, walk):
                stop.set()


class _Board:
    """Draws a walk. The character has no pose for an own expression, and copies the person."""

    def __init__(self, character: Character, window: Window, caption: str) -> None:
        self._window = window
        self._canvas, self._stage = Canvas(window.pixels), Stage(character)
        self._overlays = Overlays({Overlay.INSET}, caption)
        self._mirror, self._pose = MirrorBehaviour(), Pose()
        self._seconds = time.perf_counter()
        # The driver compiles its shaders now, and not in the lesson's time.
        self._stage.draw(self._pose, self._canvas)
        self._canvas.read_rgba()

    def draw(self, walk: GuidedLesson, look: _Look | None) -> None:
        name, now, canvas = walk.expression, time.perf_counter(), self._canvas
        copied = self._mirror.update(look.reading if look else None, now)
        wanted = still_pose(name, {}) if isinstance(name, Emotion) else copied
        self._pose = self._pose.towards(
            wanted, smoothing_factor(now - self._seconds, _TIME_CONSTANT)
        )
        self._seconds = now
        canvas.resize(self._window.pixels)
        self._stage.draw(self._pose, canvas)
        if look:
            self._overlays.draw(look.reading, look.picture, now, canvas)
        self._overlays.draw_prompt(prompt_for(walk, in_view=bool(look and look.face)), canvas)
        canvas.present(canvas.size)
        self._window.swap()
