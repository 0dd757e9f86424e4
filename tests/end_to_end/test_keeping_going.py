"""Faults and changes, each against the running program."""

import fcntl
import os
import signal
import socket
import subprocess
import sys
import time

import numpy as np
import pytest
from pythonosc.udp_client import SimpleUDPClient

from avatar.runtime.profiles import load_profile
from programs import (
    MIEN,
    NO_SHADER_CACHE,
    Receiver,
    decoded,
    frame_times,
    lines_of,
    mien,
    started,
    wait_for,
)

SMALL = ("--size", "128x72", "--no-overlays")


def goes_on(receiver, frames=10):
    sent = len(receiver.values("/mien/frame"))
    wait_for(lambda: len(receiver.values("/mien/frame")) > sent + frames)


def patched(code):
    """Mien's command line, after some code has run."""
    start = "import sys; from avatar.cli import main as cli; cli.configure_libraries()"
    return [sys.executable, "-c", f"{start}\n{code}\nsys.exit(cli.main())"]


def free_port():
    with Receiver() as spare:
        return spare.port


def logged(folder, words, name="a.log"):
    path = folder / name
    return wait_for(lambda: path.exists() and path.read_text().count(words))


def finish(run, status=0):
    run.terminate()
    errors = run.communicate(timeout=60)[1]
    assert (run.returncode, "Traceback" in errors) == (status, False), errors
    return errors


def test_an_edited_scene_is_reloaded_and_a_broken_one_is_reported_once(tmp_path, long_take):
    scene, shape = tmp_path / "a.toml", "/mien/face/0/shape/mouthSmileLeft"
    with Receiver() as first, Receiver() as second:
        scene.write_text(f'[outputs]\nosc = "{first.option}"')
        options = ("--scene", scene, "--headless", "--log", "a.log", "--record", "a.mp4", *SMALL)
        with started(tmp_path, "mirror", long_take, *options) as run:
            goes_on(first)
            good = f'[outputs]\nosc = "{second.option}"\n[gains]\nmouthSmileLeft = 0.5'
            scene.write_text(f'background = "green"\n{good}')
            wait_for(lambda: second.values(shape)[-1:] == [[0.375]])
            assert first.values(shape)[-1] == [0]
            scene.write_text("[outputs\n")
            logged(tmp_path, "is not valid TOML")
            scene.write_text('character = "gone.vrm"\nbackground = "red"')
            logged(tmp_path, "gone.vrm")
            goes_on(second)
            assert finish(run).count("TOML") == 1
    pictures = decoded(tmp_path / "a.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24")
    corners = pictures.reshape(-1, 72 * 128, 3)[:, 0]
    assert corners[0].max() < 60
    assert corners[-1].tolist() == pytest.approx((0, 255, 0), abs=9)


def test_a_full_disk_leaves_playable_files_and_the_mirror_goes_on(tmp_path, long_take):
    limited = ["prlimit", "--fsize=150000", *MIEN]
    outputs = ("--record", "a.mp4", "--take", "a.jsonl", "--log", "a.log", "--size", "320x180")
    with (
        Receiver() as receiver,
        started(
            tmp_path,
            *("mirror", long_take, "--headless", "--osc", receiver.option, *outputs),
            program=limited,
            PYTHONDONTWRITEBYTECODE="1",
            **NO_SHADER_CACHE,
        ) as run,
    ):
        for name in ("a.mp4", "a.jsonl"):
            logged(tmp_path, f"{name}: cannot be written")
        goes_on(receiver)
        assert finish(run, status=1).count("cannot be written") == 2
    assert len(frame_times(tmp_path / "a.mp4")) > 3
    assert len(lines_of(tmp_path / "a.jsonl")) > 3


def test_outputs_that_hang_hold_up_neither_osc_nor_the_exit(tmp_path, long_take):
    pipes = []
    for name in ("a.jsonl", "a.mkv"):
        os.mkfifo(tmp_path / name)
        pipes.append(os.open(tmp_path / name, os.O_RDONLY | os.O_NONBLOCK))
        fcntl.fcntl(pipes[-1], fcntl.F_SETPIPE_SZ, 4096)
    hasty = patched("from avatar import concurrency; concurrency._HANG_TIMEOUT = 1")
    with Receiver() as receiver:
        options = ("--headless", "--osc", receiver.option, "--force", "--size", "320x180")
        files = ("--take", "a.jsonl", "--record", "a.mkv")
        with started(tmp_path, "mirror", long_take, *options, *files, program=hasty) as run:
            goes_on(receiver, 90)
            assert finish(run, status=1).count("gave up waiting") == 2
        assert receiver.values("/mien/code")[-1] == [0]
    for pipe in pipes:
        os.close(pipe)


