"""`mien analyze`: photos and videos to a take or a table, as fast as they can be read."""

import logging
import threading
from argparse import Namespace
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from itertools import chain
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from avatar.app.people import known_profile
from avatar.app.perceiving import Reader
from avatar.app.stopping import stopping_on_signals
from avatar.behaviour.mirroring import mirrored
from avatar.errors import MienError
from avatar.files import check_input, plan_output
from avatar.sources.opening import file_of, is_photo, is_take, read_file
from avatar.sources.video import open_video, stated_length
from avatar.takes.writer import FORMATS, TakeWriter
from perception.reading import Reading

log = logging.getLogger(__name__)

_BAR = "{l_bar}{bar}| {elapsed}<{remaining}"


def run(options: Namespace) -> int:
    """Read every input. One that fails is reported, the rest are read, and the status is 1."""
    paths = [file_of(name) for name in options.inputs]
    output = plan_output(options.output, FORMATS, force=options.force, inputs=paths)
    for path in paths:
        check_input(path)
    if options.person is not None:
        known_profile(options.person)

    stop, writer, failed = threading.Event(), None, False
    with ExitStack() as stack:
        stack.enter_context(stopping_on_signals(stop))
        stack.enter_context(logging_redirect_tqdm())
        bar = stack.enter_context(
            tqdm(total=len(paths), bar_format=_BAR, disable=None, leave=False)
        )
        for done, (name, path) in enumerate(zip(options.inputs, paths, strict=True)):
            bar.set_description_str(path.name, refresh=False)
            length = None if bar.disable else _length(path)
            for reading in _readings(path, options):
                if reading is None:
                    failed = True
                    continue
                # Opened late, so that a bad input leaves no empty file and replaces no good one.
                writer = writer or stack.enter_context(
                    closing(TakeWriter(output, landmarks=options.landmarks))
                )
                writer.write(mirrored(reading) if options.mirrored else reading, name)
                bar.update(done + (min(1, reading.time / length) if length else 0) - bar.n)
                if stop.is_set():
                    raise MienError(f"{output}: interrupted; it holds what was read so far")
    if not failed:
        log.info("saved %s", output.resolve())
    return int(failed)


def _readings(path: Path, options: Namespace) -> Generator[Reading | None]:
    """The file's readings; then None, with the fault logged, if it could not be read to its end."""
    reader = Reader(options, still=is_photo(path))
    try:
        with closing(read_file(path)) as items:
            first = next(items)
            reader.prepare(first)
            yield from map(reader.read, [first] if is_photo(path) else chain([first], items))
    except MienError as error:
        log.error("%s", error)
        yield None


def _length(path: Path) -> float | None:
    if path.is_file() and not (is_photo(path) or is_take(path)):
        with suppress(MienError), open_video(path) as container:
            return stated_length(container)
    return None
