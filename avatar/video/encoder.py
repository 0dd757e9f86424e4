"""Pictures to a file or a live stream, with the bits spent on faces."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Final, Self

import av

from avatar.concurrency import Worker
from avatar.files import OutputFile, claim_output
from avatar.urls import is_url
from avatar.video.formats import FILE_CONTAINERS, choose_format
from avatar.video.muxer import Muxer, output_name
from avatar.video.passthrough import TrackPassthrough
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings
from avatar.video.yuv import even, letterbox, size_of, to_yuv, upright
from perception.reading import Picture

DEFAULT_FRAME_RATE: Final = Fraction(30)


def claim_destination(
    name: str, coding: EncoderSettings, *, force: bool = False, inputs: Iterable[str | Path] = ()
) -> AbstractContextManager[OutputFile | str]:
    """The file or the URL that the user called `name`, checked but not yet touched."""
    if is_url(name):
        choose_format(name, coding)
        return nullcontext(name)
    with ExitStack() as undo:
        output = undo.enter_context(claim_output(name, FILE_CONTAINERS, force=force, inputs=inputs))
        choose_format(output.path, coding)
        undo.pop_all()
    return output


class VideoEncoder:
    """Encodes on a thread of its own, inside a `with` block. Nothing opens before a picture comes.

    The video has the first picture's size, made even, and the sound of the file `sound`. `rate`
    is the usual frames a second. For a `live` caller, and to a URL, pictures are dropped when the
    output falls behind, and a file stays playable after a kill.
    """

    def __init__(
        self,
        output: OutputFile | str,
        coding: EncoderSettings,
        *,
        audio: Path | None = None,
        live: bool = False,
        rate: Fraction = DEFAULT_FRAME_RATE,
    ) -> None:
        self._output, self._rate = output, rate
        self._live = live or isinstance(output, str)
        target = output if isinstance(output, str) else output.path
        self._form = choose_format(target, coding, live=live, rate=rate)
        self._sound = (
            partial(TrackPassthrough, codec=self._form.audio, source=audio) if audio else None
        )
        self._size: tuple[int, int] | None = None
        self._reel: Muxer | None = None

    def __enter__(self) -> Self:
        name, capacity = output_name(self._output), 15 if self._live else 2
        self._worker = Worker(name, self._finish, live=self._live, capacity=capacity, unit="frames")
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    @property
    def bitrate(self) -> float:
        """After the block: the kilobits a second that the pictures took."""
        return self._reel.bits / self._reel.seconds / 1000 if self._reel else 0.0

    def write(
        self,
        picture: Picture,
        seconds: float,
        focus: Sequence[FaceRoi] = (),
        decoded: av.VideoFrame | None = None,
    ) -> None:
        """Add a BGR picture, which the caller leaves unchanged, and where the faces are in it.

        `seconds` unit from the source's first picture. Given the frame that the whole picture
        was `decoded` from, its own pixels and colours are coded.
        """
        self._worker.submit(partial(self._encode, picture, seconds, focus, decoded))

    def _encode(
        self,
        picture: Picture,
        seconds: float,
        focus: Sequence[FaceRoi],
        decoded: av.VideoFrame | None,
    ) -> None:
        self._size = self._size or even(size_of(picture))
        if decoded and even(size_of(picture)) == self._size:
            frame = upright(decoded, picture)
        else:
            picture, focus = letterbox(picture, self._size, focus)
            frame = to_yuv(picture)
        self._reel = self._reel or Muxer(
            self._output, self._form, frame, self._rate, self._sound, streaming=self._live
        )
        self._reel.put(frame, seconds, focus)

    def _finish(self) -> None:
        if self._reel:
            self._reel.finish()
