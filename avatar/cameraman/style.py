"""The camera man's settings, apart from the rest so that `--help` imports no NumPy."""

from typing import Final, NamedTuple

MAX_CROP_ZOOM: Final = 3


class FramingStyle(NamedTuple):
    """`face_size` is a face's height and `lift` its offset above the centre, in output heights.

    See `PdController` for the others.
    """

    face_size: float = 0.3
    lift: float = 0.0
    dead_zone: float = 0.06
    pace: float = 1.0
