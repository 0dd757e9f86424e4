"""Readings to a take or a table."""

from collections.abc import Sequence
from pathlib import Path

from avatar.files import OutputFile
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.session import Session
from avatar.runtime.sinks.base import ReadingSink, SinkContext
from avatar.scene.schema import Scene
from avatar.takes.writer import FORMATS, TakeWriter


class TakeSink(ReadingSink):
    """Writes the file that `outputs.take` names."""

    def __init__(self, context: SinkContext, file: OutputFile) -> None:
        super().__init__(context, file)
        self._path = file.path
        landmarks, hands = context.session.options.landmarks, context.store.scene.tracking.hands
        # In a run that someone attends, the microphone may be switched on at any time.
        voice = context.timing.urgent
        self._writer = TakeWriter(file, landmarks=landmarks, hands=bool(hands), voice=voice)

    @staticmethod
    def claim(session: Session, scene: Scene, inputs: Sequence[str | Path]) -> OutputFile:
        return session.claim(str(scene.outputs.take), FORMATS, inputs)

    @property
    def blocking_target(self) -> Path:
        return self._path

    def write(self, result: FrameResult) -> None:
        self._writer.write(result.reading)
