"""The microphone on a real sound server, and as Windows and macOS name and refuse one."""

import logging
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import miniaudio
import numpy as np
import pytest

from avatar.doctor import microphones
from avatar.errors import MienError, UsageError
from avatar.sources import microphone as module
from avatar.sources.audio_devices import (
    AudioInputDevice,
    CaptureStream,
    find_microphone,
    reidentify_microphone,
)
from avatar.sources.microphone import Microphone
from programs import wait_for
from sound_server import sound_server


@pytest.fixture
def server(monkeypatch):
    with sound_server() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def microphone(server, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    for name in ("_POLL", "_DEFAULT_POLL", "_RECOVERY_SECONDS"):
        monkeypatch.setattr(module, name, 0.05)
    # A busy computer may take this long to play the first sound.
    monkeypatch.setattr(module, "_SILENT_SECONDS", 60)
    with closing(Microphone()) as microphone:
        yield microphone


def hears(microphone, pitch):
    """Wait for the hum of this many hertz, at the loudness with which it is played."""

    def is_the_hum(sound):
        samples = sound.samples[:, 0]
        strongest = np.abs(np.fft.rfft(samples, sound.rate)).argmax()
        return abs(strongest - pitch) < 10 and 0.09 < np.abs(samples).max() < 0.11

    return wait_for(lambda: any(map(is_the_hum, microphone.read(time.perf_counter()))))


def plug_and_hum(server, name, pitch, rate=48000):
    server.plug(name, rate)
    server.play(name, 0.1 * np.sin(1 + 2 * np.pi * pitch * np.arange(30 * 8000) / 8000), 8000)


def test_it_is_open_only_while_selected_and_hears_the_one_that_is_named(server, microphone, caplog):
    plug_and_hum(server, "Büro Mic", 300, rate=44100)
    plug_and_hum(server, "Headset", 700)
    listed = "\n".join(each.message for each in microphones.check())
    assert "Büro Mic\nHeadset, which --microphone takes" in listed
    assert (server.listeners(), microphone.read(0), microphone.level) == (0, [], 0)

    microphone.select("BÜRO")
    assert hears(microphone, 300)
    wait_for(lambda: microphone.level == pytest.approx(2 / 3, abs=0.02))
    microphone.select(True)
    assert hears(microphone, 700)
    assert (server.listeners(), microphone.status.name) == (1, "Headset")
    server.pactl("set-default-source", server.source("Büro Mic"))
    wait_for(lambda: microphone.status.name == "Büro Mic")

    microphone.select(False)
    assert (microphone.on, microphone.read(0), microphone.status) == (False, [], ("", ""))
    wait_for(lambda: not server.listeners())
    assert "listening to the microphone (Headset)" in caplog.messages
    assert caplog.messages[-1] == "the microphone is off"


def test_a_named_one_comes_back_and_no_other_takes_its_place(server, microphone, caplog):
    server.plug("Laptop")
    microphone.select("usb")
    missing = wait_for(lambda: microphone.status.fault)
    assert missing.startswith("microphone usb: not found among Laptop")
    plug_and_hum(server, "USB Desk", 300)
    assert hears(microphone, 300)

    server.unplug("USB Desk")
    plug_and_hum(server, "USB Webcam", 700)
    lost = wait_for(lambda: microphone.status.fault)
    assert lost == "microphone (USB Desk): no sound is coming; is it unplugged?"
    assert (server.listeners(), microphone.on, microphone.level) == (0, True, 0)
    plug_and_hum(server, "USB Desk", 400, rate=16000)
    assert hears(microphone, 400)
    wait_for(lambda: caplog.messages[-1] == "listening to the microphone (USB Desk)")
    assert [caplog.messages.count(each) for each in (missing, lost)] == [1, 1]

    server.stop()
    wait_for(lambda: microphone.status.fault)
    server.start()
    plug_and_hum(server, "USB Desk", 500)
    assert hears(microphone, 500)


def test_a_server_that_hangs_gets_a_line_and_is_heard_again(server, microphone, monkeypatch):
    plug_and_hum(server, "Desk", 300)
    with server.frozen(), monkeypatch.context() as patch:
        patch.setattr(module, "_START_TIMEOUT", 0.05)
        microphone.select("desk")
        wait_for(lambda: "does not answer" in microphone.status.fault)
    assert hears(microphone, 300)
    with server.frozen():
        wait_for(lambda: "no sound is coming" in microphone.status.fault)
    assert hears(microphone, 300)


def test_exact_zeros_get_one_line_which_sound_withdraws(server, microphone, monkeypatch, caplog):
    monkeypatch.setattr(module, "_SILENT_SECONDS", 0.05)
    server.plug("Muted")
    microphone.select(True)
    assert "only silence" in (fault := wait_for(lambda: microphone.status.fault))
    server.play("Muted", np.full(8000, 1e-4), 8000)
    wait_for(lambda: microphone.status == ("Muted", ""))
    assert caplog.messages.count(fault) == 1


def test_macos_is_asked_first_and_its_refusal_opens_nothing(server, microphone, monkeypatch):
    asked, statuses = [], {"soun": 0}
    device = SimpleNamespace(
        authorizationStatusForMediaType_=statuses.get,
        requestAccessForMediaType_completionHandler_=lambda _, answer: asked.append(answer),
    )
    framework = SimpleNamespace(AVCaptureDevice=device, AVMediaTypeAudio="soun")
    monkeypatch.setitem(sys.modules, "AVFoundation", framework)
    monkeypatch.setattr("avatar.sources.permissions.sys", SimpleNamespace(platform="darwin"))
    server.plug("MacBook")
    microphone.select(True)
    wait_for(lambda: "answer its dialog" in microphone.status.fault)
    (answer,) = asked
    answer(False)
    wait_for(lambda: "Privacy & Security > Microphone" in microphone.status.fault)
    assert not server.listeners()
    statuses["soun"] = 3
    wait_for(lambda: microphone.status == ("MacBook", ""))


def test_windows_privacy_switch_is_named(monkeypatch):
    def refuse(self, *_, **__):
        self._device = self._context = None
        self.running = False
        raise miniaudio.MiniaudioError("failed to init device", miniaudio.lib.MA_ACCESS_DENIED)

    monkeypatch.setattr(miniaudio.CaptureDevice, "__init__", refuse)
    monkeypatch.setattr("avatar.sources.audio_devices.sys", SimpleNamespace(platform="win32"))
    with pytest.raises(MienError, match=r"\(Yeti\): forbidden: .*Let desktop apps"):
        CaptureStream(AudioInputDevice("Yeti", "{1}"))


DEVICES = [
    AudioInputDevice("Yeti X", "usb-yeti-x"),
    AudioInputDevice("Yeti", "usb-yeti"),
    AudioInputDevice("Arctis 7 Mono", "usb-arctis", is_default=True),
    AudioInputDevice("Monitor of Arctis 7 Stereo", "arctis.monitor"),
    AudioInputDevice("Monitor of Null Output", "game.monitor"),
]


@pytest.mark.parametrize(
    ("wanted", "index"),
    [(None, 2), (" yeti ", 1), ("i x", 0), ("arctis", 2), ("stereo", 3), ("game.monitor", 4)],
)
def test_a_name_or_part_of_one_finds_it(wanted, index):
    assert find_microphone(wanted, DEVICES) == DEVICES[index]


def test_a_part_that_fits_several_or_none_finds_none():
    assert find_microphone("shure", DEVICES) is find_microphone(None, []) is None
    with pytest.raises(UsageError, match="could be Yeti X or Yeti"):
        find_microphone("yet", DEVICES)


def test_in_another_port_it_is_known_again_but_its_twin_is_not_taken_for_it():
    lost, twin = AudioInputDevice("Mic (Yeti)", "{1}"), AudioInputDevice("Mic (2- Yeti)", "{2}")
    moved = AudioInputDevice("Mic (3- Yeti)", "{3}")
    assert reidentify_microphone(lost, [lost, twin], [twin]) is None
    assert reidentify_microphone(lost, [lost, twin], [twin, moved]) == moved
    assert reidentify_microphone(lost, [lost], [moved, lost]) == lost
