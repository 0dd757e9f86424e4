"""The guided lesson: a state machine that prompts for each expression and validates what it sees.

Each step is a lead-in, in which to make the expression, and then a hold, in which it is sampled.
A sample is accepted if it is steady, unlike the neutral face, and unlike the other expressions.
These tests use blendshape weights, whose scale no refit changes, mostly as ratios to the person's
own movement. None compares with a prototype: what an expression looks like is theirs to teach.
"""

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

LEAD_IN_SECONDS: Final = 2.4
FIRST_LEAD_IN_SECONDS: Final = 3.5
"""Longer, since there is more to read at the start."""
HOLD_SECONDS: Final = 1.6

_MIN_FRAMES = 5
"""So that a stalled source does not make a sample of one frame."""
_EXAMPLES_PER_HOLD = 3
_SMOOTHING_SECONDS = 0.13
"""The width of a moving average: enough to remove a camera's noise, and less than a syllable."""
_NOT_GAZE = [n for n, name in enumerate(BLENDSHAPES) if not name.startswith("eyeLook")]
_MIN_WEIGHT = 0.15
"""An expression must raise some blendshape this much, or the neutral face would be read as it."""
_MIN_SNR = 3.0
"""An expression's least magnitude, in multiples of the neutral face's spread."""
_MAX_SPREAD_SILENT, _MAX_SPREAD_TALKING = 0.55, 0.3
"""The greatest spread of a steady expression, as a share of its magnitude."""
_DUPLICATE_SIMILARITY = 0.95
"""The cosine similarity of one expression made twice."""
_CLUSTER_SIMILARITY, _MIN_CLUSTER_SIZE = 0.8, 3
"""The same for one that is made loosely for many prompts, and the fewest such prompts."""


class RejectionReason(StrEnum):
    """Why a sample is not accepted, in the words that the user reads."""

    MOVING = "the face kept moving"
    FAINT = "it looked like the resting face"
    REPEATED = "it looked like another expression"


class GuidedLesson:
    """Samples the neutral face, then each expression. Its clock stops while no face is seen.

    `step` indexes `steps`. A rejected expression is prompted for once more, with `retry_reason`
    set, and is then left out.
    """

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self.steps: tuple[Expression, ...] = (Emotion.NEUTRAL, *expressions)
        self.step = 0
        self.retry_reason: RejectionReason | None = None
        self._samples: dict[int, ExpressionSample] = {}
        self._rejected: dict[int, RejectionReason] = {}
        self._lead_in, self._seconds = FIRST_LEAD_IN_SECONDS, 0.0
        self._frames: list[Measurement] = []

    @property
    def expression(self) -> Expression:
        """The expression that is being prompted for."""
        return self.steps[self.step]

    @property
    def finished(self) -> bool:
        """Whether every step has been sampled or left out."""
        return self.step == len(self.steps)

    @property
    def holding(self) -> bool:
        """Whether the lead-in is over and frames are being sampled."""
        return self._seconds >= self._lead_in

    @property
    def progress(self) -> float:
        """How far the lead-in or the hold has got, from 0 to 1."""
        if self.holding:
            return (self._seconds - self._lead_in) / HOLD_SECONDS
        return self._seconds / self._lead_in

    def update(self, face: Measurement | None, elapsed: float) -> None:
        """Take a frame, `elapsed` seconds after the last. A hold that loses its face restarts."""
        if face is None:
            self._seconds, self._frames = min(self._seconds, self._lead_in / 2), []
            return
        if self.holding:
            self._frames.append(face)
        end = self._lead_in + HOLD_SECONDS
        self._seconds = min(self._seconds + elapsed, end)
        if self._seconds >= end and len(self._frames) >= _MIN_FRAMES:
            self._finish_step()

    def skip(self) -> None:
        """Leave this expression out. The neutral face cannot be skipped."""
        if self.step and not self.finished:
            self._start_step(self.step + 1)

    def back(self) -> None:
        """Repeat the previous step."""
        self._discard_step()
        self._start_step(max(self.step - 1, 0))
        self._discard_step()

    def lesson(self) -> Lesson:
        """The accepted examples. Raises `MienError` if there is only the neutral face."""
        rejected = self._all_rejected()
        faces = [
            (self.steps[step], face)
            for step, sample in self._samples.items()
            if step not in rejected
            for face in sample.examples
        ]
        if all(name == Emotion.NEUTRAL for name, _ in faces):
            raise MienError(f"{self.report() or 'no expression was taken'}; nothing was saved")
        return Lesson.of(faces[0][1], faces[1:])

    def report(self) -> str:
        """Which expressions have been rejected so far, and why. Empty if none has."""
        names: dict[RejectionReason, list[str]] = {}
        for step, reason in sorted(self._all_rejected().items()):
            names.setdefault(reason, []).append(self.steps[step])
        parts = [f"{', '.join(each)} ({reason})" for reason, each in names.items()]
        return f"not shown: {', '.join(parts)}" if parts else ""

    def _start_step(self, step: int, retry_reason: RejectionReason | None = None) -> None:
        self.step, self.retry_reason = step, retry_reason
        self._lead_in = LEAD_IN_SECONDS if step or retry_reason else FIRST_LEAD_IN_SECONDS
        self._seconds, self._frames = 0.0, []

    def _finish_step(self) -> None:
        neutral = self._samples[0] if self.step else None
        sample = _summarize(self._frames, neutral)
        if neutral:
            accepted = (each for n, each in self._samples.items() if n and n not in self._rejected)
            reason = _rejection_reason(sample, neutral, accepted)
        else:
            # The retry is always accepted, so that a noisy camera can teach strong expressions.
            reason = RejectionReason.MOVING if sample.unsteady and not self.retry_reason else None
        self._discard_step()
        if reason in (None, RejectionReason.REPEATED):
            self._samples[self.step] = sample
        if reason:
            self._rejected[self.step] = reason
        if reason and not self.retry_reason:
            self._start_step(self.step, reason)
        else:
            self._start_step(self.step + 1)

    def _discard_step(self) -> None:
        self._samples.pop(self.step, None)
        self._rejected.pop(self.step, None)

    def _all_rejected(self) -> dict[int, RejectionReason]:
        """The steps rejected in their turn, and those rejected in view of the whole lesson."""
        samples = {step: sample for step, sample in self._samples.items() if step}
        repeated = dict.fromkeys(_dominant_cluster(samples), RejectionReason.REPEATED)
        rejected = self._rejected | repeated
        accepted = samples.keys() - rejected.keys()
        # Someone who neither rests nor follows most prompts has only paused by chance.
        if accepted and self._samples[0].unsteady and len(rejected) > len(accepted):
            rejected |= dict.fromkeys(accepted, RejectionReason.MOVING)
        return rejected


