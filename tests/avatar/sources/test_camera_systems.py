"""Cameras as macOS, Windows and Linux present them, by those systems' sources and manuals."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import cv2
import pytest

from avatar.doctor import cameras as doctor
from avatar.doctor.checks import CheckStatus
from avatar.errors import MienError
from avatar.sources import capture, devices
from avatar.sources.devices import CameraMode, find_camera, list_cameras
from avatar.sources.source import open_source
from perception import Perceiver
from programs import wait_for

NOT_DETERMINED, RESTRICTED, DENIED, AUTHORIZED = range(4)


class Mac:
    """AVFoundation's class of capture devices. Its answers come later, on another thread."""

    def __init__(self):
        self.status, self.handlers, self.devices = NOT_DETERMINED, [], {}

    def authorizationStatusForMediaType_(self, media):
        assert media == "vide"
        return self.status

    def requestAccessForMediaType_completionHandler_(self, media, handler):
        self.handlers.append(handler)

    def deviceWithUniqueID_(self, identity):
        facts = self.devices.get(identity, {})
        return SimpleNamespace(
            isSuspended=lambda: facts.get("suspended", False),
            isContinuityCamera=lambda: facts.get("phone", False),
            transportType=lambda: int.from_bytes(facts.get("transport", b"bltn")),
        )

    def answer(self, granted, status):
        (handler,) = wait_for(lambda: self.handlers)
        self.status = status
        assert handler(granted) is None


@pytest.fixture
def mac(bench, monkeypatch):
    mac, opened = Mac(), cv2.VideoCapture.isOpened
    framework = SimpleNamespace(AVCaptureDevice=mac, AVMediaTypeVideo="vide")
    monkeypatch.setitem(sys.modules, "AVFoundation", framework)
    monkeypatch.setattr(sys, "platform", "darwin")
    # OpenCV opens nothing until the user has said yes.
    monkeypatch.setattr(
        cv2.VideoCapture, "isOpened", lambda self: mac.status == AUTHORIZED and opened(self)
    )
    bench.plug({})
    return mac


@pytest.fixture
def stop():
    yield (stop := threading.Event())
    stop.set()


def opened(stop, **how):
    return closing(open_source("camera", stop, mode=CameraMode(64, 48, 30), **how).items)


def test_a_first_run_on_macos_waits_for_the_users_answer(mac, stop, caplog):
    with ThreadPoolExecutor() as pool:
        opening = pool.submit(opened, stop)
        wait_for(lambda: caplog.messages or opening.done())
        assert not opening.done()
        mac.answer(True, AUTHORIZED)
        with opening.result(60) as frames:
            assert next(frames).image.any()
    assert caplog.text.count("macOS is asking") == len(mac.handlers) == 1


def test_a_patient_run_idles_while_macos_asks(mac, stop):
    with opened(stop, wait=True) as frames:
        assert all("macOS is asking" in frame.fault for frame in islice(frames, 5))
        mac.answer(True, AUTHORIZED)
        assert any(not frame.fault for frame in islice(frames, 600))


@pytest.mark.parametrize("status", [DENIED, NOT_DETERMINED], ids=["by the user", "with no dialog"])
def test_a_no_says_where_to_change_it(mac, stop, status):
    threading.Thread(target=mac.answer, args=(False, status)).start()
    with pytest.raises(MienError, match=r"forbidden: .* Privacy & Security > Camera"):
        opened(stop)


@pytest.mark.parametrize(("status", "told"), [(DENIED, "Settings"), (RESTRICTED, "Screen Time")])
def test_an_earlier_refusal_is_told_at_once_and_by_the_doctor(mac, stop, status, told):
    mac.status = status
    with pytest.raises(MienError, match=told):
        opened(stop)
    finding = next(doctor.check())
    assert finding.status == CheckStatus.FAULT and told in finding.remedy
    assert not mac.handlers


def test_stopping_or_the_doctors_patience_ends_the_wait(mac, stop, monkeypatch):
    stop.set()
    with pytest.raises(MienError, match="macOS is asking"):
        opened(stop)
    monkeypatch.setattr(doctor, "_OPEN_TIMEOUT", 0)
    (finding,) = doctor.check()
    assert finding.status == CheckStatus.WARNING and "macOS is asking" in finding.message


