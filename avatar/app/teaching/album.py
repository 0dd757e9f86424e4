"""A lesson from a folder of one person's pictures."""

import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from avatar.app.batch import fault_of
from avatar.app.labelled.labels import Labelled, plain
from avatar.app.labelled.opening import read_labelled
from avatar.app.progress import counting
from avatar.errors import MienError
from avatar.sources.photo import load_photo
from perception.features.estimator import Estimator, Measurement
from perception.names import Emotion
from perception.photo import sitters_in
from perception.profile import Lesson, Profile

log = logging.getLogger(__name__)

_MOST_OF_EACH = 8
"""Each picture adds 60 kB to a profile and a little to every frame's work."""


def lesson_from_folder(
    folder: Path, person: str, own: Collection[str], profile: Profile | None
) -> Lesson:
    """The seven and `own` are taught. With no neutral picture, the profile's face stands in."""
    paths = defaultdict(list)
    for picture in _of_person(read_labelled(folder, own), person, folder):
        paths[picture.label].append(picture.path)
    for label in sorted(paths.keys() - {*Emotion, *own}):
        log.warning("%s: %r is left out; --add %s would teach it", folder, label, label)
        del paths[label]
    for label, all_of_them in paths.items():
        if (count := len(all_of_them)) > _MOST_OF_EACH:
            log.warning(
                "%s: using %d of the %d pictures of %s", folder, _MOST_OF_EACH, count, label
            )
            paths[label] = [all_of_them[n * count // _MOST_OF_EACH] for n in range(_MOST_OF_EACH)]

    listed = [(label, path) for label in paths for path in paths[label]]
    with counting(listed, "pictures") as shown:
        faces = [(label, face) for label, path in shown if (face := _face_in(path))]
    rests = [face for label, face in faces if label == Emotion.NEUTRAL]
    if len(rests) == len(faces):
        raise MienError(f"{folder}: no picture shows a face with an expression to teach")
    if rests:
        middle = np.mean([face.code for face in rests], axis=0)
        rest = min(rests, key=lambda face: float(np.square(face.code - middle).sum()))
    elif profile:
        rest = profile.resting_face(Estimator())
    else:
        raise MienError(f"{folder}: needs a picture of the face at rest, in a folder named neutral")
    return Lesson.of(rest, (each for each in faces if each[1] is not rest))


def _of_person(pictures: list[Labelled], person: str, folder: Path) -> list[Labelled]:
    people = {each.person for each in pictures if each.person}
    if len(people) < 2:
        return pictures
    if not (own := [each for each in pictures if each.person == plain(person)]):
        raise MienError(
            f"{folder}: seems to hold {len(people)} people ({', '.join(sorted(people)[:4])}), "
            f"and none is {person}; give one person's pictures"
        )
    return own


def _face_in(path: Path) -> Measurement | None:
    try:
        sitters = sitters_in(load_photo(path, shown=False))
    except Exception as error:
        log.warning("%s; it is left out", fault_of(path, error))
        return None
    if not sitters:
        log.warning("%s: left out, since no face was found", path)
    return sitters[0].seen if sitters else None
