import math
import socket
import threading
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pythonosc.osc_message_builder import build_msg

from avatar.errors import MienError, UsageError
from avatar.osc.commands import Say, SetCharacter, SetEmotion, SetScene, TakeNeutral
from avatar.osc.control import MAX_QUEUED_COMMANDS, ControlPort, ControlQueue, parse_listen
from avatar.osc.packets import datagrams, message, parse_packet
from avatar.osc.profiles import parse_destination
from avatar.osc.sender import OscSender
from avatar.takes.jsonl import decode_line, encode_line
from osc_frames import packets
from perception import Event, EventKind, OwnExpression
from programs import wait_for
from readings import ENTER, JOY, LEAVE, a_face, a_reading

GRIN = Event(EventKind.MOUTH, 3, 2, "smile")
SMILE = a_reading(a_face(), events=[ENTER, JOY, GRIN])
NOD = Event(EventKind.NOD, 3, 0, "nod")


def control(name, *values):
    return build_msg(f"/mien/control/{name}", list(values)).dgram


def given_all(sent, now=0.0, queue=None, sender="a"):
    queue = queue or ControlQueue()
    for datagram in sent:
        queue.put(datagram, sender, now)
    return queue


@pytest.mark.parametrize(
    ("sent", "command"),
    [
        (("emotion", 1), SetEmotion(1)),
        (("emotion", 4.0), SetEmotion(4)),
        (("emotion", "Fear"), SetEmotion(6)),
        (("emotion", "0"), SetEmotion(0)),
        (("say", "It", "is", 3.0, "o'clock,\nAnaïs"), Say("It is 3 o'clock, Anaïs")),
        (("character", "maxine"), SetCharacter("maxine")),
        (("scene", "hall", 2.0), SetScene("hall 2")),
        (("neutral",), TakeNeutral()),
        (("neutral", True), TakeNeutral()),
    ],
)
def test_commands_as_the_art_tools_send_them(sent, command):
    (got,) = given_all([control(*sent)]).commands()
    assert (type(got), got) == (type(command), command)


@pytest.mark.parametrize(
    "sent",
    [
        *(("emotion", each) for each in (1.5, -1, math.nan, math.inf, "glee", b"blob")),
        *(("character", each) for each in ("../a", "/a/b", "C:a", r"a\b", "~", "", "a" * 65)),
        *[("emotion",), ("scene", ".."), ("say", "a" * 501), ("say", "\x1b[2J"), ("quit",)],
    ],
    ids=lambda sent: ascii(sent)[:30],
)
def test_what_is_no_command_is_counted(sent):
    queue = given_all([control(*sent)])
    assert (queue.commands(), queue.dropped) == ([], 1)


def test_a_held_control_and_a_released_button_do_nothing_more():
    queue = ControlQueue()
    for frame in range(120):
        given_all([control("emotion", 1.0), control("neutral", 0.0)], frame / 60, queue)
    assert (queue.commands(), queue.dropped) == ([SetEmotion(1)], 0)
    assert given_all([control("emotion", 1.0)], 3, queue).commands() == [SetEmotion(1)]


def test_a_flood_is_counted_mostly_unread_and_then_forgotten():
    queue, lines = ControlQueue(), [control("say", str(n)) for n in range(100)] * 200
    read = sum(queue.put(each, "a", n / 1e6) for n, each in enumerate(lines))
    assert read < len(lines) / 4
    assert (len(queue.commands()), queue.dropped) == (
        MAX_QUEUED_COMMANDS,
        len(lines) - MAX_QUEUED_COMMANDS,
    )
    assert given_all([control("say", "calm")], 1, queue).commands() == [Say("calm")]


def test_bundles_are_opened_but_not_without_end():
    packet = control("neutral")
    for depth in range(1, 9):
        packet = b"#bundle\0" + bytes(8) + len(packet).to_bytes(4) + packet
        assert len(given_all([packet]).commands()) == (depth <= 4)


GOOD = [*packets("mien", SMILE), *(control(each, "a", 1) for each in ("say", "scene", "character"))]
EDITS = st.lists(st.tuples(st.integers(0, 6), st.integers(0, 1200), st.binary(max_size=4)))


