"""ROI encoding of a sequence of images, to a file or a live stream."""

import logging
import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Final, Self

import av
from av.container import OutputContainer

from avatar.concurrency import Worker
from avatar.files import OutputFile, claim_output
from avatar.sources.frame import Frame
from avatar.sources.sound import Sound
from avatar.urls import is_url
from avatar.video.audio import END, STEREO, MixedTrack
from avatar.video.formats import FILE_CONTAINERS, choose_format
from avatar.video.muxer import AudioTracks, Muxer, output_name
from avatar.video.passthrough import TrackPassthrough
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings
from avatar.video.soundtrack import Soundtrack, sound_advice
from avatar.video.yuv import even_size, letterbox, size_of, to_yuv, upright_yuv
from perception.reading import Picture

log = logging.getLogger(__name__)

DEFAULT_FRAME_RATE: Final = Fraction(30)


def claim_destination(
    name: str, settings: EncoderSettings, *, force: bool = False, inputs: Iterable[str | Path] = ()
) -> AbstractContextManager[OutputFile | str]:
    """The file or the URL that the user called `name`, validated but not yet touched."""
    if is_url(name):
        choose_format(name, settings)
        return nullcontext(name)
    with ExitStack() as undo:
        output = undo.enter_context(claim_output(name, FILE_CONTAINERS, force=force, inputs=inputs))
        choose_format(output.path, settings)
        undo.pop_all()
    return output


class VideoEncoder:
    """Encodes on its own thread, inside a `with` block. The output opens with the first image.

    The video has that image's size, rounded up to even, and the tracks of the file `audio`. With no
    such file and `record_sound`, it has what it is given to `hear`. `rate` is the nominal frame
    rate. If `live`, or to a URL, frames are dropped when the output falls behind, and a file stays
    playable after a kill.
    """

    def __init__(
        self,
        output: OutputFile | str,
        settings: EncoderSettings,
        *,
        audio: Path | None = None,
        record_sound: bool = False,
        live: bool = False,
        rate: Fraction = DEFAULT_FRAME_RATE,
    ) -> None:
        self._output, self._rate = output, rate
        self._live = live or isinstance(output, str)
        target = output if isinstance(output, str) else output.path
        self._format = choose_format(target, settings, live=live, rate=rate)
        self._audio: Callable[[OutputContainer], AudioTracks] | None = (
            partial(TrackPassthrough, codec=self._format.audio, source=audio) if audio else None
        )
        self._record_sound, self._settled = record_sound, audio is not None
        self._soundtrack = Soundtrack()
        self._track: MixedTrack | None = None
        self._size: tuple[int, int] | None = None
        self._muxer: Muxer | None = None

    def __enter__(self) -> Self:
        name, capacity = output_name(self._output), 15 if self._live else 2
        self._worker = Worker(name, self._finish, live=self._live, capacity=capacity, unit="frames")
        return self

    def __exit__(self, *_: object) -> None:
        if self._track:
            self._track.add(self._soundtrack.rest(), END)
        self._worker.close()

    @property
    def bitrate(self) -> float:
        """The video's kilobits per second, without the audio. Read it after the block."""
        return self._muxer.bits / self._muxer.seconds / 1000 if self._muxer else 0.0

    def hear(self, sounds: Sequence[Sound], seconds: float, *, has_sound: bool) -> None:
        """Take the sound of the next frame. The first frame's decides whether there is a track."""
        if not self._settled:
            self._settled = True
            if advice := sound_advice(wanted=self._record_sound, source=has_sound):
                log.warning("%s", advice)
            elif has_sound:
                self._track, self._soundtrack.since = MixedTrack(STEREO), -math.inf
                self._audio = partial(self._track.open, codec=self._format.audio)
        self._soundtrack.hear(sounds, seconds, seconds, live=False)

    def write(
        self,
        image: Picture,
        seconds: float,
        rois: Sequence[FaceRoi] = (),
        decoded: av.VideoFrame | None = None,
    ) -> None:
        """Add a BGR image, which the caller must leave unchanged, and the faces in it.

        `seconds` counts from the source's first frame. Given the frame that the whole image was
        `decoded` from, that is encoded instead, which keeps its samples and colour space.
        """
        if self._track:
            self._soundtrack.frame_time(seconds)
            self._track.add(self._soundtrack.due(seconds), self._soundtrack.ready)
        self._worker.submit(partial(self._encode, Frame(image, seconds, decoded=decoded), rois))

    def _encode(self, source: Frame, rois: Sequence[FaceRoi]) -> None:
        size = even_size(size_of(source.image))
        self._size = self._size or size
        if size == self._size:
            frame = upright_yuv(source)
        else:
            image, rois = letterbox(source.image, self._size, rois)
            frame = to_yuv(image)
        self._muxer = self._muxer or Muxer(
            self._output, self._format, frame, self._rate, self._audio, streaming=self._live
        )
        self._muxer.write(frame, source.seconds, rois)

    def _finish(self) -> None:
        if self._muxer:
            self._muxer.finish()
