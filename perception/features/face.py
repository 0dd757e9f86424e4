"""The features that all classifiers share, each computed only when one asks for it."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from perception.estimator import FaceEstimate
from perception.features import geometric, wrinkles
from perception.features.geometric import frontalize
from perception.features.wrinkles import SkinPatch, skin_patch
from perception.geometry import AlignedFace
from perception.reading import Floats, Picture
from perception.resources import parameters

_MEMORY = 2.0
"""Seconds of neutral face over which wrinkles are averaged. They change with the lighting."""


class NeutralBaseline:
    """What a face's features are relative to: the person's neutral face, or the population's.

    Wrinkles are only measured while a classifier uses them, so after a switch to such a classifier
    the population's stand in until the person's face is next neutral.
    """

    def __init__(self) -> None:
        self.face: AlignedFace | None = None
        self._wrinkles: dict[str, tuple[Floats, float]] = {}

    def set_face(self, face: AlignedFace | None) -> None:
        """Use this as the person's neutral face, or None if that is not known."""
        self.face = face
        if face is None:
            self._wrinkles.clear()

    def learn(self, features: FaceFeatures, elapsed: float) -> None:
        """Average in whichever wrinkles were measured in a neutral frame."""
        for name, value in features.wrinkles_measured.items():
            mean, seconds = self._wrinkles.get(name, (value, 0.0))
            seconds = min(seconds, _MEMORY) + elapsed
            self._wrinkles[name] = mean + (value - mean) * np.float32(elapsed / seconds), seconds

    def shape(self) -> Floats:
        return _frontal_shape(self.face) if self.face else parameters("population")["shape"]

    def wrinkles(self, name: str) -> Floats:
        return self._wrinkles[name][0] if name in self._wrinkles else parameters("population")[name]


class PhotoBaseline(NeutralBaseline):
    """The baseline from one neutral photo."""

    def __init__(self, image: Picture, points: Floats, face: AlignedFace) -> None:
        super().__init__()
        self.face = face
        self._photo = image, points, face

    def wrinkles(self, name: str) -> Floats:
        skin = skin_patch(*self._photo)
        return wrinkles.nasal_energy(skin) if name == "energy" else wrinkles.edges(skin).shares


class FaceFeatures:
    """One face in one image, relative to its baseline. It holds the image, so do not keep it.

    Classifiers read nothing else, so a tracker that measures some of these in its own way only has
    to override them.
    """

    def __init__(
        self,
        image: Picture,
        points: Floats,
        aligned: AlignedFace,
        estimate: FaceEstimate,
        baseline: NeutralBaseline,
    ) -> None:
        self.aligned, self.estimate = aligned, estimate
        self.wrinkles_measured: dict[str, Floats] = {}
        self._image, self._points, self._baseline = image, points, baseline

    @property
    def personal(self) -> bool:
        """Whether the baseline is the person's own. Changes from the population's are noisier."""
        return self._baseline.face is not None

    @cached_property
    def distances(self) -> Floats:
        """The changes in D1 to D5."""
        return self._change(geometric.distances)

    @cached_property
    def mouth_form(self) -> Floats:
        """The changes in the lips' two angles and the mouth's proportion."""
        return self._change(geometric.mouth_form)

    @cached_property
    def motion_units(self) -> Floats:
        """MOTION_UNITS, in centimetres."""
        return self._change(geometric.unit_positions)

    @cached_property
    def mouth(self) -> Floats:
        """The changes in MOUTH_FEATURES, in centimetres."""
        return self._change(geometric.mouth_features)

    @cached_property
    def nasal_wrinkles(self) -> Floats:
        """The log of the nasal root's Gabor energy over its neutral value, as an array of one."""
        energy = self.wrinkles_measured["energy"] = wrinkles.nasal_energy(self._skin)
        return energy - self._baseline.wrinkles("energy")

    @cached_property
    def wrinkle_ratios(self) -> wrinkles.WrinkleRatios:
        """The six regions' edge densities over their neutral values, and the nasolabial angle."""
        edges = wrinkles.edges(self._skin)
        self.wrinkles_measured["edges"] = edges.shares
        return edges.against(self._baseline.wrinkles("edges"))

    @cached_property
    def _skin(self) -> SkinPatch:
        return skin_patch(self._image, self._points, self.aligned)

    @cached_property
    def _shapes(self) -> tuple[Floats, Floats]:
        return _frontal_shape(self.aligned), self._baseline.shape()

    def _change(self, measure: Callable[[Floats], Floats]) -> Floats:
        now, neutral = self._shapes
        return np.subtract(measure(now), measure(neutral))


def _frontal_shape(face: AlignedFace) -> Floats:
    return frontalize(face.shape, face.rotation, parameters("population")["drift"])
