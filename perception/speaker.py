"""Active speaker detection: whose voice is heard, from how each mouth moves with the sound."""

import math
from bisect import bisect
from collections.abc import Mapping
from typing import Final, NamedTuple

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
_LAGS: Final = (-0.1, -0.05, 0.0, 0.05, 0.1, 0.15)
"""Seconds by which the sound may trail the picture. Lips lead it, and devices add their own."""
_SYLLABLE, _WORD, _SENTENCE = 0.1, 0.25, 1.5
"""The time constants of the filters, in seconds."""
_BREATH: Final = 6.0
"""The time constant over which a vowel that is held stops vouching for its speaker."""
_NOISE, _MOVED, _OPEN = 0.03, 0.1, 0.4
"""Centimetres of lip gap: a tracker's noise, the least movement, and the least for a vowel."""
_STILL: Final = 0.35
"""The scale of the seconds for which lips rest within speech, as a Weibull distribution."""


class _CrossCorrelation:
    """The running cross-correlation of the seen and the heard lip gap, at each of `_LAGS`."""

    def __init__(self) -> None:
        self._times: list[float] = []
        self._history: list[tuple[float, float]] = []
        self._means = (0.0, 0.0)
        self._moments = [(0.0, 0.0, 0.0)] * len(_LAGS)

    def __call__(self, seen: float, heard: float, elapsed: float) -> float:
        """Its peak."""
        times, history = self._times, self._history
        now = times[-1] + elapsed if times else 0.0
        seen_mean, heard_mean = self._means if times else (seen, heard)
        seen, heard, word = seen - seen_mean, heard - heard_mean, smoothing_factor(elapsed, _WORD)
        self._means = seen_mean + word * seen, heard_mean + word * heard
        times.append(now)
        history.append((seen, heard))
        while len(times) > 1 and times[1] < now - _LAGS[-1]:
            del times[0], history[0]
        share, peak = smoothing_factor(elapsed, _SENTENCE), -1.0
        for index, lag in enumerate(_LAGS):
            x = self._at(now - lag, 0) if lag > 0 else seen
            y = self._at(now + lag, 1) if lag < 0 else heard
            xy, xx, yy = self._moments[index]
            self._moments[index] = xy, xx, yy = (
                xy + share * (x * y - xy), xx + share * (x * x - xx), yy + share * (y * y - yy)
            )  # fmt: skip
            peak = max(peak, xy / math.sqrt((xx + _NOISE**2) * (yy + _NOISE**2)))
        return peak

    def _at(self, time: float, signal: int) -> float:
        """A signal at a time in the past, by linear interpolation."""
        times, history = self._times, self._history
        if not (after := bisect(times, time)):
            return history[0][signal]
        start, end = history[after - 1][signal], history[after][signal]
        return start + (end - start) * (time - times[after - 1]) / (times[after] - times[after - 1])


class SpeakerFeatures:
    """How one mouth has lately moved, and how closely that followed the sound."""

    def __init__(self) -> None:
        self._speed = MouthMotion(_SYLLABLE, _SYLLABLE)
        self._lips, self._expression = MouthMotion(_SYLLABLE, _WORD), MouthMotion(_SYLLABLE, _WORD)
        self._correlation = _CrossCorrelation()
        self._unvoiced = self._speech = 0.0

    def __call__(
        self, shapes: Mapping[str, float], voice: Voice, elapsed: float
    ) -> tuple[list[float], list[float]]:
        """The evidence that the mouth talks, and that it says what is heard.

        The first is the lips' speed, their motion to and fro, the part of that which is in step,
        and the motion of the shapes that make an expression instead. The second is the peak
        cross-correlation of the seen and the heard lip gap, and the lips' speed in silence.
        """
        heard = sum([voice.visemes.get(name, 0.0) * gap for name, gap in _GAPS.items()])
        seen, others = lip_gap(shapes), [shapes.get(name, 0.0) for name in _EXPRESSIVE]
        speed = math.hypot(*self._speed([seen], elapsed))
        to_and_fro, _ = self._lips([seen], elapsed)
        expression = math.hypot(*self._expression(others, elapsed))

        word, sentence = smoothing_factor(elapsed, _WORD), smoothing_factor(elapsed, _SENTENCE)
        self._speech = max(voice.activity, self._speech * (1 - word))
        self._unvoiced += sentence * (speed**2 * (1 - self._speech) - self._unvoiced)
        synchrony = self._correlation(seen, heard, elapsed)
        talking = [speed, to_and_fro, synchrony * to_and_fro, expression]
        return talking, [synchrony, math.sqrt(self._unvoiced)]


class SpeakerEstimate(NamedTuple):
    """The probabilities that a mouth is `talking`, and that it is also `in_step` with the voice."""

    talking: float = 0.0
    in_step: float = 0.0


class SpeakerModel:
    """Whether a voice comes from one mouth that is seen.

    It has two logistic regressions on `SpeakerFeatures`: that the mouth is talking, and that if so
    this is what it says. Neither lively motion nor chance synchrony is enough alone.
    """

    def __init__(self) -> None:
        self._features = SpeakerFeatures()
        self._models = [parameters("speaker")[name].tolist() for name in ("talking", "own")]
        self._probability, self._vowel = 0.0, ""
        self._rest = self._still = 0.0

    def __call__(
        self, shapes: Mapping[str, float], voice: Voice, elapsed: float
    ) -> SpeakerEstimate:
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
        return SpeakerEstimate(max(held, talking), self._probability)
