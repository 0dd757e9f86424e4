"""`mien cameraman`: keep the faces framed, by cropping or with a PTZ camera.

The controller, the tracker and the window have a thread each, so a stalled source or a held
window cannot leave a camera moving.
"""

import logging
import threading
from argparse import Namespace
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from typing import cast

from avatar.app.filming.shooting import Shot, shots, usual_size
from avatar.app.options.coding import coding_of
from avatar.app.threads import posted
from avatar.cameraman.camera import DigitalPtz, Size, SteerableCamera
from avatar.cameraman.framing import CameraMan
from avatar.cameraman.motors import check_motors, open_ptz
from avatar.cameraman.style import MAX_CROP_ZOOM, FramingStyle
from avatar.cameraman.timing import control_loop
from avatar.concurrency import BoundedQueue
from avatar.errors import MienError, UsageError
from avatar.files import OutputFile
from avatar.runtime.progress import with_progress
from avatar.runtime.reader import FrameReader
from avatar.runtime.stopping import stopping_on_signals
from avatar.scene.schema import Tracking
from avatar.sources.frame import Frame
from avatar.sources.source import Source, is_take, open_source, source_path
from avatar.video.encoder import DEFAULT_FRAME_RATE, VideoEncoder, claim_destination
from avatar.video.transcoder import nominal_frame_rate
from avatar.video.webcam import VirtualWebcam
from avatar.video.yuv import size_of

log = logging.getLogger(__name__)

Write = Callable[[Shot], None]


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it."""
    stop = threading.Event()
    with stopping_on_signals(stop), ExitStack() as stack:
        output = _claim(options, stack)
        unwatched = isinstance(output, OutputFile) and not (options.ptz or options.webcam)
        source = open_source(
            options.source,
            stop,
            real_time=not unwatched,
            loop=_loops(options),
            report_drops=output is not None,
        )
        frames = cast(Iterator[Frame], stack.enter_context(closing(source.items)))
        if (first := next(frames, None)) is None:
            raise MienError("interrupted")
        converting = unwatched and not source.live
        size = options.size or usual_size(size_of(first.image), options.aspect)
        # The tracker's own smoothing would be delay, inside a loop that is tuned to have none.
        reader = FrameReader(Tracking(options.tracker, faces=options.faces, smoothing=0))
        reader.prepare(first)
        writers = _open_outputs(options, output, source, size, stack)

        camera: SteerableCamera = DigitalPtz(
            size_of(first.image), size, options.max_zoom or MAX_CROP_ZOOM
        )
        if options.ptz:
            camera = open_ptz(
                options, frames if source.live else None, stop, stack, options.max_zoom
            )
        show = _wait if converting else _open_preview(options, size, stop, stack)
        style = FramingStyle(*(getattr(options, name) for name in FramingStyle._fields))
        man = CameraMan(camera, size, size_of(first.image), style)
        if live := source.live or bool(options.ptz):
            stack.enter_context(control_loop(man.controller.tick, stop))
        # A camera's first frame has grown old while the rest was made ready.
        taken = shots(
            frames if source.live else chain([first], frames), reader.read, man, live=live
        )
        if converting:
            taken = iter(stack.enter_context(with_progress(taken, "frames")))
        show(posted(_written(taken, writers, stop), stop, stack))
        replaces = isinstance(output, OutputFile) and output.replaces
        if stop.is_set() and (converting or (replaces and not source.live)):
            raise MienError("interrupted")
    return 0


def _claim(options: Namespace, stack: ExitStack) -> OutputFile | str | None:
    check_motors(options)
    if is_take(path := source_path(options.source)):
        raise UsageError(f"{path}: a take holds no pictures to frame")
    if options.output is not None:
        return stack.enter_context(
            claim_destination(
                options.output, coding_of(options), force=options.force, inputs=[path]
            )
        )
    if options.headless and not (options.ptz or options.webcam):
        raise UsageError("--headless needs somewhere for the picture to go: -o, --webcam or --ptz")
    return None


def _loops(options: Namespace) -> bool:
    return not (options.headless or options.output or options.ptz)


def _open_outputs(
    options: Namespace,
    output: OutputFile | str | None,
    source: Source,
    size: Size,
    stack: ExitStack,
) -> list[Write]:
    writers: list[Write] = []
    if options.webcam:
        webcam = stack.enter_context(closing(VirtualWebcam(size)))
        writers.append(lambda shot: webcam.write(shot.picture, shot.seconds))
    if output is not None:
        path = source_path(options.source)
        file = path if not (source.live or source.still) and path.is_file() else None
        rate = nominal_frame_rate(file) if file else DEFAULT_FRAME_RATE
        coder = VideoEncoder(output, coding_of(options), audio=file, live=source.live, rate=rate)
        stack.enter_context(coder)
        writers.append(lambda shot: coder.write(*shot))
    return writers


def _written(taken: Iterable[Shot], writers: list[Write], stop: threading.Event) -> Generator[Shot]:
    for shot in taken:
        for write in writers:
            write(shot)
        yield shot
        if stop.is_set():
            return


def _open_preview(
    options: Namespace, size: Size, stop: threading.Event, stack: ExitStack
) -> Callable[[BoundedQueue[Shot]], None]:
    if options.headless:
        return _wait
    # OpenGL is loaded only when there is something to show.
    from avatar.app.filming.preview import Preview
    from avatar.render.context import has_display

    if has_display():
        return Preview(size, options.fullscreen, stop, stack).run
    if not (options.output or options.ptz or options.webcam):
        raise MienError("no display was found; send the picture elsewhere with -o or --webcam")
    log.warning("no display was found, so no window opens")
    return _wait


def _wait(mailbox: BoundedQueue[Shot]) -> None:
    while not mailbox.finished:
        mailbox.take()
