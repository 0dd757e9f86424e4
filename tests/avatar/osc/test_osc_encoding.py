from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_bundle import OscBundle

from avatar.errors import UsageError
from avatar.osc.frame import OscFrame
from avatar.osc.packets import MessageTemplate, datagrams, message
from avatar.osc.profiles import PROFILES, parse_destination
from osc_frames import messages, packets, state
from perception import Event, EventKind, OwnExpression
from readings import ENTER, JOY, LEAVE, a_face, a_reading

SMILE = a_reading(a_face(), events=[ENTER, JOY])


def test_the_emotion_code_byte_for_byte():
    enter, joy, *_ = (each.dgram for each in messages("mien", SMILE))
    assert enter == b"/mien/enter\0,i\0\0\0\0\0\3"
    assert joy == b"/mien/emotion\0\0\0,iisf\0\0\0" + b"\0\0\0\3\0\0\0\1joy\0\x3f\x20\0\0"


def test_an_empty_room_byte_for_byte():
    assert packets("mien,groups=gaze", a_reading()) == [
        b"#bundle\0\0\0\0\0\0\0\0\1"
        b"\0\0\0\x14/mien/time\0\0,f\0\0\x3f\0\0\0"
        b"\0\0\0\x18/mien/size\0\0,ii\0\0\0\x02\x80\0\0\x01\x68"
        b"\0\0\0\x14/mien/faces\0,i\0\0\0\0\0\0"
        b"\0\0\0\x14/mien/main\0\0,i\0\0\xff\xff\xff\xff"
        b"\0\0\0\x18/mien/face/0/id\0,i\0\0\xff\xff\xff\xff"
        b"\0\0\0\x20/mien/face/0/present\0\0\0\0,i\0\0\0\0\0\0"
        b"\0\0\0\x20/mien/face/0/visible\0\0\0\0,i\0\0\0\0\0\0"
        b"\0\0\0\x20/mien/face/0/gaze\0\0\0,ff\0\0\0\0\0\0\0\0\0"
        b"\0\0\0\x14/mien/frame\0,i\0\0\0\0\0\1"
    ]


def test_tags_do_not_follow_the_type_of_the_value():
    assert message("/a", "ff", 0, np.float32(1)) == b"\0\0\0\x10/a\0\0,ff\0\0\0\0\0\x3f\x80\0\0"


@given(st.lists(st.tuples(st.text("ab", max_size=90), st.text("if", max_size=40)), max_size=30))
def test_a_template_gives_the_same_bytes_as_single_messages_in_runs_that_fit(fields):
    runs = MessageTemplate((f"/{name}", f"s{tags}", name) for name, tags in fields).fill(
        [n for _, tags in fields for n in range(len(tags))]
    )
    singly = [message(f"/{name}", f"s{tags}", name, *range(len(tags))) for name, tags in fields]
    assert b"".join(runs) == b"".join(singly)
    assert all(len(each) <= 1200 for each in datagrams(runs))
    assert sum(OscBundle(each).num_contents for each in datagrams(runs)) == len(fields)


def test_a_face_and_an_empty_slot_have_the_same_addresses():
    full = state("mien", a_reading(replace(a_face(), intensity=0.5)))
    rest = state("mien", a_reading())
    assert list(full) == list(rest)
    for name, there, gone in [
        ("box", [0.25, 0.25, 0.125, 0.5], [0] * 4),
        ("head", [10, -5, 2.5], [0] * 3),
        ("position", [0.125, 0, -0.5], [0] * 3),
        ("shape/mouthSmileLeft", [0.75], [0]),
        ("score/joy", [0.625], [0]),
        ("intensity", [0.5], [0]),
        ("present", [1], [0]),
        ("name", ["joy"], ["nobody"]),
        ("mouthName", ["smile"], ["nobody"]),
    ]:
        assert (full[f"/mien/face/0/{name}"], rest[f"/mien/face/0/{name}"]) == (there, gone)


def test_an_own_expression_has_its_code_and_an_ascii_address_that_returns_to_zero():
    own = OwnExpression("clin_d_œil", 9)
    face = replace(a_face(emotion=own), emotion_scores={own: 0.5})
    empty = replace(a_reading(), expressions=(own,))
    sent = state("mien", replace(empty, faces=(face,), events=(Event(JOY.kind, 3, 9, own),)))
    score = "/mien/face/0/score/clin_d_%C5%93il"
    assert (sent["/mien/emotion"], sent["/mien/expression"]) == ([3, 9, own, 0.5], [9, own])
    assert (sent["/mien/code"], sent[score], state("mien", empty)[score]) == ([9], [0.5], [0])


