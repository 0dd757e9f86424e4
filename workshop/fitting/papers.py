"""Fitting the four papers' classifiers, and the resting face that they fall back on."""

import numpy as np

from perception.classifiers.bayes import GaussianBayes
from perception.classifiers.cauchy import CauchyBayes
from perception.classifiers.tan import TreeAugmentedBayes
from workshop.faces.casting import Cast
from workshop.fitting.changes import changes, fit_drift, measured, population_of, rows
from workshop.fitting.examples import Examples, joined
from workshop.fitting.ghanem import fit_ghanem
from workshop.fitting.hmm import fit_hmm
from workshop.fitting.intensity import fit_intensity
from workshop.fitting.rules import fit_rules
from workshop.fitting.sittings import UNKNOWN, london_sittings, rendered_sittings

Files = dict[str, dict[str, np.ndarray]]

_PEOPLE = 150
_POOLING = 0.5


def fit_papers() -> Files:
    """The arrays of each file, by its stem."""
    return fit_to(rendered_sittings(Cast.FITTING, _PEOPLE), london_sittings(held_out=False))


def fit_to(rendered: Examples, london: Examples) -> Files:
    """A classifier's arrays each have two rows: for the population's rest, then for one's own."""
    rng = np.random.default_rng(Cast.FITTING)
    drift = fit_drift(rng, rendered)
    everyone = measured(joined([rendered, london]), drift)
    real = rows(everyone, everyone["person"] < 0)
    alone, known = (
        _classifiers(rng, changes(rng, everyone, real, personal=personal))
        for personal in (False, True)
    )
    files = {
        stem: {
            name: np.array([array, known[stem][name]], np.float32) for name, array in model.items()
        }
        for stem, model in alone.items()
    }
    return files | {"population": population_of(real, drift), "intensity": fit_intensity()}


def _classifiers(rng: np.random.Generator, examples: Examples) -> Files:
    labelled = rows(examples, examples["class"] != UNKNOWN)
    return {
        "rules": fit_rules(labelled),
        "ghanem": fit_ghanem(labelled),
        "hmm": fit_hmm(rng, examples),
        **{
            method.file: method.fit(labelled["motion_units"], labelled["class"], _POOLING)
            for method in (GaussianBayes, CauchyBayes, TreeAugmentedBayes)
        },
    }
