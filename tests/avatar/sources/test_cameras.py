import os
import struct
import subprocess
import sys
import threading
from contextlib import closing
from itertools import islice

import numpy as np
import pytest

from avatar.errors import MienError, UsageError
from avatar.sources import capture, devices
from avatar.sources.capture import CameraConnector
from avatar.sources.devices import (
    CameraDevice,
    CameraMode,
    camera_modes,
    find_camera,
    reidentify_camera,
)
from avatar.sources.source import open_source
from programs import ROOT
from stand_ins import MJPG, YUYV

CAMERAS = [CameraDevice(0, "Integrated Webcam", None), CameraDevice(2, "USB2.0 HD Webcam", None)]
SMALL = CameraMode(64, 48, 30)


def times_of(bench, **camera):
    bench.step = 0
    bench.plug(camera)
    with closing(CameraConnector("brio", SMALL).connect()) as frames:
        times = [frame.seconds for frame in islice(frames, 40)]
    assert not bench.captures
    return times


def test_it_asks_for_mjpg_in_the_wanted_mode_and_reports_what_it_got(bench, caplog):
    assert times_of(bench) == pytest.approx(np.arange(40) / 30)
    assert caplog.messages == ["camera 0 (Brio): 64x48, 30 fps, MJPG"]


def test_a_slow_camera_is_reported_once(bench, caplog):
    times_of(bench, raw=True)
    mode, warning = caplog.messages
    assert "YUYV" in mode
    assert "only 5 fps" in warning


def test_time_goes_on_without_the_drivers_stamps(bench):
    assert (np.diff(times_of(bench, stamps=False)) > 0).all()


def test_an_empty_jpeg_costs_one_frame(bench):
    assert len(times_of(bench, empty_jpeg=5)) == 40


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("brio", r"camera 0 \(Brio\): busy"),
        ("camera", r"camera 0 \(Brio\): busy"),
        ("3", r"camera 3: no such camera; found camera 0 \(Brio\)"),
        ("USB2.0", "USB2.0: no such file or camera"),
        ("talk.mp4", "talk.mp4: no such file$"),
    ],
)
def test_a_fault_at_the_start_is_an_error(bench, wanted, message):
    bench.plug({"state": "busy"})
    with pytest.raises(MienError, match=message):
        open_source(wanted, threading.Event())
    assert not bench.captures


def test_a_device_without_permission_is_forbidden(monkeypatch, tmp_path):
    monkeypatch.setattr(capture, "list_cameras", lambda: [CameraDevice(9, "Locked", str(tmp_path))])
    monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(MienError, match="forbidden: no permission for"):
        open_source("locked", threading.Event())


@pytest.mark.parametrize(
    ("wanted", "number"), [("2", 2), ("usb2.0", 2), ("INTEGRATED", 0), ("camera", 0)]
)
def test_a_camera_is_found_by_number_or_name(wanted, number):
    assert find_camera(wanted, CAMERAS).number == number


def test_an_unknown_or_ambiguous_name_picks_nothing():
    assert find_camera("1", CAMERAS) is None
    assert find_camera("Kinect", CAMERAS) is None
    with pytest.raises(UsageError, match=r"could be camera 0 .* or camera 2"):
        find_camera("webcam", CAMERAS)


def test_a_lost_camera_is_never_taken_for_its_twin():
    ours, twin = (
        CameraDevice(0, "Brio", None, "1:1", "left"),
        CameraDevice(2, "Brio", None, "1:1", "right"),
    )
    before, renumbered = [ours, twin], twin._replace(number=0)
    back, moved = ours._replace(number=4), ours._replace(number=4, port="rear")
    assert reidentify_camera(ours, before, [renumbered]) is None
    assert reidentify_camera(ours, before, [renumbered, back]) == back
    assert reidentify_camera(ours, before, [renumbered, moved]) == moved
    assert reidentify_camera(ours, [ours], [renumbered, moved]) is None
    assert reidentify_camera(ours, before, [ours._replace(hardware_id="1:1:another")]) is None


@pytest.mark.skipif(sys.platform != "linux", reason="Video4Linux")
def test_linux_lists_the_modes_of_the_format_that_mien_asks_for(monkeypatch, tmp_path):
    """The request numbers and the records' layouts are those of the kernel's videodev2.h."""
    driver = {
        YUYV: {(640, 480): [(1, 30)], (1920, 1080): [(1, 5)]},
        MJPG: {(1920, 1080): [(1001, 30000)], (640, 480): [(1, 60), (2, 15)]},
    }

    def ioctl(_, request, asked):
        index, form, *size = struct.unpack_from("4I", asked)
        answer = bytearray(asked)
        try:
            if request == 0xC0405602:
                struct.pack_into("I", answer, 44, list(driver)[index])
            elif request == 0xC02C564A:
                struct.pack_into("3I", answer, 8, 1, *list(driver[form])[index])
            elif request == 0xC034564B:
                struct.pack_into("3I", answer, 16, 1, *driver[form][tuple(size)][index])
        except IndexError:
            raise OSError("invalid argument") from None
        return bytes(answer)

    camera = CameraDevice(0, "Brio", str(tmp_path))
    assert camera_modes(camera) == camera_modes(camera._replace(path=f"{tmp_path}/gone")) == []
    monkeypatch.setattr("fcntl.ioctl", ioctl)
    assert camera_modes(camera) == [(640, 480, 7.5), (640, 480, 60), (1920, 1080, 29.97)]
    del driver[MJPG]
    assert camera_modes(camera) == [(640, 480, 30), (1920, 1080, 5)]


def test_directshows_list_is_read():
    listing = """ Pin "Capture" (alternative pin name "0")
      pixel_format=yuyv422  min s=640x480 fps=5 max s=640x480 fps=30 (tv, bt470bg/bt709, topleft)
      vcodec=mjpeg  min s=1280x720 fps=5 max s=1280x720 fps=60.0002
    """
    wanted = [(640, 480, 30, False), (1280, 720, 60.0002, True)]
    assert list(devices.parse_directshow_modes(listing)) == wanted


@pytest.mark.parametrize(("wanted", "loaded"), [("take.jsonl", []), ("no such camera", ["cv2"])])
def test_a_source_loads_only_its_own_libraries(tmp_path, wanted, loaded):
    (tmp_path / "take.jsonl").write_text("")
    script = f"""
import contextlib, sys, threading
sys.path.insert(0, {str(ROOT)!r})
from avatar.errors import MienError
from avatar.sources.source import open_source
with contextlib.suppress(MienError):
    list(open_source({wanted!r}, threading.Event()).items)
print(*(name for name in ("av", "cv2", "PIL") if name in sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == loaded
