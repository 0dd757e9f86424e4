"""Arms that copy a person's, and arms that act."""

import math
import random
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from avatar.behaviour.acting import HAND_SHAPES, GesturePlayer, acted_arm
from avatar.behaviour.companion import CompanionBehaviour
from avatar.behaviour.layout import Screen
from avatar.behaviour.mimic import MimicBehaviour
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.behaviour.script import HAND_TRIGGERS, CompanionRule, GameScript, Gesture
from avatar.mirror.animation import SceneAnimator, rules_of
from avatar.rig.pose import arm_poses
from avatar.scene.editing import changed
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from hand_readings import UPRIGHT, WAVE, a_body, a_hand, with_hands
from perception.hand_model import LIMITS, hand_points
from perception.hands.shape import read_shape
from perception.names import Emotion, HandGesture, Side
from perception.quaternions import quaternion_matrix
from perception.reading import Box

LEFT, RIGHT = Side
CALM = replace(UPRIGHT, emotion=Emotion.NEUTRAL)
SCREEN = Screen((640, 360))


def showing(*hands, faces=(CALM,), **rest):
    return with_hands(*hands, faces=faces, **rest)


def at(x, y=-0.125, **keys):
    return replace(a_hand(**keys), position=(x, y, 0.125))


NOBODY, NO_HAND, HAND = showing(faces=()), showing(), showing(a_hand())
OPEN = showing(a_hand(gesture=HandGesture.OPEN))
WAVING = replace(OPEN, events=(WAVE,))


def timeline(*spells, rate=30):
    readings = [reading for reading, seconds in spells for _ in range(round(seconds * rate) or 1)]
    return [replace(each, time=index / rate) for index, each in enumerate(readings)]


def play(behaviour, readings, draws=1):
    """Each pose, when each reading is drawn so many times."""
    step = readings[1].time / draws
    return [behaviour.update(r, r.time + n * step) for r in readings for n in range(draws)]


def weights(poses, side=RIGHT):
    return np.array([pose.arms[side].weight if side in pose.arms else 0 for pose in poses])


def top_speed(poses, rate):
    """Of a wrist that goes straight between its pose and a rest 0.7 m below the eyes."""
    places = [
        [np.add(arm.wrist, (0, 0.7, 0)) * arm.weight if arm else np.zeros(3) for arm in arms]
        for arms in (map(pose.arms.get, Side) for pose in poses)
    ]
    return np.linalg.norm(np.diff(places, axis=0), axis=-1).max() * rate


@pytest.mark.parametrize(("rate", "draws"), [(10, 1), (30, 1), (15, 8), (120, 1)])
def test_an_arm_rises_bridges_a_dropout_and_sinks_at_any_rate(rate, draws):
    spells = (NO_HAND, 1), (HAND, 1), (NO_HAND, 0.2), (HAND, 0.8), (NO_HAND, 1.2)
    poses = play(MirrorBehaviour(), timeline(*spells, rate=rate), draws)
    shown, second = weights(poses), rate * draws
    assert not weights(poses, LEFT).any()
    assert not shown[:second].any()
    assert (shown[round(1.3 * second) : round(3.15 * second)] == 1).all()
    assert 0.2 < shown[round(3.55 * second)] < 0.8
    assert not poses[-1].arms
    assert poses[2 * second - 1].arms[RIGHT].wrist == pytest.approx((-0.1875, -0.125, 0.125))
    assert top_speed(poses, second) < 3


def test_a_moving_hand_is_not_delayed_and_a_faster_display_gets_the_steps_between():
    readings = timeline(*((showing(at(0.01 * step)), 0) for step in range(20)))
    across = [pose.arms[RIGHT].wrist[0] for pose in play(MirrorBehaviour(), readings)]
    assert across == pytest.approx(-0.01 * np.arange(20))
    across = [pose.arms[RIGHT].wrist[0] for pose in play(MirrorBehaviour(), readings, 4)]
    assert np.diff(across[4:]) == pytest.approx(-0.0025)


def test_a_hand_that_is_lost_on_its_way_down_goes_on_without_a_pause():
    falling = ((showing(at(0.2, -0.04 * step)), 0) for step in range(8))
    poses = play(MirrorBehaviour(), timeline((showing(at(0.2, 0)), 1), *falling, (NO_HAND, 0.6)))
    assert (np.diff([pose.arms[RIGHT].wrist[1] for pose in poses[31:42]]) < -0.015).all()
    assert not poses[-1].arms


def test_a_hand_that_is_lost_at_the_waist_is_not_waited_for():
    poses = play(MirrorBehaviour(), timeline((showing(at(0.2, -0.5)), 1), (NO_HAND, 0.4)))
    assert not poses[-1].arms


