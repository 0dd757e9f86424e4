"""Readings from files, in order: a video with its decoding on a thread, and photos in a pool.

The pool's workers are processes, since much of a photo's time is spent holding the GIL.
"""

import logging
import multiprocessing
import os
import signal
import threading
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, suppress
from dataclasses import replace
from itertools import batched, chain, islice
from pathlib import Path

from msgspec import structs

from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.runtime.batch import file_error
from avatar.runtime.photo import PhotoReader, with_hands
from avatar.runtime.profiles import known_profile
from avatar.runtime.reader import FrameReader
from avatar.scene.options import tracking_of
from avatar.scene.schema import DEFAULT_TRACKING
from avatar.sources.frame import Frame, Item
from avatar.sources.photo import load_photo
from avatar.sources.sound import SoundUse
from avatar.sources.source import read_file
from perception.reading import Reading

ReadingOrError = Reading | MienError
"""An error is yielded, not raised, since the inputs after it are still to be read."""

PHOTOS_PER_WORKER = 64
"""The fewest that justify a worker, which takes about as long to start as these take to read."""

_MAX_WORKERS = 8
_BATCH_SIZE, _BATCHES_AHEAD = 8, 3
_RUN_LENGTH = 256
_worker_reader: list[Callable[[Path], ReadingOrError]] = []
"""In a worker process, its one reader."""


def video_results(path: Path, options: Namespace) -> Generator[ReadingOrError]:
    """The readings of a video or a sound file; then its error, if it breaks off."""
    reader = FrameReader(tracking_of(options))
    reader.lip_sync = options.lip_sync is not False
    use = SoundUse.HEAR if reader.lip_sync else SoundUse.IGNORE
    try:
        with closing(read_file(path, lambda: use)) as items:
            reader.prepare(first := next(items))
            if isinstance(first, Frame) and first.has_image:
                with closing(_prefetch(items)) as rest:
                    yield from map(reader.read, chain([first], rest))
            elif reader.lip_sync:
                yield from _in_runs(map(reader.read, chain([first], _in_runs(items))))
            else:
                yield MienError(f"{path}: holds only sound, which --no-lip-sync leaves out")
    except Exception as error:
        yield file_error(path, error)


def _in_runs[T](values: Iterator[T]) -> Generator[T]:
    """The same values, made many at a time. Short steps run a third faster from a warm cache."""
    while True:
        run: list[T] = []
        try:
            run.extend(islice(values, _RUN_LENGTH))
        finally:
            yield from run
        if not run:
            return


def _prefetch(items: Generator[Item]) -> Generator[Item]:
    """The same items, each decoded on another thread while the one before is processed."""
    queue: BoundedQueue[Item] = BoundedQueue(lossless=True)
    thread = queue.fill(items)
    try:
        while not queue.finished:
            if (item := queue.take()) is not None:
                yield item
    finally:
        queue.close()
        thread.join()


def photo_results(paths: Sequence[Path], options: Namespace) -> Generator[ReadingOrError]:
    """One result for each photo, even for one that kills the process that reads it."""
    read = _photo_reader(options)
    workers = min(os.process_cpu_count() or 1, _MAX_WORKERS, len(paths) // PHOTOS_PER_WORKER)
    if workers < 2:
        yield from map(read, paths)
        return
    done = 0
    while done < len(paths):
        for result in _read_in_pool(paths[done:], options, workers, _BATCH_SIZE):
            done += 1
            yield result
        # A decoder has crashed or run out of memory, and any photo in flight may be the cause.
        suspects = min(len(paths), done + (_BATCHES_AHEAD * workers + 1) * _BATCH_SIZE)
        while done < suspects:
            for result in _read_in_pool(paths[done:suspects], options, 1, 1):
                done += 1
                yield result
            if done < suspects:
                yield MienError(f"{paths[done]}: cannot be read: the process reading it stopped")
                done += 1


def _photo_reader(options: Namespace) -> Callable[[Path], ReadingOrError]:
    """A function that reads one photo, and keeps no state from one to the next."""
    tracking = tracking_of(options)
    profile = None if tracking.person is None else known_profile(tracking.person)
    faces_alone = structs.replace(tracking, hands=False)

    def result(path: Path) -> ReadingOrError:
        try:
            if tracking.tracker == DEFAULT_TRACKING.tracker:
                image = load_photo(path, apply_icc=False)
                (reader := PhotoReader()).update(image, tracking, profile, hands=False)
                reading = reader.reading(0.0)
            else:
                image = load_photo(path)
                reading = FrameReader(faces_alone).read(Frame(image, 0.0))
            return with_hands(reading, image) if tracking.hands else reading
        except Exception as error:
            return file_error(path, error)

    return result


def _read_in_pool(
    paths: Sequence[Path], options: Namespace, workers: int, batch_size: int
) -> Generator[ReadingOrError]:
    """The results in order, as far as they come before a worker dies."""
    # A forked process would inherit locks that other threads hold.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, _init_worker, (options,))
    pending: deque[Future[list[ReadingOrError]]] = deque()
    try:
        if workers == 1 and pool.submit(int).exception():
            raise MienError("a process for reading photos cannot be started")
        with suppress(BrokenProcessPool):
            for batch in batched(paths, batch_size, strict=False):
                pending.append(pool.submit(_read_batch, batch))
                # A lone worker is given one photo at a time, so that a crash has one cause.
                if workers == 1 or len(pending) > _BATCHES_AHEAD * workers:
                    yield from pending.popleft().result()
            while pending:
                yield from pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _init_worker(options: Namespace) -> None:
    _worker_reader.append(_photo_reader(options))
    # The command decides what Ctrl-C means, and if it is killed nothing may be left behind.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.getLogger("PIL").setLevel(logging.CRITICAL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read_batch(paths: Sequence[Path]) -> list[ReadingOrError]:
    return [_without_workings(_worker_reader[0](path)) for path in paths]


def _without_workings(result: ReadingOrError) -> ReadingOrError:
    """A tracker's overlay is not sent between processes."""
    if isinstance(result, MienError):
        return result
    return replace(result, faces=tuple(replace(face, workings=None) for face in result.faces))
