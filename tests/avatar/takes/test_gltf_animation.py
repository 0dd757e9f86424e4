import base64
import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from avatar.behaviour.mirror import MirrorBehaviour
from avatar.files import OutputFile
from avatar.reading_filters import mirrored
from avatar.rig import load_character
from avatar.rig.animator import Animator
from avatar.rig.body import BodyRetargeter
from avatar.rig.bone_names import BONES
from avatar.rig.gltf.document import GltfDocument
from avatar.rig.gltf.schema import split_glb
from avatar.rig.sidecar import Sidecar
from avatar.takes.animation import AnimationWriter
from hand_readings import RIGHT, a_hand, with_hands
from perception.reading import Head
from programs import ROOT, need
from readings import a_face, a_reading

VALIDATOR = ROOT / "build/validator/node_modules/gltf-validator"
VALIDATE = """
const [validator, path] = process.argv.slice(1);
require(validator).validateBytes(new Uint8Array(require("fs").readFileSync(path)), {maxIssues: 0})
  .then(report => console.log(JSON.stringify(report.issues.messages.filter(m => m.severity < 2))));
"""
FRAMES = 270
FACES = [
    a_reading(
        replace(
            a_face(jawOpen=n / FRAMES, eyeBlinkLeft=1.0, eyeLookInRight=0.8),
            head=Head(n / 9, -n / 20, n / 30, (n / 3000, 0, -0.5)),
        ),
        time=n / 30,
    )
    for n in range(FRAMES)
]
# Hands come on after the first batch of keyframes, and one turns right round.
TAKE = FACES[:-12] + [
    with_hands(a_hand(turn=(30 * n, 0, 0)), a_hand(RIGHT), faces=each.faces, time=each.time)
    for n, each in enumerate(FACES[-12:])
]


def bust_with_a_missing_image(folder):
    """Shoulders, a neck and a head in one mesh that has a target and no skeleton."""
    rings = [(0, 0.25), (0.15, 0.25), (0.17, 0.05), (0.25, 0.05), (0.27, 0.1), (0.5, 0.1)]
    corners = [(-1, -1), (-1, 1), (1, 1), (1, -1)]
    points = np.array([(x * r, y, z * r) for y, r in rings for x, z in corners], "<f4")
    quads = [(a, b, b + 4, a, b + 4, a + 4) for a in range(20) for b in [a // 4 * 4 + (a + 1) % 4]]
    data = points[np.ravel(quads)]
    uri = "data:application/gltf-buffer;base64," + base64.b64encode(data.tobytes()).decode()
    accessor = {"bufferView": 0, "componentType": 5126, "count": len(data), "type": "VEC3"}
    primitive = {"attributes": {"POSITION": 0}, "targets": [{"POSITION": 0}], "material": 0}
    gltf = {
        "asset": {"version": "2.0"},
        "buffers": [{"byteLength": data.nbytes, "uri": uri}],
        "bufferViews": [{"buffer": 0, "byteLength": data.nbytes, "byteStride": 12}],
        "accessors": [accessor | {"min": data.min(0).tolist(), "max": data.max(0).tolist()}],
        "images": [{"uri": "gone.png"}],
        "textures": [{"source": 0}],
        "materials": [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        "meshes": [{"primitives": [primitive], "extras": {"targetNames": ["eyeLookInRight"]}}],
        "nodes": [{"mesh": 0, "scale": [2, 2, 2]}],
        "scenes": [{"nodes": [0]}],
    }
    (path := folder / "bust.gltf").write_text(json.dumps(gltf))
    assert load_character(path).parts[0].skin.is_added
    return path


@pytest.fixture(
    scope="module",
    params=[
        "walter",
        "vrm0-godette/*.vrm",
        "vrm1-human-male/*.vrm",
        "**/AnimatedMorphCube.gltf",
        "bust",
    ],
)
def animated(request, tmp_path_factory):
    avatar, path = request.param, tmp_path_factory.mktemp("animation") / "take.glb"
    if "/" in avatar:
        avatar = str(next((request.getfixturevalue("data") / "avatars").glob(avatar)))
    elif avatar == "bust":
        avatar = str(bust_with_a_missing_image(path.parent))
    with OutputFile(path) as output, AnimationWriter(output, avatar) as writer:
        for reading in TAKE:
            writer.write(reading)
    return avatar, path


def test_khronos_finds_no_error_and_nothing_to_say_of_the_animation(animated):
    need("node")
    if not VALIDATOR.is_dir():
        pytest.skip("gltf-validator is not installed in build/validator")
    command = ["node", "-e", VALIDATE, VALIDATOR, animated[1]]
    issues = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert [i for i in issues if not i["severity"] or "animation" in i.get("pointer", "")] == []


def stopped_at_the_end(path):
    """The character in a copy of the file whose nodes hold the last keys, and the keys' times."""
    content, document = path.read_bytes(), GltfDocument(path)
    end = 20 + int.from_bytes(content[12:16], "little")
    gltf = json.loads(content[20:end])
    (animation,) = gltf.pop("animations")
    for channel in animation["channels"]:
        sampler, target = animation["samplers"][channel["sampler"]], channel["target"]
        node, times = gltf["nodes"][target["node"]], document.floats(sampler["input"]).ravel()
        owner = gltf["meshes"][node["mesh"]] if target["path"] == "weights" else node
        owner[target["path"]] = document.floats(sampler["output"]).reshape(FRAMES, -1)[-1].tolist()
    text = json.dumps(gltf).encode()
    text += b" " * (-len(text) % 4)
    body = len(text).to_bytes(4, "little") + b"JSON" + text + content[end:]
    still = path.with_name("still.glb")
    still.write_bytes(content[:8] + (12 + len(body)).to_bytes(4, "little") + body)
    # With no bones to move, the loader shows the file as any viewer would.
    return load_character(still, Sidecar(dict.fromkeys(BONES, ""), turn=0)), times


def test_every_vertex_ends_where_the_mirror_puts_it(animated):
    character, mirror = load_character(animated[0]), MirrorBehaviour()
    *_, pose = (mirror.update(mirrored(each), each.time) for each in TAKE)
    assert (pose.yaw > 25, pose.shapes["eyeBlinkLeft"]) == (True, 1)
    assert [arm.weight for arm in pose.arms.values()] == [1, 1]
    assert pose.vergence == pytest.approx((24, 0))
    stance = Animator(character).evaluate(pose)
    played, times = stopped_at_the_end(animated[1])
    assert times == pytest.approx([each.time for each in TAKE])
    size = np.ptp(character.bounds, axis=0).max()
    for part, weights, copy in zip(character.parts, stance.morphs, played.parts, strict=True):
        wanted = part.skin.deform(part.morphed(weights)[:, :3], stance.world)
        assert np.abs(copy.rest_positions(played.skeleton) - wanted).max() < 1e-4 * size


def test_arms_have_channels_only_if_hands_were_followed(tmp_path):
    def animated_bones(reading):
        path = tmp_path / f"{reading.follows_hands}.glb"
        with OutputFile(path) as output, AnimationWriter(output, "walter") as writer:
            writer.write(reading)
        gltf = json.loads(split_glb(path.read_bytes())[0])
        channels = gltf["animations"][0]["channels"]
        return {gltf["nodes"][each["target"]["node"]]["name"] for each in channels}

    added = animated_bones(with_hands()) - animated_bones(FACES[0])
    assert added == set(BodyRetargeter(load_character("walter")).arm_bones)
