"""Making a source's timestamps monotonic."""

import math


class Timeline:
    """Maps timestamps to strictly increasing times that start at zero, all in seconds.

    Timestamps can be missing, repeat, wrap round or restart, and every filter downstream divides by
    the time between frames. A jump forward of more than `max_step` is a discontinuity too.
    """

    def __init__(self, max_step: float = math.inf) -> None:
        self._max_step = max_step
        self._offset = 0.0
        self._seconds: float | None = None

    def advance(self, timestamp: float | None, default_step: float) -> float:
        """The next frame's time; `default_step` after the last if its timestamp is unusable."""
        last = self._seconds
        shifted = None if timestamp is None else timestamp + self._offset
        if last is not None and shifted is not None and 1e-6 < shifted - last <= self._max_step:
            self._seconds = shifted
        else:
            self._seconds = 0.0 if last is None else last + default_step
            if timestamp is not None:
                self._offset = self._seconds - timestamp
        return self._seconds
