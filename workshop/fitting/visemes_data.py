"""The listener's training sound: labelled speech, heard through random rooms and microphones."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from perception.names import VISEMES, VOWELS
from perception.spectrum import BINS, FLOOR, FRAME_RATE, STEP_RATE, hann_window, mel_filters
from workshop.speech.clips import RATE, UNKNOWN, SpeechClip, kept

_LABEL_RATE = 200
_HOP = RATE // _LABEL_RATE
_DIPHTHONG_TRUST = 0.2
"""The weight of their labels: where one half ends, and what it sounds like, is a guess."""
_NOISES = 1000
_SPEEDS = 20
"""The speed of playing changes in steps of one in so many."""
_ANY_VOWEL = " ".join(VOWELS)
_SHOWS: Final = {
    phone: [part.split() for part in parts]
    for phones, *parts in (
        ("AA", "aa"), ("IY Y", "ih"), ("UW W", "ou"), ("EH", "ee"), ("AO", "oh"),
        ("AE", "aa ee"), ("IH", "ih ee"), ("UH", "ou oh"), ("AH", "aa ee oh ou"),
        ("AY", "aa", "aa ee ih"), ("AW", "aa", "aa oh ou"), ("OY", "oh", "oh ee ih"),
        ("EY", "ee", "ee ih"), ("OW", "oh", "oh ou"), ("HH", _ANY_VOWEL),
        ("P B M", "pp"), ("F V", "ff"), ("TH DH", "th"), ("T D", "dd"), ("K G", "kk"),
        ("CH JH SH ZH", "ch"), ("S Z", "ss"), ("N NG", "nn"), ("L", "nn oh ou"),
        ("R", "rr"), ("ER", "rr aa ee"), (UNKNOWN, " ".join(VISEMES)),
        *((vowel, vowel) for vowel in VOWELS),
    )
    for phone in phones.split()
}  # fmt: skip
"""The visemes that are right for each phone, or for each half of a diphthong.

