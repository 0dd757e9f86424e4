"""Preferential coding against plain: `python -m benchmarks.coding INPUT...`.

Videos are read as a rate curve, and photos at one quality. `--speed` times `mien encode` instead,
and with `--bitrate` also shows where the rate lands.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from avatar.cli.commands import add_encoder_options
from avatar.files import OutputFile
from avatar.sources.frame import Frame
from avatar.sources.source import is_photo
from avatar.sources.video import read_video
from avatar.video.comparison import QualityMeter, photo_quality
from avatar.video.photo import PhotoEncoder, crf_to_quality, decode_photo
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings, encoder_settings
from avatar.video.transcoder import Transcoder
from avatar.video.yuv import luma_plane
from benchmarks.harness import print_table
from perception import Perceiver, read_photo
from perception.names import MOST_FACES

_CRFS = (20, 24, 28, 32)
_PLAIN_CRFS = (15, 20, 25, 30, 35)
_PLAIN_QUALITIES = (30, 50, 70, 80, 85, 90, 95, 98)


def point(size: float, quality: QualityMeter) -> tuple[float, ...]:
    return quality.face.psnr, np.log(size), quality.background.psnr, quality.features.psnr


def gains(plain: Sequence[tuple[float, ...]], ours: Sequence[tuple[float, ...]]) -> np.ndarray:
    """Our mean differences from the plain curve, where it has the same PSNR in the face."""
    face, *others = np.array(sorted(plain)).T
    inside = np.array([each for each in ours if face[0] <= each[0] <= face[-1]])
    return np.mean(inside[:, 1:].T - [np.interp(inside[:, 0], face, c) for c in others], axis=1)


def clip_gains(
    path: Path, coding: EncoderSettings, seconds: float, folder: Path
) -> tuple[float, ...]:
    perceiver, areas = Perceiver(max_faces=MOST_FACES), []

    def find(frame: Frame) -> list[FaceRoi]:
        faces = perceiver.process(frame.image, frame.seconds).faces
        areas.append(sum(f.box.width * f.box.height for f in faces) / frame.image[..., 0].size)
        return [*map(FaceRoi.from_face, faces)]

    def start(frames: Iterable[Frame], length: float | None) -> Iterator[Frame]:
        for frame in frames:
            if frame.seconds >= seconds:
                return
            yield frame

    def measured(settings: EncoderSettings) -> tuple[float, ...]:
        with OutputFile(folder / "a.mp4") as output:
            bitrate, quality = clip.encode(output, settings, audio=False), QualityMeter()
        for (frame, focus), coded in zip(clip.frames(), read_video(folder / "a.mp4"), strict=True):
            quality.add(luma_plane(frame), luma_plane(coded), focus)
        return point(bitrate, quality)

    with tempfile.TemporaryFile("w+") as notes:
        clip = Transcoder(path, find, notes, start)
        ours = [measured(coding._replace(crf=crf)) for crf in _CRFS]
        plain = [measured(coding._replace(crf=crf, uniform=True)) for crf in _PLAIN_CRFS]
    return np.mean(areas), *gains(plain, ours)


def photo_gains(path: Path, suffix: str, coding: EncoderSettings) -> tuple[float, ...]:
    photo = PhotoEncoder(path, suffix)
    focus = [*map(FaceRoi.from_face, read_photo(photo.image))]

    def measured(content: bytes) -> tuple[float, ...]:
        return point(len(content), photo_quality(photo, decode_photo(content), focus))

    plain = [measured(photo.encode(quality)) for quality in _PLAIN_QUALITIES]
    area = sum(each.box.width * each.box.height for each in focus) / photo.image[..., 0].size
    return area, *gains(plain, [measured(photo.encode(crf_to_quality(coding.crf), focus))])


def row(name: str, area: float, size: float, rest: float, features: float) -> tuple[str, ...]:
    return name, f"{area:.0%}", f"{np.exp(-size):.2f}", f"{rest:+.1f} dB", f"{features:+.1f} dB"


def timed(path: Path, coding: EncoderSettings, folder: Path) -> tuple[str, ...]:
    output = folder / f"{path.stem}.mp4"
    given = {**coding._asdict(), "uniform": None, "crf" if coding.bitrate else "bitrate": None}
    options = [f"--{name}={value}" for name, value in given.items() if value]
    command = [sys.executable, "-m", "avatar", "encode", path, "-o", output, *options]
    before, start = os.times(), time.perf_counter()
    subprocess.run([*command, *["--uniform"] * coding.uniform], check=True, capture_output=True)
    wall, cpu = time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])
    with av.open(output) as file:
        stream = file.streams.video[0]
        length, rate = float(stream.duration * stream.time_base), stream.cctx.bit_rate / 1000
    return path.name, f"{length:.1f} s", f"{wall:.1f} s", f"{cpu:.1f} s", f"{rate:.0f} kbps"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT")
    parser.add_argument("--seconds", type=float, default=4, help="how much of each clip to use")
    parser.add_argument("--photos", choices=(".jpg", ".webp"), default=".jpg")
    parser.add_argument("--speed", action="store_true")
    add_encoder_options(parser)
    options = parser.parse_args()
    coding = encoder_settings(options)
    with tempfile.TemporaryDirectory() as folder:
        if options.speed:
            rows = [timed(path, coding, Path(folder)) for path in options.inputs]
            print_table(("Clip", "Length", "Time taken", "CPU time", "Rate"), rows)
            return
        results = {
            path.name: photo_gains(path, options.photos, coding)
            if is_photo(path)
            else clip_gains(path, coding, options.seconds, Path(folder))
            for path in options.inputs
        }
    results["Mean"] = tuple(np.mean(list(results.values()), axis=0))
    heading = ("Input", "Face area", "Plain bits over ours", "The rest", "Eyes and mouth")
    print_table(heading, [row(name, *figures) for name, figures in results.items()])


if __name__ == "__main__":
    main()
