"""Each person's upper body, and their hands' places on it, in the head's space."""

import math
from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np

from perception.crop import as_complex
from perception.estimator import Occlusion
from perception.geometry import Matrix, ReferencePose, euler_angles, focal_length
from perception.hand_model import WRIST, hand_points
from perception.hands.arms import ArmSolver, PlacedArm, apparent_range
from perception.hands.occlusion import OcclusionDetector
from perception.hands.pose_network import PoseNetwork
from perception.hands.shape import HandShape
from perception.hands.shoulders import UPPER_ARM, Torso, TorsoTracker, gain
from perception.hands.tracker import TrackedHand
from perception.hands.viewpoint import Viewpoint, ray, turn_towards
from perception.names import Side
from perception.quaternions import quaternion
from perception.reading import Body, Face, Hand, Picture, Triple
from perception.thumbnail import FrameCache

_REMEMBERED: Final = 2.0
"""Seconds for which a body outlasts its face, as long as the face's id does."""
_PAUSE_WITH_HANDS, _PAUSE = 0.5, 2.0
"""The least seconds between runs of the pose network, however many people there are."""

_HANGING: Final = np.array([0.24, -0.97, 0.05])
"""The direction of a left upper arm at rest, in the chest's space."""
_HANGING_PRECISION: Final = 1 / 0.05**2
_ELBOW_TIME, _RESTING_TIME = 0.04, 0.2
"""The time constants of an elbow whose hand is in view, and of one whose hand is not."""


class _Person:
    """What is known of one person's body. `view` is of their face as it was last seen."""

    def __init__(self, view: Viewpoint) -> None:
        self.view, self.absent = view, 0.0
        self.torso, self.cover = TorsoTracker(view), OcclusionDetector()
        self._arms = ArmSolver()
        self._upper_arms: dict[Side, Matrix] = {}

    def update(
        self,
        id: int,
        image: Picture,
        hands: Mapping[Side, tuple[TrackedHand, HandShape]],
        network: PoseNetwork | None,
        elapsed: float,
        smoothing: float,
    ) -> tuple[Body, dict[Side, PlacedArm]]:
        view = self.view
        wrists = {
            side: view.direction(complex(*hand.landmarks[WRIST, :2].tolist()))
            for side, (hand, _) in hands.items()
        }
        torso = self.torso.update(image, view, wrists, network, elapsed, smoothing)
        arms = self._arms.update(hands, view, torso, elapsed, smoothing)
        shoulders = np.array(list(torso.shoulders.values()))
        for side, shoulder in zip(Side, shoulders, strict=True):
            if side in arms:
                upper_arm, time = arms[side].elbow - shoulder, _ELBOW_TIME * smoothing
            else:
                upper_arm, time = _hanging(side, torso, view), _RESTING_TIME
            last = self._upper_arms.get(side, upper_arm)
            self._upper_arms[side] = last + (upper_arm - last) * gain(elapsed, time)
        elbows = shoulders + list(self._upper_arms.values())
        chest = view.reference.level(torso.rotation) if view.reference else torso.rotation
        joints = (
            dict(zip(Side, map(tuple, (points @ view.head).tolist()), strict=True))
            for points in (shoulders, elbows)
        )
        return Body(id, *joints, euler_angles(chest)), arms


def _hanging(side: Side, torso: Torso, view: Viewpoint) -> Matrix:
    """An upper arm whose hand is not in view: at rest, but for where its elbow was seen."""
    length = UPPER_ARM * torso.build
    x, y, z = (torso.rotation @ (_HANGING * (side.sign * length, length, length))).tolist()
    (seen, precision), shoulder = torso.elbows[side], torso.shoulders[side]
    rest = complex(x, y)
    seen = seen * (view.distance - shoulder[2] - z) - complex(*shoulder[:2])
    arm = rest + (seen - rest) * precision / (precision + _HANGING_PRECISION)
    return np.array([arm.real, arm.imag, z])


def _in_camera_space(
    hand: TrackedHand, shape: HandShape, size: tuple[int, int]
) -> tuple[Matrix, Matrix]:
    """The wrist and rotation of a hand that has no owner, as if it were of an adult's size."""
    pixels = as_complex(hand.landmarks).astype(complex)
    model = hand_points(shape.angles, hand.side) @ shape.rotation.T
    depth = apparent_range(pixels / focal_length(size), model) + model[:, 2].mean()
    wrist = np.multiply(ray(complex(pixels[WRIST]), size), depth)
    return wrist, turn_towards(*ray(complex(pixels.mean()), size)) @ shape.rotation


class BodyTracker:
    """Follows each person's shoulders, elbows and wrists, and what hands cover of their face."""

    def __init__(self) -> None:
        self._network, self._since_network = PoseNetwork(), math.inf
        self._people: dict[int, _Person] = {}

    def occlusion(self, face: int) -> Occlusion:
        """What hands covered of the face with this id, in the last frame."""
        return self._people[face].cover.occlusion if face in self._people else Occlusion()

    def update(
        self,
        frame: FrameCache,
        faces: Sequence[Face],
        shapes: Sequence[tuple[TrackedHand, HandShape]],
        elapsed: float,
        smoothing: float,
        references: Mapping[int, ReferencePose | None] = {},
    ) -> tuple[tuple[Hand, ...], tuple[Body, ...]]:
        """The hands and the bodies of the next frame.

        `references` has what each face's pose is reported against, by its id.
        """
        size = frame.thumbnail.size
        self._see(faces, references, size, elapsed)
        measured = self._next_to_measure(bool(shapes), elapsed)
        landmarks = [hand.landmarks for hand, _ in shapes]
        bodies, places = {}, {}
        for id, person in self._people.items():
            person.cover.update(person.view, landmarks, elapsed)
            own = {hand.side: (hand, shape) for hand, shape in shapes if hand.face == id}
            if own or not person.absent:
                network = self._network if person is measured else None
                bodies[id], arms = person.update(id, frame.image, own, network, elapsed, smoothing)
                inverse = person.view.head.T
                for side, (wrist, rotation, _) in arms.items():
                    places[own[side][0].id] = inverse @ wrist, inverse @ rotation

        hands = []
        for hand, shape in shapes:
            wrist, rotation = places.get(hand.id) or _in_camera_space(hand, shape, size)
            position: Triple = tuple(wrist.tolist())
            owner = hand.face if hand.id in places else None
            fingers = hand.landmarks, shape.curls, shape.gesture, shape.angles
            hands.append(Hand(hand.side, owner, *fingers, position, quaternion(rotation)))
        return tuple(hands), tuple(bodies[face.id] for face in faces)

    def _see(
        self,
        faces: Sequence[Face],
        references: Mapping[int, ReferencePose | None],
        size: tuple[int, int],
        elapsed: float,
    ) -> None:
        people = self._people
        for person in people.values():
            person.absent += elapsed
        for face in faces:
            view = Viewpoint(face.head, references.get(face.id), size)
            person = people[face.id] = people.get(face.id) or _Person(view)
            person.view, person.absent = view, 0.0
        self._people = {id: each for id, each in people.items() if each.absent <= _REMEMBERED}

    def _next_to_measure(self, hands: bool, elapsed: float) -> _Person | None:
        """Whom the pose network is to run on in this frame, if anyone."""
        self._since_network += elapsed
        if self._since_network < (_PAUSE_WITH_HANDS if hands else _PAUSE):
            return None
        due = [
            each for each in self._people.values() if not each.absent and each.torso.staleness >= 1
        ]
        if due:
            self._since_network = 0.0
        return max(due, key=lambda each: each.torso.staleness, default=None)
