"""`mien window`: the viewer's head sets the view of a room or a panorama, or steers a camera."""

import logging
from argparse import Namespace
from typing import Final

from avatar.cameraman.controller import PdController
from avatar.cameraman.motors import check_ptz_options, open_ptz
from avatar.cameraman.timing import clock, control_loop
from avatar.errors import UsageError
from avatar.portal.footage import Footage
from avatar.portal.projection import aim_for_viewpoint
from avatar.portal.screen import ScreenGeometry
from avatar.runtime.display import DisplayLoop
from avatar.runtime.pipeline import FrameResult, Pipeline, PipelineStage, Timing, prime
from avatar.runtime.reader import FrameReader
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import SinkContext
from avatar.runtime.sinks.router import SinkRouter, enabled_sinks
from avatar.scene.options import apply_options
from avatar.scene.schema import Scene
from avatar.scene.store import SceneStore
from avatar.sources.frame import paced
from avatar.sources.source import open_source, source_path

log = logging.getLogger(__name__)

_DEAD_ZONE: Final = 0.03


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it."""
    scene = apply_options(Scene(), options)
    _check(options, bool(enabled_sinks(scene)))
    with Session(options) as session:
        sinks, inputs = SinkRouter(session), (options.source, options.view, options.avatar)
        sinks.claim(scene, [source_path(each) for each in inputs if each])
        footage = None if options.view is None else Footage(options.view, session)
        draws, saves = bool(footage or not options.ptz), bool(session.files)
        loop = draws and not (options.headless or saves)
        if saves and footage and footage.has_sound:
            log.warning("%s: a view's sound is never recorded", options.view)
        source = open_source(
            options.source,
            session.stop,
            loop=loop,
            report_drops=saves,
            record_sound=scene.outputs.record_sound,
        )
        first, items = prime(source, session)
        reader = FrameReader(scene.tracking, still=source.still)
        reader.lip_sync = False
        reader.prepare(first)
        attended = not options.headless or options.ptz or (footage and footage.live)
        offline_recording = sinks.records and options.headless
        timing = Timing(source.live, bool(attended or sinks.real_time), offline_recording)

        stages = [_open_steering(session, footage)] if options.ptz else []
        display = DisplayLoop(session)
        if draws:
            # OpenGL is loaded only when there is something to draw.
            from avatar.portal.view import open_portal

            display = DisplayLoop(session, *open_portal(session, footage), sinks)
            store = SceneStore(scene, session.notices.error)
            sinks.open("frames", SinkContext(session, store, timing, options.size))
        if footage and timing.urgent:
            footage.play()
        if timing.real_time and not source.live:
            items = paced(items, session.stop)
        # The viewer's own image is never drawn, and must not wait in the queue.
        stages.append(lambda result: result._replace(frame=None))
        display.run(Pipeline(items, reader, *stages).start(session, timing), drain=False)
        session.check_complete(endless=source.live)
    return session.status


def _check(options: Namespace, has_sinks: bool) -> None:
    check_ptz_options(options)
    if options.span and (options.view is None or options.ptz):
        raise UsageError("--span is the width of a panorama; name one with --view")
    if options.ptz and options.view is None and (has_sinks or options.avatar or options.fullscreen):
        raise UsageError("with --ptz the picture is the distant camera's; name it with --view")
    if options.headless and not (has_sinks or options.ptz):
        raise UsageError("--headless needs something to do: --record, --webcam or --ptz")


def _open_steering(session: Session, footage: Footage | None) -> PipelineStage:
    """The stage that aims the PTZ camera where the viewer would look through the window."""
    camera = open_ptz(footage.frames if footage and footage.live else None, session)
    controller = PdController(camera, _DEAD_ZONE)
    viewer = ScreenGeometry(session.options, session.options.size).viewer
    session.enter_context(control_loop(controller.tick, session.stop))

    def steer(result: FrameResult) -> FrameResult:
        if not (result.frame and result.frame.fault):
            now = clock()
            eye = viewer.update(result.reading, now)
            controller.set_target(aim_for_viewpoint(eye, viewer.home), now)
        return result

    return steer
