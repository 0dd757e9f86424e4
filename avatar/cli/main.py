"""The `mien` command: it runs a subcommand, and tells a failure in one line."""

import argparse
import logging
import os
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches
from importlib import import_module
from typing import Any, NoReturn

from avatar.cli.commands import COMMANDS
from avatar.errors import MienError, UsageError
from avatar.runtime.startup import guarded_imports, loading
from avatar.sources import READER_THREAD
from avatar.urls import is_url, redact_standard_streams, register_secrets

_PATTERNS = "An output's name can hold a date and time, as in mirror-%Y%m%d-%H%M%S.mp4."


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would break when an option is added.
        super().__init__(allow_abbrev=False, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> NoReturn:
        from importlib.metadata import version

        print("mien", version("mien"))
        parser.exit()


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """The options, with the subcommand's name in `command`. With none named, it is the mirror."""
    parser = _Parser(
        prog="mien",
        description="A character makes your face, and your expression goes out over OSC.",
        epilog="With no command, mien runs the mirror. Try: mien mirror demo",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (_, add_options, summary) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=_PATTERNS)
        add_options(command)
    # A URL is often pasted with a space.
    arguments = [each.strip() if is_url(each.strip()) else each for each in arguments]
    first = arguments[0] if arguments else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        arguments = ["mirror", *arguments]
    elif not first.startswith("-") and first not in COMMANDS:
        near = get_close_matches(first, COMMANDS, 1, cutoff=0.75)
        advice = f"try {near[0]}" if near else "a source goes after one, as in: mien mirror demo"
        parser.error(f"{first!r} is not a command; {advice}")
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        # The top parser would point to its own help, which lists no command's options.
        commands.choices[options.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    return options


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
