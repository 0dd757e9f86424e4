from contextlib import suppress

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.errors import MienError
from avatar.sources.video import read_video
from programs import ffmpeg

ODD_VIDEOS = {
    "anamorphic.mp4": 117, "animated.gif": 31, "hevc_10bit.mov": 117, "mjpeg_422.avi": 59,
    "odd_size_444.mkv": 117, "rotation_90.mp4": 117, "rotation_180.mp4": 117,
    "rotation_270.mov": 117, "vfr.mp4": 75, "vp8_no_duration.webm": 117, "vp9.webm": 117,
}  # fmt: skip
PATTERN = ("-f", "lavfi", "-i", "testsrc2=size=160x120:duration=3")


def difference(picture, other):
    return cv2.absdiff(cv2.resize(picture, other.shape[1::-1]), other).mean()


@pytest.mark.parametrize(("name", "count"), ODD_VIDEOS.items())
def test_an_odd_video_shows_the_reference_scene_at_the_same_times(data, name, count):
    reference = list(read_video(data / "odd-formats/reference.mp4"))
    frames = list(read_video(data / "odd-formats" / name))
    assert len(frames) == count
    assert frames[-1].seconds == pytest.approx(reference[-1].seconds, abs=0.13)
    for picture, seconds, *_ in frames[::10]:
        assert picture.shape[1] / picture.shape[0] == pytest.approx(4 / 3, abs=0.01)
        assert difference(picture, reference[round(seconds * 30)].image) < 4


@pytest.mark.parametrize(("degrees", "flip"), [(90, False), (0, True), (90, True), (270, True)])
def test_a_display_matrix_is_applied_as_ffmpeg_applies_it(tmp_path, degrees, flip):
    picture = cv2.resize(np.random.default_rng(1).integers(0, 255, (3, 4, 3), np.uint8), (64, 48))
    with av.open(tmp_path / "turned.mp4", "w") as file:
        stream = file.add_stream("libx264", 30, width=64, height=48)
        stream.set_display_rotation(degrees, hflip=flip)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")) + stream.encode())
    ffmpeg("-i", tmp_path / "turned.mp4", tmp_path / "shown.png")
    shown, (frame,) = cv2.imread(str(tmp_path / "shown.png")), read_video(tmp_path / "turned.mp4")
    assert frame.image.shape == shown.shape
    assert difference(frame.image, shown) < 4


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".gif"])
def test_a_cut_file_gives_what_it_has_and_says_so(tmp_path, suffix):
    path, frames = tmp_path / f"cut{suffix}", []
    ffmpeg(*PATTERN, "-movflags", "faststart", path)
    assert len(list(read_video(path))) == 75
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(MienError, match=f"cut{suffix}: truncated"):
        frames.extend(read_video(path))
    assert 10 < len(frames) < 75


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path):
    ffmpeg(*PATTERN, "-f", "lavfi", "-i", "sine=duration=6", tmp_path / "long.mkv")
    assert len(list(read_video(tmp_path / "long.mkv"))) == 75


def test_sound_and_text_are_not_video(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "sine=duration=1", tmp_path / "tone.wav")
    (tmp_path / "notes.txt").write_text("FFmpeg would show this as a terminal.\n" * 200)
    with pytest.raises(MienError, match=r"tone\.wav: holds no video"):
        next(read_video(tmp_path / "tone.wav"))
    with pytest.raises(MienError, match=r"notes\.txt: not a video"):
        next(read_video(tmp_path / "notes.txt"))


@pytest.mark.parametrize("name", ["huge.mp4", "huge.mkv"])
def test_video_above_8k_is_refused(tmp_path, name):
    source = ("-f", "lavfi", "-i", "color=size=8400x4800")
    ffmpeg(*source, "-frames:v", 1, "-preset", "ultrafast", tmp_path / name)
    with pytest.raises(MienError, match=r"huge.*8K"):
        next(read_video(tmp_path / name))


@pytest.fixture(scope="module")
def small_clip(tmp_path_factory):
    path = tmp_path_factory.mktemp("clip") / "small.mp4"
    ffmpeg(*PATTERN, "-t", 0.3, "-s", "32x32", path)
    return path


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255)), max_size=8))
def test_damage_is_only_ever_a_mien_error(small_clip, changes):
    content, path = bytearray(small_clip.read_bytes()), small_clip.with_stem("damaged")
    for place, value in changes:
        content[place % len(content)] = value
    path.write_bytes(content)
    with suppress(MienError):
        times = [frame.seconds for frame in read_video(path)]
        assert times == sorted(set(times))
