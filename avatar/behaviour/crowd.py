"""A character for each person in view: who has which, and how they come, move and go."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Final, NamedTuple

from avatar.behaviour.base import Behaviour
from avatar.behaviour.layout import MAX_HEIGHT, Screen, arrange
from avatar.behaviour.script import SpeechLine
from avatar.easing import DROPOUT_HOLD, lerp, smoothstep
from avatar.rig.pose import CharacterInstance, Placement
from avatar.voice_animation import SPEAKING
from perception.reading import Box, Face, Reading
from perception.smoothing import smoothing_factor

# In seconds. A face must last to get a character, which fades in once the others have made room.
_CONFIRM, _MAKE_ROOM, _FADE = 0.5, 0.35, 0.3
_MAX_ABSENCE: Final = 2.0
"""Seconds for which someone who is hidden keeps their character, as they keep their id."""
_GLIDE: Final = 0.6
"""Seconds between the portrait and a place in the layout."""
_TIME_CONSTANT, _SHIFT_TIME_CONSTANT = 0.08, 0.15

_HEAD_TO_BOX: Final = 1.7
"""A head with its hair is taller than the face's box."""
_MIN_GUEST: Final = 1 / 3
"""A face that is smaller than this share of the player's is someone at the back of the room."""
_CENTRE: Final = Placement(0.5, 0.47, MAX_HEIGHT)
_PAIR_SPREAD: Final = 0.4
_PAIR_LEAN: Final = 0.3
"""The share of its lean that leaves a character clear of the one beside it."""
# The hysteresis of the left-to-right order in the camera, and of the layers, as in `Placement`.
_ORDER_MARGIN, _LAYER_MARGIN = 0.04, 0.03


class Casting(NamedTuple):
    """At most `faces` people get the least used of the `characters`, which are indices.

    With `rotates`, those that are used equally take turns. With `guest`, the second person is one
    whom nobody asked for, and so must be near and must not be a picture.
    """

    characters: tuple[int, ...] = (0,)
    faces: int = 1
    rotates: bool = False
    guest: bool = False

    @property
    def follows(self) -> bool:
        """Whether characters stand where a mirror would show their people, not as portraits."""
        return self.faces > 2


class Player(NamedTuple):
    """The `id` and `character` of an instance, and a reading that has its person alone."""

    id: int
    character: int
    reading: Reading


@dataclass(eq=False)
class _Member:
    """`face` is its person as last seen, at `spot`. With none, it only fills an empty room.

    `reading` is their part of the newest one.
    """

    id: int
    character: int
    behaviour: Behaviour
    face: Face | None = None
    reading: Reading | None = None
    spot: Placement = _CENTRE
    level: float = 0.0
    absent: float = math.inf
    is_speaking: bool = False
    fade: float = -_MAKE_ROOM / _FADE
    portrait: float = 0.0
    # Two low-pass filters in series, so that a move starts as gently as it ends.
    leading: Placement | None = None
    placement: Placement = _CENTRE

    def move(self, target: Placement, elapsed: float) -> None:
        # While it is unseen, or is the portrait, it can be put straight in its place.
        step = smoothing_factor(elapsed, _TIME_CONSTANT)
        step = 1.0 if self.fade <= 0 or self.portrait == 1 else step
        self.leading = (self.leading or target).towards(target, step)
        self.placement = self.placement.towards(self.leading, step)


