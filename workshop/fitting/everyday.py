"""FairFace's photos, as the tracker measures them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.geometry import AlignedFace, ProcrustesAligner
from perception.landmarks import LIP_UPPER_INNER, SKIN
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.mesh.tracker import MeshDetection
from workshop import fairface
from workshop.faces import occluders
from workshop.faces.hands import draw_cover
from workshop.faces.photography import Camera
from workshop.fitting.examples import Examples, columns_of, gather
from workshop.tracking import tracker

_COLUMNS = ("photo", "mirrored", "eyes_hidden", "covered", "shape", "turn", "appearance")
_RUN = 200


def everyday_photos() -> Examples:
    """Each photo of `train` as it is, and mirrored through a camera, at times partly hidden."""
    return gather(_measured_run, range(len(fairface.NUMBERS["train"]) // _RUN), "FairFace")


def _measured_run(run: int) -> Examples:
    numbers = fairface.NUMBERS["train"][run * _RUN :][:_RUN]
    return columns_of(_COLUMNS, [row for number in numbers for row in _measured(number)])


def _measured(number: int) -> Iterator[tuple[object, ...]]:
    rng, picture = np.random.default_rng(number), fairface.photo("train", number)
    align = ProcrustesAligner(parameters("mean_face")["shape"])

    def row(seen: MeshDetection, *flags: bool) -> tuple[object, ...]:
        aligned = align(seen.points)
        return number, *flags, aligned.shape, aligned.rotation, seen.appearance.astype(np.float16)

    for seen in tracker().detect(picture, 1):
        yield row(seen, False, False, False)
        hidden = _occlude(rng, picture, seen.points, align(seen.points))
        # The photo has been through one camera already, and is often soft.
        camera = replace(Camera.random(rng), scale=rng.uniform(0.6, 1))
        centre, edge = len(picture) - seen.crop.centre.conjugate(), seen.crop.edge
        crop = SquareCrop(centre * camera.scale, edge.conjugate() * camera.scale)
        if again := tracker().measure(camera.shoot(rng, cv2.flip(picture, 1)), crop):
            yield row(again, True, *hidden)


def _occlude(
    rng: np.random.Generator, picture: Picture, points: Floats, face: AlignedFace
) -> tuple[bool, bool]:
    """Now and then, put something before the face. Gives whether eyes and mouth are hidden."""
    kind = rng.choice(["nothing", "eyes", "mouth", "hand"], p=(0.89, 0.06, 0.025, 0.025))
    if kind == "hand":
        x, y = points[list(SKIN), :2].astype(int).clip(0, len(picture) - 1).T
        mouth = complex(*points[LIP_UPPER_INNER, :2])
        draw_cover(rng, picture, mouth, face.scale, np.median(picture[y, x], axis=0))
    elif kind != "nothing":
        makers = occluders.OVER_THE_EYES if kind == "eyes" else occluders.OVER_THE_MOUTH
        makers[rng.integers(len(makers))](rng).draw(
            picture, partial(occluders.project_on_face, face)
        )
    return kind == "eyes", kind in ("mouth", "hand")
