"""`mien analyze`: photos, videos and speech to a take, a table or an animation, at full speed."""

import glob
import logging
import os
import threading
from argparse import Namespace
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from avatar.analysis.readers import ReadingOrError, photo_results, video_results
from avatar.errors import MienError, UsageError
from avatar.files import OutputFile, check_input, claim_output
from avatar.reading_filters import mirrored, without_hands
from avatar.resources import DEFAULT_CHARACTER
from avatar.runtime.batch import find_images
from avatar.runtime.profiles import known_profile
from avatar.runtime.progress import progress_bar
from avatar.runtime.stopping import stopping_on_signals
from avatar.scene.options import tracking_of
from avatar.sources.source import is_photo, is_take, source_path
from avatar.takes.jsonl import read_lines
from avatar.takes.writer import FORMATS, TakeWriter
from avatar.urls import is_url

if TYPE_CHECKING:
    from avatar.takes.animation import AnimationWriter

log = logging.getLogger(__name__)

_ANIMATION = ".glb"


def run(options: Namespace) -> int:
    """Read every input. One that fails is reported, the rest are read, and the status is 1."""
    if url := next(filter(is_url, options.inputs), None):
        raise UsageError(f"{url}: analyze reads files; for a stream, use mien mirror --take")
    names = list(expand_inputs(options.inputs))
    paths = [source_path(name) for name in names]
    inputs = [*paths, options.avatar] if options.avatar else paths
    stop, suffixes = threading.Event(), [*FORMATS, _ANIMATION]
    with ExitStack() as stack:
        stack.enter_context(stopping_on_signals(stop))
        output = claim_output(options.output, suffixes, force=options.force, inputs=inputs)
        stack.enter_context(output)
        _check_options(options, output.path, paths)
        writer = _open_writer(output, options, paths, stack)
        bar = stack.enter_context(progress_bar(len(paths)))
        current, duration, hands = -1, None, tracking_of(options).hands
        for index, result, source in stack.enter_context(closing(_all_results(paths, options))):
            if index != current and not bar.disable:
                current, duration = index, _video_duration(paths[index])
                bar.set_description_str(paths[index].name, refresh=False)
            if isinstance(result, MienError):
                log.error("%s", result)
                output.failed = True
                continue
            reading = without_hands(result) if hands is False else result
            writer.write(mirrored(reading) if options.mirrored else reading, source or names[index])
            bar.update(index + (min(1, result.time / duration) if duration else 0) - bar.n)
            if stop.is_set():
                detail = "" if output.replaces else "; it holds what was read so far"
                raise MienError(f"{output.path}: interrupted{detail}")
    return int(output.failed)


def expand_inputs(names: Iterable[str]) -> Iterator[str]:
    """Each file's name: a folder stands for its photos or sounds, and a glob for its matches."""
    empty, found = [], False
    for name in names:
        # Windows' shells leave patterns to the program.
        is_pattern = glob.escape(name) != name and not os.path.lexists(name)
        matches = sorted(glob.glob(name, recursive=True)) if is_pattern else []  # noqa: PTH207
        for match in matches or [name]:
            if match == "demo" or not os.path.isdir(match):  # noqa: PTH112 (any text may come)
                found = True
                yield match
            elif "**" in name and matches:
                continue
            elif files := find_images(Path(match), or_sounds=True):
                found = True
                yield from map(str, files)
            else:
                empty.append(f"{match}: is a folder with no photos in it")
    if empty and not found:
        raise MienError(empty[0])
    for message in empty:
        log.warning("%s", message)


def _check_options(options: Namespace, output: Path, paths: Sequence[Path]) -> None:
    if options.avatar is not None and output.suffix.lower() != _ANIMATION:
        raise UsageError(f"--avatar needs an output that ends in {_ANIMATION}")
    if options.landmarks and output.suffix.lower() == _ANIMATION:
        raise UsageError(f"--landmarks needs an output that ends in {' or '.join(FORMATS)}")
    # A mistyped name is refused at once. Any other bad file is reported in its turn.
    for path in paths:
        if len(paths) == 1 or not os.path.lexists(path):
            check_input(path)
    if options.person is not None:
        known_profile(options.person)


def _open_writer(
    output: OutputFile, options: Namespace, paths: Sequence[Path], stack: ExitStack
) -> TakeWriter | AnimationWriter:
    if output.path.suffix.lower() != _ANIMATION:
        # A table's columns are fixed by its first row, and a later input may have sound.
        voice = not all(map(is_photo, paths[1:]))
        hands = bool(tracking_of(options).hands)
        return TakeWriter(output, landmarks=options.landmarks, hands=hands, voice=voice)
    # A take needs none of the libraries that load characters.
    from avatar.takes.animation import AnimationWriter

    return stack.enter_context(AnimationWriter(output, options.avatar or DEFAULT_CHARACTER))


def _all_results(
    paths: Sequence[Path], options: Namespace
) -> Generator[tuple[int, ReadingOrError, str | None]]:
    """Every result in order, with its input's index, and any source name that a take records."""
    for photos, group in groupby(range(len(paths)), lambda index: is_photo(paths[index])):
        indices = list(group)
        if photos:
            with closing(photo_results([paths[n] for n in indices], options)) as found:
                yield from ((*each, None) for each in zip(indices, found, strict=True))
            continue
        for index in indices:
            if is_take(paths[index]):
                yield from ((index, *each) for each in _take_results(paths[index]))
                continue
            with closing(video_results(paths[index], options)) as found:
                yield from ((index, each, None) for each in found)


def _take_results(path: Path) -> Generator[tuple[ReadingOrError, str | None]]:
    try:
        yield from read_lines(path)
    except MienError as error:
        yield error, None


def _video_duration(path: Path) -> float | None:
    if path.is_file() and not (is_photo(path) or is_take(path)):
        # Photos need no FFmpeg.
        from avatar.sources.video import container_duration, open_video

        with suppress(MienError), open_video(path) as container:
            return container_duration(container)
    return None
