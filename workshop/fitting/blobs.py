"""Everything that the `blobs` tracker is fitted with. It needs the `mesh` tracker's files first."""

from collections.abc import Iterator

import numpy as np

from workshop.faces.casting import Cast
from workshop.fitting import blobs_shots
from workshop.fitting.blobs_colours import fit_colours
from workshop.fitting.blobs_layout import fit_layout
from workshop.fitting.blobs_mouth import fit_mouth
from workshop.fitting.examples import Examples, joined

_PEOPLE = 260

File = tuple[str, dict[str, np.ndarray]]


def fit_blobs() -> Iterator[File]:
    """Each file's stem and arrays. Save each before asking for the next, which uses it."""
    return fit_to(blobs_shots.rendered(Cast.FITTING, _PEOPLE), blobs_shots.london())


def fit_to(rendered: Examples, london: Examples) -> Iterator[File]:
    colours, layout, mouth = map(np.random.default_rng, range(3))
    yield "blobs_colours", fit_colours(colours, london)
    yield "blobs_layout", fit_layout(layout, london, rendered)
    yield from fit_mouth(mouth, joined([london, rendered])).items()
