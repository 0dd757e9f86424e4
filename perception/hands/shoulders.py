"""The shoulders and the lean of the chest.

The pose network costs more than a face, so it measures them seldom. In between, each shoulder is
followed by Lucas-Kanade optical flow from the frame that was measured, and where that fails it is
carried along with the neck. All is in the view's space.
"""

import cmath
import math
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import SAMPLING, affine
from perception.geometry import Matrix, rotation_matrix
from perception.hands.pose_network import PoseLandmarks, PoseNetwork
from perception.hands.viewpoint import Viewpoint
from perception.names import Side
from perception.reading import Picture, Triple

UPPER_ARM: Final = 0.28
"""An adult's, in metres."""
_HALF_WIDTH, _DROP = 0.17, 0.12
"""From the middle of an adult's shoulders to each joint, and from the neck's pivot to there."""
_NECK: Final = np.array([0, -0.09, -0.08])
"""The point that the head turns about, in the head's space."""
_MIN_BUILD, _MAX_BUILD = 0.65, 1.15
_BUILD_MEMORY: Final = 10
"""Measurements."""

_SURE: Final = 0.5
"""The heat map's peak from which a joint counts as seen."""
_MAX_SHIFT: Final = 0.16
"""Metres. A shoulder that seems further than this from where a neck has it is someone else's."""
_EASE: Final = 0.15
"""The time constant, in seconds, with which a measurement takes effect."""
_STILL, _KNEE = 0.3, 0.006
"""The time constant for a shoulder's movements of under so many metres, which are noise."""

_PATCH: Final = (96, 48)
_PATCH_STEP: Final = 0.007
"""The size of the picture of both shoulders that flow is computed on, and its metres a pixel."""
_WINDOW: Final = (17, 17)
_MISMATCH: Final = 10.0
"""The mean difference in grey levels at which flow is half trusted."""

_ELBOW_NOISE, _ELBOW_DRIFT, _ELBOW_FOLLOWING = 0.02, 0.015, 0.5
"""The error of a measured elbow in metres, its growth each second, and that for each metre that
the wrist has moved."""

_POSTURE_TIME: Final = 20.0
"""Seconds over which the head's pitch is averaged, to tell how far the camera looks up or down."""
_HIPS_TIME, _SPINE, _MAX_BOW = 5.0, 0.6, 0.15
"""Seconds in which a seated person's hips follow their neck, and metres from one to the other:
along the spine, and at most towards the camera."""
_FULL_WIDTH: Final = 0.92
"""Shoulders that look narrower than this share of their width have turned."""


def gain(elapsed: float, time_constant: float) -> float:
    """The share of the way to its input that an exponential moving average goes in one step."""
    return -math.expm1(-elapsed / time_constant) if time_constant else 1.0


class Torso(NamedTuple):
    """`rotation` takes the chest's space to the view's. `build` is the size of the body against an
    adult's with the same head. `elbows` has the direction in which each was last seen, and the
    precision of that, in 1/m²."""

    shoulders: dict[Side, Triple]
    rotation: Matrix
    build: float
    elbows: dict[Side, tuple[complex, float]]


class _Shoulder:
    """One shoulder, and what was seen of its elbow. Places are x + iy in metres from the neck."""

    def __init__(self, side: Side) -> None:
        self.usual = self.tracked = self.place = complex(side.sign * _HALF_WIDTH, -_DROP)
        self.pending = self.elbow = 0j
        self.trust = self.precision = 0.0
        self.seen_elbow: complex | None = None
        self.wrist_then: complex | None = None
        self.wrist_travel = 0.0


