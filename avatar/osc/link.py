"""A UDP socket to one receiver, which never waits for it, for the network or for its name."""

import logging
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from avatar.errors import cause

log = logging.getLogger(__name__)

_FIRST_WAIT = 0.1
"""Seconds that opening waits for a name, so that one found at once loses no events."""
_RETRY = 2.0
_RENEW = 60.0
"""Seconds between look-ups of a name that was found: its computer may get a new address."""


def look_up(host: str, port: int, flags: int = 0) -> tuple[socket.AddressFamily, Any]:
    """The family and the socket address. Raises `OSError`, or `UnicodeError` for an absurd name."""
    found = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM, flags=flags)
    # Most programs use IPv4 alone, and `localhost` often resolves to IPv6 first.
    best = min(found, key=lambda each: each[0] != socket.AF_INET)
    return best[0], best[4]


class Link:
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
            self._route = look_up(host, port, socket.AI_NUMERICHOST)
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
                self._route = look_up(host, port)
            except (OSError, UnicodeError) as error:
                self._warn(f"cannot find {host}, and will keep trying", error)
            self._tried.set()
            self._closed.wait(_RENEW if self._route else _RETRY)

    def _warn(self, problem: str, error: Exception) -> None:
        if not self._warned:
            log.warning("%s: %s: %s", self._name, problem, cause(error))
        self._warned = True
