"""Drawing back from characters so that their raised hands are in the picture."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Final, NamedTuple

from avatar.behaviour.arms import LOWERED
from avatar.behaviour.layout import Screen, free_areas
from avatar.easing import lerp
from avatar.render.crowd import CrowdStage
from avatar.rig.pose import CharacterInstance, Reframing
from perception.reading import Box, Triple
from perception.smoothing import smoothing_factor

# In heights of the head.
_MARGIN: Final = 0.1
"""Around the landmarks, for the fingers' thickness."""
_SLACK: Final = 0.12
"""Added to an edge that a hand has passed, so that the view need not creep after it."""
_UNUSED: Final = 0.5
"""Less room than this is not worth a move to give back."""
_CROWN, _CHIN, _SHOULDERS, _WAIST = -0.56, 0.56, 1.1, 2.0
# The least share of its size that is left to a head, alone and among others.
_SMALLEST_ALONE, _SMALLEST_IN_CROWD = 0.35, 0.6
_RAISED_WEIGHT: Final = 0.3
"""An arm with less may be a false glimpse."""

# In seconds.
_OUT_TIME_CONSTANT, _IN_TIME_CONSTANT = 0.09, 0.4
_HOLD, _LONGEST_HOLD = 2.5, 20.0
"""Until the view goes home. It doubles whenever hands come back within `_REVIEW` of that."""
_REVIEW: Final = 10.0
"""Room that was not used for so long is given back."""
_PERIOD: Final = 0.09
"""Between looks at raised hands, each of which solves the arms once more."""
_HOME: Final = Reframing()


class _Extent(NamedTuple):
    """Edges from the head's centre, in heights of the head, with Y down."""

    left: float
    top: float
    right: float
    bottom: float

    def room(self, area: Box) -> float:
        """The height of the head at which it just fits in the area."""
        return min(area.width / (self.right - self.left), area.height / (self.bottom - self.top))

    def holding(self, other: _Extent, slack: float = 0.0) -> _Extent:
        """The union, in which each edge that has to move goes `slack` further."""
        edges = zip(self, other, (-1, -1, 1, 1), strict=True)
        return _Extent(*(b + out * slack if (b - a) * out > 0 else a for a, b, out in edges))


class _Shot:
    """One character's view. `extent` is a peak hold of where its hands have been."""

    def __init__(self) -> None:
        self.extent: _Extent | None = None
        self.reframing = self._leading = _HOME
        self._recent: _Extent | None = None
        self._clock = self._reviewed = 0.0
        self._raised = self._grown = -math.inf
        self._hold = _HOLD

    def advance(self, elapsed: float) -> bool:
        """Whether it is time to `watch` the hands again."""
        self._clock += elapsed
        return self._clock - self._raised >= _PERIOD

    def watch(self, needed: _Extent | None) -> None:
        now, down_for = self._clock, self._clock - self._raised
        if needed is None:
            if down_for > self._hold:
                self.extent = self._recent = None
            return
        if self.extent is None:
            soon = down_for < self._hold + _REVIEW
            self._hold, self._reviewed = min(_LONGEST_HOLD, 2 * self._hold) if soon else _HOLD, now
        self._raised = now
        before, self._recent = self.extent, needed.holding(self._recent or needed)
        self.extent = (before or needed).holding(needed, _SLACK)
        if self.extent != before:
            self._grown = now
        if now - self._reviewed > _REVIEW:
            if math.dist(self._recent, self.extent) > _UNUSED:
                self.extent = self._recent
            self._recent, self._reviewed = None, now

    def move(self, target: Reframing, elapsed: float) -> None:
        """Two low-pass filters in series, so that a move starts as gently as it ends."""
        urgent = self._clock - self._grown < 1
        step = smoothing_factor(elapsed, _OUT_TIME_CONSTANT if urgent else _IN_TIME_CONSTANT)
        self._leading = Reframing(*lerp(self._leading, target, step))
        self.reframing = Reframing(*lerp(self.reframing, self._leading, step))
        if target == _HOME and math.dist(self.reframing, _HOME) < 1e-3:
            self.reframing = self._leading = _HOME


