"""A camera with motors, driven over VISCA."""

import math
import threading
from typing import Final

import numpy as np

from avatar.camera.base import PAN, TILT, ZOOM, Aim, Numbers
from avatar.camera.odometer import Odometer
from avatar.camera.specs import Specs
from avatar.camera.visca.link import Link

FOCAL: Final = 1.54
"""A usual widest focal length, in picture heights. Only faces near the edge depend on it."""


class Ptz:
    """A `Camera` that turns at most `reach` picture heights each way from home.

    `home` is its pan and tilt in its own units; by default, wherever it is first found.
    """

    def __init__(
        self,
        link: Link,
        specs: Specs,
        reach: tuple[float, float],
        most_zoom: float = math.inf,
        home: tuple[float, float] | None = None,
    ) -> None:
        self.lead, self.known = specs.lag + specs.delay, specs.measured
        self._link, self._specs = link, specs
        self._highest = np.array([*reach, min(math.log(most_zoom), specs.lens.most_zoom())])
        self._lowest = np.array([-reach[0], -reach[1], 0])
        self._speeds = [np.array([0, *speeds]) for speeds in specs.speeds]
        self._odometers = [Odometer(specs.lag) for _ in specs.speeds]
        self._home = {ZOOM: 0.0} | dict(enumerate(home or ()))
        self._lock = threading.Lock()

    def locate(self, boxes: Numbers, seconds: float) -> Numbers:
        with self._lock:
            *turn, position = (each.at(seconds - self._specs.delay) for each in self._odometers)
        places = boxes * self._specs.lens.field(position)
        places[:, :ZOOM] = FOCAL * np.arctan(places[:, :ZOOM] / FOCAL) + turn
        return places

    def within_limits(self, aim: Aim) -> Aim:
        return np.asarray(aim.clip(self._lowest, self._highest))

    def heading(self, now: float) -> Aim:
        pan, tilt, position = (each.heading(now) for each in self._odometers)
        return np.array([pan, tilt, -math.log(self._specs.lens.field(position))])

    def slowest(self, now: float) -> Aim:
        return np.asarray([speeds[1] for speeds in self._speeds] * self._rates(now))

    def drive(self, speeds: Aim, now: float) -> None:
        heading = self.heading(now)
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

    def _rates(self, now: float) -> Numbers:
        """How far the aim goes for a unit of each motor."""
        return np.array([1, 1, self._specs.lens.zoom_rate(self._odometers[ZOOM].heading(now))])

    def _code(self, axis: int, speed: float) -> int:
        nearest = int(abs(self._speeds[axis] - abs(speed)).argmin())
        return (nearest if speed > 0 else -nearest) * self._specs.ways[axis]
