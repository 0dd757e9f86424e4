"""Each person's upper body, and their hands' places on it, in the head's space."""

import math
from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np

from perception.crop import as_complex
from perception.estimator import Occlusion
from perception.features.motion import bounding_box
from perception.geometry import Matrix, ReferencePose, euler_angles, focal_length
from perception.hand_model import WRIST, hand_points
from perception.hands.arms import UPPER_ARM, ArmSolver, PlacedArm, apparent_range, middle_of
from perception.hands.occlusion import OcclusionDetector
from perception.hands.pose_network import PoseNetwork
from perception.hands.shape import HandShape
from perception.hands.shoulders import TorsoEstimate, TorsoTracker
from perception.hands.tracker import TrackedHand
from perception.hands.viewpoint import Viewpoint, ray, turn_towards
from perception.names import Side
from perception.quaternions import quaternion
from perception.reading import Body, Box, Face, Hand, Picture, Triple
from perception.smoothing import smoothing_factor
from perception.thumbnail import FrameCache

_REMEMBERED: Final = 2.0
"""Seconds for which a body outlasts its face, as long as the face's id does."""
_NETWORK_PAUSE_WITH_HANDS, _NETWORK_PAUSE = 0.7, 3.0
"""The least seconds between runs of the pose network, however many people there are."""
_TORSO_PAUSE, _TORSO_PAUSE_AT_REST, _TORSO_EASE = 0.12, 0.25, 0.08
"""A torso moves slowly, so it is followed only so often, and eased with this time constant."""
_AT_REST: Final = 0.01
"""A head that has moved by fewer metres since then is at rest."""

_HANGING: Final = np.array([0.24, -0.97, 0.05])
"""The direction of a left upper arm at rest, in the chest's space."""
_HANGING_PRECISION: Final = 1 / 0.05**2
_ELBOW_EASE, _SINKING = 0.03, 0.2
"""The time constants of an elbow whose hand is in view, and of one whose hand is not."""

_SHOULDERS, _UPPER_ARMS, _LEAN = slice(0, 2), slice(2, 4), 4


class _Person:
    """What is known of one person's body. `view` and `box` are of their face, as last seen.

    Their posture has a row for each shoulder, from the neck; for each upper arm; and for the lean.
    """

    _torso: TorsoEstimate
    _target: Matrix

    def __init__(self, view: Viewpoint, box: Box) -> None:
        self.view, self.box, self.absent = view, box, 0.0
        self.tracker, self.cover = TorsoTracker(view), OcclusionDetector()
        self._arms, self._since_torso, self._followed_at = ArmSolver(), 0.0, view.position
        self._posture: Matrix | None = None

    def update(
        self,
        id: int,
        image: Picture,
        hands: Sequence[tuple[TrackedHand, HandShape]],
        network: PoseNetwork | None,
        elapsed: float,
        smoothing: float,
    ) -> tuple[Body, list[PlacedArm]]:
        view = self.view
        self._since_torso += elapsed
        at_rest = math.dist(view.position[:2], self._followed_at[:2]) < _AT_REST
        pause = _TORSO_PAUSE_AT_REST if at_rest else _TORSO_PAUSE
        if self._posture is None or network or self._since_torso >= pause:
            self._follow_torso(image, hands, network, smoothing)
        arms = self._arms.update(hands, view, self._torso, elapsed, smoothing)

        times = [_TORSO_EASE * smoothing] * len(self._target)
        times[_UPPER_ARMS] = _SINKING, _SINKING
        for (hand, _), arm in zip(hands, arms, strict=True):
            row = _UPPER_ARMS.start + (hand.side is Side.RIGHT)
            self._target[row], times[row] = arm.upper_arm, _ELBOW_EASE * smoothing
        posture = self._posture = self._target.copy() if self._posture is None else self._posture
        posture += (self._target - posture) * [[smoothing_factor(elapsed, time)] for time in times]

        sockets = posture[_SHOULDERS] + view.neck
        shoulders, elbows = (
            dict(zip(Side, map(tuple, (points @ view.head).tolist()), strict=True))
            for points in (sockets, sockets + posture[_UPPER_ARMS])
        )
        return Body(id, shoulders, elbows, tuple(posture[_LEAN].tolist())), arms

    def _follow_torso(
        self,
        image: Picture,
        hands: Sequence[tuple[TrackedHand, HandShape]],
        network: PoseNetwork | None,
        smoothing: float,
    ) -> None:
        view, pixels = self.view, {hand.side: middle_of(hand) for hand, _ in hands}
        torso = self.tracker.update(image, view, pixels, network, self._since_torso, smoothing)
        self._torso, self._since_torso, self._followed_at = torso, 0.0, view.position
        chest = view.reference.level(torso.rotation) if view.reference else torso.rotation
        hanging = (_hanging(side, torso, view) for side in Side)
        self._target = np.array([*torso.shoulders.values(), *hanging, euler_angles(chest)])
        self._target[_SHOULDERS] -= view.neck


