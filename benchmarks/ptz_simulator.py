"""A VISCA camera on a loopback port, with inertia, delay and packet loss.

It shares no code with Mien's side of the protocol.
"""

import heapq
import itertools
import random
import select
import socket
import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class PtzModel(NamedTuple):
    """Degrees a second for each pan and tilt code, and how the rest of the camera behaves."""

    pan: Sequence[float]
    tilt: Sequence[float]
    units_a_degree: float
    degrees_wide: float
    most_zoom: float
    picture_delay: float
    inertia: float = 0.06
    network_delay: float = 0.015
    loss: float = 0.05
    upside_down: bool = False
    zoom_units: int = 0x4000
    digits: tuple[int, int] = (4, 4)


def _table(text: str) -> list[float]:
    return [float(each) for each in text.split()]


_D100 = _table("2 2.4 3 3.7 4.7 6.1 7.4 9.1 11 14 18 22 27 34 42 52 65 81 100 125 155 190 240 300")
_FR7 = _table(
    ".05 .1 .2 .4 .5 .8 1.1 1.4 1.9 2.5 3.2 4 5.1 6.4 8 10 12.5 15.5 19.6 24.2 30.1 37.8 47.1 60"
)
# The speeds are from the manuals of the CleverMic 4035UHS and the Sony EVI-D100, whose D30 mode
# is the camera of the paper. The FR7's speeds and units are from the notes in Bitfocus's
# companion-module-sony-visca. The lenses, the delays and the inertia are made up.
MODELS = {
    "4035UHS": PtzModel(
        _table("1 1.5 2.2 2.4 2.6 2.8 3 3.2 3.4 3.8 4.5 6 9 15 19 25 32 38 45 58 75 88 105 120"),
        _table("1 1.5 2.2 3.6 4.7 6 8 10 12 15 18 23 30 39 48 59 69 80 80 80"),
        14.4,
        70,
        12,
        0.15,
    ),
    "EVI-D100": PtzModel(_D100, _D100[:20], 13.3, 65, 10, 0.10, upside_down=True),
    "EVI-D30": PtzModel(
        np.arange(1, 25) * 10 / 3, np.arange(1, 21) * 2.5, 8.8, 49, 12, 0.07, zoom_units=1023
    ),
    "FR7": PtzModel(_FR7, _FR7[:20], 0x9CA7 / 170, 65, 4.8, 0.10, digits=(5, 5)),
}

_ZOOM_SECONDS = (24, 16, 11, 8, 6, 4.5, 3.3, 2.4)
_LOWEST, _HIGHEST = np.array([-170, -30, 0]), np.array([170, 90, 1])
_MOST_ACCELERATION = np.array([400, 400, 6])
_STEP = 0.005
_DONE = b"\x90\x51\xff"


