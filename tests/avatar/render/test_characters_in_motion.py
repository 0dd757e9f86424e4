"""Our characters drawn in flat colours, so that a pixel says which part is in front."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from avatar.behaviour.expressions import force_emotions, limit_combinations
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.render.canvas import Canvas
from avatar.render.stage import Stage
from avatar.rig import VOWELS, Pose, load_character
from avatar.rig.character import COLOUR, POSITION, Material
from avatar.rig.spine import MAX_OFFSET
from perception.names import BLENDSHAPES, Emotion, Mouth, Valence
from perception.reading import Box, Face, Gaze, Head, Reading

SIZE = (300, 360)
PAINTS = {"eyes": (1, 0, 0), "mouth": (0, 1, 0), "skin": (0, 0, 1), "hair": (1, 1, 0)}
LIPS_TOGETHER = ("Smile", "Frown", "Dimple", "Stretch", "Press", "Pucker", "mouthLeft", "Puff")


@pytest.fixture(scope="module", params=["maxine", "walter"])
def character(request):
    return load_character(request.param)


@pytest.fixture(scope="module")
def look(context, character):
    return painter(character)


def painter(character, paints=PAINTS):
    def flat(part):
        vertices = part.vertices.copy()
        vertices[:, COLOUR] = 9
        paint = Material(colour=(*paints.get(part.name, (1, 1, 1)), 1), unlit=True)
        return replace(part, vertices=vertices, material=paint)

    stage = Stage(replace(character, parts=tuple(map(flat, character.parts))))

    def draw(pose, size=SIZE):
        canvas = Canvas(size)
        stage.draw(pose, canvas)
        picture = cv2.cvtColor(canvas.read(), cv2.COLOR_BGR2RGB)

        def near(paint, slack=89):
            rgb = 255.0 * np.array(paint)
            return cv2.inRange(picture, rgb - slack, rgb + slack) > 0

        masks = {name: near(paint) for name, paint in paints.items()}
        return masks | {"figure": ~near((0, 0, 0), 122)}

    return draw


def some_of(names, chance, count):
    return {str(name): chance.random() for name in chance.choice(names, count, replace=False)}


def blobs(mask):
    return cv2.connectedComponents(mask.astype(np.uint8))[0] - 1


def middle(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.mean(), rows.mean()])


def test_a_blink_hides_the_eyes_whatever_else_moves(look):
    chance = np.random.default_rng(0)
    assert look(Pose())["eyes"].sum() > 500
    for emotion in list(Emotion) * 3:
        tracked = some_of(BLENDSHAPES, chance, 12) | {"eyeBlinkLeft": 1, "eyeBlinkRight": 1}
        pose = force_emotions(Pose(tracked, gaze=Gaze(*chance.uniform(-30, 30, 2))), {emotion: 0.8})
        assert look(pose)["eyes"].sum() <= 2, pose


def test_the_lids_clear_the_eyeball_all_the_way_down(look):
    masks = [look(Pose({"eyeBlinkLeft": w, "eyeBlinkRight": w})) for w in np.linspace(0, 0.8, 6)]
    assert all(blobs(mask["eyes"]) == 2 for mask in masks)
    assert (np.diff([mask["eyes"].sum() for mask in masks]) < 0).all()


def test_teeth_never_come_through_shut_lips_or_cheeks(look):
    chance = np.random.default_rng(1)
    names = [name for name in BLENDSHAPES if any(word in name for word in LIPS_TOGETHER)]
    assert look(Pose({"jawOpen": 1}))["mouth"].sum() > 200
    for _ in range(20):
        pose = Pose(limit_combinations(some_of(names, chance, 4)), yaw=chance.uniform(-35, 35))
        assert look(pose)["mouth"].sum() <= 2, pose


def test_no_mixture_of_shapes_opens_a_hole_in_the_face(look):
    chance = np.random.default_rng(2)
    staring = look(Pose({"eyeWideLeft": 1, "eyeWideRight": 1}))["eyes"]
    sockets = cv2.dilate(staring.astype(np.uint8), np.ones((9, 9), np.uint8)) > 0
    for emotion in list(Emotion) * 3:
        pose = Pose(some_of(BLENDSHAPES, chance, 10), vowels=some_of(VOWELS, chance, 1))
        pose = force_emotions(pose, {emotion: chance.random()})
        masks = look(pose)
        assert masks["figure"][70:250, 105:195].mean() > 0.998, pose
        assert not (masks["eyes"] & ~sockets).any(), pose


@pytest.fixture(scope="module")
def opening(context, character):
    """The width and height in pixels of the hole between the lips, and the share that is teeth."""

    def split(part):
        if part.name != "skin":
            return [part]
        # Only the inside of the mouth is tinted a dark red.
        red, green, _, _ = part.vertices[:, COLOUR].T
        inside = ((green < 0.3 * red) & (green < 0.09))[part.triangles].all(axis=1)
        halves = (("skin", ~inside), ("cavity", inside))
        return [replace(part, name=name, triangles=part.triangles[kept]) for name, kept in halves]

    parts = tuple(half for part in character.parts for half in split(part))
    draw = painter(replace(character, parts=parts), {"mouth": (0, 1, 0), "cavity": (1, 0, 0)})

    def measure(pose):
        masks = draw(pose, (600, 720))
        hole = (masks["mouth"] | masks["cavity"])[360:].astype(np.uint8)
        hole = cv2.morphologyEx(hole, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        return (*cv2.boundingRect(hole)[2:], masks["mouth"].sum() / max(1, hole.sum()))

    return measure


def test_the_vowels_part_the_lips_each_in_its_own_way(opening):
    sizes = np.transpose([opening(Pose(vowels={vowel: 1})) for vowel in VOWELS])
    widths, heights, _ = (dict(zip(VOWELS, each, strict=True)) for each in sizes)
    assert widths["ou"] < widths["oh"] < widths["ee"]
    assert heights["aa"] > heights["ee"] > heights["ih"]
    assert heights["oh"] > heights["ou"]


def test_the_lips_meet_on_a_p_and_no_other_consonant_whatever_the_emotion(opening):
    def height(viseme, emotion):
        pose = force_emotions(Pose(visemes={viseme: 1}, lip_sync=1), {emotion: 1})
        return opening(pose)[1]

    assert [height("pp", each) for each in (Emotion.JOY, Emotion.DISGUST, Emotion.FEAR)] == [0] * 3
    assert min(height(viseme, Emotion.NEUTRAL) for viseme in ("ff", "ss", "nn")) > 3


def test_an_oh_is_round_with_no_row_of_teeth(opening):
    oh = {"jawOpen": 0.2, "mouthFunnel": 0.15, "mouthPucker": 0.45}
    width, height, teeth = opening(Pose(oh, tracked=1))
    assert height > 0.5 * width > 10
    assert teeth < 0.1


@pytest.mark.parametrize("emotion", Emotion)
def test_shut_lips_stay_shut_under_a_forced_emotion(opening, emotion):
    assert opening(force_emotions(Pose(tracked=1), {emotion: 1}))[1] <= 4


@pytest.mark.parametrize("yaw", [0, 25])
def test_walters_tie_and_collar_never_hide_his_chin(context, yaw):
    walter = load_character("walter")
    (skin,) = (part for part in walter.parts if part.name == "skin")
    _, y, z = skin.vertices[:, POSITION].T
    on_the_chin = ((y < -0.1) & (z > 0.06))[skin.triangles].all(axis=1)
    chin = replace(skin, name="chin", triangles=skin.triangles[on_the_chin])
    clothes = [part for part in walter.parts if part.name in ("tie", "collar", "shirt")]
    pose = Pose({"jawOpen": 1}, pitch=25, yaw=yaw)
    bare, dressed = (
        painter(replace(walter, parts=(chin, *worn)), {"chin": (1, 0, 0)})(pose, (600, 720))["chin"]
        for worn in ([], clothes)
    )
    assert len(clothes) == 3
    assert dressed.sum() > 0.97 * bare.sum() > 500


def reflection(look, angles=(0, 0, 0), step=(0, 0, 0), **shapes):
    """How the character is drawn once a person who sat still has moved."""
    mirror = MirrorBehaviour()
    for frame, (turn, shift) in enumerate([((0, 0, 0), (0, 0, 0))] * 30 + [(angles, step)] * 10):
        head = Head(*turn, tuple(np.add(shift, (0, 0, -0.6))))
        face = Face(
            1, Box(0, 0, 9, 9), np.zeros((1, 3), np.float32), head, Gaze(0, 0), shapes,
            Emotion.NEUTRAL, {}, Valence.NEUTRAL, Mouth.NEUTRAL,
        )  # fmt: skip
        pose = mirror.update(Reading(frame / 30, (face,), (), (640, 480)), frame / 30)
    return look(pose)


def test_it_moves_as_a_mirror_image_does(look):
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
def test_the_head_is_in_the_picture_and_the_cut_edge_is_not(look, size):
    masks = look(Pose(offset=(0, 0.015, 0), breath=1), size)
    rows, columns = np.nonzero(masks["skin"] | masks["hair"])
    assert rows.min() > 0
    assert 0 < columns.min() < columns.max() < size[0] - 1
    assert max(np.ptp(rows) / size[1], np.ptp(columns) / size[0]) > 0.6
    assert masks["figure"][-1, size[0] // 2]


@pytest.mark.parametrize("size", [(320, 180), (200, 200), (180, 320)])
def test_no_lean_takes_the_face_out_of_the_picture_or_shows_the_cut_edge(look, size):
    for signs in ((1, 1, 1), (-1, 1, -1)):
        masks = look(Pose(offset=tuple(np.multiply(signs, MAX_OFFSET)), breath=1), size)
        assert blobs(masks["eyes"][:, size[0] // 10 : -size[0] // 10]) == 2
        assert not masks["skin"][0].any()
        shoulders = masks["figure"][-1].sum()
        assert shoulders >= 0.9 * masks["figure"][-size[1] // 25].sum()
