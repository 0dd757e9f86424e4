import sys

import pytest

from avatar.takes.jsonl import encode_line
from desktop import open_desktop
from readings import ENTER, JOY, a_face, a_reading

collect_ignore = [] if sys.platform == "win32" else ["test_windows.py"]


@pytest.fixture
def folder(tmp_path):
    """It holds `sourire é.jsonl`, ten minutes of one smile, for runs that a test ends."""
    (made := tmp_path / "Zoë's Łódź").mkdir()
    face = a_face()
    readings = (a_reading(face, time=n / 5, events=[] if n else [ENTER, JOY]) for n in range(3000))
    (made / "sourire é.jsonl").write_bytes(b"".join(map(encode_line, readings)))
    return made


@pytest.fixture
def display(tmp_path):
    """What Mien's environment needs to open a window. Only Linux has a virtual screen for it."""
    if sys.platform == "linux":
        for desktop in open_desktop(tmp_path):
            yield {"DISPLAY": desktop.name}
    else:
        yield {}
