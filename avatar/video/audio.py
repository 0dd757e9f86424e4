"""A recording's audio: resampling timed sound to its clock, and mixing and encoding the track."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from typing import Final, NamedTuple, Self, cast

import av
import numpy as np
from av.container import OutputContainer
from av.filter import Graph

from avatar.sources.sound import Sound
from perception.reading import Floats

TRACK_RATE: Final = 48_000
"""Samples a second, which is also the rate of the character's speech."""
STEREO: Final = 2
END: Final = 2**62
"""A position after any other."""

_BITRATE_PER_CHANNEL: Final = 96_000
# A look-ahead limiter at -1 dB, since a lossy codec overshoots. Anything quieter passes unchanged.
_LIMITER: Final = "limit=0.891:level=0:latency=1:attack=5:release=100"
_MAX_QUEUED_CLIPS: Final = 4096
"""Over a minute's worth, for a disk that hangs."""

_MAX_SLIP: Final = 0.02
"""Seconds. Sound that is further than this from where the last ended is a gap or an overlap."""
_SLEW_TIME: Final = 2.0
"""The time constant with which a smaller error is made up. Jitter must not become flutter."""
_MAX_SLEW: Final = 0.003
"""The most by which the speed is changed, which is five cents of pitch."""
_RESAMPLING: Final = {
    "filter_size": "64",
    "min_comp": "0.00005",
    "min_hard_comp": "1",
    "max_soft_comp": str(2 * _MAX_SLEW),
}
_MICROSECOND: Final = Fraction(1, 1_000_000)
_RAMP: Final = np.linspace(1, 0, TRACK_RATE // 500, dtype=np.float32)[:, None]


class AudioClip(NamedTuple):
    """Samples at `TRACK_RATE`, a column for each channel. `position` is the first one's number."""

    samples: Floats
    position: int

    @property
    def end(self) -> int:
        """The position just after the last sample."""
        return self.position + len(self.samples)


def position_of(seconds: float) -> int:
    """The number of the sample at this time."""
    return round(seconds * TRACK_RATE)


def clips_between(clips: Iterable[AudioClip], first: int, last: int) -> list[AudioClip]:
    """Whatever of each clip lies from one position up to another."""
    return [
        AudioClip(samples[start - position : last - position], start)
        for samples, position in clips
        if (start := max(first, position)) < min(last, position + len(samples))
    ]


def decay(sample: Floats, position: int) -> AudioClip:
    """A 2 ms ramp from one sample's value to zero, without which a cut would click."""
    return AudioClip(sample * _RAMP, position)


class SoundResampler:
    """Turns timed sound of any rate into clips at its times, leaving out all before `since`.

    No device's clock is the picture's. The ratio of FFmpeg's resampler is therefore steered by the
    timestamps, so that drift is made up with no sample dropped or repeated.
    """

    def __init__(self, since: float = -math.inf) -> None:
        self._resampler: av.AudioResampler | None = None
        self._format, self._last = (0, 0), AudioClip(np.zeros((0, 1), np.float32), 0)
        self._start = self._end = since

    @property
    def position(self) -> int:
        """Where the clips so far end."""
        return self._last.end

    def process(self, sound: Sound) -> list[AudioClip]:
        """The clips that are ready. Sound for a time that already has some is left out."""
        samples, rate, seconds = sound
        clips, error = [], seconds - self._end
        if abs(error) > _MAX_SLIP or (rate, samples.shape[1]) != self._format:
            clips = self.flush()
        if self._resampler:
            slew = min(max(error / _SLEW_TIME, -_MAX_SLEW), _MAX_SLEW)
            seconds = self._end + slew * min(len(samples) / rate, _SLEW_TIME)
        elif error < 0:
            samples, _, seconds = sound.split(self._end)[1]
        if not len(samples):
            return clips
        if not self._resampler:
            clips.append(self._begin(Sound(samples, rate, seconds)))
        self._end = seconds + len(samples) / rate
        frame = _frame_of(samples, rate)
        frame.pts, frame.time_base = round((seconds - self._start) / _MICROSECOND), _MICROSECOND
        return clips + self._resample(frame)

    def flush(self) -> list[AudioClip]:
        """What the filter still holds, where the sound breaks off."""
        if not self._resampler:
            return []
        clips, self._resampler = self._resample(None), None
        return [*clips, decay(self._last.samples[-1], self._last.end)]

    def _begin(self, sound: Sound) -> AudioClip:
        self._resampler = av.AudioResampler("flt", rate=TRACK_RATE, options=dict(_RESAMPLING))
        self._format, self._start = (sound.rate, sound.samples.shape[1]), sound.seconds
        attack = sound.samples[0] * _RAMP[::-1]
        self._last = AudioClip(attack, position_of(sound.seconds) - len(attack))
        return self._last

    def _resample(self, frame: av.AudioFrame | None) -> list[AudioClip]:
        assert self._resampler
        clips = []
        for each in self._resampler.resample(frame):
            samples = cast(Floats, each.to_ndarray()).reshape(each.samples, -1)
            self._last = AudioClip(samples, self._last.end)
            clips.append(self._last)
        return clips


class MixedTrack:
    """An audio track of silence, with clips mixed in at their positions. Any thread may `add`."""

    def __init__(self, channels: int) -> None:
        self._ready = 0
        self._channels, self._mixed, self._encoded = channels, 0, 0
        self._limiter = graph = Graph()
        graph.threads = 1
        source = graph.add_abuffer(sample_rate=TRACK_RATE, format="flt", layout=_layout(channels))
        graph.link_nodes(source, graph.add("alimiter", _LIMITER), graph.add("abuffersink"))
        self._lock = threading.Lock()
        self._clips: deque[AudioClip] = deque(maxlen=_MAX_QUEUED_CLIPS)

    def open(self, file: OutputContainer, codec: str) -> Self:
        """Join a file whose header has not been written yet."""
        stream = file.add_stream(codec, rate=TRACK_RATE, layout=_layout(self._channels))
        self._stream = cast(av.AudioStream, stream)
        self._stream.cctx.bit_rate = _BITRATE_PER_CHANNEL * self._channels
        return self

    def add(self, clips: Iterable[AudioClip], ready: int) -> None:
        """Place clips, after which none will come for before `ready`. Mono fills each channel."""
        with self._lock:
            self._clips.extend(clips)
            self._ready = ready

    def packets(self, until: float) -> Iterator[av.Packet[av.AudioStream]]:
        return self._packets(min(position_of(until), self._ready))

    def flush(self) -> Iterator[av.Packet[av.AudioStream]]:
        """The rest, with any clip that outlasts the picture."""
        yield from self._packets(max((clip.end for clip in self._clips), default=0))
        yield from self._encode(None)
        yield from self._stream.encode(None)

    def _packets(self, last: int) -> Iterator[av.Packet[av.AudioStream]]:
        while self._mixed < last:
            frame = _frame_of(self._mix(min(last, self._mixed + TRACK_RATE)), TRACK_RATE)
            yield from self._encode(frame)

    def _mix(self, last: int) -> Floats:
        first, self._mixed = self._mixed, last
        with self._lock:
            clips = list(self._clips)
            self._clips.clear()
            self._clips.extend(clip for clip in clips if clip.end > last)
        mixed = np.zeros((last - first, self._channels), np.float32)
        for samples, position in clips_between(clips, first, last):
            mixed[position - first :][: len(samples)] += samples
        return mixed

    def _encode(self, frame: av.AudioFrame | None) -> Iterator[av.Packet[av.AudioStream]]:
        self._limiter.push(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                limited = cast(av.AudioFrame, self._limiter.pull())
                limited.pts, limited.time_base = self._encoded, Fraction(1, TRACK_RATE)
                self._encoded += limited.samples
                yield from self._stream.encode(limited)


def _layout(channels: int) -> str:
    return "mono" if channels == 1 else "stereo"


def _frame_of(samples: Floats, rate: int) -> av.AudioFrame:
    interleaved = np.ascontiguousarray(samples, np.float32).reshape(1, -1)
    frame = av.AudioFrame.from_ndarray(interleaved, "flt", _layout(samples.shape[1]))
    frame.sample_rate = rate
    return frame
