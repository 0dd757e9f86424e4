"""Saving one image to a file."""

from typing import Final

import cv2
import numpy as np
from numpy.typing import NDArray

from avatar.files import OutputFile
from perception.reading import Picture

SUFFIXES: Final = (".png", ".jpg", ".jpeg", ".webp")
TRANSPARENT_SUFFIXES: Final = (".png", ".webp")


def save_rgba(rgba: NDArray[np.uint8], output: OutputFile, *, transparent: bool) -> None:
    """Write what a canvas holds, with its alpha if `transparent`."""
    order = cv2.COLOR_RGBA2BGRA if transparent else cv2.COLOR_RGBA2BGR
    save_image(np.asarray(cv2.cvtColor(rgba, order), np.uint8), output)


def save_image(image: Picture, output: OutputFile) -> None:
    """Write a BGR or BGRA image in the format of the output's suffix."""
    # OpenCV's own writer gives no reason when it fails, nor takes every name on Windows.
    _, content = cv2.imencode(output.path.suffix, image)
    output.write_whole(content.tobytes())
