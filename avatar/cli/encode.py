"""`mien encode`: a video, a camera or a photo, with region-of-interest (ROI) coding of faces."""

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
from avatar.video.comparison import EncodeResult, compare_clip, compare_photo
from avatar.video.encoder import DEFAULT_FRAME_RATE, VideoEncoder, claim_destination
from avatar.video.muxer import output_name
from avatar.video.photo import FORMATS, PhotoEncoder, crf_to_quality
from avatar.video.roi import FaceRoi
from avatar.video.settings import EncoderSettings, encoder_settings
from avatar.video.transcoder import FindRegions, Transcoder, nominal_frame_rate
from perception.names import MOST_FACES, TRACKERS

log = logging.getLogger(__name__)


def run(options: Namespace) -> int:
    """Ctrl-C is how a camera's or a stream's encode ends, and is a failure for a file's."""
    path, settings, stop = source_path(options.input), encoder_settings(options), threading.Event()
    if is_take(path):
        raise UsageError(f"{path}: a take holds no pictures; record it with mien mirror --record")
    if options.compare and settings.uniform:
        raise UsageError("--compare makes the plain encode itself; leave out --uniform")
    # Unlike `Path.is_file`, this accepts any text. A number is always a camera.
    is_file = os.path.isfile(path) and not options.input.isdecimal()  # noqa: PTH113
    if is_photo(path) and not is_url(options.input):
        _encode_photo(path, settings, options)
        return 0
    destination = claim_destination(options.output, settings, force=options.force, inputs=[path])
    with stopping_on_signals(stop), destination as output:
        if is_file and isinstance(output, OutputFile):
            _encode_file(path, output, settings, options, stop)
        else:
            _encode_live(path if is_file else None, output, settings, options, stop)
    return 0


def _encode_file(
    path: Path,
    output: OutputFile,
    settings: EncoderSettings,
    options: Namespace,
    stop: threading.Event,
) -> None:
    # Closing the cache fails too, if it has filled its disk.
    with (
        wrap_os_errors("the temporary folder", "cannot be written"),
        tempfile.TemporaryFile("w+") as roi_cache,
    ):
        progress = partial(_show_progress, stop)
        transcoder = Transcoder(path, _roi_finder(options), roi_cache, progress)
        if options.compare:
            _print_comparison(compare_clip(transcoder, output, settings))
        else:
            output.remark = f", at {transcoder.encode(output, settings):.0f} kbps"


def _encode_live(
    file: Path | None,
    output: OutputFile | str,
    settings: EncoderSettings,
    options: Namespace,
    stop: threading.Event,
) -> None:
    """Encode in one pass, as frames arrive. A `file` is played at its own pace, with its audio."""
    find_rois = _roi_finder(options)
    sound = options.record_sound
    source = open_source(
        options.input,
        stop,
        real_time=isinstance(output, str),
        report_drops=True,
        record_sound=sound,
    )
    rate = nominal_frame_rate(file) if file else DEFAULT_FRAME_RATE
    with closing(source.items):
        if options.compare:
            raise UsageError(
                "--compare reads its input several times, so it goes from file to file"
            )
        if source.live or isinstance(output, str):
            log.info("coding to %s; Ctrl-C ends it", output_name(output))
        with VideoEncoder(
            output, settings, audio=file, record_sound=sound, live=source.live, rate=rate
        ) as encoder:
            for frame in source.items:
                assert isinstance(frame, Frame)
                heard = [each.shifted(frame.seconds) for each in frame.sound or ()]
                encoder.hear(heard, frame.seconds, has_sound=frame.sound is not None)
                encoder.write(frame.image, frame.seconds, find_rois(frame), frame.decoded)
                if stop.is_set():
                    break
    if stop.is_set() and not source.live and isinstance(output, OutputFile):
        raise MienError("interrupted")
    if not encoder.bitrate:
        raise MienError("interrupted before the first picture")
    if isinstance(output, str):
        log.info("sent to %s, at %.0f kbps", output, encoder.bitrate)
    else:
        output.remark = f", at {encoder.bitrate:.0f} kbps"


def _encode_photo(path: Path, settings: EncoderSettings, options: Namespace) -> None:
    if settings.bitrate or settings.codec:
        raise UsageError("a photo takes neither --bitrate nor --codec; set its quality with --crf")
    if is_url(options.output):
        raise UsageError("a photo goes to a .jpg or a .webp file, not to a URL")
    with claim_output(options.output, FORMATS, force=options.force, inputs=[path]) as output:
        content = _photo_bytes(PhotoEncoder(path, output.path.suffix), settings, options)
        output.write_whole(content)
        output.remark = f", in {len(content) / 1000:.0f} kB"


def _photo_bytes(photo: PhotoEncoder, settings: EncoderSettings, options: Namespace) -> bytes:
    quality = crf_to_quality(settings.crf)
    if options.tracker == TRACKERS[0] and not settings.uniform:
        with requiring_models():
            rois: Sequence[FaceRoi] = [*map(FaceRoi.from_face, perception.read_photo(photo.image))]
    else:
        rois = _roi_finder(options)(Frame(photo.image, 0.0))
    if not options.compare:
        return photo.encode(quality, rois)
    content, results = compare_photo(photo, quality, rois)
    _print_comparison(results)
    return content


def _roi_finder(options: Namespace) -> FindRegions:
    if options.uniform:
        return lambda _: ()
    with requiring_models():
        perceiver = perception.Perceiver(options.tracker, max_faces=MOST_FACES, liveness="off")
    return lambda frame: [
        *map(FaceRoi.from_face, perceiver.process(frame.image, frame.seconds).faces)
    ]


def _show_progress(
    stop: threading.Event, frames: Iterable[Frame], duration: float | None
) -> Iterator[Frame]:
    """The same frames, with a progress bar over `duration` seconds. `stop` aborts them."""
    with progress_bar(duration) as bar:
        for frame in frames:
            yield frame
            bar.update(min(frame.seconds, duration or 0) - bar.n)
            if stop.is_set():
                raise MienError("interrupted")


def _print_comparison(results: Sequence[EncodeResult]) -> None:
    heading = ("", "size", "face PSNR", "face SSIM", "background PSNR", "background SSIM")
    rows = [heading, *((result.name, result.size, *_format_scores(result)) for result in results)]
    widths = [len(title) + 7 for title in heading[1:]]
    for name, *cells in rows:
        print(name.ljust(12), *map(str.rjust, cells, widths, strict=True))


def _format_scores(result: EncodeResult) -> Iterator[str]:
    for score in (result.quality.face, result.quality.background):
        cells = f"{score.psnr:.2f} dB", f"{score.ssim:.4f}"
        yield from ("-", "-") if math.isnan(score.psnr) else cells
