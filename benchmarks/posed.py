"""The sets of real faces that are for measuring only, as lists of trials."""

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


class Trial(NamedTuple):
    """A picture, another of the same person at rest, and the true label of the first."""

    picture: Picture
    neutral: Picture
    truth: str
    person: str


def add_set_options(parser: argparse.ArgumentParser) -> None:
    """The options that say where CK+ and JAFFE are."""
    add = parser.add_argument
    add("--ck", type=Path, metavar="FOLDER", help="CK+, with a folder for each emotion")
    add("--jaffe", type=Path, metavar="FOLDER", help="JAFFE's 213 pictures")


def ck_plus(folder: Path) -> list[Trial]:
    """Each apex against its sequence's first frame, without contempt. For the neutral class, the
    first frame of each subject's second sequence against that of their first."""
    rests = {path.name[:8]: path for path in sorted(folder.glob("neutral/S*.png"))}
    trials = [
        _trial(path, rests[path.name[:8]], emotion, path.name[:4])
        for name, emotion in _CK_FOLDERS.items()
        if emotion is not Emotion.NEUTRAL
        for path in sorted(folder.glob(f"{name}/S*.png"))
    ]
    own = defaultdict(list)
    for path in rests.values():
        own[path.name[:4]].append(path)
    trials += [
        _trial(paths[1], paths[0], Emotion.NEUTRAL, person)
        for person, paths in own.items()
        if len(paths) > 1
    ]
    return _some(trials, folder)


def jaffe(folder: Path) -> list[Trial]:
    """Every picture against that person's first neutral take, which is not itself a trial."""
    paths = sorted(folder.glob("??.???.*"))
    rests = {path.name[:2]: path for path in reversed(paths) if path.name[3:5] == "NE"}
    trials = [
        _trial(path, rests[path.name[:2]], _JAFFE_CODES[path.name[3:5]], path.name[:2])
        for path in paths
        if path not in rests.values()
    ]
    return _some(trials, folder)


def mouth_frames(folder: Path) -> Iterator[Trial]:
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
            Trial(picture, rest, shape, clip) for shape, picture in shown if shape != "rest"
        )


def _trial(path: Path, rest: Path, truth: str, person: str) -> Trial:
    return Trial(load_photo(path), load_photo(rest), truth, person)


def _some(trials: list[Trial], folder: Path) -> list[Trial]:
    if not trials:
        raise SystemExit(
            f"{folder} does not hold the set. docs/measurements/classifiers.md gives its layout."
        )
    return trials
