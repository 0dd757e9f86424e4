"""Model a character and write it out: `python -m workshop.characters NAME [FILE]`."""

import argparse
from pathlib import Path
from typing import Final

from avatar.resources import ASSETS
from workshop.characters.kit.export import write_glb
from workshop.characters.maxine import figure as maxine
from workshop.characters.walter import figure as walter

CHARACTERS: Final = {"maxine": maxine, "walter": walter}


def build_character(name: str, path: Path) -> None:
    """Write one of the cast as a GLB."""
    write_glb(path, CHARACTERS[name].pieces(), CHARACTERS[name].RIG)


def main() -> None:
    """Write the character that the command line names, by default over the one that ships."""
    parser = argparse.ArgumentParser(prog="python -m workshop.characters")
    parser.add_argument("name", choices=CHARACTERS)
    parser.add_argument("file", nargs="?", type=Path)
    call = parser.parse_args()
    path = call.file or ASSETS / "characters" / f"{call.name}.glb"
    build_character(call.name, path)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB)")


if __name__ == "__main__":
    main()
