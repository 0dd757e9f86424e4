from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.sources.video import read_video
from perception import Perceiver, Side
from perception.hand_model import RELAXED, hand_points
from perception.hands.landmarker import HandFit, HandLandmarker
from perception.hands.ownership import ArmScores, Owner, assign_arms
from perception.hands.palms import LARGE
from perception.hands.search import HandSearch
from perception.hands.track import HandTrack
from perception.litert import LiteRtGraph, LiteRtNetwork
from perception.resources import model_bytes
from perception.thumbnail import Thumbnail


@cache
def clip(data, name):
    return [frame.image for frame in read_video(next(data.glob(f"video/intel_asl_{name}*")))]


def read(frames, rate=30, **settings):
    perceiver = Perceiver(hands=True, **settings)
    return [perceiver.process(frame, index / rate) for index, frame in enumerate(frames)]


def wrists(reading):
    return {(hand.face, hand.side): hand.landmarks[0, :2] for hand in reading.hands}


def test_hands_that_meet_before_a_printed_skull_keep_their_sides(data):
    for reading in read(clip(data, "again")[18:48]):
        found, face = wrists(reading), reading.faces[0].id
        assert len(reading.hands) == 2
        assert found[face, Side.RIGHT][0] < found[face, Side.LEFT][0]


def test_a_hand_is_found_on_its_way_to_the_mouth_and_never_stays_there(data):
    readings = read(clip(data, "eat"))
    assert not readings[0].hands
    assert all([hand.side for hand in each.hands] == [Side.RIGHT] for each in readings[16:32])
    assert not readings[-1].hands


def test_a_still_hand_is_steady_and_needs_no_network_and_a_moving_one_has_no_lag(data, monkeypatch):
    photo, rng = clip(data, "again")[26], np.random.default_rng(0)
    fits, real = [], HandLandmarker.__call__
    monkeypatch.setattr(HandLandmarker, "__call__", lambda *given: fits.append(1) or real(*given))
    noisy = [cv2.add(photo, rng.integers(0, 6, photo.shape, np.uint8)) for _ in range(20)]
    readings = read([*noisy, *(np.roll(photo, 3 * step, axis=1) for step in range(1, 5))])
    track = np.array([wrists(each)[1, Side.LEFT] for each in readings])
    assert np.abs(np.diff(track[10:20], axis=0)).max() < 0.2
    assert track[-1] - track[19] == pytest.approx((12, 0), abs=1.5)
    assert len(fits) < 15


