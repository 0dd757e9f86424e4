"""Frames, speech and sound to video files, which may rotate."""

import logging
import math
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Final, NamedTuple

import numpy as np

from avatar.errors import MienError, wrap_os_errors
from avatar.files import (
    FileInUse,
    OutputFile,
    check_transparency,
    claim_output,
    expired_files,
    has_date_codes,
    locked,
)
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import FrameSink, OutputFrame, SinkContext
from avatar.scene.appearance import is_transparent
from avatar.scene.schema import Scene
from avatar.video.audio import END, STEREO, AudioClip, clips_between, position_of
from avatar.video.recorder import FORMATS, TRANSPARENT_FORMATS, Recorder
from avatar.video.soundtrack import Soundtrack, sound_advice

if TYPE_CHECKING:
    from avatar.behaviour.speech.utterance import Waveform

log = logging.getLogger(__name__)

_DEFAULT_STEM: Final = "mien-%Y%m%d-%H%M%S"


def default_suffix(scene: Scene) -> str:
    """The kind of file for a recording that the user did not name."""
    return ".webm" if is_transparent(scene) else ".mp4"


class _Recording(NamedTuple):
    """A file that is being written. Once it has its last frame, `end` is its audio's position."""

    recorder: Recorder
    output: OutputFile
    end: int = END


