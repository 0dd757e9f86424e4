"""The port behind `--listen`: commands, and the faces that another Mien tracks."""

import selectors
import socket
import threading
import time
from collections import deque
from collections.abc import Generator
from contextlib import ExitStack
from dataclasses import replace
from typing import Final

from avatar.errors import MienError, UsageError, cause
from avatar.network import bind_exclusive, format_address, parse_address, resolve_address
from avatar.osc.commands import CONTROL, Command, parse_command
from avatar.osc.decoder import MOST_EVENTS, MienDecoder
from avatar.osc.mien import HEARTBEAT
from avatar.osc.packets import LARGEST_INPUT, ParsedMessage, parse_packet
from perception.reading import Event, Reading

# MERGED from avatar.osc.inbox:
# What has come in on the control port, sorted and bounded. It is handed datagrams and the time.

MOST_COMMANDS: Final = 32
"""How many may wait at once. The oldest gives way."""
SILENCE: Final = 1.0
"""Seconds with no frame after which the other Mien is taken to be gone."""

# Work is counted in values read, which take about a microsecond each.
_WORK_A_SECOND = 500_000
_MOST_SAVED = 100_000
_WORK_A_DATAGRAM, _WORK_A_MESSAGE, _WORK_A_FACE = 20, 3, 200
_HELD = 0.25
"""Seconds within which the same command again is a held control, which some tools keep sending."""


class ControlQueue:
    """Commands, and the newest reading from one other Mien. `dropped` counts what was refused."""

    def __init__(self) -> None:
        self.dropped = 0
        self._commands: deque[Command] = deque(maxlen=MOST_COMMANDS)
        self._latest: dict[type, tuple[Command, float]] = {}
        self._relay = MienDecoder()
        self._reading: Reading | None = None
        self._events: deque[Event] = deque(maxlen=MOST_EVENTS)
        self._tracker: object = None
        self._heard = -SILENCE
        self._saved, self._then = float(_MOST_SAVED), 0.0

    def put(self, datagram: bytes, sender: object, now: float) -> bool:
        """Take in a datagram. False if it was dropped unread, since too many are coming."""
        self._saved = min(_MOST_SAVED, self._saved + (now - self._then) * _WORK_A_SECOND)
        self._then = now
        if self._saved <= 0:
            self.dropped += 1
            return False
        self._saved -= _WORK_A_DATAGRAM + len(datagram) / 16
        try:
            messages = parse_packet(datagram)
        except ValueError:
            # The fault may have come after as many messages as fit.
            self._saved -= min(len(datagram), LARGEST_INPUT) / 8 * _WORK_A_MESSAGE
            self.dropped += 1
            return True
        for message in messages:
            self._saved -= _WORK_A_MESSAGE + len(message[1])
            if self._saved < -_MOST_SAVED / 10 or not self._sort(message, sender, now):
                self.dropped += 1
        return True

    def commands(self) -> list[Command]:
        """Those that have come since the last call, in order."""
        return [self._commands.popleft() for _ in range(len(self._commands))]

    @property
    def has_reading(self) -> bool:
        """Whether a frame has come since `reading` was last called."""
        return self._reading is not None

    def reading(self, now: float) -> Reading | None:
        """The newest frame, with all events since the last; an empty one in a silence."""
        if self._reading is None and now - self._heard >= SILENCE:
            self._keep(self._relay.silence(now))
        if self._reading is None:
            return None
        reading, self._reading = replace(self._reading, events=tuple(self._events)), None
        self._events.clear()
        return reading

    def _sort(self, message: ParsedMessage, sender: object, now: float) -> bool:
        try:
            if not message[0].startswith(CONTROL):
                return self._follow(message, sender, now)
            if (command := parse_command(*message)) is not None:
                self._queue(command, now)
        except ValueError:
            return False
        return True

    def _queue(self, command: Command, now: float) -> None:
        last, then = self._latest.get(type(command), (None, now))
        self._latest[type(command)] = command, now
        if command != last or now - then >= _HELD:
            self.dropped += len(self._commands) == MOST_COMMANDS
            self._commands.append(command)

    def _follow(self, message: ParsedMessage, sender: object, now: float) -> bool:
        """Two trackers at once would mix their faces, so the first is followed until it stops."""
        if sender != self._tracker and self._tracker is not None:
            if now - self._heard < SILENCE:
                return False
            self._tracker = None
            self._keep(self._relay.silence(now))
        reading = self._relay.hear(*message, now)
        if message[0] != HEARTBEAT:
            self._tracker, self._heard = sender, now
        if reading:
            points = sum(len(face.landmarks) for face in reading.faces)
            self._saved -= _WORK_A_FACE * max(1, len(reading.faces)) + points
            self._keep(reading)
        return True

    def _keep(self, reading: Reading) -> None:
        self._reading = reading
        self._events += reading.events


CONTROL_PORT: Final = 9401

_GLANCE = 0.1
_REST = 0.01
"""Seconds between turns in a flood. The system drops what overflows meanwhile, at no cost."""
_A_TURN = 256
_ANY_DATAGRAM = 2**16


def parse_listen(text: str) -> tuple[str, int]:
    """Read [HOST:]PORT, or HOST alone. With no host it is this computer's loopback."""
    try:
        return parse_address(f":{text}" if text.isdecimal() else text, CONTROL_PORT)
    except ValueError as error:
        raise UsageError(f"--listen {text}: {error}") from error


class ControlPort:
    """Listens on a thread of its own, and never answers. Any thread may call its methods."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = _bound(host, port)
        self.port: int = self._socket.getsockname()[1]
        self._inbox = ControlQueue()
        self._start = time.perf_counter()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    @property
    def dropped(self) -> int:
        """How many packets and messages were malformed, unknown, or part of a flood."""
        return self._inbox.dropped

    def poll(self) -> list[Command]:
        """The commands that have come since the last call, in order. It waits for none."""
        with self._changed:
            return self._inbox.commands()

    def readings(self, stop: threading.Event) -> Generator[Reading]:
        """The newest frames from another Mien, timed by this computer's clock, until `stop`.

        While none come there is an empty reading ten times a second.
        """
        while not (stop.is_set() or self._closed.is_set()):
            with self._changed:
                self._changed.wait_for(lambda: self._inbox.has_reading, _GLANCE)
                reading = self._inbox.reading(self._now())
            if reading:
                yield reading

    def close(self) -> None:
        """Stop listening, and free the port."""
        self._closed.set()
        self._thread.join()
        self._socket.close()

    def _now(self) -> float:
        return time.perf_counter() - self._start

    def _listen(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._socket, selectors.EVENT_READ)
            while not self._closed.is_set():
                if selector.select(_GLANCE) and not self._drain():
                    self._closed.wait(_REST)

    def _drain(self) -> bool:
        """Take in what is waiting. False if that was too much, or the socket failed."""
        calm = True
        for _ in range(_A_TURN):
            try:
                datagram, sender = self._socket.recvfrom(_ANY_DATAGRAM)
            except OSError as error:
                return calm and isinstance(error, BlockingIOError)
            with self._changed:
                calm &= self._inbox.put(datagram, sender, self._now())
                if self._inbox.has_reading:
                    self._changed.notify_all()
        return calm


def _bound(host: str, port: int) -> socket.socket:
    try:
        family, address = resolve_address(host, port)
        with ExitStack() as on_failure:
            opened = on_failure.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            bind_exclusive(opened, address)
            opened.setblocking(False)
            on_failure.pop_all()
    except (OSError, UnicodeError) as error:
        raise MienError(
            f"--listen {format_address(host, port)}: cannot listen: {cause(error)}"
        ) from error
    return opened
