"""Teaching in video: rendered people take a lesson, and come back in another light to talk and to
make the same faces a little differently."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import print_table
from perception import Emotion, EventKind, Perceiver, Profile, teach
from perception.profile import StoredPose
from perception.reading import Floats, Picture
from workshop.faces import expressions
from workshop.faces.casting import Cast, cast_member
from workshop.faces.expressions import Act
from workshop.faces.sequences import REST, Cue, Moment, Setting, film, perform
from workshop.faces.studio import open_studio

_SIZE, _RATE = (256, 256), 20
_TALKING, _RESTING, _SHOWING = 10.0, 0.6, 1.0
_SIX = [each for each in Emotion if each is not Emotion.NEUTRAL]
_OWN = ("wink", "cheekPuff", "mouthPucker")


def report(people: int, cast: Cast = Cast.UNSEEN_PEOPLE) -> None:
    totals = np.sum([_visit(cast, number) for number in range(people)], axis=0)
    rows = [
        [
            name,
            f"{six:.0f} of {people * len(_SIX)}",
            f"{own:.0f} of {people}",
            f"{codes * 60 / _TALKING / people:.1f}",
        ]
        for name, (six, own, codes) in zip(("Taught", "Only the neutral"), totals, strict=True)
    ]
    print_table(("Rendered", "Emotions", "Own expressions", "False codes a minute of speech"), rows)


def _ways(rng: np.random.Generator, number: int) -> dict[str, Floats]:
    """A person's own way with each emotion, which borrows from some other emotion."""
    ways: dict[str, Floats] = {}
    for emotion in _SIX:
        own, other = (
            expressions.emotion(rng, each, rng.uniform(0.5, 1))
            for each in (emotion, _SIX[rng.integers(len(_SIX))])
        )
        ways[emotion] = own + np.float32(rng.uniform(0, 0.6)) * (other - own)
    return ways | {"own": expressions.gesture(rng, _OWN[number % len(_OWN)], 0.9)}


def _visit(cast: Cast, number: int) -> list[list[int]]:
    """Taught, then not: the emotions and own expressions named, and the codes in speech."""
    person, rng = cast_member(cast, number)
    studio, ways = open_studio(_SIZE), _ways(rng, number)
    studio.seat(person)

    def filmed(moments: list[Moment]) -> Iterator[Picture]:
        return film(rng, studio, moments, Setting.webcam(rng, _SIZE))

    shown = {"neutral": REST.weights, **ways}
    photos = filmed([Moment(0, weights, tuple(rng.normal(0, 2, 3))) for weights in shown.values()])
    profile = teach(zip(shown, photos, strict=True))

    cues = [Cue(REST, 1.5), Cue(REST, _TALKING, True)]
    talk_ends, due = 1.5 + _TALKING, {}
    for name, weights in ways.items():
        varied = (weights * rng.uniform(0.75, 1.15) * rng.normal(1, 0.15, len(weights))).clip(0, 1)
        cues += [Cue(REST, _RESTING), Cue(Act(varied.astype(np.float32), None, 1), _SHOWING)]
        due[int(sum(cue.seconds for cue in cues) * _RATE) - 2] = name

    # Any straight-ahead pose marks a neutral as taken on purpose.
    untaught = Profile(1, profile.neutral, StoredPose((0, 0, 0), (0, 0, -0.5)))
    perceivers = [Perceiver(profile=each) for each in (profile, untaught)]
    counts = [[0, 0, 0] for _ in perceivers]
    for frame, picture in enumerate(filmed(perform(rng, cues, _RATE))):
        for perceiver, count in zip(perceivers, counts, strict=True):
            reading = perceiver.process(picture, frame / _RATE)
            if frame in due and reading.faces:
                count[due[frame] == "own"] += reading.faces[0].emotion == due[frame]
            if reading.time < talk_ends:
                names = (event.name for event in reading.events if event.kind == EventKind.EMOTION)
                count[2] += sum(name != Emotion.NEUTRAL for name in names)
    return counts
