"""The game of copying each face that the host shows, and the attract loop that draws people to it.

Neither has any text of its own: it all comes from the scene.
"""

import logging
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Final, NamedTuple

from avatar.behaviour.base import Behaviour, PoseTarget
from avatar.behaviour.crowd import Player
from avatar.behaviour.procedural import emotion_pose
from avatar.behaviour.rounds import Round, create_round
from avatar.behaviour.script import HAND_TRIGGERS, AttractLoop, GameScript, Gesture
from avatar.behaviour.sounds import Jingle
from avatar.rig.pose import Pose
from avatar.scoreboard import Scoreboard
from perception.names import EXPRESSIVE, Emotion, Side
from perception.reading import Reading

log = logging.getLogger(__name__)

_POINTS: Final = 100
_REACTION: Final = 1.0
"""Seconds within which a face earns all its points."""
_ABANDON_SECONDS: Final = 2.0
_MAX_STEP: Final = 0.15
"""Seconds. However slow the source, one frame is never enough to win a round."""


def attract_step(attract: AttractLoop, seconds: float) -> tuple[str, Emotion]:
    """The line and the emotion to show after the room has been empty for `seconds`."""
    cycle, phase = divmod(seconds / attract.seconds, 1)
    text = attract.lines[int(cycle) % len(attract.lines)] if attract.lines else ""
    return text, EXPRESSIVE[int(cycle) % len(EXPRESSIVE)] if phase > 0.35 else Emotion.NEUTRAL


class _State(Enum):
    IDLE = auto()
    JOINING = auto()
    WELCOME = auto()
    ASKING = auto()
    FEEDBACK = auto()
    RESULT = auto()


# In seconds. While joining, the characters make room for the board. The welcome also gives the time
# to learn each player's resting face.
_DURATIONS: Final = {
    _State.JOINING: 0.6,
    _State.WELCOME: 3.5,
    _State.FEEDBACK: 1.5,
    _State.RESULT: 12.0,
}


class GameFrame(NamedTuple):
    """One moment of a game. There is no `board` until the players have had time to make room.

    `jingle` starts now. At the end, `faces` are those that the players made.
    """

    host: Pose
    board: Scoreboard | None
    jingle: Jingle | None
    faces: tuple[Player, ...]


@dataclass
class Attempt:
    """One player's round. `best` is the moment at which they came nearest."""

    judge: Round
    best: Player
    strength: float = 0.0
    held: float = 0.0
    time: float | None = None

    def update(self, player: Player) -> bool:
        """Whether they have made the face. Each reading counts once, however often it is drawn."""
        before, self.time = self.time, player.reading.time
        if before is None or self.time <= before:
            return False
        elapsed = min(_MAX_STEP, self.time - before)
        strength = self.judge.strength(player.reading, elapsed)
        if strength >= self.strength:
            self.best, self.strength = player, strength
        self.held = max(0.0, self.held + (elapsed if strength >= 1 else -elapsed))
        return strength >= 1 and self.held >= self.judge.hold


class _Host(Behaviour):
    """Blends from each pose that it is told to `show` to the next, and holds the `gesture`."""

    def __init__(self) -> None:
        super().__init__()
        self.show: PoseTarget | None = None
        self.gesture = Gesture.NONE

    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        # The board is on its left.
        self._hands.hold(self.gesture, Side.RIGHT)
        return self.show


