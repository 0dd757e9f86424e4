"""Hands and bodies on a simulated person, whose true geometry is known, and on a real clip."""

import itertools
import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from avatar.rig.pose import arm_poses
from avatar.sources.video import read_video
from perception import Box, Emotion, HandGesture, Head, Perceiver, Reading, Side
from perception.estimator import Occlusion
from perception.geometry import ReferencePose, euler_angles, focal_length, rotation_matrix
from perception.hand_model import INDEX, RELAXED, TIPS, WRIST, hand_points
from perception.hands import body
from perception.hands.shape import HandShape
from perception.hands.tracker import TrackedHand
from perception.hands.viewpoint import Viewpoint, turn_towards
from perception.names import HIDDEN_BY_A_HAND, TRACKERS
from perception.quaternions import quaternion_matrix
from perception.thumbnail import FrameCache
from readings import a_face

LEFT, RIGHT = Side
SIZE = 1280, 720
BLANK = FrameCache(np.zeros((*SIZE[::-1], 3), np.uint8))
CHIN, LIPS, NECK = (0, -0.112, 0.005), (0, -0.069, 0.025), np.array([0, -0.09, -0.08])
FINGERTIP = TIPS[INDEX]
FLAT = np.zeros_like(RELAXED)
HOLISTIC = [386 + 246j, 231 + 239j]
"""Its shoulders in the first frame of the clip."""


def pixels(points):
    x, y, z = np.transpose(points)
    return np.array([x, -y]).T * focal_length(SIZE) / -z[..., None] + np.divide(SIZE, 2)


class Sitter:
    """Someone who faces the camera from `place`. Points are from their eyes at rest."""

    def __init__(self, place=(0, 0, -0.65), hand_size=1.0, reference=None, tilt=0):
        self.place, self.hand_size, self.reference = np.array(place), hand_size, reference
        self.axes = turn_towards(*place) @ rotation_matrix((0, tilt, 0))
        self.tracker = body.BodyTracker()

    def hand(self, side, at, turn=(0, 0, 0), landmark=WRIST, angles=RELAXED):
        """A hand with one landmark `at` a point, as the networks would report it."""
        rotation = rotation_matrix(turn)
        points = self.hand_size * hand_points(angles, side) @ rotation.T
        points = (points - points[landmark] + at) @ self.axes.T + self.place
        landmarks = np.column_stack([pixels(points), np.zeros(21)]).astype(np.float32, "C")
        seen = turn_towards(*points.mean(axis=0)).T @ self.axes @ rotation
        tracked = TrackedHand(2 + side.sign, side, 3, landmarks)
        return tracked, HandShape(seen, angles, (0.0,) * 5, HandGesture.NONE)

    def show(self, *hands, turn=(0, 0, 0), frames=15, visible=True):
        rotation = rotation_matrix(turn)
        self.eyes = NECK - rotation @ NECK
        position = tuple(self.axes @ self.eyes + self.place)
        rotation = turn_towards(*position).T @ self.axes @ rotation
        side = 0.16 * focal_length(SIZE) / -position[2]
        box = Box(*pixels(position) - (side / 2, side / 3), side, side * 1.1)
        if self.reference:
            rotation, position = self.reference(rotation, position)
        face = replace(a_face(), head=Head(*euler_angles(rotation), position), box=box)
        faces = (face,) * visible
        for _ in range(frames):
            placed, bodies = self.tracker.update(
                BLANK, faces, hands, 1 / 30, 1, {3: self.reference}
            )
        return Reading(0, faces, (), SIZE, hands=placed, bodies=bodies)


@pytest.fixture(scope="module")
def network():
    return body.PoseNetwork()


@pytest.fixture(autouse=True)
def one_network(monkeypatch, network):
    monkeypatch.setattr(body, "PoseNetwork", lambda: network)


def posed(hand):
    return hand_points(hand.angles, hand.side) @ quaternion_matrix(hand.rotation).T + hand.position


def test_a_view_and_a_reference_can_be_undone():
    rng = np.random.default_rng(0)
    for _ in range(20):
        home, position = (tuple(rng.uniform((-0.4, -0.3, -2), (0.4, 0.3, -0.5))) for _ in range(2))
        reference = ReferencePose(tuple(rng.uniform(-30, 30, 3)), home)
        rotation = rotation_matrix(rng.uniform(-50, 50, 3))
        reported, moved = reference(rotation, position)
        view = Viewpoint(Head(*euler_angles(reported), moved), reference, SIZE)
        assert view.head == pytest.approx(rotation)
        assert view.pixel(0j) == pytest.approx(complex(*pixels(position)))
        assert view.direction(view.pixel(0.3 - 0.2j)) == pytest.approx(0.3 - 0.2j)


