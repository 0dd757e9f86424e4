from itertools import pairwise

import numpy as np
import pytest

from avatar.behaviour.companion import ENTER_DEBOUNCE, LEAVE_DEBOUNCE, CompanionBehaviour
from avatar.behaviour.expressions import still_pose
from avatar.behaviour.mimic import MimicBehaviour
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.behaviour.script import CompanionRule, Gesture
from perception.names import Emotion

RULES = (
    CompanionRule("enter", Emotion.JOY, say=("Hello", "Hello again"), seconds=1, pause=0),
    CompanionRule("leave", Emotion.SADNESS, gesture=Gesture.BOW, say="Bye", seconds=1),
    CompanionRule("joy", Emotion.JOY, say="Nice smile", seconds=1),
    CompanionRule("sadness", Emotion.JOY, 0.5, Gesture.TILT, "Chin up", tone=Emotion.NEUTRAL),
    CompanionRule("anger", gesture=Gesture.NOD, say="Breathe"),
    CompanionRule("taught:wink", Emotion.SURPRISE, gesture=Gesture.SHAKE, say="Cheeky"),
)


def play(behaviour, *spells, rate=30):
    """Each frame's pose, and each line with its time."""
    readings = [reading for reading, seconds in spells for _ in range(round(seconds * rate))]
    poses, said = [], []
    for frame, reading in enumerate(readings):
        poses.append(behaviour.update(reading, frame / rate))
        if behaviour.line:
            said.append((behaviour.line, frame / rate))
    return poses, said


def words(*spells):
    return [line.text for line, _ in play(CompanionBehaviour(RULES), *spells)[1]]


def assert_smooth(poses):
    for a, b in pairwise(poses):
        assert max(abs(a.yaw - b.yaw), abs(a.pitch - b.pitch), abs(a.roll - b.roll)) < 4.5
        for name in {*a.shapes, *b.shapes}:
            if not name.startswith("eye"):
                assert abs(a.shapes.get(name, 0) - b.shapes.get(name, 0)) < 0.25


@pytest.mark.parametrize("emotion", [each for each in Emotion if each != "neutral"])
def test_the_mimic_plays_a_code_in_full(seen, emotion):
    shapes = play(MimicBehaviour(), (seen(emotion, score=0.1), 1.5))[0][-1].shapes
    for name, weight in still_pose(emotion, {}).shapes.items():
        assert name.startswith("eye") or shapes[name] == pytest.approx(weight, abs=0.01)


def test_the_mimic_takes_nothing_but_the_code(seen):
    other = seen("joy", (30, 10, 5), (0.3, 0, -1), (9, 9), id=4, score=0.2, jawOpen=1)
    assert play(MimicBehaviour(), (seen("joy"), 1))[0] == play(MimicBehaviour(), (other, 1))[0]


def test_the_mimic_rests_on_a_taught_expression(seen):
    assert not play(MimicBehaviour(), (seen("joy"), 1), (seen("wink"), 2))[0][-1].emotions


@pytest.mark.parametrize("rate", [10, 60])
def test_a_visit_gets_one_greeting_and_one_goodbye(seen, rate):
    spells = (None, 1), (seen(), 2), (None, 0.5), (seen(id=2), 1.5), (None, 6)
    poses, said = play(CompanionBehaviour(RULES), *spells, rate=rate)
    assert [line.text for line, _ in said] == ["Hello", "Bye"]
    assert [at for _, at in said] == pytest.approx(
        [1 + ENTER_DEBOUNCE, 5 + LEAVE_DEBOUNCE], abs=0.11
    )
    assert poses[round((5.6 + LEAVE_DEBOUNCE) * rate)].emotions[Emotion.SADNESS] > 0.9
    assert poses[-1] == play(MirrorBehaviour(), (None, 11), rate=rate)[0][-1]


def test_a_glimpse_is_not_a_visit(seen):
    assert words((None, 1), (seen(), 0.2), (None, 3)) == []


def test_lines_take_turns_and_a_pause_stops_nagging(seen):
    visit = (seen(), 2), (seen("joy"), 1.5), (None, 2)
    assert words(*visit, *visit) == ["Hello", "Nice smile", "Bye", "Hello again"]


def test_someone_who_arrives_sad_is_greeted_and_then_cheered(seen):
    poses, said = play(CompanionBehaviour(RULES), (seen("sadness", mouthFrownLeft=1), 6))
    assert [line for line, _ in said] == [("Hello", "joy"), ("Chin up", "neutral")]
    assert poses[-1].emotions == {Emotion.JOY: pytest.approx(0.5, abs=0.01)}
    assert not poses[-1].shapes.get("mouthFrownRight")


def test_a_smile_is_shared_for_as_long_as_it_lasts(seen):
    poses, _ = play(CompanionBehaviour(RULES), (seen(), 3), (seen("joy"), 5), (seen(), 2))
    assert poses[8 * 30 - 1].emotions[Emotion.JOY] > 0.99
    assert not poses[-1].emotions


def test_a_taught_expression_is_answered_only_by_its_own_rule(seen):
    assert words((seen(), 2), (seen("pout"), 2), (seen("wink"), 2)) == ["Hello", "Cheeky"]


def test_it_turns_to_the_person_and_holds_their_eye_through_a_nod(seen):
    angry = seen("anger", (40, 0, 0), position=(-0.2, 0, -0.6))
    poses = play(CompanionBehaviour(RULES), (angry, 4))[0][45:]
    assert min(pose.yaw for pose in poses) > 7
    assert np.ptp([pose.pitch for pose in poses]) > 10
    assert max(abs(pose.yaw + pose.gaze.yaw) for pose in poses) < 4
    assert max(abs(pose.pitch + pose.gaze.pitch) for pose in poses) < 0.1


@pytest.mark.parametrize("make", [MimicBehaviour, lambda: CompanionBehaviour(RULES)])
def test_it_never_snaps_or_freezes(seen, make):
    moods = ((seen(name), 1.3) for name in (*Emotion, "wink"))
    poses, _ = play(make(), (None, 1), *moods, (None, 2.5), (seen(), 1), (None, 5))
    assert_smooth(poses)
    assert all(a != b for a, b in pairwise(poses))


@pytest.mark.parametrize("present", [True, False])
def test_one_behaviour_eases_into_another(seen, present):
    reading = seen("surprise", (35, 0, 0), mouthPucker=1) if present else None
    before, after = MirrorBehaviour(), CompanionBehaviour(RULES)
    poses, _ = play(before, (reading, 2))
    after.take_over(before)
    poses += [after.update(reading, frame / 30) for frame in range(60, 90)]
    assert max(abs(a.yaw - b.yaw) for a, b in pairwise(poses)) < 3.5
    assert not poses[-1].shapes.get("mouthPucker")
