"""Real speech, with its phones timed by PocketSphinx's forced alignment."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from workshop.data import data_path
from workshop.speech.clips import RATE, UNKNOWN, Phone, SpeechClip, read_sound

_FRAME = 0.01
_FRAME_CENTRE = 0.008
"""An analysis window of 26 ms starts at its frame's time, so a boundary is this much later."""


class Aligner:
    """Times the phones of English speech whose words are known."""

    def __init__(self, beam: float = 1e-48) -> None:
        from pocketsphinx import Decoder

        self._decoder = Decoder(
            lm=None,
            samprate=RATE,
            bestpath=False,
            beam=beam,
            pbeam=beam,
            wbeam=beam**0.6,
            loglevel="FATAL",
        )

    def __call__(self, samples: NDArray[np.int16], text: str) -> list[Phone]:
        """No phones if the words do not fit the sound."""
        decoder = self._decoder
        words = re.findall(r"[a-z0-9']+", text.lower())
        try:
            decoder.set_align_text(
                " ".join(word if decoder.lookup_word(word) else "[SPEECH]" for word in words)
            )
            self._decode(samples)
            decoder.set_alignment()
            self._decode(samples)
        except RuntimeError:
            return []
        return [
            Phone(
                UNKNOWN if phone.name.startswith("+") else phone.name,
                phone.start * _FRAME + _FRAME_CENTRE,
                (phone.start + phone.duration) * _FRAME + _FRAME_CENTRE,
            )
            for phone in decoder.get_alignment().phones()
            if phone.name != "SIL"
        ]

    def learn(self, word: str, phones: Sequence[str]) -> None:
        """Add a word to the dictionary."""
        if not self._decoder.lookup_word(word):
            self._decoder.add_word(word, " ".join(phones), update=False)

    def _decode(self, samples: NDArray[np.int16]) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(samples.tobytes(), full_utt=True)
        self._decoder.end_utt()


def speechocean(part: Literal["train", "validation", "test"]) -> Iterator[SpeechClip]:
    """Its makers' training half; each fifth speaker of their test half; or the rest of that.

    A speaker's name starts with `child` if they are under 16.
    """
    root, align = data_path("speechocean762"), Aligner()
    half = root / ("train" if part == "train" else "test")
    texts, speakers, ages, paths = (
        dict(line.split(maxsplit=1) for line in (half / name).read_text().splitlines())
        for name in ("text", "utt2spk", "spk2age", "wav.scp")
    )
    validation = sorted(ages)[::5]
    for name, text in texts.items():
        speaker = speakers[name]
        if part != "train" and (speaker in validation) != (part == "validation"):
            continue
        samples = read_sound(root / paths[name])
        if phones := align(samples, text):
            age = "child" if int(ages[speaker]) < 16 else "adult"
            yield SpeechClip(f"{age} {speaker}", samples, phones)


def librispeech(part: Literal["train-clean-100", "test-other"]) -> Iterator[SpeechClip]:
    """The samples of one part of LibriSpeech. They have no transcripts, so Whisper makes them."""
    paths, align = sorted(data_path(f"librispeech/{part}").rglob("*.flac")), Aligner()
    for path, samples, text in _transcribed(paths):
        if phones := align(samples, text):
            yield SpeechClip(f"reader {path.name.partition('-')[0]}", samples, phones)


def _transcribed(paths: list[Path]) -> Iterator[tuple[Path, NDArray[np.int16], str]]:
    from transformers import WhisperForConditionalGeneration, WhisperProcessor

    name = "openai/whisper-tiny"
    processor = WhisperProcessor.from_pretrained(name)
    model = WhisperForConditionalGeneration.from_pretrained(name)
    for batch in batched(paths, 8, strict=False):
        sounds = [read_sound(path) for path in batch]
        inputs = processor(
            [each / 2**15 for each in sounds], sampling_rate=RATE, return_tensors="pt"
        )
        tokens = model.generate(inputs.input_features, language="en", max_new_tokens=90)
        texts = processor.batch_decode(tokens, skip_special_tokens=True)
        yield from zip(batch, sounds, texts, strict=True)
