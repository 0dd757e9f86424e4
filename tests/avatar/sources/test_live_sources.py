"""Faults seen through `open_source`. tests/end_to_end has them against the running program."""

import gc
import sys
import threading
import time
from contextlib import closing, contextmanager
from itertools import pairwise

import numpy as np
import psutil
import pytest

from avatar.errors import MienError
from avatar.sources import capture, live
from avatar.sources.devices import CameraMode
from avatar.sources.live import is_black
from avatar.sources.source import open_source
from programs import wait_for
from stand_ins import Sender

GREY = np.full((48, 64, 3), 100, np.uint8)


@contextmanager
def watching(wanted, **options):
    """Gives a function that reads on until a frame meets a condition."""
    source = open_source(wanted, threading.Event(), mode=CameraMode(64, 48, 30), **options)
    times, deadline = [], time.monotonic() + 100

    def until(condition):
        for frame in source.items:
            times[:] = [*times[-1:], frame.seconds]
            assert all(0 < b - a < 60 for a, b in pairwise(times))
            assert time.monotonic() < deadline, "it never happened"
            if condition(frame):
                return frame
        return None

    with closing(source.items):
        yield until


def works(frame):
    return frame.fault is None


def fails(frame):
    return frame.fault is not None


def reader_threads():
    return sum(each.name == "source" for each in threading.enumerate())


def test_stand_ins_are_black_and_of_the_last_size_turned_like_the_rest():
    wide = np.full((48, 96, 3), 100, np.uint8)
    wide[:, :48] = 200
    with Sender(GREY) as sender, watching(sender.url, rotate=90) as until:
        assert until(works).image.shape == (64, 48, 3)
        sender.picture = wide
        turned = until(lambda frame: frame.image.shape == (96, 48, 3)).image
        sender.down()
        first, second = until(fails), until(fails)
    assert turned[10].mean() > 190 > 110 > turned[80].mean()
    assert first.image.shape == (96, 48, 3)
    assert not first.image.any()
    assert second.arrived - first.arrived >= 0.099


def test_a_senders_leap_in_time_is_not_followed():
    with Sender(GREY, "tcp") as sender, watching(sender.url) as until:
        until(works)
        sender.picture = np.full((96, 64, 3), 100, np.uint8)
        assert until(lambda frame: len(frame.image) == 96).seconds < 1000


def test_an_rtsp_camera_that_hangs_up_is_called_again():
    with Sender(GREY, "rtsp") as sender, watching(sender.url) as until:
        until(works)
        sender.down()
        assert "broke off" in until(fails).fault
        sender.picture = GREY + 50
        sender.up()
        assert until(works).image.mean() == pytest.approx(150, abs=3)


def test_a_slow_consumer_gets_the_newest_frame(bench):
    bench.plug({})
    with watching("0") as until:
        until(works)
        bench.plug({"shade": 200})
        (reading,) = bench.captures
        given = reading._given
        wait_for(lambda: reading._given > given + 10)
        assert until(works).image[9, 9, 0] == 200


def test_a_later_cause_is_told_when_it_is_news(bench, caplog):
    with watching("brio", wait=True) as until:
        until(lambda frame: "no such" in frame.fault)
        bench.plug({"state": "busy"})
        until(lambda frame: "busy" in frame.fault)
        until(fails)
    assert [sum(word in line for line in caplog.messages) for word in ("no such", "busy")] == [1, 1]


def test_a_dim_picture_is_not_black():
    dim = np.zeros((720, 1280, 3), np.uint8)
    dim[300:340, 600:640] = 12
    assert not is_black(dim)
    assert is_black(dim // 2)


def test_thousands_of_reconnections_leave_nothing_behind(bench, monkeypatch, caplog):
    monkeypatch.setattr(live, "_RECONNECT_DELAY", 0)
    monkeypatch.setattr(capture, "_RETRY_SECONDS", 0)
    bench.step, opened, start = 0, [0], capture._open_capture

    def counted(*arguments):
        opened[0] += 1
        return start(*arguments)

    monkeypatch.setattr(capture, "_open_capture", counted)
    bench.plug({"frames": 3})
    with watching("0") as until:
        until(lambda _: opened[0] > 100)
        gc.collect()
        blocks = sys.getallocatedblocks()
        until(lambda _: opened[0] > 2100)
        assert len(bench.captures) <= reader_threads() == 1
    gc.collect()
    assert sys.getallocatedblocks() - blocks < 1000
    wait_for(lambda: not bench.captures and not reader_threads())
    assert len(caplog.messages) < 10


def test_hundreds_of_real_connections_leave_no_handle_open(monkeypatch):
    monkeypatch.setattr(live, "_RECONNECT_DELAY", 0)
    before = len(psutil.Process().net_connections())
    with Sender(GREY, frames=3) as sender, watching(sender.url) as until:
        gc.disable()
        try:
            until(lambda _: sender.calls > 300)
            assert len(psutil.Process().net_connections()) < before + 10
        finally:
            gc.enable()


def test_reads_that_never_return_cost_a_bounded_number_of_threads(bench, monkeypatch):
    monkeypatch.setattr(capture.CameraConnector, "connect_timeout", 0)
    monkeypatch.setattr(live, "_GIVE_UP_SECONDS", 0.5)
    bench.plug({"state": "hanging", "shared": True})
    with watching("0", wait=True) as until:
        with pytest.raises(MienError, match="the driver hangs"):
            until(works)
        assert len(bench.captures) == live.MAX_READERS
    bench.let_go.set()
    wait_for(lambda: not bench.captures and not reader_threads())


def test_frames_that_were_not_read_in_time_are_reported_if_they_were_to_be_saved(caplog):
    with Sender(GREY) as sender, watching(sender.url, report_drops=True) as until:
        for _ in range(2):
            until(works)
        until(lambda frame: frame.skipped or time.sleep(0.2))
        assert "dropped" not in caplog.text
    assert "frames were dropped, since they were not read in time" in caplog.text
