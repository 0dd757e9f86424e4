from pathlib import Path

import numpy as np
import pytest

from avatar.takes.jsonl import encode_line, read_take
from avatar.takes.pattern import channel_at, read_pattern
from readings import a_face, a_reading

RELEASED = Path(__file__).parents[2] / "released/takes"


def test_a_take_keeps_each_eyes_gaze(tmp_path):
    face = a_face(eyeLookInLeft=0.5, eyeLookInRight=0.7)
    (tmp_path / "a.jsonl").write_bytes(encode_line(a_reading(face)))
    (reading,) = read_take(tmp_path / "a.jsonl")
    assert np.allclose(reading.faces[0].eyes, [(-14, -2), (22, -2)])


@pytest.mark.parametrize("path", sorted(RELEASED.glob("*.jsonl")), ids=lambda path: path.name)
def test_both_eyes_of_an_older_take_follow_its_one_gaze(path):
    faces = [face for reading in read_take(path) for face in reading.faces]
    assert faces
    assert all(face.eyes == (face.gaze, face.gaze) for face in faces)


def test_the_pattern_moves_one_eye_with_one_shape():
    turn = [each for each in read_pattern() if channel_at(each.time) == "eyeLookInLeft"]
    assert turn[len(turn) // 2].faces[0].eyes == ((-30, 0), (0, 0))
