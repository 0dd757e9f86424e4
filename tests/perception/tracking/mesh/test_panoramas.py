import cv2
import numpy as np
import pytest

from faces import Watcher, demo
from perception import Perceiver, read_photo
from perception.crop import SquareCrop
from perception.names import TRACKERS


def wall(size, *corners, height=300):
    """A grey wall with the demo's smile at each corner, and where its noses are."""
    picture, zoom = np.full((size[1], size[0], 3), 120, np.uint8), height / len(demo("joy"))
    small = cv2.resize(demo("joy"), None, None, zoom, zoom, cv2.INTER_AREA)
    for x, y in corners:
        picture[y : y + len(small), x : x + small.shape[1]] = small
    nose = read_photo(demo("joy"))[0].landmarks[1, :2] * zoom
    return picture, np.add(corners, nose)


@pytest.mark.parametrize(
    ("size", "corners", "height"),
    [
        ((40_000, 400), [(0, 0), (17_123, 50), (39_400, 100)], 300),
        ((600, 34_000), [(20, 33_000)], 300),
        ((9000, 2000), [(700, 900), (5000, 1200)], 360),
        ((4000, 400), [(1777, 0)], 400),
    ],
)
def test_every_face_of_a_panorama_is_read(size, corners, height):
    picture, noses = wall(size, *corners, height=height)
    faces = read_photo(picture)
    found = sorted(face.landmarks[1, :2].tolist() for face in faces)
    assert np.array(found) == pytest.approx(noses, abs=4)
    assert {face.emotion for face in faces} == {"joy"}


def test_a_face_is_followed_in_a_panorama():
    picture, noses = wall((33_000, 300), (32_300, 0))
    assert Watcher().face(picture, 0.1).landmarks[1, :2] == pytest.approx(noses[0], abs=4)


@pytest.mark.parametrize("tracker", TRACKERS)
@pytest.mark.parametrize("shape", [(1, 70_000, 3), (70_000, 2, 3), (200, 33_000, 3)])
def test_no_shape_troubles_a_tracker(tracker, shape):
    perceiver, picture = Perceiver(tracker), np.full(shape, (90, 120, 180), np.uint8)
    assert [perceiver.process(picture, seconds).faces for seconds in (0, 1)] == [(), ()]


@pytest.mark.parametrize(
    "crop", [SquareCrop(30 + 40j, 90 + 40j), SquareCrop(900.5 + 70j, -60j), SquareCrop(-99, 20)]
)
def test_a_cut_is_the_same_however_long_the_picture(crop):
    picture = np.random.default_rng(0).integers(0, 256, (80, 33_000, 3), np.uint8)
    cuts = np.zeros((2, 32, 32, 3), np.uint8)
    crop.cut(picture, cuts[0])
    crop.cut(picture[:, :2000], cuts[1])
    assert cv2.absdiff(*cuts).mean() < 0.2
