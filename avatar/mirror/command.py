"""`mien mirror`: join a source to the outputs and the picture.

Frames are read and sent on a thread of their own. The main thread only draws and takes up changes,
so a slow or blocked window holds up nothing else.
"""

import sys
import threading
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING

from avatar.app.mirror.codes import CodePrinter, code_of
from avatar.app.mirror.desk import Desk
from avatar.app.mirror.detached import Detached, Output
from avatar.app.mirror.feed import Feed
from avatar.app.mirror.pipeline import FrameResult, sights, with_thumbnails
from avatar.app.mirror.running import Running
from avatar.app.mirror.senders import Senders
from avatar.app.scene.options import chosen_scene
from avatar.app.threads import BACKLOG, posted
from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.mirror.plan import Plan, make_plan
from avatar.mirror.remote import RemoteControl
from avatar.osc.control import ControlPort, parse_listen
from avatar.runtime.logfile import logging_to
from avatar.runtime.reader import FrameReader
from avatar.runtime.startup import loading
from avatar.runtime.stopping import exiting_on_signals, stop_with_process, stopping_on_signals
from avatar.scene.live import SceneFile
from avatar.scene.loading import scene_path
from avatar.takes.writer import TakeWriter

if TYPE_CHECKING:
    from avatar.app.mirror.showing import Show


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it. The status is 1 if a file was cut short."""
    stop = threading.Event()
    with exiting_on_signals(stop), ExitStack() as stack:
        desk = _open_desk(options, stack)
        with loading():
            plan = make_plan(options, desk.scene, stack)
            running = _open(plan, desk, stop, stack)
            if options.parent:
                stop_with_process(options.parent, running.stop)
            # Packets need not wait for the picture, but a file must have the source from its start.
            early = None if plan.record or plan.take else _flow(plan, running, stack)
            show, recording = _open_show(plan, running, stack)
        mailbox = early or _flow(plan, running, stack)
        stack.callback(lambda: desk.watchdog.allow(desk.scene.watchdog))
        show(mailbox)
        # Stopping is how a live run ends well, but it cuts a file short.
        endless = running.feed.source.live or desk.scene.camera.loop
        if stop.is_set() and not endless and any(each.replaces for each in plan.files):
            raise MienError("interrupted")
    return int(any(each.failed for each in plan.files) or bool(recording and recording.failed))


def _open_desk(options: Namespace, stack: ExitStack) -> Desk:
    # A scene that is broken at boot must be in the log too.
    stack.enter_context(logging_to(options.log))
    file = None if options.scene is None else SceneFile(scene_path(options.scene))
    desk = Desk(chosen_scene(options), file)
    if options.log is None:
        stack.enter_context(logging_to(desk.scene.outputs.log))
    stack.enter_context(closing(desk.watchdog)).allow(desk.scene.watchdog)
    return desk


def _open(plan: Plan, desk: Desk, stop: threading.Event, stack: ExitStack) -> Running:
    scene, port, remote = plan.scene, None, None
    if scene.control.listen is not None:
        port = stack.enter_context(closing(ControlPort(*parse_listen(str(scene.control.listen)))))
    try:
        feed = stack.enter_context(closing(Feed(plan, desk, port, stop)))
    except MienError:
        # FFmpeg takes a signal for a fault of the stream that it is opening.
        if stop.is_set():
            sys.exit()
        raise
    reader = FrameReader(scene.tracking, still=feed.source.still)
    reader.tell = desk.tell
    if feed.first:
        reader.prepare(feed.first)
    stack.enter_context(stopping_on_signals(stop))
    if port:
        remote = stack.enter_context(closing(RemoteControl(port, desk, reader)))
        desk.chores.append(remote.obey)
    return Running(desk, feed, reader, stack.enter_context(closing(Senders(desk))), remote, stop)


def _open_show(plan: Plan, running: Running, stack: ExitStack) -> Show:
    if not plan.draws:
        return partial(_wait, desk=running.desk), None
    # OpenGL is loaded only when something needs pictures.
    from avatar.app.mirror.showing import open_show

    return open_show(plan, running, stack)


def _flow(plan: Plan, running: Running, stack: ExitStack) -> BoundedQueue[FrameResult]:
    """Start reading and sending."""
    desk, feed, reader, senders, _, stop = running
    keepers = _open_keepers(plan, running, stack)
    stack.callback(reader.remember)
    # The stack closes from the last to the first. Receivers rest before any file is waited for.
    stack.callback(senders.close)
    seen = sights(feed, reader, senders, keepers, desk, stop)
    if not plan.record or plan.window or feed.source.live:
        return posted(seen, stop, stack)
    if not plan.real_time:
        return posted(seen, stop, stack, lossless=True)
    # Every frame of a file is recorded, and the packets keep time while the drawing catches up.
    small = with_thumbnails(seen, min(plan.scene.outputs.size) // 2)
    return posted(small, stop, stack, lossless=True, capacity=BACKLOG)


def _open_keepers(plan: Plan, running: Running, stack: ExitStack) -> list[Output]:
    """The take and the printed codes. While anyone is waiting, neither can hold up the rest."""

    def failed(error: MienError) -> None:
        assert plan.take
        plan.take.failed = True
        running.desk.complain(error)

    def kept(name: object, output: Output, complain: Callable[[MienError], None]) -> Output:
        if not running.feed.urgent:
            return output
        return stack.enter_context(closing(Detached(name, output, complain)))

    keepers = []
    if plan.take:
        writer = TakeWriter(plan.take, landmarks=plan.landmarks)
        keepers.append(kept(plan.take.path, writer, failed))
    if not plan.window:
        printer = CodePrinter(lambda each: running.feed.channel_at(each.time) or code_of(each))
        keepers.append(kept("the standard output", printer, running.desk.complain))
    return keepers


def _wait(mailbox: BoundedQueue[FrameResult], desk: Desk) -> None:
    while not mailbox.finished:
        desk.tick()
        mailbox.take()
