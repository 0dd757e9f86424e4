"""A camera with motors, driven over VISCA."""

import math
import threading
from collections import deque
from typing import Annotated, Final, Literal, NamedTuple

import msgspec
import numpy as np

from avatar.cameraman.camera import FOCAL_LENGTH, PAN, TILT, ZOOM, Aim, Doubles
from avatar.cameraman.visca.link import ViscaLink
from avatar.cameraman.visca.messages import FULL_ZOOM, TOP_CODES

# MERGED from avatar.camera.lens:
# LAFTER's zoom law (Oliver et al. 1997, section 3.2).

_NARROWEST: Final = 0.04
# Nearer the parabola's turning point, the smallest change of field is a long way for the motor.
_LEAST_SLOPE: Final = 0.1


class ZoomCurve(NamedTuple):
    """The share of the widest view that is seen, as a second-order polynomial.

    Its variable is the zoom's position, from 0 (wide) to 1. The pan and tilt gains are multiplied
    by it. The paper fits the magnification, its inverse; a long lens's magnification rises too
    steeply for a parabola.
    """

    linear: float
    square: float

    def field(self, position: float) -> float:
        # Beyond 1 lies digital zoom, where the parabola would rise again.
        position = min(position, 1)
        return max(_NARROWEST, 1 + position * (self.linear + position * self.square))

    def zoom_rate(self, position: float) -> float:
        """How fast the logarithm of the magnification grows with the position."""
        return max(_LEAST_SLOPE, -self.linear - 2 * position * self.square) / self.field(position)

    def most_zoom(self) -> float:
        """The logarithm of the greatest magnification."""
        turning = (-self.linear - _LEAST_SLOPE) / (2 * self.square) if self.square > 0 else 1
        return -math.log(self.field(max(0, min(1, turning))))


# MERGED from avatar.camera.specs:
# What differs from one PTZ camera to the next. VISCA's numbers have no fixed meaning.

Way = Literal[-1, 1]
_Speeds = Annotated[tuple[Annotated[float, msgspec.Meta(gt=0)], ...], msgspec.Meta(min_length=1)]
_Seconds = Annotated[float, msgspec.Meta(ge=-1, le=3)]


class PtzCalibration(msgspec.Struct, frozen=True):
    """Each triple is pan, tilt and zoom. Pan and tilt are in heights of the widest picture, and
    the zoom runs from 0 to 1.

    `steps` is how far one of the camera's position units goes, and is negative where positions
    count the other way. `speeds` is how far each speed code goes in a second, from code 1 up.
    `ways` is -1 where the picture goes against the command, as on a camera that hangs upside down.
    The motors act `lag` seconds late, and the picture comes `delay` seconds after that.
    """

    steps: tuple[float, float, float]
    ways: tuple[Way, Way, Way]
    speeds: tuple[_Speeds, _Speeds, _Speeds]
    lens: ZoomCurve
    lag: _Seconds
    delay: _Seconds
    measured: bool = True

    def __post_init__(self) -> None:
        if any(len(speeds) > top for speeds, top in zip(self.speeds, TOP_CODES, strict=True)):
            raise ValueError("more speeds than VISCA has codes")


_DEGREE: Final = 1 / 37
_TURNS: Final = tuple((np.geomspace(1.5, 100, 24) * _DEGREE).tolist())

DEFAULT_CALIBRATION: Final = PtzCalibration(
    steps=(_DEGREE / 14.4, _DEGREE / 14.4, 1 / FULL_ZOOM),
    ways=(1, 1, 1),
    speeds=(_TURNS[:18], _TURNS[:14], tuple(np.geomspace(0.04, 0.35, 8).tolist())),
    lens=ZoomCurve(-1.5, 0.58),
    lag=0.08,
    delay=0.2,
    measured=False,
)
"""A usual camera: 60 degrees wide, with a 12-times lens."""


# MERGED from avatar.camera.odometer:
# Where a motor is, from what it was told and what it has said.

_KEPT: Final = 256
# A motor gains speed by degrees: a part of it after each of these shares of the lag.
_INERTIA: Final = (0.3, 0.9, 1.8)