class CrowdController:
    """There is always a character: the first, 0, fills an empty room.

    `players` are those who are in view and have one. `line` is what the oldest wants said.
    """

    def __init__(self, factory: Callable[[], Behaviour], casting: Casting) -> None:
        self.line: SpeechLine | None = None
        self.players: list[Player] = []
        self._factory, self._casting, self._ids = factory, casting, count()
        self._turns = list(casting.characters)
        self._members = [_Member(next(self._ids), 0, factory(), fade=1.0, portrait=1.0)]
        self._across, self._layers = self._members.copy(), self._members.copy()
        self._waiting: dict[int, float] = {}
        self._pictures: set[int] = set()
        self._shift = 0.0, 0.0
        self._reading: Reading | None = None

    @property
    def is_speaking(self) -> bool:
        """Whether a character's lips follow a voice, as they may though nobody is seen."""
        return any(member.is_speaking for member in self._members)

    def change_behaviour(self, factory: Callable[[], Behaviour]) -> None:
        """Crossfade every character to another behaviour."""
        self._factory = factory
        for member in self._members:
            before, member.behaviour = member.behaviour, factory()
            member.behaviour.take_over(before)

    def recast(self, casting: Casting) -> None:
        """Go on with other characters, or room for more or fewer people."""
        before, self._casting, cast = self._casting, casting, casting.characters
        del self._members[casting.faces :]
        if cast != before.characters:
            self._turns = list(cast)
            for index, member in enumerate(self._members):
                member.character = cast[index % len(cast)] if member.face else 0

    def update(
        self,
        reading: Reading | None,
        seconds: float,
        elapsed: float,
        screen: Screen,
        framing: Placement,
        *,
        portrait: bool,
    ) -> list[CharacterInstance]:
        """The instances at `seconds`, the oldest first. One alone may be the `portrait`.

        `framing` shifts where each would like to be by its x and y, and scales it by its height.
        """
        faces = self._assign(reading, elapsed) if reading else {}
        for member in self._members:
            member.absent = 0.0 if member in faces else member.absent + elapsed
        self._fade(elapsed)
        self._arrange(screen, framing, elapsed, portrait=portrait)
        step = smoothing_factor(elapsed, _SHIFT_TIME_CONSTANT)
        right, down = lerp(self._shift, screen.portrait_shift, step)
        self._shift = right, down
        instances, self.players = [], []
        for member in self._members:
            own, seen = member.reading, (faces[member],) if member in faces else ()
            if reading is not self._reading or not own or own.faces != seen:
                own = member.reading = reading and _part(reading, member.face, seen)
            if own and own.faces:
                self.players.append(Player(member.id, member.character, own))
            pose, whole = member.behaviour.update(own, seconds), smoothstep(member.portrait)
            member.is_speaking = pose.lip_sync > 0
            if whole < 1:
                # A placement that follows the person shows their movement already.
                lean = whole if self._casting.follows else _PAIR_LEAN + (1 - _PAIR_LEAN) * whole
                x, y, z = (lean * each for each in pose.offset)
                pose = replace(pose, offset=(x, y, z))
            shown = smoothstep(member.fade), whole, self._layers.index(member)
            instance = CharacterInstance(
                member.id, member.character, pose, member.placement, *shown
            )
            instances.append(instance._replace(shift=self._shift))
        self._reading, self.line = reading, self._members[0].behaviour.line
        return instances

    def _assign(self, reading: Reading, elapsed: float) -> dict[_Member, Face]:
        """Each member's face in this reading. New faces take members over, or add to them."""
        casting, faces = self._casting, reading.faces
        if casting.guest:
            # A face that has stayed still beside a living one is a picture, even once it is alone.
            still = {face.id for face in faces if not face.alive}
            living = tuple(face for face in faces if face.alive)
            self._pictures = still if living else still & self._pictures
            faces = living or tuple(face for face in faces if face.id not in self._pictures)[:1]
        elif casting.faces == 1:
            faces = faces[:1]
        known = {member.face.id: member for member in self._members if member.face}
        assigned = {known[face.id]: face for face in faces if face.id in known}
        new = [face for face in faces if face.id not in known]
        self._waiting = {face.id: self._waiting.get(face.id, 0.0) + elapsed for face in new}
        for face in new:
            if member := self._member_for(face, assigned):
                assigned[member], member.level = face, _spot(face, reading.size).y
        for member, face in assigned.items():
            member.face, member.spot = face, _spot(face, reading.size)
        return assigned

    def _member_for(self, face: Face, assigned: dict[_Member, Face]) -> _Member | None:
        casting, free = self._casting, [each for each in self._members if each not in assigned]
        # A tracker that loses someone may find them again under a new id.
        for member in free:
            if member.face and (casting.faces == 1 or _same_place(member.face.box, face.box)):
                return member
        if casting.guest and any(face.box[3] < _MIN_GUEST * f.box[3] for f in assigned.values()):
            return None
        confirmed, full = self._waiting[face.id] >= _CONFIRM, len(self._members) >= casting.faces
        character = self._next_character()
        for member in free:
            if member.face is None:
                takes = member.character == character and (confirmed or not casting.follows)
            else:
                # One portrait alone stays with whoever is there, as it would with one face.
                alone = len(self._members) == 1 and not casting.follows
                takes = member.absent >= DROPOUT_HOLD and (alone or (full and confirmed))
            if takes:
                return member if member.face else self._cast(member)
        taken = sum(bool(member.face) or member in assigned for member in self._members)
        if confirmed and taken < casting.faces:
            self._members.append(_Member(next(self._ids), character, self._factory()))
            return self._cast(self._members[-1])
        return None

    def _next_character(self) -> int:
        used = Counter(
            member.character for member in self._members if not math.isinf(member.absent)
        )
        return min(self._turns, key=used.__getitem__)

    def _cast(self, member: _Member) -> _Member:
        """Count its character as used, so that the next person gets another."""
        member.absent = 0.0
        if self._casting.rotates:
            self._turns.remove(member.character)
            self._turns.append(member.character)
        return member

    def _fade(self, elapsed: float) -> None:
        """Those who have gone fade out, but for one with the first character if that is all."""
        staying = [each for each in self._members if each.absent < _MAX_ABSENCE or each.is_speaking]
        if not staying:
            staying = [member for member in self._members if member.character == 0][:1]
            for member in staying:
                member.face, member.spot, member.absent = None, _CENTRE, math.inf
        for member in self._members:
            change = elapsed / _FADE if member in staying else -elapsed / _FADE
            member.fade = min(1.0, member.fade + change)
        self._members = [each for each in self._members if each in staying or each.fade > 0]
        if not self._members:
            self._members = [_Member(next(self._ids), 0, self._factory(), fade=0.0, portrait=1.0)]

    def _arrange(
        self, screen: Screen, framing: Placement, elapsed: float, *, portrait: bool
    ) -> None:
        members, follows = self._members, self._casting.follows
        # An empty room's character fades where it is, and a newcomer need not make room for it.
        placed = [member for member in members if member.face] or members
        self._across = _resorted(self._across, placed, lambda each: each.spot.x, _ORDER_MARGIN)
        wanted = []
        for index, member in enumerate(self._across):
            across = _CENTRE.x + _PAIR_SPREAD * (index - (len(placed) - 1) / 2)
            x, y, height = member.spot if follows else _CENTRE._replace(x=across)
            wanted.append(Placement(x + framing.x, y + framing.y, height))
        levels = [member.level for member in self._across]
        targets = arrange(wanted, levels, screen, framing.height)
        for member, target in zip(self._across, targets, strict=True):
            member.move(target, elapsed)
            alone = portrait and len(placed) == 1 and not (follows and member.face)
            step = math.inf if member.fade <= 0 else elapsed / _GLIDE
            member.portrait = min(1.0, max(0.0, member.portrait + (step if alone else -step)))
        # The lower chin is in front, so that nobody's shoulders hide a face.
        tall = math.sqrt(screen.size[1] / screen.size[0])

        def chin(member: _Member) -> float:
            return member.placement.y * tall + member.placement.height / 2

        self._layers = _resorted(self._layers, members, chin, _LAYER_MARGIN)


