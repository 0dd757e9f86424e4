"""How far the lips that are drawn in a recording trail its sound.

    python -m benchmarks.drawn_lips [VIDEO...]

Mien records eSpeak's "ah", said at uneven times, from a file and through a microphone on a private
PulseAudio server, with no window and in one on Xvfb. The tracker, with no smoothing, then reads the
character's lips in the recording, and they are cross-correlated with its loudness. For a VIDEO of
a talking face they are compared with that face's lips. Linux only.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import scipy.signal

from avatar.sources.video import read_video
from benchmarks.harness import print_table
from benchmarks.sync import DECODED_RATE, decoded_sound
from perception import Perceiver
from perception.landmarks import LIP_LOWER_INNER, LIP_UPPER_INNER
from perception.reading import Face, Floats
from workshop.data import ROOT

# The tests' helpers import each other by their bare names.
sys.path.append(str(ROOT / "tests"))
from desktop import open_desktop
from programs import mien, started, wait_for
from sound_server import sound_server

_OPTIONS = "--size", "160x160", "--no-overlays", "--record", "out.mp4", "--record-sound", "--force"


def loudness(path: Path) -> Floats:
    """The RMS of each millisecond's 20 ms."""
    power = np.convolve(decoded_sound(path) ** 2, np.ones(DECODED_RATE // 50), "same")
    return np.sqrt(power[:: DECODED_RATE // 1000])


def opening(path: Path) -> Floats:
    """The gap between the lips as a share of the face's height, each millisecond."""
    perceiver = Perceiver(smoothing=0, liveness="off")
    readings = [perceiver.process(frame.image, frame.seconds) for frame in read_video(path)]
    seen = [(each.time, _gap(each.faces[0])) for each in readings if each.faces]
    times, values = np.transpose(seen)
    return np.interp(np.arange(0, times[-1], 0.001), times, values).astype(np.float32)


def _gap(face: Face) -> float:
    upper, lower = face.landmarks[[LIP_UPPER_INNER, LIP_LOWER_INNER], :2]
    return float(np.linalg.norm(upper - lower)) / face.box.height


def lag(later: Floats, earlier: Floats, near: int = 0, reach: int = 300) -> int:
    """The milliseconds between two like signals, within `reach` of `near`."""
    scores = scipy.signal.correlate(later - later.mean(), earlier - earlier.mean())
    lags = scipy.signal.correlation_lags(len(later), len(earlier))
    return int(lags[np.where(abs(lags - near) <= reach, scores, -np.inf).argmax()])


def record_microphone(folder: Path, said: Path, *options: str, **environment: str) -> None:
    with sound_server() as server:
        server.plug("Desk Mic")
        arguments = "mirror", "none", "--microphone", *_OPTIONS, *options
        with started(folder, *arguments, **environment, **server.environment) as run:
            wait_for(lambda: server.listeners() and (folder / "out.mp4").exists())
            time.sleep(2)
            server.play("Desk Mic", decoded_sound(said), DECODED_RATE).wait()
            time.sleep(0.5)
            run.send_signal(signal.SIGINT)
            run.communicate()


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as name, closing(open_desktop(Path(name))) as desktops:
        folder, display = Path(name), next(desktops).name
        said, out = folder / "ah.wav", folder / "out.mp4"
        pauses = np.random.default_rng(0).integers(2, 6, 20)
        text = " ".join("A:" + "_:" * count for count in pauses)
        subprocess.run(
            ["espeak-ng", "-v", "en-us", "-s", "130", "-w", said, f"[[{text}]]"], check=True
        )
        for source in (said, "microphone", *map(Path, map(os.path.abspath, sys.argv[1:]))):
            cells = []
            for options in (("--headless",), ()):
                out.unlink(missing_ok=True)
                if isinstance(source, Path):
                    mien(folder, "mirror", source, *_OPTIONS, *options, DISPLAY=display)
                else:
                    record_microphone(folder, said, *options, DISPLAY=display)
                lips, sound = opening(out), loudness(out)
                if isinstance(source, Path) and source != said:
                    start = lag(sound, loudness(source), reach=len(sound))
                    cells.append(lag(lips, opening(source), start) - start)
                else:
                    cells.append(lag(lips, sound))
            rows.append([Path(source).name, *(f"{each:+} ms" for each in cells)])
    print_table(("Source", "No window", "Window"), rows)


if __name__ == "__main__":
    main()
