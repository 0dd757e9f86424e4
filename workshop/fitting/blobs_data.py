"""Training images for the `blobs` tracker, each labelled by `mesh` before it is degraded."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from perception import read_photo
from perception.crop import SquareCrop, as_complex
from perception.landmarks import (
    EYE_CORNERS,
    LEFT_EYE_OUTER,
    LEFT_MOUTH_CORNER,
    OVAL,
    RIGHT_EYE_OUTER,
    RIGHT_MOUTH_CORNER,
)
from perception.names import Mouth
from perception.reading import Floats, Picture
from perception.tracking.blobs.frame import FaceFrame
from workshop.faces import backdrops
from workshop.faces.expressions import (
    expression_with_mouth,
    random_expression,
    random_gaze,
    speech_weights,
    weight_vector,
    with_gaze,
)
from workshop.faces.imaging import CameraModel, cover_mouth, random_lighting, render_portrait
from workshop.faces.occluders import draw_hand
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import HeadView, open_renderer
from workshop.fitting.tables import Examples, from_rows, measure_all
from workshop.london import london_subjects, training_numbers
from workshop.tracking import aligner, tracker

REST, EXPRESSION, COVERED, TURNED = range(4)
"""What an image was taken for: the values of the column `purpose`."""
SIZE = 192
ROOMS = 5
"""How many backdrops a London subject is pasted over."""

_SPAN = 34
_COLUMNS = ("person", "purpose", "image", "points", "origin", "centimetre", "weights")
_POSES = {
    "mouthSmile": ("cheekSquint", "jawOpen", "mouthUpperUp", "mouthLowerDown", "mouthDimple"),
    "mouthFrown": ("mouthShrugLower", "mouthShrugUpper", "mouthPress"),
    "jawOpen": ("mouthFunnel", "mouthLowerDown", "mouthUpperUp"),
}
"""The main blendshape of each posed mouth, and those that may go with it."""


class FaceSample(NamedTuple):
    """An image and its face's frame. `places` are the landmarks in that frame."""

    image: Picture
    frame: FaceFrame
    places: np.ndarray

    def mirrored(self) -> FaceSample:
        """The landmarks keep their numbers, so left and right change names."""
        origin, centimetre = (part.conjugate() for part in self.frame)
        frame = FaceFrame(len(self.image) - origin, centimetre)
        return FaceSample(cv2.flip(self.image, 1), frame, -self.places.conj())

    def augmented(self, rng: np.random.Generator) -> FaceSample:
        """With other proportions, warped as if a little turned, relit and downscaled."""
        stretch, yaw, pitch = rng.normal(0, (0.09, 0.22, 0.12))

        def bent(places: np.ndarray) -> np.ndarray:
            depth = 7 * np.exp(-(places.real**2) / 40 - (places.imag - 3) ** 2 / 130) - 6
            return np.asarray(places + stretch * places.real + depth * complex(yaw, pitch))

        grid = self.frame.to_face(np.arange(SIZE) + 1j * np.arange(SIZE)[:, None])[::4, ::4]
        sources = self.frame.to_image(bent(grid)) - self.frame.to_image(grid)
        flow = cv2.resize(np.dstack([sources.real, sources.imag]).astype(np.float32), (SIZE, SIZE))
        image = cv2.remap(
            self.image,
            flow,
            None,
            cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP,
            None,
            cv2.BORDER_REPLICATE,
        )
        places = self.places
        for _ in range(3):
            places = places + self.places - bent(places)
        light = 1 + 0.25 * backdrops.value_noise(rng, (SIZE, SIZE), (4, 5))[..., None]
        scale = rng.integers(SIZE // 3, SIZE) / SIZE
        camera = CameraModel(scale, quality=int(rng.integers(40, 90)))
        eyes = places[list(EYE_CORNERS)].mean() - self.places[list(EYE_CORNERS)].mean()
        frame = FaceFrame(scale * self.frame.to_image(eyes), scale * self.frame.centimetre)
        return FaceSample(
            camera.capture(rng, cv2.convertScaleAbs(image * light)), frame, places - eyes
        )

    def proportions(self) -> list[float]:
        """The centre and size of the face's box, and the mouth's place, as in `FaceLayout`."""
        oval = self.places[[*OVAL, 1, 4]]
        low, high = (complex(bound(oval.real), bound(oval.imag)) for bound in (np.min, np.max))
        mouth = self.places[[LEFT_MOUTH_CORNER, RIGHT_MOUTH_CORNER]].mean()
        return [part for z in ((low + high) / 2, high - low, mouth) for part in (z.real, z.imag)]


def samples_of(examples: Examples) -> Iterator[FaceSample]:
    columns = (examples[name] for name in ("image", "origin", "centimetre", "points"))
    for image, origin, centimetre, points in zip(*columns, strict=True):
        frame = FaceFrame(complex(origin), complex(centimetre))
        yield FaceSample(image, frame, frame.to_face(points))


def rendered_examples(split: Split, count: int) -> Examples:
    return measure_all(partial(_rendered_person, split), range(count), "rendered for blobs")


def london_examples() -> Examples:
    """Their `person` is negative, and differs from room to room."""
    return measure_all(_london_subject, training_numbers(), "london for blobs")


def _labels(image: Picture, crop: SquareCrop) -> tuple[np.ndarray, complex, complex] | None:
    """The landmarks, as complex numbers, and the two parts of the `FaceFrame`."""
    rough = tracker().measure(image, crop)
    if not (detection := rough and tracker().measure(image, rough.crop)):
        return None
    aligned, points = (aligner()(detection.points), as_complex(detection.points))
    level = complex(points[LEFT_EYE_OUTER] - points[RIGHT_EYE_OUTER])
    return points.copy(), aligned.origin, aligned.scale * level / abs(level)


def _camera(rng: np.random.Generator) -> CameraModel:
    blur = rng.uniform(0, 0.5) if rng.random() < 0.7 else rng.uniform(0.5, 1.3)
    return replace(CameraModel.random(rng), scale=1, blur=blur, saturation=rng.uniform(0.55, 1.2))


def _posed_mouth(rng: np.random.Generator, lead: str) -> Floats:
    shapes = {name: rng.uniform(0, 0.5) * (rng.random() < 0.45) for name in _POSES[lead]}
    return weight_vector(shapes | {lead: rng.uniform(0.5, 1) * (0.7 if lead == "jawOpen" else 1)})


def _expressions(rng: np.random.Generator) -> Iterator[tuple[Floats, int]]:
    yield from [(weight_vector({}), REST)] * 2
    yield from ((speech_weights(rng), EXPRESSION) for _ in range(2))
    yield from ((expression_with_mouth(rng, shape).weights, EXPRESSION) for shape in Mouth)
    yield from (
        (_posed_mouth(rng, lead), EXPRESSION) for lead in (*_POSES, "mouthSmile", "mouthFrown")
    )
    yield from ((random_expression(rng).weights, each) for each in (COVERED, TURNED, TURNED))


def _rendered_person(split: Split, number: int) -> Examples:
    """In one light and before one camera, so that their mouth can be compared with its rest."""
    person, rng = sample_person(split, number)
    renderer = open_renderer((SIZE, SIZE))
    renderer.set_person(person)
    light, camera, rows = random_lighting(rng), _camera(rng), []
    usual, distance = rng.normal(0, (5, 6, 0)), 40 + rng.exponential(40)
    for weights, purpose in _expressions(rng):
        spread = (32, 16, 5) if purpose == TURNED else (6, 4, 3)
        view = HeadView(
            (0, 0, -distance), tuple((usual + rng.normal(0, spread)).clip(-62, 62)), _SPAN
        )
        weights = with_gaze(weights, random_gaze(rng))
        room = backdrops.random_room(rng, renderer.size)
        scene = render_portrait(renderer, weights, view, light, room)
        if labels := _labels(scene, SquareCrop(renderer.project((0, 0.5, 7), view), 0.76 * SIZE)):
            if purpose == COVERED:
                cover_mouth(rng, scene, renderer, view)
            rows.append((number, purpose, camera.capture(rng, scene), *labels, weights))
    return from_rows(_COLUMNS, rows)


def _london_subject(number: int) -> Examples:
    """Neutral and smiling, over several backdrops. A smile's weights are as `mesh` reads them."""
    rng, rows = np.random.default_rng((len(Split), number, 1)), []
    photos = []
    for smiling in (False, True):
        photo = london_subjects()[number].photo(smiling=smiling)
        photos.append((photo, _labels(photo, tracker().detect(photo)[0].crop)))
    cutouts = [backdrops.cut_out(photo) for photo, _ in photos]
    shapes = read_photo(photos[1][0], photos[0][0])[0].blendshapes
    weights = {
        REST: weight_vector({}),
        EXPRESSION: weight_vector(shapes),
        COVERED: weight_vector(shapes),
    }
    for take in range(ROOMS):
        camera = _camera(rng) if take else CameraModel()
        shade = 1 + 0.2 * bool(take) * backdrops.value_noise(rng, (SIZE, SIZE), (3, 4))[..., None]
        for purpose, cutout, (_, labels) in zip((REST, EXPRESSION), cutouts, photos, strict=True):
            points, origin, centimetre = labels
            scale = SIZE / _SPAN / abs(centimetre)
            shift = SIZE * (0.5 + 0.5j) - scale * origin
            small = cv2.resize(cutout, None, None, scale, scale, cv2.INTER_AREA)
            matrix = np.array([[1, 0, shift.real], [0, 1, shift.imag]])
            scene = backdrops.paste(backdrops.random_room(rng, (SIZE, SIZE)), small, matrix)
            frame = FaceFrame(SIZE * (0.5 + 0.5j), scale * centimetre)
            if covered := take == ROOMS - 1 and purpose == EXPRESSION:
                skin = scene[SIZE // 2 + 8, SIZE // 2].astype(np.float32)
                draw_hand(rng, scene, frame.to_image(7j), abs(frame.centimetre), skin)
            image = camera.capture(rng, cv2.convertScaleAbs(scene * shade))
            person, purpose = -1 - ROOMS * number - take, COVERED if covered else purpose
            rows.append((person, purpose, image, scale * points + shift, *frame, weights[purpose]))
    return from_rows(_COLUMNS, rows)
