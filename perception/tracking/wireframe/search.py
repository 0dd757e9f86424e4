"""When to run the detector, and on what. A whole search costs as much as ten tracked frames, so it
is cut into looks, which share an allowance and wait while the picture stays the same."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2

from perception.tracking.wireframe.haar import FRONTAL, LIENHARTS, PROFILE, Detection, Haar, Pose
from perception.tracking.wireframe.scene import LONGEST, Scene
from perception.tracking.wireframe.state import ROLL, YAW, State, crop_of
from perception.tracking.wireframe.texture import Grey

_SMALLEST = 40
"""The side of the smallest face, in pixels, that has enough detail to be tracked."""
_OTHER_POSES = (
    Pose(LIENHARTS),
    Pose(PROFILE, 1),
    Pose(PROFILE, -1),
    Pose(roll=0.45),
    Pose(roll=-0.45),
)
_SELDOM = 5.0
"""How much longer a look at one of the other poses waits. Nor do these seek the smallest faces."""
_ALLOWANCE, _SAVINGS = 320e3, 150e3
"""Pixels of looks a second, and the most that can be put by for when someone appears."""
_MOST_DEBT = 100e3
_WITH_COMPANY = 0.4
_CHECK = 14e3
"""What it costs to try the wireframe on a detection, in those pixels."""
_CHANGED = 12
_SOON, _LATE = 0.25, 5.0
"""A look is repeated though nothing has moved, after seconds that double from one to the other."""
_GOLDEN = 0.618


@dataclass
class _Look:
    side: float
    pose: Pose
    cost: float
    patience: float
    last: float = -math.inf
    saw: Grey | None = None
    wait: float = _SOON
    phase: float = 0.5


class Search:
    """Finds faces in pictures of one size."""

    def __init__(self, haar: Haar, size: tuple[int, int]) -> None:
        self._haar, self._extent = haar, complex(*size)
        smallest = max(_SMALLEST, FRONTAL.window * max(size) / LONGEST, min(size) / 14)
        self._looks: list[_Look] = []
        for pose in (Pose(), *_OTHER_POSES):
            side, seldom = min(size) / 1.35, pose in _OTHER_POSES
            while side >= smallest * (1.4 if seldom else 1):
                cost = size[0] * size[1] * (pose.kind.window / side) ** 2
                self._looks.append(_Look(side, pose, cost, cost**0.5 * (_SELDOM if seldom else 1)))
                side /= 2**0.5
        self._now, self._savings = 0.0, math.inf

    def anywhere(self, scene: Scene, elapsed: float, company: bool) -> Iterator[Detection]:
        """What the looks that are due find. In the first picture, all are."""
        first = self._now == 0
        self._now += elapsed
        earned = elapsed * _ALLOWANCE * (_WITH_COMPANY if company else 1)
        self._savings = min(max(self._savings, -_MOST_DEBT) + earned, _SAVINGS)
        if self._savings <= 0:
            return
        outline = scene.outline()
        for look in sorted(self._looks, key=lambda each: (each.last - self._now) / each.patience):
            if self._savings <= 0 and not first:
                break
            still = look.saw is not None and cv2.norm(outline, look.saw, cv2.NORM_INF) < _CHANGED
            if still and self._now - look.last < look.wait:
                continue
            look.last, look.saw = self._now, outline
            look.wait = min(2 * look.wait, _LATE) if still else _SOON
            self._savings -= look.cost
            # The windows' size varies a little, so that no face always falls between two.
            side = look.side * 2 ** ((look.phase - 0.5) / 4)
            look.phase = (look.phase + _GOLDEN) % 1
            yield from self._haar(scene, self._extent / 2, self._extent, side, look.pose, 2)

    def tried(self) -> None:
        """Pay for trying the wireframe on a detection."""
        self._savings -= _CHECK

    def around(self, scene: Scene, lost: State) -> Iterator[Detection]:
        """The faces near where one was lost, upright or tilted as it was."""
        crop = crop_of(lost)
        side, sideways = 0.5 * abs(crop.edge), 1 if lost[YAW] > 0 else -1
        for pose in (Pose(roll=lost[ROLL]), Pose(LIENHARTS), Pose(PROFILE, sideways)):
            yield from self._haar(scene, crop.centre, 3 * side * (1 + 1j), side, pose, 4)
