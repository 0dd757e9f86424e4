"""How long users wait: `xvfb-run -s "-screen 0 1280x720x24" python -m benchmarks.delays`.

Starts are the real command's, as the median of five after one that fills the caches.
"""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.harness import print_table, run_mien
from benchmarks.mirror import make_720p_clip
from benchmarks.speed import frames_of
from workshop.data import data_path

_MIEN = [sys.executable, "-m", "avatar"]
_CLIP = "pexels_woman_crying_hand.mp4"
_INSTRUMENTED = "from avatar.cli import main as cli; cli.configure_libraries()\n{}\ncli.main()"
_FIRST_PICTURE = """
import os, sys
def at_first_picture(event, details):
    if event == "import" and details[0] == "avatar.render.sdl":
        import pygame
        class Window(pygame.Window):
            flip = lambda _: os._exit(0)
        pygame.Window = Window
sys.addaudithook(at_first_picture)
"""
_LATENCY = """
import atexit, json, perception
from time import perf_counter
from avatar.runtime.sinks.router import SinkRouter
delays, costs, write, process = [], [], SinkRouter.write_reading, perception.Perceiver.process
def timed(*given):
    start, reading = perf_counter(), process(*given)
    costs.append(perf_counter() - start)
    return reading
def noted(*given):
    result = write(*given)
    delays.append(result.sent - result.frame.arrived)
    return result
SinkRouter.write_reading, perception.Perceiver.process = noted, timed
atexit.register(lambda: print(json.dumps([delays[30:], costs[30:]])))
"""


def median_time(wait: Callable[[], object]) -> str:
    times = []
    for _ in range(6):
        start = time.perf_counter()
        wait()
        times.append(time.perf_counter() - start)
    return f"{np.median(times[1:]):.2f} s"


def run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=True)
    return done.stdout


def first_packet(*options: object) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        command = [*_MIEN, "mirror", *options, "--osc", f"mien@:{receiver.getsockname()[1]}"]
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as mien:
            while b"/mien/frame" not in receiver.recv(2000):
                pass
            mien.kill()


def latency(*options: object) -> str:
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        osc = ("--osc", f"mien@:{receiver.getsockname()[1]}")
        said = run(sys.executable, "-c", _INSTRUMENTED.format(_LATENCY), "mirror", *options, *osc)
    delays, costs = (1e3 * np.array(each) for each in json.loads(said.splitlines()[-1]))
    return f"{np.percentile(delays, 99):.1f} ms; `process` takes {np.median(costs):.1f} ms"


def by_size() -> str:
    frames = frames_of("pexels_father_daughter_720p.mp4")[:60]

    def cost(size: tuple[int, int]) -> float:
        return float(np.mean(run_mien((cv2.resize(each, size) for each in frames), 25).costs))

    sizes = (1280, 720), (1920, 1080), (3840, 2160)
    usual, *larger = np.median([[cost(size) for size in sizes] for _ in range(3)], axis=0)
    return "; ".join(f"{each / usual - 1:+.0%}" for each in larger)


def rows(clip: Path) -> Iterator[tuple[str, str]]:
    window = (sys.executable, "-c", _INSTRUMENTED.format(_FIRST_PICTURE), "mirror", clip)
    yield "`mien --help`", median_time(lambda: run(*_MIEN, "--help"))
    yield "First picture in the window", median_time(lambda: run(*window))
    yield "First packet, headless", median_time(lambda: first_packet(clip, "--headless"))
    yield "First packet, with the window", median_time(lambda: first_packet(clip))
    yield "Frame to packets, 99th percentile, headless", latency(clip, "--headless")
    yield "The same with the window", latency(clip, "--take", clip.with_suffix(".jsonl"))
    yield "`process` at 1080p and 4K, against 720p", by_size()


def main() -> None:
    if not os.environ.get("DISPLAY"):
        sys.exit("This needs a display: run it under xvfb-run.")
    # An installed Mien has its bytecode.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch:
        make_720p_clip(data_path(f"video/{_CLIP}"), clip := Path(scratch, "clip.mp4"), 20)
        print_table(("What", "Measured"), rows(clip))


if __name__ == "__main__":
    main()
