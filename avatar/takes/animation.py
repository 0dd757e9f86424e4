"""Readings as a glTF animation on a character, for Blender or an engine's timeline."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import numpy as np

from avatar.behaviour.mirror import Mirror
from avatar.behaviour.mirroring import mirrored
from avatar.errors import blaming
from avatar.files import OutputFile
from avatar.resources import CHARACTERS, character_names
from avatar.rig.gltf.nodes import local_matrix, node_parents
from avatar.rig.loading import load_character
from avatar.rig.pose import Pose
from avatar.sources.frame import Timeline
from avatar.takes.channels import Channel, Channels, split
from avatar.takes.glb import Glb
from perception.reading import Reading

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
        self._glb = Glb(CHARACTERS / f"{avatar}.glb" if own else Path(avatar))
        records = self._glb.document.gltf.nodes
        order = self._numbers = list(node_parents(records))
        # glTF ignores the place of a skinned mesh, and its validator objects to moving one.
        still = {p for p, n in enumerate(order) if _is_only_skinned(records[n])}
        self._channels = Channels(character, still)
        for place, local in enumerate(character.skeleton.local):
            changed = not np.allclose(local, local_matrix(records[order[place]]), atol=1e-6)
            if place in self._channels.nodes or (changed and place not in still):
                self._stand(order[place], local)
        self._mirror, self._timeline = Mirror(), Timeline()
        self._times: list[float] = []
        self._poses: list[Pose] = []
        self._count, self._end = 0, -1.0
        with blaming(self._path, "cannot be written"):
            self._spool = tempfile.TemporaryFile(dir=self._path.parent)  # noqa: SIM115

    def write(self, reading: Reading, _source: str | None = None) -> None:
        """Add a key. The readings of several inputs follow one another."""
        seconds = self._timeline.place(reading.time, _USUAL_STEP)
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
        with blaming(self._path, "cannot be written"), self._spool:
            if self._count:
                self._save()

    def _stand(self, node: int, local: Any) -> None:
        """Put a node as the mirror stands it, in the only form that can be animated."""
        fields = self._glb.fields["nodes"][node]
        fields.pop("matrix", None)
        for name, value in zip(
            ("translation", "rotation", "scale"), split(local[None]), strict=True
        ):
            fields[name] = value[0].tolist()

    def _put_by(self) -> None:
        poses, times, self._poses, self._times = self._poses, self._times, [], []
        if poses:
            rows = np.column_stack((self._channels.rows(poses), times)).astype("<f4")
            # Keys that were not all put by make no animation.
            count, self._count = self._count, 0
            with blaming(self._path, "cannot be written"):
                self._spool.write(rows.tobytes())
                self._spool.flush()
            self._count = count

    def _columns(self, columns: slice) -> Iterator[bytes]:
        width = self._channels.width + 1
        self._spool.seek(0)
        while block := self._spool.read(4 * width * _BATCH):
            yield np.frombuffer(block, "<f4").reshape(-1, width)[:, columns].tobytes()

    def _sampler(self, channel: Channel, keys: int) -> dict[str, int]:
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
