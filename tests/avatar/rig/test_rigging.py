"""An avatar is judged by what moves, and not by its names."""

import numpy as np
import pytest
from figures import BODY, add_boxes, add_person, movement
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from avatar.files import OutputFile
from avatar.render.framing import portrait_head
from avatar.render.look import Look
from avatar.rig import Pose, load_character, report
from avatar.rig.bone_names import BONES, match_names
from avatar.rig.controls import canonical_name, find_controls
from avatar.rig.geometry import euler_matrix
from avatar.rig.reporting import brief_report
from avatar.rig.sidecar import Sidecar
from avatar.takes.animation import AnimationWriter
from perception.names import BLENDSHAPES
from perception.reading import Gaze
from readings import a_face, a_reading

SPELLINGS = {
    "plain": str,
    "prefix": "Armature_hero:{}".format,
    "suffix": "{}_JNT_017".format,
    "numbered": lambda bone: f"Bone.{list(BODY).index(bone):03}",
    "nameless": lambda _: "",
    "misleading": lambda bone: {"hair": "head_hair", "leftFoot": "metal_head"}.get(bone, "b"),
}
HEAD = (0, 1.64, 0), (0.18, 0.24, 0.2)
TURN = Pose(yaw=30, roll=15)


def found(character):
    """The place of each bone, as the name of the figure's joint that is there."""
    places = {name: np.array(each[1]) for name, each in BODY.items()}
    return {
        bone: min(places, key=lambda n: np.abs(places[n] - character.skeleton.position(bone)).sum())
        for bone in character.skeleton.bones
        if "Lower" not in bone
    }


def turns_with_the_head(character, mesh):
    rest, moved = movement(character, TURN)[mesh]
    rotated = (rest - rest[0]) @ euler_matrix(TURN.yaw, 0, TURN.roll).T
    return np.allclose(rest + moved - rest[0] - moved[0], rotated, atol=1e-4)


@pytest.mark.parametrize("turn", [0, 90, 180])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_person_faces_the_viewer_with_arms_down_whatever_the_names(gltf, spelling, turn):
    add_person(gltf, SPELLINGS[spelling], turn)
    character = gltf.load()
    bones = ("head", "neck", "chest", "leftUpperArm", "rightUpperArm")
    assert found(character) == {bone: bone for bone in (*bones, "leftShoulder", "rightShoulder")}
    assert_allclose(character.bounds[:, 2], (-0.1, 0.19), atol=1e-5)
    assert character.bounds[1, 0] < 0.45
    assert_allclose(character.head_bounds[:, 1], (1.52, 1.8), atol=1e-5)
    rest, moved = movement(character, TURN)["body"]
    assert np.abs(moved[rest[:, 1] < 0.2]).max() < 1e-6


@pytest.mark.parametrize(
    ("name", "bone"),
    [
        ("mixamorig9:Head", "head"), ("J_Bip_C_Head", "head"), ("DEF-head", "head"),
        ("Bip001-Head_076", "head"), ("頭", "head"), ("Tête", "head"), ("머리", "head"),
        ("CC_Base_JawRoot", "jaw"), ("Bip01 REye", "rightEye"), ("左ひじ", "leftLowerArm"),
        ("LeftForeArm", "leftLowerArm"), ("upper_armFBXASC046R", "rightUpperArm"),
        ("lefteye", "leftEye"), ("J_Adj_L_FaceEye", "leftEye"), ("Headband", None), ("arm", None),
    ],
)  # fmt: skip
def test_bones_are_known_as_exporters_and_languages_spell_them(name, bone):
    assert list(match_names([name], [0])) == ([(bone, 0, 0)] if bone else [])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text() | st.text("LRhead_arm.左腕 1"), max_size=6))
def test_any_names_give_only_bones_that_mien_moves(names):
    for match in match_names(names, range(len(names))):
        assert match.bone in BONES
        assert match.other_words >= 0


def test_a_head_that_moves_nothing_gives_way_to_the_joint_that_carries_the_skull(gltf):
    gltf.node("Head")
    add_person(gltf, SPELLINGS["numbered"])
    assert found(gltf.load())["head"] == "head"


