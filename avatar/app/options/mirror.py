"""The options of `mien mirror`."""

import argparse
from typing import Any

from avatar.app.choices import BEHAVIOURS, MOST_EXAGGERATION
from avatar.app.options.common import add_character, add_force, add_perception, between, size
from perception.names import MOST_SMOOTHING


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a camera's number or name, a video, a stream URL, a photo, a take, demo, "
        "pattern, or osc for what --listen receives (default: the first camera)",
    )
    flag: dict[str, Any] = {"action": "store_true", "default": None}
    add("--rotate", type=int, choices=(0, 90, 180, 270), help="turn the source clockwise")
    add("--wait", **flag, help="wait for a camera or a stream that is not there yet")
    add("--loop", **flag, help="play a file again and again, even if it is sent or saved")
    add_character(parser)
    add("--size", type=size, metavar="WxH", help="default: 1280x720")
    add("--behaviour", choices=BEHAVIOURS, help="what the character does (default: mirror)")
    add(
        "--exaggeration",
        type=between(0, MOST_EXAGGERATION),
        metavar="X",
        help=f"how strongly the face is copied, from 0 to {MOST_EXAGGERATION} (default: 1)",
    )
    add("--voice", metavar="NAME|FILE", help="the companion's Piper voice, or its file or folder")
    add(
        "--osc",
        action="append",
        metavar="PROFILE[@HOST:PORT]",
        help="send readings as mien, vmc, faceosc or vrchat; "
        "--osc mien goes to 127.0.0.1:9400 (repeatable)",
    )
    add("--record", metavar="FILE", help="record what is shown, to .mp4, .mov, .mkv or .webm")
    add("--preferential", **flag, help="spend the recording's bits on the character's face")
    add("--webcam", **flag, help="show the picture to other programs as a virtual webcam")
    add(
        "--listen",
        nargs="?",
        const="9401",
        metavar="[HOST:]PORT",
        help="take OSC commands (default: port 9401, from this computer only)",
    )
    add("--take", metavar="FILE", help="save the readings, to .jsonl or .csv")
    add("--no-overlays", action="store_true", help="show the character alone")
    screen = parser.add_mutually_exclusive_group()
    for name, meaning in (
        ("fullscreen", "start in full screen"),
        ("headless", "open no window, and print the emotion codes"),
        ("windowed", "open a plain window, whatever the scene says"),
    ):
        screen.add_argument(
            f"--{name}", action="store_const", dest="screen", const=name, help=meaning
        )
    add("--display", type=between(1, 64, int), metavar="N", help="which display, from 1")
    add_perception(parser)
    # A scene's choices stand unless these are given.
    parser.set_defaults(tracker=None, classifier=None, valence=None, mouth=None)
    add(
        "--smoothing",
        type=between(0, MOST_SMOOTHING),
        metavar="X",
        help=f"from 0, raw, to {MOST_SMOOTHING}, very calm (default: 1)",
    )
    add("--log", metavar="FILE", help="also add all messages to this .log file, which rotates")
    add(
        "--watchdog",
        type=between(2, 3600),
        metavar="SECONDS",
        help="exit with an error if Mien hangs for this long",
    )
    add("--parent", type=between(1, 2**31, int), metavar="PID", help="stop when this process ends")
    add_force(parser)
