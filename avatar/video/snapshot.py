"""One picture to a file."""

from pathlib import Path
from typing import Final

import cv2

from avatar.errors import blaming
from perception.reading import Picture

SUFFIXES: Final = (".png", ".jpg", ".jpeg", ".webp")


def save_picture(picture: Picture, path: Path) -> None:
    """Write a BGR picture in the format of the path's suffix."""
    # OpenCV's own writer gives no reason when it fails, nor takes every name on Windows.
    _, content = cv2.imencode(path.suffix, picture)
    with blaming(path, "cannot be written"):
        path.write_bytes(content.tobytes())
