import logging

import cv2
import numpy as np
import pytest

from avatar.errors import MienError, UsageError
from avatar.sources import camera
from avatar.sources.camera import Camera, find_camera, open_camera

CAMERAS = [Camera(0, "Integrated Webcam", None), Camera(2, "USB2.0 HD Webcam", None)]
MJPG = cv2.VideoWriter.fourcc(*"MJPG")


class Webcam:
    """A driver that has one size, and reaches 30 fps only when it may compress."""

    def __init__(self, frames=40, compresses=True, stamps=True):
        self.frames, self.compresses, self.stamps = frames, compresses, stamps
        self.format, self.given, self.released = cv2.VideoWriter.fourcc(*"YUYV"), 0, False

    def isOpened(self):
        return True

    def set(self, name, value):
        if name == cv2.CAP_PROP_FOURCC and self.compresses:
            self.format = value

    def get(self, name):
        rate = 30 if self.format == MJPG else 5
        stamp = 7e6 + 1000 * self.given / rate if self.stamps else 0
        known = {cv2.CAP_PROP_FOURCC: self.format, cv2.CAP_PROP_FPS: rate}
        return (known | {cv2.CAP_PROP_POS_MSEC: stamp})[name]

    def read(self):
        self.given += 1
        return self.given <= self.frames, np.zeros((48, 64, 3), np.uint8)

    def release(self):
        self.released = True


@pytest.fixture
def watch(monkeypatch, caplog):
    def times_until_unplugged(webcam, fault="unplugged"):
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: webcam)
        monkeypatch.setattr(camera, "_PAUSE", 0)
        caplog.set_level(logging.INFO, "avatar")
        times = []
        with pytest.raises(MienError, match=f"camera 0 .Integrated Webcam.: .*{fault}"):
            times.extend(frame.seconds for frame in open_camera(CAMERAS[0]))
        assert webcam.released
        return times

    return times_until_unplugged


def test_it_asks_for_mjpg_and_reports_the_mode_that_it_got(watch, caplog):
    assert watch(Webcam()) == pytest.approx(np.arange(39) / 30)
    assert caplog.messages == ["camera 0 (Integrated Webcam): 64x48, 30 fps, MJPG"]


def test_a_slow_camera_is_reported_once(watch, caplog):
    watch(Webcam(compresses=False))
    mode, warning = caplog.messages
    assert "YUYV" in mode
    assert "only 5 fps" in warning


def test_time_goes_on_without_the_drivers_stamps(watch):
    assert (np.diff(watch(Webcam(stamps=False))) > 0).all()


def test_a_camera_that_gives_nothing_is_busy(watch):
    watch(Webcam(frames=0), fault="busy")


def test_a_device_without_permission_is_forbidden(monkeypatch):
    monkeypatch.setattr(camera.os, "access", lambda *_: False)
    with pytest.raises(MienError, match="forbidden: no permission for /dev/video9"):
        open_camera(Camera(9, "Locked", "/dev/video9"))


@pytest.mark.parametrize(("wanted", "number"), [("2", 2), ("usb2.0", 2), ("INTEGRATED", 0)])
def test_a_camera_is_found_by_number_or_name(wanted, number):
    assert find_camera(wanted, CAMERAS).number == number


def test_an_unknown_or_ambiguous_name_picks_nothing():
    assert find_camera("1", CAMERAS) is None
    assert find_camera("Kinect", CAMERAS) is None
    with pytest.raises(UsageError, match=r"could be camera 0 .* or camera 2"):
        find_camera("webcam", CAMERAS)
