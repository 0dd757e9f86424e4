"""What a run of the mirror will do, settled before anything is opened."""

import logging
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from avatar.app.scene.dressing import is_transparent
from avatar.app.scene.options import chosen_scene, files_read
from avatar.app.scene.schema import Scene
from avatar.errors import MienError, UsageError
from avatar.files import check_transparency, plan_output
from avatar.osc.profiles import Destination, parse_destination
from avatar.sources.camera import list_cameras
from avatar.sources.opening import DEMO, file_of
from avatar.takes import writer
from avatar.video import recorder

log = logging.getLogger(__name__)

_DEMO_RECORDING = "mien-demo-%Y%m%d-%H%M%S"


@dataclass(frozen=True)
class Plan:
    """The source and the outputs. `stand_in` is true when the demo replaces a missing camera."""

    source: str
    window: bool
    osc: list[Destination]
    record: Path | None
    take: Path | None
    stand_in: bool
    scene: Scene

    @property
    def real_time(self) -> bool:
        """Whether anyone is watching or listening. If not, a file goes as fast as it can."""
        return self.window or bool(self.osc)

    @property
    def loop(self) -> bool:
        """Whether a file plays again and again. One that is being saved plays once."""
        return self.window and not (self.record or self.take)


def make_plan(options: Namespace) -> Plan:
    """Check the options, and fill in what the user left to Mien."""
    scene = chosen_scene(options)
    wanted = scene.outputs
    if options.landmarks and wanted.take is None:
        raise UsageError("--landmarks needs --take FILE")
    osc = list(dict.fromkeys(map(parse_destination, wanted.destinations)))
    inputs: list[str | Path] = [file_of(options.source or DEMO), *files_read(options, scene)]
    record = take = None
    if wanted.record is not None:
        record = plan_output(wanted.record, recorder.FORMATS, force=options.force, inputs=inputs)
        if is_transparent(scene):
            check_transparency(record, recorder.TRANSPARENT_FORMATS)
    if wanted.take is not None:
        take = plan_output(wanted.take, writer.FORMATS, force=options.force, inputs=inputs)

    source, stand_in = options.source, False
    if source is None:
        cameras = list_cameras()
        # A demo face must never reach an installation, a recording or a person's profile.
        named = options.person is not None or options.scene is not None
        if not cameras and (osc or record or take or named):
            raise MienError("no camera was found; name a source, as in: mien mirror demo")
        source, stand_in = (str(cameras[0].number), False) if cameras else (DEMO, True)
    if stand_in:
        log.warning("no camera was found, so this is the demo: a rendered face, not a person")

    window = not wanted.headless and _has_display()
    if not window and not wanted.headless:
        if stand_in:
            suffix = ".webm" if is_transparent(scene) else ".mp4"
            record = plan_output(_DEMO_RECORDING + suffix, recorder.FORMATS)
        log.warning(
            "no display was found, so %s", "recording it" if stand_in else "no window opens"
        )
    return Plan(source, window, osc, record, take, stand_in, scene)


def _has_display() -> bool:
    # A headless run must work on a computer that has no OpenGL to import.
    from avatar.render.context import has_display

    return has_display()
