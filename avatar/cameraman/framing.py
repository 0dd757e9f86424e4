"""Automatic framing, as LAFTER's camera man does it (Oliver et al. 1997, section 7.1)."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Final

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
from perception.landmarks import POINTS, RIGID
from perception.reading import Face, Reading
from perception.smoothing import smoothing_factor

_JOIN_DELAY: Final = 0.8
"""Seconds for which a newcomer must stay before the shot opens for them."""
LEAVE_DELAY: Final = 2.5
"""Seconds before the shot closes in on those who remain, or goes wide when nobody does."""

_FIRST_JOIN_DELAY: Final = 0.12
# In heights of a face: the space kept from its centre to the frame's side, and to its top.
_MARGIN: Final = np.array([0.95, 1.05])
_MIN_MARGIN: Final = 0.45
_MATCH_DISTANCE: Final = 1.2
_SIZE_TIME_CONSTANT: Final = 4.0


@dataclass(eq=False)
class _Subject:
    id: int
    first_seen: float
    last_seen: float
    position: Doubles
    size_ratio: float
    in_shot: bool = False


class ShotPlanner:
    """Chooses who is in the shot, debounced in both directions, and the aim that frames them.

    Subjects are kept in `Aim`'s coordinates, so their positions stay valid while the camera moves.
    `shape` is the widest output's width and height, in heights of the source.
    """

    def __init__(
        self, camera: SteerableCamera, shape: tuple[float, float], style: FramingStyle
    ) -> None:
        self._camera, self._shape, self._style = camera, shape, style
        self._subjects: list[_Subject] = []
        self._group_fields: deque[tuple[float, float]] = deque()
        self.started = False

    def plan(self, reading: Reading, seconds: float) -> Aim | None:
        """Where to aim, or None to hold still because those in the shot have been lost."""
        self._subjects = [
            s for s in self._subjects if seconds - s.last_seen < (LEAVE_DELAY if s.in_shot else 0.3)
        ]
        for face in reading.faces:
            self._observe(face, reading, seconds)
        self._admit(seconds)
        self.started = True
        framed = [subject for subject in self._subjects if subject.in_shot]
        if not framed:
            return np.zeros(3)
        if all(subject.last_seen < seconds for subject in framed):
            return None
        return self._compose(np.array([subject.position for subject in framed]), seconds)

    def _observe(self, face: Face, reading: Reading, seconds: float) -> None:
        (x, y, width, height), (image_width, image_height) = face.box, reading.size
        right, up = x + (width - image_width) / 2, (image_height - height) / 2 - y
        box = np.array([[right, up, height]]) / image_height
        position = self._camera.locate(box, seconds)[0]
        size_ratio = height / _landmark_size(face)
        subject = self._associate(face, position, reading)
        if subject is None:
            self._subjects.append(_Subject(face.id, seconds, seconds, position, size_ratio))
            return
        elapsed = seconds - subject.last_seen
        factor = smoothing_factor(elapsed, _SIZE_TIME_CONSTANT) if subject.id == face.id else 1
        subject.size_ratio += (size_ratio - subject.size_ratio) * factor
        position[2] *= subject.size_ratio / size_ratio
        subject.id, subject.last_seen, subject.position = face.id, seconds, position

    def _associate(self, face: Face, position: Doubles, reading: Reading) -> _Subject | None:
        """The subject with this id, or the nearest lost one, who may be back under a new id."""
        if same := [subject for subject in self._subjects if subject.id == face.id]:
            return same[0]
        present = {each.id for each in reading.faces}
        framed = [subject for subject in self._subjects if subject.in_shot]
        if not (lost := [subject for subject in framed if subject.id not in present]):
            return None
        distances = {subject: math.dist(subject.position[:2], position[:2]) for subject in lost}
        nearest = min(lost, key=distances.__getitem__)
        close = distances[nearest] < _MATCH_DISTANCE * position[2]
        return nearest if close or lost == framed else None

    def _admit(self, seconds: float) -> None:
        occupied = any(each.in_shot and each.last_seen == seconds for each in self._subjects)
        wait = _JOIN_DELAY if occupied else _FIRST_JOIN_DELAY if self.started else 0
        for subject in self._subjects:
            subject.in_shot |= subject.last_seen - subject.first_seen >= wait

    def _compose(self, positions: Doubles, seconds: float) -> Aim:
        shape, size, lift = self._shape, self._style.face_size, self._style.lift
        # Aiming at the gap between people who do not fit would show nobody.
        while len(positions) > 1 and any(np.ptp(_bounds(positions, _MIN_MARGIN), axis=0) > shape):
            positions = positions[:-1]
        field, centre = float(positions[:, 2].max()) / size / shape[1], positions[0, :2]
        if len(positions) > 1:
            bounds = _bounds(positions, _MARGIN)
            field = self._peak_hold(max(field, *(np.ptp(bounds, axis=0) / shape)), seconds)
            centre = (bounds if field < 1 else _bounds(positions, _MIN_MARGIN)).mean(axis=0)
        zoom = self._camera.clamp(np.array([0, 0, -math.log(field)]))[2]
        return np.array([centre[0], centre[1] - lift * shape[1] * math.exp(-zoom), zoom])

    def _peak_hold(self, field: float, seconds: float) -> float:
        """The widest field that the group has needed in the last `LEAVE_DELAY`."""
        fields = self._group_fields
        fields.append((seconds, field))
        while fields[0][0] < seconds - LEAVE_DELAY:
            fields.popleft()
        return max(each for _, each in fields)


def _landmark_size(face: Face) -> float:
    """The rigid landmarks' RMS radius: steadier than the box, which jaw and pitch change."""
    if len(face.landmarks) != POINTS:
        return face.box.height
    return math.sqrt(face.landmarks[list(RIGID)].var(axis=0).sum())


