"""Section 2: following a face by template matching, and solving for its 3D motion.

Pyramidal Lucas-Kanade gives each template's 2D motion. The step in the state that explains them is
found by iteratively reweighted least squares (IRLS), under a Gaussian prior.
"""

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
    centimetre_of,
    crop_of,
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
"""The surface points of the templates."""
_PIXELS = pixels_of(_CENTRES)
_TEMPLATE = 9, 9
_CORES = (_PIXELS.round() @ (1, COLUMNS)).astype(int)[:, None] + np.add.outer(
    COLUMNS * np.arange(-3, 4), np.arange(-3, 4)
).ravel()
"""The flat indices of the pixels that count most in each template."""
_TERMINATION = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.04
_NOISE = 0.1
"""The mean difference in a texture's levels that even a perfect match leaves."""
_MIN_ERROR = 0.25
"""No match is trusted to less than this many pixels."""
_CAUCHY_SCALES = 32.0, 4.0, 4.0
"""In each IRLS round, the squared residual at which a match has half its weight."""
_ANGLE_STEP = 0.05
"""Radians. The Jacobian is cached for yaws and pitches rounded to this."""


class NormalEquations(NamedTuple):
    """A Gaussian over steps, in information form: its mode solves `information @ step = vector`."""

    information: Matrix
    vector: State

    @classmethod
    def about(cls, step: State, information: Matrix) -> NormalEquations:
        return cls(information, information @ step)

    def combined(self, other: NormalEquations) -> NormalEquations:
        return NormalEquations(self.information + other.information, self.vector + other.vector)

    def step(self) -> State:
        _, solution = cv2.solve(self.information, self.vector, flags=cv2.DECOMP_CHOLESKY)
        return np.asarray(solution[:, 0])


class TemplateSet:
    """The templates of one texture."""

    def __init__(self, texture: FaceTexture) -> None:
        self.texture = texture

    @cached_property
    def _structure_tensors(self) -> tuple[Floats, Floats]:
        """The Cholesky factor of each template's structure tensor, and the tensor's trace.

        A template that shows an edge can tell no motion along that edge: the aperture problem.
        """
        gradients = self.texture.gradients.reshape(-1, 2).take(_CORES, axis=0)
        tensors = gradients.swapaxes(1, 2) @ gradients
        (xx, xy), (_, yy) = tensors.transpose(1, 2, 0) / len(_CORES[0])
        root = np.sqrt(xx + 1e-6)
        mixed = xy / root
        rows = root, mixed, 0 * root, np.sqrt(np.abs(yy - mixed * mixed))
        return np.array(rows).T.reshape(-1, 2, 2), xx + yy

    def step_to(
        self, texture: FaceTexture, prior: NormalEquations, levels: int, weight: float
    ) -> State:
        """The step that best agrees with `prior` and with where the templates are in a texture."""
        found, matched, errors = cv2.calcOpticalFlowPyrLK(  # type: ignore[call-overload]
            self.texture.grey, texture.grey, _PIXELS, None,
            winSize=_TEMPLATE, maxLevel=levels - 1, criteria=_TERMINATION,
        )  # fmt: skip
        motions = np.where(matched, found - _PIXELS, 0)[..., None]
        yaw, pitch = (round(angle / _ANGLE_STEP) for angle in texture.state[:2].tolist())
        jacobian, facing = _jacobian(yaw * _ANGLE_STEP, pitch * _ANGLE_STEP)
        roots, traces = self._structure_tensors
        mismatch = np.where(matched, errors, np.inf)[:, 0] / GREY_LEVELS
        precision = facing / np.sqrt(_NOISE**2 + mismatch * mismatch + _MIN_ERROR**2 * traces)
        system = (roots * precision[:, None, None]) @ np.concatenate([jacobian, motions], axis=2)
        system = system.reshape(-1, MOVING + 1).astype(float)

        # Matches that disagree with the rest count for less in each round.
        residuals = system[:, -1]
        for scale in _CAUCHY_SCALES:
            squares = residuals * residuals
            weights = weight * scale / (scale + squares[::2] + squares[1::2])
            normal = (system.T * weights.repeat(2)) @ system
            step = prior.combined(NormalEquations(normal[:-1, :-1], normal[:-1, -1])).step()
            residuals = system[:, -1] - system[:, :-1] @ step
        return step


@cache
def _surface() -> tuple[Floats, Floats]:
    """At each template: the place in 3D, and the 3D motion for a step across the texture, a step
    down it, and each unit."""
    model = shipped_model()
    at_centres, tangents = SurfaceSampler(_CENTRES[None]), []
    for offset in 0.7 * np.array([[1, 0], [0, -1]]):
        ahead, behind = (SurfaceSampler(_CENTRES[None] + d)(model.rest) for d in (offset, -offset))
        tangents.append((ahead - behind) / 1.4 / DENSITY)
    units = map(at_centres, model.modes[: len(WIREFRAME_UNITS)])
    return at_centres(model.rest)[0], np.stack([*tangents, *units], axis=-1)[0]


@lru_cache(maxsize=256)
def _jacobian(yaw: float, pitch: float) -> tuple[Floats, Floats]:
    """How far each element of a step moves each template in the texture, and how squarely each
    faces the camera."""
    rest, moves = _surface()
    rotation = rotation_of(np.array([yaw, pitch, 0])).astype(np.float32)
    x, y, z = rotation @ rest.T
    projected = rotation[:2] @ moves
    jacobian = np.zeros((len(rest), 2, MOVING), np.float32)
    across, up = jacobian[:, 0].T, jacobian[:, 1].T
    across[0], across[1], across[2], across[3], across[5] = z, -rotation[2, 0] * y, -y, 1, x
    up[1], up[2], up[4], up[5] = rotation[2, 0] * x - rotation[0, 0] * z, x, 1, y
    jacobian[..., POSE.stop :] = projected[..., 2:]

    (a, b), (c, d) = projected[..., :2].transpose(1, 2, 0)
    area = np.maximum((b * c - a * d) * DENSITY**2, 0.2)
    inverse = np.stack([-d, b, c, -a], axis=1) * (DENSITY**2 / area)[:, None]
    return inverse.reshape(-1, 2, 2) @ jacobian, np.minimum((area - 0.2) / 0.7, 1)


