"""VISCA's packets, with no I/O. The camera is always number 1, as it is over IP."""

from enum import Enum, auto
from typing import Final, NamedTuple

END: Final = b"\xff"
ASK_PAN_TILT: Final = bytes.fromhex("81 09 06 12 FF")
ASK_ZOOM: Final = bytes.fromhex("81 09 04 47 FF")
TOP_CODES: Final = (24, 20, 8)
"""The fastest pan, tilt and zoom."""
FULL_ZOOM: Final = 0x4000


class Kind(Enum):
    """What a reply says."""

    ACCEPTED = auto()
    COMPLETED = auto()
    REFUSED = auto()
    PAN_TILT = auto()
    ZOOM = auto()


class Reply(NamedTuple):
    """`values` are positions, in the camera's own units."""

    kind: Kind
    values: tuple[int, ...] = ()


def drive(pan: int, tilt: int) -> bytes:
    """Turn right and up at these speed codes until told otherwise. 0 stops an axis."""
    across = 2 if pan > 0 else 1 if pan < 0 else 3
    up = 1 if tilt > 0 else 2 if tilt < 0 else 3
    return bytes([0x81, 1, 6, 1, abs(pan) or 1, abs(tilt) or 1, across, up]) + END


def zoom(code: int) -> bytes:
    """Zoom in at a speed from 1 to 8, or out at its negative. On the wire they are 0 to 7."""
    order = (0x20 if code > 0 else 0x30) + abs(code) - 1 if code else 0
    return bytes([0x81, 1, 4, 7, order]) + END


def is_inquiry(packet: bytes) -> bool:
    return packet[1] == 9


def parse(packet: bytes) -> Reply | None:
    """A camera's packet, or None if it is of no use."""
    if len(packet) < 3 or packet[0] != 0x90 or not packet.endswith(END):
        return None
    kind, body = packet[1] >> 4, packet[2:-1]
    if kind == 6:
        return Reply(Kind.REFUSED)
    if kind in (4, 5) and not body:
        return Reply(Kind.ACCEPTED if kind == 4 else Kind.COMPLETED)
    if kind != 5 or max(body) > 15:
        return None
    if len(body) == 4:
        return Reply(Kind.ZOOM, (_number(body),))
    # Sony's studio cameras give the pan five digits.
    if len(body) in (8, 9):
        return Reply(Kind.PAN_TILT, (_number(body[:-4]), _number(body[-4:])))
    return None


def _number(digits: bytes) -> int:
    """Signed, with one hexadecimal digit in each byte."""
    value = int(digits.hex()[1::2], 16)
    return value - (1 << 4 * len(digits)) if digits[0] > 7 else value
