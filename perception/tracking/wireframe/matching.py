"""Section 2: 2D motions by template matching at several resolutions, and what they say of the
3D motion, as the normal equations of a least-squares problem."""

from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from perception.crop import SAMPLING, affine
from perception.features.geometric import WIREFRAME_UNITS
from perception.geometry import Matrix
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.wireframe.alignment import reference_features
from perception.tracking.wireframe.model import SurfaceSampler, shipped_model
from perception.tracking.wireframe.state import (
    MOVING,
    POSE,
    UNITS,
    State,
    apply_step,
    crop_of,
    level_of,
    rotation_of,
    step_between,
)
from perception.tracking.wireframe.texture import (
    COLUMNS,
    DENSITY,
    GREY_LEVELS,
    FacePatch,
    FaceTexture,
    Grey,
    pixels_of,
)

_MIDLINE = (0, 3.6), (0, 1.2), (0, -1.4), (0, -4.3), (0, -6.0), (0, -7.7), (0, -9.2)
_SIDE = (
    (2.8, 3.9), (1.5, 1.9), (3.0, 2.1), (4.5, 2.0), (1.6, 0), (3.2, 0.7), (4.7, 0.1), (3.2, -0.8),
    (1.6, -2.2), (4.2, -2.4), (1.0, -4.2), (2.0, -3.7), (3.4, -4.6), (1.3, -6.0), (2.6, -6.8),
    (1.3, -7.6), (4.1, -6.6), (2.3, -9.0),
)  # fmt: skip
_CENTRES = np.array([*_MIDLINE, *_SIDE, *((-x, y) for x, y in _SIDE)], np.float32)
"""The places of the templates."""
_PIXELS = pixels_of(_CENTRES)
_TEMPLATE = 9, 9
_MIDDLES = (_PIXELS.round() @ (1, COLUMNS)).astype(int)[:, None] + np.add.outer(
    COLUMNS * np.arange(-3, 4), np.arange(-3, 4)
).ravel()
"""The flat indices of the pixels that count most in each template."""
_STOP = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.04
_NOISE = 0.1
"""The mean difference in a texture's levels that even a perfect match leaves."""
_BEST = 0.25
"""No match is trusted to less than this many pixels."""
_OUTLYING = 32.0, 4.0, 4.0
"""In each round, the squared deviations at which a match counts half."""
_SAME_TURN = 0.05
"""Radians, within which a step's effects are taken to be the same."""


class NormalEquations(NamedTuple):
    """Evidence about a step: the likeliest solves `information @ step = pull`."""

    information: Matrix
    pull: State

    @classmethod
    def about(cls, step: State, information: Matrix) -> NormalEquations:
        return cls(information, information @ step)

    def joined(self, other: NormalEquations) -> NormalEquations:
        return NormalEquations(self.information + other.information, self.pull + other.pull)

    def step(self) -> State:
        return np.asarray(
            cv2.solve(self.information, self.pull, flags=cv2.DECOMP_CHOLESKY)[1][:, 0]
        )


