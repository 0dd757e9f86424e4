"""Where heads go on a screen, so that none hides another and nothing lies over one.

The heads stand in rows, in the largest area that the cards leave free. Neighbours take the rows in
turn, so the left-to-right order holds across rows too. The area and the number of rows depend only
on the screen and the number of heads, and the rest is continuous, so a layout does not flicker.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Final, NamedTuple

from avatar.rig.pose import Placement
from perception.reading import Box

MAX_HEIGHT: Final = 0.46
"""The largest head, as in `Placement`."""
_MIN_SHARE: Final = 0.7
"""The smallest head, as a share of the largest that would fit: a far one must be legible."""
# In heights of a head: between two in a row, for they turn and lean; between rows; under the last.
_SIDE_GAP, _ROW_GAP, _NECK = 0.24, 0.1, 0.25
_ROW_DISCOUNT: Final = 0.8
"""One more row must make the heads larger by the inverse of this, as it is less like a mirror."""


class Screen(NamedTuple):
    """The picture's `size` and the `obstacles` that lie over it, in pixels.

    `aspect` is the widest head's width, in heights of that head. A lone portrait makes way for
    the cards by `portrait_shift`.
    """

    size: tuple[int, int]
    obstacles: tuple[Box, ...] = ()
    aspect: float = 0.9
    portrait_shift: tuple[float, float] = (0.0, 0.0)


class _Grid(NamedTuple):
    area: Box
    rows: int
    head: float


def arrange(
    wanted: Sequence[Placement], levels: Sequence[float], screen: Screen, zoom: float = 1.0
) -> list[Placement]:
    """The placements nearest to those `wanted` that keep every head clear, from left to right.

    If there are several rows, the heads with lower `levels` get the upper ones.
    """
    if not wanted:
        return []
    (width, height), unit = screen.size, math.sqrt(math.prod(screen.size))
    area, rows, most = _best_grid(len(wanted), screen)
    heads = [min(most, max(each.height * unit, _MIN_SHARE * most) * zoom) for each in wanted]
    cell = max(heads) * (screen.aspect + _SIDE_GAP)
    left, right = area.x + cell / 2, area.x + area.width - cell / 2
    across = _separated([each.x * width for each in wanted], cell / rows, left, right)
    downwards = sorted(range(rows), key=lambda first: fmean(levels[first::rows]))
    band, placements = (area.height - _NECK * most) / rows, []
    for index, (each, x, head) in enumerate(zip(wanted, across, heads, strict=True)):
        top, half = area.y + band * downwards.index(index % rows), head * (1 + _ROW_GAP) / 2
        y = min(top + band - half, max(top + half, each.y * height))
        placements.append(Placement(x / width, y / height, head / unit))
    return placements


def head_area(placement: Placement, screen: Screen) -> Box:
    """The pixels that a head takes, with its hair."""
    (width, height), head = screen.size, placement.height * math.sqrt(math.prod(screen.size))
    across = head * screen.aspect
    return Box(placement.x * width - across / 2, placement.y * height - head / 2, across, head)


@lru_cache(maxsize=1)
def clearing_shift(box: Box, size: tuple[int, int], cards: tuple[Box, ...]) -> tuple[float, float]:
    """The least move right and down that takes a box clear of the cards. Zero, if none would.

    It is never up, which would show where a bust is cut off.
    """
    shifts = [
        (min(max(0.0, x - box.x), x + width - box.x - box.width), y - box.y)
        for x, y, width, height in free_areas(Box(0, box.y, size[0], size[1] - box.y), cards)
        if width >= box.width and height >= box.height
    ]
    return min(shifts, key=lambda shift: math.hypot(*shift), default=(0.0, 0.0))


@lru_cache(maxsize=8)
def _best_grid(count: int, screen: Screen) -> _Grid:
    whole, limit = Box(0, 0, *screen.size), MAX_HEIGHT * math.sqrt(math.prod(screen.size))

    def grid(area: Box, rows: int) -> _Grid:
        cells = 1 + (count - 1) / rows
        across = area.width / cells / (screen.aspect + _SIDE_GAP)
        return _Grid(area, rows, min(limit, across, area.height / (rows * (1 + _ROW_GAP) + _NECK)))

    def merit(grid: _Grid) -> tuple[float, float]:
        return grid.head * _ROW_DISCOUNT**grid.rows, grid.area.width * grid.area.height

    areas = [*free_areas(whole, screen.obstacles)] or [whole]
    return max((grid(area, rows + 1) for area in areas for rows in range(count)), key=merit)


def free_areas(area: Box, obstacles: Sequence[Box]) -> Iterator[Box]:
    """Parts of the area that avoid the obstacles, with every maximal rectangle among them."""
    if not (hit := next((each for each in obstacles if area.overlap(each) > 1e-6), None)):
        yield area
        return
    x, y, width, height = area
    right, bottom = hit.x + hit.width, hit.y + hit.height
    for part in (
        Box(x, y, hit.x - x, height),
        Box(right, y, x + width - right, height),
        Box(x, y, width, hit.y - y),
        Box(x, bottom, width, y + height - bottom),
    ):
        if min(part.width, part.height) >= 1:
            yield from free_areas(part, obstacles)


def _separated(wanted: Sequence[float], gap: float, low: float, high: float) -> list[float]:
    """The least-squares fit by points from `low` to `high`, each at least `gap` after the last.

    With the gaps taken out this is isotonic regression, solved by pooling adjacent violators.
    """
    pools: list[list[float]] = []
    for index, value in enumerate(wanted):
        pools.append([value - index * gap])
        while len(pools) > 1 and fmean(pools[-2]) > fmean(pools[-1]):
            pools[-2:] = [pools[-2] + pools[-1]]
    last = high - (len(wanted) - 1) * gap
    fitted = (min(last, max(low, fmean(pool))) for pool in pools for _ in pool)
    return [value + index * gap for index, value in enumerate(fitted)]
