"""The mirror's picture to files and to a virtual webcam, neither of which can stop the mirror."""

import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from avatar.app.mirror.desk import Desk
from avatar.behaviour.speech.utterance import Sound
from avatar.dated import is_dated, surplus
from avatar.errors import MienError
from avatar.files import plan_output
from avatar.render.canvas import Canvas
from avatar.video.recorder import FORMATS, TRANSPARENT_FORMATS, Recorder
from avatar.video.regions import Focus
from avatar.video.webcam import Webcam
from perception.reading import Box, Picture

log = logging.getLogger(__name__)

_USUAL_NAME: Final = "mien-%Y%m%d-%H%M%S"


class Recording:
    """`path` is the file that is being written, and `failed` whether any was cut short.

    Unless it is `live` it is all that the run is for: it waits for the encoder, and a fault is
    raised and not merely reported.
    """

    def __init__(self, desk: Desk, canvas: Canvas, sample_rate: int | None, *, live: bool) -> None:
        self.path: Path | None = None
        self.failed = False
        self._desk, self._canvas, self._sample_rate, self._live = desk, canvas, sample_rate, live
        self._outputs = desk.scene.outputs
        self._webcam = Webcam(self._outputs.size) if self._outputs.webcam else None
        self._recorder: Recorder | None = None
        self._rotating = False
        self._since: float | None = None

    @property
    def wants_pictures(self) -> bool:
        """Whether `write` has anything to do."""
        return bool(self._recorder or self._webcam or self._rotating)

    def start(self, path: Path | None = None) -> None:
        """Record to `path`, or to a new file that is named as the scene says, or by the time."""
        outputs, transparent = self._outputs, self._canvas.transparent
        name = _USUAL_NAME + (".webm" if transparent else ".mp4")
        if outputs.record and is_dated(outputs.record):
            name, self._rotating = outputs.record, outputs.split is not None
        self._since = None
        if outputs.keep and name == outputs.record:
            self._clear_out(name, outputs.keep - 1)
        path = path or plan_output(name, FORMATS)
        self._recorder = Recorder(
            path,
            outputs.size,
            # The background may have changed since the name was checked.
            transparent=transparent and path.suffix.lower() in TRANSPARENT_FORMATS,
            sample_rate=self._sample_rate,
            preferential=outputs.preferential,
            live=self._live,
        )
        self.path = path

    def stop(self) -> None:
        """Finish the file, if there is one."""
        recorder, self._recorder, self.path, self._rotating = self._recorder, None, None, False
        if recorder and self._survived(recorder.close):
            log.info("saved %s", recorder.path.resolve())

    def write(self, seconds: float, faces: Callable[[], Sequence[Box]]) -> None:
        """Take what is on the canvas, where `faces` says that the faces are."""
        self._since = seconds if self._since is None else self._since
        if self._rotating and seconds - self._since >= 60 * (self._outputs.split or 0):
            self.stop()
            self._survived(self.start)
            self._since = seconds
        rgba, recorder, webcam = self._canvas.read_rgba(), self._recorder, self._webcam
        focus = [Focus(box) for box in faces()] if self._outputs.preferential else []
        if recorder:
            self._survived(lambda: self._put(recorder, rgba, seconds, focus))
        if webcam:
            self._survived(lambda: webcam.write(rgba, seconds))

    def add_sound(self, clip: Sound, seconds: float) -> bool:
        """False if a recording will lack it."""
        return self._recorder is None or self._recorder.add_sound(clip, seconds)

    def close(self) -> None:
        """Finish the file, and let go of the webcam."""
        self.stop()
        if self._webcam:
            self._survived(self._webcam.close)

    def _clear_out(self, name: str, kept: int) -> None:
        """An old recording may be what is playing."""
        playing = os.path.realpath(str(self._desk.scene.camera.source))
        for old in surplus(name, kept):
            with suppress(OSError):
                if os.path.realpath(old) != playing:
                    old.unlink()

    def _put(self, recorder: Recorder, rgba: Picture, seconds: float, focus: list[Focus]) -> None:
        try:
            recorder.write(rgba, seconds, focus)
        except MienError:
            self._recorder = self.path = None
            recorder.close()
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
