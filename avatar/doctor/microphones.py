"""The microphones that are plugged in. None is opened."""

from collections.abc import Iterator

from avatar.doctor.checks import CheckResult, note, ok
from avatar.sources.audio_devices import find_microphone, list_microphones


def check() -> Iterator[CheckResult]:
    """Having none is no warning, since Mien listens only when it is asked to."""
    devices = list_microphones()
    default = find_microphone(None, devices)
    for device in devices:
        remark = ", which --microphone takes unless another is named" * (device == default)
        if device.is_monitor:
            yield note(f"{device.name} is what the computer plays{remark}")
        else:
            yield ok(device.name + remark)
    if default:
        yield note("None was opened. To try one, choose it under Voice in the mirror's panel")
    else:
        yield note("No microphone was found. Only --microphone needs one")
