"""The measurements that all classifiers share. Each is taken only when one asks for it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from perception.estimator import FaceEstimate
from perception.features import wrinkles
from perception.features.geometric import (
    distances,
    frontalize,
    mouth_features,
    mouth_form,
    unit_positions,
)
from perception.features.wrinkles import SkinPatch, skin_patch
from perception.geometry import AlignedFace
from perception.reading import Floats, Picture
from perception.resources import parameters

_MEMORY = 2.0
"""Seconds of rest over which wrinkles are averaged. They change with the light."""


class NeutralBaseline:
    """What a face is compared with: the person at rest, or else the population.

    Wrinkles are only measured while a classifier uses them, so after a switch to such a classifier
    the population's stand in until the person next rests.
    """

    def __init__(self) -> None:
        self.face: AlignedFace | None = None
        self._wrinkles: dict[str, tuple[Floats, float]] = {}

    def follow(self, face: AlignedFace | None) -> None:
        """Use this as the person's resting face, or None if that is not known."""
        self.face = face
        if face is None:
            self._wrinkles.clear()

    def learn(self, cues: FaceFeatures, elapsed: float) -> None:
        """Average in whichever wrinkles were measured in a frame at rest."""
        for name, value in cues.wrinkles_measured.items():
            mean, seconds = self._wrinkles.get(name, (value, 0.0))
            seconds = min(seconds, _MEMORY) + elapsed
            self._wrinkles[name] = mean + (value - mean) * np.float32(elapsed / seconds), seconds

    def shape(self) -> Floats:
        return _frontal(self.face) if self.face else parameters("population")["shape"]

    def wrinkles(self, name: str) -> Floats:
        return self._wrinkles[name][0] if name in self._wrinkles else parameters("population")[name]


class PhotoBaseline(NeutralBaseline):
    """The rest that one photo shows."""

    def __init__(self, picture: Picture, points: Floats, face: AlignedFace) -> None:
        super().__init__()
        self.face = face
        self._photo = picture, points, face

    def wrinkles(self, name: str) -> Floats:
        skin = skin_patch(*self._photo)
        return wrinkles.nasal_energy(skin) if name == "energy" else wrinkles.edges(skin).shares


class FaceFeatures:
    """One face in one picture, compared with its rest. It holds the picture, so do not keep it.

    Classifiers read nothing else, so a tracker that measures some of these in its own way only
    has to override them.
    """

    def __init__(
        self,
        picture: Picture,
        points: Floats,
        aligned: AlignedFace,
        estimate: FaceEstimate,
        rest: NeutralBaseline,
    ) -> None:
        self.aligned, self.estimate = aligned, estimate
        self.wrinkles_measured: dict[str, Floats] = {}
        self._picture, self._points, self._rest = picture, points, rest

    @property
    def personal(self) -> bool:
        """Whether the rest is the person's own. Changes from the population's are less exact."""
        return self._rest.face is not None

    @cached_property
    def distances(self) -> Floats:
        """The changes in D1 to D5."""
        return self._change(distances)

    @cached_property
    def mouth_form(self) -> Floats:
        """The changes in the lips' two angles and the mouth's proportion."""
        return self._change(mouth_form)

    @cached_property
    def motion_units(self) -> Floats:
        """MOTION_UNITS, in centimetres."""
        return self._change(unit_positions)

    @cached_property
    def mouth(self) -> Floats:
        """The changes in MOUTH_FEATURES, in centimetres."""
        return self._change(mouth_features)

    @cached_property
    def nasal_wrinkles(self) -> Floats:
        """The log of the nasal root's Gabor energy over its resting value, as an array of one."""
        energy = self.wrinkles_measured["energy"] = wrinkles.nasal_energy(self._skin)
        return energy - self._rest.wrinkles("energy")

    @cached_property
    def furrows(self) -> wrinkles.WrinkleRatios:
        """The edges in the six regions against those at rest, and the nasolabial angle."""
        edges = wrinkles.edges(self._skin)
        self.wrinkles_measured["edges"] = edges.shares
        return edges.against(self._rest.wrinkles("edges"))

    @cached_property
    def _skin(self) -> SkinPatch:
        return skin_patch(self._picture, self._points, self.aligned)

    @cached_property
    def _shapes(self) -> tuple[Floats, Floats]:
        return _frontal(self.aligned), self._rest.shape()

    def _change(self, measure: Callable[[Floats], Floats]) -> Floats:
        now, resting = self._shapes
        return np.subtract(measure(now), measure(resting))


def _frontal(face: AlignedFace) -> Floats:
    return frontalize(face.shape, face.rotation, parameters("population")["drift"])
