"""The mirror's picture to files and to a virtual webcam, neither of which can stop the mirror."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final

from avatar.app.mirror.desk import Desk
from avatar.behaviour.speech.utterance import Waveform
from avatar.errors import MienError, wrap_os_errors
from avatar.files import FileInUse, OutputFile, claim_output, expired_files, has_date_codes, locked
from avatar.render.canvas import Canvas
from avatar.video.recorder import FORMATS, TRANSPARENT_FORMATS, Recorder
from avatar.video.roi import FaceRoi
from avatar.video.webcam import VirtualWebcam
from perception.reading import Box, Picture

log = logging.getLogger(__name__)

_USUAL_NAME: Final = "mien-%Y%m%d-%H%M%S"


class Recording:
    """`failed` is whether any file was cut short.

    Unless it is `live` it is all that the run is for: it waits for the encoder, and a fault is
    raised and not merely reported. A `patient` one waits too, for as long as the file grows.
    """

    def __init__(
        self,
        desk: Desk,
        canvas: Canvas,
        sample_rate: int | None,
        *,
        live: bool,
        patient: bool = False,
    ) -> None:
        self.failed, self._patient = False, patient
        self._output: OutputFile | None = None
        self._lent: OutputFile | None = None
        self._desk, self._canvas, self._sample_rate, self._live = desk, canvas, sample_rate, live
        self._outputs = desk.scene.outputs
        self._webcam = VirtualWebcam(self._outputs.size) if self._outputs.webcam else None
        self._recorder: Recorder | None = None
        self._rotating = False
        self._since: float | None = None

    @property
    def wants_pictures(self) -> bool:
        """Whether `write` has anything to do."""
        return bool(self._recorder or self._webcam or self._rotating)

    @property
    def path(self) -> Path | None:
        """The file that is being written."""
        return self._output.path if self._output else None

    def start(self, lent: OutputFile | None = None) -> None:
        """Record to a new file that is named as the scene says, or by the time.

        A file that is `lent` and still in use at the end is left for its owner to close, since
        only they know whether the run ended well.
        """
        outputs, transparent = self._outputs, self._canvas.transparent
        name = _USUAL_NAME + (".webm" if transparent else ".mp4")
        if outputs.record and has_date_codes(outputs.record):
            name, self._rotating = outputs.record, outputs.split is not None
        self._since, self._lent = None, lent
        self._clear_out(making_room=True)
        with ExitStack() as undo:
            output = undo.enter_context(lent or claim_output(name, FORMATS))
            self._recorder = Recorder(
                output,
                outputs.size,
                # The background may have changed since the name was checked.
                transparent=transparent and output.path.suffix.lower() in TRANSPARENT_FORMATS,
                sample_rate=self._sample_rate,
                preferential=outputs.preferential,
                live=self._live,
                backpressure=self._patient,
            )
            undo.pop_all()
        self._output = output

    def stop(self) -> None:
        """Finish the file, if there is one."""
        self._rotating, self._lent = False, None
        self._finish(ended_well=True)

    def count(self, number: int) -> None:
        """As `Recorder.set_frame_number`."""
        if self._recorder:
            self._recorder.set_frame_number(number)
        if self._patient:
            # The source may have ended while its last frames wait to be drawn.
            self._desk.watchdog.feed()

    def write(self, seconds: float, faces: Callable[[], Sequence[Box]]) -> None:
        """Take what is on the canvas, where `faces` says that the faces are."""
        self._since = seconds if self._since is None else self._since
        if self._rotating and seconds - self._since >= 60 * (self._outputs.split or 0):
            self.stop()
            self._survived(self.start)
            self._since = seconds
        rgba, recorder, webcam = self._canvas.read_rgba(), self._recorder, self._webcam
        focus = [FaceRoi(box) for box in faces()] if self._outputs.preferential else []
        if recorder:
            self._survived(lambda: self._put(recorder, rgba, seconds, focus))
        if webcam:
            self._survived(lambda: webcam.write(rgba, seconds))

    def add_sound(self, clip: Waveform, seconds: float) -> bool:
        """False if a recording will lack it."""
        return self._recorder is None or self._recorder.add_audio(clip, seconds)

    def __exit__(self, fault: type[BaseException] | None, *_: object) -> None:
        self.close(ended_well=fault is None)

    def close(self, *, ended_well: bool = True) -> None:
        """Finish the file, and let go of the webcam."""
        self._finish(ended_well=ended_well)
        if self._webcam:
            self._survived(self._webcam.close)

    def _finish(self, *, ended_well: bool) -> None:
        recorder, output, self._recorder, self._output = self._recorder, self._output, None, None
        if not (recorder and output):
            return
        try:
            self._survived(recorder.close)
        finally:
            if output is not self._lent:
                self._survived(output.close)
        if ended_well and not output.failed:
            self._clear_out(making_room=False)

    def _clear_out(self, *, making_room: bool) -> None:
        """The last recording is spared until it has a successor, as is one that is in use."""
        name, keep = self._outputs.record, self._outputs.keep
        if not (name and keep):
            return
        playing = os.path.realpath(str(self._desk.scene.camera.source))
        for old in expired_files(name, max(1, keep - making_room)):
            if os.path.realpath(old) != playing:
                try:
                    with suppress(FileInUse), wrap_os_errors(old, "cannot be deleted"), locked(old):
                        old.unlink(missing_ok=True)
                        log.info("deleted %s, since keep is %d", old.resolve(), keep)
                except MienError as error:
                    log.warning("%s", error)

    def _put(self, recorder: Recorder, rgba: Picture, seconds: float, focus: list[FaceRoi]) -> None:
        try:
            recorder.write(rgba, seconds, focus)
        except MienError:
            self._lent = None
            self._finish(ended_well=False)
            raise

    def _survived(self, act: Callable[[], None]) -> bool:
        try:
            act()
        except MienError as error:
            if not self._live:
                raise
            self.failed = True
            self._desk.complain(error)
            return False
        return True
