"""The mirror's picture, in a window or straight to a recording."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from avatar.app.avatars import load_reporting
from avatar.app.perceiving import Reader
from avatar.app.pipeline import Sight
from avatar.app.plan import Plan
from avatar.app.speaking import Speaking
from avatar.app.view import View
from avatar.app.window import Window
from avatar.behaviour.speech.utterance import SAMPLE_RATE
from avatar.mailbox import Mailbox
from avatar.render.context import close_context, open_context
from avatar.sources.opening import Source
from avatar.video.recorder import Recorder


def open_show(
    plan: Plan,
    source: Source,
    reader: Reader,
    stop: threading.Event,
    stack: ExitStack,
) -> Callable[[Mailbox[Sight]], None]:
    """Open what the picture needs, for `stack` to close, and return the loop that draws it."""
    scene, size = plan.scene, plan.scene.outputs.size
    character = load_reporting(scene.character)
    speaking = stack.enter_context(closing(Speaking(scene, aloud=plan.window)))
    if scene.behaviour == "companion":
        # With nobody watching or listening, a recording can afford to have every line's sound.
        speaking.start(wait_unless=None if plan.real_time or source.live else stop)
    open_context(size, visible=plan.window, title="Mien")
    stack.callback(close_context)
    view = View(character, scene, source.caption, speaking)
    recorder = None
    if plan.record:
        rate = SAMPLE_RATE if speaking.has_voice else None
        recorder = Recorder(
            plan.record, size, transparent=view.canvas.transparent, sample_rate=rate
        )
        speaking.recorder = stack.enter_context(closing(recorder))
    if not plan.window:
        assert recorder
        return partial(_record, view=view, recorder=recorder)

    window = Window(view, reader, stop)
    if scene.outputs.fullscreen:
        window.toggle_full_screen()
    if plan.stand_in:
        window.tell("No camera was found, so this is the demo. Press ? for the keys")
    elif scene.overlays and not plan.record:
        window.tell("Press ? for the keys")
    return partial(window.run, recorder=recorder)


def _record(mailbox: Mailbox[Sight], view: View, recorder: Recorder) -> None:
    """A picture for each reading, at the source's own time."""
    while not mailbox.finished:
        if sight := mailbox.take():
            view.draw(sight, sight.reading.time)
            recorder.write(view.canvas.read_rgba(), sight.reading.time)
