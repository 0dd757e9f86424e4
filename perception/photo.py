"""Reading the faces in a lone photo."""

import threading

from perception.checks import checked_picture
from perception.classifiers.jury import Jury, Methods
from perception.features.cues import Cues, PhotoRest, Rest
from perception.features.estimator import Estimator
from perception.features.motion import MotionFilter
from perception.reading import Face, Picture
from perception.tracking.mesh import MeshTracker
from perception.visitor import face_of

_MOST_FACES = 32


class _Tools(threading.local):
    """Networks are slow to set up and cannot be shared, so each thread keeps its own."""

    tracker: MeshTracker | None = None


_tools = _Tools()


def read_photo(
    bgr: Picture,
    neutral: Picture | None = None,
    classifier: str = "default",
    *,
    valence: str = "default",
    mouth: str = "default",
) -> list[Face]:
    """The faces in a photo, the largest first, with ids from 1.

    `neutral` is a photo of the same person at rest, which makes the reading more exact. In a group
    it is used for the face that is most like it. ValueError is raised if it shows no face.
    `classifier`, `valence` and `mouth` name the methods that give those labels.
    """
    methods = Methods(classifier, valence, mouth)
    picture = checked_picture(bgr, "bgr")
    tracker = _tools.tracker = _tools.tracker or MeshTracker(_MOST_FACES)
    estimator = Estimator()

    sightings = tracker.survey(picture)
    seen = [estimator.measure(sighting.points, sighting.appearance) for sighting in sightings]
    estimates = [estimator.estimate(face.code, face.code, 0) for face in seen]
    rests = [Rest() for _ in seen]
    if neutral is not None:
        neutral = checked_picture(neutral, "neutral")
        resting = tracker.survey(neutral)
        if not resting:
            raise ValueError("No face was found in the neutral photo.")
        rest = estimator.measure(resting[0].points, resting[0].appearance)
        if compared := [estimator.estimate(face.code, rest.code, 1) for face in seen]:
            index = min(range(len(seen)), key=lambda i: compared[i].stranger)
            estimates[index] = compared[index]
            rests[index] = PhotoRest(neutral, resting[0].points, rest.aligned)

    size = picture.shape[1], picture.shape[0]
    faces: list[Face] = []
    for sighting, face, estimate, own in zip(sightings, seen, estimates, rests, strict=True):
        motion = MotionFilter()(sighting.points, face.aligned, estimate, size, 0)
        verdict = Jury(methods)(Cues(picture, sighting.points, face.aligned, estimate, own), 0)
        faces.append(face_of(len(faces) + 1, motion, verdict))
    return faces
