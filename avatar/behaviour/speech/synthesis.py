"""The subprocess that synthesises lines into the cache, with Piper.

Its `SynthesisRequest` comes on standard input. It is a process of its own because Piper needs about
as much memory as the whole mirror, and holds the GIL while it loads. It ends when the last line is
made, which frees the memory.
"""

import faulthandler
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Final

import msgspec
import numpy as np
from scipy.signal import resample

from avatar.behaviour.speech.lipsync import VISEME_RATE, viseme_track
from avatar.behaviour.speech.utterance import SAMPLE_RATE, Waveform, save_utterance
from avatar.behaviour.speech.voice import SynthesisJob, SynthesisRequest
from perception.articulation import VisemeArticulator
from perception.listener import DELAY, Listener
from perception.names import VISEMES, VOWELS
from perception.native import naming_missing_libraries
from perception.reading import Floats

if TYPE_CHECKING:
    from piper import AudioChunk, PiperVoice

_REPOSITORY: Final = "rhasspy/piper-voices"
_NO_TELEMETRY: Final = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
_MAX_HUB_TIMEOUT: Final = 24 * 3600
_SENTENCE_GAP: Final = 0.15
_ROW_SAMPLES: Final = SAMPLE_RATE // VISEME_RATE
_VOWEL_COLUMNS: Final = [VISEMES.index(vowel) for vowel in VOWELS]
_PEAK: Final = 0.8 * np.iinfo(np.int16).max


def fetch_voice(name: str) -> Path:
    """The model of a voice such as en_US-john-medium. The network is used only the first time."""
    os.environ.update(_NO_TELEMETRY)
    from huggingface_hub import constants, hf_hub_download

    # Users of a mirror may set this to years, and httpcore2 2.19 overflows on more than 24 days.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_HUB_TIMEOUT)

    def fetched(file: str) -> Path:
        with suppress(FileNotFoundError):
            return Path(hf_hub_download(_REPOSITORY, file, local_files_only=True))
        return Path(hf_hub_download(_REPOSITORY, file))

    locale, speaker, quality = name.split("-")
    model = f"{locale.partition('_')[0]}/{locale}/{speaker}/{quality}/{name}.onnx"
    fetched(f"{model}.json")
    return fetched(model)


def _load(model: Path) -> PiperVoice:
    # ONNX Runtime reads this when it is imported.
    os.environ.update(_NO_TELEMETRY)
    from piper import PiperVoice

    voice = PiperVoice.load(model, include_alignments=True)
    # Outside Linux, eSpeak cuts its folder's name at 160 bytes and then looks where it was built.
    os.chdir(voice.espeak_data_dir.parent)
    voice.espeak_data_dir = Path(voice.espeak_data_dir.name)
    return voice


def _synthesise(voice: PiperVoice, job: SynthesisJob) -> tuple[Floats, Waveform]:
    """Piper has no pitch control, so it speaks slower by that factor and is played faster."""
    from piper import SynthesisConfig

    rate, pitch = job.prosody
    playback_rate = voice.config.sample_rate * pitch
    settings = SynthesisConfig(length_scale=voice.config.length_scale * pitch / rate)
    gap = np.zeros(round(_SENTENCE_GAP * playback_rate), np.float32)
    waves, phonemes = [gap[: len(gap) // 3]], [(" ", len(gap) // 3 / playback_rate)]
    is_aligned = True
    for sentence in voice.synthesize(job.text, settings, include_alignments=True):
        is_aligned &= bool(sentence.phoneme_alignments)
        phonemes += [(symbol, count / playback_rate) for symbol, count in _durations(sentence)]
        phonemes.append((" ", len(gap) / playback_rate))
        waves += [sentence.audio_float_array, gap]
    whole = np.concatenate(waves)
    sound = resample(whole, round(len(whole) * SAMPLE_RATE / playback_rate)).clip(-1, 1)
    if is_aligned:
        lips = viseme_track(phonemes)
        lips[:, _VOWEL_COLUMNS] *= _voice_activity(sound, len(lips))[:, None]
    else:
        lips = heard_track(sound)
    return lips, np.asarray(sound * _PEAK, np.int16)


def _durations(sentence: AudioChunk) -> Iterator[tuple[str, int]]:
    """Each phoneme's samples. Piper counts the blank after one with it, where the next is heard."""
    if sentence.phoneme_id_samples is None:
        return
    start = end = 0
    for each in sentence.phoneme_alignments or ():
        end += len(each.phoneme_ids)
        stop = end - (end < len(sentence.phoneme_id_samples))
        yield each.phoneme, int(sentence.phoneme_id_samples[start:stop].sum())
        start = stop


def heard_track(sound: np.ndarray) -> Floats:
    """The visemes that the listener hears, for a voice that cannot say when each phoneme is."""
    listener, articulator, late = Listener(), VisemeArticulator(), round(DELAY * VISEME_RATE)
    padded = np.pad(sound, (0, late * _ROW_SAMPLES)).astype(np.float32)
    rows = [
        articulator.update(listener.process(samples, SAMPLE_RATE), 1 / VISEME_RATE)
        for samples in np.split(padded, range(_ROW_SAMPLES, len(padded), _ROW_SAMPLES))
    ]
    return np.array([[row[name] for name in VISEMES] for row in rows[late:]], np.float32)


def _voice_activity(sound: np.ndarray, rows: int) -> Floats:
    """An RMS gate, 0 in silence and 1 in speech: Piper counts some silence as part of a phoneme."""
    padded = np.pad(sound, (0, _ROW_SAMPLES * 8))
    power = padded[: rows * _ROW_SAMPLES].reshape(rows, _ROW_SAMPLES).var(axis=1)
    loudness = np.sqrt(np.convolve(np.pad(power, 3), np.ones(7) / 7, "valid"))
    return np.asarray((loudness / 0.06).clip(0, 1), np.float32)


def main() -> None:
    """Make each line in turn. A failure ends it, with the cause last on standard error."""
    request = msgspec.json.decode(sys.stdin.buffer.read(), type=SynthesisRequest)
    if request.in_background and hasattr(os, "nice"):
        os.nice(10)
    try:
        with naming_missing_libraries():
            model = Path(request.voice) if request.is_file else fetch_voice(request.voice)
            # This timer ends the process even while C code hangs in it. Each call starts it anew.
            faulthandler.dump_traceback_later(request.timeout, exit=True)
            voice = _load(model)
        for job in request.jobs:
            faulthandler.dump_traceback_later(request.timeout, exit=True)
            Path(job.path).parent.mkdir(parents=True, exist_ok=True)
            save_utterance(*_synthesise(voice, job), Path(job.path))
    # The hub, ONNX and ONNX Runtime have no base class in common.
    except Exception as error:
        sys.exit(" ".join(str(error).split())[:300] or type(error).__name__)


if __name__ == "__main__":
    main()
