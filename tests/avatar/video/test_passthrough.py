"""Subtitles, chapters, covers, attachments and data tracks."""

import json
import logging
import subprocess

import pytest
from PIL import Image

from avatar.cli.main import main
from programs import decoded, ffmpeg

CUES = (
    "1\n00:00:00,700 --> 00:00:01,000\nÇa <i>va</i>, 猫?\n\n"
    "2\n00:00:01,200 --> 00:00:01,600\na\nb\n"
)
CHAPTERS = ";FFMETADATA1\nlocation=+48.85+002.29/\n" + "".join(
    f"[CHAPTER]\nTIMEBASE=1/10\nSTART={start}\nEND={end}\ntitle={title}\n"
    for start, end, title in ((0, 10, "Début"), (10, 20, "Fin"))
)
PICTURES = ("-f", "lavfi", "-i", "testsrc=s=64x48:r=25:d=2")


def probe(path):
    command = ["ffprobe", "-v", "error", "-of", "json", "-show_streams", "-show_chapters"]
    done = subprocess.run([*command, "-show_format", path], capture_output=True, check=True)
    return json.loads(done.stdout)


def cues(path, track=0):
    text = bytes(decoded(path, "-map", f"0:s:{track}", "-f", "srt", decoder=["-copyts"])).decode()
    return text.replace("\r", "").strip()


def film(path, codec, *more, late=0):
    """With two subtitle tracks and two chapters. The first picture is `late`."""
    (srt := path.with_name("a.srt")).write_text(CUES, "utf-8")
    (tags := path.with_name("a.txt")).write_text(CHAPTERS, "utf-8")
    inputs = ("-itsoffset", late, *PICTURES, "-i", srt, "-i", tags, "-f", "lavfi", "-i", "sine=d=2")
    streams = ("-map", 0, "-map", 1, "-map", 1, "-map", 3, "-map_metadata", 2, "-c:s", codec)
    second = ("-metadata:s:s:1", "language=fra", "-disposition:s:1", "forced")
    sound = ("-c:a", "flac" if path.suffix == ".mkv" else "alac")
    ffmpeg(*inputs, *streams, *second, *sound, "-fps_mode", "passthrough", *more, path)
    return path


def warnings_in(caplog):
    return [words for _, level, words in caplog.record_tuples if level >= logging.WARNING]


def recode(source, path):
    assert main(["encode", str(source), "-o", str(path), "--uniform"]) == 0
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
@pytest.mark.parametrize(
    ("name", "codec"),
    [("in.mkv", "srt"), ("in.mkv", "ass"), ("in.mkv", "webvtt"), ("in.mp4", "mov_text")],
)
def test_subtitles_and_chapters_are_kept_but_not_the_place(tmp_path, caplog, name, codec, suffix):
    source = film(tmp_path / name, codec)
    path = recode(source, tmp_path / f"out{suffix}")
    found = probe(path)
    assert cues(path, 0) == cues(path, 1) == CUES.strip()
    second = [each for each in found["streams"] if each["codec_type"] == "subtitle"][1]
    assert second["tags"]["language"] == "fra"
    chapters = [(float(each["start_time"]), each["tags"]["title"]) for each in found["chapters"]]
    assert chapters == [(0, "Début"), (1, "Fin")]
    assert "48.85" in str(probe(source))
    assert "48.85" not in str(found)
    assert not warnings_in(caplog)


def test_they_keep_step_with_a_picture_that_starts_late(tmp_path):
    path = recode(film(tmp_path / "in.mkv", "srt", late=0.8), tmp_path / "out.mp4")
    times = [line for line in cues(path).splitlines() if "-->" in line]
    assert times == ["00:00:00,000 --> 00:00:00,200", "00:00:00,400 --> 00:00:00,800"]
    assert [float(each["start_time"]) for each in probe(path)["chapters"]] == [0, 0.2]


def test_cues_that_overlap_are_joined_for_an_mp4(tmp_path):
    spans = [(200, 900, "one, two"), (200, 400, "three"), (600, 950, "four")]
    text = "".join(f"1\n00:00:00,{a} --> 00:00:00,{b}\n{words}\n\n" for a, b, words in spans)
    (srt := tmp_path / "a.srt").write_text(text)
    ffmpeg(*PICTURES, "-i", srt, "-c:s", "srt", source := tmp_path / "in.mkv")
    found = [
        each.splitlines()[1:] for each in cues(recode(source, tmp_path / "a.mp4")).split("\n\n")
    ]
    assert [(times[9:12], times[-3:], *lines) for times, *lines in found] == [
        ("200", "400", "one, two", "three"),
        ("400", "600", "one, two"),
        ("600", "900", "one, two", "four"),
        ("900", "950", "four"),
    ]


def test_what_a_container_cannot_hold_is_reported_once(tmp_path, caplog):
    source = film(tmp_path / "in.mkv", "srt")
    for name in ("a.ts", "b.ts"):
        recode(source, tmp_path / name)
    (message,) = warnings_in(caplog)
    assert "in.mkv: left out: 2 subtitle tracks, 2 chapters; an .mkv" in message


