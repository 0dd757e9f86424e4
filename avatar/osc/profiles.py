"""The OSC profiles, and how a user names one with its receiver."""

import re
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple

from avatar.errors import UsageError
from avatar.osc import mien
from avatar.osc.slots import Slots
from perception.reading import Reading


class OscProfile(NamedTuple):
    """A vocabulary: the function from a frame to its messages, and its usual port."""

    encode: Callable[[Reading, Slots], Iterable[bytes]]
    port: int


PROFILES: Final = {
    "mien": OscProfile(mien.encode, 9400),
}

_FORM = re.compile(
    r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>(?![0-9]+$)[^\s:@/\[\]]*))(?::(?P<port>[0-9]{1,5}))?"
)


class Destination(NamedTuple):
    """Which profile goes where."""

    profile: str
    host: str
    port: int

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.profile}@{host}:{self.port}"


def parse_destination(text: str) -> Destination:
    """Read PROFILE[@HOST:PORT], where the host or the port may be left out."""
    name, _, address = text.partition("@")
    if name not in PROFILES:
        raise UsageError(f"--osc {text}: unknown profile; choose from {', '.join(PROFILES)}")
    parts = _FORM.fullmatch(address)
    if not parts:
        raise UsageError(f"--osc {text}: write it as {name}@HOST:PORT, or {name}@:PORT")
    port = int(parts["port"] or PROFILES[name].port)
    if not 0 < port < 2**16:
        raise UsageError(f"--osc {text}: the port must be from 1 to 65535")
    return Destination(name, parts["ipv6"] or parts["host"] or "127.0.0.1", port)
