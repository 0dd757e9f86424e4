"""Test scenes composited from photos of the London set's held-out subjects.

They are rooms with people in them, and videos of posters under the camera and lighting effects that
could fool a liveness check.
"""

import io
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Final, NamedTuple

import av
import cv2
import numpy as np

from avatar.sources.video import read_video
from perception import Perceiver, Reading, read_photo
from perception.reading import Picture
from workshop.london import held_out_subjects

ROOM_SIZE = (1280, 720)


SIZE: Final = (640, 360)
RATE: Final = 15

Effect = Callable[[Picture, float], Picture]
"""What becomes of an image at a time in seconds."""


class PlacedFace(NamedTuple):
    """A held-out subject's number, with the centre and width of their face in pixels."""

    subject: int
    x: float
    y: float
    width: float
    smiling: bool = False


@cache
def _bust(subject, smiling):
    photo = held_out_subjects()[subject].photo(smiling=smiling)
    x, y, width, height = read_photo(photo)[0].box
    mask = np.zeros(photo.shape[:2], np.uint8)
    head = (x + width / 2, y + 0.35 * height), (1.35 * width, 1.6 * height), 0
    chest = (x + width / 2, y + 1.9 * height), (2.2 * width, 1.9 * height), 0
    for part in (head, chest):
        cv2.ellipse(mask, part, 255, -1)
    return np.dstack([photo, mask]), np.array([x + width / 2, y + height / 2]), width


@cache
def _scaled(subject, smiling, face_width):
    bust, centre, width = _bust(subject, smiling)
    zoom = face_width / width
    return cv2.resize(bust, None, None, zoom, zoom, cv2.INTER_AREA), centre * zoom


def room(*people, size=ROOM_SIZE):
    """A plain room with these `PlacedFace`s in it, the larger faces in front."""
    image = np.full((size[1], size[0], 3), (120, 130, 140), np.uint8)
    for subject, x, y, width, smiling in sorted(people, key=lambda each: each.width):
        bust, centre = _scaled(subject, smiling, width)
        left, top = np.round((x, y) - centre).astype(int)
        bust = bust[max(0, -top) :, max(0, -left) :]
        under = image[max(0, top) :, max(0, left) :][: bust.shape[0], : bust.shape[1]]
        bust = bust[: under.shape[0], : under.shape[1]]
        np.copyto(under, bust[..., :3], where=bust[..., 3:] > 128)
    return image


def matching_face(reading, person):
    """The reading's face that is where this `PlacedFace` is, if there is one."""
    for face in reading.faces:
        x, y, width, height = face.box
        apart = abs(complex(x + width / 2 - person.x, y + height / 2 - person.y))
        if apart < 0.3 * person.width and 0.8 < width / person.width < 1.25:
            return face
    return None


@cache
def _furnished_room() -> Picture:
    rng, image = np.random.default_rng(0), room(size=SIZE)
    for _ in range(40):
        corner = rng.uniform((0, 0), SIZE)
        other = corner + rng.normal(0, 50, 2)
        colour = (rng.uniform(60, 200) + rng.normal(0, 10, 3)).tolist()
        cv2.rectangle(image, corner.astype(int).tolist(), other.astype(int).tolist(), colour, -1)
    return image


def poster_wall(*portraits: PlacedFace) -> Picture:
    """A furnished room with these subjects' photos in it."""
    people = room(*portraits, size=SIZE)
    return np.where(
        (people == room(size=SIZE)).all(axis=2, keepdims=True), _furnished_room(), people
    )


@cache
def _noise_frames(level: float) -> np.ndarray:
    return np.random.default_rng(1).normal(0, level, (7, SIZE[1], SIZE[0], 3)).astype(np.int8)


def noisy(image: Picture, seconds: float, level: float = 3) -> Picture:
    return cv2.add(image, _noise_frames(level)[round(seconds * 30) % 7], dtype=cv2.CV_8U)


