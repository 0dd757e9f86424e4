import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from perception import BLENDSHAPES, Gaze
from perception.events import LabelDebouncer
from perception.features.motion import AdaptiveSmoother
from perception.geometry import ProcrustesAligner, ReferencePose, euler_angles, rotation_matrix
from perception.litert import DenseLayer, DenseNetwork
from perception.reading import eyes_of, set_eye_looks
from perception.resources import parameters

angles = st.tuples(st.floats(-80, 80), st.floats(-80, 80), st.floats(-170, 170))
RATES = pytest.mark.parametrize("rate", [15, 30, 60])


@given(angles)
def test_angles_are_intrinsic_yaw_pitch_roll(given_angles):
    turn = Rotation.from_euler("YXZ", given_angles, degrees=True).as_matrix()
    assert rotation_matrix(given_angles) == pytest.approx(turn, abs=1e-9)
    assert euler_angles(turn) == pytest.approx(given_angles, abs=1e-6)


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
    seat = np.array([0, 0, -0.6])
    ahead = ReferencePose((yaw, pitch, 0), tuple(seat))
    turn, position = ahead(camera @ nod, tuple(seat + camera @ step))
    assert euler_angles(turn) == pytest.approx((5, 12, -3))
    assert position == pytest.approx(seat + step)


@given(st.floats(-30, 30), st.floats(-30, 30))
def test_gaze_and_its_shapes_say_the_same(yaw, pitch):
    weights = np.zeros(len(BLENDSHAPES), np.float32)
    set_eye_looks(weights, Gaze(yaw, pitch))
    assert eyes_of(weights).gaze == pytest.approx((yaw, pitch), abs=1e-4)
    set_eye_looks(weights, Gaze(yaw / 2, pitch), convergence=10)
    left, right = eyes_of(weights)
    assert (left.yaw, right.yaw) == pytest.approx((yaw / 2 - 10, yaw / 2 + 10), abs=1e-4)


@RATES
def test_noise_is_calmed_and_a_jump_is_followed_at_once(rate):
    smoother, rng = AdaptiveSmoother(calm=0.45), np.random.default_rng(0)
    noise = rng.normal(0, 0.2, (5 * rate, 3)).astype(np.float32)
    assert np.std([smoother(row, 1 / rate, 1.5) for row in noise][rate:]) < 0.08
    assert smoother(np.full(3, 10, np.float32), 1 / rate, 1.5).min() > 9.9


@pytest.mark.parametrize("rate", [10, 15, 25, 29.97, 30, 60, 120])
def test_a_label_settles_after_a_fifth_of_a_second_at_any_rate(rate):
    settler = LabelDebouncer("neutral")
    frames = next(count for count in range(1, 99) if settler.vote("joy", 1 / rate))
    assert 0.195 <= frames / rate < 0.195 + 1 / rate


@given(st.lists(st.sampled_from("ab"), max_size=60))
def test_at_30_fps_the_window_is_huponts_six_of_nine(votes):
    settler, label = LabelDebouncer("a"), "a"
    for count, vote in enumerate(votes, 1):
        changes = vote != label and votes[:count][-9:].count(vote) >= 6
        label = vote if changes else label
        assert (settler.vote(vote, 1 / 30), settler.label) == (changes, label)


def test_one_frame_never_settles_a_label():
    assert not LabelDebouncer("neutral").vote("joy", 5)


def test_dense_layers_compute_what_numpy_does():
    rng = np.random.default_rng(0)
    inputs, second = (
        rng.standard_normal((2, 40), np.float32),
        rng.standard_normal((5, 24), np.float32),
    )
    whole, steps = (
        rng.integers(-127, 128, (24, 40)).astype(np.float32),
        np.full(24, 0.002, np.float32),
    )
    biases = rng.standard_normal(24, np.float32), rng.standard_normal(5, np.float32)
    dense = DenseNetwork(
        [DenseLayer(whole, biases[0], steps), DenseLayer(second, biases[1])], rows=2
    )
    expected = np.maximum(inputs @ whole.T * steps + biases[0], 0) @ second.T + biases[1]
    assert dense(inputs) == pytest.approx(expected, abs=0.08)
