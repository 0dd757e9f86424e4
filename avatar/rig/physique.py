"""A figure's build: the volumes of its head and torso, and the places on them that hands touch."""

from collections.abc import Mapping
from functools import cache
from typing import Final, NamedTuple

import numpy as np

from avatar.rig.character import Character
from avatar.rig.controls import find_controls
from avatar.rig.expressions import BLINKS, Expression
from avatar.rig.geometry import length, unit
from avatar.rig.hull import Hull
from avatar.rig.skeleton import Skeleton
from avatar.rig.surface import RestSurface
from perception.geometry import Matrix
from perception.names import Side

# A person of average size, in metres from the point between the eyes.
SHOULDER: Final = np.array([0.17, -0.21, -0.09])
"""The left shoulder's joint."""
ARM_LENGTH: Final = 0.53
"""From the shoulder's joint to the wrist."""
NECK: Final = np.array([0, -0.11, -0.085])
"""The point about which the head turns."""
_FACE: Final = {
    "chin": (0, -0.112, 0),
    "mouth": (0, -0.069, 0.02),
    "eyes": (0, 0, 0.018),
    "forehead": (0, 0.045, 0.012),
    "crown": (0, 0.12, -0.075),
    "cheek": (0.05, -0.05, -0.008),
    "temple": (0.066, 0.045, -0.035),
    "ear": (0.082, -0.02, -0.085),
}
_SKULL: Final = (
    (0.04, 0.095, -0.025),
    (0.06, 0.08, -0.12),
    (0.03, 0, -0.18),
    (0.055, -0.09, -0.07),
)
_TORSO: Final = (
    (0.06, -0.16, -0.06), (0.16, -0.19, -0.09), (0.1, -0.32, 0.02), (0.1, -0.65, 0.02),
    (0.16, -0.33, -0.06), (0.16, -0.65, -0.06), (0.12, -0.22, -0.17), (0.12, -0.65, -0.17),
)  # fmt: skip

_MIRROR: Final = np.array([-1, 1, 1])
_LEFT, _UP, _AHEAD = np.eye(3)
_LIPS: Final = ("mouthPucker", "mouthFunnel", "ou", "oh", "aa")
_LIDS: Final = ("eyeBlinkLeft", "eyeBlinkRight", *BLINKS)
# Where a left wrist is at full reach, from its shoulder.
_REACHES: Final = ((1, 0, 0), (0.7, 0.7, 0), (0, 1, 0), (0, 0, 1), (0.7, 0, 0.7), (0.5, -0.8, 0.3))
_SAMPLES, _MIN_POINTS = 20_000, 20
_MAX_FLARE: Final = 1.25
"""What is this many times as far out as nine tenths of a head or a torso is no part of it."""


class Physique(NamedTuple):
    """In the rest pose's world space. Each landmark means the same on every figure.

    `face` has the landmarks that turn with the head, by name, and `body` those that do not.
    """

    head: Hull
    torso: Hull
    face: Mapping[str, Matrix]
    body: Matrix


class Warp:
    """A smooth map that takes some landmarks to others, and far from them is a uniform `scale`.

    It is a biharmonic spline: a radial basis function with a linear kernel, which never overshoots
    much.
    """

    def __init__(self, sources: Matrix, targets: Matrix, scale: float) -> None:
        self._sources, self._scale = sources, scale
        system = np.pad(
            np.linalg.norm(sources[:, None] - sources, axis=2), (0, 1), constant_values=1
        )
        system[-1, -1] = 0
        solution = np.linalg.solve(system, np.vstack([targets - scale * sources, np.zeros(3)]))
        self._weights, self._shift = solution[:-1], solution[-1]

    def __call__(self, point: Matrix) -> Matrix:
        offsets = self._sources - point
        distances = np.sqrt(np.vecdot(offsets, offsets))
        return np.asarray(self._scale * point + self._shift + distances.dot(self._weights))


