"""The mirror's picture, in a window or straight to a recording."""

import threading
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from avatar.app.perceiving import Reader
from avatar.app.pipeline import Sight
from avatar.app.plan import Plan
from avatar.app.view import View
from avatar.app.window import Window
from avatar.mailbox import Mailbox
from avatar.render.context import close_context, open_context
from avatar.rig import DEFAULT_CHARACTER, load_character
from avatar.sources.opening import Source
from avatar.video.recorder import Recorder


def open_show(
    plan: Plan,
    options: Namespace,
    source: Source,
    reader: Reader,
    stop: threading.Event,
    stack: ExitStack,
) -> Callable[[Mailbox[Sight]], None]:
    """Open what the picture needs, for `stack` to close, and return the loop that draws it."""
    character = load_character(options.avatar or DEFAULT_CHARACTER)
    open_context(options.size, visible=plan.window, title="Mien")
    stack.callback(close_context)
    view = View(character, options.size, source.caption, overlays=not options.no_overlays)
    view.warm_up()
    recorder = None
    if plan.record:
        recorder = stack.enter_context(closing(Recorder(plan.record, options.size)))
    if not plan.window:
        assert recorder
        return partial(_record, view=view, recorder=recorder)

    window = Window(view, reader, stop)
    if options.fullscreen:
        window.toggle_full_screen()
    if plan.stand_in:
        window.tell("No camera was found, so this is the demo. Press ? for the keys")
    elif not (options.no_overlays or plan.record):
        window.tell("Press ? for the keys")
    return partial(window.run, recorder=recorder)


def _record(mailbox: Mailbox[Sight], view: View, recorder: Recorder) -> None:
    """A picture for each reading, at the source's own time."""
    while not mailbox.finished:
        if sight := mailbox.take():
            view.draw(sight, sight.reading.time)
            recorder.write(view.canvas.read_rgba(), sight.reading.time)
