"""Lip sync: viseme tracks from a line's phonemes, or failing those its letters, and playback."""

# The phonetic alphabet looks like the Latin one by design.
# ruff: noqa: RUF001

import math
import unicodedata
from collections.abc import Callable, Sequence
from typing import Final

import numpy as np

from avatar.behaviour.lips import LipSyncLayer
from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech.utterance import PROSODY, Utterance, Waveform
from avatar.rig.pose import Pose
from perception.names import VISEMES, VOWELS
from perception.reading import Floats

VISEME_RATE: Final = 100
"""A viseme track has this many rows a second, and a column for each of `VISEMES`."""

# IPA, whose plain letters also serve for spelling.
_PHONEME_VISEMES: Final = {
    symbol: (VISEMES.index(viseme), weight)
    for viseme, weight, symbols in (
        ("aa", 0.85, "aɑæʌɐɶ"),
        ("aa", 0.45, "əɘ"),
        ("ee", 0.85, "eɛɤ"),
        ("ih", 0.9, "iɪɨᵻɯyjʲ"),
        ("oh", 0.85, "oɔɒøœɵ"),
        ("ou", 0.9, "uʊʉwʍɥʏ"),
        ("pp", 1.0, "pbmɓʙ"),
        ("ff", 1.0, "fvʋɱɸβ"),
        ("th", 1.0, "θð"),
        ("dd", 1.0, "tdʈɖɗɾɽ"),
        ("ch", 1.0, "ʃʒʂʐɕʑʧʤ"),
        ("ss", 1.0, "szʦʣ"),
        ("nn", 1.0, "nlɫɭɬɲɳʎ"),
        ("rr", 1.0, "rɹɻɚɜɝ"),
    )
    for symbol in symbols
}  # fmt: skip
_BACK_CONSONANT: Final = (VISEMES.index("kk"), 1.0)
"""Those that are left are made behind the teeth, where little shows."""
_PP: Final = VISEMES.index("pp")
_SHUT: Final = 0.9
_STRESS, _LENGTH = "ˈˌ", "ː"
_VOWEL_SECONDS, _CONSONANT_SECONDS, _PAUSE_SECONDS = 0.1, 0.055, 0.2
_DIGRAPHS: Final = {"th": "θ", "sh": "ʃ", "ch": "ʃ", "ph": "f", "oo": "u", "ee": "i"}

_GAP_BETWEEN_LINES: Final = 0.25
_CAPTION_HOLD: Final = 0.9
# A line that has waited this long answers something that is over.
_MAX_WAIT: Final = 3.0


def viseme_track(phonemes: Sequence[tuple[str, float]]) -> Floats:
    """The track for IPA symbols, each with its length in seconds."""
    symbols = [symbol for symbol, _ in phonemes]
    times = np.cumsum([0, *(seconds for _, seconds in phonemes)])
    edges = np.round(times * VISEME_RATE).astype(int)
    track = np.zeros((max(1, edges[-1]), len(VISEMES)))
    for index, symbol in enumerate(symbols):
        # A stress or length mark takes time of its own, which belongs to the vowel beside it.
        if symbol in _STRESS or symbol in _LENGTH:
            symbol = symbols[min(len(symbols) - 1, index + (1 if symbol in _STRESS else -1))]
        if symbol.isalnum():
            column, weight = _PHONEME_VISEMES.get(symbol, _BACK_CONSONANT)
            track[edges[index] : edges[index + 1], column] = weight
    # Smoothing gives coarticulation, but the lips must meet for even the briefest m, b or p.
    shut = np.maximum(track[:, _PP], _hann_smoothed(track[:, _PP], 5))
    blended = np.column_stack([_hann_smoothed(column, 11) for column in track.T])
    blended *= 1 - shut[:, None]
    blended[:, _PP] = shut
    return blended.astype(np.float32)


def viseme_track_from_text(text: str, rate: float) -> Floats:
    """A guess at the track from the letters alone, at `rate` times a usual pace."""
    letters = [c for c in unicodedata.normalize("NFKD", text.lower()) if c not in " '"]
    # Digits and other scripts give no hint of their sound, so the mouth goes through some.
    spelling = "".join(
        "atoneti"[index % 7] if letter.isalnum() and not "a" <= letter <= "z" else letter
        for index, letter in enumerate(c for c in letters if not unicodedata.combining(c))
    )
    for digraph, symbol in _DIGRAPHS.items():
        spelling = spelling.replace(digraph, symbol)
    phonemes = [(" ", _CONSONANT_SECONDS)]
    for letter in spelling:
        column, _ = _PHONEME_VISEMES.get(letter, _BACK_CONSONANT)
        seconds = _VOWEL_SECONDS if VISEMES[column] in VOWELS else _CONSONANT_SECONDS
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
        self._find, self._play, self._layer = find, play, LipSyncLayer()
        self._track = np.zeros((0, len(VISEMES)), np.float32)
        self._start = self._end = self._queued_at = self._seconds = -math.inf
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
        elapsed = max(0.0, seconds - self._seconds) if math.isfinite(self._seconds) else 0.0
        self._seconds, is_speaking = seconds, self._start <= seconds < self._end
        visemes = self._visemes(seconds - self._start, elapsed) if is_speaking else {}
        return self._layer.apply(pose, visemes, elapsed)

    def _visemes(self, age: float, elapsed: float) -> dict[str, float]:
        """Those at `age`, for a frame that lasts `elapsed` seconds and must miss no closure."""
        first, now, last = (
            min(len(self._track) - 1, int(max(0.0, age + offset) * VISEME_RATE))
            for offset in (-elapsed / 2, 0.0, elapsed / 2)
        )
        shut = first + self._track[first : last + 1, _PP].argmax()
        shown = self._track[shut if self._track[shut, _PP] > _SHUT else now]
        return dict(zip(VISEMES, shown.tolist(), strict=True))

    def _begin(self, line: SpeechLine, seconds: float) -> None:
        rate = PROSODY[line.emotion].rate
        self._track, sound = self._find(line) or Utterance(viseme_track_from_text(line.text, rate))
        self._start, self._end = seconds, seconds + len(self._track) / VISEME_RATE
        self.caption, self.audible = line.text, sound is not None and self._play(sound, seconds)
