"""The lifetime of one run: its stop event, what it has opened, its notices and its exit status."""

import logging
import threading
import time
from argparse import Namespace
from collections.abc import Callable, Collection, Iterable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import NamedTuple, Self

from avatar.errors import MienError
from avatar.files import OutputFile, claim_output
from avatar.runtime.stopping import stopping_on_signals
from avatar.urls import redacted

log = logging.getLogger(__name__)


class Notice(NamedTuple):
    """A message for the operator, and when it was given, by `time.perf_counter`."""

    text: str
    time: float


class Notices:
    """The `latest` notice, and the last that was an error. Any thread may add one."""

    def __init__(self) -> None:
        self.latest: Notice | None = None
        self.last_error: Notice | None = None

    def info(self, text: str) -> None:
        """Show a message for a moment."""
        self.latest = Notice(redacted(text), time.perf_counter())

    def error(self, error: MienError) -> None:
        """Log and show an error that the run outlives."""
        text = " ".join(str(error).splitlines())
        log.error("%s", text)
        self.latest = self.last_error = Notice(redacted(text), time.perf_counter())


class Session(ExitStack):
    """An exit stack, which closes the parts of a run in reverse. Setting `stop` ends the run.

    `signals` says how Ctrl-C and its kin do that. `failed` is set by an output that lost data.
    """

    def __init__(
        self,
        options: Namespace,
        signals: Callable[[threading.Event], AbstractContextManager[None]] = stopping_on_signals,
    ) -> None:
        super().__init__()
        self.options, self._signals = options, signals
        self.stop, self.notices = threading.Event(), Notices()
        self.files: list[OutputFile] = []
        self.failed = False

    def __enter__(self) -> Self:
        self.enter_context(self._signals(self.stop))
        return self

    @property
    def status(self) -> int:
        """The exit status, once it is closed: 1 if any output was cut short."""
        return int(self.failed or any(file.failed for file in self.files))

    def claim(
        self, name: str, suffixes: Collection[str], inputs: Iterable[str | Path]
    ) -> OutputFile:
        """Claim an output file until the run ends, as `claim_output` does."""
        file = claim_output(name, suffixes, force=self.options.force, inputs=inputs)
        self.files.append(self.enter_context(file))
        return file

    def check_complete(self, *, endless: bool, converting: bool = False) -> None:
        """Raise if a stop has cut the work short, so that no earlier file is replaced by a part.

        Stopping is how a run on an `endless` source ends well. When a run is `converting` one
        file to another, a part is a failure even if it replaces nothing.
        """
        replacing = any(file.replaces for file in self.files)
        if self.stop.is_set() and not endless and (converting or replacing):
            raise MienError("interrupted")
