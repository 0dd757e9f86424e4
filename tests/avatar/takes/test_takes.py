import csv
import json
import threading
import time
from contextlib import closing
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.osc.frame import OscFrame
from avatar.osc.profiles import PROFILES, parse_destination
from avatar.sources.source import open_source
from avatar.takes.jsonl import decode_line, encode_line, read_take
from avatar.takes.writer import TakeWriter
from osc_frames import packets
from readings import ENTER, JOY, LEAVE, a_face, a_reading

SMILE = a_reading(a_face(), events=[ENTER, JOY])
ENCODERS = [parse_destination(each).encoder() for each in PROFILES]
LINE = encode_line(SMILE).decode()


def saved(path, *readings, source=None, **options):
    with OutputFile(path) as output:
        writer = TakeWriter(output, **options)
        for reading in readings:
            writer.write(reading, source)
    return path


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_a_line_has_the_public_names_and_no_landmarks():
    line = json.loads(LINE)
    (face,) = line["faces"]
    assert (line["v"], line["time"]) == (1, 0.5)
    assert line["events"][1] == {"kind": "emotion", "face": 3, "code": 1, "name": "joy"}
    assert face["head"] == {"yaw": 10, "pitch": -5, "roll": 2.5, "position": [0.125, 0, -0.5]}
    assert (face["emotion"], face["mouth"], len(face["blendshapes"])) == ("joy", "smile", 52)
    assert "landmarks" not in face


def test_a_take_plays_back_as_it_was_written(tmp_path):
    (played,) = read_take(saved(tmp_path / "a.jsonl", SMILE, landmarks=True))
    assert packets("mien", played) == packets("mien", SMILE)
    assert played.faces[0].landmarks == pytest.approx(SMILE.faces[0].landmarks, abs=0.006)


def test_a_reading_is_in_the_file_before_it_is_closed(tmp_path):
    with OutputFile(tmp_path / "a.jsonl") as output:
        TakeWriter(output).write(SMILE)
        assert output.path.read_text() == LINE


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_take_saved_on_windows_plays(tmp_path, encoding):
    (tmp_path / "a.jsonl").write_text(f"{LINE}\n{LINE}".strip(), encoding, newline="\r\n")
    assert len(list(read_take(tmp_path / "a.jsonl"))) == 2


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"v":1', '"v":2', "version 2"),
        ('"yaw":10.0', '"yaw":"ten"', r"faces\[0\].head.yaw"),
        ('"jawOpen"', '"jawopen"', "'jawopen' is not one of the 52"),
        ('"code":1', '"code":4', "no emotion event 4 called 'joy'"),
        (LINE[200:], "", "truncated"),
    ],
    ids=["version", "type", "shape", "event", "cut"],
)
def test_a_bad_line_is_named_after_the_good_ones_have_played(tmp_path, old, new, told):
    (tmp_path / "a.jsonl").write_text(LINE + LINE.replace(old, new))
    readings = read_take(tmp_path / "a.jsonl")
    assert next(readings).time == 0.5
    with pytest.raises(MienError, match=rf"a\.jsonl: line 2: .*{told}"):
        next(readings)


@given(st.data(), st.none() | st.integers() | st.floats() | st.text(max_size=3) | st.just([]))
def test_any_edit_is_refused_or_can_be_sent(data, value):
    line = node = json.loads(LINE)
    while isinstance(node, dict | list):
        parent = node
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        node = parent[key]
    parent[key] = value
    try:
        reading = decode_line(json.dumps(line)).reading
    except ValueError:
        return
    frame = OscFrame().advance(reading)
    assert all(len(each) % 4 == 0 for encode in ENCODERS for each in encode(frame))


def test_a_table_has_a_row_a_face_and_one_for_nobody(tmp_path):
    pair = a_reading(a_face(1, jawOpen=0.5), a_face(3), events=[JOY])
    path = saved(tmp_path / "a.csv", pair, a_reading(events=[LEAVE]), landmarks=True)
    assert [(r["face"], r["code"], r["jawOpen"], r["events"]) for r in rows_of(path)] == [
        ("1", "1", "0.5", ""),
        ("3", "1", "0.0", "emotion:joy"),
        ("", "0", "", "leave:3"),
    ]
    assert float(rows_of(path)[0]["z_477"]) == pytest.approx(a_face().landmarks[-1, 2], abs=0.006)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1.jpg", "./=1+1.jpg"),
        ("@me.jpg", "./@me.jpg"),
        ('a, "b"\né.jpg', 'a, "b"\né.jpg'),
        ("caf\udce9.jpg", "caf?.jpg"),
    ],
    ids=["formula", "at", "quotes", "not-unicode"],
)
def test_a_files_name_stays_text(tmp_path, name, cell):
    assert rows_of(saved(tmp_path / "a.csv", SMILE, source=name))[0]["source"] == cell


def test_a_take_loops_in_real_time_with_times_that_only_grow(tmp_path):
    path = saved(tmp_path / "a.jsonl", *(a_reading(a_face(n), time=9 + n / 50) for n in range(3)))
    source = open_source(str(path), threading.Event(), real_time=True, loop=True)
    with closing(source.items) as items:
        start = time.perf_counter()
        played = list(islice(items, 7))
    assert [each.faces[0].id for each in played] == [0, 1, 2, 0, 1, 2, 0]
    times = [each.time for each in played]
    assert times == sorted(set(times))
    assert times[:3] == pytest.approx([0, 0.02, 0.04])
    # A loaded computer can only make it later.
    assert time.perf_counter() - start > 0.9 * times[-1]