@pytest.mark.parametrize("profile", [*PROFILES, "mien,groups=all"])
@pytest.mark.parametrize("points", [0, 5, 113, 478])
def test_a_crowd_from_any_tracker_fits_in_small_flat_bundles(profile, points):
    faces = [replace(a_face(id), landmarks=a_face().landmarks[:points]) for id in range(8)]
    crowd = a_reading(*faces, events=[JOY])
    assert max(map(len, packets(profile, crowd))) <= 1200
    numbers = [v for each in messages(profile, crowd) for v in each.params if type(v) is float]
    assert len(numbers) > 50
    assert np.isfinite(numbers).all()


def seats(frames, most):
    frame, history = OscFrame(), []
    for time, (ids, news) in enumerate(frames):
        kinds = (Event(ENTER.kind if id > 0 else LEAVE.kind, abs(id), 0, "") for id in news)
        frame = frame.advance(a_reading(*map(a_face, ids), time=time / 30, events=kinds), most)
        history.append([slot.face.id for slot in frame.slots])
    return history


def test_a_face_keeps_its_slot_through_a_gap_until_it_leaves():
    frames = [([1, 2], [1, 2]), ([2], []), ([2, 3], []), ([3, 2, 1], []), ([2, 4], [-1])]
    assert seats(frames, 3) == [[1, 2], [1, 2], [1, 2, 3], [1, 2, 3], [4, 2, -1]]


def test_the_only_face_that_is_followed_is_always_in_the_first_slot():
    assert seats([([1], [1]), ([], []), ([2], [])], 1) == [[1], [1], [2]]


def test_a_gap_holds_the_last_values_but_not_for_ever():
    gap, long = (state("mien", SMILE, a_reading(time=time)) for time in (0.6, 5))
    told = ("/mien/faces", "/mien/code", "/mien/face/0/present", "/mien/face/0/visible")
    assert [gap[each] for each in told] == [[0], [1], [1], [0]]
    assert [long[each] for each in told] == [[0]] * 4


def test_a_face_that_enters_again_as_a_take_loops_leaves_first():
    again = OscFrame().advance(SMILE).advance(a_reading(a_face(), events=[ENTER]))
    assert [event.name for event in again.reading.events] == ["neutral", EventKind.LEAVE, "enter"]


@pytest.mark.parametrize(
    ("text", "spelled"),
    [
        ("mien", "mien@127.0.0.1:9400"),
        ("faceosc@:9000", "faceosc@127.0.0.1:9000"),
        ("faceosc", "faceosc@127.0.0.1:8338"),
        ("vmc@stage.local,shapes=both,names=vrm1", "vmc@stage.local:39539,names=vrm1,shapes=both"),
        ("mien@[::1]:9000,groups=head+shapes", "mien@[::1]:9000,groups=head+shapes"),
        (
            r"vrchat,parameters=C:\a, b@c\d.json",
            r"vrchat@127.0.0.1:9000,parameters=C:\a, b@c\d.json",
        ),
    ],
)
def test_destinations(text, spelled):
    assert str(parse_destination(text)) == spelled
    assert len({parse_destination(text), parse_destination(spelled)}) == 1


@pytest.mark.parametrize(
    "text",
    [
        *("", "osc", "mien@9000", "mien@a:0", "mien@a:70000", "mien@a:b", "mien,", "mien,shapes=a"),
        *("mien,groups=", "mien,groups=head,shapes", "vmc,shapes=all", "vrchat,prefix=a b"),
    ],
)
def test_bad_destinations(text):
    with pytest.raises(UsageError, match="--osc"):
        parse_destination(text)


@given(st.text("a1.:[]@ ²,=", max_size=10))
def test_any_destination_is_refused_or_survives_being_printed(address):
    with suppress(UsageError):
        destination = parse_destination(f"mien@{address}")
        assert 0 < destination.port < 65536
        assert parse_destination(str(destination)) == destination


def test_only_a_profile_that_reads_the_character_says_so():
    assert [name for name in PROFILES if parse_destination(name).uses_character] == ["vmc"]
