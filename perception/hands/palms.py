"""Google's palm detector (Zhang et al. 2020, MediaPipe Hands, section 2.1).

It was trained on 192 pixels, but is fully convolutional. So it is run here on smaller views too,
at a cost in proportion to their area.
"""

from functools import cache
from typing import Final, NamedTuple

from perception.crop import SquareCrop
from perception.detection import SingleShotDetector
from perception.hands.skin import SkinTones
from perception.litert import LiteRtGraph, LiteRtNetwork
from perception.reading import Picture, Triple
from perception.resources import model_bytes

SMALL: Final = 64
MEDIUM: Final = 96
LARGE: Final = 160
"""The widths in pixels at which the network runs."""

_LAYERS = (8, 2), (16, 6)
_UPSAMPLINGS = "model_1/model/up_sampling2d_1/mul", "model_1/model/up_sampling2d/mul"
_MIN_SCORE, _MIN_BLURRED_SCORE = -1.0, -2.0
_OFF_CENTRE = 0.3
"""How far from a hand's crop's centre its palm may be, in crop widths."""
_HAND_IN_PALMS = 2.6
_SAME_PALM = 0.5
"""Two palms whose centres are closer than this share of their width are one."""


class Palm(NamedTuple):
    """`up` runs across the palm's box, from the wrist towards the fingers."""

    centre: complex
    up: complex

    @property
    def crop(self) -> SquareCrop:
        """The square that holds the whole hand, with the fingers up."""
        return SquareCrop(self.centre + self.up / 2, _HAND_IN_PALMS * 1j * self.up)

    def is_at(self, centre: complex) -> bool:
        """Whether a palm with that centre would be this one."""
        return abs(centre - self.centre) < _SAME_PALM * abs(self.up)


@cache
def _models() -> dict[int, bytes]:
    graph, models = LiteRtGraph(model_bytes("palm_detection_lite")), {}
    for width in SMALL, MEDIUM, LARGE:
        for name, (stride, _) in zip(_UPSAMPLINGS, _LAYERS, strict=True):
            graph.set_constant(name, [width // stride] * 2)
        models[width] = graph.subgraph(["input_1"], ["Identity", "Identity_1"])
    return models


class PalmDetector:
    """Finds palms that are at least about 14 pixels wide as the network sees them."""

    def __init__(self) -> None:
        self._gains: Triple | None = None
        self._dim = False
        self._detectors = {
            width: SingleShotDetector(LiteRtNetwork(model, (1, width, width, 3)), _LAYERS, black=0)
            for width, model in _models().items()
        }

    def adapt(self, skin: SkinTones) -> None:
        """Allow for the light from now on."""
        self._gains, self._dim = skin.white_balance(), skin.dim

    def __call__(self, image: Picture, view: SquareCrop, width: int) -> list[Palm]:
        """The palms in a view, after non-maximum suppression, the most likely first."""
        found: list[Palm] = []
        boxes = self._detectors[width](image, view, _MIN_SCORE, self._gains)
        for centre, size, keypoints in boxes:
            wrist, _, middle_knuckle, *_ = keypoints
            if (up := middle_knuckle - wrist) and not any(palm.is_at(centre) for palm in found):
                found.append(Palm(centre, size * up / abs(up)))
        return found

    def confirms(self, image: Picture, crop: SquareCrop, *, blurred: bool = False) -> bool:
        """Whether a hand's crop has a palm in it.

        Close up and upright, the detector misses few hands, and it passes none of the necks, faces
        and elbows that the landmark network takes for one.
        """
        least = _MIN_BLURRED_SCORE if blurred or self._dim else _MIN_SCORE
        boxes = self._detectors[SMALL](image, crop, least, self._gains)
        return any(abs(at - crop.centre) < _OFF_CENTRE * abs(crop.edge) for at, *_ in boxes)
