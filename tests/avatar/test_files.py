from datetime import datetime

import pytest

from avatar.errors import MienError, UsageError
from avatar.files import plan_output

NOW = datetime(2031, 4, 5, 6, 7, 8)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def plan(name, **options):
    return plan_output(name, [".mp4"], now=NOW, **options)


def test_an_existing_output_needs_force():
    plan("a.mp4").write_text("old")
    with pytest.raises(MienError, match=r"a\.mp4: already exists; add --force"):
        plan("a.mp4")
    assert plan("a.mp4", force=True).read_text() == "old"


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_force_never_reaches_an_input_by_another_name(tmp_path, link):
    (tmp_path / "in.mp4").write_text("precious")
    getattr(tmp_path / "out.mp4", link)(tmp_path / "in.mp4")
    with pytest.raises(MienError, match="is also an input"):
        plan("out.mp4", force=True, inputs=["in.mp4"])


def test_a_pattern_gives_a_new_file_even_within_the_second():
    first = plan("%Y/%m%d-%H%M%S.mp4")
    first.touch()
    assert first.as_posix() == "2031/0405-060708.mp4"
    assert plan("%Y/%m%d-%H%M%S.mp4").name == "0405-060708-2.mp4"


@pytest.mark.parametrize("name", ["100%.mp4", "my%20clip.mp4", "LOUD.MP4"])
def test_other_names_stay_as_typed(name):
    assert plan(name).name == name


def test_a_missing_folder_and_an_unknown_format_are_named():
    with pytest.raises(MienError, match="there is no folder gone"):
        plan("gone/a.mp4")
    with pytest.raises(UsageError, match=r"must end in \.mp4"):
        plan("a.doc")
