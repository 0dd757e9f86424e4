"""The character loader, the watchdog and the log, when things go wrong."""

import shutil
from types import SimpleNamespace

import pytest

from avatar.errors import MienError
from avatar.resources import CHARACTERS
from avatar.runtime import watchdog
from avatar.runtime.characters import CharacterLoader
from avatar.runtime.logfile import logging_to
from programs import wait_for


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def test_a_character_whose_file_goes_or_breaks_stays_and_refuses_no_other_change(tmp_path):
    mine = shutil.copy(CHARACTERS / "maxine.glb", "mine.glb")
    loader = CharacterLoader([mine])
    (loaded,) = loader.characters
    (tmp_path / mine).unlink()
    assert loader.request([mine])[0] is loaded
    (tmp_path / mine).write_text("broken")
    with pytest.raises(MienError, match=r"mine\.glb"):
        wait_for(lambda: loader.request([mine]))
    assert loader.request([mine])[0] is loaded

    assert loader.request(["gone.vrm"]) is None
    assert wait_for(lambda: loader.request([mine]))[0] is loaded


def test_the_watchdog_gives_a_run_time_to_end(monkeypatch):
    waits = []
    timer = SimpleNamespace(dump_traceback_later=lambda seconds, **_: waits.append(seconds))
    monkeypatch.setattr(watchdog, "faulthandler", timer)
    dog = watchdog.Watchdog()
    dog.check(2)
    dog.extend(2)
    assert waits == [2, 60]


def test_a_crash_is_in_the_log_with_its_place(tmp_path):
    with pytest.raises(KeyError), logging_to("a.log"):
        raise KeyError("oops")
    assert "failed: Traceback" in (tmp_path / "a.log").read_text()