_COARSE_DENSITY = 1.6
"""Pixels a centimetre."""
_COARSE_SIDE, _SEARCH_RADIUS = 20, 13


def _coarse_match(before: FacePatch, after: FacePatch, state: State) -> State:
    """The state shifted by matching the whole face as one template, for the largest moves."""
    template = _coarse_view(before, state, _COARSE_SIDE)
    area = _coarse_view(after, state, _COARSE_SIDE + 2 * _SEARCH_RADIUS)
    column, row = cv2.minMaxLoc(cv2.matchTemplate(area, template, cv2.TM_CCOEFF_NORMED))[3]
    step = np.array([0, 0, 0, column - _SEARCH_RADIUS, _SEARCH_RADIUS - row]) / _COARSE_DENSITY
    return apply_step(state, step)


def _coarse_view(patch: FacePatch, state: State, size: int) -> Grey:
    step = centimetre_of(state) / _COARSE_DENSITY
    corner = crop_of(state).centre - step * (size - 1) * (0.5 + 0.5j) - patch.corner
    zoom = patch.zoom / 4
    matrix = affine(zoom * step, zoom * 1j * step, zoom * corner)
    coarse = cv2.pyrDown(cv2.pyrDown(patch.grey))
    view = cv2.warpAffine(coarse, matrix, (size, size), None, SAMPLING, cv2.BORDER_REPLICATE)
    return np.asarray(view)


_MOUTH = [
    index
    for index, name in enumerate(WIREFRAME_UNITS, UNITS.start)
    if not ("brow" in name or "blink" in name)
]
_HEAD_STEP = np.array([0.08, 0.06, 0.05, 0.8, 0.8, 0.03])
_UNIT_STEP = 0.55
"""Typical steps between frames: of the pose, and of the units in their standard deviations."""
_JUMP_CORRELATION = 0.7
"""A texture that correlates less than this with the last one may have jumped."""
_PREVIOUS_WEIGHT, _REFERENCE_WEIGHT, _REGRESSION_WEIGHT = 1.0, 0.5, 0.65
"""The weight of each kind of evidence."""
_CARRY_WEIGHT = 0.1
"""How firmly, against the regression, the result of matching the previous frame is kept."""
_CONVERGED = 70.0
"""A correction with a larger squared Mahalanobis length than this is followed by another."""


class TemplateTracker:
    """Follows one face. `state` is the last frame's, and `texture` is from before its last step."""

    def __init__(self, patch: FacePatch, texture: FaceTexture) -> None:
        self.patch, self.texture, self.state = patch, texture, texture.state
        self._previous = TemplateSet(texture)

    def update(self, image: Picture, reference: TemplateSet, *, mouth: bool = True) -> None:
        """With `mouth` false, the mouth starts from the reference's, so no hand drags it off."""
        patch = FacePatch(image, self.state)
        state = self._from_previous(patch)
        if not mouth:
            state[_MOUTH] = reference.texture.state[_MOUTH]
        self.patch = patch
        self.refine(state, reference)

    def refine(self, state: State, reference: TemplateSet, rounds: int = 2) -> None:
        """Correct a state by the reference frame, which keeps drift from adding up.

        Beyond the paper, a linear regression adds evidence from how the texture differs from the
        reference's: teeth, eyelids and wrinkles change a template without moving it.
        """
        fitted = parameters("wireframe_fit")
        information = _REGRESSION_WEIGHT * fitted["follow_information"].astype(float)
        carried = NormalEquations.about(np.zeros(MOVING), _CARRY_WEIGHT * information)
        prior = _motion_prior().combined(carried)
        for _ in range(rounds):
            texture = self.patch.texture(state)
            step = fitted["follow"] @ reference_features(texture, reference.texture)
            regression = NormalEquations.about(step.astype(float), information)
            step = reference.step_to(texture, regression.combined(prior), 2, _REFERENCE_WEIGHT)
            state = apply_step(state, step)
            if step @ information @ step < _CONVERGED:
                break
        self.texture, self.state, self._previous = texture, state, TemplateSet(texture)

    def _from_previous(self, patch: FacePatch) -> State:
        before = self.texture
        texture = patch.texture(before.state)
        if (correlation := texture.correlation(before)) < _JUMP_CORRELATION:
            jumped = patch.texture(_coarse_match(self.patch, patch, before.state))
            texture = jumped if jumped.correlation(before) > correlation else texture
        step = self._previous.step_to(texture, _motion_prior(), 3, _PREVIOUS_WEIGHT)
        return apply_step(apply_step(texture.state, step), step_between(before.state, self.state))


@cache
def _motion_prior() -> NormalEquations:
    covariance: Matrix = np.zeros((MOVING, MOVING))
    covariance[POSE, POSE] = np.diag(_HEAD_STEP**2)
    units = parameters("wireframe_shape")["covariance"]
    covariance[UNITS, UNITS] = _UNIT_STEP**2 * (units + 0.1 * np.diag(units.diagonal()))
    return NormalEquations.about(np.zeros(MOVING), np.asarray(np.linalg.inv(covariance), float))
