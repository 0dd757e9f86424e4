"""A host and a port, as users write them."""

import re
from typing import Final

LOOPBACK: Final = "127.0.0.1"

_FORM = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-fA-F.]*:[0-9a-fA-F:.]*(?:%[\w.-]+)?)\]"
    r"|(?P<host>(?![0-9]+(?::|$))[\w.-]*))(?::(?P<port>[0-9]{1,5}))?"
)


def parse_address(text: str, usual_port: int) -> tuple[str, int]:
    """Read HOST:PORT, of which either may be left out, or raise `ValueError`."""
    if not (parts := _FORM.fullmatch(text)):
        raise ValueError("write the address as HOST:PORT, or :PORT")
    port = int(parts["port"] or usual_port)
    if not 0 < port < 2**16:
        raise ValueError("the port must be from 1 to 65535")
    return parts["ipv6"] or parts["host"] or LOOPBACK, port


def spelled(host: str, port: int) -> str:
    """The address as `parse_address` reads it."""
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
