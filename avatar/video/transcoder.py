"""Coding a video file, as often as it takes to land on a bit rate."""

import json
import logging
import math
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import IO, NamedTuple

from avatar.errors import MienError, wrap_os_errors
from avatar.files import OutputFile, temp_dir_beside
from avatar.sources.frame import Frame
from avatar.sources.video import probe_video, read_video
from avatar.video.encoder import DEFAULT_FRAME_RATE, VideoEncoder
from avatar.video.roi import FaceRoi
from avatar.video.settings import CRF_RANGE, EncoderSettings
from perception.reading import Box

# MERGED from avatar.video.rate:
# Finding the quality at which a clip takes a given number of bits.
#
# An encoder's own rate control needs many seconds to settle, and spends unevenly until it has.

_MOST_TRIES = 7
# How many points of CRF halve the bits of a typical clip.
_HALVING = 6.0


class BitrateTarget(NamedTuple):
    """Kilobits a second, and the part of that by which a result may miss."""

    bitrate: float
    slack: float = 0.03

    def miss(self, bitrate: float) -> float:
        """How far off a rate is, as a part of this one."""
        return abs(bitrate / self.bitrate - 1)

    def allows(self, bitrate: float) -> bool:
        """Whether a rate is close enough."""
        return self.miss(bitrate) <= self.slack


def aim_for(wanted: float, length: float, frame_rate: float) -> BitrateTarget:
    """An aim that leaves the pictures alone, and the file with its index, both near `wanted`."""
    index = 8 * (1000 / length + 13 * frame_rate) / 1000
    allowance = min(index / wanted / 2, 0.05)
    return BitrateTarget(wanted * (1 - allowance), 0.08 - allowance)


def first_crf(wanted: float, pixels_a_second: float) -> float:
    """A guess at the CRF for `wanted` kilobits a second."""
    typical = 0.0012 * pixels_a_second**0.75
    return _allowed(23 + _HALVING * math.log2(typical / wanted))


def next_crf(tried: Mapping[float, float], aim: BitrateTarget) -> float | None:
    """The CRF to try after those `tried`, which gave these rates. None if that is of no use."""
    best, *others = sorted(tried, key=lambda crf: abs(math.log(tried[crf] / aim.bitrate)))
    if aim.allows(tried[best]) or len(tried) >= _MOST_TRIES:
        return None
    halving = _HALVING
    if others and (halvings := math.log2(tried[best] / tried[others[0]])):
        halving = min(max((others[0] - best) / halvings, 2.0), 30.0)
    crf = _allowed(best + halving * math.log2(tried[best] / aim.bitrate))
    return None if crf in tried else crf


def _allowed(crf: float) -> float:
    return round(min(max(crf, CRF_RANGE[0]), CRF_RANGE[1]), 2)


log = logging.getLogger(__name__)

_PROMISED = 0.1
"""How far from the wanted bit rate a file may land."""
# In this many seconds an encoder's own rate control settles.
_LONG = 30
# Some containers state their clock's rate, for want of a frame rate.
_HIGHEST_RATE = 240

FindRegions = Callable[[Frame], Sequence[FaceRoi]]
Watch = Callable[[Iterable[Frame], float | None], Iterable[Frame]]
"""Passes on the frames of one reading of a clip, whose length it is told if that is known."""


def unwatched(frames: Iterable[Frame], length: float | None) -> Iterable[Frame]:
    """The `Watch` that does nothing."""
    return frames


class Transcoder:
    """A video file and its faces. They are found once, and kept in `notes` for later readings."""

    def __init__(
        self, path: Path, find: FindRegions, notes: IO[str], watch: Watch = unwatched
    ) -> None:
        self.path = path
        self._find, self._notes, self._watch = find, notes, watch
        self._noted = False
        pixels, rate, self.length = probe_video(path)
        self.rate = _plausible(rate)
        self._pixels_a_second = max(1.0, float(pixels * self.rate))

    def frames(self) -> Generator[tuple[Frame, Sequence[FaceRoi]]]:
        """Each frame with its faces."""
        self._notes.seek(0)
        with closing(read_video(self.path)) as frames:
            for frame in self._watch(frames, self.length):
                if self._noted:
                    yield frame, _parsed(self._notes.readline())
                else:
                    focus = self._find(frame)
                    with wrap_os_errors("the temporary folder", "cannot be written"):
                        print(json.dumps(focus, default=float), file=self._notes, flush=True)
                    yield frame, focus
        self._noted = True

    def encode(self, output: OutputFile, coding: EncoderSettings, *, audio: bool = True) -> float:
        """Write the clip, and return its pictures' kilobits a second."""
        if not (wanted := coding.bitrate):
            return self._code_once(output, coding, audio)
        aim = aim_for(wanted, self.length or math.inf, float(self.rate))
        reached = self.match(output, coding, aim, audio=audio)
        if not BitrateTarget(wanted, _PROMISED).allows(reached):
            log.warning("%s: %.0f kbps is out of the encoder's reach", self.path, wanted)
        return reached

    def match(
        self, output: OutputFile, coding: EncoderSettings, aim: BitrateTarget, *, audio: bool
    ) -> float:
        """Write a file whose pictures take a rate that the `aim` allows.

        The search starts from the coding's CRF, unless it has a bit rate. Each try that comes
        closer replaces the last, so that there is always a whole file.
        """
        crf: float | None = (
            first_crf(aim.bitrate, self._pixels_a_second) if coding.bitrate else coding.crf
        )
        best, tried = None, dict[float, float]()
        if coding.bitrate and (self.length or 0) > _LONG:
            best = self._code_once(output, coding._replace(bitrate=aim.bitrate), audio)
            crf = None if aim.allows(best) else crf
        while crf is not None:
            settings = coding._replace(crf=crf, bitrate=None)
            if best is None:
                best = tried[crf] = self._code_once(output, settings, audio)
            else:
                with temp_dir_beside(output.path) as folder:
                    with OutputFile(folder / output.path.name) as trial:
                        tried[crf] = self._code_once(trial, settings, audio)
                    if aim.miss(tried[crf]) < aim.miss(best):
                        best = tried[crf]
                        output.adopt(trial.path)
            crf = next_crf(tried, aim)
        assert best
        return best

    def _code_once(self, output: OutputFile, coding: EncoderSettings, audio: bool) -> float:
        with VideoEncoder(
            output, coding, audio=self.path if audio else None, rate=self.rate
        ) as coder:
            for frame, focus in self.frames():
                coder.write(frame.image, frame.seconds, focus, frame.decoded)
        return coder.bitrate


def nominal_frame_rate(path: Path) -> Fraction:
    """The frames a second that a video file states."""
    return _plausible(probe_video(path).rate)


def _plausible(rate: Fraction | None) -> Fraction:
    return rate if rate and rate <= _HIGHEST_RATE else DEFAULT_FRAME_RATE


def _parsed(line: str) -> list[FaceRoi]:
    if not line:
        raise MienError("the input grew while it was being coded")
    return [
        FaceRoi(Box(*box), tuple(Box(*each) for each in features))
        for box, features in json.loads(line)
    ]
