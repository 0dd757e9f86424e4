"""Which of the usual OSC ports are in use. Each is bound for an instant, and nothing is sent."""

import errno
import socket
from collections.abc import Iterator

from avatar.doctor.checks import CheckResult, note, ok, warning
from avatar.errors import cause
from avatar.network import LOOPBACK, bind_exclusive
from avatar.osc.control import CONTROL_PORT
from avatar.osc.profiles import PROFILES, load_profile


def check() -> Iterator[CheckResult]:
    """Mien sends to a profile's port, where a listener is good, and binds the control port."""
    for name in PROFILES:
        yield check_receiver_port(name, load_profile(name).port)
    yield check_control_port(CONTROL_PORT)


def check_receiver_port(profile: str, port: int) -> CheckResult:
    """Whether a receiver is listening on this OSC profile's port."""
    error, label = _bind_error(port), f"{port} (--osc {profile})"
    if error is None:
        return note(f"{label} is free: no receiver is listening yet")
    if error.errno == errno.EADDRINUSE:
        return ok(f"{label} is in use, which is good: a receiver is listening")
    remedy = f"Give the receiver another port, and name it: --osc {profile}@:PORT"
    return warning(f"{label} cannot be used: {cause(error)}", remedy)


def check_control_port(port: int) -> CheckResult:
    """Whether Mien could listen for commands."""
    if error := _bind_error(port):
        remedy = "Close the program that has it, perhaps another Mien, or use --listen PORT."
        return warning(f"{port} (--listen) cannot be opened: {cause(error)}", remedy)
    return ok(f"{port} (--listen) is free for Mien to listen on")


def _bind_error(port: int) -> OSError | None:
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            bind_exclusive(probe, (LOOPBACK, port))
    except OSError as error:
        return error
    return None
