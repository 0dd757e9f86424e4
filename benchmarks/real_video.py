"""The default labels over time, on real faces: held expressions, and speech."""

import argparse
from pathlib import Path

from avatar.sources.video import read_video
from benchmarks import posed
from benchmarks.emotion import cells, recalls
from benchmarks.harness import print_table, run_mien
from benchmarks.posed import Trial
from perception import Emotion, EventKind, Perceiver
from perception.reading import Picture
from workshop.data import data_path

_RATE, _HOLD = 10, 15
"""Frames a second, and the frames for which each picture is held."""
_TALKERS = {"d11": "A child", "d13": "A man in glasses", "d20": "A man", "s32": "A woman"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    posed.add_set_options(parser)
    add = parser.add_argument
    add("--examples", type=Path, metavar="FOLDER", help="LivePortrait's assets/examples")
    options = parser.parse_args()
    sets = ("CK+", posed.ck_plus, options.ck), ("JAFFE", posed.jaffe, options.jaffe)
    rows = [row for name, load, folder in sets if folder for row in _held(name, load(folder))]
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
            ((name, *_spoken(path)) for name, path in clips.items()),
        )


def _held(name: str, trials: list[Trial]) -> list[list[str]]:
    def label(*pictures: Picture) -> str | None:
        face = run_mien((each for each in pictures for _ in range(_HOLD)), _RATE).faces[-1]
        return face.emotion if face else None

    told = {
        "after a rest": [label(trial.neutral, trial.picture) for trial in trials],
        "on arrival": [label(trial.picture) for trial in trials],
    }
    truths = [trial.truth for trial in trials]
    return [[f"{name}, {how}", *cells(recalls(truths, told[how], Emotion))] for how in told]


def _spoken(path: Path) -> tuple[str, int, int]:
    perceiver, codes = Perceiver(), []
    for frame in read_video(path):
        events = perceiver.process(frame.image, frame.seconds).events
        codes += [event.name for event in events if event.kind is EventKind.EMOTION]
    joys = codes.count(Emotion.JOY)
    return f"{frame.seconds:.1f}", joys, len(codes) - joys - codes.count(Emotion.NEUTRAL)


if __name__ == "__main__":
    main()
