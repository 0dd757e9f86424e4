"""What teaching gains. Each argument adds its table from docs/measurements/teaching.md."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from avatar.evaluation.confusion import ConfusionMatrix
from avatar.evaluation.dataset import load_dataset
from avatar.sources.photo import load_photo
from benchmarks.harness import print_table
from perception import Emotion, EventKind, Perceiver, Profile, teach
from perception.methods import Methods
from perception.photo import PhotoFace, measure_faces, read_faces
from perception.profile import Lesson, StoredPose
from perception.reading import Floats, Picture
from workshop.faces.expressions import (
    NEUTRAL_FACE,
    LabelledExpression,
    emotion_weights,
    gesture_weights,
)
from workshop.faces.people import Split, sample_person

_Takes = dict[str, list[PhotoFace | None]]
"""One person's images of each expression. None is an image in which no face was found."""

_ROUNDS = 3
_FRONTAL_POSE = (0.0, 0.0, 0.0), (0.0, 0.0, -0.5)
"""Any straight-ahead pose, which marks a neutral as taken on purpose."""


_SIZE, _RATE = (256, 256), 20
_TALKING, _RESTING, _SHOWING = 10.0, 0.6, 1.0
_SIX = [each for each in Emotion if each is not Emotion.NEUTRAL]
_OWN = ("wink", "cheekPuff", "mouthPucker")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jaffe", type=Path, metavar="FOLDER", help="JAFFE's 213 pictures")
    parser.add_argument("--rendered", type=int, metavar="N", help="film N unseen rendered people")
    options = parser.parse_args()
    if not any(vars(options).values()):
        parser.error("name a set, or --rendered N")
    if options.jaffe:
        report_jaffe(options.jaffe)
    if options.rendered:
        report_rendered(options.rendered)


def report_jaffe(folder: Path) -> None:
    """Teach one take of each expression, and test on all that person's others. The first, second
    and third takes each have a turn."""
    people: dict[str | None, _Takes] = defaultdict(lambda: defaultdict(list))
    for path, label, person in load_dataset(folder):
        people[person][label].append(next(iter(measure_faces(load_photo(path))), None))
    rows = []
    for name, taught in (("Taught", True), ("Only the neutral", False)):
        rounds = [
            [pair for takes in people.values() for pair in _predictions(takes, take, taught=taught)]
            for take in range(_ROUNDS)
        ]
        confusion = ConfusionMatrix(pair for pairs in rounds for pair in pairs)
        recalls = (f"{100 * confusion.recall(each):.0f}" for each in Emotion)
        each_round = ", ".join(
            f"{100 * ConfusionMatrix(pairs).mean_recall:.1f}" for pairs in rounds
        )
        rows.append([name, f"{confusion.mean_recall:.1%}", *recalls, each_round])
    print_table(
        (f"JAFFE, {confusion.counts.total()} trials", "Mean recall", *Emotion, "By take"), rows
    )


def _predictions(takes: _Takes, take: int, *, taught: bool) -> Iterator[tuple[str, str | None]]:
    shown = {label: take % len(faces) for label, faces in takes.items()}
    examples = {label: face.measurement for label in takes if (face := takes[label][shown[label]])}
    rest = examples.pop(Emotion.NEUTRAL)
    profile = Profile.of(rest, _FRONTAL_POSE)
    if taught:
        profile = profile.with_lesson(Lesson.of(rest, examples.items()))
    for label, faces in takes.items():
        for number, face in enumerate(faces):
            if number != shown[label]:
                yield label, face and read_faces([face], None, Methods(), profile)[0].emotion


def report_rendered(people: int) -> None:
    """Rendered people take a lesson, and come back in another light to talk and to make the same
    expressions a little differently.
    """
    totals = np.sum([_teach_and_test(number) for number in range(people)], axis=0)
    rows = [
        [
            name,
            f"{six:.0f} of {people * len(_SIX)}",
            f"{own:.0f} of {people}",
            f"{events * 60 / _TALKING / people:.1f}",
        ]
        for name, (six, own, events) in zip(("Taught", "Only the neutral"), totals, strict=True)
    ]
    print_table(("Rendered", "Emotions", "Own expressions", "False codes a minute of speech"), rows)


def _personal_expressions(rng: np.random.Generator, number: int) -> dict[str, Floats]:
    """A person's own way of showing each emotion, blended with some other emotion."""
    styles: dict[str, Floats] = {}
    for emotion in _SIX:
        own, other = (
            emotion_weights(rng, each, rng.uniform(0.5, 1))
            for each in (emotion, _SIX[rng.integers(len(_SIX))])
        )
        styles[emotion] = own + np.float32(rng.uniform(0, 0.6)) * (other - own)
    return styles | {"own": gesture_weights(rng, _OWN[number % len(_OWN)], 0.9)}


def _teach_and_test(number: int) -> list[list[int]]:
    """Taught, then not: the emotions and own expressions recognised, and false events in speech."""
    # These need OpenGL, which JAFFE does not.
    from workshop.faces.renderer import open_renderer
    from workshop.faces.sequences import (
        CaptureSetup,
        FrameTruth,
        ScriptStep,
        animate,
        render_sequence,
    )

    person, rng = sample_person(Split.TEST, number)
    renderer, styles = open_renderer(_SIZE), _personal_expressions(rng, number)
    renderer.set_person(person)

    def render(timeline: list[FrameTruth]) -> Iterator[Picture]:
        return render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, _SIZE))

    shown = {"neutral": NEUTRAL_FACE.weights, **styles}
    photos = render(
        [FrameTruth(0, weights, tuple(rng.normal(0, 2, 3))) for weights in shown.values()]
    )
    profile = teach(zip(shown, photos, strict=True))

    steps = [ScriptStep(NEUTRAL_FACE, 1.5), ScriptStep(NEUTRAL_FACE, _TALKING, True)]
    talk_ends, due = 1.5 + _TALKING, {}
    for name, weights in styles.items():
        varied = (weights * rng.uniform(0.75, 1.15) * rng.normal(1, 0.15, len(weights))).clip(0, 1)
        steps += [
            ScriptStep(NEUTRAL_FACE, _RESTING),
            ScriptStep(LabelledExpression(varied.astype(np.float32), None, 1), _SHOWING),
        ]
        due[int(sum(step.seconds for step in steps) * _RATE) - 2] = name

    untaught = Profile(1, profile.neutral, StoredPose(*_FRONTAL_POSE))
    perceivers = [Perceiver(profile=each) for each in (profile, untaught)]
    counts = [[0, 0, 0] for _ in perceivers]
    for frame, image in enumerate(render(animate(rng, steps, _RATE))):
        for perceiver, count in zip(perceivers, counts, strict=True):
            reading = perceiver.process(image, frame / _RATE)
            if frame in due and reading.faces:
                count[due[frame] == "own"] += reading.faces[0].emotion == due[frame]
            if reading.time < talk_ends:
                names = (event.name for event in reading.events if event.kind == EventKind.EMOTION)
                count[2] += sum(name != Emotion.NEUTRAL for name in names)
    return counts


if __name__ == "__main__":
    main()
