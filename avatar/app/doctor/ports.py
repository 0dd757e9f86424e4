"""Which of the usual OSC ports are in use. Each is bound for an instant, and nothing is sent."""

import errno
import socket
from collections.abc import Iterator

from avatar.app.doctor.findings import Finding, Verdict
from avatar.errors import cause
from avatar.osc.address import LOOPBACK
from avatar.osc.control import DEFAULT_PORT, bind_alone
from avatar.osc.profiles import PROFILES, profile_named


def check() -> Iterator[Finding]:
    """Mien sends to a profile's port, so there a listener is good. It listens on the control's."""
    for name in PROFILES:
        yield of_receiver(name, profile_named(name).port)
    yield of_control(DEFAULT_PORT)


def of_receiver(profile: str, port: int) -> Finding:
    """Whether anything would hear this profile."""
    refusal, label = _refusal(port), f"{port} (--osc {profile})"
    if refusal is None:
        return Finding(Verdict.NOTE, f"{label} is free: no receiver is listening yet")
    if refusal.errno == errno.EADDRINUSE:
        return Finding(Verdict.OK, f"{label} is in use, which is good: a receiver is listening")
    remedy = f"Give the receiver another port, and name it: --osc {profile}@:PORT"
    return Finding(Verdict.WARNING, f"{label} cannot be used: {cause(refusal)}", remedy)


def of_control(port: int) -> Finding:
    """Whether Mien could listen for commands."""
    if refusal := _refusal(port):
        remedy = "Close the program that has it, perhaps another Mien, or use --listen PORT."
        fact = f"{port} (--listen) cannot be opened: {cause(refusal)}"
        return Finding(Verdict.WARNING, fact, remedy)
    return Finding(Verdict.OK, f"{port} (--listen) is free for Mien to listen on")


def _refusal(port: int) -> OSError | None:
    try:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as trial:
            bind_alone(trial, (LOOPBACK, port))
    except OSError as error:
        return error
    return None