def test_a_computer_that_is_too_slow_drops_old_frames(tmp_path):
    """A picture's time is its number, and reading one lasts until ten more have come."""
    slow = patched("""
import itertools, time, numpy
from avatar.runtime import reader
from avatar.sources import capture, frame
from perception.reading import Reading
sent, numbers = [0], []
def connect(_):
    for sent[0] in itertools.count(20):
        yield frame.Frame(numpy.full((8, 8, 3), 99, "u1"), sent[0], arrived=time.perf_counter())
        time.sleep(0.005)
def read(_, item):
    numbers.append(sent[0])
    while sent[0] < numbers[-1] + 10:
        time.sleep(0.005)
    return Reading(item.seconds, (), (), (8, 8))
capture.CameraConnector.connect, reader.FrameReader.read = connect, read
reader.FrameReader.prepare = lambda *_: None
""")
    with Receiver() as receiver:
        with started(
            tmp_path, "mirror", 0, "--headless", "--osc", receiver.option, program=slow
        ) as run:
            goes_on(receiver, 12)
            finish(run)
        times = [each for (each,) in receiver.values("/mien/time")[:12]]
    assert np.median(np.diff(times)) >= 9


def test_sigterm_while_starting_is_a_clean_stop(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        with started(tmp_path, "mirror", url, "--headless", "--log", "a.log") as run:
            with server.accept()[0]:
                run.terminate()
            assert run.wait(60) == 0
    assert (tmp_path / "a.log").read_text().endswith(" stopped\n")


def test_a_scene_that_is_broken_at_the_start_is_in_the_log(tmp_path):
    (tmp_path / "a.toml").write_text("[outputs")
    mien(tmp_path, "--scene", "a.toml", "--log", "a.log", status=1)
    assert "is not valid TOML" in (tmp_path / "a.log").read_text()


def test_the_source_changes_and_one_that_will_not_open_is_withdrawn(tmp_path, long_take):
    def edit(text):
        (tmp_path / "a.toml").write_text(f"[camera]\n{text}")

    edit("")
    with Receiver() as receiver:
        options = ("--scene", "a.toml", "--headless", "--osc", receiver.option, "--log", "a.log")
        with started(tmp_path, "mirror", long_take, *options) as run:
            goes_on(receiver, 50)
            edit("source = 'gone.mp4'")
            logged(tmp_path, "gone.mp4: no such file")
            goes_on(receiver)
            edit("source = 'gone.mp4'\nrotate = 90")
            wait_for(lambda: logged(tmp_path, "reloaded") == 2)
            goes_on(receiver)
            edit("source = 'pattern'\nrotate = 90")
            wait_for(lambda: logged(tmp_path, "reloaded") == 3)
            goes_on(receiver)
            run.terminate()
            printed, errors = run.communicate(timeout=60)
    assert errors.count("gone.mp4") == 1
    assert printed.splitlines()[1].endswith("yaw: turns to their own left")


def test_the_port_takes_a_neutral_that_outlasts_a_kill(tmp_path):
    port = free_port()
    options = ("--headless", "--loop", "--listen", port, "--person", "Ada")
    with (
        started(tmp_path, "mirror", "demo", *options) as run,
        SimpleUDPClient("127.0.0.1", port) as client,
    ):

        def saved():
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.3)
            client.send_message("/mien/control/neutral", 1)
            return next(tmp_path.rglob("person-ada.json"), None)

        path = wait_for(saved)
    assert load_profile(path).straight_ahead


def test_the_port_sets_the_emotion_says_a_line_and_changes_the_character(desktop, long_take):
    port = free_port()
    (desktop.folder / "a.toml").write_text("overlays = []\nbackground = 'green'")
    options = ("--scene", "a.toml", "--listen", port, "--voice", "gone.onnx")
    spy = patched("""
from avatar.mirror.view import MirrorView
draw, shown = MirrorView.draw, set()
def spy(view, *moment):
    draw(view, *moment)
    pose, words = view._instances[0].pose, view._speech.player.caption
    character = view._state.store.scene.character
    now = {character, words, *(e for e, v in pose.emotions.items() if v > 0.9)}
    for each in now - shown:
        print(each, file=open("shown", "a", buffering=1))
    shown.update(now)
MirrorView.draw = spy
""")
    with (
        desktop.mirror(long_take, *options, program=spy) as run,
        SimpleUDPClient("127.0.0.1", port) as client,
    ):
        for command, value in (("emotion", "fear"), ("say", "Good day"), ("character", "maxine")):
            client.send_message(f"/mien/control/{command}", value)
            logged(desktop.folder, value, "shown")
        finish(run)


