"""The shapes that part the lips, which an emotion must leave to the person or to speech."""

from collections.abc import Mapping
from typing import Final

from avatar.behaviour.easing import ease
from avatar.behaviour.expressions import both_sides, express
from perception.names import Emotion

PARTING: Final = tuple(
    both_sides(jawOpen=1, tongueOut=1, mouthFunnel=1, mouthUpperUp=1, mouthLowerDown=1)
)

# The tracker reads up to about this much of such a shape on lips that are shut.
_NOISE: Final = 0.2
_PLAINLY_SHOWN: Final = 0.7


def reinforce(tracked: Mapping[str, float], levels: Mapping[Emotion, float]) -> dict[str, float]:
    """Tracked shapes with emotions laid over them, opening nothing that the person keeps shut."""
    shapes = express(tracked, levels)
    for name in PARTING:
        own = min(1.0, max(0.0, tracked.get(name, 0.0)))
        shown = ease((own - _NOISE) / (_PLAINLY_SHOWN - _NOISE))
        shapes[name] = min(shapes.get(name, 0.0), own + (shapes.get(name, 0.0) - own) * shown)
    # It undoes the jaw's parting of the lips, and any more would cross them.
    shapes["mouthClose"] = min(shapes.get("mouthClose", 0.0), shapes["jawOpen"])
    return shapes
