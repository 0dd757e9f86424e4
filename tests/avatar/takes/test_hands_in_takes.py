import csv
import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.files import OutputFile
from avatar.osc.frame import OscFrame
from avatar.osc.profiles import parse_destination
from avatar.takes.jsonl import decode_line, encode_line
from avatar.takes.writer import TakeWriter
from hand_readings import RIGHT, UPRIGHT, VICTORY, WAVE, a_body, a_hand, with_hands
from osc_frames import packets
from readings import ENTER, a_reading

SIGNING = with_hands(
    a_hand(),
    a_hand(RIGHT, None),
    bodies=(a_body(),),
    events=[ENTER, VICTORY, WAVE._replace(face=None, side=RIGHT)],
)
LINE = encode_line(SIGNING).decode()
ENCODERS = [parse_destination(each).encoder() for each in ("mien", "vmc")]


def table(path, *readings, **options):
    with OutputFile(path) as output:
        writer = TakeWriter(output, **options)
        for reading in readings:
            writer.write(reading)
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_line_has_hands_only_if_they_were_looked_for():
    line = json.loads(LINE)
    assert line["hands"][1].items() >= {"side": "right", "face": None, "gesture": "victory"}.items()
    assert (len(line["hands"][0]["landmarks"]), line["bodies"][0]["lean"]) == (21, [10, 0, -5])
    assert [event.get("side") for event in line["events"]] == [None, "left", "right"]
    assert json.loads(encode_line(with_hands()))["hands"] == []
    assert json.loads(encode_line(a_reading())).keys() == {"v", "time", "size", "faces", "events"}


@pytest.mark.parametrize("reading", [SIGNING, with_hands()], ids=["signing", "no hand in view"])
def test_a_take_replays_to_the_same_packets(reading):
    played = decode_line(encode_line(reading).decode()).reading
    assert played.events == reading.events
    assert packets("mien", played) == packets("mien", reading)
    assert packets("vmc", played) == packets("vmc", reading)


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"side":"left","face"', '"side":"up","face"', r"hands\[0\].side"),
        ('"curls":[0.5,', '"curls":[', r"length 5.*hands\[0\].curls"),
        ("0.0,1.0],", "0.0,0.0],", r"not a quaternion of length 1.*hands\[0\]"),
        ("[[0.0,2.5,5.0],", "[", r"hands\[0\].landmarks"),
        ('"elbows":{"left"', '"elbows":{"right"', r"bodies\[0\].elbows"),
        ('"code":5', '"code":2', "no gesture event 2 called 'victory'"),
        ('"wave","side":"right"', '"wave"', "needs a side"),
        ('"enter","face":3', '"enter","face":null', "needs a face"),
    ],
    ids=["side", "curls", "rotation", "landmarks", "elbows", "gesture", "wave", "enter"],
)
def test_a_bad_value_is_named(old, new, told):
    with pytest.raises(ValueError, match=told):
        decode_line(LINE.replace(old, new, 1))


@given(st.data(), st.none() | st.floats(-1000, 1000) | st.sampled_from([0, 3, "left", []]))
def test_any_edit_of_a_hand_is_refused_or_can_be_sent(data, value):
    line = json.loads(LINE)
    node = line[data.draw(st.sampled_from(["hands", "bodies", "events"]))]
    while isinstance(node, dict | list):
        parent = node
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        node = parent[key]
    parent[key] = value
    try:
        reading = decode_line(json.dumps(line)).reading
    except ValueError:
        return
    for seconds in (0, 1):
        frame = OscFrame().advance(replace(reading, time=seconds))
        assert all(len(each) % 4 == 0 for encode in ENCODERS for each in encode(frame))


def test_a_tables_hand_columns_come_last_and_an_ownerless_hand_has_a_row(tmp_path):
    (plain,) = table(tmp_path / "plain.csv", a_reading(UPRIGHT), landmarks=True)
    empty, owner, stranger = table(tmp_path / "a.csv", with_hands(), SIGNING, landmarks=True)
    assert list(empty.items())[: len(plain)] == list(plain.items())
    assert set(list(empty.values())[len(plain) :]) == {""}
    wanted = {
        "events": "enter:3 gesture:left:victory",
        "left_gesture": "victory",
        "left_curl_little": "0.75",
        "left_wrist_x": "0.1875",
        "left_rotation_w": "1.0",
        "left_z_20": "155.0",
        "right_gesture": "",
        "right_elbow_x": "-0.25",
        "lean_roll": "-5.0",
    }
    assert owner.items() >= wanted.items()
    wanted = {"face": "", "events": "wave:right", "right_wrist_x": "-0.1875", "lean_yaw": ""}
    assert stranger.items() >= wanted.items()


def test_a_table_that_begins_without_hands_has_their_columns_if_asked(tmp_path, caplog):
    rows = table(tmp_path / "a.csv", a_reading(), SIGNING, hands=True)
    assert [row["left_gesture"] for row in rows] == ["", "victory", ""]
    assert not caplog.records
    assert len(table(tmp_path / "b.csv", a_reading(), SIGNING, SIGNING)) == 3
    assert caplog.text.count("add --hands") == 1