class TorsoTracker:
    """Follows one person's chest. `age` is the seconds since it was measured."""

    def __init__(self, view: Viewpoint) -> None:
        self.age = math.inf
        self._shoulders = {side: _Shoulder(side) for side in Side}
        self._build = self._measured_build = 1.0
        self._measurements = 0
        self._keyframe: tuple[Picture, np.ndarray] | None = None
        self._pitch = (_pitch(view) - view.elevation) / 2
        self._hips, self._yaw = view.distance, 0.0

    @property
    def staleness(self) -> float:
        """How badly it needs measuring, where 1 is due: sooner as arms move or flow fails."""
        change = max(
            each.wrist_travel / 0.1 + (1 - each.trust) * (self._keyframe is not None)
            for each in self._shoulders.values()
        )
        return self.age * (0.25 + min(change, 1.75))

    def update(
        self,
        image: Picture,
        view: Viewpoint,
        wrists: dict[Side, complex],
        network: PoseNetwork | None,
        elapsed: float,
        smoothing: float,
    ) -> Torso:
        """The torso in the next frame, which is measured if a `network` is given.

        `wrists` are the directions of those in view.
        """
        x, y, z = (view.head @ _NECK).tolist()
        neck, depth = complex(x, y), z - _DROP * math.sin(math.radians(self._pitch))
        distance = view.distance - depth
        origin = view.pixel(neck / distance)
        metre = (view.pixel((neck + 0.1) / distance) - origin) * 10

        def place_of(pixel: complex) -> complex:
            return view.direction(pixel) * distance - neck

        step, (width, height) = metre * _PATCH_STEP, _PATCH
        corner = origin + metre * 0.1j - step * complex(width, height) / 2
        self.age += elapsed
        patch = None
        if self._keyframe or network:
            matrix = affine(step, 1j * step, corner)
            colour = cv2.warpAffine(image, matrix, _PATCH, None, SAMPLING, cv2.BORDER_REPLICATE)
            patch = cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY)
            self._follow(patch, elapsed)
        if network:
            self._measure(network(image, origin, metre * self._build), place_of, view, patch)

        ease = gain(elapsed, _EASE)
        self._build += (self._measured_build - self._build) * ease
        elbows = {}
        for side, each in self._shoulders.items():
            each.pending *= 1 - ease
            change = each.tracked - each.pending - each.place
            noise = 1 / (1 + (abs(change) / (_KNEE * smoothing + 1e-9)) ** 4)
            each.place += change * (1 - noise * (1 - gain(elapsed, _STILL * smoothing)))
            wrist = wrists[side] * distance - neck if side in wrists else None
            self._weigh_elbow(each, wrist, ease, measured=network is not None)
            elbows[side] = (neck + each.place + each.elbow) / distance, each.precision

        across = self._shoulders[Side.LEFT].place - self._shoulders[Side.RIGHT].place
        seated = (origin + metre * 0.55j).imag > view.size[1]
        angles = self._turn(view, abs(across), elapsed), self._bow(view, distance, seated, elapsed)
        rotation = rotation_matrix((*angles, math.degrees(cmath.phase(across))))
        shoulders = {}
        for side, each in self._shoulders.items():
            nearer = side.sign * _HALF_WIDTH * self._build * rotation.item(2, 0)
            at = (neck + each.place) * (1 - nearer / distance)
            shoulders[side] = at.real, at.imag, depth + nearer
        return Torso(shoulders, rotation, self._build, elbows)

    def _follow(self, patch: Picture, elapsed: float) -> None:
        if not self._keyframe:
            return
        keyframe, starts = self._keyframe
        shoulders = self._shoulders.values()
        guesses = _to_patch([each.tracked for each in shoulders])
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            keyframe, patch, starts, guesses, None, None, _WINDOW, 1,
            (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03),
            cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        results = zip(shoulders, ends.tolist(), found.flat, errors.ravel().tolist(), strict=True)
        for each, end, is_found, error in results:
            place = _from_patch(*end)
            plausible = is_found and abs(place - each.usual) < _MAX_SHIFT
            each.trust = 1 / (1 + (error / _MISMATCH) ** 4) if plausible else 0.0
            each.tracked += (place - each.tracked) * each.trust * gain(elapsed, 0.02)

    def _measure(self, pose: PoseLandmarks, place_of, view: Viewpoint, patch: Picture) -> None:
        self.age, seen = 0.0, []
        width, height = view.size
        for side, each in self._shoulders.items():
            (shoulder, sure), (elbow, elbow_sure) = pose.shoulders[side], pose.elbows[side]
            place = place_of(shoulder)
            if sure > _SURE and abs(place - each.usual) < _MAX_SHIFT:
                seen.append(place)
            else:
                place, elbow_sure = each.usual, 0.0
            each.pending += place - each.tracked
            each.tracked = place
            # The network puts an elbow that is out of the picture just inside its edge.
            margin = 0.3 * abs(elbow - shoulder)
            inside = margin < elbow.real < width - margin and 0 < elbow.imag < height - margin
            each.seen_elbow = place_of(elbow) - place if inside and elbow_sure > _SURE else None
        self._keyframe = None
        if len(seen) == len(Side):
            self._keyframe = patch, _to_patch(seen)
            build = abs(seen[0] - seen[1]) / (2 * _HALF_WIDTH)
            # Shoulders look narrower when they turn, as they may have if the head has.
            weight = 1.0 if build > self._measured_build else max(view.head.item(2, 2), 0) ** 16
            self._measurements = min(self._measurements + weight, _BUILD_MEMORY)
            change = min(max(build, _MIN_BUILD), _MAX_BUILD) - self._measured_build
            self._measured_build += change * weight / (self._measurements + 0.2)
            for side, each in self._shoulders.items():
                each.usual = complex(side.sign * _HALF_WIDTH, -_DROP) * self._measured_build

    def _weigh_elbow(
        self, each: _Shoulder, wrist: complex | None, ease: float, measured: bool
    ) -> None:
        if measured:
            each.wrist_then, each.wrist_travel = wrist, 0.0
        if wrist is not None:
            hanging = each.usual - 0.5j * self._build
            then = hanging if each.wrist_then is None else each.wrist_then
            each.wrist_travel = abs(wrist - then)
        elif each.wrist_then is not None:
            each.wrist_travel = 0.3
        each.precision *= 1 - ease
        if each.seen_elbow is not None:
            error = _ELBOW_NOISE + _ELBOW_DRIFT * self.age + _ELBOW_FOLLOWING * each.wrist_travel
            each.precision += ease / error**2
            each.elbow += (each.seen_elbow - each.elbow) * ease / error**2 / each.precision

    def _turn(self, view: Viewpoint, width: float, elapsed: float) -> float:
        """The chest's yaw. Foreshortening says how far it has turned, and the head which way."""
        ahead = view.reference.angles[0] if view.reference else 0.0
        head = math.degrees(math.atan2(view.head.item(0, 2), view.head.item(2, 2))) - ahead
        share = width / (2 * _HALF_WIDTH * self._build * _FULL_WIDTH)
        turn = min(math.degrees(math.acos(min(share, 1))), abs(head))
        self._yaw += (math.copysign(turn, head) - self._yaw) * gain(elapsed, _STILL)
        return ahead + self._yaw

    def _bow(self, view: Viewpoint, distance: float, seated: bool, elapsed: float) -> float:
        """The chest's pitch, which no picture from the front shows.

        People hold their heads upright on the whole, and one who sits leans to come nearer.
        """
        if view.reference:
            self._pitch += (view.reference.angles[1] - self._pitch) * gain(elapsed, _EASE)
        else:
            self._pitch += (_pitch(view) - self._pitch) * gain(elapsed, _POSTURE_TIME)
        if not hasattr(self, "_neck"):
            self._neck = self._hips = distance
        self._neck += (distance - self._neck) * gain(elapsed, _STILL)
        bow = min(max(self._hips - self._neck, -_MAX_BOW), _MAX_BOW)
        bow *= 1 - gain(elapsed, _HIPS_TIME if seated else _EASE)
        self._hips = self._neck + bow
        return self._pitch + math.degrees(bow / _SPINE) * (1 if seated else 0.0)


def _pitch(view: Viewpoint) -> float:
    return -math.degrees(math.asin(view.head.item(1, 2)))


# Flow follows the outline above and outside each joint, where plain clothes have their only corner.
_OUTLINE: Final = [complex(side.sign * 0.02, 0.025) for side in Side]


def _to_patch(places: list[complex]) -> np.ndarray:
    points = [
        ((place + out).conjugate() - 0.1j) / _PATCH_STEP + complex(*_PATCH) / 2
        for place, out in zip(places, _OUTLINE, strict=True)
    ]
    return np.array([(z.real, z.imag) for z in points], np.float32)


def _from_patch(x: float, y: float) -> complex:
    place = ((complex(x, y) - complex(*_PATCH) / 2) * _PATCH_STEP + 0.1j).conjugate()
    return place - complex(math.copysign(0.02, place.real), 0.025)
