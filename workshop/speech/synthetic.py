"""Synthetic voices, which say random syllables with the five vowels that most languages have.

English has no plain `e` or `o`, and read speech holds no vowel for long. These supply both.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from workshop.data import data_path
from workshop.speech.clips import RATE, Phone, SpeechClip, read_sound, resampled
from workshop.speech.corpora import Aligner

_VOWELS: Final = {"a": "aa", "i": "ih", "u": "ou", "e": "ee", "o": "oh"}
_ARPABET: Final = dict(
    zip(
        "aiueopbmfvtdkgsnlrjh",
        "AA IY UW EH AO P B M F V T D K G S N L R Y HH".split(),  # noqa: SIM905
        strict=True,
    )
)
_CONSONANTS: Final = "pbmmfvttdkkgssnnlrjh"
_KANA: Final = {
    "p": "パピプペポ", "b": "バビブベボ", "m": "マミムメモ", "d": "ダ--デド", "t": "タ--テト",
    "k": "カキクケコ", "g": "ガギグゲゴ", "s": "サ-スセソ", "n": "ナニヌネノ", "r": "ラリルレロ",
    "j": "ヤ-ユ-ヨ", "h": "ハヒ-ヘホ", "": "アイウエオ",
}  # fmt: skip
_ANY_SYLLABLE: Final = [first + vowel for first in (*_CONSONANTS, "", "") for vowel in _VOWELS]
_JAPANESE: Final = {
    first + vowel: kana
    for first, row in _KANA.items()
    for vowel, kana in zip(_VOWELS, row, strict=True)
    if kana != "-"
}

Words = list[list[str]]
"""Each word's syllables, with a letter for each phone."""


def _babble(random: Generator, syllables: Sequence[str] = _ANY_SYLLABLE) -> Words:
    lengths = random.integers(1, 5, random.integers(4, 11))
    return [random.choice(syllables, length).tolist() for length in lengths]


def _phone(letter: str, start: float, end: float) -> Phone:
    return Phone(_VOWELS.get(letter) or _ARPABET[letter], start, end)


