"""Baking readings into a glTF keyframe animation of a character, for Blender or a game engine."""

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
from avatar.rig.skeleton import Skeleton
from avatar.takes.glb import GlbBuilder
from avatar.timeline import Timeline
from perception.reading import Floats, Reading

_ANIMATED_BONES = ("spine", "chest", "neck", "head", "leftEye", "rightEye", "jaw")
_DEFAULT_STEP = 1 / 30
_BATCH = 256
_ACCESSOR_TYPES = {"translation": "VEC3", "rotation": "VEC4", "weights": "SCALAR"}


class AnimationChannel(NamedTuple):
    """An animated property (glTF's `path`) of a glTF node, and its columns in a keyframe."""

    node: int
    path: str
    columns: slice


class KeyframeBaker:
    """Samples poses as keyframes: the animated bones' and roots' transforms, and morph weights.

    `order` gives each skeleton node's index in the glTF, and `holders` that of each part's node.
    `fixed` are the skeleton nodes that must not be animated, and `constrained` those that follow
    other nodes. Those and the arms' bones are sampled only `with_arms`, and are at rest until then.
    """

    def __init__(
        self,
        character: Character,
        order: list[int],
        holders: list[int],
        fixed: set[int],
        constrained: set[int],
    ) -> None:
        skeleton, parts = character.skeleton, character.parts
        self._animator = Animator(character)
        bones = {skeleton.bones[bone] for bone in _ANIMATED_BONES if bone in skeleton.bones}
        roots = set(np.flatnonzero(skeleton.parents < 0).tolist())
        arms = {skeleton.bones[bone] for bone in self._animator.body.arm_bones} | constrained
        self.with_arms = False
        self._always = sorted((bones | roots) - fixed)
        self._nodes = self._always + sorted(arms - bones - roots - fixed)
        self._parents, self._rest = (
            skeleton.parents,
            _decompose(skeleton.local[self._nodes].astype(float))[:2],
        )
        self._last_rotations = self._rest[1]
        self._morphed = {
            holders[index]: index for index, part in enumerate(parts) if part.morphs.names
        }
        widths = [
            *((order[node], "translation", 3) for node in self._nodes),
            *((order[node], "rotation", 4) for node in self._nodes),
            *((n, "weights", len(parts[p].morphs.names)) for n, p in self._morphed.items()),
        ]
        moving = {order[node] for node in roots}
        self._order = order
        self._channels, self.width = list[AnimationChannel](), 0
        for node, path, width in widths:
            start, self.width = self.width, self.width + width
            if path != "translation" or node in moving:
                self._channels.append(AnimationChannel(node, path, slice(start, self.width)))

    @property
    def nodes(self) -> list[int]:
        """The skeleton nodes that are animated."""
        return self._nodes if self.with_arms else self._always

    @property
    def channels(self) -> list[AnimationChannel]:
        """The properties that are animated."""
        nodes = {self._order[node] for node in self.nodes}
        return [each for each in self._channels if each.path == "weights" or each.node in nodes]

    def rows(self, poses: list[Pose]) -> Floats:
        """A keyframe of `width` numbers for each pose."""
        worlds, weights, nodes = [], [], self.nodes
        parents = self._parents[nodes]
        for pose in poses:
            world, morphs, _ = self._animator.evaluate(pose)
            worlds.append((world[nodes], world[parents]))
            weights.append(np.concatenate([[], *(morphs[p] for p in self._morphed.values())]))
        child, parent = np.array(worlds, float).swapaxes(0, 1)
        parent[:, parents < 0] = np.eye(4)
        sampled = _decompose((np.linalg.pinv(parent) @ child).reshape(-1, 4, 4))
        translations, rotations = (np.tile(rest, (len(poses), 1, 1)) for rest in self._rest)
        translations[:, : len(nodes)] = sampled[0].reshape(len(poses), -1, 3)
        rotations[:, : len(nodes)] = sampled[1].reshape(len(poses), -1, 4)
        # A quaternion and its negative are one rotation, but not every program takes the short arc.
        before = np.concatenate([[self._last_rotations], rotations[:-1]])
        rotations *= np.where(np.vecdot(rotations, before) < 0, -1, 1).cumprod(axis=0)[..., None]
        self._last_rotations = rotations[-1]
        columns = (translations.reshape(len(poses), -1), rotations.reshape(len(poses), -1), weights)
        return np.hstack(columns).astype(np.float32)


