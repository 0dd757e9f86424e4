"""A VISCA camera's address, and its transports: UDP with Sony's header, bare UDP, and TCP.

Once open, a transport never blocks and never raises.
"""

import socket
import struct
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Final, NamedTuple, Protocol

from avatar.cameraman.visca.messages import RESET, TERMINATOR, ReplyKind, is_inquiry, parse
from avatar.errors import wrap_os_errors
from avatar.network import format_address, parse_address, resolve_address

DEFAULT_PORTS: Final = {"sony": 52381, "udp": 1259, "tcp": 5678}

_CONNECT_SECONDS: Final = 3.0
_RECONNECT_SECONDS: Final = 0.5
_MAX_PACKET_BYTES: Final = 16
_MAX_READS: Final = 64

_HEADER: Final = struct.Struct(">HHI")
_COMMAND, _INQUIRY, _REPLY, _CONTROL, _CONTROL_REPLY = 0x0100, 0x0110, 0x0111, 0x0200, 0x0201
_OUT_OF_SEQUENCE = b"\x0f\x01"


class ViscaAddress(NamedTuple):
    """`scheme` is one of `DEFAULT_PORTS`."""

    scheme: str
    host: str
    port: int

    def __str__(self) -> str:
        return f"{self.scheme}://{format_address(self.host, self.port)}"


def parse_visca_address(text: str) -> ViscaAddress:
    """Read [SCHEME://]HOST[:PORT], or raise `ValueError`. With no scheme, the port implies one."""
    scheme, _, location = text.strip().lower().removesuffix("/").rpartition("://")
    if not location or (scheme and scheme not in DEFAULT_PORTS):
        raise ValueError("write the camera as sony://HOST, udp://HOST or tcp://HOST")
    host, port = parse_address(location, DEFAULT_PORTS[scheme or "sony"])
    schemes = {default: name for name, default in DEFAULT_PORTS.items()}
    return ViscaAddress(scheme or schemes.get(port, "sony"), host.encode("idna").decode(), port)


class ViscaTransport(Protocol):
    """A packet that cannot be sent is lost, as it might be on the way."""

    socket: socket.socket

    def reset(self) -> bool:
        """Reset the sequence numbers if they need it, and say whether a message was sent."""
        return False

    def send(self, packet: bytes) -> None: ...

    def receive(self) -> list[bytes]: ...


def open_transport(address: ViscaAddress) -> ViscaTransport:
    """The caller closes its `socket`."""
    kinds: dict[str, Callable[[ViscaAddress], ViscaTransport]]
    kinds = {"sony": SonyTransport, "udp": UdpTransport, "tcp": TcpTransport}
    with wrap_os_errors(address, "cannot reach the camera"):
        return kinds[address.scheme](address)


class UdpTransport(ViscaTransport):
    """Bare packets in datagrams."""

    def __init__(self, address: ViscaAddress) -> None:
        family, peer = resolve_address(address.host, address.port)
        with socket.socket(family, socket.SOCK_DGRAM) as probe:
            probe.connect(peer)
            local = probe.getsockname()[0]
        self.socket = socket.socket(family, socket.SOCK_DGRAM)
        # Some cameras answer to their own port's number, whichever port asked.
        if local != peer[0]:
            with suppress(OSError):
                self.socket.bind((local, address.port))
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
            for _ in range(_MAX_READS):
                datagrams.append(self.socket.recv(2048))
        return datagrams


class SonyTransport(UdpTransport):
    """Datagrams with Sony's VISCA over IP header, which has a sequence number."""

    def __init__(self, address: ViscaAddress) -> None:
        super().__init__(address)
        self._sequence = 0
        self._awaited: int | None = None
        self._commands: deque[int] = deque(maxlen=8)
        self._synchronised = False

    def reset(self) -> bool:
        if self._synchronised:
            return False
        self._sequence, self._synchronised = 0, True
        self._commands.clear()
        self._send(_CONTROL, RESET)
        return True

    def send(self, packet: bytes) -> None:
        self.reset()
        if not is_inquiry(packet):
            self._awaited = self._sequence
            self._commands.append(self._sequence)
        self._send(_INQUIRY if is_inquiry(packet) else _COMMAND, packet)

    def receive(self) -> list[bytes]:
        packets = []
        for datagram in self._datagrams():
            if len(datagram) <= _HEADER.size:
                continue
            (kind, _, sequence), packet = _HEADER.unpack_from(datagram), datagram[_HEADER.size :]
            if kind in (_REPLY, _CONTROL_REPLY) and self._is_current(packet, sequence):
                packets.append(packet)
            elif packet == _OUT_OF_SEQUENCE:
                self._synchronised = False
        return packets

    def _is_current(self, packet: bytes, sequence: int) -> bool:
        """False for a repeated ACK, and for an ACK or completion of an older command."""
        kind = reply.kind if (reply := parse(packet)) else None
        if kind == ReplyKind.COMPLETION:
            return sequence not in list(self._commands)[:-1]
        if kind != ReplyKind.ACK:
            return True
        if awaited := sequence == self._awaited:
            self._awaited = None
        return awaited

    def _send(self, kind: int, packet: bytes) -> None:
        super().send(_HEADER.pack(kind, len(packet), self._sequence) + packet)
        self._sequence = (self._sequence + 1) % 2**32


class TcpTransport(ViscaTransport):
    """Bare packets in a stream. A broken one reconnects, since a stop must get through."""

    _buffer: bytes

    def __init__(self, address: ViscaAddress) -> None:
        self.socket = socket.create_connection((address.host, address.port), _CONNECT_SECONDS)
        self._peer = self.socket.getpeername()
        self._prepare()

    def send(self, packet: bytes) -> None:
        try:
            self.socket.send(packet)
        except OSError:
            if time.monotonic() - self._connected_at > _RECONNECT_SECONDS:
                self.socket.close()
                self.socket = socket.socket(self.socket.family)
                self._prepare()
                self.socket.connect_ex(self._peer)

    def receive(self) -> list[bytes]:
        with suppress(OSError):
            self._buffer += self.socket.recv(4096)
        packets, self._buffer = _split(self._buffer)
        return packets

    def _prepare(self) -> None:
        self._connected_at, self._buffer = time.monotonic(), b""
        self.socket.setblocking(False)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)


def _split(data: bytes) -> tuple[list[bytes], bytes]:
    """The whole packets, and the start of the next."""
    *packets, rest = data.split(TERMINATOR)
    return [packet + TERMINATOR for packet in packets], rest[-_MAX_PACKET_BYTES:]
