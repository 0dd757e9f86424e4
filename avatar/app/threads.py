"""Perceiving on a thread of its own, while the main one draws."""

import sys
import threading
from collections.abc import Generator
from contextlib import ExitStack
from typing import Final

from avatar.concurrency import BoundedQueue

BACKLOG: Final = 150
"""How many frames a recording may be behind before the file that is playing waits for it."""


def posted[T](
    values: Generator[T],
    stop: threading.Event,
    stack: ExitStack,
    *,
    lossless: bool = False,
    capacity: int = 1,
) -> BoundedQueue[T]:
    """A mailbox that is filled with `values` until `stack` closes, which sets `stop`."""
    # By default a thread waits 5 ms for its turn, each time it comes back from a library.
    sys.setswitchinterval(0.001)
    mailbox: BoundedQueue[T] = BoundedQueue(lossless=lossless, capacity=capacity)
    stack.callback(mailbox.fill(values).join)
    stack.callback(mailbox.close)
    stack.callback(stop.set)
    return mailbox
