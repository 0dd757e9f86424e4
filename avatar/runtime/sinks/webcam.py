"""Frames to a virtual webcam."""

from avatar.files import OutputFile
from avatar.runtime.sinks.base import FrameSink, OutputFrame, SinkContext
from avatar.video.webcam import VirtualWebcam


class WebcamSink(FrameSink):
    """It never waits: a frame that the driver is not ready for is dropped."""

    def __init__(self, context: SinkContext, file: OutputFile | None = None) -> None:
        super().__init__(context, file)
        self._webcam = VirtualWebcam(context.size)

    def write(self, frame: OutputFrame) -> None:
        self._webcam.write(frame.image)

    def close(self, *, failed: bool = False) -> None:
        self._webcam.close()
