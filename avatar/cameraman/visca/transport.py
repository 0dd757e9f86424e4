"""Carrying packets to a camera and back. Once open, a wire never waits and never fails."""

import socket
import struct
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple, Protocol

from avatar.cameraman.visca.messages import END, RESET, ReplyKind, ViscaReply, is_inquiry, parse
from avatar.errors import wrap_os_errors
from avatar.network import format_address, parse_address, resolve_address

# MERGED from avatar.camera.visca.address:
# How a user names a camera.

PORTS: Final = {"sony": 52381, "udp": 1259, "tcp": 5678}


class ViscaAddress(NamedTuple):
    """`style` is one of `PORTS`."""

    style: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.style}://{format_address(self.host, self.port)}"


def parse_visca_address(text: str) -> ViscaAddress:
    """Read [STYLE://]HOST[:PORT], or raise `ValueError`. With no style, the port tells it."""
    style, _, place = text.strip().lower().removesuffix("/").rpartition("://")
    if not place or (style and style not in PORTS):
        raise ValueError("write the camera as sony://HOST, udp://HOST or tcp://HOST")
    host, port = parse_address(place, PORTS[style or "sony"])
    usual = {number: name for name, number in PORTS.items()}
    return ViscaAddress(style or usual.get(port, "sony"), host.encode("idna").decode(), port)


_CONNECT_SECONDS: Final = 3.0
_REDIAL_SECONDS: Final = 0.5
_LONGEST_PACKET: Final = 16
_MOST_READS: Final = 64

_HEADER: Final = struct.Struct(">HHI")
_COMMAND, _INQUIRY, _REPLY, _CONTROL, _CONTROL_REPLY = 0x0100, 0x0110, 0x0111, 0x0200, 0x0201
_OUT_OF_SEQUENCE = b"\x0f\x01"


class ViscaTransport(Protocol):
    """A packet that cannot be sent is lost, as it might be on the way."""

    socket: socket.socket

    def reset(self) -> bool:
        """Put the numbering in step if it needs that, and say whether a message went."""
        return False

    def send(self, packet: bytes) -> None: ...

    def receive(self) -> list[bytes]: ...


def open_transport(address: ViscaAddress) -> ViscaTransport:
    """The caller closes its `socket`."""
    kinds: dict[str, Callable[[ViscaAddress], ViscaTransport]] = {
        "sony": SonyTransport,
        "udp": UdpTransport,
        "tcp": TcpTransport,
    }
    with wrap_os_errors(address, "cannot reach the camera"):
        return kinds[address.style](address)


class UdpTransport(ViscaTransport):
    """Bare packets in datagrams."""

    def __init__(self, address: ViscaAddress) -> None:
        family, peer = resolve_address(address.host, address.port)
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


class SonyTransport(UdpTransport):
    """Datagrams with Sony's header, which numbers them."""

    def __init__(self, address: ViscaAddress) -> None:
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
        if (reply := parse(packet)) == ViscaReply(ReplyKind.COMPLETED):
            return number not in list(self._commands)[:-1]
        if reply != ViscaReply(ReplyKind.ACCEPTED):
            return True
        if awaited := number == self._awaited:
            self._awaited = None
        return awaited

    def _send(self, kind: int, packet: bytes) -> None:
        super().send(_HEADER.pack(kind, len(packet), self._number) + packet)
        self._number = (self._number + 1) % 2**32


class TcpTransport(ViscaTransport):
    """Bare packets in a stream. A broken one is dialled again, since a stop must get through."""

    _unread: bytes

    def __init__(self, address: ViscaAddress) -> None:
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