def _part(reading: Reading, person: Face | None, faces: tuple[Face, ...]) -> Reading:
    """The reading without other people. Hands with no owner may be those of one who is hidden."""
    owners = (person and person.id,) if faces else (person and person.id, None)
    others_speak = not faces and any(face.speaking > SPEAKING for face in reading.faces)
    return replace(
        reading,
        faces=faces,
        voice=None if others_speak else reading.voice,
        events=tuple(event for event in reading.events if event.face in owners),
        hands=tuple(hand for hand in reading.hands if hand.face in owners),
        bodies=tuple(body for body in reading.bodies if body.face in owners),
    )


def _resorted(
    before: Sequence[_Member],
    members: Sequence[_Member],
    key: Callable[[_Member], float],
    margin: float,
) -> list[_Member]:
    """The members by `key`, but two keep their order from `before` until `margin` apart."""
    order: list[_Member] = []
    for member in dict.fromkeys(each for each in (*before, *members) if each in members):
        index, limit = len(order), key(member) + margin * (member in before)
        while index and key(order[index - 1]) > limit:
            index -= 1
        order.insert(index, member)
    return order


def _same_place(one: Box, other: Box) -> bool:
    return math.dist(one[:2], other[:2]) < 0.5 * min(one.height, other.height)


def _spot(face: Face, size: tuple[int, int]) -> Placement:
    """Where a mirror would show this head."""
    x, y, width, height = face.box
    head = _HEAD_TO_BOX * height / math.sqrt(size[0] * size[1])
    return Placement(1 - (x + width / 2) / size[0], (y + height / 2) / size[1], head)
