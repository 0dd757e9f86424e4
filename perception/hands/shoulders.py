"""The shoulders and the lean of the chest.

The pose network costs more than a face, so it measures them seldom. In between, each shoulder is
followed by Lucas-Kanade optical flow from the frame that was measured, and where that fails it is
carried along with the neck. A place here is x + iy in metres from the neck, along the view's axes,
in the plane of the shoulders.
"""

import cmath
import math
import statistics
from collections import deque
from collections.abc import Mapping
from typing import Final, NamedTuple

import cv2
import numpy as np

from perception.crop import SAMPLING, affine
from perception.geometry import Matrix, euler_angles, rotation_matrix
from perception.hands.pose_network import Joint, PoseNetwork
from perception.hands.spine import SPINE, SpineModel
from perception.hands.viewpoint import Viewpoint
from perception.names import Side
from perception.reading import Picture, Triple
from perception.smoothing import smoothing_factor

_HALF_WIDTH, _DROP = 0.175, 0.125
"""Metres from the middle of an adult's shoulders to each joint, and from the neck to there."""
_MIN_BUILD, _MAX_BUILD = 0.65, 1.15
_WIDTHS_KEPT, _FRONTAL = 15, 25.0
"""The build is the median of so many widths, from a head that was turned by fewer degrees."""

_SHOULDER_SEEN, _ELBOW_SEEN = 0.2, 0.5
"""The probabilities from which a joint counts. The neck leaves less doubt about a shoulder."""
_MAX_SHIFT, _MAX_UPPER_ARM = 0.18, 0.4
"""Metres from its usual place, and from its shoulder, beyond which a joint is someone else's."""
_EASE: Final = 0.15
"""The time constant, in seconds, with which a measurement takes effect."""
_STILL, _KNEE = 0.5, 0.008
"""The time constant for a shoulder's movements of under so many metres, which are noise."""

_ROLL_NOISE: Final = 2.0
"""Degrees. A smaller roll is more often the network's error than a lean, so it is shrunk."""

_PATCH, _PATCH_STEP = (80, 40), 0.008
"""The size of the picture of both shoulders that flow is computed on, and its metres a pixel."""
_PATCH_NECK: Final = complex(40, 7)
_OUTLINE: Final = complex(0.02, 0.025)
"""Flow follows the outline outside and above a left joint: plain clothes have no other corner."""
_WINDOW: Final = (13, 13)
_STOP: Final = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.03)
_MISMATCH: Final = 15.0
"""The mean difference in grey levels at which flow is half trusted."""
_HAND_RADIUS: Final = 0.14
"""Metres from a shoulder within which flow might follow a hand instead."""

_ELBOW_NOISE, _ELBOW_DRIFT, _ELBOW_FOLLOWING = 0.02, 0.015, 0.5
"""The error of a measured elbow in metres, its growth each second, and that for each metre that
the hand has moved."""
_HANGING: Final = -0.55j
"""From a shoulder to where a hand that is not in view is taken to be."""
_STALE_AFTER, _STALE_TRAVEL = 4.0, 0.015
"""A measurement lasts for so many seconds, and for half as long once a hand has gone so far."""


class TorsoEstimate(NamedTuple):
    """A chest in the view's space. `rotation` takes its own axes to the view's.

    `build` is the size of the body against that of an adult with the same head. `elbows` has the
    direction in which each was last seen, and the precision of that, in 1/m².
    """

    shoulders: dict[Side, Triple]
    rotation: Matrix
    build: float
    elbows: dict[Side, tuple[complex, float]]


class _Plane:
    """The plane of the shoulders in one frame, at a Z of `depth`.

    `origin` is the neck's pixel, and `metre` the pixels that a metre to the right spans there.
    """

    def __init__(self, view: Viewpoint, pitch: float) -> None:
        x, y, z = view.neck.tolist()
        self.depth = z - _DROP * math.sin(math.radians(pitch))
        self.distance: float = view.distance - self.depth
        self._view, self._neck = view, complex(x, y)
        self.origin = view.pixel(self.direction(0j))
        self.metre = (view.pixel(self.direction(0.1 + 0j)) - self.origin) * 10

    def direction(self, place: complex) -> complex:
        return (self._neck + place) / self.distance

    def place(self, pixel: complex) -> complex:
        return self._view.direction(pixel) * self.distance - self._neck

    def shows(self, place: complex, margin: float = 0.0) -> bool:
        """Whether a place is in the picture, by at least `margin` metres."""
        pixel, (width, height) = self._view.pixel(self.direction(place)), self._view.size
        inset = min(pixel.real, width - pixel.real, pixel.imag, height - pixel.imag)
        return inset > margin * abs(self.metre)

    def patch(self, image: Picture) -> Picture:
        """The grey picture of the shoulders."""
        step = self.metre * _PATCH_STEP
        matrix = affine(step, 1j * step, self.origin - step * _PATCH_NECK)
        colour = cv2.warpAffine(image, matrix, _PATCH, None, SAMPLING, cv2.BORDER_REPLICATE)
        return np.asarray(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))


