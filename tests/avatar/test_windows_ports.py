"""Ports under Winsock's rules, as in Microsoft's "Using SO_REUSEADDR and SO_EXCLUSIVEADDRUSE"."""

import errno
import socket
import sys
from contextlib import closing
from types import SimpleNamespace

import psutil
import pytest

from avatar.doctor import ports
from avatar.doctor.checks import CheckStatus
from avatar.errors import MienError
from avatar.osc.control import ControlPort

EXCLUSIVE, EVERY, LOOPBACK, PORT = -5, "0.0.0.0", "127.0.0.1", 9401


@pytest.fixture
def hold(monkeypatch):
    """Binds as another program of the same user would. No port is really taken."""
    held, others = [], []

    class Socket(socket.socket):
        exclusive = False

        def setsockopt(self, level, option, value):
            self.exclusive |= option == EXCLUSIVE

        def bind(self, address):
            for other, (host, port) in held:
                if port != address[1] or other.fileno() < 0:
                    continue
                if host == address[0] or (self.exclusive and address[0] == EVERY):
                    raise OSError(errno.EADDRINUSE, "Only one usage is normally permitted")
                if host == EVERY and other.exclusive:
                    raise OSError(errno.EACCES, "Forbidden by its access permissions")
            super().bind((LOOPBACK, 0))
            held.append((self, address))

    def table(kind):
        assert kind == "udp4"
        bound = [address for each, address in held if each.fileno() >= 0]
        return [SimpleNamespace(laddr=SimpleNamespace(ip=ip, port=port)) for ip, port in bound]

    def hold(host, exclusive=False):
        others.append(other := Socket(socket.AF_INET, socket.SOCK_DGRAM))
        other.exclusive = exclusive
        other.bind((host, PORT))

    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(socket, "socket", Socket)
    monkeypatch.setattr(socket, "SO_EXCLUSIVEADDRUSE", EXCLUSIVE, raising=False)
    monkeypatch.setattr(psutil, "net_connections", table)
    yield hold
    for each in others:
        each.close()


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize("host", [EVERY, LOOPBACK])
def test_the_doctor_finds_a_receiver_however_it_listens(hold, host, exclusive):
    assert "is free" in ports.check_receiver_port("mien", PORT).message
    hold(host, exclusive)
    assert "in use, which is good" in ports.check_receiver_port("mien", PORT).message
    assert ports.check_control_port(PORT).status == CheckStatus.WARNING


@pytest.mark.parametrize(("theirs", "ours"), [(EVERY, LOOPBACK), (LOOPBACK, EVERY)])
def test_listening_never_shares_a_port(hold, theirs, ours):
    hold(theirs)
    with pytest.raises(MienError, match="cannot listen: address already in use"):
        ControlPort(ours, PORT).close()


def test_no_later_program_can_take_the_commands(hold):
    with closing(ControlPort(EVERY, PORT)), pytest.raises(PermissionError):
        hold(LOOPBACK)
