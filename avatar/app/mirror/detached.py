"""An output that may hang, kept from holding up the others."""

from collections.abc import Callable
from functools import partial
from typing import Final, Protocol

from avatar.concurrency import Job, Worker
from avatar.errors import MienError
from perception.reading import Reading

_MOST_WAITING: Final = 300


class Output(Protocol):
    """Whatever wants every reading."""

    def write(self, reading: Reading) -> None: ...


class Detached:
    """Writes to `output` on a thread of its own, and drops readings when that falls far behind.

    Each kind of fault goes to `complain` once. An output that fails is given no more.
    """

    def __init__(self, name: object, output: Output, complain: Callable[[MienError], None]) -> None:
        self._name, self._output, self._complain = name, output, complain
        self._worker = Worker(
            name, lambda: None, live=True, capacity=_MOST_WAITING, unit="readings"
        )

    def write(self, reading: Reading) -> None:
        """It never waits."""
        behind = self._worker.dropped
        self._survive(partial(self._worker.submit, partial(self._output.write, reading)))
        if self._worker.dropped and not behind:
            self._complain(MienError(f"{self._name}: is not keeping up, so readings are dropped"))

    def close(self) -> None:
        """Write what is waiting, unless that takes too long."""
        self._survive(self._worker.close)

    def _survive(self, act: Job) -> None:
        try:
            act()
        except MienError as error:
            self._complain(error)
