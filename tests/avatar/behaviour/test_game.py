import math
import random
from dataclasses import replace

import numpy as np
import pytest

from avatar.behaviour.crowd import Player
from avatar.behaviour.game import Game
from avatar.behaviour.layout import Screen, head_area
from avatar.behaviour.rounds import create_round
from avatar.behaviour.script import HAND_TRIGGERS, ROUNDS, GameScript
from avatar.behaviour.sounds import Jingle, synthesise
from avatar.mirror.animation import SceneAnimator
from avatar.rig.pose import both_sides
from avatar.scene.editing import changed
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from hand_readings import a_hand, with_hands
from perception.names import EXPRESSIVE, Emotion, HandGesture
from perception.reading import Box, Head
from readings import a_face, a_reading

STEP = 0.05
MUSEUM, SCREEN = load_scene("installation"), Screen((540, 960))
SCRIPT, FACES = MUSEUM.game, {*EXPRESSIVE, "wink", "tongue", "nod"}


def resting(id, pitch=0.0, **shapes):
    face = a_face(id, Emotion.NEUTRAL, **{"jawOpen": 0.0} | shapes)
    return replace(face, head=Head(0, pitch, 0, (0, 0, -0.5)), box=Box(150 * id, 90, 80, 90))


class Room:
    """`frames` has all that was shown, and `texts` what the board said, each once."""

    def __init__(self, scene, seed=0):
        self.animator, self.frames, self.time = (
            SceneAnimator(scene, rng=random.Random(seed)),
            [],
            0.0,
        )

    def run(self, seconds, faces):
        for _ in range(round(seconds / STEP)):
            self.time += STEP
            reading = a_reading(*faces(), time=self.time)
            self.frames.append(self.animator.update(reading, None, self.time, SCREEN))
        return self.frames[-1]

    def copying(self, id, but=""):
        """Someone who does what the host does, as far as it can be seen."""
        frame = self.frames[-1] if self.frames else None
        if not (frame and frame.board and frame.board.time_left) or frame.board.text == but:
            return resting(id)
        host = frame.host.pose
        face = resting(id, host.pitch, **host.shapes)
        shown = [name for name, level in host.emotions.items() if level > 0.5]
        return replace(face, emotion=shown[0]) if shown else face

    @property
    def texts(self):
        boards = (frame.picture.board if frame.picture else frame.board for frame in self.frames)
        said = [board.text for board in boards if board]
        return [text for text, before in zip(said, [None, *said], strict=False) if text != before]


@pytest.fixture(scope="module")
def played():
    room = Room(MUSEUM)
    room.run(36, lambda: (resting(1), room.copying(2, but=SCRIPT.faces["fear"])))
    return room


def test_copying_the_host_wins_every_kind_of_round_for_the_team(played):
    assert {*SCRIPT.faces} == {*FACES, *HAND_TRIGGERS} == {*ROUNDS} - {"neutral"}
    board = played.frames[-1].picture.board
    assert dict(board.marks) == {name: name != "fear" for name in FACES}
    answers = [
        (SCRIPT.faces[name], SCRIPT.hit if won else SCRIPT.miss) for name, won in board.marks
    ]
    assert played.texts[:-1] == [SCRIPT.welcome, *(text for pair in answers for text in pair)]
    assert 750 < int(board.text.split()[2]) <= 800


@pytest.mark.parametrize("in_view", [True, False])
def test_a_team_whose_hands_are_out_of_the_picture_loses_one_round_for_that(in_view):
    hands = [replace(a_hand(face=1), gesture=HandGesture.NONE)] * in_view
    game = Game(changed(SCRIPT, seconds=1), list(SCRIPT.faces), random.Random(1), automatic=True)
    game.has_hands = True
    for step in range(1, 70):
        player = Player(0, 0, with_hands(*hands, faces=[resting(1)], time=step / 2))
        board = game.update([player], 0.5).board
    assert [won for _, won in board.marks] == [False] * SCRIPT.rounds
    assert (sum(name in HAND_TRIGGERS for name, _ in board.marks) == 1) != in_view


