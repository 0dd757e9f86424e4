"""Readings as a glTF animation on a character, for Blender or an engine's timeline."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from avatar.behaviour.mirror import MirrorBehaviour
from avatar.errors import wrap_os_errors
from avatar.files import OutputFile
from avatar.reading_filters import mirrored
from avatar.resources import CHARACTERS, character_names
from avatar.rig.animator import Animator
from avatar.rig.character import Character
from avatar.rig.gltf.document import local_matrix, node_parents
from avatar.rig.gltf.loader import load_character
from avatar.rig.pose import Pose
from avatar.takes.glb import GlbBuilder
from avatar.timeline import Timeline
from perception.reading import Floats, Reading

# MERGED from avatar.takes.channels:
# What an animation moves in one character, and the numbers for each pose.

_TURNED = ("chest", "neck", "head", "leftEye", "rightEye", "jaw")


class AnimationChannel(NamedTuple):
    """One of glTF's paths on a node of the skeleton, and its columns in a row."""

    node: int
    path: str
    columns: slice


class KeyframeBaker:
    """Turns poses into rows of numbers: the bones that a pose turns, the roots, and the morphs.

    `still` are the nodes that must not be moved. `nodes` are those that are.
    """

    def __init__(self, character: Character, still: set[int]) -> None:
        skeleton = character.skeleton
        self._puppet = Animator(character)
        bones = {skeleton.bones[bone] for bone in _TURNED if bone in skeleton.bones}
        roots = set(np.flatnonzero(skeleton.parents < 0).tolist())
        self.nodes = sorted((bones | roots) - still)
        self._parents = skeleton.parents[self.nodes]
        self._resting = decompose(skeleton.local[self.nodes])[1]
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
        self.channels, self.width = list[AnimationChannel](), 0
        for node, path, width in widths:
            if path != "translation" or node in roots:
                self.channels.append(
                    AnimationChannel(node, path, slice(self.width, self.width + width))
                )
            self.width += width

    def rows(self, poses: list[Pose]) -> Floats:
        """A row for each pose."""
        worlds, weights = [], []
        for pose in poses:
            world, morphs, _ = self._puppet.evaluate(pose)
            worlds.append((world[self.nodes], world[self._parents]))
            weights.append(np.concatenate([[], *(morphs[p] for p in self._morphed.values())]))
        own, above = np.array(worlds, float).swapaxes(0, 1)
        above[:, self._parents < 0] = np.eye(4)
        places, turns, _ = decompose((np.linalg.pinv(above) @ own).reshape(-1, 4, 4))
        turns = turns.reshape(len(poses), -1, 4)
        # A quaternion and its negative are one turn, but not every program blends them as one.
        turns *= np.where(np.vecdot(turns, self._resting) < 0, -1, 1)[..., None]
        columns = (places.reshape(len(poses), -1), turns.reshape(len(poses), -1), weights)
        return np.hstack(columns).astype(np.float32)


def decompose(matrices: Floats) -> tuple[NDArray[Any], ...]:
    """The translations, quaternions and scales of 4x4 matrices. A reflection is put in X."""
    axes = matrices[:, :3, :3].astype(float)
    scales = np.linalg.norm(axes, axis=1)
    scales[np.linalg.det(axes) < 0, 0] *= -1
    flat = np.abs(scales).min(axis=1) < 1e-12
    axes[flat] = np.eye(3)
    axes[~flat] /= scales[~flat, None]
    return matrices[:, :3, 3], Rotation.from_matrix(axes).as_quat(), scales


_USUAL_STEP = 1 / 30
_BATCH = 256
_KINDS = {"translation": ("VEC3", 3), "rotation": ("VEC4", 4), "weights": ("SCALAR", 1)}