def dim(image: Picture, seconds: float) -> Picture:
    return noisy(image // 4, seconds, 5)


def flickering(image: Picture, seconds: float) -> Picture:
    """Mains flicker's rolling bands, under an exposure that hunts."""
    bands = 1 + 0.15 * np.sin(np.arange(SIZE[1]) / 12 + 37 * seconds)
    gain = bands * (1 + 0.35 * np.sin(2 * seconds))
    return (image * gain[:, None, None].astype(np.float32)).clip(0, 255).astype(np.uint8)


def refocusing(image: Picture, seconds: float) -> Picture:
    return cv2.GaussianBlur(image, (0, 0), 1 + 0.8 * np.sin(2 * seconds))


def shifted(image: Picture, x: float, y: float, degrees: float = 0) -> Picture:
    move = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), degrees, 1)
    move[:, 2] += x, y
    return cv2.warpAffine(image, move, SIZE, borderMode=cv2.BORDER_REPLICATE)


def shaking(image: Picture, seconds: float) -> Picture:
    return shifted(image, *np.random.default_rng(round(seconds * 30)).normal(0, (2, 2, 0.3)))


def panning(image: Picture, seconds: float) -> Picture:
    return shifted(image, 70 * np.sin(seconds), 10 * np.sin(0.7 * seconds))


def shadowed(image: Picture, seconds: float) -> Picture:
    """A shadow with a fairly sharp, slanting edge crosses every 3 s."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE))
    inside = 90 - np.abs(x + 0.3 * y - (seconds % 3 * 300 - 100))
    return (image * (1 - 0.5 * np.clip(inside / 12, 0, 1))[..., None]).astype(np.uint8)


def crossed(image: Picture, seconds: float) -> Picture:
    """Someone crosses every 4 s, with the back of their head to the camera."""
    image, x = image.copy(), round(seconds % 4 * 220 - 120)
    cv2.ellipse(image, ((x, 330), (190, 300), 0), (120, 70, 50), -1)
    cv2.ellipse(image, ((x, 140), (85, 115), 0), (70, 95, 130), -1)
    return image


def still_video(image: Picture, seconds: float, effect: Effect | None = None) -> Iterator[Picture]:
    """One image as a video at RATE, with sensor noise."""
    for at in np.arange(0, seconds, 1 / RATE).tolist():
        yield noisy(effect(image, at) if effect else image, at)


def compressed(images: Iterable[Picture], crf: int = 30) -> Iterator[Picture]:
    """After H.264, with a key frame every 2 s."""
    with av.open(file := io.BytesIO(), "w", "matroska") as clip:
        options = {"preset": "veryfast", "crf": str(crf), "g": str(2 * RATE), "threads": "1"}
        stream = clip.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1])
        for image in images:
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        clip.mux(stream.encode())
    with av.open(io.BytesIO(file.getvalue())) as clip:
        yield from (frame.to_ndarray(format="bgr24") for frame in clip.decode(video=0))


@cache
def load_clip(path: Path) -> list[Picture]:
    """A clip's first 4 s, at RATE."""
    frames = itertools.takewhile(lambda frame: frame.seconds < 4, read_video(path))
    return list({int(frame.seconds * RATE): frame.image for frame in frames}.values())


def with_person(room: Picture, clip: list[Picture], seconds: float) -> Iterator[Picture]:
    """A room whose right half is the middle of a clip, played forwards and backwards."""
    width, height = SIZE[0] // 2, SIZE[1]
    for number, frame in zip(range(round(seconds * RATE)), itertools.cycle(clip + clip[::-1])):
        scaled = cv2.resize(frame, None, None, *(height / len(frame),) * 2, cv2.INTER_AREA)
        left = (scaled.shape[1] - width) // 2
        yield noisy(np.hstack([room[:, :width], scaled[:, left : left + width]]), number / RATE)


def readings_of(video: Iterable[Picture], **settings: Any) -> list[Reading]:
    """The readings of a Perceiver with these settings, for a video at RATE."""
    perceiver = Perceiver(**settings)
    return [perceiver.process(image, number / RATE) for number, image in enumerate(video)]
