"""A virtual X server, with or without a window manager, and Mien's window on it."""

import os
import re
import subprocess
from contextlib import ExitStack, contextmanager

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
            wait_for(lambda: run.poll() is not None or self._has_a_picture())
            assert run.poll() is None, run.stderr.read()
            self.window = wait_for(lambda: self.find("Mien"))
            wait_for(lambda: self.focused() == self.window)
            yield run

    def _has_a_picture(self):
        screen = self.screen()
        return screen[screen.shape[0] // 2, screen.shape[1] // 2].any()

    def find(self, title):
        """The visible window of that title, if there is one."""
        # A search by name cannot read the encoding that SDL gives a title.
        windows = self.xdotool("search", "--onlyvisible", "--class", ".").split()
        return next((w for w in windows if self.xdotool("getwindowname", w) == f"{title}\n"), None)

    def place(self, window):
        """A window's rows and columns on the screen."""
        command = ["xwininfo", "-display", self.name, "-id", window]
        said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        x, y, width, height = map(int, re.findall(r"(?:Absolute.*|Width|Height): +(-?\d+)", said))
        return np.s_[y : y + height, x : x + width]

    def focused(self):
        return self.xdotool("getwindowfocus", "-f").strip()

    def screen(self):
        return np.asarray(ImageGrab.grab(xdisplay=self.name)).astype(np.int16)

    def snapshot(self):
        def saved():
            path = next(self.folder.glob("mien-*[0-9].png"), None)
            return path if path and path.read_bytes().endswith(b"IEND\xaeB`\x82") else None

        self.xdotool("key", "s")
        path = wait_for(saved)
        picture = cv2.imread(str(path))
        path.unlink()
        return picture


def open_desktop(tmp_path, screen="960x600", *, managed=True):
    need("Xvfb", "xdotool", "xwininfo", "openbox")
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
    with ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.terminate)
        made = Desktop(server, f":{server.stdout.readline().strip()}", tmp_path)
        if managed:
            env = environment(tmp_path, DISPLAY=made.name)
            stack.callback(stack.enter_context(subprocess.Popen(["openbox"], env=env)).kill)
            wait_for(lambda: made.xdotool("get_num_desktops"))
        yield made