def test_each_step_has_its_sound_unless_the_scene_is_silent(played):
    verdicts = [Jingle.HIT if won else Jingle.MISS for _, won in played.frames[-1].picture.board[1]]
    rounds = [jingle for verdict in verdicts for jingle in (Jingle.ASK, verdict)]
    heard = [frame.jingle for frame in played.frames if frame.jingle]
    assert heard == [Jingle.START, *rounds, Jingle.RESULT]
    silent = Room(changed(MUSEUM, sounds=False))
    assert silent.run(6, lambda: [resting(1)]).board
    assert not any(frame.jingle for frame in silent.frames)


@pytest.mark.parametrize("jingle", Jingle)
def test_a_sound_is_in_tune_and_has_no_click(jingle):
    wave = synthesise(jingle) / 32768
    assert abs(wave[0]) + abs(wave[-1]) < 1e-3 < 0.2 < abs(wave).max() < 0.5
    assert abs(np.diff(wave)).max() < 0.1
    hertz = abs(np.fft.rfft(wave)).argmax() * 48_000 / len(wave)
    assert min(abs(12 * math.log2(hertz / 261.63) - note) for note in jingle.value[1:]) < 0.15


def test_the_picture_has_each_face_that_was_made_and_every_player(played):
    picture = played.frames[-1].picture
    idle, keen = (
        each.character
        for each in sorted(played.frames[-1].instances, key=lambda each: -each.placement.x)
    )
    assert sorted(each.character == keen for each in picture.instances) == [False] + [True] * 8
    assert idle != keen
    shapes = [each.pose.shapes for each in picture.instances]
    assert any(each["tongueOut"] > 0.8 for each in shapes)
    assert any(each["eyeBlinkRight"] > 0.8 > 0.1 > each["eyeBlinkLeft"] for each in shapes)
    assert not any(head_area(i.placement, SCREEN).overlap(picture.box) for i in picture.instances)


def test_players_keep_their_sides_in_the_picture_and_face_the_front():
    winner = replace(a_face(1), box=Box(100, 90, 80, 100), head=a_face().head._replace(yaw=50))
    other = replace(resting(2), box=Box(400, 90, 80, 100))
    room = Room(changed(MUSEUM, game=GameScript({"joy": "Smile"})))
    frame = room.run(8, lambda: (winner, other))
    playing, pictured = (
        [each.character for each in sorted(instances, key=lambda each: each.placement.x)]
        for instances in (frame.instances, frame.picture.instances)
    )
    assert pictured == playing
    assert 10 < max(abs(each.pose.yaw) for each in frame.picture.instances) < 20


def test_the_shipped_game_is_shuffled_and_a_table_without_the_key_keeps_its_order():
    def order(script, seed):
        board = Room(changed(MUSEUM, game=script), seed).run(2, lambda: [resting(1)]).board
        return tuple(name for name, _ in board.marks)

    assert len({order(SCRIPT, seed) for seed in range(4)}) == 4
    assert order(GameScript(SCRIPT.faces), 1) == tuple(SCRIPT.faces)[: len(FACES)]


def blink(age):
    return {"eyeBlinkLeft": float(age < 0.3), "eyeBlinkRight": float(0.1 < age < 0.35)}


def speech(seconds):
    return both_sides(
        jawOpen=seconds * 4 % 1 / 2, mouthLowerDown=seconds * 3 % 1, mouthFunnel=seconds * 5 % 1
    )


def wins(name, face_at):
    room = Room(Scene(game=GameScript({name: "Go"}, hit="Yes", miss="No")))
    room.run(10, lambda: [face_at(room.time)])
    return {"Yes": True, "No": False}[room.texts[2]]


