"""HEIC, AVIF, colour profiles, animations and deep TIFFs."""

import io
import struct
import threading
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from avatar.errors import MienError
from avatar.sources.photo import load_photo
from avatar.sources.source import is_photo, open_source, read_file
from avatar.sources.video import probe_video
from avatar.video.photo import PhotoEncoder
from faces import demo
from heif import DISPLAY_P3, HLG, PQ, write_heic
from programs import decoded, ffmpeg

# Skin, leaf and sky, as sRGB has them and as Display P3 has them.
IN_SRGB = np.uint8([(224, 140, 110), (60, 170, 60), (40, 110, 220)])
IN_P3 = np.uint8([(212, 144, 116), (93, 168, 76), (60, 109, 213)])


@pytest.fixture(scope="module")
def rgb():
    return cv2.cvtColor(cv2.resize(demo("joy"), (400, 300)), cv2.COLOR_BGR2RGB)


def difference(bgr, rgb):
    assert bgr.shape == rgb.shape
    return np.abs(bgr[..., ::-1].astype(int) - rgb).mean()


def stripes(colours):
    return np.ascontiguousarray(np.repeat(colours, 32, axis=0)[None].repeat(32, axis=0))


def p3_profile():
    """sRGB's profile with Display P3's colorants."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    colorants = (0.5151, 0.2412, -0.0011), (0.292, 0.6922, 0.0419), (0.1571, 0.0666, 0.7841)
    for tag, xyz in zip((b"rXYZ", b"gXYZ", b"bXYZ"), colorants, strict=True):
        (place,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, place + 8, *(round(each * 65536) for each in xyz))
    return bytes(profile)


@pytest.mark.parametrize(
    ("name", "bits", "turns"),
    [("a.heic", 8, 0), ("A.HEIC", 8, 3), ("A.HIF", 10, 1), ("a.jpg", 8, 2), ("IMG_1", 8, 0)],
)
def test_a_heic_is_whole_and_upright_by_any_name(tmp_path, rgb, name, bits, turns):
    path = write_heic(tmp_path / name, np.rot90(rgb, -turns), bits=bits, turns=turns)
    source = open_source(str(path), threading.Event())
    assert source.still
    assert difference(next(source.items).image, rgb) < 2


def test_further_pictures_do_not_make_an_animation(tmp_path, rgb):
    other = np.zeros((64, 64, 3), np.uint8)
    write_heic(tmp_path / "burst.heic", other, rgb, primary=1)
    for name, form, options in (("depth.jpg", "MPO", {"quality": 95}), ("pages.tif", "TIFF", {})):
        more = {"save_all": True, "append_images": [Image.fromarray(other)]}
        Image.fromarray(rgb).save(tmp_path / name, form, **more, **options)
    for path in tmp_path.iterdir():
        assert is_photo(path)
        assert difference(load_photo(path), rgb) < 2


def test_an_avif_is_turned_upright(tmp_path, rgb):
    (exif := Image.Exif())[274] = 6
    Image.fromarray(np.rot90(rgb)).save(tmp_path / "A.AVIF", exif=exif, quality=90, speed=10)
    assert is_photo(tmp_path / "A.AVIF")
    assert difference(load_photo(tmp_path / "A.AVIF"), rgb) < 2


@pytest.mark.parametrize("name", ["numbered.heic", "a.heic", "a.jpg", "a.png", "a.avif"])
def test_display_p3_is_shown_and_coded_in_its_own_colours(tmp_path, name):
    path, pixels = tmp_path / name, stripes(IN_P3)
    if name == "numbered.heic":
        write_heic(path, pixels, colours=DISPLAY_P3)
    elif name == "a.heic":
        write_heic(path, pixels, colours=DISPLAY_P3, profile=p3_profile())
    else:
        Image.fromarray(pixels).save(path, icc_profile=p3_profile(), quality=98)
    (coded := tmp_path / "coded.jpg").write_bytes(PhotoEncoder(path, ".jpg").encode(98))
    for each in (path, coded):
        assert cv2.absdiff(load_photo(each)[16, 16::32, ::-1], IN_SRGB).max() <= 6


@pytest.mark.parametrize("profile", [b"damaged", "sRGB", "LAB"])
def test_a_profile_that_is_srgb_or_unfit_changes_nothing(tmp_path, rgb, profile):
    if isinstance(profile, str):
        profile = ImageCms.ImageCmsProfile(ImageCms.createProfile(profile)).tobytes()
    Image.fromarray(rgb).save(tmp_path / "a.png", icc_profile=profile)
    assert difference(load_photo(tmp_path / "a.png"), rgb) == 0


@pytest.mark.parametrize(("colours", "transfer"), [(HLG, "arib-std-b67"), (PQ, "smpte2084")])
@pytest.mark.parametrize("suffix", [".hif", ".avif"])
def test_an_hdr_photo_looks_like_the_ordinary_one(tmp_path, rgb, colours, transfer, suffix):
    rgb, path = cv2.resize(rgb, (128, 600)), tmp_path / f"a{suffix}"
    Image.fromarray(rgb).save(ordinary := tmp_path / "a.png")
    hdr = f"format=gbrp16le,zscale=tin=709:pin=709:p=2020:t={transfer}:npl=203"
    if suffix == ".avif":
        coded = ("-color_primaries", 9, "-color_trc", transfer, "-colorspace", 9, "-cpu-used", 8)
        hdr += ":m=2020_ncl:r=tv,format=yuv444p10le"
        ffmpeg("-i", ordinary, "-vf", hdr, *coded, "-crf", 10, path)
    else:
        deep = decoded(ordinary, "-vf", hdr, "-f", "rawvideo", "-pix_fmt", "rgb48le")
        write_heic(path, deep.view(np.uint16).reshape(rgb.shape), bits=10, colours=colours)
    assert difference(load_photo(path), rgb) < 6


@pytest.mark.parametrize("name", ["a.webp", "a.png", "A.APNG", "a.avif", "webp.jpg"])
def test_an_animation_gives_every_frame_at_its_time(tmp_path, name):
    first, *others = (Image.new("RGBA", (32, 16), (60 * n, 0, 0, 255)) for n in range(4))
    others[-1].putalpha(0)
    more = {"save_all": True, "append_images": others, "duration": [40, 500, 60, 200]}
    first.save(path := tmp_path / name, "WEBP" if name == "webp.jpg" else None, **more)
    frames = list(read_file(path))
    assert not is_photo(path)
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.04, 0.54, 0.6])
    reds = [int(frame.image[8, 8, 2]) for frame in frames]
    assert reds == pytest.approx([0, 60, 120, 128], abs=3)
    assert probe_video(path) == (32 * 16, 5, pytest.approx(0.8))


def test_an_apngs_stand_in_is_no_frame_and_no_delay_is_a_tenth_of_a_second(tmp_path):
    first, *others = (Image.new("RGB", (8, 8), (n, n, n)) for n in (9, 100, 200))
    first.save(tmp_path / "a.png", save_all=True, append_images=others, default_image=True)
    frames = [(frame.image.max(), frame.seconds) for frame in read_file(tmp_path / "a.png")]
    assert frames == [(100, 0), (200, 0.1)]


@pytest.mark.parametrize("suffix", [".webp", ".png", ".avif"])
def test_a_cut_animation_says_so(tmp_path, suffix):
    first, *others = (Image.effect_noise((64, 64), 50).convert("RGB") for _ in range(4))
    first.save(path := tmp_path / f"a{suffix}", save_all=True, append_images=others, duration=50)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(MienError, match=f"a{suffix}: .*truncated"):
        list(read_file(path))


@pytest.mark.parametrize("grey", [True, False])
@pytest.mark.parametrize(
    ("kind", "black", "white"),
    [
        (np.float32, 0, 1), (np.float32, 0, 255), (np.float64, 0, 65535), (np.float32, 0, 0.01),
        (np.int32, 0, 255), (np.int32, 0, 2**31 - 1), (np.int16, 0, 32767),
        (np.int16, -32768, 32767), (np.int8, -128, 127), (np.uint16, 0, 65535),
    ],
)  # fmt: skip
def test_a_deep_tiff_shows_its_picture(tmp_path, rgb, kind, black, white, grey):
    rgb = rgb[..., [1, 1, 1]] if grey else rgb.copy()
    rgb[:4], rgb[-4:] = 0, 255
    samples = (black + rgb[..., ::-1] / 255 * (white - black)).astype(kind)
    if samples.dtype.kind == "f":
        samples[9, 9], samples[9, 10] = np.nan, np.inf
    plain = (cv2.IMWRITE_TIFF_COMPRESSION, 1)
    cv2.imwrite(str(tmp_path / "a.tif"), samples[..., 0] if grey else samples, plain)
    assert difference(load_photo(tmp_path / "a.tif"), rgb) < 1


def with_tag(path, tag, old, new):
    before, after = (struct.pack("<HHII", tag, 3, 1, value) for value in (old, new))
    assert before in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(before, after))


def test_an_unsigned_32_bit_tiff_is_read_upright(tmp_path, rgb):
    grey = np.rot90(cv2.normalize(rgb[..., 1], None, -50, 300, cv2.NORM_MINMAX))
    samples = (grey.astype(np.uint32) * 0x01010101).view(np.int32)
    Image.fromarray(samples).save(tmp_path / "a.tif", tiffinfo={274: 6})
    with_tag(tmp_path / "a.tif", 339, 2, 1)
    assert difference(load_photo(tmp_path / "a.tif"), np.dstack([np.rot90(grey, -1)] * 3)) < 1


def test_a_tiff_that_cannot_be_read_is_refused_by_name(tmp_path):
    Image.new("F", (8, 8)).save(tmp_path / "complex.tif")
    with_tag(tmp_path / "complex.tif", 339, 3, 6)
    with pytest.raises(MienError, match=r"complex\.tif: this 32-bit TIFF"):
        load_photo(tmp_path / "complex.tif")


@pytest.fixture(scope="module")
def small_files(tmp_path_factory, rgb):
    folder, image = tmp_path_factory.mktemp("small"), Image.fromarray(rgb[::20, ::20])
    contents = [write_heic(folder / "a.heic", rgb[:64, :64]).read_bytes()]
    for name in ("WEBP", "PNG", "AVIF"):
        image.save(file := io.BytesIO(), name, save_all=True, append_images=[image.rotate(9)])
        contents.append(file.getvalue())
    image.convert("F").save(file := io.BytesIO(), "TIFF")
    return folder / "damaged.png", [*contents, file.getvalue()]


@settings(max_examples=100)
@given(st.integers(0, 4), st.lists(st.tuples(st.integers(0, 10**4), st.integers(0, 255))))
def test_damage_is_only_ever_a_mien_error(small_files, which, changes):
    path, content = small_files[0], bytearray(small_files[1][which])
    for place, value in changes:
        content[place % len(content)] = value
    path.write_bytes(content)
    with suppress(MienError):
        assert all(frame.image.dtype == np.uint8 for frame in read_file(path))
