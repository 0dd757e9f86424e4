"""`ghanem`: Ghanem and Caplier (2011), sections 2.1 and 2.2: positive, negative, neutral or doubt.

New wrinkles on the nasal root, the chin or below the mouth's corners mean negative. Failing those,
the angle of new nasolabial furrows may decide. Failing that, a face whose five distances are
unchanged is neutral, and for any other the evidence of D3 and D5 is fused.

The departures: the thresholds are fitted, since the paper's are figures; and D5 is not quite
certain. With the paper's masses of 1, a raised corner on a mouth that has not widened is a total
conflict, for which Dempster's rule has no answer, though its table 4 says negative.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache

from perception.classifiers.base import LESS, MORE, SAME, quantize_changes
from perception.features.face import FaceFeatures
from perception.features.geometric import D3, D5
from perception.features.wrinkles import RIGHT_FOLD, WrinkleRatios
from perception.names import Valence
from perception.reading import Floats
from perception.resources import parameter_rows


def combine[Hypothesis](
    one: Mapping[frozenset[Hypothesis], float], other: Mapping[frozenset[Hypothesis], float]
) -> dict[frozenset[Hypothesis], float]:
    """Dempster's rule of combination. ValueError is raised if the masses wholly conflict."""
    masses: dict[frozenset[Hypothesis], float] = defaultdict(float)
    for these, mass in one.items():
        for those, other_mass in other.items():
            if these & those:
                masses[these & those] += mass * other_mass
    agreed = sum(masses.values())
    if not agreed:
        raise ValueError("The two sources agree on nothing.")
    return {hypotheses: mass / agreed for hypotheses, mass in masses.items()}


_POSITIVE, _NEGATIVE = frozenset({Valence.POSITIVE}), frozenset({Valence.NEGATIVE})
_EITHER = _POSITIVE | _NEGATIVE
# Dempster-Shafer masses for each state of D3, the mouth's width, and D5, its corner to the eye.
_FROM_WIDTH = {LESS: {_NEGATIVE: 1.0}, SAME: {_NEGATIVE: 1.0}, MORE: {_EITHER: 1.0}}
_FROM_CORNER = {
    LESS: {_POSITIVE: 0.9, _EITHER: 0.1},
    SAME: {_EITHER: 1.0},
    MORE: {_NEGATIVE: 0.9, _EITHER: 0.1},
}


class GhanemValence:
    def __init__(self) -> None:
        self._models = parameter_rows("ghanem")

    def __call__(self, features: FaceFeatures, elapsed: float) -> Valence:
        model = self._models[features.personal]
        if valence := from_wrinkles(features.wrinkle_ratios, model["ratios"], model["angles"]):
            return valence
        return from_states(tuple(quantize_changes(features.distances, model["limits"]).tolist()))


def from_wrinkles(wrinkles: WrinkleRatios, ratios: Floats, angles: Floats) -> Valence | None:
    """The paper's first step, or None where it does not decide.

    `ratios` are the least that count as new wrinkles. Between the two `angles` there is doubt.
    """
    present = wrinkles.ratios > ratios
    if present[:RIGHT_FOLD].any():
        return Valence.NEGATIVE
    if present[RIGHT_FOLD:].any():
        if wrinkles.angle < angles[0]:
            return Valence.POSITIVE
        if wrinkles.angle > angles[1]:
            return Valence.NEGATIVE
    return None


@cache
def from_states(states: tuple[int, ...]) -> Valence:
    """The paper's second step, from the states of D1 to D5."""
    if all(state == SAME for state in states):
        return Valence.NEUTRAL
    masses = combine(_FROM_WIDTH[states[D3]], _FROM_CORNER[states[D5]])
    best, *others = max(masses, key=masses.__getitem__)
    return Valence.DOUBT if others else best
