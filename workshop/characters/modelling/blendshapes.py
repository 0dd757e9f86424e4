"""The ARKit blendshapes as procedural displacement fields, and VRM's vowels as mixes of them.

A displacement is evaluated at an anchor: the point on the face that a vertex follows. So lips that
touch can part, and a moustache goes where the lip under it goes.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Final

import numpy as np

from avatar.rig.geometry import euler_matrix
from perception.names import VOWELS, other_side
from perception.visemes import VISEME_SHAPES
from workshop.characters.modelling.eyes import EyeModel
from workshop.characters.modelling.geometry import (
    MIRROR_X,
    Array,
    ModelMesh,
    along,
    falloff,
    merge,
    ramp,
)
from workshop.characters.modelling.mouth import MouthModel
from workshop.characters.modelling.sdf import Sdf

_JAW_DEGREES: Final = 14
_JAW_AT_CORNERS: Final = 0.42
_JAW_FOR_TONGUE: Final = 0.35


@dataclass(frozen=True)
class Anatomy:
    """A head's SDF, its bounding box, and the places of its left side's features."""

    sdf: Sdf
    bounds: tuple[tuple[float, float, float], tuple[float, float, float]]
    eye: EyeModel
    mouth: MouthModel
    brow_height: float
    cheek: tuple[float, float, float]
    nose_wing: tuple[float, float, float]
    chin_height: float
    inner_brow_lift: float = 0.0
    """How much further the inner ends of the brows rise, as arched ones must to look sad."""
    mouth_wrap: float = 0.0
    """How much further back a widening mouth goes, to follow the curve of a narrow face."""

    @cached_property
    def corner(self) -> Array:
        """The left corner of the mouth."""
        x = np.array(self.mouth.half_width)
        return self.sdf.front_surface((x, self.mouth.parting(x)))

    def jaw_morphs(self, points: Array) -> dict[str, Array]:
        """The morph targets of points that are rigidly fixed to the jawbone."""
        arm = points - self.mouth.hinge
        opening = arm @ euler_matrix(0, _JAW_DEGREES, 0).T - arm + (0, -4, self.mouth.slide)
        sideways = arm @ euler_matrix(5, 0, 0).T - arm
        return {
            "jawOpen": opening,
            "tongueOut": _JAW_FOR_TONGUE * opening,
            "jawForward": along(np.ones(len(arm)), (0, 0, 8)),
            "jawLeft": sideways,
            "jawRight": arm @ euler_matrix(-5, 0, 0).T - arm,
        }

    def attach(self, mesh: ModelMesh, anchors: Array) -> ModelMesh:
        """The mesh, with the morph targets of the skin at its anchors. For brows and beards."""
        return replace(mesh, morphs=self.skin_morphs(anchors, anchors))

    def teeth_and_tongue(self) -> ModelMesh:
        """What is inside the mouth, with the shapes that move it."""
        upper = _drawn_back(self.mouth.teeth(self.sdf, upper=True), 17, 13)
        lower = _drawn_back(self.mouth.teeth(self.sdf, upper=False), -17, -13)
        lower = merge([lower, _drawn_back(self.mouth.tongue(self.sdf), -22, -6)])
        morphs = self.jaw_morphs(lower.points)
        morphs["tongueOut"] += lower.morphs["tongueOut"]
        return merge([upper, replace(lower, morphs=lower.morphs | morphs)])

    def skin_morphs(self, points: Array, anchors: Array) -> dict[str, Array]:
        """The morph targets of skin or hair, for every blendshape but those of the lids alone."""
        on_jaw = self._on_jaw(anchors)
        jaw = self.jaw_morphs(points)
        morphs = {name: along(on_jaw, delta) for name, delta in jaw.items()}
        lips_meet = (
            (_JAW_AT_CORNERS - on_jaw) * self._near_lips(anchors, 34) * self._under_nose(anchors)
        )
        # These mouths are wider than a person's, so the lips must part further than the jaws do.
        side = self.mouth.side(anchors)
        lips = self._near_lips(anchors, 30) * self._under_nose(anchors) * side
        parting = along(lips * np.where(side > 0, 3.0, 5.0), (0, 1, 0))
        narrowing = 0.14 * self._narrowing(anchors)
        morphs["jawOpen"] += parting + narrowing
        morphs["mouthClose"] = along(lips_meet, jaw["jawOpen"]) - parting - narrowing / 2
        morphs |= self._middle(anchors)
        left, right = self._left(anchors), self._left(anchors * MIRROR_X)
        for name in left:
            morphs[name] = left[name]
            morphs[other_side(name)] = (
                right[name] * MIRROR_X + (name == other_side(name)) * left[name]
            )
        return morphs

    def _on_jaw(self, anchors: Array) -> Array:
        side = self.mouth.side(anchors)
        above = 2 * _JAW_AT_CORNERS * ramp(side, 0.9, -0.9)
        below = _JAW_AT_CORNERS - (1 - _JAW_AT_CORNERS) * np.sin(side * np.pi / 2)
        share = np.where(side > 0, above, below)
        throat = ramp(anchors[:, 1], self.chin_height - 34, self.chin_height + 2)
        return np.asarray(share * throat * ramp(anchors[:, 2], -22, 62))

    def _near_lips(self, anchors: Array, reach: float) -> Array:
        x, y, z = anchors.T
        past = np.maximum(np.abs(x) - self.mouth.half_width, 0)
        away = np.hypot(past, y - self.mouth.parting(x))
        return ramp(away, reach, 0) * ramp(z, self.corner[2] - 45, self.corner[2] - 12)

    def _under_nose(self, anchors: Array) -> Array:
        return ramp(anchors[:, 1], self.nose_wing[1] + 4, self.nose_wing[1] - 20)

    def _narrowing(self, anchors: Array) -> Array:
        """The corners come in most, so that the middle of the lips is not pinched to a point."""
        across = anchors[:, 0] / self.mouth.half_width
        inward = -self.mouth.half_width * np.sign(across) * np.tanh(1.35 * np.abs(across) ** 1.6)
        return along(self._near_lips(anchors, 44) * self._under_nose(anchors) * inward, (1, 0, 0))

    def _clear_of_eyes(self, anchors: Array) -> Array:
        """0 over the eyeballs, which the skin must not be dragged across."""
        x, y, _ = self.eye.centre
        away = np.hypot(np.abs(anchors[:, 0]) - x, anchors[:, 1] - y) / self.eye.radius
        return ramp(away, 0.7, np.where(anchors[:, 1] > y, 1.45, 1.9))

    def _middle(self, anchors: Array) -> dict[str, Array]:
        x, y, _ = anchors.T
        side = self.mouth.side(anchors)
        upper, lower = np.maximum(side, 0), np.maximum(-side, 0)
        free = self._under_nose(anchors)
        lips, narrowing = self._near_lips(anchors, 17), self._narrowing(anchors)
        around = self._near_lips(anchors, 28) * free
        width = self.mouth.half_width
        middle = ramp(np.abs(x), 1.25 * width, 0)
        chin = falloff(anchors, (0, self.chin_height + 22, self.corner[2] + 8), (40, 28, 40))
        # Rounded lips stay together at the corners, and part in an ellipse between.
        ellipse = np.sqrt(np.maximum(1 - (x / (0.74 * width)) ** 2, 0))
        hole = middle + (ellipse - middle) * lips
        fold = lips * (self.mouth.parting(x) - y)
        return {
            "mouthPucker": 0.46 * narrowing
            + along(around, (0, 0, 11))
            - along(fold * middle, (0, 1.1, 0)),
            "mouthFunnel": 0.48 * narrowing
            + along(around, (0, 0, 8))
            + along(around * side * hole, (0, 13, 0)),
            "mouthRollLower": along(lips * lower, (0, 0.6, -4.5))
            + along(fold * lower, (0, 0.6, 0)),
            "mouthRollUpper": along(lips * upper, (0, -0.6, -3.5))
            + along(fold * upper, (0, 0.5, 0)),
            "mouthShrugLower": along(around * middle, (0, 3.5, 0))
            + along(lips * lower**2, (0, 0.5, 5))
            + along(chin * lower, (0, 4, 3)),
            "mouthShrugUpper": along(around * middle, (0, 2.5, 1))
            + along(around * upper, (0, 0, 3)),
        }

    def _left(self, anchors: Array) -> dict[str, Array]:
        """Shapes of the left side, and the left half of those that have two."""
        x, y, _ = anchors.T
        side = self.mouth.side(anchors)
        width = self.mouth.half_width
        half = ramp(x, -0.6 * width, 0.6 * width)
        free, clear = self._under_nose(anchors), self._clear_of_eyes(anchors)
        off_nose = 1 - (1 - free) * ramp(x, self.nose_wing[0] + 14, self.nose_wing[0] - 16)
        # The weight is a parabola along the lips, so that they bend in a bow and not in a V.
        reach = np.maximum(x, 0) / width
        outward = np.where(reach < 1, reach**2, 1 + 0.16 * np.tanh((reach - 1) / 0.08))
        from_lips = 1 - self._near_lips(anchors, 30)
        outward += (ramp(reach, -0.2, 1.2) - outward) * from_lips**2
        corner = falloff(anchors, self.corner, (66, 74, 76)) * outward * off_nose * clear
        cheek = falloff(anchors, self.cheek, (50, 56, 56)) * off_nose * clear * ramp(x, 0, 30)
        apple = falloff(anchors, np.add(self.cheek, (-6, -8, 6)), (26, 24, 40)) * off_nose * clear
        around = self._near_lips(anchors, 32)
        upper_lip = around * free * half * np.maximum(side, 0) ** 0.7
        lower_lip = around * half * np.maximum(-side, 0) ** 0.7
        wing = falloff(anchors, self.nose_wing, (34, 44, 44)) * clear * ramp(x, -14, 14)
        slide = self._near_lips(anchors, 46) * free
        squeeze = self._near_lips(anchors, 18) * half
        puff = falloff(anchors, self.corner + np.array([28, 6, -16]), (56, 52, 66)) * clear
        brows, narrowing = self._brow(anchors), self._narrowing(anchors)
        return brows | {
            "mouthSmileLeft": along(corner, (11.5, 13, -3 - self.mouth_wrap))
            + along(cheek, (1.5, 2.5, 2))
            + along(apple, (0, 0, 5)),
            "mouthFrownLeft": along(corner, (2.5, -14, -1)),
            "mouthStretchLeft": along(corner, (13, -5, -6 - self.mouth_wrap / 2)),
            "mouthDimpleLeft": along(corner, (3, 1.5, -6)),
            "mouthPressLeft": along(squeeze * (self.mouth.parting(x) - y), (0, 0.45, 0))
            + along(squeeze, (0, 0, -1.5))
            + along(corner, (2, 0, -1)),
            "mouthUpperUpLeft": along(upper_lip, (0, 9, 1.5)) + along(cheek, (0, 1, 1)),
            "mouthLowerDownLeft": along(lower_lip, (0.5, -9, 1.5)),
            "mouthLeft": along(slide, (13, 1, 0))
            + along(slide * x / width, (0, 1.5, -5))
            + 0.3 * narrowing,
            "cheekPuff": along(puff * ramp(x, 0.7 * width, 1.9 * width), (21, -1, 14))
            + along(around * half * free, (0, 0, 2.5))
            + along(0.2 * half, narrowing),
            "cheekSquintLeft": along(cheek, (0.5, 3.5, 1.5)),
            "noseSneerLeft": along(wing, (1.5, 9, 0))
            + along(upper_lip, (0, 2.5, 0.5))
            + along(cheek, (-1.5, 2.5, 1))
            + 0.25 * brows["browDownLeft"],
        }

    def _brow(self, anchors: Array) -> dict[str, Array]:
        x, y, z = anchors.T
        eye = self.eye.centre[0]
        height = y - self.brow_height
        # The weight falls off slowly up the forehead, and quickly into the eye socket.
        band = ramp(height, 68, 0) * ramp(height, -36, -4) * ramp(z, 10, 55)
        # Higher up, the displacements of the two brows spread and merge.
        spread = 9 + 0.9 * np.maximum(height - 8, 0)
        band *= self._clear_of_eyes(anchors) * ramp(x / spread, -1, 1)
        inner, outer = ramp(x, 2.1 * eye, 0.1 * eye), ramp(x, -0.1 * eye, 1.6 * eye)
        whole = ramp(x, 2.9 * eye, 1.7 * eye)
        pinch = ramp(x, 0, 16) * inner * ramp(height, 40, 10)
        return {
            "browDownLeft": along(band * inner, (0, -16, 5))
            + along(band * pinch, (-4, 0, 0))
            + along(band * outer * whole, (0, 1.5, 0)),
            "browInnerUp": along(band * inner, (0, 19, -1))
            + along(band * ramp(x, 1.1 * eye, 0.2 * eye), (0, self.inner_brow_lift, 0))
            + along(band * pinch, (-1.5, 0, 0))
            + along(band * ramp(x, eye, 2 * eye) * whole, (0, -5, 0)),
            "browOuterUpLeft": along(band * outer * whole, (0, 18, -1)),
        }


def _drawn_back(mesh: ModelMesh, by_funnel: float, by_pucker: float) -> ModelMesh:
    """The mesh, which these shapes raise and draw back, since rounded lips hide what is inside."""
    rises = {"mouthFunnel": by_funnel, "mouthPucker": by_pucker}
    ones = np.ones(len(mesh.points))
    morphs = {name: along(ones, (0, rise, -abs(rise) / 2)) for name, rise in rises.items()}
    return replace(mesh, morphs=mesh.morphs | morphs)


def with_vowels(mesh: ModelMesh) -> ModelMesh:
    """The mesh, with a morph target for each VRM vowel that moves it."""
    return replace(mesh, morphs=_add_vowels(mesh.morphs), tint_morphs=_add_vowels(mesh.tint_morphs))


def _add_vowels(shapes: dict[str, Array]) -> dict[str, Array]:
    mixed = dict(shapes)
    for vowel in VOWELS:
        weights = VISEME_SHAPES[vowel]
        for name in (name for name in weights if name in shapes):
            mixed[vowel] = mixed.get(vowel, 0) + weights[name] * shapes[name]
    return mixed
