import sys
import threading
from contextlib import closing

import cv2
import numpy as np
import pytest
import pyvirtualcam.camera

from avatar.errors import MienError
from avatar.video.webcam import VirtualWebcam
from programs import wait_for


@pytest.fixture
def driver(monkeypatch):
    """In place of the system's drivers, behind pyvirtualcam's own checks."""

    class Driver:
        def __init__(self, **settings):
            Driver.settings, Driver.frames = settings, []

        free, closed = threading.Event(), threading.Event()

        def send(self, frame):
            self.free.wait()
            self.frames.append(frame.copy())

        def device(self):
            return "a test's webcam"

        def close(self):
            self.closed.set()

    monkeypatch.setattr(pyvirtualcam.camera, "BACKENDS", {"test": Driver})
    return Driver


@pytest.mark.parametrize("colour", [(255, 128, 0, 255), (0, 128, 255)])
def test_rgba_and_bgr_arrive_in_their_colours(driver, colour):
    driver.free.set()
    with closing(VirtualWebcam((63, 48))) as webcam:
        webcam.write(np.full((96, 128, len(colour)), colour, np.uint8))
    assert (driver.settings["width"], driver.settings["height"]) == (64, 48)
    rgb = cv2.cvtColor(driver.frames[0].reshape(-1, 64), cv2.COLOR_YUV2RGB_I420)
    assert np.abs(rgb.astype(int) - (255, 128, 0)).max() <= 2
    assert driver.closed.is_set()


def test_a_driver_that_hangs_holds_nobody_up_and_then_gets_the_newest(driver):
    with closing(VirtualWebcam((64, 48))) as webcam:
        for shade in (*[0] * 20, 255):
            webcam.write(np.full((48, 64, 3), shade, np.uint8))
        driver.free.set()
        wait_for(lambda: driver.frames and driver.frames[-1][0] == 235)
    assert len(driver.frames) <= 2


@pytest.mark.parametrize(
    ("system", "remedy"), [("linux", "v4l2loopback"), ("win32", "OBS"), ("darwin", "OBS")]
)
def test_a_missing_driver_is_named(driver, monkeypatch, system, remedy):
    def refuse(self, **settings):
        raise RuntimeError("no device")

    driver.__init__ = refuse
    monkeypatch.setattr(sys, "platform", system)
    with pytest.raises(MienError, match=f"install {remedy}.*no device"):
        VirtualWebcam((64, 48))


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyvirtualcam", None)
    with pytest.raises(MienError, match=r"mien\[webcam\]"):
        VirtualWebcam((64, 48))
