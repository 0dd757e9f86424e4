import socket
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np
import pytest

from avatar.errors import MienError
from avatar.sources.opening import open_source
from avatar.sources.stream import Stream, is_url
from programs import ffmpeg


class Handler(SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path != "/camera":
            return super().do_GET()
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
        self.end_headers()
        for shade in range(0, 201, 10):
            jpeg = cv2.imencode(".jpg", np.full((48, 64, 3), shade, np.uint8))[1].tobytes()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            self.wfile.write(head.encode() + jpeg + b"\r\n")
        return None


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


def test_a_network_camera_is_live_and_its_loss_is_told_after_its_last_frame(server):
    source = open_source(f"http://{server}/camera", threading.Event())
    assert source.live
    frames = []
    with pytest.raises(MienError, match="camera: the stream broke off"):
        frames.extend(source.items)
    assert frames[-1].picture.mean() == pytest.approx(200, abs=3)


def test_a_file_on_a_server_loses_no_frames(server, tmp_path):
    ffmpeg("-f", "lavfi", "-i", "testsrc2=size=64x48:duration=2", tmp_path / "clip.mkv")
    source = open_source(f"http://{server}/clip.mkv", threading.Event())
    assert [frame.seconds for frame in source.items] == pytest.approx(np.arange(50) / 25)


def test_a_failure_names_the_url_without_its_password(server):
    with pytest.raises(MienError, match=f"^http://{server}/gone: .*404") as caught:
        Stream(f"http://me:hunter2@{server}/gone?token=hunter2")
    assert "hunter2" not in str(caught.value)


def test_a_server_that_never_answers_is_given_up():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(MienError, match="answer"):
        Stream(f"tcp://127.0.0.1:{silent.getsockname()[1]}", patience=0.2)


def test_a_windows_path_is_no_url():
    assert not is_url("C://clips/a.mp4")
