from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from avatar.rig import Pose, load_character, report
from avatar.rig.animator import Animator
from avatar.rig.body import BodyRetargeter
from avatar.rig.bone_names import DIGITS
from avatar.rig.geometry import euler_matrix, normalised
from avatar.rig.physique import average_person
from avatar.rig.pose import ArmPose
from avatar.rig.sidecar import Sidecar
from avatar.rig.skeleton import Skeleton, lower_arms
from avatar.rig.spine import LEAN_RADIUS
from benchmarks.arms import POINTING, PosedMesh, random_arm, touching
from perception.hand_model import CHAINS, RELAXED, hand_points
from perception.names import Side
from perception.quaternions import IDENTITY, quaternion_matrix
from tests.avatar.rig.figures import BODY, add_person

LEFT, RIGHT = Side.LEFT, Side.RIGHT
FLAT = np.zeros((5, 4), np.float32)
FIST = np.float32([[-8, 26, 42, 40], *[[0, 80, 98, 55]] * 4])
OK = np.float32([[14, 20, 14, 24], [4, 50, 58, 36], *[[0, 10, 10, 5]] * 3])
WAVE = ArmPose((0.25, -0.1, 0.15), IDENTITY, FLAT)
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Little")


def joints(arm=1.0, angles=FLAT, thumb=1.0):
    """Each joint's parent and place in a T-pose, with a twist bone and a tip on each digit."""
    found = {bone: (each[0], np.array(each[1])) for bone, each in BODY.items()}
    for side in Side:
        out = np.array([side.sign, 0, 0])
        elbow = found[side + "UpperArm"][1] + 0.27 * arm * out
        wrist = elbow + 0.25 * arm * out
        found[side + "LowerArm"] = side + "UpperArm", elbow
        found[side + "LowerArmTwist"] = side + "LowerArm", (elbow + wrist) / 2
        found[side + "Hand"] = side + "LowerArm", wrist
        points = hand_points(angles, side) * np.float32([1, *[thumb] * 4, *[1] * 16])[:, None]
        points = wrist + points @ [(0, 0, -side.sign), out, (0, -1, 0)]
        for finger, bones, chain in zip(FINGERS, DIGITS, CHAINS, strict=True):
            names = [side + bone for bone in ("Hand", *bones, finger + "Tip")]
            found |= {names[i + 1]: (names[i], points[chain[i]]) for i in range(4)}
    return found


def figure(seed=None, scale=1.0, **build):
    """A skeleton. With a seed, every bone has random axes."""
    found = joints(**build)
    nodes = {bone: node for node, bone in enumerate(found)}
    world = np.tile(np.eye(4), (len(found) + 1, 1, 1))
    world[:-1, :3, 3] = [scale * place for _, place in found.values()]
    if seed is not None:
        world[:-1, :3, :3] = scale * Rotation.random(len(found), rng=seed).as_matrix()
    parents = [nodes.get(parent, -1) for parent, _ in found.values()]
    local = np.linalg.inv(world[parents]) @ world[:-1]
    return lower_arms(Skeleton(parents, np.float32(local), nodes))


class Puppet:
    def __init__(self, skeleton, **options):
        self.skeleton, self.body = skeleton, BodyRetargeter(skeleton, **options)

    def world(self, pose):
        return self.skeleton.world_matrices(self.body.rotations(pose))

    def places(self, pose):
        world = self.world(pose)
        return {bone: world[node, :3, 3] for bone, node in self.skeleton.bones.items()}

    def turn(self, pose, bone):
        node = self.skeleton.bones[bone]
        change = self.world(pose)[node, :3, :3] @ np.linalg.inv(self.skeleton.rest[node, :3, :3])
        return Rotation.from_matrix(change)


@pytest.fixture(scope="module")
def puppet():
    return Puppet(figure())


