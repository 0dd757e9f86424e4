"""Doing something at a steady rate."""


class Cadence:
    """Beats `rate` times a second. One that is a little late is made up; a hold-up is not."""

    def __init__(self, rate: float) -> None:
        self.period = 1 / rate
        self._due = 0.0

    def wait(self, seconds: float) -> float:
        """How long it is from `seconds` to the next beat."""
        return max(0.0, self._due - seconds)

    def beat(self, seconds: float, rate: float | None = None) -> None:
        """Note that it was done at `seconds`, and go on at another `rate` if one is given."""
        self.period = 1 / rate if rate else self.period
        self._due = max(self._due + self.period, seconds)
