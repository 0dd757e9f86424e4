"""The voice in the engines: what a game can read, and the mouths that it moves."""

import json
import sys

import pytest

from avatar.cli.main import parse_arguments
from engines.test_engine_launchers import events_until
from perception.names import VISEMES
from readings import a_face, a_reading
from voice_readings import a_speaker, sound_alone


def test_a_game_reads_the_voice_until_it_ends_or_mien_does(game, wire):
    def heard():
        voice = game.ask("voice")
        assert sorted(voice["visemes"]) == sorted(VISEMES)
        told = (voice[name] for name in ("present", "level", "speaker", "speaking"))
        return *told, {name: weight for name, weight in voice["visemes"].items() if weight}

    silence, speech = (False, 0, -1, 0, {}), a_speaker(0.75, level=0.625, oh=0.75, pp=0.25)
    assert heard() == silence
    for ending in ([a_reading(a_face())], []):
        game.frame(wire(speech))
        assert heard() == (True, 0.625, 3, 0.75, {"oh": 0.75, "pp": 0.25})
        game.frame([datagram for each in ending for datagram in wire(each)], 2)
        assert heard() == silence
    assert game.log == []


def test_with_no_camera_the_voice_opens_and_shuts_the_mouth_at_once(game, wire):
    seen = game.frame(wire(sound_alone(0.0, level=0.8, aa=1)), 0.1)
    assert seen["shapes"]["skin/jawOpen"] > 0.5
    assert (seen["face"]["id"], seen["events"]) == (-1, [["stream_started"]])
    assert game.frame(wire(sound_alone(0.1, pp=1)), 0.1)["shapes"]["skin/jawOpen"] < 0.05


def test_a_mesh_with_visemes_speaks_its_faces_share_however_it_spells_them(game, wire):
    meant = {"vrc.v_aa": "aa", "Face.M_F00_Fcl_MTH_I": "ih", "viseme_U": "ou", "え": "ee"}
    meant |= {"O": "oh", "viseme_PP": "pp", "Key 7": "ff", "brow_e": "", "blush": ""}
    game.ask("figure", "Head", ",".join(meant), "Key 7", "ff")
    visemes = {name: (n + 1) / 32 for n, name in enumerate(VISEMES[:7])}
    for reading, share in ((a_speaker(0.5, **visemes), 0.5), (a_speaker(0, **visemes), 0)):
        expected = {f"face/{name}": share * visemes.get(meant[name], 0) for name in meant}
        assert game.frame(wire(reading), 0.9)["shapes"] == pytest.approx(expected, abs=1e-5)
    assert game.frame(wire(sound_alone(oh=1)), 0.9)["shapes"]["face/O"] == pytest.approx(1)
    assert game.log == []


def test_a_mesh_with_both_kinds_opens_its_mouth_once(game, wire):
    game.ask("figure", "Head", "viseme_aa,jawOpen", "", "")
    seen = game.frame(wire(a_speaker(face=a_face(jawOpen=0.5), aa=1)), 0.9)["shapes"]
    assert seen == pytest.approx({"face/viseme_aa": 0, "face/jawOpen": 0.5})


@pytest.mark.parametrize(("name", "meant"), [("", True), ("USB mic", "USB mic")])
def test_the_launchers_ask_for_the_microphone_and_keep_the_source(
    godot, unity, tmp_path, name, meant
):
    godot.play()
    godot.ask("listen", name)
    launches = [[{"0": "1"}.get(w, w) for w in godot.ask("launch", "failed")["launches"][0]]]
    program = tmp_path / "mien"
    program.write_text(f"#!{sys.executable}\nimport json, sys\nsys.exit(json.dumps(sys.argv[1:]))")
    program.chmod(0o755)
    unity.play(autostart=1, program=program, arguments=["demo"], microphone=1, microphoneName=name)
    launches.append(json.loads(events_until(unity, "exited")[0][2]))
    for options in map(parse_arguments, launches):
        assert (options.source, options.microphone) == ("demo", meant)
