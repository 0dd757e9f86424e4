"""What teaching gains: the tables of docs/measurements/teaching.md. Each argument adds its tables."""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from avatar.evaluation.confusion import ConfusionMatrix
from avatar.evaluation.dataset import load_dataset
from avatar.sources.photo import load_photo
from benchmarks.harness import print_table
from perception import Emotion, Profile
from perception.methods import Methods
from perception.photo import PhotoFace, measure_faces, read_faces
from perception.profile import Lesson

Takes = dict[str, list[PhotoFace | None]]
"""One person's pictures of each expression. None is a picture in which no face was found."""

_ROUNDS = 3
TAKEN = (0.0, 0.0, 0.0), (0.0, 0.0, -0.5)
"""Any straight-ahead pose, which marks a neutral as taken on purpose."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jaffe", type=Path, metavar="FOLDER", help="JAFFE's 213 pictures")
    parser.add_argument("--rendered", type=int, metavar="N", help="film N unseen rendered people")
    options = parser.parse_args()
    if not any(vars(options).values()):
        parser.error("name a set, or --rendered N")
    if options.jaffe:
        report_takes(options.jaffe)
    if options.rendered:
        # This needs OpenGL and the head rigs, which JAFFE does not.
        from benchmarks import taught_video

        taught_video.report(options.rendered)


def report_takes(folder: Path) -> None:
    """Teach one take of each expression, and test on all that person's others. The first, second
    and third takes each have a turn."""
    people: dict[str | None, Takes] = defaultdict(lambda: defaultdict(list))
    for path, label, person in load_dataset(folder):
        people[person][label].append(next(iter(measure_faces(load_photo(path))), None))
    rows = []
    for name, taught in (("Taught", True), ("Only the neutral", False)):
        rounds = [
            [pair for takes in people.values() for pair in _trials(takes, take, taught=taught)]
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


def _trials(takes: Takes, take: int, *, taught: bool) -> Iterator[tuple[str, str | None]]:
    shown = {label: take % len(faces) for label, faces in takes.items()}
    examples = {label: face.measurement for label in takes if (face := takes[label][shown[label]])}
    rest = examples.pop(Emotion.NEUTRAL)
    profile = Profile.of(rest, TAKEN)
    if taught:
        profile = profile.with_lesson(Lesson.of(rest, examples.items()))
    for label, faces in takes.items():
        for number, face in enumerate(faces):
            if number != shown[label]:
                yield label, face and read_faces([face], None, Methods(), profile)[0].emotion


if __name__ == "__main__":
    main()
