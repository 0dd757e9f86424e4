"""The closed loop: a real clip on a set, a camera that films it, and the camera man.

All of it runs on a virtual clock, so a run gives the same figures on any computer.
"""

import itertools
import math
import select
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from avatar.camera.calibration import Calibration
from avatar.camera.cameraman import CameraMan
from avatar.camera.controller import TICK
from avatar.camera.crop import Crop
from avatar.camera.ptz import Ptz
from avatar.camera.specs import Specs
from avatar.camera.style import MOST_CROP_ZOOM, Style
from avatar.camera.visca.address import camera_address
from avatar.camera.visca.link import Link
from avatar.camera.visca.wires import open_wire
from avatar.sources.frame import Frame
from avatar.sources.video import read_video
from benchmarks.ptz_simulator import Simulator
from perception import Perceiver
from perception.reading import Picture, Reading

SIZE, RATE, FACE_METRES = (640, 360), 30, 0.17

Place = tuple[float, float, float]
"""The middle of the face in metres: right of the camera, above it, and away from it."""
Path3 = Callable[[float], Place | None]


class Lens(NamedTuple):
    """A pinhole camera: its turn in degrees, and its focal length in picture heights."""

    pan: float
    tilt: float
    focal: float

    def matrix(self, size: tuple[int, int]) -> np.ndarray:
        """From a direction (right, up, away) to a pixel."""
        pan, tilt = (
            cv2.Rodrigues(np.radians(v))[0] for v in ([0, -self.pan, 0], [self.tilt, 0, 0])
        )
        f, (x, y) = self.focal * size[1], np.subtract(size, 1) / 2
        return np.array([[f, 0, x], [0, -f, y], [0, 0, 1]]) @ tilt @ pan

    def sees(self, place: Place, size: tuple[int, int]) -> tuple[float, float, float]:
        """The face's middle in pixels, and its height."""
        x, y, z = self.matrix(size) @ place
        return x / z + 0.5, y / z + 0.5, FACE_METRES * self.focal * size[1] / z


class Set:
    """A webcam clip, as a card that can be carried about before a picture of an empty room.

    Unless `as_filmed`, the card is moved against the sitter's sway, to keep the face on its path.
    """

    def __init__(self, videos: Path, *, as_filmed: bool = False) -> None:
        clip = videos / "pyfeat_neutral_to_smile.mp4"
        perceiver, frames = Perceiver(), list(read_video(clip))
        boxes = np.array([perceiver.process(f.picture, f.seconds).faces[0].box for f in frames])
        boxes[:, :2] += boxes[:, 2:] / 2
        sway = gaussian_filter1d(boxes, 3, axis=0, mode="mirror")
        self._faces = np.broadcast_to(sway.mean(axis=0), sway.shape) if as_filmed else sway
        self._cards = [frame.picture for frame in frames]
        self._room = next(read_video(videos / "intel_people_from_behind.mp4")).picture
        self._noise = np.random.default_rng(0).normal(0, 2, (800, 1400, 3)).astype(np.int8)

    def film(self, lens: Lens, place: Place | None, seconds: float, size=SIZE) -> Picture:
        camera, (down, across) = lens.matrix(size), self._room.shape[:2]
        wall = camera @ [[1, 0, -across / 2], [0, -1, down / 2], [0, 0, across / 1.3]]
        picture = cv2.warpPerspective(self._room, wall, size, borderMode=cv2.BORDER_REFLECT)
        frame = round(seconds * RATE)
        if place:
            last = len(self._cards) - 1
            number = last - abs(frame % (2 * last) - last)
            # The card is turned to the camera, as a person would be.
            x, y, height = lens.sees(place, size)
            middle, scale = self._faces[number, :2], height / self._faces[number, 3]
            card = cv2.GaussianBlur(self._cards[number], (0, 0), max(0.01, 0.4 / scale - 0.4))
            move = np.column_stack([np.eye(2) * scale, (x, y) - middle * scale])
            cv2.warpAffine(card, move, size, picture, borderMode=cv2.BORDER_TRANSPARENT)
        noise = self._noise[frame * 7 % 79 :, frame * 13 % 113 :][: size[1], : size[0]]
        return cv2.add(picture, noise, dtype=cv2.CV_8U)


class Eyes:
    """The real tracker, looking at the set."""

    def __init__(self, stage: Set) -> None:
        self._set, self._perceiver = stage, Perceiver(smoothing=0)

    def __call__(self, lens: Lens, place: Place | None, seconds: float, size) -> Reading:
        return self._perceiver.process(self._set.film(lens, place, seconds, size), seconds)


