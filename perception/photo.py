"""Reading the faces and hands in a still photo, which has no history to learn a neutral from."""

import threading
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from perception.checks import checked_image
from perception.classifiers.base import ClassifierSet
from perception.classifiers.exemplar import ADAPTED_CLASSIFIER, ExemplarClassifier, intensity_of
from perception.estimator import Measurement, shipped_estimator
from perception.features.face import FaceFeatures, NeutralBaseline, PhotoBaseline
from perception.features.motion import MotionFilter
from perception.features.neutral import is_owner_expressing
from perception.hands.stage import HandStage
from perception.methods import Methods
from perception.profile import Lesson, Profile
from perception.reading import Face, Floats, Picture, Reading
from perception.thumbnail import FrameCache
from perception.tracking.base import FaceObservation
from perception.tracking.mesh.tracker import MeshTracker

_MAX_FACES = 32


class PhotoFace(NamedTuple):
    """A face in a photo, measured but not yet classified. `points` are in the image's pixels."""

    image: Picture
    points: Floats
    measurement: Measurement


class _LoadedProfile(NamedTuple):
    profile: Profile
    references: list[Measurement]
    exemplars: ExemplarClassifier | None


class _ThreadCache(threading.local):
    """Networks are slow to set up and cannot be shared, so each thread keeps its own."""

    tracker: MeshTracker | None = None
    hands: HandStage | None = None
    loaded: _LoadedProfile | None = None


_cache = _ThreadCache()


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

    `neutral` is a photo of the same person's neutral face, which makes the reading more accurate.
    ValueError is raised if it shows no face. `profile` gives what they have taught, and their
    neutral face if `neutral` does not. In a group these are used for the face that is most like
    them. `classifier`, `valence` and `mouth` name the methods that give those labels.
    """
    methods = Methods(classifier, valence, mouth)
    if max_faces is not None and max_faces < 1:
        raise ValueError(f"max_faces must be at least 1, not {max_faces!r}.")
    found = measure_faces(checked_image(bgr, "bgr"), max_faces)
    reference = None
    if neutral is not None:
        reference = next(iter(measure_faces(checked_image(neutral, "neutral"), 1)), None)
        if reference is None:
            raise ValueError("No face was found in the neutral photo.")
    return read_faces(found, reference, methods, profile)


def read_hands(bgr: Picture, faces: Sequence[Face] | None = None) -> Reading:
    """A photo's reading, with its hands and bodies. `faces` are `read_photo`'s, unless given."""
    image = checked_image(bgr, "bgr")
    _cache.hands = _cache.hands or HandStage()
    return _cache.hands.read_still(FrameCache(image), read_photo(image) if faces is None else faces)


def teach(examples: Iterable[tuple[str, Picture]], profile: Profile | None = None) -> Profile:
    """`profile`, or a new one, with a lesson made from one person's named photos.

    One must be `neutral`. A name beyond the seven becomes an expression of their own. ValueError
    is raised for such a name if it is invalid, and for a photo with no face.
    """
    faces = []
    for name, image in examples:
        if not (found := measure_faces(checked_image(image, name))):
            raise ValueError(f"No face was found in the photo of {name}.")
        faces.append((name, found[0].measurement))
    reference = next((face for name, face in faces if name == "neutral"), None)
    if reference is None:
        raise ValueError("One of the photos must be named neutral.")
    lesson = Lesson.of(reference, (each for each in faces if each[1] is not reference))
    return (profile or Profile.of(reference)).with_lesson(lesson)


def measure_faces(image: Picture, max_faces: int | None = None) -> list[PhotoFace]:
    """Detect and measure the faces in a photo, the largest first."""
    _cache.tracker = _cache.tracker or MeshTracker(_MAX_FACES)
    detections = _cache.tracker.detect(image, max_faces)
    return [PhotoFace(image, each.points, each.measurement) for each in detections]


def features_of(face: PhotoFace, reference: PhotoFace | Measurement | None) -> FaceFeatures:
    """A face's features relative to the same person's neutral, or else to the population's."""
    measurement, baseline = face.measurement, NeutralBaseline()
    if isinstance(reference, PhotoFace):
        baseline = PhotoBaseline(reference.image, reference.points, reference.measurement.aligned)
        reference = reference.measurement
    elif reference:
        baseline.set_face(reference.aligned)
    neutral, confidence = (reference.embedding, 1) if reference else (measurement.embedding, 0)
    estimate = shipped_estimator().estimate(measurement.embedding, neutral, confidence)
    return FaceFeatures(face.image, face.points, measurement.aligned, estimate, baseline)


def read_faces(
    found: Sequence[PhotoFace], neutral: PhotoFace | None, methods: Methods, profile: Profile | None
) -> list[Face]:
    """`read_photo`, for faces that are already measured."""
    loaded = _load(profile) if profile else None
    exemplars = loaded.exemplars if loaded else None
    adaptable = methods.classifier == ADAPTED_CLASSIFIER
    references: Sequence[Measurement | None]
    if loaded and not neutral:
        references = [_nearest(loaded.references, each.measurement) for each in found]
    else:
        references = [neutral.measurement if neutral else None] * len(found)
    compared = [
        features_of(each, neutral or reference)
        for each, reference in zip(found, references, strict=True)
    ]
    best_match = min(compared, key=lambda features: features.estimate.mismatch, default=None)
    faces: list[Face] = []
    for face, reference, personal in zip(found, references, compared, strict=True):
        features = personal if personal is best_match or not reference else features_of(face, None)
        untrusted = profile and not neutral and not _trusted_for_labels(profile, features)
        labels = ClassifierSet(methods)(features_of(face, None) if untrusted else features, 0)
        estimate = features.estimate
        if exemplars and adaptable and reference and features is best_match:
            labels = exemplars.refine(labels, face.measurement, reference.embedding, estimate, 0)
        size = face.image.shape[1], face.image.shape[0]
        motion = MotionFilter()(face.points, features.aligned, estimate, size, 0)
        intensity = intensity_of(labels.emotion, motion.weights, exemplars)
        faces.append(FaceObservation(motion, labels).face(len(faces) + 1, intensity))
    return faces


def _trusted_for_labels(profile: Profile, features: FaceFeatures) -> bool:
    """As in video, a neutral that was only learned is used for blendshapes, but seldom labels."""
    return not profile.learned or (profile.confirmed and is_owner_expressing(features.estimate))


def _load(profile: Profile) -> _LoadedProfile:
    """Photos come in batches of one person's, and a profile is slow to unpack."""
    if _cache.loaded is None or _cache.loaded.profile is not profile:
        stored = (profile.neutral, *(lesson.neutral for lesson in profile.lessons))
        exemplars = ExemplarClassifier(profile) if profile.lessons else None
        _cache.loaded = _LoadedProfile(profile, [each.measurement() for each in stored], exemplars)
    return _cache.loaded


def _nearest(references: list[Measurement], face: Measurement) -> Measurement:
    """The neutral from the lesson whose lighting and camera were most like this face's."""
    return min(references, key=lambda each: float(np.square(each.embedding - face.embedding).sum()))
