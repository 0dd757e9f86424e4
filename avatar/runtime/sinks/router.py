"""Opening the sinks that a scene turns on, and handing each reading and frame to all of them."""

import time
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Final

from avatar.concurrency import Job, Worker
from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.reading_filters import ShapeFilter, mirrored
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import FrameSink, OutputFrame, ReadingSink, Sink, SinkContext
from avatar.scene.schema import Scene
from avatar.scene.settings import SinkSpec, settings_of

if TYPE_CHECKING:
    from avatar.behaviour.speech.utterance import Waveform

_MAX_QUEUED_READINGS: Final = 300


def enabled_sinks(scene: Scene) -> list[SinkSpec]:
    """The rows of the table that the scene turns on."""
    settings = settings_of(type(scene)).values()
    return [each.sink for each in settings if each.sink and each.get(scene) != each.default]


class SinkRouter:
    """The sinks of one run. They are claimed, then opened, and they close with the session."""

    def __init__(self, session: Session) -> None:
        self._session, self._prompt = session, ExitStack()
        self._files: dict[SinkSpec, OutputFile | None] = {}
        self._reading_sinks: list[ReadingSink] = []
        self._frame_sinks: list[FrameSink] = []
        self._shapes = ShapeFilter()

    @property
    def real_time(self) -> bool:
        """Whether someone waits on a sink that was claimed."""
        return any(spec.real_time for spec in self._files)

    @property
    def draws(self) -> bool:
        """Whether a sink of frames was claimed."""
        return any(spec.consumes == "frames" for spec in self._files)

    @property
    def records(self) -> bool:
        """Whether frames go to a file that was claimed."""
        return any(spec.consumes == "frames" and file for spec, file in self._files.items())

    @property
    def wants_frames(self) -> bool:
        """Whether `write_frame` has anything to do now."""
        return any(sink.active for sink in self._frame_sinks)

    def claim(self, scene: Scene, inputs: Sequence[str | Path]) -> None:
        """Claim the files of the scene's sinks, none of which may be one of the `inputs`."""
        for spec in enabled_sinks(scene):
            self._files[spec] = _sink_class(spec).claim(self._session, scene, inputs)

    def open(self, consumes: str, context: SinkContext) -> None:
        """Open the claimed and the switchable sinks of `"readings"`, or of `"frames"`."""
        for setting in settings_of(type(context.store.scene)).values():
            spec = setting.sink
            if spec and spec.consumes == consumes and (spec in self._files or spec.switchable):
                self.add(_sink_class(spec)(context, self._files.get(spec)))

    def add(self, sink: ReadingSink | FrameSink) -> None:
        """Add an open sink, which need not be in the table."""
        stack: ExitStack = self._session
        if isinstance(sink, FrameSink):
            self._frame_sinks.append(sink)
        else:
            if not sink.blocking_target:
                stack = self._prompt
                self.close_promptly()
            elif sink.context.timing.urgent:
                sink = ThreadedSink(sink)
            self._reading_sinks.append(sink)
        stack.push(partial(_close, sink))

    def close_promptly(self) -> None:
        """Have the sinks of readings that cannot hang close before all that is open by now.

        So receivers are put at rest before any file is waited for.
        """
        self._session.push(self._prompt)

    def find[S](self, kind: type[S]) -> S:
        """The open sink of this class, which must not be one that gets a thread."""
        sinks = (*self._reading_sinks, *self._frame_sinks)
        return next(sink for sink in sinks if isinstance(sink, kind))

    def write_reading(self, scene: Scene, result: FrameResult) -> FrameResult:
        """Hand a result to the sinks, and return it with its shapes adjusted, to be drawn."""
        shown = self._shapes.apply(result.reading, scene.gains, scene.shapes)
        raw, gained = result.reading, shown
        if scene.outputs.mirrored:
            raw = mirrored(raw)
            gained = raw if shown is result.reading else mirrored(shown)
        for sink in self._reading_sinks:
            reading = gained if sink.with_gains else raw
            with sink.context.surviving():
                sink.write(result._replace(reading=reading, frame=None, measurement=None))
        return result._replace(reading=shown, tracked=result.reading, sent=time.perf_counter())

    def write_frame(self, frame: OutputFrame) -> None:
        """Hand a frame to the sinks that want one."""
        for sink in self._frame_sinks:
            if sink.active:
                with sink.context.surviving():
                    sink.write(frame)

    def write_sound(self, result: FrameResult, seconds: float) -> None:
        """Hand a result's sound to the sinks that want frames."""
        for sink in self._frame_sinks:
            if sink.active:
                with sink.context.surviving():
                    sink.write_sound(result, seconds)

    def write_audio(self, audio: Waveform, seconds: float) -> bool:
        """Hand a clip to every sink of frames. False if any will lack it."""
        kept = [sink.write_audio(audio, seconds) for sink in self._frame_sinks]
        return all(kept)


class ThreadedSink(ReadingSink):
    """Writes to a sink on a thread of its own, and drops readings when that falls far behind.

    Each kind of error is reported once, and fails the sink's file. After one, it is given no more.
    """

    def __init__(self, sink: ReadingSink) -> None:
        super().__init__(sink.context, sink.file)
        self._sink, self.with_gains = sink, sink.with_gains
        self._worker = Worker(
            sink.blocking_target,
            sink.close,
            live=True,
            capacity=_MAX_QUEUED_READINGS,
            unit="readings",
        )

    def write(self, result: FrameResult) -> None:
        dropped = self._worker.dropped
        self._try(partial(self._worker.submit, partial(self._sink.write, result)))
        if self._worker.dropped and not dropped:
            name = self._sink.blocking_target
            self._fail(MienError(f"{name}: is not keeping up, so readings are dropped"))

    def close(self, *, failed: bool = False) -> None:
        """Write what is queued, unless that takes too long."""
        self._try(self._worker.close)

    def _try(self, job: Job) -> None:
        try:
            job()
        except MienError as error:
            self._fail(error)

    def _fail(self, error: MienError) -> None:
        if self.file:
            self.file.failed = True
        self.context.session.notices.error(error)


def _sink_class(spec: SinkSpec) -> type[ReadingSink | FrameSink]:
    """A sink's libraries are loaded only when it is used."""
    found: type[ReadingSink | FrameSink] = resolve_name(f"{__package__}.{spec.factory}")
    return found


def _close(sink: Sink[Any], error: type[BaseException] | None, *_: object) -> None:
    with sink.context.surviving():
        sink.close(failed=error is not None)
