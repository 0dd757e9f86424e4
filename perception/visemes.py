"""The mouth that each viseme makes, as ARKit weights."""

from collections.abc import Mapping
from typing import Final

from perception.apertures import by_shape
from perception.names import BLENDSHAPES

VISEME_SHAPES: Final = {
    "aa": by_shape(jawOpen=0.6, mouthUpperUp=0.15, mouthLowerDown=0.2),
    "ih": by_shape(jawOpen=0.1, mouthStretch=0.35, mouthUpperUp=0.3, mouthLowerDown=0.35),
    "ou": by_shape(jawOpen=0.08, mouthPucker=0.75, mouthFunnel=0.42),
    "ee": by_shape(jawOpen=0.25, mouthStretch=0.25, mouthUpperUp=0.25, mouthLowerDown=0.3),
    "oh": by_shape(jawOpen=0.27, mouthFunnel=0.65, mouthPucker=0.25),
    "pp": by_shape(mouthPress=0.35, mouthRollLower=0.15, mouthRollUpper=0.15),
    "ff": by_shape(jawOpen=0.04, mouthRollLower=0.45, mouthUpperUp=0.25),
    "th": by_shape(jawOpen=0.14, mouthUpperUp=0.15, mouthLowerDown=0.1),
    "dd": by_shape(jawOpen=0.1, mouthUpperUp=0.1, mouthLowerDown=0.2),
    "kk": by_shape(jawOpen=0.18, mouthStretch=0.1, mouthLowerDown=0.15),
    "ch": by_shape(jawOpen=0.02, mouthFunnel=0.25, mouthUpperUp=0.3, mouthLowerDown=0.3),
    "ss": by_shape(jawOpen=0.02, mouthStretch=0.2, mouthUpperUp=0.2, mouthLowerDown=0.35),
    "nn": by_shape(jawOpen=0.12, mouthLowerDown=0.15),
    "rr": by_shape(jawOpen=0.1, mouthPucker=0.3, mouthFunnel=0.25),
}
"""Each of `names.VISEMES` at its full weight. None has a smile or a frown in it."""

SPEECH_SHAPES: Final = tuple(
    name
    for name in BLENDSHAPES
    if name == "mouthClose" or any(name in shapes for shapes in VISEME_SHAPES.values())
)
"""The shapes that speech takes over. `mouthClose` is one, since it would undo an open jaw."""


def visemes_to_shapes(
    visemes: Mapping[str, float], shapes: Mapping[str, float] | None = None, kept: float = 1.0
) -> dict[str, float]:
    """A weight for each of SPEECH_SHAPES: what `visemes` make, plus `kept` times that in `shapes`.

    A missing viseme or shape is 0.
    """
    mouth = {name: shapes.get(name, 0.0) * kept if shapes else 0.0 for name in SPEECH_SHAPES}
    for viseme, level in visemes.items():
        for name, weight in VISEME_SHAPES[viseme].items():
            mouth[name] += weight * level
    return mouth
