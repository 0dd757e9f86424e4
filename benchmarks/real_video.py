"""The default labels over time, on real faces: held expressions, and speech."""

import argparse
from pathlib import Path

from avatar.sources.video import read_video
from benchmarks import datasets
from benchmarks.datasets import PhotoPair
from benchmarks.harness import per_class_recall, print_table, recall_cells, run_mien
from perception import Emotion, EventKind, Perceiver
from perception.reading import Picture
from workshop.data import data_path

_RATE, _HOLD = 10, 15
"""Frames a second, and the frames for which each image is held."""
_TALKERS = {"d11": "A child", "d13": "A man in glasses", "d20": "A man", "s32": "A woman"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    datasets.add_dataset_options(parser)
    add = parser.add_argument
    add("--examples", type=Path, metavar="FOLDER", help="LivePortrait's assets/examples")
    options = parser.parse_args()
    sets = ("CK+", datasets.ck_plus, options.ck), ("JAFFE", datasets.jaffe, options.jaffe)
    rows = [row for name, load, folder in sets if folder for row in _held_rows(name, load(folder))]
    if rows:
        print_table(("Held on video", "Mean recall", *Emotion), rows)
    if options.examples:
        clips = {
            f"{who} (`{stem}`)": next(options.examples.glob(f"*/{stem}.mp4"))
            for stem, who in _TALKERS.items()
        }
        clips["CREMA-D, neutral"] = data_path("crema-d/clips/1001_DFA_NEU_XX.flv")
        print_table(
            ("Speech", "Seconds", "Codes for joy", "Other codes but neutral"),
            ((name, *_speech_row(path)) for name, path in clips.items()),
        )


def _held_rows(name: str, pairs: list[PhotoPair]) -> list[list[str]]:
    def label(*images: Picture) -> str | None:
        face = run_mien((each for each in images for _ in range(_HOLD)), _RATE).faces[-1]
        return face.emotion if face else None

    predicted = {
        "after a rest": [label(pair.neutral, pair.image) for pair in pairs],
        "on arrival": [label(pair.image) for pair in pairs],
    }
    truths = [pair.truth for pair in pairs]
    return [
        [f"{name}, {how}", *recall_cells(per_class_recall(truths, predicted[how], Emotion))]
        for how in predicted
    ]


def _speech_row(path: Path) -> tuple[str, int, int]:
    perceiver, emotions = Perceiver(), []
    for frame in read_video(path):
        events = perceiver.process(frame.image, frame.seconds).events
        emotions += [event.name for event in events if event.kind is EventKind.EMOTION]
    joys = emotions.count(Emotion.JOY)
    return f"{frame.seconds:.1f}", joys, len(emotions) - joys - emotions.count(Emotion.NEUTRAL)


if __name__ == "__main__":
    main()
