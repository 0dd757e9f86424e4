"""What phones and camcorders save, through the commands."""

import os
from pathlib import Path

import cv2
import numpy as np
import psutil
import pytest
from PIL import Image

from avatar.analysis.readers import PHOTOS_PER_WORKER
from avatar.cli.main import main
from avatar.sources.photo import load_photo
from avatar.sources.video import probe_video, read_video
from camcorder import HDR, combing, in_colours, interlaced
from faces import demo
from heif import write_heic
from perception import read_photo
from programs import decoded, frame_times, lines_of, mien


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments):
    return main(list(map(str, arguments)))


def rgb(name):
    return cv2.cvtColor(demo(name), cv2.COLOR_BGR2RGB)


def emotions(take):
    return [[face["emotion"] for face in line["faces"]] for line in lines_of(take)]


def test_a_phones_folder_is_read_and_the_rest_is_counted(tmp_path, caplog):
    (folder := tmp_path / "DCIM").mkdir()
    (tmp_path / "empty").mkdir()
    write_heic(folder / "IMG_1.HEIC", np.rot90(rgb("joy")), turns=3)
    Image.fromarray(rgb("joy")).save(folder / "IMG_2.avif", speed=10)
    wall = np.pad(demo("joy"), ((0, 0), (32_500, 0), (0, 0)))
    cv2.imwrite(str(folder / "IMG_3.jpg"), wall)
    for name in ("IMG_1.MOV", "IMG_4.mov", "IMG_5.DNG", ".DS_Store", "Thumbs.db"):
        (folder / name).write_text("other")
    assert run("analyze", "empty", "DCIM", "-o", "a.jsonl") == 0
    assert emotions("a.jsonl") == [["joy"]] * 3
    assert "DCIM: left out 3 files, in no format for photos: 2 .mov, 1 .dng" in caplog.messages
    assert "empty: is a folder with no photos in it" in caplog.messages


def test_a_heic_is_coded_as_a_photo(tmp_path):
    assert run("encode", write_heic(tmp_path / "a.heic", rgb("joy")), "-o", "a.jpg") == 0
    assert cv2.absdiff(load_photo("a.jpg"), demo("joy")).mean() < 3


@pytest.mark.parametrize("suffix", [".webp", ".png", ".avif"])
def test_an_animation_is_a_video_to_every_command(tmp_path, suffix):
    first, *others = (Image.fromarray(rgb(name)[::2, ::2]) for name in ("rest", "joy", "rest"))
    more = {"save_all": True, "append_images": others, "duration": [80, 200, 80], "speed": 10}
    first.save(path := tmp_path / f"a{suffix}", **more)
    assert run("analyze", path, "-o", "a.jsonl") == 0
    assert [len(faces) for faces in emotions("a.jsonl")] == [1, 1, 1]
    for name, *command in (["encode"], ["encode", "--compare"], ["cameraman"]):
        assert run(name, path, *command, "-o", "a.mp4", "--force") == 0
        assert frame_times("a.mp4") == pytest.approx([0, 0.08, 0.28])


@pytest.mark.parametrize("transfer", HDR)
@pytest.mark.parametrize("command", ["cameraman --max-zoom 1", "encode", "encode --compare"])
def test_hdr_comes_out_in_the_sources_colours(tmp_path, transfer, command):
    picture = np.full((96, 128, 3), (60, 150, 190), np.uint8)
    source = in_colours(tmp_path / "in.mov", picture, transfer)
    assert run(*command.split(), source, "-o", "out.mp4") == 0
    frame = next(read_video("out.mp4"))
    assert cv2.absdiff(frame.image[:40, :128], picture[:40]).max() < 20
    assert (frame.decoded.color_trc == 18) == (transfer == HDR[0] and "encode" in command)


@pytest.mark.parametrize("command", ["cameraman", "encode"])
def test_interlaced_video_comes_out_without_combs(tmp_path, command):
    assert run(command, interlaced(tmp_path / "a.mts", "tff"), "-o", "a.mp4") == 0
    pictures = decoded("a.mp4", "-f", "rawvideo", "-pix_fmt", "gray").reshape(10, 64, 192)
    assert max(map(combing, pictures)) < 1


@pytest.mark.parametrize("shape", [(300, 33_000), (33_000, 300)])
def test_the_camera_man_takes_a_panorama(shape):
    cv2.imwrite("a.jpg", np.full((*shape, 3), 120, np.uint8))
    assert run("cameraman", "a.jpg", "-o", "a.mp4") == 0
    assert next(read_video("a.mp4")).image.mean() == pytest.approx(120, abs=3)


def test_a_panorama_is_compared_above_itself():
    cv2.imwrite("a.jpg", np.zeros((16, 9000, 3), np.uint8))
    assert run("encode", "a.jpg", "-o", "a.webp", "--compare") == 0
    assert load_photo("a.webp").shape == (32, 9000, 3)


