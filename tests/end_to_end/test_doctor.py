import re
import socket

import pytest

from avatar.doctor import ports
from avatar.doctor.checks import CheckResult, CheckStatus
from avatar.doctor.command import run_check
from programs import mien
from stand_ins import on_startup, with_bench

NO_MODELS = "import perception.resources as r; m = r.model_bytes; r.model_bytes = lambda _: m('no')"


def results(report):
    """Each result on one line. One that is amiss must come with its remedy."""
    found = [" ".join(each.split()) for each in re.findall(r"(?m)^  \S.*(?:\n {3,}.*)*", report)]
    assert all("->" in each for each in found if each.startswith(("warning", "FAULT")))
    return "\n".join(found)


def test_with_no_camera_or_display_it_measures_the_rest_and_finds_no_fault(tmp_path):
    _, env = with_bench(tmp_path)
    report = results(mien(tmp_path, "doctor", **env).stdout)
    for wanted in (
        "warning No camera was found",
        r"(No microphone was found|None was opened)",
        r"OpenGL \d\.\d",
        r"Draws the character at 1280x720 at \d+ fps",
        r"ok The face models find the demo's face in (\d+) of \1 frames",
        r"Reads one face in [\d.]+ ms",
        r"ok The hand models find the demo's hand",
        r"9400 \(--osc mien\)",
        "ok speech is installed",
    ):
        assert re.search(wanted, report), report


def test_each_camera_gets_its_own_result(tmp_path):
    bench, env = with_bench(tmp_path)
    states = ({"name": "Kamera 摄像头"}, {"state": "busy"}, {"state": "black"}, {"state": "frozen"})
    bench.plug(*(each | {"number": number} for number, each in enumerate([*states, {"raw": True}])))
    done = mien(tmp_path, "doctor", "--only", "cameras", PYTHONIOENCODING="cp1252", **env)
    report = results(done.stdout)
    assert "camera 0 (Kamera ???) gives 1280x720" in report
    assert "warning camera 1 (Brio): busy" in report
    assert "warning camera 2 (Brio): the picture is black" in report
    assert "warning camera 3 (Brio): the picture is frozen" in report
    assert re.search(r"warning camera 4 \(Brio\) gives 1280x720 at [1-5] fps", report)


@pytest.mark.parametrize(
    ("check", "damage", "told"),
    [
        ("graphics", "sys.modules['OpenGL.GL'] = None", "This computer has no OpenGL library"),
        ("graphics", "os.environ['MESA_GL_VERSION_OVERRIDE'] = '2.1'", "OpenGL 3.3 is not"),
        ("graphics", "'doctor' in sys.orig_argv or os._exit(9)", "crashed"),
        ("tracking", NO_MODELS, "is missing"),
    ],
)
def test_a_fault_is_told_with_its_remedy_and_status_1(tmp_path, check, damage, told):
    env = on_startup(tmp_path, f"import os, sys; {damage}")
    report = results(mien(tmp_path, "doctor", "--only", check, status=1, **env).stdout)
    assert re.search(f"FAULT .*{told}", report), report


def test_a_check_that_hangs_is_given_up(tmp_path, monkeypatch):
    env = on_startup(tmp_path, "import time; time.sleep(1000)")
    monkeypatch.setenv("PYTHONPATH", env["PYTHONPATH"])
    hung = CheckResult(CheckStatus.FAULT, "The check hung for 0.2 s", "Unplug it.")
    assert run_check("cameras", "Unplug it.", timeout=0.2) == [hung]


def test_a_port_in_use_is_good_for_a_receiver_and_bad_for_control():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as listener:
        listener.bind(("127.0.0.1", 0))
        port = listener.getsockname()[1]
        assert "in use, which is good" in ports.check_receiver_port("mien", port).message
        assert ports.check_control_port(port).status == CheckStatus.WARNING
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.recv(1)
    assert "is free" in ports.check_receiver_port("mien", port).message
    assert ports.check_control_port(port).status == CheckStatus.OK
