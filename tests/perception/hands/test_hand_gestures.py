from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.transform import Rotation

from perception import Box, HandGesture, Head, Side
from perception.hand_model import BASES, LIMITS, MIDDLE, RELAXED, WRIST, curls_of, hand_points
from perception.hands.gestures import GestureTracker
from perception.hands.shape import read_shape

OUT, OVER, STRAIGHT, CLOSED = [10, -25, 0, -5], [-4, 11, 42, 54], [0, 3, 5, 3], [0, 82, 100, 60]
OPEN, FIST, THUMB_OUT = [OUT, *[STRAIGHT] * 4], [OVER, *[CLOSED] * 4], [OUT, *[CLOSED] * 4]
LOOSE = [0, 55, 80, 35]
POINT = [OVER, STRAIGHT, CLOSED, CLOSED, CLOSED]
VICTORY = [[-30, 25, 40, 45], [12, 0, 3, 2], [-9, 0, 3, 2], CLOSED, CLOSED]
OK = [[2, 7, 38, 45], [0, 45, 60, 38], [0, 12, 12, 6], [-7, 5, 8, 4], [-16, 0, 5, 3]]


def turned(side=Side.RIGHT, yaw=0, roll=0):
    """Positive `roll` raises the thumb of a hand whose palm is to the camera."""
    return Rotation.from_euler("yz", -side.sign * np.array([yaw, roll]), degrees=True).as_matrix()


def landmarks(angles, side=Side.RIGHT, yaw=0, roll=0, shift=(0, 0)):
    points = hand_points(np.float32(angles), side) @ turned(side, yaw, roll).T
    return np.float32(points * (600, -600, -600) + (300 + shift[0], 300 + shift[1], 0))


def tracked(landmarks, id=1, face=7):
    return SimpleNamespace(id=id, side=Side.RIGHT, face=face, landmarks=landmarks)


def play(hand_at, seconds, rate=30, face_at=lambda time: (0, 0)):
    """`hand_at` gives landmarks, a tracked hand or None. Returns the events and shapes, timed."""
    tracker, log, shapes = GestureTracker(), [], []
    for time in np.arange(1, seconds * rate + 1) / rate:
        hand, events = hand_at(time), []
        if isinstance(hand, np.ndarray):
            hand = tracked(hand)
        face = SimpleNamespace(
            id=7, box=Box(*face_at(time), 90, 90), head=Head(0, 0, 0, (0, 0, -1))
        )
        read = tracker.update([hand] if hand else [], [face], 1 / rate, 1, events)
        log += [(time, event) for event in events]
        shapes += [shape for _, shape in read]
    return log, shapes


def waves(*arguments, **options):
    return [time for time, event in play(*arguments, **options)[0] if event.kind == "wave"]


def swing(time, hertz=2):
    return np.sin(2 * np.pi * hertz * time)


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize(
    ("gesture", "angles", "rolls"),
    [
        ("open", OPEN, (-80, 0, 80)),
        ("open", [[-27, -8, 15, 15], *[STRAIGHT] * 4], (0,)),
        ("open", [OUT, *[[0, 12, 18, 10]] * 4], (-45, 0, 45)),
        ("fist", FIST, (-80, 0, 80)),
        ("fist", [OVER, *[[0, 70, 100, 10]] * 4], (-45, 0, 45)),
        ("point", [OUT, [0, 10, 15, 8], *[LOOSE] * 3], (-45, 0, 45)),
        ("victory", [VICTORY[0], [20, 10, 15, 8], [-13, 10, 15, 8], LOOSE, LOOSE], (-45, 0, 45)),
        ("thumbs_up", [OUT, *[LOOSE] * 4], (70,)),
        ("ok", [*OK[:2], *[STRAIGHT] * 3], (-45, 0, 45)),
        ("none", [VICTORY[0], [-3, 0, 3, 2], [2, 0, 3, 2], CLOSED, CLOSED], (0,)),
        ("none", [[-45, 30, 45, 50], *[STRAIGHT] * 4], (0,)),
        ("point", POINT, (-90, 0, 90, 180)),
        ("victory", VICTORY, (-40, 0, 40)),
        ("thumbs_up", THUMB_OUT, (25, 70, 115)),
        ("ok", OK, (-40, 0, 40)),
        ("none", THUMB_OUT, (-25, -110, 165)),
        ("none", OPEN, (180,)),
        ("none", RELAXED, (180,)),
        ("none", [OUT, *[[0, 35, 58, 35]] * 4], (0,)),
        ("none", [[-40, 20, 45, 50], *VICTORY[1:3], [-12, 3, 5, 3], CLOSED], (0,)),
        ("none", [OVER, STRAIGHT, CLOSED, CLOSED, [-12, 3, 5, 3]], (0,)),
        ("none", [OUT, CLOSED, CLOSED, CLOSED, [-20, 3, 5, 3]], (0, 70)),
    ],
)
def test_gestures_of_either_hand_from_the_palm_or_the_back(gesture, angles, rolls, side):
    for roll in rolls:
        for yaw, sign in ((0, 1), (25, 1), (180, -1)):
            shown = landmarks(angles, side, yaw, sign * roll)
            assert read_shape(shown, side).gesture == gesture, (yaw, roll)
            # A bent wrist or a sleeve makes the palm look short.
            shown[WRIST] += 0.2 * (shown[BASES[MIDDLE]] - shown[WRIST])
            assert read_shape(shown, side).gesture == gesture, (yaw, roll)


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("angles", [OPEN, FIST, VICTORY, OK, RELAXED])
def test_the_pose_that_is_read_is_the_pose_that_was_shown(angles, side):
    for yaw, roll in ((0, 0), (50, -70), (170, 140)):
        shape = read_shape(landmarks(angles, side, yaw, roll), side)
        read = hand_points(shape.angles, side) @ shape.rotation.T
        true = hand_points(np.float32(angles), side) @ turned(side, yaw, roll).T
        assert np.linalg.norm(read - true - (read - true).mean(axis=0), axis=1).mean() < 0.016


