"""Stopping between frames, so that every output is finished properly."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_GLANCE = 0.25


def stop_with_process(pid: int, stop: threading.Event) -> None:
    """Set `stop` when another program ends, however that happens."""
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if stop.wait(_GLANCE):
                    return
        stop.set()

    threading.Thread(target=watch, daemon=True).start()


def stopping_on_signals(stop: threading.Event) -> AbstractContextManager[None]:
    """In the block, Ctrl-C, SIGTERM or a closed terminal sets `stop` and interrupts nothing."""
    return _answering(_NAMES, stop.set)


def exiting_on_signals(stop: threading.Event) -> AbstractContextManager[None]:
    """While a run is starting, SIGTERM unwinds it as Ctrl-C does, but is no failure."""

    def leave() -> None:
        # A library that is loading may swallow the exception.
        stop.set()
        sys.exit()

    return _answering(_NAMES[1:], leave)


@contextmanager
def _answering(names: Sequence[str], answer: Callable[[], None]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # `nohup` has asked that a closed terminal be ignored.
    heeded = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: answer()) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
