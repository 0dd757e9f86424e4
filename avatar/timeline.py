"""TODO: merged."""

import math


class Timeline:
    """Turns a source's timestamps into times that start at zero and only grow.

    Stamps can be absent, repeat, wrap round or start again, and every filter downstream divides
    by the time between frames. A stamp that leaps more than `longest_step` seconds ahead is taken
    for a fresh start too.
    """

    def __init__(self, longest_step: float = math.inf) -> None:
        self._longest = longest_step
        self._offset = 0.0
        self._seconds: float | None = None

    def advance(self, stamp: float | None, usual_step: float) -> float:
        """The time of the next frame; `usual_step` after the last if its stamp is of no use."""
        last = self._seconds
        stated = None if stamp is None else stamp + self._offset
        if last is not None and stated is not None and 1e-6 < stated - last <= self._longest:
            self._seconds = stated
        else:
            self._seconds = 0.0 if last is None else last + usual_step
            if stamp is not None:
                self._offset = self._seconds - stamp
        return self._seconds
