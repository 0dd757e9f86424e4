import csv
import os
import signal
import subprocess
import sys
from itertools import groupby

import cv2
import pytest

from avatar.sources.photo import SUFFIXES
from programs import MIEN, environment, lines_of, mien, started, wait_for


def test_every_odd_format_reads_like_its_reference(tmp_path, data):
    files = sorted(path for path in (data / "odd-formats").iterdir() if path.suffix != ".md")
    mien(tmp_path, "analyze", *files, "-o", "all.jsonl")
    by_source = {
        k: list(v) for k, v in groupby(lines_of(tmp_path / "all.jsonl"), lambda r: r["source"])
    }
    assert list(by_source) == list(map(str, files))

    def centre(reading):
        (x, y, width, height), (across, down) = reading["faces"][0]["box"], reading["size"]
        return (x + width / 2) / across, (y + height / 2) / down

    for path in files:
        readings, photo = by_source[str(path)], path.suffix in SUFFIXES
        reference = by_source[str(path.with_name("exif_1.jpg" if photo else "reference.mp4"))]
        assert all(reading["faces"] for reading in readings), path.name
        assert centre(readings[-1]) == pytest.approx(centre(reference[-1]), abs=0.02), path.name
        assert readings[-1]["faces"][0]["emotion"] == reference[-1]["faces"][0]["emotion"], (
            path.name
        )


def test_a_table_and_a_mirrored_take_agree(tmp_path, smile):
    mien(tmp_path, "analyze", smile, "-o", "a.csv")
    mien(tmp_path, "analyze", smile, "-o", "a.jsonl", "--mirrored", "--landmarks")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    faces = [line["faces"][0] for line in lines_of(tmp_path / "a.jsonl")]
    assert [float(row["head_yaw"]) for row in rows] == [-face["head"]["yaw"] for face in faces]
    assert [label for label, _ in groupby(row["emotion"] for row in rows)] == ["neutral", "joy"]
    assert len(faces[0]["landmarks"]) == 478


def test_one_bad_input_does_not_lose_the_others(tmp_path, smile):
    (tmp_path / "bad.jpg").write_text("no photo")
    done = mien(tmp_path, "analyze", "bad.jpg", smile, "-o", "a.jsonl", status=1)
    assert done.stderr == "mien: bad.jpg: not a photo, or truncated\n"
    assert len(lines_of(tmp_path / "a.jsonl")) == 72


def test_ctrl_c_leaves_a_readable_take_and_says_that_it_is_partial(tmp_path, long_take):
    take = tmp_path / "a.jsonl"
    with started(tmp_path, "analyze", *[long_take] * 100, "-o", take) as run:
        wait_for(lambda: take.exists() and take.stat().st_size)
        run.send_signal(signal.SIGINT)
        _, err = run.communicate(timeout=60)
    assert (run.returncode, err) == (
        1,
        f"mien: {take}: interrupted; it holds what was read so far\n",
    )
    assert 0 < len(lines_of(take)) < 360_000


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has an always full device")
@pytest.mark.parametrize(
    "output", ["--take a.jsonl", "--take a.csv", "--record a.mp4", "--record a.mkv"]
)
def test_a_full_disk_gives_one_line(tmp_path, long_take, output):
    option, name = output.split()
    (tmp_path / name).symlink_to("/dev/full")
    done = mien(tmp_path, "mirror", long_take, "--headless", option, name, "--force", status=1)
    assert done.stderr == f"mien: {name}: cannot be written: no space left on device\n"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no pseudo-terminals")
def test_a_terminal_shows_progress(tmp_path, long_take):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    command = [*MIEN, "analyze", long_take, "-o", "a.csv"]
    subprocess.run(command, cwd=tmp_path, env=environment(tmp_path), stderr=terminal, check=True)
    assert b"%|" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)


def test_a_portrait_shows_the_emotion_and_the_shapes(tmp_path):
    poses = {"a.png": (), "b.png": ("--emotion", "joy"), "c.png": ("--shape", "jawOpen=1")}
    for name, pose in poses.items():
        mien(tmp_path, "portrait", "-o", name, "--size", "200x240", *pose)
    neutral, *others = (cv2.imread(str(tmp_path / name)) for name in poses)
    assert neutral.shape == (240, 200, 3)
    assert all((cv2.absdiff(neutral, other) > 40).mean() > 0.003 for other in others)


@pytest.mark.parametrize(
    ("line", "status", "told"),
    [
        ("mirror gone.mp4 --headless", 1, "gone.mp4: no such file"),
        ("mirror empty.mp4 --headless --record new.mp4", 1, "empty.mp4: the file is empty"),
        ("mirror text.mp4 --headless --take new.csv", 1, "text.mp4: not a video"),
        ("mirror 63 --headless", 1, "camera 63: no such camera"),
        ("mirror long.jsonl --headless --osc midi", 2, "unknown profile"),
        ("mirror long.jsonl --headless --record new.doc", 2, "new.doc: unknown format"),
        ("mirror long.jsonl --headless --record text.mp4", 1, "text.mp4: already exists"),
        ("mirror long.jsonl --headless --record new.mp4 --avatar text.mp4", 1, "text.mp4"),
        ("mirror long.jsonl --headless --person ../x", 2, "--person '../x'"),
        ("mirror text.mp4 --record text.mp4 --force", 1, "text.mp4: is also an input"),
        ("analyze long.jsonl -o long.jsonl --force", 1, "long.jsonl: is also an input"),
        ("analyze text.mp4 -o long.jsonl --force", 1, "text.mp4: not a video"),
        ("analyze long.jsonl -o gone/new.csv", 1, "new.csv: cannot be written"),
        ("analyze . -o new.csv", 1, "is a folder"),
        ("analyze long.jsonl -o new.csv --classifier x", 2, "--classifier"),
        ("portrait -o new.png --avatar nobody", 2, "nobody"),
    ],
)
def test_bad_input_gives_one_line_and_changes_no_file(tmp_path, long_take, line, status, told):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("This is no video.")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    (said,) = mien(tmp_path, *line.split(), status=status).stderr.splitlines()
    assert told in said
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
