"""`mien analyze` beside a plain MediaPipe script: `python -m benchmarks.analyze`.

Each is run as a user runs it, start-up included, on a 720p video and on a folder of the London
photos, repeated. Mien is also run on a tenth of each input. Linux only.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import LANDMARKER, peer_command, print_table
from benchmarks.mirror import make_720p_clip
from workshop.data import data_path


class RunCost(NamedTuple):
    """Of a whole run, with its child processes; and the share of images with a face."""

    seconds: float
    cpu: float
    megabytes: float
    found: float


def measure(command: Sequence[object], output: Path) -> RunCost:
    start, before, peak = time.perf_counter(), sum(os.times()[2:4]), 0
    with tempfile.TemporaryFile("w+") as log:
        child = psutil.Popen(list(map(str, command)), stderr=log)
        while child.returncode is None:
            with suppress(psutil.Error):
                family = [child, *child.children()]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(subprocess.TimeoutExpired, psutil.TimeoutExpired):
                child.wait(0.2)
        seconds, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - before
        if child.returncode:
            log.seek(0)
            sys.exit(log.read())
    found = [bool(json.loads(line)["faces"]) for line in output.read_text().splitlines()]
    return RunCost(seconds, cpu, peak / 1e6, sum(found) / len(found))


def make_video(scratch: Path, seconds: int) -> Path:
    clip = scratch / f"{seconds}.mp4"
    make_720p_clip(data_path("video/pexels_woman_crying_hand.mp4"), clip, seconds)
    return clip


def make_photos(scratch: Path, count: int) -> Path:
    (folder := scratch / str(count)).mkdir()
    photos = itertools.cycle(sorted(data_path("london/images").glob("*.jpg")))
    for number in range(count):
        (folder / f"{number:06}.jpg").symlink_to(next(photos))
    return folder


def rows(name: str, whole: Path, tenth: Path, *options: str) -> Iterator[list[str]]:
    out = whole.with_name("out.jsonl")
    mien = [sys.executable, "-m", "avatar", "analyze", "-o", out, "--force"]
    bundle = data_path("peer/face_landmarker.task")
    peer = measure([*peer_command(LANDMARKER, "analyze_peer.py"), bundle, out, whole], out)
    runs = {"MediaPipe script": peer, "Mien": measure([*mien, whole], out)}
    if options:
        runs[f"Mien `{' '.join(options)}`"] = measure([*mien, whole, *options], out)
    for who, cost in runs.items():
        yield [name, who, *cells(cost), f"{peer.seconds / cost.seconds:.1f}"]
    yield ["A tenth of it", "Mien", *cells(measure([*mien, tenth], out)), ""]


def cells(cost: RunCost) -> list[str]:
    return [f"{cost.seconds:.1f}", f"{cost.cpu:.1f}", f"{cost.megabytes:.0f}", f"{cost.found:.0%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=120, help="the video's length; 0 for none")
    parser.add_argument("--photos", type=int, default=2000, help="how many; 0 for none")
    options = parser.parse_args()
    table: list[list[str]] = []
    with tempfile.TemporaryDirectory() as name:
        if length := options.seconds:
            clips = (make_video(Path(name), each) for each in (length, max(1, length // 10)))
            table += rows(f"{length} s of video", *clips)
        if count := options.photos:
            whole, tenth = (make_photos(Path(name), each) for each in (count, max(1, count // 10)))
            table += rows(f"{count:,} photos", whole, tenth, "--faces", "1")
    print_table(["Input", "Program", "Seconds", "CPU", "Peak MB", "With a face", "Speed"], table)


if __name__ == "__main__":
    main()