def test_a_fist_is_closed_a_flat_hand_straight_and_a_ring_joined():
    fist, flat, ring = (read_shape(landmarks(each), Side.RIGHT) for each in (FIST, OPEN, OK))
    assert min(fist.curls) > 0.85
    assert max(flat.curls) < 0.1
    assert np.linalg.norm(np.subtract(*hand_points(ring.angles, Side.RIGHT)[[4, 8]])) < 0.007
    assert curls_of(LIMITS[1]) == (1,) * 5


@settings(max_examples=40)
@given(arrays(np.float32, (21, 3), elements=st.integers(-5000, 5000)), st.sampled_from(Side))
def test_any_landmarks_give_a_rotation_and_a_pose_within_the_limits(points, side):
    rotation, angles, *_ = read_shape(points, side)
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-4)
    assert np.linalg.det(rotation) > 0
    assert ((LIMITS[0] <= angles) & (angles <= LIMITS[1])).all()


@pytest.mark.parametrize("rate", [10, 30, 60])
def test_each_change_is_an_event_within_300_ms_and_a_lost_hand_lets_go(rate):
    shown = [landmarks(FIST), landmarks(OPEN), None]
    log, _ = play(lambda time: shown[int(time - 1e-6)], 3, rate)
    assert [(e.name, e.face, e.side) for _, e in log] == [
        (name, 7, "right") for name in ("fist", "open", "none")
    ]
    assert all(0 < time - second < 0.301 for second, (time, _) in enumerate(log))


def test_a_short_break_or_a_new_owner_repeats_nothing_and_the_old_owner_is_let_go():
    def hand_at(time):
        id, face = (1, None) if time < 0.5 else (2, 7)
        shown = landmarks(FIST if time < 1 else POINT)
        return None if 0.42 < time < 0.5 else tracked(shown, id, face)

    log, shapes = play(hand_at, 1.5)
    assert [(e.name, e.face) for _, e in log] == [("fist", None), ("none", None), ("point", 7)]
    assert all(shape.gesture is HandGesture.FIST for shape in shapes[6:27])


def test_a_palm_flip_of_two_frames_is_ignored_and_a_real_turn_is_followed():
    _, shapes = play(lambda t: landmarks(OPEN, yaw=180 * (0.32 < t < 0.38 or t > 0.7)), 1)
    facing = [shape.rotation[2, 2] > 0 for shape in shapes]
    assert all(facing[:20])
    assert not any(facing[24:])


def test_joints_are_steady_under_noise_and_follow_a_movement_at_once():
    rng = np.random.default_rng(0)
    noise = lambda: np.float32(rng.normal(0, 0.3, (21, 3)))  # noqa: E731
    _, shapes = play(lambda time: landmarks(RELAXED if time < 1 else FIST) + noise(), 1)
    steps = np.diff([shape.angles for shape in shapes[:-1]], axis=0)
    assert np.abs(steps).mean() < 0.3
    assert min(shapes[-1].curls) > 0.8


@pytest.mark.parametrize("rate", [10, 30, 60])
@pytest.mark.parametrize(
    "hand_at",
    [
        lambda time: landmarks(OPEN, roll=30 * swing(time)),
        lambda time: landmarks(OPEN, roll=10 * swing(time, 3)),
        lambda time: landmarks(OPEN, roll=25, shift=(60 * swing(time, 1.5), 0)),
        lambda time: landmarks([OUT, *[np.multiply([0, 35, 20, 10], 1 + swing(time))] * 4]),
    ],
    ids=["wrist", "small and fast", "elbow", "flap"],
)
def test_a_bout_of_waving_is_one_event_within_about_a_second(hand_at, rate):
    (time,) = waves(hand_at, 3, rate)
    assert time < 1.35


def test_a_pause_ends_a_bout_but_a_break_in_tracking_does_not():
    def hand_at(time):
        return None if 1.2 < time < 1.5 else landmarks(OPEN, roll=30 * swing(time) * (time % 4 < 3))

    assert [int(time) for time in waves(hand_at, 5)] == [0, 4]


@pytest.mark.parametrize(
    "hand_at",
    [
        lambda time: landmarks(POINT, roll=30 * swing(time)),
        lambda time: landmarks(OPEN, roll=180 + 30 * swing(time)),
        lambda time: landmarks(OPEN, yaw=90, shift=(40 * swing(time), 0)),
        lambda time: landmarks(OPEN, shift=(40 * swing(time), 40 * swing(time + 1 / 8))),
        lambda time: landmarks(OPEN, shift=(150 * time, 8 * swing(time))),
        lambda time: landmarks(OPEN, roll=55, shift=(9 * swing(time), 0)),
        lambda time: landmarks(OPEN if time % 1 < 0.5 else FIST),
        lambda time: landmarks(OPEN if swing(time) > 0 else FIST, yaw=180),
    ],
    ids=[
        "a wagged finger",
        "hanging",
        "clapping",
        "circles",
        "a sweep",
        "a slanted hand nudged",
        "slow fists",
        "beckoning",
    ],
)
def test_other_movements_are_no_wave(hand_at):
    assert not waves(hand_at, 3)


def test_a_moving_camera_or_head_is_no_wave():
    def moved(time):
        return 40 * swing(time), 0

    assert not waves(lambda time: landmarks(OPEN, shift=moved(time)), 2, face_at=moved)
    assert not waves(lambda time: landmarks(OPEN), 2, face_at=moved)
