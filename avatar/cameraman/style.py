"""The camera man's settings. Nothing heavy is imported here."""

from typing import Final, NamedTuple

MAX_CROP_ZOOM: Final = 3


class FramingStyle(NamedTuple):
    """How to shoot. See `Framing` for the first two, and `Controller` for the others."""

    face_size: float = 0.3
    lift: float = 0.0
    dead_zone: float = 0.06
    pace: float = 1.0
