"""How long a character takes to draw at 720p: `python -m workshop.characters.timing [AVATAR]`."""

import argparse
import time

import numpy as np

from avatar.render.canvas import Canvas
from avatar.render.context import offscreen
from avatar.render.gl import GL
from avatar.render.stage import Stage
from avatar.rig import DEFAULT_CHARACTER, Pose, load_character
from perception.names import BLENDSHAPES


@offscreen()
def main() -> None:
    """Print the median over frames in which every shape changes and the hair swings."""
    parser = argparse.ArgumentParser(prog="python -m workshop.characters.timing")
    parser.add_argument("avatar", nargs="?", default=DEFAULT_CHARACTER)
    character = load_character(parser.parse_args().avatar)
    stage, canvas = Stage(character), Canvas((1280, 720))
    rng = np.random.default_rng(0)
    clocks = []
    for frame in range(150):
        shapes = {name: rng.uniform(0, 0.2) for name in BLENDSHAPES}
        stage.draw(Pose(shapes, yaw=rng.normal(0, 10)), canvas, frame / 30)
        GL.glFinish()
        clocks.append((time.perf_counter(), time.process_time()))
    wall, cpu = 1000 * np.median(np.diff(clocks, axis=0), axis=0)
    print(
        f"{wall:.1f} ms a frame ({cpu:.1f} ms of CPU) on {GL.glGetString(GL.GL_RENDERER).decode()}"
    )


if __name__ == "__main__":
    main()
