"""What a sink is: a consumer of every reading, or of every output frame."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.runtime.pipeline import FrameResult, Timing
from avatar.runtime.session import Session
from avatar.scene.schema import Scene
from avatar.scene.store import SceneStore
from perception.reading import Picture

if TYPE_CHECKING:
    from avatar.behaviour.speech.utterance import Waveform
    from avatar.video.roi import FaceRoi


class OutputFrame(NamedTuple):
    """A finished image, RGBA or BGR, which no sink may change, and where the faces are in it.

    `number` is its place in a series, in which a gap is a frame that was not drawn in time.
    """

    image: Picture
    seconds: float
    number: int
    faces: Sequence[FaceRoi] = ()


class SinkContext(NamedTuple):
    """What a sink may know of its run.

    Frames have this `size`. With `own_sound` the character may speak, or the game play its sounds.
    A `resilient` run has more to do than its sinks, and so outlives their errors. With
    `sound_switch` there is something to hear, and a panel that can switch its recording on.
    """

    session: Session
    store: SceneStore
    timing: Timing
    size: tuple[int, int]
    own_sound: bool = False
    resilient: bool = False
    sound_switch: bool = False

    @contextmanager
    def surviving(self) -> Iterator[None]:
        """In a resilient run, an error in the block is reported and makes the exit status 1."""
        try:
            yield
        except MienError as error:
            if not self.resilient:
                raise
            self.session.failed = True
            self.session.notices.error(error)


class Sink[T](ABC):
    """`file` is what its `claim` returned, which the session closes."""

    def __init__(self, context: SinkContext, file: OutputFile | None = None) -> None:
        self.context, self.file = context, file

    @staticmethod
    def claim(session: Session, scene: Scene, inputs: Sequence[str | Path]) -> OutputFile | None:
        """Claim the file that it will write, if any. This comes before the source is opened."""
        return None

    @abstractmethod
    def write(self, value: T, /) -> None:
        """Take the next value. A run may outlive a `MienError`, so raise each only once."""

    def close(self, *, failed: bool = False) -> None:  # noqa: B027 (most hold nothing)
        """Finish. `failed` is whether the run is ending with an error."""


class ReadingSink(Sink[FrameResult]):
    """Gets results without their frames, mirrored if the scene says so, before they are drawn."""

    with_gains = False
    """Whether the scene's gains are applied. They are applied again when a take is played."""

    @property
    def blocking_target(self) -> object | None:
        """What it writes to, if that can hang. In an urgent run it then gets its own thread."""
        return None


class FrameSink(Sink[OutputFrame]):
    """Gets each frame that is drawn for the outputs. It must not keep an urgent run waiting."""

    @property
    def active(self) -> bool:
        """Whether it wants frames now. While none does, none is read back from the GPU."""
        return True

    def write_sound(self, result: FrameResult, seconds: float) -> None:
        """Take the sound of a result, which is first drawn at this time on the frames' clock."""

    def write_audio(self, audio: Waveform, seconds: float) -> bool:
        """Start a clip at this time, on the frames' clock. False if it should be kept but isn't."""
        return True
