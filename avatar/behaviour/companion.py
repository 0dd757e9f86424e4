"""The behaviour that answers a person, as the Maxine engine's agents did."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Final

from avatar.behaviour.base import Behaviour, PoseTarget
from avatar.behaviour.expressions import EmotionSmoother
from avatar.behaviour.procedural import ZERO_ANGLES, HeadAngles, emotion_pose, gesture_angles
from avatar.behaviour.script import TAUGHT_PREFIX, CompanionRule, Gesture
from avatar.easing import smoothing_factor
from avatar.reading_filters import mirrored
from perception.names import Emotion, EventKind
from perception.reading import Face, Gaze, Reading

ENTER_DEBOUNCE: Final = 0.4
"""Seconds for which a face must stay to be greeted."""
LEAVE_DEBOUNCE: Final = 1.5
"""Seconds for which the picture must be empty before the goodbye."""

_MOOD_TIME_CONSTANT: Final = 0.22
_TURN_TIME_CONSTANT: Final = 0.3
# However soon the person's emotion changes, an answer gets this many seconds to be seen.
_LEAST_ANSWER: Final = 1.2
_MOST_BEARING: Final = 35.0
_HEAD_SHARE: Final = 0.55
# On a flat screen, eyes that look straight out meet the viewer's from anywhere in the room.
_EYE_SHARE: Final = 0.15


class CompanionBehaviour(Behaviour):
    """Keeps eye contact with the main face, and answers it by the rules.

    It goes by the state in each reading and not by events, since a window may skip readings.
    """

    def __init__(self, rules: Iterable[CompanionRule]) -> None:
        super().__init__()
        self._rules = {rule.when.removeprefix(TAUGHT_PREFIX): rule for rule in rules}
        self._mood = EmotionSmoother(_MOOD_TIME_CONSTANT)
        self._bearing = Gaze(0.0, 0.0)
        self._in_company = False
        self._doubted_for = 0.0
        self._their_emotion: str = Emotion.NEUTRAL
        self._cue, self._cued_at = "", -math.inf
        self._answered_at: dict[str, float] = {}
        self._answers: Counter[str] = Counter()
        self._gestures: list[tuple[Gesture, float]] = []

    def _act(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        face = mirrored(reading).faces[0] if reading and reading.faces else None
        if cue := self._notice(face, elapsed):
            self._answer(cue)
        rule = self._rule_in_force()
        shown = (rule.show, rule.strength) if rule else (Emotion.NEUTRAL, 1.0)
        levels = self._mood.follow(*shown, elapsed)
        if face:
            self._turn_to(face, elapsed)
        turn = self._head()
        if not (face or self._in_company or rule or self._gestures):
            return None
        look = Gaze(*(angle * _EYE_SHARE for angle in self._bearing))
        return PoseTarget(0, emotion_pose(levels, self._clock, turn, look))

    def _notice(self, face: Face | None, elapsed: float) -> str | None:
        """The cue that is due, if any."""
        agrees = bool(face) == self._in_company
        self._doubted_for = 0.0 if agrees else self._doubted_for + elapsed
        if self._doubted_for >= (LEAVE_DEBOUNCE if self._in_company else ENTER_DEBOUNCE):
            self._in_company, self._doubted_for = not self._in_company, 0.0
            self._their_emotion = Emotion.NEUTRAL
            return EventKind.ENTER if self._in_company else EventKind.LEAVE
        busy = self._cue in self._rules and self._clock - self._cued_at < _LEAST_ANSWER
        if face and self._in_company and not busy and face.emotion != self._their_emotion:
            self._their_emotion = face.emotion
            return face.emotion
        return None

    def _answer(self, cue: str) -> None:
        if not (rule := self._rules.get(cue)):
            return
        self._cue, self._cued_at = cue, self._clock
        if self._clock - self._answered_at.get(cue, -math.inf) < rule.pause:
            return
        self._answered_at[cue] = self._clock
        self._gestures.append((rule.gesture, self._clock))
        if lines := rule.lines:
            self.line = lines[self._answers[cue] % len(lines)]
        self._answers[cue] += 1

    def _rule_in_force(self) -> CompanionRule | None:
        rule = self._rules.get(self._cue)
        if rule and self._clock - self._cued_at < rule.seconds:
            return rule
        return self._rules.get(self._their_emotion) if self._in_company else None

    def _turn_to(self, face: Face, elapsed: float) -> None:
        x, y, z = face.head.position
        step = smoothing_factor(elapsed, _TURN_TIME_CONSTANT)
        wanted = (math.degrees(math.atan2(side, abs(z))) for side in (x, -y))
        held = (min(_MOST_BEARING, max(-_MOST_BEARING, angle)) for angle in wanted)
        self._bearing = Gaze(
            *(now + (angle - now) * step for now, angle in zip(self._bearing, held, strict=True))
        )

    def _head(self) -> HeadAngles:
        """Gestures add up, so that a new one never cuts another short."""
        turns = {each: gesture_angles(each[0], self._clock - each[1]) for each in self._gestures}
        self._gestures = [each for each, turn in turns.items() if turn]
        facing = HeadAngles(*(angle * _HEAD_SHARE for angle in self._bearing))
        parts = (turn or ZERO_ANGLES for turn in turns.values())
        return HeadAngles(*map(sum, zip(facing, *parts, strict=True)))
