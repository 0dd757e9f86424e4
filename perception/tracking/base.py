"""What every tracker provides. Identity, settled labels, gestures and events are built on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple, Protocol

from perception.classifiers.base import FaceLabels, intensity_of
from perception.crop import SquareCrop
from perception.features.motion import FaceMotion
from perception.methods import Methods
from perception.names import BLENDSHAPES, OBSERVERS
from perception.reading import Face, Picture, TrackerOverlay
from perception.zones import FaceQuery


class FaceDetection(Protocol):
    """One face in one picture."""

    @property
    def track(self) -> int:
        """The same for as long as the face is followed without a break, and never used again."""

    @property
    def crop(self) -> SquareCrop:
        """The square about the face, `crop.MARGIN` times its height."""


class FaceTracker[Seen: FaceDetection](Protocol):
    """Finds and follows faces, knowing nothing of whose they are. `wanted` is set each frame."""

    wanted: FaceQuery

    def update(self, picture: Picture, elapsed: float) -> list[Seen]:
        """The faces in the next picture of a video, `elapsed` seconds after the last."""


class FaceObservation(NamedTuple):
    """One frame of one face: its smoothed motion, and labels that are not yet settled."""

    motion: FaceMotion
    verdict: FaceLabels
    workings: Callable[[], TrackerOverlay] | None = None


class FaceObserver[Seen: FaceDetection](ABC):
    """Watches one person from their arrival, and keeps what it learns of them.

    `smoothing` scales how calm their motion is made, and can change between frames.
    """

    smoothing = 1.0

    @abstractmethod
    def __init__(self, methods: Methods) -> None: ...

    @staticmethod
    @abstractmethod
    def tracker(max_faces: int) -> FaceTracker[Seen]:
        """A new tracker, of the kind whose sightings this observer reads."""

    @staticmethod  # noqa: B027
    def check(methods: Methods) -> None:
        """Raise ValueError for a method that needs a measurement this tracker cannot take."""

    @abstractmethod
    def use(self, methods: Methods) -> None:
        """Classify with these methods from the next frame on."""

    @abstractmethod
    def observe(
        self, picture: Picture, sighting: Seen, elapsed: float, steady: bool
    ) -> FaceObservation:
        """Read the next frame. Just after a break it is not `steady`, and teaches nothing."""

    @abstractmethod
    def interrupt(self) -> None:
        """The face was lost and is found again: forget its motion, but not the person."""

    @abstractmethod
    def take_neutral(self) -> None:
        """Take the last frame as the face at rest, looking straight ahead."""

    def doubt(self, sighting: Seen) -> float | None:
        """The probability that this is somebody else, or None if the tracker cannot tell."""
        return None

    def intensity(self, observation: FaceObservation) -> float:
        """How fully the verdict's emotion is shown."""
        return intensity_of(observation.verdict.emotion, observation.motion.weights)


def observer_of(tracker: str) -> type[FaceObserver[Any]]:
    """The observer that goes with a tracker's name."""
    kind: type[FaceObserver[Any]] = resolve_name(f"perception.tracking.{OBSERVERS[tracker]}")
    return kind


def face_of(id: int, observation: FaceObservation, intensity: float) -> Face:
    """An observation as the record that users get."""
    motion = observation.motion
    return Face(
        id,
        motion.box,
        motion.landmarks,
        motion.head,
        motion.gaze,
        dict(zip(BLENDSHAPES, motion.weights.tolist(), strict=True)),
        *observation.verdict,
        intensity,
        observation.workings,
    )
