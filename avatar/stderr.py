"""What libraries write straight to standard error, and a user cannot act on."""

import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2
# Two threads at once would each put back what the other had put in place.
_redirecting = threading.RLock()


@contextmanager
def suppress_stderr_lines(start: bytes) -> Iterator[None]:
    """Drop the lines that begin so. The rest, such as another thread's, follow the block."""
    # A program started with no console has no standard error to redirect.
    if sys.__stderr__ is None:
        yield
        return
    with _redirecting, os.fdopen(os.dup(_STDERR), "wb") as real, tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(real.fileno(), _STDERR)
            held.seek(0)
            real.writelines(line for line in held if not line.startswith(start))
