"""Model Walter and write him out: `python -m workshop.characters.walter [FILE]`."""

import argparse
from pathlib import Path

from avatar.resources import ASSETS
from workshop.characters.kit.export import write_glb
from workshop.characters.walter.figure import SPINE, pieces

parser = argparse.ArgumentParser(prog="python -m workshop.characters.walter")
parser.add_argument("file", nargs="?", type=Path, default=ASSETS / "characters" / "walter.glb")
path = parser.parse_args().file
write_glb(path, pieces(), SPINE)
print(f"Wrote {path} ({path.stat().st_size / 1e6:.2f} MB)")