class TemplateSet:
    """The templates of one texture."""

    def __init__(self, texture: FaceTexture) -> None:
        self.texture = texture

    @cached_property
    def _sharpness(self) -> tuple[Floats, Floats]:
        """The square root of each template's 2x2 matrix of gradients, and that matrix's trace.

        A template that shows an edge can tell no motion along that edge.
        """
        slopes = self.texture.slopes.reshape(-1, 2).take(_MIDDLES, axis=0)
        (xx, xy), (_, yy) = (slopes.swapaxes(1, 2) @ slopes).transpose(1, 2, 0) / len(_MIDDLES[0])
        root = np.sqrt(xx + 1e-6)
        mixed = xy / root
        rows = root, mixed, 0 * root, np.sqrt(np.abs(yy - mixed * mixed))
        return np.array(rows).T.reshape(-1, 2, 2), xx + yy

    def step_to(
        self, texture: FaceTexture, prior: NormalEquations, levels: int, trust: float
    ) -> State:
        """The step that best agrees with `prior` and with where the templates are in a texture."""
        found, matched, errors = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            self.texture.grey, texture.grey, _PIXELS, None,
            winSize=_TEMPLATE, maxLevel=levels - 1, criteria=_STOP,
        )  # fmt: skip
        motions = np.where(matched, found - _PIXELS, 0)[..., None]
        yaw, pitch = (round(angle / _SAME_TURN) for angle in texture.state[:2].tolist())
        effects, facing = _effects(yaw * _SAME_TURN, pitch * _SAME_TURN)
        roots, traces = self._sharpness
        mismatch = np.where(matched, errors, np.inf)[:, 0] / GREY_LEVELS
        certainty = facing / np.sqrt(_NOISE**2 + mismatch * mismatch + _BEST**2 * traces)
        system = (roots * certainty[:, None, None]) @ np.concatenate([effects, motions], axis=2)
        system = system.reshape(-1, MOVING + 1).astype(float)

        # Matches that disagree with the rest count for less in each round.
        misses = system[:, -1]
        for outlying in _OUTLYING:
            squares = misses * misses
            shares = trust * outlying / (outlying + squares[::2] + squares[1::2])
            normal = (system.T * shares.repeat(2)) @ system
            step = prior.joined(NormalEquations(normal[:-1, :-1], normal[:-1, -1])).step()
            misses = system[:, -1] - system[:, :-1] @ step
        return step


@cache
def _surface() -> tuple[Floats, Floats]:
    """At each template: the place in 3D, and the 3D motion for a step across the texture, a step
    down it, and each unit."""
    model = shipped_model()
    rest = SurfaceSampler(_CENTRES[None])(model.rest)[0]
    tangents = []
    for way in np.array([[1, 0], [0, -1]]):
        ahead, behind = (
            SurfaceSampler(_CENTRES[None] + d * way)(model.rest)[0] for d in (0.7, -0.7)
        )
        tangents.append((ahead - behind) / 1.4 / DENSITY)
    units = map(SurfaceSampler(_CENTRES[None]), model.modes[: UNITS.stop - UNITS.start])
    return rest, np.stack([*tangents, *(unit[0] for unit in units)], axis=2)


@lru_cache(maxsize=256)
def _effects(yaw: float, pitch: float) -> tuple[Floats, Floats]:
    """How far each number of a step moves each template in the texture, and how squarely each
    faces the camera."""
    rest, moves = _surface()
    turn = rotation_of(np.array([yaw, pitch, 0])).astype(np.float32)
    x, y, z = turn @ rest.T
    seen = turn[:2] @ moves
    effects = np.zeros((len(rest), 2, MOVING), np.float32)
    across, up = effects[:, 0].T, effects[:, 1].T
    across[0], across[1], across[2], across[3], across[5] = z, -turn[2, 0] * y, -y, 1, x
    up[1], up[2], up[4], up[5] = turn[2, 0] * x - turn[0, 0] * z, x, 1, y
    effects[..., POSE.stop :] = seen[..., 2:]

    (a, b), (c, d) = seen[..., :2].transpose(1, 2, 0)
    area = np.maximum((b * c - a * d) * DENSITY**2, 0.2)
    back = np.stack([-d, b, c, -a], axis=1) * (DENSITY**2 / area)[:, None]
    return back.reshape(-1, 2, 2) @ effects, np.minimum((area - 0.2) / 0.7, 1)


# MERGED from perception.tracking.wireframe.leaps:
# The coarsest level of matching: the whole face as one template, for the largest moves.

_DENSITY = 1.6
"""Pixels a centimetre."""
_FACE, _REACH = 20, 13


def after_leap(before: FacePatch, after: FacePatch, state: State) -> State:
    """The state shifted to where the face that it had in one patch is in the next."""
    template = _glimpse(before, state, _FACE)
    scores = cv2.matchTemplate(
        _glimpse(after, state, _FACE + 2 * _REACH), template, cv2.TM_CCOEFF_NORMED
    )
    column, row = cv2.minMaxLoc(scores)[3]
    return apply_step(state, np.array([0, 0, 0, column - _REACH, _REACH - row]) / _DENSITY)


