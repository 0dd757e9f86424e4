"""The camera man's step response, drift and tracking error: `python -m benchmarks.cameraman`.

It is a closed-loop simulation: a real clip moves about a room, a simulated camera films it, and the
camera man steers. All of it runs on a virtual clock, so a run gives the same figures on any
computer.
"""

import argparse
import itertools
import math
import select
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from avatar.cameraman.calibration import PtzCalibrator
from avatar.cameraman.camera import DigitalPtz
from avatar.cameraman.controller import CONTROL_PERIOD
from avatar.cameraman.framing import CameraMan
from avatar.cameraman.ptz import PtzCalibration, ViscaPtz
from avatar.cameraman.style import MAX_CROP_ZOOM, FramingStyle
from avatar.cameraman.visca.link import ViscaLink
from avatar.cameraman.visca.transport import open_transport, parse_visca_address
from avatar.easing import smoothstep
from avatar.sources.frame import Frame
from avatar.sources.video import read_video
from benchmarks.harness import print_table
from benchmarks.ptz_simulator import MODELS, Simulator
from perception import Perceiver
from perception.reading import Picture, Reading
from workshop.data import data_path

SIZE, RATE, FACE_METRES = (640, 360), 30, 0.17

Position = tuple[float, float, float]
"""The middle of the face in metres: right of the camera, above it, and away from it."""
Trajectory = Callable[[float], Position | None]
"""The face's position at a time in seconds, or None while nobody is there."""


STYLE = FramingStyle()
SEAT: Position = (0.0, 0.0, 1.5)
BEGIN = 4.0
"""Seconds that the camera is given to find the subject, before each trial."""
PERIOD = 6.0
"""The paper gives the range of its motions, but not their speed."""
RANGES = {"X": 0.76, "Y": 0.28, "Z": 0.78}
STEPS = {"right": (0.25, 0, 0), "down": (0, -0.12, 0), "back": (0, 0, 0.45)}
# A step has settled once it stays within this share of its size.
_SETTLING_BAND = 0.05


class PinholeCamera(NamedTuple):
    """Pan and tilt in degrees, and the focal length in image heights."""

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

    def project(self, position: Position, size: tuple[int, int]) -> tuple[float, float, float]:
        """The face's middle in pixels, and its height."""
        x, y, z = self.matrix(size) @ position
        return x / z + 0.5, y / z + 0.5, FACE_METRES * self.focal * size[1] / z


class SimulatedRoom:
    """A webcam clip on a billboard, which can be moved about before an image of an empty room.

    Unless `as_filmed`, the billboard is moved against the person's sway, to keep the face on its
    trajectory.
    """

    def __init__(self, videos: Path, *, as_filmed: bool = False) -> None:
        clip = videos / "pyfeat_neutral_to_smile.mp4"
        perceiver, frames = Perceiver(), list(read_video(clip))
        boxes = np.array([perceiver.process(f.image, f.seconds).faces[0].box for f in frames])
        boxes[:, :2] += boxes[:, 2:] / 2
        sway = gaussian_filter1d(boxes, 3, axis=0, mode="mirror")
        self._faces = np.broadcast_to(sway.mean(axis=0), sway.shape) if as_filmed else sway
        self._cards = [frame.image for frame in frames]
        self._room = next(read_video(videos / "intel_people_from_behind.mp4")).image
        self._noise = np.random.default_rng(0).normal(0, 2, (800, 1400, 3)).astype(np.int8)

    def render(
        self, lens: PinholeCamera, position: Position | None, seconds: float, size=SIZE
    ) -> Picture:
        camera, (down, across) = lens.matrix(size), self._room.shape[:2]
        wall = camera @ [[1, 0, -across / 2], [0, -1, down / 2], [0, 0, across / 1.3]]
        image = cv2.warpPerspective(self._room, wall, size, borderMode=cv2.BORDER_REFLECT)
        frame = round(seconds * RATE)
        if position:
            last = len(self._cards) - 1
            number = last - abs(frame % (2 * last) - last)
            # The billboard faces the camera, as a person would be.
            x, y, height = lens.project(position, size)
            middle, scale = self._faces[number, :2], height / self._faces[number, 3]
            card = cv2.GaussianBlur(self._cards[number], (0, 0), max(0.01, 0.4 / scale - 0.4))
            move = np.column_stack([np.eye(2) * scale, (x, y) - middle * scale])
            cv2.warpAffine(card, move, size, image, borderMode=cv2.BORDER_TRANSPARENT)
        noise = self._noise[frame * 7 % 79 :, frame * 13 % 113 :][: size[1], : size[0]]
        return cv2.add(image, noise, dtype=cv2.CV_8U)


class RoomPerceiver:
    """The real tracker, looking at the simulated room."""

    def __init__(self, room: SimulatedRoom) -> None:
        self._room, self._perceiver = room, Perceiver(smoothing=0)

    def __call__(
        self, lens: PinholeCamera, position: Position | None, seconds: float, size
    ) -> Reading:
        return self._perceiver.process(self._room.render(lens, position, seconds, size), seconds)


