"""What stands behind one `--osc`."""

import logging
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from avatar.errors import cause
from avatar.network import resolve_address
from avatar.osc.frame import OscFrame
from avatar.osc.packets import datagrams
from avatar.osc.profiles import OscDestination, load_profile
from perception.reading import Reading

# MERGED from avatar.osc.link:
# A UDP socket to one receiver, which never waits for it, for the network or for its name.

log = logging.getLogger(__name__)

_FIRST_WAIT = 0.1
"""Seconds that opening waits for a name, so that one found at once loses no events."""
_RETRY = 2.0
_RENEW = 60.0
"""Seconds between look-ups of a name that was found: its computer may get a new address."""


class UdpClient:
    """What cannot be sent now is dropped, and the first fault is logged under `name`."""

    def __init__(self, name: str, host: str, port: int) -> None:
        self.packets = 0
        self._name = name
        self._warned = False
        self._route: tuple[socket.AddressFamily, Any] | None = None
        self._sockets: dict[socket.AddressFamily, socket.socket] = {}
        self._closed, self._tried = threading.Event(), threading.Event()
        self._lock = threading.Lock()
        with suppress(OSError, UnicodeError):
            self._route = resolve_address(host, port, socket.AI_NUMERICHOST)
        if self._route is None:
            # A look-up cannot be interrupted, so nothing ever waits for this thread to end.
            threading.Thread(target=self._follow_name, args=(host, port), daemon=True).start()
            self._tried.wait(_FIRST_WAIT)

    def send(self, datagrams: Iterable[bytes]) -> None:
        """Send them in order. Any thread may call this."""
        with self._lock:
            if self._route is None or self._closed.is_set():
                return
            family, address = self._route
            try:
                through = self._sockets.get(family) or self._open(family)
                for datagram in datagrams:
                    through.sendto(datagram, address)
                    self.packets += 1
            except OSError as error:
                self._warn("dropping packets", error)

    def close(self) -> None:
        """Let go of the socket."""
        with self._lock:
            self._closed.set()
            for each in self._sockets.values():
                each.close()

    def _open(self, family: socket.AddressFamily) -> socket.socket:
        opened = self._sockets[family] = socket.socket(family, socket.SOCK_DGRAM)
        opened.setblocking(False)
        opened.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        return opened

    def _follow_name(self, host: str, port: int) -> None:
        while not self._closed.is_set():
            try:
                self._route = resolve_address(host, port)
            except (OSError, UnicodeError) as error:
                self._warn(f"cannot find {host}, and will keep trying", error)
            self._tried.set()
            self._closed.wait(_RENEW if self._route else _RETRY)

    def _warn(self, problem: str, error: Exception) -> None:
        if not self._warned:
            log.warning("%s: %s: %s", self._name, problem, cause(error))
        self._warned = True


_BEAT = 1.0


class OscSender:
    """Sends each reading to one receiver, and never waits for it or for the network.

    `avatar` is the user's own character, if any, and `faces` is how many are followed at once.
    """

    def __init__(
        self, destination: OscDestination, avatar: Path | None = None, faces: int = 1
    ) -> None:
        self._encode = destination.encoder(avatar)
        self.faces = faces
        self._room = OscFrame()
        self._link = UdpClient(f"--osc {destination}", destination.host, destination.port)
        self._closed = threading.Event()
        if heartbeat := load_profile(destination.profile).heartbeat:
            threading.Thread(target=self._beat, args=(heartbeat,), daemon=True).start()

    @property
    def packets(self) -> int:
        """How many datagrams have left."""
        return self._link.packets

    def write(self, reading: Reading) -> None:
        """Send a frame. What cannot be sent now is dropped, since the next frame replaces it."""
        self._send(self._room.advance(reading, self.faces))

    def close(self) -> None:
        """Tell the receiver that everyone has left, so that it does not freeze in mid-smile."""
        self._closed.set()
        if self._room.frame:
            self._send(self._room.emptied())
        self._link.close()

    def _send(self, room: OscFrame) -> None:
        self._room = room
        self._link.send(datagrams(self._encode(room)))

    def _beat(self, heartbeat: Callable[[int], bytes]) -> None:
        for seconds in count(1):
            if self._closed.wait(_BEAT):
                return
            self._link.send(datagrams([heartbeat(seconds)]))
