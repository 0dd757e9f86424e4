"""Render the demo clip: `python -m workshop.demo`. Its person owes nothing to any photo."""

from collections.abc import Iterator

import av
import cv2
import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from avatar.behaviour.acting import acted_arm
from avatar.behaviour.script import Gesture
from avatar.easing import smoothstep
from avatar.resources import ASSETS
from avatar.rig.pose import ArmPose
from perception.names import Emotion, Side
from perception.quaternions import quaternion_matrix
from perception.reading import Gaze, Picture
from workshop.faces.expressions import NEUTRAL_FACE, LabelledExpression, NamedWeights, weight_vector
from workshop.faces.heads import ict_head
from workshop.faces.imaging import CameraModel
from workshop.faces.people import Accessory, random_person
from workshop.faces.renderer import FaceLighting, open_renderer
from workshop.faces.sequences import CaptureSetup, ScriptStep, animate, render_sequence
from workshop.fitting.hand_images import HandMesh, light_reaching

_SIZE, _RATE, _SUPERSAMPLING = (640, 480), 30, 2
_SEED = 7

_SMILE: NamedWeights = {"mouthSmile": 0.75, "cheekSquint": 0.35, "mouthPress": 0.2}
_FACES: dict[Emotion, NamedWeights] = {
    Emotion.JOY: {
        "mouthSmile": 0.95, "cheekSquint": 0.55, "mouthUpperUp": 0.45, "mouthLowerDown": 0.5,
        "jawOpen": 0.16,
    },
    Emotion.SURPRISE: {"browInnerUp": 1, "browOuterUp": 1, "eyeWide": 0.9, "jawOpen": 0.55},
    Emotion.DISGUST: {"noseSneer": 0.85, "mouthUpperUp": 0.55, "browDown": 0.5, "eyeSquint": 0.4},
    Emotion.ANGER: {
        "browDown": 1, "eyeSquint": 0.5, "mouthPress": 0.9, "mouthRollLower": 0.3,
        "mouthRollUpper": 0.3, "mouthShrugLower": 0.3,
    },
    Emotion.SADNESS: {"browInnerUp": 1, "browDown": 0.35, "mouthFrown": 1, "mouthShrugLower": 0.55},
    Emotion.FEAR: {
        "browInnerUp": 1, "browDown": 0.4, "eyeWide": 0.9, "mouthStretch": 0.9,
        "mouthLowerDown": 0.7, "jawOpen": 0.17,
    },
}  # fmt: skip


_GESTURES = (
    (Gesture.WAVE, Side.RIGHT, 1.0, 3.6, (0.095, 0.02, -0.11)),
    (Gesture.THUMBS_UP, Side.LEFT, 17.2, 19.6, (-0.045, 0.09, -0.08)),
    (Gesture.VICTORY, Side.RIGHT, 21.0, 23.6, (0.075, 0.03, -0.1)),
)
"""Each with its hand, when it starts and ends, and the metres that bring it into the picture."""
_LOWERED = 0.3
"""Metres by which a hand at rest is below its gesture."""
_ELBOW = np.array([-0.19, -0.42, -0.06])
"""The right one, from the point between the eyes."""
_BUILD = 0.9
_KEY, _FILL = np.float32([(-0.4, 0.4, 0.82), (0.7, 0, 0.71)])
_SKIN, _CLOTH = np.float32([(0.42, 0.52, 0.71), (0.3, 0.46, 0.13)])


def _arms(seconds: float) -> Iterator[tuple[ArmPose, Side]]:
    for gesture, side, start, end, (right, up, out) in _GESTURES:
        if arm := acted_arm(gesture, side, seconds - start, end - start):
            yield arm.moved((right, up - _LOWERED * smoothstep(1 - arm.weight), out)), side


