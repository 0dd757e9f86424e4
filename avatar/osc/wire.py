"""OSC 1.0 as bytes.

Tags are stated and never guessed from values. The part of a message that does not change is
encoded once, since a frame has dozens of messages.
"""

import struct
from collections.abc import Iterable
from functools import cache
from typing import Final

LARGEST_DATAGRAM: Final = 1200
"""Bytes. Larger ones are dropped or cut by common receivers."""

# The time tag 1 means "at once".
_BUNDLE = b"#bundle\0" + struct.pack(">Q", 1)


def message(address: str, tags: str, *values: float | str) -> bytes:
    """One message. `tags` has a letter a value: `i` int32, `f` float32, `s` string."""
    head, numbers = _layout(address, tags)
    if numbers:
        return head + numbers.pack(*values)
    return head + b"".join(
        _string(str(value)) if tag == "s" else struct.pack(f">{tag}", value)
        for tag, value in zip(tags, values, strict=True)
    )


def datagrams(messages: Iterable[bytes]) -> list[bytes]:
    """The messages in order, in as few flat bundles as the size limit allows."""
    bundles: list[bytearray] = []
    for each in messages:
        if not bundles or len(bundles[-1]) + 4 + len(each) > LARGEST_DATAGRAM:
            bundles.append(bytearray(_BUNDLE))
        bundles[-1] += len(each).to_bytes(4) + each
    return [bytes(bundle) for bundle in bundles]


@cache
def _layout(address: str, tags: str) -> tuple[bytes, struct.Struct | None]:
    return _string(address) + _string(f",{tags}"), None if "s" in tags else struct.Struct(
        f">{tags}"
    )


def _string(text: str) -> bytes:
    content = text.encode()
    return content + bytes(4 - len(content) % 4)
