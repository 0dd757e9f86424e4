"""One input's readings."""

from argparse import Namespace
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import chain
from pathlib import Path

from avatar.app.batch import fault_of
from avatar.app.people import known_profile
from avatar.app.perceiving import Reader
from avatar.app.scene.tracking import USUAL, tracking_of
from avatar.app.stills import Still
from avatar.errors import MienError
from avatar.mailbox import Mailbox
from avatar.sources.frame import Frame
from avatar.sources.opening import read_file
from avatar.sources.pacing import Item
from avatar.sources.photo import load_photo
from perception.reading import Reading

Result = Reading | MienError
"""A fault is a value, since the inputs after it are still to be read."""


def timed_results(path: Path, options: Namespace) -> Generator[Result]:
    """A video's readings; then its fault, if it could not be read to its end."""
    reader = Reader(tracking_of(options))
    try:
        with closing(_ahead(read_file(path))) as items:
            first = next(items)
            reader.prepare(first)
            yield from map(reader.read, chain([first], items))
    except Exception as error:
        yield fault_of(path, error)


def photo_reader(options: Namespace) -> Callable[[Path], Result]:
    """What reads each photo, as if there were no other."""
    tracking = tracking_of(options)
    profile = None if tracking.person is None else known_profile(tracking.person)

    def result(path: Path) -> Result:
        try:
            if tracking.tracker != USUAL.tracker:
                return Reader(tracking).read(Frame(load_photo(path), 0.0))
            (still := Still()).look(load_photo(path, shown=False), tracking, profile)
            return still.reading(0.0)
        except Exception as error:
            return fault_of(path, error)

    return result


def _ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items, decoded on another core while the one before is read."""
    mailbox: Mailbox[Item] = Mailbox(lossless=True)
    thread = mailbox.fill(items)
    try:
        while not mailbox.finished:
            if (item := mailbox.take()) is not None:
                yield item
    finally:
        mailbox.close()
        thread.join()
