"""The face models, and how fast they read the demo."""

from collections.abc import Iterator

from avatar.doctor.checks import REINSTALL, TARGET_FPS, CheckResult, benchmark, fault, ok, warning
from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from perception import ModelsMissing, Perceiver


def check() -> Iterator[CheckResult]:
    """The models pass if they find the demo's face."""
    try:
        process, frames = Perceiver().process, read_video(DEMO_CLIP)
        found, rate = benchmark(lambda each: bool(process(each.image, each.seconds).faces), frames)
    except ModelsMissing as error:
        message, _, remedy = str(error).rpartition(": ")
        yield fault(message, f"{remedy[0].upper()}{remedy[1:]}.")
        return
    message = f"The face models find the demo's face in {sum(found)} of {len(found)} frames"
    if sum(found) < len(found) / 2:
        yield fault(message, REINSTALL)
        return
    yield ok(message)
    message = f"Reads one face in {1000 / rate:.1f} ms, which allows {rate:.0f} fps"
    remedy = "Close other programs, and take a laptop off its battery or power saving."
    yield warning(message, remedy) if rate < TARGET_FPS else ok(message)
