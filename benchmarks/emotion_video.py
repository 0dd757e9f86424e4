"""How the classifiers behave over time, on rendered video: speech, delay, mouths and gestures."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle

import numpy as np

from benchmarks.acted import HALF_STRENGTH, RATE, TALK, Scene
from benchmarks.harness import print_table
from perception import Emotion, Event, EventKind, Mouth, Perceiver
from perception.reading import Picture

Log = list[tuple[float, Event]]
_GESTURES = (EventKind.NOD, EventKind.SHAKE)


def report(
    performances: Iterable[tuple[list[Scene], Iterator[Picture]]],
    classifiers: Sequence[str],
    mouths: Sequence[str],
) -> None:
    runs: dict[str, list[tuple[list[Scene], Log]]] = defaultdict(list)
    partners = dict(zip(classifiers, cycle(mouths)))
    for scenes, frames in performances:
        perceivers = {
            name: Perceiver(classifier=name, mouth=partners[name]) for name in classifiers
        }
        for name in classifiers:
            runs[name].append((scenes, []))
        for index, frame in enumerate(frames):
            for name, perceiver in perceivers.items():
                reading = perceiver.process(frame, index / RATE)
                runs[name][-1][1].extend((reading.time, event) for event in reading.events)

    print_table(
        ("Rendered video", "False codes a minute of speech", "Of which surprise or disgust",
         "Expressions given their code", "Median delay", "90th percentile"),
        ([f"`{name}`", *_speech(runs[name]), *_delays(runs[name])] for name in classifiers),
    )  # fmt: skip
    print_table(
        ("Rendered video", "Mean recall", *Mouth),
        (
            [f"`{mouth}`", *_mouths(runs[name])]
            for mouth, name in zip(mouths, classifiers, strict=False)
        ),
    )
    print_table(
        ("Rendered video", "Found", "False"),
        ([kind, *_gestures(runs["default"], kind)] for kind in _GESTURES),
    )


def _during(scene: Scene, log: Log, kind: EventKind) -> Log:
    return [
        (at, event) for at, event in log if event.kind is kind and scene.start <= at < scene.end
    ]


def _speech(runs: list[tuple[list[Scene], Log]]) -> tuple[str, str]:
    talks = [(scene, log) for scenes, log in runs for scene in scenes if scene.shows == TALK]
    minutes = sum(scene.end - scene.start for scene, _ in talks) / 60
    names = [event.name for talk in talks for _, event in _during(*talk, EventKind.EMOTION)]
    false = len(names) - names.count(Emotion.NEUTRAL)
    worst = names.count(Emotion.SURPRISE) + names.count(Emotion.DISGUST)
    return f"{false / minutes:.1f}", f"{worst / minutes:.1f}"


def _delays(runs: list[tuple[list[Scene], Log]]) -> tuple[str, ...]:
    delays = [
        min(
            (at for at, told in _during(scene, log, EventKind.EMOTION) if told.name == scene.shows),
            default=math.inf,
        ) - scene.start - HALF_STRENGTH
        for scenes, log in runs
        for scene in scenes
        if isinstance(scene.shows, Emotion)
    ]  # fmt: skip
    found = list(filter(math.isfinite, delays))
    times = (f"{1000 * delay:.0f} ms" for delay in np.quantile(found or [math.nan], (0.5, 0.9)))
    return f"{len(found)} of {len(delays)}", *times


def _mouths(runs: list[tuple[list[Scene], Log]]) -> list[str]:
    """A shape counts if it is the settled label when its scene ends."""
    right = defaultdict(list)
    for scenes, log in runs:
        for scene in (each for each in scenes if isinstance(each.shows, Mouth)):
            told = [
                event.name for _, event in _during(scene._replace(start=0), log, EventKind.MOUTH)
            ]
            right[scene.shows].append([Mouth.NEUTRAL, *told][-1] == scene.shows)
    recalls = [100 * np.mean(right[shape]) for shape in Mouth]
    return [f"{np.mean(recalls):.1f}%", *(f"{recall:.0f}" for recall in recalls)]


def _gestures(runs: list[tuple[list[Scene], Log]], kind: EventKind) -> tuple[str, int]:
    found = [
        bool(_during(scene, log, kind))
        for scenes, log in runs
        for scene in scenes
        if scene.shows is kind
    ]
    told = sum(event.kind is kind for _, log in runs for _, event in log)
    return f"{sum(found)} of {len(found)}", told - sum(found)
