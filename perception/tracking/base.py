"""The interface of a face tracker. Identity, debouncing, gestures and events are built on it.

A `FaceTracker` finds and follows all the faces, and knows nothing of whose they are. A
`FaceObserver` turns one person's detections into motion and labels. To add a tracker, write the two
and give the observer a row in `perception.names.OBSERVERS`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, ClassVar, NamedTuple, Protocol

from perception.classifiers.base import FaceLabels
from perception.classifiers.exemplar import ExemplarClassifier, intensity_of
from perception.crop import SquareCrop
from perception.estimator import Measurement, Occlusion
from perception.features.motion import FaceMotion
from perception.geometry import ReferencePose
from perception.methods import Methods
from perception.names import BLENDSHAPES, OBSERVERS
from perception.profile import Profile
from perception.reading import Face, Picture, TrackerOverlay
from perception.zones import FaceQuery


class FaceDetection(Protocol):
    """One face in one frame."""

    @property
    def track_id(self) -> int:
        """The same for as long as the face is tracked without a break, and never used again."""

    @property
    def crop(self) -> SquareCrop:
        """The square about the face, `crop.MARGIN` times its height."""


class FaceTracker[Detection: FaceDetection](Protocol):
    """Finds and follows faces. `query` is set before each frame."""

    query: FaceQuery

    def update(self, image: Picture, elapsed: float) -> list[Detection]:
        """The faces in the next frame of a video, `elapsed` seconds after the last."""


class FaceObservation(NamedTuple):
    """One frame of one face: its smoothed motion, and labels that are not yet debounced."""

    motion: FaceMotion
    labels: FaceLabels
    workings: Callable[[], TrackerOverlay] | None = None

    def face(self, id: int, intensity: float) -> Face:
        """The record that users get."""
        landmarks, box, head, gaze, weights = self.motion
        shapes = dict(zip(BLENDSHAPES, weights.tolist(), strict=True))
        return Face(id, box, landmarks, head, gaze, shapes, *self.labels, intensity, self.workings)


class FaceObserver[Detection: FaceDetection](ABC):
    """Observes one person from their arrival, and keeps what it learns of them.

    `smoothing` scales the smoothing of their motion, and `occlusion` says what a hand is known to
    cover. Both can change between frames. The head's pose is reported against `reference_pose`, if
    there is one. An observer that `supports_profiles` sets `measurement` to the face in the last
    frame, and overrides the three profile methods.
    """

    supports_profiles: ClassVar[bool] = False
    smoothing = 1.0
    occlusion = Occlusion()
    reference_pose: ReferencePose | None = None
    measurement: Measurement | None = None

    @abstractmethod
    def __init__(self, methods: Methods) -> None: ...

    @staticmethod
    @abstractmethod
    def new_tracker(max_faces: int) -> FaceTracker[Detection]:
        """A tracker of the kind whose detections this observer reads."""

    @staticmethod  # noqa: B027
    def check_methods(methods: Methods) -> None:
        """Raise ValueError for a method that needs a measurement this tracker cannot take."""

    @abstractmethod
    def select(self, methods: Methods) -> None:
        """Classify with these methods from the next frame on."""

    @abstractmethod
    def observe(
        self, image: Picture, detection: Detection, elapsed: float, stable: bool
    ) -> FaceObservation:
        """Read the next frame. Just after a break it is not `stable`, and nothing is learned."""

    @abstractmethod
    def interrupt(self) -> None:
        """The face was lost and is found again: forget its motion, but not the person."""

    @abstractmethod
    def take_neutral(self) -> None:
        """Take the last frame as the neutral face, looking straight ahead."""

    def mismatch(self, detection: Detection) -> float | None:
        """The probability that this is somebody else, or None if the tracker cannot tell."""
        return None

    def mouth_covered(self, detection: Detection) -> float:
        """The probability that the mouth is hidden in this detection, the last one observed."""
        return float(self.occlusion.mouth)

    def intensity(self, observation: FaceObservation) -> float:
        """How fully the labelled emotion is shown, from 0 to 1."""
        return intensity_of(observation.labels.emotion, observation.motion.weights)

    def set_profile(self, profile: Profile, exemplars: ExemplarClassifier | None) -> None:  # noqa: B027
        """Offer a profile and its lessons, to be used while this seems to be its person."""

    def current_profile(self) -> Profile | None:
        """A profile with the last frame as the neutral, and its pose as straight ahead."""
        return None

    def learned_profile(self) -> Profile | None:
        """A profile of the neutral face learned so far, if it is known well enough."""
        return None


def observer_class(tracker: str) -> type[FaceObserver[Any]]:
    """The observer for a tracker's name, imported now if need be."""
    cls: type[FaceObserver[Any]] = resolve_name(OBSERVERS[tracker])
    return cls
