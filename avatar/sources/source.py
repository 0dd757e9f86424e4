"""Opening what the user named as a source of frames.

Each kind of source imports its libraries when it is opened, so that none pays for another's.
"""

import os
import re
import threading
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Final, cast

from avatar.concurrency import log_drops
from avatar.errors import MienError, UsageError
from avatar.resources import ASSETS
from avatar.sources.devices import (
    DEFAULT_CAMERA,
    DEFAULT_MODE,
    CameraMode,
    find_camera,
    list_cameras,
)
from avatar.sources.frame import Frame, Item, paced, playback
from avatar.sources.live import live_frames
from avatar.sources.sound import ONLY_SOUND, SoundUse
from avatar.urls import is_url
from perception.reading import Picture

DEMO: Final = "demo"
DEMO_CLIP: Final = ASSETS / "demo.mp4"

_PHOTO_RATE = 30
# `talk.mp4` has a suffix, and `USB2.0` has none.
_SUFFIX = re.compile(r"\.(?![0-9]+$)[A-Za-z0-9]{1,5}$")


@dataclass(frozen=True)
class Source:
    """Frames or readings in time order. Whoever opens it closes `items`.

    `caption` says what kind of source it is, without any name that a recording should not show. A
    `live` source gives only its newest frame. A `still` one is a photo. A phone has its own
    way to `take_neutral`, and a `status` line for the operator, which any thread may ask for.
    """

    caption: str
    items: Generator[Item]
    live: bool = False
    still: bool = False
    take_neutral: Callable[[], None] | None = None
    status: Callable[[], str] | None = None


def source_path(wanted: str) -> Path:
    """The path that a source's name would have as a file."""
    return DEMO_CLIP if wanted == DEMO else Path(wanted)


def is_photo(path: Path) -> bool:
    """Whether it is a still image: by its suffix, or a HEIF by content, and not animated."""
    from avatar.sources.photo import SUFFIXES, is_animation, is_heif

    return (path.suffix.lower() in SUFFIXES or is_heif(path)) and not is_animation(path)


def is_take(path: Path) -> bool:
    """Whether it is a take, by its suffix."""
    return path.suffix.lower() == ".jsonl"


def read_file(path: Path, sound: Callable[[], SoundUse] | None = None) -> Generator[Item]:
    """The contents of a take, a video or a sound file; or a photo, repeated for one second."""
    if is_take(path):
        from avatar.takes.jsonl import read_take

        yield from read_take(path)
    elif is_photo(path):
        yield from islice(_repeat_photo(path), _PHOTO_RATE)
    else:
        from avatar.sources.video import read_video

        yield from read_video(path, sound)


def open_source(
    wanted: str,
    stop: threading.Event,
    *,
    real_time: bool = False,
    loop: bool = False,
    wait: bool = False,
    report_drops: bool = False,
    rotate: int = 0,
    mode: CameraMode | None = None,
    sound: Callable[[], SoundUse] | None = None,
    pace: Callable[[], float] | None = None,
    restamp: Callable[[], bool] | None = None,
    record_sound: bool | None = None,
) -> Source:
    """Open a camera by number or name, a URL, a file or the demo. Setting `stop` ends any wait.

    A file is read as fast as possible unless `real_time`, and once unless `loop`. A live source
    reconnects after faults once it has worked; with `wait` it also waits to start, and never ends.
    Images are rotated `rotate` degrees clockwise. `mode` is what a camera is asked for. With
    `report_drops`, closing a live source logs how many frames were never read.

    `sound` is asked at each frame, on any thread, what is wanted of the source's sound. Without it
    a source of sound alone is refused. `pace` times an outage's frames, as in `live_frames`, and
    `restamp` is as in `paced`. A command that needs a picture says in place of `sound` whether it
    will `record_sound`.
    """
    if not wanted.strip():
        raise UsageError("the source's name is empty")
    if rotate not in (0, 90, 180, 270):
        raise UsageError(f"a picture cannot be turned {rotate} degrees; choose 0, 90, 180 or 270")
    if record_sound is not None:
        sound = partial(SoundUse, SoundUse.HEAR if record_sound else SoundUse.IGNORE)
    if is_url(wanted):
        source = _open_stream(wanted, stop, wait, sound, pace)
    elif _is_file(wanted):
        source = _open_file(source_path(wanted), loop, sound)
    else:
        source = _open_camera(wanted, stop, wait, mode or DEFAULT_MODE, pace)
    if real_time and not source.live:
        source = replace(source, items=paced(source.items, stop, restamp=restamp))
    if record_sound is not None:
        source = replace(source, items=_requiring_pictures(source.items, wanted))
    if report_drops and source.live:
        source = replace(source, items=_reporting_drops(source.items, wanted))
    return replace(source, items=_rotated(source.items, rotate)) if rotate else source