def _aligned(
    minutes: float,
    seed: int,
    say: Callable[[Words, Generator], tuple[str, NDArray[np.int16]]],
    syllables: Sequence[str] = _ANY_SYLLABLE,
) -> Iterator[SpeechClip]:
    """Clips from a synthesiser that does not tell when it says each phone."""
    random, align, left = np.random.default_rng(seed), Aligner(1e-200), minutes * 60 * RATE
    while left > 0:
        words = _babble(random, syllables)
        speaker, samples = say(words, random)
        samples, letters = np.pad(samples, RATE // 10), ["".join(word) for word in words]
        # The aligner knows only silence that has some noise in it.
        dithered = samples + random.normal(0, 10, len(samples)).astype(np.int16)
        for word in letters:
            align.learn(f"0{word}", [_ARPABET[letter] for letter in word])
        if timed := align(dithered, " ".join(f"0{word}" for word in letters)):
            pairs = zip("".join(letters), timed, strict=True)
            yield SpeechClip(speaker, samples, [_phone(a, b.start, b.end) for a, b in pairs])
        left -= len(samples)


def _output_of(command: Sequence[str], text: str) -> NDArray[np.int16]:
    """The sound that a program writes to the file that is named last."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "said.wav")
        subprocess.run([*command, path], input=text.encode(), check=True)
        return read_sound(path)


def kokoro(minutes: float = 13) -> Iterator[SpeechClip]:
    """Kokoro's voices for seven languages other than English, each shifted towards another."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download
    from onnxruntime import InferenceSession, SessionOptions

    hub, options = "onnx-community/Kokoro-82M-v1.0-ONNX", SessionOptions()
    options.intra_op_num_threads = 1
    model = InferenceSession(hf_hub_download(hub, "onnx/model.onnx"), options)
    tokens = json.loads(Path(hf_hub_download(hub, "tokenizer.json")).read_bytes())["model"]["vocab"]
    folder = data_path("kokoro-voices")

    def say(words: Words, random: Generator) -> tuple[str, NDArray[np.int16]]:
        language = random.choice(list("jjjeeiiphfz"))
        own, other = (random.choice(sorted(folder.glob(f"{a}*.bin"))) for a in (language, "[e-z]"))
        text = " ".join(_ipa(word, language, random) for word in words) + random.choice(list(".?!"))
        styles = [
            np.fromfile(each, np.float32).reshape(-1, 256)[len(text)] for each in (own, other)
        ]
        share = np.float32(random.uniform(0, 0.35))
        inputs = {
            "input_ids": np.array([[0, *(tokens[symbol] for symbol in text), 0]]),
            "style": ((1 - share) * styles[0] + share * styles[1])[None],
            "speed": np.float32([random.uniform(0.8, 1.15)]),
        }
        return f"kokoro {own.stem}", resampled(model.run(None, inputs)[0].ravel(), 24_000)

    return _aligned(minutes, 1, say)


def _ipa(word: list[str], language: str, random: Generator) -> str:
    spelling = {"g": "ɡ", "r": "ɾ"}  # noqa: RUF001
    if language == "j":
        return "".join(word).translate(str.maketrans(spelling | {"u": "ɯ"}))  # noqa: RUF001
    stressed = random.integers(len(word))
    vowel = word[stressed][-1]
    if language in "ipf" and random.random() < 0.4:
        vowel = {"e": "ɛ", "o": "ɔ"}.get(vowel, vowel)
    word = [*word[:stressed], f"{word[stressed][:-1]}ˈ{vowel}", *word[stressed + 1 :]]  # noqa: RUF001
    return "".join(word).translate(str.maketrans(spelling))


def open_jtalk(minutes: float = 6) -> Iterator[SpeechClip]:
    """The Japanese voice Mei, at many pitches and lengths of the vocal tract."""
    voice, dictionary = data_path("mei_normal.htsvoice"), "/var/lib/mecab/dic/open-jtalk/naist-jdic"

    def say(words: Words, random: Generator) -> tuple[str, NDArray[np.int16]]:
        size = random.uniform(-0.3, 1)
        pitch, warp = random.normal(-14 * size, 2), 0.55 + 0.08 * size
        options = f"-fm {pitch} -a {warp} -r {random.uniform(0.6, 1.1)} -ow".split()
        text = "".join(
            "".join(map(_JAPANESE.get, word)) + random.choice(["", "、"]) for word in words
        )
        command = ["open_jtalk", "-x", dictionary, "-m", str(voice), *options]
        return "open_jtalk", _output_of(command, text)

    return _aligned(minutes, 2, say, list(_JAPANESE))


def espeak(minutes: float = 6) -> Iterator[SpeechClip]:
    """eSpeak NG's formant synthesis, in languages that spell these sounds with these letters."""

    def say(words: Words, random: Generator) -> tuple[str, NDArray[np.int16]]:
        variant = random.choice(["m1", "m2", "m3", "m4", "f1", "f2", "f3", "f4", "klatt", ""])
        voice = f"{random.choice(['eo', 'hr', 'sk'])}+{variant}".rstrip("+")
        options = f"-v {voice} -s {random.integers(80, 190)} -p {random.integers(20, 90)} -w"
        text = " ".join("".join(word) for word in words)
        return "espeak", _output_of(["espeak-ng", "--stdin", *options.split()], text)

    return _aligned(minutes, 3, say)


class DiphoneVoice(NamedTuple):
    """One of Festival's voices: its usual `pitch` in hertz, and what marks a `long` vowel."""

    name: str
    pitch: float
    long: str


ITALIAN_AND_CZECH: Final = (
    DiphoneVoice("lp_diphone", 200, "1"),
    DiphoneVoice("pc_diphone", 115, "1"),
    DiphoneVoice("czech_dita", 210, ":"),
    DiphoneVoice("czech_krb", 260, ":"),
    DiphoneVoice("czech_machac", 105, ":"),
    DiphoneVoice("czech_ph", 100, ":"),
)
FINNISH: Final = (
    DiphoneVoice("suo_fi_lj_diphone", 190, ":"),
    DiphoneVoice("hy_fi_mv_diphone", 100, ":"),
)
"""For measuring only: no Finnish is fitted on."""


def festival(
    voices: Sequence[DiphoneVoice] = ITALIAN_AND_CZECH, clips: int = 30
) -> Iterator[SpeechClip]:
    """Diphones cut from real people's speech, joined at given times. Some vowels are sung."""
    random = np.random.default_rng(4)
    for voice in voices:
        with tempfile.TemporaryDirectory() as folder:
            script, timed = [f"(voice_{voice.name})"], []
            for number in range(clips):
                segments, phones = _segments(voice, random, sung=number % 4 == 0)
                timed.append(phones)
                script.append(
                    f"(utt.save.wave (utt.synth (Utterance Segments ({segments})))"
                    f' "{folder}/{number}.wav" \'riff)'
                )
            subprocess.run(["festival", "--pipe"], input="\n".join(script).encode(), check=True)
            for number, phones in enumerate(timed):
                yield SpeechClip(voice.name, read_sound(Path(folder, f"{number}.wav")), phones)


def _segments(voice: DiphoneVoice, random: Generator, *, sung: bool) -> tuple[str, list[Phone]]:
    """Festival's list of phones, each with its length and pitch, and the same as `Phone`s."""
    pitch, pace = voice.pitch * random.uniform(0.85, 1.2), random.uniform(0.7, 1.4)
    syllables = [each for each in _ANY_SYLLABLE if len(each) == 2 and each[0] != "h"]
    words = _babble(random, syllables)
    parts, phones, now = [f"(# 0.15 (0 {pitch:.0f}))"], [], 0.15
    for word in words[:1] if sung else words:
        for letter in "".join(word):
            vowel = letter in _VOWELS
            long = vowel and (sung or random.random() < 0.3)
            seconds = pace * random.uniform(0.8, 1.25) * (0.15 if long else 0.075)
            seconds *= random.uniform(3, 10) if sung and vowel else 1
            target = f"({seconds / 2:.3f} {pitch * random.lognormal(0, 0.1):.0f})" * vowel
            parts.append(f"({letter}{voice.long * long} {seconds:.3f} {target})")
            phones.append(_phone(letter, now, now := now + round(seconds, 3)))
        if sung or random.random() < 0.25:
            parts.append("(# 0.25)")
            now += 0.25
    return " ".join([*parts, f"(# 0.15 (0.1 {pitch:.0f}))"]), phones


_FORMANTS: Final = {
    "aa": (740, 1220, 2550),
    "ih": (285, 2240, 2980),
    "ou": (315, 870, 2330),
    "ee": (500, 1880, 2550),
    "oh": (500, 850, 2500),
}
"""A man's, in hertz."""


def held_vowels(clips: int = 300) -> Iterator[SpeechClip]:
    """Steady vowels of up to three seconds, from a source and a cascade of resonators."""
    random = np.random.default_rng(5)
    for number in range(clips):
        name, size = list(_FORMANTS)[number % len(_FORMANTS)], random.uniform(0, 1)
        times = np.arange(int(RATE * np.exp(random.uniform(-1.2, 1.1)))) / RATE
        knots = np.arange(0, times[-1] + 0.1, 0.05)
        wander = np.interp(times, knots, random.normal(0, 0.004, len(knots)).cumsum())
        vibrato = random.choice([0, 0.02]) * np.sin(2 * np.pi * random.uniform(4.5, 6.5) * times)
        pitch = 100 * np.exp(size + random.normal(0, 0.2) + wander + vibrato)
        phase = 2 * np.pi * pitch.cumsum() / RATE
        harmonics = np.arange(1, int(RATE / 2 / pitch.max()))
        wave = harmonics ** -random.uniform(0.3, 1.5) @ np.cos(np.outer(harmonics, phase))
        wave += random.normal(0, random.uniform(0, 0.05), len(wave))
        formants = np.array([*_FORMANTS[name], 3500, 4500]) * random.lognormal(0.25 * size, 0.06, 5)
        for formant in formants:
            radius = np.exp(-np.pi * (50 + 0.03 * formant) * random.uniform(0.7, 1.5) / RATE)
            poles = [1, -2 * radius * np.cos(2 * np.pi * formant / RATE), radius**2]
            wave = lfilter([sum(poles)], poles, wave)
        wave *= np.minimum(1, np.minimum(times, times[::-1]) / random.uniform(0.01, 0.05))
        samples = np.pad(resampled(wave, RATE), RATE // 5)
        yield SpeechClip("formants", samples, [Phone(name, 0.2, 0.2 + times[-1])])
