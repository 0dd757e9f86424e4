"""Online Gaussian mixture models of a pixel's colour and position: sections 2.2, 2.3 and 3.

The features are normalized red and green, brightness and position. The paper leaves brightness out.
Here it is relative to the face's own, so exposure still does not matter, but hair can be told from
skin, and teeth from the dark of the mouth.

A sample is a column whose last entry is 1. The weighted sum of the samples' outer products then
holds a component's weight, mean and covariance at once, and its inverse gives Mahalanobis distance.
"""

from functools import cache

import cv2
import numpy as np

from perception.reading import Floats, Picture
from perception.resources import parameters

_OUTLIER_DISTANCE = 22.0
"""The squared distance beyond which a component does not explain a sample."""
_MANY_OUTLIERS = 0.08
_NEW_WEIGHT = 0.1
_NEW_SPREAD = 4.0
"""A new component's covariance, as a multiple of the variance floor."""
_MIN_WEIGHT = 1e-3


def outer_products(samples: Floats) -> Floats:
    """Each sample's outer product with itself, as a column. Mixtures take samples in this form."""
    return np.asarray((samples[:, None] * samples).reshape(len(samples) ** 2, -1))


def moment_matrices(weights: np.ndarray, means: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    points = np.column_stack([means, np.ones(len(means))])
    sums = points[:, :, None] * points[:, None]
    sums[:, :-1, :-1] += covariances
    return np.asarray(weights[:, None, None] * sums)


class ColourMixture:
    """An immutable Gaussian mixture, so that a prior can be shared.

    `floor` is a variance for each feature, which every component has on top of what it learns.
    """

    def __init__(self, sums: np.ndarray, floor: np.ndarray) -> None:
        sums = sums[sums[:, -1, -1] >= _MIN_WEIGHT * sums[:, -1, -1].sum()].astype(float)
        self.sums, self.floor = sums / sums[:, -1, -1].sum(), floor
        self.weights = self.sums[:, -1, -1]
        self._moments = self.sums / self.weights[:, None, None] + np.diag([*floor, 0])
        scales = np.linalg.slogdet(self._moments)[1] + len(floor) * np.log(2 * np.pi)
        self._peaks = np.log(self.weights) - scales / 2
        forms = -0.5 * np.linalg.inv(self._moments).reshape(len(sums), -1)
        forms[:, -1] += self._peaks + 0.5
        self._forms: Floats = forms.astype(np.float32)
        """Times `outer_products`, each component's weighted log density."""

    @classmethod
    def of_parts(cls, data: Floats, parts: np.ndarray, floor: np.ndarray) -> ColourMixture:
        """A component for each row of `parts`, which says how far each sample belongs to it."""
        side = len(floor) + 1
        return cls((parts @ data.T.astype(float)).reshape(-1, side, side), floor)

    @property
    def means(self) -> np.ndarray:
        return np.asarray(self._moments[:, :-1, -1])

    @property
    def covariances(self) -> np.ndarray:
        return np.asarray(self._moments[:, :-1, :-1] - self.means[:, :, None] * self.means[:, None])

    def log_density(self, data: Floats) -> Floats:
        logs = self._forms @ data
        top = logs.max(axis=0)
        return np.asarray(top + np.log(np.exp(np.maximum(logs - top, -30)).sum(axis=0)))

    def max_log_density(self, data: Floats) -> Floats:
        """A quicker `log_density`, from each sample's likeliest component alone."""
        return np.asarray((self._forms @ data).max(axis=0))

    def marginal(self, features: list[int]) -> ColourMixture:
        kept = [*features, -1]
        return ColourMixture(self.sums[:, kept][:, :, kept], self.floor[features])

    def averaged_with(self, data: Floats) -> ColourMixture:
        """Equation 1: each component and the user's own, weighted by their precisions."""
        sums = 0.02 * self.sums + self._expected_sums(data, self._forms @ data)
        weights = sums[:, -1, -1]
        means = sums[:, :-1, -1] / weights[:, None]
        own = sums[:, :-1, :-1] / weights[:, None, None] - means[:, :, None] * means[:, None]
        user, general = np.linalg.inv(own + np.diag(self.floor)), np.linalg.inv(self.covariances)
        covariances = np.linalg.inv(user + general)
        means = covariances @ (user @ means[..., None] + general @ self.means[..., None])
        sums = moment_matrices(weights + self.weights, means[..., 0], covariances)
        return ColourMixture(sums, self.floor)

    def updated(self, data: Floats, rate: float, max_components: int) -> ColourMixture:
        """Online EM, equations 3 to 6, with old frames fading by `rate`.

        The paper takes a pixel at a time; a frame at a time is faster.
        If many samples are outliers to every component, a new one starts at the median outlier.
        Once there are `max_components`, it replaces the lightest.
        """
        logs = self._forms @ data
        distances = 2 * (self._peaks[:, None] - logs).min(axis=0)
        outliers = np.flatnonzero(distances > _OUTLIER_DISTANCE)
        grown = self
        if len(outliers) > _MANY_OUTLIERS * len(distances):
            median = outliers[np.argsort(distances[outliers])[len(outliers) // 2]]
            covariance = np.diag([*self.floor, 0]) * _NEW_SPREAD
            new = data[:, median].reshape(self.sums.shape[1:]) + covariance
            heaviest = self.sums[np.argsort(-self.weights)[: max_components - 1]]
            grown = ColourMixture(np.concatenate([heaviest, _NEW_WEIGHT * new[None]]), self.floor)
            logs = grown._forms @ data
        sums = (1 - rate) * grown.sums + rate * grown._expected_sums(data, logs)
        return ColourMixture(sums, self.floor)

    def _expected_sums(self, data: Floats, logs: Floats) -> np.ndarray:
        """The E step: the sufficient statistics that these samples alone would give."""
        responsibilities = np.exp(np.maximum(logs - logs.max(axis=0), -30))
        responsibilities /= responsibilities.sum(axis=0) * data.shape[1]
        return np.asarray((responsibilities @ data.T).reshape(self.sums.shape))


_STALE_DROP, _COLLAPSED_DROP = 0.5, 6.0
"""In mean log density."""
_RATE, _COLLAPSED_RATE = 0.5, 0.9


class AdaptiveMixture:
    """A mixture that is updated only when its fit drops from its best since the last update."""

    def __init__(self, mixture: ColourMixture, max_components: int) -> None:
        self.mixture, self._max_components = mixture, max_components
        self._best, self._drop = -float("inf"), 0.0

    def record_fit(self, fit: float) -> None:
        """Note this frame's fit: the mean log density of the pixels that ought to be its own."""
        self._best = max(self._best, fit)
        self._drop = self._best - fit

    @property
    def stale(self) -> bool:
        return self._drop > _STALE_DROP

    @property
    def collapsed(self) -> bool:
        """As when the light has changed, or what it modelled has gone."""
        return self._drop > _COLLAPSED_DROP

    def learn(self, data: Floats) -> None:
        rate = _COLLAPSED_RATE if self.collapsed else _RATE
        self.mixture = self.mixture.updated(data, rate, self._max_components)
        self._best, self._drop = -float("inf"), 0.0


REDNESS, GREENNESS, BRIGHTNESS = range(3)

_DARK = 9
"""Added to the channels' sum, so that the noise of a black pixel is not taken for colour."""
# Red and green beyond a third of the sum, scaled so that skin varies by about 1; then the sum.
_MIXING = np.array([[-20, -20, 40], [-40, 80, -40], [3, 3, 3]], np.float32) / 3
_MIN_CHROMA = 4


def colours(image: Picture) -> Floats:
    """The REDNESS, GREENNESS and BRIGHTNESS of every pixel, a row each."""
    rows = np.asarray(_MIXING @ image.reshape(-1, 3).T.astype(np.float32), np.float32)
    rows[BRIGHTNESS] += _DARK
    rows[:BRIGHTNESS] /= rows[BRIGHTNESS]
    np.log(rows[BRIGHTNESS], out=rows[BRIGHTNESS])
    return rows


def samples(colours: Floats, positions: np.ndarray) -> Floats:
    """Colours and complex positions, as columns: the three colours, x and y in cm, and 1."""
    rows = np.ones((6, len(positions)), np.float32)
    rows[:3], rows[3], rows[4] = colours, positions.real, positions.imag
    return rows


@cache
def prior(name: str) -> ColourMixture:
    """The general model of `skin`, `lips` or `inside`."""
    fitted = parameters("blobs_colours")
    return ColourMixture(fitted[name], fitted[f"{name}_floor"])


def has_colour(image: Picture) -> bool:
    """False for grey, even with the faint tint that a codec leaves."""
    blue, green, red = cv2.split(image)
    return max(cv2.norm(green, other, cv2.NORM_INF) for other in (blue, red)) > _MIN_CHROMA
