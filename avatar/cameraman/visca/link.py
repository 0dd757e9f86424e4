"""Reliable control over VISCA: stop-and-wait ARQ, with a timeout from measured round trips.

One message is outstanding at a time, as Sony's command lists require ("Timing Chart" and "Delivery
confirmation" in the BRC-X400's). Only changes are sent. Commands and inquiries are scheduled by
priority, and a stop goes first.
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
MOVE_TIMEOUT: Final = 0.5
"""Seconds after which a move that has not been asked for again becomes a stop."""

# A bare acknowledgement does not say what it is for, and may be a late one for an earlier move.
_STOP_ACKS: Final = 3
# Cameras take in about one message a frame.
_MIN_INTERVAL: Final = 0.025
# A reply may take four frames. Once enough have been timed, the slowest sets the timeout.
_INITIAL_TIMEOUT, _MAX_TIMEOUT, _MARGIN = 0.2, 0.5, 0.015
_MIN_RTT_SAMPLES, _MAX_RTT_SAMPLES = 10, 50
# A camera that has ignored this many messages from the start is taken to answer none.
_MUTE_AFTER, _MUTE_INTERVAL = 4, 0.05
_FAST_RETRIES: Final = 20
_SLOW_RETRY_INTERVAL: Final = 1.0
# The seconds that each kind of message can wait. The one that has used most of its wait goes next.
_PAN_TILT_WAIT, _ZOOM_WAIT, _REPEAT_WAIT = 0.04, 0.06, 0.3
_PAN_TILT_REPORT_WAIT, _ZOOM_REPORT_WAIT, _RESTING_REPORT_WAIT = 0.12, 0.2, 1.0
# Motors count as resting this long after their last move.
_COASTING: Final = 0.5


class PositionReport(NamedTuple):
    """An axis's position, in the camera's own units, and when it was asked for."""

    axis: int
    seconds: float
    position: int


@dataclass
class _Command:
    """The speeds wanted of the pan-tilt head or of the zoom, and the state of their delivery."""

    codes: tuple[int, ...]
    acks_needed: int = _STOP_ACKS
    tries: int = 0
    sent: float = -math.inf
    lost: bool = False

    @property
    def is_zoom(self) -> bool:
        return len(self.codes) == 1

    @property
    def is_urgent_stop(self) -> bool:
        """Whether it is a stop that may not have arrived, and so goes before anything else."""
        return self.acks_needed == _STOP_ACKS and self.tries < _STOP_ACKS

    def packet(self) -> bytes:
        return (messages.zoom if self.is_zoom else messages.drive)(*self.codes)

    def due(self, now: float) -> bool:
        may_retry = self.tries < _FAST_RETRIES or now - self.sent > _SLOW_RETRY_INTERVAL
        return self.acks_needed > 0 and may_retry

    def priority(self, now: float) -> tuple[int, float]:
        if self.is_urgent_stop:
            return _STOP_ACKS - self.tries, not self.is_zoom
        moving = _ZOOM_WAIT if self.is_zoom else _PAN_TILT_WAIT
        return 0, self.lost + (now - self.sent) / (moving if any(self.codes) else _REPEAT_WAIT)


@dataclass
class _Inquiry:
    """The position inquiry for some axes. It is `pending` until it is answered."""

    packet: bytes
    axes: range
    wait: float
    pending: bool = False
    sent: float = -math.inf
    moved: float = -math.inf

    def priority(self, now: float) -> tuple[int, float]:
        wait = self.wait if now - self.moved < _COASTING else _RESTING_REPORT_WAIT
        return 0, (now - self.sent) * (2 if self.pending else 1) / wait


class ViscaLink:
    """Keeps a camera at the speeds that were last requested. It begins by stopping it.

    Nothing depends on replies: some cameras give none. `sent` is the codes last sent, and
    `answered` is whether the camera has ever replied. If the last `poll` found that a command was
    lost, `lost_at` is when that was sent. `extended_positions` is whether positions have extra
    digits. Only `move` may be called from another thread.
    """

    def __init__(self, transport: ViscaTransport) -> None:
        self.sent, self.answered, self.extended_positions = STOP, False, False
        self.lost_at: float | None = None
        self._transport = transport
        self._wanted = STOP, -math.inf
        self._commands = [_Command((0, 0)), _Command((0,))]
        pan_tilt = _Inquiry(messages.PAN_TILT_INQUIRY, range(2), _PAN_TILT_REPORT_WAIT)
        zoom = _Inquiry(messages.ZOOM_INQUIRY, range(2, 3), _ZOOM_REPORT_WAIT)
        self._inquiries = {ReplyKind.PAN_TILT: pan_tilt, ReplyKind.ZOOM: zoom}
        self._awaited: ReplyKind | None = None
        self._last_sent, self._count = -math.inf, 0
        self._unacknowledged: _Command | None = None
        self._sent_before = STOP
        self._executing: set[int] = set()
        self._command_rtts: deque[float] = deque(maxlen=_MAX_RTT_SAMPLES)
        self._inquiry_rtts: deque[float] = deque(maxlen=_MAX_RTT_SAMPLES)

    @property
    def stopped(self) -> bool:
        """Whether the camera has acknowledged a stop of every motor."""
        return not any(command.acks_needed or any(command.codes) for command in self._commands)

    def move(self, codes: SpeedCodes, now: float) -> None:
        """Ask for these speeds, for the next `MOVE_TIMEOUT` seconds."""
        self._wanted = codes, now

    def poll(self, now: float) -> list[PositionReport]:
        """Read what has come and send what is due. Call it many times a second."""
        self.lost_at = None
        packets = self._transport.receive()
        reports = [report for packet in packets for report in self._handle_reply(packet, now)]
        codes, since = self._wanted
        if now - since > MOVE_TIMEOUT:
            codes = STOP
        for index, part in enumerate((codes[:2], codes[2:])):
            if part != (last := self._commands[index]).codes:
                acks_needed = 1 if any(part) else _STOP_ACKS
                self._commands[index] = replace(last, codes=part, acks_needed=acks_needed, tries=0)
        if self._awaited and now - self._last_sent >= self._reply_timeout():
            self._give_up()
        if not self._awaited and now - self._last_sent >= _MIN_INTERVAL:
            self._send_next(now)
        return reports

    def _handle_reply(self, packet: bytes, now: float) -> list[PositionReport]:
        if not (reply := messages.parse(packet)):
            return []
        self.answered, kind = True, self._effective_kind(reply.kind, packet)
        if kind == ReplyKind.ERROR:
            self._give_up()
        elif kind == self._awaited:
            self._awaited = None
        if kind == ReplyKind.ACK and self._unacknowledged:
            self._command_rtts.append(now - self._unacknowledged.sent)
            self._unacknowledged.acks_needed -= 1
            self._unacknowledged = None
        if not ((inquiry := self._inquiries.get(kind)) and inquiry.pending):
            return []
        inquiry.pending = False
        self.extended_positions |= messages.has_extended_position(packet)
        self._inquiry_rtts.append(now - inquiry.sent)
        positions = zip(inquiry.axes, reply.values, strict=True)
        return [PositionReport(axis, inquiry.sent, position) for axis, position in positions]

    def _effective_kind(self, kind: ReplyKind, packet: bytes) -> ReplyKind:
        """A completion stands for the acknowledgement that some cameras skip, or that was lost."""
        if kind == ReplyKind.ACK:
            self._executing.add(messages.socket_of(packet))
        elif kind == ReplyKind.COMPLETION:
            if (socket := messages.socket_of(packet)) not in self._executing:
                return ReplyKind.ACK
            self._executing.remove(socket)
        return kind

    def _give_up(self) -> None:
        """With both of its replies missing, it was most likely the command that was lost."""
        if self._awaited == ReplyKind.ACK and self._unacknowledged and self._command_rtts:
            self._commands[self._unacknowledged.is_zoom].lost = True
            self.sent, self.lost_at, self._unacknowledged = self._sent_before, self._last_sent, None
        self._awaited = None

    def _send_next(self, now: float) -> None:
        queue: list[tuple[tuple[int, float], _Command | ReplyKind]]
        queue = [(command.priority(now), command) for command in self._commands if command.due(now)]
        for kind, inquiry in self._inquiries.items():
            if any(self.sent[axis] for axis in inquiry.axes):
                inquiry.moved = now
            # Until one has been timed, a late reply could be taken for the next inquiry's.
            if self._inquiry_rtts or now - inquiry.sent > _SLOW_RETRY_INTERVAL:
                queue.append((inquiry.priority(now), kind))
        if not queue:
            return
        self._last_sent, self._count = now, self._count + 1
        if self._transport.reset():
            self._awaited = ReplyKind.RESET
        elif isinstance(chosen := max(queue, key=lambda each: each[0])[1], _Command):
            self._send_command(chosen, now)
        else:
            inquiry = self._inquiries[chosen]
            self._transport.send(inquiry.packet)
            self._awaited, inquiry.pending, inquiry.sent = chosen, True, now

    def _send_command(self, command: _Command, now: float) -> None:
        self._transport.send(command.packet())
        command.tries, command.sent, command.lost = command.tries + 1, now, False
        self._awaited, self._unacknowledged = ReplyKind.ACK, command
        pan, tilt, zoom = self._sent_before = self.sent
        if command.is_zoom:
            (zoom,) = command.codes
        else:
            pan, tilt = command.codes
        self.sent = pan, tilt, zoom

    def _reply_timeout(self) -> float:
        """How long to wait for a reply before taking it for lost."""
        rtts = [*self._command_rtts, *self._inquiry_rtts]
        if not self.answered and self._count > _MUTE_AFTER:
            return _MUTE_INTERVAL
        timeout = max(rtts, default=0) + _MARGIN
        if len(rtts) < _MIN_RTT_SAMPLES:
            timeout = max(timeout, _INITIAL_TIMEOUT)
        # Linear backoff, in case the camera has grown slower. It never delays a stop.
        stopping = any(command.is_urgent_stop for command in self._commands)
        if self._unacknowledged and self._command_rtts and not stopping:
            timeout *= self._unacknowledged.tries
        return min(timeout, _MAX_TIMEOUT)
