"""`mien mirror`: join a source to the outputs and the picture.

Frames are read and sent on a thread of their own. The main thread only draws, so a slow or
blocked window holds up nothing else.
"""

import logging
import sys
import threading
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from itertools import chain

from avatar.app.codes import CodePrinter
from avatar.app.perceiving import Reader
from avatar.app.pipeline import Output, Sight, sights
from avatar.app.plan import Plan, make_plan
from avatar.app.stopping import stopping_on_signals
from avatar.mailbox import Mailbox
from avatar.osc.sender import Sender
from avatar.sources.opening import Source, open_source
from avatar.takes.writer import TakeWriter

log = logging.getLogger(__name__)

Show = Callable[[Mailbox[Sight]], None]


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it."""
    plan, stop = make_plan(options), threading.Event()
    # By default a thread waits 5 ms for its turn, each time it comes back from a library.
    sys.setswitchinterval(0.001)
    with ExitStack() as stack:
        source = open_source(plan.source, stop, real_time=plan.real_time, loop=plan.loop)
        stack.enter_context(closing(source.items))
        reader = Reader(options, still=source.still)
        first = next(source.items)
        reader.prepare(first)
        stack.enter_context(stopping_on_signals(stop))
        outputs: list[Output] = [stack.enter_context(closing(Sender(each))) for each in plan.osc]
        show = _open_show(plan, source, reader, stop, stack)
        if plan.take:
            take = TakeWriter(plan.take, landmarks=options.landmarks)
            outputs.append(stack.enter_context(closing(take)))
        if not plan.window:
            outputs.append(CodePrinter())
        stack.callback(reader.remember)

        # A camera's first frame has grown old while the rest was made ready.
        items = source.items if source.live else chain([first], source.items)
        mailbox: Mailbox[Sight] = Mailbox(lossless=not (source.live or plan.window))
        flow = sights(items, reader.read, outputs, stop, mirror_outputs=plan.scene.outputs.mirrored)
        thread = mailbox.fill(flow)
        try:
            show(mailbox)
        finally:
            stop.set()
            mailbox.close()
            thread.join()
    for path in filter(None, (plan.record, plan.take)):
        log.info("saved %s", path.resolve())
    return 0


def _open_show(
    plan: Plan,
    source: Source,
    reader: Reader,
    stop: threading.Event,
    stack: ExitStack,
) -> Show:
    if not (plan.window or plan.record):
        return _wait
    # OpenGL is loaded only when something needs pictures.
    from avatar.app.showing import open_show

    return open_show(plan, source, reader, stop, stack)


def _wait(mailbox: Mailbox[Sight]) -> None:
    while not mailbox.finished:
        mailbox.take()
