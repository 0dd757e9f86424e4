"""Giving timed sound to the listener, so that each reading has the voice of its own moment."""

from collections import deque
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from avatar.sources.sound import Sound
from perception.listener import DELAY, Listener
from perception.reading import Voice

_PATIENCE = 0.2
"""Seconds for which live sound may fail to come before that is heard as silence."""
_MAX_SILENCE = 1.0
"""Seconds. More of it at once would change nothing."""
_MIN_GAP = 0.005
"""Seconds. A shorter gap is the drift of a clock, and silence in it would be heard as a click."""
_LAG_DECAY = 0.1
"""How fast the wait for a stream's late sound shortens again, in seconds a second."""


class Hearing:
    """Hears one source's sound, in order. A gap in it is silence.

    A file's is heard up to the listener's `DELAY` past each reading. A live stream's often comes
    late and in bursts: it is then heard evenly, as late as it has lately been (a jitter buffer).
    """

    def __init__(self) -> None:
        self._listener = Listener()
        self._waiting: deque[Sound] = deque()
        self._heard: float | None = None
        self._rate, self._lag = 16_000, 0.0
        self._last: float | None = None

    def of_file(self, sounds: Sequence[Sound], seconds: float) -> Voice:
        """The voice at this time, given any sound that is new."""
        return self._hear(sounds, seconds + DELAY, seconds + DELAY)

    def of_stream(self, sounds: Sequence[Sound], seconds: float) -> Voice:
        """The same for a live stream."""
        last, self._last = seconds if self._last is None else self._last, seconds
        lateness = last + DELAY - sounds[0].seconds if sounds else 0.0
        self._lag = max(0.0, lateness, self._lag - _LAG_DECAY * (seconds - last))
        until = seconds + DELAY - self._lag
        return self._hear(sounds, until, until - _PATIENCE)

    def of_microphone(self, sounds: Sequence[Sound], seconds: float) -> Voice:
        """The latest voice, with none of the sound held back."""
        if sounds:
            return self._hear(sounds, sounds[-1].end + 1, sounds[-1].end)
        return self._hear((), seconds, seconds - _PATIENCE)

    def _hear(self, sounds: Sequence[Sound], until: float, silent_until: float) -> Voice:
        self._waiting.extend(sounds)
        due: list[Sound] = []
        while self._waiting and self._waiting[0].seconds < until:
            sound, rest = self._waiting.popleft().split(until)
            self._rate = sound.rate
            due += (*self._silence(sound.seconds), sound)
            self._heard = sound.end
            if len(rest.samples):
                self._waiting.appendleft(rest)
                break
        due += self._silence(silent_until)
        # One call for all, since the listener reports lips that shut at any time within it.
        voices = [
            self._listener.process(np.concatenate([each.samples for each in run]), rate)
            for (rate, _), run in groupby(due, lambda each: (each.rate, each.samples.shape[1]))
        ]
        return voices[-1] if voices else self._listener.process(np.zeros(0, np.float32), self._rate)

    def _silence(self, until: float) -> list[Sound]:
        """Silence from the last sound up to this time, if there is a gap."""
        start = until if self._heard is None else self._heard
        length = round(min(until - start, _MAX_SILENCE) * self._rate)
        if length < _MIN_GAP * self._rate:
            return []
        self._heard = until
        return [Sound(np.zeros((length, 1), np.float32), self._rate, start)]
