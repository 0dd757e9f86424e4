import itertools

import cv2
import numpy as np
import pytest

from avatar.sources.video import read_video
from benchmarks.harness import run_mien
from benchmarks.trackers import iou, on_face, read_clip
from faces import Watcher, demo, placed
from perception import Perceiver
from perception.checks import NeedsColour
from perception.tracking.blobs import layout
from workshop.faces import backdrops

SIZE = (640, 480)


def watcher(**settings):
    return Watcher(tracker="blobs", **settings)


def grey(picture):
    return cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


def test_box_and_position_agree_with_mesh_from_the_first_frame():
    face, reference = watcher().face(demo("rest"), 0), Watcher().face(demo("rest"), 0)
    assert iou(face.box, reference.box) > 0.85
    assert face.head.position == pytest.approx(reference.head.position, rel=0.06, abs=0.006)
    assert face.landmarks.shape == (9, 3)


def test_roll_is_followed_and_the_mouth_is_read_level():
    seeing, joy = watcher(), demo("joy")
    seeing.show(demo("rest"), 0.5)
    level = seeing.face(joy, 0.5).head.roll
    for angle in range(0, 44, 4):
        rolled = cv2.warpAffine(joy, cv2.getRotationMatrix2D((320, 240), angle, 1), SIZE)
        face = seeing.face(rolled, 0.1)
    assert face.head.roll - level == pytest.approx(40, abs=3)
    assert face.emotion == "joy"


@pytest.mark.parametrize(
    ("shown", "shape", "mouth", "emotion", "valence"),
    [
        ("joy", "mouthSmileLeft", "smile", "joy", "positive"),
        ("sadness", "mouthFrownRight", "sad", "neutral", "neutral"),
        ("surprise", "jawOpen", "open", "neutral", "neutral"),
    ],
)
def test_the_mouth_gives_the_labels(shown, shape, mouth, emotion, valence):
    seeing = watcher()
    assert max(seeing.face(demo("rest"), 0.7).blendshapes.values()) < 0.1
    face = seeing.face(demo(shown), 0.7)
    assert face.mouth.startswith(mouth)
    assert (face.emotion, face.valence) == (emotion, valence)
    assert face.blendshapes[shape] > 0.3
    assert (face.intensity > 0.3) == (emotion != "neutral")
    assert sum(face.emotion_scores.values()) == pytest.approx(1)


def test_what_it_cannot_see_stays_at_rest():
    for shown in ("wink", "left", "surprise"):
        face = watcher().face(demo(shown), 0.2)
        assert (face.head.yaw, face.head.pitch, *face.gaze) == (0, 0, 0, 0)
        assert not any(v for k, v in face.blendshapes.items() if not k.startswith(("mouth", "jaw")))


def test_a_taken_neutral_becomes_the_rest():
    seeing = watcher()
    assert seeing.face(demo("joy"), 0.6).emotion == "joy"
    assert seeing.perceiver.take_neutral()
    face = seeing.face(demo("joy"), 0.8)
    assert (face.mouth, face.emotion) == ("neutral", "neutral")
    assert face.head.roll == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("methods", [{"classifier": "bayes"}, {"valence": "ghanem"}])
def test_methods_that_need_more_than_a_mouth_are_refused(methods):
    with pytest.raises(ValueError, match="Choose default, or use the mesh"):
        Perceiver("blobs", **methods)


def test_a_grey_face_needs_colour_even_after_black_frames():
    seeing = watcher()
    assert not seeing.show(np.zeros_like(demo("rest")), 0.2).faces
    with pytest.raises(NeedsColour, match="needs colour"):
        seeing.show(grey(demo("rest")), 0.2)


def test_a_short_grey_spell_is_only_no_face_but_a_long_one_is_an_error():
    seeing = watcher(rate=8)
    seeing.show(demo("rest"), 0.3)
    assert not seeing.show(grey(demo("rest")), 0.5).faces
    assert seeing.face(demo("rest"), 0.3).id == 1
    with pytest.raises(NeedsColour):
        seeing.show(grey(demo("rest")), 6)


@pytest.mark.parametrize("gains", [(0.6, 0.95, 1.25), (1.35, 1, 0.7), (0.3, 0.3, 0.3)])
def test_the_skin_is_learned_again_after_a_change_of_light(gains):
    seeing = watcher()
    before = seeing.face(demo("rest"), 0.3)
    after = seeing.face(cv2.transform(demo("rest"), np.diag(gains)), 0.5)
    assert after.id == before.id
    assert iou(after.box, before.box) > 0.85
    areas = [np.count_nonzero(face.workings().support) for face in (before, after)]
    assert areas[1] == pytest.approx(areas[0], rel=0.2)


