"""Gaussian mixtures that go on learning: sections 2.2 and 2.3.

A sample is a column whose last entry is 1. The weighted sum of the samples' outer products then
holds a component's weight, mean and covariance at once, and its inverse gives Mahalanobis distance.
"""

from functools import cache
from typing import Final

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.resources import parameters

_OUTLYING = 22.0
"""The squared distance beyond which a component does not explain a sample."""
_MANY_OUTLIERS = 0.08
_NEW_WEIGHT = 0.1
_NEW_SPREAD = 4.0
"""A new component's covariance, in floors."""
_LIGHTEST = 1e-3


def products(samples: Floats) -> Floats:
    """Each sample's outer product with itself, as a column. Mixtures take samples in this form."""
    return np.asarray((samples[:, None] * samples).reshape(len(samples) ** 2, -1))


def moment_matrices(weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    points = np.column_stack([means, np.ones(len(means))])
    sums = points[:, :, None] * points[:, None]
    sums[:, :-1, :-1] += covariances
    return np.asarray(weights[:, None, None] * sums)


def log_sum(logs: Floats) -> Floats:
    """Of each column's densities."""
    top = logs.max(axis=0)
    return np.asarray(top + np.log(np.exp(np.maximum(logs - top, -30)).sum(axis=0)))


class ColourMixture:
    """It never changes, so a prior can be shared; learning gives a new one.

    `floor` is a variance for each feature, which every component has on top of what it learns.
    """

    def __init__(self, sums: np.ndarray, floor: np.ndarray) -> None:
        sums = sums[sums[:, -1, -1] >= _LIGHTEST * sums[:, -1, -1].sum()].astype(float)
        self.sums, self.floor = sums / sums[:, -1, -1].sum(), floor
        self.weights = self.sums[:, -1, -1]
        self._moments = self.sums / self.weights[:, None, None] + np.diag([*floor, 0])
        scales = np.linalg.slogdet(self._moments)[1] + len(floor) * np.log(2 * np.pi)
        self._peaks = np.log(self.weights) - scales / 2
        forms = -0.5 * np.linalg.inv(self._moments).reshape(len(sums), -1)
        forms[:, -1] += self._peaks + 0.5
        self.forms: Floats = forms.astype(np.float32)
        """Times `products`, each component's weighted log density."""

    @classmethod
    def of_parts(cls, seen: Floats, parts: np.ndarray, floor: np.ndarray) -> ColourMixture:
        """A component for each row of `parts`, which says how far each sample belongs to it."""
        side = len(floor) + 1
        return cls((parts @ seen.T.astype(float)).reshape(-1, side, side), floor)

    @property
    def means(self) -> np.ndarray:
        return np.asarray(self._moments[:, :-1, -1])

    @property
    def covariances(self) -> np.ndarray:
        return np.asarray(self._moments[:, :-1, :-1] - self.means[:, :, None] * self.means[:, None])

    def log_density(self, seen: Floats) -> Floats:
        return log_sum(self.forms @ seen)

    def marginal(self, features: list[int]) -> ColourMixture:
        kept = [*features, -1]
        return ColourMixture(self.sums[:, kept][:, :, kept], self.floor[features])

    def averaged_with(self, seen: Floats) -> ColourMixture:
        """Equation 1: each component and the user's own, weighted by their precisions."""
        sums = 0.02 * self.sums + self._expected(seen, self.forms @ seen)
        weights = sums[:, -1, -1]
        means = sums[:, :-1, -1] / weights[:, None]
        own = sums[:, :-1, :-1] / weights[:, None, None] - means[:, :, None] * means[:, None]
        user, general = np.linalg.inv(own + np.diag(self.floor)), np.linalg.inv(self.covariances)
        covariances = np.linalg.inv(user + general)
        means = covariances @ (user @ means[..., None] + general @ self.means[..., None])
        return ColourMixture(
            moment_matrices(weights + self.weights, means[..., 0], covariances), self.floor
        )

    def learning(self, seen: Floats, rate: float, most: int) -> ColourMixture:
        """Equations 3 to 6, a frame's pixels at a time, with old frames fading by `rate`.

        If many samples are outliers to every component, a new one starts at the most usual of
        them. Once there are `most`, it takes the lightest one's place.
        """
        logs = self.forms @ seen
        distances = 2 * (self._peaks[:, None] - logs).min(axis=0)
        outliers = np.flatnonzero(distances > _OUTLYING)
        grown = self
        if len(outliers) > _MANY_OUTLIERS * len(distances):
            usual = outliers[np.argsort(distances[outliers])[len(outliers) // 2]]
            new = (
                seen[:, usual].reshape(self.sums.shape[1:])
                + np.diag([*self.floor, 0]) * _NEW_SPREAD
            )
            heaviest = self.sums[np.argsort(-self.weights)[: most - 1]]
            grown = ColourMixture(np.concatenate([heaviest, _NEW_WEIGHT * new[None]]), self.floor)
            logs = grown.forms @ seen
        return ColourMixture(
            (1 - rate) * grown.sums + rate * grown._expected(seen, logs), self.floor
        )

    def _expected(self, seen: Floats, logs: Floats) -> np.ndarray:
        """The sums that these samples alone would give."""
        responsibilities = np.exp(np.maximum(logs - logs.max(axis=0), -30))
        responsibilities /= responsibilities.sum(axis=0) * seen.shape[1]
        return np.asarray((responsibilities @ seen.T).reshape(self.sums.shape))


# MERGED from perception.tracking.blobs.adapting:
# Section 3: a model learns again only when it has stopped explaining what it sees.

_DROP = 0.5
"""In mean log density."""
_COLLAPSE = 6.0
_RATE = 0.5


class AdaptiveMixture:
    """A mixture of up to `most` components, and the best fit that it has had since it learned."""

    def __init__(self, mixture: ColourMixture, most: int) -> None:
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


# MERGED from perception.tracking.blobs.colour:
# What the mixtures know of a pixel: its normalised colour, its brightness and its place.
#
# The paper leaves brightness out. Here it counts only against the face's own, so exposure still does
# not matter, but hair can be told from skin, and teeth from the dark of the mouth.

REDNESS, GREENNESS, BRIGHTNESS = range(3)
FEATURES: Final = 5
"""Those three, then x and y in centimetres."""

_DARK = 9
"""Added to the channels' sum, so that the noise of a black pixel is not taken for colour."""
# Red and green beyond a third of the sum, scaled so that skin varies by about 1; then the sum.
_MIXING = np.array([[-20, -20, 40], [-40, 80, -40], [3, 3, 3]], np.float32) / 3
_LEAST_COLOUR = 4


def colours(picture: Picture) -> Floats:
    """The first three features, a row each, of every pixel."""
    rows = np.asarray(_MIXING @ picture.reshape(-1, 3).T.astype(np.float32), np.float32)
    rows[BRIGHTNESS] += _DARK
    rows[:BRIGHTNESS] /= rows[BRIGHTNESS]
    np.log(rows[BRIGHTNESS], out=rows[BRIGHTNESS])
    return rows


def samples(colours: Floats, places: np.ndarray) -> Floats:
    """As a `ColourMixture` wants them. `places` are complex."""
    rows = np.ones((FEATURES + 1, len(places)), np.float32)
    rows[:3], rows[3], rows[4] = colours, places.real, places.imag
    return rows


@cache
def prior(name: str) -> ColourMixture:
    """The general model of `skin`, `lips` or `inside`."""
    fitted = parameters("blobs_colours")
    return ColourMixture(fitted[name], fitted[f"{name}_floor"])


def has_colour(picture: Picture) -> bool:
    """False for grey, even with the faint tint that a codec leaves."""
    blue, green, red = cv2.split(picture)
    return max(cv2.norm(green, other, cv2.NORM_INF) for other in (blue, red)) > _LEAST_COLOUR