def test_one_misread_frame_moves_a_still_hand_little():
    wrong = replace(at(0.2, -0.25), rotation=(0, 1, 0, 0))
    spells = (showing(at(0.2)), 1), (showing(wrong), 0), (showing(at(0.2)), 0.3)
    arms = [pose.arms[RIGHT] for pose in play(MirrorBehaviour(), timeline(*spells))]
    assert max(math.dist(arm.wrist, arms[0].wrist) for arm in arms) < 0.05
    assert min(abs(np.dot(arm.rotation, arms[0].rotation)) for arm in arms) > 0.95


@pytest.mark.parametrize(
    ("box", "trusted"), [((280, 10, 50, 60), True), ((200, 99, 180, 220), False)]
)
def test_an_elbow_below_the_picture_stays_low(box, trusted):
    body = replace(a_body(), elbows={s: (0.35 * s.sign, -0.3, 0.05) for s in Side})
    reading = showing(a_hand(), faces=(replace(CALM, box=Box(*box)),), bodies=(body,))
    height = arm_poses(reading, reading.faces[0])[LEFT].elbow[1]
    assert height == pytest.approx(-0.3) if trusted else height < -0.4


@pytest.mark.parametrize("seed", range(3))
def test_no_run_of_losses_leaps_swaps_and_strangers_makes_an_arm_jump(seed):
    rng, spells = random.Random(seed), []
    for _ in range(40):
        face = replace(CALM, id=rng.choice([3, 3, 3, 4]))
        hand = at(rng.uniform(-0.4, 0.4), rng.uniform(-0.4, 0.1), side=rng.choice([*Side]))
        reading = rng.choice([NOBODY, NO_HAND, *[showing(hand, faces=(face,))] * 3])
        spells.append((reading, rng.choice([0, 0.1, 0.4])))
    assert top_speed(play(MirrorBehaviour(), timeline(*spells), 2), 60) < 6


def test_hands_that_hide_the_face_are_still_followed_but_a_strangers_are_not():
    def hidden(x, shift=0):
        hand = at(x, face=None)
        return showing(replace(hand, landmarks=hand.landmarks + shift), faces=())

    poses = play(MirrorBehaviour(), timeline((HAND, 1), (hidden(0.5), 1), (hidden(0.55), 1)))
    assert (weights(poses) == 1).all()
    assert poses[-1].arms[RIGHT].wrist[0] == pytest.approx(-0.1875 - 0.05)
    assert not play(MirrorBehaviour(), timeline((HAND, 1), (hidden(0.5, 400), 1.2)))[-1].arms


@pytest.mark.parametrize(("lean", "share"), [(1, 1), (0, 0), (3, 1)])
def test_the_chest_eases_to_the_mirror_image_of_the_bodys_lean(lean, share):
    leaning = showing(bodies=(a_body(lean=(10, 4, -5)),))
    poses = play(MirrorBehaviour(lean=lean), timeline((NO_HAND, 0.2), (leaning, 1.5), (NOBODY, 2)))
    assert poses[50].chest == pytest.approx(np.multiply((-10, 4, 5), share), abs=0.01)
    assert max(math.dist(a.chest, b.chest) for a, b in pairwise(poses)) < 2
    assert poses[-1].chest == (0, 0, 0)


def test_a_change_of_behaviour_crossfades_the_arms():
    readings, before, after = timeline((HAND, 1.5)), MirrorBehaviour(), CompanionBehaviour(())
    poses = play(before, readings[:15])
    after.take_over(before)
    poses += [after.update(each, each.time) for each in readings[15:]]
    assert top_speed(poses, 30) < 2
    assert not poses[-1].arms


def test_each_of_a_crowd_has_only_its_own_hands_under_a_forced_emotion():
    faces = CALM, replace(CALM, id=4, box=Box(420, 90, 80, 180))
    reading = showing(a_hand(LEFT), a_hand(RIGHT, 4), a_hand(RIGHT, None), faces=faces)
    animator = SceneAnimator(changed(Scene(), tracking={"faces": 3}))
    for each in timeline((reading, 2), rate=10):
        instances = animator.update(each, Emotion.JOY, each.time, SCREEN).instances
    across = sorted(instances, key=lambda each: each.placement.x)
    assert [[*each.pose.arms] for each in across] == [[LEFT], [RIGHT]]


@pytest.mark.parametrize("side", Side)
@pytest.mark.parametrize("name", HAND_TRIGGERS)
def test_an_acted_gesture_is_read_as_itself(name, side):
    arm = acted_arm(Gesture(name), side, 1.3)
    points = hand_points(arm.angles, side) @ quaternion_matrix(arm.rotation).T
    shape = read_shape((points * (900, -900, -900)).astype("f"), side)
    assert shape.gesture == name.replace("wave", "open")
    assert arm.wrist[0] * side.sign > 0.15
    assert ((LIMITS[0] <= arm.angles) & (arm.angles <= LIMITS[1])).all()


