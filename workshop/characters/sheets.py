"""Contact sheets of a character: `python -m workshop.characters.sheets emotions sheet.jpg`."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import Final, NamedTuple

import cv2
import numpy as np

from avatar.behaviour.expressions import still_pose
from avatar.render.canvas import Canvas
from avatar.render.context import close_context, open_context
from avatar.render.look import Look
from avatar.render.stage import Stage
from avatar.rig import DEFAULT_CHARACTER, VOWELS, Pose, load_character
from avatar.rig.pose import both_sides
from avatar.text import draw_text
from perception.names import BLENDSHAPES, Emotion
from perception.reading import Gaze, Picture

_RENDER_SIZE: Final = (560, 680)
_ANGLES: Final = ((0, 0), (-28, 4), (52, -6))
_FRAME_RATE: Final = 30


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
    """Each ARKit shape and vowel in full. `mouthClose` means something only on an open jaw."""
    return [
        *(SheetTile(n, Pose({"jawOpen": float(n == "mouthClose"), n: 1.0})) for n in BLENDSHAPES),
        *(SheetTile(vowel, Pose(vowels={vowel: 1.0})) for vowel in VOWELS),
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
