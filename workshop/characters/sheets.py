"""Contact sheets of a character: `python -m workshop.characters.sheets emotions sheet.jpg`."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Final, NamedTuple

import cv2
import numpy as np

from avatar.behaviour.acting import HAND_SHAPES
from avatar.behaviour.expressions import still_pose
from avatar.render.canvas import Canvas
from avatar.render.context import close_context, open_context
from avatar.render.look import Look
from avatar.render.stage import Stage
from avatar.rig import DEFAULT_CHARACTER, Pose, load_character
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import ArmPose, both_sides
from avatar.text import draw_text
from perception.hand_model import RELAXED
from perception.names import BLENDSHAPES, VISEMES, Emotion, HandGesture, Side
from perception.quaternions import quaternion
from perception.reading import Floats, Gaze, Picture, Triple

_RENDER_SIZE: Final = (560, 680)
_ANGLES: Final = ((0, 0), (-28, 4), (52, -6))
_FRAME_RATE: Final = 30
_PINCH: Final = np.array(
    [[10, 16, 8, 10], [4, 58, 40, 14], [0, 62, 75, 40], [0, 66, 85, 45], [-3, 68, 85, 45]],
    np.float32,
)


class SheetTile(NamedTuple):
    """One image, drawn after the frames of `lead_in`, which set the hair swinging."""

    label: str
    pose: Pose
    lead_in: Sequence[Pose] = ()


def emotions() -> list[SheetTile]:
    """Each emotion from three angles, labelled in the first row only."""
    return [
        SheetTile("" if yaw else emotion, replace(still_pose(emotion, {}), yaw=yaw, pitch=pitch))
        for yaw, pitch in _ANGLES
        for emotion in Emotion
    ]


def shapes() -> list[SheetTile]:
    """Each ARKit shape and viseme in full. `mouthClose` means something only on an open jaw."""
    return [
        *(SheetTile(n, Pose({"jawOpen": float(n == "mouthClose"), n: 1.0})) for n in BLENDSHAPES),
        *(SheetTile(name, Pose(visemes={name: 1.0}, lip_sync=1.0)) for name in VISEMES),
    ]


def mixtures() -> list[SheetTile]:
    """What is most likely to tear or poke through, and then a shake of the head."""

    def face(emotion: Emotion = Emotion.NEUTRAL, **weights: float) -> Pose:
        return still_pose(emotion, both_sides(**weights))

    stills = {
        "gape, nod": replace(face(jawOpen=1), pitch=25),
        "gape, chin up": replace(face(jawOpen=1, mouthSmile=1), pitch=-35, yaw=30),
        "tongue, wink": face(Emotion.JOY, tongueOut=1, eyeBlinkLeft=1),
        "puff, pucker": replace(face(cheekPuff=1, mouthPucker=1), yaw=-30),
        "all to the left": face(jawLeft=1, mouthLeft=1, jawOpen=0.5, mouthSmileLeft=1),
        "angry blink": face(Emotion.ANGER, eyeBlink=1, cheekSquint=1),
        "eyes rolled": replace(face(Emotion.SURPRISE), gaze=Gaze(25, -30)),
        "joy, ou": replace(face(Emotion.JOY), vowels={"ou": 1.0}),
        "sadness, aa": replace(face(Emotion.SADNESS), vowels={"aa": 1.0}),
        "anger, ee": replace(face(Emotion.ANGER), vowels={"ee": 1.0}, yaw=35),
        "far left": Pose(yaw=65, pitch=20, roll=-20),
        "far right": Pose(yaw=-65, pitch=-20, roll=20),
    }
    phases = np.arange(40) * 2 * np.pi / 24
    shake = [Pose(yaw=30 * np.sin(phase), roll=14 * np.sin(phase)) for phase in phases]
    return [
        *map(SheetTile, stills, stills.values(), strict=True),
        *(SheetTile("shake", shake[frame], shake[:frame]) for frame in range(15, 39, 4)),
    ]


def hands() -> list[SheetTile]:
    """Each shape of the hand from two sides, and then the arms at the ends of their range."""

    def arms(angles: Floats, *places: tuple[Triple, Triple]) -> Pose:
        """A wrist and the hand's yaw, pitch and roll for each side, both as if it were the left."""
        poses = {}
        for side, ((x, y, z), (yaw, pitch, roll)) in zip(Side, places, strict=False):
            rotation = quaternion(euler_matrix(side.sign * yaw, pitch, side.sign * roll))
            poses[side] = ArmPose((side.sign * x, y, z), rotation, angles)
        return Pose(arms=poses)

    beside, flat = (0.2, -0.19, 0.1), HAND_SHAPES[HandGesture.OPEN]
    shown = {**HAND_SHAPES, "pinch": _PINCH, "relaxed": RELAXED}
    palm, edge, back = ((beside, (yaw, 0, 0)) for yaw in (-10, -90, -160))
    stills = {name: arms(angles, palm, edge) for name, angles in shown.items()}
    stills[HandGesture.OPEN] = arms(flat, palm, back)
    thumb_up = ((0.2, -0.24, 0.1), (-130, 0, -60))
    stills[HandGesture.THUMBS_UP] = arms(
        HAND_SHAPES[HandGesture.THUMBS_UP], thumb_up, (thumb_up[0], (-80, 0, -80))
    )
    stills |= {
        "chin": arms(RELAXED, ((0.07, -0.26, 0.07), (180, 0, -22))),
        "overhead": arms(flat, *[((0.22, 0.13, 0), (0, 0, 0))] * 2),
        "crossed": arms(
            RELAXED, ((-0.08, -0.3, 0.05), (180, 0, -60)), ((-0.02, -0.44, 0.05), (180, 0, -85))
        ),
        "rest": Pose(yaw=30, chest=(30, 0, 0)),
    }
    return list(map(SheetTile, stills, stills.values(), strict=True))


