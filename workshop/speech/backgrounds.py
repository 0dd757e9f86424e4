"""Sounds that are not speech: random music on sampled instruments, tones, typing and knocks."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from workshop.speech.clips import RATE, read_sound, resampled

if TYPE_CHECKING:
    import mido

_SOUND_FONT = "/usr/share/sounds/sf2/FluidR3_GM.sf2"
_VOICES = {52, 53, 54, 85, 91}
"""The General MIDI programs that sing."""
_INSTRUMENTS = [program for program in range(128) if program not in _VOICES]
_DRUMS, _PIECE_SECONDS, _TICKS = 9, 5, 960
"""The drums' channel, the length of a piece, and MIDI's ticks in a second by default."""


def music(minutes: int = 45) -> Iterator[NDArray[np.int16]]:
    """Short pieces, from solos to bands. General MIDI also has applause, birds and telephones."""
    import mido

    random, count = np.random.default_rng(6), minutes * 60 // _PIECE_SECONDS
    events = [
        (number * _PIECE_SECONDS + seconds, message)
        for number in range(count)
        for seconds, message in _piece(random)
    ]
    track, now = mido.MidiTrack(), 0
    for seconds, message in sorted(events, key=lambda event: event[0]):
        track.append(message.copy(time=round(seconds * _TICKS) - now))
        now = round(seconds * _TICKS)
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "music.mid"), Path(folder, "music.wav")
        mido.MidiFile(tracks=[track]).save(score)
        options = f"-niq -r {RATE} -C 0 -F".split()
        subprocess.run(["fluidsynth", *options, sound, _SOUND_FONT, score], check=True)
        whole = read_sound(sound)[: count * _PIECE_SECONDS * RATE]
    for piece in whole.reshape(count, -1):
        yield resampled(piece, RATE)


def _piece(random: Generator) -> Iterator[tuple[float, mido.Message]]:
    from mido import Message

    beat, key = random.uniform(0.3, 0.9), random.integers(12)
    scale = [note for note in range(24, 100) if (note - key) % 12 in (0, 2, 4, 5, 7, 9, 11)]
    parts = list(range(random.choice([0, 1, 1, 1, 2, 2, 3, 4, 5])))
    for channel in parts + [_DRUMS] * int(not parts or random.random() < 0.4):
        program = random.choice([0, 8, 16, 24, 25, 32, 40] if channel == _DRUMS else _INSTRUMENTS)
        yield 0, Message("program_change", channel=channel, program=program)
        yield 0, Message("control_change", channel=channel, control=91, value=random.integers(90))
        vibrato = random.choice([0, 0, 40, 90])
        yield 0, Message("control_change", channel=channel, control=1, value=vibrato)
        degree, chord = random.normal(22, 7), random.choice([1, 1, 1, 2, 3])
        now, step = 0.0, beat * random.choice([0.25, 0.5] + [1, 1, 2] * (channel != _DRUMS))
        bends, held = random.random() < 0.25, random.uniform(0.5, 1)
        while now < _PIECE_SECONDS - 0.1:
            length = step * random.choice([1, 1, 1, 2, 3])
            degree = np.clip(degree + random.normal(0, 2), 2, len(scale) - 6)
            notes = scale[int(degree) :: 2][:chord]
            if channel == _DRUMS:
                notes = random.choice([36, 38, 42, 42, 46, random.integers(27, 88)], 2)
            end = min(now + length * held, _PIECE_SECONDS - 0.01)
            for note in notes if random.random() < 0.9 else ():
                force = random.integers(50, 120)
                yield now, Message("note_on", channel=channel, note=note, velocity=force)
                yield end, Message("note_off", channel=channel, note=note)
            for share in np.linspace(0, 1, 8):
                slide = int(-6000 * bends * (1 - share))
                yield (
                    min(end, now + 0.12 * share),
                    Message("pitchwheel", channel=channel, pitch=slide),
                )
            now += length


def tones(minutes: int = 12) -> Iterator[NDArray[np.int16]]:
    """Beeps, drones, sweeps and chords from plain oscillators, as a game or an alarm makes them."""
    random, times = np.random.default_rng(8), np.arange(3 * RATE, dtype=np.float32) / RATE
    for _ in range(minutes * 60 // 3):
        wave, root = np.zeros_like(times), np.exp(random.uniform(4.4, 6.8))
        harmonics = np.arange(1, random.choice([2, 3, 4, 6, 9, 25]), random.choice([1, 1, 2]))
        gains = harmonics ** -random.uniform(0.7, 2)
        beat, decay = np.exp(random.uniform(-2, 1.2)), random.choice([0, random.uniform(0, 8)])
        notes, since = np.divmod(times, beat)
        envelope = np.exp(-decay * since) * (since < beat * random.choice([0.6, 0.9, 1, 1]))
        glide = random.choice([0, 0, 0, random.normal(0, 0.4)]) * times
        glide += random.choice([0, 0, 0, 0.01]) * np.sin(2 * np.pi * 5.5 * times)
        melody = random.integers(-5, 8, int(notes[-1]) + 1)[notes.astype(int)] * random.integers(2)
        for interval in (0, random.integers(3, 6), 7, -12)[: random.choice([1, 1, 2, 3, 3, 4])]:
            pitch = root * 2 ** ((melody + interval) / 12 + glide)
            phase = (2 * np.pi * (pitch.cumsum() / RATE % 1)).astype(np.float32)
            for harmonic, gain in zip(harmonics.tolist(), gains, strict=True):
                wave += gain * np.sin(harmonic * phase) * (harmonic * pitch < RATE / 2)
        yield resampled(wave * envelope, RATE)


def knocks(minutes: int = 10) -> Iterator[NDArray[np.int16]]:
    """Keys, clicks, knocks and claps: bursts of noise through a few resonances."""
    random = np.random.default_rng(7)
    for _ in range(minutes * 60 // 3):
        wave, rate = np.zeros(4 * RATE), np.exp(random.uniform(0.3, 2.8))
        modes = np.exp(random.uniform(np.log(120), np.log(7000), random.integers(2, 9)))
        decay, damping = np.exp(random.uniform(-7, -3.5)), np.exp(random.uniform(3, 6.5))
        times = np.arange(RATE // 4) / RATE
        for start in random.uniform(0, 2.9, 1 + int(3 * rate)):
            # A key sounds as it goes down, and again as it comes up.
            for delay, gain in ((0, 1), (random.uniform(0.04, 0.13), random.uniform(0, 0.7))):
                burst = random.normal(0, gain, len(times)) * np.exp(-times / decay)
                stroke = burst * random.uniform(0, 1)
                for mode in np.minimum(modes * random.lognormal(0, 0.1, len(modes)), 7800):
                    radius, angle = np.exp(-np.pi * damping / RATE), 2 * np.pi * mode / RATE
                    poles = [1, -2 * radius * np.cos(angle), radius**2]
                    stroke += lfilter([np.sqrt(1 - radius) * np.sin(angle)], poles, burst)
                first = int((start + delay) * RATE)
                wave[first : first + len(times)] += stroke * random.lognormal(0, 0.4)
        yield resampled(wave[: 3 * RATE], RATE)
