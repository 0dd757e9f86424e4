"""The mirror's picture, in a window or straight to a recording."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

from avatar.app.mirror.pipeline import FrameResult
from avatar.app.mirror.recording import Recording
from avatar.app.mirror.running import Running
from avatar.behaviour.speech.utterance import SAMPLE_RATE
from avatar.behaviour.speech.voice import has_piper
from avatar.concurrency import BoundedQueue
from avatar.mirror.plan import Plan
from avatar.mirror.speech import SpeechOutput
from avatar.mirror.view import MirrorView
from avatar.mirror.window import MirrorWindow
from avatar.render.context import offscreen
from avatar.render.window import open_window
from avatar.runtime.characters import CharacterLoader

Show = tuple[Callable[[BoundedQueue[FrameResult]], None], Recording | None]


def open_show(plan: Plan, running: Running, stack: ExitStack) -> Show:
    """Open what the picture needs, for `stack` to close, and return the loop that draws it."""
    desk, scene = running.desk, plan.scene
    live = running.feed.urgent
    wardrobe = CharacterLoader(scene.characters)
    speaking = stack.enter_context(closing(SpeechOutput(scene.speech.voice, aloud=plan.window)))
    if scene.behaviour == "companion":
        # With nobody watching or listening, a recording can afford to have every line's sound.
        speaking.start(scene, wait_unless=None if live else running.stop)
    if plan.window:
        window = open_window(scene.outputs.size, stack, scene.outputs.display)
    else:
        stack.enter_context(offscreen())
    view = MirrorView(desk, wardrobe, speaking)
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


def _record(
    mailbox: BoundedQueue[FrameResult], running: Running, view: MirrorView, recording: Recording
) -> None:
    """A picture for each reading, at the source's own time."""
    while not mailbox.finished:
        running.desk.tick()
        if (sight := mailbox.take()) and recording.wants_pictures:
            view.draw(sight, sight.reading.time)
            recording.count(mailbox.number)
            recording.write(sight.reading.time, view.faces)
