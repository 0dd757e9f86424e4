import re
import signal
import socket
import subprocess
import threading

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from avatar.cli.main import main
from avatar.sources.photo import load_photo
from avatar.sources.video import read_video
from perception.names import TRACKERS
from programs import decoded, ffmpeg, frame_times, mien, need, started, wait_for


def encode(*arguments):
    return main(["encode", *map(str, arguments)])


@pytest.fixture(scope="module")
def talk(data, tmp_path_factory):
    """A second and a half of head and shoulders, with sound."""
    path = tmp_path_factory.mktemp("encode") / "talk.mp4"
    ffmpeg("-i", data / "video/pyfeat_neutral_to_smile.mp4", "-t", 1.5, "-crf", 12, path)
    return path


def table(text):
    rows = [[float(n) for n in re.findall(r"[0-9.]+", line)] for line in text.splitlines()[1:]]
    return np.array(rows).T


def test_at_one_size_the_face_is_better_and_the_figures_agree_with_the_picture(
    talk, tmp_path, capsys
):
    assert encode(talk, "-o", tmp_path / "both.mp4", "--compare") == 0
    size, face, face_ssim, rest, _ = table(capsys.readouterr().out)
    assert size[0] == pytest.approx(size[1], rel=0.06)
    assert face[1] > face[0] + 3
    assert face_ssim[1] > face_ssim[0]
    assert rest[0] - 3 < rest[1] < rest[0]
    source, both = (
        decoded(path, "-f", "rawvideo", "-vf", "extractplanes=y").reshape(45, 360, -1)
        for path in (talk, tmp_path / "both.mp4")
    )
    middle = np.s_[:, 110:280, 250:380]
    shown = [cv2.PSNR(source[middle].copy(), half[middle].copy()) for half in np.dsplit(both, 2)]
    assert shown == pytest.approx(face, abs=1.2)
    assert [each.name for each in tmp_path.iterdir()] == ["both.mp4"]


@pytest.mark.parametrize("tracker", TRACKERS)
def test_each_tracker_finds_the_face_to_favour(talk, tmp_path, tracker):
    ours, plain = tmp_path / "ours.mp4", tmp_path / "plain.mp4"
    assert encode(talk, "-o", ours, "--tracker", tracker) == 0
    assert encode(talk, "-o", plain, "--uniform") == 0
    face = ("-f", "rawvideo", "-vf", "extractplanes=y,crop=110:150:260:120")
    kept, usual = (cv2.PSNR(decoded(talk, *face), decoded(path, *face)) for path in (ours, plain))
    assert kept > usual - 0.3
    assert ours.stat().st_size < 0.8 * plain.stat().st_size


