"""A character for each visitor, placed where a mirror would show that person."""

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

_FADE_IN, _FADE_DELAY, _FADE_OUT = 0.25, 0.7, 0.4
_MAX_ABSENCE: Final = 3.0
"""Seconds for which someone who is hidden keeps their character."""
_TIME_CONSTANT: Final = 0.06
# A head with its hair is taller than the face's box, and a far one must still be legible.
_HEAD_TO_BOX: Final = 1.7
_MIN_HEIGHT, _MAX_HEIGHT = 0.16, 0.46


@dataclass
class _Member:
    character: int
    behaviour: Behaviour
    placement: Placement
    fade: float = 0.0
    absent: float = 0.0


class CrowdController:
    """Gives each face a behaviour of its own, and the least used of the `characters` (indices).

    `line` is what the main face's character wants said, if anything.
    """

    def __init__(self, factory: Callable[[], Behaviour], characters: Sequence[int]) -> None:
        self.line: SpeechLine | None = None
        self._factory, self._characters = factory, list(characters)
        self._members: dict[int, _Member] = {}
        self._seconds: float | None = None

    def change_behaviour(self, factory: Callable[[], Behaviour]) -> None:
        """Crossfade every character to another behaviour."""
        self._factory = factory
        for member in self._members.values():
            before, member.behaviour = member.behaviour, factory()
            member.behaviour.take_over(before)

    def update(self, reading: Reading | None, seconds: float) -> list[CharacterInstance]:
        """The instances that are visible at `seconds`, the oldest first."""
        elapsed = 0.0 if self._seconds is None else max(0.0, seconds - self._seconds)
        self._seconds = seconds
        per_face = {f.id: replace(reading, faces=(f,)) for f in reading.faces} if reading else {}
        for id, own in per_face.items():
            if id not in self._members:
                placement = _placement(own.faces[0], own.size)
                self._members[id] = _Member(self._next_character(), self._factory(), placement)
        instances = [
            instance
            for id, member in self._members.items()
            if (instance := _advance(id, member, per_face.get(id), seconds, elapsed)).opacity
        ]
        self.line = next((member.behaviour.line for member in self._members.values()), None)
        self._members = {id: m for id, m in self._members.items() if m.absent < _MAX_ABSENCE}
        return instances

    def _next_character(self) -> int:
        used = Counter(member.character for member in self._members.values())
        character = min(self._characters, key=used.__getitem__)
        self._characters.remove(character)
        self._characters.append(character)
        return character


def _advance(
    id: int, member: _Member, own: Reading | None, seconds: float, elapsed: float
) -> CharacterInstance:
    if own:
        wanted = _placement(own.faces[0], own.size)
        step = smoothing_factor(elapsed, _TIME_CONSTANT)
        member.placement = member.placement.towards(wanted, step)
        member.absent, member.fade = 0.0, min(1.0, member.fade + elapsed / _FADE_IN)
    else:
        member.absent += elapsed
        if member.absent > _FADE_DELAY or member.fade < 1:
            member.fade = max(0.0, member.fade - elapsed / _FADE_OUT)
    # The placement follows the person already.
    pose = replace(member.behaviour.update(own, seconds), offset=(0.0, 0.0, 0.0))
    return CharacterInstance(id, member.character, pose, member.placement, smoothstep(member.fade))


def _placement(face: Face, size: tuple[int, int]) -> Placement:
    x, y, width, height = face.box
    head = _HEAD_TO_BOX * height / math.sqrt(size[0] * size[1])
    across, down = 1 - (x + width / 2) / size[0], (y + height / 2) / size[1]
    return Placement(across, down, min(_MAX_HEIGHT, max(_MIN_HEIGHT, head)))
