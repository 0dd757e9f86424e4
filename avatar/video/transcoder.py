"""Transcoding a video file with ROI encoding, and multi-pass rate control.

An encoder's own average bit rate (ABR) control takes many seconds to settle, and spends unevenly
until it has. So a target bit rate is reached by a secant search over the CRF, on the logarithm of
the bit rate.
"""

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

log = logging.getLogger(__name__)

_MAX_PASSES = 7
# How many points of CRF halve the bits of a typical clip.
_CRF_PER_HALVING = 6.0

_BITRATE_TOLERANCE = 0.1
"""The relative error in the bit rate above which the user is warned."""
# A longer video gets one pass under the encoder's own rate control first.
_ABR_SETTLING_SECONDS = 30
# Some containers state their time base, for want of a frame rate.
_MAX_FRAME_RATE = 240

FindRegions = Callable[[Frame], Sequence[FaceRoi]]
FrameMonitor = Callable[[Iterable[Frame], float | None], Iterable[Frame]]
"""Wraps the frames of one pass, as a progress bar does. It gets the video's length, if known."""


class BitrateTarget(NamedTuple):
    """A bit rate in kilobits per second, and the relative error that is allowed."""

    bitrate: float
    tolerance: float = 0.03

    def error(self, bitrate: float) -> float:
        """The relative error of a bit rate."""
        return abs(bitrate / self.bitrate - 1)

    def allows(self, bitrate: float) -> bool:
        """Whether a bit rate is within the tolerance."""
        return self.error(bitrate) <= self.tolerance


class Transcoder:
    """Re-encodes a video file. Its faces are found once, and kept in `cache` for later passes."""

    def __init__(
        self, path: Path, find: FindRegions, cache: IO[str], monitor: FrameMonitor
    ) -> None:
        self.path = path
        self._find, self._cache, self._monitor = find, cache, monitor
        self._cached = False
        pixels, rate, self.length = probe_video(path)
        self.rate = _plausible_rate(rate)
        self._pixel_rate = max(1.0, float(pixels * self.rate))

    def frames(self) -> Generator[tuple[Frame, Sequence[FaceRoi]]]:
        """One pass over the file: each frame with its faces."""
        self._cache.seek(0)
        with closing(read_video(self.path)) as frames:
            for frame in self._monitor(frames, self.length):
                if self._cached:
                    yield frame, _parse_rois(self._cache.readline())
                else:
                    rois = self._find(frame)
                    with wrap_os_errors("the temporary folder", "cannot be written"):
                        print(json.dumps(rois, default=float), file=self._cache, flush=True)
                    yield frame, rois
        self._cached = True

    def encode(self, output: OutputFile, settings: EncoderSettings, *, audio: bool = True) -> float:
        """Write the video, and return its kilobits per second without the audio."""
        if not (wanted := settings.bitrate):
            return self._encode_pass(output, settings, audio)
        target = _target_for(wanted, self.length or math.inf, float(self.rate))
        reached = self.encode_to_bitrate(output, settings, target, audio=audio)
        if not BitrateTarget(wanted, _BITRATE_TOLERANCE).allows(reached):
            log.warning("%s: %.0f kbps is out of the encoder's reach", self.path, wanted)
        return reached

    def encode_to_bitrate(
        self, output: OutputFile, settings: EncoderSettings, target: BitrateTarget, *, audio: bool
    ) -> float:
        """Write the video at a bit rate that `target` allows, and return that rate.

        The search starts from the settings' CRF, unless they have a bit rate. Each pass that comes
        closer replaces the last, so that there is always a complete file.
        """
        crf: float | None = settings.crf
        if settings.bitrate:
            crf = first_crf(target.bitrate, self._pixel_rate)
        best, tried = None, dict[float, float]()
        if settings.bitrate and (self.length or 0) > _ABR_SETTLING_SECONDS:
            best = self._encode_pass(output, settings._replace(bitrate=target.bitrate), audio)
            crf = None if target.allows(best) else crf
        while crf is not None:
            constant_quality = settings._replace(crf=crf, bitrate=None)
            if best is None:
                best = tried[crf] = self._encode_pass(output, constant_quality, audio)
            else:
                with temp_dir_beside(output.path) as folder:
                    with OutputFile(folder / output.path.name) as trial:
                        tried[crf] = self._encode_pass(trial, constant_quality, audio)
                    if target.error(tried[crf]) < target.error(best):
                        best = tried[crf]
                        output.adopt(trial.path)
            crf = next_crf(tried, target)
        assert best
        return best

    def _encode_pass(self, output: OutputFile, settings: EncoderSettings, audio: bool) -> float:
        tracks = self.path if audio else None
        with VideoEncoder(output, settings, audio=tracks, rate=self.rate) as encoder:
            for frame, rois in self.frames():
                encoder.write(frame.image, frame.seconds, rois, frame.decoded)
        return encoder.bitrate


def nominal_frame_rate(path: Path) -> Fraction:
    """The frames per second that a video file states, or the default if that is implausible."""
    return _plausible_rate(probe_video(path).rate)


def first_crf(wanted: float, pixel_rate: float) -> float:
    """A guess at the CRF for `wanted` kilobits per second, from the pixels per second."""
    typical = 0.0012 * pixel_rate**0.75
    return _clamp_crf(23 + _CRF_PER_HALVING * math.log2(typical / wanted))


def next_crf(tried: Mapping[float, float], target: BitrateTarget) -> float | None:
    """The next CRF to try, given the bit rate of each one `tried`. None ends the search."""
    best, *others = sorted(tried, key=lambda crf: abs(math.log(tried[crf] / target.bitrate)))
    if target.allows(tried[best]) or len(tried) >= _MAX_PASSES:
        return None
    slope = _CRF_PER_HALVING
    if others and (halvings := math.log2(tried[best] / tried[others[0]])):
        slope = min(max((others[0] - best) / halvings, 2.0), 30.0)
    crf = _clamp_crf(best + slope * math.log2(tried[best] / target.bitrate))
    return None if crf in tried else crf


def _target_for(wanted: float, length: float, frame_rate: float) -> BitrateTarget:
    """A target that leaves both the video alone, and the file with its index, near `wanted`."""
    index_kbps = 8 * (1000 / length + 13 * frame_rate) / 1000
    allowance = min(index_kbps / wanted / 2, 0.05)
    return BitrateTarget(wanted * (1 - allowance), 0.08 - allowance)


def _clamp_crf(crf: float) -> float:
    return round(min(max(crf, CRF_RANGE[0]), CRF_RANGE[1]), 2)


def _plausible_rate(rate: Fraction | None) -> Fraction:
    return rate if rate and rate <= _MAX_FRAME_RATE else DEFAULT_FRAME_RATE


def _parse_rois(line: str) -> list[FaceRoi]:
    if not line:
        raise MienError("the input grew while it was being coded")
    return [
        FaceRoi(Box(*box), tuple(Box(*each) for each in features))
        for box, features in json.loads(line)
    ]
