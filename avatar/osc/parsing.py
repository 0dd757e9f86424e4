"""From a datagram that anyone may have sent to its OSC messages, which python-osc parses.

python-osc trusts its input, so it is handed only single messages whose tags have been checked. Its
`OscBundle` loops for ever at a negative size, recurses without limit and logs what it skips, and
its `OscPacket` reorders messages by their time tags.
"""

import re
from typing import Final

from pythonosc.osc_message import OscMessage, ParseError

from avatar.osc.wire import BUNDLE

Atom = int | float | str
Message = tuple[str, tuple[Atom, ...]]

LARGEST_INPUT: Final = 16384
"""Bytes. Other programs' bundles may be larger than Mien's."""

_DEEPEST = 4
# Early senders leave the tags out of a message with no values.
_TAGS = re.compile(rb",[ifhdsSTFNI]{0,511}(?=\0)|\Z")
# python-osc would log a symbol or an impulse and skip it, and so misread the values that follow.
_KNOWN_TAGS = bytes.maketrans(b"SI", b"sN")
_NUMBER_SIZES = bytes.maketrans(b"ifhd,sTFN", bytes([4, 4, 8, 8, 0, 0, 0, 0, 0]))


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
    start = _padded(packet.index(0))
    if not packet.startswith(b"/") or not (found := _TAGS.match(packet, start)):
        raise ValueError("not a message, or one with values of a type that is not read")
    tags = found[0].translate(_KNOWN_TAGS)
    try:
        parsed = OscMessage(packet[:start] + tags + packet[found.end() :])
    except ParseError as error:
        raise ValueError("a value is missing") from error
    values = tuple([each for each in parsed if each is not None])
    # python-osc makes up a last float that is missing.
    if b"f" in tags and _padded(found.end()) + _size(tags, values) > len(packet):
        raise ValueError("a value is missing")
    return parsed.address, values


def _size(tags: bytes, values: tuple[Atom, ...]) -> int:
    texts = [_padded(len(each.encode())) for each in values if isinstance(each, str)]
    return sum(texts) + sum(tags.translate(_NUMBER_SIZES))


def _padded(end: int) -> int:
    """Where the next field starts, after a string that ends at `end`."""
    return end + 4 - end % 4


def whole(value: Atom, least: int = 0, most: int = 2**31 - 1) -> int:
    """The value as an integer, which the art tools send as a float, or `ValueError`."""
    if isinstance(value, str) or not least <= value <= most or value != int(value):
        raise ValueError(f"not a whole number from {least} to {most}")
    return int(value)