class Rig:
    """Mien's link to a simulator, over real sockets. Each side waits for what the other sent."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.wire = open_wire(camera_address(simulator.url))
        self.wire.socket = self._socket = _Counted(self.wire.socket)
        self.link = Link(self.wire)
        self._ticks = 0

    def close(self) -> None:
        self.wire.socket.close()
        self.simulator.close()

    def lens(self, seconds: float) -> Lens:
        simulator = self.simulator
        pan, tilt, zoom = simulator.pose_at(seconds)
        widest = SIZE[0] / SIZE[1] / 2 / math.tan(math.radians(simulator.model.degrees_wide / 2))
        return Lens(pan, tilt, widest * simulator.magnification(zoom))

    def run(self, tick: Callable[[float], None], until: float) -> None:
        simulator, ours = self.simulator, self._socket
        while (self._ticks + 1) * TICK <= until:
            self._ticks += 1
            simulator.advance(self._ticks * TICK)
            if ours.bytes_in < simulator.bytes_out:
                select.select([ours], [], [], 60)
            tick(self._ticks * TICK)
            while simulator.bytes_in < ours.bytes_out:
                simulator.listen(patience=60)

    def frame_times(self, tick: Callable[[float], None], rate: int = RATE) -> Iterator[float]:
        """When each frame comes, with the clock run up to it."""
        for number in itertools.count(math.floor(self._ticks * TICK * rate) + 1):
            self.run(tick, number / rate)
            yield number / rate

    def calibrate(self, stage: Set, place: Place | None, rate: int = RATE) -> Specs:
        def frames() -> Iterator[Frame]:
            for now in self.frame_times(calibration.tick, rate):
                taken = now - self.simulator.model.picture_delay
                yield Frame(stage.film(self.lens(taken), place, taken, (426, 240)), now)

        calibration = Calibration(self.link, frames())
        return calibration.measure()


class _Counted:
    def __init__(self, socket) -> None:
        self._socket, self.bytes_in, self.bytes_out = socket, 0, 0
        self.fileno, self.close = socket.fileno, socket.close

    def send(self, data: bytes) -> None:
        self.bytes_out += self._socket.send(data)

    def recv(self, most: int) -> bytes:
        self.bytes_in += len(data := self._socket.recv(most))
        return data


class Shoot(NamedTuple):
    """For each frame: its time, and where the face truly was in the picture.

    The columns of `faces` are right and up from the middle, in the picture's width and height,
    and the face's height as a share of the picture's. `aims` are the camera's own numbers.
    """

    times: np.ndarray
    faces: np.ndarray
    aims: np.ndarray


def shoot_with_motors(rig: Rig, specs: Specs, eyes, path: Path3, seconds: float, style: Style):
    man = CameraMan(Ptz(rig.link, specs, (1.8, 1.0)), SIZE, SIZE, style)
    start, rows = rig.simulator.now, []
    for now in rig.frame_times(man.controller.tick):
        taken = now - rig.simulator.model.picture_delay
        lens, place = rig.lens(taken), path(taken - start)
        man.see(eyes(lens, place, taken, SIZE), now)
        rows.append((taken - start, _in_frame(place and lens.sees(place, SIZE)), lens))
        if taken - start >= seconds:
            break
    return Shoot(*map(np.array, zip(*rows, strict=True)))


def shoot_with_a_crop(eyes, path: Path3, seconds: float, style: Style) -> Shoot:
    source, lens, rows = (1280, 720), Lens(0, 0, 1.48), []
    crop = Crop(source, SIZE, MOST_CROP_ZOOM)
    man = CameraMan(crop, SIZE, source, style)
    for now in np.arange(0, seconds, 1 / RATE).tolist():
        man.catch_up(now)
        man.see(eyes(lens, place := path(now), now, source), now)
        pan, tilt, zoom = aim = crop.heading(now)
        face = None
        if place:
            middle = source[0] / 2 + pan * source[1], source[1] / 2 - tilt * source[1], 0
            scale = math.exp(zoom) * SIZE[1] / source[1]
            face = np.subtract(lens.sees(place, source), middle) * scale + (*np.divide(SIZE, 2), 0)
        rows.append((now, _in_frame(face), aim))
    return Shoot(*map(np.array, zip(*rows, strict=True)))


def _in_frame(face) -> tuple[float, float, float]:
    x, y, height = (math.nan,) * 3 if face is None else face
    return x / SIZE[0] - 0.5, 0.5 - y / SIZE[1], height / SIZE[1]