@pytest.mark.parametrize(
    ("name", "won", "face_at"),
    [
        ("wink", True, lambda t: resting(1, eyeBlinkLeft=0.9 * (6 < t < 6.4), eyeBlinkRight=0.3)),
        # Blinks in which one lid leads, eyes that stay shut, and a smirk.
        ("wink", False, lambda t: resting(1, **blink(t % 1))),
        ("wink", False, lambda t: resting(1, eyeBlinkLeft=1.0, eyeBlinkRight=0.8)),
        ("wink", False, lambda t: resting(1, eyeBlinkLeft=0.4)),
        ("surprise", True, lambda t: a_face(1, Emotion.SURPRISE, jawOpen=0.6 * (t > 5))),
        ("surprise", False, lambda t: a_face(1, Emotion.SURPRISE, **speech(t))),
        ("tongue", True, lambda t: resting(1, tongueOut=0.45, jawOpen=0.25)),
        ("tongue", False, lambda t: resting(1, tongueOut=0.7, jawOpen=0.1)),
        ("tongue", False, lambda t: resting(1, tongueOut=0.6, mouthPucker=0.4, jawOpen=0.25)),
        ("tongue", False, lambda t: resting(1, tongueOut=0.7 * (t % 0.5 < 0.2), jawOpen=0.25)),
        ("nod", True, lambda t: resting(1, 6 * math.sin(t * 10))),
        # The bobbing of speech, a deep dip now and then, and a slow sway.
        ("nod", False, lambda t: resting(1, 3.5 * math.sin(t * 10))),
        ("nod", False, lambda t: resting(1, 14 * math.sin(t % 2 * 6) * (t % 2 < 0.52))),
        ("nod", False, lambda t: resting(1, 15 * math.sin(t * 1.5))),
    ],
)  # fmt: skip
def test_a_look_alike_wins_nothing(name, won, face_at):
    assert wins(name, face_at) == won


def test_a_frozen_reading_wins_nothing():
    room, reading = Room(Scene(game=GameScript({"joy": "Go"}, miss="No"))), a_reading(a_face(1))
    frames = [room.animator.update(reading, None, n * STEP, SCREEN) for n in range(200)]
    assert frames[-1].board.text == "No"


@pytest.mark.parametrize(("tracker", "left"), [("blobs", 1), ("wireframe", 8)])
def test_a_round_that_the_tracker_cannot_see_is_skipped(tracker, left, caplog):
    room = Room(changed(MUSEUM, tracking={"tracker": tracker}))
    assert len(room.run(2, lambda: [resting(1)]).board.marks) == left
    assert "tongue" in caplog.text


def test_every_row_can_be_judged_and_shown():
    for name in ROUNDS:
        judge = create_round(name)
        assert (judge.strength(a_reading(resting(1)), STEP) >= 1) == (name == "neutral")
        assert judge.demonstration(0.5).shapes


def test_a_slow_face_earns_less_and_the_score_is_in_the_scenes_digits():
    room = Room(Scene(game=GameScript({"joy": "ابتسم"}, result="{score} {x}", digits="٠١٢٣٤٥٦٧٨٩")))
    room.run(7.1, lambda: [a_face(1, Emotion.NEUTRAL)])
    score, rest = room.run(3, lambda: [a_face(1)]).picture.board.text.split()
    assert (score.isascii(), rest) == (False, "{x}")
    assert int(score) == pytest.approx(75, abs=2)


def test_the_next_visitor_starts_afresh_but_a_dropout_changes_nothing():
    room = Room(MUSEUM)
    asked = room.run(5.5, lambda: [resting(1)]).board.text
    room.run(0.5, list)
    assert room.run(0.1, lambda: [resting(1)]).board.text == asked != SCRIPT.welcome
    assert room.run(3.5, lambda: [resting(3)]).board.text == SCRIPT.welcome


def test_the_key_plays_one_game_that_waits_for_its_player_and_gives_the_portrait_back():
    room = Room(Scene(guest=True))
    assert not room.run(2, lambda: [resting(1)]).board
    room.animator.toggle_game()
    (player,), host = room.run(8, list).instances, room.frames[-1].host
    assert (room.texts, player.portrait, player.character, host.character) == (
        [SCRIPT.welcome],
        0,
        0,
        1,
    )
    assert room.run(28, lambda: [room.copying(2)]).picture
    frame = room.run(14, lambda: [resting(2)])
    assert (frame.board, frame.picture, [each.portrait for each in frame.instances]) == (
        None,
        None,
        [1],
    )


def test_the_key_ends_a_scenes_own_game_until_the_next_team():
    room = Room(MUSEUM)
    room.run(2, lambda: [resting(1)])
    room.animator.toggle_game()
    assert not room.run(5, lambda: [resting(1)]).board
    assert room.run(4, lambda: [resting(3)]).board


def test_an_empty_room_gets_the_attract_loop():
    room = Room(MUSEUM)
    room.run(12, list)
    assert tuple(dict.fromkeys(each.headline for each in room.frames)) == MUSEUM.attract.lines
    assert max(each.instances[0].pose.shapes.get("mouthSmileLeft", 0) for each in room.frames) > 0.5
    assert all(len(each.instances) == 1 for each in room.frames)
