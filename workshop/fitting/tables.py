"""Training examples as tables of named columns, and measuring them in parallel."""

import multiprocessing
import os
from collections.abc import Callable, Sequence

import numpy as np
from tqdm import tqdm

from perception.names import Emotion, HandGesture, Mouth

Examples = dict[str, np.ndarray]
"""Columns with a row an image. In the column `person`, real people are negative."""


UNKNOWN = -1
"""The class label of an example whose class is not known."""


def class_index(label: Emotion | Mouth | HandGesture | None) -> int:
    """A label's number within its enumeration, or UNKNOWN."""
    return list(type(label)).index(label) if label else UNKNOWN


def from_rows(names: Sequence[str], rows: Sequence[Sequence[object]]) -> Examples:
    return {
        name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=False)
    }


def select_rows(columns: Examples, chosen: np.ndarray) -> Examples:
    return {name: column[chosen] for name, column in columns.items()}


def concatenate(parts: Sequence[Examples]) -> Examples:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def measure_all(measure: Callable[[int], Examples], numbers: Sequence[int], title: str) -> Examples:
    """Run `measure` on each number, on every core, and concatenate the results."""
    # A process a core beats threads inside the rasteriser or the linear algebra.
    os.environ |= {"LP_NUM_THREADS": "0", "OPENBLAS_NUM_THREADS": "1"}
    with multiprocessing.get_context("spawn").Pool() as pool:
        people = tqdm(pool.imap(measure, numbers), title, len(numbers), unit="person", disable=None)
        parts = [person for person in people if person]
        # SDL swallows the signal with which a pool would end its workers.
        pool.close()
        pool.join()
    return concatenate(parts)
