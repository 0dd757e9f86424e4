"""Lip sync: viseme tracks from a line's phonemes, or failing those its letters, and playback."""

# The phonetic alphabet looks like the Latin one by design.
# ruff: noqa: RUF001

import math
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Final

import numpy as np

from avatar.behaviour.expressions import LIP_PARTING_SHAPES
from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech.utterance import PROSODY, Utterance, Waveform
from avatar.easing import smoothstep
from avatar.rig.pose import Pose
from perception.names import VOWELS
from perception.reading import Floats

VISEME_RATE: Final = 100
"""A viseme track has this many rows a second, and a column for each of `VOWELS`."""

# IPA, whose plain vowel letters also serve for spelling.
_VISEMES: Final = {
    symbol: (VOWELS.index(vowel), weight)
    for vowel, weight, symbols in (
        ("aa", 0.9, "aɑæʌɐ"),
        ("aa", 0.5, "əɚɜɝ"),
        ("ee", 0.85, "eɛ"),
        ("ih", 0.9, "iɪɨᵻyjʲ"),
        ("oh", 0.9, "oɔɒøœ"),
        ("ou", 0.9, "uʊʉɯwʏ"),
        ("ou", 0.4, "ɹʃʒ"),
    )
    for symbol in symbols
}  # fmt: skip
_CONSONANT: Final = (VOWELS.index("ih"), 0.35)
_BILABIALS: Final = "mbp"
_STRESS, _LENGTH = "ˈˌ", "ː"
_VOWEL_SECONDS, _CONSONANT_SECONDS, _PAUSE_SECONDS = 0.1, 0.055, 0.2

_CROSSFADE: Final = 0.15
_GAP_BETWEEN_LINES: Final = 0.25
_CAPTION_HOLD: Final = 0.9
# A line that has waited this long answers something that is over.
_MAX_WAIT: Final = 3.0


def viseme_track(phonemes: Sequence[tuple[str, float]]) -> Floats:
    """The track for IPA symbols, each with its length in seconds."""
    symbols = [symbol for symbol, _ in phonemes]
    times = np.cumsum([0, *(seconds for _, seconds in phonemes)])
    edges = np.round(times * VISEME_RATE).astype(int)
    track = np.zeros((max(1, edges[-1]), len(VOWELS)))
    parted = np.ones(len(track))
    for index, symbol in enumerate(symbols):
        # A stress or length mark takes time of its own, which belongs to the vowel beside it.
        if symbol in _STRESS or symbol in _LENGTH:
            symbol = symbols[min(len(symbols) - 1, index + (1 if symbol in _STRESS else -1))]
        rows = slice(edges[index], edges[index + 1])
        if symbol in _BILABIALS:
            parted[rows] = 0
        elif symbol.isalnum():
            column, weight = _VISEMES.get(symbol, _CONSONANT)
            track[rows, column] = weight
    # Smoothing gives coarticulation, but the lips must meet for even the briefest m, b or p.
    blended = np.column_stack([_hann_smoothed(column, 11) for column in track.T])
    blended *= _hann_smoothed(parted, 5)[:, None]
    return blended.astype(np.float32)


def viseme_track_from_text(text: str, rate: float) -> Floats:
    """A guess at the track from the letters alone, at `rate` times a usual pace."""
    letters = [c for c in unicodedata.normalize("NFKD", text.lower()) if c not in " '"]
    phonemes = [(" ", _CONSONANT_SECONDS)]
    for index, letter in enumerate(c for c in letters if not unicodedata.combining(c)):
        if letter.isalnum() and not (letter.isascii() and letter.isalpha()):
            # Digits and other scripts give no hint of their sound, so the mouth goes through some.
            letter = "atoneti"[index % 7]
        seconds = _VOWEL_SECONDS if letter in _VISEMES else _CONSONANT_SECONDS
        phonemes.append((letter, (seconds if letter.isalpha() else _PAUSE_SECONDS) / rate))
    return viseme_track([*phonemes, (" ", _CONSONANT_SECONDS)])


def _hann_smoothed(values: np.ndarray, rows: int) -> np.ndarray:
    window = np.hanning(rows + 2)[1:-1]
    return np.convolve(np.pad(values, rows // 2), window / window.sum(), "valid")


class SpeechPlayer:
    """Plays one line at a time, with its visemes layered over whatever the face is doing.

    It never cuts a line short. Of those that come meanwhile, it plays the newest next. `find` gives
    a line's utterance if a voice has it ready. `play` is handed each waveform with the time at
    which it starts, and says whether it will be `audible`.
    """

    def __init__(
        self,
        find: Callable[[SpeechLine], Utterance | None],
        play: Callable[[Waveform, float], bool],
    ) -> None:
        self.caption = ""
        self.audible = False
        self._find, self._play = find, play
        self._track = np.zeros((1, len(VOWELS)), np.float32)
        self._start = self._end = self._queued_at = -math.inf
        self._queued: SpeechLine | None = None

    def update(self, pose: Pose, line: SpeechLine | None, seconds: float) -> Pose:
        """The pose with speech on its lips. `caption` is then the line's text, or empty."""
        if line:
            self._queued, self._queued_at = line, seconds
        if self._queued and seconds >= self._end + _GAP_BETWEEN_LINES:
            if seconds - self._queued_at < _MAX_WAIT:
                self._begin(self._queued, seconds)
            self._queued = None
        if seconds >= self._end + _CAPTION_HOLD:
            self.caption = ""
        if seconds >= self._end + _CROSSFADE:
            return pose
        age = seconds - self._start
        # A grin's open jaw would keep the lips from meeting, so such shapes fade during speech.
        gain = 1 - smoothstep(age / _CROSSFADE) + smoothstep((seconds - self._end) / _CROSSFADE)
        shapes = {n: pose.shapes[n] * gain for n in LIP_PARTING_SHAPES if n in pose.shapes}
        rows = np.arange(len(self._track))
        vowels = {
            vowel: float(np.interp(age * VISEME_RATE, rows, column, right=0))
            for vowel, column in zip(VOWELS, self._track.T, strict=True)
        }
        return replace(pose, shapes={**pose.shapes, **shapes}, vowels=vowels)

    def _begin(self, line: SpeechLine, seconds: float) -> None:
        rate = PROSODY[line.emotion].rate
        self._track, sound = self._find(line) or Utterance(viseme_track_from_text(line.text, rate))
        self._start, self._end = seconds, seconds + len(self._track) / VISEME_RATE
        self.caption, self.audible = line.text, sound is not None and self._play(sound, seconds)