def defaults_as_each_is_unplugged(bench, *cameras):
    left, chosen = [each | {"number": number} for number, each in enumerate(cameras)], []
    while True:
        bench.plug(*left)
        if not (usual := find_camera("camera", list_cameras())):
            return chosen
        chosen.append(usual.name)
        left = [each for each in left if each["number"] != usual.number]


def test_macos_prefers_its_own_camera_then_a_phone(bench, mac):
    mac.devices = {"a": {"transport": b"virt"}, "b": {"phone": True}, "c": {"suspended": True}}
    obs = {"name": "Caméra OBS", "path": "7626645E-4425-469E-9D8B-97E0FA59AC75"}
    names = {"a": "Ecamm", "b": "Ann's Camera", "c": "FaceTime HD Camera", "d": "Studio Display"}
    cameras = [{"name": name, "path": path, "vid": None} for path, name in names.items()]
    assert defaults_as_each_is_unplugged(bench, obs, *cameras) == [names[each] for each in "dbac"]


def test_windows_prefers_a_camera_on_a_bus(bench, monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    paths = {
        "OBS Virtual Camera": "",
        "Unity Video Capture": "",
        "EOS Webcam Utility": "",
        "Pixel": r"\\?\swd#vcamdevapi#1",
        "Surface Camera Front": r"\\?\display#int3470#4",
        "OBSBOT Tiny Camera": r"\\?\usb#vid_3564&pid_fef0&mi_00#7",
    }
    cameras = [{"name": name, "path": path, "vid": None} for name, path in paths.items()]
    names = list(paths)
    assert defaults_as_each_is_unplugged(bench, *cameras) == names[4:] + names[2:4]


if sys.platform == "linux":

    def test_linux_knows_a_loopback_device_by_any_name(bench, monkeypatch, tmp_path):
        monkeypatch.setattr(devices, "_VIDEO4LINUX", tmp_path)
        for number, bus in enumerate(["virtual", "pci0000:00/usb1/1-1/1-1:1.0"]):
            (node := tmp_path / f"devices/{bus}/video4linux/video{number}").mkdir(parents=True)
            (tmp_path / node.name).symlink_to(node)
        assert defaults_as_each_is_unplugged(bench, {"name": "Me"}, {"name": "Brio"}) == ["Brio"]


def test_a_loopback_camera_is_read_only_if_named(bench, stop):
    bench.plug({"name": "OBS Virtual Camera"})
    with pytest.raises(MienError, match=r"no physical camera .* camera 0 \(OBS"):
        opened(stop)
    assert [each.status for each in doctor.check()] == [CheckStatus.WARNING, CheckStatus.NOTE]
    with closing(open_source("obs", stop).items) as frames:
        assert next(frames).image.any()


def test_directshows_busy_camera_is_not_taken_for_a_covered_one(bench, stop, monkeypatch):
    monkeypatch.setattr(capture, "_MAX_TIMEOUTS", 2)
    bench.plug({"state": "taken"})
    with pytest.raises(MienError, match="busy in another program"):
        opened(stop)
    assert not bench.captures


def test_a_camera_that_is_slow_to_wake_is_not_busy(bench, stop):
    bench.plug({"waking": 2})
    with opened(stop) as frames:
        assert next(frames).image.any()


def test_a_camera_that_is_taken_meanwhile_is_told_so_and_comes_back(bench, stop, monkeypatch):
    monkeypatch.setattr(capture, "_MAX_TIMEOUTS", 3)
    monkeypatch.setattr(capture, "_READ_TIMEOUT", 0.5)
    bench.plug({})
    bench.timeout, faults = 0.6, [""]
    with opened(stop) as frames:
        bench.plug({"state": "taken"})
        while "busy" not in faults[-1] and "covered" not in faults[-1]:
            faults.append(next(frames).fault or "")
        assert "busy" in faults[-1]
        bench.plug({})
        assert any(not frame.fault for frame in islice(frames, 600))


def test_a_grey_camera_gives_pictures_that_perception_takes(bench, stop):
    bench.plug({"grey": True})
    with opened(stop) as frames:
        picture = next(frames).image
    assert picture.shape == (48, 64, 3) and (picture[9, 9] == 100).all()
    assert Perceiver().process(picture, 0).faces == ()
