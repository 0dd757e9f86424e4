"""Walter drawn in flat colours, so that a pixel says which part is in front."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from avatar.behaviour import Mirror
from avatar.behaviour.expressions import express, restrained
from avatar.render.canvas import Canvas
from avatar.render.stage import Stage
from avatar.rig import Pose
from avatar.rig.character import COLOUR, Material
from perception.names import BLENDSHAPES, Emotion, Mouth, Valence
from perception.reading import Box, Face, Gaze, Head, Reading

SIZE = (300, 360)
PAINTS = {"eyes": (1, 0, 0), "mouth": (0, 1, 0), "skin": (0, 0, 1), "hair": (1, 1, 0)}
LIPS_TOGETHER = ("Smile", "Frown", "Dimple", "Stretch", "Press", "Pucker", "mouthLeft", "Puff")


@pytest.fixture(scope="module")
def look(context, walter):
    def flat(part):
        vertices = part.vertices.copy()
        vertices[:, COLOUR] = 9
        paint = Material(colour=(*PAINTS.get(part.name, (1, 1, 1)), 1), unlit=True)
        return replace(part, vertices=vertices, material=paint)

    stage = Stage(replace(walter, parts=tuple(map(flat, walter.parts))))

    def draw(pose, size=SIZE):
        canvas = Canvas(size)
        stage.draw(pose, canvas)
        picture = canvas.read()[..., ::-1] / 255
        masks = {name: np.abs(picture - paint).max(axis=2) < 0.35 for name, paint in PAINTS.items()}
        return masks | {"figure": picture.max(axis=2) > 0.48}

    return draw


def some_of(names, chance, count):
    return {str(name): chance.random() for name in chance.choice(names, count, replace=False)}


def blobs(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


def middle(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.mean(), rows.mean()])


def test_a_blink_hides_the_eyes_whatever_else_he_does(look):
    chance = np.random.default_rng(0)
    assert look(Pose())["eyes"].sum() > 500
    for emotion in list(Emotion) * 4:
        tracked = some_of(BLENDSHAPES, chance, 12) | {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}
        pose = Pose(express(tracked, {emotion: 1}), gaze=Gaze(*chance.uniform(-30, 30, 2)))
        assert look(pose)["eyes"].sum() <= 2, pose


def test_the_lids_clear_the_eyeball_all_the_way_down(look):
    masks = [look(Pose({"eyeBlinkLeft": w, "eyeBlinkRight": w})) for w in np.linspace(0, 0.8, 6)]
    assert all(blobs(mask["eyes"]) == 2 for mask in masks)
    assert (np.diff([mask["eyes"].sum() for mask in masks]) < 0).all()


def test_teeth_never_come_through_shut_lips_or_cheeks(look):
    chance = np.random.default_rng(1)
    names = [name for name in BLENDSHAPES if any(word in name for word in LIPS_TOGETHER)]
    assert look(Pose({"jawOpen": 1}))["mouth"].sum() > 200
    for _ in range(30):
        pose = Pose(restrained(some_of(names, chance, 4)), yaw=chance.uniform(-35, 35))
        assert look(pose)["mouth"].sum() <= 2, pose


def test_no_mixture_of_shapes_opens_a_hole_in_his_face(look):
    chance = np.random.default_rng(2)
    staring = look(Pose({"eyeWideLeft": 1, "eyeWideRight": 1}))["eyes"]
    sockets = cv2.dilate(staring.astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
    for emotion in list(Emotion) * 4:
        pose = Pose(express(some_of(BLENDSHAPES, chance, 10), {emotion: 1}))
        masks = look(pose)
        assert masks["figure"][70:250, 105:195].mean() > 0.998, pose
        assert not (masks["eyes"] & ~sockets).any(), pose


def reflection(look, angles=(0, 0, 0), step=(0, 0, 0), **shapes):
    """How he is drawn once a person who sat still has moved."""
    mirror = Mirror()
    for seconds, (turn, shift) in enumerate([((0, 0, 0), (0, 0, 0)), (angles, step)]):
        head = Head(*turn, tuple(np.add(shift, (0, 0, -0.6))))
        face = Face(
            1, Box(0, 0, 9, 9), np.zeros((1, 3), np.float32), head, Gaze(0, 0), shapes,
            Emotion.NEUTRAL, {}, Valence.NEUTRAL, Mouth.NEUTRAL,
        )  # fmt: skip
        pose = mirror.update(Reading(seconds, (face,), (), (640, 480)), seconds / 30)
    return look(pose)


def test_he_moves_as_a_mirror_image_does(look):
    """Facing a mirror, a person's left is the left of what they see."""
    rest = middle(reflection(look)["eyes"])

    def shift(**change):
        return middle(reflection(look, **change)["eyes"]) - rest

    turned_left, looked_down, tipped_right = (shift(angles=a) for a in np.eye(3) * 20)
    assert turned_left[0] < -10
    assert looked_down[1] > 10
    assert tipped_right[0] > 10
    # A camera that faces the person has their left at +X.
    assert shift(step=(0.05, 0, 0))[0] < -10
    assert shift(step=(0, 0.05, 0))[1] < -5
    left_eye_shut = shift(eyeBlinkLeft=1.0)
    assert left_eye_shut[0] > 10


@pytest.mark.parametrize("size", [(640, 180), (320, 180), (200, 200), (180, 320), (90, 400)])
def test_his_head_is_in_the_picture_and_his_cut_edge_is_not(look, size):
    masks = look(Pose(offset=(0, 0.015, 0), breath=1), size)
    rows, columns = np.nonzero(masks["skin"] | masks["hair"])
    assert rows.min() > 0
    assert 0 < columns.min() < columns.max() < size[0] - 1
    assert max(np.ptp(rows) / size[1], np.ptp(columns) / size[0]) > 0.6
    assert masks["figure"][-1, size[0] // 2]
