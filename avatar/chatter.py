"""What libraries write straight to standard error, and a user cannot act on."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2


@contextmanager
def without_lines(start: bytes) -> Iterator[None]:
    """Drop the lines that begin so. The rest, such as another thread's, follow the block."""
    with os.fdopen(os.dup(_STDERR), "wb") as real, tempfile.TemporaryFile() as held:
        os.dup2(held.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(real.fileno(), _STDERR)
            held.seek(0)
            real.writelines(line for line in held if not line.startswith(start))
