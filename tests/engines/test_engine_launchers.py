"""Starting and stopping Mien with the game."""

import json
import socket
import sys
import sysconfig
from pathlib import Path

import psutil
import pytest

from avatar.cli.main import parse_arguments
from avatar.takes.jsonl import encode_line
from programs import lines_of, wait_for
from readings import ENTER, JOY, a_face, a_reading

INSTALLED = str(Path(sysconfig.get_path("scripts")) / "mien")


@pytest.fixture
def take(tmp_path):
    path, face = tmp_path / 'Walter\'s "first" $take é.jsonl', a_face()
    readings = (a_reading(face, time=n / 30, events=[] if n else [ENTER, JOY]) for n in range(3600))
    path.write_bytes(b"".join(map(encode_line, readings)))
    return path


def events_until(unity, name):
    events = []

    def happened():
        events.extend(unity.frame(seconds=0.1)["events"])
        return any(event[0] == name for event in events)

    wait_for(happened)
    return events


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_godot_asks_for_a_command_that_mien_knows_and_then_for_the_demo(godot):
    godot.play()
    first, second = godot.ask("launch", "waited"), godot.ask("launch", "failed")
    assert first["program"] == "mien"  # The exported path is not in the browser's file system.
    # In a browser the game's process id is 0.
    camera, demo = (
        parse_arguments([{"0": "1"}.get(word, word) for word in each["launches"][0]])
        for each in (first, second)
    )
    assert (camera.source, camera.parent, camera.hands) == (None, 1, True)
    assert camera.osc == ["mien@127.0.0.1:9400,figure=walter"]
    assert (camera.window_mode, camera.mirrored) == ("headless", True)
    assert (demo.source, demo.loop) == ("demo", True)
    assert godot.ask("launch", "failed")["launches"] == []


def test_godot_starts_no_second_mien(godot, wire):
    godot.play()
    godot.frame(wire(a_reading()))
    assert godot.ask("launch", "waited")["launches"] == []


def test_godot_asks_mien_to_stop_and_clears_up_after_the_launcher_has_gone(godot):
    godot.play()
    godot.log.clear()
    stopped = godot.ask("free_launcher", 0)
    assert (stopped["before"], stopped["after"], stopped["variable"]) == (False, True, False)
    wait_for(lambda: not godot.ask("has_stop_file")["exists"])
    assert godot.log == []


def test_unity_starts_no_second_mien(unity, wire):
    unity.play(autostart=1, program="no such program")
    for _ in range(3):
        unity.frame(wire(a_reading()), 0.4)
    assert unity.log == []
    unity.frame(seconds=2)
    assert "set the launcher's Program" in unity.log[0]


@pytest.mark.parametrize("crash", [False, True])
def test_mien_drives_unity_and_ends_cleanly_with_it(unity, take, tmp_path, crash):
    saved, log = tmp_path / "a copy.jsonl", tmp_path / "a.log"
    unity.play(autostart=1, arguments=[take, "--take", saved, "--log", log], patience=999)
    assert ["face_entered", 3] in events_until(unity, "emotion_changed")
    wait_for(lambda: unity.frame(seconds=0.1)["shapes"]["skin/mouthSmileLeft"] > 0.7)
    (child,) = psutil.Process(unity.process.pid).children()
    assert INSTALLED in child.cmdline()
    if crash:
        unity.process.kill()
        unity.close()
        unity.restart()
    else:
        unity.ask("stop")
    wait_for(lambda: has_ended(child))
    assert 0 < len(lines_of(saved)) < 3600
    assert "stopped" in log.read_text()


def test_unity_kills_a_mien_that_does_not_end_when_asked(unity, tmp_path):
    program, told = tmp_path / "mien", tmp_path / "told"
    program.write_text(f'#!/bin/sh\necho "$MIEN_STOP_FILE" >"{told}"\nexec sleep 999')
    program.chmod(0o755)
    unity.play(autostart=1, program=program, patience=0.1)
    unity.frame(seconds=2)
    stop_file = Path(wait_for(lambda: told.exists() and told.read_text().strip()))
    (child,) = psutil.Process(unity.process.pid).children()
    unity.ask("stop")
    wait_for(lambda: has_ended(child) and not stop_file.exists())


def test_unity_passes_awkward_arguments_whole_and_tells_why_mien_failed(unity, tmp_path):
    program = tmp_path / "my programs" / "mien"
    program.parent.mkdir()
    program.write_text(
        f"#!{sys.executable}\nimport json, sys\nsys.exit(json.dumps(sys.argv[7:]))\n"
    )
    program.chmod(0o755)
    awkward = ["demo", "a b", "", "it's", '"quoted"', "C:\\a b\\", "\\\\host", "$HOME `x` #;*", "é"]
    unity.play(autostart=1, program=program, arguments=awkward)
    ((_, status, cause),) = events_until(unity, "exited")
    assert (status, json.loads(cause)) == (1, ["--hands", *awkward])
    assert unity.log == [cause]


def test_unitys_sample_plays_the_demo_when_there_is_no_camera(unity, tmp_path):
    # The developer's own camera must not be opened.
    program = tmp_path / "mien"
    refusal = 'echo "mien: no camera was found" >&2; exit 1'
    program.write_text(f'#!/bin/sh\ncase "$*" in *demo*) exec "{INSTALLED}" "$@";; esac\n{refusal}')
    program.chmod(0o755)
    unity.play(autostart=1, program=program)
    assert events_until(unity, "face_entered")[0] == ["exited", 1, "mien: no camera was found"]
    assert "no camera was found\nThis is Mien's demo clip" in unity.frame()["caption"]
    (child,) = psutil.Process(unity.process.pid).children()
    unity.ask("stop")
    wait_for(lambda: has_ended(child))


def test_unity_reports_a_port_in_use_and_sends_no_face_to_it(unity):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as other:
        other.bind(("127.0.0.1", 0))
        unity.play(autostart=1, port=other.getsockname()[1])
        unity.frame(seconds=2)
    assert [line.split(":")[1] for line in unity.log] == [f" cannot open UDP port {unity.port}"]
    assert psutil.Process(unity.process.pid).children() == []