def test_the_installation_fills_the_screen_and_hides_the_pointer(desktop, long_take):
    spy = patched("""
import pygame
from avatar.render.window import Window
swap = Window.swap
def spy(window):
    swap(window)
    print(pygame.mouse.get_visible(), window.size, file=open("shown", "a"))
Window.swap = spy
""")
    with desktop.mirror(long_take, "--scene", "installation", program=spy) as run:
        logged(desktop.folder, "False (960, 600)", "shown")
        wait_for(lambda: desktop.screen()[5, 5].any() and desktop.screen()[-5, -5].any())
        finish(run)
    assert "True" not in (desktop.folder / "shown").read_text()


def test_the_watchdog_ends_a_run_whose_window_hangs(desktop, long_take):
    with desktop.mirror(long_take, "--watchdog", 3) as run:
        desktop.server.send_signal(signal.SIGSTOP)
        try:
            assert run.wait(60) == 1
        finally:
            desktop.server.send_signal(signal.SIGCONT)
        assert "window.py" in run.stderr.read()


def test_the_watchdog_ends_a_run_whose_reading_hangs(tmp_path, long_take):
    hang = patched(
        "import time; from avatar.runtime import reader;"
        "reader.FrameReader.read = lambda _, r: r if r.time < 3 else time.sleep(999)"
    )
    with Receiver() as receiver:
        options = ("--headless", "--osc", receiver.option, "--watchdog", 2)
        with started(tmp_path, "mirror", long_take, *options, program=hang) as run:
            assert run.wait(60) == 1
        assert receiver.values("/mien/time")[-1][0] > 2.9


def test_recordings_rotate_and_only_the_newest_stay(tmp_path, long_take):
    long_take.write_text("".join(long_take.read_text().splitlines(keepends=True)[:150]))
    (tmp_path / "a.toml").write_text('[outputs]\nrecord = "v-%H%M%S.mp4"\nsplit = 0.02\nkeep = 2')
    (tmp_path / "v-mine.mp4").touch()
    said = mien(tmp_path, "mirror", long_take, "--scene", "a.toml", "--headless", *SMALL).stderr
    assert said.count("saved") == 5
    kept = sorted(tmp_path.glob("v-[0-9]*.mp4"), key=os.path.getmtime)
    assert [len(frame_times(each)) for each in kept] == pytest.approx([36, 5], abs=2)
    assert (tmp_path / "v-mine.mp4").exists()


def test_it_stops_with_its_parent(tmp_path, long_take):
    with Receiver() as receiver, subprocess.Popen(["sleep", "300"]) as parent:
        options = ("--headless", "--osc", receiver.option, "--parent", parent.pid)
        with started(tmp_path, "mirror", long_take, *options) as run:
            goes_on(receiver)
            parent.kill()
            assert run.wait(60) == 0


def test_one_mien_shows_anothers_face_and_obeys_only_what_is_offered(tmp_path, long_take):
    port = free_port()
    (tmp_path / "red.toml").write_text('background = "red"\n[outputs]\nrecord = "leak.mp4"')
    (tmp_path / "a.toml").write_text('[control]\nscenes = ["red.toml"]')
    options = ("--scene", "a.toml", "--headless", "--listen", port, "--log", "a.log", *SMALL)
    with (
        Receiver() as echo,
        started(
            tmp_path, "mirror", "osc", "--osc", echo.option, "--record", "a.mp4", *options
        ) as run,
    ):
        goes_on(echo, 1)
        with started(tmp_path, "mirror", long_take, "--headless", "--osc", f"mien@:{port}"):
            wait_for(lambda: [0.75] in echo.values("/mien/face/0/shape/mouthSmileLeft"))
        with SimpleUDPClient("127.0.0.1", port) as client:
            for name in ("red", "stream", "./a.toml"):
                client.send_message("/mien/control/scene", name)
        logged(tmp_path, "no scene 'stream'")
        goes_on(echo, 20)
        assert "dropped 2" in finish(run)
    corner = decoded(tmp_path / "a.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24")[-3:]
    assert corner.tolist() == pytest.approx((255, 0, 0), abs=9)
    assert not (tmp_path / "leak.mp4").exists()


def test_the_test_pattern_names_each_channel(tmp_path):
    lines = mien(tmp_path, "mirror", "pattern", "--headless").stdout.splitlines()
    assert lines[0].endswith("yaw: turns to their own left")
    assert len(lines) == 8 + 52 + 6
