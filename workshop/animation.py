"""Make the README's animation from the demo: `python -m workshop.animation`."""

import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from avatar.sources.video import read_video
from workshop.data import ROOT

_SIZE = (640, 360)
_FIRST, _LAST, _EVERY = 24, 712, 4
"""Frames of the demo, which has 30 a second."""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        recording = Path(folder, "mirror.mp4")
        command = ["mirror", "demo", "--hands", "--headless", "--record", str(recording)]
        subprocess.run([sys.executable, "-m", "avatar", *command], check=True)
        first, *others = (
            Image.fromarray(frame.image[..., ::-1]).resize(_SIZE, Image.Resampling.LANCZOS)
            for frame in itertools.islice(read_video(recording), _FIRST, _LAST, _EVERY)
        )
    path = ROOT / "docs/pictures/mirror.webp"
    first.save(path, append_images=others, duration=1000 * _EVERY // 30, loop=0, quality=60)


if __name__ == "__main__":
    main()
