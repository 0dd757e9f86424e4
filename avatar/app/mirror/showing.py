"""The mirror's picture, in a window or straight to a recording."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from avatar.app.avatars import Wardrobe
from avatar.app.mirror.pipeline import Sight
from avatar.app.mirror.plan import Plan
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.app.mirror.speaking import Speaking
from avatar.app.mirror.view import View
from avatar.app.mirror.window import MirrorWindow
from avatar.behaviour.speech.utterance import SAMPLE_RATE
from avatar.behaviour.speech.voice import has_piper
from avatar.mailbox import Mailbox
from avatar.render.context import offscreen
from avatar.render.window import open_window

Show = tuple[Callable[[Mailbox[Sight]], None], Recording | None]


def open_show(plan: Plan, running: Running, stack: ExitStack) -> Show:
    """Open what the picture needs, for `stack` to close, and return the loop that draws it."""
    desk, scene = running.desk, plan.scene
    live = running.feed.urgent
    wardrobe = Wardrobe(scene.characters)
    speaking = stack.enter_context(closing(Speaking(scene.speech.voice, aloud=plan.window)))
    if scene.behaviour == "companion":
        # With nobody watching or listening, a recording can afford to have every line's sound.
        speaking.start(scene, wait_unless=None if live else running.stop)
    if plan.window:
        window = open_window(scene.outputs.size, stack, scene.outputs.display)
    else:
        stack.enter_context(offscreen())
    view = View(desk, wardrobe, speaking)
    may_speak = speaking.has_voice or (running.remote and has_piper())
    rate = SAMPLE_RATE if may_speak else None
    patient = not (plan.window or running.feed.source.live)
    recording = Recording(desk, view.canvas, rate, live=live, patient=patient)
    stack.push(recording.__exit__)
    speaking.record = recording.add_sound
    if plan.record and not running.stop.is_set():
        recording.start(plan.record)
    if not plan.window:
        return partial(_record, running=running, view=view, recording=recording), recording

    mirror = stack.enter_context(closing(MirrorWindow(window, running, view, recording)))
    if scene.outputs.fullscreen:
        mirror.toggle_full_screen()
    if plan.stand_in:
        desk.tell("No camera was found, so this is the demo. Press ? for the keys")
    elif scene.overlays and not plan.record:
        desk.tell("Press P for the panel, and ? for the keys")
    return mirror.run, recording


def _record(mailbox: Mailbox[Sight], running: Running, view: View, recording: Recording) -> None:
    """A picture for each reading, at the source's own time."""
    while not mailbox.finished:
        running.desk.tick()
        if (sight := mailbox.take()) and recording.wants_pictures:
            view.draw(sight, sight.reading.time)
            recording.count(mailbox.number)
            recording.write(sight.reading.time, view.faces)
