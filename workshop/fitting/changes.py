"""Sittings as the papers' classifiers see them: every measurement as a change from rest."""

from collections.abc import Callable

import numpy as np

from perception.classifiers.base import SPEECH
from perception.features import wrinkles
from perception.features.geometric import (
    distances,
    frontalize,
    mouth_features,
    mouth_form,
    rotation_terms,
    unit_positions,
)
from perception.features.wrinkles import SkinPatch
from workshop.fitting.examples import Examples
from workshop.fitting.sittings import EMOTION, MOUTH, REST, TALK, UNKNOWN

_BOLDEST = 1.3
"""People who pose an expression go further than the rigs do at full strength."""
_GEOMETRY: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "distances": distances,
    "mouth_form": mouth_form,
    "motion_units": unit_positions,
    "mouth_features": mouth_features,
}


def resting_rows(rng: np.random.Generator, sittings: Examples) -> np.ndarray:
    """For each picture, another of the same person at rest, or itself if there is none."""
    person, resting = sittings["person"], np.flatnonzero(sittings["purpose"] == REST)
    others = (
        resting[(person[resting] == who) & (resting != row)] for row, who in enumerate(person)
    )
    return np.array([rng.choice(rows) if len(rows) else row for row, rows in enumerate(others)])


def fit_drift(rng: np.random.Generator, sittings: Examples) -> np.ndarray:
    """How each landmark seems to move as the head turns, with the expression accounted for."""
    rests, shapes = resting_rows(rng, sittings), sittings["shape"][..., :2]
    terms = np.array([rotation_terms(turn) for turn in sittings["turn"]])
    causes = np.column_stack([terms - terms[rests], sittings["weights"]])
    moves = (shapes - shapes[rests]).reshape(len(shapes), -1)
    slopes = np.linalg.lstsq(causes, moves, rcond=1e-4)[0][: terms.shape[1]]
    return slopes.T.reshape(*shapes.shape[1:], -1).astype(np.float32)


def measured(sittings: Examples, drift: np.ndarray) -> Examples:
    """The sittings with their frontal shapes and their wrinkles."""
    skins = list(map(SkinPatch, sittings["grey"], sittings["points"], strict=True))
    shares, angles = zip(*map(wrinkles.edges, skins), strict=True)
    shapes = map(frontalize, sittings["shape"], sittings["turn"], [drift] * len(skins), strict=True)
    return sittings | {
        "frontal": np.array(list(shapes)),
        "energy": np.array([wrinkles.nasal_energy(skin) for skin in skins]),
        "edges": np.array(shares),
        "angle": np.array(angles),
    }


def population_of(real: Examples, drift: np.ndarray) -> dict[str, np.ndarray]:
    """The resting face that stands in for anyone's."""
    resting = real["purpose"] == REST
    means = {name: real[name][resting].mean(axis=0) for name in ("frontal", "energy", "edges")}
    return {"shape": means.pop("frontal"), "drift": drift, **means}


def changes(
    rng: np.random.Generator, sittings: Examples, real: Examples, *, personal: bool
) -> Examples:
    """Each picture against its person's rest, or else against the population's.

    Each emotion is enlarged by a random factor up to _BOLDEST. All are made on a real person's
    resting face, so that proportions and the population's spread are true to life.
    """
    rests, purpose = resting_rows(rng, sittings), sittings["purpose"]
    real_rests = np.flatnonzero(real["purpose"] == REST)
    hosts = rng.choice(real_rests, len(rests))
    rendered = (sittings["person"] >= 0)[:, None, None]
    posed = rendered & (purpose == EMOTION)[:, None, None]
    resting = np.where(rendered, real["frontal"][hosts], sittings["frontal"][rests])
    gains = np.where(posed, rng.uniform(1, _BOLDEST, rendered.shape), 1)
    shapes = resting + gains * (sittings["frontal"] - sittings["frontal"][rests])
    shapes = shapes.astype(np.float32)

    def rest_of(name: str) -> np.ndarray:
        return sittings[name][rests] if personal else real[name][real_rests].mean(0, keepdims=True)

    before = resting if personal else rest_of("frontal")
    columns = {
        name: np.array([measure(s) for s in shapes]) - np.array([measure(s) for s in before])
        for name, measure in _GEOMETRY.items()
    }
    classes = np.select([purpose == TALK, purpose == MOUTH], [SPEECH, UNKNOWN], sittings["emotion"])
    return columns | {
        "nasal_wrinkles": sittings["energy"] - rest_of("energy"),
        "ratios": wrinkles.WrinkleEdges(sittings["edges"], np.nan).against(rest_of("edges")).ratios,
        "class": classes,
        **{name: sittings[name] for name in ("person", "purpose", "mouth", "angle")},
    }


def rows(columns: Examples, chosen: np.ndarray) -> Examples:
    return {name: column[chosen] for name, column in columns.items()}
