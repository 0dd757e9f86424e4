"""The skinning of the characters that ship, at the ends of each joint's range."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from avatar.rig import load_character
from avatar.rig.character import COLOUR, NORMAL, POSITION
from avatar.rig.geometry import normalised
from perception.hand_model import LIMITS, RELAXED
from workshop.characters.modelling.figure import posture
from workshop.characters.modelling.hand import DIGITS

FLAT = np.zeros((5, 4), np.float32)
FIST = np.array([[-8, 26, 42, 40], *[[0, 88, 100, 65]] * 4], np.float32)
THUMB_OUT = np.vstack([[28, -20, -6, -16], FIST[1:]]).astype(np.float32)
STRAIGHT = posture(45, 0, 0, FLAT)


class Model:
    def __init__(self, name, rig):
        self.character, self.rig = load_character(name), rig
        self.parts = {part.name: part for part in self.character.parts}
        self.nodes = {bone.name: self.character.node_names.index(bone.name) for bone in rig.bones}

    def world(self, rotations):
        moves = self.rig.skinning_matrices(rotations)
        moves = moves @ np.linalg.inv(self.rig.skinning_matrices(self.rig.rest))
        moves[:, :3, 3] *= self.rig.metres
        world, nodes = self.character.skeleton.rest.copy(), list(self.nodes.values())
        world[nodes] = moves @ world[nodes]
        return world

    def joint(self, bone, rotations):
        return self.world(rotations)[self.nodes[bone], :3, 3]

    def points(self, name, rotations):
        part = self.parts[name]
        return part.skin.deform(part.vertices[:, POSITION], self.world(rotations))

    def girth_kept(self, name, bone, rotations):
        """How far the loop round a joint is from it, as a share of that on a straight limb."""
        skin = self.parts[name].skin
        below = self.character.skeleton.subtree([self.nodes[bone]])[skin.nodes]
        loop = np.abs((below[skin.joints] * skin.weights).sum(axis=1) - 0.5) < 0.2
        assert loop.sum() >= 8
        bent, straight = (
            np.linalg.norm(self.points(name, each)[loop] - self.joint(bone, each), axis=1)
            for each in (rotations, STRAIGHT)
        )
        return bent / straight

    def volume(self, rotations):
        """The left hand's, as cones from the middle of its open end."""
        triangles, points = self.parts["hands"].triangles, self.points("hands", rotations)
        a, b, c = (points - self.joint("leftLowerArmTwist2", rotations))[triangles.T]
        is_left = self.parts["hands"].vertices[triangles[:, 0], 0] > 0
        return np.vecdot(np.cross(a, b), c)[is_left].sum() / 6

    def flipped_share(self, name, rotations):
        """Of the part's area, how much faces away from its own skinned normals."""
        part, points = self.parts[name], self.points(name, rotations)
        tips = part.vertices[:, POSITION] + 0.01 * part.vertices[:, NORMAL]
        normals = normalised(part.skin.deform(tips, self.world(rotations)) - points)
        a, b, c = points[part.triangles.T]
        faces = np.cross(b - a, c - a)
        areas = np.linalg.norm(faces, axis=1)
        return areas[np.vecdot(faces, normals[part.triangles].sum(axis=1)) < 0].sum() / areas.sum()


@pytest.fixture(scope="module", params=["maxine", "walter"])
def model(request):
    pytest.importorskip("embreex")
    from workshop.characters.__main__ import CHARACTERS

    return Model(request.param, CHARACTERS[request.param].RIG)


def test_mien_finds_each_bone_under_its_own_name(model):
    limbs = {bone.name for bone in model.rig.limbs if not bone.name.endswith("Tip")}
    for bone in {"chest", "neck", "head"} | limbs:
        assert model.character.skeleton.bones[bone] == model.nodes[bone], bone


