"""What a run of the mirror will do, settled before anything is opened."""

import logging
from argparse import Namespace
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from avatar.app.scene.options import files_read
from avatar.errors import MienError, UsageError
from avatar.files import OutputFile, check_transparency, claim_output
from avatar.scene.appearance import is_transparent
from avatar.scene.schema import Scene
from avatar.sources.devices import DEFAULT_CAMERA, find_camera, list_cameras
from avatar.sources.source import DEMO, source_path
from avatar.takes import writer

log = logging.getLogger(__name__)

PATTERN: Final = "pattern"
OSC: Final = "osc"
"""The sources that are no camera, file or stream: the test pattern, and another Mien."""

_DEMO_RECORDING = "mien-demo-%Y%m%d-%H%M%S"


@dataclass(frozen=True)
class Plan:
    """The source and the outputs. `stand_in` is true when the demo replaces a missing camera."""

    source: str
    window: bool
    record: OutputFile | None
    take: OutputFile | None
    landmarks: bool
    stand_in: bool
    scene: Scene

    @property
    def files(self) -> list[OutputFile]:
        """The recording and the take, if there are any."""
        return [each for each in (self.record, self.take) if each]

    @property
    def real_time(self) -> bool:
        """Whether anyone is watching or listening. If not, a file goes as fast as it can."""
        outputs, listening = self.scene.outputs, self.scene.control.listen is not None
        return self.window or listening or outputs.webcam or bool(outputs.osc)

    @property
    def draws(self) -> bool:
        """Whether anything needs pictures."""
        return self.window or self.scene.outputs.webcam or self.record is not None

    @property
    def loop(self) -> bool:
        """Whether a file plays again and again unasked. One that is being saved plays once."""
        return self.window and not (self.record or self.take)


def make_plan(options: Namespace, scene: Scene, stack: ExitStack) -> Plan:
    """Check the options, fill in what the user left to Mien, and claim the files for `stack`."""
    wanted, named = scene.outputs, scene.camera.source
    if options.landmarks and wanted.take is None:
        raise UsageError("--landmarks needs --take FILE")
    inputs: list[str | Path] = [source_path(str(named or DEMO)), *files_read(options, scene)]
    record = take = None
    if wanted.record is not None:
        record = _claim_recording(wanted.record, scene, options.force, inputs, stack)
    if wanted.take is not None:
        take = claim_output(wanted.take, writer.FORMATS, force=options.force, inputs=inputs)
        stack.enter_context(take)

    source = _usual_source(options, scene) if named is None else str(named)
    stand_in = named is None and source == DEMO
    window = not wanted.headless and _has_display()
    if not window and not wanted.headless:
        if wanted.fullscreen and scene.watchdog:
            # Whoever restarts Mien should go on trying until the desktop is there.
            raise MienError("no display was found for the full screen; add --headless to go on")
        if stand_in:
            suffix = ".webm" if is_transparent(scene) else ".mp4"
            record = _claim_recording(_DEMO_RECORDING + suffix, scene, False, (), stack)
        log.warning(
            "no display was found, so %s", "recording it" if stand_in else "no window opens"
        )
    return Plan(source, window, record, take, options.landmarks, stand_in, scene)


def _usual_source(options: Namespace, scene: Scene) -> str:
    if scene.camera.wait or find_camera(DEFAULT_CAMERA, list_cameras()):
        return DEFAULT_CAMERA
    if scene.control.listen is not None:
        log.warning("no camera was found, so the face is the one that --listen receives")
        return OSC
    # A demo face must never reach an installation, a recording or a person's profile.
    wanted, person = scene.outputs, scene.tracking.person
    if any((wanted.osc, wanted.record, wanted.take, wanted.webcam, person, options.scene)):
        raise MienError("no camera was found; name a source, as in: mien mirror demo")
    log.warning("no camera was found, so this is the demo: a rendered face, not a person")
    return DEMO


def _claim_recording(
    name: str, scene: Scene, force: bool, inputs: Iterable[str | Path], stack: ExitStack
) -> OutputFile:
    from avatar.video import recorder

    output = stack.enter_context(claim_output(name, recorder.FORMATS, force=force, inputs=inputs))
    if is_transparent(scene):
        check_transparency(output.path, recorder.TRANSPARENT_FORMATS)
    return output


def _has_display() -> bool:
    # A headless run must work on a computer that has no OpenGL to import.
    from avatar.render.context import has_display

    return has_display()
