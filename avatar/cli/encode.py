"""`mien encode`: a video, a camera or a photo, compressed with the bits spent on faces."""

import logging
import math
import os
import tempfile
import threading
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import perception
from avatar.errors import MienError, UsageError, wrap_os_errors
from avatar.files import OutputFile, claim_output
from avatar.runtime.progress import progress_bar
from avatar.runtime.reader import requiring_models
from avatar.runtime.stopping import stopping_on_signals
from avatar.sources.frame import Frame
from avatar.sources.source import is_photo, is_take, open_source, source_path
from avatar.urls import is_url
from avatar.video import photo as still
from avatar.video.comparison import EncodeResult, compare_clip, compare_photo
from avatar.video.encoder import DEFAULT_FRAME_RATE, VideoEncoder, claim_destination
from avatar.video.muxer import output_name
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings, encoder_settings
from avatar.video.transcoder import FindRegions, Transcoder, nominal_frame_rate
from perception.names import MOST_FACES, TRACKERS

log = logging.getLogger(__name__)


def run(options: Namespace) -> int:
    """Ctrl-C is how a camera's or a stream's encode ends, and is a failure for a file's."""
    path, coding, stop = source_path(options.input), encoder_settings(options), threading.Event()
    if is_take(path):
        raise UsageError(f"{path}: a take holds no pictures; record it with mien mirror --record")
    if options.compare and coding.uniform:
        raise UsageError("--compare makes the plain encode itself; leave out --uniform")
    # Unlike Path's, this test takes any text at all. A number is always a camera.
    is_file = os.path.isfile(path) and not options.input.isdecimal()  # noqa: PTH113
    if is_photo(path) and not is_url(options.input):
        _code_photo(path, coding, options)
        return 0
    destination = claim_destination(options.output, coding, force=options.force, inputs=[path])
    with stopping_on_signals(stop), destination as output:
        if is_file and isinstance(output, OutputFile):
            _code_file(path, output, coding, options, stop)
        else:
            _code_live(path if is_file else None, output, coding, options, stop)
    return 0


def _code_file(
    path: Path,
    output: OutputFile,
    coding: EncoderSettings,
    options: Namespace,
    stop: threading.Event,
) -> None:
    # Closing the notes fails too, if they have filled their disk.
    with (
        wrap_os_errors("the temporary folder", "cannot be written"),
        tempfile.TemporaryFile("w+") as notes,
    ):
        clip = Transcoder(path, _finder(options), notes, partial(_watched, stop))
        if options.compare:
            _report(compare_clip(clip, output, coding))
        else:
            output.remark = f", at {clip.encode(output, coding):.0f} kbps"


def _code_live(
    file: Path | None,
    output: OutputFile | str,
    coding: EncoderSettings,
    options: Namespace,
    stop: threading.Event,
) -> None:
    """One pass as the pictures come. A `file` is played at its own pace, with its sound."""
    find = _finder(options)
    source = open_source(options.input, stop, real_time=isinstance(output, str), report_drops=True)
    rate = nominal_frame_rate(file) if file else DEFAULT_FRAME_RATE
    with closing(source.items):
        if options.compare:
            raise UsageError(
                "--compare reads its input several times, so it goes from file to file"
            )
        if source.live or isinstance(output, str):
            log.info("coding to %s; Ctrl-C ends it", output_name(output))
        if is_url(options.input):
            log.warning("only a file's sound is carried over, so this will have none")
        with VideoEncoder(output, coding, audio=file, live=source.live, rate=rate) as coder:
            for frame in source.items:
                assert isinstance(frame, Frame)
                coder.write(frame.image, frame.seconds, find(frame), frame.decoded)
                if stop.is_set():
                    break
    if stop.is_set() and not source.live and isinstance(output, OutputFile):
        raise MienError("interrupted")
    if not coder.bitrate:
        raise MienError("interrupted before the first picture")
    if isinstance(output, str):
        log.info("sent to %s, at %.0f kbps", output, coder.bitrate)
    else:
        output.remark = f", at {coder.bitrate:.0f} kbps"


def _code_photo(path: Path, coding: EncoderSettings, options: Namespace) -> None:
    if coding.bitrate or coding.codec:
        raise UsageError("a photo takes neither --bitrate nor --codec; set its quality with --crf")
    if is_url(options.output):
        raise UsageError("a photo goes to a .jpg or a .webp file, not to a URL")
    with claim_output(options.output, still.FORMATS, force=options.force, inputs=[path]) as output:
        content = _coded(still.PhotoEncoder(path, output.path.suffix), coding, options)
        output.write_whole(content)
        output.remark = f", in {len(content) / 1000:.0f} kB"


def _coded(photo: still.PhotoEncoder, coding: EncoderSettings, options: Namespace) -> bytes:
    quality = still.crf_to_quality(coding.crf)
    if options.tracker == TRACKERS[0] and not coding.uniform:
        with requiring_models():
            focus: Sequence[FaceRoi] = [*map(FaceRoi.from_face, perception.read_photo(photo.image))]
    else:
        focus = _finder(options)(Frame(photo.image, 0.0))
    if not options.compare:
        return photo.encode(quality, focus)
    content, sides = compare_photo(photo, quality, focus)
    _report(sides)
    return content


def _finder(options: Namespace) -> FindRegions:
    if options.uniform:
        return lambda _: ()
    with requiring_models():
        perceiver = perception.Perceiver(options.tracker, max_faces=MOST_FACES, liveness="off")
    return lambda frame: [
        *map(FaceRoi.from_face, perceiver.process(frame.image, frame.seconds).faces)
    ]


def _watched(
    stop: threading.Event, frames: Iterable[Frame], length: float | None
) -> Iterator[Frame]:
    with progress_bar(length) as bar:
        for frame in frames:
            yield frame
            bar.update(min(frame.seconds, length or 0) - bar.n)
            if stop.is_set():
                raise MienError("interrupted")


def _report(sides: Sequence[EncodeResult]) -> None:
    heading = ("", "size", "face PSNR", "face SSIM", "background PSNR", "background SSIM")
    rows = [heading, *((side.name, side.size, *_figures(side)) for side in sides)]
    for name, *cells in rows:
        print(
            name.ljust(12), *(c.rjust(len(h) + 7) for c, h in zip(cells, heading[1:], strict=True))
        )


def _figures(side: EncodeResult) -> Iterator[str]:
    for score in (side.quality.face, side.quality.background):
        yield from (
            ("-", "-") if math.isnan(score.psnr) else (f"{score.psnr:.2f} dB", f"{score.ssim:.4f}")
        )
