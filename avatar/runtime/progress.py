"""Progress bars, which appear only on a terminal and leave nothing behind."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NoReturn

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

_PERCENT_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"

# The default lock is one that processes share, and so starts a resource tracker process.
tqdm.set_lock(threading.RLock())


@contextmanager
def progress_bar(total: float | None) -> Iterator[tqdm[NoReturn]]:
    """A bar for the caller to move towards `total`. With no total it is not shown."""
    hidden = None if total else True
    with (
        logging_redirect_tqdm(),
        tqdm(total=total, bar_format=_PERCENT_FORMAT, disable=hidden, leave=False) as bar,
    ):
        yield bar


@contextmanager
def progress_counter[Item](
    items: Iterable[Item], unit: str, total: int | None = None
) -> Iterator[Iterable[Item]]:
    """The items, with a bar that counts them in `unit` as they are taken."""
    with (
        logging_redirect_tqdm(),
        tqdm(items, total=total, unit=f" {unit}", disable=None, leave=False) as bar,
    ):
        yield bar