def test_a_head_that_was_saved_in_a_pose_looks_ahead(gltf):
    gltf.json["nodes"][add_person(gltf)["head"]]["rotation"] = [0, 0.2, 0, 0.98]
    assert_allclose(gltf.load().head_bounds[:, 0], (-0.09, 0.09), atol=1e-5)


@pytest.mark.parametrize("skinned", [True, False])
def test_loose_parts_of_the_head_go_with_it_and_no_others(gltf, skinned):
    if skinned:
        add_person(gltf)
    else:
        add_boxes(gltf, "Head", [HEAD])
        add_boxes(gltf, "torso", [BODY["chest"][2:]])
    worn = {
        "eyes": [((x, 1.66, 0.09), 0.03) for x in (-0.04, 0.04)],
        "teeth": [((0, 1.55, 0.07), 0.03)],
        "glasses": [((0, 1.66, 0.12), (0.2, 0.04, 0.01))],
        "hat": [((0, 1.8, 0), (0.22, 0.12, 0.22))],
        "long hair": [((0, 1.76, 0), 0.05), ((0, 1.55, -0.13), (0.3, 0.5, 0.04))],
    }
    others = {
        "collar": [((0, 1.48, 0), (0.16, 0.08, 0.16))],
        "parrot": [((0.25, 1.6, 0), 0.1)],
        "staff": [((0.12, 0.9, 0), (0.02, 1.8, 0.02))],
    }
    for name, boxes in (worn | others).items():
        add_boxes(gltf, name, boxes)
    character = gltf.load()
    assert {name for name in worn | others if turns_with_the_head(character, name)} == set(worn)


def test_eyes_that_are_bound_to_the_hips_go_with_the_head(gltf):
    add_person(gltf)
    eyes = add_boxes(gltf, "eyes", [((0, 1.66, 0.09), 0.03)], skin=0)["attributes"]
    eyes["JOINTS_0"] = gltf.accessor([(0, 0, 0, 0)] * 8, "u1")
    eyes["WEIGHTS_0"] = gltf.accessor([(1, 0, 0, 0)] * 8)
    assert turns_with_the_head(gltf.load(), "eyes")


def test_a_hat_that_a_constraint_turns_is_not_turned_twice(gltf):
    rule = {"constraint": {"rotation": {"source": add_person(gltf)["head"]}}}
    add_boxes(gltf, "hat", [((0, 1.8, 0), 0.1)], extensions={"VRMC_node_constraint": rule})
    character = gltf.load()
    assert character.skeleton.parents[character.node_names.index("hat")] == -1


def test_clothes_with_an_armature_of_their_own_follow_the_body(gltf):
    add_person(gltf)
    add_person(gltf, mesh="clothes")
    moved = movement(gltf.load(), TURN)
    assert_allclose(moved["clothes"], moved["body"], atol=1e-5)


def loose_head(gltf):
    """Every origin is at the feet, and the eyes are named as the viewer sees them."""
    add_boxes(gltf, "Head", [HEAD])
    for name, x in (("eyeLeft", -0.04), ("eyeRight", 0.04)):
        add_boxes(gltf, name, [((x, 1.66, 0.09), 0.03)])


def test_a_rigid_head_and_its_eyes_turn_about_their_own_middles(gltf):
    loose_head(gltf)
    character = gltf.load()
    assert np.abs(movement(character, TURN)["Head"][1]).max() < 0.12
    rest, moved = movement(character, Pose(gaze=Gaze(10, 0), vergence=Gaze(-20, 0)))["eyeRight"]
    assert rest[:, 0].min() > 0
    assert 0.003 < np.abs(moved).max() < 0.01


def test_a_baked_animation_keeps_the_head_whole(gltf, tmp_path):
    loose_head(gltf)
    with OutputFile(tmp_path / "t.glb") as file, AnimationWriter(file, str(gltf.write())) as writer:
        writer.write(a_reading(a_face()))
    baked = load_character(tmp_path / "t.glb", Sidecar(dict.fromkeys(BONES, ""), turn=0))
    paths = [baked.skeleton.path_to(part.node) for part in baked.parts]
    assert len(paths) == 3
    assert {baked.node_names[path[0]] for path in paths} == {"Pivot"}
    assert_allclose(baked.bounds, gltf.load().bounds, atol=1e-5)


