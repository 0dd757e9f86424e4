"""Section 3: a model learns again only when it has stopped explaining what it sees."""

from perception.reading import Floats
from perception.tracking.blobs.mixture import Mixture

_DROP = 0.5
"""In mean log density."""
_COLLAPSE = 6.0
_RATE = 0.5


class Adapting:
    """A mixture of up to `most` components, and the best fit that it has had since it learned."""

    def __init__(self, mixture: Mixture, most: int) -> None:
        self.mixture, self._most = mixture, most
        self._best, self._drop = -float("inf"), 0.0

    def watch(self, fit: float) -> None:
        """Note this frame's fit: the mean log density of the pixels that ought to be its own."""
        self._best = max(self._best, fit)
        self._drop = self._best - fit

    @property
    def stale(self) -> bool:
        return self._drop > _DROP

    @property
    def collapsed(self) -> bool:
        """As when the light has changed, or the thing has gone."""
        return self._drop > _COLLAPSE

    def learn(self, seen: Floats) -> None:
        self.mixture = self.mixture.learning(seen, 0.9 if self.collapsed else _RATE, self._most)
        self._best, self._drop = -float("inf"), 0.0