@cache
def average_person() -> Physique:
    """The person whom an `ArmPose` describes."""
    shoulders = np.array([SHOULDER, SHOULDER * _MIRROR])
    return _like_a_person(np.zeros(3), 1.0, shoulders, ARM_LENGTH)


def guess_physique(skeleton: Skeleton, shoulders: Matrix, reach: float) -> Physique:
    """The build of a skeleton that has no mesh, taken to be a person's."""
    scale = length(shoulders[0] - shoulders[1]) / (2 * SHOULDER[0])
    scale = (scale + reach / ARM_LENGTH) / 2
    neck = skeleton.position("head") if "head" in skeleton.bones else shoulders.mean(axis=0)
    return _like_a_person(neck + scale * np.array([0, 0.07, -NECK[2]]), scale, shoulders, reach)


def measure_physique(
    character: Character, surface: RestSurface, shoulders: Matrix, reach: float
) -> Physique:
    """The build of a character. `shoulders` holds the left joint and the right."""
    skeleton, box = character.skeleton, character.head_bounds
    bones, margin = skeleton.bones, 0.01 * np.ptp(box, axis=0)
    free = ~surface.carried_by(skeleton, *(bones.get(side + "UpperArm", -1) for side in Side))
    firm = free & ~surface.carried_by(skeleton, *(j.node for j in character.spring_joints))
    carried = surface.carried_by(skeleton, bones.get("head", -1))
    controls = find_controls(character)
    lips, lids = (_centre_of(character, surface, controls, names) for names in (_LIPS, _LIDS))
    head = _between(surface.sample(firm & carried, _SAMPLES), box[0] - margin, box[1] + margin)
    # A mascot may have its face on its chest.
    if len(head) < _MIN_POINTS or (lips is not None and lips[1] < head[:, 1].min()):
        head = _between(surface.sample(free, _SAMPLES), box[0] - margin, box[1] + margin)
    if len(head) < _MIN_POINTS:
        return guess_physique(skeleton, shoulders, reach)
    eyes = [skeleton.position(eye) for eye in ("leftEye", "rightEye") if eye in bones]
    skull, face = _measure_head(head, lips, np.mean(eyes, axis=0) if eyes else lids)
    trunk = _trunk(surface.sample(firm & ~carried, _SAMPLES), shoulders, reach)
    torso = Hull(trunk) if len(trunk) >= _MIN_POINTS else _average_torso(shoulders, reach)
    return Physique(skull, torso, face, _body_landmarks(torso, shoulders, reach))


def _between(points: Matrix, low: Matrix, high: Matrix) -> Matrix:
    return np.asarray(points[((low <= points) & (points <= high)).all(axis=1)])


def _like_a_person(eyes: Matrix, scale: float, shoulders: Matrix, reach: float) -> Physique:
    face = {}
    for name, place in _FACE.items():
        for side in Side if place[0] else ("",):
            face[side + name] = eyes + scale * np.multiply(place, _MIRROR if side == "right" else 1)
    skull = eyes + scale * np.vstack([_SKULL, _SKULL * _MIRROR])
    torso = _average_torso(shoulders, reach)
    head = Hull(np.vstack([*face.values(), skull]))
    return Physique(head, torso, face, _body_landmarks(torso, shoulders, reach))


def _average_torso(shoulders: Matrix, reach: float) -> Hull:
    scale = np.full(3, reach / ARM_LENGTH)
    scale[0] = length(shoulders[0] - shoulders[1]) / (2 * SHOULDER[0])
    points = np.vstack([_TORSO, _TORSO * _MIRROR]) - (0, *SHOULDER[1:])
    return Hull(shoulders.mean(axis=0) + scale * points)


def _centre_of(
    character: Character,
    surface: RestSurface,
    controls: Mapping[str, Expression],
    names: tuple[str, ...],
) -> Matrix | None:
    """The middle of what the first of these controls that the character has moves most."""
    for name in filter(controls.__contains__, names):
        distances = np.linalg.norm(character.displacement(controls[name]), axis=1)
        if (moved := (distances > 0.5 * distances.max()) & (surface.areas > 0)).any():
            return surface.centroid(moved).astype(float)
    return None


