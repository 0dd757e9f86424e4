"""What a scene file gives the behaviours: companion rules, the game's texts, the attract loop.

`--help` imports this module, so it must not import NumPy.
"""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Final, Literal, NamedTuple

from msgspec import Meta, Struct

from perception.names import Emotion, EventKind, HandGesture

HAND_TRIGGERS: Final = (
    EventKind.WAVE.value,
    *(each.value for each in HandGesture if each is not HandGesture.NONE),
)
TRIGGERS: Final = (
    EventKind.ENTER.value,
    EventKind.LEAVE.value,
    *(each.value for each in Emotion),
    *HAND_TRIGGERS,
)
TAUGHT_PREFIX: Final = "taught:"
"""Marks a person's own expression, so that a misspelt emotion is not taken for one."""

_MAX_LINE_LENGTH: Final = 300
_Text = Annotated[str, Meta(max_length=_MAX_LINE_LENGTH)]
_RuleSeconds = Annotated[float, Meta(ge=0, le=3600)]
_GameSeconds = Annotated[float, Meta(ge=1, le=600)]


class SpeechLine(NamedTuple):
    """Something to say, and the emotion to say it with."""

    text: str
    emotion: Emotion


class Gesture(StrEnum):
    """A movement of the head, or of a hand with the head, which begins and ends at rest."""

    NONE = "none"
    NOD = "nod"
    SHAKE = "shake"
    TILT = "tilt"
    BOW = "bow"
    WAVE = "wave"
    OPEN = "open"
    FIST = "fist"
    POINT = "point"
    VICTORY = "victory"
    THUMBS_UP = "thumbs_up"
    OK = "ok"


class CompanionRule(Struct, frozen=True):
    """On the trigger `when`, show an emotion, make a gesture and say the next of some lines.

    The emotion lasts as long as the person's does, and at least `seconds`. For `pause` seconds
    after that began, the same trigger gets the emotion again but no gesture or line.
    """

    when: str
    show: Emotion = Emotion.NEUTRAL
    strength: Annotated[float, Meta(ge=0, le=1)] = 1.0
    gesture: Gesture = Gesture.NONE
    say: str | tuple[str, ...] = ()
    tone: Emotion | None = None
    seconds: _RuleSeconds = 2.0
    pause: _RuleSeconds = 10.0

    def __post_init__(self) -> None:
        if not all(0 < len(line.text) <= _MAX_LINE_LENGTH for line in self.lines):
            raise ValueError(f"each line to say must have from 1 to {_MAX_LINE_LENGTH} letters")

    @property
    def lines(self) -> tuple[SpeechLine, ...]:
        """What it may say, in the `tone`, or else in that of the emotion shown."""
        said = (self.say,) if isinstance(self.say, str) else self.say
        return tuple(SpeechLine(" ".join(words.split()), self.tone or self.show) for words in said)


class AttractLoop(Struct, frozen=True):
    """With nobody there, the character shows an emotion and a line, each for `seconds`.

    If hands are followed, it waves with the first emotion.
    """

    lines: tuple[_Text, ...] = ()
    seconds: _GameSeconds = 4.0


class RoundSpec(NamedTuple):
    """The `Round` that judges and shows a kind of round, and the trackers that cannot see it."""

    factory: str
    blind: tuple[str, ...] = ("blobs",)


_ROUNDS: Final = "avatar.behaviour.rounds"
ROUNDS: Final = {
    **{each.value: RoundSpec(f"{_ROUNDS}:EmotionRound") for each in Emotion},
    **dict.fromkeys(("joy", "neutral"), RoundSpec(f"{_ROUNDS}:EmotionRound", blind=())),
    "wink": RoundSpec(f"{_ROUNDS}:WinkRound"),
    "tongue": RoundSpec(f"{_ROUNDS}:TongueRound", blind=("blobs", "wireframe")),
    "nod": RoundSpec(f"{_ROUNDS}:NodRound"),
    **dict.fromkeys(HAND_TRIGGERS, RoundSpec(f"{_ROUNDS}:HandRound", blind=())),
}
"""The kinds of round, by their keys in `[game.faces]`."""

if TYPE_CHECKING:
    _RoundName = str
else:
    _RoundName = Literal[*ROUNDS]


class GameScript(Struct, frozen=True):
    """What to ask for each face, and what to say around that. Unless `shuffle`, it is in order.

    A game has the first `rounds` of them, or all. In `result`, {score} and {most} stand for the
    numbers, which are written in `digits`.
    """

    faces: Annotated[dict[_RoundName, _Text], Meta(min_length=1)]
    welcome: _Text = ""
    hit: _Text = ""
    miss: _Text = ""
    result: _Text = "{score} / {most}"
    digits: Annotated[str, Meta(min_length=10, max_length=10)] = "0123456789"
    seconds: _GameSeconds = 5.0
    shuffle: bool = False
    rounds: Annotated[int, Meta(ge=1, le=100)] | None = None
