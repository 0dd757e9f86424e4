"""The game of making each face in turn, and the attract loop that draws people to it.

Neither has any text of its own: it all comes from the scene.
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
_SCORE_THRESHOLD: Final = 0.4
_ABANDON_SECONDS: Final = 2.0


def attract_board(attract: AttractLoop, seconds: float) -> Scoreboard:
    """The board after the room has been empty for `seconds`."""
    cycle, phase = divmod(seconds / attract.seconds, 1)
    text = attract.lines[int(cycle) % len(attract.lines)] if attract.lines else ""
    emotion = EXPRESSIVE[int(cycle) % len(EXPRESSIVE)] if phase > 0.35 else Emotion.NEUTRAL
    return Scoreboard(text, emotion)


class _State(Enum):
    JOINING = auto()
    WELCOME = auto()
    ASKING = auto()
    FEEDBACK = auto()
    RESULT = auto()


# In seconds. The welcome also gives the time to learn each player's resting face.
_DURATIONS: Final = {
    _State.JOINING: 0.6,
    _State.WELCOME: 3.5,
    _State.FEEDBACK: 1.5,
    _State.RESULT: 6.0,
}


class Game:
    """Those who stand there together play as a team: a face counts if any of them makes it.

    A face earns half its points for being made, and half for the time that was left. When the team
    has gone, whoever comes next starts afresh.
    """

    def __init__(self, script: GameScript) -> None:
        self._script = script
        self._faces = tuple(script.faces)
        self._team: set[int] = set()
        self._points: list[int] = []
        self._restart()

    def update(self, reading: Reading | None, elapsed: float) -> Scoreboard | None:
        """The board `elapsed` seconds later, or None while nobody plays."""
        faces = reading.faces if reading else ()
        here = {face.id for face in faces}
        if here and (here & self._team or not self._team):
            self._team, self._absent = here, 0.0
        else:
            self._absent += elapsed
            if self._absent > _ABANDON_SECONDS or self._state is _State.JOINING:
                self._restart()
                return None
        self._age += elapsed
        if self._state is _State.ASKING:
            self._judge(faces, elapsed)
        elif self._age >= _DURATIONS[self._state]:
            self._advance()
        return self._board()

    def _restart(self) -> None:
        self._team, self._points, self._absent = set(), [], 0.0
        self._enter(_State.JOINING)

    def _enter(self, state: _State) -> None:
        self._state, self._age, self._held = state, 0.0, 0.0

    def _advance(self) -> None:
        if self._state in (_State.JOINING, _State.RESULT):
            self._points = []
            self._enter(_State.WELCOME)
        else:
            self._enter(_State.ASKING if len(self._points) < len(self._faces) else _State.RESULT)

    def _judge(self, faces: tuple[Face, ...], elapsed: float) -> None:
        wanted = self._faces[len(self._points)]
        shown = any(
            f.emotion == wanted or f.emotion_scores[wanted] > _SCORE_THRESHOLD for f in faces
        )
        self._held = max(0.0, self._held + (elapsed if shown else -elapsed))
        if self._held >= _HOLD:
            time_left = min(1.0, max(0.0, 1 - (self._age - 2 * _HOLD) / self._script.seconds))
            self._points.append(round(_POINTS * (1 + time_left) / 2))
        elif self._age >= self._script.seconds:
            self._points.append(0)
        else:
            return
        self._enter(_State.FEEDBACK)

    def _board(self) -> Scoreboard | None:
        script, points = self._script, self._points
        made = [*map(bool, points), *[None] * (len(self._faces) - len(points))]
        marks = tuple(zip(self._faces, made, strict=True))
        match self._state:
            case _State.JOINING:
                return None
            case _State.WELCOME:
                return Scoreboard(script.welcome, Emotion.NEUTRAL, None, marks)
            case _State.ASKING:
                wanted = self._faces[len(points)]
                time_left = 1 - self._age / script.seconds
                return Scoreboard(script.faces[wanted], wanted, time_left, marks)
            case _State.FEEDBACK:
                verdict = script.hit if points[-1] else script.miss
                return Scoreboard(verdict, Emotion.NEUTRAL, 0, marks)
        digits = str.maketrans("0123456789", script.digits)
        text = script.result.replace("{score}", str(sum(points)).translate(digits))
        text = text.replace("{most}", str(_POINTS * len(points)).translate(digits))
        return Scoreboard(text, Emotion.JOY, None, marks)
