"""What stands behind one `--osc`."""

import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path

from avatar.osc.link import Link
from avatar.osc.profiles import Destination, profile_named
from avatar.osc.room import Room
from avatar.osc.wire import datagrams
from perception.reading import Reading

_BEAT = 1.0


class Sender:
    """Sends each reading to one receiver, and never waits for it or for the network.

    `avatar` is the user's own character, if any, and `faces` is how many are followed at once.
    """

    def __init__(
        self, destination: Destination, avatar: Path | None = None, faces: int = 1
    ) -> None:
        self._encode = destination.encoder(avatar)
        self.faces = faces
        self._room = Room()
        self._link = Link(f"--osc {destination}", destination.host, destination.port)
        self._closed = threading.Event()
        if heartbeat := profile_named(destination.profile).heartbeat:
            threading.Thread(target=self._beat, args=(heartbeat,), daemon=True).start()

    @property
    def packets(self) -> int:
        """How many datagrams have left."""
        return self._link.packets

    def write(self, reading: Reading) -> None:
        """Send a frame. What cannot be sent now is dropped, since the next frame replaces it."""
        self._send(self._room.after(reading, self.faces))

    def close(self) -> None:
        """Tell the receiver that everyone has left, so that it does not freeze in mid-smile."""
        self._closed.set()
        if self._room.frame:
            self._send(self._room.emptied())
        self._link.close()

    def _send(self, room: Room) -> None:
        self._room = room
        self._link.send(datagrams(self._encode(room)))

    def _beat(self, heartbeat: Callable[[int], bytes]) -> None:
        for seconds in count(1):
            if self._closed.wait(_BEAT):
                return
            self._link.send(datagrams([heartbeat(seconds)]))
