"""Telling people from animals: logistic regression on the mesh's appearance vector.

The positives are FairFace's photos (Kärkkäinen and Joo 2021, CC BY), as they are and in disguise,
and rendered people. The negatives are procedural animals. A one-class model does not do: to the
mesh a dog is less of an outlier than one person in twenty.
"""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np
from sklearn.linear_model import LogisticRegression

from perception import landmarks as named
from perception.crop import SquareCrop, as_complex
from perception.reading import Floats, Picture
from workshop import fairface
from workshop.faces.animals import ANIMAL_CROP, random_animal
from workshop.faces.imaging import CameraModel
from workshop.faces.occluders import draw_hand
from workshop.fitting.tables import Examples
from workshop.tracking import tracker

_PHOTOS, _ANIMALS, _RENDERED = 9000, 4000, 2000
_FALSE_REJECT_RATE = 0.002
"""The share of held-out people, disguised ones included, who may be taken for animals."""
_HELD_OUT = 0.3
_FAR_SHARE = 0.2
"""The share of images in which a face is only 20 to 50 pixels wide."""
_L2_PENALTY = 1e3
"""Strong, since procedural animals are easy to tell by details that real ones lack."""


def fit_human(rendered: Examples) -> dict[str, Floats]:
    """`rendered` needs only its `appearance`."""
    rng = np.random.default_rng(0)
    people = np.array(list(_people(rng)))
    animals = np.array(list(_animals(rng)))
    rendered_people = rendered["appearance"][:: max(len(rendered["appearance"]) // _RENDERED, 1)]
    return _regression(people, rendered_people, animals)


def _regression(people: Floats, rendered_people: Floats, animals: Floats) -> dict[str, Floats]:
    held_out, people = np.split(people, [round(_HELD_OUT * len(people))])
    mean, spread = people.mean(axis=0), people.std(axis=0) + 1e-3
    rows = (np.concatenate([people, rendered_people, animals]) - mean) / spread
    human = np.arange(len(rows)) < len(rows) - len(animals)
    weights = LogisticRegression(alpha=_L2_PENALTY, max_iter=300).fit(rows, human).coef_[0] / spread
    threshold = np.quantile(held_out @ weights, _FALSE_REJECT_RATE)
    return {"weights": weights.astype(np.float32), "least": np.asarray(threshold, np.float32)}


def _people(rng: np.random.Generator) -> Iterator[Floats]:
    for number in range(1, _PHOTOS + 1):
        photo = fairface.photo("train", number)
        if detection := tracker().measure(photo, fairface.FACE_CROP):
            yield detection.appearance
            disguise(rng, photo, detection.points)
            yield from _captured(rng, photo, detection.crop)


def _animals(rng: np.random.Generator) -> Iterator[Floats]:
    for _ in range(_ANIMALS):
        image = random_animal(rng)
        if detection := tracker().measure(image, ANIMAL_CROP):
            yield from _captured(rng, image, detection.crop)
            yield from _captured(rng, image, detection.crop)


def _captured(rng: np.random.Generator, image: Picture, crop: SquareCrop) -> Iterator[Floats]:
    camera = CameraModel.random(rng)
    if rng.random() < _FAR_SHARE:
        camera = replace(camera, scale=rng.uniform(0.14, 0.35))
    scaled = SquareCrop(crop.centre * camera.scale, crop.edge * camera.scale)
    if detection := tracker().measure(camera.capture(rng, image), scaled):
        yield detection.appearance


def disguise(rng: np.random.Generator, photo: Picture, points: Floats) -> None:
    """Give half of all faces a hand or a mask, dark glasses, face paint or a painted nose."""
    plane, kind = as_complex(points), rng.integers(8)
    centimetre = abs(SquareCrop.around(points).edge) / 27
    layer, colour = photo.copy(), rng.uniform(0, 255, 3)

    def dab(point: int, radii: np.ndarray, colour: np.ndarray) -> None:
        oval = (plane[point].real, plane[point].imag), (2 * centimetre * radii).tolist(), 0
        cv2.ellipse(layer, oval, colour.tolist(), -1, cv2.LINE_AA)

    if kind == 0:
        skin = np.median(photo.reshape(-1, 3), axis=0)
        draw_hand(rng, photo, complex(plane[named.LIP_UPPER_INNER]), centimetre, skin)
        return
    if kind == 1:
        lens = rng.uniform((2, 1.6), (3, 2.4))
        dab(named.RIGHT_IRIS, lens, colour / 6)
        dab(named.LEFT_IRIS, lens, colour / 6)
    elif kind == 2:
        for point in rng.choice(named.SKIN, 6):
            dab(point, rng.uniform(0.3, 3, 2), rng.uniform(0, 255, 3))
    elif kind == 3:
        dab(named.NOSE_BALL, rng.uniform(0.8, 1.8, 2), colour * rng.uniform(0, 1))
    share = rng.uniform(0.6, 1)
    cv2.addWeighted(layer, share, photo, 1 - share, 0, photo)
