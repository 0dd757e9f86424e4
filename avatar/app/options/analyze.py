"""The options of `mien analyze`."""

import argparse

from avatar.app.options.common import add_force, add_perception


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="a photo, a video, a take, a folder of photos, a pattern such as *.jpg, or demo",
    )
    add(
        "-o",
        "--output",
        required=True,
        metavar="OUT",
        help="a take (.jsonl), a table (.csv) or an animated character (.glb)",
    )
    add("--avatar", metavar="NAME|FILE", help="for a .glb: walter, maxine, or a VRM or glTF file")
    add_perception(parser)
    add_force(parser)