class _Shoulder:
    """One shoulder, and what was seen of its elbow.

    `tracked` is the best estimate of its place, and `shown` follows that without a jump. `start` is
    where it was measured, if flow can follow it from there, and `trust` is how well flow does.
    `elbow` is from the shoulder, and `travel` is how far the hand has gone since.
    """

    def __init__(self, side: Side) -> None:
        self._sign = side.sign
        self._outline = complex(side.sign * _OUTLINE.real, _OUTLINE.imag)
        self.tracked = self.shown = self.usual(1.0)
        self.start: complex | None = None
        self.trust, self.travel = 1.0, 0.0
        self.elbow, self.precision = 0j, 0.0
        self._pending = self._hand = 0j
        self._seen_elbow: complex | None = None

    def usual(self, build: float) -> complex:
        return complex(self._sign * _HALF_WIDTH, -_DROP) * build

    def to_patch(self, place: complex) -> tuple[float, float]:
        pixel = (place + self._outline).conjugate() / _PATCH_STEP + _PATCH_NECK
        return pixel.real, pixel.imag

    def follow(self, pixel: complex, error: float, hands: Mapping[Side, complex]) -> None:
        """Take in where flow went in the patch, as far as its `error` allows."""
        if self.start is not None:
            place = ((pixel - _PATCH_NECK) * _PATCH_STEP).conjugate() - self._outline
            plausible = abs(place - self.start) < _MAX_SHIFT and self._is_clear(hands)
            self.trust = plausible / (1 + (error / _MISMATCH) ** 4)
            self.tracked += (place - self.tracked) * self.trust**2

    def measure(
        self, place: complex, seen: bool, elbow: complex | None, hands: Mapping[Side, complex]
    ) -> None:
        self._pending += place - self.tracked
        self.tracked, self.trust = place, 1.0
        self.start = place if seen and self._is_clear(hands) else None
        self._seen_elbow = elbow - place if elbow and abs(elbow - place) < _MAX_UPPER_ARM else None

    def ease(
        self, hand: complex | None, age: float, share: float, elapsed: float, smoothing: float
    ) -> None:
        """Let a `share` of what is left of the last measurement take effect."""
        self._pending *= 1 - share
        change = self.tracked - self._pending - self.shown
        noise = 1 / (1 + (abs(change) / (_KNEE * smoothing + 1e-9)) ** 4) * (share < 1)
        self.shown += change * (1 - noise * (1 - smoothing_factor(elapsed, _STILL * smoothing)))

        hand = _HANGING if hand is None else hand - self.tracked
        self._hand = self._hand if age else hand
        self.travel = abs(hand - self._hand)
        self.precision *= 1 - share
        if self._seen_elbow is not None:
            error = _ELBOW_NOISE + _ELBOW_DRIFT * age + _ELBOW_FOLLOWING * self.travel
            self.precision += (weight := share / error**2)
            self.elbow += (self._seen_elbow - self.elbow) * weight / self.precision

    def _is_clear(self, hands: Mapping[Side, complex]) -> bool:
        return all(abs(hand - self.tracked) > _HAND_RADIUS for hand in hands.values())


