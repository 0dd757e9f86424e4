"""Build a character and write it as a GLB: `python -m workshop.characters NAME [FILE]`."""

import argparse
from pathlib import Path
from typing import Final

from avatar.resources import ASSETS
from workshop.characters import maxine, walter
from workshop.characters.modelling.export import write_glb

CHARACTERS: Final = {"maxine": maxine, "walter": walter}


def build_character(name: str, path: Path) -> None:
    """Build one of CHARACTERS, and write it as a GLB."""
    write_glb(path, CHARACTERS[name].parts(), CHARACTERS[name].RIG)


def main() -> None:
    """Write the character that the command line names, by default over the one that ships."""
    parser = argparse.ArgumentParser(prog="python -m workshop.characters")
    parser.add_argument("name", choices=CHARACTERS)
    parser.add_argument("file", nargs="?", type=Path)
    options = parser.parse_args()
    path = options.file or ASSETS / "characters" / f"{options.name}.glb"
    build_character(options.name, path)
    print(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB)")


if __name__ == "__main__":
    main()
