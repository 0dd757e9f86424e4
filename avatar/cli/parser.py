"""Parsing the command line, and saying in one line what is wrong with it."""

import argparse
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any, NoReturn

from avatar.cli.commands import COMMANDS
from avatar.errors import UsageError
from avatar.urls import is_url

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
