import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from avatar.rig.geometry import euler_matrix
from osc_frames import messages
from perception.names import Emotion
from perception.quaternions import quaternion
from perception.reading import Gaze, Head
from readings import ENTER, LEAVE, a_face, a_reading

SPINE = ("Hips", "Spine", "Chest", "UpperChest", "Neck", "Head")


def named(address, *readings, profile="vmc", avatar=None):
    sent = messages(profile, *readings, avatar=avatar)
    return {each.params[0]: each.params[1:] for each in sent if each.address.endswith(address)}


def blends(*readings, **options):
    return {name: weight for name, (weight,) in named("Blend/Val", *readings, **options).items()}


def chained(bones, chain):
    """The last bone's place and rotation, as a receiver works them out."""
    place, turn = np.zeros(3), Rotation.identity()
    for bone in (bones[name] for name in chain if name in bones):
        place, turn = place + turn.apply(bone[:3]), turn * Rotation.from_quat(bone[3:])
    return place, turn


def posed(*angles, gaze=(0, 0)):
    return a_reading(replace(a_face(), head=Head(*angles, (0, 0, -1)), gaze=Gaze(*gaze)))


def test_a_frame_byte_for_byte_in_the_samples_order():
    sent = [each.dgram for each in messages("vmc,shapes=arkit", a_reading(a_face(jawOpen=0.5)))]
    identity = bytes(12) + b"\x3f\x80\0\0"
    assert sent[0] == b"/VMC/Ext/Root/Pos\0\0\0,sfffffff\0\0\0root\0\0\0\0" + bytes(12) + identity
    assert sent[1] == (
        b"/VMC/Ext/Bone/Pos\0\0\0,sfffffff\0\0\0Hips\0\0\0\0\0\0\0\0\x3f\x66\x66\x66\0\0\0\0"
        + identity
    )
    assert sent[-55 + 17] == b"/VMC/Ext/Blend/Val\0\0,sf\0JawOpen\0\x3f\0\0\0"
    assert sent[-3:] == [
        b"/VMC/Ext/Blend/Apply\0\0\0\0,\0\0\0",
        b"/VMC/Ext/OK\0,iiii\0\0\0\0\0\0\1\0\0\0\3\0\0\0\0\0\0\0\1",
        b"/VMC/Ext/T\0\0,f\0\0\x3f\0\0\0",
    ]


def test_turns_are_in_unitys_axes_where_x_is_the_avatars_right():
    def points(reading, direction, *last):
        return chained(named("Bone/Pos", reading), SPINE + last)[1].apply(direction)

    half = pytest.approx(0.5, abs=1e-5)
    assert -points(posed(30, 0, 0), (0, 0, 1))[0] == half
    assert -points(posed(0, 30, 0), (0, 0, 1))[1] == half
    assert points(posed(0, 0, 30), (0, 1, 0))[0] == half
    assert (points(posed(0, 0, 0, gaze=(20, 20)), (0, 0, 1), "LeftEye")[:2] < -0.05).all()


def test_each_eye_bone_has_its_own_gaze():
    face = replace(a_face(eyeLookInLeft=0.6, eyeLookInRight=0.6), gaze=Gaze(0, 0))
    bones = named("Bone/Pos", a_reading(face))
    left, right = (chained(bones, [eye])[1].apply((0, 0, 1))[0] for eye in ("LeftEye", "RightEye"))
    assert left == pytest.approx(-right)
    assert left > 0.05


def test_the_average_figure_stands_with_its_arms_down():
    bones = named("Bone/Pos", a_reading())
    assert 1.3 < chained(bones, SPINE)[0][1] < 1.6
    arm = (*SPINE[:4], "LeftShoulder", "LeftUpperArm", "LeftLowerArm", "LeftHand")
    x, y, _ = chained(bones, arm)[0]
    assert -0.3 < x < -0.1
    assert y < 1
    spine = named("Bone/Pos", a_reading(), profile="vmc,bones=spine")
    assert spine.keys() == {*SPINE, "LeftEye", "RightEye"}


@pytest.mark.parametrize("folder", ["vrm0-godette", "vrm0-catbot", "vrm1-human-male"])
def test_a_vrm_gets_its_own_offsets_and_its_head_turns_as_the_persons(data, folder):
    path = next((data / "avatars" / folder).glob("*.vrm"))
    content = path.read_bytes()
    gltf = json.loads(content[20 : 20 + int.from_bytes(content[12:16], "little")])
    if old := gltf["extensions"].get("VRM"):
        nodes = {each["bone"]: each["node"] for each in old["humanoid"]["humanBones"]}
    else:
        bones = gltf["extensions"]["VRMC_vrm"]["humanoid"]["humanBones"]
        nodes = {name: each["node"] for name, each in bones.items()}
    rest, turned = (named("Bone/Pos", each, avatar=path) for each in (a_reading(), posed(30, 0, 0)))
    assert len(rest) == len(nodes)
    for name in (name for name in (*SPINE, "LeftFoot") if name in rest):
        node = gltf["nodes"][nodes[name[0].lower() + name[1:]]]
        (x, y, z), (i, j, k, w) = node["translation"], node.get("rotation", (0, 0, 0, 1))
        assert rest[name][:3] == pytest.approx([x, y, -z] if old else [-x, y, z], abs=1e-5)
        alike = np.dot(rest[name][3:], (i, j, -k, -w) if old else (i, -j, -k, w))
        assert abs(alike) == pytest.approx(1, abs=1e-5)
    change = chained(turned, SPINE)[1] * chained(rest, SPINE)[1].inv()
    assert change.as_rotvec(degrees=True) == pytest.approx([0, -30, 0], abs=0.1)


def test_presets_play_emotions_vowels_and_winks_under_either_versions_names():
    angry = a_reading(
        a_face(emotion=Emotion.ANGER, jawOpen=0.8, eyeBlinkLeft=1, browDownLeft=1, browDownRight=1)
    )
    old = blends(angry, profile="vmc,shapes=presets")
    assert {name for name, weight in old.items() if weight > 0.5} == {"Angry", "A", "Blink_L"}
    new = blends(angry, profile="vmc,shapes=presets,names=vrm1")
    assert {name for name, weight in new.items() if weight > 0.5} == {"angry", "aa", "blinkLeft"}
    assert blends(angry).keys() == old.keys() | blends(angry, profile="vmc,shapes=arkit").keys()


def test_an_emotion_fades_in_and_all_is_zero_after_a_leave():
    calm = a_reading(a_face(emotion=Emotion.NEUTRAL), time=0, events=[ENTER])
    smiles = [a_reading(a_face(), time=n / 10) for n in (1, 2, 3)]
    assert 0 < blends(calm, smiles[0])["Joy"] < blends(calm, *smiles)["Joy"] == 0.75 / 2
    broad = a_reading(a_face(mouthSmileLeft=1, mouthSmileRight=1), time=0.4)
    assert blends(calm, *smiles, broad)["Joy"] == 0.625 / 0.8
    assert not any(blends(calm, *smiles, a_reading(events=[LEAVE])).values())


@given(st.tuples(*[st.floats(-180, 180)] * 3))
def test_any_rotation_survives_becoming_a_quaternion(angles):
    turn = euler_matrix(*angles)
    assert Rotation.from_quat(quaternion(turn)).as_matrix() == pytest.approx(turn, abs=1e-5)
