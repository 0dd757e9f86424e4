"""The port behind `--listen`: commands, and the faces that another Mien tracks."""

import errno
import selectors
import socket
import sys
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack
from typing import Any, Final

from avatar.errors import MienError, UsageError, cause
from avatar.osc.address import parse_address, spelled
from avatar.osc.commands import Command
from avatar.osc.inbox import Inbox
from avatar.osc.link import look_up
from perception.reading import Reading

DEFAULT_PORT: Final = 9401

_GLANCE = 0.1
_REST = 0.01
"""Seconds between turns in a flood. The system drops what overflows meanwhile, at no cost."""
_A_TURN = 256
_ANY_DATAGRAM = 2**16
_EVERY_ADDRESS = ("0.0.0.0", "::")


def parse_listen(text: str) -> tuple[str, int]:
    """Read [HOST:]PORT, or HOST alone. With no host it is this computer's loopback."""
    try:
        return parse_address(f":{text}" if text.isdecimal() else text, DEFAULT_PORT)
    except ValueError as error:
        raise UsageError(f"--listen {text}: {error}") from error


class ControlPort:
    """Listens on a thread of its own, and never answers. Any thread may call its methods."""

    def __init__(self, host: str, port: int) -> None:
        self._socket = _bound(host, port)
        self.port: int = self._socket.getsockname()[1]
        self._inbox = Inbox()
        self._start = time.perf_counter()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    @property
    def dropped(self) -> int:
        """How many packets and messages were malformed, unknown, or part of a flood."""
        return self._inbox.dropped

    def take(self) -> list[Command]:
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


def bind_alone(udp: socket.socket, address: tuple[Any, ...]) -> None:
    """Bind, or raise `OSError` if another socket would get any of the same datagrams.

    Windows, unlike the others, lets one user bind a port both on one address and on all of them.
    The first of those then takes its datagrams from the second.
    """
    if sys.platform == "win32":
        import psutil

        host, port = address[:2]
        # Binding every address would find a rival too, but sets off the firewall's dialog.
        table = psutil.net_connections("udp6" if udp.family == socket.AF_INET6 else "udp4")
        rivals = {each.laddr.ip for each in table if each.laddr and each.laddr.port == port}
        if rivals & {host, *_EVERY_ADDRESS} or (rivals and host in _EVERY_ADDRESS):
            raise OSError(errno.EADDRINUSE, "Address already in use")
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
    udp.bind(address)


def _bound(host: str, port: int) -> socket.socket:
    try:
        family, address = look_up(host, port)
        with ExitStack() as on_failure:
            opened = on_failure.enter_context(socket.socket(family, socket.SOCK_DGRAM))
            bind_alone(opened, address)
            opened.setblocking(False)
            on_failure.pop_all()
    except (OSError, UnicodeError) as error:
        raise MienError(f"--listen {spelled(host, port)}: cannot listen: {cause(error)}") from error
    return opened
