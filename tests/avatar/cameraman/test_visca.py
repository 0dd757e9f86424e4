import select
import socket
import sys
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.cameraman.ptz import DEFAULT_CALIBRATION, ViscaPtz
from avatar.cameraman.timing import clock
from avatar.cameraman.visca import messages
from avatar.cameraman.visca.link import MOVE_TIMEOUT, STOP, ViscaLink
from avatar.cameraman.visca.messages import ReplyKind, ViscaReply
from avatar.cameraman.visca.transport import (
    DEFAULT_PORTS,
    ViscaAddress,
    open_transport,
    parse_visca_address,
)
from avatar.errors import MienError
from benchmarks.ptz_simulator import MODELS, Simulator
from programs import wait_for

hexed = bytes.fromhex


@pytest.mark.parametrize(
    ("packet", "expected"),
    [
        (messages.drive(5, 0), "81 01 06 01 05 01 02 03 FF"),
        (messages.drive(-24, 20), "81 01 06 01 18 14 01 01 FF"),
        (messages.drive(0, -3), "81 01 06 01 01 03 03 02 FF"),
        (messages.drive(0, 0), "81 01 06 01 01 01 03 03 FF"),
        (messages.zoom(1), "81 01 04 07 20 FF"),
        (messages.zoom(-8), "81 01 04 07 37 FF"),
        (messages.zoom(0), "81 01 04 07 00 FF"),
    ],
)
def test_commands_are_as_in_the_manuals(packet, expected):
    assert packet == hexed(expected)


@pytest.mark.parametrize(
    ("packet", "expected"),
    [
        ("90 41 FF", ViscaReply(ReplyKind.ACK)),
        ("90 52 FF", ViscaReply(ReplyKind.COMPLETION)),
        ("90 60 03 FF", ViscaReply(ReplyKind.ERROR)),
        ("90 50 04 00 00 00 FF", ViscaReply(ReplyKind.ZOOM, (0x4000,))),
        ("90 50 0F 06 07 00 00 05 01 00 FF", ViscaReply(ReplyKind.PAN_TILT, (-2448, 1296))),
        ("90 50 0F 06 03 05 09 00 00 00 01 FF", ViscaReply(ReplyKind.PAN_TILT, (-40103, 1))),
        ("90 50 00 09 0C 0A 07 0F 0E 04 05 0B FF", ViscaReply(ReplyKind.PAN_TILT, (40103, -7077))),
        ("90 50 00 00 00 00 00 00 0B 03 0B 00 FF", ViscaReply(ReplyKind.PAN_TILT, (0, 46000))),
        ("90 50 02 FF", None),
        ("90 50 10 00 00 00 FF", None),
        ("81 01 04 07 00 FF", None),
    ],
)
def test_replies_are_read(packet, expected):
    assert messages.parse(hexed(packet)) == expected


@given(st.binary(max_size=14))
def test_no_reply_breaks_the_parser(body):
    reply = messages.parse(b"\x90" + body + b"\xff")
    assert reply is None or len(reply.values) == {ReplyKind.ZOOM: 1, ReplyKind.PAN_TILT: 2}.get(
        reply.kind, 0
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cam.local", "sony://cam.local:52381"),
        ("UDP://cam/", "udp://cam:1259"),
        ("cam:5678", "tcp://cam:5678"),
        ("tcp://[::1]:9", "tcp://[::1]:9"),
    ],
)
def test_an_address_is_filled_in(text, expected):
    assert str(parse_visca_address(text)) == expected


@pytest.mark.parametrize("text", ["", "tcp://", "rtsp://cam", "cam:0", "me:pw@cam", "a..b", "a b"])
def test_a_wrong_address_is_refused(text):
    with pytest.raises(ValueError):
        parse_visca_address(text)


@pytest.fixture
def listener():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.settimeout(60)
        yield listener


def received(transport):
    select.select([transport.socket], [], [], 60)
    return transport.receive()


def test_sonys_framing_resets_counts_and_drops_a_stale_acknowledgement(listener):
    listener.bind(("127.0.0.1", 0))
    transport = open_transport(ViscaAddress("sony", *listener.getsockname()))
    with transport.socket:
        transport.send(messages.drive(5, 0))
        transport.send(messages.ZOOM_INQUIRY)
        reset, peer = listener.recvfrom(99)
        assert reset == hexed("02 00 00 01 00 00 00 00 01")
        assert listener.recv(99) == hexed("01 00 00 09 00 00 00 01 81 01 06 01 05 01 02 03 FF")
        assert listener.recv(99) == hexed("01 10 00 05 00 00 00 02 81 09 04 47 FF")

        listener.sendto(hexed("01 11 00 03 00 00 00 01 90 41 FF"), peer)
        assert received(transport) == [hexed("90 41 FF")]
        for answer in ("01 11 00 03 00 00 00 01 90 41 FF", "02", "02 00 00 02 00 00 00 02 0F 01"):
            listener.sendto(hexed(answer), peer)
            assert received(transport) == []
        transport.send(messages.zoom(0))
        assert listener.recv(99) == reset


if sys.platform == "linux":

    def test_a_camera_that_answers_to_its_own_port_number_is_heard(listener):
        listener.bind(("127.0.0.2", 0))
        transport = open_transport(ViscaAddress("udp", *listener.getsockname()))
        with transport.socket:
            transport.send(messages.zoom(0))
            host = listener.recvfrom(99)[1][0]
            listener.sendto(hexed("90 41 FF 90 51 FF"), (host, listener.getsockname()[1]))
            assert received(transport) == [hexed("90 41 FF"), hexed("90 51 FF")]


