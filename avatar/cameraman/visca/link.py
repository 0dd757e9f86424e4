"""The conversation with a camera: say what has changed, wait for the answer, repeat if lost.

One message is out at a time, as Sony's command lists ask ("Timing Chart" and "Delivery
confirmation" in the BRC-X400's). So commands and inquiries take turns, and a stop goes first.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from typing import Final, NamedTuple

from avatar.cameraman.visca import messages
from avatar.cameraman.visca.messages import ReplyKind
from avatar.cameraman.visca.transport import ViscaTransport

SpeedCodes = tuple[int, int, int]
"""Speed codes for right, up and in. Negative ones go the other way, and 0 is a stop."""

STOP: Final[SpeedCodes] = (0, 0, 0)
LAPSE: Final = 0.5
"""Seconds after which a move that has not been asked for again becomes a stop."""

# A bare acknowledgement does not say what it is for, and may be a late one for an earlier move.
_TIMES_A_STOP: Final = 3
# Cameras take in about one message a frame.
_LEAST_GAP: Final = 0.025
# A reply may take four frames. Once enough have been timed, the slowest sets the patience.
_FIRST_PATIENCE, _MOST_PATIENCE, _MARGIN = 0.2, 0.5, 0.015
_FEWEST_TIMED, _MOST_TIMED = 10, 50
# A camera that has ignored this many messages from the start is taken to answer none.
_MUTE_AFTER, _MUTE_GAP = 4, 0.05
_EAGER_TRIES: Final = 20
_LAZY_GAP: Final = 1.0
# The seconds that each kind of message can wait. Whichever is furthest through its own goes next.
_TURN_WAIT, _ZOOM_WAIT, _REPEAT_WAIT = 0.04, 0.06, 0.3
_TURN_REPORT_WAIT, _ZOOM_REPORT_WAIT, _RESTING_REPORT_WAIT = 0.12, 0.2, 1.0
# Motors count as resting this long after their last move.
_COASTING: Final = 0.5


class PositionReport(NamedTuple):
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
    lost: bool = False

    @property
    def zooms(self) -> bool:
        return len(self.codes) == 1

    @property
    def halts(self) -> bool:
        """Whether it is a stop that may not have arrived, and so goes before anything else."""
        return self.owed == _TIMES_A_STOP and self.tries < _TIMES_A_STOP

    def packet(self) -> bytes:
        return (messages.zoom if self.zooms else messages.drive)(*self.codes)

    def due(self, now: float) -> bool:
        return self.owed > 0 and (self.tries < _EAGER_TRIES or now - self.sent > _LAZY_GAP)

    def urgency(self, now: float) -> tuple[int, float]:
        if self.halts:
            return _TIMES_A_STOP - self.tries, not self.zooms
        moving = _ZOOM_WAIT if self.zooms else _TURN_WAIT
        return 0, self.lost + (now - self.sent) / (moving if any(self.codes) else _REPEAT_WAIT)


@dataclass
class _Inquiry:
    """The question of where one set of motors is. It is `open` until it is answered."""

    packet: bytes
    axes: range
    wait: float
    open: bool = False
    sent: float = -math.inf
    moved: float = -math.inf

    def urgency(self, now: float) -> tuple[int, float]:
        wait = self.wait if now - self.moved < _COASTING else _RESTING_REPORT_WAIT
        return 0, (now - self.sent) * (2 if self.open else 1) / wait


class ViscaLink:
    """Keeps a camera doing what was last asked. It begins by stopping it.

    Nothing depends on replies: some cameras give none. `sent` is what the camera was last told,
    and `answered` whether it has ever replied. If the last `poll` found that a command did not get
    through, `lost` is when that was sent. `fine` is whether positions have extra digits.

    Only `move` may be called from another thread.
    """

    def __init__(self, wire: ViscaTransport) -> None:
        self.sent, self.answered, self.fine = STOP, False, False
        self.lost: float | None = None
        self._wire = wire
        self._wanted = STOP, -math.inf
        self._orders = [_Order((0, 0)), _Order((0,))]
        self._inquiries = {
            ReplyKind.PAN_TILT: _Inquiry(messages.ASK_PAN_TILT, range(2), _TURN_REPORT_WAIT),
            ReplyKind.ZOOM: _Inquiry(messages.ASK_ZOOM, range(2, 3), _ZOOM_REPORT_WAIT),
        }
        self._awaited: ReplyKind | None = None
        self._last, self._count = -math.inf, 0
        self._told: _Order | None = None
        self._sent_before = STOP
        self._executing: set[int] = set()
        self._command_trips: deque[float] = deque(maxlen=_MOST_TIMED)
        self._inquiry_trips: deque[float] = deque(maxlen=_MOST_TIMED)

    @property
    def stopped(self) -> bool:
        """Whether the camera has acknowledged a stop of every motor."""
        return not any(order.owed or any(order.codes) for order in self._orders)

    def move(self, codes: SpeedCodes, now: float) -> None:
        """Ask for these speeds, for the next `LAPSE` seconds."""
        self._wanted = codes, now

    def poll(self, now: float) -> list[PositionReport]:
        """Read what has come and send what is due. Call it many times a second."""
        self.lost = None
        reports = [report for packet in self._wire.receive() for report in self._hear(packet, now)]
        codes, since = self._wanted
        if now - since > LAPSE:
            codes = STOP
        for place, part in enumerate((codes[:2], codes[2:])):
            if part != (last := self._orders[place]).codes:
                owed = 1 if any(part) else _TIMES_A_STOP
                self._orders[place] = replace(last, codes=part, owed=owed, tries=0)
        if self._awaited and now - self._last >= self._patience():
            self._give_up()
        if not self._awaited and now - self._last >= _LEAST_GAP:
            self._send_next(now)
        return reports

    def _hear(self, packet: bytes, now: float) -> list[PositionReport]:
        if not (reply := messages.parse(packet)):
            return []
        self.answered, kind = True, self._meaning(reply.kind, packet)
        if kind == ReplyKind.REFUSED:
            self._give_up()
        elif kind == self._awaited:
            self._awaited = None
        if kind == ReplyKind.ACCEPTED and self._told:
            self._command_trips.append(now - self._told.sent)
            self._told.owed -= 1
            self._told = None
        if not ((inquiry := self._inquiries.get(kind)) and inquiry.open):
            return []
        inquiry.open = False
        self.fine |= messages.is_fine(packet)
        self._inquiry_trips.append(now - inquiry.sent)
        return [
            PositionReport(n, inquiry.sent, at)
            for n, at in enumerate(reply.values, inquiry.axes.start)
        ]

    def _meaning(self, kind: ReplyKind, packet: bytes) -> ReplyKind:
        """A completion stands for the acknowledgement that some cameras skip, or that was lost."""
        if kind == ReplyKind.ACCEPTED:
            self._executing.add(messages.socket_of(packet))
        elif kind == ReplyKind.COMPLETED:
            if (socket := messages.socket_of(packet)) not in self._executing:
                return ReplyKind.ACCEPTED
            self._executing.remove(socket)
        return kind

    def _give_up(self) -> None:
        """With both of its replies missing, it was most likely the command that was lost."""
        if self._awaited == ReplyKind.ACCEPTED and self._told and self._command_trips:
            self._orders[self._told.zooms].lost = True
            self.sent, self.lost, self._told = self._sent_before, self._last, None
        self._awaited = None

    def _send_next(self, now: float) -> None:
        queue: list[tuple[tuple[int, float], _Order | ReplyKind]]
        queue = [(order.urgency(now), order) for order in self._orders if order.due(now)]
        for kind, inquiry in self._inquiries.items():
            if any(self.sent[axis] for axis in inquiry.axes):
                inquiry.moved = now
            # Until one has been timed, a late reply could be taken for that to the next.
            if self._inquiry_trips or now - inquiry.sent > _LAZY_GAP:
                queue.append((inquiry.urgency(now), kind))
        if not queue:
            return
        self._last, self._count = now, self._count + 1
        if self._wire.reset():
            self._awaited = ReplyKind.RESET
        elif isinstance(chosen := max(queue, key=lambda each: each[0])[1], _Order):
            self._tell(chosen, now)
        else:
            inquiry = self._inquiries[chosen]
            self._wire.send(inquiry.packet)
            self._awaited, inquiry.open, inquiry.sent = chosen, True, now

    def _tell(self, order: _Order, now: float) -> None:
        self._wire.send(order.packet())
        order.tries, order.sent, order.lost = order.tries + 1, now, False
        self._awaited, self._told = ReplyKind.ACCEPTED, order
        pan, tilt, zoom = self._sent_before = self.sent
        if order.zooms:
            (zoom,) = order.codes
        else:
            pan, tilt = order.codes
        self.sent = pan, tilt, zoom

    def _patience(self) -> float:
        """How long to wait for a reply before taking it for lost."""
        trips = [*self._command_trips, *self._inquiry_trips]
        if not self.answered and self._count > _MUTE_AFTER:
            return _MUTE_GAP
        patience = max(trips, default=0) + _MARGIN
        if len(trips) < _FEWEST_TIMED:
            patience = max(patience, _FIRST_PATIENCE)
        # A camera may have grown slower. No stop is held up to find that out.
        if self._told and self._command_trips and not any(order.halts for order in self._orders):
            patience *= self._told.tries
        return min(patience, _MOST_PATIENCE)
