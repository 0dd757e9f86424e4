"""The installed `mien` program, started and stopped as a game's launcher does."""

import shutil
import sysconfig
from contextlib import contextmanager

import av
import numpy as np
import pytest

from programs import Receiver, lines_of, started, wait_for

PROGRAM = [shutil.which("mien", path=sysconfig.get_path("scripts"))]
SMILE, VIDEO, TAKE, LOG = "sourire é.jsonl", "vidéo Ł.mp4", "prise Ł.jsonl", "journal Ł.log"
on_screen = pytest.mark.xdist_group("screen")
"""Away from Linux all windows share one screen and one keyboard, so these tests take turns."""


class Run:
    def __init__(self, process, folder, receiver):
        self.process, self.folder, self.receiver = process, folder, receiver
        self.stop_file = folder / "arrêt Ł"

    def wait_for(self, condition):
        """Fails at once, with Mien's words, if it ends first."""
        result = wait_for(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.process.stderr.read()
        return result

    def goes_on(self, frames=8):
        sent = len(self.receiver.values("/mien/time"))
        self.wait_for(lambda: len(self.receiver.values("/mien/time")) >= sent + frames)

    def ends(self):
        """What it said."""
        said = self.process.communicate(timeout=60)[1]
        assert self.process.returncode == 0, said
        return said

    def stop(self):
        self.stop_file.touch()
        return self.ends()

    def assert_files_are_finished(self):
        """Each was closed, and reaches the last frame that was sent."""
        assert (self.folder / LOG).read_text(encoding="utf-8").count(" saved ") == 2
        last = self.receiver.values("/mien/time")[-1][0]
        assert lines_of(self.folder / TAKE)[-1]["time"] >= last - 0.01
        with av.open(self.folder / VIDEO) as video:
            assert max(frame.time for frame in video.decode(video=0)) > last - 0.5


@contextmanager
def mirror(folder, *arguments, program=PROGRAM, **env):
    env["MIEN_STOP_FILE"] = str(folder / "arrêt Ł")
    with Receiver() as receiver:
        words = "mirror", *arguments, "--osc", receiver.option
        with started(folder, *words, program=program, **env) as process:
            yield Run(process, folder, receiver)


@contextmanager
def recording(folder, *arguments, **env):
    """A run that is in the middle of a video and a take."""
    files = "--record", VIDEO, "--take", TAKE, "--log", LOG, "--size", "96x96"
    with mirror(folder, SMILE, "--headless", *files, *arguments, **env) as run:
        run.goes_on()
        yield run


def frames_of(path):
    with av.open(path) as video:
        return np.array([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])
