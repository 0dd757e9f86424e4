"""Section 2.5: zero-order Kalman filters, for a blob's centre and for its box."""

_GATE = 9.2
"""The squared Mahalanobis distance that 1 in 100 pairs of normal errors exceed."""


class Kalman:
    """Filters a pair of numbers, held as one complex number, with the same variance in both.

    `noise` is an observation's deviation, and `wander` is how far the truth strays in a second.
    Both are in the `unit` that comes with each observation, so that they scale with the face.
    """

    def __init__(self, value: complex, noise: float, wander: float) -> None:
        self.value = value
        self._noise, self._wander = noise**2, wander**2
        self._variance = self._noise

    def __call__(self, seen: complex, elapsed: float, unit: float) -> complex:
        """An observation outside the gate is a discontinuity, and the filter starts again there."""
        predicted = self._variance + self._wander * elapsed
        spread = predicted + self._noise
        gain = predicted / spread if abs((seen - self.value) / unit) ** 2 < _GATE * spread else 1
        self.value += gain * (seen - self.value)
        self._variance = gain * self._noise
        return self.value
