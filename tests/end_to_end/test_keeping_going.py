"""Faults and changes, each against the running program."""

import fcntl
import os
import signal
import subprocess
import sys

import pytest
from pythonosc.udp_client import SimpleUDPClient

from programs import MIEN, Receiver, decoded, frame_times, lines_of, mien, started, wait_for

SMALL = ("--size", "128x72", "--no-overlays")


def goes_on(receiver, frames=10):
    sent = len(receiver.values("/mien/frame"))
    wait_for(lambda: len(receiver.values("/mien/frame")) > sent + frames)


def logged(folder, words):
    path = folder / "a.log"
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
    assert corners[-1] == pytest.approx((0, 255, 0), abs=9)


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
        ) as run,
    ):
        for name in ("a.mp4", "a.jsonl"):
            logged(tmp_path, f"{name}: cannot be written")
        goes_on(receiver)
        assert finish(run, status=1).count("cannot be written") == 2
    assert len(frame_times(tmp_path / "a.mp4")) > 3
    assert len(lines_of(tmp_path / "a.jsonl")) > 3


def test_outputs_that_hang_hold_up_neither_osc_nor_the_exit(tmp_path, long_take):
    os.mkfifo(tmp_path / "a.jsonl")
    unread = os.open(tmp_path / "a.jsonl", os.O_RDONLY | os.O_NONBLOCK)
    fcntl.fcntl(unread, fcntl.F_SETPIPE_SZ, 4096)
    with Receiver() as receiver:
        options = ("--headless", "--osc", receiver.option, "--take", "a.jsonl", "--force")
        with started(tmp_path, "mirror", long_take, *options) as run:
            goes_on(receiver, 40)
            assert "has hung" in finish(run, status=1)
        assert receiver.values("/mien/code")[-1] == [0]
    os.close(unread)


def test_the_watchdog_ends_a_run_whose_window_hangs(desktop, long_take):
    with desktop.mirror(long_take, "--watchdog", 3) as run:
        desktop.server.send_signal(signal.SIGSTOP)
        try:
            assert run.wait(60) == 1
        finally:
            desktop.server.send_signal(signal.SIGCONT)
        assert "window.py" in run.stderr.read()


def test_the_watchdog_ends_a_run_whose_reading_hangs(tmp_path, long_take):
    hang = (
        "import sys, time; from avatar.app import cli, perceiving;"
        "perceiving.Reader.read = lambda _, r: r if r.time < 3 else time.sleep(999);"
        "sys.exit(cli.main())"
    )
    with Receiver() as receiver:
        options = ("--headless", "--osc", receiver.option, "--watchdog", 2)
        program = [sys.executable, "-c", hang]
        with started(tmp_path, "mirror", long_take, *options, program=program) as run:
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
    with Receiver() as spare:
        port = spare.port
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
    assert decoded(tmp_path / "a.mp4", "-f", "rawvideo", "-pix_fmt", "rgb24")[-3:] == pytest.approx(
        (255, 0, 0), abs=9
    )
    assert not (tmp_path / "leak.mp4").exists()


def test_the_test_pattern_names_each_channel(tmp_path):
    lines = mien(tmp_path, "mirror", "pattern", "--headless").stdout.splitlines()
    assert lines[0].endswith("yaw: turns to their own left")
    assert len(lines) == 8 + 52 + 6
