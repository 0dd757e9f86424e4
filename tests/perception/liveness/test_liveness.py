"""Pictures on the wall, people who keep still, neighbours, strobing lamps and animals."""

import itertools

import cv2
import numpy as np
import pytest

from avatar.runtime.reader import FrameReader
from avatar.scene.loading import load_scene
from avatar.scene.schema import Tracking
from avatar.sources.frame import Frame
from avatar.sources.video import read_video
from benchmarks import composites
from benchmarks.composites import (
    RATE,
    PlacedFace,
    compressed,
    load_clip,
    matching_face,
    poster_wall,
    readings_of,
    room,
    still_video,
    with_person,
)
from faces import Watcher, demo
from perception import Perceiver, landmarks, read_photo
from perception.names import TRACKERS
from perception.tracking.mesh.landmarker import AttentionMesh
from perception.tracking.mesh.tracker import MeshTracker
from workshop.faces.animals import random_animal
from workshop.fitting.human import disguise
from workshop.london import london_subjects

pytestmark = pytest.mark.usefixtures("data")

POSTER = PlacedFace(3, 150, 150, 80)


@pytest.fixture
def person(data):
    return load_clip(data / "video/pyfeat_neutral_to_smile.mp4")


def ids(readings):
    return [reading.faces[0].id if reading.faces else None for reading in readings]


def comings(readings):
    kinds = ("enter", "leave")
    return [(e.kind, e.face) for each in readings for e in each.events if e.kind in kinds]


@pytest.mark.parametrize("tracker", TRACKERS)
def test_a_poster_leaves_after_ten_seconds_and_is_back_when_it_moves(tracker):
    carried = [
        composites.noisy(poster_wall(POSTER._replace(x=150 + n)), n / RATE) for n in range(RATE)
    ]
    readings = readings_of([*still_video(poster_wall(POSTER), 12), *carried], tracker=tracker)
    assert set(ids(readings[: round(9.8 * RATE)])) == {1}
    assert set(ids(readings[round(10.3 * RATE) : 12 * RATE])) == {None}
    assert comings(readings) == [("enter", 1), ("leave", 1), ("enter", 2)]


@pytest.mark.parametrize(
    "effect", ["dim", "flickering", "refocusing", "shaking", "panning", "shadowed", "crossed"]
)
def test_cameras_lights_and_passers_by_give_a_poster_no_life(effect):
    film = list(still_video(poster_wall(POSTER._replace(x=280)), 4, getattr(composites, effect)))
    assert any(ids(readings_of(film[:5])))
    assert not any(ids(readings_of(film, liveness="required")))


@pytest.mark.parametrize("who", [2, 4, 5])
def test_two_who_part_before_a_blank_wall_are_not_taken_for_a_moving_camera(who):
    pairs = (
        (PlacedFace(who, 210 - 3 * n, 170, 90), PlacedFace(who + 6, 420 + 3 * n, 180, 110))
        for n in range(2 * RATE)
    )
    film = (room(*pair, size=composites.SIZE) for pair in pairs)
    assert len(readings_of(film, liveness="required", max_faces=8)[-1].faces) == 2


def test_a_compressed_room_is_no_photo_though_its_frames_repeat():
    film = list(compressed([poster_wall(POSTER)] * 11 * RATE))
    assert any(map(np.array_equal, film[:-1], film[1:], strict=True))
    assert comings(readings_of(film)) == [("enter", 1), ("leave", 1)]


@pytest.mark.parametrize("liveness", ["assumed", "off"])
def test_a_photo_is_read_for_a_minute(liveness):
    watcher = Watcher(3, liveness=liveness)
    for name, seconds in (("rest", 1), ("joy", 1), ("rest", 60)):
        assert watcher.face(demo(name), seconds).id == 1


def test_a_poster_that_is_scenery_costs_no_landmarks(monkeypatch):
    watcher, runs, real = (
        Watcher(RATE, max_faces=8, liveness="required"),
        [],
        AttentionMesh.__call__,
    )
    monkeypatch.setattr(
        AttentionMesh, "__call__", lambda *given: runs.append(watcher.frames) or real(*given)
    )
    for picture in still_video(poster_wall(POSTER, PlacedFace(5, 400, 150, 60)), 6):
        watcher.show(picture, 0)
    assert RATE < max(runs) < 2 * RATE


