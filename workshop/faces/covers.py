"""Things that hide a mouth, to paste over a real face that has been tracked."""

from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np

from perception.geometry import AlignedFace
from perception.reading import Picture
from workshop.faces import atlas, occluders
from workshop.faces.atlas import X, Y, noise, ramp
from workshop.faces.backdrops import clutter
from workshop.faces.occluders import MOUTH_Y, Occluder, project_on_face

Cover = Callable[[Picture, AlignedFace], None]
"""It draws itself on an image, over that face's mouth."""

_DEPTH = 11.0


def _disc(rng: np.random.Generator) -> Occluder:
    """Flat, of any colour, and only a little wider than the lips."""
    return Occluder.of(rng.random(3), np.hypot(X, Y - MOUTH_Y) < rng.uniform(3, 3.8), _DEPTH)


def _pop_filter(rng: np.random.Generator) -> Occluder:
    """A dark gauze on a hoop, through which a little shows."""
    size = rng.uniform(4.5, 7.5)
    radius = np.hypot(X - rng.normal(0, 0.8), Y - rng.uniform(-1.5, 1) + size) / size
    cover = (radius < 1) * np.where(radius > 0.9, 1, rng.uniform(0.75, 1))
    return Occluder.of(np.full(3, rng.uniform(0.02, 0.2)), cover, _DEPTH)


def _studio_microphone(rng: np.random.Generator) -> Occluder:
    """An upright body with a grille."""
    x, y = (X - rng.normal(0, 0.5)) / 2.8, Y - MOUTH_Y + rng.uniform(0, 1)
    cover = ramp(np.hypot(x, np.maximum(y, 0) / 2.8), 1.03, 1)
    grille = 1 + 0.35 * np.sin(12 * X) * np.sin(12 * Y) * (y > -4)
    shade = rng.uniform(0.1, 0.7) * grille * (1.1 - 0.6 * x**2)
    return Occluder.of(shade[..., None] * np.ones(3), cover, _DEPTH)


def _mug(rng: np.random.Generator) -> Occluder:
    x, y = X / 4.2, Y - rng.uniform(-2, -0.5)
    body = (np.abs(x) < 1) & (y < -0.6 * x**2) & (y > -10)
    handle = np.abs(np.hypot(X - 5, y + 5) - 2.4) < 0.5
    shade = 1 - 0.35 * np.minimum(x**2, 1) - 0.3 * (noise(rng, 1.0) > 1.2)
    return Occluder.of(rng.uniform(0.3, 1, 3) * shade[..., None], body | handle, _DEPTH)


def _anything(rng: np.random.Generator) -> Occluder:
    """A block of any pattern, for phones, books, food and other people's shoulders."""
    size = rng.uniform((3, 1.6), (9, 7))
    below = rng.uniform(max(size[1] - 4, 0), size[1] - 1.5)
    edge = occluders.rounded_box(rng, X, Y - MOUTH_Y + below, size)
    colour = clutter(rng, atlas.SHAPE[::-1]) / 255 * rng.uniform(0.1, 1.2) * rng.normal(1, 0.2, 3)
    return Occluder.of(colour, ramp(edge, rng.uniform(1.01, 1.2), 1), _DEPTH)


def _billboard(make: Callable[[np.random.Generator], Occluder], seed: int) -> Cover:
    occluder = make(np.random.default_rng(seed))
    return lambda image, face: occluder.draw(image, partial(project_on_face, face))


def _hand(seed: int) -> Cover:
    def draw(image: Picture, face: AlignedFace) -> None:
        cheeks = np.array([project_on_face(face, (x, 1.5, 10.5)) for x in (-3, 0, 3)])
        rows = cheeks.imag.astype(int).clip(0, len(image) - 1)
        skin = np.median(image[rows, cheeks.real.astype(int).clip(0, image.shape[1] - 1)], axis=0)
        mouth = project_on_face(face, (0, MOUTH_Y, _DEPTH))
        occluders.draw_hand(np.random.default_rng(seed), image, mouth, face.scale, skin)

    return draw


FITTED_COVERS: Final[dict[str, Callable[[int], Cover]]] = {
    "hand": _hand,
    "mask": partial(_billboard, occluders.mask),
    "microphone": partial(_billboard, occluders.microphone),
    "studio microphone": partial(_billboard, _studio_microphone),
    "pop filter": partial(_billboard, _pop_filter),
    "anything": partial(_billboard, _anything),
}
"""Each kind, from a seed."""
COVERS: Final = FITTED_COVERS | {
    "mug": partial(_billboard, _mug),
    "disc": partial(_billboard, _disc),
}
"""With two kinds on which nothing is fitted."""
