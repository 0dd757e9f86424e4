"""What differs from one PTZ camera to the next. VISCA's numbers have no fixed meaning."""

from typing import Annotated, Final, Literal

import msgspec
import numpy as np

from avatar.camera.lens import Lens
from avatar.camera.visca.messages import FULL_ZOOM, TOP_CODES

Way = Literal[-1, 1]
_Speeds = Annotated[tuple[Annotated[float, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=1)]
_Seconds = Annotated[float, msgspec.Meta(ge=-1, le=3)]


class Specs(msgspec.Struct, frozen=True):
    """Each triple is pan, tilt and zoom. Pan and tilt are in heights of the widest picture, and
    the zoom runs from 0 to 1.

    `steps` is how far one of the camera's position units goes, and is negative where positions
    count the other way. `speeds` is how far each speed code goes in a second, from code 1 up.
    `ways` is -1 where the picture goes against the command, as on a camera that hangs upside down.
    The motors act `lag` seconds late, and the picture comes `delay` seconds after that.
    """

    steps: tuple[float, float, float]
    ways: tuple[Way, Way, Way]
    speeds: tuple[_Speeds, _Speeds, _Speeds]
    lens: Lens
    lag: _Seconds
    delay: _Seconds
    measured: bool = True

    def __post_init__(self) -> None:
        if any(len(speeds) > top for speeds, top in zip(self.speeds, TOP_CODES, strict=True)):
            raise ValueError("more speeds than VISCA has codes")


_DEGREE: Final = 1 / 37
_TURNS: Final = tuple((np.geomspace(1.5, 100, 24) * _DEGREE).tolist())

GUESS: Final = Specs(
    steps=(_DEGREE / 14.4, _DEGREE / 14.4, 1 / FULL_ZOOM),
    ways=(1, 1, 1),
    speeds=(_TURNS[:18], _TURNS[:14], tuple(np.geomspace(0.04, 0.35, 8).tolist())),
    lens=Lens(-1.5, 0.58),
    lag=0.08,
    delay=0.2,
    measured=False,
)
"""A usual camera: 60 degrees wide, with a 12-times lens."""
