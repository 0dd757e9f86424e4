"""The steps of a lesson in the window: time to make each face, then time to hold it."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import Final, NamedTuple

import cv2
import numpy as np

from avatar.errors import MienError
from perception.estimator import Measurement
from perception.names import BLENDSHAPES, Emotion, Expression
from perception.profile import Lesson
from perception.reading import Floats
from perception.talking import TalkingDetector

# MERGED from avatar.app.teaching.holds:
# Whether a face was shown: held, unlike the resting face, and unlike the other expressions.
#
# All is measured in blendshape weights, whose scale no refit changes, and mostly as a ratio to the
# person's own movement. What an expression should look like is never asked: that is theirs to teach.

_KEPT: Final = 3
_SMOOTHING: Final = 0.13
"""Seconds of a moving average: enough to calm a camera's noise, and less than a syllable."""
_OF_THE_FACE: Final = [n for n, name in enumerate(BLENDSHAPES) if not name.startswith("eyeLook")]
_FAINTEST: Final = 0.15
"""An expression must move some blendshape this far, or rest would be read as it."""
_ABOVE_REST: Final = 3.0
"""An expression's size, in spreads of the resting face."""
_SPREAD_IN_SILENCE, _SPREAD_IN_SPEECH = 0.55, 0.3
"""The most that a held face spreads, as a share of its size."""
_SAME, _ALIKE = 0.95, 0.8
"""Cosine similarities: of one face made twice, and of one that is made loosely again and again."""
_FEWEST_ALIKE: Final = 3


class RejectionReason(StrEnum):
    """Why a face does not count as shown."""

    MOVING = "the face kept moving"
    FAINT = "it looked like the resting face"
    REPEATED = "it looked like another expression"


class ExpressionSample(NamedTuple):
    """A face over the time for which it was to be held.

    `change` is the median of its weights, from rest, and `spread` is its frames' median distance
    from that. Blinks and short lapses move neither. `talking` runs from 0 to 1. `examples` are
    its most typical frames, the best first.
    """

    change: Floats
    spread: float
    talking: float
    examples: list[Measurement]

    @property
    def size(self) -> float:
        """How far it is from rest."""
        return float(np.linalg.norm(self.change))

    @property
    def restless(self) -> bool:
        """For a resting face: whether it moves as much as an expression does."""
        return self.spread > _FAINTEST

    def likeness(self, other: ExpressionSample) -> float:
        """The cosine similarity, which is 1 for the same face at any strength."""
        return float(self.change @ other.change) / (self.size * other.size)


def measure_hold(
    frames: Sequence[Measurement], seconds: float, rest: ExpressionSample | None
) -> ExpressionSample:
    """The frames of so many seconds. With no `rest`, they are the resting face's own."""
    typical = _typical(frames)
    neutral = rest.examples[0] if rest else frames[typical[0]]
    weights = np.array([frame.blendshapes(neutral) for frame in frames])
    talking = TalkingDetector()
    speech = float(np.mean([talking(row, seconds / len(frames)) for row in weights]))
    calm = cv2.blur(weights, (1, max(1, round(_SMOOTHING * len(frames) / seconds))))
    changes = (calm - neutral.blendshapes(neutral))[:, _OF_THE_FACE]
    change = np.median(changes, axis=0)
    distances = np.linalg.norm(changes - change, axis=1)
    spread = float(np.median(distances))
    # A face that came late or went early leaves a part of the hold with no example of it.
    reach = max(spread, float(np.linalg.norm(change)) / 2)
    kept = [index for index in typical if not rest or distances[index] <= reach]
    return ExpressionSample(
        change, spread, speech, [frames[n] for n in kept or [int(distances.argmin())]]
    )


def shortfall_of(
    hold: ExpressionSample, rest: ExpressionSample, others: Iterable[ExpressionSample]
) -> RejectionReason | None:
    """What keeps an expression from counting as shown, if anything does."""
    share = _SPREAD_IN_SILENCE + (_SPREAD_IN_SPEECH - _SPREAD_IN_SILENCE) * hold.talking
    moving = hold.spread > share * hold.size
    if hold.change.max() < _FAINTEST or hold.size < _ABOVE_REST * rest.spread:
        return RejectionReason.MOVING if moving and hold.restless else RejectionReason.FAINT
    if moving:
        return RejectionReason.MOVING
    return RejectionReason.REPEATED if any(hold.likeness(each) > _SAME for each in others) else None


def all_one_face[Step](holds: Mapping[Step, ExpressionSample]) -> set[Step]:
    """The steps that got one face, if all did or all but one. It then means none of them.

    Four are not enough: an honest anger, disgust, sadness and fear can be much alike.
    """
    groups = (
        {step for step, other in holds.items() if hold.likeness(other) > _ALIKE}
        for hold in holds.values()
    )
    fewest = max(_FEWEST_ALIKE, len(holds) - 1)
    return {step for group in groups if len(group) >= fewest for step in group}


def _typical(frames: Sequence[Measurement]) -> list[int]:
    """The most typical frame of each part of a hold, the best first. A blink is never typical."""
    codes = np.array([frame.embedding for frame in frames])
    oddness = np.square(codes - np.median(codes, axis=0)).sum(axis=1)
    parts = np.array_split(np.arange(len(frames)), _KEPT)
    best = (int(part[oddness[part].argmin()]) for part in parts)
    return sorted(best, key=lambda index: oddness[index])