@pytest.mark.parametrize("sign", ["blinks", "breathes"])
def test_someone_who_only_blinks_or_breathes_is_never_dropped(sign):
    still = poster_wall(POSTER)
    if sign == "blinks":
        other, points = still.copy(), read_photo(still)[0].landmarks[:, :2].round().astype(int)
        for eye in (landmarks.RIGHT_EYE, landmarks.LEFT_EYE):
            x, y = points[landmarks.NOSE_BALL]
            cv2.fillPoly(other, [points[list(eye)]], (0.8 * still[y - 8, x]).tolist())
        poses = [other if n % (8 * RATE) in (30, 31) else still for n in range(22 * RATE)]
    else:
        other = poster_wall(POSTER._replace(y=POSTER.y + 2))
        poses = [other if n % (4 * RATE) > 2 * RATE else still for n in range(22 * RATE)]
    film = (composites.noisy(pose, n / RATE) for n, pose in enumerate(poses))
    assert set(ids(readings_of(film))) == {1}


@pytest.mark.parametrize(
    ("tracker", "seats"), [("mesh", 1), ("mesh", 8), ("blobs", 1), ("wireframe", 1)]
)
def test_a_person_takes_the_mirror_from_posters_within_two_seconds(person, tracker, seats):
    hung = poster_wall(PlacedFace(7, 90, 100, 70), PlacedFace(8, 220, 250, 55))
    film = [*still_video(hung, 1), *with_person(hung, person, 3)]
    readings = readings_of(film, tracker=tracker, max_faces=seats)
    assert readings[RATE - 1].faces[0].box.x < 320
    assert all(each.faces[0].box.x > 320 for each in readings[3 * RATE :])


def test_a_painting_gets_neither_the_mirror_nor_the_id_of_someone_who_steps_out(person):
    hung = poster_wall(PlacedFace(7, 270, 130, 70))
    here = list(with_person(hung, person, 2))
    readings = readings_of([*here, *still_video(hung, 3), *here])
    assert not any(ids(readings[2 * RATE : 5 * RATE]))
    assert all(each.faces[0].box.x > 320 for each in readings[6 * RATE :])
    assert comings(readings) == [("enter", 1), ("leave", 1), ("enter", 2)]


@pytest.mark.parametrize("tracker", ["mesh", "wireframe"])
def test_an_id_does_not_pass_even_to_a_twin(tracker):
    one, twin = PlacedFace(3, 380, 180, 100), PlacedFace(3, 200, 180, 90)
    watcher = Watcher(RATE, tracker=tracker, liveness="off")
    assert matching_face(watcher.show(poster_wall(one), 0.5), one).id == 1
    watcher.show(poster_wall(one, twin), 0.5)
    assert not watcher.show(poster_wall(twin), 1.5).faces
    assert matching_face(watcher.show(poster_wall(twin), 1), twin).id == 2


@pytest.mark.parametrize("fault", ["white", "noise", "hand"])
def test_a_bad_frame_or_a_hand_does_not_hand_the_mirror_to_a_neighbour(fault):
    main, neighbour = PlacedFace(3, 200, 180, 80), PlacedFace(12, 420, 180, 110)
    both, watcher = poster_wall(main, neighbour), Watcher(RATE, liveness="off")
    watcher.show(poster_wall(main), 0.5)
    watcher.show(both, 0.5)
    covered = cv2.circle(both.copy(), (200, 180), 70, (130, 150, 190), -1)
    noise = np.random.default_rng(0).integers(0, 256, both.shape, np.uint8)
    watcher.show({"white": np.full_like(both, 255), "noise": noise, "hand": covered}[fault], 0)
    assert not watcher.show(covered, 1).faces
    assert matching_face(watcher.show(both, 0.5), main).id == 1
    assert watcher.names("enter", "leave") == ["enter"]


