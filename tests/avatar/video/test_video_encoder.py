from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from avatar.errors import MienError, UsageError
from avatar.files import OutputFile
from avatar.sources.video import read_video
from avatar.urls import redacted
from avatar.video.encoder import VideoEncoder, claim_destination
from avatar.video.formats import FILE_CONTAINERS
from avatar.video.recorder import Recorder
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings
from perception.reading import Box
from programs import decoded, ffmpeg, frame_times

LEFT, RIGHT = Box(0, 0, 64, 96), Box(128, 0, 64, 96)


def textures(count, size=(192, 96)):
    """Detail everywhere, and new in every frame, so that an error tells the quantiser's step."""
    random = np.random.default_rng(1)
    for _ in range(count):
        noise = cv2.GaussianBlur(random.normal(0, 60, size[::-1]), (0, 0), 0.8)
        yield np.dstack([np.clip(128 + noise, 0, 255).astype(np.uint8)] * 3)


def error(path, index, box):
    x, y, width, height = box
    source, coded = list(textures(index + 1))[index], list(read_video(path))[index].image
    return np.std((coded.astype(int) - source)[y : y + height, x : x + width])


def code(path, coding, faces, **settings):
    with OutputFile(path) as file, VideoEncoder(file, coding, **settings) as coder:
        for n, (picture, boxes) in enumerate(zip(textures(len(faces)), faces, strict=True)):
            coder.write(picture, n / 30, [*map(FaceRoi, boxes)])
    return path


@pytest.mark.parametrize(
    "coding",
    [
        EncoderSettings(),
        EncoderSettings(preset="ultrafast"),
        EncoderSettings(bitrate=600),
        EncoderSettings("hevc"),
        EncoderSettings("hevc", "ultrafast"),
        EncoderSettings("vp9"),
        EncoderSettings("vp9", "veryslow"),
    ],
)
def test_every_setting_heeds_a_face_and_follows_it(tmp_path, coding):
    path = code(tmp_path / "a.mkv", coding, [[LEFT]] * 8 + [[RIGHT]] * 30)
    assert error(path, 5, LEFT) < 0.8 * error(path, 5, RIGHT)
    assert error(path, 37, RIGHT) < 0.8 * error(path, 37, LEFT)


@pytest.mark.parametrize("codec", ["h264", "hevc", "vp9"])
def test_a_face_may_come_late_and_leave_early(tmp_path, codec):
    path = code(tmp_path / "a.mkv", EncoderSettings(codec), [[]] * 30 + [[LEFT]] * 15 + [[]] * 35)
    assert error(path, 44, LEFT) < 0.8 * error(path, 44, RIGHT)
    assert error(path, 79, LEFT) == pytest.approx(error(path, 79, RIGHT), rel=0.12)


def test_with_no_face_in_view_the_pictures_are_those_of_a_plain_encode(tmp_path):
    plain = code(tmp_path / "plain.mp4", EncoderSettings(uniform=True), [[LEFT]] * 6)
    nobody = code(tmp_path / "nobody.mp4", EncoderSettings(), [[Box(500, 0, 64, 64)]] * 6)
    assert np.array_equal(decoded(plain, "-f", "rawvideo"), decoded(nobody, "-f", "rawvideo"))


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_a_recording_can_favour_a_face(tmp_path, suffix):
    with (
        OutputFile(tmp_path / f"a{suffix}") as file,
        closing(Recorder(file, (192, 96), preferential=True)) as recorder,
    ):
        for n, picture in enumerate(textures(6)):
            recorder.write(cv2.cvtColor(picture, cv2.COLOR_BGR2RGBA), n / 30, [FaceRoi(LEFT)])
    assert error(file.path, 5, LEFT) < 0.8 * error(file.path, 5, RIGHT)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("suffix", FILE_CONTAINERS)
def test_uneven_times_and_changing_sizes_are_kept(tmp_path, suffix, live):
    times = [0, 0.04, 0.08, 0.5, 0.54, 1.3]
    with (
        OutputFile(tmp_path / f"a{suffix}") as file,
        VideoEncoder(file, EncoderSettings(), live=live) as coder,
    ):
        for n, seconds in enumerate(times):
            coder.write(next(textures(1, (95, 63) if n < 3 else (40, 80))), seconds)
    (path,) = tmp_path.iterdir()
    shown = np.array(frame_times(path))
    assert shown - (shown[0] if suffix == ".ts" else 0) == pytest.approx(times, abs=1e-3)
    assert {frame.image.shape for frame in read_video(path)} == {(64, 96, 3)}