@pytest.mark.parametrize("boxes", [list(BODY), ["chest", "neck", "head"]])
def test_a_statue_with_no_skeleton_turns_its_head_and_does_not_tip(gltf, boxes):
    add_boxes(gltf, "statue", [BODY[name][2:] for name in boxes])
    character = gltf.load()
    assert 1.46 < character.skeleton.position("head")[1] < 1.54
    rest, moved = movement(character, TURN)["statue"]
    assert np.abs(moved[rest[:, 1] < 1.4]).max() < 1e-6
    assert np.linalg.norm(moved[rest[:, 1] > 1.7], axis=1).min() > 0.01


def test_a_head_alone_is_given_no_neck(gltf):
    add_boxes(gltf, "scan", [BODY["neck"][2:], HEAD])
    assert turns_with_the_head(gltf.load(), "scan")


def test_an_animal_on_all_fours_is_framed_by_its_head_and_muzzle_alone(gltf):
    add_boxes(gltf, "body", [((0, 0.6, 0), (0.5, 1.2, 2)), ((0, 1.1, 0), 0.1)])
    add_boxes(gltf, "Head", [((0, -0.1, 0.2), (0.3, 0.4, 0.4))], translation=[0, 0.8, 1])
    gltf.json["skins"] = [{"joints": [2]}]
    assert_allclose(gltf.load().head_bounds, [(-0.15, 0.5, 1), (0.15, 0.9, 1.4)], atol=1e-5)


def test_the_limbs_of_a_long_animal_are_not_lowered_as_arms(gltf):
    add_boxes(gltf, "back", [((0, 0, -1.5), (0.3, 0.3, 3))], add_person(gltf, lambda _: "")["hips"])
    assert "leftUpperArm" not in gltf.load().skeleton.bones


def test_long_twin_tails_do_not_widen_the_frame(gltf):
    nodes = add_person(gltf)
    for x in (-0.5, 0.5):
        add_boxes(gltf, "tail", [((x, -0.7, 0), (0.3, 1.4, 0.1))], nodes["head"])
    assert_allclose(gltf.load().head_bounds[:, 0], (-0.09, 0.09), atol=1e-5)


@pytest.mark.parametrize("size", [0, 1e-5])
def test_targets_that_move_nothing_do_not_count_and_the_visemes_take_over(gltf, size):
    gltf.targets(*BLENDSHAPES, "viseme_aa")
    for name in ("jawOpen", "cheekPuff", "tongueOut"):
        still = gltf.accessor([[size, 0, 0]] * 3)
        gltf.primitive["targets"][BLENDSHAPES.index(name)]["POSITION"] = still
    character = gltf.load()
    assert "49 of the 52" in report(character)
    assert report(character).endswith("But jawOpen and 2 other shapes move nothing")
    assert np.abs(movement(character, Pose({"jawOpen": 1}))[""][1]).max() > 10


def test_a_target_that_only_changes_a_colour_counts(gltf):
    gltf.targets("cheekPuff")
    gltf.attributes["COLOR_0"] = gltf.accessor([[1, 1, 1]] * 3)
    gltf.primitive["targets"] = [{"COLOR_0": gltf.accessor([[0, -0.5, -0.5]] * 3)}]
    assert "cheekPuff" in find_controls(gltf.load())


def test_a_spelling_that_works_wins_over_a_standard_one_that_does_not(gltf):
    gltf.targets("jawOpen", "Jaw_Open")
    gltf.primitive["targets"][0]["POSITION"] = gltf.accessor(np.zeros((3, 3)))
    character = gltf.load()
    assert [bind.target for bind in find_controls(character)["jawOpen"].morphs] == [1]
    assert not character.warnings


def test_other_programs_names_for_shapes(gltf):
    assert canonical_name("Brow_Raise_Inner_L") == ("browInnerUp", "left")
    assert canonical_name("CTRL_expressions_mouthCornerPullR") == ("mouthSmileRight", "")
    assert canonical_name("AA_VI_10_aa") == ("aa", "")
    assert canonical_name("eye_smile_L") is None
    gltf.targets(*"ABCDEFGH")
    assert find_controls(gltf.load())["aa"].morphs[0].target == 3