class AnimationWriter:
    """Poses a character as the mirror does, with the person's left as its own left.

    A GLB's description comes before its data, so the keys wait on disk until it is closed.
    """

    def __init__(self, output: OutputFile, avatar: str) -> None:
        self._output, self._path = output, output.path
        character = load_character(avatar)
        own = avatar in character_names()
        self._glb = GlbBuilder(CHARACTERS / f"{avatar}.glb" if own else Path(avatar))
        records = self._glb.document.gltf.nodes
        order = self._numbers = list(node_parents(records))
        # glTF ignores the place of a skinned mesh, and its validator objects to moving one.
        still = {p for p, n in enumerate(order) if _is_only_skinned(records[n])}
        self._channels = KeyframeBaker(character, still)
        for place, local in enumerate(character.skeleton.local):
            changed = not np.allclose(local, local_matrix(records[order[place]]), atol=1e-6)
            if place in self._channels.nodes or (changed and place not in still):
                self._stand(order[place], local)
        self._mirror, self._timeline = MirrorBehaviour(), Timeline()
        self._times: list[float] = []
        self._poses: list[Pose] = []
        self._count, self._end = 0, -1.0
        with wrap_os_errors(self._path, "cannot be written"):
            self._spool = tempfile.TemporaryFile(dir=self._path.parent)  # noqa: SIM115

    def write(self, reading: Reading, _source: str | None = None) -> None:
        """Add a key. The readings of several inputs follow one another."""
        seconds = self._timeline.advance(reading.time, _USUAL_STEP)
        pose = self._mirror.update(mirrored(reading), seconds)
        # Keys must rise in 32 bits too.
        if (key := float(np.float32(seconds))) > self._end:
            self._times.append(key)
            self._poses.append(pose)
            self._count, self._end = self._count + 1, key
        if len(self._poses) == _BATCH:
            self._put_by()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with wrap_os_errors(self._path, "cannot be written"), self._spool:
            if self._count:
                self._save()

    def _stand(self, node: int, local: Any) -> None:
        """Put a node as the mirror stands it, in the only form that can be animated."""
        fields = self._glb.fields["nodes"][node]
        fields.pop("matrix", None)
        for name, value in zip(
            ("translation", "rotation", "scale"), decompose(local[None]), strict=True
        ):
            fields[name] = value[0].tolist()

    def _put_by(self) -> None:
        poses, times, self._poses, self._times = self._poses, self._times, [], []
        if poses:
            rows = np.column_stack((self._channels.rows(poses), times)).astype("<f4")
            # Keys that were not all put by make no animation.
            count, self._count = self._count, 0
            with wrap_os_errors(self._path, "cannot be written"):
                self._spool.write(rows.tobytes())
                self._spool.flush()
            self._count = count

    def _columns(self, columns: slice) -> Iterator[bytes]:
        width = self._channels.width + 1
        self._spool.seek(0)
        while block := self._spool.read(4 * width * _BATCH):
            yield np.frombuffer(block, "<f4").reshape(-1, width)[:, columns].tobytes()

    def _sampler(self, channel: AnimationChannel, keys: int) -> dict[str, int]:
        (kind, width), columns = _KINDS[channel.path], channel.columns
        count = self._count * (columns.stop - columns.start) // width
        return {
            "input": keys,
            "output": self._glb.add_floats(self._columns(columns), count, kind, width),
        }

    def _save(self) -> None:
        self._put_by()
        times, channels = self._columns(slice(-1, None)), self._channels.channels
        keys = self._glb.add_floats(times, self._count, "SCALAR", 1, min=[0], max=[self._end])
        targets = [{"node": self._numbers[each.node], "path": each.path} for each in channels]
        self._glb.fields["animations"] = [
            {
                "name": self._path.stem,
                "samplers": [self._sampler(each, keys) for each in channels],
                "channels": [{"sampler": n, "target": each} for n, each in enumerate(targets)],
            }
        ]
        self._output.open()
        for piece in self._glb.pieces():
            self._output.write(piece)
        self._output.checkpoint()


def _is_only_skinned(node: Any) -> bool:
    return node.skin not in (None, -1) and not node.children
