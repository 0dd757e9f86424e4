"""`mien mirror`: a source goes to the sinks of readings first, and only then is drawn."""

import sys
from argparse import Namespace
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.mirror.hotkeys import HotkeyControl, hotkey_stage
from avatar.mirror.plan import Plan, has_guest, make_plan
from avatar.mirror.remote import Overrides, RemoteControl
from avatar.mirror.source import SourceSwitcher
from avatar.mirror.state import MirrorState
from avatar.osc.control import ControlPort, parse_listen
from avatar.runtime.characters import CharacterLoader
from avatar.runtime.display import DisplayLoop
from avatar.runtime.logfile import logging_to
from avatar.runtime.pipeline import FrameResult, Pipeline, PipelineStage, Timing, thumbnail
from avatar.runtime.reader import FrameReader
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import SinkContext
from avatar.runtime.sinks.console import ConsoleSink
from avatar.runtime.sinks.router import SinkRouter
from avatar.runtime.startup import loading
from avatar.runtime.stopping import exiting_on_signals, stop_with_process, stopping_on_signals
from avatar.runtime.watchdog import Watchdog
from avatar.scene.loading import chosen_scene, scene_path
from avatar.scene.store import SceneFile, SceneStore

if TYPE_CHECKING:
    from avatar.mirror.loudspeaker import Loudspeaker
    from avatar.mirror.view import MirrorView
    from avatar.mirror.window import MirrorWindow


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it. The status is 1 if a file was cut short."""
    with Session(options, exiting_on_signals) as session:
        # A scene that is broken at boot must be in the log too.
        session.enter_context(logging_to(options.log))
        file = None if options.scene is None else SceneFile(scene_path(options.scene))
        scene = chosen_scene(options)
        if options.log is None:
            session.enter_context(logging_to(scene.outputs.log))
        watchdog = session.enter_context(closing(Watchdog()))
        watchdog.extend(scene.watchdog)
        with loading():
            sinks = SinkRouter(session)
            plan = make_plan(scene, session, sinks)
            store = SceneStore(plan.scene, session.notices.error, file)
            state = _open_input(plan, session, store, sinks)
            offline_recording = sinks.records and not plan.window
            timing = Timing(state.switcher.source.live, plan.real_time, offline_recording)
            context = SinkContext(
                session, store, timing, scene.outputs.size, resilient=timing.urgent
            )
            sinks.open("readings", context)
            if not plan.window:
                sinks.add(ConsoleSink(context))
            if options.parent:
                stop_with_process(options.parent, session.stop)
            speaker = _loudspeaker(state) if plan.window else None
            start = partial(_start_pipeline, state, context, watchdog, speaker)
            # Packets need not wait for OpenGL, but a file or a listener must miss no beginning.
            waits = plan.saves or (plan.window and state.switcher.is_sound)
            early = None if waits else start()
            draws = plan.window or sinks.draws
            view, window = _open_display(plan, state, context) if draws else (None, None)
            if speaker:
                # It must close before pygame does.
                session.callback(speaker.close)
                speaker.prepare()
        results = early or start()
        session.callback(lambda: watchdog.extend(store.scene.watchdog))

        def update(result: FrameResult | None) -> None:
            if result and timing.lossless:
                # The source may have ended while its last frames wait to be drawn.
                watchdog.feed()
            watchdog.check(store.scene.watchdog)
            if state.remote:
                state.remote.update()
            store.update(view.prepare if view else None)
            state.switcher.update()
            state.hotkeys.update(result.reading if result else None)

        DisplayLoop(session, view, window, sinks, update).run(results)
        session.check_complete(endless=state.switcher.source.live or store.scene.camera.loop)
    return session.status


def _open_input(plan: Plan, session: Session, store: SceneStore, sinks: SinkRouter) -> MirrorState:
    scene, overrides, port, remote = plan.scene, Overrides(), None, None
    if scene.control.listen is not None:
        port = session.enter_context(closing(ControlPort(*parse_listen(str(scene.control.listen)))))
    try:
        switcher = session.enter_context(closing(SourceSwitcher(plan, session, store, port)))
    except MienError:
        # FFmpeg takes a signal for a fault of the stream that it is opening.
        if session.stop.is_set():
            sys.exit()
        raise
    reader = FrameReader(
        scene.tracking, still=switcher.source.still, hands=plan.window, notify=session.notices.info
    )
    reader.guest = has_guest(scene)
    if switcher.primed.first:
        reader.prepare(switcher.primed.first)
    session.enter_context(stopping_on_signals(session.stop))
    if port:
        remote = RemoteControl(port, store, overrides, reader, session.notices)
        session.callback(remote.close)
    hotkeys = session.enter_context(closing(HotkeyControl(store, overrides, session.notices)))
    return MirrorState(
        session, store, overrides, switcher, reader, sinks, remote, hotkeys, CharacterLoader()
    )


def _loudspeaker(state: MirrorState) -> Loudspeaker:
    from avatar.mirror.loudspeaker import Loudspeaker

    return Loudspeaker(state.switcher)


def _start_pipeline(
    state: MirrorState, context: SinkContext, watchdog: Watchdog, speaker: Loudspeaker | None
) -> BoundedQueue[FrameResult]:
    def send(result: FrameResult) -> FrameResult:
        result = state.sinks.write_reading(state.store.scene, result)
        state.reader.guest = has_guest(state.store.scene)
        watchdog.feed()
        return result

    stages: list[PipelineStage] = [
        state.switcher.label,
        hotkey_stage(state.overrides.hotkeys),
        send,
    ]
    if speaker:
        stages.append(speaker)
    if context.timing.buffered:
        stages.append(partial(thumbnail, min(context.size) // 2))
    state.session.callback(state.reader.save_profile)
    state.sinks.close_promptly()
    state.switcher.update()
    pipeline = Pipeline(state.switcher.items(state.reader), state.reader, *stages)
    return pipeline.start(state.session, context.timing)


def _open_display(
    plan: Plan, state: MirrorState, context: SinkContext
) -> tuple[MirrorView, MirrorWindow | None]:
    # OpenGL is loaded only when something needs frames.
    from avatar.behaviour.speech.voice import has_piper
    from avatar.mirror.characters import first_characters
    from avatar.mirror.speech import SpeechOutput
    from avatar.mirror.view import MirrorView
    from avatar.mirror.window import MirrorWindow
    from avatar.runtime.view import open_surface

    session, scene, outputs = state.session, plan.scene, plan.scene.outputs
    state.characters.load(first_characters(scene))
    speech = SpeechOutput(scene.speech.voice, state.sinks.write_audio, aloud=plan.window)
    session.callback(speech.close)
    if scene.behaviour == "companion":
        # With nobody watching or listening, a recording can afford to wait for every line.
        speech.prepare(scene, wait_unless=None if context.timing.urgent else session.stop)
    surface = open_surface(session, outputs.size, windowed=plan.window, display=outputs.display)
    view = MirrorView(state, speech, repeatable=not context.timing.urgent)
    may_speak = speech.has_voice or (state.remote and has_piper())
    own_sound = bool(may_speak or (scene.game and scene.sounds))
    switch = plan.window and (state.switcher.has_sound or scene.audio.microphone is not False)
    state.sinks.open("frames", context._replace(own_sound=own_sound, sound_switch=switch))
    if not surface:
        return view, None
    window = session.enter_context(closing(MirrorWindow(surface, view, state)))
    if outputs.fullscreen:
        window.toggle_fullscreen()
    if plan.fallback:
        session.notices.info("No camera was found, so this is the demo. Press ? for the keys")
    elif scene.overlays and not (outputs.record or session.notices.latest):
        session.notices.info("Press G for a game, P for the panel, and ? for the keys")
    return view, window
