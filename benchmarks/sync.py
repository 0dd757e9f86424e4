"""How far a recording's sound is from its picture, over a simulated hour.

    python -m benchmarks.sync [--minutes 60] [--suffixes .mp4 .mov .mkv .webm] [--headless]

A made-up camera, microphone and display feed the real recording sink, as fast as it goes. The
microphone hears a hum, and a beep every two seconds. The picture stands for the lips: it flashes
when a beep has been heard, and fades by one level a millisecond, so that any frame dates the flash.
The `ffmpeg` and `ffprobe` programs decode the files.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
import psutil
from scipy import signal

from avatar.runtime.pipeline import FrameResult, Timing
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import OutputFrame, SinkContext
from avatar.runtime.sinks.recording import RecordingSink
from avatar.scene.editing import changed
from avatar.scene.schema import Scene
from avatar.scene.store import SceneStore
from avatar.sources.sound import Sound
from avatar.video.recorder import FORMATS
from benchmarks.harness import print_table
from perception.listener import DELAY
from perception.reading import Floats, Reading

SIDE, FPS, RATE, BLOCK, DECODED_RATE = 16, 30, 44_100, 441, 16_000
HUM_HZ, HUM, BEEP_HZ, BEEP = 200, 0.2, 3000, 0.4
PERIOD: Final = 2.0
"""Seconds between beeps, each of which is half-way through its period."""


class Conditions(NamedTuple):
    """The drifts are against the camera's clock. The rest are in seconds."""

    seconds: float = 3600
    split: float = 600
    window: bool = True
    microphone_drift: float = 400e-6
    display_drift: float = -150e-6
    stall_every: float = 47
    """For 0.6 s nothing is drawn, so the results are dropped but for their sound."""
    unplug_every: float = 290
    """For 0.3 s or for 5 s, by turns, there is no sound."""


class SyncReport(NamedTuple):
    """`errors` are the seconds by which each beep trails its flash. `lost` seconds may be negative.

    `crackle` is the highest peak between the hum's pitch and the beep's, in dB from the hum.
    `growth` is that of the resident memory after the first tenth of the time, in bytes.
    """

    errors: list[float]
    beeps: int
    lost: float
    crackle: float
    files: int
    growth: int


def microphone(conditions: Conditions, rng: np.random.Generator) -> Iterator[Sound]:
    """Blocks whose timestamps jitter by 2 ms."""
    for first in count(0, BLOCK):
        times = np.arange(first, first + BLOCK) / RATE / (1 + conditions.microphone_drift)
        turn, into = divmod(times[0] + 0.5, conditions.unplug_every)
        if turn and into < (0.3 if turn % 2 else 5):
            continue
        beep = np.exp(-(((times % PERIOD - PERIOD / 2) / 0.002) ** 2))
        hum = HUM * np.sin(2 * np.pi * HUM_HZ * times)
        samples = hum + BEEP * beep * np.sin(2 * np.pi * BEEP_HZ * times)
        yield Sound(samples.astype(np.float32)[:, None], RATE, times[0] + rng.uniform(-2e-3, 2e-3))


