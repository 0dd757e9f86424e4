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
from dataclasses import replace
from pathlib import Path

from avatar.app.analysis.reading import Result, photo_reader
from avatar.errors import MienError

WORTH_A_WORKER = 64
"""Photos. A process takes about as long to start as this many take to read."""

_MOST_WORKERS = 8
_BATCH = 8
_readers: list[Callable[[Path], Result]] = []
"""In a worker, its one reader."""


def photo_results(paths: Sequence[Path], options: Namespace) -> Generator[Result]:
    """One result for each photo."""
    read = photo_reader(options)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, _MOST_WORKERS, len(paths) // WORTH_A_WORKER)
    if workers < 2:
        yield from map(read, paths)
        return
    # A forked process would inherit locks that other threads hold.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _start, (options,))
    waiting: deque[Future[list[Result]]] = deque()
    try:
        for start in range(0, len(paths), _BATCH):
            waiting.append(pool.submit(_read, paths[start : start + _BATCH]))
            if len(waiting) > 3 * workers:
                yield from waiting.popleft().result()
        while waiting:
            yield from waiting.popleft().result()
    except BrokenProcessPool as error:
        raise MienError("a process that was reading photos was stopped") from error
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


def _read(paths: Sequence[Path]) -> list[Result]:
    return [_portable(_readers[0](path)) for path in paths]


def _portable(result: Result) -> Result:
    if isinstance(result, MienError):
        return result
    return replace(result, faces=tuple(replace(face, workings=None) for face in result.faces))
