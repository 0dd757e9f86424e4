"""The mean neutral face as the tracker measures it: the reference for Procrustes alignment."""

import numpy as np

from perception.landmarks import EYE_CORNERS, LEFT_EYE_OUTER, RIGHT_EYE_OUTER
from perception.reading import Floats
from perception.tracking.mesh.tracker import MeshTracker
from workshop.faces.backdrops import random_backdrop
from workshop.faces.expressions import weight_vector
from workshop.faces.imaging import random_lighting, render_portrait
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import HeadView, open_renderer

_PEOPLE = 48
_EYE_SPAN = 8.9
"""Centimetres between the outer eye corners of ICT-FaceKit's mean head."""


def fit_mean_face() -> dict[str, Floats]:
    renderer, tracker = open_renderer((320, 320)), MeshTracker()
    shapes = []
    for number in range(_PEOPLE):
        person, rng = sample_person(Split.TRAIN, number, glasses=False)
        renderer.set_person(person)
        image = render_portrait(
            renderer,
            weight_vector({}),
            HeadView((0, 0, -70), (0, 0, 0), 36),
            random_lighting(rng),
            random_backdrop(rng, renderer.size),
        )
        for detection in tracker.detect(image):
            shape = (detection.points - detection.points[list(EYE_CORNERS)].mean(axis=0)) * (
                1,
                -1,
                -1,
            )
            shapes.append(shape / np.linalg.norm(shape[LEFT_EYE_OUTER] - shape[RIGHT_EYE_OUTER]))
    return {"shape": (_EYE_SPAN * np.mean(shapes, axis=0)).astype(np.float32)}
