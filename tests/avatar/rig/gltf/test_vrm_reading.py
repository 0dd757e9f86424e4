import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from avatar.errors import MienError
from avatar.rig import Pose, load_character
from avatar.rig.animator import Animator
from perception.names import Emotion
from perception.reading import Gaze

BODY = {
    "hips": (None, (0, 1, 0)),
    "spine": ("hips", (0, 0.2, 0)),
    "head": ("spine", (0, 0.3, 0)),
    "leftEye": ("head", (0.03, 0.1, 0.08)),
    "rightEye": ("head", (-0.03, 0.1, 0.08)),
    "leftUpperArm": ("spine", (0.2, 0.2, 0)),
    "leftLowerArm": ("leftUpperArm", (0.3, 0, 0)),
    "rightUpperArm": ("spine", (-0.2, 0.2, 0)),
    "rightLowerArm": ("rightUpperArm", (-0.3, 0, 0)),
}


def humanoid(gltf, version, **vrm):
    """The same figure in a T-pose, as each format holds it."""
    facing = np.array((-1, 1, -1) if version in ("0.x", "glTF facing away") else (1, 1, 1))
    nodes = {}
    for bone, (parent, shift) in BODY.items():
        name = bone if "glTF" in version else "bone"
        nodes[bone] = gltf.node(name, nodes.get(parent), translation=list(facing * 1.0 * shift))
    if version == "0.x":
        bones = [{"bone": bone, "node": node} for bone, node in nodes.items()]
        gltf.extend("VRM", {"humanoid": {"humanBones": bones}, **vrm})
    if version == "1.0":
        bones = {bone: {"node": node} for bone, node in nodes.items()}
        gltf.extend("VRMC_vrm", {"humanoid": {"humanBones": bones}, **vrm})
    return nodes


def posed(character, bone, pose):
    return Animator(character).evaluate(pose).world[character.skeleton.bones[bone]]


@pytest.mark.parametrize("version", ["0.x", "1.0", "glTF", "glTF facing away"])
def test_every_format_faces_the_viewer_turns_alike_and_lowers_its_arms(gltf, version):
    humanoid(gltf, version)
    character = gltf.load()
    assert_allclose(posed(character, "leftEye", Pose())[:3, 3], (0.03, 1.6, 0.08), atol=1e-6)
    assert posed(character, "leftEye", Pose(yaw=30))[0, 3] > 0.06
    assert posed(character, "leftEye", Pose(pitch=20))[1, 3] < 1.58
    for bone, side in (("leftLowerArm", 1), ("rightLowerArm", -1)):
        assert_allclose(posed(character, bone, Pose())[:3, 3], (side * 0.293, 1.115, 0), atol=1e-3)


@pytest.mark.parametrize("version", ["0.x", "1.0"])
def test_eye_bones_keep_to_the_authors_ranges(gltf, version):
    ranges = {"HorizontalInner": 4, "HorizontalOuter": 12, "VerticalDown": 8, "VerticalUp": 2}
    humanoid(
        gltf,
        version,
        lookAt={f"rangeMap{k}": {"inputMaxValue": 20, "outputScale": v} for k, v in ranges.items()},
        firstPerson={f"lookAt{k}": {"xRange": 20, "yRange": v} for k, v in ranges.items()},
    )
    character = gltf.load()

    def turn(eye, *gaze, crossed=0):
        pose = Pose(gaze=Gaze(*gaze), vergence=Gaze(crossed, 0))
        change = posed(character, eye, pose) @ np.linalg.inv(posed(character, eye, Pose()))
        return Rotation.from_matrix(change[:3, :3]).as_euler("YXZ", degrees=True)[:2]

    assert_allclose(turn("leftEye", 10, 60), (6, 8), atol=0.01)
    assert_allclose(turn("rightEye", 10, -10), (2, -1), atol=0.01)
    assert_allclose(turn("rightEye", -90, 0), (-12, 0), atol=0.01)
    for eye, inward in (("leftEye", -1), ("rightEye", 1)):
        assert_allclose(turn(eye, 0, 0, crossed=20), (2 * inward, 0), atol=0.01)
        assert_allclose(turn(eye, 0, 0, crossed=-20), (-6 * inward, 0), atol=0.01)