@pytest.mark.parametrize("more", [(), ("eye_close",)])
def test_numbers_that_an_author_gave_are_azures_visemes(gltf, more):
    gltf.targets(*map(str, range(22)), *more)
    controls = find_controls(gltf.load())
    assert [controls[n].morphs[0].target for n in ("aa", "ou") if n in controls] == [2, 7] * len(
        more
    )


@pytest.mark.parametrize("pitch", [90, -90])
@pytest.mark.parametrize("spelling", ["plain", "nameless"])
def test_a_person_exported_with_z_up_stands(gltf, spelling, pitch):
    hips = add_person(gltf, SPELLINGS[spelling])["hips"]
    upright = gltf.load()
    gltf.node("root", children=[hips], rotation=[np.sign(pitch) * 0.5**0.5, 0, 0, 0.5**0.5])
    assert_allclose(gltf.load().head_bounds, upright.head_bounds, atol=1e-5)


def test_lower_teeth_with_no_shapes_follow_the_jaw_and_upper_ones_stay(gltf):
    head = add_person(gltf)["head"]
    chin = add_boxes(gltf, "chin", [((0, 0.02, 0.09), (0.06, 0.04, 0.04))], head)
    chin["targets"] = [{"POSITION": gltf.accessor([(0, -0.02, 0)] * 8)}]
    gltf.json["meshes"][-1]["extras"] = {"targetNames": ["jawOpen"]}
    for name in ("Teeth_Upper", "Teeth_Lower"):
        add_boxes(gltf, name, [((0, 0.035, 0.095), (0.04, 0.01, 0.01))], head)
    moved = movement(gltf.load(), Pose({"jawOpen": 1}))
    assert np.abs(moved["Teeth_Upper"][1]).max() < 1e-6
    assert -0.02 < moved["Teeth_Lower"][1][:, 1].mean() < -0.01


def test_a_wide_mascot_with_legs_is_not_pushed_down_as_if_it_were_cut_off(gltf):
    add_boxes(gltf, "Head", [((0, 1, 0), (1.8, 1, 1))])
    add_boxes(gltf, "legs", [((0, 0.25, 0), 0.5)])
    assert portrait_head(gltf.load(), (540, 960), Look())[1] < 480


@pytest.mark.parametrize(("shuffled", "turn"), [(False, 0), (False, 180), (True, 0)])
def test_numbered_targets_are_arkits_only_if_they_move_as_its_order_says(gltf, shuffled, turn):
    names = sorted(BLENDSHAPES)
    places = [
        (n.endswith("Left") - n.endswith("Right"), n.startswith(("eye", "brow")), 0) for n in names
    ]
    primitive = add_boxes(gltf, "face", [(np.array(place), 0.3) for place in places], turn=turn)
    order = np.random.default_rng(0).permutation(52) if shuffled else range(52)
    lifts = (np.outer(np.arange(52).repeat(8) == n, (0, 0, 0.1)) for n in order)
    primitive["targets"] = [{"POSITION": gltf.accessor(lift)} for lift in lifts]
    character = gltf.load()
    if shuffled:
        assert brief_report(character).startswith("figure: none of its 52 shapes has a known name")
    else:
        assert find_controls(character)["jawOpen"].morphs[0].target == names.index("jawOpen")
        assert "52 of the 52" in report(character)


@pytest.mark.parametrize("seed", range(12))
def test_any_tree_of_boxes_keeps_its_shape_at_rest(gltf, seed):
    chance = np.random.default_rng(seed)
    for count in range(1, 9):
        name = str(chance.choice(["Head", "Neck", "Eye.L", "Eye.R", "Jaw", "head_x", ""]))
        boxes = [(chance.uniform(-0.3, 0.3, 3), chance.uniform(0.05, 1, 3))]
        parent = int(chance.integers(count)) if chance.random() < 0.6 else None
        add_boxes(gltf, name, boxes, parent, translation=chance.uniform(-0.2, 0.2, 3).tolist())
    path = gltf.write()
    rigged = load_character(path, Sidecar(turn=0))
    bare = load_character(path, Sidecar(dict.fromkeys(BONES, ""), turn=0))
    for one, other in zip(rigged.parts, bare.parts, strict=True):
        wanted = other.rest_positions(bare.skeleton)
        assert_allclose(one.rest_positions(rigged.skeleton), wanted, atol=1e-5)
    assert all(np.isfinite(moved).all() for _, moved in movement(rigged, TURN).values())
