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
from perception.talking import MOUTH, MouthMotion
from perception.visemes import SPEECH_SHAPES, VISEME_SHAPES

_GAPS: Final = {name: math.sqrt(lip_gap(shapes)) for name, shapes in VISEME_SHAPES.items()}
"""The root keeps one misheard vowel from outweighing the rhythm of opening and closing."""
_EXPRESSIVE: Final = [BLENDSHAPES[each] for each in MOUTH if BLENDSHAPES[each] not in SPEECH_SHAPES]
_LAGS: Final = np.array([-0.1, -0.05, 0.0, 0.05, 0.1, 0.15])
"""Seconds by which the sound may trail the picture. Lips lead it, and devices add their own."""
_SYLLABLE, _WORD, _SENTENCE = 0.1, 0.25, 1.5
"""The time constants of the filters, in seconds."""
_BREATH: Final = 6.0
"""The time constant over which a vowel that is held stops vouching for its speaker."""
_NOISE, _MOVED, _OPEN = 0.03, 0.1, 0.4
"""Centimetres of lip gap: a tracker's noise, the least movement, and the least for a vowel."""
_STILL: Final = 0.35
"""The scale of the seconds for which lips rest within speech, as a Weibull distribution."""


class SpeakerFeatures:
    """How one mouth has lately moved, and how closely that followed the sound."""

    def __init__(self) -> None:
        self._speed = MouthMotion(_SYLLABLE, _SYLLABLE)
        self._lips, self._expression = MouthMotion(_SYLLABLE, _WORD), MouthMotion(_SYLLABLE, _WORD)
        self._time = self._unvoiced = self._speech = 0.0
        self._means: np.ndarray | None = None
        self._history: deque[tuple[float, ...]] = deque()
        self._moments = np.zeros((3, len(_LAGS)))

    def __call__(
        self, shapes: Mapping[str, float], voice: Voice, elapsed: float
    ) -> tuple[list[float], list[float]]:
        """The evidence that the mouth talks, and that it says what is heard.

        The first is the lips' speed, their motion to and fro, the part of that which is in step,
        and the motion of the shapes that make an expression instead. The second is the peak
        cross-correlation of the seen and the heard lip gap, and the lips' speed in silence.
        """
        heard = sum([voice.visemes.get(name, 0.0) * gap for name, gap in _GAPS.items()])
        gaps = np.array([lip_gap(shapes), heard], np.float32)
        others = np.array([shapes.get(name, 0.0) for name in _EXPRESSIVE], np.float32)
        speed = math.hypot(*self._speed(gaps[:1], elapsed))
        to_and_fro, _ = self._lips(gaps[:1], elapsed)
        expression = math.hypot(*self._expression(others, elapsed))

        word, sentence = smoothing_factor(elapsed, _WORD), smoothing_factor(elapsed, _SENTENCE)
        self._speech = max(voice.activity, self._speech * (1 - word))
        self._unvoiced += sentence * (speed**2 * (1 - self._speech) - self._unvoiced)
        means = gaps if self._means is None else self._means
        self._means, self._time = means + word * (gaps - means), self._time + elapsed
        self._history.append((self._time, *(gaps - means).tolist()))
        synchrony = self._correlation(sentence)
        talking = [speed, to_and_fro, synchrony * to_and_fro, expression]
        return talking, [synchrony, math.sqrt(self._unvoiced)]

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
        self._models = [parameters("speaker")[name].tolist() for name in ("talking", "own")]
        self._probability, self._vowel = 0.0, ""
        self._rest = self._still = 0.0

    def __call__(self, shapes: Mapping[str, float], voice: Voice, elapsed: float) -> float:
        talking, own = (
            sigmoid(math.sumprod(model, [*features, 1]))
            for model, features in zip(
                self._models, self._features(shapes, voice, elapsed), strict=True
            )
        )
        gap, self._still = lip_gap(shapes), self._still + elapsed
        if abs(gap - self._rest) > _MOVED:
            self._rest, self._still = gap, 0.0
        # The features take a while to forget speech, and the next voice may be another's at once.
        talking *= math.exp(-((self._still / _STILL) ** 4))
        vowel = next((each for each in VOWELS if voice.visemes.get(each, 0.0) > 0.5), "")
        # An open mouth that rests on one sung or drawn-out vowel is no evidence either way.
        resting = vowel and vowel == self._vowel and gap > _OPEN
        held = self._probability * math.exp(-elapsed / _BREATH) if resting else 0.0
        self._probability, self._vowel = max(held, talking * own), vowel
        return self._probability