def _hanging(side: Side, torso: TorsoEstimate, view: Viewpoint) -> Triple:
    """An upper arm whose hand is not in view: at rest, but for where its elbow was seen."""
    length = UPPER_ARM * torso.build
    x, y, z = (torso.rotation @ (_HANGING * (side.sign * length, length, length))).tolist()
    (seen, precision), shoulder = torso.elbows[side], torso.shoulders[side]
    rest = complex(x, y)
    seen = seen * (view.distance - shoulder[2] - z) - complex(*shoulder[:2])
    arm = rest + (seen - rest) * precision / (precision + _HANGING_PRECISION)
    return arm.real, arm.imag, z


def _in_camera_space(
    hand: TrackedHand, shape: HandShape, size: tuple[int, int]
) -> tuple[Matrix, Matrix]:
    """The wrist and rotation of a hand that has no owner, as if it were of an adult's size."""
    pixels = as_complex(hand.landmarks).astype(complex)
    model = hand_points(shape.angles, hand.side) @ shape.rotation.T
    depth = apparent_range(pixels / focal_length(size), model) + model[:, 2].mean()
    wrist = np.multiply(ray(complex(pixels[WRIST]), size), depth)
    return wrist, turn_towards(*ray(middle_of(hand), size)) @ shape.rotation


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
        references: Mapping[int, ReferencePose | None],
    ) -> tuple[tuple[Hand, ...], tuple[Body, ...]]:
        """The hands and the bodies of the next frame.

        `references` has what each face's pose is reported against, by its id.
        """
        size = frame.thumbnail.size
        self._see(faces, references, size, elapsed)
        measured = self._next_to_measure(bool(shapes), elapsed)
        boxes = [(bounding_box(hand.landmarks), hand.landmarks) for hand, _ in shapes]
        bodies, places = {}, {}
        for id, person in self._people.items():
            over_face = [landmarks for box, landmarks in boxes if box.overlap(person.box)]
            person.cover.update(person.view, over_face, elapsed)
            own = [(hand, shape) for hand, shape in shapes if hand.face == id]
            if own or not person.absent:
                network = self._network if person is measured else None
                bodies[id], arms = person.update(id, frame.image, own, network, elapsed, smoothing)
                inverse = person.view.head.T
                for (hand, _), arm in zip(own, arms, strict=True):
                    places[hand.id] = inverse @ arm.wrist, inverse @ arm.rotation

        hands = []
        for hand, shape in shapes:
            wrist, rotation = places.get(hand.id) or _in_camera_space(hand, shape, size)
            position: Triple = tuple(wrist.tolist())
            owner = hand.face if hand.id in places else None
            fingers = hand.landmarks, shape.curls, shape.gesture, shape.angles
            hands.append(Hand(hand.side, owner, *fingers, position, quaternion(rotation)))
        return tuple(hands), tuple(bodies[face.id] for face in faces)

    def measure(
        self,
        frame: FrameCache,
        faces: Sequence[Face],
        shapes: Sequence[tuple[TrackedHand, HandShape]],
    ) -> tuple[tuple[Hand, ...], tuple[Body, ...]]:
        """The hands and the bodies in a still photo. Everyone who was followed is forgotten."""
        self._people = {}
        # Each update runs the pose network on one more person.
        for _ in faces[1:]:
            self.update(frame, faces, shapes, _NETWORK_PAUSE, 0, {})
        return self.update(frame, faces, shapes, _NETWORK_PAUSE, 0, {})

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
            person = people[face.id] = people.get(face.id) or _Person(view, face.box)
            person.view, person.box, person.absent = view, face.box, 0.0
        self._people = {id: each for id, each in people.items() if each.absent <= _REMEMBERED}

    def _next_to_measure(self, hands: bool, elapsed: float) -> _Person | None:
        """Whom the pose network is to run on in this frame, if anyone."""
        self._since_network += elapsed
        if self._since_network < (_NETWORK_PAUSE_WITH_HANDS if hands else _NETWORK_PAUSE):
            return None
        due = [
            each
            for each in self._people.values()
            if not each.absent and each.tracker.staleness >= 1
        ]
        if due:
            self._since_network = 0.0
        return max(due, key=lambda each: each.tracker.staleness, default=None)
