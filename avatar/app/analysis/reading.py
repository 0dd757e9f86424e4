"""One input's readings."""

from argparse import Namespace
from collections.abc import Generator
from contextlib import closing
from pathlib import Path

from avatar.app.perceiving import Reader
from avatar.errors import MienError
from avatar.mailbox import Mailbox
from avatar.sources.opening import is_photo, is_take, read_file
from avatar.sources.pacing import Item
from perception.reading import Reading

Result = Reading | MienError
"""A fault is a value, since the inputs after it are still to be read."""


def results(path: Path, options: Namespace) -> Generator[Result]:
    """The file's readings; then its fault, if it could not be read to its end."""
    reader, still = Reader(options, still=is_photo(path)), is_photo(path)
    try:
        with closing(
            read_file(path) if still or is_take(path) else _ahead(read_file(path))
        ) as items:
            first = next(items)
            reader.prepare(first)
            yield reader.read(first)
            yield from () if still else map(reader.read, items)
    except MienError as error:
        yield error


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