class TorsoTracker:
    """Follows one person's chest. It need not be given every frame.

    Shoulders that cannot be seen, as in a close view, are tilted as the neck sways.
    """

    def __init__(self, view: Viewpoint) -> None:
        self._shoulders = {side: _Shoulder(side) for side in Side}
        self._spine = SpineModel(view)
        self._widths: deque[float] = deque(maxlen=_WIDTHS_KEPT)
        self._build, self._age = 1.0, math.inf
        self._keyframe: Picture = np.zeros(_PATCH[::-1], np.uint8)
        self._is_new, self._is_seen, self._unseen = True, False, 1.0

    @property
    def staleness(self) -> float:
        """How badly it needs measuring, where 1 is due: sooner as hands move or flow fails."""
        change = max(
            each.travel / _STALE_TRAVEL + 4 * (1 - each.trust) for each in self._shoulders.values()
        )
        return self._age / _STALE_AFTER * (1 + change)

    def update(
        self,
        image: Picture,
        view: Viewpoint,
        pixels: Mapping[Side, complex],
        network: PoseNetwork | None,
        elapsed: float,
        smoothing: float,
    ) -> TorsoEstimate:
        """The torso in a frame, which is measured if a `network` is given.

        `pixels` has the middle of each of the person's hands that is in view.
        """
        plane, shoulders = _Plane(view, self._spine.upright), self._shoulders
        hands = {side: plane.place(pixel) for side, pixel in pixels.items()}
        self._age += elapsed
        if any(each.start is not None for each in shoulders.values()):
            self._follow(plane.patch(image), hands)
        if network:
            self._measure(image, view, plane, network, hands)

        share, self._is_new = 1.0 if self._is_new else smoothing_factor(elapsed, _EASE), False
        self._build += (statistics.median(self._widths or [1.0]) - self._build) * share
        for side, each in shoulders.items():
            each.ease(hands.get(side), self._age, share, elapsed, smoothing)
        left, right = shoulders[Side.LEFT].shown, shoulders[Side.RIGHT].shown
        half_width = _HALF_WIDTH * self._build
        seated = not plane.shows(-1j * SPINE * self._build)
        yaw, pitch, sway = self._spine.update(
            view, abs(left - right) / 2 / half_width, seated, elapsed
        )
        self._unseen += ((not self._is_seen) - self._unseen) * share
        tilt = cmath.rect(1, math.radians(sway) * self._unseen)
        roll = math.degrees(cmath.phase((left - right) * tilt))
        rotation = rotation_matrix((yaw, pitch, roll**3 / (roll**2 + _ROLL_NOISE**2)))
        nearer = half_width * rotation.item(2, 0)
        joints, elbows = {}, {}
        for side, each in shoulders.items():
            joints[side] = view.point(
                plane.direction(each.shown * tilt), plane.depth + side.sign * nearer
            )
            elbows[side] = plane.direction(each.shown + each.elbow), each.precision
        return TorsoEstimate(joints, rotation, self._build, elbows)

    def _follow(self, patch: Picture, hands: Mapping[Side, complex]) -> None:
        shoulders = self._shoulders.values()
        points = [
            [each.to_patch(each.start or each.tracked) for each in shoulders],
            [each.to_patch(each.tracked) for each in shoulders],
        ]
        starts, guesses = np.array(points, np.float32)
        ends, found, errors = cv2.calcOpticalFlowPyrLK(
            self._keyframe, patch, starts, guesses, None, None, _WINDOW, 1, _STOP,
            cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        results = zip(shoulders, ends.tolist(), found.flat, errors.ravel().tolist(), strict=True)
        for each, end, is_found, error in results:
            each.follow(complex(*end), error if is_found else math.inf, hands)

    def _measure(
        self,
        image: Picture,
        view: Viewpoint,
        plane: _Plane,
        network: PoseNetwork,
        hands: Mapping[Side, complex],
    ) -> None:
        self._age, build = 0.0, self._build

        def place_of(joint: Joint, least: float, margin: float) -> complex | None:
            # The network puts a joint that is out of the picture just inside its edge.
            place = plane.place(joint.pixel)
            return place if joint.probability > least and plane.shows(place, margin) else None

        seen: dict[Side, tuple[complex, complex | None]] = {}
        if any(plane.shows(each.usual(_MIN_BUILD)) for each in self._shoulders.values()):
            for side, (shoulder, elbow) in network(
                image, plane.origin, plane.metre * build
            ).items():
                place = place_of(shoulder, _SHOULDER_SEEN, 0.01)
                if place and abs(place - self._shoulders[side].usual(build)) < _MAX_SHIFT:
                    seen[side] = place, place_of(elbow, _ELBOW_SEEN, 0.08)
            self._keyframe = plane.patch(image)
        for side, each in self._shoulders.items():
            unseen = each.usual(build)
            if side.opposite in seen:
                unseen = seen[side.opposite][0] + 2 * unseen.real
            place, elbow_place = seen.get(side, (unseen, None))
            each.measure(place, side in seen, elbow_place, hands)

        self._is_seen = len(seen) == len(Side)
        if self._is_seen:
            width = abs(seen[Side.LEFT][0] - seen[Side.RIGHT][0]) / (2 * _HALF_WIDTH)
            # Shoulders look narrower when they turn, as they may have if the head has.
            if width > build or abs(euler_angles(view.head)[0]) < _FRONTAL:
                self._widths.append(min(max(width, _MIN_BUILD), _MAX_BUILD))
