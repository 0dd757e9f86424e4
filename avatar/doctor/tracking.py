"""The face models, and how fast they read the demo."""

import time
from collections.abc import Iterator
from itertools import islice

from avatar.doctor.checks import FULL_RATE, REINSTALL, CheckResult, CheckStatus
from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from perception import ModelsMissing, Perceiver

_MOST_FRAMES, _MOST_SECONDS = 120, 1.0


def check() -> Iterator[CheckResult]:
    """The models are judged by whether they find the demo's face."""
    try:
        found, seconds = _read_demo(Perceiver())
    except ModelsMissing as error:
        fact, _, remedy = str(error).rpartition(": ")
        yield CheckResult(CheckStatus.FAULT, fact, f"{remedy[0].upper()}{remedy[1:]}.")
        return
    fact = f"The face models find the demo's face in {found} of {len(seconds)} frames"
    if found < len(seconds) / 2:
        yield CheckResult(CheckStatus.FAULT, fact, REINSTALL)
        return
    yield CheckResult(CheckStatus.OK, fact)
    # The first frame also wakes the networks.
    cost = sum(seconds[1:]) / len(seconds[1:])
    fact = f"Reads one face in {1000 * cost:.1f} ms, which allows {1 / cost:.0f} fps"
    if 1 / cost < FULL_RATE:
        remedy = "Close other programs, and take a laptop off its battery or power saving."
        yield CheckResult(CheckStatus.WARNING, fact, remedy)
    else:
        yield CheckResult(CheckStatus.OK, fact)


def _read_demo(perceiver: Perceiver) -> tuple[int, list[float]]:
    """How many frames had a face, and how long each frame took."""
    found, seconds = 0, []
    for frame in islice(read_video(DEMO_CLIP), _MOST_FRAMES):
        start = time.perf_counter()
        found += bool(perceiver.process(frame.image, frame.seconds).faces)
        seconds.append(time.perf_counter() - start)
        if sum(seconds[1:]) > _MOST_SECONDS:
            break
    return found, seconds
