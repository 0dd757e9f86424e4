"""HDR, wide gamuts and interlacing."""

import av
import cv2
import numpy as np
import pytest

from avatar.errors import MienError
from avatar.sources.decoding import VideoDecoder, demux
from avatar.sources.video import read_video
from camcorder import HDR, combing, in_colours, interlaced
from faces import demo
from heif import write_heic
from programs import decoded

MOBIUS = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=709,tonemap=mobius:desat=0:peak=4.93,"
    "zscale=t=709,format=gbrp"
)


@pytest.mark.parametrize("transfer", HDR)
def test_hdr_has_the_colours_that_ffmpegs_tone_mapping_gives(tmp_path, transfer):
    path = in_colours(tmp_path / "a.mov", demo("joy"), transfer)
    pictures = np.array([frame.image for frame in read_video(path)], int)

    def by_ffmpeg(filters):
        return decoded(path, "-vf", filters, "-f", "rawvideo", "-pix_fmt", "bgr24")

    assert len(pictures) == 3
    assert np.abs(pictures.ravel() - by_ffmpeg(MOBIUS)).mean() < 6
    assert np.abs(pictures.ravel() - by_ffmpeg("null")).mean() > 10


@pytest.mark.parametrize("transfer", HDR)
def test_highlights_keep_their_detail_and_grey_stays_grey(tmp_path, transfer):
    ramp = np.dstack([np.tile(np.arange(256, dtype=np.uint8), (16, 1))] * 3)
    path = in_colours(tmp_path / "a.mov", ramp, transfer, white=1000)
    row = next(read_video(path)).image[8].astype(int)
    assert np.ptp(row, axis=1).max() <= 2
    # Diffuse white is at about 131 of the ramp.
    assert (np.diff(row[[0, 40, 80, 110, 131, 150, 180], 1]) > 4).all()
    assert (row[0, 1], row[-1, 1]) == pytest.approx((0, 255), abs=3)


@pytest.mark.parametrize("primaries", ["smpte432", "bt2020"])
def test_a_wide_gamut_is_brought_to_bt709(tmp_path, primaries):
    picture = np.full((32, 32, 3), (60, 170, 90), np.uint8)
    path = in_colours(tmp_path / "a.mov", picture, "bt709", primaries)
    assert cv2.absdiff(next(read_video(path)).image, picture).max() <= 4


@pytest.mark.parametrize(("name", "codec"), [("a.mts", "libx264"), ("a.mpg", "mpeg2video")])
@pytest.mark.parametrize("order", ["tff", "bff"])
def test_each_interlaced_frame_shows_its_first_field_at_its_time(tmp_path, name, codec, order):
    path = interlaced(tmp_path / name, order, codec)
    frames = list(read_video(path))
    with av.open(path) as file:
        assert min(combing(each.to_ndarray(format="bgr24")) for each in file.decode()) > 5
    assert max(combing(frame.image) for frame in frames) < 1
    assert len(frames) == 10
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(10) / 25)
    places = [np.flatnonzero(frame.image[30, :, 1] > 128)[0] for frame in frames]
    assert np.diff(places).tolist() == [16] * 9
    assert places[0] <= 8


@pytest.mark.parametrize("live", [False, True])
def test_a_broadcast_may_change_its_scan_and_its_size(tmp_path, live):
    parts = [(None, 64), ("tff", 64), (None, 64), ("bff", 96), ("tff", 64)]
    clips = [interlaced(tmp_path / f"{n}.ts", o, height=h) for n, (o, h) in enumerate(parts)]
    (path := tmp_path / "all.ts").write_bytes(b"".join(clip.read_bytes() for clip in clips))
    with av.open(path) as file:
        decoder = VideoDecoder(file, "all", live=live)
        frames = [frame for packet in demux(file) for frame in decoder.decode(packet)]
    assert [len(frame.image) for frame in frames] == [h for _, h in parts for _ in range(10)]
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(50) / 25)
    assert max(combing(frame.image) for frame in frames) < 1
    for frame, alone in zip(frames[20:30], read_video(clips[2]), strict=True):
        assert np.array_equal(frame.image, alone.image)


def test_one_tile_never_passes_for_a_photo(tmp_path):
    with pytest.raises(MienError, match="photo in tiles"):
        next(read_video(write_heic(tmp_path / "a.heic", demo("joy"))))
