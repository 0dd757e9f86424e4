"""Frames and speech to video files, which may rotate."""

import logging
import os
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Final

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
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import FrameSink, OutputFrame, SinkContext
from avatar.scene.appearance import is_transparent
from avatar.scene.schema import Scene
from avatar.video.recorder import FORMATS, TRANSPARENT_FORMATS, Recorder

if TYPE_CHECKING:
    from avatar.behaviour.speech.utterance import Waveform

log = logging.getLogger(__name__)

_DEFAULT_STEM: Final = "mien-%Y%m%d-%H%M%S"


def default_suffix(scene: Scene) -> str:
    """The kind of file for a recording that the user did not name."""
    return ".webm" if is_transparent(scene) else ".mp4"


class RecordingSink(FrameSink):
    """Records to the claimed `file` from the start, and to others between `start` and `stop`.

    If the claimed file is still in use at the end, it is left for the session to close, since
    only that knows whether the run ended well.
    """

    def __init__(self, context: SinkContext, file: OutputFile | None = None) -> None:
        super().__init__(context, file)
        self._settings = context.store.scene.outputs
        self._output: OutputFile | None = None
        self._recorder: Recorder | None = None
        self._rotating = False
        self._start_time: float | None = None
        if file and not context.session.stop.is_set():
            self.start(file)

    @staticmethod
    def claim(session: Session, scene: Scene, inputs: Sequence[str | Path]) -> OutputFile:
        file = session.claim(str(scene.outputs.record), FORMATS, inputs)
        if is_transparent(scene):
            check_transparency(file.path, TRANSPARENT_FORMATS)
        return file

    @property
    def active(self) -> bool:
        return self._recorder is not None or self._rotating

    @property
    def path(self) -> Path | None:
        """The file that is being written."""
        return self._output.path if self._output else None

    def start(self, file: OutputFile | None = None) -> None:
        """Record to this file, or to a new one that is named as the scene says, or by the time."""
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
            self._recorder = Recorder(
                output,
                context.size,
                transparent=alpha,
                sample_rate=context.sample_rate,
                preferential=settings.preferential,
                live=context.timing.urgent,
                backpressure=context.timing.lossless,
            )
            undo.pop_all()
        self._output = output

    def stop(self) -> None:
        """Finish the file, if there is one."""
        self._rotating, self.file = False, None
        self.close()

    def write(self, frame: OutputFrame) -> None:
        seconds, split = frame.seconds, self._settings.split or 0
        self._start_time = seconds if self._start_time is None else self._start_time
        if self._rotating and seconds - self._start_time >= 60 * split:
            self.stop()
            with self.context.surviving():
                self.start()
            self._start_time = seconds
        if not self._recorder:
            return
        try:
            self._recorder.set_frame_number(frame.number)
            faces = frame.faces if self._settings.preferential else ()
            self._recorder.write(frame.image, seconds, faces)
        except MienError:
            self.file = None
            self.close(failed=True)
            raise

    def write_audio(self, audio: Waveform, seconds: float) -> bool:
        return self._recorder is None or self._recorder.add_audio(audio, seconds)

    def close(self, *, failed: bool = False) -> None:
        recorder, output, self._recorder, self._output = self._recorder, self._output, None, None
        if not (recorder and output):
            return
        try:
            with self.context.surviving():
                recorder.close()
        finally:
            if output is not self.file:
                with self.context.surviving():
                    output.close()
        if not (failed or output.failed):
            self._delete_expired(making_room=False)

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
