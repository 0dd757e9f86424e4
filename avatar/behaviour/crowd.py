"""A character for each visitor, standing where that person would see themselves."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Final

from avatar.behaviour.base import Behaviour
from avatar.behaviour.script import SpeechLine
from avatar.easing import smoothing_factor, smoothstep
from avatar.rig.pose import CharacterInstance, Placement
from perception.reading import Face, Reading

_FADE_IN, _LINGER, _FADE_OUT = 0.25, 0.7, 0.4
_REMEMBERED: Final = 3.0
"""Seconds for which someone who is hidden keeps their character."""
_TIME_CONSTANT: Final = 0.06
# A head with its hair is taller than the face's box, and a far one must still be legible.
_HEAD: Final = 1.7
_SMALLEST, _LARGEST = 0.16, 0.46


@dataclass
class _Actor:
    part: int
    behaviour: Behaviour
    spot: Placement
    shown: float = 0.0
    absent: float = 0.0


class CrowdController:
    """Gives each face a behaviour of its own, and the least used of `parts`.

    `line` is what the main face's character wants said, if anything.
    """

    def __init__(self, make: Callable[[], Behaviour], parts: Sequence[int]) -> None:
        self.line: SpeechLine | None = None
        self._make, self._parts = make, list(parts)
        self._actors: dict[int, _Actor] = {}
        self._seconds: float | None = None

    def change_behaviour(self, make: Callable[[], Behaviour]) -> None:
        """Ease everyone into another behaviour."""
        self._make = make
        for actor in self._actors.values():
            before, actor.behaviour = actor.behaviour, make()
            actor.behaviour.take_over(before)

    def update(self, reading: Reading | None, seconds: float) -> list[CharacterInstance]:
        """Who is to be seen at `seconds`, the longest there first."""
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds = seconds
        alone = {f.id: replace(reading, faces=(f,)) for f in reading.faces} if reading else {}
        for id, own in alone.items():
            if id not in self._actors:
                spot = _spot(own.faces[0], own.size)
                self._actors[id] = _Actor(self._next_part(), self._make(), spot)
        roles = [
            role
            for id, actor in self._actors.items()
            if (role := _played(id, actor, alone.get(id), seconds, elapsed)).opacity
        ]
        self.line = next((actor.behaviour.line for actor in self._actors.values()), None)
        self._actors = {id: a for id, a in self._actors.items() if a.absent < _REMEMBERED}
        return roles

    def _next_part(self) -> int:
        used = Counter(actor.part for actor in self._actors.values())
        part = min(self._parts, key=used.__getitem__)
        self._parts.remove(part)
        self._parts.append(part)
        return part


def _played(
    id: int, actor: _Actor, own: Reading | None, seconds: float, elapsed: float
) -> CharacterInstance:
    if own:
        wanted = _spot(own.faces[0], own.size)
        actor.spot = actor.spot.towards(wanted, smoothing_factor(elapsed, _TIME_CONSTANT))
        actor.absent, actor.shown = 0.0, min(1.0, actor.shown + elapsed / _FADE_IN)
    else:
        actor.absent += elapsed
        if actor.absent > _LINGER or actor.shown < 1:
            actor.shown = max(0.0, actor.shown - elapsed / _FADE_OUT)
    # The spot follows the person already.
    pose = replace(actor.behaviour.update(own, seconds), offset=(0.0, 0.0, 0.0))
    return CharacterInstance(id, actor.part, pose, actor.spot, smoothstep(actor.shown))


def _spot(face: Face, size: tuple[int, int]) -> Placement:
    x, y, width, height = face.box
    head = _HEAD * height / math.sqrt(size[0] * size[1])
    across, down = 1 - (x + width / 2) / size[0], (y + height / 2) / size[1]
    return Placement(across, down, min(_LARGEST, max(_SMALLEST, head)))
