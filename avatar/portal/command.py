"""`mien window`: the viewer's head sets the view of a room or a panorama, or steers a camera."""

import threading
from argparse import Namespace
from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from itertools import chain
from typing import Final

from avatar.app.filming.views import View
from avatar.app.threads import BACKLOG, posted
from avatar.cameraman.controller import PdController
from avatar.cameraman.motors import check_motors, open_ptz
from avatar.cameraman.timing import clock, control_loop
from avatar.errors import MienError, UsageError
from avatar.files import OutputFile, claim_output
from avatar.portal.projection import aim_for_viewpoint
from avatar.portal.screen import ScreenGeometry
from avatar.runtime.reader import FrameReader
from avatar.runtime.stopping import stopping_on_signals
from avatar.scene.schema import Tracking
from avatar.sources.frame import Frame, Item, paced
from avatar.sources.source import open_source, source_path
from avatar.video.recorder import FORMATS, Recorder
from perception.reading import Reading

_DEAD_ZONE: Final = 0.03

Steer = Callable[[Reading], None]


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it."""
    stop = threading.Event()
    with stopping_on_signals(stop), ExitStack() as stack:
        record = _claim(options, stack)
        view = None if options.view is None else View(options.view, stop, stack)
        drawn = view or not options.ptz
        source = open_source(
            options.source, stop, loop=bool(drawn) and _loops(options), report_drops=bool(record)
        )
        items = stack.enter_context(closing(source.items))
        if (first := next(items, None)) is None:
            raise MienError("interrupted")
        reader = FrameReader(Tracking(options.tracker), still=source.still)
        reader.prepare(first)
        attended = not options.headless or options.ptz or options.webcam or (view and view.live)
        real_time = bool(attended or source.live)
        whole = bool(record and options.headless and not source.live)

        steer = _open_steering(options, view, stop, stack) if options.ptz else lambda _: None
        glazing = None
        if drawn:
            # OpenGL is loaded only when there is something to draw.
            from avatar.app.filming.glazing import Glazing

            glazing = Glazing(options, view.picture if view else None, stop, stack)
            if record:
                recorder = Recorder(record, options.size, live=real_time, backpressure=whole)
                glazing.record(stack.enter_context(closing(recorder)))
        if view and real_time:
            view.play(stack)
        if not source.live:
            items = (item for item in chain([first], items))
            items = paced(items, stop) if real_time else items
        mailbox = posted(
            _readings(items, reader, steer, stop),
            stop,
            stack,
            lossless=whole,
            capacity=BACKLOG if whole and real_time else 1,
        )
        if glazing:
            glazing.run(mailbox)
        while not (mailbox.finished or stop.is_set()):
            mailbox.take()
        if stop.is_set() and record and record.replaces and not source.live:
            raise MienError("interrupted")
    return 0


def _claim(options: Namespace, stack: ExitStack) -> OutputFile | None:
    check_motors(options)
    pictured = options.record is not None or options.webcam
    if options.span and (options.view is None or options.ptz):
        raise UsageError("--span is the width of a panorama; name one with --view")
    if options.ptz and options.view is None and (pictured or options.avatar or options.fullscreen):
        raise UsageError("with --ptz the picture is the distant camera's; name it with --view")
    if options.headless and not (pictured or options.ptz):
        raise UsageError("--headless needs something to do: --record, --webcam or --ptz")
    if options.record is None:
        return None
    inputs = [source_path(each) for each in (options.source, options.view, options.avatar) if each]
    return stack.enter_context(
        claim_output(options.record, FORMATS, force=options.force, inputs=inputs)
    )


def _loops(options: Namespace) -> bool:
    return not (options.headless or options.record)


def _open_steering(
    options: Namespace, view: View | None, stop: threading.Event, stack: ExitStack
) -> Steer:
    camera = open_ptz(options, view.frames if view and view.live else None, stop, stack)
    controller, viewer = (
        PdController(camera, _DEAD_ZONE),
        ScreenGeometry(options, options.size).viewer,
    )
    stack.enter_context(control_loop(controller.tick, stop))

    def steer(reading: Reading) -> None:
        now = clock()
        controller.set_target(aim_for_viewpoint(viewer.update(reading, now), viewer.home), now)

    return steer


def _readings(
    items: Iterable[Item], reader: FrameReader, steer: Steer, stop: threading.Event
) -> Generator[Reading]:
    for item in items:
        reading = reader.read(item)
        if not (isinstance(item, Frame) and item.fault):
            steer(reading)
        yield reading
        if stop.is_set():
            return
