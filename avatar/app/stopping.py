"""Stopping between frames, so that every output is finished properly."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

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
