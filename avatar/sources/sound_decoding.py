"""Decoding a container's sound onto the picture's clock, or into frames of sound alone."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from itertools import count
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from avatar.sources.frame import MAX_LAG, NO_IMAGE, Frame
from avatar.sources.sound import Sound, SoundUse
from perception.reading import Floats

_FILE_STEP, _LIVE_STEP = 1 / 30, 1 / 60
"""Seconds between frames of sound alone. Twice as many cost half as much again, and gain a file
little, since the listener reports lips that shut between two of them."""

_LEAD = 0.15
"""Seconds by which a file's sound comes before its frame, for the listener."""
_LEAD_ALONE = _LEAD + MAX_LAG
"""Sound alone is played aloud, and must not run out during a delay that playback will make up."""
_MAX_HELD_BYTES = 2**26
_RATES = range(4000, 768_001)
"""A header that states any other is damaged, or is of no speech."""
# Timestamps are rounded, and some muxers take them from a clock. So sound is taken to follow on
# until it is this many seconds off at once, or on average over the window.
_MAX_JITTER, _MAX_DRIFT, _DRIFT_WINDOW = 0.06, 0.012, 0.25
# Sound further than this many seconds from the picture is on another clock: one that restarted.
_LIVE_REACH, _FILE_REACH = (3.0, 3.0), (1.0, 600.0)


