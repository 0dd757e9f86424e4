"""From a sound to its weight in OSC, and the CPU that it takes: `python -m benchmarks.microphone`.

It runs `mien mirror --microphone --headless --osc mien` on a private PulseAudio server. The device
is a pipe source, which is fed in real time as a converter would feed it: a null sink would hand its
monitor each sound before that was due. The sounds are vowels by espeak-ng, at random moments.
Linux only.
"""

import io
import os
import socket
import subprocess
import sys
import tempfile
import time
import wave
from argparse import ArgumentParser
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil
from pythonosc.osc_bundle import OscBundle

from avatar.osc.mien import VOICE
from benchmarks.harness import print_table
from perception.reading import Floats
from workshop.data import ROOT

sys.path.append(str(ROOT / "tests"))
from sound_server import SoundServer, sound_server

_RATE, _BLOCK = 48_000, 96
_VOWELS = ("A:", "i:", "u:", "E", "O:")
_NOISE, _ONSET = 3e-4, 0.1
"""The noise floor, and the share of a vowel's peak at which it is cut to start."""


def vowel(phoneme: str) -> Floats:
    command = ["espeak-ng", "--stdout", f"[['{phoneme}]]"]
    with wave.open(io.BytesIO(subprocess.check_output(command))) as file:
        samples, rate = np.frombuffer(file.readframes(10**6), "<i2"), file.getframerate()
    times = np.arange(0, len(samples) / rate, 1 / _RATE)
    samples = np.interp(times, np.arange(len(samples)) / rate, samples / np.abs(samples).max())
    loud = np.flatnonzero(np.abs(samples) > _ONSET)
    return 0.3 * samples[loud[0] : loud[-1]]


def script(count: int) -> tuple[Floats, list[int]]:
    """The sound, and the sample at which each vowel starts."""
    rng, vowels, parts, onsets = np.random.default_rng(0), list(map(vowel, _VOWELS)), [], []
    for index in range(count):
        parts.append(np.zeros(round(_RATE * rng.uniform(0.4, 0.6))))
        onsets.append(sum(map(len, parts)))
        parts.append(vowels[index % len(vowels)])
    sound = np.concatenate([*parts, np.zeros(_RATE // 2)])
    return (sound + rng.normal(0, _NOISE, len(sound))).astype("<f4"), onsets


def feed(pipe: Path, sound: Floats) -> float:
    """Write each block once its last sample is due. Returns when the first sample was."""
    with pipe.open("wb", buffering=0) as file:
        # With nobody listening, the server lets the pipe fill.
        os.set_blocking(file.fileno(), False)
        start = time.perf_counter()
        for end in range(_BLOCK, len(sound), _BLOCK):
            time.sleep(max(0.0, start + end / _RATE - time.perf_counter()))
            file.write(sound[end - _BLOCK : end].tobytes())
    return start


@contextmanager
def mirror(server: SoundServer, *arguments: str) -> Iterator[tuple[psutil.Process, socket.socket]]:
    """A running mirror, and the socket that it sends to."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        destination = f"mien@127.0.0.1:{receiver.getsockname()[1]}"
        command = [sys.executable, "-m", "avatar", "mirror", *arguments, "--headless", "--loop"]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        env = os.environ | server.environment
        with psutil.Popen([*command, "--osc", destination], env=env, **quiet) as process:
            try:
                receiver.settimeout(60)
                receiver.recv(65536)
                yield process, receiver
            finally:
                process.terminate()


def measure(
    server: SoundServer, pipe: Path, count: int, *arguments: str
) -> tuple[list[Floats], float]:
    """Each vowel's milliseconds to the level and to the visemes, and the CPU in per cent."""
    (sound, onsets), packets = script(count), []
    with mirror(server, *arguments) as (process, receiver), ThreadPoolExecutor() as pool:
        feed(pipe, script(4)[0])
        process.cpu_percent()
        feeding = pool.submit(feed, pipe, sound)
        while not feeding.done():
            with suppress(TimeoutError):
                packets.append((receiver.recv(65536), time.perf_counter()))
        cpu = process.cpu_percent()
    rows = []
    for packet, arrived in packets:
        if f"{VOICE}level".encode() in packet:
            values = {each.address: each.params for each in OscBundle(packet)}
            weight = sum(v[0] for name, v in values.items() if name.startswith(f"{VOICE}viseme/"))
            rows.append((arrived - feeding.result(), values[f"{VOICE}level"][0], weight))
    times, *series = np.reshape(rows, (-1, 3)).T
    delays = []
    for each in series:
        risen = times[each >= 0.5]
        found = [
            risen[(risen > at) & (risen < at + 0.4)][:1] - at for at in np.divide(onsets, _RATE)
        ]
        delays.append(1000 * np.concatenate(found))
    return delays, cpu


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--vowels", type=int, default=40)
    count = parser.parse_args().vowels
    with sound_server() as server, tempfile.TemporaryDirectory() as folder:
        pipe, take = Path(folder, "pipe"), f"{folder}/demo.jsonl"
        form = f"format=float32le rate={_RATE} channels=1"
        server.pactl("load-module", "module-pipe-source", f"file={pipe} {form}")
        analyze = [sys.executable, "-m", "avatar", "analyze", "demo", "-o", take]
        subprocess.run(analyze, check=True, capture_output=True)
        runs = {
            "The voice alone": ("none", "--microphone"),
            "The demo, tracked": ("demo", "--microphone"),
            "The demo's take": (take, "--microphone"),
            "The same, with no lip sync": (take, "--microphone", "--no-lip-sync"),
            "The same, with no microphone": (take,),
        }
        rows = []
        for name, arguments in runs.items():
            delays, cpu = measure(server, pipe, count, *arguments)
            cells = [
                "{:.0f} ({:.0f})".format(*np.percentile(each, (50, 95))) if len(each) else ""
                for each in delays
            ]
            rows.append([name, *cells, len(delays[1]) or "", f"{cpu:.1f}%"])
    delay_headings = ["To the level, ms", "To the visemes, ms"]
    print_table(["Source", *delay_headings, f"Vowels heard, of {count}", "CPU"], rows)


if __name__ == "__main__":
    main()
