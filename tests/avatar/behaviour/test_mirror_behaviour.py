from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from avatar.behaviour.base import BLEND_OUT
from avatar.behaviour.expressions import EXPRESSIONS, LIP_PARTING_SHAPES, blend_emotions, still_pose
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.easing import DROPOUT_HOLD
from avatar.reading_filters import mirrored
from perception.names import BLENDSHAPES, Emotion


def play(*spells, rate=30, exaggeration=1):
    """The pose in each frame, given pairs of a reading and how long it lasts."""
    mirror = MirrorBehaviour(exaggeration)
    readings = [reading for reading, seconds in spells for _ in range(round(seconds * rate))]
    return [mirror.update(reading, frame / rate) for frame, reading in enumerate(readings)]


def smile(pose):
    return pose.shapes.get("mouthSmileLeft", 0.0)


def test_mirroring_flips_everything_that_has_a_side(seen):
    reading = seen("joy", (10, 20, 30), (0.1, 0.2, -0.5), (5, 6), eyeBlinkLeft=1, jawRight=0.5)
    (face,) = mirrored(reading).faces
    assert face.head == (-10, 20, -30, (-0.1, 0.2, -0.5))
    assert face.gaze == (-5, 6)
    assert face.box == (340, 50, 200, 240)
    assert face.landmarks.tolist() == [[520, 80, 3], [390, 90, -4]]
    assert {k: v for k, v in face.blendshapes.items() if v} == {"eyeBlinkRight": 1, "jawLeft": 0.5}
    assert tuple(face.blendshapes) == BLENDSHAPES
    assert reading.faces[0].landmarks[0, 0] == 120


def test_each_eye_copies_the_one_that_faces_it(seen):
    squint = seen(gaze=(-9, 1.5), eyeLookInLeft=0.6, eyeLookDownLeft=0.1)
    assert np.allclose(squint.faces[0].eyes, [(-18, 3), (0, 0)])
    assert np.allclose(play((squint, 1), exaggeration=2)[-1].eyes, [(0, 0), (18, 3)])


def test_crossed_eyes_come_straight_gradually_when_the_person_leaves(seen):
    crossed = seen(eyeLookInLeft=0.5, eyeLookInRight=0.5)
    angles = [
        pose.vergence.yaw for pose in play((crossed, 1), (None, DROPOUT_HOLD + BLEND_OUT + 1))[29:]
    ]
    assert (angles[0], angles[-1]) == pytest.approx((30, 0))
    assert np.abs(np.diff(angles)).max() < 5


def test_tracked_values_arrive_in_the_same_frame(seen):
    pose = play((seen(), 1), (seen(angles=(20, 5, 0), jawOpen=0.7, eyeBlinkLeft=1), 1 / 30))[-1]
    assert (pose.yaw, pose.pitch) == (-20, 5)
    assert (pose.shapes["jawOpen"], pose.shapes["eyeBlinkRight"]) == (0.7, 1)


@pytest.mark.parametrize("emotion", [e for e in Emotion if e != "neutral"])
def test_an_emotion_eases_in_on_a_blank_face_and_out_again(seen, emotion):
    poses = play((seen(), 0.5), (seen(emotion), 1), (seen(), 1))
    for name in EXPRESSIONS[emotion].keys() - LIP_PARTING_SHAPES:
        assert poses[15].shapes[name] < 0.4 * EXPRESSIONS[emotion][name]
        assert poses[44].shapes[name] == pytest.approx(still_pose(emotion, {}).shapes[name], 0.01)
        assert poses[-1].shapes[name] < 0.01


@pytest.mark.parametrize("emotion", Emotion)
def test_an_emotion_never_parts_lips_that_the_person_keeps_shut(seen, emotion):
    shapes = play((seen(emotion, jawOpen=0.05, mouthUpperUpRight=0.15), 1))[-1].shapes
    parted = {name: shapes[name] for name in LIP_PARTING_SHAPES if shapes[name]}
    assert parted == {"jawOpen": 0.05, "mouthUpperUpLeft": 0.15}


def test_it_opens_further_a_mouth_that_the_person_opens(seen):
    assert play((seen("surprise", jawOpen=0.5), 1))[-1].shapes["jawOpen"] > 0.7


def test_the_pose_fades_with_the_score_while_the_label_stays(seen):
    smiles = [smile(play((seen("joy"), 1), (seen("joy", score=s), 0.4))[-1]) for s in (1, 0.4, 0)]
    assert smiles == pytest.approx([1, 0.5, 0], abs=0.03)


