"""Coding a video file, as often as it takes to land on a bit rate."""

import json
import logging
import math
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import IO

from avatar.errors import MienError, blaming
from avatar.files import OutputFile, scratch_beside
from avatar.sources.frame import Frame
from avatar.sources.video import describe_video, read_video
from avatar.video.coder import USUAL_RATE, Coder
from avatar.video.coding import Coding
from avatar.video.rate import Aim, aim_for, first_crf, next_crf
from avatar.video.regions import Focus
from perception.reading import Box

log = logging.getLogger(__name__)

_PROMISED = 0.1
"""How far from the wanted bit rate a file may land."""
# In this many seconds an encoder's own rate control settles.
_LONG = 30
# Some containers state their clock's rate, for want of a frame rate.
_HIGHEST_RATE = 240

Find = Callable[[Frame], Sequence[Focus]]
Watch = Callable[[Iterable[Frame], float | None], Iterable[Frame]]
"""Passes on the frames of one reading of a clip, whose length it is told if that is known."""


def unwatched(frames: Iterable[Frame], length: float | None) -> Iterable[Frame]:
    """The `Watch` that does nothing."""
    return frames


class Clip:
    """A video file and its faces. They are found once, and kept in `notes` for later readings."""

    def __init__(self, path: Path, find: Find, notes: IO[str], watch: Watch = unwatched) -> None:
        self.path = path
        self._find, self._notes, self._watch = find, notes, watch
        self._noted = False
        pixels, rate, self.length = describe_video(path)
        self.rate = _plausible(rate)
        self._pixels_a_second = max(1.0, float(pixels * self.rate))

    def frames(self) -> Generator[tuple[Frame, Sequence[Focus]]]:
        """Each frame with its faces."""
        self._notes.seek(0)
        with closing(read_video(self.path)) as frames:
            for frame in self._watch(frames, self.length):
                if self._noted:
                    yield frame, _parsed(self._notes.readline())
                else:
                    focus = self._find(frame)
                    with blaming("the temporary folder", "cannot be written"):
                        print(json.dumps(focus, default=float), file=self._notes, flush=True)
                    yield frame, focus
        self._noted = True

    def code(self, output: OutputFile, coding: Coding, *, sound: bool = True) -> float:
        """Write the clip, and return its pictures' kilobits a second."""
        if not (wanted := coding.bitrate):
            return self._code_once(output, coding, sound)
        aim = aim_for(wanted, self.length or math.inf, float(self.rate))
        reached = self.match(output, coding, aim, sound=sound)
        if not Aim(wanted, _PROMISED).allows(reached):
            log.warning("%s: %.0f kbps is out of the encoder's reach", self.path, wanted)
        return reached

    def match(self, output: OutputFile, coding: Coding, aim: Aim, *, sound: bool) -> float:
        """Write a file whose pictures take a rate that the `aim` allows.

        The search starts from the coding's CRF, unless it has a bit rate. Each try that comes
        closer replaces the last, so that there is always a whole file.
        """
        crf: float | None = (
            first_crf(aim.bitrate, self._pixels_a_second) if coding.bitrate else coding.crf
        )
        best, tried = None, dict[float, float]()
        if coding.bitrate and (self.length or 0) > _LONG:
            best = self._code_once(output, coding._replace(bitrate=aim.bitrate), sound)
            crf = None if aim.allows(best) else crf
        while crf is not None:
            settings = coding._replace(crf=crf, bitrate=None)
            if best is None:
                best = tried[crf] = self._code_once(output, settings, sound)
            else:
                with scratch_beside(output.path) as folder:
                    with OutputFile(folder / output.path.name) as trial:
                        tried[crf] = self._code_once(trial, settings, sound)
                    if aim.miss(tried[crf]) < aim.miss(best):
                        best = tried[crf]
                        output.adopt(trial.path)
            crf = next_crf(tried, aim)
        assert best
        return best

    def _code_once(self, output: OutputFile, coding: Coding, sound: bool) -> float:
        with Coder(output, coding, sound=self.path if sound else None, rate=self.rate) as coder:
            for frame, focus in self.frames():
                coder.write(frame.picture, frame.seconds, focus, frame.decoded)
        return coder.bitrate


def usual_rate(path: Path) -> Fraction:
    """The frames a second that a video file states."""
    return _plausible(describe_video(path).rate)


def _plausible(rate: Fraction | None) -> Fraction:
    return rate if rate and rate <= _HIGHEST_RATE else USUAL_RATE


def _parsed(line: str) -> list[Focus]:
    if not line:
        raise MienError("the input grew while it was being coded")
    return [
        Focus(Box(*box), tuple(Box(*each) for each in features))
        for box, features in json.loads(line)
    ]
