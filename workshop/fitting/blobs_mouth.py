"""Fitting the mouth's linear readout for `blobs`, and the mouth-shape HMMs on what it measures."""

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge

from perception.names import Mouth
from perception.reading import Picture
from perception.tracking.blobs.frame import FaceFrame
from perception.tracking.blobs.layout import LayoutRegressor, hog_features
from perception.tracking.blobs.mouth import (
    MOUTH_SHAPES,
    MOUTH_WINDOW,
    MouthPredictor,
    MouthSegmenter,
    change_from,
    mouth_frame,
)
from workshop.faces import expressions
from workshop.fitting import sittings
from workshop.fitting.blobs_layout import Shot, linear, shots_of
from workshop.fitting.blobs_shots import COVERED, REST, ROOMS
from workshop.fitting.changes import rows
from workshop.fitting.examples import Examples, joined
from workshop.fitting.hmm import fit_hmm

_FOLDS = 3
_OWN_REST = 0.7
"""The share of a person's resting look that is taken off, as their own rest will be in use."""


def _cut(rng: np.random.Generator, shot: Shot) -> tuple[Picture, FaceFrame]:
    """The mouth as the tracker cuts it."""
    near = shot.frame.moved(*rng.normal(0, (0.3, 0.3, 0.02, 0.03)))
    frame = mouth_frame(LayoutRegressor().fit_fine(shot.picture, near))
    return MOUTH_WINDOW.cut(shot.picture, frame), frame


def _strangers(rng: np.random.Generator, shots: Examples) -> Examples:
    """More views of the real people, for a readout that must also serve before a rest is known."""
    real = rows(shots, (shots["person"] < 0) & (shots["purpose"] != COVERED))
    varied = [shot.varied(rng) for shot in [*shots_of(real)] * 2]
    seen = [hog_features(_cut(rng, shot)[0]) for shot in varied + [s.mirrored() for s in varied]]
    weights, folds = np.tile(real["weights"], (4, 1)), np.tile(_folds(real), 4)
    return {"seen": np.array(seen), "shapes": _shapes(weights), "fold": folds}


def _folds(shots: Examples) -> np.ndarray:
    """A sitter is in one fold, whatever their room."""
    return np.where(shots["person"] < 0, (-1 - shots["person"]) // ROOMS, shots["person"]) % _FOLDS


def _mouths(rng: np.random.Generator, shots: Examples) -> Examples:
    """Each shot's mouth, measured. Its mirror image counts as another person's."""
    measured = []
    finders: dict[int, MouthSegmenter] = {}
    for index, shot in enumerate(shots_of(shots)):
        for side, view in enumerate((shot, shot.mirrored())):
            (patch, frame), person = _cut(rng, view), 2 * int(shots["person"][index]) + side
            if person not in finders:
                finders[person] = MouthSegmenter(patch)
            finders[person].prediction = MouthPredictor()
            blob = finders[person].find(patch, frame, elapsed=1)
            measured.append((index, person, hog_features(patch), blob.features()))
    index, person, seen, blobs = map(np.array, zip(*measured, strict=True))
    columns = {name: shots[name][index] for name in ("purpose", "weights")}
    return columns | {"person": person, "seen": seen, "blob": blobs, "fold": _folds(shots)[index]}


def _shapes(weights: np.ndarray) -> np.ndarray:
    members = np.array([expressions.weight_vector({name: 1}) for name in MOUTH_SHAPES])
    members /= members.sum(axis=1, keepdims=True)
    members[MOUTH_SHAPES.index("jawOpen")] -= expressions.weight_vector({"mouthClose": 1})
    return weights @ members.T


def fit_mouth(rng: np.random.Generator, shots: Examples) -> dict[str, dict[str, np.ndarray]]:
    """The HMMs learn from readouts of people whom that readout was not fitted on."""
    mouths = _mouths(rng, shots)
    seen, purpose, shapes = mouths["seen"], mouths["purpose"], _shapes(mouths["weights"])
    _, firsts, whose = np.unique(mouths["person"], return_index=True, return_inverse=True)
    first = firsts[whose]
    usable = (purpose != COVERED) & (purpose[first] == REST)
    own = seen - _OWN_REST * (seen[first] - seen[purpose == REST].mean(axis=0))

    known = rows({"seen": own, "shapes": shapes, "fold": mouths["fold"]}, usable)
    lessons = joined([known, _strangers(rng, shots)])

    def readout(but: int = -1) -> Ridge:
        kept = lessons["fold"] != but
        return Ridge(30).fit(lessons["seen"][kept], lessons["shapes"][kept])

    read = np.zeros_like(shapes)
    for fold in range(_FOLDS):
        read[mouths["fold"] == fold] = readout(but=fold).predict(seen[mouths["fold"] == fold])
    features = np.hstack([mouths["blob"], read])
    rest = np.nanmean(features[purpose == REST], axis=0)
    hidden = LogisticRegression(alpha=10, tol=1e-3, class_weight="balanced").fit(
        seen, purpose == COVERED
    )

    chosen = usable & (first != np.arange(len(first)))
    labels = [expressions.mouth_shape(weights) for weights in mouths["weights"][chosen]]
    resting = purpose[chosen] == REST
    examples = {
        "mouth": np.array([list(Mouth).index(label) if label else -1 for label in labels]),
        "purpose": np.where(resting, sittings.REST, sittings.MOUTH),
    }
    models = [
        fit_hmm(rng, examples | {"mouth_features": change_from(each, features)[chosen]})
        for each in (rest, features[first])
    ]
    return {
        "blobs_mouth": {
            "readout": np.vstack([linear(readout()), linear(hidden)]),
            "rest": rest,
        },
        "blobs_hmm": {name: np.float32([each[name] for each in models]) for name in models[0]},
    }
