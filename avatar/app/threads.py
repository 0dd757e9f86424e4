"""Perceiving on a thread of its own, while the main one draws."""

import sys
import threading
from collections.abc import Generator
from contextlib import ExitStack
from typing import TypeVar

from avatar.mailbox import Mailbox

T = TypeVar("T")


def posted(
    values: Generator[T], stop: threading.Event, stack: ExitStack, *, lossless: bool = False
) -> Mailbox[T]:
    """A mailbox that is filled with `values` until `stack` closes, which sets `stop`."""
    # By default a thread waits 5 ms for its turn, each time it comes back from a library.
    sys.setswitchinterval(0.001)
    mailbox: Mailbox[T] = Mailbox(lossless=lossless)
    stack.callback(mailbox.fill(values).join)
    stack.callback(mailbox.close)
    stack.callback(stop.set)
    return mailbox
