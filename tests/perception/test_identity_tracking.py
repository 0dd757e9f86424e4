"""Who is who, in rooms made of photos and in real clips."""

import itertools

import numpy as np
import pytest

from avatar.sources.video import read_video
from benchmarks.composites import PlacedFace, matching_face, room
from faces import Watcher
from perception import Perceiver
from perception.tracking.mesh.detector import BlazeFace

pytestmark = pytest.mark.usefixtures("data")


@pytest.mark.parametrize("seats", [1, 8])
def test_the_main_face_keeps_its_place_when_a_larger_one_walks_in_front(seats):
    main, watcher = PlacedFace(3, 640, 330, 110), Watcher(15, max_faces=seats)
    watcher.show(room(main), 0.5)
    hidden = [
        not matching_face(watcher.show(room(main, PlacedFace(12, x, 350, 160)), 0), main)
        for x in range(300, 1000, 30)
    ]
    last = watcher.show(room(main, PlacedFace(12, 990, 350, 160)), 0.5)
    assert any(hidden)
    assert last.faces[0] is matching_face(last, main)
    assert [face.id for face in last.faces] == [1, 2][:seats]
    assert not [each for each in watcher.events if each.kind == "leave"]
    assert len(watcher.perceiver._tracker._crops) == len(last.faces)


def test_eight_people_each_have_an_id_and_a_code():
    people = [
        PlacedFace(n, 160 + 320 * (n % 4), 160 + 360 * (n // 4), 110, smiling=n == 5)
        for n in range(8)
    ]
    watcher = Watcher(10, max_faces=8)
    reading = watcher.show(room(*people), 1)
    faces = [matching_face(reading, person) for person in people]
    assert sorted(face.id for face in faces) == list(range(1, 9))
    assert [face.emotion for face in faces[:6]] == ["neutral"] * 5 + ["joy"]
    assert watcher.names("enter") == ["enter"] * 8


@pytest.mark.parametrize("gap", [0, 0.5])
def test_a_new_visitor_in_the_same_place_inherits_nothing(gap):
    before, after = room(PlacedFace(1, 640, 330, 200)), room(PlacedFace(20, 640, 330, 200))
    watcher = Watcher(10)
    watcher.show(before, 2)
    if gap:
        watcher.show(room(), gap)
    face, alone = watcher.face(after, 0.5), Watcher(10).face(after, 0.5)
    assert face.id == 2
    assert face.blendshapes == pytest.approx(alone.blendshapes, abs=0.15)
    watcher.show(after, 2)
    assert watcher.names("enter", "leave") == ["enter", "enter", "leave"]


def test_passers_by_outside_the_zone_or_too_small_take_no_seat():
    outside, small = PlacedFace(2, 200, 330, 220), PlacedFace(4, 1100, 300, 60)
    watcher = Watcher(10, zone=(0.4, 0, 1, 1), smallest=0.15)
    assert not watcher.show(room(outside, small), 1).faces
    inside = PlacedFace(7, 700, 330, 130)
    assert matching_face(watcher.show(room(outside, small, inside), 0.5), inside)
    for x in range(680, 420, -20):
        reading = watcher.show(room(inside._replace(x=x)), 0)
    assert not reading.faces


@pytest.mark.parametrize("company", [False, True])
@pytest.mark.parametrize("place", [(70, 80), (1190, 620)])
def test_a_face_forty_pixels_wide_is_found_within_half_a_second(place, company):
    near, far = [PlacedFace(0, 640, 400, 130)] * company, PlacedFace(9, *place, 40)
    watcher = Watcher(max_faces=2)
    watcher.show(room(*near), 0.5)
    assert matching_face(watcher.show(room(*near, far), 0.5), far)


def test_a_room_where_nothing_stirs_is_hardly_searched(monkeypatch):
    looks, real = [], BlazeFace.__call__
    monkeypatch.setattr(BlazeFace, "__call__", lambda *given: looks.append(1) or real(*given))
    watcher, noise = Watcher(), np.random.default_rng(0).integers(0, 9, (4, 720, 1280, 3), np.uint8)
    for frame in range(150):
        watcher.show(room() + noise[frame % 4], 0)
    assert 10 < len(looks) < 20


def test_backs_of_heads_and_a_skull_on_a_shirt_are_no_visitors(data):
    def arrivals(name, part):
        perceiver = Perceiver(max_faces=8)
        frames = itertools.islice(read_video(data / "video" / name), part)
        readings = [perceiver.process(frame.image, frame.seconds) for frame in frames]
        return sum(event.kind == "enter" for each in readings for event in each.events)

    assert arrivals("intel_people_from_behind.mp4", 400) == 0
    assert arrivals("intel_asl_again_skull_shirt.mkv", None) == 1


def test_smoothing_calms_a_noisy_face():
    def jitter(smoothing):
        rng, watcher = np.random.default_rng(0), Watcher(smoothing=smoothing)
        picture = room(PlacedFace(1, 320, 200, 120), size=(640, 400)) // 2
        noisy = (picture + rng.integers(0, 30, picture.shape, np.uint8) for _ in range(30))
        return np.abs(np.diff([watcher.face(each, 0).head.yaw for each in noisy])).mean()

    assert jitter(0) > 2 * jitter(1) > 4 * jitter(4)


@pytest.mark.parametrize(
    "settings", [{"zone": (0.5, 0, 0.5, 1)}, {"smallest": 2}, {"smoothing": -1}]
)
def test_a_bad_zone_size_or_smoothing_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Perceiver(**settings)