@pytest.mark.parametrize("angles", [FIST, THUMB_OUT, RELAXED, LIMITS[1] * (0, 1, 1, 1)])
def test_a_hand_closes_without_pinching_or_turning_inside_out(model, angles):
    rotations = posture(45, 0, 0, angles)
    for bone in (bone for digit in DIGITS for bone in digit[1:3]):
        assert model.girth_kept("hands", f"left{bone}", rotations).min() > 0.8, bone
    assert model.volume(rotations) == pytest.approx(model.volume(STRAIGHT), rel=0.15)
    # What folds over is shut inside the creases.
    assert model.flipped_share("hands", rotations) < 0.02


@pytest.mark.parametrize("degrees", [70, 140])
def test_an_elbow_keeps_its_girth(model, degrees):
    rotations = posture(45, 0, degrees, FLAT)
    kept = model.girth_kept("sleeves", "leftLowerArm", rotations)
    assert 0.8 < kept.min() <= kept.max() < 1.2
    assert model.flipped_share("sleeves", rotations) < 0.02


@pytest.mark.parametrize("degrees", [-90, 90])
def test_a_forearm_twists_without_narrowing(model, degrees):
    elbow, wrist = (model.joint(bone, STRAIGHT) for bone in ("leftLowerArm", "leftHand"))
    modelled = {bone.name: np.array(bone.origin) for bone in model.rig.limbs}
    axis = normalised(modelled["leftHand"] - modelled["leftLowerArm"])
    twisted = dict(STRAIGHT)
    for bone, share in {"LowerArmTwist": 0.5, "LowerArmTwist2": 0.9, "Hand": 1}.items():
        twisted[f"left{bone}"] = Rotation.from_rotvec(
            np.radians(share * degrees) * axis
        ).as_matrix()
    for name in ("sleeves", "cuffs", "hands"):
        before, after = (
            np.linalg.norm(np.cross(model.points(name, each) - elbow, wrist - elbow), axis=1)
            for each in (STRAIGHT, twisted)
        )
        assert (after / before).min() > 0.9, name


@pytest.mark.parametrize("arm", [(10, 0), (90, 0), (150, 10), (60, 110)])
def test_a_sleeve_stays_sewn_to_the_jacket(model, arm):
    rotations = posture(*arm, 0, FLAT)
    sleeve, jacket = (model.points(name, STRAIGHT) for name in ("sleeves", "jacket"))
    gaps, nearest = KDTree(jacket).query(sleeve)
    skin = model.parts["sleeves"].skin
    arms = model.character.skeleton.subtree(
        [model.nodes[f"{s}UpperArm"] for s in ("left", "right")]
    )
    seam = (arms[skin.nodes][skin.joints] * skin.weights).sum(axis=1) < 0.25
    sleeve, jacket = (model.points(name, rotations) for name in ("sleeves", "jacket"))
    assert seam.sum() >= 40
    # The nearest vertex slides away a little, but by less than an edge of the jacket's triangles.
    assert (np.linalg.norm(sleeve - jacket[nearest], axis=1) - gaps)[seam].max() < 0.016
    assert model.flipped_share("sleeves", rotations) < 0.04


def test_a_wrist_reaches_the_crown_and_the_other_shoulder(model):
    position, (low, high) = model.character.skeleton.position, model.character.head_bounds
    shoulder, elbow, wrist = (position(f"left{bone}") for bone in ("UpperArm", "LowerArm", "Hand"))
    reach = np.linalg.norm(elbow - shoulder) + np.linalg.norm(wrist - elbow)
    assert reach > np.linalg.norm((0, high[1], (low[2] + high[2]) / 2) - shoulder)
    assert reach > 1.3 * np.linalg.norm(position("rightUpperArm") - shoulder)


def test_the_arms_have_no_morph_targets_and_keep_no_shadow_of_the_body(model):
    assert not any(model.parts[name].morphs.names for name in ("sleeves", "cuffs", "hands"))
    points = model.points("sleeves", model.rig.rest)
    elbow = model.joint("leftLowerArm", model.rig.rest)
    light = model.parts["sleeves"].vertices[:, COLOUR][:, 0]
    upper = (points[:, 0] > 0) & (np.abs(points[:, 1] - elbow[1] - 0.1) < 0.03)
    inner = points[:, 0] < np.median(points[upper, 0])
    assert light[upper & inner].mean() > 0.93 * light[upper & ~inner].mean()
