"""OSC 1.0 packets: encoding messages and bundles, and parsing untrusted datagrams. No I/O.

Encoding is done here because python-osc's builders make each message afresh and parse it again.
They take 1.05 ms for the 75 numeric messages of one face, and a `MessageTemplate` takes 0.004 ms
(`python -m benchmarks.osc`). They also put no limit on a bundle's size. Type tags are stated, never
inferred from values. Everything is sent in flat bundles, so an encoded message starts with its
length, as a bundle element does, and messages can be concatenated.

Parsing uses python-osc, which trusts its input, so it gets only single messages whose type tags
have been checked. Its `OscBundle` loops for ever at a negative size, recurses without limit and
logs what it skips, and its `OscPacket` reorders messages by their time tags.
"""

import re
import struct
from collections.abc import Iterable, Sequence
from typing import Final

from pythonosc.osc_message import OscMessage, ParseError

MAX_DATAGRAM_BYTES: Final = 1200
"""Larger ones are dropped or cut by common receivers."""

_BUNDLE: Final = b"#bundle\0"
# The time tag 1 means "at once".
_BUNDLE_HEADER = _BUNDLE + struct.pack(">Q", 1)
_MAX_PAYLOAD = MAX_DATAGRAM_BYTES - len(_BUNDLE_HEADER)


def message(address: str, tags: str, *values: float | str) -> bytes:
    """One message. `tags` has a letter a value: `i` int32, `f` float32, `s` string.

    `T` and `F`, for true and false, take no value and come last.
    """
    arguments = (
        _encode_string(str(value)) if tag == "s" else struct.pack(f">{tag}", value)
        for tag, value in zip(tags.rstrip("TF"), values, strict=True)
    )
    content = b"".join((_encode_string(address), _encode_string(f",{tags}"), *arguments))
    return len(content).to_bytes(4) + content


class MessageTemplate:
    """Messages of which only the numbers change: encoded once, then filled by one `struct.pack`.

    Each is given as an address, its type tags, and any leading string arguments.
    """

    def __init__(self, messages: Iterable[tuple[str, ...]]) -> None:
        self._constants: list[bytes | float] = []
        cuts, layout, length, constant = [0], ">", 0, b""
        for address, tags, *strings in messages:
            numbers = tags[len(strings) :]
            blank = message(address, tags, *strings, *[0] * len(numbers))
            if length + len(blank) - cuts[-1] > _MAX_PAYLOAD:
                cuts.append(length)
            length += len(blank)
            constant += blank[: len(blank) - 4 * len(numbers)]
            for tag in numbers:
                layout += f"{len(constant)}s{tag}"
                self._constants += (constant, 0)
                constant = b""
        self._constants.append(constant)
        self._pack = struct.Struct(f"{layout}{len(constant)}s").pack
        self._chunks = list(map(slice, cuts, [*cuts[1:], length], strict=True))

    def fill(self, numbers: Sequence[float]) -> list[bytes]:
        """The messages with these numbers, in chunks that each fit a datagram."""
        arguments = self._constants.copy()
        arguments[1::2] = numbers
        packed = self._pack(*arguments)
        return [packed[chunk] for chunk in self._chunks]


def datagrams(chunks: Iterable[bytes]) -> list[bytes]:
    """Messages, or chunks of them, in order, in flat bundles within the size limit."""
    bundles: list[bytes] = []
    for chunk in filter(None, chunks):
        if bundles and len(bundles[-1]) + len(chunk) <= MAX_DATAGRAM_BYTES:
            bundles[-1] += chunk
        else:
            bundles.append(_BUNDLE_HEADER + chunk)
    return bundles


def _encode_string(text: str) -> bytes:
    content = text.encode()
    return content + bytes(4 - len(content) % 4)


Atom = int | float | str
ParsedMessage = tuple[str, tuple[Atom, ...]]

MAX_INPUT_BYTES: Final = 16384
"""Other programs' bundles may be larger than Mien's."""

_MAX_NESTING = 4
# Early senders leave the tags out of a message with no values.
_TAGS = re.compile(rb",[ifhdsSTFNI]{0,511}(?=\0)|\Z")
# python-osc would log a symbol or an impulse and skip it, and so misread the values that follow.
_KNOWN_TAGS = bytes.maketrans(b"SI", b"sN")
_NUMBER_SIZES = bytes.maketrans(b"ifhd,sTFN", bytes([4, 4, 8, 8, 0, 0, 0, 0, 0]))


def parse_packet(packet: bytes, depth: int = 0) -> list[ParsedMessage]:
    """The messages in order, or `ValueError`. Time tags are ignored: nothing is scheduled."""
    if len(packet) % 4 or len(packet) > MAX_INPUT_BYTES or depth > _MAX_NESTING:
        raise ValueError("not a packet of a size that is read")
    if not packet.startswith(_BUNDLE):
        return [_parse_message(packet)]
    messages: list[ParsedMessage] = []
    start = len(_BUNDLE) + 8
    while start < len(packet):
        end = start + 4 + int.from_bytes(packet[start : start + 4])
        messages += parse_packet(packet[start + 4 : end], depth + 1)
        start = end
    if start > len(packet):
        raise ValueError("a bundle is cut short")
    return messages


def _parse_message(packet: bytes) -> ParsedMessage:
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
    if b"f" in tags and _padded(found.end()) + _payload_size(tags, values) > len(packet):
        raise ValueError("a value is missing")
    return parsed.address, values


def _payload_size(tags: bytes, values: tuple[Atom, ...]) -> int:
    texts = [_padded(len(each.encode())) for each in values if isinstance(each, str)]
    return sum(texts) + sum(tags.translate(_NUMBER_SIZES))


def _padded(end: int) -> int:
    """Where the next field starts, after a string that ends at `end`."""
    return end + 4 - end % 4


def as_int(value: Atom, low: int = 0, high: int = 2**31 - 1) -> int:
    """The value as an integer, which the art tools send as a float, or `ValueError`."""
    if isinstance(value, str) or not low <= value <= high or value != int(value):
        raise ValueError(f"not a whole number from {low} to {high}")
    return int(value)
