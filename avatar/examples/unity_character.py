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

from avatar.rig.character import COLOUR, NORMAL, POSITION, Character, MeshPart
from avatar.rig.skeleton import Skeleton

_SPINE: Final = ("chest", "neck", "head")
_LEFT_HANDED: Final = np.array([-1, 1, 1], np.float32)


def encode_character(character: Character) -> bytes:
    """Each spine bone's offset from its parent, and then the parts. Hair moves with the head."""
    skeleton = character.skeleton
    positions = [skeleton.position(bone) for bone in _SPINE]
    offsets = np.diff(positions, axis=0, prepend=0) * _LEFT_HANDED
    chunks = [_count(len(_SPINE))]
    for bone, offset in zip(_SPINE, offsets, strict=True):
        chunks += [_text(bone), struct.pack("<3f", *offset)]
    chunks.append(_count(len(character.parts)))
    for part in character.parts:
        chunks += [*_mesh(part, skeleton), *_morph_targets(part), *_material(part)]
    return b"".join(chunks)


def _mesh(part: MeshPart, skeleton: Skeleton) -> Iterator[bytes]:
    yield _text(part.name)
    yield _array(part.vertices[:, POSITION] * _LEFT_HANDED)
    yield _array(part.vertices[:, NORMAL] * _LEFT_HANDED)
    yield _array((part.vertices[:, COLOUR] * part.material.colour)[:, :3])
    # Unity's images start at the bottom, and its front faces run clockwise.
    yield _array(part.uvs[:, :2] * (1, -1) + (0, 1))
    yield _count(len(part.vertices)) + _bone_weights(part, skeleton).tobytes()
    yield _array(part.triangles[:, ::-1].ravel(), "<i4")


def _bone_weights(part: MeshPart, skeleton: Skeleton) -> NDArray[Any]:
    """Each vertex's bones and weights, strongest first, as Unity needs them."""
    owners = sum(skeleton.subtree([skeleton.bones[bone]]).astype(int) for bone in _SPINE[1:])
    bones = np.asarray(owners)[part.skin.nodes][part.skin.joints]
    weights = np.einsum("nj,njb->nb", part.skin.weights, np.eye(len(_SPINE))[bones])
    influences = np.empty(weights.shape, [("bone", "<i4"), ("weight", "<f4")])
    influences["bone"] = np.argsort(-weights, axis=1)
    influences["weight"] = np.take_along_axis(weights, influences["bone"], axis=1)
    return influences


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