def test_gestures_that_interrupt_each_other_never_jump():
    rng, player, bodies = random.Random(0), GesturePlayer(), []
    for frame in range(1200):
        if frame < 1000 and rng.random() < 0.03:
            rng.choice([player.play, player.hold])(rng.choice([*Gesture]), LEFT)
        bodies.append(player.update(1 / 60))
    assert 1 < top_speed(bodies, 60) < 3
    assert not bodies[-1].arms


def answers(rules, *spells):
    companion, said, poses = CompanionBehaviour(rules), [], []
    for reading in timeline(*spells):
        # A fast display draws a reading more than once.
        for _ in range(2):
            pose = companion.update(reading, reading.time)
            said += [companion.line.text] if companion.line else []
        poses.append(pose)
    return said, poses


def test_the_companion_waves_back_and_returns_a_thumbs_up_on_the_mirror_side():
    rules = {rule.when: rule for rule in rules_of(Scene())}
    thumb = showing(a_hand(RIGHT, gesture=HandGesture.THUMBS_UP))
    said, poses = answers(rules.values(), (OPEN, 1), (WAVING, 0), (OPEN, 3), (thumb, 6))
    assert said == [rules[name].lines[0].text for name in ("enter", "wave", "thumbs_up")]
    across = np.array([pose.arms[RIGHT].wrist[0] for pose in poses[48:90]])
    assert np.count_nonzero(np.diff(np.sign(np.diff(across)))) >= 4
    assert poses[60].emotions[Emotion.JOY] > 0.8
    assert np.ptp([pose.roll for pose in poses[48:90]]) > 6
    assert [*poses[160].arms] == [LEFT]
    assert poses[160].arms[LEFT].angles == pytest.approx(HAND_SHAPES[HandGesture.THUMBS_UP])
    assert not poses[-1].arms


def test_rules_act_gestures_and_ignore_lowered_hands_strangers_and_taught_namesakes():
    rules = (
        CompanionRule("enter", gesture=Gesture.WAVE),
        CompanionRule("victory", say="Peace"),
        CompanionRule("taught:victory", say="A face"),
    )
    said, poses = answers(rules, (showing(at(0.2, -0.7), a_hand(RIGHT, face=4)), 2))
    assert not said
    assert weights(poses)[-1] == 1
    assert answers(rules, (HAND, 2))[0] == ["Peace"]


def test_the_mimic_holds_a_gesture_as_long_as_the_person_does():
    poses = play(MimicBehaviour(), timeline((HAND, 4), (NO_HAND, 1.2)))
    assert (weights(poses)[15:120] == 1).all()
    assert poses[100].arms[RIGHT].angles == pytest.approx(HAND_SHAPES[HandGesture.VICTORY])
    assert not poses[-1].arms


def game(script, copies, *, follows=True, has_hands=True, steps=350):
    """The marks of a player who `copies` the host's hand, or else keeps a fist at their side."""
    animator = SceneAnimator(changed(Scene(), game=script), has_hands=lambda _: has_hands)
    reading = NO_HAND
    for step in range(steps):
        reading = replace(reading, time=step / 10, follows_hands=follows)
        frame = animator.update(reading, None, step / 10, SCREEN)
        if frame.picture:
            return dict(frame.picture.board.marks)
        reading = showing(at(0.2, -0.7, gesture=HandGesture.FIST))
        if copies and frame.host and (arm := frame.host.pose.arms.get(RIGHT)) and arm.weight == 1:
            gesture = min(HAND_SHAPES, key=lambda each: abs(HAND_SHAPES[each] - arm.angles).sum())
            events = [WAVE] * (abs(arm.wrist[0]) > 0.255)
            reading = showing(a_hand(gesture=gesture), events=events)
    return None


def test_copying_the_hosts_hand_wins_each_round_for_hands():
    script = GameScript(dict.fromkeys(HAND_TRIGGERS, "Go"), seconds=2)
    assert game(script, copies=True) == dict.fromkeys(HAND_TRIGGERS, True)
    assert game(script, copies=False) == dict.fromkeys(HAND_TRIGGERS, False)


@pytest.mark.parametrize("lack", ["follows", "has_hands"])
def test_rounds_for_hands_need_them_followed_and_shown(lack, caplog):
    assert game(GameScript({"ok": "", "neutral": ""}), True, **{lack: False}).keys() == {"neutral"}
    assert game(GameScript({"ok": ""}), True, steps=20, **{lack: False}) is None
    assert caplog.text.count("all need --hands") == 1


@pytest.mark.parametrize("follows", [False, True])
def test_the_attract_loop_waves_if_a_wave_would_be_seen(follows):
    animator, empty = (
        SceneAnimator(load_scene("installation")),
        replace(NOBODY, follows_hands=follows),
    )
    frames = (animator.update(r, None, r.time, SCREEN) for r in timeline((empty, 6), rate=10))
    shown = weights(frame.instances[0].pose for frame in frames)
    assert (shown.max(), shown[-1]) == (follows, 0)
