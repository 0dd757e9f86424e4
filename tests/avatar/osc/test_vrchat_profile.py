import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.errors import MienError
from avatar.osc.frame import OscFrame
from avatar.osc.profiles import parse_destination
from avatar.osc.vrchat import AvatarParameter, VrchatEncoder
from osc_frames import messages, packets, state
from readings import a_face, a_reading

ROOT = "/avatar/parameters/"


def avatar(folder, encoding="utf-8-sig", **types):
    """The destination for an avatar with these parameters, with `_` for `/`."""
    entries = [
        {"name": name, "input": {"address": ROOT + name.replace("_", "/"), "type": kind}}
        for name, kind in types.items()
    ]
    fields = {"id": "avtr_1", "parameters": [*entries, {"name": "Upright", "output": {}}]}
    (folder / "a.json").write_text(json.dumps(fields, indent=2), encoding, newline="\r\n")
    return f"vrchat,parameters={folder / 'a.json'}"


def test_the_eyes_byte_for_byte():
    sent = [each.dgram for each in messages("vrchat", a_reading(a_face(eyeBlinkLeft=1)))]
    assert sent[:2] == [
        b"/tracking/eye/EyesClosedAmount\0\0,f\0\0\x3f\0\0\0",
        b"/tracking/eye/CenterPitchYaw\0\0\0\0,ff\0\xc0\0\0\0\xc0\x80\0\0",
    ]
    assert sent[-1] == b"/avatar/parameters/LipTrackingActive\0\0\0\0,T\0\0"


def test_separate_eyes_take_the_place_of_their_mean():
    crossed = a_reading(a_face(eyeLookInLeft=0.5, eyeLookInRight=0.5, eyeLookDownRight=0.1))
    sent = state("vrchat,eyes=separate", crossed)
    assert sent["/tracking/eye/LeftRightPitchYaw"] == [-3.5, 11, -0.5, -19]
    assert "/tracking/eye/CenterPitchYaw" not in sent
    assert "/tracking/eye/LeftRightPitchYaw" not in state("vrchat", crossed)


@pytest.mark.parametrize(
    ("shapes", "name", "value"),
    [
        ({"jawOpen": 0.5}, "JawOpen", 0.5),
        ({"eyeBlinkLeft": 1}, "EyeLidLeft", 0),
        ({"eyeBlinkLeft": 1}, "EyeLidRight", 0.75),
        ({"eyeWideRight": 1}, "EyeLidRight", 1),
        ({"eyeLookOutLeft": 0.5}, "EyeLeftX", -0.5),
        ({"eyeLookInRight": 0.5}, "EyeRightX", -0.5),
        ({"eyeLookDownLeft": 0.5}, "EyeY", -0.25),
        ({"jawLeft": 0.5}, "JawX", -0.5),
        ({"mouthRight": 0.5}, "MouthX", 0.5),
        ({"mouthRollLower": 0.5}, "LipSuckLower", 0.5),
        ({"mouthSmileLeft": 1, "mouthFrownRight": 0.5}, "SmileFrown", 0.25),
        ({"mouthFrownLeft": 0.25, "mouthStretchLeft": 0.5}, "SmileSadLeft", -0.5),
        ({"browInnerUp": 1, "browDownLeft": 0.25}, "BrowExpressionLeft", 0.25),
    ],
)
def test_unified_expressions(shapes, name, value):
    assert state("vrchat,prefix=FT", a_reading(a_face(**shapes)))[f"{ROOT}FT/v2/{name}"] == [value]


def test_at_rest_the_eyes_are_open_and_tracking_is_off():
    moved = {name: value for name, value in state("vrchat", a_reading()).items() if any(value)}
    assert moved == {f"{ROOT}v2/EyeLid{side}": [0.75] for side in ("Left", "Right")}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8", "utf-16"])
def test_an_avatar_gets_only_its_own_parameters_byte_for_byte(tmp_path, encoding):
    bools = dict.fromkeys(("v2_JawX1", "v2_JawX2", "v2_JawXNegative", "v2_JawX3"), "Bool")
    floats = dict.fromkeys(("A_v2_EyeLidLeft", "v2_EyeY", "Hat", "v2_PupilDilation"), "Float")
    profile = avatar(tmp_path, encoding, v2_JawOpen="Int", **bools, **floats)
    assert packets(profile, a_reading(a_face(jawLeft=0.6))) == [
        b"#bundle\0\0\0\0\0\0\0\0\1"
        b"\0\0\0\x2c/avatar/parameters/A/v2/EyeLidLeft\0\0,f\0\0\x3f\x40\0\0"
        b"\0\0\0\x24/avatar/parameters/v2/EyeY\0\0,f\0\0\0\0\0\0"
        b"\0\0\0\x28/avatar/parameters/v2/JawXNegative\0\0,T\0\0"
        b"\0\0\0\x20/avatar/parameters/v2/JawX1\0,F\0\0"
        b"\0\0\0\x20/avatar/parameters/v2/JawX2\0,T\0\0"
    ]


@given(st.floats(-1, 1), st.integers(1, 5), st.booleans())
def test_packed_bits_unpack_to_the_step_below(value, count, signed):
    bits = [AvatarParameter(f"/{place}", "bit", "JawX", place) for place in range(count)]
    encode = VrchatEncoder(bits + [AvatarParameter("/-", "sign", "JawX")] * signed)
    face = a_face(jawRight=max(0, value), jawLeft=max(0, -value))
    sent = list(encode(OscFrame().advance(a_reading(face))))[-count:]
    steps = sum(each.endswith(b",T\0\0") << place for place, each in enumerate(sent))
    wanted = abs(value) if signed else max(0, value)
    assert steps <= wanted * 2**count <= steps + 1


def test_an_avatar_with_no_face_parameters_keeps_its_eyes_and_is_told(tmp_path, caplog):
    assert len(state(avatar(tmp_path, Hat="Bool"), a_reading(a_face()))) == 2
    assert "only its eyes" in caplog.text


@pytest.mark.parametrize(
    "text",
    ["", "[", "[]", '{"parameters": [3]}', "[" * 9999, " " * 5_000_000],
    ids=["empty", "cut", "list", "type", "deep", "large"],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(MienError, match=r"a\.json: "):
        parse_destination(f"vrchat,parameters={tmp_path / 'a.json'}").encoder()
