"""What listening costs `mien analyze`: `python -m benchmarks.listening`.

The speech is eSpeak NG's. Each figure is the least CPU time of three runs, without start-up.
"""

import logging
import subprocess
import tempfile
import time
from pathlib import Path

from avatar.cli.main import configure_libraries, main
from benchmarks.harness import print_table
from workshop.data import data_path

_SOUND_SECONDS, _VIDEO_SECONDS = 60, 10
_SOUNDS = {"wav": (16_000, 1), "mp3": (44_100, 2), "m4a": (48_000, 2), "opus": (48_000, 1)}


def _ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *map(str, arguments)], check=True)


def _cpu_seconds(path: Path, *options: str) -> float:
    def once() -> float:
        start = time.process_time()
        if main(["analyze", str(path), "-o", f"{path}.jsonl", "--force", *options]):
            raise SystemExit(f"{path} could not be read")
        return time.process_time() - start

    return min(once() for _ in range(3))


def measure(folder: Path) -> None:
    """Print the table."""
    words = "My brother makes five warm peach pies before he goes to bed."
    subprocess.run(["espeak-ng", "-w", folder / "words.wav", words], check=True)
    speech, rows = ("-stream_loop", -1, "-i", folder / "words.wav"), []
    for suffix, (rate, channels) in _SOUNDS.items():
        path = folder / f"speech.{suffix}"
        _ffmpeg(*speech, "-t", _SOUND_SECONDS, "-ar", rate, "-ac", channels, path)
        name = f"{suffix}, {rate / 1000:g} kHz, {'mono' if channels == 1 else 'stereo'}"
        rows.append((name, f"{_cpu_seconds(path) / _SOUND_SECONDS:.1%}"))
    face = ("-stream_loop", -1, "-i", data_path("video") / "pyfeat_neutral_to_smile.mp4")
    talk, mute = folder / "talk.mp4", folder / "mute.mp4"
    _ffmpeg(*face, *speech, "-map", "0:v", "-map", 1, "-t", _VIDEO_SECONDS, "-ar", 48_000, talk)
    _ffmpeg("-i", talk, "-an", "-c", "copy", mute)
    for name, path, *options in (
        ("Video with no sound", mute),
        ("With sound, and `--no-lip-sync`", talk, "--no-lip-sync"),
        ("With sound", talk),
    ):
        rows.append((name, f"{_cpu_seconds(path, *options) / _VIDEO_SECONDS:.1%}"))
    print_table(("Input", "CPU time, as a share of its length"), rows)


if __name__ == "__main__":
    configure_libraries()
    logging.disable(logging.INFO)
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
