import cv2
import pytest
from PIL import Image

from avatar.errors import MienError
from avatar.sources.photo import load_photo

ODD = [*(f"exif_{n}.jpg" for n in range(2, 9)), "cmyk.jpg", "rgba.png", "gray16.png", "photo.webp"]


@pytest.mark.parametrize("name", ODD)
def test_an_odd_photo_looks_like_the_reference(data, name):
    reference = cv2.imread(str(data / "odd-formats/exif_1.jpg"))
    if "gray" in name:
        reference = cv2.merge([cv2.cvtColor(reference, cv2.COLOR_BGR2GRAY)] * 3)
    assert cv2.absdiff(load_photo(data / "odd-formats" / name), reference).mean() < 4


def test_what_transparency_hides_stays_hidden(tmp_path):
    Image.new("RGBA", (4, 4), (255, 0, 0, 0)).save(tmp_path / "clear.png")
    assert (load_photo(tmp_path / "clear.png") == 128).all()


@pytest.mark.parametrize("side", [10_001, 60_000])
def test_a_huge_photo_is_refused_from_its_header_alone(tmp_path, side):
    (tmp_path / "huge.pgm").write_text(f"P5 {side} {side} 255\n")
    with pytest.raises(MienError, match=r"huge\.pgm: too large.*100 megapixels"):
        load_photo(tmp_path / "huge.pgm")


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".bmp", ".tif", ".avif"])
@pytest.mark.parametrize("share", [0.002, 0.5])
def test_a_cut_photo_is_refused(tmp_path, suffix, share):
    path = tmp_path / f"cut{suffix}"
    Image.effect_mandelbrot((200, 200), (-2, -1, 1, 1), 50).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share) + 1])
    with pytest.raises(MienError, match=f"cut{suffix}: .*truncated"):
        load_photo(path)
