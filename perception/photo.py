"""Reading the faces in a lone photo."""

import threading

from perception.checks import check_choice, checked_picture
from perception.classifiers.default import classify
from perception.features.estimator import Estimate, Estimator, Measurement
from perception.features.motion import MotionFilter
from perception.names import CLASSIFIERS
from perception.reading import Face, Picture
from perception.tracking.mesh import MeshTracker
from perception.visitor import face_of

_MOST_FACES = 32


class _Tools(threading.local):
    """Networks are slow to set up and cannot be shared, so each thread keeps its own."""

    tracker: MeshTracker | None = None


_tools = _Tools()


def read_photo(
    bgr: Picture, neutral: Picture | None = None, classifier: str = "default"
) -> list[Face]:
    """The faces in a photo, the largest first, with ids from 1.

    `neutral` is a photo of the same person at rest, which makes the reading more exact. In a group
    it is used for the face that is most like it. ValueError is raised if it shows no face.
    """
    check_choice("classifier", classifier, CLASSIFIERS)
    picture = checked_picture(bgr, "bgr")
    tracker = _tools.tracker = _tools.tracker or MeshTracker(_MOST_FACES)
    estimator = Estimator()

    sightings = tracker.survey(picture)
    seen = [estimator.measure(sighting.points, sighting.appearance) for sighting in sightings]
    estimates = [estimator.estimate(face.code, face.code, 0) for face in seen]
    if neutral is not None:
        resting = tracker.survey(checked_picture(neutral, "neutral"))
        if not resting:
            raise ValueError("No face was found in the neutral photo.")
        rest = estimator.measure(resting[0].points, resting[0].appearance)
        _compare_with(rest, seen, estimates, estimator)

    size = picture.shape[1], picture.shape[0]
    return [
        face_of(
            index + 1,
            MotionFilter()(sightings[index].points, seen[index].aligned, estimate, size, 0),
            classify(estimate),
        )
        for index, estimate in enumerate(estimates)
    ]


def _compare_with(
    rest: Measurement, seen: list[Measurement], estimates: list[Estimate], estimator: Estimator
) -> None:
    compared = [estimator.estimate(face.code, rest.code, 1) for face in seen]
    if compared:
        index = min(range(len(seen)), key=lambda i: compared[i].stranger)
        estimates[index] = compared[index]
