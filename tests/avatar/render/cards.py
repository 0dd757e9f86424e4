"""Characters made of plain squares, for tests of drawing."""

import numpy as np
from scipy.sparse import csc_array

from avatar.render.canvas import Canvas
from avatar.render.look import Look
from avatar.render.stage import Stage
from avatar.rig import Character, Pose
from avatar.rig.character import MeshPart, MorphTargets, Skin
from avatar.rig.material import Material
from avatar.rig.skeleton import Skeleton

RED, BLUE = (1, 0, 0, 1), (0, 0, 1, 1)


def card(z=0, **material):
    """A unit square that faces the viewer."""
    corners = [(0, 0), (1, 0), (1, 1), (0, 1)]
    return MeshPart(
        name="card",
        vertices=np.float32([(x, y, z, 0, 0, 1, 1, 1, 1, 1) for x, y in corners]),
        uvs=np.float32([(x, 1 - y) for x, y in corners]),
        triangles=np.uint32([[0, 1, 2], [0, 2, 3]]),
        material=Material(**{"unlit": True} | material),
        skin=Skin(np.array([0]), np.float32([np.eye(4)]), np.zeros((4, 4), int), np.eye(4)),
        morphs=MorphTargets((), np.float32([]), csc_array((40, 0), dtype=np.float32)),
    )


def figure(*parts, **more):
    bounds = np.float32([[0, 0, 0], [1, 1, 0]])
    return Character(
        "cards", parts, Skeleton([-1], np.float32([np.eye(4)]), {}), bounds, bounds, **more
    )


def picture(character, pose=None, look=None, size=(100, 100), times=(None,)):
    canvas, stage = Canvas(size), Stage(character, look or Look())
    for seconds in times:
        stage.draw(pose or Pose(), canvas, seconds)
    stage.release()
    return canvas.read_rgba()


def draw(*parts, size=(100, 100), look=None, **pose):
    return picture(figure(*parts), Pose(**pose), look, size)
