"""Finding the quality at which a clip takes a given number of bits.

An encoder's own rate control needs many seconds to settle, and spends unevenly until it has.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

from avatar.video.coding import CRFS

_MOST_TRIES = 7
# How many points of CRF halve the bits of a typical clip.
_HALVING = 6.0


class Aim(NamedTuple):
    """Kilobits a second, and the part of that by which a result may miss."""

    bitrate: float
    slack: float = 0.03

    def miss(self, bitrate: float) -> float:
        """How far off a rate is, as a part of this one."""
        return abs(bitrate / self.bitrate - 1)

    def allows(self, bitrate: float) -> bool:
        """Whether a rate is close enough."""
        return self.miss(bitrate) <= self.slack


def aim_for(wanted: float, length: float, frame_rate: float) -> Aim:
    """An aim that leaves the pictures alone, and the file with its index, both near `wanted`."""
    index = 8 * (1000 / length + 13 * frame_rate) / 1000
    allowance = min(index / wanted / 2, 0.05)
    return Aim(wanted * (1 - allowance), 0.08 - allowance)


def first_crf(wanted: float, pixels_a_second: float) -> float:
    """A guess at the CRF for `wanted` kilobits a second."""
    typical = 0.0012 * pixels_a_second**0.75
    return _allowed(23 + _HALVING * math.log2(typical / wanted))


def next_crf(tried: Mapping[float, float], aim: Aim) -> float | None:
    """The CRF to try after those `tried`, which gave these rates. None if that is of no use."""
    best, *others = sorted(tried, key=lambda crf: abs(math.log(tried[crf] / aim.bitrate)))
    if aim.allows(tried[best]) or len(tried) >= _MOST_TRIES:
        return None
    halving = _HALVING
    if others and (halvings := math.log2(tried[best] / tried[others[0]])):
        halving = min(max((others[0] - best) / halvings, 2.0), 30.0)
    crf = _allowed(best + halving * math.log2(tried[best] / aim.bitrate))
    return None if crf in tried else crf


def _allowed(crf: float) -> float:
    return round(min(max(crf, CRFS[0]), CRFS[1]), 2)
