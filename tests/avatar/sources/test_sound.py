"""A beep and a flash come together, one second into each file."""

import socket
import threading
from contextlib import closing
from itertools import islice, pairwise

import numpy as np
import pytest
from scipy.io import wavfile

from avatar.analysis.command import expand_inputs
from avatar.analysis.readers import video_results
from avatar.cli.main import parse_arguments
from avatar.errors import MienError
from avatar.sources.sound import SoundUse
from avatar.sources.source import open_source
from programs import ffmpeg, wait_for

RATE = 48_000
TIMES = np.arange(2 * RATE) / RATE
BEEP = np.float32(0.5 * np.cos(2 * np.pi * 500 * TIMES) * ((TIMES >= 1) & (TIMES < 1.2)))
FLASH = "color=gray:s=32x32:r=25:d=2,drawbox=c=white:t=fill:enable='between(t,0.99,1.19)'"
PICTURE, SOUND = ("-f", "lavfi", "-i", FLASH), ("-i", "beep.wav")


@pytest.fixture(autouse=True)
def beep(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    wavfile.write("beep.wav", RATE, BEEP)
    return tmp_path / "beep.wav"


def frames_of(name, use=SoundUse.HEAR, **options):
    return open_source(name, threading.Event(), sound=lambda: use, **options).items


def sound_of(frames):
    return [each.shifted(frame.seconds) for frame in frames for each in frame.sound]


def onsets(times):
    times = np.asarray(times)
    return list(times[np.diff(times, prepend=-9) > 0.5])


def beeps(frames):
    loud = [
        each.seconds + np.flatnonzero(np.abs(each.samples).max(axis=1) > 0.1) / each.rate
        for each in sound_of(frames)
    ]
    return onsets(np.concatenate(loud))


def flashes(frames):
    return onsets([each.seconds for each in frames if each.has_image and each.image.min() > 200])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.WAV", "-c:a pcm_u8 -ar 8000"),
        ("a.wav", "-c:a pcm_s24le -ar 192000 -ac 6"),
        ("a.mp3", "-f lavfi -i color=d=0.04 -map 0 -map 1 -c:v mjpeg -disposition:v attached_pic"),
        ("a.opus", ""),
        ("a.mp4", ""),
    ],
)
def test_a_sound_file_is_frames_with_no_image(name, options):
    ffmpeg(*SOUND, *options.split(), name)
    frames = list(frames_of(name, rotate=90))
    assert not any(each.has_image for each in frames)
    assert [each.seconds for each in frames[:60]] == pytest.approx(np.arange(60) / 30)
    assert len(frames) < 62
    assert beeps(frames) == pytest.approx([1], abs=0.003)
    assert all(a.end == pytest.approx(b.seconds) for a, b in pairwise(sound_of(frames)))


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("primed.mp4", "", "-ac 6"),
        ("late.ts", "-itsoffset 0.5 -ss 0.5", ""),
        ("gap.mkv", "", "-af aselect='not(between(t,0.2,0.8))'"),
        ("early.mkv", "", "-vf select='gte(t,0.5)' -fps_mode passthrough"),
        ("paused.mp4", "", "-vf select='not(between(t,0.1,0.9))' -fps_mode passthrough"),
        ("two.mkv", "-f lavfi -i anullsrc=d=2", "-map 0 -map 1 -map 2 -disposition:a:1 default"),
    ],
)
def test_a_videos_sound_is_on_its_pictures_clock(name, before, after):
    ffmpeg(*PICTURE, *before.split(), *SOUND, *after.split(), name)
    frames = list(frames_of(name))
    assert len(flashes(frames)) == 1
    assert beeps(frames) == pytest.approx(flashes(frames), abs=0.003)


def test_an_avi_with_b_frames_keeps_its_length():
    ffmpeg(*PICTURE, "-c:v", "libx264", "b.avi")
    assert [each.seconds for each in frames_of("b.avi")] == pytest.approx(np.arange(50) / 25)


def test_sound_keeps_step_through_a_restarted_clock_a_new_rate_and_a_loop(tmp_path):
    ffmpeg(*PICTURE, *SOUND, "a.ts", "-ar", 32000, "-ac", 2, "b.ts")
    (tmp_path / "ab.ts").write_bytes(b"".join((tmp_path / f"{n}.ts").read_bytes() for n in "ab"))
    with closing(frames_of("ab.ts", loop=True)) as items:
        frames = list(islice(items, 150))
    assert beeps(frames) == pytest.approx([1, 3, 5], abs=0.02)
    assert beeps(frames) == pytest.approx(flashes(frames), abs=0.015)
    assert {each.rate for each in sound_of(frames)} == {48000, 32000}


