"""Rendered people whom nothing was fitted on: photos of mouths, and one scripted video each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from benchmarks.posed import Trial
from perception import Emotion, EventKind, Mouth
from perception.reading import Picture
from workshop.faces import expressions
from workshop.faces.casting import Cast, cast_member
from workshop.faces.expressions import Act
from workshop.faces.sequences import REST, Cue, Moment, Setting, film, perform
from workshop.faces.studio import open_studio
from workshop.fitting.sittings import act_with_mouth

RATE = 30
HALF_STRENGTH = 0.15
"""Seconds from a cue's start until its act is half shown."""
TALK, TURN = "talk", "turn"

_SIZE = (320, 320)
_TALKING = 15.0
POSED_MOUTHS = {
    Mouth.SMILE: {"mouthSmile": 0.9, "cheekSquint": 0.4},
    Mouth.SAD: {"mouthFrown": 1, "mouthShrugLower": 0.4},
    Mouth.OPEN: {"jawOpen": 0.6},
    Mouth.SMILE_OPEN: {"mouthSmile": 0.9, "cheekSquint": 0.5, "jawOpen": 0.3, "mouthUpperUp": 0.3},
}


class Scene(NamedTuple):
    """A stretch of video. `shows` is an emotion, a mouth shape, a gesture, TALK or TURN."""

    shows: str
    start: float
    end: float


def mouth_photos(cast: Cast, people: int) -> Iterator[Trial]:
    """Each shape twice a person, in the midst of any act that has it: speech, emotion or play."""
    for number in range(people):
        shapes = [*Mouth, *Mouth]
        rng = np.random.default_rng((cast, number, 1))
        acts = [REST, *(act_with_mouth(rng, shape) for shape in shapes)]
        moments = [Moment(0, act.weights, tuple(rng.normal(0, (7, 5, 4)))) for act in acts]
        rest, *pictures = _filmed(cast, number, moments)
        for picture, shape in zip(pictures, shapes, strict=True):
            yield Trial(picture, rest, shape, str(number))


def performance(cast: Cast, number: int) -> tuple[list[Scene], Iterator[Picture]]:
    """Plain speech, each emotion and mouth shape with rest between, a turn, a nod and a shake."""
    rng = np.random.default_rng((cast, number, 2))
    script: list[tuple[str | None, Cue]] = [
        (None, Cue(REST, 1.5)),
        (TALK, Cue(REST, _TALKING, True)),
    ]
    for emotion in list(Emotion)[:-1]:
        act = Act(expressions.emotion(rng, emotion, 1), emotion, 1)
        script += [(None, Cue(REST, 0.8)), (emotion, Cue(act, 0.9))]
    for shape, weights in POSED_MOUTHS.items():
        act = Act(expressions.weight_vector(weights) * np.float32(rng.uniform(0.7, 1.1)), None, 0)
        script += [(None, Cue(REST, 0.4)), (Mouth.NEUTRAL, Cue(REST, 0.4)), (shape, Cue(act, 0.8))]
    script += [
        (TURN, Cue(REST, 3)),
        *((kind, Cue(REST, 1.8)) for kind in (EventKind.NOD, EventKind.SHAKE)),
    ]

    ends = np.cumsum([cue.seconds for _, cue in script]).tolist()
    scenes = [
        Scene(shows, end - cue.seconds, end)
        for (shows, cue), end in zip(script, ends, strict=True)
        if shows
    ]
    moments = perform(rng, [cue for _, cue in script], RATE)
    # Degrees of yaw and pitch, and swings a second.
    for scene, reach, pace in zip(
        scenes[-3:],
        ((30, 10), (0, rng.uniform(5, 10)), (rng.uniform(8, 15), 0)),
        (1 / 3, *rng.uniform(1.5, 2.5, 2)),
        strict=True,
    ):
        swings = max(int((scene.end - scene.start - 0.4) * pace), 1)
        for index, moment in enumerate(moments):
            phase = np.clip((moment.seconds - scene.start) * pace, 0, swings)
            angles = moment.angles + np.sin(2 * np.pi * phase) * np.array([*reach, 0])
            moments[index] = moment._replace(angles=tuple(angles))
    return scenes, _filmed(cast, number, moments)


def _filmed(cast: Cast, number: int, moments: list[Moment]) -> Iterator[Picture]:
    person, rng = cast_member(cast, number)
    studio = open_studio(_SIZE)
    studio.seat(person)
    return film(rng, studio, moments, Setting.webcam(rng, _SIZE))