@pytest.mark.parametrize("gains", [None, (1, 0.6, 0.35, 0), (0.2,) * 4], ids=str)
def test_hands_are_found_in_grey_blue_and_dim_light(data, gains):
    photo = clip(data, "again")[33]
    grey = cv2.cvtColor(cv2.cvtColor(photo, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert (1, Side.LEFT) in wrists(read([cv2.multiply(photo, gains) if gains else grey] * 5)[-1])


def test_a_hand_with_no_face_has_no_owner_and_counts_only_in_the_zone(data):
    alone = cv2.resize(clip(data, "bird")[0][380:, 390:470], None, fx=3, fy=3)
    assert list(wrists(read([alone])[0])) == [(None, Side.LEFT)]
    assert list(wrists(read([alone[:, ::-1].copy()])[0])) == [(None, Side.RIGHT)]
    assert not read([alone], zone=(0, 0, 0.1, 0.1))[0].hands


@pytest.mark.parametrize("max_faces", [1, 2])
def test_nobody_is_given_a_neighbours_hand(data, max_faces):
    pair = np.hstack([clip(data, "again")[33][:, 150:480], clip(data, "bird")[25][:, 150:480]])
    reading = read([pair] * 4, max_faces=max_faces)[-1]
    assert len(reading.faces) == max_faces
    for face in reading.faces:
        own = [hand.landmarks[0, 0] < 330 for hand in reading.hands if hand.face == face.id]
        assert set(own) == {face.box.x < 330}


PERSON = Owner(1, 320 + 100j, 1.2, 420)


def arm_of(side, wrist, turn, right=0.5, size=1.0):
    points = hand_points(RELAXED, side) * (1, -1, -1) * PERSON.scale * size
    plane = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * np.radians(turn)) + wrist
    landmarks = np.float32(np.column_stack([plane.real, plane.imag, points[:, 2]]))
    scores = ArmScores()
    scores.update(HandFit(landmarks, 1.0, right), [PERSON], 1 / 30)
    return assign_arms([scores.scores()])[0]


def test_the_side_is_the_elbows_and_a_hand_too_far_or_too_small_is_nobodys():
    assert arm_of(Side.RIGHT, 230 + 200j, 0) == (1, Side.RIGHT)
    assert arm_of(Side.RIGHT, 340 + 230j, 60) == (1, Side.RIGHT)
    assert arm_of(Side.LEFT, 300 + 230j, -60) == (1, Side.LEFT)
    assert arm_of(Side.LEFT, 750 + 200j, 0, right=0.01) == (None, Side.LEFT)
    assert arm_of(Side.LEFT, 410 + 200j, 0, right=0.01, size=0.35) == (None, Side.LEFT)


ARMS = [(face, side) for face in (None, 1) for side in Side]


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.fixed_dictionaries({arm: st.floats(-12, 3) for arm in ARMS}), max_size=6))
def test_no_arm_gets_two_hands_and_none_is_left_over_while_a_hand_is(hands):
    arms = [arm for arm in assign_arms(hands) if arm]
    assert len(set(arms)) == len(arms) == min(len(hands), len(ARMS))


def test_the_search_rests_while_nothing_changes_and_goes_at_once_to_new_skin():
    room, skin = np.full((480, 640, 3), 90, np.uint8), (120, 140, 190)
    room[60:140, 290:350] = skin
    search = HandSearch()

    def steps(image, frames):
        thumbnail, wanting = Thumbnail(image), {PERSON: None}
        return [
            s for _ in range(frames) for s in search.steps(thumbnail, [PERSON], wanting, [], 0.03)
        ]

    assert steps(room, 30)[0].width == LARGE
    assert not steps(room, 60)
    room[200:260, 180:230] = skin
    assert abs(steps(room, 2)[0].guess.centre - (205 + 230j)) < 25


def track_at(x):
    points = hand_points(RELAXED, Side.RIGHT) * (400, -400, -400) + (x, 300, 0)
    return HandTrack(1, HandFit(np.float32(points), 1.0, 0.5))


def is_held(track, others, seconds=0.1):
    track.advance(seconds)
    track.stay_behind(others)
    return track.visible


def test_a_hand_that_vanishes_at_another_is_held_until_that_one_leaves_and_not_for_ever():
    hidden, front = track_at(300), track_at(320)
    assert not is_held(track_at(100), [front])
    assert [is_held(hidden, [front], 0.3) for _ in range(8)] == [True] * 6 + [False] * 2

    hidden = track_at(300)
    assert all(is_held(hidden, [front]) for _ in range(5))
    front.crop = track_at(420).crop
    assert not is_held(hidden, [front])


def test_pruning_dead_channels_shrinks_the_network_and_keeps_its_answer(data):
    graph, pixels = LiteRtGraph(model_bytes("hand_landmark_full")), clip(data, "again")[26]
    sizes, answers = [], []
    for _ in range(2):
        network = LiteRtNetwork(model := graph.subgraph(["input_1"], ["Identity"]))
        network.inputs[0][0] = pixels[140:364, 160:384, ::-1] / 255
        network.run()
        sizes.append(len(model))
        answers.append(network.outputs[0].copy())
        graph.prune_dead_channels()
    assert sizes[1] < 0.8 * sizes[0]
    assert answers[1] == pytest.approx(answers[0], abs=0.05)
