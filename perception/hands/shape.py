"""From a hand's landmarks to its rotation, joint angles and curls."""

from typing import NamedTuple

import numpy as np

from perception.geometry import Matrix
from perception.hand_model import BASE_AXES, BASES, CHAINS, INDEX, LITTLE, MIDDLE, WRIST
from perception.hands.tracker import TrackedHand
from perception.names import HandGesture
from perception.reading import Event, Floats


class HandShape(NamedTuple):
    """`rotation` takes the hand's space to the camera's. The rest is as a `Hand` has it."""

    rotation: Matrix
    angles: Floats
    curls: tuple[float, ...]
    gesture: HandGesture


class HandShapeReader:
    """Follows the shape of one hand."""

    def update(
        self, hand: TrackedHand, elapsed: float, smoothing: float, events: list[Event]
    ) -> HandShape:
        """Read the next frame, and add what happened in it to `events`."""
        world, sign = hand.world * (1, -1, -1), -hand.side.sign
        y = world[BASES[MIDDLE]] - world[WRIST]
        z = sign * np.cross(world[BASES[INDEX]] - world[BASES[LITTLE]], y)
        rotation = np.array([a / np.linalg.norm(a) for a in (np.cross(y, z), y, z)]).T
        bones = np.diff((world @ rotation * (sign, 1, 1))[CHAINS], axis=1) @ BASE_AXES
        flexion = np.unwrap(np.arctan2(bones[..., 2], bones[..., 1]))
        abduction = np.arcsin(bones[:, 0, 0] / np.linalg.norm(bones[:, 0], axis=1))
        angles = np.degrees(np.column_stack([abduction, np.diff(flexion, prepend=0)]))
        curls = tuple(np.clip(flexion[:, -1] / 4, 0, 1).tolist())
        return HandShape(rotation, angles.astype(np.float32), curls, HandGesture.NONE)