def test_after_a_cut_another_face_is_read_at_once():
    watcher, other = Watcher(RATE), PlacedFace(12, 450, 180, 120)
    watcher.show(poster_wall(POSTER), 0.5)
    assert matching_face(watcher.show(poster_wall(other), 0), other).id == 2


def test_the_mirror_stays_with_the_father_as_he_turns_to_his_daughter(data):
    perceiver, frames = Perceiver(), read_video(data / "video/pexels_father_daughter_720p.mp4")
    faces = [face for frame in frames for face in perceiver.process(*frame[:2]).faces]
    assert len(faces) > 130
    assert all(face.id == 1 and face.box.x > 560 for face in faces)


@pytest.mark.parametrize("tracker", ["mesh", "wireframe"])
@pytest.mark.parametrize(("period", "first"), [(2, 0), (3, 0), (3, 2)])
def test_the_dark_frames_of_a_strobing_lamp_are_bridged(person, tracker, period, first):
    watcher, readings = Watcher(tracker=tracker), []
    for number, picture in enumerate(person):
        grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
        readings.append(watcher.show(grey if number % period == first else grey // 100, 0))
    assert set(ids(readings[first:])) == {1}
    assert not watcher.show(np.zeros_like(grey), 0.4).faces


def test_no_face_counts_in_a_mask_which_a_scene_gives_as_in_a_mirror():
    left, right = PlacedFace(3, 150, 180, 120), PlacedFace(12, 480, 180, 80)
    picture, watcher = poster_wall(left, right), Watcher(max_faces=2, masks=[(0, 0, 0.4, 1)])
    assert [face.box.x > 320 for face in watcher.show(picture, 0.2).faces] == [True]
    watcher.perceiver.masks = []
    assert len(watcher.show(picture, 1).faces) == 2
    reading = FrameReader(Tracking(faces=2, masks=((0, 0, 0.4, 1),))).read(Frame(picture, 0))
    assert [face.box.x > 320 for face in reading.faces] == [False]


@pytest.mark.parametrize(
    "settings", [{"masks": [(0.5, 0, 0.5, 1)]}, {"masks": (0, 0, 1, 1)}, {"liveness": "on"}]
)
def test_a_bad_mask_or_liveness_is_refused(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Perceiver(**settings)


def test_to_an_installation_a_photo_on_the_wall_is_an_empty_room(person):
    reader = FrameReader(load_scene("installation").tracking)
    film = [*still_video(poster_wall(POSTER), 3), *with_person(poster_wall(POSTER), person, 1)]
    readings = [reader.read(Frame(picture, n / RATE)) for n, picture in enumerate(film)]
    assert not any(each.faces or each.events for each in readings[: 3 * RATE])
    assert [face.box.x > 320 for face in readings[-1].faces] == [True]


@pytest.mark.parametrize("tracker", TRACKERS)
def test_an_installation_reads_a_photo_that_is_its_source(tracker):
    reader = FrameReader(Tracking(tracker, liveness="required"), still=True)
    assert reader.read(Frame(demo("joy"), 0)).faces


def test_animals_that_the_mesh_would_follow_are_nobody(monkeypatch):
    rng, border = np.random.default_rng(99), ((60, 60), (60, 60), (0, 0))
    animals = [np.pad(random_animal(rng), border, "edge") for _ in range(30)]
    assert not any(map(read_photo, animals))
    monkeypatch.setattr("perception.tracking.mesh.tracker.MeshDetection.human_logit", 1)
    assert sum(bool(read_photo(each)) for each in animals) >= 5


def test_people_in_disguise_or_in_infrared_are_no_animals():
    rng, tracker = np.random.default_rng(0), MeshTracker()
    for who, _ in itertools.product(
        range(sum(each.held_out for each in london_subjects())), range(3)
    ):
        picture = room(PlacedFace(who, 150, 150, 100), size=(300, 300))
        (seen,) = tracker.detect(picture)
        disguise(rng, picture, seen.points)
        dim = np.repeat(picture[..., 2:] // 4, 3, axis=2)
        for each in (picture, dim):
            assert tracker.measure(each, seen.crop).human_logit > 0