FIRST_LEAD_IN_SECONDS: Final = 3.5
"""Seconds before the resting face is taken. There is more to read at the start."""
LEAD_IN_SECONDS: Final = 2.4
HOLD_SECONDS: Final = 1.6

_FEWEST_FRAMES = 5
"""A source that stalls must not make a hold of one picture."""


class GuidedLesson:
    """Takes the resting face, then each expression. Time stands still while no face is seen.

    A face that was not shown is asked for once more, with the reason in `again`, and then left out.
    """

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self.steps: tuple[Expression, ...] = (Emotion.NEUTRAL, *expressions)
        self._holds: dict[int, ExpressionSample] = {}
        self._shortfalls: dict[int, RejectionReason] = {}
        self.place = 0
        self.again: RejectionReason | None = None
        self._lead, self._seconds = FIRST_LEAD_IN_SECONDS, 0.0
        self._frames: list[Measurement] = []

    @property
    def expression(self) -> Expression:
        """The expression that is being asked for."""
        return self.steps[self.place]

    @property
    def finished(self) -> bool:
        """Whether every step has been taken or left out."""
        return self.place == len(self.steps)

    @property
    def holding(self) -> bool:
        """Whether the face is being measured."""
        return self._seconds >= self._lead

    @property
    def progress(self) -> float:
        """How far the preparing or the holding has got, from 0 to 1."""
        return (
            (self._seconds - self._lead) / HOLD_SECONDS
            if self.holding
            else self._seconds / self._lead
        )

    def update(self, face: Measurement | None, elapsed: float) -> None:
        """Take the next frame. A hold that loses its face starts again."""
        if face is None:
            self._seconds, self._frames = min(self._seconds, self._lead / 2), []
            return
        if self.holding:
            self._frames.append(face)
        self._seconds = min(self._seconds + elapsed, self._lead + HOLD_SECONDS)
        if self._seconds >= self._lead + HOLD_SECONDS and len(self._frames) >= _FEWEST_FRAMES:
            self._judge()

    def skip(self) -> None:
        """Leave this expression out. The resting face cannot be."""
        if self.place and not self.finished:
            self._go(self.place + 1)

    def back(self) -> None:
        """Take the step before this one again."""
        self._forget()
        self._go(max(self.place - 1, 0))
        self._forget()

    def lesson(self) -> Lesson:
        """What was shown. Raises `MienError` if that is no more than the resting face."""
        not_shown = self._not_shown()
        faces = [
            (self.steps[place], face)
            for place, hold in self._holds.items()
            if place not in not_shown
            for face in hold.examples
        ]
        if all(name == Emotion.NEUTRAL for name, _ in faces):
            raise MienError(f"{self.report() or 'no expression was taken'}; nothing was saved")
        return Lesson.of(faces[0][1], faces[1:])

    def report(self) -> str:
        """Which of the faces so far were not shown, and why. It is empty if all were."""
        names: dict[RejectionReason, list[str]] = {}
        for place, shortfall in sorted(self._not_shown().items()):
            names.setdefault(shortfall, []).append(self.steps[place])
        parts = [f"{', '.join(each)} ({shortfall})" for shortfall, each in names.items()]
        return f"not shown: {', '.join(parts)}" if parts else ""

    def _go(self, place: int, *, again: RejectionReason | None = None) -> None:
        self.place, self.again = place, again
        self._lead, self._seconds = (
            LEAD_IN_SECONDS if place or again else FIRST_LEAD_IN_SECONDS,
            0.0,
        )
        self._frames = []

    def _judge(self) -> None:
        rest = self._holds[0] if self.place else None
        hold = measure_hold(self._frames, HOLD_SECONDS, rest)
        if rest:
            others = (each for place, each in self._holds.items() if self._stands(place))
            shortfall = shortfall_of(hold, rest, others)
        else:
            # The second try stands, so that a noisy camera can still teach strong expressions.
            shortfall = RejectionReason.MOVING if hold.restless and not self.again else None
        self._forget()
        if shortfall in (None, RejectionReason.REPEATED):
            self._holds[self.place] = hold
        if shortfall:
            self._shortfalls[self.place] = shortfall
        if shortfall and not self.again:
            self._go(self.place, again=shortfall)
        else:
            self._go(self.place + 1)

    def _stands(self, place: int) -> bool:
        return place > 0 and place not in self._shortfalls

    def _forget(self) -> None:
        self._holds.pop(self.place, None)
        self._shortfalls.pop(self.place, None)

    def _not_shown(self) -> dict[int, RejectionReason]:
        holds = {place: hold for place, hold in self._holds.items() if place}
        not_shown = self._shortfalls | dict.fromkeys(all_one_face(holds), RejectionReason.REPEATED)
        left = holds.keys() - not_shown.keys()
        # Someone who neither rests nor follows most prompts has only paused by chance.
        if left and self._holds[0].restless and len(not_shown) > len(left):
            not_shown |= dict.fromkeys(left, RejectionReason.MOVING)
        return not_shown
