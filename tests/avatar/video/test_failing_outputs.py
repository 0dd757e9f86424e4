import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest

from avatar import concurrency
from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.video.encoder import VideoEncoder
from avatar.video.recorder import Recorder
from avatar.video.settings import EncoderSettings
from programs import decoded, environment, frame_times

resource = pytest.importorskip("resource")
NOISE = np.random.default_rng(0).integers(0, 255, (50, 32, 32, 4), np.uint8)


@contextmanager
def room_for(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def faults_of_recording(path):
    path.unlink(missing_ok=True)
    recorder, faults = Recorder(output := OutputFile(path), (32, 32)), []
    for n in range(len(NOISE) + 2):
        try:
            recorder.write(NOISE[n], n / 30) if n < len(NOISE) else recorder.close()
        except MienError as error:
            faults.append(str(error))
    output.close()
    return faults


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".webm"])
@pytest.mark.parametrize(("part", "short_by"), [(0.5, 0), (0.8, 0), (1, 900), (1, 10)])
def test_a_full_disk_is_told_once_and_leaves_a_file_that_plays(tmp_path, suffix, part, short_by):
    path = tmp_path / f"a{suffix}"
    assert not faults_of_recording(path)
    with room_for(round(path.stat().st_size * part) - short_by):
        faults = faults_of_recording(path)
    assert faults == [f"{path}: cannot be written: file too large"]
    assert len(decoded(path, "-xerror", "-f", "rawvideo", "-pix_fmt", "gray")) >= 15 * 32 * 32


def test_an_encode_that_fills_the_disk_leaves_only_the_earlier_file(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_bytes(b"earlier")
    with (
        room_for(3000),
        pytest.raises(MienError, match="too large"),
        OutputFile(path) as output,
        VideoEncoder(output, EncoderSettings()) as coder,
    ):
        for n, picture in enumerate(NOISE):
            coder.write(picture[..., :3].copy(), n / 30)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"earlier"]


@pytest.mark.parametrize(
    "output", ["Recorder(file, (64, 64))", "VideoEncoder(file, EncoderSettings(), live=True)"]
)
def test_the_file_opens_after_a_kill(tmp_path, output):
    program = f"""
import itertools, os, pathlib, time, numpy
from avatar.video.encoder import VideoEncoder
from avatar.video.settings import EncoderSettings
from avatar.video.recorder import Recorder
from avatar.files import OutputFile
file = OutputFile(path := pathlib.Path("a.mp4"))
output = {output}
getattr(output, "__enter__", int)()
for n in itertools.count():
    output.write(numpy.random.randint(0, 255, (64, 64, 4), "u1"), n / 30)
    time.sleep(0.002)
    if path.exists() and path.stat().st_size > 100_000:
        os.kill(os.getpid(), 9)
"""
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment(tmp_path))
    assert done.returncode == -signal.SIGKILL
    assert len(frame_times(tmp_path / "a.mp4")) >= 10


def test_a_live_recording_waits_for_no_disk_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr(concurrency, "_HANG_TIMEOUT", 0.2)
    path = tmp_path / "a.mkv"
    os.mkfifo(path)
    # A pipe that nobody reads takes a little, and then blocks its writer for good.
    reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    recorder = Recorder(output := OutputFile(path), (640, 640), live=True)
    for n in range(40):
        recorder.write(np.random.default_rng(n).integers(0, 255, (640, 640, 4), np.uint8), n)
    with pytest.raises(MienError, match="gave up"):
        recorder.close()
    recorder.close()
    output.close()
    assert output.failed
    os.close(reader)
