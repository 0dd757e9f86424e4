import csv
from dataclasses import replace

import pytest

from avatar.behaviour.mimic import MimicBehaviour
from avatar.behaviour.mirror import MirrorBehaviour
from avatar.files import OutputFile
from avatar.render.overlays.emotions import paint_bars, paint_circle
from avatar.render.overlays.inset import paint_inset
from avatar.takes.jsonl import decode_line, encode_line
from avatar.takes.writer import TakeWriter
from perception import Event, EventKind, OwnExpression
from readings import a_face, a_reading

OWN = OwnExpression("clin_d_œil", 9)
FACE = replace(a_face(emotion=OWN), emotion_scores=a_face(emotion=OWN).emotion_scores | {OWN: 0.5})
SHOWN = replace(a_reading(FACE, events=[Event(EventKind.EMOTION, 3, 9, OWN)]), expressions=(OWN,))
EMPTY = replace(a_reading(), expressions=(OWN,))


def test_a_take_plays_it_back_and_refuses_a_formula_for_a_name():
    line = encode_line(SHOWN).decode()
    reading = decode_line(line).reading
    assert (reading.faces[0].emotion.code, reading.events) == (9, SHOWN.events)
    assert reading.faces[0].emotion_scores == FACE.emotion_scores
    with pytest.raises(ValueError, match="must be a letter"):
        decode_line(line.replace(OWN, "=1+1"))


def test_a_table_has_its_code_name_and_score(tmp_path):
    with OutputFile(tmp_path / "t.csv") as output:
        writer = TakeWriter(output)
        for reading in (EMPTY, SHOWN):
            writer.write(reading)
    with (tmp_path / "t.csv").open(encoding="utf-8") as file:
        rows = [(row["code"], row["emotion"], row[f"score_{OWN}"]) for row in csv.DictReader(file)]
    assert rows == [("0", "", ""), ("9", OWN, "0.5")]


def test_it_gets_a_bar_and_the_character_goes_on_copying():
    seven = paint_bars(a_face().emotion_scores, OWN, 1)
    assert len(paint_bars(FACE.emotion_scores, OWN, 1).pixels) > len(seven.pixels)
    paint_circle(FACE.emotion_scores, OWN, 1)
    paint_inset(None, decode_line(encode_line(SHOWN).decode()).reading, "Take", 1)
    assert MirrorBehaviour().update(SHOWN, 0).shapes["mouthSmileRight"] == pytest.approx(0.75)
    assert not MimicBehaviour().update(SHOWN, 0).emotions
