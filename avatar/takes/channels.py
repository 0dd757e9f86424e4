"""What an animation moves in one character, and the numbers for each pose."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from avatar.rig.character import Character
from avatar.rig.pose import Pose
from avatar.rig.puppet import Puppet
from perception.reading import Floats

_TURNED = ("chest", "neck", "head", "leftEye", "rightEye", "jaw")


class Channel(NamedTuple):
    """One of glTF's paths on a node of the skeleton, and its columns in a row."""

    node: int
    path: str
    columns: slice


class Channels:
    """Turns poses into rows of numbers: the bones that a pose turns, the roots, and the morphs.

    `still` are the nodes that must not be moved. `nodes` are those that are.
    """

    def __init__(self, character: Character, still: set[int]) -> None:
        skeleton = character.skeleton
        self._puppet = Puppet(character)
        bones = {skeleton.bones[bone] for bone in _TURNED if bone in skeleton.bones}
        roots = set(np.flatnonzero(skeleton.parents < 0).tolist())
        self.nodes = sorted((bones | roots) - still)
        self._parents = skeleton.parents[self.nodes]
        self._resting = split(skeleton.local[self.nodes])[1]
        self._morphed = {
            part.node: place for place, part in enumerate(character.parts) if part.morphs.names
        }
        widths = [
            *((node, "translation", 3) for node in self.nodes),
            *((node, "rotation", 4) for node in self.nodes),
            *(
                (n, "weights", len(character.parts[p].morphs.names))
                for n, p in self._morphed.items()
            ),
        ]
        self.channels, self.width = list[Channel](), 0
        for node, path, width in widths:
            if path != "translation" or node in roots:
                self.channels.append(Channel(node, path, slice(self.width, self.width + width)))
            self.width += width

    def rows(self, poses: list[Pose]) -> Floats:
        """A row for each pose."""
        worlds, weights = [], []
        for pose in poses:
            world, morphs, _ = self._puppet.stance(pose)
            worlds.append((world[self.nodes], world[self._parents]))
            weights.append(np.concatenate([[], *(morphs[p] for p in self._morphed.values())]))
        own, above = np.array(worlds, float).swapaxes(0, 1)
        above[:, self._parents < 0] = np.eye(4)
        places, turns, _ = split((np.linalg.pinv(above) @ own).reshape(-1, 4, 4))
        turns = turns.reshape(len(poses), -1, 4)
        # A quaternion and its negative are one turn, but not every program blends them as one.
        turns *= np.where(np.vecdot(turns, self._resting) < 0, -1, 1)[..., None]
        columns = (places.reshape(len(poses), -1), turns.reshape(len(poses), -1), weights)
        return np.hstack(columns).astype(np.float32)


def split(matrices: Floats) -> tuple[NDArray[Any], ...]:
    """The translations, quaternions and scales of 4x4 matrices. A reflection is put in X."""
    axes = matrices[:, :3, :3].astype(float)
    scales = np.linalg.norm(axes, axis=1)
    scales[np.linalg.det(axes) < 0, 0] *= -1
    flat = np.abs(scales).min(axis=1) < 1e-12
    axes[flat] = np.eye(3)
    axes[~flat] /= scales[~flat, None]
    return matrices[:, :3, 3], Rotation.from_matrix(axes).as_quat(), scales
