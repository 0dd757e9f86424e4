"""The game of making each face in turn, and the loop that draws people to it.

Neither has a word of its own: all come from the scene.
"""

from enum import Enum, auto
from typing import Final

from avatar.behaviour.script import AttractLoop, GameScript
from avatar.scoreboard import Scoreboard
from perception.names import EXPRESSIVE, Emotion
from perception.reading import Face, Reading

_POINTS: Final = 100
_HOLD: Final = 0.5
"""Seconds for which a face must be shown to count."""
_CONVINCING: Final = 0.4
_JOINING, _DESERTED = 0.6, 2.0


def attract_board(attract: AttractLoop, seconds: float) -> Scoreboard:
    """The board after the room has been empty for `seconds`."""
    turn, phase = divmod(seconds / attract.seconds, 1)
    words = attract.lines[int(turn) % len(attract.lines)] if attract.lines else ""
    return Scoreboard(
        words, EXPRESSIVE[int(turn) % len(EXPRESSIVE)] if phase > 0.35 else Emotion.NEUTRAL
    )


class _Step(Enum):
    JOINING = auto()
    WELCOME = auto()
    ASKING = auto()
    ANSWERING = auto()
    RESULT = auto()


class Game:
    """Those who stand there together play as a team: a face counts if any of them makes it.

    It earns half the points for being made, and half for the time that was left. When the team
    has gone, whoever comes next starts afresh.
    """

    def __init__(self, script: GameScript) -> None:
        self._script = script
        self._faces = tuple(script.faces)
        # The welcome also gives the time to learn each player's resting face.
        self._lengths = dict(zip(_Step, (_JOINING, 3.5, script.seconds, 1.5, 6.0), strict=True))
        self._team: set[int] = set()
        self._points: list[int] = []
        self._restart()

    def update(self, reading: Reading | None, elapsed: float) -> Scoreboard | None:
        """The board `elapsed` seconds later, or None while nobody plays."""
        faces = reading.faces if reading else ()
        here = {face.id for face in faces}
        if here and (here & self._team or not self._team):
            self._team, self._deserted = here, 0.0
        else:
            self._deserted += elapsed
            if self._deserted > _DESERTED or self._step is _Step.JOINING:
                self._restart()
                return None
        self._age += elapsed
        if self._step is _Step.ASKING:
            self._judge(faces, elapsed)
        elif self._age >= self._lengths[self._step]:
            self._go_on()
        return self._board()

    def _restart(self) -> None:
        self._team, self._points, self._deserted = set(), [], 0.0
        self._go(_Step.JOINING)

    def _go(self, step: _Step) -> None:
        self._step, self._age, self._held = step, 0.0, 0.0

    def _go_on(self) -> None:
        if self._step in (_Step.JOINING, _Step.RESULT):
            self._points = []
            self._go(_Step.WELCOME)
        else:
            self._go(_Step.ASKING if len(self._points) < len(self._faces) else _Step.RESULT)

    def _judge(self, faces: tuple[Face, ...], elapsed: float) -> None:
        wanted = self._faces[len(self._points)]
        shown = any(f.emotion == wanted or f.emotion_scores[wanted] > _CONVINCING for f in faces)
        self._held = max(0.0, self._held + (elapsed if shown else -elapsed))
        if self._held >= _HOLD:
            left = min(1.0, max(0.0, 1 - (self._age - 2 * _HOLD) / self._script.seconds))
            self._points.append(round(_POINTS * (1 + left) / 2))
        elif self._age >= self._script.seconds:
            self._points.append(0)
        else:
            return
        self._go(_Step.ANSWERING)

    def _board(self) -> Scoreboard | None:
        script, points = self._script, self._points
        made = [*map(bool, points), *[None] * (len(self._faces) - len(points))]
        marks = tuple(zip(self._faces, made, strict=True))
        match self._step:
            case _Step.JOINING:
                return None
            case _Step.WELCOME:
                return Scoreboard(script.welcome, Emotion.NEUTRAL, None, marks)
            case _Step.ASKING:
                wanted = self._faces[len(points)]
                return Scoreboard(
                    script.faces[wanted], wanted, 1 - self._age / script.seconds, marks
                )
            case _Step.ANSWERING:
                return Scoreboard(
                    script.hit if points[-1] else script.miss, Emotion.NEUTRAL, 0, marks
                )
        digits = str.maketrans("0123456789", script.digits)
        words = script.result.replace("{score}", str(sum(points)).translate(digits))
        words = words.replace("{most}", str(_POINTS * len(points)).translate(digits))
        return Scoreboard(words, Emotion.JOY, None, marks)
