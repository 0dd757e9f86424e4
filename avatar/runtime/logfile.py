"""A log file that cannot fill the disk."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from logging.handlers import RotatingFileHandler
from pathlib import Path

from avatar.errors import MienError, wrap_os_errors
from avatar.files import claim_output, expand_date_codes, has_date_codes
from avatar.urls import redacted

log = logging.getLogger(__name__)

_MAX_BYTES, _BACKUPS = 1_000_000, 4


class _RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redacted(super().format(record))


@contextmanager
def logging_to(name: str | None) -> Iterator[None]:
    """In the block, whatever Mien says is also added to this file, with the time."""
    if name is None:
        yield
        return
    # Two runs that shared a log would rotate it from under each other.
    with claim_output(name, [".log"], force=True, numbering=True) as output:
        output.remark = None
        if not has_date_codes(name) and output.path != expand_date_codes(name, datetime.now()):
            log.warning("%s: another run is writing it, so this one's log is %s", name, output.path)
        with _appending(output.path):
            yield


@contextmanager
def _appending(path: Path) -> Iterator[None]:
    with wrap_os_errors(path, "cannot be written"):
        handler = RotatingFileHandler(
            path, maxBytes=_MAX_BYTES, backupCount=_BACKUPS, encoding="utf-8", errors="replace"
        )
    handler.setFormatter(_RedactingFormatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    # A full disk must not bury the standard error in tracebacks.
    logging.raiseExceptions = False

    def write(message: str) -> None:
        handler.handle(logging.makeLogRecord({"msg": message}))

    with closing(handler):
        logging.root.addHandler(handler)
        write("started")
        ending = "stopped"
        try:
            yield
        except Exception as error:
            ending = f"failed: {error if isinstance(error, MienError) else traceback.format_exc()}"
            raise
        finally:
            write(ending)
            logging.root.removeHandler(handler)
