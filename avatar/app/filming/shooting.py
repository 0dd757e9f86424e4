"""From a source's frames to the camera man's picture."""

from collections.abc import Callable, Iterable, Iterator
from typing import Final, NamedTuple

from avatar.cameraman.camera import Size, largest_crop
from avatar.cameraman.framing import CameraMan
from avatar.cameraman.timing import ClockSync, clock
from avatar.sources.frame import Frame
from avatar.video.roi import FaceRoi
from avatar.video.yuv import letterbox
from perception.reading import Picture, Reading

_LARGEST: Final = 1080
# Of a panorama. Encoders take no side much longer.
_LONGEST: Final = 8192


class Shot(NamedTuple):
    """A framed picture, its time in the source, and the faces in it."""

    picture: Picture
    seconds: float
    focus: list[FaceRoi]


def usual_size(source: Size, aspect: float | None) -> Size:
    """As many pixels as the source has for that shape, up to 1080p."""
    shape = largest_crop(source, (round(aspect * 10_000), 10_000) if aspect else source)
    scale = min(source[1], _LARGEST / min(shape), _LONGEST / max(shape))
    width, height = (max(2, round(side * scale / 2) * 2) for side in shape)
    return width, height


def shots(
    frames: Iterable[Frame], read: Callable[[Frame], Reading], man: CameraMan, *, live: bool
) -> Iterator[Shot]:
    """A `live` camera man is ticked by another thread. Any other goes by the frames' times."""
    arrivals = ClockSync()
    for frame in frames:
        # A camera may come back from an unplugging in another mode.
        frame = frame._replace(image=letterbox(frame.image, man.source)[0])
        seconds = (
            arrivals.synchronise(frame.seconds, frame.arrived or clock()) if live else frame.seconds
        )
        if not live:
            man.advance_to(seconds)
        reading = read(frame)
        if not frame.fault:
            man.update(reading, seconds)
        cut = man.crop_at(seconds)
        focus = [FaceRoi.from_face(face).cropped(cut.box, man.output) for face in reading.faces]
        yield Shot(cut.apply(frame.image), frame.seconds, focus)
