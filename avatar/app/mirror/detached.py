"""An output that may hang, kept from holding up the others."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Final, Protocol

from avatar.errors import MienError
from perception.reading import Reading

_MOST_WAITING: Final = 300
_PATIENCE: Final = 3.0


class Output(Protocol):
    """Whatever wants every reading. It is finished as a `with` block is."""

    def write(self, reading: Reading) -> None: ...

    def __exit__(self, fault: type[BaseException] | None, /, *_: object) -> None: ...


class Detached:
    """Writes to `output` on a thread of its own, and drops readings when that falls far behind.

    Each kind of fault goes to `complain` once. An output that fails is given no more.
    """

    def __init__(self, name: object, output: Output, complain: Callable[[MienError], None]) -> None:
        self._name, self._output, self._complain = name, output, complain
        self._waiting: queue.SimpleQueue[Reading | None] = queue.SimpleQueue()
        self._behind = False
        self._fault: type[BaseException] | None = None
        self._thread = threading.Thread(target=self._write_all, daemon=True)
        self._thread.start()

    def write(self, reading: Reading) -> None:
        """It never waits."""
        if self._waiting.qsize() < _MOST_WAITING:
            self._waiting.put(reading)
        elif not self._behind and self._thread.is_alive():
            self._behind = True
            self._complain(MienError(f"{self._name}: is not keeping up, so readings are dropped"))

    def __exit__(self, fault: type[BaseException] | None, /, *_: object) -> None:
        """Write what is waiting, unless that takes too long."""
        self._fault = fault
        self._waiting.put(None)
        self._thread.join(_PATIENCE)
        if self._thread.is_alive():
            self._complain(MienError(f"{self._name}: has hung, and is left unfinished"))

    def _write_all(self) -> None:
        try:
            for reading in iter(self._waiting.get, None):
                self._output.write(reading)
            self._output.__exit__(self._fault)
        except MienError as error:
            self._complain(error)
            with suppress(MienError):
                self._output.__exit__(MienError)
