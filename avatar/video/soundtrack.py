"""A/V sync for recordings: what is heard and what is played go on one clock with the frames.

There are three clocks. Sound is timed by the source's, and frames and speech by the display's,
which in a window drifts against it and trails it by a varying latency. The recording's runs with
the source's while sound is coming, and with the display's otherwise. So the sound is the master:
frames are retimed to it, and a slow computer never chops it up.
"""

import math
from collections.abc import Sequence
from typing import Final

from avatar.sources.sound import Sound
from avatar.video.audio import END, AudioClip, SoundResampler, clips_between, decay, position_of
from perception.listener import DELAY
from perception.reading import Floats
from perception.smoothing import smoothing_factor

_MAX_WAIT: Final = 3.0
"""Seconds for which late sound is waited for. A stalled camera holds it up for half of that."""

_MAX_STREAM_LATENESS: Final = position_of(1.0)
"""In samples: how long after its picture a stream's first sound may come."""

_RETIMING_GAIN: Final = 0.2
_MAX_ERROR: Final = 0.015
"""Seconds. Within this the latency is smoothed, so that the frames stay evenly spaced."""
_LAG_TIME, _MAX_LAG = 1.0, 0.2
"""Seconds: the time constant with which the lag of the lips is averaged, and its limit."""
_MIN_FRAME_STEP: Final = 0.001
_MAX_FRAME_AGE: Final = 1.5
"""As a multiple of the time between the last two readings."""


class Soundtrack:
    """Give it each reading's sound, then ask it for a frame's time and the clips that are `due`.

    Arguments called `now` are on the display's clock. What is heard is kept from the time
    `since` on the source's, and not at all while that is None. It lasts through files that rotate.
    """

    def __init__(self) -> None:
        self.since: float | None = None
        self._resampler: SoundResampler | None = None
        self._heard: list[AudioClip] = []
        self._played: list[AudioClip] = []
        # What is added to the display's time and to the source's, to give the recording's.
        self._display_offset = self._source_offset = 0.0
        self._heard_at = self._read_at = self._reading_time = self._last_frame = -math.inf
        # The source's time of a reading's lips, until a frame has shown them.
        self._shown: float | None = None
        self._max_age, self._lag = math.inf, 0.0
        self._taken = self._lateness = 0

    def hear(
        self, sounds: Sequence[Sound] | None, seconds: float, now: float, *, live: bool
    ) -> None:
        """Take the sounds of the reading at `seconds`, or None if there is nothing to hear.

        The lips can follow `live` sound only once it has come, so it is delayed to meet them.
        """
        if sounds is None or self.since is None:
            self._flush()
            self._lateness = 0
            return
        self._lateness = 0 if live else _MAX_STREAM_LATENESS
        if not (sounds or self._resampler):
            return
        if sounds:
            lag = min(max(seconds - sounds[-1].end + DELAY, 0.0), _MAX_LAG) if live else 0.0
            self._lag += (lag - self._lag) * smoothing_factor(now - self._heard_at, _LAG_TIME)
            self._heard_at = now
        self._max_age = _MAX_FRAME_AGE * (seconds - self._reading_time)
        self._reading_time, self._read_at, self._shown = seconds, now, seconds - self._lag
        if not self._resampler:
            self._source_offset = now + self._display_offset - self._shown
            self._resampler = SoundResampler(self.since + self._source_offset)
        for sound in sounds:
            self._heard += self._resampler.process(sound.shifted(self._source_offset))

    def mute(self) -> None:
        """Stop what is heard at the last frame."""
        self._flush()
        self.since, self._lateness = None, 0
        self._heard = [decay(clip.samples[0], clip.position) for clip in self._heard[:1]]

    def play(self, samples: Floats, now: float) -> None:
        """Start a clip of the character's own."""
        self._played.append(AudioClip(samples, position_of(now + self._display_offset)))

    def frame_time(self, now: float) -> float | None:
        """A frame's time in the recording. None if it would run ahead of a source that is late."""
        if now - self._heard_at > _MAX_WAIT:
            self._flush()
        if self._shown is not None:
            wanted, self._shown = self._shown + self._source_offset - now, None
            error = (self._display_offset - wanted) * (1 - _RETIMING_GAIN)
            self._display_offset = wanted + min(max(error, -_MAX_ERROR), _MAX_ERROR)
        seconds = now + self._display_offset
        stale = now - self._read_at > self._max_age or seconds < self._last_frame + _MIN_FRAME_STEP
        if self._resampler and stale:
            return None
        self._last_frame = seconds
        return seconds

    @property
    def ready(self) -> int:
        """The position before which everything has been taken, and no more sound can come."""
        if self._resampler:
            return min(self._taken, self._resampler.position)
        return self._taken - self._lateness

    def due(self, seconds: float) -> list[AudioClip]:
        """Take all that lies before this time in the recording."""
        position = self._taken = position_of(seconds)
        clips = clips_between((*self._heard, *self._played), -END, position)
        self._heard = clips_between(self._heard, position, END)
        self._played = clips_between(self._played, position, END)
        return clips

    def rest(self) -> list[AudioClip]:
        """Take the rest of what was heard, when the source has ended."""
        self._flush()
        clips, self._heard, self._taken = self._heard, [], END
        return clips

    def _flush(self) -> None:
        if self._resampler:
            self._heard += self._resampler.flush()
        self._resampler = None


def sound_advice(*, wanted: bool, source: bool, microphone: bool = False) -> str:
    """What to say of sound that a recording will lack, given where there is some; or nothing."""
    if not wanted and (microphone or source):
        heard = "the microphone" if microphone else "the source"
        return f"{heard}'s sound is left out of the recording; --record-sound keeps it"
    if microphone and source:
        return "the microphone is recorded in place of the source's sound; turn it off to keep that"
    if wanted and not (microphone or source):
        return "--record-sound has nothing to hear: the source has no sound and no microphone is on"
    return ""
