import sys
from contextlib import suppress

import pytest

from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.takes.jsonl import read_take
from avatar.takes.writer import TakeWriter
from readings import a_face, a_reading

SMILE = a_reading(a_face())


@pytest.fixture
def earlier(tmp_path):
    (tmp_path / "a.jsonl").write_text("earlier")
    return tmp_path / "a.jsonl"


def test_the_earlier_take_stays_until_the_new_one_is_closed(earlier):
    with OutputFile(earlier) as output:
        TakeWriter(output).write(SMILE)
        assert earlier.read_text() == "earlier"
        assert len(list(read_take(earlier.with_name("a.unfinished.jsonl")))) == 1
    assert list(earlier.parent.iterdir()) == [earlier]
    assert len(list(read_take(earlier))) == 1


def test_no_readings_replace_nothing_and_leave_nothing(earlier):
    for path in (earlier, earlier.with_name("b.csv")):
        with OutputFile(path) as output:
            TakeWriter(output)
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


def test_runs_that_fail_keep_the_earlier_take_and_each_of_their_own(earlier, caplog):
    for _ in range(2):
        with suppress(MienError), OutputFile(earlier) as output:
            TakeWriter(output).write(SMILE)
            raise MienError("the source broke off")
    assert earlier.read_text() == "earlier"
    assert len(list(earlier.parent.iterdir())) == 3
    assert "a.unfinished1.jsonl" in caplog.messages[1]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on a file's size")
def test_a_full_disk_leaves_whole_lines_and_the_earlier_take(earlier):
    import resource

    writer = TakeWriter(output := OutputFile(earlier))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, before[1]))
    try:
        writer.write(SMILE)
        writer.write(SMILE)
        with pytest.raises(MienError, match=r"a\.jsonl: cannot be written"):
            writer.write(SMILE)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    output.close()
    assert earlier.read_text() == "earlier"
    assert len(list(read_take(earlier.with_name("a.unfinished.jsonl")))) == 2
