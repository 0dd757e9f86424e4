"""The panel in a real window, worked with the pointer and the keyboard."""

import json
import re
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

import cv2
import pytest

from desktop import open_desktop
from faces import demo, placed
from programs import Receiver, frame_times, wait_for

SPY = [sys.executable, Path(__file__).with_name("panel_spy.py")]


class Operator:
    def __init__(self, desktop):
        self._desktop = desktop

    def _state(self):
        path = self._desktop.folder / "panel.json"
        return json.loads(wait_for(lambda: path.exists() and path.read_text()))

    def _send(self, *arguments):
        """Dear ImGui takes one change of a button a frame."""
        self._desktop.xdotool(*arguments)
        self.settle()

    def settle(self):
        """Three frames, in which an editor that has opened also scrolls into view."""
        frames = self._state()["frames"]
        wait_for(lambda: self._state()["frames"] > frames + 2)

    def place(self, label):
        return wait_for(lambda: self._state()["places"].get(label))

    def scroll_down(self):
        self._send("click", 5)

    def click(self, label, across=0.3, last=False):
        left, top, right, bottom = self.place(label)
        x, y = round(left + across * (right - left)), round((top + bottom) / 2)
        self._send("mousemove", "--window", self._desktop.window, x, y)
        (self._desktop.xdotool if last else self._send)("click", 1)

    def press(self, key):
        self._send("key", key)

    def choose(self, label, name):
        self.click(label)
        self.click(name)

    def type(self, label, text):
        self.click(label)
        # As a quick hand selects all: Ctrl comes up as A goes down.
        self._send("keydown", "ctrl")
        self._send("keydown", "--delay", 0, "a", "keyup", "--delay", 0, "ctrl", "a")
        self._send("type", "--delay", 0, text)
        self._send("key", "End")

    def reads(self, pattern):
        return wait_for(lambda: re.search(pattern, "\n".join(self._state()["said"])))


@contextmanager
def operating(desktop, *arguments):
    with desktop.mirror(*arguments, size="640x560", program=SPY) as run:
        desktop.xdotool("key", "p")
        yield Operator(desktop)
        desktop.xdotool("key", "alt+F4")
        assert run.wait(60) == 0, run.stderr.read()


def test_changes_take_effect_and_are_saved_with_the_files_comments(desktop, long_take):
    scene = desktop.folder / "hall.toml"
    scene.write_text('# The east hall\nbackground = "navy"  # as the wall\n')
    with Receiver() as receiver, operating(desktop, long_take, "--scene", scene) as operator:
        operator.choose("Character", "maxine")
        operator.choose("Behaviour", "mimic")
        operator.click("Exaggeration", 0.5)
        operator.click("Face")
        operator.choose("Classifier", "tan")
        operator.click("Smoothing", 0.4)
        operator.click("Outputs")
        # The q in it must not quit.
        operator.type("##Add", "qq")
        operator.click("Add")
        operator.reads("unknown profile")
        operator.type("##Add", receiver.option)
        operator.click("Add")
        operator.reads(r"[1-9]\d* packets a second")
        operator.click("Record")
        operator.click("Shapes")
        operator.click("eyeBlinkLeft")
        operator.place("Left")
        operator.settle()
        operator.click("Left")
        operator.click("Gain", 0.99)
        operator.scroll_down()
        wait_for(lambda: receiver.values("/mien/code")[-1:] == [[1]])
        operator.click("Save scene")
        operator.reads("Saved")
        operator.click("Outputs")
        operator.click("Stop recording")
        operator.scroll_down()
        operator.click("Remove##0")
        wait_for(lambda: receiver.values("/mien/code")[-1:] == [[0]])
    saved = tomllib.loads(scene.read_text())
    assert scene.read_text().startswith('# The east hall\nbackground = "navy"  # as the wall\n')
    assert (saved["character"], saved["behaviour"]) == ("maxine", "mimic")
    # Neither the wheel nor a click in the panel has reached the character.
    assert "framing" not in saved
    assert min(saved["exaggeration"], saved["tracking"]["smoothing"]) > 1.4
    assert (saved["tracking"]["classifier"], saved["gains"]) == ("tan", {"eyeBlinkLeft": 4})
    assert saved["outputs"] == {"size": [640, 560], "osc": [receiver.option]}
    (recording,) = desktop.folder.glob("mien-*.mp4")
    assert len(frame_times(recording)) > 3


