"""Reading the faces in a lone photo."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from perception.checks import checked_picture
from perception.classifiers.base import ClassifierSet
from perception.classifiers.exemplar import ADAPTED, ExemplarClassifier
from perception.estimator import Estimator, Measurement
from perception.features.face import FaceFeatures, NeutralBaseline, PhotoBaseline
from perception.features.motion import MotionFilter
from perception.features.neutral import vouches
from perception.methods import Methods
from perception.profile import Lesson, Profile
from perception.reading import Face, Floats, Picture
from perception.tracking.base import FaceObservation, face_of
from perception.tracking.mesh.observer import taught_intensity
from perception.tracking.mesh.tracker import MeshTracker

_MOST_FACES = 32


class PhotoFace(NamedTuple):
    """A face in a photo, measured but not yet read."""

    picture: Picture
    points: Floats
    measurement: Measurement


class _Person(NamedTuple):
    profile: Profile
    rests: list[Measurement]
    taught: ExemplarClassifier | None


class _Tools(threading.local):
    """Networks are slow to set up and cannot be shared, so each thread keeps its own."""

    tracker: MeshTracker | None = None
    person: _Person | None = None


_tools = _Tools()


def read_photo(
    bgr: Picture,
    neutral: Picture | None = None,
    classifier: str = "default",
    *,
    valence: str = "default",
    mouth: str = "default",
    profile: Profile | None = None,
    max_faces: int | None = None,
) -> list[Face]:
    """The faces in a photo, the largest first, with ids from 1. `max_faces` shortens the search.

    `neutral` is a photo of the same person at rest, which makes the reading more exact. ValueError
    is raised if it shows no face. `profile` gives what they have taught, and their resting face if
    `neutral` does not. In a group these are used for the face that is most like them.
    `classifier`, `valence` and `mouth` name the methods that give those labels.
    """
    methods = Methods(classifier, valence, mouth)
    if max_faces is not None and max_faces < 1:
        raise ValueError(f"max_faces must be at least 1, not {max_faces!r}.")
    sitters = measure_faces(checked_picture(bgr, "bgr"), max_faces)
    rest = None
    if neutral is not None:
        rest = next(iter(measure_faces(checked_picture(neutral, "neutral"), 1)), None)
        if rest is None:
            raise ValueError("No face was found in the neutral photo.")
    return read_faces(sitters, rest, methods, profile)


def teach(examples: Iterable[tuple[str, Picture]], profile: Profile | None = None) -> Profile:
    """`profile`, or a new one, with a lesson made from one person's named photos.

    One must be `neutral`. A name beyond the seven becomes an expression of their own. ValueError
    is raised for such a name if it is unfit, and for a photo with no face.
    """
    faces = []
    for name, picture in examples:
        if not (sitters := measure_faces(checked_picture(picture, name))):
            raise ValueError(f"No face was found in the photo of {name}.")
        faces.append((name, sitters[0].measurement))
    rest = next((face for name, face in faces if name == "neutral"), None)
    if rest is None:
        raise ValueError("One of the photos must be named neutral.")
    lesson = Lesson.of(rest, (each for each in faces if each[1] is not rest))
    return (profile or Profile.of(rest)).with_lesson(lesson)


def measure_faces(picture: Picture, most: int | None = None) -> list[PhotoFace]:
    """The faces in a photo, the largest first."""
    tracker = _tools.tracker = _tools.tracker or MeshTracker(_MOST_FACES)
    measure = Estimator().measure
    return [
        PhotoFace(picture, each.points, measure(each.points, each.appearance))
        for each in tracker.detect(picture, most)
    ]


def features_of(sitter: PhotoFace, rest: PhotoFace | Measurement | None) -> FaceFeatures:
    """A face against the same person at rest, or else against the population."""
    seen, own = sitter.measurement, NeutralBaseline()
    if isinstance(rest, PhotoFace):
        own, rest = (
            PhotoBaseline(rest.picture, rest.points, rest.measurement.aligned),
            rest.measurement,
        )
    elif rest:
        own.follow(rest.aligned)
    estimate = Estimator().estimate(seen.embedding, (rest or seen).embedding, 1 if rest else 0)
    return FaceFeatures(sitter.picture, sitter.points, seen.aligned, estimate, own)


def read_faces(
    sitters: Sequence[PhotoFace],
    neutral: PhotoFace | None,
    methods: Methods,
    profile: Profile | None,
) -> list[Face]:
    """`read_photo`, for faces that are already measured."""
    person = _person_of(profile) if profile else None
    rests = [
        neutral.measurement
        if neutral
        else _nearest(person.rests, each.measurement)
        if person
        else None
        for each in sitters
    ]
    compared = [
        features_of(each, neutral or rest) for each, rest in zip(sitters, rests, strict=True)
    ]
    likest = min(compared, key=lambda cues: cues.estimate.stranger, default=None)
    faces: list[Face] = []
    for sitter, rest, personal in zip(sitters, rests, compared, strict=True):
        cues = personal if personal is likest or not rest else features_of(sitter, None)
        doubtful = profile and not neutral and not _gives_labels(profile, cues)
        labelled = features_of(sitter, None) if doubtful else cues
        verdict, taught = ClassifierSet(methods)(labelled, 0), person.taught if person else None
        if taught and rest and cues is likest and methods.classifier == ADAPTED:
            verdict = taught.revise(verdict, sitter.measurement, rest.embedding, cues.estimate, 0)
        size = sitter.picture.shape[1], sitter.picture.shape[0]
        motion = MotionFilter()(sitter.points, cues.aligned, cues.estimate, size, 0)
        observation = FaceObservation(motion, verdict)
        faces.append(face_of(len(faces) + 1, observation, taught_intensity(observation, taught)))
    return faces


def _gives_labels(profile: Profile, cues: FaceFeatures) -> bool:
    """As in video, a neutral that was only learned gives the shapes, and seldom more."""
    return not profile.learned or (profile.confirmed and vouches(cues.estimate))


def _person_of(profile: Profile) -> _Person:
    """Photos come in batches of one person's, and a profile is slow to unpack."""
    if _tools.person is None or _tools.person.profile is not profile:
        estimator = Estimator()
        stored = (profile.neutral, *(lesson.neutral for lesson in profile.lessons))
        taught = ExemplarClassifier(profile, estimator) if profile.lessons else None
        _tools.person = _Person(profile, [each.measurement(estimator) for each in stored], taught)
    return _tools.person


def _nearest(rests: list[Measurement], face: Measurement) -> Measurement:
    """The rest from the sitting whose light and camera were most like this one's."""
    return min(rests, key=lambda rest: float(np.square(rest.embedding - face.embedding).sum()))
