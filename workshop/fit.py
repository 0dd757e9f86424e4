"""Rebuild every fitted file in assets/perception: `python -m workshop.fit`.

The emotions are learned from rendered faces, since no seven-emotion set of real people is known
that allows commercial use.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from perception.resources import ASSETS, parameters
from workshop.faces.people import Split
from workshop.fitting.estimator_data import (
    fairface_examples,
    london_examples,
    rendered_examples,
    wink_examples,
)
from workshop.fitting.mean_face import fit_mean_face
from workshop.fitting.tables import Examples, concatenate

_TRAINING_PEOPLE = 1600
_VALIDATION_PEOPLE = 80


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--keep",
        type=Path,
        metavar="FOLDER",
        help="keep the measured pictures and aligned speech here, and use what is already there",
    )
    keep = parser.parse_args().keep
    start = time.monotonic()

    _save("mean_face", fit_mean_face())
    validation = _cached(
        keep, "choosing", lambda: rendered_examples(Split.VALIDATION, _VALIDATION_PEOPLE)
    )
    rendered = _cached(keep, "fitting", lambda: rendered_examples(Split.TRAIN, _TRAINING_PEOPLE))
    london = _cached(keep, "london", london_examples)
    fairface_rows = _cached(keep, "everyday", fairface_examples)
    winks = _cached(keep, "winks", wink_examples)

    # These are imported late, so that the processes that render do not each load PyTorch.
    from workshop.fitting.blobs import fit_blobs
    from workshop.fitting.covered import fit_covered
    from workshop.fitting.estimator import fit_estimator
    from workshop.fitting.hands import fit_hands, rendered_hands
    from workshop.fitting.human import fit_human
    from workshop.fitting.lids import fit_lids
    from workshop.fitting.papers import fit_papers
    from workshop.fitting.shapes import fit_shapes
    from workshop.fitting.speaker import fit_speaker
    from workshop.fitting.talking import fit_talking
    from workshop.fitting.visemes import fit_visemes
    from workshop.fitting.wireframe import fit_wireframe

    people = concatenate([rendered, london, winks])
    _save("estimator", fit_estimator(people, validation, fairface_rows))
    _save("lids", fit_lids(people, fairface_rows))
    _save("talking", fit_talking())
    _save("speaker", fit_speaker())
    _save("visemes", fit_visemes(keep))
    _save("shapes", fit_shapes())
    _save("human", fit_human(rendered))
    _save("covered", fit_covered())
    _save("hands", fit_hands(_cached(keep, "hands", rendered_hands)))
    # Each stage reads the files that were saved before it.
    for stage in (lambda: fit_papers().items(), fit_blobs, fit_wireframe):
        for name, arrays in stage():
            _save(name, arrays)
    print(f"Done in {(time.monotonic() - start) / 60:.0f} minutes.")


def _cached(folder: Path | None, name: str, measure: Callable[[], Examples]) -> Examples:
    if folder is None:
        return measure()
    path = folder / f"{name}.npz"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        np.savez(path, allow_pickle=False, **measure())
    return dict(np.load(path))


def _save(name: str, arrays: dict[str, np.ndarray]) -> None:
    path = ASSETS / f"{name}.npz"
    np.savez_compressed(path, allow_pickle=False, **arrays)
    parameters.cache_clear()
    print(f"Wrote {path}")


if __name__ == "__main__":
    main()
