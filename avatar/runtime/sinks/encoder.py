"""Frames to the file or the stream that `--output` names, with the bits spent on faces.

It is set by a command's own options and not by the scene, so it is not in the table.
"""

from pathlib import Path

from avatar.files import OutputFile
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import FrameSink, OutputFrame, SinkContext
from avatar.video.encoder import DEFAULT_FRAME_RATE, VideoEncoder, claim_destination
from avatar.video.settings import encoder_settings
from avatar.video.transcoder import nominal_frame_rate


class EncoderSink(FrameSink):
    """The video has the frame rate and the audio of the file `source`, if there is one."""

    def __init__(self, context: SinkContext, target: OutputFile | str, source: Path | None) -> None:
        super().__init__(context)
        encoder = VideoEncoder(
            target,
            encoder_settings(context.session.options),
            audio=source,
            record_sound=context.store.scene.outputs.record_sound,
            live=context.timing.live_source,
            rate=nominal_frame_rate(source) if source else DEFAULT_FRAME_RATE,
        )
        self._encoder = context.session.enter_context(encoder)

    @staticmethod
    def claim_target(session: Session, source: Path) -> OutputFile | str:
        """The file, claimed until the session ends, or the URL."""
        options = session.options
        settings = encoder_settings(options)
        target = session.enter_context(
            claim_destination(options.output, settings, force=options.force, inputs=[source])
        )
        if isinstance(target, OutputFile):
            session.files.append(target)
        return target

    def write_sound(self, result: FrameResult, seconds: float) -> None:
        self._encoder.hear(result.sound, seconds, has_sound=result.has_sound)

    def write(self, frame: OutputFrame) -> None:
        self._encoder.write(frame.image, frame.seconds, frame.faces)
