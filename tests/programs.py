"""Running Mien, and the independent programs that check it."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from pythonosc.osc_bundle import OscBundle

ROOT = Path(__file__).parents[1]
MIEN = [sys.executable, "-m", "avatar"]
NO_SHADER_CACHE = {"MESA_SHADER_CACHE_DISABLE": "true"}


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")


def environment(folder, **extra):
    """No display, and a home in `folder`, so that a test touches nothing of the user's."""
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER", "XDG_DATA_HOME")
    kept = {name: value for name, value in os.environ.items() if name not in hidden}
    home = {"HOME": str(folder), "WIN_PD_OVERRIDE_LOCAL_APPDATA": str(folder)}
    # Compiling shaders is a third of a short run, but their cache must not be in `folder`.
    shaders = {} if "MESA_SHADER_CACHE_DIR" in kept else NO_SHADER_CACHE
    return kept | home | shaders | {"PYTHONPATH": str(ROOT)} | extra


@contextmanager
def started(folder, *arguments, program=MIEN, **env):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*program, *map(str, arguments)]
    with subprocess.Popen(command, cwd=folder, env=environment(folder, **env), **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def mien(folder, *arguments, status=0, **env):
    with started(folder, *arguments, **env) as process:
        out, err = process.communicate(timeout=200)
    assert process.returncode == status, err
    assert "Traceback" not in err
    return subprocess.CompletedProcess(arguments, status, out, err)


def wait_for(condition, patience=60):
    """Patience only ends a test that has already failed; it is no measure of speed."""
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


def ffmpeg(*arguments):
    need("ffmpeg")
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", *map(str, arguments)], check=True)


def decoded(path, *arguments, decoder=()):
    """The bytes that FFmpeg makes of a file, with each frame once."""
    need("ffmpeg")
    command = ["ffmpeg", "-v", "error", *decoder, "-i", path, "-fps_mode", "passthrough"]
    done = subprocess.run([*command, *arguments, "-"], capture_output=True, check=True)
    return np.frombuffer(done.stdout, np.uint8)


def frame_times(video):
    """When ffprobe says that each frame is shown."""
    need("ffprobe")
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_entries", "frame=pts_time", video]
    report = subprocess.run(command, capture_output=True, check=True).stdout
    return [float(frame["pts_time"]) for frame in json.loads(report)["frames"]]


def lines_of(take):
    return [json.loads(line) for line in Path(take).read_text(encoding="utf-8").splitlines()]


class Receiver:
    """A loopback UDP port, read by python-osc."""

    def __init__(self):
        self.datagrams = []
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]
        self.option = f"mien@127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._listen)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._socket.sendto(b"", self._socket.getsockname())
        self._thread.join()
        self._socket.close()

    def _listen(self):
        while datagram := self._socket.recv(65536):
            self.datagrams.append(datagram)

    def values(self, address):
        wanted = address.encode() + b"\0"
        bundles = [OscBundle(each) for each in list(self.datagrams) if wanted in each]
        return [each.params for bundle in bundles for each in bundle if each.address == address]
