"""The steps of a lesson in the window: time to make each face, then time to hold it."""

from collections.abc import Sequence
from typing import Final

import numpy as np

from perception.features.estimator import Estimator, Measurement
from perception.names import BLENDSHAPES, Emotion, Expression
from perception.profile import Lesson

SETTLE: Final = 3.5
"""Seconds before the resting face is taken. There is more to read at the start."""
PREPARE: Final = 2.4
HOLD: Final = 1.6

_KEPT = 3
_FAINTEST = 0.15
"""An expression must move some blendshape this far, or rest would be read as it."""
_OF_THE_FACE = [n for n, name in enumerate(BLENDSHAPES) if not name.startswith("eyeLook")]


class Walk:
    """Takes the resting face, then each expression. Time stands still while no face is seen.

    An expression that looks like rest is asked for once `again`, and then left out.
    """

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self.steps: tuple[Expression, ...] = (Emotion.NEUTRAL, *expressions)
        self._estimator = Estimator()
        self._taken: dict[int, list[Measurement]] = {}
        self.place, self.again = 0, False
        self._lead, self._seconds = SETTLE, 0.0
        self._frames: list[Measurement] = []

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
        return (self._seconds - self._lead) / HOLD if self.holding else self._seconds / self._lead

    def see(self, face: Measurement | None, elapsed: float) -> None:
        """Take the next frame. A hold that loses its face starts again."""
        if face is None:
            self._seconds, self._frames = min(self._seconds, self._lead / 2), []
            return
        if self.holding:
            self._frames.append(face)
        self._seconds += elapsed
        if self._seconds < self._lead + HOLD or not self._frames:
            self._seconds = min(self._seconds, self._lead + HOLD)
            return
        typical = _typical(self._frames)
        if self.place and self._is_faint(typical[0]):
            self._go(self.place + self.again, again=not self.again)
        else:
            self._taken[self.place] = typical
            self._go(self.place + 1)

    def skip(self) -> None:
        """Leave this expression out. The resting face cannot be."""
        if self.place and not self.finished:
            self._go(self.place + 1)

    def back(self) -> None:
        """Take the step before this one again."""
        self._go(max(self.place - 1, 0))
        self._taken.pop(self.place, None)

    def lesson(self) -> Lesson | None:
        """What was taken, unless that is no more than the resting face."""
        if len(self._taken) < 2:
            return None
        (_, rest), *examples = (
            (self.steps[place], face) for place, faces in self._taken.items() for face in faces
        )
        return Lesson.of(rest, examples)

    def _go(self, place: int, *, again: bool = False) -> None:
        self.place, self.again = place, again
        self._lead, self._seconds = PREPARE if place else SETTLE, 0.0
        self._frames = []

    def _is_faint(self, face: Measurement) -> bool:
        weights = self._estimator.estimate(face.code, self._taken[0][0].code, 1).weights
        return bool(weights[_OF_THE_FACE].max() < _FAINTEST)


def _typical(frames: list[Measurement]) -> list[Measurement]:
    """The most typical frame of each part of a hold, the best first. A blink is never typical."""
    codes = np.array([frame.code for frame in frames])
    oddness = np.square(codes - np.median(codes, axis=0)).sum(axis=1)
    parts = np.array_split(np.arange(len(frames)), min(_KEPT, len(frames)))
    best = (int(part[oddness[part].argmin()]) for part in parts)
    return [frames[index] for index in sorted(best, key=lambda index: oddness[index])]