def random_poses(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        yaw, pitch, roll, *chest = rng.normal(0, 10, 6)
        arms = {side: random_arm(side, rng) for side in Side}
        yield Pose({}, yaw, pitch, roll, arms=arms, chest=tuple(chest))


def test_neither_the_axes_of_bones_nor_the_units_matter(puppet):
    other = Puppet(figure(seed=1, scale=100))
    for pose in random_poses(15):
        assert_allclose(other.world(pose)[:, :3, 3] / 100, puppet.world(pose)[:, :3, 3], atol=2e-3)


def test_a_mirrored_pose_gives_a_mirrored_arm(puppet):
    rng, flip = np.random.default_rng(1), np.array([-1, 1, 1])
    for _ in range(15):
        arm = random_arm(LEFT, rng)._replace(elbow=tuple(rng.normal((0.25, -0.4, 0), 0.1)))
        x, y, z, w = arm.rotation
        other = ArmPose(arm.wrist * flip, (x, -y, -z, w), arm.angles, arm.elbow * flip, arm.weight)
        left = puppet.places(Pose(yaw=20, arms={LEFT: arm}))
        right = puppet.places(Pose(yaw=-20, arms={RIGHT: other}))
        for bone in ("LowerArm", "Hand", "ThumbTip", "LittleTip"):
            assert_allclose(left["left" + bone] * flip, right["right" + bone], atol=1e-4)


def test_the_reported_landmarks_are_where_the_bones_go(puppet):
    for pose in random_poses(10):
        pose = replace(pose, arms={RIGHT: pose.arms[RIGHT]._replace(weight=1.0)})
        places, points = puppet.places(pose), puppet.body.hand_points(pose)[RIGHT]
        bones = ["rightHand", *(f"right{finger}Tip" for finger in FINGERS)]
        assert_allclose(points[::4], [places[bone] for bone in bones], atol=6e-3)


def test_an_elbow_bends_only_about_its_hinge_and_only_forwards(puppet):
    bones = puppet.skeleton.bones
    upper, lower = (puppet.skeleton.position("left" + bone) for bone in ("UpperArm", "LowerArm"))
    hinge = normalised(np.cross(lower - upper, (0, 0, 1)))
    for pose in random_poses(25):
        pose = replace(pose, arms={LEFT: pose.arms[LEFT]._replace(weight=1.0)})
        shoulder, elbow, wrist = puppet.world(pose)[
            [bones["left" + bone] for bone in ("UpperArm", "LowerArm", "Hand")], :3, 3
        ]
        axis = normalised(np.cross(elbow - shoulder, wrist - elbow))
        assert axis @ puppet.turn(pose, "leftUpperArm").apply(hinge) > 0.999


@pytest.mark.parametrize("height", [-0.45, -0.2])
def test_the_elbow_follows_the_persons(puppet, height):
    arm = ArmPose((0.15, -0.2, 0.25), IDENTITY, FLAT, (0.17 + (height + 0.5) * 0.7, height, 0.03))
    places = puppet.places(Pose(arms={LEFT: arm}))
    drop = places["leftUpperArm"][1] - places["leftLowerArm"][1]
    assert drop == pytest.approx(-0.21 - height, abs=0.07)


@pytest.mark.parametrize("length", [0.7, 1.3])
def test_far_from_the_body_a_hand_goes_by_reach_and_never_snaps_straight(length):
    puppet, bends = Puppet(figure(arm=length)), []
    for x in np.linspace(0.4, 1.0, 61):
        places = puppet.places(Pose(arms={LEFT: ArmPose((x, -0.2, 0), (0, 0, -1, 1), FLAT)}))
        shoulder, elbow, wrist = (places["left" + b] for b in ("UpperArm", "LowerArm", "Hand"))
        bends.append(
            np.degrees(np.arccos(normalised(elbow - shoulder) @ normalised(wrist - elbow)))
        )
    assert wrist[0] - shoulder[0] == pytest.approx(0.52 * length, rel=0.04)
    assert bends[0] > 90
    assert 5 < bends[-1] < 20
    assert np.abs(np.diff(bends)).max() < 6


def test_a_hand_that_moves_or_sinks_smoothly_moves_every_joint_smoothly(puppet):
    rng = np.random.default_rng(2)
    for turn in range(6):
        start = random_arm(LEFT, rng)._replace(weight=1.0)
        end = start._replace(wrist=random_arm(LEFT, rng).wrist) if turn % 2 else None
        shares = np.linspace(0, 1, 80)
        path = [puppet.world(Pose(arms={LEFT: start.towards(end, t)}))[:, :3, 3] for t in shares]
        steps = np.linalg.norm(np.diff(path, axis=0), axis=2).max(axis=1)
        assert steps.max() < 0.045
        if end is None:
            assert max(steps[0], steps[-1]) < 0.003
            assert_allclose(path[-1], puppet.skeleton.origins, atol=1e-6)


@pytest.mark.parametrize("rest", [FLAT, RELAXED * 2], ids=["straight", "curled"])
@pytest.mark.parametrize("angles", [FLAT, FIST], ids=["flat", "fist"])
def test_fingers_take_their_shape_whatever_their_rest_pose(rest, angles):
    places = Puppet(figure(3, angles=rest)).places(Pose(arms={LEFT: WAVE._replace(angles=angles)}))
    tips = [places[f"left{finger}Tip"] - places["leftHand"] for finger in FINGERS]
    assert_allclose(tips, hand_points(angles, LEFT)[4::4], atol=0.013)


@pytest.mark.parametrize("thumb", [0.8, 1.25])
def test_a_thumb_of_any_length_meets_the_finger(thumb):
    places = Puppet(figure(thumb=thumb)).places(Pose(arms={LEFT: WAVE._replace(angles=OK)}))
    assert np.linalg.norm(places["leftThumbTip"] - places["leftIndexTip"]) < 0.015


@pytest.mark.parametrize("length", [0.75, 1.3])
def test_fingertips_that_touch_do_so_on_any_arms(length):
    arms = {
        s: touching(s, (0.04, -0.25, 0.25), np.array([-s.sign, 1, 0]), (0, 0, -1), POINTING)
        for s in Side
    }
    places = Puppet(figure(arm=length)).places(Pose(arms=arms))
    assert np.linalg.norm(places["leftIndexTip"] - places["rightIndexTip"]) < 0.015


def forearm_gap(places):
    left, right = (np.linspace(places[s + "LowerArm"], places[s + "Hand"], 30) for s in Side)
    return np.linalg.norm(left[:, None] - right, axis=2).min()


@pytest.mark.parametrize(("left_by", "front"), [(0.04, LEFT), (0, RIGHT), (-0.03, RIGHT)])
def test_arms_that_cross_on_the_chest_lie_on_each_other_in_the_persons_order(
    puppet, left_by, front
):
    arms = {
        s: touching(s, (-0.2 * s.sign, -0.2, z), np.array([-s.sign, 0.8, 0]), (0, 0, -1), FLAT)
        for s, z in zip(Side, (0.04 + left_by, 0.04), strict=True)
    }
    places = puppet.places(Pose(arms=arms))
    assert forearm_gap(places) > 0.04
    assert max(Side, key=lambda side: places[side + "Hand"][2]) is front


def test_a_hand_that_is_read_inside_the_other_lies_on_it_and_slides_off_smoothly(puppet):
    path = []
    for x in np.linspace(0, 0.25, 60):
        arms = {
            s: touching(s, (across, -0.2, z), np.array([-s.sign, 1.5, 0]), (0, 0, -1), FLAT)
            for s, across, z in ((LEFT, x - 0.06, 0.2), (RIGHT, 0.06, 0.205))
        }
        points = puppet.body.hand_points(Pose(arms=arms))
        path.append([points[LEFT], points[RIGHT]])
        assert np.linalg.norm(points[LEFT][:, None] - points[RIGHT], axis=2).min() > 0.012
    assert np.linalg.norm(np.diff(path, axis=0), axis=3).max() < 0.02


def test_an_arm_at_rest_hangs_while_the_chest_tilts(puppet):
    pose = Pose(chest=(0, -12, 14))
    assert np.degrees(puppet.turn(pose, "chest").magnitude()) > 15
    for side in Side:
        assert puppet.turn(pose, side + "UpperArm").apply((0, 1, 0))[1] > 0.9999


@pytest.mark.parametrize(("twist_bones", "shares"), [(True, (0, 0.5)), (False, (0.55, 0.55))])
def test_the_forearms_twist_is_shared_out(twist_bones, shares):
    puppet = Puppet(figure(), twist_bones=twist_bones)
    ahead = WAVE._replace(wrist=(0.2, -0.45, 0.2), elbow=(0.2, -0.47, -0.05))
    poses = [
        Pose(arms={LEFT: ahead._replace(rotation=tuple(turn.as_quat()))})
        for turn in Rotation.from_euler("xz", [(90, -130), (90, -50)], degrees=True)
    ]
    for bone, share in zip(("LowerArm", "LowerArmTwist", "Hand"), (*shares, 1), strict=True):
        first, second = (puppet.turn(pose, "left" + bone) for pose in poses)
        assert np.degrees((second * first.inv()).magnitude()) == pytest.approx(80 * share, abs=12)


def test_a_hand_that_is_read_to_twist_too_far_does_not_flip(puppet):
    turns = Rotation.from_euler("y", np.arange(0, 361, 10)[:, None], degrees=True).as_quat()
    poses = [Pose(arms={LEFT: WAVE._replace(rotation=tuple(turn))}) for turn in turns]
    hands = Rotation.concatenate([puppet.turn(pose, "leftHand") for pose in poses])
    assert np.degrees((hands[1:] * hands[:-1].inv()).magnitude()).max() < 15


def test_a_wrist_bends_no_farther_than_a_wrist_can(puppet):
    for turn in Rotation.random(40, rng=0):
        places = puppet.places(Pose(arms={LEFT: WAVE._replace(rotation=tuple(turn.as_quat()))}))
        elbow, wrist, knuckle = (places["left" + b] for b in ("LowerArm", "Hand", "MiddleProximal"))
        assert normalised(wrist - elbow) @ normalised(knuckle - wrist) > 0.05


def test_the_chest_turns_once_and_the_head_keeps_its_angles(puppet):
    leaning = Pose(yaw=10, offset=(-np.radians(6) * LEAN_RADIUS, 0, 0))
    for roll, expected in ((0, 6), (6, 6), (10, 10)):
        pose = replace(leaning, chest=(0, 0, roll))
        chest = puppet.turn(pose, "chest").as_euler("YXZ", degrees=True)
        assert chest[2] == pytest.approx(expected, abs=0.5)
    pose = replace(leaning, chest=(25, 5, 0), arms={LEFT: WAVE})
    assert puppet.turn(pose, "chest").as_euler("YXZ", degrees=True)[0] == pytest.approx(24, abs=1)
    assert_allclose(puppet.turn(pose, "head").as_matrix(), euler_matrix(10, 0, 0), atol=1e-5)
    palm = puppet.turn(pose, "leftHand").as_matrix() @ puppet.body.arms.limbs[LEFT].hand.frame
    assert_allclose(palm, quaternion_matrix(WAVE.rotation), atol=1e-4)


@pytest.fixture(scope="module", params=["maxine", "vrm0-godette/Godette_vrm_v4.vrm"])
def mesh(request, data):
    name = request.param
    return PosedMesh(load_character(data / "avatars" / name if "/" in name else name))


def test_a_lean_leaves_the_hips_level_and_the_arms_hanging(mesh):
    skeleton, world = (
        mesh.character.skeleton,
        mesh.animator.evaluate(Pose(offset=(0.12, 0, 0))).world,
    )
    hips = skeleton.parents[skeleton.bones["spine"]]
    for node in (hips, skeleton.bones["leftUpperArm"]):
        assert_allclose(world[node, :3, :3], skeleton.rest[node, :3, :3], atol=1e-3)
    head = skeleton.bones["head"]
    assert world[head, 0, 3] - skeleton.rest[head, 0, 3] > 0.04


def test_a_finger_on_the_chin_is_on_the_characters_however_the_head_turns(mesh):
    assert max(mesh.chin_error(LEFT, *turn) for turn in ((0, 0), (25, 0), (-20, -10))) < 0.07


@pytest.mark.parametrize("place", ["mouth", "leftcheek", "leftear"])
def test_so_is_one_on_the_rest_of_the_face(mesh, place):
    body = mesh.animator.body
    fingers = np.array([-0.6, 1, -0.4])
    arm = touching(LEFT, average_person().face[place], fingers, (-0.5, 0, -1), POINTING)
    tip, face = body.hand_points(Pose(arms={LEFT: arm}))[LEFT][8], body.arms.physique.face
    assert np.linalg.norm(tip - face[place]) < 0.15 * np.linalg.norm(face["crown"] - face["chin"])


def test_hands_and_forearms_stay_out_of_the_head_and_the_chest(mesh):
    rng = np.random.default_rng(3)
    assert max(mesh.penetration(side, random_arm(side, rng)) for side in [*Side] * 12) < 0.05


def add_skeleton(gltf, spell, keep=lambda _: True):
    """The person of boxes, with more joints on each forearm. Returns those joints' nodes."""
    nodes, found = add_person(gltf), joints()
    for bone, (parent, place) in found.items():
        if bone not in nodes and parent in nodes and keep(bone):
            shift = (place - found[parent][1]).tolist()
            nodes[bone] = gltf.node(spell(bone), nodes[parent], translation=shift)
    skin = gltf.json["skins"][0]
    skin["joints"] = list(nodes.values())
    origins = [found[bone][1] if bone not in BODY else BODY[bone][1] for bone in nodes]
    binds = [[*np.eye(4)[:3].ravel(), *np.negative(origin), 1] for origin in origins]
    skin["inverseBindMatrices"] = gltf.accessor(binds)
    return nodes


def speller(sides, hand, twist, digit, fingers):
    def spell(bone):
        side = LEFT if bone.startswith("left") else RIGHT
        part, own = bone.removeprefix(side), sides[side is RIGHT]
        for index, bones in enumerate(DIGITS):
            if part in (chain := [*bones, FINGERS[index] + "Tip"]):
                return digit.format(s=own, f=fingers[index], n=chain.index(part) + 1)
        return (hand if part == "Hand" else twist).format(s=own)

    return spell


SPELLERS = {
    "mixamo": speller(("Left", "Right"), "m:{s}Hand", "m:{s}ForeArmRoll", "m:{s}Hand{f}{n}",
                      ("Thumb", "Index", "Middle", "Ring", "Pinky")),
    "unreal": speller("lr", "hand_{s}", "lowerarm_twist_01_{s}", "{f}_0{n}_{s}",
                      ("thumb", "index", "middle", "ring", "pinky")),
    "creator": speller("LR", "CC_Base_{s}_Hand", "CC_Base_{s}_ForearmTwist01", "CC_Base_{s}_{f}{n}",
                       ("Thumb", "Index", "Mid", "Ring", "Pinky")),
    "mmd": speller("左右", "{s}手首", "{s}手捩", "{s}{f}指{n}", "親人中薬小"),
    "biped": speller("LR", "Bip {s} Hand", "Bip {s} ForeTwist", "Bip {s} Finger{f}{n}", "01234"),
    "nameless": speller("lr", "", "twist", "", "01234"),
}  # fmt: skip


@pytest.mark.parametrize("rig", SPELLERS)
def test_hands_fingers_and_twist_bones_are_found(gltf, rig):
    add_skeleton(gltf, SPELLERS[rig])
    character = load_character(gltf.write(), Sidecar({"leftUpperArm": "", "rightUpperArm": ""}))
    assert "arms" not in report(character)
    character, expected = gltf.load(), figure()
    bones = list(BodyRetargeter(expected).arm_bones)
    assert list(BodyRetargeter(character).arm_bones) == bones
    for bone in bones:
        assert_allclose(character.skeleton.position(bone), expected.position(bone), atol=0.011)
    assert report(character).endswith("(head, arms, fingers)")


@pytest.mark.parametrize("missing", ["Hand", "Index|Ring|Little", "Distal", "Proximal|Metacarpal"])
def test_an_arm_with_parts_missing_still_waves(gltf, missing):
    add_skeleton(gltf, str, lambda bone: not any(part in bone for part in missing.split("|")))
    character = gltf.load()
    pose = Pose(arms={LEFT: WAVE._replace(angles=FIST)})
    body = Animator(character).body
    assert np.isfinite(Animator(character).evaluate(pose).world).all()
    assert body.hand_points(pose)[LEFT][0, 1] > character.skeleton.position("leftUpperArm")[1]


def test_a_sidecar_names_a_finger_and_rules_one_out(gltf):
    add_skeleton(gltf, str)
    chosen = {"leftIndexProximal": "leftRingProximal", "leftRingProximal": ""}
    character = load_character(gltf.write(), Sidecar(chosen))
    assert character.node_names[character.skeleton.bones["leftIndexProximal"]] == "leftRingProximal"
    assert "leftRingProximal" not in Animator(character).body.rotations(Pose(arms={LEFT: WAVE}))


def test_arms_that_are_named_as_the_viewer_sees_them_are_swapped(gltf):
    swap = {"left": "right", "right": "left"}
    add_person(gltf, lambda b: next((swap[s] + b[len(s) :] for s in swap if b.startswith(s)), b))
    assert load_character(gltf.write(), Sidecar(turn=0)).skeleton.position("leftLowerArm")[0] > 0


def test_a_roll_constraint_takes_its_share_of_a_live_twist(gltf):
    nodes = add_skeleton(gltf, str)
    roll = {"source": nodes["leftHand"], "rollAxis": "X", "weight": 0.5}
    twist = gltf.json["nodes"][nodes["leftLowerArmTwist"]]
    twist["extensions"] = {"VRMC_node_constraint": {"constraint": {"roll": roll}}}
    character = gltf.load()
    world = (
        Animator(character).evaluate(Pose(arms={LEFT: WAVE._replace(rotation=(0, 1, 0, 0))})).world
    )
    forearm, half, hand = (
        Rotation.from_matrix(world[character.node_names.index("left" + bone), :3, :3])
        for bone in ("LowerArm", "LowerArmTwist", "Hand")
    )
    x, _, _, w = (forearm.inv() * hand).as_quat(canonical=True)
    assert abs(x) > 0.5
    assert_allclose((forearm.inv() * half).as_rotvec(), (np.arctan2(x, w), 0, 0), atol=0.01)


def test_with_no_arms_or_none_raised_nothing_moves_or_is_measured(gltf):
    animator = Animator(gltf.load())
    assert_allclose(animator.evaluate(Pose(arms={LEFT: WAVE}, chest=(20, 0, 0))).world, [np.eye(4)])
    add_person(gltf)
    animator = Animator(gltf.load())
    animator.evaluate(Pose(arms={LEFT: WAVE._replace(weight=0.0)}))
    assert "arms" not in vars(animator.body)
