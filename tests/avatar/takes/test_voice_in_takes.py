"""The voice in takes, tables, animations and the test pattern."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from avatar.cli.main import main
from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.rig.gltf.document import GltfDocument
from avatar.rig.gltf.schema import split_glb
from avatar.takes.jsonl import decode_line, encode_line, read_take
from avatar.takes.pattern import read_voice_pattern, viseme_at
from avatar.takes.writer import TakeWriter
from hand_readings import a_hand, with_hands
from osc_frames import packets
from perception.names import VISEMES
from perception.reading import Voice
from readings import a_face, a_reading
from voice_readings import a_speaker, a_voice, sound_alone

SPEECH = a_speaker(0.75, aa=0.5, pp=0.25)
COLUMNS = ["voice_level", *(f"viseme_{each}" for each in VISEMES), "speaking"]


def table_of(path, *readings, **options):
    with OutputFile(path) as output:
        writer = TakeWriter(output, **options)
        for reading in readings:
            writer.write(reading)
    return list(csv.reader(path.read_text().splitlines()))


def test_a_line_names_every_viseme_and_has_nothing_of_a_voice_that_is_not_there():
    line = json.loads(encode_line(replace(SPEECH, voice=Voice(np.float32(0.5), {"aa": 0.123456}))))
    assert line["voice"] == {"level": 0.5, "visemes": dict.fromkeys(VISEMES, 0) | {"aa": 0.1235}}
    assert line["faces"][0]["speaking"] == 0.75
    line = json.loads(encode_line(a_reading(a_face())))
    assert not {"voice", "speaking"} & {*line, *line["faces"][0]}


@pytest.mark.parametrize("reading", [SPEECH, sound_alone(oh=1), sound_alone(level=0)])
def test_a_voice_plays_back_as_it_was_written(reading):
    played = decode_line(encode_line(reading).decode()).reading
    assert packets("mien", played) == packets("mien", reading)
    assert played.has_picture == reading.has_picture


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ('"level":0.5', '"level":-20', r">= 0.0 - at `\$.voice.level"),
        ('"level":0.5,', "", r"missing required field `level` - at `\$.voice"),
        ('"aa":0.5', '"aa":50', r"<= 1.0 - at `\$.voice.visemes"),
        ('"aa"', '"A"', "'A' is not one of the visemes aa, ih, ou"),
        ('"speaking":0.75', '"speaking":true', r"faces\[0\].speaking"),
        ("[640,360]", "[0,0]", "is for sound alone"),
        ("[640,360]", "[0,360]", "is for sound alone"),
    ],
)
def test_a_bad_voice_is_named(tmp_path, old, new, told):
    (tmp_path / "a.jsonl").write_text(encode_line(SPEECH).decode().replace(old, new))
    with pytest.raises(MienError, match=rf"a\.jsonl: line 1: .*{told}"):
        next(read_take(tmp_path / "a.jsonl"))


def test_a_table_has_the_voice_last_and_a_row_for_sound_alone(tmp_path):
    seen = with_hands(a_hand(), faces=SPEECH.faces)
    plain = table_of(tmp_path / "a.csv", seen, landmarks=True)
    heard = replace(seen, voice=a_voice(aa=0.25)), sound_alone(ih=1), seen
    header, *rows = table_of(tmp_path / "b.csv", *heard, landmarks=True)
    assert (header, rows[0][: -len(COLUMNS)]) == ([*plain[0], *COLUMNS], plain[1])
    cells = [dict(zip(header, row, strict=True)) for row in rows]
    assert [[row[name] for name in ("code", *COLUMNS[:3], "speaking")] for row in cells] == [
        ["1", "0.5", "0.25", "0.0", "0.75"],
        ["0", "0.5", "0.0", "1.0", ""],
        ["1", "", "", "", ""],
    ]


def test_a_voice_that_comes_late_is_kept_if_it_was_foreseen_and_else_told_of(tmp_path, caplog):
    late = a_reading(), SPEECH, SPEECH
    assert [r[-1] for r in table_of(tmp_path / "a.csv", *late, voice=True)[1:3]] == ["", "0.75"]
    assert caplog.messages == []
    assert len({len(row) for row in table_of(tmp_path / "b.csv", *late)}) == 1
    assert len(caplog.messages) == 1


def test_a_take_of_sound_alone_makes_an_animation_that_talks_blinks_and_nods(tmp_path):
    speech = (sound_alone(n / 20, level=0.8, aa=n // 10 % 2) for n in range(80))
    (tmp_path / "a.jsonl").write_bytes(b"".join(map(encode_line, speech)))
    assert main(["analyze", str(tmp_path / "a.jsonl"), "-o", str(tmp_path / "a.glb")]) == 0
    gltf = json.loads(split_glb((tmp_path / "a.glb").read_bytes())[0])
    document, (animation,), keys = GltfDocument(tmp_path / "a.glb"), gltf["animations"], {}
    for channel in animation["channels"]:
        node, path = gltf["nodes"][channel["target"]["node"]], channel["target"]["path"]
        rows = document.floats(animation["samplers"][channel["sampler"]]["output"]).reshape(80, -1)
        keys[node["name"], path] = rows
        if (node["name"], path) == ("skin", "weights"):
            keys |= zip(gltf["meshes"][node["mesh"]]["extras"]["targetNames"], rows.T, strict=True)
    assert (keys["aa"][5::10] > 0.3).tolist() == [False, True] * 4
    assert keys["eyeBlinkLeft"].max() > 0.9
    assert np.ptp(keys["head", "rotation"][:, 0]) > 0.01


def test_the_voices_pattern_says_each_viseme_alone_under_its_own_name():
    peaks = {}
    for reading in read_voice_pattern():
        name = viseme_at(reading.time).removeprefix("viseme ")
        assert {each for each, weight in reading.voice.visemes.items() if weight} <= {name}
        if reading.voice.visemes[name] == 1:
            peaks[name] = reading.faces[0].blendshapes["jawOpen"]
    assert tuple(peaks) == VISEMES
    assert peaks["aa"] > peaks["ih"] > peaks["pp"] == 0