@pytest.mark.parametrize(
    ("place", "tilt", "neutral"),
    [
        ((0, 0, -0.65), 0, False),
        ((0.27, 0, -0.58), 0, False),
        ((0, 0.1, -0.65), -20, False),
        ((-0.2, -0.1, -0.7), 20, True),
    ],
)
@pytest.mark.parametrize("wrist", [(-0.25, -0.2, 0.1), (-0.15, -0.18, 0.3)])
def test_a_wrist_is_placed_and_turned_right_wherever_the_camera_is(place, tilt, neutral, wrist):
    reference = ReferencePose((0, tilt, 0), place) if neutral else None
    sitter = Sitter(place, reference=reference, tilt=tilt)
    reading = sitter.show(sitter.hand(RIGHT, wrist, (20, 10, 5)))
    (hand,) = reading.hands
    assert math.dist(hand.position, wrist) < 0.02 + 0.15 * wrist[2]
    assert euler_angles(quaternion_matrix(hand.rotation)) == pytest.approx((20, 10, 5), abs=4)
    assert reading.bodies[0].lean == pytest.approx((0, 0 if neutral else tilt, 0), abs=1)


def test_an_arm_and_the_chest_stay_still_when_only_the_head_turns():
    sitter, places = Sitter(), []
    hand = sitter.hand(LEFT, (0.25, -0.2, 0.15))
    for turn in (0, 0, 0), (35, 0, 0), (-35, 0, 0), (0, 25, 0), (0, 0, 25):
        reading = sitter.show(hand, turn=turn)
        arm = arm_poses(reading, reading.faces[0])[LEFT]
        back = sitter.axes.T @ turn_towards(*reading.faces[0].head.position)
        places.append([arm.wrist, arm.elbow] @ back.T + sitter.eyes)
        assert reading.bodies[0].lean == pytest.approx((0, 0, 0), abs=1.5)
    np.testing.assert_array_less(np.ptp(places, axis=0), [(0.02, 0.02, 0.045)] * 2)


@pytest.mark.parametrize("hand_size", [0.8, 1.0, 1.12])
@pytest.mark.parametrize("distance", [0.6, 1.5])
def test_a_fingertip_at_the_chin_comes_out_at_the_chin(hand_size, distance):
    sitter = Sitter((0, 0, -distance), hand_size)
    (hand,) = sitter.show(sitter.hand(RIGHT, CHIN, (180, 25, 10), FINGERTIP)).hands
    assert math.dist(posed(hand)[FINGERTIP], CHIN) < 0.025


def test_a_hand_held_out_before_the_face_is_not_pulled_onto_it():
    sitter = Sitter()
    (hand,) = sitter.show(sitter.hand(RIGHT, (0, -0.1, 0.3))).hands
    assert hand.position[2] == pytest.approx(0.3, abs=0.04)


def test_hands_that_touch_come_out_touching_though_one_looks_larger():
    sitter, meeting = Sitter((0, 0, -1.2)), (0, -0.25, 0.2)
    left = sitter.hand(LEFT, meeting, (0, 20, 70), FINGERTIP)
    sitter.hand_size = 1.15
    hands = sitter.show(left, sitter.hand(RIGHT, meeting, (0, -10, -70), FINGERTIP)).hands
    assert math.dist(*(posed(hand)[FINGERTIP] for hand in hands)) < 0.03


def test_a_still_hand_neither_trembles_nor_drifts_in_depth():
    sitter, rng, depths = Sitter((0, 0, -1.0)), np.random.default_rng(0), []
    for _ in range(150):
        sitter.hand_size = rng.normal(1, 0.02)
        depths += [sitter.show(sitter.hand(LEFT, (0.3, -0.2, 0.2)), frames=1).hands[0].position[2]]
    assert np.abs(np.diff(depths)).max() < 0.004
    assert np.ptp(depths) < 0.02


def test_small_hands_are_learned_from_where_they_touch_the_face():
    sitter, wave = Sitter(hand_size=0.75), (-0.3, -0.15, 0.15)
    errors = []
    for _ in range(12):
        errors.append(abs(sitter.show(sitter.hand(RIGHT, wave)).hands[0].position[2] - wave[2]))
        sitter.show(sitter.hand(RIGHT, CHIN, (180, 25, 10), FINGERTIP))
    assert errors[-1] < min(0.04, errors[0] / 2)


def test_a_hand_stays_in_place_while_the_face_drops_out_and_is_the_cameras_once_it_has_gone():
    sitter = Sitter()
    hand = sitter.hand(LEFT, (0.2, -0.2, 0.2))
    before, hidden = sitter.show(hand), sitter.show(hand, visible=False)
    assert hidden.hands[0].position == pytest.approx(before.hands[0].position, abs=0.01)
    assert not hidden.bodies
    (gone,) = sitter.show(hand, visible=False, frames=60).hands
    assert gone.face is None
    assert gone.position == pytest.approx((0.2, -0.2, -0.45), abs=0.04)


