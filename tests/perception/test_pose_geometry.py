import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from perception import BLENDSHAPES, Gaze
from perception.geometry import ProcrustesAligner, ReferencePose, euler_angles, rotation_matrix
from perception.reading import eyes_of, set_eye_looks
from perception.resources import parameters

angles = st.tuples(st.floats(-80, 80), st.floats(-80, 80), st.floats(-170, 170))


@given(angles)
def test_angles_are_intrinsic_yaw_pitch_roll(given_angles):
    rotation = Rotation.from_euler("YXZ", given_angles, degrees=True).as_matrix()
    assert rotation_matrix(given_angles) == pytest.approx(rotation, abs=1e-9)
    assert euler_angles(rotation) == pytest.approx(given_angles, abs=1e-6)


@given(angles, st.floats(2, 40), st.floats(0, 2000), st.floats(0, 2000))
def test_alignment_undoes_any_pose(given_angles, scale, x, y):
    mean = parameters("mean_face")["shape"]
    points = scale * mean @ rotation_matrix(given_angles).T * (1, -1, -1) + (x, y, 0)
    aligned = ProcrustesAligner(mean)(points.astype(np.float32))
    assert euler_angles(aligned.rotation) == pytest.approx(given_angles, abs=0.05)
    assert (aligned.scale, aligned.origin) == pytest.approx((scale, complex(x, y)), abs=0.02)
    assert np.abs(aligned.shape - mean).max() < 0.01


@given(st.floats(-45, 45), st.floats(-30, 30))
def test_a_camera_off_to_a_side_reads_as_one_straight_ahead(yaw, pitch):
    camera, nod, step = (
        rotation_matrix((yaw, pitch, 0)),
        rotation_matrix((5, 12, -3)),
        (0.03, 0.02, -0.05),
    )
    home = np.array([0, 0, -0.6])
    reference = ReferencePose((yaw, pitch, 0), tuple(home))
    rotation, position = reference(camera @ nod, tuple(home + camera @ step))
    assert euler_angles(rotation) == pytest.approx((5, 12, -3))
    assert position == pytest.approx(home + step)


@given(st.floats(-30, 30), st.floats(-30, 30))
def test_gaze_and_its_shapes_say_the_same(yaw, pitch):
    weights = np.zeros(len(BLENDSHAPES), np.float32)
    set_eye_looks(weights, Gaze(yaw, pitch))
    assert eyes_of(weights).gaze == pytest.approx((yaw, pitch), abs=1e-4)
    set_eye_looks(weights, Gaze(yaw / 2, pitch), convergence=10)
    left, right = eyes_of(weights)
    assert (left.yaw, right.yaw) == pytest.approx((yaw / 2 - 10, yaw / 2 + 10), abs=1e-4)