class PtzTestbed:
    """Mien's VISCA link to a simulator, over real sockets. Each side waits for the other."""

    def __init__(self, simulator: Simulator) -> None:
        self.simulator = simulator
        self.wire = open_transport(parse_visca_address(simulator.url))
        self.wire.socket = self._socket = _CountingSocket(self.wire.socket)
        self.link = ViscaLink(self.wire)
        self._ticks = 0

    def close(self) -> None:
        self.wire.socket.close()
        self.simulator.close()

    def pinhole(self, seconds: float) -> PinholeCamera:
        simulator = self.simulator
        pan, tilt, zoom = simulator.pose_at(seconds)
        widest = SIZE[0] / SIZE[1] / 2 / math.tan(math.radians(simulator.model.degrees_wide / 2))
        return PinholeCamera(pan, tilt, widest * simulator.magnification(zoom))

    def run(self, tick: Callable[[float], None], until: float) -> None:
        simulator, ours = self.simulator, self._socket
        while (self._ticks + 1) * CONTROL_PERIOD <= until:
            self._ticks += 1
            simulator.advance(self._ticks * CONTROL_PERIOD)
            if ours.bytes_in < simulator.bytes_out:
                select.select([ours], [], [], 60)
            tick(self._ticks * CONTROL_PERIOD)
            while simulator.bytes_in < ours.bytes_out:
                simulator.listen(timeout=60)

    def frame_times(self, tick: Callable[[float], None], rate: int = RATE) -> Iterator[float]:
        """When each frame comes, with the clock run up to it."""
        for number in itertools.count(math.floor(self._ticks * CONTROL_PERIOD * rate) + 1):
            self.run(tick, number / rate)
            yield number / rate

    def calibrate(
        self, room: SimulatedRoom, position: Position | None, rate: int = RATE
    ) -> PtzCalibration:
        def frames() -> Iterator[Frame]:
            for now in self.frame_times(calibration.tick, rate):
                taken = now - self.simulator.model.picture_delay
                yield Frame(room.render(self.pinhole(taken), position, taken, (426, 240)), now)

        calibration = PtzCalibrator(self.link, frames())
        return calibration.measure()


class _CountingSocket:
    def __init__(self, socket) -> None:
        self._socket, self.bytes_in, self.bytes_out = socket, 0, 0
        self.fileno, self.close = socket.fileno, socket.close

    def send(self, data: bytes) -> None:
        self.bytes_out += self._socket.send(data)

    def recv(self, most: int) -> bytes:
        self.bytes_in += len(data := self._socket.recv(most))
        return data


class FramingLog(NamedTuple):
    """For each frame: its time, where the face truly was in the image, and the camera's aim.

    The columns of `faces` are right and up from the middle, in image widths and heights, and the
    face's height as a share of the image's. `aims` are in the camera's own units.
    """

    times: np.ndarray
    faces: np.ndarray
    aims: np.ndarray


def simulate_ptz(
    testbed: PtzTestbed,
    specs: PtzCalibration,
    perceive,
    path: Trajectory,
    seconds: float,
    style: FramingStyle,
):
    cameraman = CameraMan(ViscaPtz(testbed.link, specs, (1.8, 1.0)), SIZE, SIZE, style)
    start, rows = testbed.simulator.now, []
    for now in testbed.frame_times(cameraman.controller.tick):
        taken = now - testbed.simulator.model.picture_delay
        lens, position = testbed.pinhole(taken), path(taken - start)
        cameraman.update(perceive(lens, position, taken, SIZE), now)
        rows.append((taken - start, _in_frame(position and lens.project(position, SIZE)), lens))
        if taken - start >= seconds:
            break
    return FramingLog(*map(np.array, zip(*rows, strict=True)))


def simulate_crop(perceive, path: Trajectory, seconds: float, style: FramingStyle) -> FramingLog:
    source, lens, rows = (1280, 720), PinholeCamera(0, 0, 1.48), []
    crop = DigitalPtz(source, SIZE, MAX_CROP_ZOOM)
    cameraman = CameraMan(crop, SIZE, source, style)
    for now in np.arange(0, seconds, 1 / RATE).tolist():
        cameraman.advance_to(now)
        cameraman.update(perceive(lens, position := path(now), now, source), now)
        pan, tilt, zoom = aim = crop.predicted_aim(now)
        face = None
        if position:
            middle = source[0] / 2 + pan * source[1], source[1] / 2 - tilt * source[1], 0
            scale = math.exp(zoom) * SIZE[1] / source[1]
            face = np.subtract(lens.project(position, source), middle) * scale + (
                *np.divide(SIZE, 2),
                0,
            )
        rows.append((now, _in_frame(face), aim))
    return FramingLog(*map(np.array, zip(*rows, strict=True)))


def _in_frame(face) -> tuple[float, float, float]:
    x, y, height = (math.nan,) * 3 if face is None else face
    return x / SIZE[0] - 0.5, 0.5 - y / SIZE[1], height / SIZE[1]