def test_a_closed_tcp_port_is_told_in_one_line():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        with pytest.raises(MienError, match=r"tcp://127.0.0.1:\d+: cannot reach the camera"):
            open_transport(ViscaAddress("tcp", *unheard.getsockname()))


def hold(rig, codes, until):
    def tick(now):
        rig.link.move(codes, now)
        rig.link.poll(now)

    rig.run(tick, until)


@pytest.mark.parametrize("style", DEFAULT_PORTS)
@pytest.mark.parametrize("delay", [0.01, 0.12])
def test_a_stop_that_counts_as_acknowledged_has_arrived_however_much_is_lost(
    make_rig, style, delay
):
    for seed in range(6):
        rig = make_rig(style=style, seed=seed, loss=0.3, network_delay=delay)
        for step in range(1, 400):
            hold(rig, (step % 7 + 1, -2, step % 3 + 1), step * 0.05)
            if step >= 30 and rig.simulator.target_speeds.all():
                break
        assert rig.simulator.target_speeds.all()
        while not rig.link.stopped:
            hold(rig, STOP, rig.simulator.now + 0.021)
            assert rig.simulator.now < 60
        assert not rig.simulator.target_speeds.any()


def restless(rig, until):
    """Every motor's speed changes at every tick."""
    for tick in range(round(rig.simulator.now * 100) + 1, round(until * 100)):
        hold(rig, (tick % 7 + 1, -2, tick % 3 + 1), tick / 100)


@pytest.mark.parametrize("style", DEFAULT_PORTS)
@pytest.mark.parametrize("delay", [0.005, 0.015, 0.07])
def test_each_reply_is_awaited_before_the_next_message(make_rig, style, delay):
    rig = make_rig(style=style, loss=0, network_delay=delay)
    hold(rig, STOP, 2)
    restless(rig, 4)
    hold(rig, STOP, 6)
    assert rig.link.stopped and len(rig.simulator.commands) > 15
    # Now and then a reply is slower than any before it, and is taken for lost.
    assert rig.simulator.overlaps <= (delay > 0.05)


@pytest.mark.parametrize("moment", range(8))
def test_a_stop_waits_for_nothing_but_the_reply_on_its_way(make_rig, moment):
    rig = make_rig(loss=0)
    restless(rig, start := 2 + moment / 100)
    hold(rig, STOP, start + 0.06)
    assert not rig.simulator.target_speeds[:2].any()
    hold(rig, STOP, start + 0.1)
    assert not rig.simulator.target_speeds.any()


def test_a_stop_is_not_held_up_by_a_camera_that_has_gone_silent(make_rig):
    rig = make_rig(loss=0)
    restless(rig, 2)
    rig.simulator.mute = True
    hold(rig, (9, 9, 1), 3)
    hold(rig, STOP, 3.17)
    assert not rig.simulator.target_speeds.any()


def test_positions_keep_coming_while_every_motor_is_busy(make_rig):
    rig, axes = make_rig(loss=0), []

    def tick(now):
        rig.link.move((round(now * 100) % 7 + 1, 1, round(now * 100) % 3 + 1), now)
        axes.extend(report.axis for report in rig.link.poll(now))

    rig.run(tick, 4)
    assert min(map(axes.count, range(3))) >= 6


def test_a_command_that_was_lost_is_left_out_of_the_reckoning(make_rig):
    rig = make_rig(loss=0)
    camera = ViscaPtz(rig.link, DEFAULT_CALIBRATION, (9, 9))
    rig.run(lambda now: camera.drive(np.zeros(3), now), 2)
    rig.simulator.model = rig.simulator.model._replace(loss=1)
    rig.run(lambda now: camera.drive(np.array([float(now < 2.5), 0, 0]), now), 3)
    assert camera.predicted_aim(3)[0] == rig.simulator.pose[0] == 0


def test_a_move_that_is_not_renewed_lapses(make_rig):
    rig = make_rig(loss=0)
    hold(rig, (3, 3, 3), 1)
    assert rig.simulator.target_speeds.all()
    rig.run(rig.link.poll, 1 + MOVE_TIMEOUT + 0.1)
    assert not rig.simulator.target_speeds.any()


def test_only_changes_are_sent(make_rig):
    rig = make_rig(loss=0)
    hold(rig, STOP, 1)
    assert rig.link.stopped
    rig.simulator.commands.clear()
    hold(rig, (4, 0, 0), 3)
    assert rig.simulator.commands == [messages.drive(4, 0)]


def test_a_camera_that_never_replies_is_driven_and_told_again_and_again_to_stop(make_rig):
    rig = make_rig(mute=True)
    hold(rig, (4, 0, -2), 1)
    assert rig.simulator.target_speeds[0] > 0 > rig.simulator.target_speeds[2]
    rig.simulator.commands.clear()
    hold(rig, STOP, 4)
    assert rig.simulator.commands.count(messages.drive(0, 0)) > 10
    assert not (rig.simulator.target_speeds.any() or rig.link.stopped or rig.link.answered)


def test_a_stop_gets_through_after_a_tcp_connection_breaks():
    with closing(Simulator(MODELS["4035UHS"], "tcp")) as camera:
        transport = open_transport(parse_visca_address(camera.url))
        link = ViscaLink(transport)

        def hold(codes):
            link.move(codes, clock())
            link.poll(clock())
            camera.advance(camera.now + 0.05)
            return camera.target_speeds

        wait_for(lambda: hold((5, 5, 5)).all())
        camera.hang_up()
        wait_for(lambda: not hold(STOP).any() and link.stopped)
        transport.socket.close()
