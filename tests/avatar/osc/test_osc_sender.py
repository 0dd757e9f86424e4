import errno
import socket
import threading
from contextlib import closing

from avatar.osc.profiles import parse_destination
from avatar.osc.sender import OscSender
from programs import Receiver, wait_for
from readings import ENTER, JOY, a_face, a_reading


def test_closing_sends_a_leave_and_the_rest_state():
    with Receiver() as receiver, closing(OscSender(parse_destination(receiver.option))) as sender:
        sender.write(a_reading(a_face(), events=[ENTER, JOY]))
    assert receiver.values("/mien/code") == [[1], [0]]
    assert receiver.values("/mien/leave") == [[3]]
    assert receiver.values("/mien/face/0/shape/mouthSmileLeft") == [[0.75], [0]]
    assert receiver.values("/mien/emotion") == [[3, 1, "joy", 0.625], [3, 7, "neutral", 0]]


def test_a_network_that_is_down_is_told_once_and_outlived(monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    with Receiver() as receiver, closing(OscSender(parse_destination(receiver.option))) as sender:
        with monkeypatch.context() as patch:
            patch.setattr(socket.socket, "sendto", refuse)
            sender.write(a_reading(time=1))
            sender.write(a_reading(time=2))
        sender.write(a_reading(time=3))
    assert receiver.values("/mien/time")[0] == [3]
    assert len(caplog.messages) == 1


def test_the_heartbeat_goes_on_with_no_frames_and_packets_are_counted(monkeypatch):
    monkeypatch.setattr("avatar.osc.sender._HEARTBEAT_PERIOD", 0.01)
    with Receiver() as receiver, closing(OscSender(parse_destination(receiver.option))) as sender:
        wait_for(lambda: len(receiver.values("/mien/heartbeat")) > 2)
    assert receiver.values("/mien/heartbeat")[:3] == [[1], [2], [3]]
    assert sender.packets == len(receiver.datagrams)


def test_a_name_that_hangs_and_then_fails_stalls_nothing_and_is_tried_again(monkeypatch, caplog):
    real, answer, asked = socket.getaddrinfo, threading.Event(), []

    def resolver(_host, port, type, flags):
        if flags & socket.AI_NUMERICHOST:
            raise socket.gaierror(socket.EAI_NONAME, "Not a number")
        asked.append(threading.current_thread())
        answer.wait()
        if len(asked) < 3:
            raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure")
        return real("127.0.0.1", port, type=type, flags=socket.AI_NUMERICHOST)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    monkeypatch.setattr("avatar.osc.sender._LOOKUP_RETRY", 0.01)
    with Receiver() as receiver:
        destination = parse_destination(f"mien@stage.invalid:{receiver.port}")
        with closing(OscSender(destination)) as sender:
            sender.write(a_reading(a_face(), events=[ENTER]))
            assert sender.packets == 0
            answer.set()
            wait_for(lambda: sender.write(a_reading(a_face())) or receiver.values("/mien/code"))
    assert receiver.values("/mien/code")[0] == [1]
    assert threading.current_thread() not in asked
    (told,) = caplog.messages
    assert "cannot find stage.invalid" in told
