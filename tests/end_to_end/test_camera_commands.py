"""`mien cameraman` and `mien window`, as a user runs them."""

import signal
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import cv2
import numpy as np
import pytest

from avatar.sources.video import read_video
from avatar.takes.jsonl import encode_line
from benchmarks.ptz_simulator import MODELS, Simulator
from perception import read_photo
from perception.reading import Head
from programs import decoded, ffmpeg, mien, started, wait_for
from readings import a_face, a_reading


@pytest.fixture
def talk(smile, tmp_path):
    """A small face, off to one side, with a tone."""
    path, padded = tmp_path / "talk.mp4", "scale=320:180,pad=640:360:40:90:gray"
    ffmpeg("-i", smile, "-f", "lavfi", "-i", "sine", "-map", "0:v", "-map", "1:a", "-t", 1.2,
           "-vf", padded, "-preset", "ultrafast", path)  # fmt: skip
    return path


def walk(folder, places):
    """A take of a viewer who is this many metres to their own right, at 10 readings a second."""
    faces = (replace(a_face(), head=Head(0, 0, 0, (-x, 0, -0.63))) for x in places)
    lines = (encode_line(a_reading(face, time=n / 10)) for n, face in enumerate(faces))
    (folder / "walk.jsonl").write_bytes(b"".join(lines))
    return "walk.jsonl"


@contextmanager
def running_camera(style):
    with closing(Simulator(MODELS["4035UHS"]._replace(loss=0.2), style)) as camera:
        over, start = threading.Event(), time.monotonic()

        def run():
            while not over.wait(0.005):
                camera.advance(time.monotonic() - start)

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield camera
        finally:
            over.set()
            thread.join()


def test_a_file_becomes_a_portrait_with_its_sound_and_times_and_the_same_each_time(talk, tmp_path):
    # glibc fills new memory with this litter, which must not reach the pictures.
    for name, litter in (("a.mp4", "1"), ("b.mp4", "127")):
        mien(tmp_path, "cameraman", talk, "-o", name, "--aspect", "9:16", MALLOC_PERTURB_=litter)
    first, second = tmp_path / "a.mp4", tmp_path / "b.mp4"
    assert np.array_equal(*(decoded(each, "-f", "rawvideo") for each in (first, second)))
    ours, theirs = ([frame.seconds for frame in read_video(each)] for each in (first, talk))
    assert ours == pytest.approx(theirs, abs=1e-3)
    assert decoded(first, "-vn", "-f", "s16le").view(np.int16).std() > 1000
    picture = [*read_video(first)][-1].image
    assert picture.shape == (360, 202, 3)
    x, y, width, height = read_photo(picture)[0].box
    assert (x + width / 2, y + height / 2, height) == pytest.approx((101, 180, 108), abs=9)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("cameraman demo --headless", 2, "-o, --webcam or --ptz"),
        ("cameraman a.jsonl -o a.mp4", 2, "no pictures"),
        ("cameraman demo --ptz rtsp://me:secret@127.0.0.1", 2, "sony://HOST"),
        ("cameraman demo --aspect 9x16", 2, "like 9:16"),
        ("window demo --headless --calibrate", 2, "--ptz"),
        ("window demo --ptz 127.0.0.1:9 --record a.mp4", 2, "--view"),
        ("window demo --headless --view none.jpg --record a.mp4", 1, "none.jpg: no such file"),
    ],
)
def test_a_wrong_call_is_told_in_one_line(tmp_path, arguments, status, words):
    said = mien(tmp_path, *arguments.split(), status=status).stderr
    assert words in said and said.count("\n") == 1 and "secret" not in said
    assert not (tmp_path / "a.mp4").exists()


if sys.platform != "win32":

    @pytest.mark.parametrize("style", ["sony", "tcp"])
    def test_a_moving_camera_is_stopped_on_sigterm(talk, tmp_path, style):
        ffmpeg("-stream_loop", 200, "-i", talk, "-c", "copy", tmp_path / "long.mp4")
        with running_camera(style) as camera:
            arguments = "long.mp4", "--headless", "--ptz", camera.url, "--reach", 5
            with started(tmp_path, "cameraman", *arguments) as run:
                wait_for(lambda: camera.target_speeds[0] < 0)
                run.send_signal(signal.SIGTERM)
                assert run.wait(60) == 0
            wait_for(lambda: not camera.target_speeds.any())


def test_a_viewer_steers_a_distant_camera_which_is_stopped_on_an_error(tmp_path):
    take = walk(tmp_path, np.linspace(0.2, 0.6, 20).tolist())
    with (tmp_path / take).open("a") as file:
        file.write("damaged\n")
    with running_camera("udp") as camera:
        said = mien(tmp_path, "window", take, "--ptz", camera.url, status=1).stderr
        assert "line 21" in said
        wait_for(lambda: camera.pose[0] < 0 and not camera.target_speeds.any())


def test_a_take_looks_through_the_window_at_a_panorama(tmp_path):
    picture = np.zeros((500, 1000, 3), np.uint8)
    picture[:, 495:505] = 255
    cv2.imwrite(str(tmp_path / "round.png"), picture)
    arguments = "--view", "round.png", "--size", "320x180", "--screen", 24
    take = walk(tmp_path, [0] * 4 + [0.1] * 4)
    mien(tmp_path, "window", take, *arguments, "--headless", "--record", "w.mp4")
    rows = [frame.image[90, :, 0] for frame in read_video(tmp_path / "w.mp4")]
    stripes = [np.flatnonzero(row > 127).mean() + 0.5 for row in rows]
    # The screen is 0.531 m wide.
    assert len(rows) == 8
    assert (stripes[0], stripes[-1]) == pytest.approx((160, 160 + 320 * 0.1 / 0.531), abs=2)


def test_a_real_face_looks_into_the_room(talk, tmp_path):
    mien(tmp_path, "window", talk, "--headless", "--record", "w.mp4", "--size", "160x90")
    frames = [*read_video(tmp_path / "w.mp4")]
    assert len(frames) == len([*read_video(talk)]) and frames[-1].image.std() > 25
