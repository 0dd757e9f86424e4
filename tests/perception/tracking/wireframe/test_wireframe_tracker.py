import itertools
from functools import cache

import cv2
import numpy as np
import pytest

from avatar.resources import ASSETS
from avatar.sources.video import read_video
from faces import Watcher, demo, placed
from perception import Perceiver, read_photo
from perception.litert import LiteRtNetwork
from perception.tracking.wireframe.detector import HaarDetector

BLANK = np.full_like(demo("rest"), 120)


def watcher(**settings):
    return Watcher(rate=15, tracker="wireframe", **settings)


@cache
def demo_faces():
    seen = watcher()
    frames = itertools.islice(read_video(ASSETS / "demo.mp4"), 0, None, 2)
    return [seen.face(frame.image, 0) for frame in frames], seen


def at(seconds):
    return demo_faces()[0][round(15 * seconds)]


def assert_on(box, wanted, share):
    assert box == pytest.approx(wanted, abs=share * wanted.height)


def test_the_demo_is_one_person_whose_emotions_are_read():
    faces, seen = demo_faces()
    assert {face.id for face in faces} == {1}
    assert [at(seconds).emotion for seconds in (1, 3.6, 6.2)] == ["neutral", "joy", "surprise"]
    assert [at(seconds).valence for seconds in (1, 3.6, 6.2)] == ["neutral", "positive", "doubt"]
    assert at(3.6).mouth.startswith("smile") and at(6.2).mouth == "open"
    assert {"joy", "surprise", "sadness"} <= set(seen.names("emotion"))


def test_the_units_drive_the_shapes_of_the_side_that_moved():
    assert max(at(1).blendshapes.values()) < 0.15
    assert at(3.6).blendshapes["mouthSmileLeft"] > 0.5
    assert at(6.2).blendshapes["jawOpen"] > 0.25
    (by_mesh,) = read_photo(demo("wink"), demo("rest"))
    for lid in ("eyeBlinkLeft", "eyeBlinkRight"):
        assert (at(18.7).blendshapes[lid] > 0.5) == (by_mesh.blendshapes[lid] > 0.5)


def test_the_pose_agrees_with_the_mesh():
    (by_mesh,) = read_photo(demo("left"))
    assert by_mesh.head.yaw > 15
    assert at(19.8).head[:3] == pytest.approx(by_mesh.head[:3], abs=7)
    assert at(19.8).head.position == pytest.approx(by_mesh.head.position, rel=0.15, abs=0.01)


def test_what_it_cannot_see_stays_at_rest():
    unseen = ("eyeLook", "tongueOut", "cheekPuff")
    for face in demo_faces()[0]:
        assert face.gaze == (0, 0)
        assert not any(w for name, w in face.blendshapes.items() if name.startswith(unseen))


def test_workings_still_show_their_own_frame_later():
    for face in at(1), at(19.8):
        points = np.concatenate(face.workings().lines)
        assert points.min(axis=0) == pytest.approx(face.box[:2], abs=0.01)
        assert face.landmarks.shape == (151, 3)


