import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from pythonosc.osc_bundle import OscBundle
from scipy.spatial.transform import Rotation

from avatar.osc.control import ControlQueue
from avatar.osc.frame import OscFrame
from avatar.osc.packets import datagrams
from avatar.osc.profiles import parse_destination
from avatar.reading_filters import mirrored
from avatar.rig.geometry import normalised
from avatar.takes.jsonl import body_record, hand_record
from hand_readings import LEFT, RIGHT, UPRIGHT, VICTORY, WAVE, a_body, a_hand, held, with_hands
from osc_frames import messages, packets, state
from perception.names import HandGesture
from readings import ENTER, LEAVE, a_reading

ROOT = "/mien/face/0"
SIGNING = with_hands(a_hand(), a_hand(RIGHT, None), bodies=(a_body(),))


def stream(profile, readings, avatar=None):
    """The datagrams of each reading, and then of the final frame."""
    encode, frame = parse_destination(profile).encoder(avatar), OscFrame()
    for reading in readings:
        frame = frame.advance(reading, 8)
        yield datagrams(encode(frame))
    yield datagrams(encode(frame.cleared()))


def parsed(sent, ending):
    every = (each for datagram in sent for each in OscBundle(datagram))
    return [each.params for each in every if each.address.endswith(ending)]


def test_the_state_of_a_hand_a_body_and_a_hand_with_no_owner():
    sent = state("mien", SIGNING)
    assert sent["/mien/hands"] == [2]
    assert sent[f"{ROOT}/hand/left/curls"] == [0.5, 0, 0.125, 1, 0.75]
    assert sent[f"{ROOT}/hand/left/points"][-3:-1] == pytest.approx([150 / 640, 152.5 / 360])
    assert (sent[f"{ROOT}/hand/left/gesture"], sent[f"{ROOT}/hand/right/gesture"]) == ([5], [0])
    assert sent[f"{ROOT}/hand/right/rotation"] == [0, 0, 0, 1]
    assert sent[f"{ROOT}/body/elbow/right"] == [-0.25, -0.4375, 0]
    assert (sent["/mien/hand/0/side"], sent["/mien/hand/0/present"]) == (["right"], [1])
    gone = state("mien", SIGNING, with_hands(time=2))
    assert gone.keys() - {"/mien/gesture"} == sent.keys() - {"/mien/gesture"}
    assert gone[f"{ROOT}/hand/left/present"] == gone["/mien/hand/0/present"] == [0]


def test_mirroring_swaps_the_sides():
    sent = state("mien", mirrored(with_hands(a_hand(), bodies=(a_body(),), events=[VICTORY, WAVE])))
    assert (sent["/mien/gesture"], sent["/mien/wave"]) == ([3, 5, "victory", "right"], [3, "right"])
    assert sent[f"{ROOT}/hand/right/position"] == [-0.1875, -0.125, 0.125]
    assert sent[f"{ROOT}/body/lean"] == [-10, 0, 5]


def test_nothing_is_sent_of_hands_that_are_not_followed_or_not_wanted():
    plain = a_reading(UPRIGHT)
    assert not [each for each in state("mien", plain) if re.search("hand|body|bone", each)]
    assert packets("mien,groups=head", SIGNING) == packets("mien,groups=head", plain)
    assert not [each for each in messages("vmc", plain) if "Index" in str(each.params)]


def test_every_gesture_ends_once():
    up, ending = (
        with_hands(a_hand(), events=[ENTER, VICTORY]),
        VICTORY._replace(code=1, name="none"),
    )

    def gestures(*readings):
        return [[each[2] for each in parsed(d, "/mien/gesture")] for d in stream("mien", readings)]

    dropout = with_hands(time=0.6)
    ended = [["victory"], [], ["none"], []]
    assert gestures(up, dropout, with_hands(time=0.8, events=[ending])) == ended
    assert gestures(up, dropout, with_hands(time=1.1)) == ended
    assert gestures(up, dropout, with_hands(faces=(), time=0.7, events=[LEAVE])) == ended
    assert gestures(up, dropout) == ended[:3]