class HandFraming:
    """Shrinks and moves each character as little as keeps its raised hands in its own area.

    That area is on the screen, clear of the obstacles, and nearer to it than to any neighbour.
    """

    def __init__(self) -> None:
        self._shots: dict[int, _Shot] = {}
        self._seconds: float | None = None

    def update(
        self,
        instances: Sequence[CharacterInstance],
        stage: CrowdStage,
        screen: Screen,
        seconds: float,
        *,
        still: bool = False,
    ) -> list[CharacterInstance]:
        """The instances at `seconds`. If the framing is held `still`, only the host's changes."""
        first, elapsed = self._seconds is None, max(0.0, seconds - (self._seconds or 0.0))
        self._seconds, shots = seconds, self._shots
        self._shots = {each.id: shots.get(each.id) or _Shot() for each in instances}
        framed = []
        for each in instances:
            shot = self._shots[each.id]
            if shot.advance(0.0 if first else elapsed):
                shot.watch(None if still and not each.framed else _needed(each, stage))
            target = _fitted(shot.extent, each, instances, stage, screen) if shot.extent else _HOME
            # A photo is drawn only once, and so cannot wait.
            shot.move(target, math.inf if first else elapsed)
            framed.append(each._replace(reframing=shot.reframing))
        return framed


def _needed(instance: CharacterInstance, stage: CrowdStage) -> _Extent | None:
    """What holds the head and the raised hands. One that is rising counts as already there."""
    arms = {
        side: arm._replace(weight=1.0)
        for side, arm in instance.pose.arms.items()
        if arm.weight > _RAISED_WEIGHT and arm.wrist[1] > LOWERED
    }
    if not arms:
        return None
    points = stage.hand_points(instance.character, replace(instance.pose, arms=arms))
    if not len(points):
        return None
    low, high = (points.min(axis=0) - _MARGIN).tolist(), (points.max(axis=0) + _MARGIN).tolist()
    hands = _Extent(low[0], low[1], high[0], min(_WAIST, high[1]))
    return hands.holding(_head(stage))


def _head(stage: CrowdStage) -> _Extent:
    return _Extent(-stage.aspect / 2, _CROWN, stage.aspect / 2, _CHIN)


def _fitted(
    extent: _Extent,
    instance: CharacterInstance,
    everyone: Sequence[CharacterInstance],
    stage: CrowdStage,
    screen: Screen,
) -> Reframing:
    x, y, head = home = stage.head_place(instance, screen.size)
    others = (each for each in everyone if each is not instance and each.opacity)
    # A bust fades out below its shoulders, and a portrait goes on to the screen's edge.
    hem = y + _SHOULDERS * head + instance.portrait * screen.size[1]
    cell = _cell(home, [stage.head_place(each, screen.size) for each in others], screen, hem)
    centre = Box(x, y, 1, 1)
    areas = [each for each in free_areas(cell, screen.obstacles) if each.overlap(centre)] or [cell]
    area = max(areas, key=lambda each: (min(head, extent.room(each)), each.width * each.height))
    # The shoulders are shown too, though a card may lie over them.
    bust = extent._replace(bottom=max(extent.bottom, _SHOULDERS))
    smallest = _SMALLEST_IN_CROWD + (_SMALLEST_ALONE - _SMALLEST_IN_CROWD) * instance.portrait
    size = max(smallest * head, min(head, extent.room(area), bust.room(cell)))
    across, down = x, y + _CROWN * (head - size)
    # If there is no room for all of it, the head comes first.
    for edges, (left, top, width, height) in (bust, cell), (extent, area), (_head(stage), area):
        across = _within(across, left - edges.left * size, left + width - edges.right * size)
        down = _within(down, top - edges.top * size, top + height - edges.bottom * size)
    if instance.portrait and math.isfinite(depth := stage.depth(instance.character)):
        # Where a model is cut off must stay out of the picture, if it was.
        down = max(down, min(screen.size[1], y + depth * head) - depth * size)
    return Reframing((across - x) / head, (down - y) / head, size / head)


def _cell(home: Triple, neighbours: Sequence[Triple], screen: Screen, hem: float) -> Box:
    """The part of the screen above `hem` that is on a head's own side of each neighbour."""
    low, high = [0.0, 0.0], [float(screen.size[0]), min(hem, screen.size[1])]
    for other in neighbours:
        axis = int(abs(other[1] - home[1]) * screen.aspect > abs(other[0] - home[0]))
        border = home[axis] + (other[axis] - home[axis]) * home[2] / (home[2] + other[2])
        if other[axis] > home[axis]:
            high[axis] = min(high[axis], border)
        else:
            low[axis] = max(low[axis], border)
    return Box(low[0], low[1], high[0] - low[0], high[1] - low[1])


def _within(value: float, low: float, high: float) -> float:
    return min(high, max(low, value)) if low <= high else (low + high) / 2