def test_a_vrm_0_clip_binds_targets_colours_and_textures_in_unitys_terms(gltf):
    gltf.targets("one", "two")
    gltf.material(name="skin")
    values = {"_ShadeColor": [0.5, 0, 1, 1], "_MainTex_ST": [0.5, 0.25, 0.1, 0.25]}
    clip = {
        "presetName": "sorrow",
        "binds": [{"mesh": 0, "index": 1, "weight": 50}, {"mesh": 7, "index": 0}],
        "materialValues": [
            {"materialName": "skin", "propertyName": name, "targetValue": value}
            for name, value in values.items()
        ],
    }
    unity = {"shader": "VRM/MToon", "textureProperties": {"_MainTex": gltf.texture([[9]])}}
    humanoid(gltf, "0.x", blendShapeMaster={"blendShapeGroups": [clip]}, materialProperties=[unity])
    character = gltf.load()
    state = Animator(character).evaluate(Pose(emotions={Emotion.SADNESS: 1}))
    material = character.parts[0].material.with_binds(state.binds[0])
    assert state.morphs[0].tolist() == [0, 0.5]
    assert_allclose(material.toon.shade, (0.214, 0, 1), atol=1e-3)
    assert_allclose(material.maps["base"].scale_offset, (0.5, 0.25, 0.1, 0.5))


def test_vrm_1_colour_binds_add_up_from_the_materials_own(gltf):
    gltf.material(pbrMetallicRoughness={"baseColorFactor": [0.2, 0.2, 0.2, 1]})
    presets = {
        name: {"materialColorBinds": [{"material": 0, "type": "color", "targetValue": value}]}
        for name, value in (("happy", [1, 0.2, 0.2, 1]), ("angry", [0.6, 0, 0.2, 0]))
    }
    humanoid(gltf, "1.0", expressions={"preset": presets})
    character = gltf.load()
    binds = (
        Animator(character).evaluate(Pose(emotions={Emotion.JOY: 0.5, Emotion.ANGER: 0.25})).binds
    )
    assert_allclose(character.parts[0].material.with_binds(binds[0]).colour, (0.7, 0.15, 0.2, 0.75))


def test_mtoon_0_is_restated_as_mtoon_1(gltf):
    gltf.material()
    numbers = {"_ShadeShift": -0.2, "_ShadeToony": 0.5, "_BlendMode": 3, "_ZWrite": 1}
    numbers |= {"_CullMode": 0, "_OutlineWidthMode": 1, "_OutlineWidth": 0.3}
    blank = {"_EmissionMap": gltf.texture([[0]]), "_BumpMap": gltf.texture([[(128, 127, 255)]])}
    unity = {"shader": "VRM/MToon", "floatProperties": numbers, "textureProperties": blank}
    unity["vectorProperties"] = {"_EmissionColor": [1, 1, 1, 1]}
    humanoid(gltf, "0.x", materialProperties=[unity])
    material = gltf.load().parts[0].material
    toon = material.toon
    # Shade turns to light between -0.2 and 0.4 of the cosine.
    assert_allclose(np.array([-1, 1]) * (1 - toon.toony) - toon.shift, (-0.2, 0.4))
    assert (toon.outline_width, toon.outline_on_screen) == (0.003, False)
    assert (material.alpha_mode, material.blend_writes_depth, material.double_sided) == (
        "BLEND",
        True,
        True,
    )
    assert (material.maps, material.emission) == ({}, (0, 0, 0))


