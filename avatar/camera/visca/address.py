"""How a user names a camera."""

from typing import Final, NamedTuple

from avatar.osc.address import parse_address, spelled

PORTS: Final = {"sony": 52381, "udp": 1259, "tcp": 5678}


class Address(NamedTuple):
    """`style` is one of `PORTS`."""

    style: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.style}://{spelled(self.host, self.port)}"


def camera_address(text: str) -> Address:
    """Read [STYLE://]HOST[:PORT], or raise `ValueError`. With no style, the port tells it."""
    style, _, place = text.strip().lower().removesuffix("/").rpartition("://")
    if not place or (style and style not in PORTS):
        raise ValueError("write the camera as sony://HOST, udp://HOST or tcp://HOST")
    host, port = parse_address(place, PORTS[style or "sony"])
    usual = {number: name for name, number in PORTS.items()}
    return Address(style or usual.get(port, "sony"), host.encode("idna").decode(), port)
