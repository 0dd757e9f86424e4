"""From what the user typed to a source of frames."""

import os
import threading
from collections.abc import Generator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Final

from avatar.errors import MienError, UsageError
from avatar.mailbox import newest
from avatar.resources import ASSETS
from avatar.sources import photo
from avatar.sources.camera import CameraMode, find_camera, list_cameras, open_camera
from avatar.sources.frame import Frame
from avatar.sources.pacing import Item, paced, played
from avatar.sources.stream import Stream, is_url
from avatar.sources.video import read_video
from avatar.takes.reader import read_take

DEMO: Final = "demo"
DEMO_CLIP: Final = ASSETS / "demo.mp4"

_PHOTO_RATE = 30


@dataclass(frozen=True)
class Source:
    """Frames or readings in order of time. Whoever opens it closes `items`.

    `caption` says what kind it is, and gives no name that a recording should not show. A `live`
    source gives only its newest frame. A `still` one is a photo.
    """

    caption: str
    items: Generator[Item]
    live: bool = False
    still: bool = False


def file_of(wanted: str) -> Path:
    """The file that a source's name stands for, should it be a file."""
    return DEMO_CLIP if wanted == DEMO else Path(wanted)


def is_photo(path: Path) -> bool:
    """Whether the name is a photo's."""
    return path.suffix.lower() in photo.SUFFIXES


def is_take(path: Path) -> bool:
    """Whether the name is a take's."""
    return path.suffix.lower() == ".jsonl"


def read_file(path: Path) -> Generator[Item]:
    """All that a take or a video holds; or a photo, over and over for a second."""
    if is_take(path):
        yield from read_take(path)
    elif is_photo(path):
        picture = photo.load_photo(path)
        yield from (Frame(picture, n / _PHOTO_RATE) for n in range(_PHOTO_RATE))
    else:
        yield from read_video(path)


def open_source(
    wanted: str,
    stop: threading.Event,
    *,
    real_time: bool = False,
    loop: bool = False,
    patient: bool = False,
    rotate: int = 0,
    mode: CameraMode | None = None,
) -> Source:
    """Open a camera's number or name, a URL, a file or the demo. Setting `stop` ends any wait.

    A file comes as fast as it is read unless `real_time`, and once unless `loop`.
    """
    if not wanted.strip():
        raise UsageError("the source's name is empty")
    if is_url(wanted):
        return _open_stream(wanted, stop, real_time)
    path = file_of(wanted)
    is_file = os.path.exists(path) and not path.is_char_device()  # noqa: PTH110 (any text may come)
    if wanted.isdecimal() or not (is_file or wanted == DEMO):
        return _open_camera(wanted, stop)
    # A photo is held and not looped, so that it is decoded once.
    items = _held(path) if loop and is_photo(path) else played(partial(read_file, path), loop=loop)
    return Source(_caption(path), paced(items, stop) if real_time else items, still=is_photo(path))


def _caption(path: Path) -> str:
    if path == DEMO_CLIP:
        return "Demo: a rendered face"
    return "Photo" if is_photo(path) else "Take" if is_take(path) else "Video"


def _held(path: Path) -> Generator[Item]:
    frame = Frame(photo.load_photo(path), 0.0)
    while True:
        yield frame
        frame = frame._replace(seconds=frame.seconds + 1 / _PHOTO_RATE)


def _open_stream(url: str, stop: threading.Event, real_time: bool) -> Source:
    stream = Stream(url)
    items: Generator[Item] = stream.frames()
    if stream.in_bursts if stream.live else real_time:
        items = paced(items, stop)
    return Source("Stream", newest(items, stop) if stream.live else items, live=stream.live)


def _open_camera(wanted: str, stop: threading.Event) -> Source:
    cameras = list_cameras()
    if camera := find_camera(wanted, cameras):
        return Source("Camera", newest(open_camera(camera), stop), live=True)
    present = f"found {', '.join(map(str, cameras))}" if cameras else "no camera was found"
    if wanted.isdecimal():
        raise MienError(f"camera {wanted}: no such camera; {present}")
    if Path(wanted).suffix:
        raise MienError(f"{wanted}: no such file")
    raise MienError(f"{wanted}: no such file or camera; {present}")
