"""Live sources that a test can break: cameras behind OpenCV's interface, and a real stream."""

import json
import os
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np

MJPG, YUYV = (cv2.VideoWriter.fourcc(*name) for name in ("MJPG", "YUYV"))
QUICK = {"preset": "ultrafast", "tune": "zerolatency", "g": "15"}


class Bench:
    """The cameras that are plugged in, kept in a file so that another process can see them.

    A camera is a dict. `state` is `working`, `busy`, `frozen`, `black` or `hanging`; a hanging
    camera's reads never return. One that is `taken` is busy as DirectShow shows it, and so is any
    for its first `waking` reads. It shows `picture`, a file, or else a grey of `shade`; in one
    channel if `grey`. `path` and `vid` are what the system lists.
    """

    def __init__(self, folder):
        self.path = Path(folder) / "cameras.json"
        self.captures = set()
        self.step, self.timeout, self.noise = 1 / 30, 1.0, count()
        self.let_go = threading.Event()

    def plug(self, *cameras):
        usual = {"number": 0, "name": "Brio", "model": 1, "state": "working", "shade": 100}
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps([usual | each for each in cameras]))
        draft.replace(self.path)

    def cameras(self):
        return json.loads(self.path.read_text()) if self.path.exists() else []

    def install(self, put=setattr):
        """Take the place of the system's list of cameras, and of OpenCV's capture."""
        import cv2_enumerate_cameras

        put(cv2_enumerate_cameras, "enumerate_cameras", self._list)
        put(cv2, "VideoCapture", type("Capture", (_Capture,), {"bench": self}))

    def _list(self, _):
        return [
            SimpleNamespace(
                index=c["number"],
                name=c["name"],
                path=c.get("path"),
                vid=c.get("vid", 1),
                pid=c["model"],
            )
            for c in self.cameras()
        ]


class _Capture:
    """It reaches 30 fps only when it may compress."""

    def __init__(self, number, _):
        self._number, self._given, self._settings = number, 0, {cv2.CAP_PROP_FOURCC: YUYV}
        self._camera = self._now()
        self.bench.captures.add(self)

    def _now(self):
        return next((each for each in self.bench.cameras() if each["number"] == self._number), None)

    def isOpened(self):
        if self._camera is None or self._camera["state"] == "busy":
            return False
        # While the camera hangs, a read that is stuck in it keeps it busy.
        stuck = self._camera["state"] == "hanging" and len(self.bench.captures) > 1
        return not stuck or self._camera.get("shared", False)

    def set(self, name, value):
        if name != cv2.CAP_PROP_FOURCC or not self._camera.get("raw"):
            self._settings[name] = value

    def get(self, name):
        rate = 30 if self._settings[cv2.CAP_PROP_FOURCC] == MJPG else 5
        stamp = 7e6 + 1000 * self._given / rate if self._camera.get("stamps", True) else -1
        return (self._settings | {cv2.CAP_PROP_FPS: rate, cv2.CAP_PROP_POS_MSEC: stamp})[name]

    def read(self):
        time.sleep(self.bench.step)
        camera, self._given = self._now(), self._given + 1
        if camera is None or camera["model"] != self._camera["model"]:
            return False, None
        if camera["state"] == "hanging":
            self.bench.let_go.wait()
        if self._given == camera.get("empty_jpeg"):
            cv2.imdecode(np.zeros(0, np.uint8), cv2.IMREAD_COLOR)
        if self._given > camera.get("frames", self._given):
            return False, None
        if camera["state"] == "taken" or self._given <= camera.get("waking", 0):
            time.sleep(self.bench.timeout)
            return True, np.zeros_like(self._picture(camera))
        picture = self._picture(camera)
        return True, picture[..., 1].copy() if camera.get("grey") else picture

    def _picture(self, camera):
        size = [
            self._settings[each] for each in (cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH)
        ]
        if "picture" in camera:
            picture = cv2.imread(camera["picture"])
        else:
            picture = np.full((*size, 3), camera["shade"], np.uint8)
        if camera["state"] == "black":
            picture[:] = 0
        elif camera["state"] != "frozen":
            picture[0, 1] = (*divmod(next(self.bench.noise) % 65536, 256), 0)
        return picture

    def release(self):
        self.bench.captures.discard(self)


