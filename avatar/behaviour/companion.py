"""The behaviour that responds to a person by rules, like the agents of the Maxine engine."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Final

from avatar.behaviour.arms import shown_gestures
from avatar.behaviour.base import Behaviour, PoseTarget
from avatar.behaviour.expressions import EmotionSmoother
from avatar.behaviour.procedural import HeadAngles, emotion_pose, gesture_angles
from avatar.behaviour.script import HAND_TRIGGERS, TAUGHT_PREFIX, CompanionRule, Gesture
from avatar.easing import lerp
from perception.names import Emotion, EventKind, Side
from perception.reading import Face, Gaze, Reading
from perception.smoothing import smoothing_factor

ENTER_DEBOUNCE: Final = 0.4
"""Seconds for which a face must stay to be greeted."""
LEAVE_DEBOUNCE: Final = 1.5
"""Seconds for which no face must be seen before the goodbye."""

_EMOTION_TIME_CONSTANT: Final = 0.22
_BEARING_TIME_CONSTANT: Final = 0.3
# However soon the person's emotion changes, a response gets this many seconds to be seen.
_MIN_RESPONSE_SECONDS: Final = 1.2
_HAND_PREFIX: Final = "hand:"
"""Keeps a gesture's rule apart from that of an expression which was taught under its name."""
_MAX_BEARING: Final = 35.0
_HEAD_SHARE: Final = 0.55
# On a flat screen, eyes that look straight out meet the viewer's from anywhere in the room.
_EYE_SHARE: Final = 0.15


class CompanionBehaviour(Behaviour):
    """Keeps eye contact with the main face, and responds to it by the rules.

    It goes by the state in each reading and not by events, since a window may skip readings.
    A hand's gesture is answered with the hand that a mirror would show.
    """

    _speaks_for_person = False

    def __init__(self, rules: Iterable[CompanionRule]) -> None:
        super().__init__()
        self._rules = {_trigger_of(rule): rule for rule in rules}
        self._emotions = EmotionSmoother(_EMOTION_TIME_CONSTANT)
        self._bearing = Gaze(0.0, 0.0)
        self._present = False
        self._debounce = 0.0
        self._face_emotion: str = Emotion.NEUTRAL
        self._trigger, self._triggered_at = "", -math.inf
        self._responded_at: dict[str, float] = {}
        self._responses: Counter[str] = Counter()
        self._gestures: list[tuple[Gesture, float]] = []
        self._shown: dict[Side, Gesture] = {}

    def _target(self, reading: Reading | None, elapsed: float) -> PoseTarget | None:
        face = reading.faces[0] if reading and reading.faces else None
        if trigger := self._next_trigger(face, elapsed):
            self._respond(trigger, Side.RIGHT)
        before, self._shown = self._shown, shown_gestures(reading, face) if reading and face else {}
        for side, gesture in self._shown.items():
            # A hand that has waved is still open, which is nothing new.
            if before.get(side) not in (gesture, Gesture.WAVE):
                self._respond(_HAND_PREFIX + gesture, side)
        rule = self._active_rule()
        shown = (rule.show, rule.strength) if rule else (Emotion.NEUTRAL, 1.0)
        levels = self._emotions.update(*shown, elapsed)
        if face:
            self._track_bearing(face, elapsed)
        angles = self._head_angles()
        if not (face or self._present or rule or self._gestures):
            return None
        look = Gaze(*(angle * _EYE_SHARE for angle in self._bearing))
        return PoseTarget(0, emotion_pose(levels, self._clock, angles, look))

    def _next_trigger(self, face: Face | None, elapsed: float) -> str | None:
        """The trigger that is due, if any. Entering and leaving are debounced."""
        agrees = bool(face) == self._present
        self._debounce = 0.0 if agrees else self._debounce + elapsed
        if self._debounce >= (LEAVE_DEBOUNCE if self._present else ENTER_DEBOUNCE):
            self._present, self._debounce = not self._present, 0.0
            self._face_emotion = Emotion.NEUTRAL
            return EventKind.ENTER if self._present else EventKind.LEAVE
        age = self._clock - self._triggered_at
        busy = self._trigger in self._rules and age < _MIN_RESPONSE_SECONDS
        if face and self._present and not busy and face.emotion != self._face_emotion:
            self._face_emotion = face.emotion
            return face.emotion
        return None

    def _respond(self, trigger: str, side: Side) -> None:
        if not (rule := self._rules.get(trigger)):
            return
        self._trigger, self._triggered_at = trigger, self._clock
        if self._clock - self._responded_at.get(trigger, -math.inf) < rule.pause:
            return
        self._responded_at[trigger] = self._clock
        self._gestures.append((rule.gesture, self._clock))
        self._hands.play(rule.gesture, side)
        if lines := rule.lines:
            self.line = lines[self._responses[trigger] % len(lines)]
        self._responses[trigger] += 1

    def _active_rule(self) -> CompanionRule | None:
        rule = self._rules.get(self._trigger)
        if rule and self._clock - self._triggered_at < rule.seconds:
            return rule
        return self._rules.get(self._face_emotion) if self._present else None

    def _track_bearing(self, face: Face, elapsed: float) -> None:
        x, y, z = face.head.position
        step = smoothing_factor(elapsed, _BEARING_TIME_CONSTANT)
        wanted = (math.degrees(math.atan2(side, abs(z))) for side in (x, -y))
        clamped = (min(_MAX_BEARING, max(-_MAX_BEARING, angle)) for angle in wanted)
        self._bearing = Gaze(*lerp(self._bearing, clamped, step))

    def _head_angles(self) -> HeadAngles:
        """Gestures add up, so that a new one never cuts another short."""
        gestures = {each: gesture_angles(each[0], self._clock - each[1]) for each in self._gestures}
        self._gestures = [each for each, angles in gestures.items() if angles]
        facing = HeadAngles(*(angle * _HEAD_SHARE for angle in self._bearing))
        return HeadAngles(*map(sum, zip(facing, *filter(None, gestures.values()), strict=True)))


def _trigger_of(rule: CompanionRule) -> str:
    when = rule.when
    return _HAND_PREFIX + when if when in HAND_TRIGGERS else when.removeprefix(TAUGHT_PREFIX)
