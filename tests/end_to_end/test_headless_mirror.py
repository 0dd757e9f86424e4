import signal
import socket
import subprocess

import pytest

from programs import Receiver, ffmpeg, frame_times, lines_of, mien, need, started, wait_for


def test_a_real_smile_puts_joy_and_then_neutral_on_the_wire(tmp_path, smile):
    # He relaxes in the clip's last two frames, too few to settle a label, so the last is held.
    held = tmp_path / "held.mp4"
    ffmpeg("-i", smile, "-an", "-vf", "tpad=stop=30:stop_mode=clone", "-crf", 12, held)
    with Receiver() as one, Receiver() as two:
        outputs = ("--osc", one.option, "--osc", two.option)
        done = mien(tmp_path, "mirror", held, "--headless", *outputs, PYTHONPROFILEIMPORTTIME="1")
    assert [sent[1:3] for sent in one.values("/mien/emotion")] == [[1, "joy"], [7, "neutral"]]
    assert len(one.values("/mien/code")) == 72 + 30 + 1
    assert one.values("/mien/code")[-1] == [0]
    # Heartbeats go by the clock, between any two frames.
    frames = [[each for each in to.datagrams if b"heartbeat" not in each] for to in (one, two)]
    assert frames[0] == frames[1]
    assert "1 joy" in done.stdout
    assert "avatar.osc.sender" in done.stderr
    assert "OpenGL" not in done.stderr
    assert list(tmp_path.iterdir()) == [held]


def test_a_smile_that_lasts_to_the_end_is_released_on_the_wire(tmp_path, smile):
    with Receiver() as receiver:
        mien(tmp_path, "mirror", smile, "--headless", "--osc", receiver.option)
    assert [sent[1] for sent in receiver.values("/mien/emotion")] == [1, 7]


def test_with_no_face_code_0_is_repeated_and_nothing_happens(tmp_path, data):
    with Receiver() as receiver:
        clip = data / "video/pyfeat_no_face.mp4"
        mien(tmp_path, "mirror", clip, "--headless", "--osc", receiver.option)
    assert receiver.values("/mien/code") == [[0]] * (95 + 1)
    assert receiver.values("/mien/emotion") == receiver.values("/mien/enter") == []


def test_a_take_stands_in_for_its_video(tmp_path, smile):
    live = mien(tmp_path, "mirror", smile, "--headless", "--take", "a.jsonl")
    played = mien(tmp_path, "mirror", "a.jsonl", "--headless")
    assert "joy" in played.stdout
    assert played.stdout == live.stdout


def test_a_recording_has_every_frame_at_the_sources_time(tmp_path, data):
    clip = data / "odd-formats/vfr.mp4"
    mien(tmp_path, "mirror", clip, "--headless", "--record", "a.mp4", "--size", "320x180")
    assert frame_times(tmp_path / "a.mp4") == pytest.approx(frame_times(clip), abs=0.002)


def test_a_photo_keeps_its_expression(tmp_path, data):
    done = mien(tmp_path, "mirror", data / "odd-formats/exif_6.jpg", "--headless")
    assert done.stdout.split() == ["0.00", "s", "1", "joy"]


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGKILL"])
def test_a_signal_leaves_a_playable_recording_and_a_readable_take(tmp_path, long_take, name):
    files = ("--record", "a.mp4", "--take", "a.jsonl", "--size", "320x180")
    with (
        Receiver() as receiver,
        started(
            tmp_path, "mirror", long_take, "--headless", "--osc", receiver.option, *files
        ) as run,
    ):
        wait_for(lambda: len(receiver.values("/mien/code")) > 40)
        wait_for(lambda: b"mdat" in (tmp_path / "a.mp4").read_bytes().partition(b"mdat")[2])
        run.send_signal(getattr(signal, name))
        _, err = run.communicate(timeout=60)
    frames, readings = len(frame_times(tmp_path / "a.mp4")), len(lines_of(tmp_path / "a.jsonl"))
    assert 1 <= frames <= readings < 3600
    if name != "SIGKILL":
        assert run.returncode == 0, err
        assert receiver.values("/mien/code")[-1] == [0]


def test_a_person_is_saved_used_and_never_overwritten_when_damaged(tmp_path, smile):
    mirror = ("mirror", smile, "--headless", "--person", "Ada")
    assert (
        "no such profile"
        in mien(tmp_path, "analyze", smile, "-o", "a.csv", *mirror[3:], status=1).stderr
    )
    mien(tmp_path, *mirror)
    (profile,) = tmp_path.rglob("person-ada.json")
    assert "joy" in mien(tmp_path, *mirror).stdout
    profile.write_text('{"v": ')
    assert f"{profile}: damaged profile" in mien(tmp_path, *mirror, status=1).stderr
    assert profile.read_text() == '{"v": '


def test_a_live_stream_is_mirrored_until_ctrl_c(tmp_path, smile):
    need("ffmpeg")
    with socket.create_server(("127.0.0.1", 0)) as server, Receiver() as receiver:
        url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        server.settimeout(60)
        with started(tmp_path, "mirror", url, "--headless", "--osc", receiver.option) as run:
            camera = ["ffmpeg", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", smile, "-an"]
            camera += ["-c:v", "copy", "-f", "mpegts", "-"]
            with server.accept()[0] as line, subprocess.Popen(camera, stdout=line) as sender:
                try:
                    wait_for(lambda: [1] in receiver.values("/mien/code"))
                    run.send_signal(signal.SIGINT)
                    assert run.wait(60) == 0
                finally:
                    sender.kill()
    assert receiver.values("/mien/code")[-1] == [0]
