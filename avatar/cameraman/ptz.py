"""A motorised pan-tilt-zoom camera: its calibration, state estimate and control over VISCA."""

import math
import threading
from collections import deque
from typing import Annotated, Final, Literal, NamedTuple

import msgspec
import numpy as np

from avatar.cameraman.camera import FOCAL_LENGTH, PAN, TILT, ZOOM, Aim, Doubles
from avatar.cameraman.visca.link import ViscaLink
from avatar.cameraman.visca.messages import FULL_ZOOM, MAX_SPEED_CODES

_MIN_FIELD: Final = 0.04
# Nearer the parabola's vertex, the smallest change of field is a long way for the motor.
_MIN_SLOPE: Final = 0.1

_HISTORY: Final = 256
# Inertia, as an FIR filter: a third of a change of speed acts after each of these times the lag.
_LAG_TAPS: Final = (0.3, 0.9, 1.8)

Direction = Literal[-1, 1]
_Speeds = Annotated[tuple[Annotated[float, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=1)]
_Seconds = Annotated[float, msgspec.Meta(ge=-1, le=3)]


class ZoomCurve(NamedTuple):
    """LAFTER's zoom law (Oliver et al. 1997, section 3.2): field of view against zoom position.

    The field, as a fraction of the widest, is a second-order polynomial of the position, which runs
    from 0 (wide) to 1. The pan and tilt gains are multiplied by it. The paper fits its inverse, the
    magnification, but a long lens's magnification rises too steeply for a parabola.
    """

    linear: float
    square: float

    def field(self, position: float) -> float:
        # Beyond 1 lies digital zoom, where the parabola would rise again.
        position = min(position, 1)
        return max(_MIN_FIELD, 1 + position * (self.linear + position * self.square))

    def zoom_rate(self, position: float) -> float:
        """How fast the logarithm of the magnification grows with the position."""
        return max(_MIN_SLOPE, -self.linear - 2 * position * self.square) / self.field(position)

    def max_zoom(self) -> float:
        """The logarithm of the greatest magnification."""
        vertex = (-self.linear - _MIN_SLOPE) / (2 * self.square) if self.square > 0 else 1
        return -math.log(self.field(max(0, min(1, vertex))))


class PtzCalibration(msgspec.Struct, frozen=True):
    """What VISCA's numbers mean on one camera. It is stored as JSON, under the fields' `name`s.

    Each triple is pan, tilt and zoom. Pan and tilt are in heights of the widest frame, and the zoom
    runs from 0 to 1.

    `step_sizes` is the size of one position unit, and is negative where positions count the other
    way. `speeds` is how far each speed code goes in a second, from code 1 up. `directions` is -1
    where the image moves against the command, as on a camera that hangs upside down. The motors act
    `lag` seconds late, and the frame comes `delay` seconds after that.
    """

    step_sizes: tuple[float, float, float] = msgspec.field(name="steps")
    directions: tuple[Direction, Direction, Direction] = msgspec.field(name="ways")
    speeds: tuple[_Speeds, _Speeds, _Speeds]
    lens: ZoomCurve
    lag: _Seconds
    delay: _Seconds
    measured: bool = True

    def __post_init__(self) -> None:
        if any(len(speeds) > top for speeds, top in zip(self.speeds, MAX_SPEED_CODES, strict=True)):
            raise ValueError("more speeds than VISCA has codes")


# In heights of the widest frame.
_DEGREE: Final = 1 / 37
_PAN_TILT_SPEEDS: Final = tuple((np.geomspace(1.5, 100, 24) * _DEGREE).tolist())
_ZOOM_SPEEDS: Final = tuple(np.geomspace(0.04, 0.35, 8).tolist())

DEFAULT_CALIBRATION: Final = PtzCalibration(
    step_sizes=(_DEGREE / 14.4, _DEGREE / 14.4, 1 / FULL_ZOOM),
    directions=(1, 1, 1),
    speeds=(_PAN_TILT_SPEEDS[:18], _PAN_TILT_SPEEDS[:14], _ZOOM_SPEEDS),
    lens=ZoomCurve(-1.5, 0.58),
    lag=0.08,
    delay=0.2,
    measured=False,
)
"""A typical camera: 60 degrees wide, with a 12-times lens."""


class MotorEstimator:
    """One motor's position by dead reckoning: the integral of its speeds, `lag` seconds late.

    Position reports correct the drift. With none, positions are relative to the start.
    """

    def __init__(self, lag: float) -> None:
        self._lag = lag
        self._segments: deque[tuple[float, float, float]] = deque([(0.0, 0.0, 0.0)], _HISTORY)
        self._errors: deque[tuple[float, float]] = deque(maxlen=_HISTORY)

    def set_speed(self, speed: float, now: float) -> None:
        """Record the speed that is commanded from `now` on."""
        if speed != self._segments[-1][2]:
            self._segments.append((now, self._integrated(now), speed))

    def retract(self, seconds: float) -> None:
        """Forget the commands from `seconds` on, which never reached the motor."""
        while len(self._segments) > 1 and self._segments[-1][0] >= seconds:
            self._segments.pop()

    def correct(self, position: float, seconds: float) -> None:
        """Record the position that the camera reported for the time `seconds`."""
        self._errors.append((seconds, position - self._lagged(seconds)))

    def at(self, seconds: float) -> float:
        """The estimated position at a past time."""
        error = np.interp(seconds, *np.transpose(self._errors)) if self._errors else 0.0
        return self._lagged(seconds) + float(error)

    def predicted_position(self, now: float) -> float:
        """The position once every command so far has taken effect."""
        return self._integrated(now) + (self._errors[-1][1] if self._errors else 0.0)

    def _lagged(self, seconds: float) -> float:
        taps = [self._integrated(seconds - self._lag * tap) for tap in _LAG_TAPS]
        return sum(taps) / len(taps)

    def _integrated(self, seconds: float) -> float:
        segments = (segment for segment in reversed(self._segments) if segment[0] <= seconds)
        start, position, speed = next(segments, self._segments[0])
        return position + speed * (seconds - start)


class ViscaPtz:
    """A `SteerableCamera` that pans and tilts at most `reach` frame heights each way from home.

    `home` is a pan and tilt in the camera's own units; by default, the first that it reports.
    """

    def __init__(
        self,
        link: ViscaLink,
        calibration: PtzCalibration,
        reach: tuple[float, float],
        max_zoom: float = math.inf,
        home: tuple[float, float] | None = None,
    ) -> None:
        self.latency, self.calibrated = calibration.lag + calibration.delay, calibration.measured
        self._link, self._calibration = link, calibration
        self._highest = np.array([*reach, min(math.log(max_zoom), calibration.lens.max_zoom())])
        self._lowest = np.array([-reach[0], -reach[1], 0])
        self._speeds = [np.array([0, *speeds]) for speeds in calibration.speeds]
        self._motors = [MotorEstimator(calibration.lag) for _ in calibration.speeds]
        self._home = {ZOOM: 0.0} | dict(enumerate(home or ()))
        self._lock = threading.Lock()

    def locate(self, boxes: Doubles, seconds: float) -> Doubles:
        captured = seconds - self._calibration.delay
        with self._lock:
            *pan_tilt, position = (each.at(captured) for each in self._motors)
        positions = boxes * self._calibration.lens.field(position)
        angles = np.arctan(positions[:, :ZOOM] / FOCAL_LENGTH)
        positions[:, :ZOOM] = FOCAL_LENGTH * angles + pan_tilt
        return positions

    def clamp(self, aim: Aim) -> Aim:
        return np.asarray(aim.clip(self._lowest, self._highest))

    def predicted_aim(self, now: float) -> Aim:
        pan, tilt, position = (each.predicted_position(now) for each in self._motors)
        return np.array([pan, tilt, -math.log(self._calibration.lens.field(position))])

    def min_speeds(self, now: float) -> Aim:
        return np.asarray([speeds[1] for speeds in self._speeds] * self._rates(now))

    def drive(self, speeds: Aim, now: float) -> None:
        aim = self.predicted_aim(now)
        beyond = np.where(speeds > 0, aim >= self._highest, aim <= self._lowest)
        wanted = np.where(beyond, 0, speeds) / self._rates(now)
        pan, tilt, zoom = (self._speed_code(axis, wanted[axis]) for axis in (PAN, TILT, ZOOM))
        self._link.move((pan, tilt, zoom), now)
        reports = self._link.poll(now)
        with self._lock:
            for axis, code in enumerate(self._link.sent):
                if self._link.lost_at is not None:
                    self._motors[axis].retract(self._link.lost_at)
                speed = math.copysign(self._speeds[axis][abs(code)], code)
                self._motors[axis].set_speed(speed * self._calibration.directions[axis], now)
            for axis, seconds, position in reports:
                # Extended units have no typical size, so dead reckoning beats a guess.
                if axis != ZOOM and self._link.extended_positions and not self.calibrated:
                    continue
                offset = position - self._home.setdefault(axis, position)
                self._motors[axis].correct(offset * self._calibration.step_sizes[axis], seconds)

    def _rates(self, now: float) -> Doubles:
        """How far the aim goes for a unit of each motor."""
        zoom = self._motors[ZOOM].predicted_position(now)
        return np.array([1, 1, self._calibration.lens.zoom_rate(zoom)])

    def _speed_code(self, axis: int, speed: float) -> int:
        nearest = int(abs(self._speeds[axis] - abs(speed)).argmin())
        return (nearest if speed > 0 else -nearest) * self._calibration.directions[axis]
