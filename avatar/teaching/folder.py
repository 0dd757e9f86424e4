"""A lesson from a folder of one person's pictures."""

import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from avatar.errors import MienError
from avatar.evaluation.dataset import LabelledImage, load_dataset, normalize_name
from avatar.runtime.batch import file_error
from avatar.runtime.progress import with_progress
from avatar.sources.photo import load_photo
from perception.estimator import Measurement
from perception.names import Emotion
from perception.photo import measure_faces
from perception.profile import Lesson, Profile

log = logging.getLogger(__name__)

_MOST_OF_EACH = 8
"""Each picture adds 60 kB to a profile and a little to every frame's work."""


def lesson_from_folder(
    folder: Path, person: str, own: Collection[str], profile: Profile | None
) -> Lesson:
    """The seven and `own` are taught. With no neutral picture, the profile's face stands in."""
    paths = defaultdict(list)
    for picture in _of_person(load_dataset(folder, own), person, folder):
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
    with with_progress(listed, "pictures") as shown:
        faces = [(label, face) for label, path in shown if (face := _face_in(path))]
    rests = [face for label, face in faces if label == Emotion.NEUTRAL]
    if len(rests) == len(faces):
        raise MienError(f"{folder}: no picture shows a face with an expression to teach")
    if rests:
        middle = np.mean([face.embedding for face in rests], axis=0)
        rest = min(rests, key=lambda face: float(np.square(face.embedding - middle).sum()))
    elif profile:
        rest = profile.neutral_face()
    else:
        raise MienError(f"{folder}: needs a picture of the face at rest, in a folder named neutral")
    return Lesson.of(rest, (each for each in faces if each[1] is not rest))


def _of_person(pictures: list[LabelledImage], person: str, folder: Path) -> list[LabelledImage]:
    people = {each.person for each in pictures if each.person}
    if len(people) < 2:
        return pictures
    if not (own := [each for each in pictures if each.person == normalize_name(person)]):
        raise MienError(
            f"{folder}: seems to hold {len(people)} people ({', '.join(sorted(people)[:4])}), "
            f"and none is {person}; give one person's pictures"
        )
    return own


def _face_in(path: Path) -> Measurement | None:
    try:
        sitters = measure_faces(load_photo(path, apply_icc=False))
    except Exception as error:
        log.warning("%s; it is left out", file_error(path, error))
        return None
    if not sitters:
        log.warning("%s: left out, since no face was found", path)
    return sitters[0].measurement if sitters else None