def test_another_mien_reads_back_eight_peoples_hands_from_small_datagrams():
    faces = [replace(UPRIGHT, id=id) for id in range(8)]
    hands = [
        a_hand(side, face.id, turn=(face.id, 0, 0)) for face in faces for side in (LEFT, RIGHT)
    ]
    hands.append(a_hand(RIGHT, None, HandGesture.FIST))
    bodies, waves = tuple(a_body(face.id) for face in faces), (WAVE, WAVE._replace(face=None))
    sent, final = stream("mien", [with_hands(*hands, faces=faces, bodies=bodies, events=waves)])
    assert max(map(len, sent)) <= 1200
    queue = ControlQueue()
    assert all(queue.put(each, "sender", 0) for each in sent)
    got = queue.reading(0)
    assert (queue.dropped, got.follows_hands, got.events[:2]) == (0, True, waves)
    assert list(map(hand_record, got.hands)) == list(map(hand_record, hands))
    assert list(map(body_record, got.bodies)) == list(map(body_record, bodies))
    assert [event.name for event in got.events[2:]] == [*["victory"] * 16, "fist"]
    assert all(queue.put(each, "sender", 0.1) for each in final)
    got = queue.reading(0.1)
    assert (got.hands, [event.name for event in got.events]) == ((), ["none"] * 17)


def test_a_sender_that_falls_silent_ends_its_gestures():
    queue = ControlQueue()
    for each in next(stream("mien", [SIGNING])):
        queue.put(each, "sender", 0)
    queue.reading(0)
    assert [(e.side, e.name) for e in queue.reading(2).events] == [(LEFT, "none"), (RIGHT, "none")]


def places(sent, digit="Index"):
    """The left arm's joints in Unity's axes, as a VMC receiver chains them."""
    bones = {name: rest for name, *rest in parsed(sent, "Bone/Pos")}
    arm = ["Shoulder", "UpperArm", "LowerArm", "Hand"]
    arm += [digit + part for part in ("Proximal", "Intermediate", "Distal")]
    place, turn, found = np.zeros(3), Rotation.identity(), {}
    for name in ("Hips", "Spine", "Chest", "UpperChest", *(f"Left{each}" for each in arm)):
        if bone := bones.get(name):
            place, turn = place + turn.apply(bone[:3]), turn * Rotation.from_quat(bone[3:])
            found[name.removeprefix("Left").removeprefix(digit)] = place
    return found


@pytest.mark.parametrize("folder", [None, "vrm0-godette"])
def test_vmc_raises_the_left_hand_with_its_fingers_and_thumb(data, folder):
    avatar = folder and next((data / "avatars" / folder).glob("*.vrm"))
    *_, sent, _ = stream("vmc", held(with_hands(a_hand(), bodies=(a_body(),))), avatar)
    index, little, thumb = (places(sent, digit) for digit in ("Index", "Little", "Thumb"))
    assert index["Hand"][0] < 0
    assert index["Hand"][1] > index["LowerArm"][1]
    assert normalised(index["Distal"] - index["Proximal"])[1] > 0.9
    assert normalised(little["Intermediate"] - little["Proximal"])[2] > 0.9
    # It is tucked in front of the palm.
    assert normalised(thumb["Distal"] - thumb["Proximal"])[2] > 0.4


def test_vmc_lowers_a_lost_hand_smoothly_and_ends_at_rest():
    readings = [with_hands(*[a_hand()] * (n < 15), time=n / 30) for n in range(50)]
    wrists = [places(sent)["Hand"] for sent in stream("vmc", readings)]
    rest = places(packets("vmc,shapes=arkit", a_reading(UPRIGHT)))["Hand"]
    assert wrists[14][1] > rest[1] + 0.3
    assert max(np.linalg.norm(a - b) for a, b in pairwise(wrists[14:])) < 0.08
    assert wrists[-2] == pytest.approx(rest, abs=1e-6)
    *_, final = stream("vmc", readings[:15])
    assert places(final)["Hand"] == pytest.approx(rest, abs=1e-6)


def test_vmc_leans_the_chest_and_leaves_the_arms_out_if_told():
    readings = held(with_hands(a_hand(), bodies=(a_body(lean=(0, 0, 12)),)))
    *_, sent, _ = stream("vmc,bones=spine", readings)
    bones = {name: rest for name, *rest in parsed(sent, "Bone/Pos")}
    assert len(bones) == 8
    crown = Rotation.from_quat(bones["UpperChest"][3:]).apply((0, 1, 0))
    assert crown[0] == pytest.approx(np.sin(np.radians(12)), abs=0.03)
