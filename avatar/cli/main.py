"""The `mien` command: it runs a subcommand, and tells a failure in one line."""

import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from avatar.cli.commands import COMMANDS
from avatar.cli.parser import parse_arguments
from avatar.errors import MienError
from avatar.runtime.startup import guarded_imports, loading
from avatar.sources import READER_THREAD
from avatar.urls import redact_standard_streams, register_secrets

log = logging.getLogger(__name__)

# Libraries read these when they load. Their thread pools spin between frames, and at Mien's
# sizes they cost more than they save.
_LIBRARY_SETTINGS = {
    "OPENBLAS_NUM_THREADS": "1",
    "OPENCV_FOR_THREADS_NUM": "1",
    "OPENCV_LOG_LEVEL": "SILENT",
    "PYGAME_HIDE_SUPPORT_PROMPT": "1",
    "SDL_VIDEO_X11_WMCLASS": "mien",
}


def configure_libraries() -> None:
    """Call it before NumPy, OpenCV or pygame is imported. The user's own settings stand."""
    for name, value in _LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run Mien. The status is 0 for success, 2 for a wrong call and 1 for any other failure."""
    configure_libraries()
    arguments = sys.argv[1:] if arguments is None else arguments
    register_secrets(arguments)
    redact_standard_streams()
    logging.basicConfig(format="mien: %(message)s")
    logging.getLogger("avatar").setLevel(logging.INFO)
    # Pillow logs what it also raises.
    logging.getLogger("PIL").setLevel(logging.CRITICAL)
    try:
        options = parse_arguments(arguments)
        # Each command loads only its own libraries, and `--help` none.
        with guarded_imports():
            with loading():
                command = import_module(f"avatar.{COMMANDS[options.command].module}")
            status: int = command.run(options)
    except MienError as error:
        log.error("%s", " ".join(str(error).splitlines()))
        return error.status
    except KeyboardInterrupt:
        log.error("interrupted")
        return 1
    return status


def launch() -> NoReturn:
    """The program: `main`, and then the end of the process."""
    status = main()
    if any(thread.name == READER_THREAD for thread in threading.enumerate()):
        # A read that hangs keeps calling back into Python, and crashes once that has shut down.
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with suppress(OSError):
                stream.flush()
        os._exit(status)
    sys.exit(status)
