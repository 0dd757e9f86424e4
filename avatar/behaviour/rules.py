"""A companion's rules, as a scene file gives them."""

from typing import Annotated, Final

from msgspec import Meta, Struct

from avatar.behaviour.base import Line
from avatar.behaviour.gestures import Gesture
from perception.names import Emotion, EventKind

CUES: Final = (EventKind.ENTER.value, EventKind.LEAVE.value, *(each.value for each in Emotion))
TAUGHT: Final = "taught:"
"""Marks a person's own expression, so that a misspelt emotion is not taken for one."""

_Seconds = Annotated[float, Meta(ge=0, le=3600)]
_MOST_LETTERS: Final = 300


class Rule(Struct, frozen=True):
    """On the cue `when`, show an emotion, make a gesture and say the next of some lines.

    The emotion lasts as long as the person's does, and at least `seconds`. For `pause` seconds
    after that began, the same cue gets the emotion again but no gesture or line.
    """

    when: str
    show: Emotion = Emotion.NEUTRAL
    strength: Annotated[float, Meta(ge=0, le=1)] = 1.0
    gesture: Gesture = Gesture.NONE
    say: str | tuple[str, ...] = ()
    tone: Emotion | None = None
    seconds: _Seconds = 2.0
    pause: _Seconds = 10.0

    def __post_init__(self) -> None:
        if not all(0 < len(line.words) <= _MOST_LETTERS for line in self.lines):
            raise ValueError(f"each line to say must have from 1 to {_MOST_LETTERS} letters")

    @property
    def lines(self) -> tuple[Line, ...]:
        """What it may say, in the `tone`, or else in that of the emotion shown."""
        said = (self.say,) if isinstance(self.say, str) else self.say
        return tuple(Line(" ".join(words.split()), self.tone or self.show) for words in said)
