"""What a run of the mirror will do, settled before anything is opened."""

import logging
from argparse import Namespace
from typing import Final, NamedTuple

from avatar.errors import MienError, UsageError
from avatar.runtime.session import Session
from avatar.runtime.sinks.router import SinkRouter, enabled_sinks
from avatar.scene.appearance import is_for_keying
from avatar.scene.editing import changed
from avatar.scene.options import input_files
from avatar.scene.schema import Scene
from avatar.sources.devices import DEFAULT_CAMERA, find_camera, list_cameras
from avatar.sources.source import DEMO, source_path

log = logging.getLogger(__name__)

PATTERN: Final = "pattern"
VOICE_PATTERN: Final = "voice-pattern"
OSC: Final = "osc"
NONE: Final = "none"
"""The sources that are no camera, file or stream: test patterns, another Mien, a voice alone."""

_DEMO_RECORDING = "mien-demo-%Y%m%d-%H%M%S"


class Plan(NamedTuple):
    """`fallback` is true when the demo replaces a missing camera, and `saves` if a file is made.

    It is `real_time` if anyone is watching or listening. If not, a file goes as fast as it can.
    """

    scene: Scene
    source: str
    window: bool
    fallback: bool
    saves: bool
    real_time: bool

    @property
    def loop(self) -> bool:
        """Whether a file plays again and again unasked. One that is being saved plays once."""
        return self.window and not self.saves


def make_plan(scene: Scene, session: Session, sinks: SinkRouter) -> Plan:
    """Check the options, claim the sinks' files, and fill in what the user left to Mien."""
    options, outputs, named = session.options, scene.outputs, scene.camera.source
    if options.landmarks and outputs.take is None:
        raise UsageError("--landmarks needs --take FILE")
    sinks.claim(scene, [source_path(str(named or DEMO)), *input_files(options, scene)])
    source = _default_source(options, scene) if named is None else str(named)
    microphone = scene.audio.microphone is not False
    fallback = named is None and source == DEMO
    window = not outputs.headless and _has_display()
    if not window and not outputs.headless:
        if outputs.fullscreen and scene.watchdog:
            # Whoever restarts Mien should go on trying until the desktop is there.
            raise MienError("no display was found for the full screen; add --headless to go on")
        if fallback:
            from avatar.runtime.sinks.recording import default_suffix

            scene = changed(scene, outputs={"record": _DEMO_RECORDING + default_suffix(scene)})
            sinks.claim(scene, ())
        log.warning(
            "no display was found, so %s", "recording it" if fallback else "no window opens"
        )
    if outputs.record_sound and not (window or scene.outputs.record):
        log.warning("--record-sound does nothing without a recording; add --record FILE")
    # With no scene file, and a picture that is only for whoever sits there, a second person plays.
    welcoming = changed(scene, guest=True)
    if options.scene is None and (window or sinks.draws) and has_guest(welcoming):
        scene = welcoming
    if source == NONE and not (microphone or window or options.scene):
        raise UsageError(f"the source {NONE} needs --microphone")
    real_time = window or microphone or sinks.real_time or scene.control.listen is not None
    return Plan(scene, source, window, fallback, bool(session.files), real_time)


def has_guest(scene: Scene) -> bool:
    """Whether a second person gets a character, though `faces` does not ask for one.

    Never where a passer-by could reach a stream, a receiver or a take.
    """
    if not scene.guest or scene.tracking.faces or scene.outputs.clean or is_for_keying(scene):
        return False
    return not any(each.real_time or each.consumes == "readings" for each in enabled_sinks(scene))


def _default_source(options: Namespace, scene: Scene) -> str:
    if scene.camera.wait or find_camera(DEFAULT_CAMERA, list_cameras()):
        return DEFAULT_CAMERA
    if scene.control.listen is not None:
        log.warning("no camera was found, so the face is the one that --listen receives")
        return OSC
    if scene.audio.microphone is not False:
        log.warning("no camera was found, so the voice alone drives the character")
        return NONE
    # A demo face must never reach an installation, a recording or a person's profile.
    if enabled_sinks(scene) or scene.tracking.person or options.scene:
        raise MienError("no camera was found; name a source, as in: mien mirror demo")
    log.warning("no camera was found, so this is the demo: a rendered face, not a person")
    return DEMO


def _has_display() -> bool:
    # A headless run must work on a computer that has no OpenGL to import.
    from avatar.render.context import has_display

    return has_display()
