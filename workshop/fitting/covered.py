"""Telling a hidden mouth from one in view: logistic regression on the mesh's appearance vector.

It is fitted on FairFace's photos (Kärkkäinen and Joo 2021, CC BY): as they are, with a cover pasted
over the mouth, and with one beside it. The photos of really hidden mouths are few, so each is seen
through several cameras.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from perception.crop import SquareCrop
from perception.reading import Floats, Picture
from workshop import fairface
from workshop.faces.covers import FITTED_COVERS, Cover
from workshop.faces.imaging import CameraModel
from workshop.tracking import tracker

_PHOTOS, _VARIANTS, _REAL_VIEWS = 5000, 30, 4
_L2_PENALTY = 1e2
_PRIOR = 0.1
"""How often a mouth is hidden in use. The bias is corrected from the examples' share to that."""


def fit_covered() -> dict[str, Floats]:
    rng = np.random.default_rng(0)
    appearances, hidden = zip(*_examples(rng), strict=True)
    rows = np.array(appearances)
    mean, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-3
    model = LogisticRegression(alpha=_L2_PENALTY, max_iter=300).fit((rows - mean) / spread, hidden)
    weights = model.coef_[0] / spread
    bias = model.intercept_[0] - weights @ mean + logit(_PRIOR) - logit(np.mean(hidden))
    return {"weights": weights.astype(np.float32), "bias": np.asarray(bias, np.float32)}


@cache
def _cover(kind: str, seed: int) -> Cover:
    return FITTED_COVERS[kind](seed)


def _examples(rng: np.random.Generator) -> Iterator[tuple[Floats, bool]]:
    """Appearances, and whether each one's mouth is hidden. Labelled photos are the hardest ones."""
    known = fairface.annotations("train")
    numbers = [number for number in known if not fairface.is_held_out(number)]
    for index, number in enumerate(numbers):
        hidden = "mouth_hidden" in known[number].marks
        if not hidden and index >= _PHOTOS:
            continue
        photo = fairface.photo("train", number)
        if not (face := tracker().measure(photo, fairface.FACE_CROP)):
            continue
        yield face.appearance, hidden
        if hidden:
            for _ in range(_REAL_VIEWS - 1):
                yield from _captured(rng, photo, face.crop, True)
            continue
        aligned, kind = face.measurement.aligned, str(rng.choice(list(FITTED_COVERS)))
        cover = _cover(kind, number if kind == "hand" else number % _VARIANTS)
        case = rng.choice(["over", "beside", "none"], p=(0.5, 0.25, 0.25))
        if case != "none":
            # A hand on the chin, or a microphone below it, hides nothing.
            shift = complex(*rng.normal(0, 0.3, 2))
            if case == "beside":
                shift = complex(rng.normal(0, 3), rng.uniform(6.5, 9))
            cover(photo, aligned._replace(origin=aligned.origin + aligned.scale * shift))
        yield from _captured(rng, photo, face.crop, case == "over")


def _captured(
    rng: np.random.Generator, image: Picture, crop: SquareCrop, hidden: bool
) -> Iterator[tuple[Floats, bool]]:
    # The photo has been through one camera already, and is often soft.
    camera = replace(CameraModel.random(rng), scale=rng.uniform(0.5, 1))
    centre, edge = len(image) - crop.centre.conjugate(), crop.edge.conjugate()
    flipped = SquareCrop(centre * camera.scale, edge * camera.scale)
    if face := tracker().measure(camera.capture(rng, cv2.flip(image, 1)), flipped):
        yield face.appearance, hidden
