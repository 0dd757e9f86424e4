"""What the benchmarks share: running Mien or MediaPipe on a clip, recall, and printing tables.

MediaPipe runs in environments of its own and with no network, since it sends usage data. They are
made on first use, in the folder MIEN_PEERS or else build/peers. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from perception import Perceiver
from perception.reading import Picture, Reading
from workshop.data import ROOT, data_path

LANDMARKER = "1.5.0"
"""The version whose Face Landmarker is measured."""
_PYTHONS = {"0.10.21": "python3.11"}
"""For the versions that have no wheel for Mien's own Python."""


class ClipResults(NamedTuple):
    """For each frame: the face, if one was found, and the CPU seconds of all threads."""

    faces: list[Any]
    costs: list[float]


def peer_command(version: str, script: str) -> list[str]:
    """The command that runs a script beside this file with that MediaPipe, and no network."""
    folder = Path(os.environ.get("MIEN_PEERS", ROOT / "build/peers")) / version
    python = str(folder / "bin/python")
    if not any(folder.glob("lib/*/site-packages/mediapipe")):
        subprocess.run([_PYTHONS.get(version, sys.executable), "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", f"mediapipe=={version}"], check=True)
    offline = ["unshare", "-n", *(["-r"] if os.geteuid() else [])]
    return [*offline, python, "-I", str(Path(__file__).with_name(script))]


class MediaPipePeer:
    """A MediaPipe model in a child process. Each call reads one clip from a fresh start."""

    def __init__(self, name: str, version: str, *arguments: str) -> None:
        self.name = f"MediaPipe {version} {name}"
        self._scratch = tempfile.TemporaryDirectory()
        self._log = Path(self._scratch.name, "log")
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                [*peer_command(version, "peer_worker.py"), *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )

    @classmethod
    def face_landmarker(cls) -> Self:
        bundle = str(data_path("peer/face_landmarker.task"))
        return cls("Face Landmarker", LANDMARKER, "face_landmarker", bundle)

    @classmethod
    def face_mesh(cls) -> Self:
        return cls("Face Mesh", "0.10.21", "face_mesh")

    @classmethod
    def holistic(cls) -> Self:
        """Its answers hold `left`, `right` and `pose`: None, or rows of x, y, z and visibility."""
        return cls("Holistic", "0.10.21", "holistic")

    def __call__(self, frames: Sequence[Picture], rate: float) -> ClipResults:
        path = Path(self._scratch.name, "frames.npy")
        np.save(path, frames)
        print(json.dumps([str(path), rate]), file=self._process.stdin, flush=True)
        assert self._process.stdout
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(f"{self.name} failed:\n{self._log.read_text()}")
        return ClipResults(*json.loads(answer))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        self._scratch.cleanup()


def timed_readings(
    perceiver: Perceiver, frames: Iterable[Picture], rate: float, first: int = 0
) -> tuple[list[Reading], list[float]]:
    """Each frame's reading, and its CPU seconds. `first` is the first frame's number."""
    readings, costs = [], []
    for index, frame in enumerate(frames, first):
        # Like the peers, Mien gets a frame that has just been written, as a decoder's is.
        frame = frame.copy()
        start = time.process_time()
        readings.append(perceiver.process(frame, index / rate))
        costs.append(time.process_time() - start)
    return readings, costs


def run_mien(frames: Iterable[Picture], rate: float, tracker: str = "mesh") -> ClipResults:
    """Read a clip from a fresh start, with every other setting at its default."""
    readings, costs = timed_readings(Perceiver(tracker), frames, rate)
    return ClipResults([each.faces[0] if each.faces else None for each in readings], costs)


def per_class_recall(
    truths: Sequence[object], predicted: Sequence[object], classes: Iterable[object]
) -> list[float]:
    """Each class's recall, in per cent."""
    pairs = list(zip(truths, predicted, strict=True))
    return [100 * float(np.mean([b == a for a, b in pairs if a == each])) for each in classes]


def recall_cells(known: list[float], alone: list[float] | None = None) -> list[str]:
    """Table cells: the mean recall, each class's, and the mean with no neutral if that is given."""
    without = [] if alone is None else [f"{np.mean(alone):.1f}%"]
    return [f"{np.mean(known):.1f}%", *(f"{recall:.0f}" for recall in known), *without]


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """As Markdown, ready for the docs."""
    for row in (heading, ["---"] * len(heading), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
