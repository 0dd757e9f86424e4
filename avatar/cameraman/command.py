"""`mien cameraman`: keep the faces framed, by cropping or with a PTZ camera.

The controller, the tracker and the window have a thread each, so a stalled source or a held
window cannot leave a camera moving.
"""

import logging
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Final, cast

from avatar.cameraman.camera import DigitalPtz, Size, SteerableCamera, largest_crop
from avatar.cameraman.framing import CameraMan
from avatar.cameraman.motors import check_ptz_options, open_ptz
from avatar.cameraman.style import MAX_CROP_ZOOM, FramingStyle
from avatar.cameraman.timing import ClockSync, clock, control_loop
from avatar.errors import MienError, UsageError
from avatar.files import OutputFile
from avatar.runtime.display import DisplayLoop
from avatar.runtime.pipeline import FrameResult, Pipeline, PipelineStage, Timing, prime
from avatar.runtime.progress import progress_counter
from avatar.runtime.reader import FrameReader
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import OutputFrame, SinkContext
from avatar.runtime.sinks.encoder import EncoderSink
from avatar.runtime.sinks.router import SinkRouter, enabled_sinks
from avatar.scene.editing import changed
from avatar.scene.options import apply_options
from avatar.scene.schema import Scene
from avatar.scene.store import SceneStore
from avatar.sources.frame import Frame
from avatar.sources.source import is_take, open_source, source_path
from avatar.video.roi import FaceRoi
from avatar.video.yuv import letterbox, size_of

log = logging.getLogger(__name__)

_MAX_SHORT_SIDE: Final = 1080
# Of a panorama. Encoders take no side much longer.
_MAX_LONG_SIDE: Final = 8192


def run(options: Namespace) -> int:
    """Run until the source ends or the user stops it."""
    # The tracker's own smoothing would be delay, inside a loop that is tuned to have none.
    scene = changed(apply_options(Scene(), options), tracking={"smoothing": 0})
    streamed = bool(options.ptz or enabled_sinks(scene))
    check_ptz_options(options)
    if is_take(path := source_path(options.source)):
        raise UsageError(f"{path}: a take holds no pictures to frame")
    if options.headless and options.output is None and not streamed:
        raise UsageError("--headless needs somewhere for the picture to go: -o, --webcam or --ptz")
    with Session(options) as session:
        sinks = SinkRouter(session)
        sinks.claim(scene, [path])
        output = None if options.output is None else EncoderSink.claim_target(session, path)
        real_time = streamed or not isinstance(output, OutputFile)
        source = open_source(
            options.source,
            session.stop,
            real_time=real_time,
            loop=not (options.headless or options.output or options.ptz),
            report_drops=output is not None,
            record_sound=scene.outputs.record_sound,
        )
        first, frames = cast(tuple[Frame, Iterable[Frame]], prime(source, session))
        timing, source_size = Timing(source.live, real_time), size_of(first.image)
        size = options.size or default_size(source_size, options.aspect)
        reader = FrameReader(scene.tracking)
        reader.lip_sync = False
        reader.prepare(first)
        context = SinkContext(session, SceneStore(scene, session.notices.error), timing, size)
        sinks.open("frames", context)
        if output is not None:
            from_file = not (source.live or source.still) and path.is_file()
            sinks.add(EncoderSink(context, output, path if from_file else None))

        camera: SteerableCamera = DigitalPtz(source_size, size, options.max_zoom or MAX_CROP_ZOOM)
        if options.ptz:
            live_frames = cast(Iterator[Frame], source.items) if source.live else None
            camera = open_ptz(live_frames, session, options.max_zoom)
        display = _open_preview(session, size, streamed) if timing.urgent else DisplayLoop(session)
        style = FramingStyle(*(getattr(options, name) for name in FramingStyle._fields))
        man = CameraMan(camera, size, source_size, style)
        if clocked := source.live or bool(options.ptz):
            session.enter_context(control_loop(man.controller.tick, session.stop))
        # A camera may come back from an unplugging in another mode.
        frames = (each._replace(image=letterbox(each.image, source_size)[0]) for each in frames)
        if not timing.urgent:
            frames = session.enter_context(progress_counter(frames, "frames"))
        display.run(Pipeline(frames, reader, _framing(man, sinks, clocked)).start(session))
        session.check_complete(endless=source.live, converting=not timing.urgent)
    return session.status


def default_size(source: Size, aspect: float | None) -> Size:
    """As many pixels as the source has for that aspect ratio, up to 1080p."""
    shape = largest_crop(source, (round(aspect * 10_000), 10_000) if aspect else source)
    scale = min(source[1], _MAX_SHORT_SIDE / min(shape), _MAX_LONG_SIDE / max(shape))
    width, height = (max(2, round(side * scale / 2) * 2) for side in shape)
    return width, height


def _framing(man: CameraMan, sinks: SinkRouter, clocked: bool) -> PipelineStage:
    """The stage that crops each frame, and writes it to the sinks.

    A `clocked` camera man is ticked by another thread. Any other goes by the frames' times.
    """
    sync = ClockSync()

    def stage(result: FrameResult) -> FrameResult:
        frame, reading = cast(Frame, result.frame), result.reading
        if clocked:
            seconds = sync.synchronise(frame.seconds, frame.arrived or clock())
        else:
            man.advance_to(seconds := frame.seconds)
        if not frame.fault:
            man.update(reading, seconds)
        crop = man.crop_at(seconds)
        image = crop.apply(frame.image)
        faces = [FaceRoi.from_face(face).cropped(crop.box, man.output) for face in reading.faces]
        sinks.write_sound(result, frame.seconds)
        sinks.write_frame(OutputFrame(image, frame.seconds, result.number, faces))
        return result._replace(frame=Frame(image, frame.seconds))

    return stage


def _open_preview(session: Session, size: Size, streamed: bool) -> DisplayLoop:
    if session.options.headless:
        return DisplayLoop(session)
    # OpenGL is loaded only when there is something to show.
    from avatar.cameraman.preview import open_preview
    from avatar.render.context import has_display

    if has_display():
        return open_preview(session, size)
    if not (session.options.output or streamed):
        raise MienError("no display was found; send the picture elsewhere with -o or --webcam")
    log.warning("no display was found, so no window opens")
    return DisplayLoop(session)
