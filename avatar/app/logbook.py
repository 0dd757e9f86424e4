"""A log file that cannot fill the disk."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from logging.handlers import RotatingFileHandler

from avatar.errors import MienError, blaming
from avatar.files import plan_output

_BYTES, _OLDER = 1_000_000, 4


@contextmanager
def logging_to(name: str | None) -> Iterator[None]:
    """In the block, whatever Mien says is also added to this file, with the time."""
    if name is None:
        yield
        return
    path = plan_output(name, [".log"], force=True)
    with blaming(path, "cannot be written"):
        handler = RotatingFileHandler(
            path, maxBytes=_BYTES, backupCount=_OLDER, encoding="utf-8", errors="replace"
        )
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    # A full disk must not bury the standard error in tracebacks.
    logging.raiseExceptions = False

    def note(words: str) -> None:
        handler.handle(logging.makeLogRecord({"msg": words}))

    with closing(handler):
        logging.root.addHandler(handler)
        note("started")
        ending = "stopped"
        try:
            yield
        except Exception as error:
            ending = f"failed: {error if isinstance(error, MienError) else traceback.format_exc()}"
            raise
        finally:
            note(ending)
            logging.root.removeHandler(handler)
