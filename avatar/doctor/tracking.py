"""The face and hand models, and how fast they read the demo."""

from collections.abc import Iterator
from itertools import islice

from avatar.doctor.checks import REINSTALL, TARGET_FPS, CheckResult, benchmark, fault, ok, warning
from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from perception import ModelsMissing, Perceiver

_WAVING = 48, 84
"""The frames of the demo between which a hand is up."""
_SLOW = "Close other programs, and take a laptop off its battery or power saving."


def check() -> Iterator[CheckResult]:
    """The models pass if they find the demo's face, and its hand."""
    try:
        yield from _check_faces()
        yield from _check_hands()
    except ModelsMissing as error:
        message, _, remedy = str(error).rpartition(": ")
        yield fault(message, f"{remedy[0].upper()}{remedy[1:]}.")


def _check_faces() -> Iterator[CheckResult]:
    process, frames = Perceiver().process, read_video(DEMO_CLIP)
    found, rate = benchmark(lambda each: bool(process(each.image, each.seconds).faces), frames)
    yield from _results("face", found, "one face", rate, _SLOW)


def _check_hands() -> Iterator[CheckResult]:
    process, frames = Perceiver(hands=True).process, islice(read_video(DEMO_CLIP), *_WAVING)
    found, rate = benchmark(lambda each: bool(process(each.image, each.seconds).hands), frames)
    remedy = f"{_SLOW} Or run Mien with --no-hands."
    yield from _results("hand", found, "a face and a waving hand", rate, remedy)


def _results(
    part: str, found: list[bool], timed: str, rate: float, remedy: str
) -> Iterator[CheckResult]:
    message = f"The {part} models find the demo's {part} in {sum(found)} of {len(found)} frames"
    if sum(found) < len(found) / 2:
        yield fault(message, REINSTALL)
        return
    yield ok(message)
    message = f"Reads {timed} in {1000 / rate:.1f} ms, which allows {rate:.0f} fps"
    yield warning(message, remedy) if rate < TARGET_FPS else ok(message)
