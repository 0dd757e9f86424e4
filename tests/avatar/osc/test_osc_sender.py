import errno
import socket
import subprocess
from contextlib import closing

import psutil

from avatar.osc.profiles import parse_destination
from avatar.osc.sender import Sender
from programs import Receiver, need, wait_for
from readings import ENTER, JOY, a_face, a_reading


def test_closing_sends_a_leave_and_the_rest_state():
    with Receiver() as receiver, closing(Sender(parse_destination(receiver.option))) as sender:
        sender.write(a_reading(a_face(), events=[ENTER, JOY]))
    assert receiver.values("/mien/code") == [[1], [0]]
    assert receiver.values("/mien/leave") == [[3]]
    assert receiver.values("/mien/face/0/shape/mouthSmileLeft") == [[0.75], [0]]
    assert receiver.values("/mien/emotion") == [[3, 1, "joy", 0.625], [3, 7, "neutral", 0]]


def test_a_network_that_is_down_is_told_once_and_outlived(monkeypatch, caplog):
    def refuse(*_):
        raise OSError(errno.ENETUNREACH, "Network is unreachable")

    with Receiver() as receiver, closing(Sender(parse_destination(receiver.option))) as sender:
        with monkeypatch.context() as patch:
            patch.setattr(socket.socket, "sendto", refuse)
            sender.write(a_reading(time=1))
            sender.write(a_reading(time=2))
        sender.write(a_reading(time=3))
    assert receiver.values("/mien/time")[0] == [3]
    assert len(caplog.messages) == 1


def test_liblo_understands_every_message():
    need("oscdump")
    with Receiver() as spare:
        port = spare.port
    with subprocess.Popen(["oscdump", "-L", str(port)], stdout=subprocess.PIPE, text=True) as dump:
        try:
            wait_for(psutil.Process(dump.pid).net_connections)
            with closing(Sender(parse_destination(f"mien@:{port}"))) as sender:
                sender.write(a_reading(a_face(), events=[JOY]))
            lines = [dump.stdout.readline().split(maxsplit=1)[1].strip() for _ in range(71)]
        finally:
            dump.kill()
    assert lines[0] == '/mien/emotion iisf 3 1 "joy" 0.625000'
    assert lines[-1] == "/mien/face/0/shape/tongueOut f 0.000000"