def test_a_plain_clip_gains_nothing(tmp_path, caplog):
    ffmpeg(*PICTURES, source := tmp_path / "in.mp4")
    found = probe(recode(source, tmp_path / "out.mp4"))
    assert (len(found["streams"]), found["chapters"], warnings_in(caplog)) == (1, [], [])


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".mov", ".webm"])
def test_a_cover_and_a_font_are_kept_or_reported(tmp_path, caplog, suffix):
    Image.new("RGB", (20, 30), "red").save(cover := tmp_path / "cover.jpg")
    (font := tmp_path / "a.ttf").write_bytes(b"the font")
    attached = ("-attach", font, "-metadata:s:t:0", "mimetype=font/ttf")
    attached += ("-attach", cover, "-metadata:s:t:1", "mimetype=image/jpeg")
    ffmpeg(*PICTURES, *attached, source := tmp_path / "in.mkv")
    path = recode(source, tmp_path / f"out{suffix}")
    has_cover = any(each["disposition"]["attached_pic"] for each in probe(path)["streams"])
    assert has_cover == (cover.read_bytes() in path.read_bytes()) == (suffix in (".mp4", ".mkv"))
    assert (b"the font" in path.read_bytes()) == (suffix == ".mkv")
    assert ("1 cover picture" in caplog.text) != has_cover
    assert ("1 attachment" in caplog.text) == (suffix != ".mkv")


@pytest.mark.parametrize("suffix", [".mp4", ".mov", ".mkv", ".webm"])
def test_a_timecode_is_kept(tmp_path, caplog, suffix):
    ffmpeg(*PICTURES, "-timecode", "01:02:03:04", source := tmp_path / "in.mov")
    assert "01:02:03:04" in str(probe(recode(source, tmp_path / f"out{suffix}")))
    assert not warnings_in(caplog)


def test_a_data_track_and_a_second_angle_are_reported(tmp_path, caplog):
    (data := tmp_path / "gps").write_bytes(b"latitude 48.85")
    streams = ("-map", 0, "-map", 0, "-map", 1, "-c:d", "copy")
    ffmpeg(*PICTURES, "-f", "data", "-i", data, *streams, source := tmp_path / "in.ts")
    assert b"latitude" in source.read_bytes()
    assert b"latitude" not in recode(source, tmp_path / "out.ts").read_bytes()
    assert warnings_in(caplog) == [f"{source}: left out: 1 further video track, 1 data track"]


@pytest.mark.parametrize(
    ("codec", "holders"), [("dvdsub", (".mkv", ".mp4")), ("dvbsub", (".mkv", ".ts"))]
)
@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts", ".webm"])
def test_subtitles_of_pictures_are_copied_or_reported(tmp_path, caplog, codec, holders, suffix):
    def segment(ticks, kind, content):
        head = ticks.to_bytes(4) + bytes(4) + bytes([kind]) + len(content).to_bytes(2)
        return b"PG" + head + content

    # A Blu-ray's subtitle: a white square from 0.5 s to 1 s.
    size, rows = bytes.fromhex("0040 0030 10"), bytes.fromhex("008801 0000") * 8
    shown = [
        (0x16, size + bytes.fromhex("0000 80 00 00 01 0000 00 00 0004 0004")),
        (0x14, bytes.fromhex("0000 01 eb 80 80 ff")),
        (0x15, bytes.fromhex("0000 00 c0 00002c 0008 0008") + rows),
        (0x80, b""),
    ]
    cleared = [(0x16, size + bytes.fromhex("0001 00 00 00 00")), (0x80, b"")]
    segments = [segment(45_000, *each) for each in shown] + [segment(90_000, *s) for s in cleared]
    (sup := tmp_path / "a.sup").write_bytes(b"".join(segments))
    ffmpeg("-copyts", *PICTURES, "-i", sup, "-c:s", codec, source := tmp_path / "in.mkv")
    path = recode(source, tmp_path / f"out{suffix}")
    assert ("1 subtitle track" in caplog.text) == (suffix not in holders)
    if suffix in holders:
        burnt = ("-filter_complex", "[0:v]geq=0:128:128[v];[v][0:s]overlay", "-pix_fmt", "gray")
        assert decoded(path, *burnt, "-f", "rawvideo").max() > 200


def test_a_damaged_subtitle_is_reported_and_the_rest_are_kept(tmp_path, caplog):
    source = film(tmp_path / "in.mkv", "srt")
    source.write_bytes(source.read_bytes().replace("猫".encode(), b"\xff" * 3, 1))
    path = recode(source, tmp_path / "out.mp4")
    assert warnings_in(caplog) == ["a damaged subtitle at 0.7 s is left out"]
    assert sorted(cues(path, track).count("-->") for track in (0, 1)) == [1, 2]


def test_closed_captions_are_reported(tmp_path, caplog):
    ffmpeg(*PICTURES, "-c:v", "mpeg2video", source := tmp_path / "in.m2v")
    # ATSC A/53's user data, before each picture's first slice.
    first_slice, captions = b"\0\0\1\1", b"\0\0\1\xb2GA94\3\x41\xff\xfcHi\xff"
    source.write_bytes(source.read_bytes().replace(first_slice, captions + first_slice))
    recode(source, tmp_path / "out.mp4")
    assert warnings_in(caplog) == [f"{source}: left out: 1 closed-caption track"]
