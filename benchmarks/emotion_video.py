"""The classifiers on scripted, rendered video of unseen people, for `benchmarks.emotion`: false
emotions in speech, latency, mouth shapes and gestures.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from benchmarks.datasets import PhotoPair
from benchmarks.harness import print_table, recall_cells
from perception import Emotion, Event, EventKind, Mouth, Perceiver
from perception.reading import Picture
from workshop.faces.expressions import (
    NEUTRAL_FACE,
    LabelledExpression,
    expression_with_mouth,
    posed_emotion,
    weight_vector,
)
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import open_renderer
from workshop.faces.sequences import CaptureSetup, FrameTruth, ScriptStep, animate, render_sequence

RATE = 30
HALF_STRENGTH = 0.15
"""Seconds from a step's start until its expression is at half strength."""
TALK, TURN = "talk", "turn"

_SIZE = (320, 320)
_TALKING = 15.0
POSED_MOUTHS = {
    Mouth.SMILE: {"mouthSmile": 0.9, "cheekSquint": 0.4},
    Mouth.SAD: {"mouthFrown": 1, "mouthShrugLower": 0.4},
    Mouth.OPEN: {"jawOpen": 0.6},
    Mouth.SMILE_OPEN: {"mouthSmile": 0.9, "cheekSquint": 0.5, "jawOpen": 0.3, "mouthUpperUp": 0.3},
}
_GESTURES = (EventKind.NOD, EventKind.SHAKE)


_EventLog = list[tuple[float, Event]]


class ScriptSegment(NamedTuple):
    """A stretch of video. `label` is an emotion, a mouth shape, a gesture, TALK or TURN."""

    label: str
    start: float
    end: float


def mouth_photos(split: Split, people: int) -> Iterator[PhotoPair]:
    """Each mouth shape twice a person, within any expression that has it."""
    for number in range(people):
        shapes = [*Mouth, *Mouth]
        rng = np.random.default_rng((split, number, 1))
        acts = [NEUTRAL_FACE, *(expression_with_mouth(rng, shape) for shape in shapes)]
        timeline = [
            FrameTruth(0, expression.weights, tuple(rng.normal(0, (7, 5, 4))))
            for expression in acts
        ]
        rest, *images = _render(split, number, timeline)
        for image, shape in zip(images, shapes, strict=True):
            yield PhotoPair(image, rest, shape, str(number))


def scripted_video(split: Split, number: int) -> tuple[list[ScriptSegment], Iterator[Picture]]:
    """Plain speech, each emotion and mouth shape with rest between, a turn, a nod and a shake."""
    rng = np.random.default_rng((split, number, 2))
    script: list[tuple[str | None, ScriptStep]] = [
        (None, ScriptStep(NEUTRAL_FACE, 1.5)),
        (TALK, ScriptStep(NEUTRAL_FACE, _TALKING, True)),
    ]
    for emotion in list(Emotion)[:-1]:
        expression = posed_emotion(rng, emotion, 1)
        script += [(None, ScriptStep(NEUTRAL_FACE, 0.8)), (emotion, ScriptStep(expression, 0.9))]
    for shape, weights in POSED_MOUTHS.items():
        expression = LabelledExpression(
            weight_vector(weights) * np.float32(rng.uniform(0.7, 1.1)), None, 0
        )
        script += [
            (None, ScriptStep(NEUTRAL_FACE, 0.4)),
            (Mouth.NEUTRAL, ScriptStep(NEUTRAL_FACE, 0.4)),
            (shape, ScriptStep(expression, 0.8)),
        ]
    script += [
        (TURN, ScriptStep(NEUTRAL_FACE, 3)),
        *((kind, ScriptStep(NEUTRAL_FACE, 1.8)) for kind in (EventKind.NOD, EventKind.SHAKE)),
    ]

    ends = np.cumsum([step.seconds for _, step in script]).tolist()
    segments = [
        ScriptSegment(label, end - step.seconds, end)
        for (label, step), end in zip(script, ends, strict=True)
        if label
    ]
    timeline = animate(rng, [step for _, step in script], RATE)
    # Degrees of yaw and pitch, and swings a second.
    for segment, reach, pace in zip(
        segments[-3:],
        ((30, 10), (0, rng.uniform(5, 10)), (rng.uniform(8, 15), 0)),
        (1 / 3, *rng.uniform(1.5, 2.5, 2)),
        strict=True,
    ):
        swings = max(int((segment.end - segment.start - 0.4) * pace), 1)
        for index, truth in enumerate(timeline):
            phase = np.clip((truth.seconds - segment.start) * pace, 0, swings)
            angles = truth.angles + np.sin(2 * np.pi * phase) * np.array([*reach, 0])
            timeline[index] = truth._replace(angles=tuple(angles))
    return segments, _render(split, number, timeline)


