"""A lesson from a folder of one person's labelled images."""

import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import numpy as np

from avatar.errors import MienError
from avatar.evaluation.dataset import LabelledImage, load_dataset, normalize_name
from avatar.runtime.batch import file_error
from avatar.runtime.progress import progress_counter
from avatar.sources.photo import load_photo
from perception.estimator import Measurement
from perception.names import Emotion
from perception.photo import measure_faces
from perception.profile import Lesson, Profile

log = logging.getLogger(__name__)

_MAX_PER_CLASS = 8
"""Each image adds 60 kB to a profile and a little to every frame's work."""


def lesson_from_folder(
    folder: Path, person: str, own: Collection[str], profile: Profile | None
) -> Lesson:
    """Examples of the seven emotions and of the `own` classes.

    The baseline is the neutral image nearest the mean embedding, or with none the profile's.
    """
    paths = defaultdict(list)
    for image in _filter_person(load_dataset(folder, own), person, folder):
        paths[image.label].append(image.path)
    for label in sorted(paths.keys() - {*Emotion, *own}):
        log.warning("%s: %r is left out; --add %s would teach it", folder, label, label)
        del paths[label]
    for label, in_class in paths.items():
        if (count := len(in_class)) > _MAX_PER_CLASS:
            log.warning(
                "%s: using %d of the %d pictures of %s", folder, _MAX_PER_CLASS, count, label
            )
            paths[label] = [in_class[n * count // _MAX_PER_CLASS] for n in range(_MAX_PER_CLASS)]

    listed = [(label, path) for label in paths for path in paths[label]]
    with progress_counter(listed, "pictures") as counted:
        faces = [(label, face) for label, path in counted if (face := _largest_face(path))]
    neutrals = [face for label, face in faces if label == Emotion.NEUTRAL]
    if len(neutrals) == len(faces):
        raise MienError(f"{folder}: no picture shows a face with an expression to teach")
    if neutrals:
        centroid = np.mean([face.embedding for face in neutrals], axis=0)
        neutral = min(neutrals, key=lambda face: float(np.square(face.embedding - centroid).sum()))
    elif profile:
        neutral = profile.neutral_face()
    else:
        raise MienError(f"{folder}: needs a picture of the face at rest, in a folder named neutral")
    return Lesson.of(neutral, (each for each in faces if each[1] is not neutral))


def _filter_person(images: list[LabelledImage], person: str, folder: Path) -> list[LabelledImage]:
    people = {each.person for each in images if each.person}
    if len(people) < 2:
        return images
    if not (own := [each for each in images if each.person == normalize_name(person)]):
        raise MienError(
            f"{folder}: seems to hold {len(people)} people ({', '.join(sorted(people)[:4])}), "
            f"and none is {person}; give one person's pictures"
        )
    return own


def _largest_face(path: Path) -> Measurement | None:
    try:
        faces = measure_faces(load_photo(path, apply_icc=False))
    except Exception as error:
        log.warning("%s; it is left out", file_error(path, error))
        return None
    if not faces:
        log.warning("%s: left out, since no face was found", path)
    return faces[0].measurement if faces else None
