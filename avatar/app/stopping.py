"""Stopping between frames, so that every output is finished properly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """In the block, Ctrl-C, SIGTERM or a closed terminal sets `stop` and interrupts nothing."""
    numbers = [getattr(signal, name) for name in _NAMES if hasattr(signal, name)]
    # `nohup` has asked that a closed terminal be ignored.
    heeded = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: stop.set()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