def _measure_head(
    points: Matrix, lips: Matrix | None, eyes: Matrix | None
) -> tuple[Hull, dict[str, Matrix]]:
    """The skull and its landmarks. What the lips and eyes do not tell follows a person's."""
    middle = np.quantile(points[:, 0], (0.1, 0.9)).mean() if lips is None else lips[0]
    aside = np.abs(points[:, 0] - middle)
    profile = points[aside <= np.quantile(aside, 0.08)]
    # The chin is what juts out most, down and forwards, in the middle of the face.
    jut = profile @ (0, -1, 0.7)
    chin = profile[jut >= jut.max() - 0.01 * np.ptp(jut)].mean(axis=0)
    chin[0], low, top = middle, chin[1], profile[:, 1].max()
    level = eyes[1] if eyes is not None and low < eyes[1] < top else (low + top) / 2
    mouth = lips[1] if lips is not None and low < lips[1] < level else 0.625 * low + 0.375 * level
    brow = level + min(0.4 * (top - level), 0.6 * (level - low))
    # Horns, long ears and hanging hair would fill the hull with air.
    width = _MAX_FLARE * np.quantile(aside[points[:, 1] <= level], 0.9)
    heights = points[:, 1]
    points = points[(aside <= width) & (heights <= top) & (heights >= low - 0.05 * (top - low))]
    head = Hull(np.vstack([chin, points]))
    depth = head.centre[2]

    def on_head(height: float, direction: Matrix) -> Matrix:
        return head.surface(np.array([middle, height, depth]), unit(direction))

    face = {"chin": chin, "crown": on_head(level, _UP)}
    for name, height in (("mouth", mouth), ("eyes", level), ("forehead", brow)):
        face[name] = on_head(height, _AHEAD)
    for side in Side:
        for name, height, ahead in (
            ("cheek", 0.7 * mouth + 0.3 * level, 1.45),
            ("temple", brow, 0.7),
            ("ear", 0.3 * mouth + 0.7 * level, 0),
        ):
            face[side + name] = on_head(height, side.sign * _LEFT + ahead * _AHEAD)
    return head, face


def _trunk(points: Matrix, shoulders: Matrix, reach: float) -> Matrix:
    """The points of the body from the shoulders to the hips, less what sticks far out of it."""
    offsets = points - shoulders.mean(axis=0)
    level = (-0.85 * reach < offsets[:, 1]) & (offsets[:, 1] < 0.1 * reach)
    points, offsets = points[level], offsets[level][:, ::2]
    if not len(points):
        return np.empty((0, 3))
    # A body is symmetrical, and the shoulders are near its middle: a pack or a tail is neither.
    (right, _), (left, front) = np.quantile(offsets, (0.1, 0.9), axis=0)
    across, ahead = offsets.T / (1.15 * _MAX_FLARE)
    front = max(front, 0.1 * reach)
    return np.asarray(
        points[(np.abs(across) <= min(left, -right)) & (np.abs(ahead) <= 1.2 * front)]
    )


def _body_landmarks(torso: Hull, shoulders: Matrix, reach: float) -> Matrix:
    """The chest and the belly, and on each side the shoulder, the waist and the arm's reach."""
    middle = np.array([*shoulders.mean(axis=0)[:2], torso.centre[2]])
    waist = middle - 0.6 * reach * _UP
    places = [torso.surface(each, _AHEAD) for each in (middle, (2 * middle + waist) / 3, waist)]
    for side, shoulder in zip(Side, shoulders, strict=True):
        places.append(shoulder + 0.11 * reach * _AHEAD)
        ends = shoulder + reach * np.multiply(_REACHES, (side.sign, 1, 1))
        places += [torso.surface(each, side.sign * _LEFT) for each in (waist, *ends)]
    return np.array(places)