def main_sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The track that a player would choose: the default one, or else the first."""
    streams = [each for each in container.streams.audio if each.cctx is not None]
    marked = (each for each in streams if each.disposition & av.stream.Disposition.default)
    return next(marked, streams[0] if streams else None)


class SoundDecoder:
    """Decodes one stream among the `packets`, as far as `use` asks at the time.

    To find a frame's sound it reads up to `look_ahead` packets early. What cannot be decoded
    leaves a gap, and is counted in `damaged`.
    """

    def __init__(
        self,
        stream: av.AudioStream,
        packets: Iterator[av.Packet[Any]],
        use: Callable[[], SoundUse],
        *,
        live: bool,
        look_ahead: int,
    ) -> None:
        self.damaged = 0
        self._stream, self._packets, self._use = stream, packets, use
        self._live, self._look_ahead = live, look_ahead
        self._held: deque[av.Packet[Any]] = deque()
        self._held_bytes = 0
        # A picture may stand still for minutes while its sound goes on.
        self._undecoded: deque[av.Packet[Any]] = deque(maxlen=2**15)
        self._decoded: deque[Sound] = deque()
        self._mixer = _Downmixer()
        self._before = self._now = self._given = self._drift = 0.0
        self._offset: float | None = None
        self._picture_offset: float | None = None

    def packets(self) -> Generator[av.Packet[Any]]:
        """The packets of the other streams."""
        while self._held or self._read():
            if self._held:
                self._held_bytes -= self._held[0].size
                yield self._held.popleft()

    def attach(self, frame: Frame, offset: float, interval: float) -> Frame:
        """The frame with its sound. Its time is `offset` later than the container says."""
        self._picture_offset, self._before, self._now = offset, self._now, frame.seconds
        if self._use() is SoundUse.IGNORE:
            self._undecoded.clear()
            self._decoded.clear()
            self._offset = None
            return frame._replace(sound=())
        return frame._replace(sound=self._take(interval + _LEAD))

    def frames(self, start: float = 0.0) -> Generator[Frame]:
        """The sound that is left, as frames with no image, from the time `start`."""
        step = _LIVE_STEP if self._live else _FILE_STEP
        for number in count():
            self._before, self._now = self._now, start + number * step
            sound = self._take(step if self._live else _LEAD_ALONE, alone=True)
            if not self._decoded and self._now > self._given - 1e-6:
                return
            yield Frame(NO_IMAGE, self._now, sound=sound)

    @property
    def outlasts_picture(self) -> bool:
        """Once the picture has ended, whether there is sound that should still be kept."""
        return self._use() is SoundUse.KEEP and bool(self._decoded)

    def _take(self, lead: float, *, alone: bool = False) -> tuple[Sound, ...]:
        until, decoded = self._now + lead, self._decoded
        while not self._has_decoded(until):
            if self._undecoded:
                self._decode(self._undecoded.popleft())
            elif not ((alone or self._may_read_ahead) and self._read(hold=not alone)):
                break
        taken = []
        while decoded and decoded[0].seconds < until:
            self._given = decoded[0].end
            taken.append(decoded.popleft().shifted(-self._now))
        return tuple(taken)

    def _has_decoded(self, until: float) -> bool:
        if self._live:
            return self._end >= until
        # Only the packet after it can show that a timestamp far ahead is damaged.
        return len(self._decoded) > 1 and self._decoded[-2].seconds >= until

    @property
    def _may_read_ahead(self) -> bool:
        return len(self._held) < self._look_ahead and self._held_bytes < _MAX_HELD_BYTES

    def _read(self, *, hold: bool = True) -> bool:
        if (packet := next(self._packets, None)) is None:
            return False
        if packet.stream is self._stream:
            self._undecoded.append(packet)
        elif hold:
            self._held.append(packet)
            self._held_bytes += packet.size
        return True

    def _decode(self, packet: av.Packet[Any]) -> None:
        try:
            for frame in self._stream.cctx.decode(packet):
                if frame.sample_rate not in _RATES:
                    self.damaged += 1
                    continue
                time_base = self._stream.time_base or 0
                stated = None if frame.pts is None else float(frame.pts * time_base)
                self._place(self._mixer.samples(frame), frame.sample_rate, stated)
        except av.FFmpegError:
            self.damaged += 1

    def _place(self, samples: Floats, rate: int, stated: float | None) -> None:
        """Queue the samples at their time, less any part that is already covered."""
        seconds = self._end if stated is None else self._on_clock(stated)
        while self._decoded and self._decoded[-1].seconds > seconds + _FILE_REACH[0]:
            self._decoded.pop()
        error, length = seconds - self._end, len(samples) / rate
        self._drift += (error - self._drift) * min(1.0, length / _DRIFT_WINDOW)
        if self._end and abs(error) < _MAX_JITTER and abs(self._drift) < _MAX_DRIFT:
            seconds = self._end
        else:
            self._drift = 0.0
        sound = Sound(samples, rate, seconds).split(self._end)[1]
        if len(sound.samples):
            self._decoded.append(sound)

    @property
    def _end(self) -> float:
        return self._decoded[-1].end if self._decoded else self._given

    def _on_clock(self, stated: float) -> float:
        """A timestamp as the picture's are taken, except while only one of them has restarted."""
        behind, ahead = _LIVE_REACH if self._live else _FILE_REACH
        earliest = (self._before if self._live else self._given) - behind
        own, shared = self._offset, self._picture_offset

        def fits(offset: float) -> bool:
            return earliest < stated + offset < self._now + ahead

        if own is None:
            own = -stated if shared is None else shared
        if shared is not None and fits(shared) and (abs(shared - own) < behind or not fits(own)):
            own = shared
        # Sound may also begin long before the picture.
        elif not fits(own) and (self._end or self._live):
            own = max(self._end, self._now) - stated
        self._offset = own
        return stated + own


class _Downmixer:
    """Converts any sample format and channel layout to floats, in one channel or two."""

    def __init__(self) -> None:
        self._kind: object = None

    def samples(self, frame: av.AudioFrame) -> Floats:
        channels = min(2, frame.layout.nb_channels)
        if (kind := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._kind:
            self._resampler = av.AudioResampler("flt", "mono" if channels == 1 else "stereo")
            self._kind = kind
        data = b"".join(
            bytes(each.planes[0])[: 4 * channels * each.samples]
            for each in self._resampler.resample(frame)
        )
        samples = np.frombuffer(data, np.float32).reshape(-1, channels)
        if np.abs(samples).max(initial=0) <= 1:
            return samples
        # A file of floats may hold anything.
        return np.where(np.isfinite(samples), samples, 0).clip(-1, 1)
