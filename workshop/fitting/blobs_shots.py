"""Pictures for fitting the `blobs` tracker, each labelled by `mesh` before it is spoiled."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from perception import read_photo
from perception.crop import SquareCrop, as_complex
from perception.geometry import ProcrustesAligner
from perception.landmarks import LEFT_EYE_OUTER, RIGHT_EYE_OUTER
from perception.names import Mouth
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.blobs.frame import FaceFrame
from workshop.faces import backdrops, expressions, photography
from workshop.faces.casting import Cast, cast_member
from workshop.faces.hands import draw_cover
from workshop.faces.photography import Camera
from workshop.faces.studio import View, open_studio
from workshop.fitting.examples import Examples, gather
from workshop.fitting.sittings import act_with_mouth
from workshop.london import london_subjects
from workshop.tracking import tracker

REST, ACT, COVERED, TURNED = range(4)
"""What a picture was taken for: the values of the column `purpose`."""
SIZE = 192
ROOMS = 5
"""How many a London sitter is put in."""

_SPAN = 34
_COLUMNS = ("person", "purpose", "picture", "points", "origin", "centimetre", "weights")
_POSES = {
    "mouthSmile": ("cheekSquint", "jawOpen", "mouthUpperUp", "mouthLowerDown", "mouthDimple"),
    "mouthFrown": ("mouthShrugLower", "mouthShrugUpper", "mouthPress"),
    "jawOpen": ("mouthFunnel", "mouthLowerDown", "mouthUpperUp"),
}
"""What leads a posed mouth, and what may go with it."""


def _labels(picture: Picture, crop: SquareCrop) -> tuple[np.ndarray, complex, complex] | None:
    """The landmarks, as complex numbers, and the two parts of the `FaceFrame`."""
    rough = tracker().measure(picture, crop)
    if not (seen := rough and tracker().measure(picture, rough.crop)):
        return None
    aligned, points = (
        ProcrustesAligner(parameters("mean_face")["shape"])(seen.points),
        as_complex(seen.points),
    )
    level = complex(points[LEFT_EYE_OUTER] - points[RIGHT_EYE_OUTER])
    return points.copy(), aligned.origin, aligned.scale * level / abs(level)


def _camera(rng: np.random.Generator) -> Camera:
    blur = rng.uniform(0, 0.5) if rng.random() < 0.7 else rng.uniform(0.5, 1.3)
    return replace(Camera.random(rng), scale=1, blur=blur, colour=rng.uniform(0.55, 1.2))


def _posed(rng: np.random.Generator, lead: str) -> Floats:
    shapes = {name: rng.uniform(0, 0.5) * (rng.random() < 0.45) for name in _POSES[lead]}
    return expressions.weight_vector(
        shapes | {lead: rng.uniform(0.5, 1) * (0.7 if lead == "jawOpen" else 1)}
    )


def _acts(rng: np.random.Generator) -> Iterator[tuple[Floats, int]]:
    yield from [(expressions.weight_vector({}), REST)] * 2
    yield from ((expressions.speech(rng), ACT) for _ in range(2))
    yield from ((act_with_mouth(rng, shape).weights, ACT) for shape in Mouth)
    yield from ((_posed(rng, lead), ACT) for lead in (*_POSES, "mouthSmile", "mouthFrown"))
    yield from ((expressions.random_act(rng).weights, each) for each in (COVERED, TURNED, TURNED))


def rendered_person(cast: Cast, number: int) -> Examples:
    """In one light and before one camera, so that their mouth can be compared with its rest."""
    person, rng = cast_member(cast, number)
    studio = open_studio((SIZE, SIZE))
    studio.seat(person)
    light, camera, rows = photography.random_lighting(rng), _camera(rng), []
    usual, distance = rng.normal(0, (5, 6, 0)), 40 + rng.exponential(40)
    for weights, purpose in _acts(rng):
        spread = (32, 16, 5) if purpose == TURNED else (6, 4, 3)
        view = View((0, 0, -distance), tuple((usual + rng.normal(0, spread)).clip(-62, 62)), _SPAN)
        weights = expressions.looking(weights, expressions.random_gaze(rng))
        room = backdrops.random_room(rng, studio.size)
        scene = photography.portrait(studio, weights, view, light, room)
        if labels := _labels(scene, SquareCrop(studio.locate((0, 0.5, 7), view), 0.76 * SIZE)):
            if purpose == COVERED:
                photography.cover_mouth(rng, scene, studio, view)
            rows.append((number, purpose, camera.shoot(rng, scene), *labels, weights))
    return _table(rows)


def london_person(number: int) -> Examples:
    """At rest and smiling, in several rooms. A smile's weights are as `mesh` reads them."""
    rng, rows = np.random.default_rng((len(Cast), number, 1)), []
    photos = []
    for smiling in (False, True):
        photo = london_subjects()[number].photo(smiling=smiling)
        photos.append((photo, _labels(photo, tracker().detect(photo)[0].crop)))
    cuttings = [backdrops.cut_out(photo) for photo, _ in photos]
    shapes = read_photo(photos[1][0], photos[0][0])[0].blendshapes
    weights = {
        REST: expressions.weight_vector({}),
        ACT: expressions.weight_vector(shapes),
        COVERED: expressions.weight_vector(shapes),
    }
    for take in range(ROOMS):
        camera = _camera(rng) if take else Camera()
        shade = 1 + 0.2 * bool(take) * backdrops.mottle(rng, (SIZE, SIZE), (3, 4))[..., None]
        for purpose, cutting, (_, labels) in zip((REST, ACT), cuttings, photos, strict=True):
            points, origin, centimetre = labels
            scale = SIZE / _SPAN / abs(centimetre)
            shift = SIZE * (0.5 + 0.5j) - scale * origin
            small = cv2.resize(cutting, None, None, scale, scale, cv2.INTER_AREA)
            matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
            scene = backdrops.pasted(backdrops.random_room(rng, (SIZE, SIZE)), small, matrix)
            frame = FaceFrame(SIZE * (0.5 + 0.5j), scale * centimetre)
            if covered := take == ROOMS - 1 and purpose == ACT:
                skin = scene[SIZE // 2 + 8, SIZE // 2].astype(np.float32)
                draw_cover(rng, scene, frame.to_image(7j), abs(frame.centimetre), skin)
            picture = camera.shoot(rng, cv2.convertScaleAbs(scene * shade))
            person, purpose = -1 - ROOMS * number - take, COVERED if covered else purpose
            rows.append(
                (person, purpose, picture, scale * points + shift, *frame, weights[purpose])
            )
    return _table(rows)


def _table(rows: list[tuple]) -> Examples:
    return dict(zip(_COLUMNS, map(np.array, zip(*rows, strict=True)), strict=False))


def rendered(cast: Cast, count: int) -> Examples:
    return gather(partial(rendered_person, cast), range(count), "rendered for blobs")


def london() -> Examples:
    """Their `person` is negative, and differs from room to room."""
    numbers = [index for index, sitter in enumerate(london_subjects()) if not sitter.held_out]
    return gather(london_person, numbers, "london for blobs")