class Game:
    """Those who stand there together play as a team: a face counts if any of them makes it.

    A face earns half its points for being made, and half for the time that was left. An `automatic`
    game starts whenever someone is there, and afresh for each team. Any other is played once for
    each `toggle`, and waits for players who have looked away. It leaves out the rounds for hands
    unless it `has_hands`: they are followed, and the host can show them. A shuffled game
    also puts them last once the team has missed one without ever showing a hand.
    """

    _asked: Round

    def __init__(
        self, script: GameScript, rounds: Sequence[str], rng: random.Random, *, automatic: bool
    ) -> None:
        self.has_hands = False
        self._script, self._offered, self._rng = script, list(rounds), rng
        self._queue, self._saw_hands = self._offered, False
        self._automatic, self._host = automatic, _Host()
        self._team: set[int] = set()
        self._points: list[int] = []
        self._attempts: dict[int, Attempt] = {}
        self._made: list[Player] = []
        self._nearest: dict[int, Attempt] = {}
        self._jingle: Jingle | None = None
        self._absent = self._clock = 0.0
        self._enter(_State.IDLE)

    def toggle(self) -> None:
        """Start, or stop. An automatic game then waits for the next team."""
        self._enter(_State.JOINING if self._state is _State.IDLE else _State.IDLE)

    def update(self, players: Sequence[Player], elapsed: float) -> GameFrame | None:
        """The game `elapsed` seconds later, or None while it is not being played."""
        if self._automatic:
            self._follow_team({each.reading.faces[0].id for each in players}, elapsed)
        if self._state is _State.IDLE:
            return None
        self._clock += elapsed
        if players or self._state in (_State.JOINING, _State.RESULT):
            self._age += elapsed
        self._saw_hands |= any(each.reading.hands for each in players)
        if self._state is _State.ASKING:
            self._judge(players)
        elif self._age >= _DURATIONS[self._state]:
            self._advance()
        self._host.show = self._demonstration()
        self._host.gesture = self._asked.gesture if self._state is _State.ASKING else Gesture.NONE
        jingle, self._jingle = self._jingle, None
        faces = tuple(self._made) if self._state is _State.RESULT else ()
        return GameFrame(self._host.update(None, self._clock), self._board(), jingle, faces)

    def _follow_team(self, here: set[int], elapsed: float) -> None:
        if here and not self._team and self._state is _State.IDLE:
            self._enter(_State.JOINING)
        if here and (here & self._team or not self._team):
            self._team, self._absent = here, 0.0
            return
        self._absent += elapsed
        if self._absent > _ABANDON_SECONDS or self._state is _State.JOINING:
            self._team = set()
            self._enter(_State.IDLE)

    def _enter(self, state: _State, jingle: Jingle | None = None) -> None:
        self._state, self._age, self._jingle = state, 0.0, jingle

    def _advance(self) -> None:
        if self._state is _State.RESULT:
            self._enter(_State.JOINING if self._automatic else _State.IDLE)
        elif self._state is _State.JOINING:
            self._points, self._made, self._nearest = [], [], {}
            if self._script.shuffle:
                self._rng.shuffle(self._offered)
            self._queue = [r for r in self._offered if self.has_hands or r not in HAND_TRIGGERS]
            self._saw_hands = False
            if not self._rounds:
                log.warning("the game's rounds all need --hands, and a host that has fingers")
            self._enter(_State.WELCOME if self._rounds else _State.IDLE, Jingle.START)
        elif len(self._points) < len(self._rounds):
            self._attempts, self._asked = {}, create_round(self._round)
            self._enter(_State.ASKING, Jingle.ASK)
        else:
            # Nobody is left out of the picture.
            pictured = {player.id for player in self._made}
            self._made += [each.best for id, each in self._nearest.items() if id not in pictured]
            self._enter(_State.RESULT, Jingle.RESULT)

    def _judge(self, players: Sequence[Player]) -> None:
        attempts, script = self._attempts, self._script
        for player in players:
            if player.id not in attempts:
                attempts[player.id] = Attempt(create_round(self._round), player)
        won = [player for player in players if attempts[player.id].update(player)]
        if not won and self._age < script.seconds:
            return
        if won:
            # Of all who were making the face, the picture gets whoever it has least of.
            pictured = Counter(player.id for player in self._made)
            making = [attempts[each.id].best for each in players if attempts[each.id].held]
            self._made.append(min(making or won, key=lambda player: pictured[player.id]))
        self._nearest = {
            id: max(attempt, self._nearest.get(id, attempt), key=lambda each: each.strength)
            for id, attempt in attempts.items()
        }
        time_left = min(1.0, max(0.0, 1 - (self._age - _REACTION) / script.seconds))
        if script.shuffle and self._round in HAND_TRIGGERS and not (won or self._saw_hands):
            later = slice(len(self._points) + 1, None)
            self._queue[later] = sorted(self._queue[later], key=HAND_TRIGGERS.__contains__)
        self._points.append(round(_POINTS * (1 + time_left) / 2) if won else 0)
        self._enter(_State.FEEDBACK, Jingle.HIT if won else Jingle.MISS)

    @property
    def _rounds(self) -> list[str]:
        return self._queue[: self._script.rounds]

    @property
    def _round(self) -> str:
        return self._rounds[len(self._points)]

    def _demonstration(self) -> PoseTarget:
        if self._state is _State.ASKING:
            return PoseTarget(len(self._points), self._asked.demonstration(self._age))
        # Between rounds the host rests, so that each new face is plain to see.
        return PoseTarget(-1, emotion_pose({}, self._clock))

    def _board(self) -> Scoreboard | None:
        script, points = self._script, self._points
        made = [*map(bool, points), *[None] * (len(self._rounds) - len(points))]
        marks = tuple(zip(self._rounds, made, strict=True))
        match self._state:
            case _State.IDLE | _State.JOINING:
                return None
            case _State.WELCOME:
                return Scoreboard(script.welcome, marks)
            case _State.ASKING:
                return Scoreboard(script.faces[self._round], marks, 1 - self._age / script.seconds)
            case _State.FEEDBACK:
                return Scoreboard(script.hit if points[-1] else script.miss, marks)
        digits = str.maketrans("0123456789", script.digits)
        text = script.result.replace("{score}", str(sum(points)).translate(digits))
        text = text.replace("{most}", str(_POINTS * len(points)).translate(digits))
        return Scoreboard(text, marks)
