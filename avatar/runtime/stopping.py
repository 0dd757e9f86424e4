"""Stopping between frames, so that every output is finished properly."""

import _thread
import atexit
import logging
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from pathlib import Path

log = logging.getLogger(__name__)

_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_POLL_PERIOD = 0.1
_FINISH_TIMEOUT = 60.0
"""Seconds. A game that has ended cannot kill a Mien that hangs, and it would keep the camera."""


def stop_with_process(pid: int, stop: threading.Event) -> None:
    """Set `stop` when another program ends, however that happens."""
    import psutil

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                if stop.wait(_POLL_PERIOD):
                    return
        stop.set()
        _exit_if_hung()

    threading.Thread(target=watch, daemon=True).start()


def stopping_on_signals(stop: threading.Event) -> AbstractContextManager[None]:
    """In the block, Ctrl-C, SIGTERM or a closed terminal sets `stop` and interrupts nothing.

    Windows has no SIGTERM to send. The file that MIEN_STOP_FILE names stands for it on every
    system, as do a closed console, a logoff and a shutdown on Windows.
    """
    return _handling(_SIGNALS, stop.set)


def exiting_on_signals(stop: threading.Event) -> AbstractContextManager[None]:
    """While a run is starting, SIGTERM unwinds it as Ctrl-C does, but is no failure."""

    def exit_now() -> None:
        # A library that is loading may swallow the exception.
        stop.set()
        sys.exit()

    return _handling(_SIGNALS[1:], exit_now)


@contextmanager
def _handling(names: Sequence[str], on_signal: Callable[[], None]) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # `nohup` has asked that a closed terminal be ignored.
    handled = [n for n in numbers if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: on_signal()) for number in handled}
    try:
        _listen_for_other_requests()
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@cache
def _listen_for_other_requests() -> None:
    if path := os.environ.get("MIEN_STOP_FILE"):
        threading.Thread(target=_watch_stop_file, args=[Path(path)], daemon=True).start()
        atexit.register(_remove_stop_file, Path(path))
    if sys.platform == "win32":
        from avatar.runtime.windows_shutdown import delay_shutdown

        delay_shutdown(_request_stop)


def _watch_stop_file(path: Path) -> None:
    # Unlike Path's, this test does not raise for a folder that may not be read.
    while not (os.path.exists(path) and _request_stop()):  # noqa: PTH110
        time.sleep(_POLL_PERIOD)
    _exit_if_hung()


def _remove_stop_file(path: Path) -> None:
    """The game that made it may have ended. One with anything in it may be somebody's work."""
    with suppress(OSError):
        if path.is_file() and not path.stat().st_size:
            path.unlink()


def _is_handled() -> bool:
    return callable(signal.getsignal(signal.SIGTERM))


def _request_stop() -> bool:
    """From any thread, do as SIGTERM would. It is false if no run is there to hear it."""
    if handled := _is_handled():
        _thread.interrupt_main(signal.SIGTERM)
    return handled


def _exit_if_hung() -> None:
    time.sleep(_FINISH_TIMEOUT)
    if _is_handled():
        log.error("did not finish within %g s of being stopped, and gave up", _FINISH_TIMEOUT)
        os._exit(1)
