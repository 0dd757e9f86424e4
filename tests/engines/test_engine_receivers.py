"""What Godot's receiver and Unity's must both do with Mien's own bytes."""

import math
import random
from dataclasses import replace

import pytest
from pythonosc.osc_message_builder import OscMessageBuilder

from perception.names import Emotion, EventKind, Mouth, OwnExpression
from perception.reading import Event
from readings import ENTER, JOY, LEAVE, a_face, a_reading

RESTING = replace(a_face(emotion=Emotion.NEUTRAL), mouth=Mouth.NEUTRAL)
ARRIVAL = [
    ["stream_started"],
    ["face_entered", 3],
    ["emotion_changed", 3, 1, "joy"],
    ["mouth_changed", 3, 2, "smile"],
]
DEPARTURE = [["emotion_changed", 3, 7, "neutral"], ["face_left", 3]]


def foreign(address, *values):
    """A message from another program."""
    builder = OscMessageBuilder(address)
    for value in values:
        builder.add_arg(value)
    return builder.build().dgram


def test_each_event_is_signalled_once(game, wire):
    seen = game.frame(wire(a_reading(a_face(), events=[ENTER, JOY])))
    assert seen["events"] == ARRIVAL
    assert "joy" in seen["caption"]
    assert game.frame(wire(a_reading(a_face())))["events"] == []

    gestures = [Event(kind, 3, 0, kind) for kind in (EventKind.NOD, EventKind.SHAKE)]
    seen = game.frame(wire(a_reading(a_face(), events=gestures)))
    assert seen["events"] == [["nodded", 3], ["shook_head", 3]]

    seen = game.frame(wire(a_reading(events=[LEAVE])))
    assert (seen["events"], seen["face"]["id"]) == (DEPARTURE, -1)
    assert "Nobody" in seen["caption"]
    assert game.log == []


def test_the_state_makes_up_for_lost_events(game, wire):
    wire(a_reading(a_face(), events=[ENTER, JOY]))
    frames = [game.frame(wire(a_reading(a_face())), 0.3) for _ in range(4)]
    assert [event for frame in frames for event in frame["events"]] == ARRIVAL

    wire(a_reading(events=[LEAVE]))
    frames = [game.frame(wire(a_reading()), 0.8) for _ in range(3)]
    assert [event for frame in frames for event in frame["events"]] == DEPARTURE


def test_a_face_seen_for_one_frame_never_enters(game, wire):
    frames = [game.frame(wire(a_reading(a_face())))]
    frames += [game.frame(wire(a_reading()), 0.8) for _ in range(3)]
    assert [event for frame in frames for event in frame["events"]] == [["stream_started"]]


def test_an_own_expression_comes_with_its_name_and_score(game, wire):
    pout = OwnExpression("mohín", 9)
    face = replace(RESTING, emotion=pout, emotion_scores=RESTING.emotion_scores | {pout: 0.5})
    seen = game.frame(wire(replace(a_reading(face, events=[ENTER]), expressions=(pout,))))
    assert seen["events"][-1] == ["emotion_changed", 3, 9, "mohín"]
    assert (seen["face"]["emotion"], seen["face"]["scores"]["mohín"]) == ("mohín", 0.5)


def test_places_are_in_the_engines_own_axes(game, wire):
    face = game.frame(wire(a_reading(a_face())))["face"]
    assert face["box"] == [0.25, 0.25, 0.125, 0.5]
    # To the right of a camera and in front of it; the eyes look up and to the person's left.
    right_handed = game.AXES[0, 0] > 0
    assert face["position"] == [0.125, 0, -0.5 if right_handed else 0.5]
    assert face["gaze"] == ([4, -2] if right_handed else [-2, -4])


def test_a_driver_follows_its_own_slot(game, wire):
    game.ask("follow", 1)
    seen = game.frame(wire(a_reading(a_face(3, jawOpen=0.25), a_face(4, jawOpen=0.75))), 0.9)
    assert (seen["face"]["id"], seen["shapes"]["skin/jawOpen"]) == (4, pytest.approx(0.75))


def test_a_game_that_has_stalled_shows_the_newest_frame(game, wire):
    backlog = [each for n in range(101) for each in wire(a_reading(a_face(jawOpen=n / 200)))]
    seen = game.frame(backlog, 3.4)
    assert seen["shapes"]["skin/jawOpen"] == pytest.approx(0.5)
    assert seen["live"]


def test_silence_eases_the_face_to_rest_though_the_heartbeat_goes_on(game, wire):
    arrival = wire(a_reading(a_face(), events=[ENTER, JOY]))
    game.frame(arrival, 0.9)
    frames = [game.frame([foreign("/mien/heartbeat", n)], 0.15) for n in range(24)]
    events = [event for frame in frames for event in frame["events"]]
    assert events == [*DEPARTURE, ["stream_stopped"]]

    smiles = [frame["shapes"]["skin/mouthSmileLeft"] for frame in frames]
    assert smiles[5] == pytest.approx(0.75)
    assert 0.3 < smiles[6] < 0.6
    assert max(frames[-1]["shapes"].values()) < 1e-3
    assert frames[-1]["head"][2] == pytest.approx([0, 0, 1], abs=1e-3)
    assert game.frame(arrival)["events"] == ARRIVAL


def test_wrong_messages_change_nothing(game, wire):
    good = wire(a_reading(a_face(jawOpen=0.5), events=[ENTER, JOY]))
    before = game.frame(good, 0.9)
    jaw = "/mien/face/0/shape/jawOpen"
    wrong = [
        *(foreign(jaw, value) for value in (1, "wide", math.nan, math.inf, b"blob", True)),
        *(foreign(f"/mien/face/{slot}/id", 9) for slot in ("8", "-1", "", "00", "99999999999")),
        *(foreign(address, 9) for address in ("/", "/mien", "/mien/face", "/x/mien/enter")),
        b"\0",
        foreign(jaw),
        foreign(jaw, 0.1, 0.2),
        foreign(jaw, 0.1)[:-1],
        foreign("/mien/face/0/head", 1.0, 2.0),
        foreign("/mien/emotion", 3),
        foreign("/mien/leave", 77),
        good[0][:16] + b"\xff\xff\xff\xff" + foreign(jaw, 0.1),
        good[0][:16] + bytes(400),
    ]
    after = game.frame(wrong, 0.01)
    assert after["events"] == game.log == []
    assert after["face"] == before["face"]
    assert after["shapes"] == pytest.approx(before["shapes"])


def test_damaged_datagrams_are_survived(game, wire):
    chance = random.Random(0)
    good = wire(a_reading(a_face(jawOpen=0.5), events=[ENTER, JOY]))

    def damaged():
        datagram = bytearray(chance.choice(good))
        for _ in range(chance.choice((1, 4, 40))):
            datagram[chance.randrange(len(datagram))] = chance.choice((0, 47, 127, 255, 49))
        return bytes(datagram[: chance.choice((None, chance.randint(1, len(datagram))))])

    for _ in range(6):
        seen = game.frame([damaged() for _ in range(100)])
        assert all(0 <= weight <= 1 for weight in seen["shapes"].values())
    game.frame(seconds=5)
    seen = game.frame(good, 0.9)
    assert seen["events"] == ARRIVAL
    assert seen["shapes"]["skin/jawOpen"] == pytest.approx(0.5)
    assert (game.AXES @ seen["head"])[0, 2] == pytest.approx(math.sin(math.radians(10)), abs=0.01)
    # Godot remarks on text that is not UTF-8.
    assert [line for line in game.log if "Unicode" not in line] == []
