import os
from types import SimpleNamespace

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from avatar.app.people import profile_path, save_profile
from avatar.errors import MienError, UsageError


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
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(MienError, match="no space left"):
        save_profile(SimpleNamespace(to_json=lambda: "later"), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["earlier"]