@given(EDITS, st.binary(max_size=64), st.integers(0, 1200))
def test_any_damage_is_dropped_or_gives_plain_names_and_a_sound_reading(edits, noise, cut):
    sent = list(map(bytearray, GOOD))
    for which, place, new in edits:
        datagram = sent[which % len(sent)]
        start = place % (len(datagram) - 4)
        datagram[start : start + len(new)] = new
    queue = given_all(
        [noise, GOOD[0][:cut], *map(bytes, sent), *datagrams([message("/mien/frame", "i", 1)])]
    )
    for command in queue.commands():
        assert not (isinstance(command, SetCharacter | SetScene) and set(command.name) & set("/\\"))
    reading = queue.reading(0.0)
    assert len(decode_line(encode_line(reading).decode()).reading.faces) == len(reading.faces)
    with suppress(ValueError):
        parse_packet(noise)
        return
    assert queue.dropped


def test_another_miens_reading_comes_back_whole():
    own = OwnExpression("œil", 9)
    main = replace(a_face(5, own), intensity=0.5)
    main = replace(main, emotion_scores=main.emotion_scores | {own: 0.25})
    before = replace(a_reading(a_face(), time=0), expressions=(own,))
    sent = replace(before, faces=(main, a_face()), events=(NOD,))
    queue = given_all(packets("mien,groups=all", before, sent))
    reading = queue.reading(0.0)
    assert (encode_line(reading), queue.dropped) == (encode_line(sent), 0)
    assert reading.faces[0].landmarks == pytest.approx(main.landmarks, abs=1e-3)


@pytest.mark.parametrize("value", [math.nan, math.inf, -0.1, 7])
def test_a_wild_value_is_refused_and_the_last_good_one_stays(value):
    wild = [
        message("/mien/face/0/shape/mouthSmileLeft", "f", value),
        message("/mien/frame", "i", 2),
    ]
    queue = given_all([*packets("mien", SMILE), *datagrams(wild)])
    assert (queue.reading(0.0).faces[0].blendshapes["mouthSmileLeft"], queue.dropped) == (0.75, 1)


def test_only_the_newest_frame_is_given_but_every_event():
    later = a_reading(a_face(jawOpen=0.5), events=[NOD])
    queue = given_all(packets("mien", SMILE) + packets("mien", SMILE, later))
    reading = queue.reading(0.0)
    assert (reading.events, reading.faces[0].blendshapes["jawOpen"]) == ((*SMILE.events, NOD), 0.5)
    assert queue.reading(0.1) is None


def test_a_late_listener_hears_who_is_there_and_silence_makes_them_leave():
    queue, frame = ControlQueue(), packets("mien", a_reading(a_face()))
    for now in (0, 0.3, 0.6):
        given_all(frame, now, queue)
    assert [event.name for event in queue.reading(0.6).events] == ["enter", "joy", "smile"]
    gone, still_gone = queue.reading(1.7), queue.reading(1.8)
    assert (gone.faces, gone.events, still_gone.events) == ((), (LEAVE,), ())


def test_a_second_tracker_is_ignored_until_the_first_stops():
    queue, other = given_all(packets("mien", SMILE)), packets("mien", a_reading(a_face(8)))
    assert given_all(other, 0.5, queue, "b").reading(0.5).faces[0].id == 3
    reading = given_all(other, 1.5, queue, "b").reading(1.5)
    assert (reading.faces[0].id, reading.events) == (8, (LEAVE,))


def test_a_real_port_takes_commands_and_faces():
    stop = threading.Event()
    with closing(ControlPort("127.0.0.1", 0)) as port:
        with pytest.raises(MienError, match="cannot listen"):
            ControlPort("127.0.0.1", port.port)
        readings = port.readings(stop)
        assert (port.poll(), next(readings).faces) == ([], ())
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as tool:
            for datagram in (b"", bytes(60_000), control("say", "hello")):
                with suppress(OSError):
                    tool.sendto(datagram, ("127.0.0.1", port.port))
        assert wait_for(port.poll) == [Say("hello")]
        assert port.dropped
        with closing(OscSender(parse_destination(f"mien@:{port.port}"))) as sender:
            sender.write(SMILE)
            assert wait_for(lambda: next(readings).events)[:3] == SMILE.events
        stop.set()
        assert list(readings) == []


def test_it_listens_on_loopback_unless_told_otherwise():
    texts = ("9000", ":9000", "", "0.0.0.0", "[::1]:7")
    assert list(map(parse_listen, texts)) == [
        *[("127.0.0.1", 9000)] * 2,
        *[("127.0.0.1", 9401), ("0.0.0.0", 9401), ("::1", 7)],
    ]
    for text in ("0", "70000", "a:b", "0:9000"):
        with pytest.raises(UsageError, match="--listen"):
            parse_listen(text)