def beeping(path, codec):
    """Pictures from 0.2 s to 1.2 s; a track that beeps at 0.7 s, and one at 1.6 s."""
    beeps = [f"aevalsrc='sin(3000*t)*between(t,{t},{t + 0.1})':d=2" for t in (0.7, 1.6)]
    inputs = ["-itsoffset", 0.2, "-f", "lavfi", "-i", "testsrc=s=64x48:r=25:d=1"]
    inputs += [part for beep in beeps for part in ("-f", "lavfi", "-i", beep)]
    streams = ["-map", 0, "-map", 1, "-map", 2, "-metadata:s:a:1", "language=fra"]
    ffmpeg(*inputs, *streams, "-fps_mode", "passthrough", "-c:a", codec, path)
    return path


def beep_after_first_picture(path, track):
    with av.open(path) as file:
        start = next(file.decode(video=0)).time
    with av.open(path) as file:
        for frame in file.decode(audio=track):
            samples = frame.to_ndarray()[0]
            loud = np.flatnonzero(np.abs(samples) > (9000 if samples.dtype.kind == "i" else 0.3))
            if loud.size:
                return frame.time + loud[0] / samples.size * frame.samples / frame.rate - start
    return None


def recode(source, path, frames=None):
    with (
        OutputFile(path) as file,
        VideoEncoder(file, EncoderSettings(), audio=source, rate=Fraction(25)) as coder,
    ):
        for frame in list(read_video(source))[:frames]:
            coder.write(frame.image, frame.seconds)
    return path


@pytest.mark.parametrize("suffix", FILE_CONTAINERS)
@pytest.mark.parametrize(
    ("name", "codec"), [("in.mp4", "aac"), ("in.ts", "aac"), ("in.mkv", "pcm_s16le")]
)
def test_every_sound_track_is_kept_whole_and_in_step(tmp_path, name, codec, suffix):
    source = beeping(tmp_path / name, codec)
    path = recode(source, tmp_path / f"out{suffix}")
    for track in (0, 1):
        expected = beep_after_first_picture(source, track)
        assert beep_after_first_picture(path, track) == pytest.approx(expected, abs=0.008)
    with av.open(path) as file:
        assert file.streams.audio[1].language == "fra"


def test_the_sound_ends_with_an_encode_that_is_cut_short(tmp_path):
    path = recode(beeping(tmp_path / "in.mp4", "aac"), tmp_path / "out.mp4", frames=18)
    assert beep_after_first_picture(path, 0)
    assert not beep_after_first_picture(path, 1)


def test_a_failure_keeps_the_earlier_file_and_what_was_written(tmp_path):
    path = tmp_path / "a.mp4"
    path.write_bytes(b"earlier")
    with (
        pytest.raises(MienError, match="unplugged"),
        OutputFile(path) as file,
        VideoEncoder(file, EncoderSettings()) as coder,
    ):
        coder.write(next(textures(1)), 0)
        raise MienError("unplugged")
    (draft,) = tmp_path.glob("a.unfinished.mp4")
    assert (path.read_bytes(), len(frame_times(draft))) == (b"earlier", 1)
    assert len(frame_times(code(path, EncoderSettings(), [[]] * 2))) == 2


@pytest.mark.parametrize(
    ("name", "codec", "reason"),
    [
        ("a.webm", "h264", "cannot hold h264; use vp9"),
        ("a.avi", None, "unknown format"),
        ("rtmp://127.0.0.1/live/SECRET", "vp9", "cannot hold vp9"),
        ("ftp://me:SECRET@127.0.0.1/a.mp4", None, "cannot send there"),
    ],
)
def test_what_cannot_work_is_refused(name, codec, reason):
    with pytest.raises(UsageError, match=reason) as refusal:
        claim_destination(name, EncoderSettings(codec))
    assert "SECRET" not in redacted(str(refusal.value))
    assert not Path(name).exists()
