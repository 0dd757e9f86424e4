"""The one-way flow: source, reading, outputs, and only then the picture."""

import threading
from collections.abc import Callable, Generator, Iterable, Sequence
from typing import NamedTuple, Protocol

from avatar.behaviour.mirroring import mirrored
from avatar.sources.frame import Frame
from avatar.sources.pacing import Item
from perception.reading import Picture, Reading


class Output(Protocol):
    """Whatever wants every reading as soon as it is made. It must not wait."""

    def write(self, reading: Reading) -> None: ...


class Sight(NamedTuple):
    """A reading with the picture that it came from; a take has none."""

    reading: Reading
    picture: Picture | None


def sights(
    items: Iterable[Item],
    read: Callable[[Item], Reading],
    outputs: Sequence[Output],
    stop: threading.Event,
    *,
    mirror_outputs: bool = False,
) -> Generator[Sight]:
    """Read each item and hand it to the outputs, before giving it to whoever draws."""
    for item in items:
        reading = read(item)
        outgoing = mirrored(reading) if mirror_outputs else reading
        for output in outputs:
            output.write(outgoing)
        yield Sight(reading, item.picture if isinstance(item, Frame) else None)
        if stop.is_set():
            return
