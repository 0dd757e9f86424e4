"""Pictures to a file or a live stream, with the bits spent on faces."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Self

from avatar.files import plan_output
from avatar.sources.stream import is_url
from avatar.video.carried import CarriedSound
from avatar.video.coding import Coding
from avatar.video.formats import FILES, choose_format
from avatar.video.planes import even, fitted, to_yuv
from avatar.video.reel import Reel
from avatar.video.regions import Focus
from avatar.video.worker import Worker
from perception.reading import Picture


def plan_destination(
    name: str, coding: Coding, *, force: bool = False, inputs: Iterable[str | Path] = ()
) -> Path | str:
    """The file or the URL that the user called `name`, checked but not yet touched."""
    output = name if is_url(name) else plan_output(name, FILES, force=force, inputs=inputs)
    choose_format(output, coding)
    return output


class Coder:
    """Encodes on a thread of its own. Use it in a `with` block."""

    def __init__(
        self, output: Path | str, coding: Coding, *, sound: Path | None = None, live: bool = False
    ) -> None:
        self._output, self._coding, self._sound = output, coding, sound
        self._form = choose_format(output, coding, live=isinstance(output, str))
        self._reel: Reel | None = None
        self._worker = Worker(output, self._finish, live=live, room=4)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()

    def write(self, picture: Picture, seconds: float, focus: Sequence[Focus] = ()) -> None:
        """Add a BGR picture, which the caller leaves unchanged."""
        self._worker.submit(partial(self._encode, picture, seconds, focus))

    def _encode(self, picture: Picture, seconds: float, focus: Sequence[Focus]) -> None:
        if not self._reel:
            self._size = even((picture.shape[1], picture.shape[0]))
        picture, focus = fitted(picture, self._size, focus)
        frame = to_yuv(picture)
        sound = self._sound and partial(CarriedSound, codec=self._form.sound, source=self._sound)
        self._reel = self._reel or Reel(
            self._output,
            self._form,
            frame,
            Fraction(30),
            preferential=not self._coding.uniform,
            sound=sound,
        )
        self._reel.put(frame, seconds, focus)

    def _finish(self) -> None:
        if self._reel:
            self._reel.finish()
