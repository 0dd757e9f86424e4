import pytest

from avatar.takes.jsonl import encode_line
from desktop import open_desktop
from readings import ENTER, JOY, a_face, a_reading


@pytest.fixture
def desktop(tmp_path):
    yield from open_desktop(tmp_path)


@pytest.fixture
def smile(data):
    return data / "video" / "pyfeat_neutral_to_smile.mp4"


@pytest.fixture
def long_take(tmp_path):
    """Two minutes of one smile, for runs that a test ends."""
    path, face = tmp_path / "long.jsonl", a_face()
    readings = (a_reading(face, time=n / 30, events=[] if n else [ENTER, JOY]) for n in range(3600))
    path.write_bytes(b"".join(map(encode_line, readings)))
    return path