def test_colour_alone_follows_a_face_whose_features_are_lost_for_a_while(monkeypatch):
    seeing = watcher()
    start = seeing.face(placed(demo("rest"), 400, (250, 240), SIZE), 0.3).box
    fit = layout.LayoutRegressor.fit_fine
    monkeypatch.setattr(
        layout.LayoutRegressor, "fit_fine", lambda *a: fit(*a)._replace(face_logit=-9)
    )
    for x in range(260, 360, 10):
        moved = placed(demo("rest"), 400, (x, 240), SIZE)
        face = seeing.face(moved, 0)
    assert face.box.x - start.x == pytest.approx(100, abs=15)
    assert not seeing.show(moved, 2).faces


def test_workings_show_skin_and_lips_where_they_are_long_after_the_frame():
    seeing = watcher()
    face = seeing.face(demo("joy"), 0.3)
    seeing.show(placed(demo("rest"), 300, (200, 200), SIZE), 0.3)
    (skin, mouth), support, area = face.workings()
    assert set(np.unique(support)) == {0, 1, 2, 3}
    lips = np.argwhere(support > 1).mean(axis=0)[::-1] * area.width / len(support) + area[:2]
    for centre in (lips, mouth.mean(axis=0)):
        np.testing.assert_allclose(centre, face.landmarks[5:, :2].mean(axis=0), atol=8)
    assert np.ptp(skin[:, 0]) == pytest.approx(face.box.width, rel=0.25)


def test_two_faces_keep_their_ids_and_a_zone_shuts_one_out():
    def pair(shift):
        left, right = (placed(demo("rest"), w, (160 + shift, 240), (320, 480)) for w in (420, 330))
        return np.hstack([left, right])

    seeing = watcher(max_faces=3)
    for shift in range(0, 40, 8):
        faces = seeing.show(pair(shift), 0.1).faces
        assert [(face.id, face.box.x < 320) for face in faces] == [(1, True), (2, False)]
    assert watcher(zone=(0.5, 0, 1, 1)).face(pair(0), 0.2).box.x > 320


def test_a_face_that_goes_is_dropped_at_once_and_found_again_elsewhere():
    seeing = watcher()
    seeing.show(placed(demo("rest"), 400, (200, 240), SIZE), 0.3)
    empty = backdrops.wall(np.random.default_rng(0), SIZE)
    assert not seeing.show(empty, 0).faces
    seeing.show(empty, 3)
    assert seeing.face(placed(demo("rest"), 300, (480, 200), SIZE), 5 / 30).box.x > 400
    assert seeing.names("enter", "leave")[:2] == ["enter", "leave"]


@pytest.mark.parametrize("gains", [(0.45, 0.85, 1.25), (1.4, 1, 0.7), (0.9, 1.2, 0.85)])
def test_a_face_is_found_under_a_coloured_lamp(gains):
    assert watcher().show(cv2.transform(demo("rest"), np.diag(gains)), 0).faces


@pytest.mark.parametrize("room", [backdrops.wall, backdrops.wood, backdrops.clutter])
def test_walls_wood_and_hands_are_no_faces(room):
    for seed in range(1000, 1006):
        rng = np.random.default_rng(seed)
        picture = room(rng, (320, 240))
        backdrops.add_hand(rng, picture, 160 + 100j, 5)
        assert not watcher().show(picture, 0).faces


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (900, 2), (23, 23), (20, 3000), (300, 40)])
def test_odd_pictures_have_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 40, (*shape, 3), np.uint8)
    for picture in (noise + np.uint8([110, 130, 170]), grey(noise), 0 * noise):
        assert not watcher().show(picture, 0.2).faces


@pytest.mark.parametrize(
    "name", ["intel_asl_bird.mkv", "intel_headpose_female.gif", "pyfeat_neutral_to_smile.mp4"]
)
def test_it_stays_on_real_faces(data, name):
    clip = read_clip(data / "video" / name)
    truth = [face.box for face in run_mien(*clip, "mesh").faces]
    assert np.mean(on_face(run_mien(*clip, "blobs").faces, truth)) >= 0.97


@pytest.mark.parametrize("name", ["pyfeat_no_face.mp4", "intel_people_from_behind.mp4"])
def test_real_clips_with_nobody_give_no_face(data, name):
    frames = itertools.islice(read_video(data / "video" / name), 0, 90, 3)
    assert not any(run_mien((frame.image for frame in frames), 5, "blobs").faces)
