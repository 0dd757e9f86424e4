"""The process that runs an example. It is forked from one that has loaded the libraries."""

import multiprocessing
import os
import sys
from contextlib import contextmanager
from multiprocessing import forkserver
from pathlib import Path

WEBCAM = "webcam.yuv"
_LOADED = [
    "avatar.mirror.command", "avatar.mirror.window", "avatar.video.encoder",
    "avatar.cameraman.command", "perception.tracking.mesh.tracker", "pytest", "pyvirtualcam",
    "skia", "stand_ins", __name__,
]  # fmt: skip


def start_server(monkeypatch, env):
    """The server keeps the environment that it starts in, and libraries read theirs on loading."""
    monkeypatch.setenv("PYTHONPATH", env["PYTHONPATH"].partition(os.pathsep)[2])
    forkserver.set_forkserver_preload(_LOADED)
    forkserver.ensure_running()


@contextmanager
def forked(job, argument, folder, env):
    """It runs in `folder`, where the files `out` and `err` get what it prints."""
    for name in ("out", "err"):
        (folder / name).write_bytes(b"")
    context = multiprocessing.get_context("forkserver")
    process = context.Process(target=_run, args=(job, argument, folder, env))
    process.start()
    try:
        yield process
    finally:
        process.kill()
        process.join()


def _run(job, argument, folder, env):
    os.chdir(folder)
    os.environ.update(env)
    for number, name in enumerate(("out", "err"), 1):
        os.dup2(os.open(name, os.O_WRONLY), number)
    job(argument)


def run_python(source):
    exec(source, {})


def run_mien(arguments):
    """With a stand-in camera and webcam, no voice to fetch, and no PTZ camera to measure."""
    from pyvirtualcam.camera import BACKENDS

    from avatar.cameraman import motors
    from avatar.cameraman.ptz import DEFAULT_CALIBRATION
    from avatar.cli.main import main
    from stand_ins import Bench

    Bench(os.environ["BENCH"]).install()
    BACKENDS.clear()
    BACKENDS["stand-in"] = _WebcamDriver
    motors._load_calibration = lambda _: DEFAULT_CALIBRATION
    sys.modules["piper"] = None
    sys.exit(main(arguments))


class _WebcamDriver:
    def __init__(self, **_):
        self.send = Path(WEBCAM).write_bytes

    def device(self):
        return WEBCAM

    def close(self):
        pass
