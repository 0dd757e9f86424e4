import shutil
from contextlib import closing

import numpy as np
import pytest

from avatar.errors import MienError
from avatar.files import OutputFile
from avatar.sources.video import read_video
from avatar.video.audio import AudioClip, position_of
from avatar.video.recorder import FORMATS, TRANSPARENT_FORMATS, Recorder
from programs import decoded, frame_times

ORANGE = np.full((47, 63, 4), (230, 120, 20, 255), np.uint8)


@pytest.mark.parametrize("suffix", FORMATS)
def test_it_keeps_uneven_times_and_true_colours(tmp_path, suffix):
    path, times = tmp_path / f"a{suffix}", [0, 0.04, 0.05, 0.5, 0.6]
    with OutputFile(path) as file, closing(Recorder(file, (63, 47))) as recorder:
        for seconds in times:
            recorder.write(ORANGE, 7 + seconds)
    assert frame_times(path) == pytest.approx(times, abs=0.002)
    colour = list(read_video(path))[-1].image[24, 32].tolist()
    assert colour == pytest.approx((20, 120, 230), abs=5)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_recording_that_is_never_closed_plays(tmp_path, suffix):
    with OutputFile(tmp_path / f"a{suffix}") as file, closing(Recorder(file, (63, 47))) as recorder:
        for frame in range(60):
            recorder.write(ORANGE, frame / 30)
        killed = shutil.copy(file.path, tmp_path / f"killed{suffix}")
    assert len(frame_times(killed)) >= 40


def test_a_picture_of_another_shape_goes_between_bars(tmp_path):
    with OutputFile(tmp_path / "a.mp4") as file, closing(Recorder(file, (128, 48))) as recorder:
        recorder.write(ORANGE, 0)
    (frame,) = read_video(file.path)
    assert frame.image[24, 10].max() < 10
    assert frame.image[24, 64, 2] > 220


@pytest.mark.parametrize("suffix", TRANSPARENT_FORMATS)
def test_a_transparent_recording_keeps_its_alpha(tmp_path, suffix):
    picture = np.full((48, 64, 4), (230, 120, 20, 255), np.uint8)
    picture[:, :16, 3], picture[:, 16:32, 3] = 0, 128
    with (
        OutputFile(tmp_path / f"a{suffix}") as file,
        closing(Recorder(file, (64, 48), transparent=True)) as recorder,
    ):
        for frame in range(3):
            recorder.write(picture, frame / 30)
    # FFmpeg's own VP8 decoder leaves the alpha out.
    decoder = ("-c:v", "libvpx") if suffix != ".mov" else ()
    pixels = decoded(file.path, "-f", "rawvideo", "-pix_fmt", "rgba", decoder=decoder)
    seen = pixels.reshape(3, 48, 64, 4)[-1, 24, 8::16].astype(int)
    assert np.abs(seen - picture[24, 8::16]).max() <= 5


@pytest.mark.parametrize("suffix", FORMATS)
def test_sound_lies_where_it_was_played_and_lasts_as_long_as_the_pictures(tmp_path, suffix):
    tone = 0.3 * np.sin(np.arange(12_000) / 9)[:, None]
    with (
        OutputFile(tmp_path / f"a{suffix}") as file,
        closing(Recorder(file, (63, 47), channels=1)) as recorder,
    ):
        for frame in range(60):
            position = position_of(7 + frame / 30)
            recorder.add_audio([AudioClip(tone, position)] * (frame in (15, 45)), position + 1600)
            recorder.write(ORANGE, 7 + frame / 30)
    sound = decoded(file.path, "-copyts", "-af", "aresample=first_pts=0", "-f", "s16le").view(
        np.int16
    )
    loud = sound[: len(sound) // 240 * 240].reshape(-1, 240).std(axis=1) > 3000
    assert np.flatnonzero(np.diff(loud)) / 200 == pytest.approx([0.5, 0.75, 1.5, 1.75], abs=0.006)
    assert len(sound) / 48_000 == pytest.approx(2, abs=0.06)


def test_an_unwritable_file_is_named(tmp_path):
    with pytest.raises(MienError, match=r"a\.mp4: cannot be written: no such file"):
        Recorder(OutputFile(tmp_path / "gone" / "a.mp4"), (64, 48))
