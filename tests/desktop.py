"""A virtual X server with a window manager, and Mien's window on it."""

import os
import subprocess
from contextlib import contextmanager

import cv2
import numpy as np
from PIL import ImageGrab

from programs import environment, need, started, wait_for


class Desktop:
    def __init__(self, server, name, folder):
        self.server, self.name, self.folder = server, name, folder
        self.window = None

    def xdotool(self, *arguments):
        env = os.environ | {"DISPLAY": self.name}
        command = ["xdotool", *map(str, arguments)]
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60).stdout

    @contextmanager
    def mirror(self, *arguments, size="640x360", **settings):
        with started(
            self.folder, "mirror", *arguments, "--size", size, DISPLAY=self.name, **settings
        ) as run:
            # SDL replaces its first window while it sets OpenGL up, so wait for a picture.
            wait_for(lambda: run.poll() is not None or self.screen()[300, 480].any())
            assert run.poll() is None, run.stderr.read()
            self.window = wait_for(lambda: self.xdotool("getactivewindow").strip())
            assert self.xdotool("getwindowname", self.window) == "Mien\n"
            yield run

    def screen(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.name)).astype(int)

    def snapshot(self):
        def saved():
            path = next(self.folder.glob("mien-*[0-9].png"), None)
            return path if path and path.read_bytes().endswith(b"IEND\xaeB`\x82") else None

        self.xdotool("key", "s")
        path = wait_for(saved)
        picture = cv2.imread(str(path))
        path.unlink()
        return picture


def open_desktop(tmp_path, screen="960x600"):
    need("Xvfb", "xdotool", "openbox")
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-screen",
        "0",
        f"{screen}x24",
        "-nolisten",
        "tcp",
        "-noreset",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        made = Desktop(server, f":{server.stdout.readline().strip()}", tmp_path)
        with subprocess.Popen(["openbox"], env=environment(tmp_path, DISPLAY=made.name)) as manager:
            try:
                wait_for(lambda: made.xdotool("get_num_desktops"))
                yield made
            finally:
                manager.kill()
                server.terminate()
