import subprocess

import psutil
import pytest

from avatar.takes.jsonl import encode_line
from programs import Receiver, mien, need, started, wait_for
from readings import ENTER, JOY, a_face, a_reading

# For each profile: a line while the face smiles, and one of the rest pose at the exit.
LINES = {
    "mien": ('/mien/emotion iisf 3 1 "joy" 0.625000', "/mien/frame i 4"),
    "vmc": ('/VMC/Ext/Blend/Val sf "MouthSmileLeft" 0.750000', "/VMC/Ext/OK iiii 1 3 0 0"),
    "faceosc": ("/found i 1", "/found i 0"),
    "vrchat": (
        "/avatar/parameters/v2/MouthSmileLeft f 0.750000",
        "/avatar/parameters/LipTrackingActive F #F",
    ),
}


@pytest.fixture
def dumps(tmp_path):
    """For each profile, the port of a running oscdump and the file that it writes."""
    need("oscdump")
    found, running = {}, []
    try:
        for profile in LINES:
            with Receiver() as spare:
                found[profile] = spare.port, tmp_path / f"{profile}.txt"
            with found[profile][1].open("w") as out:
                command = ["oscdump", "-L", str(spare.port)]
                running.append(psutil.Popen(command, stdout=out, stderr=subprocess.STDOUT))
            wait_for(running[-1].net_connections)
        yield found
    finally:
        for dump in running:
            dump.kill()
            dump.wait()


def test_liblo_receives_every_profile_at_once_from_a_mien_that_loads_no_opengl(tmp_path, dumps):
    take = (a_reading(a_face(), time=n / 10, events=[] if n else [ENTER, JOY]) for n in range(3))
    (tmp_path / "a.jsonl").write_bytes(b"".join(map(encode_line, take)))
    options = [f"--osc={profile}@:{port}" for profile, (port, _) in dumps.items()]
    done = mien(tmp_path, "mirror", "a.jsonl", "--headless", *options, PYTHONPROFILEIMPORTTIME="1")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "avatar.osc.humanoid" in imported
    assert not imported & {"moderngl", "glcontext", "OpenGL", "pygame", "avatar.render.gl"}
    for profile, (smiling, resting) in LINES.items():
        path = dumps[profile][1]
        wait_for(lambda path=path, resting=resting: resting in path.read_text())
        lines = [line.partition(" ")[2].strip() for line in path.read_text().splitlines()]
        assert all(line.startswith("/") for line in lines if line)
        assert lines.index(smiling) < lines.index(resting)


def test_one_mien_passes_on_the_face_that_another_plays(tmp_path, long_take):
    with Receiver() as spare:
        port = spare.port
    with Receiver() as last:
        relay = ("mirror", "osc", "--headless", "--listen", port, "--osc", last.option)
        with started(tmp_path, *relay):
            wait_for(lambda: last.values("/mien/code"))
            with started(tmp_path, "mirror", long_take, "--headless", "--osc", f"mien@:{port}"):
                wait_for(lambda: last.values("/mien/enter"))
            wait_for(lambda: last.values("/mien/leave"))
    assert [0.75] in last.values("/mien/face/0/shape/mouthSmileLeft")
    assert last.values("/mien/emotion")[0][:3] == [3, 1, "joy"]