class ExpressionSample(NamedTuple):
    """Robust statistics of the frames of one hold, which blinks and short lapses do not move.

    `delta` is the median of the blendshape weights, less the neutral face's. `spread` is the median
    Euclidean distance of the frames from it. `talking` runs from 0 to 1. `examples` are the most
    typical frames, the best first.
    """

    delta: Floats
    spread: float
    talking: float
    examples: list[Measurement]

    @property
    def magnitude(self) -> float:
        """The distance from the neutral face."""
        return float(np.linalg.norm(self.delta))

    @property
    def unsteady(self) -> bool:
        """Whether the frames vary by as much as a faint expression differs from neutral."""
        return self.spread > _MIN_WEIGHT

    def similarity(self, other: ExpressionSample) -> float:
        """The cosine similarity, which is 1 for the same expression at any intensity."""
        return float(self.delta @ other.delta) / (self.magnitude * other.magnitude)


def _summarize(frames: Sequence[Measurement], neutral: ExpressionSample | None) -> ExpressionSample:
    """The statistics of one hold. With no `neutral`, the frames are of the neutral face itself."""
    typical = _typical_frames(frames)
    baseline = neutral.examples[0] if neutral else frames[typical[0]]
    weights = np.array([frame.blendshapes(baseline) for frame in frames])
    detector = TalkingDetector()
    talking = float(np.mean([detector(row, HOLD_SECONDS / len(frames)) for row in weights]))
    window = max(1, round(_SMOOTHING_SECONDS * len(frames) / HOLD_SECONDS))
    deltas = (cv2.blur(weights, (1, window)) - baseline.blendshapes(baseline))[:, _NOT_GAZE]
    delta = np.median(deltas, axis=0)
    distances = np.linalg.norm(deltas - delta, axis=1)
    spread = float(np.median(distances))
    # An expression that came late or ended early leaves a part of the hold with only outliers.
    radius = max(spread, float(np.linalg.norm(delta)) / 2)
    inliers = [index for index in typical if not neutral or distances[index] <= radius]
    examples = [frames[index] for index in inliers or [int(distances.argmin())]]
    return ExpressionSample(delta, spread, talking, examples)


def _typical_frames(frames: Sequence[Measurement]) -> list[int]:
    """From each part of a hold, the frame nearest the median embedding; the nearest first.

    That is never a blink.
    """
    embeddings = np.array([frame.embedding for frame in frames])
    distances = np.square(embeddings - np.median(embeddings, axis=0)).sum(axis=1)
    parts = np.array_split(np.arange(len(frames)), _EXAMPLES_PER_HOLD)
    nearest = (int(part[distances[part].argmin()]) for part in parts)
    return sorted(nearest, key=lambda index: distances[index])


def _rejection_reason(
    sample: ExpressionSample, neutral: ExpressionSample, accepted: Iterable[ExpressionSample]
) -> RejectionReason | None:
    max_spread = _MAX_SPREAD_SILENT + (_MAX_SPREAD_TALKING - _MAX_SPREAD_SILENT) * sample.talking
    moving = sample.spread > max_spread * sample.magnitude
    if sample.delta.max() < _MIN_WEIGHT or sample.magnitude < _MIN_SNR * neutral.spread:
        return RejectionReason.MOVING if moving and sample.unsteady else RejectionReason.FAINT
    if moving:
        return RejectionReason.MOVING
    if any(sample.similarity(each) > _DUPLICATE_SIMILARITY for each in accepted):
        return RejectionReason.REPEATED
    return None


def _dominant_cluster(samples: Mapping[int, ExpressionSample]) -> set[int]:
    """The steps that show the same face, if all or all but one do: it then stands for none.

    Four of six are not enough: a genuine anger, disgust, sadness and fear can be much alike.
    """
    clusters = (
        {step for step, other in samples.items() if sample.similarity(other) > _CLUSTER_SIMILARITY}
        for sample in samples.values()
    )
    min_size = max(_MIN_CLUSTER_SIZE, len(samples) - 1)
    return {step for cluster in clusters if len(cluster) >= min_size for step in cluster}