def record(folder: Path, suffix: str, conditions: Conditions) -> tuple[list[Path], int, float, int]:
    """The files in order, the beeps and the seconds of sound given to them, and the growth."""
    outputs = {"record": f"{folder}/%H%M%S{suffix}", "split": conditions.split / 60}
    scene = changed(Scene(), outputs=outputs | {"record_sound": True}, audio={"microphone": True})
    session, rng = Session(argparse.Namespace(force=False)), np.random.default_rng(0)
    store = SceneStore(scene, session.notices.error)
    sink = RecordingSink(SinkContext(session, store, Timing(False, False), (SIDE, SIDE)))
    sink.start()
    blocks, waiting = microphone(conditions, rng), list[Sound]()
    block, paths, beeps, samples, drawn = next(blocks), dict[Path, None](), set[float](), 0, 0
    memory = 0
    for number in range(round(conditions.seconds * FPS)):
        seconds = now = number / FPS
        while block.end < seconds - 0.01:
            waiting.append(block)
            if np.abs(block.samples).max() > HUM + 0.1:
                beeps.add(block.seconds // PERIOD)
            samples, block = samples + BLOCK, next(blocks)
        if conditions.window:
            # The reading takes a varying time, and then waits for a display of 60 Hz.
            done = seconds * (1 + conditions.display_drift) + 0.02 + rng.exponential(0.005)
            drawn = max(drawn + 1, int(np.ceil(done * 60)))
            now = drawn / 60
        if (seconds + 0.6) % conditions.stall_every < 0.6:
            continue
        age = (waiting[-1].end - DELAY - PERIOD / 2) % PERIOD if waiting else 1
        image = np.full((SIDE, SIDE, 4), max(0, round(250 - 1000 * age)), np.uint8)
        reading = Reading(seconds, (), (), (SIDE, SIDE))
        sink.write_sound(FrameResult(reading, sound=tuple(waiting)), now)
        waiting = []
        sink.write(OutputFrame(image, now + drawn % 2 / 60, 0))
        assert sink.path
        paths[sink.path] = None
        if not memory and seconds >= conditions.seconds / 10:
            memory = psutil.Process().memory_info().rss
    growth = psutil.Process().memory_info().rss - memory
    sink.close()
    return list(paths), len(beeps), samples / RATE / (1 + conditions.microphone_drift), growth


def _output_of(program: str, path: Path, *arguments: str) -> bytes:
    command = [program, "-v", "error", "-i", str(path), *arguments]
    return subprocess.run(command, capture_output=True, check=True).stdout


def flashes(path: Path) -> Floats:
    """When each flash began, by the first frame that shows it."""
    entries = "-select_streams", "v", "-show_entries", "packet=pts_time", "-of", "json"
    packets = json.loads(_output_of("ffprobe", path, *entries))["packets"]
    times = np.array([float(each["pts_time"]) for each in packets])
    raw = "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "gray", "-"
    levels = np.frombuffer(_output_of("ffmpeg", path, *raw), np.uint8).reshape(len(times), -1)
    level = levels.mean(axis=1)
    first = np.flatnonzero(np.diff(level, prepend=0) > 30)
    return np.asarray(times[first] - (250 - level[first]) / 1000, np.float32)


def decoded_sound(path: Path) -> Floats:
    """From time zero, as a player places it."""
    filters = "-copyts", "-af", f"pan=mono|c0=c0,aresample={DECODED_RATE}:first_pts=0"
    return np.frombuffer(_output_of("ffmpeg", path, *filters, "-f", "f32le", "-"), np.float32)


def _band(sound: Floats, low: float, high: float) -> Floats:
    sections = signal.butter(8, (low, high), "bandpass", fs=DECODED_RATE, output="sos")
    return np.asarray(np.abs(signal.sosfiltfilt(sections, sound)), np.float32)


def measure(suffix: str, conditions: Conditions) -> SyncReport:
    """Record, decode and compare."""
    errors, heard, crackle = list[float](), 0.0, 0.0
    with tempfile.TemporaryDirectory() as folder:
        paths, beeps, given, growth = record(Path(folder), suffix, conditions)
        for path in paths:
            sound, seen = decoded_sound(path), flashes(path)
            peaks = signal.find_peaks(_band(sound, 2000, 4000), BEEP / 2, distance=1000)[0]
            errors += [min(each - seen, key=abs) for each in peaks / DECODED_RATE]
            whole = len(sound) // (cycle := DECODED_RATE // HUM_HZ) * cycle
            humming = sound[:whole].reshape(-1, cycle).std(axis=1) > HUM / 3
            heard += humming.sum() / HUM_HZ
            # The hum's own starts and ends are no fault, nor is the codec's noise round a beep.
            humming[np.minimum(peaks // cycle, len(humming) - 1)] = False
            steady = np.convolve(humming, np.ones(21), "same") == 21
            between = _band(sound, 600, 1500)[:whole].reshape(-1, cycle)
            crackle = max(crackle, between[steady].max(initial=0))
    return SyncReport(
        errors, beeps, given - heard, 20 * np.log10(crackle / HUM), len(paths), growth
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--suffixes", nargs="+", default=list(FORMATS))
    parser.add_argument("--headless", action="store_true")
    options, rows = parser.parse_args(), []
    conditions = Conditions(60 * options.minutes, window=not options.headless)
    for suffix in options.suffixes:
        errors, beeps, lost, crackle, files, growth = measure(suffix, conditions)
        spread = (f"{1000 * each:+.0f} ms" for each in np.percentile(errors, (0, 50, 100)))
        found = f"{len(errors)} of {beeps}"
        rows.append(
            [
                suffix,
                files,
                found,
                *spread,
                f"{1000 * lost:.0f} ms",
                f"{crackle:.0f} dB",
                f"{growth / 1e6:+.0f} MB",
            ]
        )
    heading = "Format", "Files", "Beeps", "Earliest", "Median", "Latest", "Sound lost", "Crackle"
    print_table((*heading, "Memory"), rows)


if __name__ == "__main__":
    main()