A vowel that lies between two of the five may show either, so its sound decides.
"""


class Corpus(NamedTuple):
    """Clips end to end. `allowed` has the weight of each frame's visemes, with none in silence.

    `weights` is how often each frame is drawn.
    """

    samples: Tensor
    allowed: Tensor
    weights: Tensor


def training_sound(keep: Path | None) -> tuple[Corpus, Tensor]:
    """The speech, and the sounds that are not speech. Each twelfth reader is for validation."""
    from workshop.speech import backgrounds, corpora, synthetic

    learners = kept(keep, "speechocean-train", lambda: corpora.speechocean("train"))
    part = "train-clean-100"
    readers = kept(keep, f"librispeech-{part}", lambda: corpora.librispeech(part))
    shares = {
        synthetic.kokoro: 0.11,
        synthetic.festival: 0.07,
        synthetic.open_jtalk: 0.04,
        synthetic.espeak: 0.03,
        synthetic.held_vowels: 0.03,
    }
    corpus = labelled(
        [
            (learners, 0.42),
            ([clip for number, clip in enumerate(readers) if number % 12], 0.3),
            *((kept(keep, make.__name__, make), share) for make, share in shares.items()),
        ]
    )
    makers = backgrounds.music, backgrounds.tones, backgrounds.knocks
    others = [sound for make in makers for sound in kept(keep, make.__name__, make)]
    return corpus, torch.as_tensor(np.concatenate(others) / np.float32(2**15))


def labelled(sets: Sequence[tuple[Sequence[SpeechClip], float]]) -> Corpus:
    """From sets of clips, each with its share of the training."""
    sounds, labels, weights = [], [], []
    for whole, share in sets:
        clips = [clip.trimmed() for clip in whole]
        frames = [len(clip.samples) // _HOP for clip in clips]
        weights.append(np.full(sum(frames), share / sum(frames)))
        for clip, count in zip(clips, frames, strict=True):
            allowed = np.zeros((count, len(VISEMES)), np.float32)
            for name, start, end in clip.phones:
                trust = _DIPHTHONG_TRUST if len(_SHOWS[name]) > 1 else 1
                edges = np.linspace(start, end, len(_SHOWS[name]) + 1) * _LABEL_RATE
                for visemes, first, last in zip(_SHOWS[name], edges, edges[1:], strict=False):
                    allowed[math.ceil(first) : math.ceil(last), [*map(VISEMES.index, visemes)]] = (
                        trust
                    )
            sounds.append(clip.samples[: count * _HOP].astype(np.float32) / 2**15)
            labels.append(allowed)
    return Corpus(*(torch.as_tensor(np.concatenate(each)) for each in (sounds, labels, weights)))


def log_mel(sound: Tensor, response: Tensor | float = 1.0) -> Tensor:
    """As `MelSpectrogram`, for a batch. `response` scales the power in each bin."""
    window = torch.as_tensor(hann_window(RATE))
    ends = torch.arange(1, sound.shape[1] * FRAME_RATE // RATE + 1) * RATE // FRAME_RATE
    frames = torch.nn.functional.pad(sound, (len(window), 0)).unfold(1, len(window), 1)[:, ends]
    spectra = torch.fft.rfft(frames * window)[..., :BINS]
    power = (spectra.real.square() + spectra.imag.square()) * response
    return (power @ torch.as_tensor(mel_filters()) + FLOOR).log()


class Augmenter:
    """Draws batches. Each row is a voice of another size, in its own room, over its own noise."""

    def __init__(self, corpus: Corpus, backgrounds: Tensor, rows: int, seconds: float) -> None:
        self._corpus, self._backgrounds = corpus, backgrounds
        self._rows, self._length = rows, round(seconds * RATE)
        self._steps = round(seconds * STEP_RATE)
        self._cumulative = corpus.weights.cumsum(0) / corpus.weights.sum()
        self._noises = torch.cat([self._noise() for _ in range(_NOISES // rows + 1)])

    def __call__(self) -> tuple[Tensor, Tensor]:
        """Spectrograms, and the visemes that are allowed at the start of each step."""
        speech, allowed = self._speech()
        speaks = self._chance(0.78)
        allowed, time = allowed * speaks[..., None], torch.arange(self._length)
        starts = torch.randint(len(self._backgrounds), (self._rows, 1))
        other = self._level(self._excerpt(self._backgrounds, starts)[0])
        # Music may start or stop at any moment.
        playing = ((time > self._uniform(0, self._length)) == self._chance(0.5)) | self._chance(0.7)
        gain = torch.where(speaks, self._decibels(-30, -6) * self._chance(0.3), self._chance(0.9))
        sound = speech * speaks + other * playing * gain
        rooms = self._rows * 2 // 5
        sound[:rooms] = self._reverberated(sound[:rooms])
        noise = self._noises[torch.randint(len(self._noises), (self._rows,))]
        sound += noise * self._decibels(-50, -10) * self._chance(0.8)
        # A noise gate leaves nothing at all between the words.
        near = torch.max_pool1d(allowed.amax(-1).ceil(), 5, 1, 2)[:, time * STEP_RATE // RATE]
        sound *= torch.where(self._chance(0.1) & speaks, near, 1)
        sound = (sound * self._decibels(-52, -8)).clamp(-1, 1)
        return log_mel(sound, self._response()[:, None]), allowed

    def _uniform(self, low: float, high: float) -> Tensor:
        return low + (high - low) * torch.rand(self._rows, 1)

    def _chance(self, probability: float) -> Tensor:
        return self._uniform(0, 1) < probability

    def _decibels(self, low: float, high: float) -> Tensor:
        return 10 ** (self._uniform(low, high) / 20)

    @staticmethod
    def _level(sound: Tensor) -> Tensor:
        """With a root mean square of 1 in its loudest third."""
        power = sound.unflatten(1, (-1, _HOP)).square().mean(-1)
        return sound / (power.topk(power.shape[1] // 3).values.mean(1, keepdim=True) + 1e-7).sqrt()

    def _excerpt(self, sound: Tensor, starts: Tensor) -> tuple[Tensor, Tensor]:
        """Played faster or slower, by resampling. Also where each step of it starts."""
        speeds = (_SPEEDS * (0.1 * torch.randn(self._rows)).clamp(-0.25, 0.25).exp()).round().long()
        lengths = speeds * (self._length // _SPEEDS)
        starts = starts[:, 0].minimum(len(sound) - lengths)
        played = torch.empty(self._rows, self._length)
        for length in lengths.unique().tolist():
            rows = lengths == length
            spectra = torch.fft.rfft(sound.unfold(0, length, 1)[starts[rows]])
            played[rows] = torch.fft.irfft(spectra, self._length)
        steps = torch.arange(self._steps) * lengths[:, None] // self._steps
        return played, starts[:, None] + steps

    def _speech(self) -> tuple[Tensor, Tensor]:
        samples, allowed, _ = self._corpus
        frames = torch.searchsorted(self._cumulative, self._uniform(0, 1).double())
        sound, index = self._excerpt(samples, frames * _HOP)
        return self._level(sound), allowed[(index + _HOP // 2) // _HOP]

    def _reverberated(self, sound: Tensor) -> Tensor:
        """Through an impulse response of decaying noise, which may have one distinct echo."""
        times = torch.arange(RATE // 2) / RATE
        tail = torch.randn(self._rows, len(times)) * 1e-3 ** (times / self._uniform(0.1, 0.8))
        tail *= times > self._uniform(0.002, 0.02)
        tail *= self._decibels(-20, 0) / tail.norm(dim=1, keepdim=True)
        echo = self._uniform(0.002, 0.12) * RATE
        tail.scatter_add_(1, echo.long(), self._uniform(0, 0.4) * self._chance(0.3))
        tail[:, 0] = 1
        size = self._length + len(times)
        product = torch.fft.rfft(sound, size) * torch.fft.rfft(tail[: len(sound)], size)
        return torch.fft.irfft(product, size)[:, : self._length]

    def _noise(self) -> Tensor:
        """From white to brown, steady or swelling, and maybe with mains hum or a whine."""
        spectrum = torch.fft.rfft(torch.randn(self._rows, self._length))
        hertz = torch.linspace(0, RATE / 2, spectrum.shape[1])
        spectrum *= (hertz + 40) ** self._uniform(-1.1, 0.1) * self._curve(len(hertz), 8, 5).sqrt()
        swell = self._curve(self._length, 12, 5).sqrt() ** self._chance(0.3)
        noise = self._level(torch.fft.irfft(spectrum) * swell)
        pitch = torch.where(self._chance(0.6), self._uniform(49, 61), self._uniform(4.5, 7.5).exp())
        phase = 2 * math.pi * pitch * torch.arange(self._length) / RATE
        hum = sum((n * phase).sin() * self._decibels(-30, 0) / n**0.5 for n in range(1, 5))
        return noise * self._decibels(-6, 0) + 2 * hum * self._chance(0.15)

    def _curve(self, length: int, knots: int, decibels: float) -> Tensor:
        """Random smooth factors of power."""
        points = decibels * torch.randn(self._rows, 1, knots)
        return 10 ** (torch.nn.functional.interpolate(points, length, mode="linear")[:, 0] / 10)

    def _response(self) -> Tensor:
        """A microphone's, a telephone's or a mask's."""
        hertz = torch.linspace(1, 7600, BINS)
        tilt = (hertz / 1000 + 0.2) ** (0.5 * torch.randn(self._rows, 1))
        high_pass = 1 / (1 + (self._uniform(3, 5.9).exp() / hertz) ** 4)
        low_pass = 1 / (1 + (hertz / self._uniform(3300, 7000)) ** 60 * self._chance(0.15))
        return self._curve(BINS, 10, 3) * tilt * high_pass * low_pass
