"""The records that perception reports about one frame.

Left is the person's own left. Axes are glTF's, with the camera at the origin looking along -Z: X to
the image's right, Y up, in metres. Angles are degrees.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from perception.names import (
    BLENDSHAPES,
    EventKind,
    Expression,
    HandGesture,
    Mouth,
    OwnExpression,
    Side,
    Valence,
)
from perception.quaternions import Quaternion
from perception.smoothing import ramp

Picture = NDArray[np.uint8]
"""Height, width and three channels in blue, green, red order, as OpenCV gives it."""

Floats = NDArray[np.float32]
Triple = tuple[float, float, float]

NO_PICTURE: Final = (0, 0)

LEVEL_DECIBELS: Final = 60
"""The range of a sound's level, which ends at full scale."""

FULL_LOOK: Final = 30.0
"""The degrees that an eyeLook weight of 1 stands for."""


class Box(NamedTuple):
    """A face's bounds in pixels, from mid-forehead to chin and cheek to cheek."""

    x: float
    y: float
    width: float
    height: float

    def overlap(self, other: Box) -> float:
        """The area that the two share."""
        across = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        down = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(0.0, across) * max(0.0, down)


class Gaze(NamedTuple):
    """Where the eyes point, from the head: yaw grows to the person's left, pitch downwards."""

    yaw: float
    pitch: float


class Eyes(NamedTuple):
    """Each eye's own gaze. Left is the person's own left."""

    left: Gaze
    right: Gaze

    @classmethod
    def of(cls, gaze: Gaze, vergence: Gaze) -> Eyes:
        """The eyes that have this mean and this difference."""
        yaw, pitch = vergence.yaw / 2, vergence.pitch / 2
        return cls(
            Gaze(gaze.yaw - yaw, gaze.pitch - pitch), Gaze(gaze.yaw + yaw, gaze.pitch + pitch)
        )

    @classmethod
    def shown_by(cls, shapes: Mapping[str, float]) -> Eyes:
        """What the eight eyeLook shapes say. A missing one is 0."""

        def angle(towards: str, away: str) -> float:
            return (shapes.get(towards, 0.0) - shapes.get(away, 0.0)) * FULL_LOOK

        left_yaw = angle("eyeLookOutLeft", "eyeLookInLeft")
        right_yaw = angle("eyeLookInRight", "eyeLookOutRight")
        return cls(
            Gaze(left_yaw, angle("eyeLookDownLeft", "eyeLookUpLeft")),
            Gaze(right_yaw, angle("eyeLookDownRight", "eyeLookUpRight")),
        )

    @property
    def gaze(self) -> Gaze:
        """The mean of the two."""
        return Gaze((self.left.yaw + self.right.yaw) / 2, (self.left.pitch + self.right.pitch) / 2)

    @property
    def vergence(self) -> Gaze:
        """The right eye's angles less the left's. Its yaw grows as the eyes cross."""
        return Gaze(self.right.yaw - self.left.yaw, self.right.pitch - self.left.pitch)


EYE_LOOKS: Final = np.array(
    [
        [BLENDSHAPES.index(f"eyeLook{left}Left"), BLENDSHAPES.index(f"eyeLook{right}Right")]
        for left, right in (("Out", "In"), ("Down", "Down"), ("In", "Out"), ("Up", "Up"))
    ]
)
"""For each direction of gaze (left, down, right, up), the index of each eye's blendshape."""


def set_eye_looks(weights: Floats, gaze: Gaze, convergence: float = 0.0) -> None:
    """Write a gaze into a vector of weights. Each eye turns `convergence` degrees further in."""
    pitch = gaze.pitch / FULL_LOOK
    weights[EYE_LOOKS.T] = [
        [min(max(look, 0), 1) for look in (yaw, pitch, -yaw, -pitch)]
        for yaw in ((gaze.yaw - convergence) / FULL_LOOK, (gaze.yaw + convergence) / FULL_LOOK)
    ]


def eyes_of(weights: Floats) -> Eyes:
    """Each eye's gaze, from a vector of blendshape weights."""
    return Eyes.shown_by(dict(zip(BLENDSHAPES, weights.tolist(), strict=True)))


class Head(NamedTuple):
    """The head's pose: intrinsic yaw, then pitch, then roll; all zero when it faces the camera.

    Yaw grows as the person turns to their left, pitch as they look down, and roll as the crown
    tips to their right. `position` is the point between the eyes.
    """

    yaw: float
    pitch: float
    roll: float
    position: Triple


class TrackerOverlay(NamedTuple):
    """A tracker's view of a face, for drawing over the image.

    Each of `lines` is a polyline, with one row per point: x and y in pixels. `support` is a
    segmentation map of any size that covers `area` of the image: 0 for nothing, 1 for skin, 2 for
    lips and 3 for the inside of the mouth.
    """

    lines: tuple[Floats, ...]
    support: NDArray[np.uint8] | None = None
    area: Box = Box(0, 0, 0, 0)


