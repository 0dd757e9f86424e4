import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faces import demo
from perception.features.geometric import WIREFRAME_UNITS
from perception.geometry import euler_angles
from perception.tracking.wireframe import state as layout
from perception.tracking.wireframe.matching import NormalEquations, TemplateSet
from perception.tracking.wireframe.model import BANDS, LATTICE, NODES, UPPER_ROWS, deformation_modes
from perception.tracking.wireframe.observer import points_of
from perception.tracking.wireframe.state import (
    MOVING,
    SHAPE,
    UNITS,
    apply_step,
    crop_of,
    rotation_of,
    state_in,
    step_between,
)
from perception.tracking.wireframe.texture import FacePatch
from perception.tracking.wireframe.tracker import WireframeTracker

DEPTHS = np.cos(NODES[..., 0] / 5)
SEEDS = st.integers(0, 2**32)


def some_state(seed):
    state = np.random.default_rng(seed).normal(0, 0.4, SHAPE.stop)
    state[layout.X : layout.SCALE + 1] += 300, 200, 2
    return state


def test_there_are_sixteen_volumes():
    assert 2 * (len(BANDS) - 1) == 16


def test_moving_every_control_point_alike_moves_the_surface_with_them():
    shift = np.broadcast_to([1.0, -2, 3], (1, np.prod(LATTICE), 3))
    assert np.allclose(deformation_modes(DEPTHS, shift), [1, -2, 3], atol=1e-5)


def test_a_control_point_moves_only_its_own_volumes_and_none_moves_both_lips():
    moved = np.abs(deformation_modes(DEPTHS, np.eye(np.prod(LATTICE)))[..., 0]) > 1e-9
    assert moved.mean(axis=(1, 2)).max() < 4 / 16
    upper, lower = moved[:, :UPPER_ROWS].any(axis=(1, 2)), moved[:, UPPER_ROWS:].any(axis=(1, 2))
    assert (upper ^ lower).all()


@given(SEEDS, SEEDS)
def test_the_step_between_two_states_leads_from_one_to_the_other(one, other):
    start, end = some_state(one), some_state(other)
    assert apply_step(start, step_between(start, end)) == pytest.approx(end)


@given(SEEDS)
def test_a_wireframe_placed_in_a_crop_has_that_crop(seed):
    state = some_state(seed)
    assert crop_of(state_in(crop_of(state), state[layout.YAW])) == pytest.approx(crop_of(state))


@pytest.mark.parametrize("axis", range(3))
def test_each_angle_has_the_sign_that_readings_use(axis):
    assert euler_angles(rotation_of(np.eye(3)[axis] * np.radians(20))) == pytest.approx(
        np.eye(3)[axis] * 20
    )


def test_the_lower_lip_unit_moves_the_lower_lip_and_not_the_brows():
    rest = np.zeros(SHAPE.stop)
    opened = rest.copy()
    for unit, size in {"lower_lip_up": -1, "lips_apart": 1, "jaw_down": 0.8}.items():
        opened[UNITS.start + WIREFRAME_UNITS.index(unit)] = size
    down = (points_of(opened) - points_of(rest))[:, 1]
    top_lip, bottom_lip, brows = down[-9], down[-3], down[-20:-12]
    assert bottom_lip - top_lip == pytest.approx(1, abs=0.15)
    assert np.abs(brows).max() < 0.05


@pytest.mark.parametrize(
    ("place", "size"),
    [*zip(range(6), (0.08, 0.08, 0.05, 0.4, 0.4, 0.04), strict=True), (UNITS.start + 6, 0.3)],
)
def test_template_matching_alone_undoes_a_small_error(place, size):
    (seen,) = WireframeTracker().update(demo("rest"), 1 / 30)
    patch = FacePatch(demo("rest"), seen.state)
    templates = TemplateSet(patch.texture(seen.state))
    state = apply_step(seen.state, size * np.eye(MOVING)[place])
    weak = NormalEquations.about(np.zeros(MOVING), 4 * np.eye(MOVING))
    for _ in range(2):
        state = apply_step(state, templates.step_to(patch.texture(state), weak, 3, 1))
    assert abs(step_between(state, seen.state)[place]) < size / 4


def test_a_texture_is_the_same_in_half_the_light():
    (seen,) = WireframeTracker().update(demo("rest"), 1 / 30)
    bright, dim, other = (
        FacePatch(picture, seen.state).texture(seen.state)
        for picture in (demo("rest"), demo("rest") // 2, cv2.flip(demo("rest"), 0))
    )
    assert bright.correlation(dim) > 0.98
    assert bright.correlation(other) < 0.4
