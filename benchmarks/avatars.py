"""How long avatars take to load and to draw at 720p: `python -m benchmarks.avatars [AVATAR...]`.

With no names it times Mien's own characters and a synthetic avatar the size of a VRoid export.
Loading runs from the file to the first finished image. In each frame every shape changes, the
head turns and the hair swings; the figures are medians.
"""

import argparse
import math
import tempfile
import time
from pathlib import Path

import numpy as np

from avatar.render.canvas import Canvas
from avatar.render.context import offscreen
from avatar.render.gl import GL
from avatar.render.stage import Stage
from avatar.rig import Pose, character_names, load_character
from benchmarks.vroid_like import write_vroid_like
from perception.names import BLENDSHAPES

_SIZE, _FRAMES, _RATE = (1280, 720), 120, 30


def _clocks() -> tuple[float, float]:
    GL.glFinish()
    return time.perf_counter(), time.process_time()


def measure(avatar: str | Path, canvas: Canvas) -> str:
    """One avatar's row of the table."""
    start = _clocks()
    character = load_character(avatar)
    stage = Stage(character)
    stage.draw(Pose(), canvas)
    clocks = [_clocks()]
    rng = np.random.default_rng(0)
    for frame in range(_FRAMES):
        shapes = {name: rng.uniform(0, 0.2) for name in BLENDSHAPES}
        stage.draw(Pose(shapes, yaw=20 * math.sin(frame / 8)), canvas, frame / _RATE)
        clocks.append(_clocks())
    stage.release()
    load = np.subtract(clocks[0], start)
    draw = 1000 * np.median(np.diff(clocks, axis=0), axis=0)
    triangles = sum(len(part.triangles) for part in character.parts)
    return (
        f"| {character.name} | {triangles:,} | {load[0]:.2f} s ({load[1]:.2f}) "
        f"| {draw[0]:.1f} ms ({draw[1]:.1f}) |"
    )


@offscreen()
def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.avatars")
    parser.add_argument("avatars", nargs="*")
    avatars = parser.parse_args().avatars
    canvas = Canvas(_SIZE)
    print(GL.glGetString(GL.GL_RENDERER).decode())
    with tempfile.TemporaryDirectory() as folder:
        if not avatars:
            made_up = Path(folder) / "vroid-like.vrm"
            write_vroid_like(made_up)
            print(f"{made_up.name} takes {made_up.stat().st_size / 1e6:.1f} MB")
            avatars = [made_up, *character_names()]
        print("| Avatar | Triangles | Load (CPU) | A frame (CPU) |\n|---|---|---|---|")
        for avatar in avatars:
            print(measure(avatar, canvas))


if __name__ == "__main__":
    main()
