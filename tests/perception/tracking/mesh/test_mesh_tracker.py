import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.sources.video import read_video
from faces import demo, placed
from perception import ModelsMissing, landmarks, resources
from perception.crop import SquareCrop
from perception.tracking.mesh.tracker import MeshTracker
from workshop.london import london_subjects

ROOM = np.full((720, 1280, 3), 120, np.uint8)


def frames_until_found(tracker, picture):
    return next(count for count in range(1, 60) if tracker.update(picture, 1 / 30))


def counts(path, max_faces, step=1):
    tracker = MeshTracker(max_faces)
    frames = (frame for index, frame in enumerate(read_video(path)) if index % step == 0)
    return [len(tracker.update(frame.image, step / 30)) for frame in frames]


def test_landmarks_agree_with_the_london_sets_own(data):
    theirs = {
        landmarks.RIGHT_IRIS: 0, landmarks.LEFT_IRIS: 1, landmarks.RIGHT_MOUTH_CORNER: 87,
        landmarks.LEFT_MOUTH_CORNER: 93, landmarks.LIP_TOP: 90, landmarks.LIP_BOTTOM: 106,
    }  # fmt: skip
    tracker, errors = MeshTracker(), []
    for subject in london_subjects()[::5]:
        points = tracker.detect(subject.photo(smiling=False))[0].points[list(theirs), :2]
        eyes = np.linalg.norm(subject.points[0] - subject.points[1])
        errors.append(np.linalg.norm(points - subject.points[list(theirs.values())], axis=1) / eyes)
    assert np.mean(errors) < 0.025


def test_a_lost_face_is_found_again_anywhere_within_five_frames():
    tracker, rng = MeshTracker(), np.random.default_rng(0)
    for _ in range(8):
        for _ in range(rng.integers(2, 9)):
            assert not tracker.update(ROOM, 1 / 30)
        picture = placed(demo("rest"), 640, rng.uniform((250, 250), (1030, 470)))
        assert frames_until_found(tracker, picture) <= 5


def test_a_far_face_is_found_within_half_a_second():
    tracker = MeshTracker()
    tracker.update(ROOM, 1 / 30)
    assert frames_until_found(tracker, placed(demo("rest"), 130, (1100, 200))) <= 15


def test_a_face_is_followed_as_it_crosses_the_picture_and_tips_over():
    tracker, tracks = MeshTracker(), set()
    for step in range(30):
        turn = cv2.getRotationMatrix2D((320, 240), 2.5 * step, 1)
        tipped = cv2.warpAffine(demo("rest"), turn, (640, 480), borderValue=(120,) * 3)
        (seen,) = tracker.update(placed(tipped, 640, (250 + 25 * step, 360)), 1 / 30)
        tracks.add(seen.track_id)
    assert len(tracks) == 1
    assert np.angle(seen.crop.edge, deg=True) == pytest.approx(-72.5, abs=4)


def test_a_dark_face_is_found():
    assert MeshTracker().detect(demo("rest") // 10)


def test_lettering_a_skull_and_backs_are_not_faces(data):
    assert set(counts(data / "video/pyfeat_no_face.mp4", 2)) == {0}
    assert set(counts(data / "video/pyfeat_none_then_face_hevc.mov", 2)[:96]) == {0}
    assert set(counts(data / "video/intel_asl_again_skull_shirt.mkv", 2)) == {1}


def test_groups_and_dim_rooms_are_tracked(data):
    assert counts(data / "video/intel_three_walk_pause.gif", 4)[-1] == 3
    assert set(counts(data / "odd-formats/simulated_low_light.mp4", 1, step=2)) == {1}


def test_missing_models_say_what_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr(resources, "ASSETS", tmp_path)
    with pytest.raises(ModelsMissing, match="install Mien again"):
        resources.model_bytes("face_detection_short_range")


@given(st.floats(60, 140), st.floats(60, 140), st.floats(30, 80), st.floats(-3.1, 3.1))
def test_a_point_of_a_cut_maps_back_to_the_pixel_that_it_shows(x, y, width, angle):
    coordinates = np.dstack(np.meshgrid(*[np.arange(200, dtype=np.float32) + 0.5] * 2))
    crop, cut = (
        SquareCrop(complex(x, y), width * np.exp(1j * angle)),
        np.empty((16, 16, 2), np.float32),
    )
    crop.cut(coordinates, cut)
    (back,) = crop.to_image(np.float32([[3.5, 11.5, 0]]), 16)
    assert back[:2] == pytest.approx(cut[11, 3], abs=0.05)