@dataclass(frozen=True, slots=True, eq=False)
class Face:
    """One person in one frame.

    `landmarks` has one row per point: x and y in pixels, then depth on the same scale, growing away
    from the camera. In video, `emotion` and `mouth` are debounced labels that change only with an
    event, while `emotion_scores` are this frame's probabilities. `intensity` is how fully `emotion`
    is shown, from 0 to 1, and is 0 for neutral. A person's own expressions have scores only while
    their profile is in use. `workings` builds the tracker's overlay, and any thread may call it.
    A face is not `alive` while it may yet prove to be a picture on the wall. `speaking` is how far
    the reading's voice is taken for this person's, from 0 to 1. The blendshapes then include it.
    """

    id: int
    box: Box
    landmarks: Floats
    head: Head
    gaze: Gaze
    blendshapes: dict[str, float]
    emotion: Expression
    emotion_scores: dict[str, float]
    valence: Valence
    mouth: Mouth
    intensity: float = 0.0
    workings: Callable[[], TrackerOverlay] | None = None
    alive: bool = True
    speaking: float = 0.0

    @property
    def eyes(self) -> Eyes:
        """Each eye's own gaze: `gaze` is their mean, and the eyeLook shapes say how they differ."""
        return Eyes.of(self.gaze, Eyes.shown_by(self.blendshapes).vergence)

    @property
    def blend(self) -> tuple[str, ...]:
        """The emotions with the highest score: more than one when `rules` ends in a tie."""
        top = max(self.emotion_scores.values())
        return tuple(name for name, score in self.emotion_scores.items() if score == top)


@dataclass(frozen=True, slots=True, eq=False)
class Hand:
    """One hand in one frame. `face` is its owner's id, which outlasts a hidden face, or None.

    `landmarks` has 21 rows in MediaPipe's numbering: x and y in pixels, then depth from the wrist
    on the same scale. `curls` go from 0, straight, to 1, thumb first. `angles` are the joints', as
    `perception.hand_model` defines them. In video, `gesture` changes only with an event.

    `position` and `rotation` are the wrist's in the head's space: metres from the point between the
    eyes, with X to the person's left, Y to the crown and Z out of the face. With no rotation the
    fingers point along Y and the palm faces along Z. With no owner, they are in the camera's space.
    """

    side: Side
    face: int | None
    landmarks: Floats
    curls: tuple[float, ...]
    gesture: HandGesture
    angles: Floats
    position: Triple
    rotation: Quaternion


@dataclass(frozen=True, slots=True, eq=False)
class Body:
    """The upper body of the person whose face has the id `face`.

    `shoulders` and `elbows` are in the head's space, as a `Hand` is. `lean` is the chest's yaw,
    pitch and roll, measured as a `Head`'s are.
    """

    face: int
    shoulders: dict[Side, Triple]
    elbows: dict[Side, Triple]
    lean: Triple


def level_of(power: float) -> float:
    """A squared amplitude as a level, from 0 to 1."""
    return ramp(10 * math.log10(power), -LEVEL_DECIBELS, 0) if power > 0 else 0.0


@dataclass(frozen=True, slots=True, eq=False)
class Voice:
    """What is heard, whoever makes it.

    `level` is the loudness of all sound: 0 at 60 dB below full scale or less, and 1 at full scale.
    `visemes` has a weight for each of `names.VISEMES`. They add up to about 1 in speech, however
    loud, and to 0 in silence, noise and music.
    """

    level: float
    visemes: dict[str, float]

    @property
    def activity(self) -> float:
        """How surely this is speech, from 0 to 1."""
        return min(1.0, sum(self.visemes.values()))


class Event(NamedTuple):
    """A discrete change in the person whose face has the id `face`.

    `code` and `name` are the new label, such as an emotion or a mouth shape. For a kind with no
    label the code is 0 and the name repeats the kind. A hand's event has its `side`, and its `face`
    is None if it has no owner.
    """

    kind: EventKind
    face: int | None
    code: int
    name: str
    side: Side | None = None

    @classmethod
    def of(
        cls,
        kind: EventKind,
        face: int | None,
        label: Expression | Mouth | HandGesture | None = None,
        side: Side | None = None,
    ) -> Event:
        """The event that reports a new `label`, or else just its kind."""
        return cls(kind, face, label.code if label else 0, label or kind, side)


@dataclass(frozen=True, slots=True, eq=False)
class Reading:
    """All that was perceived at one moment. The main face is the first of `faces`.

    `time` is the source's, in seconds, and `size` is the frame's width and height. `expressions`
    are those beyond the seven that a face may show: the profile's own.

    Each modality has its own field, and all share `events`. A stage adds its part with
    `dataclasses.replace`, so it carries the other fields along without knowing them.
    """

    time: float
    faces: tuple[Face, ...]
    events: tuple[Event, ...]
    size: tuple[int, int]
    expressions: tuple[OwnExpression, ...] = ()
    hands: tuple[Hand, ...] = ()
    bodies: tuple[Body, ...] = ()
    follows_hands: bool = False
    """Whether hands were looked for, so that no `hands` means that none is in view."""
    voice: Voice | None = None
    """None if nothing is listened to."""

    @property
    def has_picture(self) -> bool:
        """False for a reading of sound alone, whose `size` is `NO_PICTURE`."""
        return self.size != NO_PICTURE