def _is_file(wanted: str) -> bool:
    if wanted.isdecimal() or wanted == DEFAULT_CAMERA:
        return False
    # Unlike `Path.exists`, this accepts any text.
    return wanted == DEMO or (os.path.exists(wanted) and not Path(wanted).is_char_device())  # noqa: PTH110


def _open_file(path: Path, loop: bool, sound: Callable[[], SoundUse] | None) -> Source:
    still = not is_take(path) and is_photo(path)
    # A photo is repeated and not looped, so that it is decoded once.
    read = partial(read_file, path, sound)
    items = _repeat_photo(path) if loop and still else playback(read, loop=loop)
    kind = "Photo" if still else "Take" if is_take(path) else "Video"
    caption = "Demo: a rendered face" if path == DEMO_CLIP else kind
    return Source(caption, items, still=still)


def _repeat_photo(path: Path) -> Generator[Item]:
    from avatar.sources.photo import load_photo

    image = load_photo(path)
    yield from (Frame(image, n / _PHOTO_RATE) for n in count())


def _open_stream(
    url: str,
    stop: threading.Event,
    wait: bool,
    sound: Callable[[], SoundUse] | None,
    pace: Callable[[], float] | None,
) -> Source:
    from avatar.sources.stream import NetworkStream, StreamConnector

    stream = None if wait else NetworkStream(url, sound)
    if stream and not stream.live:
        return Source("Stream", stream.frames())
    connector = StreamConnector(url, stop, stream, sound)
    frames = live_frames(connector, stop, wait=wait, size=DEFAULT_MODE[:2], pace=pace)
    return Source("Stream", frames, live=True)


def _open_camera(
    wanted: str,
    stop: threading.Event,
    wait: bool,
    mode: CameraMode,
    pace: Callable[[], float] | None,
) -> Source:
    from avatar.sources.capture import CameraConnector

    if _SUFFIX.search(wanted) and not find_camera(wanted, list_cameras()):
        raise MienError(f"{wanted}: no such file")
    if min(mode) <= 0:
        raise UsageError(f"{mode}: a camera's size and rate must be above zero")
    frames = live_frames(CameraConnector(wanted, mode), stop, wait=wait, size=mode[:2], pace=pace)
    return Source("Camera", frames, live=True)


def _requiring_pictures(items: Generator[Item], name: str) -> Generator[Item]:
    with closing(items):
        for item in items:
            if isinstance(item, Frame) and not item.has_image:
                raise MienError(f"{name}: {ONLY_SOUND}")
            yield item


def _reporting_drops(items: Generator[Item], name: str) -> Generator[Item]:
    read = skipped = 0
    try:
        with closing(items):
            for item in items:
                # Frames lost while the outputs open, after the first frame, do not count.
                skipped += item.skipped if isinstance(item, Frame) and read > 1 else 0
                read += 1
                yield item
    finally:
        if skipped:
            log_drops(name, skipped, read + skipped, "they were not read in time")


def _rotated(items: Generator[Item], degrees: int) -> Generator[Item]:
    import cv2

    codes = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
    last: tuple[Picture, Picture] | None = None
    with closing(items):
        for item in items:
            if isinstance(item, Frame) and item.has_image:
                # A repeated photo is rotated only once.
                if last is None or item.image is not last[0]:
                    last = item.image, cast(Picture, cv2.rotate(item.image, codes[degrees]))
                item = item._replace(image=last[1], decoded=None)
            yield item