class RecordingSink(FrameSink):
    """Records to the claimed `file` from the start, and to others between `start` and `stop`.

    If the claimed file is still in use at the end, it is left for the session to close, since
    only that knows whether the run ended well.
    """

    def __init__(self, context: SinkContext, file: OutputFile | None = None) -> None:
        super().__init__(context, file)
        self._settings = context.store.scene.outputs
        self._current: _Recording | None = None
        # The file before a cut, while its sound is still to come.
        self._previous: _Recording | None = None
        self._soundtrack = Soundtrack()
        self._advised: set[str] = set()
        self._rotating, self._channels = False, 0
        self._start_time: float | None = None
        if file and not context.session.stop.is_set():
            self.start(file)
            if self._settings.record_sound:
                self._soundtrack.since = -math.inf

    @staticmethod
    def claim(session: Session, scene: Scene, inputs: Sequence[str | Path]) -> OutputFile:
        file = session.claim(str(scene.outputs.record), FORMATS, inputs)
        if is_transparent(scene):
            check_transparency(file.path, TRANSPARENT_FORMATS)
        return file

    @property
    def active(self) -> bool:
        return self._current is not None or self._rotating

    @property
    def path(self) -> Path | None:
        """The file that is being written."""
        return self._current.output.path if self._current else None

    def start(self, file: OutputFile | None = None) -> None:
        """Record to this file, or to a new one that is named as the scene says, or by the time."""
        context = self.context
        # A track cannot be added later, so one is kept ready where the switch is at hand.
        may_hear = context.store.scene.outputs.record_sound or context.sound_switch or not file
        self._channels = STEREO if may_hear else int(context.own_sound)
        self._soundtrack, self._advised = Soundtrack(), set()
        self._open(file)

    def stop(self) -> None:
        """Finish the file, if there is one."""
        self._rotating, self.file = False, None
        self._soundtrack.mute()
        self.close()

    def write(self, frame: OutputFrame) -> None:
        self._follow_switch()
        seconds, split = self._soundtrack.frame_time(frame.seconds), self._settings.split or 0
        if seconds is not None:
            self._start_time = seconds if self._start_time is None else self._start_time
            due = self._rotating and seconds - self._start_time >= 60 * split
            if due or (self._current and self._current.recorder.channels < self._channels):
                self._rotate(seconds)
            self._add_audio(self._soundtrack.due(seconds))
        if not self._current:
            return
        try:
            self._current.recorder.set_frame_number(frame.number)
            if seconds is not None:
                faces = frame.faces if self._settings.preferential else ()
                self._current.recorder.write(frame.image, seconds, faces)
        except MienError:
            self.file = None
            self.close(failed=True)
            raise

    def write_sound(self, result: FrameResult, seconds: float) -> None:
        scene, reading, soundtrack = self.context.store.scene, result.reading, self._soundtrack
        microphone, wanted = scene.audio.microphone is not False, self._sound_is_wanted
        self._advise(sound_advice(wanted=wanted, microphone=microphone, source=result.has_sound))
        self._follow_switch()
        if wanted and soundtrack.since is None:
            # The result was on its way before anyone asked for its sound.
            arrived = result.frame.arrived if result.frame else 0.0
            soundtrack.since = reading.time + (time.perf_counter() - arrived if arrived else 0.0)
            self._channels = STEREO
        live = microphone or (self.context.timing.live_source and not reading.has_picture)
        sounds = result.sound if microphone or result.has_sound else None
        soundtrack.hear(sounds, reading.time, seconds, live=live)

    def write_audio(self, audio: Waveform, seconds: float) -> bool:
        if self.active:
            self._soundtrack.play(np.divide(audio[:, None], 32768, dtype=np.float32), seconds)
        return not self.active or self._channels > 0

    def close(self, *, failed: bool = False) -> None:
        self._add_audio(self._soundtrack.rest())
        current, self._current = self._current, None
        if current:
            self._finish(current)
            if not (failed or current.output.failed):
                self._delete_expired(making_room=False)

    def _open(self, file: OutputFile | None = None) -> None:
        context, settings, scene = self.context, self._settings, self.context.store.scene
        name = _DEFAULT_STEM + default_suffix(scene)
        if settings.record and has_date_codes(settings.record):
            name, self._rotating = settings.record, settings.split is not None
        self._start_time = None
        self._delete_expired(making_room=True)
        with ExitStack() as undo:
            output = undo.enter_context(file or claim_output(name, FORMATS))
            # The background may have changed since the name was checked.
            alpha = is_transparent(scene) and output.path.suffix.lower() in TRANSPARENT_FORMATS
            recorder = Recorder(
                output,
                context.size,
                transparent=alpha,
                channels=self._channels,
                preferential=settings.preferential,
                live=context.timing.urgent,
                backpressure=context.timing.lossless,
            )
            undo.pop_all()
        self._current = _Recording(recorder, output)

    def _rotate(self, seconds: float) -> None:
        """Go on in another file, whose first sample follows this one's last."""
        current, self._current, self.file = self._current, None, None
        if self._previous:
            self._finish(self._previous)
        self._previous = current and current._replace(end=position_of(seconds))
        self._add_audio(self._soundtrack.due(seconds))
        with self.context.surviving():
            self._open()
        self._start_time = seconds
        if current and current.recorder.channels < self._channels and self.path:
            self._advise(
                f"{current.output.path} has no track for the sound, so {self.path} follows"
            )

    def _add_audio(self, clips: Sequence[AudioClip]) -> None:
        ready = self._soundtrack.ready
        for recorder, _, end in filter(None, (self._previous, self._current)):
            recorder.add_audio(clips_between(clips, -END, end), min(ready, end))
        if (previous := self._previous) and ready >= previous.end:
            self._previous = None
            self._finish(previous)

    def _finish(self, recording: _Recording) -> None:
        try:
            with self.context.surviving():
                recording.recorder.close()
        finally:
            if recording.output is not self.file:
                with self.context.surviving():
                    recording.output.close()

    @property
    def _sound_is_wanted(self) -> bool:
        """A change of scene may wait for a character to load, but switching off must not."""
        store = self.context.store
        return store.scene.outputs.record_sound and store.requested.outputs.record_sound

    def _follow_switch(self) -> None:
        if not self._sound_is_wanted and self._soundtrack.since is not None:
            self._soundtrack.mute()

    def _advise(self, text: str) -> None:
        if text and text not in self._advised:
            self._advised.add(text)
            log.warning("%s", text)
            self.context.session.notices.info(text[0].upper() + text[1:])

    def _delete_expired(self, *, making_room: bool) -> None:
        """The last recording is spared until it has a successor, as is one that is in use."""
        name, keep = self._settings.record, self._settings.keep
        if not (name and keep):
            return
        playing = os.path.realpath(str(self.context.store.scene.camera.source))
        for old in expired_files(name, max(1, keep - making_room)):
            if os.path.realpath(old) != playing:
                try:
                    with suppress(FileInUse), wrap_os_errors(old, "cannot be deleted"), locked(old):
                        old.unlink(missing_ok=True)
                        log.info("deleted %s, since keep is %d", old.resolve(), keep)
                except MienError as error:
                    log.warning("%s", error)
