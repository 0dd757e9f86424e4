"""Contact sheets of a character: `python -m workshop.characters.sheets emotions sheet.jpg`."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from typing import Final

import cv2
import numpy as np

from avatar.behaviour import still_pose
from avatar.render.canvas import Canvas
from avatar.render.context import close_context, open_context
from avatar.render.stage import Stage
from avatar.rig import DEFAULT_CHARACTER, Pose, load_character
from perception.names import BLENDSHAPES, Emotion
from perception.reading import Picture

Tile = tuple[str, Pose]

_DRAWN: Final = (560, 680)
_ANGLES: Final = ((0, 0), (-28, 4), (52, -6))


def emotions() -> list[Tile]:
    """Each emotion from three angles, labelled in the first row only."""
    return [
        ("" if yaw else emotion, replace(still_pose(emotion, {}), yaw=yaw, pitch=pitch))
        for yaw, pitch in _ANGLES
        for emotion in Emotion
    ]


def shapes() -> list[Tile]:
    """Each ARKit shape in full. `mouthClose` means something only on an open jaw."""
    return [
        (name, Pose({"jawOpen": float(name == "mouthClose"), name: 1.0})) for name in BLENDSHAPES
    ]


def sheet(stage: Stage, tiles: Sequence[Tile], columns: int, width: int) -> Picture:
    """The poses in a grid, each `width` pixels wide."""
    canvas = Canvas(_DRAWN)
    size = (width, width * _DRAWN[1] // _DRAWN[0])
    grid = np.zeros((-(-len(tiles) // columns), size[1], columns, width, 3), np.uint8)
    for index, (label, pose) in enumerate(tiles):
        stage.draw(pose, canvas)
        tile = cv2.resize(canvas.read(), size, interpolation=cv2.INTER_AREA)
        cv2.putText(
            tile, label, (6, 15), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,) * 3, 1, cv2.LINE_AA
        )
        grid[index // columns, :, index % columns] = tile
    return grid.reshape(-1, columns * width, 3)


def main() -> None:
    """Write the sheet that the command line asks for."""
    kinds = {"emotions": (emotions, len(Emotion), 260), "shapes": (shapes, 9, 200)}
    parser = argparse.ArgumentParser(prog="python -m workshop.characters.sheets")
    parser.add_argument("kind", choices=kinds)
    parser.add_argument("file")
    parser.add_argument("--avatar", default=DEFAULT_CHARACTER)
    call = parser.parse_args()
    tiles, columns, width = kinds[call.kind]
    open_context(_DRAWN, visible=False)
    picture = sheet(Stage(load_character(call.avatar)), tiles(), columns, width)
    close_context()
    if not cv2.imwrite(call.file, picture, [cv2.IMWRITE_JPEG_QUALITY, 88]):
        parser.exit(1, f"Cannot write {call.file}.\n")


if __name__ == "__main__":
    main()