def test_elbows_out_of_the_picture_hang_below_and_outside_and_keep_their_bones():
    rng = np.random.default_rng(0)
    for wrist in rng.uniform((-0.05, -0.25, 0.1), (0.3, -0.1, 0.25), (12, 3)):
        sitter = Sitter()
        reading = sitter.show(sitter.hand(LEFT, wrist), frames=1)
        shoulder, elbow = reading.bodies[0].shoulders[LEFT], reading.bodies[0].elbows[LEFT]
        assert elbow[1] < min(shoulder[1], wrist[1])
        assert elbow[0] > 0.05
        assert math.dist(shoulder, elbow) == pytest.approx(0.27, abs=0.03)
        assert math.dist(reading.hands[0].position, elbow) == pytest.approx(0.25, abs=0.05)


def test_a_hand_beside_the_face_that_looks_small_does_not_fold_the_arm_flat():
    sitter = Sitter(hand_size=0.8)
    reading = sitter.show(sitter.hand(LEFT, (0.19, -0.12, 0.08), (0, 0, 50)))
    assert math.dist(reading.hands[0].position, reading.bodies[0].shoulders[LEFT]) > 0.15
    assert reading.bodies[0].elbows[LEFT][1] < -0.33


def test_someone_seated_leans_as_their_head_moves_and_someone_walking_does_not():
    sitter = Sitter()
    sitter.show(frames=60)
    sitter.place = np.array([0.1, 0, -0.55])
    _, pitch, roll = sitter.show(frames=20).bodies[0].lean
    assert pitch > 5
    assert roll < -5
    for z in np.linspace(-0.55, -1.0, 30):
        sitter.place[2] = z
        reading = sitter.show(frames=2)
    assert reading.bodies[0].lean == pytest.approx((0, 0, 0), abs=3)


@pytest.mark.parametrize(
    ("at", "turn", "landmark", "covered"),
    [
        (LIPS, (180, 0, 80), 10, Occlusion(mouth=True)),
        (LIPS, (180, 0, 0), FINGERTIP - 1, Occlusion(mouth=True)),
        ((0, 0, 0.04), (180, 0, 90), 9, Occlusion(eyes=True)),
        (CHIN, (180, 0, 0), TIPS[2], Occlusion()),
        ((0, -0.125, 0), (0, -80, 0), 9, Occlusion()),
        ((-0.075, -0.07, 0), (90, 0, 0), 9, Occlusion()),
    ],
    ids=["palm", "finger", "eyes", "fingertip at the chin", "chin on the hand", "at the cheek"],
)
def test_what_a_hand_covers_until_it_goes(at, turn, landmark, covered):
    sitter = Sitter()
    sitter.show(sitter.hand(RIGHT, at, turn, landmark, FLAT), frames=1)
    assert sitter.tracker.occlusion(3) == covered
    sitter.show(frames=6)
    assert sitter.tracker.occlusion(3) == Occlusion()


@pytest.fixture(scope="module")
def eating(data):
    frames = read_video(data / "video/intel_asl_eat.mkv")
    return [frame.image for frame in itertools.islice(frames, 27)]


@pytest.mark.parametrize("tracker", TRACKERS)
def test_fingers_at_the_lips_put_the_mouth_at_rest(eating, tracker):
    perceiver = Perceiver(tracker, hands=True)
    *_, reading = (perceiver.process(frame, i / 30) for i, frame in enumerate(eating[8:]))
    assert max(reading.faces[0].blendshapes[name] for name in HIDDEN_BY_A_HAND) < 0.08
    assert reading.faces[0].emotion_scores[Emotion.NEUTRAL] == 1
    assert min(math.dist(point, LIPS) for point in posed(reading.hands[0])) < 0.04


def test_real_shoulders_are_found_and_followed_between_measurements_without_a_jump(eating):
    perceiver, tracker, rolls = Perceiver(), body.BodyTracker(), []
    for index, degrees in enumerate([0, *np.linspace(0, 12, 20), *[12] * 15]):
        turn = cv2.getRotationMatrix2D((312, 400), degrees, 1)
        frame = cv2.warpAffine(eating[0], turn, (640, 480))
        faces = perceiver.process(frame, index / 30).faces
        _, (found,) = tracker.update(FrameCache(frame), faces, [], 1 / 30, 1, {})
        rolls.append(found.lean[2])
        if not index:
            view = Viewpoint(faces[0].head, None, (640, 480))
            seen = view.pixel(view.project(list(found.shoulders.values()) @ view.head.T))
            assert seen == pytest.approx(HOLISTIC, abs=10)
    assert 7 < rolls[-1] - rolls[0] < 14
    assert np.abs(np.diff(rolls)).max() < 1.5
