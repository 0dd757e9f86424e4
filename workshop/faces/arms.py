"""A synthetic person's hand and sleeved forearm, from MakeHuman's base mesh (CC0)."""

from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from avatar.rig.pose import ArmPose
from perception.hand_model import INDEX, LITTLE, MIDDLE, segment_axes
from perception.names import Side
from perception.quaternions import quaternion_matrix
from perception.reading import Floats
from workshop.data import data_path
from workshop.faces import atlas
from workshop.faces.heads import Indices, QuadMesh, read_obj
from workshop.faces.people import Accessory

# In centimetres.
_PALM_LENGTH = 8.6
_CUFF, _SLEEVE_THICKNESS = 4.5, 0.7
_ELBOW = np.array([-19, -42, -6])
"""Where the right one is, from the point between the eyes."""
_FLIP = np.array([-1, 1, 1])


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _frame(along: Floats, across: Floats) -> Floats:
    """Rotations whose Y is `along`, and whose X is as near as it can be to `across`."""
    y = _unit(along)
    z = _unit(np.cross(across, y))
    return np.stack([np.cross(y, z), y, z], axis=-1)


class _RightArm:
    """In the hand's space. The bones are the forearm, the palm, and the digits' 15 segments."""

    def __init__(self) -> None:
        points, groups = read_obj(data_path("heads/makehuman-faceunits") / "base.obj")

        def joint(name: str) -> Floats:
            return np.asarray(points[groups[f"joint-r-{name}"]].mean(axis=(0, 1)))

        wrist = joint("hand")
        digits = np.array([[joint(f"finger-{d}-{j}") for j in "1234"] for d in "12345"]) - wrist
        knuckles = digits[:, 0]
        axes = _frame(knuckles[MIDDLE], knuckles[INDEX] - knuckles[LITTLE])
        axes *= _PALM_LENGTH / np.linalg.norm(knuckles[MIDDLE])
        self.elbow, self.digits = (joint("elbow") - wrist) @ axes, digits @ axes
        points = (points - wrist) @ axes
        quads: Indices = groups["body"]
        near = np.linalg.norm(points, axis=1) < 1.1 * np.linalg.norm(self.elbow)
        used, quads = np.unique(quads[near[quads].all(axis=1)], return_inverse=True)
        self.mesh = QuadMesh(points[used], quads.reshape(-1, 4).astype(np.int32))
        straight = segment_axes(np.zeros((5, 4), np.float32), Side.RIGHT)
        self.rest_axes = _frame(np.diff(self.digits, axis=1), straight[..., 0])
        self.weights = self._weights()
        self.sleeve = atlas.ramp(self.mesh.vertices @ _unit(self.elbow), _CUFF, _CUFF + 0.5)
        self.mesh.vertices[:] += (
            _unit(self.mesh.normals(self.mesh.vertices)) * _SLEEVE_THICKNESS * self.sleeve[:, None]
        )

    def _weights(self) -> Floats:
        """Each vertex goes to its nearest bone, and the borders are then smoothed."""
        origin = np.zeros((5, 3))
        starts = np.vstack([self.elbow, origin[1:], self.digits[:, :-1].reshape(-1, 3)])
        ends = np.vstack([origin[0], self.digits[1:, 0], self.digits[:, 1:].reshape(-1, 3)])
        offsets, bones = self.mesh.vertices[:, None] - starts, ends - starts
        along = ((offsets * bones).sum(axis=2) / (bones**2).sum(axis=1)).clip(0, 1)
        nearest = np.linalg.norm(offsets - along[..., None] * bones, axis=2).argmin(axis=1)
        owners = np.array([0, 1, 1, 1, 1, *range(2, 17)])[nearest]
        return self.mesh.smoothed(np.eye(17, dtype=np.float32)[owners], 2)

    def posed(self, angles: Floats, elbow: Floats) -> Floats:
        """The vertices by linear blend skinning, with the forearm pointing at `elbow`."""
        turns = segment_axes(angles, Side.RIGHT) @ self.rest_axes.mT
        steps = np.einsum("dsij,dsj->dsi", turns, np.diff(self.digits, axis=1))
        heads = self.digits[:, :1] + steps.cumsum(axis=1) - steps
        shifts = heads - np.einsum("dsij,dsj->dsi", turns, self.digits[:, :-1])
        forearm = Rotation.align_vectors(elbow, self.elbow)[0].as_matrix()
        turns = np.vstack([[forearm, np.eye(3)], turns.reshape(-1, 3, 3)])
        shifts = np.vstack([np.zeros((2, 3)), shifts.reshape(-1, 3)])
        moved = np.einsum("bij,vj->vbi", turns, self.mesh.vertices) + shifts
        return np.asarray(np.einsum("vb,vbi->vi", self.weights, moved))


_right_arm = cache(_RightArm)


def posed_arm(pose: ArmPose, side: Side, skin: Floats, cloth: Floats) -> Accessory:
    """The arm in those colours, in centimetres from the point between the eyes, on level axes."""
    arm, flip = _right_arm(), _FLIP if side is Side.LEFT else np.ones(3)
    wrist = 100 * flip * pose.wrist
    rotation = quaternion_matrix(pose.rotation) * flip * flip[:, None]
    vertices = arm.posed(pose.angles, (_ELBOW - wrist) @ rotation) @ rotation.T + wrist
    normals = arm.mesh.normals(vertices)
    colours = skin + (cloth - skin) * arm.sleeve[:, None]
    # Light that comes back out of skin is red, and so are its creases.
    colours *= _openness(arm.mesh, vertices, normals)[:, None] ** np.array([0.7, 0.65, 0.45])
    materials = np.column_stack([colours, np.ones(len(colours)), 0.05 * (1 - arm.sleeve)])
    return Accessory(vertices * flip, normals * flip, arm.mesh.quads, materials.astype(np.float32))


def _openness(mesh: QuadMesh, vertices: Floats, normals: Floats) -> Floats:
    """One less the ambient occlusion, with a disc for each vertex (Bunnell, GPU Gems 2, ch. 14)."""
    areas, normals = np.linalg.norm(normals, axis=1) / 8, _unit(normals)
    towards = vertices - vertices[:, None]
    squares = (towards**2).sum(axis=2) + 1e-6
    above = np.einsum("rej,rj->re", towards, normals).clip(0)
    facing = (-np.einsum("rej,ej->re", towards, normals)).clip(0)
    hidden = (areas * above * facing / squares / (np.pi * squares + areas)).sum(axis=1)
    return mesh.smoothed(np.exp(-1.3 * hidden)[:, None], 1)[:, 0]