class SheetLayout(NamedTuple):
    """A sheet's tiles, how many go in a row, each one's width in pixels, and their framing."""

    tiles: Callable[[], list[SheetTile]]
    columns: int
    width: int
    look: Look = Look()


SHEETS: Final = {
    "emotions": SheetLayout(emotions, len(Emotion), 260),
    "shapes": SheetLayout(shapes, 10, 156, Look(zoom=1.75, offset=(0, -0.04))),
    "mixtures": SheetLayout(mixtures, 6, 270),
    "hands": SheetLayout(hands, 4, 420, Look(zoom=0.48, offset=(0, 0.05))),
}


def render_sheet(stage: Stage, tiles: Sequence[SheetTile], columns: int, width: int) -> Picture:
    """The poses in a grid, each `width` pixels wide."""
    canvas, unseen = Canvas(_RENDER_SIZE), Canvas((8, 8))
    size = (width, width * _RENDER_SIZE[1] // _RENDER_SIZE[0])
    grid = np.zeros((-(-len(tiles) // columns), size[1], columns, width, 3), np.uint8)
    frames = count()
    for index, (label, pose, lead_in) in enumerate(tiles):
        for earlier in lead_in:
            stage.draw(earlier, unseen, next(frames) / _FRAME_RATE)
        stage.draw(pose, canvas, next(frames) / _FRAME_RATE if lead_in else None)
        tile = cv2.resize(canvas.read(), size, interpolation=cv2.INTER_AREA)
        draw_text(tile, label, (5, 10), 14, 255, outline=0)
        grid[index // columns, :, index % columns] = tile
    return grid.reshape(-1, columns * width, 3)


def main() -> None:
    """Write the sheet that the command line asks for."""
    parser = argparse.ArgumentParser(prog="python -m workshop.characters.sheets")
    parser.add_argument("kind", choices=SHEETS)
    parser.add_argument("file")
    parser.add_argument("--avatar", default=DEFAULT_CHARACTER)
    options = parser.parse_args()
    tiles, columns, width, look = SHEETS[options.kind]
    open_context(_RENDER_SIZE, visible=False)
    image = render_sheet(Stage(load_character(options.avatar), look), tiles(), columns, width)
    close_context()
    quality = [cv2.IMWRITE_JPEG_QUALITY, 80] if options.file.endswith(".jpg") else []
    if not cv2.imwrite(options.file, image, quality):
        parser.exit(1, f"Cannot write {options.file}.\n")


if __name__ == "__main__":
    main()
