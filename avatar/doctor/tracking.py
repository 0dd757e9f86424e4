"""The face models, and how fast they read the demo."""

import time
from collections.abc import Iterator
from itertools import islice

from avatar.doctor.checks import (
    BENCHMARK_FRAMES,
    BENCHMARK_SECONDS,
    REINSTALL,
    TARGET_FPS,
    CheckResult,
    fault,
    ok,
    warning,
)
from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from perception import ModelsMissing, Perceiver


def check() -> Iterator[CheckResult]:
    """The models pass if they find the demo's face."""
    try:
        found, seconds = _read_demo(Perceiver())
    except ModelsMissing as error:
        message, _, remedy = str(error).rpartition(": ")
        yield fault(message, f"{remedy[0].upper()}{remedy[1:]}.")
        return
    message = f"The face models find the demo's face in {found} of {len(seconds)} frames"
    if found < len(seconds) / 2:
        yield fault(message, REINSTALL)
        return
    yield ok(message)
    # The first frame is the networks' warm-up.
    latency = sum(seconds[1:]) / len(seconds[1:])
    message = f"Reads one face in {1000 * latency:.1f} ms, which allows {1 / latency:.0f} fps"
    if 1 / latency < TARGET_FPS:
        remedy = "Close other programs, and take a laptop off its battery or power saving."
        yield warning(message, remedy)
    else:
        yield ok(message)


def _read_demo(perceiver: Perceiver) -> tuple[int, list[float]]:
    """How many frames had a face, and the seconds that each frame took."""
    found, seconds = 0, []
    for frame in islice(read_video(DEMO_CLIP), BENCHMARK_FRAMES):
        start = time.perf_counter()
        found += bool(perceiver.process(frame.image, frame.seconds).faces)
        seconds.append(time.perf_counter() - start)
        if sum(seconds[1:]) > BENCHMARK_SECONDS:
            break
    return found, seconds