class MotorEstimator:
    """Adds up the speeds that a motor was given, which act `lag` seconds late.

    Reports of its true position correct the sum. With none it is dead reckoning from zero.
    """

    def __init__(self, lag: float) -> None:
        self._lag = lag
        self._path: deque[tuple[float, float, float]] = deque([(0.0, 0.0, 0.0)], _KEPT)
        self._errors: deque[tuple[float, float]] = deque(maxlen=_KEPT)

    def told(self, speed: float, now: float) -> None:
        """Note the speed that it has from now on."""
        if speed != self._path[-1][2]:
            self._path.append((now, self._reckoned(now), speed))

    def retract(self, seconds: float) -> None:
        """What it was told from then on never reached it."""
        while len(self._path) > 1 and self._path[-1][0] >= seconds:
            self._path.pop()

    def reported(self, position: float, seconds: float) -> None:
        """Note where it says that it was."""
        self._errors.append((seconds, position - self._lagged(seconds)))

    def at(self, seconds: float) -> float:
        """Where it was."""
        error = np.interp(seconds, *np.transpose(self._errors)) if self._errors else 0.0
        return self._lagged(seconds) + float(error)

    def predicted_aim(self, now: float) -> float:
        """Where it will be when all that it has been told has acted."""
        return self._reckoned(now) + (self._errors[-1][1] if self._errors else 0.0)

    def _lagged(self, seconds: float) -> float:
        return sum(self._reckoned(seconds - self._lag * share) for share in _INERTIA) / len(
            _INERTIA
        )

    def _reckoned(self, seconds: float) -> float:
        legs = (leg for leg in reversed(self._path) if leg[0] <= seconds)
        start, position, speed = next(legs, self._path[0])
        return position + speed * (seconds - start)


class ViscaPtz:
    """A `Camera` that turns at most `reach` picture heights each way from home.

    `home` is its pan and tilt in its own units; by default, wherever it is first found.
    """

    def __init__(
        self,
        link: ViscaLink,
        specs: PtzCalibration,
        reach: tuple[float, float],
        most_zoom: float = math.inf,
        home: tuple[float, float] | None = None,
    ) -> None:
        self.lead, self.known = specs.lag + specs.delay, specs.measured
        self._link, self._specs = link, specs
        self._highest = np.array([*reach, min(math.log(most_zoom), specs.lens.most_zoom())])
        self._lowest = np.array([-reach[0], -reach[1], 0])
        self._speeds = [np.array([0, *speeds]) for speeds in specs.speeds]
        self._odometers = [MotorEstimator(specs.lag) for _ in specs.speeds]
        self._home = {ZOOM: 0.0} | dict(enumerate(home or ()))
        self._lock = threading.Lock()

    def locate(self, boxes: Doubles, seconds: float) -> Doubles:
        with self._lock:
            *turn, position = (each.at(seconds - self._specs.delay) for each in self._odometers)
        places = boxes * self._specs.lens.field(position)
        places[:, :ZOOM] = FOCAL_LENGTH * np.arctan(places[:, :ZOOM] / FOCAL_LENGTH) + turn
        return places

    def within_limits(self, aim: Aim) -> Aim:
        return np.asarray(aim.clip(self._lowest, self._highest))

    def predicted_aim(self, now: float) -> Aim:
        pan, tilt, position = (each.predicted_aim(now) for each in self._odometers)
        return np.array([pan, tilt, -math.log(self._specs.lens.field(position))])

    def slowest(self, now: float) -> Aim:
        return np.asarray([speeds[1] for speeds in self._speeds] * self._rates(now))

    def drive(self, speeds: Aim, now: float) -> None:
        heading = self.predicted_aim(now)
        beyond = np.where(speeds > 0, heading >= self._highest, heading <= self._lowest)
        wanted = np.where(beyond, 0, speeds) / self._rates(now)
        pan, tilt, zoom = (self._code(axis, wanted[axis]) for axis in (PAN, TILT, ZOOM))
        self._link.move((pan, tilt, zoom), now)
        reports = self._link.poll(now)
        with self._lock:
            for axis, code in enumerate(self._link.sent):
                if self._link.lost is not None:
                    self._odometers[axis].retract(self._link.lost)
                speed = math.copysign(self._speeds[axis][abs(code)], code)
                self._odometers[axis].told(speed * self._specs.ways[axis], now)
            for axis, seconds, position in reports:
                # Units that fine have no usual size, so a guess would be worse than reckoning.
                if axis != ZOOM and self._link.fine and not self.known:
                    continue
                away = position - self._home.setdefault(axis, position)
                self._odometers[axis].reported(away * self._specs.steps[axis], seconds)

    def _rates(self, now: float) -> Doubles:
        """How far the aim goes for a unit of each motor."""
        return np.array(
            [1, 1, self._specs.lens.zoom_rate(self._odometers[ZOOM].predicted_aim(now))]
        )

    def _code(self, axis: int, speed: float) -> int:
        nearest = int(abs(self._speeds[axis] - abs(speed)).argmin())
        return (nearest if speed > 0 else -nearest) * self._specs.ways[axis]
