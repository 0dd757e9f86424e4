"""Grey pictures of people with the wireframe's true state in each. A sitting starts at rest."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator
from scipy.spatial.transform import Rotation

from perception.crop import SquareCrop
from perception.features.geometric import wireframe_positions
from perception.geometry import Matrix, ProcrustesAligner
from perception.names import BLENDSHAPES, Emotion
from perception.resources import parameters
from perception.tracking.mesh.tracker import MeshTracker
from perception.tracking.wireframe.model import NODES
from workshop.faces import expressions, photography
from workshop.faces.casting import Cast, cast_member
from workshop.faces.expressions import Act
from workshop.faces.photography import Camera
from workshop.faces.sequences import REST
from workshop.faces.studio import View, open_studio
from workshop.fitting.examples import Examples
from workshop.fitting.sittings import UNKNOWN
from workshop.fitting.wireframe_shape import own_nodes, true_units
from workshop.london import london_subjects

SIZE = 208
POSED, TALKING, FREE, COVERED = range(4)
"""What a picture was taken for: the values of the column `purpose`."""

_SPAN = 29
_COLUMNS = "person purpose emotion weights units pose differences grey".split()  # noqa: SIM905


def _acts(rng: np.random.Generator) -> Iterator[tuple[Act, int]]:
    yield from [(REST, POSED)] * 2
    for emotion in list(Emotion)[:-1]:
        intensity = min(rng.uniform(0.55, 1.2), 1)
        yield Act(expressions.emotion(rng, emotion, intensity), emotion, intensity), POSED
    yield REST._replace(weights=expressions.speech(rng)), TALKING
    yield (
        REST._replace(weights=expressions.gesture(rng, rng.choice(["wink", "eyeBlink"]), 0.8)),
        FREE,
    )
    yield REST, FREE
    for _ in range(6):
        yield expressions.random_act(rng), FREE
    yield REST, COVERED


def _pose(turn: Matrix, origin: complex, scale: float) -> list[float]:
    """As the start of a wireframe's state."""
    roll, yaw, pitch = Rotation.from_matrix(turn).as_euler("ZYX")
    return [yaw, pitch, roll, origin.real, origin.imag, np.log(scale)]


def _table(rows: list[tuple]) -> Examples:
    return dict(zip(_COLUMNS, map(np.array, zip(*rows, strict=True)), strict=True))


def rendered_sitting(cast: Cast, number: int) -> Examples:
    person, rng = cast_member(cast, number)
    studio = open_studio((SIZE, SIZE))
    studio.seat(person)
    differences, size, place = own_nodes(person.vertices)
    light, camera = photography.random_lighting(rng), Camera.random(rng)
    camera = replace(camera, scale=min(1.6 * camera.scale, 1), blur=0.6 * camera.blur)
    room, usual = photography.random_backdrop(rng, studio.size), rng.normal(0, (5, 6, 2))
    distance, rows = 45 + rng.exponential(40), []
    for act, purpose in _acts(rng):
        free = purpose == FREE
        spread = (28, 13, 8) if free and rng.random() < 0.65 else (5, 4, 3)
        angles = (usual + rng.normal(0, spread)).clip((-58, -32, -30), (58, 32, 30))
        view = View((0, 1.5, -distance), tuple(angles), _SPAN)
        weights = expressions.looking(act.weights, expressions.Gaze(*rng.normal(0, (8, 4))))
        lit = photography.random_lighting(rng) if free and rng.random() < 0.3 else light
        scene = photography.portrait(studio, weights, view, lit, room)
        if purpose == COVERED:
            photography.cover_mouth(rng, scene, studio, view)
        grey = cv2.resize(cv2.cvtColor(camera.shoot(rng, scene), cv2.COLOR_BGR2GRAY), studio.size)
        pose = _pose(view.turn, studio.locate(place, view), size * SIZE / _SPAN)
        units = true_units(person.posed(weights) - person.vertices) / size
        emotion = list(Emotion).index(act.emotion) if act.emotion else UNKNOWN
        rows.append((number, purpose, emotion, weights, units, pose, differences, grey))
    return _table(rows)


def london_sitting(number: int) -> Examples:
    """One real person, at rest and smiling. Here the truth is what the `mesh` tracker sees."""
    mean, tracker = parameters("mean_face")["shape"], MeshTracker()
    greys, faces = [], []
    for smiling in (False, True):
        photo, scene = (
            london_subjects()[number].photo(smiling=smiling),
            np.empty((SIZE, SIZE, 3), np.uint8),
        )
        seen = tracker.detect(photo)[0]
        crop = SquareCrop(seen.crop.centre, 1.15 * abs(seen.crop.edge))
        crop.cut(cv2.GaussianBlur(photo, (0, 0), 0.8), scene)
        zoom, corner = SIZE / crop.edge, crop.centre - crop.edge * (0.5 + 0.5j)
        faces.append(
            ProcrustesAligner(mean)(
                (seen.points - np.float32([corner.real, corner.imag, 0])) * zoom
            )
        )
        greys.append(cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY))
    rest = faces[0].shape
    moved = RBFInterpolator(mean[:, :2], rest - mean, smoothing=1)(NODES.reshape(-1, 2))
    unknown = np.full(len(BLENDSHAPES), np.nan, np.float32)
    return _table(
        [
            (
                -1 - number,
                POSED,
                list(Emotion).index(emotion),
                unknown,
                wireframe_positions((face.shape - rest)[:, :2]),
                _pose(face.rotation, face.origin, face.scale),
                moved.astype(np.float32),
                grey,
            )
            for emotion, face, grey in zip(
                (Emotion.NEUTRAL, Emotion.JOY), faces, greys, strict=True
            )
        ]
    )
