"""Visemes beside wLipSync's: `python -m benchmarks.visemes WLIPSYNC PROFILE [--keep FOLDER]`.

WLIPSYNC is the folder of its npm package, and PROFILE is `example/profile.json` from its
repository. Debian's packages supply the music and the keyboard: see docs/measurements/voice.md.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from benchmarks.harness import per_class_recall, print_table
from perception import Listener
from perception.listener import DELAY
from perception.names import VISEMES, VOWELS
from perception.spectrum import STEP_RATE
from workshop.speech.clips import RATE, SpeechClip, kept, read_sound
from workshop.speech.corpora import librispeech, speechocean
from workshop.speech.synthetic import FINNISH, festival

_VOWEL_OF = dict(zip(("AA", "IY", "UW", "EH", "AO", *VOWELS), 2 * VOWELS, strict=True))
_SHUT, _PARTED = ("P", "B", "M"), ("T", "D", "N", "K", "G", "S")
_LINES = 30
"""How many times a second the listener is asked, as for a take of a sound file."""
_PEER_BLOCK, _PEER_DELAY = 128, 0.032
"""The peer's answer is about the middle of its window, which is 64 ms long."""
_MUSIC = ("etr/music/*.ogg", "colobot/music/*.ogg")
_KEYS = "/usr/share/buckle/wav"


def weights(samples: np.ndarray, lines: int = _LINES) -> np.ndarray:
    """A row of visemes for each line, the first for the time 0, with `DELAY` read ahead."""
    listener, lead, step = Listener(), round(DELAY * RATE), RATE / lines
    pieces = np.split(
        np.pad(samples, (0, lead)), np.arange(lead, len(samples) + lead, step).astype(int)
    )
    return np.array([list(listener.process(each, RATE).visemes.values()) for each in pieces])


def _peer_vowels(clips: Sequence[SpeechClip], package: Path, profile: Path) -> Iterator[str]:
    starts = np.cumsum([0, *(len(clip.samples) for clip in clips)])
    offline = ["unshare", "-n", *(["-r"] if os.geteuid() else [])]
    with tempfile.NamedTemporaryFile() as sound:
        for samples in (*(clip.samples for clip in clips), np.zeros(RATE)):
            (samples / 2**15).astype(np.float32).tofile(sound)
        script = Path(__file__).with_name("wlipsync.mjs")
        command = [*offline, "node", script, package.resolve(), profile, sound.name]
        answers = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    for clip, start in zip(clips, starts, strict=False):
        for name, begins, ends in clip.phones:
            if name in _VOWEL_OF:
                block = round((start + ((begins + ends) / 2 + _PEER_DELAY) * RATE) / _PEER_BLOCK)
                yield VOWELS["AIUEO".index(answers[block - 1])]


def _speech_row(clips: Sequence[SpeechClip], package: Path, profile: Path) -> list[str]:
    truths, answers, shut, shut_in_middle, wrongly_shut = [], [], [], [], []
    for clip in clips:
        track = weights(clip.samples)
        closed = track[:, VISEMES.index("pp")] >= 0.5
        for name, start, end in clip.phones:
            middle = round((start + end) / 2 * _LINES)
            if name in _VOWEL_OF:
                vowels = track[middle, : len(VOWELS)]
                truths.append(_VOWEL_OF[name])
                answers.append(VOWELS[vowels.argmax()] if vowels.any() else None)
            elif name in _SHUT:
                shut.append(closed[round(start * _LINES) : round(end * _LINES) + 1].any())
                shut_in_middle.append(closed[middle])
            elif name in _PARTED:
                wrongly_shut.append(closed[middle])
    recall = per_class_recall(truths, answers, VOWELS)
    peer = np.mean(per_class_recall(truths, list(_peer_vowels(clips, package, profile)), VOWELS))
    return [
        f"{len(truths):,}",
        f"{np.mean(recall):.1f}%",
        " ".join(f"{each:.0f}" for each in recall),
        f"{peer:.1f}%",
        f"{(100 - np.mean(recall)) / (100 - peer):.2f}",
        *(f"{np.mean(each):.0%}" for each in (shut, shut_in_middle, wrongly_shut)),
    ]


