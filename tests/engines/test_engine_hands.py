"""Hands in Godot and Unity: their signals, their state, and arms against Mien's own rig."""

from dataclasses import replace

import numpy as np
import pytest

from avatar.behaviour.arms import ArmAnimator
from avatar.rig import Pose, load_character
from avatar.rig.body import BodyRetargeter
from avatar.rig.geometry import normalised
from hand_readings import LEFT, RIGHT, UPRIGHT, VICTORY, WAVE, a_body, a_hand, held, with_hands
from perception.names import HandGesture
from perception.reading import Head
from readings import ENTER


def of_hands(*frames):
    events = (event for frame in frames for event in frame["events"])
    return [event for event in events if event[0] in ("gesture_changed", "waved")]


def test_a_gesture_and_a_wave_are_signalled_and_a_lost_ending_is_made_up_for(game, wire):
    stranger = a_hand(RIGHT, None, HandGesture.FIST)
    seen = game.frame(wire(with_hands(a_hand(), stranger, events=[ENTER, VICTORY, WAVE])))
    assert of_hands(seen) == [
        ["gesture_changed", 3, 5, "victory", "left"],
        ["waved", 3, "left"],
        ["gesture_changed", -1, 3, "fist", "right"],
    ]
    # A short dropout ends nothing.
    assert of_hands(game.frame(wire(with_hands(time=0.6)))) == []
    wire(with_hands(time=1.5))
    seen = game.frame(wire(with_hands(time=1.6)))
    assert of_hands(seen) == [["gesture_changed", 3, 1, "none", "left"]]

    game.frame(wire(with_hands(a_hand(RIGHT), time=1.7)))
    assert of_hands(game.frame(seconds=5)) == [["gesture_changed", 3, 1, "none", "right"]]
    assert game.log == []


def test_a_hands_state_is_in_the_engines_own_axes(game, wire):
    hand, body = a_hand(turn=(90, 0, 0)), a_body()
    game.frame(wire(with_hands(hand, a_hand(RIGHT, None), bodies=(body,))))
    seen = game.ask("hands")
    assert seen["present"] == [True, False, True, False]
    assert (seen["gesture"], seen["curls"]) == ("victory", list(hand.curls))
    assert (game.AXES @ seen["position"]).tolist() == list(hand.position)
    assert (game.AXES @ seen["elbow"]).tolist() == list(body.elbows[RIGHT])
    assert game.AXES @ seen["palm"] == pytest.approx([1, 0, 0], abs=1e-5)
    assert seen["tip"] == pytest.approx(hand.landmarks[20, :2] / (640, 360))


def shown(game, wire, reading):
    """Each bone's place and rotation within the character, in glTF's axes."""
    game.frame([each for one in held(reading) for each in wire(one)], 0.9)
    bones = game.ask("bones")["bones"]
    return {
        name: (game.AXES @ place, game.AXES @ rows @ game.AXES)
        for name, (place, *rows) in bones.items()
    }


@pytest.mark.parametrize("wire", [",figure=walter"], indirect=True)
def test_the_examples_arms_and_fingers_turn_as_in_miens_rig(game, wire):
    face = replace(UPRIGHT, head=Head(20, -10, 5, (0, 0, -0.5)))
    hands = a_hand(turn=(30, 10, -20)), a_hand(RIGHT, 3, HandGesture.THUMBS_UP, (130, 0, 60))
    reading = with_hands(*hands, faces=(face,), bodies=(a_body(),))
    seen, character, animator = shown(game, wire, reading), load_character("walter"), ArmAnimator()
    *_, (arms, chest) = (animator.update(r, face, min(r.time, 1 / 8)) for r in held(reading))
    body, skeleton = BodyRetargeter(character), character.skeleton
    world = skeleton.world_matrices(body.rotations(Pose({}, 20, -10, 5, arms=arms, chest=chest)))
    assert len(body.arm_bones) >= 38
    for bone in ("head", *body.arm_bones):
        node = skeleton.bones[bone]
        np.testing.assert_allclose(seen[bone][1], world[node, :3, :3], atol=1e-3, err_msg=bone)
        np.testing.assert_allclose(seen[bone][0], world[node, :3, 3], atol=0.008, err_msg=bone)
    assert game.log == []


def mixamo_arms():
    """Lines of name, parent and place: a T-pose whose bones are named as Mixamo's."""
    rows = [("Spine2", "", 0, 1.3, 0), ("Head", "Spine2", 0, 1.5, 0)]
    for side, sign in (("Left", 1), ("Right", -1)):
        names = [side + bone for bone in ("Shoulder", "Arm", "ForeArm", "Hand")]
        for name, parent, x in zip(
            names, ["Spine2", *names], (0.05, 0.17, 0.44, 0.7), strict=False
        ):
            rows.append((name, parent, sign * x, 1.4, 0))
        for n, digit in enumerate(("Thumb", "Index", "Middle", "Ring", "Pinky")):
            for joint in range(4):
                x, z = (0.79, 0.04 - 0.02 * n) if n else (0.72, 0.02 + 0.03 * joint)
                parent = f"{side}Hand{digit}{joint}" if joint else f"{side}Hand"
                rows.append(
                    (f"{side}Hand{digit}{joint + 1}", parent, sign * (x + 0.03 * joint), 1.4, z)
                )
    return rows


def test_another_rig_in_a_t_pose_takes_the_same_pose_and_hangs_its_arms(game, wire):
    rows = [(name, parent, *game.AXES @ place) for name, parent, *place in mixamo_arms()]
    game.ask("humanoid", ";".join(",".join(map(str, row)) for row in rows))
    seen = shown(game, wire, with_hands(a_hand(LEFT)))

    def direction(start, end):
        return normalised(seen[end][0] - seen[start][0])

    assert direction("LeftHand", "LeftHandMiddle1")[1] > 0.95
    # Seen from the front, a raised left palm has its index on the inside.
    assert direction("LeftHandPinky1", "LeftHandIndex1")[0] < -0.9
    assert direction("LeftHandIndex2", "LeftHandIndex3")[1] > 0.9
    assert direction("LeftHandRing1", "LeftHandRing2")[2] > 0.9
    assert direction("LeftHandRing2", "LeftHandRing3")[1] < -0.9
    assert direction("RightArm", "RightHand")[1] < -0.9

    game.frame(seconds=5)
    game.frame(seconds=5)
    bones = game.ask("bones")["bones"]
    assert normalised(np.subtract(bones["LeftHand"][0], bones["LeftArm"][0]))[1] < -0.9
    assert [line for line in game.log if "Mien" in line and "blend shapes" not in line] == []