def _posed_arm(mesh: HandMesh, pose: ArmPose, side: Side) -> Accessory:
    """In centimetres. A left arm is posed as its mirror image, a right one."""
    flip = np.array([-side.sign, 1, 1])
    wrist, rotation = flip * pose.wrist, quaternion_matrix(pose.rotation) * flip * flip[:, None]
    # A wrist bends only so far, and the elbow gives way for the rest.
    forearm = (
        Rotation.align_vectors((_ELBOW - wrist) @ rotation, (0, -1, 0))[0] ** 0.5
    ).as_matrix()
    vertices, points = mesh.posed(pose.angles, forearm, 0.95, 1.05)
    normals = mesh.normals(vertices)
    direct, around = light_reaching(vertices, normals, points, (flip * _KEY) @ rotation)
    # Light that comes back out of skin is red, and so are its shadows.
    shade = (0.15 * direct + 0.85 * around)[:, None] ** (0.7, 0.65, 0.45)
    colours = mesh.albedo(_SKIN, _CLOTH, 0.05, 1.08 * _SKIN) * shade
    materials = np.column_stack([colours, np.full((len(colours), 2), (1, 0.04))])
    placed = 100 * (_BUILD * vertices @ rotation.T + wrist) * flip
    return Accessory(placed, normals @ rotation.T * flip, mesh.quads, materials.astype(np.float32))


def script() -> list[ScriptStep]:
    """Every emotion and mouth shape with a rest after each, then a wink, a look round and talk."""
    steps = [
        ScriptStep(NEUTRAL_FACE, 1.3),
        ScriptStep(LabelledExpression(weight_vector(_SMILE), Emotion.JOY, 1), 1.2),
    ]
    for emotion, shapes in _FACES.items():
        steps += [
            ScriptStep(LabelledExpression(weight_vector(shapes), emotion, 1), 1.7),
            ScriptStep(NEUTRAL_FACE, 0.9),
        ]
    wink = weight_vector({"eyeBlinkLeft": 1, "cheekSquintLeft": 0.5, "eyeSquintLeft": 0.4})
    return [
        *steps,
        ScriptStep(NEUTRAL_FACE._replace(weights=wink), 0.9),
        ScriptStep(NEUTRAL_FACE, 1.1, angles=(22, -4, -3), gaze=Gaze(14, 0)),
        ScriptStep(NEUTRAL_FACE, 1.1, angles=(-22, 5, 4), gaze=Gaze(-14, 0)),
        ScriptStep(NEUTRAL_FACE, 1.8, talking=True),
        ScriptStep(NEUTRAL_FACE, 0.8),
    ]


def frames() -> Iterator[Picture]:
    """The clip's pictures."""
    rng = np.random.default_rng(_SEED)
    size = (_SIZE[0] * _SUPERSAMPLING, _SIZE[1] * _SUPERSAMPLING)
    renderer = open_renderer(size)
    renderer.set_person(
        random_person(rng, ict_head(), tone=0.42, glasses=False, beard=False, variation=0.45)
    )
    wall = np.uint8([[(150, 138, 124), (172, 162, 150)], [(108, 98, 88), (132, 122, 112)]])
    setup = CaptureSetup(
        FaceLighting(_KEY, _FILL, *np.float32([(0.6, 0.63, 0.66), (0.24, 0.22, 0.2), (0.36,) * 3])),
        np.asarray(cv2.resize(wall, size)),
        CameraModel(scale=1 / _SUPERSAMPLING, blur=0.1),
        span=31,
    )
    timeline = animate(rng, script(), _RATE, idle_scale=0.55)
    mesh = HandMesh()
    for truth in tqdm(timeline, disable=None):
        arms = [_posed_arm(mesh, *each) for each in _arms(truth.seconds)]
        renderer.set_arms(arms, setup.view(truth))
        yield from render_sequence(rng, renderer, [truth], setup)


def main() -> None:
    with av.open(ASSETS / "demo.mp4", "w", options={"movflags": "+faststart"}) as clip:
        clip.metadata["comment"] = (
            "Rendered, not a real person. Head: ICT-FaceKit. Hands: MakeHuman."
        )
        stream = clip.add_stream("libx264", _RATE, {"crf": "23", "preset": "slow"})
        stream.cctx.width, stream.cctx.height = _SIZE
        for image in frames():
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(image, "bgr24")))
        clip.mux(stream.encode())


if __name__ == "__main__":
    main()