def test_it_warns_of_a_dark_picture_and_a_small_face_and_changes_the_source(desktop):
    cv2.imwrite(desktop.folder / "far.png", placed(demo("rest"), 150, (320, 180), (640, 360)) // 5)
    with operating(desktop, "far.png") as operator:
        operator.reads(r"only \d+ pixels wide(.|\n)*too dark")
        operator.reads(r"Reading [1-9]\d* fps, drawing [1-9]\d* fps\nDelay: \d+ ms")
        operator.choose("Rotation", "90 degrees")
        operator.reads("Pictures are 360 by 640")
        operator.type("##Use", "livelnk")
        operator.click("Use")
        operator.reads("try 'livelink'")
        operator.choose("Source", "pattern")
        operator.reads("Pictures are 1280 by 720")


def test_other_buttons_wheels_and_odd_keys_do_nothing(desktop, long_take):
    with operating(desktop, long_take) as operator:
        operator.click("Behaviour")
        for button in range(4, 11):
            desktop.xdotool("click", button)
        odd = "XF86Back XF86AudioPlay Menu Pause F24 KP_Begin dead_acute Cyrillic_zhe U1F600"
        desktop.xdotool("key", *odd.split())
        operator.click("mimic")
        operator.click("Save scene")
        operator.reads("Saved")
        # The new file is now the running one.
        scene = desktop.folder / "scene.toml"
        scene.write_text('character = "maxine"\n' + scene.read_text())
        operator.reads("(?i)maxine")
    assert tomllib.loads(scene.read_text())["behaviour"] == "mimic"


@pytest.fixture
def large_desktop(tmp_path):
    yield from open_desktop(tmp_path, "1920x1080")


@pytest.mark.parametrize(
    ("system", "size", "pixels", "scale"),
    [("retina", "480x320", (640, 960), 1.6), ("windows150", "1280x720", (720, 1280), 1.5)],
)
def test_a_scaled_display_gets_every_pixel_and_a_panel_to_match(
    large_desktop, long_take, system, size, pixels, scale
):
    desktop, operator = large_desktop, Operator(large_desktop)
    with desktop.mirror(
        long_take, "--record", "a.mp4", size=size, program=SPY, PLAYED=system
    ) as run:
        assert desktop.snapshot().shape[:2] == pixels
        assert desktop.screen()[desktop.place(desktop.window)].shape[:2] == pixels
        desktop.xdotool("key", "p")
        _, top, _, bottom = operator.place("Save scene")
        assert bottom - top == pytest.approx(29 * scale, abs=2)
        operator.click("Save scene")
        operator.reads("Saved .*toml")
        desktop.xdotool("key", "alt+F4")
        assert run.wait(60) == 0
    assert "{1}x{0}".format(*cv2.VideoCapture(desktop.folder / "a.mp4").read()[1].shape) == size


def test_the_controls_of_a_clean_output_change_it_and_quit(large_desktop, long_take):
    desktop, operator = large_desktop, Operator(large_desktop)
    with desktop.mirror(long_take, "--scene", "stream", size="160x90", program=SPY) as run:
        desktop.xdotool("key", "p")
        desktop.window = wait_for(lambda: desktop.find("Mien controls"))
        operator.choose("Behaviour", "mimic")
        operator.click("Shapes")
        operator.click("Set ranges from my face", last=True)
        controls = desktop.place(desktop.window)
        # The prompt takes the panel's place, and leaves its corner empty.
        wait_for(lambda: not desktop.screen()[controls][40, -40:].any())
        operator.press("Escape")
        operator.click("Save scene")
        operator.reads("Saved")
        operator.click("Quit Mien", last=True)
        assert run.wait(60) == 0
    saved = tomllib.loads((desktop.folder / "scene.toml").read_text())
    assert (saved["behaviour"], saved["outputs"]["clean"]) == ("mimic", True)
    assert "shapes" not in saved
