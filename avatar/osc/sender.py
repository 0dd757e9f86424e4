"""The UDP socket behind one `--osc`."""

import logging
import socket
from collections.abc import Iterable, Iterator
from dataclasses import replace

from avatar.errors import MienError, cause
from avatar.osc.profiles import PROFILES, Destination
from avatar.osc.slots import Slots, seated
from avatar.osc.wire import datagrams
from perception.names import Emotion, EventKind
from perception.reading import Event, Reading

log = logging.getLogger(__name__)


class Sender:
    """Sends each reading to one receiver, and never waits for it or for the network."""

    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self._encode = PROFILES[destination.profile].encode
        self._slots: Slots = (None,)
        self._entered: set[int] = set()
        self._expressive: set[int] = set()
        self._last: Reading | None = None
        self._warned = False
        try:
            found = socket.getaddrinfo(destination.host, destination.port, type=socket.SOCK_DGRAM)
            # Most receivers listen on IPv4 alone, and `localhost` often resolves to IPv6 first.
            best = min(found, key=lambda each: each[0] != socket.AF_INET)
            family, self._address = best[0], best[4]
            self._socket = socket.socket(family, socket.SOCK_DGRAM)
        except (OSError, UnicodeError) as error:
            raise MienError(f"--osc {destination}: cannot reach it: {cause(error)}") from error
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)

    def write(self, reading: Reading) -> None:
        """Send a frame. What cannot be sent now is dropped, since the next frame replaces it."""
        self._last = reading
        self._slots = seated(self._slots, reading.faces)
        if reading.events:
            reading = replace(reading, events=tuple(self._with_rests(reading.events)))
        try:
            for datagram in datagrams(self._encode(reading, self._slots)):
                self._socket.sendto(datagram, self._address)
        except OSError as error:
            if not self._warned:
                log.warning("--osc %s: dropping packets: %s", self._destination, cause(error))
            self._warned = True

    def close(self) -> None:
        """Tell the receiver that everyone has left, so that it does not freeze in mid-smile."""
        if self._last:
            leave = EventKind.LEAVE
            events = tuple(Event(leave, face, 0, leave) for face in sorted(self._entered))
            self.write(Reading(self._last.time, (), events, self._last.size))
        self._socket.close()

    def _with_rests(self, events: Iterable[Event]) -> Iterator[Event]:
        """A receiver that follows the emotion codes alone must not keep a smile that has left."""
        for event in events:
            if event.kind == EventKind.ENTER:
                self._entered.add(event.face)
            elif event.kind == EventKind.EMOTION and event.name != Emotion.NEUTRAL:
                self._expressive.add(event.face)
            elif event.kind == EventKind.EMOTION:
                self._expressive.discard(event.face)
            elif event.kind == EventKind.LEAVE:
                self._entered.discard(event.face)
                if event.face in self._expressive:
                    self._expressive.remove(event.face)
                    yield Event(
                        EventKind.EMOTION, event.face, Emotion.NEUTRAL.code, Emotion.NEUTRAL
                    )
            yield event
