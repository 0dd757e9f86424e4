"""Filtering what native libraries write straight to file descriptor 2."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2
# Without it, two threads would each restore the other's redirection.
_redirect_lock = threading.RLock()


@contextmanager
def suppress_stderr_lines(prefix: bytes) -> Iterator[None]:
    """Drop lines that start with `prefix`. The others, from any thread, appear after the block."""
    # A program started with no console has no standard error to redirect.
    if sys.__stderr__ is None:
        yield
        return
    with (
        _redirect_lock,
        os.fdopen(os.dup(_STDERR), "wb") as real,
        tempfile.TemporaryFile() as captured,
    ):
        os.dup2(captured.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(real.fileno(), _STDERR)
            captured.seek(0)
            real.writelines(line for line in captured if not line.startswith(prefix))
