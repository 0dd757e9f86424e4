"""The commands and their options. Nothing heavy is imported here, so that help is instant."""

import argparse
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from typing import Any, NoReturn

from avatar.errors import UsageError
from avatar.urls import is_url

_COMMANDS = {
    "mirror": "show a character that copies the face in a camera or a video",
    "analyze": "read photos or videos into a take, a table or an animation",
    "portrait": "draw one picture of a character",
    "teach": "learn one person's expressions, in the window or from pictures",
    "evaluate": "score a classifier on labelled pictures",
    "export": "write the Godot, Unity or Pure Data example to a folder",
    "encode": "compress a video or a photo, spending the bits on faces",
    "cameraman": "keep faces framed, by cropping or with a PTZ camera",
    "window": "turn the screen into a window that you look through",
    "doctor": "check this computer's cameras, OpenGL, ports and speed",
}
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
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=_PATTERNS)
        import_module(f"avatar.app.options.{name}").add_options(command)
    # A URL is often pasted with a space.
    arguments = [each.strip() if is_url(each.strip()) else each for each in arguments]
    first = arguments[0] if arguments else "-"
    if first.startswith("-") and first not in ("-h", "--help", "--version"):
        arguments = ["mirror", *arguments]
    elif not first.startswith("-") and first not in _COMMANDS:
        near = get_close_matches(first, _COMMANDS, 1, cutoff=0.75)
        advice = f"try {near[0]}" if near else "a source goes after one, as in: mien mirror demo"
        parser.error(f"{first!r} is not a command; {advice}")
    options, unknown = parser.parse_known_args(arguments)
    if unknown:
        # The top parser would point to its own help, which lists no command's options.
        commands.choices[options.command].error(f"unrecognized arguments: {' '.join(unknown)}")
    return options
