"""Liveness and the animal check: `python -m benchmarks.visitors [--animals PHOTO...]`.

The posters are the London set's held-out subjects, and the living people are in the real clips.
"""

import argparse
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from avatar.sources.video import read_video
from benchmarks import composites
from benchmarks.composites import (
    RATE,
    PlacedFace,
    compressed,
    load_clip,
    poster_wall,
    readings_of,
    still_video,
    with_person,
)
from benchmarks.harness import print_table
from perception import Perceiver, read_photo
from perception.crop import SquareCrop
from perception.names import TRACKERS
from perception.reading import Picture
from perception.tracking.mesh.tracker import MeshTracker
from workshop.data import data_path
from workshop.fitting.human import disguise

_EFFECTS = (
    None, composites.dim, composites.flickering, composites.refocusing, composites.shaking,
    composites.panning, composites.shadowed, composites.crossed,
)  # fmt: skip
_PEOPLE = ("video/pyfeat_neutral_to_smile.mp4", "video/pexels_woman_crying_hand.mp4",
           "crema-d/clips/1001_DFA_NEU_XX.flv", "crema-d/clips/1001_DFA_SAD_XX.flv")  # fmt: skip
_FAIRFACE = range(1, 2501)


def poster_videos() -> Iterator[list[Picture]]:
    """12 s of each effect, as a camera gives it and after H.264."""
    rng = np.random.default_rng(0)
    for effect, coded in itertools.product(_EFFECTS, (False, True)):
        poster = PlacedFace(rng.integers(6, 26), rng.uniform(200, 440), 150, rng.integers(60, 130))
        video = still_video(poster_wall(poster), 12, effect)
        yield list(compressed(video, 26) if coded else video)


def poster_rows(trackers: Iterable[str]) -> list[tuple[str, ...]]:
    counts = {tracker: np.zeros(3, int) for tracker in trackers}
    for video in poster_videos():
        for tracker, count in counts.items():
            shown = [bool(each.faces) for each in readings_of(video, tracker=tracker)]
            if any(shown):
                strict = readings_of(video, tracker=tracker, liveness="required", max_faces=8)
                count += 1, not any(shown[-RATE:]), not any(each.faces for each in strict)
    return [
        (words, *(f"{count[column]} of {count[0]}" for count in counts.values()))
        for column, words in (
            (1, "A poster is gone by 11 s"),
            (2, "It is never read, if `required`"),
        )
    ]


def takeover(tracker: str) -> str:
    """Someone comes after two posters have been alone for 3 s."""
    room, waits = poster_wall(PlacedFace(7, 90, 100, 70), PlacedFace(8, 110, 270, 55)), []
    for name in _PEOPLE:
        video = [*still_video(room, 3), *with_person(room, load_clip(data_path(name)), 4)]
        readings = readings_of(video, tracker=tracker)[3 * RATE :]
        theirs = (n for n, each in enumerate(readings) if each.faces and each.faces[0].box.x > 250)
        waits.append(next(theirs, np.inf) / RATE)
    if missed := waits.count(np.inf):
        return f"{np.median(waits):.1f} s; {missed} of {len(waits)} not within 4 s"
    return f"{np.median(waits):.1f} s, at most {max(waits):.1f} s"


def admission(tracker: str) -> str:
    """From when a face is first tracked until it has shown life."""
    waits = []
    for path in (*data_path("video").glob("*_*"), *data_path("crema-d/clips").iterdir()):
        firsts = []
        for liveness in ("off", "required"):
            perceiver = Perceiver(tracker, liveness=liveness)
            frames = itertools.islice(read_video(path), 150)
            read = (each.seconds for each in frames if perceiver.process(*each[:2]).faces)
            firsts.append(next(read, np.inf))
        if firsts[0] < np.inf:
            waits.append(firsts[1] - firsts[0])
    soon = sum(wait <= 2 for wait in waits)
    return f"{soon} of {len(waits)}; median {np.median(waits):.1f} s"


def false_rejections() -> list[tuple[str, str]]:
    """Of FairFace's faces that the mesh can read, those that it would take for animals."""
    rng, tracker = np.random.default_rng(0), MeshTracker()
    lost: dict[str, list[bool]] = {"as they are": [], "disguised": [], "grey and dim": []}
    for number in _FAIRFACE:
        photo = np.asarray(cv2.imread(str(data_path(f"fairface/val/{number}.jpg"))))
        if not (
            detection := tracker.measure(
                photo, SquareCrop(len(photo) * (0.5 + 0.5j), 1.3 * len(photo))
            )
        ):
            continue
        disguise(rng, disguised := photo.copy(), detection.points)
        grey = photo.mean(axis=2, keepdims=True) / 4 + rng.normal(0, 3, (*photo.shape[:2], 1))
        dim = np.repeat(grey.clip(0, 255).astype(np.uint8), 3, axis=2)
        for results, image in zip(lost.values(), (photo, disguised, dim), strict=True):
            if again := tracker.measure(image, detection.crop):
                results.append(again.human_logit < 0)
    return [
        (f"People taken for animals, {kind}", f"{sum(results)} of {len(results)}")
        for kind, results in lost.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--animals", nargs="+", type=Path, default=[], metavar="PHOTO")
    animals = parser.parse_args().animals
    rows = [
        *poster_rows(TRACKERS),
        ("A person takes the mirror from two posters", *map(takeover, TRACKERS)),
        ("A person in a real clip shows life within 2 s", *map(admission, TRACKERS)),
    ]
    print_table(("What", *(f"`{tracker}`" for tracker in TRACKERS)), rows)
    lost = false_rejections()
    if animals:
        found = sum(bool(read_photo(cv2.imread(str(path)))) for path in animals)
        lost.append(("Animals taken for people", f"{found} of {len(animals)}"))
    print_table(("What", "`mesh`"), lost)


if __name__ == "__main__":
    main()
