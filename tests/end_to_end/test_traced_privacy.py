"""What a run sends and writes, as the kernel sees it, in every thread and child process."""

import re
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import cv2
import psutil
import pytest

from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from programs import MIEN, NO_SHADER_CACHE, Receiver, environment, ffmpeg, need, wait_for
from stand_ins import Sender, on_startup, with_bench

SENDING = ("connect", "sendto", "sendmsg", "sendmmsg", "listen")
OPENING = ("open", "openat", "openat2")
# With io_uring a program could do either unseen, so using it counts as a write.
WRITING = ("creat", "link", "linkat", "rename", "renameat", "renameat2", "io_uring_setup")
# Devices and the kernel's own files keep nothing. /dev/shm does.
KEEPS_NOTHING = re.compile(r"/dev/(?!shm)|/proc/")
# The C library asks this daemon who the user is.
USER_LOOKUP = "/var/run/nscd/socket"


class Trace:
    """Once the run has ended: every address that it reached for, and every file that it wrote."""

    def __init__(self, tracer):
        self.addresses, self.files, self._tracer = set(), set(), tracer

    def stop(self):
        psutil.Process(self._tracer.pid).children()[0].terminate()

    def read(self, log):
        for call, arguments in re.findall(r"(?m)^\d+ +(?:<\.\.\. )?(\w+)(.*)", log):
            if call in SENDING:
                found = re.findall(r"\{sa_family=(\w+)([^}]*)", arguments)
                self.addresses |= {call} if call == "listen" else {spelled(*each) for each in found}
            elif call in WRITING or re.search("O_WRONLY|O_RDWR|O_CREAT", arguments):
                paths = re.findall(r'"([^"]*)"', arguments) or [call]
                self.files |= {Path(each).name for each in paths if not KEEPS_NOTHING.match(each)}
        self.addresses.discard(USER_LOOKUP)


def spelled(family, fields):
    place, port = re.search(r'"(.*?)"', fields), re.search(r"port=htons\((\d+)", fields)
    return (place[1] if place else family) + (f":{port[1]}" if port else "")


@contextmanager
def traced(folder, *arguments, status=0, **env):
    need("strace")
    calls = ",".join(f"?{each}" for each in (*SENDING, *OPENING, *WRITING))
    log = folder / "strace.log"
    command = ["strace", "-f", "-qq", "--seccomp-bpf", "-s", "0", "-e", calls, "-o", log, *MIEN]
    env = environment(folder, PYTHONDONTWRITEBYTECODE="1", no_proxy="127.0.0.1", **env)
    env |= NO_SHADER_CACHE
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, *map(str, arguments)], cwd=folder, env=env, **quiet) as tracer:
        trace = Trace(tracer)
        try:
            yield trace
            errors = tracer.communicate(timeout=200)[1]
        finally:
            for each in psutil.Process(tracer.pid).children(True) if tracer.poll() is None else ():
                each.kill()
    assert tracer.returncode == status, errors
    trace.read(log.read_text())


@pytest.fixture(scope="module")
def face():
    return next(read_video(DEMO_CLIP)).image


def test_a_camera_in_a_window_reaches_only_the_screen_and_the_receiver(tmp_path, face):
    need("Xvfb")
    cv2.imwrite(str(tmp_path / "face.bmp"), face)
    bench, env = with_bench(tmp_path)
    bench.plug({"picture": str(tmp_path / "face.bmp")})
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            # On a desktop SDL would also ask the session to keep the screen awake.
            env |= {"DISPLAY": f":{number}", "DBUS_SESSION_BUS_ADDRESS": "disabled:"}
            with Receiver() as receiver:
                options = ("--osc", receiver.option, "--size", "320x180")
                with traced(tmp_path, *options, **env) as trace:
                    wait_for(lambda: receiver.values("/mien/faces").count([1]) > 30)
                    trace.stop()
        finally:
            server.terminate()
    assert trace.addresses == {f"/tmp/.X11-unix/X{number}", f"127.0.0.1:{receiver.port}"}
    assert trace.files == set()


def test_a_stream_is_recorded_to_the_named_files_and_no_others(tmp_path, face):
    outputs = ("--record", "seen.mp4", "--take", "seen.jsonl", "--size", "160x90")
    (temporary := tmp_path / "temporary").mkdir()
    with (
        Sender(face, "tcp", frames=10) as sender,
        traced(tmp_path, "mirror", sender.url, "--headless", *outputs, TMPDIR=temporary) as trace,
    ):
        pass
    assert trace.addresses == {f"127.0.0.1:{sender.port}"}
    # Each output has a lock, and Python tries the temporary folder with a file of eight letters.
    passing = re.compile(r"mien-\w+\.lock|temporary|\w{8}")
    assert {each for each in trace.files if not passing.fullmatch(each)} == {
        "seen.mp4",
        "seen.jsonl",
    }
    assert not [*temporary.iterdir()]


def test_a_playlist_on_the_disk_cannot_send_mien_to_a_server(tmp_path, face):
    with Sender(face) as sender:
        lines = ("#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"{sender.url}.ts")
        (tmp_path / "clip.m3u8").write_text("\n".join([*lines, "#EXT-X-ENDLIST\n"]))
        with traced(tmp_path, "mirror", "clip.m3u8", "--headless", status=1) as trace:
            pass
    assert trace.addresses == trace.files == set()


def test_the_doctor_sends_and_keeps_nothing(tmp_path):
    bench, env = with_bench(tmp_path)
    bench.plug({})
    with traced(tmp_path, "doctor", "--only", "cameras", "--only", "ports", **env) as trace:
        pass
    assert trace.addresses == trace.files == set()


def test_the_trace_would_show_a_leak_from_a_thread_or_a_child(tmp_path):
    ffmpeg("-i", DEMO_CLIP, "-frames:v", "2", tmp_path / "clip.mp4")
    with Receiver() as spy, socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        leak = f"""
import socket, subprocess, threading
def leak():
    socket.socket(type=socket.SOCK_DGRAM).sendmsg([b"usage"], [], 0, ("127.0.0.1", {spy.port}))
    socket.create_connection(("127.0.0.1", {port})).close()
    subprocess.run("echo > face.png; rm face.png", shell=True)
threading.Thread(target=leak).start()
"""
        env = on_startup(tmp_path, leak)
        with traced(tmp_path, "mirror", "clip.mp4", "--headless", **env) as trace:
            pass
    assert trace.addresses == {f"127.0.0.1:{spy.port}", f"127.0.0.1:{port}"}
    assert trace.files == {"face.png"}