Simulation = Callable[[Trajectory, float], FramingLog]


class StepResponse(NamedTuple):
    """The settling time, and the overshoot as a share of the step."""

    seconds: float
    overshoot: float


def step_response(camera: Simulation, move: Position) -> StepResponse:
    """The subject jumps from one frame to the next. The time runs from then, delays included."""
    there = tuple(np.add(SEAT, move))
    times, faces, _ = camera(lambda t: SEAT if t < BEGIN else there, BEGIN + 2.5)
    axis, after = int(np.argmax(np.abs(move))), times >= BEGIN
    along = faces[after, axis]
    left = (along - along[-10:].mean()) / (along[0] - along[-10:].mean())
    settled = [*times[after], math.inf][np.flatnonzero(abs(left) > _SETTLING_BAND)[-1] + 1]
    return StepResponse(settled - BEGIN, max(0.0, -left.min()))


def ramp_overshoot(camera: Simulation) -> float:
    """How far the camera overshoots a subject who takes a second to shift 30 cm sideways."""
    times, _, aims = camera(lambda t: (0.3 * smoothstep(t - BEGIN), *SEAT[1:]), BEGIN + 3)
    pans = aims[times > BEGIN, 0]
    return float((pans.max() - pans[-1]) / (pans[-1] - pans[0]))


def cycle_errors(camera: Simulation, axis: int, period: float = PERIOD) -> np.ndarray:
    """The errors across, up and in size, over one cycle that follows half of another.

    The ideal camera has no lag at all: it holds the face in the middle, at the set size.
    """
    reach = np.eye(3)[axis] * [*RANGES.values()][axis] / 2

    def path(seconds: float) -> Position:
        return tuple(SEAT + reach * math.cos(math.tau * max(0, seconds - BEGIN) / period))

    times, faces, _ = camera(path, BEGIN + 1.5 * period)
    errors = faces[times > BEGIN + period / 2]
    errors[:, 2] = errors[:, 2] / STYLE.face_size - 1
    return errors


def drift_at_rest(camera: Simulation, seconds: float = 10) -> float:
    """How far the camera moves, on any axis and in its own units, while the subject only smiles."""
    times, _, aims = camera(lambda _: (0.1, 0.05, 1.5), BEGIN + seconds)
    return float(np.ptp(aims[times > BEGIN], axis=0).max())


def crop_simulation(make_perceiver: Callable[[], RoomPerceiver]) -> Simulation:
    return lambda path, seconds: simulate_crop(make_perceiver(), path, seconds, STYLE)


def ptz_simulation(
    make_perceiver: Callable[[], RoomPerceiver],
    make: Callable[[], Simulator],
    specs: PtzCalibration,
) -> Simulation:
    def camera(path: Trajectory, seconds: float) -> FramingLog:
        with closing(PtzTestbed(make())) as testbed:
            return simulate_ptz(testbed, specs, make_perceiver(), path, seconds, STYLE)

    return camera


def _simulation(
    name: str, room: SimulatedRoom, specs: PtzCalibration | None, seed: int
) -> Simulation:
    if specs is None:
        return crop_simulation(lambda: RoomPerceiver(room))
    return ptz_simulation(
        lambda: RoomPerceiver(room), lambda: Simulator(MODELS[name], seed=seed), specs
    )


def _row(
    name: str, room: SimulatedRoom, as_filmed: SimulatedRoom, period: float, seed: int
) -> list[str]:
    specs = None
    if name != "crop":
        with closing(PtzTestbed(Simulator(MODELS[name], seed=seed + 1))) as testbed:
            specs = testbed.calibrate(room, SEAT)
    camera = _simulation(name, room, specs, seed)
    steps = [step_response(camera, move) for move in STEPS.values()]
    worst = [abs(cycle_errors(camera, axis, period)).max(axis=0) for axis in range(3)]
    return [
        name,
        *(f"{seconds:.2f} s, {overshoot:.1%}" for seconds, overshoot in steps),
        f"{ramp_overshoot(camera):.1%}",
        f"{drift_at_rest(_simulation(name, as_filmed, specs, seed)):.2g}",
        *(f"{errors[:2].max():.1%}, {errors[2]:.1%}" for errors in worst),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--camera", action="append", choices=["crop", *MODELS], help="default: all")
    parser.add_argument("--period", type=float, default=PERIOD, help="of a cycle, in seconds")
    parser.add_argument("--seed", type=int, default=7, help="for the packets' delay and loss")
    options = parser.parse_args()
    room = SimulatedRoom(data_path("video"))
    as_filmed = SimulatedRoom(data_path("video"), as_filmed=True)
    steps = [f"Step {name}" for name in STEPS]
    cycles = [f"{name} cycle" for name in RANGES]
    names = options.camera or ["crop", *MODELS]
    rows = (_row(name, room, as_filmed, options.period, options.seed) for name in names)
    print_table(["Camera", *steps, "Lunge", "Still", *cycles], rows)


if __name__ == "__main__":
    main()