def test_vrm_0_springs_take_in_every_descendant_and_unitys_axes(gltf):
    root = gltf.node("hair", translation=[0, 1, 0])
    gltf.node("hair", root, translation=[0, -0.2, 0])
    group = {
        "bones": [root],
        "gravityPower": 2,
        "gravityDir": {"x": 1, "z": 1},
        "colliderGroups": [0],
    }
    spheres = {"node": 0, "colliders": [{"offset": {"z": 0.5}, "radius": 0.1}]}
    gltf.extend("VRM", {"secondaryAnimation": {"boneGroups": [group], "colliderGroups": [spheres]}})
    character = gltf.load()
    first, last = character.spring_joints
    (sphere,) = first.colliders
    assert_allclose([first.tail, last.tail], [(0, -0.2, 0), (0, -0.07, 0)], atol=1e-6)
    # In Unity the avatar faces +Z with its right at +X.
    assert first.gravity == (-2, 0, 2)
    assert_allclose(character.skeleton.rest[sphere.node] @ (*sphere.start, 1), (0, 0, 0.5, 1))


@pytest.mark.parametrize(
    ("kind", "source", "more", "degrees"),
    [
        ("aim", "leftLowerArm", {"aimAxis": "PositiveX"}, -72),
        ("rotation", "leftUpperArm", {"weight": 0.5}, -36),
        ("roll", "leftUpperArm", {"rollAxis": "Z"}, -72),
        ("roll", "leftUpperArm", {"rollAxis": "X"}, 0),
    ],
)
def test_a_constrained_sleeve_comes_down_with_the_arm(gltf, kind, source, more, degrees):
    nodes = humanoid(gltf, "1.0")
    rule = {"source": nodes[source], **more}
    extensions = {"VRMC_node_constraint": {"constraint": {kind: rule}}}
    sleeve = gltf.node("sleeve", nodes["spine"], translation=[0.2, 0.2, 0], extensions=extensions)
    gltf.json["nodes"][0] = {}
    gltf.json["nodes"][sleeve]["mesh"] = 0
    character = gltf.load()
    turn = Rotation.from_matrix(character.skeleton.rest[character.parts[0].node, :3, :3])
    assert_allclose(turn.as_rotvec(degrees=True), (0, 0, degrees), atol=0.01)
    rule["source"] = sleeve
    with pytest.raises(MienError, match="constraints form a loop"):
        gltf.load()


def test_the_head_is_framed_without_hair_that_hangs_to_the_waist(gltf):
    points = [[-0.1, 0, 0], [0.1, 0, 0], [0, 0.25, 0], [0, 0, 0], [0.1, 0, 0], [0, -1, 0]]
    gltf.attributes |= {"POSITION": gltf.accessor(points), "NORMAL": None}
    gltf.json["nodes"][0]["name"] = "Head"
    assert_allclose(gltf.load().head_bounds[:, 1], (-0.15, 0.25))


def test_with_no_bones_the_head_is_found_by_the_shapes_that_move_it(gltf):
    points = [[-0.04, 1.6, 0], [0, 1.5, 0], [0.04, 1.6, 0], [-1, 0, 0], [1, 0, 0], [0, 1.7, 0]]
    gltf.attributes |= {"POSITION": gltf.accessor(points), "NORMAL": None}
    gltf.targets("jawOpen")
    gltf.primitive["targets"][0]["POSITION"] = gltf.accessor([[0, -0.01, 0]] * 3 + [[0, 0, 0]] * 3)
    assert_allclose(gltf.load().head_bounds[:, 1], (1.5, 1.7), atol=0.02)


def test_real_avatars_face_the_viewer_with_their_arms_down_and_their_heads_found(data):
    paths = [
        *(data / "avatars").glob("vrm0-*/*.vrm"),
        *(data / "avatars").glob("vrm1-human*/*.vrm"),
    ]
    assert len(paths) == 6
    for character in map(load_character, paths):
        place, (low, high) = character.skeleton.position, character.head_bounds
        arm = place("leftHand") - place("leftUpperArm")
        assert -arm[1] > 2 * arm[0] > 0, character.name
        assert low[1] > place("hips")[1], character.name
        assert high[1] == pytest.approx(character.bounds[1, 1], rel=0.05), character.name
