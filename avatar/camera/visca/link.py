"""The conversation with a camera: say what has changed, wait for the answer, repeat if lost."""

import math
from collections import deque
from dataclasses import dataclass
from itertools import cycle
from typing import Final, NamedTuple

from avatar.camera.visca import messages
from avatar.camera.visca.messages import Kind, Reply
from avatar.camera.visca.wires import Wire

Codes = tuple[int, int, int]
"""Speed codes for right, up and in. Negative ones go the other way, and 0 is a stop."""

STOP: Final[Codes] = (0, 0, 0)
LAPSE: Final = 0.5
"""Seconds after which a move that has not been asked for again becomes a stop."""

# A bare acknowledgement does not say what it is for, and may be a late one for an earlier move.
_TIMES_A_STOP: Final = 3
# Cameras take in about one message a frame.
_LEAST_GAP: Final = 0.025
_FIRST_PATIENCE: Final = 0.1
_MOST_PATIENCE: Final = 0.5
_EAGER_TRIES: Final = 20
_LAZY_GAP: Final = 1.0


class Report(NamedTuple):
    """An axis's position, in the camera's own units, and when it was asked for."""

    axis: int
    seconds: float
    position: int


@dataclass
class _Order:
    """What one set of motors should be doing, and how far the camera has agreed."""

    codes: tuple[int, ...]
    owed: int = _TIMES_A_STOP
    tries: int = 0
    sent: float = -math.inf

    def packet(self) -> bytes:
        return (messages.zoom if len(self.codes) == 1 else messages.drive)(*self.codes)

    def due(self, now: float) -> bool:
        return self.owed > 0 and (self.tries < _EAGER_TRIES or now - self.sent > _LAZY_GAP)


class Link:
    """Keeps a camera doing what was last asked. It begins by stopping it.

    Nothing depends on replies: some cameras give none. `sent` is what the camera was last told,
    and `answered` whether it has ever replied. Only `move` may be called from another thread.
    """

    def __init__(self, wire: Wire) -> None:
        self.sent, self.answered = STOP, False
        self._wire = wire
        self._wanted = STOP, -math.inf
        self._orders = [_Order((0, 0)), _Order((0,))]
        self._awaited: list[_Order] = []
        self._acknowledged = 0
        self._questions = cycle([Kind.PAN_TILT, Kind.ZOOM])
        self._question: Kind | None = None
        self._told = self._asked = -math.inf
        self._round_trips: deque[float] = deque(maxlen=20)
        self._accepts = False

    @property
    def stopped(self) -> bool:
        """Whether the camera has acknowledged a stop of every motor."""
        return not any(order.owed or any(order.codes) for order in self._orders)

    def move(self, codes: Codes, now: float) -> None:
        """Ask for these speeds, for the next `LAPSE` seconds."""
        self._wanted = codes, now

    def poll(self, now: float) -> list[Report]:
        """Read what has come and send what is due. Call it many times a second."""
        replies = filter(None, map(messages.parse, self._wire.receive()))
        reports = [report for reply in replies for report in self._hear(reply, now)]
        codes, since = self._wanted
        if now - since > LAPSE:
            codes = STOP
        for place, part in enumerate((codes[:2], codes[2:])):
            if part != self._orders[place].codes:
                self._orders[place] = _Order(part, 1 if any(part) else _TIMES_A_STOP)
        self._tell(now)
        self._ask(now)
        return reports

    def _hear(self, reply: Reply, now: float) -> list[Report]:
        self.answered = True
        self._accepts |= reply.kind == Kind.ACCEPTED
        if reply.kind == self._question:
            self._question = None
            self._round_trips.append(now - self._asked)
            first = 2 if reply.kind == Kind.ZOOM else 0
            return [Report(n, self._asked, value) for n, value in enumerate(reply.values, first)]
        # Some cameras skip the acknowledgement, and only say that they are done.
        self._acknowledged += reply.kind == (Kind.ACCEPTED if self._accepts else Kind.COMPLETED)
        # With one of two missing, there is no telling which.
        if self._acknowledged == len(self._awaited):
            for order in self._awaited:
                order.owed -= 1
            self._awaited = []
        return []

    def _tell(self, now: float) -> None:
        """A camera has room for two commands at a time: here, the turn and the zoom."""
        if now - self._told < (self._patience(_FIRST_PATIENCE) if self._awaited else _LEAST_GAP):
            return
        self._awaited, self._acknowledged = [order for order in self._orders if order.due(now)], 0
        for order in self._awaited:
            self._wire.send(order.packet())
            order.tries += 1
            order.sent = self._told = now
        (pan, tilt), (zoom,) = (order.codes for order in self._orders)
        self.sent = pan, tilt, zoom

    def _ask(self, now: float) -> None:
        if now - self._asked >= (self._patience(_MOST_PATIENCE) if self._question else _LEAST_GAP):
            self._question, self._asked = next(self._questions), now
            zooming = self._question == Kind.ZOOM
            self._wire.send(messages.ASK_ZOOM if zooming else messages.ASK_PAN_TILT)

    def _patience(self, at_first: float) -> float:
        """How long to wait for a reply before taking it for lost."""
        if not self._round_trips:
            return at_first
        return min(_MOST_PATIENCE, 1.25 * max(self._round_trips) + _LEAST_GAP)
