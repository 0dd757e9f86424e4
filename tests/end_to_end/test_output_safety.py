"""Every command's every output, through a second run at once, a failure, a full disk and a kill."""

import csv
import json
import re
import shutil
import struct
import sys
from contextlib import contextmanager
from typing import NamedTuple

import av
import cv2
import psutil
import pytest
from PIL import Image

from avatar.cli.main import parse_arguments
from avatar.takes.jsonl import read_take
from faces import demo
from perception import Profile
from programs import ROOT, Receiver, lines_of, mien, started, wait_for

FRAMES = 40
SMALL = "--headless --size 96x96"


class Case(NamedTuple):
    """`line` has the output as {out} and, if the command reads one, the input as {source}."""

    line: str
    suffix: str
    source: str = "clip.mp4"
    broken: str = "cut.mp4"


CASES = [
    Case("analyze {source} -o {out}", ".csv"),
    Case("analyze a.png {source} -o {out}", ".jsonl", "a.png", "cut.png"),
    Case("analyze {source} -o {out}", ".glb"),
    Case("encode {source} -o {out}", ".mp4"),
    Case("encode {source} --bitrate 90 -o {out}", ".mkv"),
    Case("encode {source} -o {out}", ".jpg", "a.png", "cut.png"),
    Case("cameraman {source} -o {out}", ".mp4"),
    Case(f"mirror {{source}} {SMALL} --record {{out}}", ".mp4"),
    Case("mirror {source} --headless --take {out}", ".jsonl"),
    Case(f"window {{source}} {SMALL} --record {{out}}", ".mkv"),
    Case("portrait --size 96x96 --avatar {source} -o {out}", ".png", "walter", "cut.png"),
    Case("evaluate {source} -o {out}", ".png", "album", "damaged"),
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    small = {name: cv2.resize(demo(name), (240, 180)) for name in ("rest", "joy")}
    with av.open(folder / "clip.mp4", "w", options={"movflags": "faststart"}) as clip:
        stream = clip.add_stream("libx264", 15, {"g": "5"}, width=240, height=180)
        for n in range(FRAMES):
            picture = small["rest" if n < FRAMES / 2 else "joy"]
            clip.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        clip.mux(stream.encode())
    for name, shows in {"a": "joy", "album/joy/a": "joy", "album/neutral/a": "rest"}.items():
        (path := folder / f"{name}.png").parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(cv2.imencode(".png", small[shows])[1])
    for whole, cut in {"clip.mp4": "cut.mp4", "a.png": "cut.png"}.items():
        content = (folder / whole).read_bytes()
        (folder / cut).write_bytes(content[: len(content) * 2 // 3])
    shutil.copytree(folder / "album", folder / "damaged")
    shutil.copy(folder / "cut.png", folder / "damaged/joy/b.png")
    return folder


@pytest.fixture
def folder(inputs, tmp_path):
    return shutil.copytree(inputs, tmp_path / "Zoë's café")


def length(path):
    """How many frames or rows a file has. It raises unless all of the file opens."""
    if path.suffix == ".jsonl":
        return len([*read_take(path)])
    if path.suffix == ".csv":
        rows = [*csv.reader(path.read_text(encoding="utf-8").splitlines())]
        assert len({*map(len, rows)}) == 1
        return len(rows) - 1
    if path.suffix == ".glb":
        content = path.read_bytes()
        whole, described = struct.unpack_from("<8xII", content)
        assert whole == len(content)
        gltf = json.loads(content[20 : 20 + described])
        return gltf["accessors"][gltf["animations"][0]["samplers"][0]["input"]]["count"]
    if path.suffix in (".png", ".jpg"):
        with Image.open(path) as image:
            return bool(image.tobytes())
    with av.open(path) as video:
        return sum(1 for _ in video.decode(video=0))


def on_faulty_disk(folder, how, room, *words):
    program = [sys.executable, ROOT / "tests/faulty_disk.py", how, str(room)]
    return started(folder, *words, program=program)


@contextmanager
def paused(folder, room, *words):
    """The run stands in the middle of a write, and at the end of the block is killed if need be."""
    with on_faulty_disk(folder, "pause", room, *words) as run:
        wait_for(lambda: (folder / "paused").exists() or run.poll() is not None)
        assert run.poll() is None, run.stderr.read()
        yield run
        if run.poll() is None:
            # On Windows, an environment's Python is a launcher with the real one as its child.
            process = psutil.Process(run.pid)
            [process, *process.children()][-1].kill()
            run.wait(200)
    (folder / "paused").unlink(missing_ok=True)


def finished(folder, run):
    (folder / "paused").unlink()
    said = run.communicate(timeout=200)[1]
    assert run.returncode == 0, said
    return said


def on_full_disk(folder, room, *words):
    with on_faulty_disk(folder, "full", room, *words) as run:
        said = run.communicate(timeout=200)[1]
    assert run.returncode == 1, said
    assert "cannot be written" in said and "saved" not in said and "Traceback" not in said


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.line.split()[0] + case.suffix)
def test_an_output_is_never_shared_lost_or_left_broken(case, folder):
    path = folder / f"é{case.suffix}"
    words, broken = (
        case.line.format(source=source, out=path.name).split()
        for source in (case.source, case.broken)
    )

    def others():
        return [each for each in folder.glob("é*") if each != path]

    with paused(folder, 1, *words) as first:
        assert "another run" in mien(folder, *words, "--force", status=1).stderr
        assert "saved" in finished(folder, first)
    whole, half = length(path), path.stat().st_size // 2
    assert whole == (FRAMES if case.source == "clip.mp4" else 1 + (case.suffix == ".jsonl"))
    assert not others()

    path.unlink()
    with paused(folder, half, *words):
        pass
    assert not path.exists() or 0 < length(path) < whole

    for each in others():
        each.unlink()
    path.write_bytes(b"earlier")
    said = mien(folder, *broken, "--force", status=1).stderr
    assert "saved" not in said
    assert all(each.name[1:] in said for each in others())
    on_full_disk(folder, half, *words, "--force")
    assert all(length(each) for each in others())
    with paused(folder, half, *words, "--force"):
        pass
    assert path.read_bytes() == b"earlier"

    mien(folder, *words, "--force")
    assert length(path) == whole


def test_no_output_is_missing_from_these_tests(capsys):
    def helped(*command):
        with pytest.raises(SystemExit):
            parse_arguments([*command, "--help"])
        return capsys.readouterr().out

    outputs = {
        (command, option)
        for command in re.findall(r"^    (\w+)", helped(), re.MULTILINE)
        for option in re.findall(r"(-o|--[a-z]+) (?:OUT|FILE)\b", helped(command).split("\n\n")[0])
    }
    tested = {(case.line.split()[0], case.line.split()[-2]) for case in CASES}
    assert outputs == tested | {("mirror", "--log")}


def test_two_mirrors_get_a_recording_and_a_log_each(folder):
    words = f"mirror clip.mp4 {SMALL} --record r-%Y.mp4 --log a.log".split()
    with paused(folder, 1, *words) as first:
        assert "a-2.log" in mien(folder, *words).stderr
        finished(folder, first)
    assert [length(each) for each in folder.glob("r-*.mp4")] == [FRAMES, FRAMES]
    assert [each.read_text("utf-8").count("started") for each in folder.glob("a*.log")] == [1, 1]


def test_a_profile_outlasts_a_full_disk_a_kill_and_a_lesson_at_the_same_time(folder):
    words = ["teach", "--person", "Zoë", "album"]
    mien(folder, *words)
    (path,) = folder.rglob("person-*.json")
    earlier = path.read_bytes()
    on_full_disk(folder, 1000, *words)
    assert [*path.parent.iterdir()] == [path]
    with paused(folder, 1, *words):
        pass
    assert path.read_bytes() == earlier
    with paused(folder, 1, *words) as first, started(folder, *words) as second:
        finished(folder, first)
        assert second.wait(200) == 0
    assert len(Profile.from_json(path.read_bytes()).lessons) == 3


def test_an_export_is_all_or_nothing(folder):
    def project():
        return {each: each.read_bytes() for each in folder.glob("game/[!.]*") if each.is_file()}

    words = ["export", "puredata", "game", "--force"]
    with paused(folder, 1, *words) as first:
        assert "another run" in mien(folder, *words, status=1).stderr
        finished(folder, first)
    whole = project()
    for path in whole:
        path.write_bytes(b"earlier")
    on_full_disk(folder, max(map(len, whole.values())) - 1, *words)
    with paused(folder, max(map(len, whole.values())), *words):
        pass
    assert [*project().values()] == [b"earlier"] * len(whole)
    mien(folder, *words)
    assert project() == whole


def test_a_table_made_from_a_take_names_each_photo(folder):
    mien(folder, "analyze", "album", "-o", "t.jsonl")
    mien(folder, "analyze", "t.jsonl", "-o", "t.csv")
    rows = csv.DictReader((folder / "t.csv").read_text(encoding="utf-8").splitlines())
    sources = [line["source"] for line in lines_of(folder / "t.jsonl")]
    assert [row["source"] for row in rows] == sources
    assert [re.split(r"[/\\]", each)[1] for each in sources] == ["joy", "neutral"]


def test_a_file_that_is_sent_in_real_time_is_recorded_whole_however_slow_the_drawing(folder):
    with Receiver() as receiver:
        words = f"mirror clip.mp4 --headless --osc {receiver.option} --record d.mp4".split()
        with paused(folder, 5000, *words, "--size", "320x180") as run:
            # The packets go on while the recording stands still.
            wait_for(lambda: any("joy" in each for each in receiver.values("/mien/emotion")))
            assert "dropped" not in finished(folder, run)
    assert length(folder / "d.mp4") == FRAMES


def test_each_recording_that_keep_deletes_is_logged(folder):
    old = [folder / f"r-{year}.mp4" for year in (2001, 2002)]
    for path in old:
        shutil.copy(folder / "clip.mp4", path)
    (folder / "s.toml").write_text('[outputs]\nrecord = "r-%Y.mp4"\nkeep = 1\nlog = "a.log"')
    mien(folder, *f"mirror clip.mp4 {SMALL} --scene s.toml".split())
    logged = re.findall(r"deleted .*(r-\d+\.mp4)", (folder / "a.log").read_text("utf-8"))
    assert sorted(logged) == [path.name for path in old if not path.exists()] != []


@pytest.mark.parametrize(("options", "status"), [("", 1), ("--osc {}", 1), ("--loop", 0)])
def test_stopping_replaces_an_earlier_file_only_if_the_run_had_no_other_end(
    folder, options, status
):
    (path := folder / "a.jsonl").write_bytes(b"earlier")
    idle = [sys.executable, "-c", "import time; time.sleep(600)"]
    with Receiver() as receiver, started(folder, program=idle) as game:
        words = f"mirror demo --headless --take a.jsonl --force --parent {game.pid} {options}"
        with paused(folder, 1, *words.format(receiver.option).split()) as run:
            game.kill()
            game.wait()
            (folder / "paused").unlink()
            assert run.wait(200) == status
    assert (path.read_bytes() == b"earlier") == bool(status)
    assert length(folder / "a.unfinished.jsonl" if status else path)


def test_keep_spares_the_last_recording_until_another_has_ended_well(folder):
    shutil.copy(folder / "clip.mp4", old := folder / "r-2001.mp4")
    (folder / "s.toml").write_text('[outputs]\nrecord = "r-%Y.mp4"\nkeep = 1')
    mien(folder, *f"mirror cut.mp4 {SMALL} --scene s.toml".split(), status=1)
    assert length(old) == FRAMES
