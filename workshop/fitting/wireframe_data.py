"""Grey training images for the `wireframe` tracker, with the true state in each.

A person's first image is neutral.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

from perception.crop import SquareCrop
from perception.features.geometric import wireframe_positions
from perception.geometry import Matrix
from perception.names import BLENDSHAPES, Emotion
from perception.reading import Gaze
from perception.resources import parameters
from perception.tracking.mesh.tracker import MeshTracker
from perception.tracking.wireframe.model import NODES
from workshop.faces.backdrops import random_backdrop
from workshop.faces.expressions import (
    NEUTRAL_FACE,
    LabelledExpression,
    gesture_weights,
    posed_emotion,
    random_expression,
    speech_weights,
    with_gaze,
)
from workshop.faces.imaging import CameraModel, cover_mouth, random_lighting, render_portrait
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import HeadView, open_renderer
from workshop.fitting.tables import Examples, class_index, from_rows
from workshop.fitting.wireframe_shape import personal_nodes, true_units
from workshop.london import london_subjects
from workshop.tracking import aligner

SIZE = 208
POSED, TALKING, FREE, COVERED = range(4)
"""What an image was taken for: the values of the column `purpose`."""

_SPAN = 29
_COLUMNS = "person purpose emotion weights units pose differences grey".split()  # noqa: SIM905


def _expressions(rng: np.random.Generator) -> Iterator[tuple[LabelledExpression, int]]:
    yield from [(NEUTRAL_FACE, POSED)] * 2
    for emotion in list(Emotion)[:-1]:
        intensity = min(rng.uniform(0.55, 1.2), 1)
        yield (posed_emotion(rng, emotion, intensity), POSED)
    yield NEUTRAL_FACE._replace(weights=speech_weights(rng)), TALKING
    yield (
        NEUTRAL_FACE._replace(weights=gesture_weights(rng, rng.choice(["wink", "eyeBlink"]), 0.8)),
        FREE,
    )
    yield NEUTRAL_FACE, FREE
    for _ in range(6):
        yield random_expression(rng), FREE
    yield NEUTRAL_FACE, COVERED


def _pose(rotation: Matrix, origin: complex, scale: float) -> list[float]:
    """The pose part of a wireframe's state."""
    roll, yaw, pitch = Rotation.from_matrix(rotation).as_euler("ZYX")
    return [yaw, pitch, roll, origin.real, origin.imag, np.log(scale)]


def rendered_person(split: Split, number: int) -> Examples:
    person, rng = sample_person(split, number)
    renderer = open_renderer((SIZE, SIZE))
    renderer.set_person(person)
    differences, size, place = personal_nodes(person.vertices)
    light, camera = random_lighting(rng), CameraModel.random(rng)
    camera = replace(camera, scale=min(1.6 * camera.scale, 1), blur=0.6 * camera.blur)
    room, usual = random_backdrop(rng, renderer.size), rng.normal(0, (5, 6, 2))
    distance, rows = 45 + rng.exponential(40), []
    for expression, purpose in _expressions(rng):
        free = purpose == FREE
        spread = (28, 13, 8) if free and rng.random() < 0.65 else (5, 4, 3)
        angles = (usual + rng.normal(0, spread)).clip((-58, -32, -30), (58, 32, 30))
        view = HeadView((0, 1.5, -distance), tuple(angles), _SPAN)
        weights = with_gaze(expression.weights, Gaze(*rng.normal(0, (8, 4))))
        lit = random_lighting(rng) if free and rng.random() < 0.3 else light
        scene = render_portrait(renderer, weights, view, lit, room)
        if purpose == COVERED:
            cover_mouth(rng, scene, renderer, view)
        grey = cv2.resize(
            cv2.cvtColor(camera.capture(rng, scene), cv2.COLOR_BGR2GRAY), renderer.size
        )
        pose = _pose(view.rotation, renderer.project(place, view), size * SIZE / _SPAN)
        units = true_units(person.posed(weights) - person.vertices) / size
        emotion = class_index(expression.emotion)
        rows.append((number, purpose, emotion, weights, units, pose, differences, grey))
    return from_rows(_COLUMNS, rows)


def london_subject(number: int) -> Examples:
    """One real person, at rest and smiling. Here the truth is what the `mesh` tracker sees."""
    mean, tracker = parameters("mean_face")["shape"], MeshTracker()
    greys, faces = [], []
    for smiling in (False, True):
        photo = london_subjects()[number].photo(smiling=smiling)
        scene = np.empty((SIZE, SIZE, 3), np.uint8)
        detection = tracker.detect(photo)[0]
        crop = SquareCrop(detection.crop.centre, 1.15 * abs(detection.crop.edge))
        crop.cut(cv2.GaussianBlur(photo, (0, 0), 0.8), scene)
        zoom, corner = SIZE / crop.edge, crop.centre - crop.edge * (0.5 + 0.5j)
        faces.append(
            aligner()((detection.points - np.float32([corner.real, corner.imag, 0])) * zoom)
        )
        greys.append(cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY))
    rest = faces[0].shape
    moved = RBFInterpolator(mean[:, :2], rest - mean, smoothing=1)(NODES.reshape(-1, 2))
    unknown = np.full(len(BLENDSHAPES), np.nan, np.float32)
    return from_rows(
        _COLUMNS,
        [
            (
                -1 - number,
                POSED,
                class_index(emotion),
                unknown,
                wireframe_positions((face.shape - rest)[:, :2]),
                _pose(face.rotation, face.origin, face.scale),
                moved.astype(np.float32),
                grey,
            )
            for emotion, face, grey in zip(
                (Emotion.NEUTRAL, Emotion.JOY), faces, greys, strict=True
            )
        ],
    )
