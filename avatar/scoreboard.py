"""TODO: merged."""

from typing import NamedTuple

from perception.names import Emotion


class Scoreboard(NamedTuple):
    """What to show: words, and the emotion that the host acts.

    `left` is the share of the time that remains, and `marks` has each face with whether it was
    made, or None if it is yet to be decided.
    """

    text: str
    emotion: Emotion
    time_left: float | None = None
    marks: tuple[tuple[Emotion, bool | None], ...] = ()
