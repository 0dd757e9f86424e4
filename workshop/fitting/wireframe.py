"""Fitting the `wireframe` tracker. Each stage runs on the files that the stage before it wrote."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from workshop.faces.casting import Cast
from workshop.fitting.examples import Examples, gather, joined
from workshop.fitting.wireframe_labels import fit_labels, fit_stranger, measured
from workshop.fitting.wireframe_shape import fit_shape
from workshop.fitting.wireframe_sittings import london_sitting, rendered_sitting
from workshop.fitting.wireframe_steps import Shots, fit_following, fit_judges, fit_placing
from workshop.london import london_subjects

Files = Iterator[tuple[str, dict[str, np.ndarray]]]

_PEOPLE = 240


def fit_wireframe() -> Files:
    """Each file's stem and arrays. Save one before asking for the next."""
    rendered = gather(partial(rendered_sitting, Cast.FITTING), range(_PEOPLE), "wireframe")
    numbers = [number for number, sitter in enumerate(london_subjects()) if not sitter.held_out]
    for stem, arrays in fit_to(rendered, gather(london_sitting, numbers, "wireframe, london")):
        yield stem, {name: array.astype(np.float32) for name, array in arrays.items()}


def fit_to(rendered: Examples, london: Examples) -> Files:
    rng = np.random.default_rng(Cast.FITTING)
    _, people = np.unique(rendered["person"], return_index=True)
    yield "wireframe_shape", fit_shape(rng, rendered["differences"][people])
    sittings = joined([rendered, london])
    shots = Shots(sittings)
    stages, fits = fit_placing(rng, shots)
    judges = fit_judges(rng, shots, fits, stages)
    yield "wireframe_fit", {"stages": stages, "judges": judges, **fit_following(rng, shots, fits)}
    units, own = measured(shots, fits, enumerate(shots.firsts[: len(sittings["grey"])]))
    files = fit_labels(rng, sittings, units)
    files["wireframe_readout"]["stranger"] = fit_stranger(rng, shots, fits, own)
    yield from files.items()