def _bounds(positions: Doubles, margin: Doubles | float) -> Doubles:
    """The lowest and highest corners of the faces, with `margin` around each one's centre."""
    centres, reach = positions[:, :2], positions[:, 2:] * margin
    return np.array([(centres - reach).min(axis=0), (centres + reach).max(axis=0)])


class CameraMan:
    """Keeps the faces in a source's readings framed with `camera`, for frames of size `output`.

    Either another thread ticks `controller`, or the caller uses `advance_to`.
    """

    def __init__(
        self, camera: SteerableCamera, output: Size, source: Size, style: FramingStyle
    ) -> None:
        self.controller = PdController(camera, style.dead_zone, style.pace)
        self._camera, self.output, self.source = camera, output, source
        self._planner = ShotPlanner(camera, largest_crop(source, output), style)
        self._ticks = 0

    def update(self, reading: Reading, seconds: float) -> None:
        """Set the controller's target from the reading of the frame that came at `seconds`."""
        first = not self._planner.started
        if (aim := self._planner.plan(reading, seconds)) is not None:
            # With no earlier frame to move from, a crop starts on its subject.
            if first and isinstance(self._camera, DigitalPtz):
                self._camera.jump_to(aim)
            self.controller.set_target(aim, seconds)

    def advance_to(self, seconds: float) -> None:
        """Run the controller up to `seconds` of a file, in fixed steps so that runs repeat."""
        due = int(seconds / CONTROL_PERIOD)
        for tick in range(self._ticks, min(due, self._ticks + int(LEAVE_DELAY / CONTROL_PERIOD))):
            self.controller.tick((tick + 1) * CONTROL_PERIOD)
        self._ticks = due

    def crop_at(self, seconds: float) -> CropWindow:
        """What to show of the frame of `seconds`: all of it, if the camera has motors."""
        digital = isinstance(self._camera, DigitalPtz)
        aim = self._camera.predicted_aim(seconds) if digital else np.zeros(3)
        return CropWindow(aim, self.source, self.output)
