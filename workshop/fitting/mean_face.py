"""The shape that the tracker gives the mean resting face, which pose is measured against."""

import numpy as np

from perception.landmarks import EYE_CORNERS, LEFT_EYE_OUTER, RIGHT_EYE_OUTER
from perception.reading import Floats
from perception.tracking.mesh.tracker import MeshTracker
from workshop.faces import expressions, photography
from workshop.faces.casting import Cast, cast_member
from workshop.faces.studio import View, open_studio

_PEOPLE = 48
_EYE_SPAN = 8.9
"""Centimetres between the outer eye corners of ICT-FaceKit's mean head."""


def fit_mean_face() -> dict[str, Floats]:
    studio, tracker = open_studio((320, 320)), MeshTracker()
    shapes = []
    for number in range(_PEOPLE):
        person, rng = cast_member(Cast.FITTING, number, glasses=False)
        studio.seat(person)
        picture = photography.portrait(
            studio,
            expressions.weight_vector({}),
            View((0, 0, -70), (0, 0, 0), 36),
            photography.random_lighting(rng),
            photography.random_backdrop(rng, studio.size),
        )
        for sighting in tracker.detect(picture):
            shape = (sighting.points - sighting.points[list(EYE_CORNERS)].mean(axis=0)) * (
                1,
                -1,
                -1,
            )
            shapes.append(shape / np.linalg.norm(shape[LEFT_EYE_OUTER] - shape[RIGHT_EYE_OUTER]))
    return {"shape": (_EYE_SPAN * np.mean(shapes, axis=0)).astype(np.float32)}
