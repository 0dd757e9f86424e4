"""LAFTER's automatic camera man (Oliver et al. 1997, section 7.1)."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from avatar.cameraman.camera import (
    Aim,
    CropWindow,
    DigitalPtz,
    Doubles,
    Size,
    SteerableCamera,
    largest_crop,
)
from avatar.cameraman.controller import CONTROL_PERIOD, PdController
from avatar.cameraman.style import FramingStyle
from avatar.easing import smoothing_factor
from perception.landmarks import POINTS, RIGID
from perception.reading import Face, Reading

# MERGED from avatar.camera.director:
# Choosing the shot: who is in it, and when to go wide.

JOIN_AFTER: Final = 0.8
"""Seconds for which a newcomer must stay before the shot opens for them."""
WAIT: Final = 2.5
"""Seconds before the shot closes in on those who remain, or goes wide when nobody does."""

_FIRST_AFTER: Final = 0.12
# In heights of a face: the room kept from its middle to the picture's side, and to its top.
_ROOM: Final = np.array([0.95, 1.05])
_LEAST_ROOM: Final = 0.45
_SAME_PLACE: Final = 1.2
_PROPORTION_SECONDS: Final = 4.0


class ShotComposition(NamedTuple):
    """The wanted shot. `size` is the face's height and `lift` its height above the middle.

    Both are shares of the output's height. `shape` is the widest output's width and height, in
    heights of the source.
    """

    shape: tuple[float, float]
    size: float
    lift: float = 0.0


@dataclass(eq=False)
class _Person:
    id: int
    came: float
    seen: float
    place: Doubles
    proportion: float
    in_shot: bool = False


class ShotPlanner:
    """Readings in, aims out. People are remembered by their place in the scene."""

    def __init__(self, camera: SteerableCamera, framing: ShotComposition) -> None:
        self._camera, self._framing = camera, framing
        self._people: list[_Person] = []
        self._group_fields: deque[tuple[float, float]] = deque()
        self._begun = False

    def shot(self, reading: Reading, seconds: float) -> Aim | None:
        """Where to aim, or None to hold still because those in the shot have been lost."""
        self._people = [p for p in self._people if seconds - p.seen < (WAIT if p.in_shot else 0.3)]
        for face in reading.faces:
            self._note(face, reading, seconds)
        self._admit(seconds)
        self._begun = True
        cast = [person for person in self._people if person.in_shot]
        if not cast:
            return np.zeros(3)
        if all(person.seen < seconds for person in cast):
            return None
        return self._frame(np.array([person.place for person in cast]), seconds)

    def _note(self, face: Face, reading: Reading, seconds: float) -> None:
        (x, y, width, height), (across, down) = face.box, reading.size
        box = np.array([[x + (width - across) / 2, (down - height) / 2 - y, height]]) / down
        place = self._camera.locate(box, seconds)[0]
        proportion = height / _spread(face)
        person = self._recognise(face, place, reading)
        if person is None:
            self._people.append(_Person(face.id, seconds, seconds, place, proportion))
            return
        share = (
            smoothing_factor(seconds - person.seen, _PROPORTION_SECONDS)
            if person.id == face.id
            else 1
        )
        person.proportion += (proportion - person.proportion) * share
        place[2] *= person.proportion / proportion
        person.id, person.seen, person.place = face.id, seconds, place

    def _recognise(self, face: Face, place: Doubles, reading: Reading) -> _Person | None:
        """The same person, or a lost one who has come back under a new id."""
        if same := [person for person in self._people if person.id == face.id]:
            return same[0]
        present = {each.id for each in reading.faces}
        cast = [person for person in self._people if person.in_shot]
        gaps = {p: math.dist(p.place[:2], place[:2]) for p in cast if p.id not in present}
        nearest = min(gaps, key=gaps.__getitem__, default=None)
        if nearest and (len(gaps) == len(cast) or gaps[nearest] < _SAME_PLACE * place[2]):
            return nearest
        return None

    def _admit(self, seconds: float) -> None:
        company = any(person.in_shot and person.seen == seconds for person in self._people)
        wait = JOIN_AFTER if company else _FIRST_AFTER if self._begun else 0
        for person in self._people:
            person.in_shot |= person.seen - person.came >= wait

    def _frame(self, places: Doubles, seconds: float) -> Aim:
        shape, size, lift = self._framing
        # Aiming at the gap between people who do not fit would show nobody.
        while len(places) > 1 and (np.ptp(_bounds(places, _LEAST_ROOM), axis=0) > shape).any():
            places = places[:-1]
        field, middle = float(places[:, 2].max()) / size / shape[1], places[0, :2]
        if len(places) > 1:
            bounds = _bounds(places, _ROOM)
            field = self._held(max(field, *(np.ptp(bounds, axis=0) / shape)), seconds)
            middle = (bounds if field < 1 else _bounds(places, _LEAST_ROOM)).mean(axis=0)
        zoom = self._camera.within_limits(np.array([0, 0, -math.log(field)]))[2]
        return np.array([middle[0], middle[1] - lift * shape[1] * math.exp(-zoom), zoom])

    def _held(self, field: float, seconds: float) -> float:
        """The widest that the group has needed lately."""
        fields = self._group_fields
        fields.append((seconds, field))
        while fields[0][0] < seconds - WAIT:
            fields.popleft()
        return max(each for _, each in fields)


def _spread(face: Face) -> float:
    """A steadier size than the box, which grows as the mouth opens and shrinks as the head bows."""
    if len(face.landmarks) != POINTS:
        return face.box.height
    return math.sqrt(face.landmarks[list(RIGID)].var(axis=0).sum())


def _bounds(places: Doubles, room: Doubles | float) -> Doubles:
    """The lowest and highest corners of the faces, with `room` round each one's middle."""
    middles, reach = places[:, :2], places[:, 2:] * room
    return np.array([(middles - reach).min(axis=0), (middles + reach).max(axis=0)])


class CameraMan:
    """Keeps the faces in a source's readings framed with `camera`, for a picture of `output`.

    Either another thread ticks `controller`, or the caller uses `advance_to`.
    """

    def __init__(
        self, camera: SteerableCamera, output: Size, source: Size, style: FramingStyle
    ) -> None:
        self.controller = PdController(camera, style.dead_zone, style.pace)
        self._camera, self.output, self.source = camera, output, source
        framing = ShotComposition(largest_crop(source, output), style.face_size, style.lift)
        self._director = ShotPlanner(camera, framing)
        self._ticks = 0
        self._begun = False

    def update(self, reading: Reading, seconds: float) -> None:
        """Take in a reading of the picture that came at `seconds`."""
        if (aim := self._director.shot(reading, seconds)) is not None:
            # With no earlier picture to move on from, a crop opens on its subject.
            if not self._begun and isinstance(self._camera, DigitalPtz):
                self._camera.cut_to(aim)
            self.controller.set_target(aim, seconds)
        self._begun = True

    def advance_to(self, seconds: float) -> None:
        """Do the ticks that fall before `seconds` of a file, so that each run gives the same."""
        due = int(seconds / CONTROL_PERIOD)
        for tick in range(self._ticks, min(due, self._ticks + int(WAIT / CONTROL_PERIOD))):
            self.controller.tick((tick + 1) * CONTROL_PERIOD)
        self._ticks = due

    def crop_at(self, seconds: float) -> CropWindow:
        """What to show of the picture of `seconds`. A real camera has done its own framing."""
        aim = (
            self._camera.predicted_aim(seconds)
            if isinstance(self._camera, DigitalPtz)
            else np.zeros(3)
        )
        return CropWindow(aim, self.source, self.output)
