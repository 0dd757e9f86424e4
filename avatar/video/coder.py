"""Pictures to a file or a live stream, with the bits spent on faces."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any, Final, Self

import av

from avatar.files import plan_output, replacing
from avatar.sources.urls import is_url
from avatar.video.carried import CarriedSound
from avatar.video.coding import Coding
from avatar.video.formats import FILES, choose_format
from avatar.video.planes import even, fitted, size_of, to_yuv, upright
from avatar.video.reel import Reel, shown
from avatar.video.regions import Focus
from avatar.worker import Worker
from perception.reading import Picture

log = logging.getLogger(__name__)

USUAL_RATE: Final = Fraction(30)


def plan_destination(
    name: str, coding: Coding, *, force: bool = False, inputs: Iterable[str | Path] = ()
) -> Path | str:
    """The file or the URL that the user called `name`, checked but not yet touched."""
    output = name if is_url(name) else plan_output(name, FILES, force=force, inputs=inputs)
    choose_format(output, coding)
    return output


class Coder:
    """Encodes on a thread of its own, inside a `with` block. Nothing opens before a picture comes.

    The video has the first picture's size, made even, and the sound of the file `sound`. `rate`
    is the usual frames a second. For a `live` caller, and to a URL, pictures are dropped when the
    output falls behind, and a file stays playable after a kill. An earlier file is replaced only
    if the block ends without an exception.
    """

    def __init__(
        self,
        output: Path | str,
        coding: Coding,
        *,
        sound: Path | None = None,
        live: bool = False,
        rate: Fraction = USUAL_RATE,
    ) -> None:
        self._output, self._rate = output, rate
        self._live = live or isinstance(output, str)
        self._form = choose_format(output, coding, live=live, rate=rate)
        self._sound = partial(CarriedSound, codec=self._form.sound, source=sound) if sound else None
        self._size: tuple[int, int] | None = None
        self._reel: Reel | None = None
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        name = shown(self._output)
        if isinstance(self._output, Path):
            self._output = self._stack.enter_context(replacing(self._output))
        self._worker = Worker(name, self._finish, live=self._live, room=15 if self._live else 2)
        self._stack.callback(self._worker.close)
        return self

    def __exit__(self, *failure: Any) -> None:
        self._stack.__exit__(*failure)
        if self._worker.dropped:
            log.warning("%d pictures were dropped: the output was too slow", self._worker.dropped)

    @property
    def bitrate(self) -> float:
        """After the block: the kilobits a second that the pictures took."""
        return self._reel.bits / self._reel.seconds / 1000 if self._reel else 0.0

    def write(
        self,
        picture: Picture,
        seconds: float,
        focus: Sequence[Focus] = (),
        decoded: av.VideoFrame | None = None,
    ) -> None:
        """Add a BGR picture, which the caller leaves unchanged, and where the faces are in it.

        `seconds` counts from the source's first picture. Given the frame that the whole picture
        was `decoded` from, its own pixels and colours are coded.
        """
        self._worker.submit(partial(self._encode, picture, seconds, focus, decoded))

    def _encode(
        self,
        picture: Picture,
        seconds: float,
        focus: Sequence[Focus],
        decoded: av.VideoFrame | None,
    ) -> None:
        self._size = self._size or even(size_of(picture))
        if decoded and even(size_of(picture)) == self._size:
            frame = upright(decoded, picture)
        else:
            picture, focus = fitted(picture, self._size, focus)
            frame = to_yuv(picture)
        self._reel = self._reel or Reel(self._output, self._form, frame, self._rate, self._sound)
        self._reel.put(frame, seconds, focus)

    def _finish(self) -> None:
        try:
            if self._reel:
                self._reel.finish()
        except Exception:
            # Without its index the file would not open, and the source is still there.
            if isinstance(self._output, Path) and not self._live:
                self._output.unlink()
            raise