def _decompose(matrices: Floats) -> tuple[NDArray[Any], ...]:
    """The translations, quaternions and scales of 4x4 matrices. A reflection is put in X."""
    axes = matrices[:, :3, :3].astype(float)
    scales = np.linalg.norm(axes, axis=1)
    scales[np.linalg.det(axes) < 0, 0] *= -1
    flat = np.abs(scales).min(axis=1) < 1e-12
    axes[flat] = np.eye(3)
    axes[~flat] /= scales[~flat, None]
    return matrices[:, :3, 3], Rotation.from_matrix(axes).as_quat(), scales


class AnimationWriter:
    """Animates a character as the mirror does, but with the person's left as its own left.

    A GLB's JSON comes before its binary data, so keyframes are spooled to disk until it is closed.
    """

    def __init__(self, output: OutputFile, avatar: str) -> None:
        self._output, self._path = output, output.path
        character = load_character(avatar)
        built_in = avatar in character_names()
        self._glb = GlbBuilder(CHARACTERS / f"{avatar}.glb" if built_in else Path(avatar))
        records = self._glb.document.gltf.nodes
        order = self._gltf_nodes = list(node_parents(records))
        # glTF ignores the transform of a skinned mesh, and its validator objects to moving one.
        fixed = {p for p, n in enumerate(order) if _is_skinned_leaf(records[n])}
        constrained = {
            p for p, n in enumerate(order) if "VRMC_node_constraint" in records[n].extensions
        }
        self._copy_hierarchy(character.skeleton)
        self._baker = KeyframeBaker(
            character, order, self._copy_skins(character), fixed, constrained
        )
        self._rest = character.skeleton.local
        for index, local in enumerate(self._rest):
            stored = local_matrix(records[order[index]]) if index < len(records) else np.eye(4)
            if index not in fixed and not np.allclose(local, stored, atol=1e-6):
                self._set_rest_transform(index)
        self._mirror, self._timeline = MirrorBehaviour(), Timeline()
        self._times: list[float] = []
        self._poses: list[Pose] = []
        self._count, self._end = 0, -1.0
        with wrap_os_errors(self._path, "cannot be written"):
            self._spool = tempfile.TemporaryFile(dir=self._path.parent)  # noqa: SIM115

    def write(self, reading: Reading, _source: str | None = None) -> None:
        """Add a keyframe. The readings of several inputs follow one another."""
        seconds = self._timeline.advance(reading.time, _DEFAULT_STEP)
        pose = self._mirror.update(mirrored(reading), seconds)
        self._baker.with_arms |= reading.follows_hands or bool(pose.arms)
        # Keyframe times must still increase as 32-bit floats.
        if (key := float(np.float32(seconds))) > self._end:
            self._times.append(key)
            self._poses.append(pose)
            self._count, self._end = self._count + 1, key
        if len(self._poses) == _BATCH:
            self._flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with wrap_os_errors(self._path, "cannot be written"), self._spool:
            if self._count:
                self._save()

    def _copy_hierarchy(self, skeleton: Skeleton) -> None:
        """Add the pivots that Mien has added, and hang loose parts from the head as it has."""
        fields, order = self._glb.fields, self._gltf_nodes
        nodes, before = fields["nodes"], node_parents(self._glb.document.gltf.nodes)
        order += range(len(order), len(skeleton.parents))
        nodes += [{"name": "Pivot"} for _ in order[len(nodes) :]]
        scene = self._scene()

        def siblings(parent: int | None) -> Any:
            owner, key = (scene, "nodes") if parent is None else (nodes[parent], "children")
            return owner.setdefault(key, [])

        for node, index in zip(order, skeleton.parents.tolist(), strict=True):
            if (parent := order[index] if index >= 0 else None) != before.get(node, -1):
                if node in before and node in siblings(before[node]):
                    siblings(before[node]).remove(node)
                siblings(parent).append(node)
        for each in nodes:
            if each.get("children") == []:
                del each["children"]

    def _copy_skins(self, character: Character) -> list[int]:
        """Give each part of a mesh that Mien has skinned a node, and return every part's node."""
        glb, order, parts = self._glb, self._gltf_nodes, character.parts
        split = {part.node for part in parts if part.skin.is_added}
        holders = [
            glb.add_skinned(part, order[part.node], [order[node] for node in part.skin.nodes])
            if part.node in split
            else order[part.node]
            for part in parts
        ]
        for node in split:
            for key in ("mesh", "skin", "weights"):
                glb.fields["nodes"][order[node]].pop(key, None)
        if split:
            # A skin's joints must have a common root.
            roots = [order[node] for node in np.flatnonzero(character.skeleton.parents < 0)]
            scene = self._scene()
            root = glb.add("nodes", {"name": "Root", "children": scene.get("nodes", roots)})
            scene["nodes"] = [root, *(node for node in holders if node >= len(order))]
        return holders

    def _scene(self) -> Any:
        fields = self._glb.fields
        return (fields.get("scenes") or [{}])[fields.get("scene", 0)]

    def _set_rest_transform(self, node: int) -> None:
        """Store it as translation, rotation and scale: glTF cannot animate a node's `matrix`."""
        fields, local = self._glb.fields["nodes"][self._gltf_nodes[node]], self._rest[node]
        fields.pop("matrix", None)
        translation, rotation, scale = (each[0].tolist() for each in _decompose(local[None]))
        fields.update(translation=translation, rotation=rotation, scale=scale)

    def _flush(self) -> None:
        poses, times, self._poses, self._times = self._poses, self._times, [], []
        if poses:
            rows = np.column_stack((self._baker.rows(poses), times)).astype("<f4")
            # If the write fails, the count stays 0 and no animation is saved.
            count, self._count = self._count, 0
            with wrap_os_errors(self._path, "cannot be written"):
                self._spool.write(rows.tobytes())
                self._spool.flush()
            self._count = count

    def _columns(self, columns: slice) -> Iterator[bytes]:
        width = self._baker.width + 1
        self._spool.seek(0)
        while block := self._spool.read(4 * width * _BATCH):
            yield np.frombuffer(block, "<f4").reshape(-1, width)[:, columns].tobytes()

    def _sampler(self, channel: AnimationChannel, keys: int) -> dict[str, int]:
        kind, columns = _ACCESSOR_TYPES[channel.path], channel.columns
        floats = self._count * (columns.stop - columns.start)
        return {"input": keys, "output": self._glb.add_floats(self._columns(columns), floats, kind)}

    def _save(self) -> None:
        self._flush()
        for node in self._baker.nodes:
            self._set_rest_transform(node)
        times, channels = self._columns(slice(-1, None)), self._baker.channels
        keys = self._glb.add_floats(times, self._count, "SCALAR", min=[0], max=[self._end])
        targets = [{"node": each.node, "path": each.path} for each in channels]
        animation = {
            "name": self._path.stem,
            "samplers": [self._sampler(each, keys) for each in channels],
            "channels": [{"sampler": n, "target": each} for n, each in enumerate(targets)],
        }
        self._glb.fields["animations"] = [animation]
        self._output.open()
        for chunk in self._glb.chunks():
            self._output.write(chunk)
        self._output.checkpoint()


def _is_skinned_leaf(node: Any) -> bool:
    return node.skin not in (None, -1) and not node.children