@pytest.mark.parametrize(("name", "kbps"), [("a.mp4", 80), ("a.webm", 300)])
def test_the_bit_rate_lands_on_a_short_clip(talk, tmp_path, name, kbps):
    assert encode(talk, "-o", tmp_path / name, "--bitrate", kbps) == 0
    with av.open(tmp_path / name) as file:
        assert file.streams.audio
        bits = 8 * sum(packet.size for packet in file.demux(video=0))
    assert bits / 1.5 / 1000 == pytest.approx(kbps, rel=0.1)
    assert [each.name for each in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize(
    "name",
    [
        "anamorphic.mp4", "animated.gif", "hevc_10bit.mov", "mjpeg_422.avi", "odd_size_444.mkv",
        "rotation_90.mp4", "rotation_270.mov", "vfr.mp4",
    ],
)  # fmt: skip
def test_odd_videos_keep_their_look_and_their_times(data, tmp_path, name):
    source, path = data / "odd-formats" / name, tmp_path / "a.mp4"
    assert encode(source, "-o", path, "--uniform", "--preset", "ultrafast", "--crf", 18) == 0
    assert frame_times(path) == pytest.approx(frame_times(source), abs=1e-3)
    small = ("-frames:v", "1", "-vf", "scale=48:36", "-f", "rawvideo", "-pix_fmt", "rgb24")
    assert np.abs(decoded(path, *small).astype(int) - decoded(source, *small)).mean() < 3
    height, width, _ = next(read_video(path)).image.shape
    assert width / height == pytest.approx(4 / 3, abs=0.01)


def test_colour_tags_are_kept_and_the_pixels_not_converted(tmp_path):
    tags = ["-colorspace", "bt709", "-color_primaries", "bt2020", "-color_trc", "arib-std-b67"]
    # No RGB colour has these values, so a trip through RGB would change them.
    odd = "color=s=64x64:d=0.1,format=yuv420p,geq=250:240:240"
    ffmpeg("-f", "lavfi", "-i", odd, *tags, tmp_path / "in.mp4")
    assert encode(tmp_path / "in.mp4", "-o", tmp_path / "out.mp4") == 0
    with av.open(tmp_path / "out.mp4") as file:
        frame = next(file.decode(video=0))
    assert (frame.colorspace, frame.color_primaries, frame.color_trc) == (1, 9, 18)
    assert frame.to_ndarray()[[0, -1], 0].tolist() == pytest.approx([250, 240], abs=1)


@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
def test_a_photo_is_smaller_upright_and_keeps_its_face_and_profile(data, tmp_path, suffix):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    with Image.open(data / "odd-formats/exif_6.jpg") as image:
        image.save(source := tmp_path / "in.png", exif=image.getexif(), icc_profile=profile)
    ours, plain = tmp_path / f"ours{suffix}", tmp_path / f"plain{suffix}"
    assert encode(source, "-o", ours) == encode(source, "-o", plain, "--uniform") == 0
    assert ours.stat().st_size < 0.85 * plain.stat().st_size
    face = np.s_[240:400, 160:290]
    kept, usual = (cv2.PSNR(load_photo(source)[face], load_photo(p)[face]) for p in (ours, plain))
    assert kept > usual - 0.5
    with Image.open(ours) as image:
        assert (image.size, image.info["icc_profile"]) == ((450, 600), profile)


def test_webp_keeps_transparency(data, tmp_path):
    assert encode(data / "odd-formats/rgba.png", "-o", tmp_path / "a.webp") == 0
    with Image.open(data / "odd-formats/rgba.png") as old, Image.open(tmp_path / "a.webp") as new:
        assert np.array_equal(old.getchannel("A"), new.convert("RGBA").getchannel("A"))


@pytest.mark.parametrize("suffix", [".jpg", ".webp"])
def test_a_photo_can_be_compared(data, tmp_path, capsys, suffix):
    assert encode(data / "odd-formats/rgba.png", "-o", tmp_path / f"a{suffix}", "--compare") == 0
    size, face, *_ = table(capsys.readouterr().out)
    assert size[0] == pytest.approx(size[1], rel=0.06)
    assert face[1] > face[0] + 0.7
    assert load_photo(tmp_path / f"a{suffix}").shape == (600, 900, 3)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_stream_over_tcp_plays(talk, tmp_path):
    def receive():
        with server.accept()[0] as peer, peer.makefile("rb") as stream:
            (tmp_path / "got.ts").write_bytes(stream.read())

    with socket.create_server(("127.0.0.1", 0)) as server:
        (receiver := threading.Thread(target=receive, daemon=True)).start()
        assert encode(talk, "-o", f"tcp://127.0.0.1:{server.getsockname()[1]}") == 0
        receiver.join()
    with av.open(tmp_path / "got.ts") as file:
        assert file.streams.audio
        assert len(list(file.decode(video=0))) >= 15


@pytest.mark.parametrize(
    ("url", "listen"),
    [("rtmp://{}/live/key", ["-listen", "1"]), ("rtsp://{}/live", ["-rtsp_flags", "listen"])],
)
def test_ffmpeg_receives_a_stream(talk, tmp_path, url, listen):
    need("ffmpeg")
    url, path = url.format(f"127.0.0.1:{free_port()}"), tmp_path / "got.mkv"
    command = ["ffmpeg", "-v", "quiet", "-nostdin", *listen, "-i", url, "-c", "copy", path]
    with subprocess.Popen(command) as server:
        try:
            # It is refused until the server listens.
            wait_for(lambda: encode(talk, "-o", url) == 0)
            server.wait(60)
        finally:
            server.kill()
    with av.open(path) as file:
        assert file.streams.audio
        assert len(list(file.decode(video=0))) >= 15


def test_a_refused_stream_is_told_without_its_key(talk, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        server = f"rtmp://127.0.0.1:{closed.getsockname()[1]}/live"
        said = mien(tmp_path, "encode", talk, "-o", f"{server}/SECRET", status=1).stderr
    assert f"{server}: cannot be written: connection refused" in said
    assert "SECRET" not in said


def test_ctrl_c_leaves_a_file_that_plays(talk, tmp_path):
    ffmpeg("-stream_loop", 400, "-i", talk, "-c", "copy", tmp_path / "long.mp4")
    with started(tmp_path, "encode", "long.mp4", "-o", "a.mp4") as process:
        wait_for((tmp_path / "a.unfinished.mp4").exists)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=60)[1].startswith("mien: interrupted")
    assert process.returncode == 1
    assert decoded(tmp_path / "a.mp4", "-xerror", "-f", "rawvideo").size


def test_ctrl_c_is_how_a_live_source_ends(talk, tmp_path):
    need("ffmpeg")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        send = ["ffmpeg", "-v", "quiet", "-re", "-stream_loop", "-1", "-i", talk, "-an"]
        send += ["-c", "copy", "-f", "mpegts", "-"]
        with (
            started(tmp_path, "encode", url, "-o", "a.mp4") as process,
            server.accept()[0] as peer,
            subprocess.Popen(send, stdin=subprocess.DEVNULL, stdout=peer) as sender,
        ):
            try:
                wait_for(lambda: (path := tmp_path / "a.mp4").exists() and path.stat().st_size)
                process.send_signal(signal.SIGINT)
                assert "saved" in process.communicate(timeout=60)[1]
            finally:
                sender.kill()
    assert process.returncode == 0
    assert frame_times(tmp_path / "a.mp4")[0] == 0


@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        ("gone.mp4 -o old.mp4 --force", 1, "no such file"),
        ("text.mp4 -o old.mp4 --force", 1, "not a video"),
        ("cut.mkv -o old.mp4 --force", 1, "truncated"),
        ("cut.mkv -o old.mp4 --force --bitrate 99", 1, "truncated"),
        ("demo -o old.mp4", 1, "already exists"),
        ("old.mp4 -o old.mp4 --force", 1, "also an input"),
        ("demo -o a.jpg", 2, "unknown format"),
        ("demo -o a.mp4 --crf 0", 2, "from 1 to 51"),
        ("demo -o a.mp4 --crf 20 --bitrate 99", 2, "not allowed with"),
        ("demo -o a.mp4 --compare --uniform", 2, "leave out --uniform"),
        ("demo -o udp://127.0.0.1:9 --compare", 2, "from file to file"),
        ("a.png -o a.jpg --bitrate 99", 2, "--crf"),
        ("a.jsonl -o a.mp4", 2, "no pictures"),
    ],
)
def test_a_bad_call_is_refused_and_nothing_is_lost(
    tmp_path, monkeypatch, caplog, arguments, status, reason
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.mp4").write_text("earlier")
    (tmp_path / "text.mp4").write_text("words")
    if "cut" in arguments:
        ffmpeg("-f", "lavfi", "-i", "testsrc=s=64x48:d=4", cut := tmp_path / "cut.mkv")
        cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 2 // 3])
    assert encode(*arguments.split()) == status
    assert reason in caplog.text
    assert (tmp_path / "old.mp4").read_text() == "earlier"


@pytest.mark.parametrize("litter", ["1", "127"])
def test_hevc_takes_a_video_of_two_frames(talk, tmp_path, litter):
    ffmpeg("-i", talk, "-frames:v", 2, "-an", tmp_path / "two.mp4")
    # glibc fills new memory with this litter, which x265 would give as times.
    mien(tmp_path, "encode", "two.mp4", "--codec", "hevc", "-o", "a.mp4", MALLOC_PERTURB_=litter)
    assert frame_times(tmp_path / "a.mp4") == pytest.approx(
        frame_times(tmp_path / "two.mp4"), abs=1e-3
    )
