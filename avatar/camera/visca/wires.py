"""Carrying packets to a camera and back. Once open, a wire never waits and never fails."""

import socket
import struct
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final, Protocol

from avatar.camera.visca.address import Address
from avatar.camera.visca.messages import END, RESET, Kind, Reply, is_inquiry, parse
from avatar.errors import blaming
from avatar.osc.link import look_up

_CONNECT_SECONDS: Final = 3.0
_REDIAL_SECONDS: Final = 0.5
_LONGEST_PACKET: Final = 16
_MOST_READS: Final = 64

_HEADER: Final = struct.Struct(">HHI")
_COMMAND, _INQUIRY, _REPLY, _CONTROL, _CONTROL_REPLY = 0x0100, 0x0110, 0x0111, 0x0200, 0x0201
_OUT_OF_SEQUENCE = b"\x0f\x01"


class Wire(Protocol):
    """A packet that cannot be sent is lost, as it might be on the way."""

    socket: socket.socket

    def reset(self) -> bool:
        """Put the numbering in step if it needs that, and say whether a message went."""
        return False

    def send(self, packet: bytes) -> None: ...

    def receive(self) -> list[bytes]: ...


def open_wire(address: Address) -> Wire:
    """The caller closes its `socket`."""
    kinds: dict[str, Callable[[Address], Wire]] = {"sony": SonyWire, "udp": UdpWire, "tcp": TcpWire}
    with blaming(address, "cannot reach the camera"):
        return kinds[address.style](address)


class UdpWire(Wire):
    """Bare packets in datagrams."""

    def __init__(self, address: Address) -> None:
        family, peer = look_up(address.host, address.port)
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(peer)
            here = probe.getsockname()[0]
        self.socket = socket.socket(family, socket.SOCK_DGRAM)
        # Some cameras answer to their own port's number, whichever port asked.
        if here != peer[0]:
            with suppress(OSError):
                self.socket.bind((here, address.port))
        self.socket.connect(peer)
        self.socket.setblocking(False)

    def send(self, packet: bytes) -> None:
        with suppress(OSError):
            self.socket.send(packet)

    def receive(self) -> list[bytes]:
        return [packet for datagram in self._datagrams() for packet in _split(datagram)[0]]

    def _datagrams(self) -> list[bytes]:
        datagrams = []
        with suppress(OSError):
            for _ in range(_MOST_READS):
                datagrams.append(self.socket.recv(2048))
        return datagrams


class SonyWire(UdpWire):
    """Datagrams with Sony's header, which numbers them."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._number = 0
        self._awaited: int | None = None
        self._commands: deque[int] = deque(maxlen=8)
        self._in_step = False

    def reset(self) -> bool:
        if self._in_step:
            return False
        self._number, self._in_step = 0, True
        self._commands.clear()
        self._send(_CONTROL, RESET)
        return True

    def send(self, packet: bytes) -> None:
        self.reset()
        if not is_inquiry(packet):
            self._awaited = self._number
            self._commands.append(self._number)
        self._send(_INQUIRY if is_inquiry(packet) else _COMMAND, packet)

    def receive(self) -> list[bytes]:
        packets = []
        for datagram in self._datagrams():
            if len(datagram) <= _HEADER.size:
                continue
            (kind, _, number), packet = _HEADER.unpack_from(datagram), datagram[_HEADER.size :]
            if kind in (_REPLY, _CONTROL_REPLY) and self._is_news(packet, number):
                packets.append(packet)
            elif packet == _OUT_OF_SEQUENCE:
                self._in_step = False
        return packets

    def _is_news(self, packet: bytes, number: int) -> bool:
        """An acknowledgement counts once. Neither it nor a completion does for an older command."""
        if (reply := parse(packet)) == Reply(Kind.COMPLETED):
            return number not in list(self._commands)[:-1]
        if reply != Reply(Kind.ACCEPTED):
            return True
        if awaited := number == self._awaited:
            self._awaited = None
        return awaited

    def _send(self, kind: int, packet: bytes) -> None:
        super().send(_HEADER.pack(kind, len(packet), self._number) + packet)
        self._number = (self._number + 1) % 2**32


class TcpWire(Wire):
    """Bare packets in a stream. A broken one is dialled again, since a stop must get through."""

    _unread: bytes

    def __init__(self, address: Address) -> None:
        self.socket = socket.create_connection((address.host, address.port), _CONNECT_SECONDS)
        self._peer = self.socket.getpeername()
        self._prepare()

    def send(self, packet: bytes) -> None:
        try:
            self.socket.send(packet)
        except OSError:
            if time.monotonic() - self._dialled > _REDIAL_SECONDS:
                self.socket.close()
                self.socket = socket.socket(self.socket.family)
                self._prepare()
                self.socket.connect_ex(self._peer)

    def receive(self) -> list[bytes]:
        with suppress(OSError):
            self._unread += self.socket.recv(4096)
        packets, self._unread = _split(self._unread)
        return packets

    def _prepare(self) -> None:
        self._dialled, self._unread = time.monotonic(), b""
        self.socket.setblocking(False)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _split(data: bytes) -> tuple[list[bytes], bytes]:
    """The whole packets, and the start of the next."""
    *packets, rest = data.split(END)
    return [packet + END for packet in packets], rest[-_LONGEST_PACKET:]