def test_exaggeration_scales_the_face_but_not_blinks_or_the_head(seen):
    reading = seen(angles=(10, 0, 0), mouthSmileRight=0.2, jawOpen=1, eyeBlinkLeft=0.9)
    poses = [play((reading, 0.1), exaggeration=each)[-1] for each in (0, 0.5, 1, 2)]
    assert [smile(pose) for pose in poses] == pytest.approx([0, 0.1, 0.2, 0.36])
    assert [pose.shapes["jawOpen"] for pose in poses] == [0, 0.5, 1, 1]
    assert {(pose.yaw, pose.shapes["eyeBlinkRight"]) for pose in poses} == {(-10, 0.9)}


def test_a_slow_camera_moves_a_fast_display_evenly(seen):
    readings = [replace(seen(angles=(-4 * n, 0, 0)), time=n / 15) for n in range(8)]
    yaws = [pose.yaw for pose in play(*((each, 1 / 15) for each in readings), rate=60)]
    assert np.diff(yaws[3:]) == pytest.approx(1)
    assert [pose.yaw for pose in play(*((each, 1 / 15) for each in readings), rate=15)][-1] == 28


def test_easing_takes_the_same_time_at_any_rate(seen):
    slow, fast = (play((seen(), 1), (seen("joy"), 0.2), rate=rate)[-1] for rate in (15, 120))
    assert smile(slow) == pytest.approx(smile(fast), abs=0.01)


def test_no_mixture_overdrives_a_shape_or_a_lid():
    chance = np.random.default_rng(0)
    for _ in range(200):
        tracked = dict(zip(BLENDSHAPES, chance.uniform(-0.2, 1.2, 52), strict=True))
        shapes = blend_emotions(
            tracked, dict(zip(Emotion, chance.dirichlet([0.2] * 7), strict=True))
        )
        assert all(0 <= weight <= 1 for weight in shapes.values())
        assert shapes["eyeBlinkLeft"] + shapes["eyeSquintLeft"] <= 1 + 1e-9
        assert shapes["mouthClose"] <= shapes["jawOpen"]


def test_a_lost_face_is_held_and_then_eased_to_rest(seen):
    poses = play((seen("joy", (30, 0, 0)), 1), (None, 3))[29:]
    assert smile(poses[round(DROPOUT_HOLD * 30) - 1]) == smile(poses[0]) > 0.9
    assert smile(poses[round((DROPOUT_HOLD + BLEND_OUT) * 30) + 1]) == 0
    assert all(abs(smile(a) - smile(b)) < 0.07 for a, b in pairwise(poses))
    assert all(abs(a.yaw - b.yaw) < 2.5 for a, b in pairwise(poses))


def test_a_short_dropout_does_not_show(seen):
    joy = seen("joy")
    poses = play((joy, 1), (replace(joy, faces=()), 0.1), (joy, 1))
    assert min(map(smile, poses[29:])) > 0.95


def test_he_turns_to_a_newcomer_without_a_jump(seen):
    poses = play((seen(angles=(30, 0, 0)), 1), (seen(angles=(-30, 0, 0), id=2), 0.4))
    assert max(abs(a.yaw - b.yaw) for a, b in pairwise(poses)) < 15
    assert poses[-1].yaw == 30


def test_alone_he_breathes_blinks_and_glances():
    poses = play((None, 30))
    shut = np.array([pose.shapes["eyeBlinkLeft"] > 0.9 for pose in poses])
    assert 6 <= (shut[1:] & ~shut[:-1]).sum() <= 10
    assert shut.mean() < 0.05
    assert np.ptp([pose.breath for pose in poses]) > 0.9
    assert np.ptp([pose.gaze.yaw for pose in poses]) > 10
    assert max(abs(a.yaw - b.yaw) for a, b in pairwise(poses)) < 1.5


def test_he_follows_a_lean_but_stays_in_the_picture(seen):
    poses = play((seen(position=(0.3, 0, -1)), 1), (seen(position=(1.3, 0, -1)), 40))
    assert poses[29].offset == (0, 0, 0)
    assert -0.051 < poses[30].offset[0] < -0.03
    assert abs(poses[-1].offset[0]) < 0.005


def test_a_clock_that_is_set_back_causes_no_jump():
    mirror = MirrorBehaviour()
    mirror.update(None, 0)
    assert mirror.update(None, 5) == mirror.update(None, 0)


def test_a_taught_expression_is_copied_with_no_pose_over_it(seen):
    pose = play((seen("joy"), 1), (seen("wink", mouthSmileRight=0.3), 1))[-1]
    assert (smile(pose), pose.emotions) == (pytest.approx(0.3), {})


def test_a_portraits_own_shapes_replace_the_emotions():
    shapes = still_pose(Emotion.JOY, {"jawOpen": 0.0}).shapes
    assert (shapes["jawOpen"], shapes["mouthSmileLeft"]) == (0, 1)
