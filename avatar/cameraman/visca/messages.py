"""VISCA's packets, with no I/O. The camera is always number 1, as it is over IP."""

from enum import Enum, auto
from typing import Final, NamedTuple

TERMINATOR: Final = b"\xff"
PAN_TILT_INQUIRY: Final = bytes.fromhex("81 09 06 12 FF")
ZOOM_INQUIRY: Final = bytes.fromhex("81 09 04 47 FF")
RESET: Final = b"\x01"
"""In Sony's framing, it asks the camera to count messages from 0, and is also the answer."""
MAX_SPEED_CODES: Final = (24, 20, 8)
"""The fastest pan, tilt and zoom."""
FULL_ZOOM: Final = 0x4000
# By the length of a position. Sony's BRC-X1000 gives the pan five digits, and its FR7 the tilt too.
_PAN_DIGITS: Final = {8: 4, 9: 5, 10: 5}


class ReplyKind(Enum):
    """What a reply says."""

    ACK = auto()
    COMPLETION = auto()
    ERROR = auto()
    RESET = auto()
    PAN_TILT = auto()
    ZOOM = auto()


class ViscaReply(NamedTuple):
    """`values` are positions, in the camera's own units."""

    kind: ReplyKind
    values: tuple[int, ...] = ()


def drive(pan: int, tilt: int) -> bytes:
    """Pan right and tilt up at these speed codes until told otherwise. 0 stops an axis."""
    horizontal = 2 if pan > 0 else 1 if pan < 0 else 3
    vertical = 1 if tilt > 0 else 2 if tilt < 0 else 3
    return bytes([0x81, 1, 6, 1, abs(pan) or 1, abs(tilt) or 1, horizontal, vertical]) + TERMINATOR


def zoom(code: int) -> bytes:
    """Zoom in at a speed from 1 to 8, or out at its negative. On the wire they are 0 to 7."""
    command = (0x20 if code > 0 else 0x30) + abs(code) - 1 if code else 0
    return bytes([0x81, 1, 4, 7, command]) + TERMINATOR


def is_inquiry(packet: bytes) -> bool:
    return packet[1] == 9


def socket_of(reply: bytes) -> int:
    """Which of the camera's two command buffers a reply is about."""
    return reply[1] & 15


def has_extended_position(packet: bytes) -> bool:
    """Whether it is a position with extra digits, whose units differ from model to model."""
    return _PAN_DIGITS.get(len(packet) - 3, 0) > 4


def parse(packet: bytes) -> ViscaReply | None:
    """A camera's packet, or None if it is of no use."""
    if packet == RESET:
        return ViscaReply(ReplyKind.RESET)
    if len(packet) < 3 or packet[0] != 0x90 or not packet.endswith(TERMINATOR):
        return None
    kind, body = packet[1] >> 4, packet[2:-1]
    if kind == 6:
        return ViscaReply(ReplyKind.ERROR)
    if kind in (4, 5) and not body:
        return ViscaReply(ReplyKind.ACK if kind == 4 else ReplyKind.COMPLETION)
    if kind != 5 or max(body) > 15:
        return None
    if len(body) == 4:
        return ViscaReply(ReplyKind.ZOOM, (_number(body),))
    if pan_digits := _PAN_DIGITS.get(len(body)):
        pan, tilt = _number(body[:pan_digits]), _number(body[pan_digits:])
        return ViscaReply(ReplyKind.PAN_TILT, (pan, tilt))
    return None


def _number(digits: bytes) -> int:
    """Signed, with one hexadecimal digit in each byte."""
    value = int(digits.hex()[1::2], 16)
    return value - (1 << 4 * len(digits)) if digits[0] > 7 else value