class Simulator:
    """`pose` is pan and tilt in degrees, and the zoom from 0 to 1. Time passes only in `advance`.

    `commands` lists the commands that reached it. A `mute` one never replies. `overlaps` counts the
    messages that were sent while an earlier one, or its first reply, was still on its way.
    """

    def __init__(self, model: PtzModel, style: str = "sony", seed: int = 0, mute: bool = False):
        self.model, self.style, self.mute = model, style, mute
        self.pose, self.speeds, self.target_speeds = np.zeros(3), np.zeros(3), np.zeros(3)
        self.now, self.commands = 0.0, list[bytes]()
        self.times, self.poses = [0.0], [self.pose]
        kind = socket.SOCK_STREAM if style == "tcp" else socket.SOCK_DGRAM
        self.socket = socket.socket(socket.AF_INET, kind)
        self.socket.bind(("127.0.0.1", 0))
        if style == "tcp":
            self.socket.listen()
        self.url = f"{style}://127.0.0.1:{self.socket.getsockname()[1]}"
        self.connection: socket.socket | None = None
        self.bytes_in = self.bytes_out = self.overlaps = 0
        self._peer, self._unread, self._next_number = None, b"", 0
        self._rng, self._order = random.Random(seed), itertools.count()
        self._in_flight: list = []
        self._last_due = {self._receive: 0.0, self._send: 0.0}

    def close(self) -> None:
        self.hang_up()
        self.socket.close()

    def hang_up(self) -> None:
        if self.connection:
            self.connection.close()
        self.connection, self._unread = None, b""

    def magnification(self, zoom: float) -> float:
        """Slow at first and then steep, as a real lens is. It is no polynomial."""
        return self.model.most_zoom ** (0.62 * zoom + 0.38 * zoom**3)

    def pose_at(self, seconds: float) -> np.ndarray:
        back = round((self.now - seconds) / _STEP)
        return self.poses[max(0, len(self.poses) - 1 - back)]

    def advance(self, until: float) -> None:
        self.listen()
        while self.now < until - _STEP / 2:
            self.now += _STEP
            while self._in_flight and self._in_flight[0][0] <= self.now:
                _, _, deliver, data = heapq.heappop(self._in_flight)
                deliver(data)
            push = (self.target_speeds - self.speeds) / self.model.inertia
            self.speeds = self.speeds + push.clip(-_MOST_ACCELERATION, _MOST_ACCELERATION) * _STEP
            self.pose = (self.pose + self.speeds * _STEP).clip(_LOWEST, _HIGHEST)
            self.times.append(self.now)
            self.poses.append(self.pose)

    def listen(self, timeout: float = 0) -> None:
        while ready := select.select([self.connection or self.socket], [], [], timeout)[0]:
            timeout = 0
            if self.style != "tcp":
                data, self._peer = self.socket.recvfrom(2048)
                self.bytes_in += len(data)
                self._post(self._receive, data)
            elif ready[0] is self.socket:
                self.connection = self.socket.accept()[0]
                self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            else:
                self._read_stream()

    def _read_stream(self) -> None:
        try:
            data = self.connection.recv(2048)
        except ConnectionError:
            data = b""
        self.bytes_in += len(data)
        *packets, self._unread = (self._unread + data).split(b"\xff")
        for packet in packets:
            self._post(self._receive, packet + b"\xff")
        if not data:
            self.hang_up()

    def _post(self, deliver, data: bytes) -> None:
        if deliver == self._receive:
            self.overlaps += any(not each[3].endswith(_DONE) for each in self._in_flight)
        due = self.now + self.model.network_delay * self._rng.uniform(0.7, 1.3)
        if self._rng.random() < self.model.loss:
            if self.style != "tcp":
                return
            # TCP loses nothing, but all that follows waits while it is sent again.
            due += 0.04
        self._last_due[deliver] = due = max(due, self._last_due[deliver])
        heapq.heappush(self._in_flight, (due, next(self._order), deliver, data))

    def _send(self, data: bytes) -> None:
        try:
            if self.style != "tcp":
                self.bytes_out += self.socket.sendto(data, self._peer)
            elif self.connection:
                self.bytes_out += self.connection.send(data)
        except ConnectionError:
            self.hang_up()

    def _receive(self, data: bytes) -> None:
        for reply in self._unwrap(data) if self.style == "sony" else self._answer(data):
            if not self.mute:
                self._post(self._send, reply)

    def _unwrap(self, data: bytes) -> list[bytes]:
        (kind, length, number), packet = struct.unpack(">HHI", data[:8]), data[8:]
        assert length == len(packet)
        if kind == 0x0200 and packet == b"\x01":
            kind, replies, self._next_number = 0x0201, [b"\x01"], 0
        elif number < self._next_number:
            kind, replies = 0x0200, [b"\x0f\x01"]
        else:
            assert kind == (0x0110 if packet[1] == 9 else 0x0100)
            kind, replies, self._next_number = 0x0111, self._answer(packet), number + 1
        return [struct.pack(">HHI", kind, len(reply), number) + reply for reply in replies]

    def _answer(self, packet: bytes) -> list[bytes]:
        model, way = self.model, -1 if self.model.upside_down else 1
        match list(packet):
            case [0x81, 9, 6, 0x12, 0xFF]:
                return [_position(self.pose[:2] * way * model.units_a_degree, model.digits)]
            case [0x81, 9, 4, 0x47, 0xFF]:
                return [_position([self.pose[2] * model.zoom_units], [4])]
            case [0x81, 1, 6, 1, pan, tilt, across, up, 0xFF]:
                assert 1 <= pan <= 0x18 and 1 <= tilt <= 0x14
                self.target_speeds[0] = model.pan[pan - 1] * {1: -1, 2: 1, 3: 0}[across] * way
                self.target_speeds[1] = model.tilt[tilt - 1] * {1: 1, 2: -1, 3: 0}[up] * way
            case [0x81, 1, 4, 7, order, 0xFF]:
                self.target_speeds[2] = {0: 0, 2: 1, 3: -1}[order >> 4] / _ZOOM_SECONDS[order & 15]
            case _:
                raise AssertionError(f"not a command: {packet.hex(' ')}")
        self.commands.append(packet)
        return [b"\x90\x41\xff", _DONE]


def _position(values: Sequence[float], widths: Sequence[int]) -> bytes:
    pairs = zip(values, widths, strict=True)
    digits = [round(value) >> 4 * n & 15 for value, width in pairs for n in reversed(range(width))]
    return bytes([0x90, 0x50, *digits, 0xFF])
