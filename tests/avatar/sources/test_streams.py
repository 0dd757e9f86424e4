import socket
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from avatar.errors import MienError, UsageError
from avatar.sources.source import open_source
from avatar.sources.stream import NetworkStream
from avatar.urls import for_display, is_url, redacted
from programs import ffmpeg


@pytest.fixture
def server(tmp_path):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_file_on_a_server_loses_no_frames(server, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=size=64x48:duration=2", tmp_path / "clip.mkv")
    source = open_source(f"http://{server}/clip.mkv", threading.Event())
    assert [frame.seconds for frame in source.items] == pytest.approx(np.arange(50) / 25)


def test_a_failure_names_the_url_without_its_password(server):
    with pytest.raises(MienError, match="404") as caught:
        NetworkStream(f"http://me:hunter2@{server}/gone?token=hunter2")
    assert redacted(str(caught.value)).startswith(f"http://{server}/gone: ")
    assert "hunter2" not in redacted(str(caught.value))


def test_a_server_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr("avatar.sources.stream._TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(MienError, match="answer"):
        NetworkStream(f"tcp://127.0.0.1:{silent.getsockname()[1]}")


def test_a_windows_path_is_no_url():
    assert not is_url("C://clips/a.mp4")


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("rtsp://me:hunter2@cam:554/main", "rtsp://cam:554/main"),
        ("rtsp://me:hun/ter@2@cam/main", "rtsp://cam/main"),
        ("rtsp://me:hun@ter?2@cam/main", "rtsp://cam/main"),
        ("http://cam/video?user=me@home&password=hunter2", "http://cam/video"),
        ("rtsp://cam/user=me&password=hunter2&channel=1", "rtsp://cam/"),
        ("rtsp://me:hun/ter?2@cam/main", "rtsp://cam/main"),
        ("rtsp://me:hun@ter/2@cam/main?by=me@home", "rtsp://cam/main"),
        ("rtsp://10.0.0.2:554/live/ch0@main", "rtsp://10.0.0.2:554/live/ch0@main"),
        ("rtsp://cam/h264Preview_01_main", "rtsp://cam/h264Preview_01_main"),
        ("rtsps://cam:7441/HunterTwoAbcd?enableSrtp", "rtsps://cam:7441/"),
        ("https://cam/0123456789abcdef0/live.m3u8", "https://cam//live.m3u8"),
        ("rtmp://host/HUNTER2", "rtmp://host"),
        ("rtmp://host/live", "rtmp://host/live"),
        ("rtmp://host/live/hunter2", "rtmp://host/live"),
    ],
)
def test_secrets_are_left_out_wherever_they_are_put(url, shown):
    assert for_display(url) == shown


def test_a_mistyped_scheme_is_not_waited_for():
    source = open_source("rtps://127.0.0.1", threading.Event(), wait=True)
    with pytest.raises(UsageError, match="protocol not found"):
        list(source.items)


def test_a_live_playlist_is_played_at_its_own_pace(server, tmp_path):
    pattern = ("-f", "lavfi", "-i", "testsrc2=size=64x48:duration=3", "-g", "25")
    ffmpeg(*pattern, "-hls_time", "1", "-hls_flags", "omit_endlist", tmp_path / "live.m3u8")
    source = open_source(f"http://{server}/live.m3u8", threading.Event())
    with closing(source.items):
        first = next(source.items)
        later = next(frame for frame in source.items if frame.seconds >= 0.8)
    assert source.live
    assert later.fault is None
    assert later.arrived - first.arrived > 0.4