def test_sound_is_decoded_and_outlasts_the_picture_only_as_it_is_wanted():
    ffmpeg("-t", 0.4, *PICTURE, *SOUND, "-c:a", "flac", "long.mkv")
    assert [each.sound for each in frames_of("long.mkv", SoundUse.IGNORE)] == [()] * 10
    assert len(list(frames_of("long.mkv"))) == 10
    kept = list(frames_of("long.mkv", SoundUse.KEEP))
    assert np.concatenate([each.samples[:, 0] for each in sound_of(kept)]) == pytest.approx(
        BEEP, abs=1e-4
    )


def test_damaged_sound_leaves_the_picture_whole(caplog):
    ffmpeg(*PICTURE, *SOUND, "-c:a", "aac", "-bsf:a", "noise=amount=2", "bad.mkv")
    frames = list(frames_of("bad.mkv"))
    assert len(frames) == 50
    assert caplog.text.count("some of its sound cannot be decoded") == 1
    assert all(np.abs(each.samples).max() <= 1 for each in sound_of(frames))


def test_a_cut_wave_file_is_told_from_one_that_was_piped(beep):
    whole, frames = beep.read_bytes(), []
    beep.write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(MienError, match=r"beep\.wav: truncated"):
        frames.extend(frames_of("beep.wav"))
    assert beeps(frames) == pytest.approx([1])
    options = parse_arguments(["analyze", "beep.wav", "-o", "a.jsonl"])
    *readings, error = video_results(beep, options)
    assert (len(readings), type(error)) == (len(frames), MienError)
    size, unknown = whole.index(b"data") + 4, b"\xff" * 4
    beep.write_bytes(b"RIFF" + unknown + whole[8:size] + unknown + whole[size + 4 :])
    assert len(list(frames_of("beep.wav"))) == 60
    beep.write_bytes(whole[: size + 4])
    with pytest.raises(MienError, match="holds no sound"):
        next(frames_of("beep.wav"))


@pytest.mark.parametrize("name", ["a.mp3", "a.opus"])
def test_a_cut_mp3_or_ogg_gives_what_it_has_and_then_an_error(name, tmp_path):
    ffmpeg(*SOUND, "-af", "apad=whole_dur=4", "-vbr", "off", name)
    whole, frames = (tmp_path / name).read_bytes(), []
    assert beeps(frames_of(name)) == pytest.approx([1], abs=0.01)
    (tmp_path / name).write_bytes(whole[: len(whole) * 2 // 3])
    with pytest.raises(MienError, match=f"{name}: truncated"):
        frames.extend(frames_of(name))
    assert beeps(frames) == pytest.approx([1], abs=0.01)


def test_joined_mp3s_whose_length_is_guessed_too_long_are_whole(tmp_path):
    ffmpeg(*SOUND, "-q:a", "2", "a.mp3")
    ffmpeg("-f", "lavfi", "-i", "anoisesrc=d=2", "-q:a", "2", "b.mp3")
    (tmp_path / "ab.mp3").write_bytes(b"".join((tmp_path / f"{n}.mp3").read_bytes() for n in "ab"))
    assert list(frames_of("ab.mp3"))[-1].seconds == pytest.approx(4, abs=0.2)


def test_floats_and_rates_out_of_range_do_no_harm():
    wavfile.write("wild.wav", 8000, np.float32([np.nan, np.inf, 7, -0.5] * 100))
    assert list(sound_of(frames_of("wild.wav"))[0].samples[:4, 0]) == [0, 0, 1, -0.5]
    wavfile.write("slow.wav", 1, BEEP)
    with pytest.raises(MienError, match="holds no sound"):
        next(frames_of("slow.wav"))


def test_a_folder_stands_for_its_sound_files_only_if_it_has_no_photos(tmp_path, beep):
    assert list(expand_inputs([str(tmp_path)])) == [str(beep)]
    (tmp_path / "me.jpg").touch()
    assert list(expand_inputs([str(tmp_path)])) == [str(tmp_path / "me.jpg")]


def test_the_sound_of_dropped_live_frames_is_not_lost(tmp_path):
    ffmpeg(*PICTURE, *SOUND, "-c:a", "aac", "live.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:

        def send():
            with server.accept()[0] as client:
                client.sendall((tmp_path / "live.ts").read_bytes())

        threading.Thread(target=send).start()
        items = frames_of(f"tcp://127.0.0.1:{server.getsockname()[1]}")
        frames = [next(items)]
        wait_for(lambda: all(each.name != "source" for each in threading.enumerate()))
        frames += items
    assert len(frames) <= 2
    assert sum(each.end - each.seconds for each in sound_of(frames)) > 1.6
    assert frames[-1].seconds - beeps(frames)[0] == pytest.approx(0.96, abs=0.003)