def _glimpse(patch: FacePatch, state: State, size: int) -> Grey:
    step = level_of(state) / _DENSITY
    first = crop_of(state).centre - step * (size - 1) * (0.5 + 0.5j) - patch.corner
    zoom = patch.zoom / 4
    matrix = affine(zoom * step, zoom * 1j * step, zoom * first)
    coarse = cv2.pyrDown(cv2.pyrDown(patch.grey))
    return np.asarray(
        cv2.warpAffine(coarse, matrix, (size, size), None, SAMPLING, cv2.BORDER_REPLICATE)
    )


# MERGED from perception.tracking.wireframe.follower:
# Section 2: following one face from frame to frame.

_MOUTH = [
    place
    for place, name in enumerate(WIREFRAME_UNITS, UNITS.start)
    if not ("brow" in name or "blink" in name)
]
_HEAD_MOVES = np.array([0.08, 0.06, 0.05, 0.8, 0.8, 0.03])
_FACE_MOVES = 0.55
"""The usual step from one frame to the next: of the head, and of the units, in their deviations."""
_ALIKE = 0.7
"""A texture less like the last one than this may have leapt."""
_PREVIOUS, _FIRST, _FITTED = 1.0, 0.5, 0.65
"""The weight of each kind of evidence."""
_CARRIED = 0.1
"""How firmly, against the fitted matrix, the result of matching the previous frame is kept."""
_SETTLED = 70.0
"""A correction larger than this, in that matrix's squared errors, is made again."""


class TemplateTracker:
    """`state` is the wireframe's in the last frame, and `texture` was taken just short of it."""

    def __init__(self, patch: FacePatch, texture: FaceTexture) -> None:
        self.patch, self.texture, self.state = patch, texture, texture.state
        self._previous = TemplateSet(texture)

    def follow(self, picture: Picture, first: TemplateSet, *, mouth: bool = True) -> None:
        """A `mouth` that is not followed starts from the first frame's, so no hand drags it off."""
        patch = FacePatch(picture, self.state)
        state = self._from_previous(patch)
        if not mouth:
            state[_MOUTH] = first.texture.state[_MOUTH]
        self.patch = patch
        self.refine(state, first)

    def refine(self, state: State, first: TemplateSet, rounds: int = 2) -> None:
        """Correct a state by the first frame, which keeps errors from adding up."""
        fitted = parameters("wireframe_fit")
        information = _FITTED * fitted["follow_information"].astype(float)
        staying = _usual_step().joined(
            NormalEquations.about(np.zeros(MOVING), _CARRIED * information)
        )
        for _ in range(rounds):
            texture = self.patch.texture(state)
            step = np.asarray(fitted["follow"] @ reference_features(texture, first.texture), float)
            belief = NormalEquations.about(step, information)
            step = first.step_to(texture, belief.joined(staying), 2, _FIRST)
            state = apply_step(state, step)
            if step @ information @ step < _SETTLED:
                break
        self.texture, self.state, self._previous = texture, state, TemplateSet(texture)

    def _from_previous(self, patch: FacePatch) -> State:
        before = self.texture
        texture = patch.texture(before.state)
        if (likeness := texture.likeness(before)) < _ALIKE:
            leapt = patch.texture(after_leap(self.patch, patch, before.state))
            texture = leapt if leapt.likeness(before) > likeness else texture
        step = self._previous.step_to(texture, _usual_step(), 3, _PREVIOUS)
        return apply_step(apply_step(texture.state, step), step_between(before.state, self.state))


@cache
def _usual_step() -> NormalEquations:
    spread: Matrix = np.zeros((MOVING, MOVING))
    spread[POSE, POSE] = np.diag(_HEAD_MOVES**2)
    units = parameters("wireframe_shape")["covariance"]
    spread[UNITS, UNITS] = _FACE_MOVES**2 * (units + 0.1 * np.diag(units.diagonal()))
    return NormalEquations.about(np.zeros(MOVING), np.asarray(np.linalg.inv(spread), float))