def test_pictures_that_a_table_does_not_list_are_counted(tmp_path, caplog):
    for name in ("a.jpg", "b.jpg"):
        cv2.imwrite(name, demo("joy"))
    (tmp_path / "labels.csv").write_text("a.jpg,joy\n")
    assert run("evaluate", ".", "-o", "m.png") == 0
    assert ".: left out 1 file, with no label in labels.csv: 1 .jpg" in caplog.messages


# Runs in every Python process, the pool's workers included.
TROUBLE = """
import os
from PIL import Image
import perception.photo

def open_or_crash(path, *more, opened=Image.open, **options):
    return os._exit(9) if "crash" in str(path) else opened(path, *more, **options)

def survey(self, picture, *more, usual=perception.photo.MeshTracker.detect):
    return 1 / 0 if picture.shape[1] == 13 else usual(self, picture, *more)

Image.open, perception.photo.MeshTracker.detect = open_or_crash, survey
"""


@pytest.fixture
def trouble(tmp_path, pytestconfig):
    """An environment in which a picture 13 pixels wide raises, and one named `crash` is fatal."""
    (tmp_path / "sitecustomize.py").write_text(TROUBLE)
    return {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(pytestconfig.rootpath)])}


def test_no_photo_ends_a_batch_even_by_killing_its_worker(tmp_path, trouble):
    (folder := tmp_path / "album").mkdir()
    names = [f"{n:03}.jpg" for n in range(2 * PHOTOS_PER_WORKER)]
    bad = {20: "020 raises.jpg"} | ({41: "041 crash.jpg"} if psutil.cpu_count() > 1 else {})
    for n, name in enumerate(names):
        Image.new("RGB", (13 if n == 20 else 16, 16)).save(folder / bad.get(n, name))
    errors = mien(tmp_path, "analyze", "album", "-o", "a.jsonl", status=1, **trouble).stderr
    assert [line["source"][-7:] for line in lines_of("a.jsonl")] == [
        name for n, name in enumerate(names) if n not in bad
    ]
    assert errors.count("cannot be read") == len(bad)
    assert all(f"{name}: cannot be read" in errors for name in bad.values())


@pytest.mark.parametrize(
    ("command", "status"), [("teach --person ann", 0), ("evaluate -o m.png", 1)]
)
def test_labelled_heics_are_used_and_bad_files_are_named(tmp_path, trouble, command, status):
    for label, name in (("neutral", "rest"), ("happy", "joy")):
        (folder := tmp_path / "set" / label).mkdir(parents=True)
        write_heic(folder / "1.HEIC", rgb(name))
    Image.new("RGB", (13, 13)).save(folder / "2.jpg")
    (folder / "3.jpg").write_text("no photo")
    (folder / "1.MOV").write_text("a live photo's clip")
    done = mien(tmp_path, *command.split(), "set", status=status, **trouble)
    for words in ("2.jpg: cannot be read", "3.jpg: not a photo", "left out 1 file,", "saved"):
        assert words in done.stderr


def test_an_empty_file_and_a_broken_link_do_not_end_a_batch(tmp_path, caplog):
    cv2.imwrite("c.jpg", demo("joy"))
    (tmp_path / "a.jpg").touch()
    (tmp_path / "b.jpg").symlink_to("gone.jpg")
    assert run("analyze", ".", "-o", "a.jsonl") == 1
    assert emotions("a.jsonl") == [["joy"]]
    assert {"a.jpg: the file is empty", "b.jpg: no such file"} <= {*caplog.messages}


def test_the_camera_man_finds_a_face_at_the_end_of_a_panorama():
    cv2.imwrite("a.jpg", np.pad(demo("joy"), ((0, 0), (32_500, 0), (0, 0))))
    assert run("cameraman", "a.jpg", "--aspect", "9:16", "-o", "a.mp4") == 0
    assert read_photo([*read_video("a.mp4")][-1].image)


def test_an_animation_lasts_as_long_when_it_is_coded():
    first, second = (Image.new("RGB", (32, 32), colour) for colour in ("red", "blue"))
    first.save("a.webp", save_all=True, append_images=[second], duration=500)
    assert run("encode", "a.webp", "-o", "a.mp4") == 0
    assert probe_video(Path("a.mp4")).length == 1


def test_a_heic_can_be_a_scenes_background(tmp_path):
    write_heic(tmp_path / "wall.heic", np.full((300, 300, 3), (10, 90, 200), np.uint8))
    (tmp_path / "a.toml").write_text('background = "wall.heic"\n')
    cv2.imwrite("me.jpg", demo("joy"))
    options = ("--scene", "a.toml", "--headless", "--size", "160x90", "--record", "a.mp4")
    mien(tmp_path, "mirror", "me.jpg", *options)
    assert next(read_video("a.mp4")).image[60, 8].tolist() == pytest.approx([200, 90, 10], abs=8)


def test_a_webp_that_a_browser_named_gif_is_played(tmp_path):
    first, *rest = (Image.new("RGB", (32, 32), (grey,) * 3) for grey in (0, 100, 200))
    first.save(tmp_path / "a.gif", "WEBP", save_all=True, append_images=rest, duration=50)
    assert len([*read_video(tmp_path / "a.gif")]) == 3
