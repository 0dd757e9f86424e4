"""Many photos, read on every core and given back in order.

The workers are processes, since much of a photo's time is Python's own.
"""

import logging
import multiprocessing
import os
import signal
import threading
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from dataclasses import replace
from itertools import batched, chain
from pathlib import Path

from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.runtime.batch import file_error
from avatar.runtime.photo import PhotoReader
from avatar.runtime.profiles import known_profile
from avatar.runtime.reader import FrameReader
from avatar.scene.options import tracking_of
from avatar.scene.schema import DEFAULT_TRACKING
from avatar.sources.frame import Frame, Item
from avatar.sources.photo import load_photo
from avatar.sources.source import read_file
from perception.reading import Reading

# MERGED from avatar.app.analysis.reading:
# One input's readings.

ReadingOrError = Reading | MienError
"""A fault is a value, since the inputs after it are still to be read."""


def video_results(path: Path, options: Namespace) -> Generator[ReadingOrError]:
    """A video's readings; then its fault, if it could not be read to its end."""
    reader = FrameReader(tracking_of(options))
    try:
        with closing(_ahead(read_file(path))) as items:
            first = next(items)
            reader.prepare(first)
            yield from map(reader.read, chain([first], items))
    except Exception as error:
        yield file_error(path, error)


def photo_reader(options: Namespace) -> Callable[[Path], ReadingOrError]:
    """What reads each photo, as if there were no other."""
    tracking = tracking_of(options)
    profile = None if tracking.person is None else known_profile(tracking.person)

    def result(path: Path) -> ReadingOrError:
        try:
            if tracking.tracker != DEFAULT_TRACKING.tracker:
                return FrameReader(tracking).read(Frame(load_photo(path), 0.0))
            (still := PhotoReader()).update(load_photo(path, apply_icc=False), tracking, profile)
            return still.reading(0.0)
        except Exception as error:
            return file_error(path, error)

    return result


def _ahead(items: Generator[Item]) -> Generator[Item]:
    """The same items, decoded on another core while the one before is read."""
    mailbox: BoundedQueue[Item] = BoundedQueue(lossless=True)
    thread = mailbox.fill(items)
    try:
        while not mailbox.finished:
            if (item := mailbox.take()) is not None:
                yield item
    finally:
        mailbox.close()
        thread.join()


PHOTOS_PER_WORKER = 64
"""Photos. A process takes about as long to start as this many take to read."""

_MOST_WORKERS = 8
_BATCH, _AHEAD = 8, 3
_readers: list[Callable[[Path], ReadingOrError]] = []
"""In a worker, its one reader."""


def photo_results(paths: Sequence[Path], options: Namespace) -> Generator[ReadingOrError]:
    """One result for each photo."""
    read = photo_reader(options)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, _MOST_WORKERS, len(paths) // PHOTOS_PER_WORKER)
    if workers < 2:
        yield from map(read, paths)
        return
    done = 0
    while done < len(paths):
        for result in _until_broken(paths[done:], options, workers, _BATCH):
            done += 1
            yield result
        # A decoder has crashed or run out of memory, and any photo under way may be the cause.
        suspects = min(len(paths), done + (_AHEAD * workers + 1) * _BATCH)
        while done < suspects:
            for result in _until_broken(paths[done:suspects], options, 1, 1):
                done += 1
                yield result
            if done < suspects:
                yield MienError(f"{paths[done]}: cannot be read: the process reading it stopped")
                done += 1


def _until_broken(
    paths: Sequence[Path], options: Namespace, workers: int, batch: int
) -> Generator[ReadingOrError]:
    """The results in order, as far as they come before a worker dies."""
    # A forked process would inherit locks that other threads hold.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (options,))
    waiting: deque[Future[list[ReadingOrError]]] = deque()
    try:
        if workers == 1 and pool.submit(int).exception():
            raise MienError("a process for reading photos cannot be started")
        with suppress(BrokenProcessPool):
            for some in batched(paths, batch, strict=False):
                waiting.append(pool.submit(_read, some))
                # A lone worker is given one photo at a time, so that its end has one cause.
                if workers == 1 or len(waiting) > _AHEAD * workers:
                    yield from waiting.popleft().result()
            while waiting:
                yield from waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _start(options: Namespace) -> None:
    _readers.append(photo_reader(options))
    # The command decides what Ctrl-C means, and if it is killed nothing may be left behind.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("PIL").setLevel(logging.CRITICAL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read(paths: Sequence[Path]) -> list[ReadingOrError]:
    return [_portable(_readers[0](path)) for path in paths]


def _portable(result: ReadingOrError) -> ReadingOrError:
    if isinstance(result, MienError):
        return result
    return replace(result, faces=tuple(replace(face, workings=None) for face in result.faces))
