"""Which optional parts are installed. None is imported."""

from collections.abc import Iterator
from importlib.util import find_spec

from avatar.behaviour.speech.voice import has_piper
from avatar.doctor.checks import CheckResult, CheckStatus, pip


def check() -> Iterator[CheckResult]:
    """A missing extra is only a note, since the mirror needs none."""
    for extra, purpose, present in (
        ("speech", "the companion's voice", has_piper()),
        ("webcam", "the virtual webcam", find_spec("pyvirtualcam")),
    ):
        if present:
            yield CheckResult(CheckStatus.OK, f"{extra} is installed, for {purpose}")
        else:
            # Mien is installed for this Python, so its pip fetches only what the extra adds.
            command = pip(f'install "mien[{extra}]"')
            yield CheckResult(
                CheckStatus.NOTE, f"{extra} is not installed", f"For {purpose}, run:", [command]
            )
