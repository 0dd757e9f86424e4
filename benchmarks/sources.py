"""What decoding costs, and how soon a live source is back: `python -m benchmarks.sources`.

Name `decoding` or `recovery` to run one half. The faults are those of the tests' stand-ins.
"""

import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import av
import numpy as np

from avatar.sources.source import open_source
from avatar.sources.video import read_video
from benchmarks.harness import print_table
from tests.stand_ins import Bench, Sender
from workshop.data import data_path

_SIZES = {"720p": "1280:720", "1080p": "1920:1080", "4K": "3840:2160"}
_HLG = "zscale=tin=709:pin=709:min=709:t=arib-std-b67:p=2020:m=2020_ncl:npl=203,format=yuv420p10le"
_KINDS = {
    **{name: [f"scale={size}"] for name, size in _SIZES.items()},
    "1080i": ["scale=1920:1080,interlace", "-flags", "+ildct+ilme"],
    "1080p, 10-bit HLG": [f"scale=1920:1080,{_HLG}"],
}
_FRAMES = 50
# Outages of many lengths, so that one ends just after Mien has tried.
_OUTAGES = np.linspace(0.1, 1.6, 7)


def cost(frames: Iterator[object]) -> str:
    start = time.process_time()
    count = sum(1 for _ in frames)
    return f"{1e3 * (time.process_time() - start) / count:.1f} ms"


def decoding(folder: Path) -> None:
    rows = []
    for name, kind in _KINDS.items():
        clip, source = folder / f"{name}.mp4", data_path("video/pexels_father_daughter_720p.mp4")
        scaled = ["-frames:v", str(_FRAMES), "-vf", *kind, "-preset", "veryfast", "-an"]
        subprocess.run(["ffmpeg", "-v", "error", "-i", source, *scaled, clip], check=True)
        with av.open(clip) as container:
            container.streams.video[0].cctx.thread_count = 1
            rows.append((name, cost(read_video(clip)), cost(container.decode(video=0))))
    print_table(("H.264", "Mien, to a BGR picture", "The decoder alone"), rows)


def worst_recovery(source: str, fail: Callable[[], None], repair: Callable[[], None]) -> str:
    """From the source being mended to its first image."""
    waits = []
    with closing(open_source(source, threading.Event(), wait=True).items) as frames:
        next(frame for frame in frames if not frame.fault)
        for outage in _OUTAGES:
            fail()
            began = next(frame for frame in frames if frame.fault).arrived
            next(frame for frame in frames if frame.arrived > began + outage)
            repaired = time.perf_counter()
            repair()
            next(frame for frame in frames if not frame.fault)
            waits.append(time.perf_counter() - repaired)
    return f"{max(waits):.2f} s"


def camera_faults(folder: Path) -> Iterator[tuple[str, str]]:
    for state in ("unplugged", "frozen", "black", "hanging"):
        bench = Bench(folder)
        bench.install()
        bench.plug({})
        fail = bench.plug if state == "unplugged" else partial(bench.plug, {"state": state})
        yield f"Camera {state}", worst_recovery("camera", fail, partial(bench.plug, {}))


def stream_faults() -> Iterator[tuple[str, str]]:
    kinds = {"http": "Motion JPEG over HTTP", "tcp": "MPEG-TS over TCP", "rtsp": "RTSP"}
    for kind, name in kinds.items():
        with Sender(np.full((360, 640, 3), 100, np.uint8), kind) as sender:
            yield f"{name}, dropped", worst_recovery(sender.url, sender.down, sender.up)
            silence = (partial(setattr, sender, "silent", each) for each in (True, False))
            yield f"{name}, gone dead", worst_recovery(sender.url, *silence)


def recovery(folder: Path) -> None:
    rows = [*camera_faults(folder), *stream_faults()]
    print_table(("Fault", f"Back within, at worst of {len(_OUTAGES)}"), rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for part in (decoding, recovery):
            if part.__name__ in (sys.argv[1:] or [part.__name__]):
                part(Path(scratch))
