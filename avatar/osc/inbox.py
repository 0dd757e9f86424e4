"""What has come in on the control port, sorted and bounded. It is handed datagrams and the time."""

from collections import deque
from dataclasses import replace
from typing import Final

from avatar.osc.commands import CONTROL, Command, parse_command
from avatar.osc.mien import HEARTBEAT
from avatar.osc.parsing import LARGEST_INPUT, Message, parse_packet
from avatar.osc.relay import Relay
from avatar.osc.retelling import MOST_EVENTS
from perception.reading import Event, Reading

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


class Inbox:
    """Commands, and the newest reading from one other Mien. `dropped` counts what was refused."""

    def __init__(self) -> None:
        self.dropped = 0
        self._commands: deque[Command] = deque(maxlen=MOST_COMMANDS)
        self._latest: dict[type, tuple[Command, float]] = {}
        self._relay = Relay()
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

    def _sort(self, message: Message, sender: object, now: float) -> bool:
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

    def _follow(self, message: Message, sender: object, now: float) -> bool:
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
