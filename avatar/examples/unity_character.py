"""One of Mien's characters as plain arrays, for CharacterBuilder.cs in the Unity sample.

Unity cannot import glTF. All is little-endian, an array starts with its length, and the axes are
Unity's, so that the reader, which Mien's tests cannot run in Unity, has nothing to work out.
"""

import struct
from collections.abc import Iterator
from io import BytesIO
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from avatar.rig.character import COLOUR, NORMAL, POSITION, Character, MeshPart, Skin
from avatar.rig.skeleton import Skeleton

_LEFT_HANDED: Final = np.array([-1, 1, 1], np.float32)


def encode_character(character: Character) -> bytes:
    """Each bone's name, parent and offset from that, and then the parts.

    Bones are numbered from 1, parents first, and 0 is the character. None is rotated at rest.
    """
    skeleton = character.skeleton
    used = {*skeleton.bones.values(), *(n for part in character.parts for n in part.skin.nodes)}
    nodes = dict.fromkeys(each for node in sorted(used) for each in skeleton.path_to(int(node)))
    numbers = {node: number for number, node in enumerate((-1, *nodes))}
    names = {node: bone for bone, node in skeleton.bones.items()}
    chunks = [_count(len(nodes))]
    for node in nodes:
        parent = int(skeleton.parents[node])
        offset = skeleton.origins[node] - (skeleton.origins[parent] if parent >= 0 else 0)
        chunks += [_text(names.get(node, f"joint {node}")), _count(numbers[parent])]
        chunks.append(struct.pack("<3f", *offset * _LEFT_HANDED))
    chunks.append(_count(len(character.parts)))
    for part in character.parts:
        bones = _array(np.array([numbers[node] for node in part.skin.nodes]), "<i4")
        chunks += [*_mesh(part), bones, _array(_bind_poses(part.skin, skeleton))]
        chunks += [*_morph_targets(part), *_material(part)]
    return b"".join(chunks)


def _mesh(part: MeshPart) -> Iterator[bytes]:
    yield _text(part.name)
    yield _array(part.vertices[:, POSITION] * _LEFT_HANDED)
    yield _array(part.vertices[:, NORMAL] * _LEFT_HANDED)
    yield _array((part.vertices[:, COLOUR] * part.material.colour)[:, :3])
    # Unity's images start at the bottom, and its front faces run clockwise.
    yield _array(part.uvs[:, :2] * (1, -1) + (0, 1))
    yield _count(len(part.vertices)) + _bone_weights(part.skin).tobytes()
    yield _array(part.triangles[:, ::-1].ravel(), "<i4")


def _bone_weights(skin: Skin) -> NDArray[Any]:
    """Each vertex's four bones and weights, strongest first, as Unity needs them."""
    order = np.argsort(-skin.weights, axis=1)
    influences = np.empty(order.shape, [("bone", "<i4"), ("weight", "<f4")])
    influences["bone"] = np.take_along_axis(skin.joints, order, axis=1)
    influences["weight"] = np.take_along_axis(skin.weights, order, axis=1)
    return influences


def _bind_poses(skin: Skin, skeleton: Skeleton) -> NDArray[Any]:
    """From the mesh's space to each unrotated bone's. Arms are bound half raised, not at rest."""
    matrices = skin.matrices(skeleton.rest)
    matrices[:, :3, 3] -= skeleton.origins[skin.nodes]
    flip = np.array([*_LEFT_HANDED, 1])
    return np.asarray(matrices * flip * flip[:, None])


def _morph_targets(part: MeshPart) -> Iterator[bytes]:
    """Each target's name, the vertices that it moves, and their position and normal deltas."""
    yield _count(len(part.morphs.names))
    for name, column in zip(part.morphs.names, part.morphs.deltas.T.toarray(), strict=True):
        deltas = column.reshape(part.vertices.shape)
        changes = np.hstack([deltas[:, POSITION] * _LEFT_HANDED, deltas[:, NORMAL] * _LEFT_HANDED])
        moved = np.flatnonzero(changes.any(axis=1))
        yield _text(name) + _array(moved, "<i4") + changes[moved].astype("<f4").tobytes()


def _material(part: MeshPart) -> Iterator[bytes]:
    png = BytesIO()
    if texture := part.material.maps.get("base"):
        Image.fromarray(texture.pixels).save(png, "PNG", compress_level=1)
    yield struct.pack("<f", part.material.roughness)
    yield _count(png.tell()) + png.getvalue()


def _array(rows: NDArray[Any], kind: str = "<f4") -> bytes:
    return _count(len(rows)) + rows.astype(kind).tobytes()


def _count(number: int) -> bytes:
    return struct.pack("<i", number)


def _text(name: str) -> bytes:
    """As .NET's BinaryReader reads a string of under 128 bytes."""
    content = name.encode()
    return struct.pack("b", len(content)) + content
