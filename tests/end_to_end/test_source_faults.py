"""Each fault of a live source, against the running program and as a receiver sees it."""

import sys
import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from programs import Receiver, lines_of, mien, started, wait_for
from stand_ins import Sender, with_bench

DIRECT = {"no_proxy": "127.0.0.1"}


@pytest.fixture(scope="module")
def face():
    return cv2.resize(next(read_video(DEMO_CLIP)).image, (320, 240), interpolation=cv2.INTER_AREA)


class Mirror:
    """A running Mien: what it logs, and whom its packets say that it sees."""

    def __init__(self, process, receiver):
        self.log, self._process, self._receiver = [], process, receiver
        self._listener = threading.Thread(target=lambda: self.log.extend(process.stderr))
        self._listener.start()

    def sees(self, faces, frames=3):
        """Wait until so many new frames in a row have so many faces."""
        self._receiver.datagrams.clear()

        def seen():
            assert self._process.poll() is None, self.log
            return self._receiver.values("/mien/faces")[-frames:] == [[faces]] * frames

        wait_for(seen)

    def says(self, words, times=1):
        wait_for(lambda: self.count(words) >= times)

    def count(self, words):
        return sum(words in line for line in self.log)

    def idles(self, cause):
        self.says(cause)
        self.sees(0, frames=5)

    def is_back(self):
        before = self.count("back after")
        self.sees(1)
        self.says("back after", before + 1)

    def stop(self):
        self._process.terminate()
        assert self._process.wait(60) == 0, self.log
        self._listener.join()
        assert not self.count("Traceback")


@contextmanager
def running(folder, *arguments, **env):
    with Receiver() as receiver:
        outputs = ("--headless", "--osc", receiver.option, "--take", "seen.jsonl")
        with started(folder, "mirror", *arguments, *outputs, **DIRECT, **env) as process:
            mirror = Mirror(process, receiver)
            yield mirror
            mirror.stop()
    assert (np.diff([line["time"] for line in lines_of(folder / "seen.jsonl")]) > 0).all()


@pytest.fixture
def camera(tmp_path, face):
    cv2.imwrite(str(tmp_path / "face.bmp"), face)
    return {"picture": str(tmp_path / "face.bmp")}


def test_a_camera_that_is_late_then_unplugged_and_renumbered(tmp_path, camera):
    bench, env = with_bench(tmp_path)
    with running(tmp_path, "camera", "--wait", **env) as mirror:
        mirror.idles("no camera was found")
        bench.plug(camera)
        mirror.is_back()
        # Another model takes its number and its name, and it too has a face before it.
        other = camera | {"model": 2}
        bench.plug(other)
        mirror.idles("unplugged")
        mirror.sees(0, frames=10)
        bench.plug(other, camera | {"number": 2})
        mirror.is_back()
    told = ("no camera was found", "unplugged", "back after", "camera 2 (Brio): 320x240")
    assert [mirror.count(words) for words in told] == [1, 1, 2, 1]


def test_a_camera_that_freezes_goes_black_and_hangs_for_ever(tmp_path, camera):
    bench, env = with_bench(tmp_path)
    bench.plug(camera)
    causes = {"frozen": "frozen", "black": "is black", "hanging": "no picture"}
    with running(tmp_path, "brio", **env) as mirror:
        mirror.sees(1)
        for state, cause in causes.items():
            bench.plug(camera | {"state": state})
            mirror.idles(cause)
            bench.plug(camera)
            mirror.is_back()
    assert [mirror.count(words) for words in (*causes.values(), "back after")] == [1, 1, 1, 3]


def test_a_stream_that_drops_and_then_goes_silent(tmp_path, face):
    with Sender(face) as sender, running(tmp_path, sender.url + "?key=hunter2") as mirror:
        mirror.sees(1)
        sender.down()
        mirror.idles("broke off")
        sender.up()
        mirror.is_back()
        sender.silent = True
        mirror.idles("no picture")
        sender.silent = False
        mirror.is_back()
    told = ("broke off", "no picture", "back after", "cannot open", "hunter2")
    assert [mirror.count(words) for words in told] == [1, 1, 2, 0, 0]


@pytest.mark.skipif(sys.platform != "linux", reason="it slows the exit through glibc")
def test_a_slow_exit_is_clean_while_a_dead_connection_is_still_being_read(tmp_path, face):
    slowly = (
        "import ctypes, runpy; c = ctypes.CDLL(None); c.__cxa_atexit(c.usleep, 500_000, None); "
        "runpy.run_module('avatar', run_name='__main__')"
    )
    program = [sys.executable, "-c", slowly]
    with Sender(face) as sender, running(tmp_path, sender.url, program=program) as mirror:
        mirror.sees(1)
        sender.silent = True
        mirror.idles("no picture")
    assert mirror.count("saved") == 1


def test_a_stream_that_is_late_changes_size_and_is_ended_by_its_sender(tmp_path, face):
    with Sender(face, "tcp") as sender:
        sender.down()
        with running(tmp_path, sender.url, "--wait") as mirror:
            mirror.idles("refused")
            sender.up()
            mirror.is_back()
            sender.picture = cv2.copyMakeBorder(face, 0, 120, 160, 0, cv2.BORDER_REPLICATE)
            wait_for(lambda: "[480,360]" in (tmp_path / "seen.jsonl").read_text())
            mirror.sees(1)
            sender.down()
            mirror.idles("ended the stream")
    last = next(line for line in reversed(lines_of(tmp_path / "seen.jsonl")) if line["faces"])
    assert last["size"] == [480, 360]
    assert last["faces"][0]["box"][0] > 160
    assert mirror.count("refused") == 1


def test_without_wait_a_clean_end_ends_the_run_and_an_absent_stream_is_an_error(tmp_path, face):
    with Sender(face, "tcp", frames=30) as sender:
        mien(tmp_path, "mirror", sender.url, "--headless", **DIRECT)
    assert sender.calls == 1
    refused = mien(tmp_path, "mirror", sender.url, "--headless", status=1, **DIRECT).stderr
    assert refused == f"mien: {sender.url}: cannot open the stream: connection refused\n"
