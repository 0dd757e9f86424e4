"""The state of the game or the attract loop, which a behaviour makes and an overlay draws."""

from typing import NamedTuple

from perception.names import Emotion


class Scoreboard(NamedTuple):
    """A text to show, and the emotion that the host character plays with it.

    `time_left` is the share of the round's time that remains. `marks` has each emotion of the game
    with whether the players made it, or None if that is not yet decided.
    """

    text: str
    emotion: Emotion
    time_left: float | None = None
    marks: tuple[tuple[Emotion, bool | None], ...] = ()