@pytest.mark.parametrize("look", ["colour", "grey", "dim"])
def test_a_face_is_boxed_in_its_first_frame_with_no_network(look, monkeypatch):
    picture = demo("rest")
    (by_mesh,) = read_photo(picture)
    monkeypatch.setattr(LiteRtNetwork, "__init__", None)
    shown = {"colour": picture, "grey": picture[..., [1, 1, 1]], "dim": picture // 6}[look]
    assert_on(watcher().face(shown, 0).box, by_mesh.box, 0.1)


@pytest.mark.parametrize("classifier", ["bayes", "cauchy", "tan"])
def test_each_of_the_papers_classifiers_reads_its_units(classifier):
    seen = watcher(classifier=classifier)
    told = [seen.face(demo(name), 0.7).emotion for name in ("rest", "joy", "rest")]
    assert told == ["neutral", "joy", "neutral"]


@pytest.mark.parametrize(
    "method", [{"classifier": "rules"}, {"valence": "ghanem"}, {"mouth": "hmm"}]
)
def test_a_method_without_measurements_is_refused_with_the_alternatives(method):
    with pytest.raises(ValueError, match=r"no measurements .* Choose from: default"):
        Perceiver("wireframe", **method)


def test_a_restart_keeps_the_neutral_and_classifies_nothing_meanwhile():
    seen = watcher()
    first = seen.face(demo("rest"), 0.5)
    assert not seen.show(BLANK, 0.4).faces
    again = seen.face(demo("sadness"), 0)
    assert (again.id, again.emotion_scores) == (first.id, first.emotion_scores)
    assert seen.face(demo("sadness"), 0.7).emotion == "sadness"


def test_someone_who_arrives_smiling_is_not_sad_when_they_stop():
    seen = watcher()
    assert seen.face(demo("joy"), 0.7).emotion == "joy"
    relaxed = seen.face(demo("rest"), 1.5)
    assert max(relaxed.blendshapes.values()) < 0.15
    assert seen.names("emotion") == ["joy", "neutral"]


def test_someone_who_arrives_turned_is_straight_and_at_rest_when_they_face_the_camera():
    seen = watcher()
    assert seen.face(demo("left"), 0.3).head.yaw > 10
    facing = seen.face(demo("rest"), 1.5)
    assert facing.head[:3] == pytest.approx(at(1).head[:3], abs=4)
    assert max(facing.blendshapes.values()) < 0.2


def test_a_held_expression_does_not_become_the_neutral_unless_it_is_taken():
    seen = watcher()
    seen.show(demo("rest"), 0.3)
    assert seen.face(demo("sadness"), 8).emotion == "sadness"
    assert seen.perceiver.take_neutral()
    taken = seen.face(demo("sadness"), 1)
    assert taken.emotion == "neutral"
    assert taken.head[:3] == pytest.approx((0, 0, 0), abs=1)


def test_the_wireframe_does_not_drift():
    seen, rest = watcher(), demo("rest")
    before = seen.face(rest, 0.3)
    size = np.array(rest.shape[1::-1])
    for phase in np.linspace(0, 6 * np.pi, 150):
        move = cv2.getRotationMatrix2D(
            size / 2, 15 * np.sin(phase), 1 - 0.2 * np.sin(phase / 2) ** 2
        )
        move[0, 2] += 50 * np.sin(2 * phase)
        seen.show(cv2.warpAffine(rest, move, size, borderMode=cv2.BORDER_REPLICATE), 0)
    assert_on(seen.face(rest, 1).box, before.box, 0.01)
    assert not seen.names("emotion", "leave")


def test_two_people_are_followed_apart_and_the_zone_chooses_between_them():
    def pair(right):
        return np.hstack(
            [placed(demo(name), 640, (160, 180), (320, 360)) for name in ("rest", right)]
        )

    seen = watcher(max_faces=2)
    seen.show(pair("rest"), 0.3)
    faces = sorted(seen.show(pair("joy"), 0.7).faces, key=lambda face: face.box.x)
    assert [face.emotion for face in faces] == ["neutral", "joy"]
    (face,) = watcher(max_faces=2, zone=(0.5, 0, 1, 1)).show(pair("rest"), 0.3).faces
    assert face.box.x > 320


def test_a_still_room_is_seldom_searched_but_a_newcomer_is_found_at_once(monkeypatch):
    seen, looks, look = watcher(), [], HaarDetector.__call__
    monkeypatch.setattr(HaarDetector, "__call__", lambda *given: looks.append(1) or look(*given))
    seen.show(BLANK, 0)
    whole = len(looks)
    seen.show(BLANK, 10)
    looks.clear()
    seen.show(BLANK, 5)
    assert len(looks) <= whole
    assert seen.show(demo("rest"), 3 / 15).faces


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (31, 33), (60, 4000)])
def test_a_picture_of_any_size_may_follow_a_face(shape):
    seen = watcher()
    seen.show(demo("rest"), 0)
    noise = np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)
    assert not seen.show(noise, 0.2).faces
    assert seen.show(demo("rest"), 0).faces


def test_a_face_that_slides_out_of_the_picture_is_let_go():
    seen = watcher()
    found = [
        bool(seen.show(placed(demo("rest"), 640, (x, 180), (640, 360)), 0).faces)
        for x in range(320, 900, 20)
    ]
    assert all(found[:12]) and not any(found[-6:])


def real_faces(path):
    perceiver = Perceiver("wireframe")
    return [perceiver.process(frame.image, frame.seconds).faces for frame in read_video(path)]


def test_a_real_smile_is_joy(data):
    faces = [face for (face,) in real_faces(data / "video/pyfeat_neutral_to_smile.mp4")]
    assert (faces[5].emotion, faces[50].emotion) == ("neutral", "joy")


def test_a_real_hand_over_the_mouth_is_no_expression_and_leaves_none_behind(data):
    faces = [face for (face,) in real_faces(data / "video/intel_asl_bird.mkv")]
    assert {face.emotion for face in faces} == {"neutral"}
    assert max(face.blendshapes["jawOpen"] for face in faces) < 0.3


def test_someone_who_takes_anothers_place_does_not_inherit_their_neutral(data):
    seen = watcher()
    for name in ("001", "005", "030"):
        face = seen.face(cv2.imread(str(data / f"london/images/{name}_03.jpg")), 1.5)
        assert max(face.blendshapes.values()) < 0.15


def test_a_cartoon_landscape_has_no_face(data):
    assert not any(real_faces(data / "video/pyfeat_no_face.mp4"))
