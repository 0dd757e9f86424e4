"""Whether a hand covers the mouth or the eyes, for the face's reader."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Final

import numpy as np

from perception.crop import as_complex
from perception.estimator import Occlusion
from perception.hand_model import BASES, CHAINS, INDEX, THUMB, WRIST
from perception.hands.viewpoint import Viewpoint
from perception.reading import Floats

# Points across the lips and across both eyes of the mean face, in the head's space.
_MOUTH: Final = [
    (x, y, 0.016 - abs(x) / 2)
    for x in (-0.02, -0.01, 0, 0.01, 0.02)
    for y in (-0.063, -0.071, -0.079)
]
_EYES: Final = [(side * x, 0.002, 0.003) for side in (-1, 1) for x in (0.022, 0.032, 0.042)]
_POINTS: Final = np.array(_MOUTH + _EYES)

_BONES: Final = [bone for chain in CHAINS for bone in pairwise(chain)]
_PALM: Final = [*((WRIST, base) for base in BASES), (CHAINS[THUMB, 1], BASES[INDEX])]
_STARTS, _ENDS = np.array(_BONES + _PALM).T
_RADII: Final = np.array([0.013] * len(_BONES) + [0.018] * len(_PALM))
"""The hand's silhouette is a capsule of so many metres about each of those lines."""
_PALM_LENGTH: Final = 0.09

_COVERED: Final = np.array([0.25, 0.7])
"""The shares of the mouth and of the eyes from which they cannot be read, until half as much is."""
_HOLD: Final = 0.15
"""Seconds for which they still count as covered, since a hand is hard to follow over a face."""


def covered_shares(view: Viewpoint, hands: Sequence[Floats]) -> np.ndarray:
    """The shares of the mouth and of the eyes that lie behind hands with these landmarks."""
    pixels = view.pixel(view.project(_POINTS @ view.head.T))
    hidden = np.zeros(len(pixels), bool)
    face_scale = abs(view.pixel(0.1 / view.distance + 0j) - view.pixel(0j)) * 10
    for landmarks in hands:
        points = as_complex(landmarks)
        starts, lines = points[_STARTS], points[_ENDS] - points[_STARTS] + 1e-3
        offsets = pixels[:, None] - starts
        gaps = np.abs(offsets - lines * (offsets / lines).real.clip(0, 1))
        scale = max(face_scale, np.abs(lines).max() / _PALM_LENGTH)
        hidden |= (gaps < _RADII * scale).any(axis=1)
    return np.array([hidden[: len(_MOUTH)].mean(), hidden[len(_MOUTH) :].mean()])


class OcclusionDetector:
    """What hands cover of one face, with hysteresis. `occlusion` is the last frame's answer."""

    def __init__(self) -> None:
        self.occlusion = Occlusion()
        self._remaining = np.zeros(2)

    def update(self, view: Viewpoint, hands: Sequence[Floats], elapsed: float) -> None:
        """`hands` are the landmarks of those that overlap the face, whoever's they are."""
        if hands or any(self.occlusion):
            covered = covered_shares(view, hands) >= _COVERED / (1 + np.array(self.occlusion))
            self._remaining = np.where(covered, _HOLD, self._remaining - elapsed)
            self.occlusion = Occlusion(*(self._remaining > 0).tolist())
