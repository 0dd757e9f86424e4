"""Valence from the emotions' probabilities."""

from collections.abc import Iterable

from perception.names import Valence


def likeliest_valence(chances: Iterable[float]) -> Valence:
    """The valence that holds most of them. Surprise may be of any valence, and so is doubt."""
    joy, surprise, *unpleasant, neutral = chances
    shares = {
        Valence.POSITIVE: joy,
        Valence.NEGATIVE: sum(unpleasant),
        Valence.NEUTRAL: neutral,
        Valence.DOUBT: surprise,
    }
    return max(shares, key=shares.__getitem__)