def _in_a_room(clips: Sequence[SpeechClip], music: np.ndarray) -> Iterator[SpeechClip]:
    """With half a second of reverberation 6 dB below the voice, and music 15 dB below it."""
    random, times = np.random.default_rng(0), np.arange(RATE // 2) / RATE
    for clip in clips:
        response = random.normal(size=len(times)) * 1e-3 ** (times / 0.5) * (times > 0.005)
        response *= 0.5 / np.linalg.norm(response)
        response[0] = 1
        voice = fftconvolve(clip.samples, response)[: len(clip.samples)]
        behind = music[random.integers(len(music) - len(voice)) :][: len(voice)]
        mixed = voice + behind * voice.std() / (behind.std() + 1) * 10 ** (-15 / 20)
        yield clip._replace(samples=(mixed * 2**14 / np.abs(mixed).max()).astype(np.int16))


def _typing() -> np.ndarray:
    random, keys = np.random.default_rng(0), [*map(read_sound, sorted(Path(_KEYS).glob("*.wav")))]
    sound = random.normal(0, 10, 122 * RATE)
    for start in random.integers(0, 120 * RATE, 1200):
        key = keys[random.integers(len(keys))][: 2 * RATE]
        sound[start : start + len(key)] += key / 2
    return sound / 2**15


def _delay(clips: Sequence[SpeechClip]) -> float:
    """The lag, with nothing read ahead, at which the weights best match the vowels' times."""
    lags, matches = np.arange(-2, 4), 0
    for clip in clips:
        track = weights(clip.samples, STEP_RATE)[:, : len(VOWELS)]
        truth = np.zeros_like(track)
        for name, start, end in clip.phones:
            if name in _VOWEL_OF:
                steps = slice(math.ceil(start * STEP_RATE), math.ceil(end * STEP_RATE))
                truth[steps, VOWELS.index(_VOWEL_OF[name])] = 1
        matches += np.array([np.sum(np.roll(truth, lag, axis=0) * track) for lag in lags])
    return DELAY + lags[np.argmax(matches)] / STEP_RATE


def _cpu_share(samples: np.ndarray, lines: int, *, paced: bool) -> float:
    """At 48 kHz. Between paced calls the processor's caches go cold, as they do in use."""
    listener, spent, sound = Listener(), 0.0, np.repeat(samples / np.float32(2**15), 3)
    for piece in sound[: len(sound) // 48_000 * 48_000].reshape(-1, 48_000 // lines):
        start = time.thread_time()
        listener.process(piece, 48_000)
        spent += time.thread_time() - start
        time.sleep(paced / lines)
    return spent / (len(sound) // 48_000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("package", type=Path)
    parser.add_argument("profile", type=Path)
    parser.add_argument("--keep", type=Path, help="keep the aligned speech in this folder")
    options = parser.parse_args()
    peer = options.package, options.profile
    learners = kept(options.keep, "speechocean-test", lambda: speechocean("test"))
    readers = kept(options.keep, "librispeech-test-other", lambda: librispeech("test-other"))
    finnish = kept(options.keep, "finnish", lambda: festival(FINNISH))
    pieces = sorted(path for each in _MUSIC for path in Path("/usr/share/games").glob(each))
    music = np.concatenate([read_sound(path)[: 60 * RATE] for path in pieces])

    by_age = groupby(sorted(learners, key=lambda c: c.speaker), lambda c: c.speaker.split()[0])
    sets = {f"speechocean762, {age}": list(clips) for age, clips in by_age} | {
        "LibriSpeech test-other": readers,
        "The same, in a room with music": list(_in_a_room(readers, music)),
        "Finnish, synthetic": finnish,
    }
    print_table(
        ["Speech", "Vowels", "Mean recall", " ".join(VOWELS), "wLipSync", "Ratio of errors",
         "Shut in p, b, m", "At their middles", "Shut in t, d, n, k, g, s"],
        ([name, *_speech_row(clips, *peer)] for name, clips in sets.items()),
    )  # fmt: skip
    others = {
        "Music": music,
        "Typing": _typing(),
        "Hiss": np.random.default_rng(0).normal(0, 0.03, 60 * RATE),
        "Silence": np.zeros(60 * RATE),
    }
    moving = {name: weights(sound).sum(axis=1) > 0.2 for name, sound in others.items()}
    print_table(
        ["Sound", "Minutes", "Lines whose weights add up to over 0.2"],
        (
            [name, f"{len(each) / _LINES / 60:.0f}", f"{each.mean():.1%}"]
            for name, each in moving.items()
        ),
    )
    print(f"From sound to weight: {1000 * _delay(readers[::4]):.0f} ms")
    speech = np.concatenate([clip.samples for clip in readers])[: 20 * RATE]
    for lines in (30, 60):
        shares = (_cpu_share(speech, lines, paced=paced) for paced in (False, True))
        print("CPU at {} calls a second: {:.2%} of a core, {:.2%} paced".format(lines, *shares))


if __name__ == "__main__":
    main()
