"""A lesson from a camera: the character shows each face, and the person makes it."""

import logging
from argparse import Namespace
from collections.abc import Sequence

import pygame

from avatar.behaviour.expressions import still_pose
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.errors import MienError
from avatar.render.context import has_display
from avatar.render.overlays.hud import Overlay, Overlays
from avatar.render.overlays.messages import Prompt
from avatar.render.stage import Stage
from avatar.render.window import Window, open_window
from avatar.rig import Character, Pose, load_character
from avatar.runtime.display import DisplayLoop
from avatar.runtime.pipeline import FrameResult, Pipeline, prime
from avatar.runtime.reader import FrameReader
from avatar.runtime.session import Session
from avatar.runtime.view import View, ViewWindow
from avatar.scene.schema import Tracking
from avatar.sources.devices import list_cameras
from avatar.sources.frame import Frame
from avatar.sources.source import open_source
from avatar.teaching.guided import GuidedLesson
from avatar.teaching.prompts import handle_key, prompt_for
from perception.names import Emotion, Expression
from perception.profile import Lesson
from perception.smoothing import smoothing_factor

log = logging.getLogger(__name__)

_INSTEAD = "name a folder of pictures, as in: mien teach --person NAME FOLDER"
_TIME_CONSTANT = 0.12


class LiveLesson:
    """Feeds a `guide` with the pipeline's results and the window's keys."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self.guide = GuidedLesson(expressions)
        self._last: FrameResult | None = None

    def receive(self, result: FrameResult) -> None:
        """Take the next frame."""
        elapsed = result.reading.time - (self._last or result).reading.time
        self.guide.update(result.measurement, elapsed)
        self._last = result

    def handle(self, event: pygame.event.Event) -> bool:
        """Act on a key. False if it ends the lesson."""
        return handle_key(event, self.guide)

    def prompt(self) -> Prompt:
        """What to tell the person now."""
        return prompt_for(self.guide, in_view=bool(self._last and self._last.measurement))


def lesson_in_window(expressions: Sequence[Expression], options: Namespace) -> Lesson:
    """Guide the person through the expressions. Stopping before the end raises `MienError`."""
    if not has_display():
        raise MienError(f"no display was found; {_INSTEAD}")
    name = options.source
    if name is None:
        if not (cameras := list_cameras()):
            raise MienError(f"no camera was found; {_INSTEAD}")
        name = str(cameras[0].number)
    character, lesson = load_character(options.avatar), LiveLesson(expressions)
    guide = lesson.guide
    with Session(options) as session:
        source = open_source(name, session.stop, real_time=True)
        first, items = prime(source, session)
        if source.still or not isinstance(first, Frame):
            raise MienError(f"{name}: a lesson needs a camera or a video; or {_INSTEAD}")
        surface = open_window(options.size, session)
        view = _LessonView(lesson, character, surface.pixels, source.caption)
        window = _LessonWindow(surface, view, session, lesson)
        reader = FrameReader(Tracking())
        reader.prepare(first)
        DisplayLoop(session, view, window).run(Pipeline(items, reader).start(session))
        if not guide.finished:
            cause = "stopped" if session.stop.is_set() else f"{name}: ended"
            parts = (f"{cause} before the lesson was over", guide.report(), "nothing was saved")
            raise MienError("; ".join(filter(None, parts)))
    taught = guide.lesson()
    if report := guide.report():
        log.warning("%s", report)
    return taught


class _LessonView(View):
    """The character has no pose for an own expression, and then copies the person."""

    # Drawing more often than frames come would take time from reading them.
    max_wait = 1 / 30

    def __init__(
        self, lesson: LiveLesson, character: Character, size: tuple[int, int], caption: str
    ) -> None:
        super().__init__(size)
        self._lesson, self._stage = lesson, Stage(character)
        self._overlays = Overlays({Overlay.INSET}, caption)
        self._mirror, self._pose, self._seconds = MirrorBehaviour(), Pose(), 0.0
        # The driver compiles its shaders now, and not in the lesson's time.
        self._stage.draw(self._pose, self.canvas)
        self.canvas.read_rgba()

    def draw(self, result: FrameResult | None, seconds: float) -> None:
        if self._lesson.guide.finished:
            return
        name, canvas = self._lesson.guide.expression, self.canvas
        copied = self._mirror.update(result.reading if result else None, seconds)
        target = still_pose(name, {}) if isinstance(name, Emotion) else copied
        step = smoothing_factor(seconds - self._seconds, _TIME_CONSTANT)
        self._pose, self._seconds = self._pose.towards(target, step), seconds
        self._stage.draw(self._pose, canvas)
        if result and result.frame:
            self._overlays.draw(result.reading, result.frame.image, seconds, canvas)
        self._overlays.draw_prompt(self._lesson.prompt(), canvas)


class _LessonWindow(ViewWindow):
    """All its keys are the lesson's, and it stops the run when that is over."""

    def __init__(self, surface: Window, view: View, session: Session, lesson: LiveLesson) -> None:
        super().__init__(surface, view, session)
        self._lesson = lesson

    def handle(self, event: pygame.event.Event) -> None:
        lesson = self._lesson
        if event.type == pygame.QUIT or not lesson.handle(event) or lesson.guide.finished:
            self._session.stop.set()

    def receive(self, result: FrameResult) -> None:
        if not self._lesson.guide.finished:
            self._lesson.receive(result)
        if self._lesson.guide.finished:
            self._session.stop.set()
