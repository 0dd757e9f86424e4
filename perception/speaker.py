"""Active speaker detection: whose voice is heard, from how each mouth moves with the sound."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Final

import numpy as np

from perception.apertures import lip_gap
from perception.estimator import sigmoid
from perception.names import BLENDSHAPES, VOWELS
from perception.reading import Voice
from perception.resources import parameters
from perception.smoothing import smoothing_factor
from perception.talking import MouthMotion
from perception.visemes import VISEME_SHAPES

_GAPS: Final = {name: math.sqrt(lip_gap(shapes)) for name, shapes in VISEME_SHAPES.items()}
"""The root keeps one misheard vowel from outweighing the rhythm of opening and closing."""
_LAGS: Final = np.array([-0.1, -0.05, 0.0, 0.05, 0.1])
"""Seconds by which the sound may trail the picture. Each device has its own latency."""
_SYLLABLE, _WORD, _SENTENCE = 0.1, 0.3, 1.5
"""The time constants of the filters, in seconds."""
_BREATH: Final = 6.0
"""The time constant over which a vowel that is held stops vouching for its speaker."""
_NOISE, _OPEN = 0.03, 0.4
"""Centimetres of lip gap: what a tracker cannot tell from none, and the least for a vowel."""


class SpeakerFeatures:
    """How one mouth has lately moved, and how closely that followed the sound."""

    def __init__(self) -> None:
        self._motion = MouthMotion(_SYLLABLE, _WORD)
        self._time = self._speed = self._unvoiced = self._speech = 0.0
        self._means: tuple[float, float] | None = None
        self._gap = 0.0
        self._history: deque[tuple[float, float, float]] = deque()
        self._moments = np.zeros((3, len(_LAGS)))

    def __call__(self, shapes: Mapping[str, float], voice: Voice, elapsed: float) -> list[float]:
        """The lips' speed; the mouth's reversed and net motion; the lips' speed while nobody
        spoke; and the peak of the cross-correlation of the seen and the heard lip gap.
        """
        seen = lip_gap(shapes)
        heard = sum([voice.visemes.get(name, 0.0) * gap for name, gap in _GAPS.items()])
        if self._means is None:
            self._means, self._gap = (seen, heard), seen
        syllable, word, sentence = (
            smoothing_factor(elapsed, each) for each in (_SYLLABLE, _WORD, _SENTENCE)
        )
        self._gap += syllable * (seen - self._gap)
        speed = abs(seen - self._gap)
        self._speed += syllable * (speed - self._speed)
        self._speech = max(voice.activity, self._speech * (1 - word))
        self._unvoiced += sentence * (speed * (1 - self._speech) - self._unvoiced)

        seen_mean, heard_mean = self._means
        self._means = (
            seen_mean + word * (seen - seen_mean),
            heard_mean + word * (heard - heard_mean),
        )
        self._time += elapsed
        self._history.append((self._time, seen - seen_mean, heard - heard_mean))
        weights = np.array([shapes.get(name, 0.0) for name in BLENDSHAPES], np.float32)
        return [
            math.sqrt(self._speed),
            *self._motion(weights, elapsed),
            math.sqrt(self._unvoiced),
            self._correlation(sentence),
        ]

    def _correlation(self, share: float) -> float:
        history = self._history
        while len(history) > 1 and history[1][0] < self._time - _LAGS[-1]:
            history.popleft()
        times, seen, heard = np.array(history).T
        seen = np.interp(self._time - np.maximum(_LAGS, 0), times, seen)
        heard = np.interp(self._time + np.minimum(_LAGS, 0), times, heard)
        self._moments += share * (np.array([seen * heard, seen**2, heard**2]) - self._moments)
        both, *powers = self._moments
        return float(np.max(both / np.sqrt((powers[0] + _NOISE**2) * (powers[1] + _NOISE**2))))


class SpeakerModel:
    """The probability that a voice comes from one mouth that is seen.

    It is the product of two logistic regressions on `SpeakerFeatures`: that the mouth is talking,
    and that if so this is what it says. Neither lively motion nor chance synchrony is enough alone.
    """

    def __init__(self) -> None:
        self._features = SpeakerFeatures()
        self._fitted = parameters("speaker")
        self._probability, self._vowel = 0.0, ""

    def __call__(self, shapes: Mapping[str, float], voice: Voice, elapsed: float) -> float:
        features = self._features(shapes, voice, elapsed)
        talking, own = (self._fitted["weights"] @ features + self._fitted["bias"]).tolist()
        vowel = next((each for each in VOWELS if voice.visemes.get(each, 0.0) > 0.5), "")
        # An open mouth that rests on one sung or drawn-out vowel is no evidence either way.
        resting = vowel and vowel == self._vowel and lip_gap(shapes) > _OPEN
        held = self._probability * math.exp(-elapsed / _BREATH) if resting else 0.0
        self._probability, self._vowel = max(held, sigmoid(talking) * sigmoid(own)), vowel
        return self._probability