def _render(split: Split, number: int, timeline: list[FrameTruth]) -> Iterator[Picture]:
    person, rng = sample_person(split, number)
    renderer = open_renderer(_SIZE)
    renderer.set_person(person)
    return render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, _SIZE))


def report(
    videos: Iterable[tuple[list[ScriptSegment], Iterator[Picture]]],
    classifiers: Sequence[str],
    mouths: Sequence[str],
) -> None:
    runs: dict[str, list[tuple[list[ScriptSegment], _EventLog]]] = defaultdict(list)
    partners = dict(zip(classifiers, cycle(mouths)))
    for segments, frames in videos:
        perceivers = {
            name: Perceiver(classifier=name, mouth=partners[name]) for name in classifiers
        }
        for name in classifiers:
            runs[name].append((segments, []))
        for index, frame in enumerate(frames):
            for name, perceiver in perceivers.items():
                reading = perceiver.process(frame, index / RATE)
                runs[name][-1][1].extend((reading.time, event) for event in reading.events)

    print_table(
        ("Rendered video", "False codes a minute of speech", "Of which surprise or disgust",
         "Expressions given their code", "Median delay", "90th percentile"),
        ([f"`{name}`", *_false_emotions(runs[name]), *_delays(runs[name])] for name in classifiers),
    )  # fmt: skip
    print_table(
        ("Rendered video", "Mean recall", *Mouth),
        (
            [f"`{mouth}`", *_mouth_recalls(runs[name])]
            for mouth, name in zip(mouths, classifiers, strict=False)
        ),
    )
    print_table(
        ("Rendered video", "Found", "False"),
        ([kind, *_gestures(runs["default"], kind)] for kind in _GESTURES),
    )


def _during(segment: ScriptSegment, log: _EventLog, kind: EventKind) -> _EventLog:
    return [
        (at, event) for at, event in log if event.kind is kind and segment.start <= at < segment.end
    ]


def _false_emotions(runs: list[tuple[list[ScriptSegment], _EventLog]]) -> tuple[str, str]:
    talks = [
        (segment, log) for segments, log in runs for segment in segments if segment.label == TALK
    ]
    minutes = sum(segment.end - segment.start for segment, _ in talks) / 60
    names = [event.name for talk in talks for _, event in _during(*talk, EventKind.EMOTION)]
    false = len(names) - names.count(Emotion.NEUTRAL)
    worst = names.count(Emotion.SURPRISE) + names.count(Emotion.DISGUST)
    return f"{false / minutes:.1f}", f"{worst / minutes:.1f}"


def _delays(runs: list[tuple[list[ScriptSegment], _EventLog]]) -> tuple[str, ...]:
    delays = [
        min(
            (at for at, e in _during(segment, log, EventKind.EMOTION) if e.name == segment.label),
            default=math.inf,
        ) - segment.start - HALF_STRENGTH
        for segments, log in runs
        for segment in segments
        if isinstance(segment.label, Emotion)
    ]  # fmt: skip
    found = list(filter(math.isfinite, delays))
    times = (f"{1000 * delay:.0f} ms" for delay in np.quantile(found or [math.nan], (0.5, 0.9)))
    return f"{len(found)} of {len(delays)}", *times


def _mouth_recalls(runs: list[tuple[list[ScriptSegment], _EventLog]]) -> list[str]:
    """A shape counts if it is the debounced label when its segment ends."""
    right = defaultdict(list)
    for segments, log in runs:
        for segment in (each for each in segments if isinstance(each.label, Mouth)):
            predicted = [
                event.name for _, event in _during(segment._replace(start=0), log, EventKind.MOUTH)
            ]
            right[segment.label].append([Mouth.NEUTRAL, *predicted][-1] == segment.label)
    return recall_cells([100 * np.mean(right[shape]) for shape in Mouth])


def _gestures(
    runs: list[tuple[list[ScriptSegment], _EventLog]], kind: EventKind
) -> tuple[str, int]:
    found = [
        bool(_during(segment, log, kind))
        for segments, log in runs
        for segment in segments
        if segment.label is kind
    ]
    predicted = sum(event.kind is kind for _, log in runs for _, event in log)
    return f"{sum(found)} of {len(found)}", predicted - sum(found)
