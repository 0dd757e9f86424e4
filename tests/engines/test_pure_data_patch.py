import subprocess
from dataclasses import replace

import numpy as np
import pytest

from avatar.takes.jsonl import encode_line
from engines.games import free_port
from hand_readings import RIGHT, WAVE, a_hand, with_hands
from programs import mien, need, started, wait_for
from readings import ENTER, JOY, a_face
from voice_readings import a_voice

# Objects 49 to 55, added to the example: its number boxes, and how loud it is in decibels.
PROBES = """
#X obj 0 0 print jaw;
#X obj 0 0 print yaw;
#X obj 0 0 env~ 4096;
#X obj 0 0 print loudness;
#X obj 0 0 print index;
#X obj 0 0 print level;
#X obj 0 0 print ou;
#X connect 4 0 49 0;
#X connect 6 0 50 0;
#X connect 12 0 51 0;
#X connect 51 0 52 0;
#X connect 30 0 53 0;
#X connect 34 0 54 0;
#X connect 38 0 55 0;
"""


def test_the_patch_sings_with_a_running_mien_and_stops_when_that_is_killed(tmp_path):
    need("pd")
    mien(tmp_path, "export", "puredata", ".")
    port, patch, console = free_port(), tmp_path / "mien-help.pd", tmp_path / "console"
    patch.write_text(patch.read_text().replace("mien 9400", f"mien {port}") + PROBES)
    faces = a_face(jawOpen=0.5), a_face(4, jawOpen=0.875)
    hand, events = replace(a_hand(RIGHT), curls=(0, 0.25, 0, 0, 0)), [ENTER, JOY, WAVE]
    take = (
        with_hands(hand, faces=faces, time=n / 10, events=[] if n else events) for n in range(600)
    )
    take = (replace(each, voice=a_voice(0.75, ou=0.375)) for each in take)
    (tmp_path / "take.jsonl").write_bytes(b"".join(map(encode_line, take)))

    def printed(name):
        lines = (line.partition(": ") for line in console.read_text().split("\n")[:-1])
        return [words for label, _, words in lines if label == name]

    def is_as_loud_as(decibels):
        return [float(each) for each in printed("loudness")[-1:]] == pytest.approx([decibels], 0.01)

    command = ["pd", "-nogui", "-nosound", "-nomidi", "-noprefs", "-nrt", "-stderr"]
    with console.open("w") as file:
        pd = subprocess.Popen([*command, "-send", "pd dsp 1", patch], stderr=file)
    try:
        wait_for(lambda: is_as_loud_as(0))
        with started(tmp_path, "mirror", "take.jsonl", "--faces", 2, "--osc", f"mien@:{port}"):
            wait_for(lambda: is_as_loud_as(100 + 20 * np.log10(0.5 * 0.3 / np.sqrt(2))))
        wait_for(lambda: is_as_loud_as(0))
    finally:
        pd.kill()
        pd.wait()
    assert (printed("enter"), printed("emotion")) == (["3"], ["3 1 joy 0.625"])
    assert (set(printed("jaw")), set(printed("yaw"))) == ({"0.5", "0"}, {"10"})
    assert (printed("gesture"), printed("wave")) == (["3 5 victory right"], ["3 left"])
    assert set(printed("index")) == {"0.25"}
    assert (set(printed("level")), set(printed("ou"))) == ({"0.75", "0"}, {"0.375", "0"})
    assert printed("ou")[-1] == "0"
    assert printed("error") == []
