"""From a datagram that anyone may have sent to its OSC messages."""

import struct
from typing import Final

from avatar.osc.wire import BUNDLE

Atom = int | float | str
Message = tuple[str, tuple[Atom, ...]]

LARGEST_INPUT: Final = 16384
"""Bytes. Other programs' bundles may be larger than Mien's."""

_DEEPEST = 4
_MOST_VALUES = 512
_NUMBERS = {tag: struct.Struct(f">{form}") for tag, form in zip("ifhd", "ifqd", strict=True)}
_TRUTHS = {"T": 1, "F": 0}
_NOTHINGS = "NI"


def parse_packet(packet: bytes, depth: int = 0) -> list[Message]:
    """The messages in order, or `ValueError`. Time tags are ignored: all is done at once."""
    if len(packet) % 4 or len(packet) > LARGEST_INPUT or depth > _DEEPEST:
        raise ValueError("not a packet of a size that is read")
    if not packet.startswith(BUNDLE):
        return [_message(packet)]
    messages: list[Message] = []
    start = len(BUNDLE) + 8
    while start < len(packet):
        end = start + 4 + int.from_bytes(packet[start : start + 4])
        messages += parse_packet(packet[start + 4 : end], depth + 1)
        start = end
    if start > len(packet):
        raise ValueError("a bundle is cut short")
    return messages


def _message(packet: bytes) -> Message:
    address, start = _string(packet, 0)
    # Early senders leave the tags out of a message with no values.
    tags, start = _string(packet, start) if start < len(packet) else (",", start)
    if address[:1] != "/" or tags[:1] != "," or len(tags) > _MOST_VALUES:
        raise ValueError("not a message")
    values: list[Atom] = []
    for tag in tags[1:]:
        if (number := _NUMBERS.get(tag)) and start + number.size <= len(packet):
            values += number.unpack_from(packet, start)
            start += number.size
        elif tag in "sS":
            text, start = _string(packet, start)
            values.append(text)
        elif tag in _TRUTHS:
            values.append(_TRUTHS[tag])
        elif tag not in _NOTHINGS:
            raise ValueError("a value is missing, or of a type that is not read")
    return address, tuple(values)


def _string(packet: bytes, start: int) -> tuple[str, int]:
    end = packet.index(0, start)
    return packet[start:end].decode(), end + 4 - end % 4


def whole(value: Atom, least: int = 0, most: int = 2**31 - 1) -> int:
    """The value as an integer, which the art tools send as a float, or `ValueError`."""
    if isinstance(value, str) or not least <= value <= most or value != int(value):
        raise ValueError(f"not a whole number from {least} to {most}")
    return int(value)
