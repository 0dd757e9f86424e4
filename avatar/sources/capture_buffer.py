"""Holding captured sound until it is read, and timing it on the picture's clock.

A device's crystal drifts against the computer's by up to a third of a second an hour, so a count
of samples is no clock. The times at which they arrive keep it true.
"""

import math
from collections import deque
from typing import Final

import numpy as np

from avatar.sources.sound import Sound
from perception.reading import Floats, level_of

BACKLOG: Final = 5.0
"""The seconds of sound that wait to be read. Older sound is dropped."""

_OFFSET_WINDOW = 0.5
# A stamp that is wrong by less than `_MAX_ERROR` seconds is put right by `_SLEW` seconds a second.
_MAX_ERROR, _SLEW = 0.02, 0.005
_METER_SECONDS = 0.08
_SAMPLE_BYTES = 4


class ClockOffset:
    """How far `time.perf_counter` is ahead of another clock, from when that clock's stamps arrive.

    Nothing arrives early, so the least recent difference is the truest: a sliding minimum filter.
    """

    def __init__(self) -> None:
        self._minima: deque[tuple[float, float]] = deque()

    def update(self, stamp: float, arrived: float, *, queued: bool = False) -> float:
        """The offset in seconds, given one more stamp.

        If stamps are `queued` during a stall, the first to come after it is the latest of all. The
        window is then measured by the stamps, so that it outlasts the stall.
        """
        position = stamp if queued else arrived
        minima, offset = self._minima, arrived - stamp
        while minima and minima[-1][1] >= offset:
            minima.pop()
        minima.append((position, offset))
        while minima[0][0] < position - _OFFSET_WINDOW:
            minima.popleft()
        return minima[0][1]


class CaptureBuffer:
    """What one connection has captured, which one thread adds to and another takes.

    It comes in periods of about `period` seconds. `arrived` is when the last one came, and `heard`
    whether any sample has not been zero.
    """

    def __init__(self, rate: int, period: float) -> None:
        self.rate, self.arrived, self.heard = rate, -math.inf, False
        self._periods: deque[tuple[bytes, int, float]] = deque(maxlen=round(BACKLOG / period))
        self._latest: deque[bytes] = deque(maxlen=round(_METER_SECONDS / period))
        self._bytes, self._clock = 0, ClockOffset()

    def add(self, samples: bytes, arrived: float) -> None:
        """Take mono 32-bit floats that have just `arrived`, by `time.perf_counter`.

        The system's thread waits for this, so all work is left for `take`, and there is no lock.
        """
        self._bytes += len(samples)
        self._periods.append((samples, self._bytes, arrived))
        self._latest.append(samples)
        self.arrived = arrived
        self.heard = self.heard or bool(samples.strip(b"\0"))

    def take(self) -> Sound | None:
        """All that waits, timed by `time.perf_counter`."""
        periods, end = [], 0.0
        while self._periods:
            period, captured, arrived = self._periods.popleft()
            periods.append(period)
            stamp = captured / (_SAMPLE_BYTES * self.rate)
            end = stamp + self._clock.update(stamp, arrived, queued=True)
        if not periods:
            return None
        samples = _floats(periods)
        return Sound(samples[:, None], self.rate, end - len(samples) / self.rate)

    def level(self) -> float:
        """A peak meter's reading of the latest sound: 0 is -60 dBFS or less, and 1 full scale."""
        peak = float(np.abs(_floats(list(self._latest))).max(initial=0))
        return level_of(peak**2)


class SoundTimer:
    """Moves sound from `time.perf_counter` to the clock of a source's items.

    No sample is added or resampled. As the clocks drift apart, each `Sound` starts some
    microseconds before or after the last one's end.
    """

    def __init__(self) -> None:
        self._clock = ClockOffset()
        self._end: float | None = None

    def retime(self, sound: Sound | None, seconds: float, now: float) -> list[Sound]:
        """The sound on the items' clock, which shows `seconds` when the other shows `now`."""
        if self._end is None:
            # A file's clock starts only once its first item, which is slow, has been read.
            self._end, offset = seconds, now - seconds
        else:
            offset = self._clock.update(seconds, now)
        if sound is None:
            return []
        samples, rate, start = sound.samples, sound.rate, sound.seconds - offset
        error = start - self._end
        if abs(error) <= _MAX_ERROR:
            limit = _SLEW * len(samples) / rate
            start = self._end + min(max(error, -limit), limit)
        elif error < 0:
            # The items' clock stood still, as it does between two sources.
            samples, start = samples[round(-error * rate) :], self._end
        if not len(samples):
            return []
        sound = Sound(samples, rate, start)
        self._end = sound.end
        return [sound]


def _floats(periods: list[bytes]) -> Floats:
    return np.frombuffer(bytearray().join(periods), np.float32)
