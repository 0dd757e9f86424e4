"""Settings that change while a source is being read."""

import pytest

from avatar.cli.main import parse_arguments
from avatar.errors import MienError
from avatar.runtime.profiles import known_profile, profile_path
from avatar.runtime.reader import FrameReader
from avatar.scene.editing import changed
from avatar.scene.options import tracking_of
from avatar.scene.schema import Tracking
from avatar.sources.frame import Frame
from faces import demo
from hand_readings import VICTORY, a_hand, with_hands
from perception import read_photo
from perception.names import CLASSIFIERS
from readings import a_reading


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("avatar.runtime.profiles.user_data_path", lambda *_, **__: tmp_path)


def watch(reader, tracking, start=0, frames=3):
    reader.configure(tracking, still=False, live=False)
    return [reader.read(Frame(demo("rest"), start + n / 4)) for n in range(frames)]


def test_a_neutral_that_was_taken_outlasts_a_change_in_the_number_of_faces():
    reader = FrameReader(one := Tracking(person="Ada"))
    reader.request_neutral()
    watch(reader, one)
    taken = known_profile("Ada")
    watch(reader, changed(one, faces=2), 1, frames=20)
    reader.save_profile()
    assert taken.straight_ahead
    assert known_profile("Ada") == taken


def test_nobodys_face_is_saved_under_the_next_persons_name():
    reader = FrameReader(ada := Tracking(person="Ada"))
    reader.request_neutral()
    watch(reader, ada)
    reader.configure(Tracking(person="Bob"), still=False, live=False)
    reader.read(a_reading())
    reader.save_profile()
    assert not profile_path("Bob").exists()


def test_when_the_source_changes_everyone_in_it_leaves_once():
    reader = FrameReader(tracking := Tracking())
    watch(reader, tracking)
    reader.reset()
    kinds = [[each.kind for each in reader.read(a_reading()).events] for _ in range(2)]
    assert (kinds, reader.measurement()) == ([["leave"], []], None)


@pytest.mark.parametrize("change", ["hands off", "source"])
def test_a_gesture_that_is_held_through_a_change_ends_once(change):
    reader, held = FrameReader(Tracking()), with_hands(a_hand())
    assert reader.read(with_hands(a_hand(), events=[VICTORY])).events == (VICTORY,)
    if change == "source":
        reader.reset()
    else:
        reader.configure(Tracking(hands=False), still=False, live=False)
    later = [reader.read(a_reading() if change == "source" else held) for _ in range(2)]
    ends = [[(each.face, each.side, each.name) for each in reading.events] for reading in later]
    assert ends == [[(VICTORY.face, VICTORY.side, "none")], []]


def test_a_tracker_that_cannot_read_the_source_ends_only_a_run_that_began_with_it():
    grey, blobs = demo("rest")[..., [1, 1, 1]].copy(), Tracking(tracker="blobs")

    def read_by(reader):
        reader.configure(blobs, still=False, live=False)
        return [reader.read(Frame(grey, n / 2)).faces for n in range(12)]

    with pytest.raises(MienError, match="colour"):
        read_by(FrameReader(blobs))
    assert read_by(FrameReader(Tracking()))[-1] == ()


@pytest.mark.parametrize("still", [False, True])
def test_each_classifier_can_take_over_in_mid_run(still):
    options = parse_arguments(["mirror", "--valence", "ghanem", "--mouth", "hmm"])
    tracking = tracking_of(options)
    reader, picture = FrameReader(tracking, still=still), demo("sadness")
    reader.prepare(Frame(picture, 0))
    for number, name in enumerate([*CLASSIFIERS[1:], CLASSIFIERS[0]]):
        reader.configure(changed(tracking, classifier=name), still=still, live=False)
        face = reader.read(Frame(picture, number / 30)).faces[0]
        if still:
            expected = read_photo(picture, None, name, valence="ghanem", mouth="hmm")[0]
            assert face.emotion_scores == expected.emotion_scores
            assert (face.valence, face.mouth) == (expected.valence, expected.mouth)
        else:
            assert reader._perceiver.classifier == name
            assert (reader._perceiver.valence, reader._perceiver.mouth) == ("ghanem", "hmm")
