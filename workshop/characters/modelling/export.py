"""Writing a character as a GLB that needs no extension to be shown."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Final

import cv2
import numpy as np
import pygltflib as gl
from numpy.typing import NDArray

from avatar.rig import VOWELS
from avatar.rig.geometry import normal_deltas, transform_points
from perception.names import BLENDSHAPES
from workshop.characters.modelling.baking import ModelPart
from workshop.characters.modelling.blendshapes import with_vowels
from workshop.characters.modelling.geometry import Array, ModelMesh, along, ramp, unit
from workshop.characters.modelling.rigging import CharacterRig

_MIN_DISPLACEMENT: Final = 0.3
_MIN_TINT_CHANGE: Final = 0.01
_COMPONENTS: Final = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "float32": 5126}
_TYPES: Final = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}


def write_glb(path: Path, parts: Sequence[ModelPart], rig: CharacterRig) -> None:
    """Write the parts as skinned meshes, with the ARKit shapes and vowels as morph targets."""
    file = _GlbWriter(rig)
    for part in parts:
        file.add(part)
    file.save(path)


class _GlbWriter:
    def __init__(self, rig: CharacterRig) -> None:
        self.gltf = gl.GLTF2(scene=0, extensionsUsed=["KHR_materials_sheen", "VRMC_springBone"])
        self.gltf.asset.generator = "Mien"
        self.gltf.extensions = {"VRMC_springBone": rig.springs()}
        self.gltf.scenes = [gl.Scene(nodes=[0])]
        self._blob = bytearray()
        self._metres = rig.metres
        self._bones = [bone.name for bone in rig.bones]
        rest, bind = map(rig.skinning_matrices, (rig.rest, rig.bind))
        self._unbind = np.linalg.inv(bind)
        origins = rig.metres * transform_points(rest, np.array([bone.origin for bone in rig.bones]))
        for index, bone in enumerate(rig.bones):
            step = origins[index]
            if bone.parent:
                parent = self._bones.index(bone.parent)
                self.gltf.nodes[parent].children.append(index)
                step = step - origins[parent]
            self.gltf.nodes.append(gl.Node(name=bone.name, translation=step.tolist()))
        # No node has a rotation, so these take the mesh from the bind posture to that of rest.
        binds = rest @ self._unbind
        binds[:, :3, 3] = rig.metres * binds[:, :3, 3] - origins
        matrices = self.accessor(binds.mT.reshape(-1, 16).astype(np.float32))
        self.gltf.skins = [gl.Skin(joints=list(range(len(origins))), inverseBindMatrices=matrices)]

    def save(self, path: Path) -> None:
        self.gltf.buffers = [gl.Buffer(byteLength=len(self._blob))]
        self.gltf.set_binary_blob(bytes(self._blob))
        path.write_bytes(b"".join(self.gltf.save_to_bytes()))

    def add(self, part: ModelPart) -> None:
        mesh = with_vowels(part.mesh)
        influences = np.zeros((len(mesh.points), len(self._bones)))
        for bone, influence in part.bones.items():
            influences[:, self._bones.index(bone)] = influence
        joints, weights = _strongest_four(influences)
        # Inverse skinning: blending shrinks a joint as it leaves the bind posture, so the mesh is
        # stored as full as makes it exact where it was modelled, and as far the other way.
        to_bind = np.linalg.inv(np.einsum("nk,nkij->nij", weights / 255, self._unbind[joints]))
        attributes = {
            "POSITION": (transform_points(to_bind, mesh.points) * self._metres).astype(np.float32),
            "NORMAL": unit(np.matvec(to_bind[:, :3, :3], mesh.normals)).astype(np.float32),
            "COLOR_0": _quantised(np.hstack([mesh.tint, np.ones((len(influences), 1))]), np.uint16),
            "JOINTS_0": joints,
            "WEIGHTS_0": weights,
        }
        if part.texture is not None:
            attributes["TEXCOORD_0"] = mesh.uvs.astype(np.float32)
        accessors = {
            name: self.accessor(values, gl.ARRAY_BUFFER, name in ("COLOR_0", "WEIGHTS_0"))
            for name, values in attributes.items()
        }
        shapes = (*BLENDSHAPES, *VOWELS)
        targets = {name: target for name in shapes if (target := self._target(mesh, name))}
        corners = mesh.triangles.reshape(-1, 1).astype(np.uint16)
        primitive = gl.Primitive(
            attributes=gl.Attributes(**accessors),
            indices=self.accessor(corners, gl.ELEMENT_ARRAY_BUFFER),
            material=self._material(part),
            targets=list(targets.values()),
        )
        extras = {"targetNames": list(targets)} if targets else {}
        self.gltf.scenes[0].nodes.append(len(self.gltf.nodes))
        self.gltf.nodes.append(gl.Node(name=part.name, mesh=len(self.gltf.meshes), skin=0))
        self.gltf.meshes.append(gl.Mesh(name=part.name, primitives=[primitive], extras=extras))

    def accessor(
        self, values: NDArray[Any], target: int | None = None, normalized: bool = False
    ) -> int:
        view = self._view(values.tobytes(), target)
        return self._describe(values, bufferView=view, normalized=normalized)

    def _target(self, mesh: ModelMesh, name: str) -> dict[str, int]:
        zeros = np.zeros_like(mesh.points)
        delta, tint_delta = mesh.morphs.get(name, zeros), mesh.tint_morphs.get(name, zeros)
        # Tiny offsets are not worth their bytes. They fade out, as a step would show as a line.
        kept = (
            ramp(np.linalg.norm(delta, axis=1), _MIN_DISPLACEMENT, 2.5 * _MIN_DISPLACEMENT) ** 0.5
        )
        delta, moved = along(kept, delta), kept > 0
        tinted = np.abs(tint_delta).max(axis=1) > _MIN_TINT_CHANGE
        if not (moved.any() or tinted.any()):
            return {}
        target = {"POSITION": self._sparse((delta * self._metres).astype(np.float32), moved)}
        if name == "mouthClose":
            # It acts on an open jaw, so normals worked out from the face at rest would be wrong.
            gaping = (mesh.points + mesh.morphs["jawOpen"]).astype(np.float32)
            normal_delta = normal_deltas(gaping, delta.astype(np.float32), mesh.triangles)
            target["NORMAL"] = self._sparse(
                normal_delta, np.abs(normal_delta).max(axis=1) > _MIN_TINT_CHANGE
            )
        if tinted.any():
            rgba = np.hstack([tint_delta, np.zeros((len(tint_delta), 1))])
            target["COLOR_0"] = self._sparse(_quantised(rgba, np.int8), tinted)
        return target

    def _sparse(self, values: NDArray[Any], kept: NDArray[np.bool_]) -> int:
        rows = np.flatnonzero(kept).astype(np.uint16)
        sparse = None
        if len(rows):
            sparse = gl.Sparse(
                count=len(rows),
                indices=gl.AccessorSparseIndices(
                    bufferView=self._view(rows.tobytes()), componentType=gl.UNSIGNED_SHORT
                ),
                values=gl.AccessorSparseValues(bufferView=self._view(values[rows].tobytes())),
            )
        whole = values * kept[:, None]
        return self._describe(
            whole, sparse=sparse, byteOffset=None, normalized=values.dtype.kind == "i"
        )

    def _describe(self, values: NDArray[Any], **source: object) -> int:
        accessor = gl.Accessor(
            componentType=_COMPONENTS[values.dtype.name],
            type=_TYPES[values.shape[1]],
            count=len(values),
            **source,
        )
        if accessor.type == "VEC3":
            accessor.min, accessor.max = values.min(axis=0).tolist(), values.max(axis=0).tolist()
        self.gltf.accessors.append(accessor)
        return len(self.gltf.accessors) - 1

    def _view(self, data: bytes, target: int | None = None) -> int:
        self.gltf.bufferViews.append(
            gl.BufferView(buffer=0, byteOffset=len(self._blob), byteLength=len(data), target=target)
        )
        self._blob += data + bytes(-len(data) % 4)
        return len(self.gltf.bufferViews) - 1

    def _material(self, part: ModelPart) -> int:
        pbr = gl.PbrMetallicRoughness(metallicFactor=0.0, roughnessFactor=part.roughness)
        if part.texture is not None:
            bgr = _quantised(np.maximum(part.texture[..., ::-1], 0) ** (1 / 2.2), np.uint8)
            jpeg = cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 90])[1].tobytes()
            pbr.baseColorTexture = gl.TextureInfo(index=len(self.gltf.textures))
            self.gltf.textures.append(gl.Texture(source=len(self.gltf.images)))
            self.gltf.images.append(gl.Image(bufferView=self._view(jpeg), mimeType="image/jpeg"))
        material = gl.Material(name=part.name, pbrMetallicRoughness=pbr, alphaCutoff=None)
        if any(part.sheen):
            sheen = {"sheenColorFactor": list(part.sheen), "sheenRoughnessFactor": 0.5}
            material.extensions = {"KHR_materials_sheen": sheen}
        if any(part.scatter):
            material.extras = {"scatterColor": list(part.scatter)}
        self.gltf.materials.append(material)
        return len(self.gltf.materials) - 1


def _quantised(values: Array, kind: type[np.integer[Any]]) -> NDArray[Any]:
    most = np.iinfo(kind).max
    least = -most if np.iinfo(kind).min else 0
    return np.asarray(np.clip(np.round(values * most), least, most), kind)


def _strongest_four(influences: Array) -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Each vertex's joints, and their weights as bytes that sum to 255."""
    joints = np.argsort(-influences, axis=1, kind="stable")[:, :4]
    running = np.cumsum(np.take_along_axis(influences, joints, axis=1), axis=1)
    weights = np.diff(np.round(255 * running / running[:, -1:]), axis=1, prepend=0)
    return (joints * (weights > 0)).astype(np.uint8), weights.astype(np.uint8)
