"""Which files a name with date codes could have made."""

import os
from datetime import datetime

import pytest

from avatar.files import claim_output, matching_files


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("name", "own"), [("%A.mp4", "wedding.mp4"), ("%m%d.mp4", "1999.mp4")])
def test_rotation_never_takes_a_users_own_file_for_a_date(name, own, tmp_path):
    with claim_output(name, [".mp4"], now=datetime(2027, 1, 9)) as made:
        made.write_whole(b"video")
    (tmp_path / own).touch()
    assert matching_files(name) == [made.path]


def test_only_files_that_a_dated_name_could_make_are_found(tmp_path):
    name = str(tmp_path / "[a] %b" / "v-%F-%H.mp4")
    made = []
    for age, day in enumerate((9, 9, 3)):
        with claim_output(name, [".mp4"], now=datetime(2027, 1, day)) as output:
            output.write_whole(b"video")
        made.append(output.path)
        os.utime(made[-1], (age, age))
    for other in ("v-wedding-a-b-c.mp4", "v-2027-01-09-00 keep.mp4", "v-2027-01-09-00.mp4.bak"):
        (made[0].parent / other).touch()
    assert matching_files(name) == made
