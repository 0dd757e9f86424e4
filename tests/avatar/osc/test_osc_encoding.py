from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_bundle import OscBundle
from pythonosc.osc_message import OscMessage

from avatar.errors import UsageError
from avatar.osc import mien
from avatar.osc.profiles import parse_destination
from avatar.osc.slots import seated
from avatar.osc.wire import datagrams, message
from readings import ENTER, JOY, a_face, a_reading


def test_the_emotion_code_byte_for_byte():
    face = a_face()
    enter, joy, *_ = mien.encode(a_reading(face, events=[ENTER, JOY]), (face,))
    assert enter == b"/mien/enter\0,i\0\0\0\0\0\3"
    assert joy == b"/mien/emotion\0\0\0,iisf\0\0\0" + b"\0\0\0\3\0\0\0\1joy\0\x3f\x20\0\0"


def test_an_empty_room_byte_for_byte():
    assert datagrams(mien.encode(a_reading(), ())) == [
        b"#bundle\0\0\0\0\0\0\0\0\1"
        b"\0\0\0\x14/mien/time\0\0,f\0\0\x3f\0\0\0"
        b"\0\0\0\x14/mien/faces\0,i\0\0\0\0\0\0"
        b"\0\0\0\x14/mien/code\0\0,i\0\0\0\0\0\0"
    ]


def test_tags_do_not_follow_the_type_of_the_value():
    assert message("/a", "ff", 0, np.float32(1)) == b"/a\0\0,ff\0\0\0\0\0\x3f\x80\0\0"


def test_a_face_and_an_empty_slot_have_the_same_addresses():
    face = a_face()
    full, rest = (
        {m.address: m.params for m in map(OscMessage, mien.encode(a_reading(), (each,)))}
        for each in (face, None)
    )
    assert full.keys() == rest.keys()
    assert full["/mien/face/0/box"] == [0.25, 0.25, 0.125, 0.5]
    assert full["/mien/face/0/head"] == [10, -5, 2.5]
    assert full["/mien/face/0/shape/mouthSmileLeft"] == [0.75]
    assert rest["/mien/face/0/shape/mouthSmileLeft"] == rest["/mien/face/0/code"] == [0]


def test_a_crowd_fits_in_small_flat_bundles_in_order():
    faces = tuple(a_face(id) for id in range(8))
    messages = list(mien.encode(a_reading(*faces, events=[JOY]), faces))
    packed = datagrams(messages)
    assert max(map(len, packed)) <= 1200
    assert [each.dgram for datagram in packed for each in OscBundle(datagram)] == messages


def test_a_face_keeps_its_slot_as_others_come_and_go():
    slots, history = (), []
    for ids in ([1, 2], [2], [2, 3, 4], []):
        slots = seated(slots, [a_face(id) for id in ids])
        history.append([face and face.id for face in slots])
    assert history == [[1, 2], [None, 2], [3, 2, 4], [None, None, None]]


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("mien", "127.0.0.1", 9400),
        ("mien@:9000", "127.0.0.1", 9000),
        ("mien@stage.local", "stage.local", 9400),
        ("mien@10.0.0.2:7", "10.0.0.2", 7),
        ("mien@[::1]:9000", "::1", 9000),
    ],
)
def test_destinations(text, host, port):
    assert parse_destination(text) == ("mien", host, port)


@pytest.mark.parametrize("text", ["", "osc", "mien@9000", "mien@a:0", "mien@a:70000", "mien@a:b"])
def test_bad_destinations(text):
    with pytest.raises(UsageError, match="--osc"):
        parse_destination(text)


@given(st.text("a1.:[]@ ²", max_size=10))
def test_any_destination_is_refused_or_survives_being_printed(address):
    with suppress(UsageError):
        destination = parse_destination(f"mien@{address}")
        assert 0 < destination.port < 65536
        assert parse_destination(str(destination)) == destination
