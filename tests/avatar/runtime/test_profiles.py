import os

import cv2
import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from avatar.errors import MienError, UsageError
from avatar.runtime.profiles import add_lesson, known_profile, profile_path, update_profile
from avatar.runtime.reader import FrameReader
from avatar.scene.schema import Tracking
from avatar.sources.frame import Frame
from faces import demo
from perception import teach
from programs import ROOT
from workshop.london import london_subjects


@given(st.text(max_size=12) | st.text("a./\\:", max_size=6))
@example("../x")
def test_no_name_leaves_the_folder(name):
    try:
        path = profile_path(name)
    except UsageError:
        return
    assert path.resolve().parent == profile_path("a").resolve().parent
    assert not set(path.name) & set('\\:*?"<>|')


@pytest.mark.parametrize("name", ["Zoë O'Neil", "李明", "प्रिया", "Jean-Luc 2"])
def test_real_names_are_taken_in_any_case(name):
    assert profile_path(name) == profile_path(name.upper())


def test_a_failed_save_leaves_the_earlier_profile(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "a.json"
    path.write_bytes(earlier := (ROOT / "tests/released/people/person-taught.json").read_bytes())
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(MienError, match="no space left"):
        update_profile(path, lambda stored: stored.without(["wink"]))
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [earlier]


@pytest.fixture
def own_folder(monkeypatch, tmp_path):
    monkeypatch.setattr("avatar.runtime.profiles.user_data_path", lambda *_, **__: tmp_path)


def run_for_ann():
    return FrameReader(Tracking(person="Ann"))


def show(reader, picture, start=0, *, taking=False):
    for n in range(15):
        if taking and n == 10:
            reader.request_neutral()
        reader.read(Frame(picture, start + n / 10))
    return reader


def teach_ann(name):
    lesson = teach([("neutral", demo("rest")), (name, demo(name))]).lessons[0]
    return add_lesson(lesson, profile_path("Ann"))


@pytest.fixture
def stranger(data):
    return next(each for each in london_subjects() if each.held_out).photo(smiling=False)


@pytest.mark.parametrize("taught", [False, True])
def test_watching_never_changes_a_stored_profile(own_folder, stranger, taught):
    teach_ann("joy") if taught else show(run_for_ann(), demo("rest")).save_profile()
    stored = profile_path("Ann").read_bytes()
    for face in (stranger, cv2.flip(demo("rest"), 1)):
        show(run_for_ann(), face).save_profile()
    assert profile_path("Ann").read_bytes() == stored


def test_a_new_profile_is_of_the_first_person_and_not_of_the_last(own_folder, stranger):
    reader = show(show(run_for_ann(), demo("rest")), np.zeros_like(stranger), 2)
    show(show(reader, np.zeros_like(stranger), 4), stranger, 6).save_profile()
    saved = known_profile("Ann").neutral
    profile_path("Ann").unlink()
    show(run_for_ann(), demo("rest")).save_profile()
    assert np.abs(np.subtract(saved.shape, known_profile("Ann").neutral.shape)).max() < 0.05


@pytest.mark.parametrize("earlier", ["nothing", "a lesson", "a neutral"])
def test_what_another_run_saved_meanwhile_stays(own_folder, earlier):
    if earlier == "a lesson":
        teach_ann("joy")
    slow = show(run_for_ann(), demo("rest"), taking=earlier == "a neutral")
    quick = show(run_for_ann(), demo("rest"))
    teach_ann("wink")
    show(quick, demo("left"), 2, taking=True).save_profile()
    stored = known_profile("Ann")
    slow.save_profile()
    assert known_profile("Ann") == stored
    assert stored.straight_ahead.angles[0] > 15 and "wink" in stored.taught()


def test_a_run_that_saw_no_resting_face_says_so(own_folder, caplog):
    show(run_for_ann(), demo("joy")).save_profile()
    assert not profile_path("Ann").exists()
    assert "none is saved" in caplog.text
