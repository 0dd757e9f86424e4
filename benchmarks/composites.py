"""Films of portraits on a wall, through cameras and in rooms that make them seem to live."""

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
from workshop.london import london_subjects

# MERGED from benchmarks.rooms:
# Rooms with people in them, made of photos of held-out sitters.

ROOM_SIZE = (1280, 720)


class PlacedFace(NamedTuple):
    """The `who`th sitter, with the centre and width of their face in pixels."""

    who: int
    x: float
    y: float
    width: float
    smiling: bool = False


@cache
def _bust(who, smiling):
    photo = [each for each in london_subjects() if each.held_out][who].photo(smiling=smiling)
    x, y, width, height = read_photo(photo)[0].box
    mask = np.zeros(photo.shape[:2], np.uint8)
    head = (x + width / 2, y + 0.35 * height), (1.35 * width, 1.6 * height), 0
    chest = (x + width / 2, y + 1.9 * height), (2.2 * width, 1.9 * height), 0
    for part in (head, chest):
        cv2.ellipse(mask, part, 255, -1)
    return np.dstack([photo, mask]), np.array([x + width / 2, y + height / 2]), width


@cache
def _scaled(who, smiling, wanted):
    bust, centre, width = _bust(who, smiling)
    zoom = wanted / width
    return cv2.resize(bust, None, None, zoom, zoom, cv2.INTER_AREA), centre * zoom


def room(*people, size=ROOM_SIZE):
    """The picture, with larger faces in front."""
    picture = np.full((size[1], size[0], 3), (120, 130, 140), np.uint8)
    for who, x, y, width, smiling in sorted(people, key=lambda each: each.width):
        bust, centre = _scaled(who, smiling, width)
        left, top = np.round((x, y) - centre).astype(int)
        bust = bust[max(0, -top) :, max(0, -left) :]
        under = picture[max(0, top) :, max(0, left) :][: bust.shape[0], : bust.shape[1]]
        bust = bust[: under.shape[0], : under.shape[1]]
        np.copyto(under, bust[..., :3], where=bust[..., 3:] > 128)
    return picture


def matching_face(reading, person):
    """The face that stands where this person does, if there is one."""
    for face in reading.faces:
        x, y, width, height = face.box
        apart = abs(complex(x + width / 2 - person.x, y + height / 2 - person.y))
        if apart < 0.3 * person.width and 0.8 < width / person.width < 1.25:
            return face
    return None


SIZE: Final = (640, 360)
RATE: Final = 15

Effect = Callable[[Picture, float], Picture]
"""What becomes of a picture at a time in seconds."""


@cache
def _furnished() -> Picture:
    rng, picture = np.random.default_rng(0), room(size=SIZE)
    for _ in range(40):
        corner = rng.uniform((0, 0), SIZE)
        other = corner + rng.normal(0, 50, 2)
        colour = (rng.uniform(60, 200) + rng.normal(0, 10, 3)).tolist()
        cv2.rectangle(picture, corner.astype(int).tolist(), other.astype(int).tolist(), colour, -1)
    return picture


def poster_wall(*portraits: PlacedFace) -> Picture:
    """A furnished room with these sitters' photos in it."""
    people = room(*portraits, size=SIZE)
    return np.where((people == room(size=SIZE)).all(axis=2, keepdims=True), _furnished(), people)


@cache
def _grain(level: float) -> np.ndarray:
    return np.random.default_rng(1).normal(0, level, (7, SIZE[1], SIZE[0], 3)).astype(np.int8)


def noisy(picture: Picture, seconds: float, level: float = 3) -> Picture:
    return cv2.add(picture, _grain(level)[round(seconds * 30) % 7], dtype=cv2.CV_8U)


def dim(picture: Picture, seconds: float) -> Picture:
    return noisy(picture // 4, seconds, 5)


def flickering(picture: Picture, seconds: float) -> Picture:
    """Mains flicker's rolling bands, under an exposure that hunts."""
    bands = 1 + 0.15 * np.sin(np.arange(SIZE[1]) / 12 + 37 * seconds)
    gain = bands * (1 + 0.35 * np.sin(2 * seconds))
    return (picture * gain[:, None, None].astype(np.float32)).clip(0, 255).astype(np.uint8)


def refocusing(picture: Picture, seconds: float) -> Picture:
    return cv2.GaussianBlur(picture, (0, 0), 1 + 0.8 * np.sin(2 * seconds))


def shifted(picture: Picture, x: float, y: float, degrees: float = 0) -> Picture:
    move = cv2.getRotationMatrix2D((SIZE[0] / 2, SIZE[1] / 2), degrees, 1)
    move[:, 2] += x, y
    return cv2.warpAffine(picture, move, SIZE, borderMode=cv2.BORDER_REPLICATE)


def shaking(picture: Picture, seconds: float) -> Picture:
    return shifted(picture, *np.random.default_rng(round(seconds * 30)).normal(0, (2, 2, 0.3)))


def panning(picture: Picture, seconds: float) -> Picture:
    return shifted(picture, 70 * np.sin(seconds), 10 * np.sin(0.7 * seconds))


def shadowed(picture: Picture, seconds: float) -> Picture:
    """A shadow with a fairly sharp, slanting edge crosses every 3 s."""
    x, y = np.meshgrid(*(np.arange(side, dtype=np.float32) for side in SIZE))
    inside = 90 - np.abs(x + 0.3 * y - (seconds % 3 * 300 - 100))
    return (picture * (1 - 0.5 * np.clip(inside / 12, 0, 1))[..., None]).astype(np.uint8)


def crossed(picture: Picture, seconds: float) -> Picture:
    """Someone crosses every 4 s, with the back of their head to the camera."""
    picture, x = picture.copy(), round(seconds % 4 * 220 - 120)
    cv2.ellipse(picture, ((x, 330), (190, 300), 0), (120, 70, 50), -1)
    cv2.ellipse(picture, ((x, 140), (85, 115), 0), (70, 95, 130), -1)
    return picture


def still_video(
    picture: Picture, seconds: float, effect: Effect | None = None
) -> Iterator[Picture]:
    """One picture through a camera with some noise."""
    for at in np.arange(0, seconds, 1 / RATE).tolist():
        yield noisy(effect(picture, at) if effect else picture, at)


def compressed(pictures: Iterable[Picture], crf: int = 30) -> Iterator[Picture]:
    """After H.264, with a key frame every 2 s."""
    with av.open(file := io.BytesIO(), "w", "matroska") as clip:
        options = {"preset": "veryfast", "crf": str(crf), "g": str(2 * RATE), "threads": "1"}
        stream = clip.add_stream("libx264", RATE, options, width=SIZE[0], height=SIZE[1])
        for picture in pictures:
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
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


def readings_of(film: Iterable[Picture], **settings: Any) -> list[Reading]:
    """What a Perceiver with these settings makes of a film."""
    perceiver = Perceiver(**settings)
    return [perceiver.process(picture, number / RATE) for number, picture in enumerate(film)]
