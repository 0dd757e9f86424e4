"""Placing hands and the upper body in the head's space."""

from collections.abc import Mapping, Sequence

import numpy as np

from perception.geometry import focal_length, rotation_matrix
from perception.hand_model import WRIST
from perception.hands.shape import HandShape
from perception.hands.tracker import TrackedHand
from perception.names import Side
from perception.quaternions import quaternion
from perception.reading import Body, Face, Hand
from perception.thumbnail import FrameCache


class BodyTracker:
    """Follows each person's shoulders, elbows and wrists."""

    def update(
        self,
        frame: FrameCache,
        faces: Sequence[Face],
        shapes: Sequence[tuple[TrackedHand, HandShape]],
        elapsed: float,
        smoothing: float,
    ) -> tuple[tuple[Hand, ...], tuple[Body, ...]]:
        """The hands and the bodies of the next frame."""
        size, hands, bodies = frame.thumbnail.size, [], []
        heads: Mapping[int | None, Face] = {face.id: face for face in faces}
        for hand, (rotation, angles, curls, gesture) in shapes:
            face = heads.get(hand.face)
            depth = -face.head.position[2] - 0.2 if face else 0.6
            x, y = (hand.landmarks[WRIST, :2] - np.divide(size, 2)) * depth / focal_length(size)
            wrist = np.array([x, -y, -depth])
            if face:
                inverse = rotation_matrix(face.head[:3]).T
                wrist, rotation = inverse @ (wrist - face.head.position), inverse @ rotation
            placed = tuple(wrist.tolist()), quaternion(rotation)
            hands.append(
                Hand(hand.side, hand.face, hand.landmarks, curls, gesture, angles, *placed)
            )
        for face in faces:
            turn = rotation_matrix(face.head[:3])
            shoulders, elbows = (
                {side: tuple(((x * side.sign, y, z) @ turn).tolist()) for side in Side}
                for x, y, z in ((0.18, -0.24, -0.09), (0.24, -0.52, -0.05))
            )
            bodies.append(Body(face.id, shoulders, elbows, (0.0, 0.0, 0.0)))
        return tuple(hands), tuple(bodies)
