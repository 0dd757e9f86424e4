"""The data sets of real, posed faces, which are for evaluation only: CK+, JAFFE, and model-labelled
frames of close-ups.
"""

import argparse
import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from avatar.sources.photo import load_photo
from avatar.sources.video import read_video
from perception import Emotion
from perception.reading import Picture

_CK_FOLDERS = {each.value: each for each in Emotion} | {"happiness": Emotion.JOY}
_JAFFE_CODES = dict(zip(("HA", "SU", "DI", "AN", "SA", "FE", "NE"), Emotion, strict=True))
_MOUTH_LABELS = Path(__file__).with_name("mouth_labels.csv")


class PhotoPair(NamedTuple):
    """An image, the same person's neutral image, and the true label of the first."""

    image: Picture
    neutral: Picture
    truth: str
    person: str


def add_dataset_options(parser: argparse.ArgumentParser) -> None:
    """The options that say where CK+ and JAFFE are."""
    add = parser.add_argument
    add("--ck", type=Path, metavar="FOLDER", help="CK+, with a folder for each emotion")
    add("--jaffe", type=Path, metavar="FOLDER", help="JAFFE's 213 pictures")


def ck_plus(folder: Path) -> list[PhotoPair]:
    """Each apex against its sequence's first frame, without contempt. For the neutral class, the
    first frame of each subject's second sequence against that of their first."""
    rests = {path.name[:8]: path for path in sorted(folder.glob("neutral/S*.png"))}
    pairs = [
        _load_pair(path, rests[path.name[:8]], emotion, path.name[:4])
        for name, emotion in _CK_FOLDERS.items()
        if emotion is not Emotion.NEUTRAL
        for path in sorted(folder.glob(f"{name}/S*.png"))
    ]
    own = defaultdict(list)
    for path in rests.values():
        own[path.name[:4]].append(path)
    pairs += [
        _load_pair(paths[1], paths[0], Emotion.NEUTRAL, person)
        for person, paths in own.items()
        if len(paths) > 1
    ]
    return _nonempty(pairs, folder)


def jaffe(folder: Path) -> list[PhotoPair]:
    """Every image against that person's first neutral take, which is not itself tested."""
    paths = sorted(folder.glob("??.???.*"))
    rests = {path.name[:2]: path for path in reversed(paths) if path.name[3:5] == "NE"}
    pairs = [
        _load_pair(path, rests[path.name[:2]], _JAFFE_CODES[path.name[3:5]], path.name[:2])
        for path in paths
        if path not in rests.values()
    ]
    return _nonempty(pairs, folder)


def mouth_frames(folder: Path) -> Iterator[PhotoPair]:
    """Model-labelled frames of the close-ups, each against its clip's frame marked `rest`."""
    clips: dict[str, dict[int, str]] = defaultdict(dict)
    with _MOUTH_LABELS.open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            clips[row["clip"]][int(row["frame"])] = row["shape"]
    for clip, labels in clips.items():
        frames = zip(range(max(labels) + 1), read_video(folder / clip), strict=False)
        shown = [(labels[number], frame.image) for number, frame in frames if number in labels]
        rest = dict(shown)["rest"]
        yield from (
            PhotoPair(image, rest, shape, clip) for shape, image in shown if shape != "rest"
        )


def _load_pair(path: Path, rest: Path, truth: str, person: str) -> PhotoPair:
    return PhotoPair(load_photo(path), load_photo(rest), truth, person)


def _nonempty(pairs: list[PhotoPair], folder: Path) -> list[PhotoPair]:
    if not pairs:
        raise SystemExit(
            f"{folder} does not hold the set. docs/measurements/classifiers.md gives its layout."
        )
    return pairs
