"""A filter that is still when the face is still, and does not lag when it moves."""

import numpy as np

from perception.reading import Floats


class Smoother:
    """Smooths each element of an array by itself.

    A change well under `knee` is taken for noise and followed over `calm` seconds. One well over
    it is followed at once, whatever the frame rate. Filters that go by speed, such as the One
    Euro, cannot do that: they need a few frames to learn the speed.
    """

    def __init__(self, calm: Floats | float) -> None:
        self._decay = np.asarray(-1 / calm, np.float32)
        self._value: Floats | None = None

    def __call__(
        self, value: Floats, elapsed: float, knee: Floats | float, strength: float = 1.0
    ) -> Floats:
        """The smoothed value, as a new array that the caller must leave unchanged.

        `strength` scales both the knee and the calm.
        """
        if self._value is not None and strength:
            if strength != 1:
                knee, elapsed = knee * strength, elapsed / strength
            change = value - self._value
            held = np.square(change / knee)
            held *= held
            held += 1
            change *= np.exp(elapsed * self._decay)
            value = value - change / held
        self._value = value
        return value

    def reset(self) -> None:
        """Take the next value as it is."""
        self._value = None