class Sender:
    """Serves `picture` on a loopback port: motion JPEG over HTTP, or H.264 over TCP or RTSP.

    `up` and `down` open and close the port. While `silent`, connections are taken and go dead.
    """

    def __init__(self, picture, kind="http", frames=None):
        self.picture, self.silent, self.calls = picture, False, 0
        self._kind, self._frames, self.port = kind, frames, 0
        self.up()
        self.url = f"{kind}://127.0.0.1:{self.port}" + ("" if kind == "tcp" else "/live")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.down()

    def up(self):
        self._down = threading.Event()
        listener = socket.create_server(("127.0.0.1", self.port))
        listener.settimeout(0.02)
        self.port = listener.getsockname()[1]
        self._thread = threading.Thread(target=self._listen, args=(listener,))
        self._thread.start()

    def down(self):
        self._down.set()
        self._thread.join()

    def _listen(self, listener):
        serving = []
        with listener:
            while not self._down.is_set():
                with suppress(TimeoutError):
                    thread = threading.Thread(target=self._serve, args=(listener.accept()[0],))
                    thread.start()
                    serving = [thread, *(each for each in serving if each.is_alive())]
                    self.calls += 1
        for thread in serving:
            thread.join()

    def _serve(self, connection):
        with connection, suppress(OSError):
            for piece in getattr(self, f"_{self._kind}")(connection):
                if self.silent:
                    self._down.wait()
                if self._down.wait(0 if self._frames else 1 / 30):
                    return
                connection.sendall(piece)

    def _numbers(self):
        return range(self._frames) if self._frames else count()

    def _http(self, connection):
        connection.recv(4096)
        yield b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
        for _ in self._numbers():
            jpeg = cv2.imencode(".jpg", self.picture)[1].tobytes()
            head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(jpeg)}\r\n\r\n"
            yield head.encode() + jpeg + b"\r\n"

    def _tcp(self, _):
        """A new size starts a new encoder, on the same connection, hours later by its stamps."""
        written, shape, start = bytearray(), None, -(10**6)
        for number in self._numbers():
            picture = self.picture
            if picture.shape != shape:
                shape, start = picture.shape, start + 10**6
                sink = SimpleNamespace(write=lambda data: written.extend(data) or len(data))
                out = av.open(sink, "w", "mpegts", options={"flush_packets": "1"})
                stream = out.add_stream("libx264", 30, dict(QUICK), width=shape[1], height=shape[0])
            frame = av.VideoFrame.from_ndarray(picture, "bgr24")
            frame.pts = start + number
            out.mux(stream.encode(frame))
            yield bytes(written)
            written.clear()

    def _rtsp(self, connection):
        """RFC 2326 with interleaved RTP, and a unit of H.264 in each packet."""
        request = ""
        while not request.startswith("PLAY"):
            if not (request := connection.recv(4096).decode()):
                return
            media = "v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\n"
            body = media if request.startswith("DESCRIBE") else ""
            head = (
                "RTSP/1.0 200 OK", re.search(r"CSeq: \d+", request)[0], "Session: 1",
                "Transport: RTP/AVP/TCP;unicast;interleaved=0-1", f"Content-Length: {len(body)}",
            )  # fmt: skip
            yield "\r\n".join([*head, "", body]).encode()
        coder, serial = av.CodecContext.create("libx264", "w"), count()
        coder.height, coder.width = self.picture.shape[:2]
        coder.pix_fmt, coder.options = "yuv420p", dict(QUICK)
        for number in self._numbers():
            (coded,) = coder.encode(av.VideoFrame.from_ndarray(self.picture, "bgr24"))
            yield b"".join(
                struct.pack(
                    "!cxHBBHII", b"$", 12 + len(unit), 128, 96, next(serial), 3000 * number, 1
                )
                + unit
                for unit in re.split(b"\0?\0\0\1", bytes(coded))[1:]
            )


def on_startup(folder, script):
    """The environment in which every Python that Mien starts runs `script` first."""
    hooks = Path(folder) / "hooks"
    hooks.mkdir()
    (hooks / "sitecustomize.py").write_text(script)
    tests = Path(__file__).parent
    return {"PYTHONPATH": os.pathsep.join(map(str, (hooks, tests, tests.parent)))}


def with_bench(folder):
    """A bench, and the environment in which Mien has its cameras and no others."""
    script = f"import stand_ins; stand_ins.Bench({str(folder)!r}).install()"
    return Bench(folder), on_startup(folder, script)
