"""Gestures and waves on real hands: `python -m benchmarks.gestures FOLDER`, with Intel's signing
clips. The labels in gesture_labels.csv are model-labelled. Each has a crop of one frame, from
Holistic or the palm detector, so that the reading of a hand is scored apart from finding it.

No clip has a wave, so waves are made by swinging a real hand, cut from a frame, in the picture.
"""

import argparse
import csv
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from avatar.sources.video import read_video
from benchmarks.harness import print_table
from perception import EventKind, HandGesture, Perceiver, Reading, Side
from perception.crop import SquareCrop
from perception.hand_model import BASES, MIDDLE, TIPS, WRIST, hand_points
from perception.hands.landmarker import HandLandmarker
from perception.hands.shape import read_shape
from perception.reading import Picture
from workshop import fairface
from workshop.fitting.hands import labels_as_held, rendered_batch
from workshop.fitting.tables import UNKNOWN, class_index, concatenate, select_rows

_LABELS = Path(__file__).with_name("gesture_labels.csv")
_RATE = 30
_UNSEEN_BATCHES = {"Signs shown to the camera": (302, 303), "Any pose, from any side": (102, 103)}
_CLOSE = 0.2
"""A fingertip is near its place within this share of the hand's size."""
_OPEN_HANDS = (("please", 30), ("thanks", 25))
_SCENE, _WRIST = "no", (190, 250)
"""A clip whose first frame has room for a hand beside the face, and the pixel for its wrist."""
_SECONDS, _START, _EXPOSURE = 3.0, 0.5, 1 / 60


class Swing(NamedTuple):
    """`degrees` either way about a point `pivot` palm lengths below the wrist.

    `pan` moves the whole picture as many palm lengths either way.
    """

    name: str
    degrees: float
    hertz: float = 2
    pivot: float = 0
    rate: int = _RATE
    pan: float = 0
    face: bool = True


_SWINGS = (
    Swing("From the wrist", 25),
    Swing("From the elbow", 15, 1.5, pivot=3),
    Swing("Small", 9, 2.5),
    Swing("Slow", 30, 1),
    Swing("Fast", 20, 4),
    Swing("At 10 fps", 25, rate=10),
    Swing("At 60 fps", 25, rate=60),
    Swing("With no face", 25, face=False),
    Swing("No wave: a still hand", 0),
    Swing("No wave: a shaken camera", 0, pan=0.6),
)


def _read(images: Iterable[Picture], rate: int = _RATE) -> list[Reading]:
    perceiver = Perceiver(hands=True)
    return [perceiver.process(image, number / rate) for number, image in enumerate(images)]


def _frames(folder: Path, clip: str) -> Iterator[Picture]:
    return (frame.image for frame in read_video(folder / f"{clip}.mkv"))


def _frame(folder: Path, clip: str, number: int) -> Picture:
    return next(itertools.islice(_frames(folder, clip), number, None))


def _waves(readings: list[Reading]) -> list[float]:
    return [each.time for each in readings for e in each.events if e.kind is EventKind.WAVE]


class Case(NamedTuple):
    """What was read of a labelled hand: in its crop, if it has one, and in each tracked frame."""

    label: str
    cropped: HandGesture | None
    tracked: list[HandGesture]


def _case(row: dict[str, str], folder: Path, clips: dict[str, list[Reading]]) -> Case:
    source, cropped = row["source"], None
    if row["side"]:
        image = _frame(folder, source, int(row["frame"] or 0))
        readings = clips[source][int(row["first"]) : int(row["last"]) + 1]
    else:
        split, number = source.split("/")
        image = fairface.photo(split, int(number))
        readings = _read([cv2.copyMakeBorder(image, *[112] * 4, 0)] * (_RATE // 2))[-1:]
    if row["centre"]:
        fit = HandLandmarker()(image, SquareCrop(complex(row["centre"]), complex(row["edge"])))
        cropped = read_shape(fit.landmarks, Side.RIGHT if fit.right > 0.5 else Side.LEFT).gesture
    hands = [hand for each in readings for hand in each.hands if row["side"] in (hand.side, "")]
    return Case(row["gesture"], cropped, [hand.gesture for hand in hands])


def _share(right: Sequence[bool]) -> str:
    return f"{sum(right)} of {len(right)}"


def _score(cases: list[Case]) -> None:
    """A row for each gesture. A tracked case is right if most of its frames with the hand are."""
    table = []
    for name in (*HandGesture, "All"):
        chosen = [case for case in cases if name in (case.label, "All")]
        frames = [[each == case.label for each in case.tracked] for case in chosen]
        table.append(
            (
                name,
                _share([case.cropped == case.label for case in chosen if case.cropped]),
                _share([bool(case) for case in frames]),
                _share([2 * sum(case) > len(case) for case in frames if case]),
                _share([*itertools.chain(*frames)]),
                sum(a and not b for case in frames for a, b in itertools.pairwise(case)),
            )
        )
    headings = "Right, given a crop", "Found", "Right, when found", "Frames right", "Dropped"
    print_table(("Gesture", *headings), table)


def _swung(image: Picture, points: np.ndarray, scene: Picture, swing: Swing) -> Iterator[Picture]:
    """The hand at `points` of `image`, swinging upright over `scene`, with motion blur."""
    size, wrist = scene.shape[1::-1], points[WRIST].tolist()
    x, y = points[BASES[MIDDLE]] - points[WRIST]
    palm, mask = math.hypot(x, y), np.zeros(image.shape[:2], np.float32)
    outline = cv2.convexHull(np.vstack([points, points[WRIST] - (x, y)]).astype(np.int32))
    cv2.fillPoly(mask, [outline], (1,))
    cv2.polylines(mask, [outline], True, (1,), round(0.7 * palm))
    layer = np.dstack([image * mask[..., None], mask])
    upright = np.vstack(
        [cv2.getRotationMatrix2D(wrist, math.degrees(math.atan2(x, -y)), 1), (0, 0, 1)]
    )
    upright[:2, 2] += np.subtract(_WRIST, wrist)
    layer = cv2.warpAffine(layer, upright[:2], size)
    for time in np.arange(0, _SECONDS, 1 / swing.rate):
        times = np.maximum(time - _START + np.linspace(0, _EXPOSURE, 3), 0)
        phases = np.sin(math.tau * swing.hertz * times)
        pivot = _WRIST[0], _WRIST[1] + swing.pivot * palm
        turns = (cv2.getRotationMatrix2D(pivot, swing.degrees * phase, 1) for phase in phases)
        blurred = sum(cv2.warpAffine(layer, turn, size) for turn in turns) / np.float32(len(phases))
        frame = (scene * (1 - blurred[..., 3:]) + blurred[..., :3]).astype(np.uint8)
        yield np.roll(frame, round(swing.pan * palm * phases[0]), axis=1)


def _swing_table(folder: Path, clips: dict[str, list[Reading]]) -> None:
    scene, table = _frame(folder, _SCENE, 0), []
    for swing in _SWINGS:
        backdrop, cells = scene if swing.face else np.full_like(scene, 170), []
        for clip, number in _OPEN_HANDS:
            image = _frame(folder, clip, number)
            hand = min(clips[clip][number].hands, key=lambda hand: hand.landmarks[WRIST, 1])
            waves = _waves(_read(_swung(image, hand.landmarks[:, :2], backdrop, swing), swing.rate))
            cells.append(", ".join(f"{time - _START:.2f}" for time in waves) or "none")
        table.append((swing.name, f"{swing.degrees}° at {swing.hertz} Hz", *cells))
    print_table(("Motion", "Swing", *(f"Waves (s), `{clip}`" for clip, _ in _OPEN_HANDS)), table)


def _rendered_table(title: str, batches: Sequence[int]) -> None:
    """Single frames of rendered hands that were not fitted on, in which the network sees a hand."""
    rows = concatenate([rendered_batch(batch) for batch in batches])
    rows = select_rows(rows, rows["presence"] > 0.5)
    shapes = [read_shape(landmarks, Side.RIGHT) for landmarks in rows["landmarks"]]
    rotations, angles, _, gestures = zip(*shapes, strict=True)
    points = hand_points(rows["angles"], Side.RIGHT) @ rows["rotation"].mT
    truth = labels_as_held(rows["gesture"], points)
    right = truth == [class_index(each) for each in gestures]
    chosen = {each: truth == class_index(each) for each in HandGesture} | {"All": truth != UNKNOWN}
    misses = np.linalg.norm((rows["landmarks"] - rows["truth"])[:, TIPS, :2], axis=2).max(axis=1)
    close = misses < _CLOSE * np.ptp(rows["truth"][..., :2], axis=1).max(axis=1)
    print_table(
        (title, "All", "With every fingertip near its place"),
        [
            (name, *(f"{right[part].mean():.0%} of {part.sum()}" for part in (own, own & close)))
            for name, own in chosen.items()
        ],
    )
    turns = Rotation.from_matrix(np.array(rotations).mT @ rows["rotation"]).magnitude()
    joints = np.abs(np.array(angles) - rows["angles"])[..., 1:]
    print(f"Median errors: {np.degrees(np.median(turns)):.0f}° in rotation,", end=" ")
    print(f"{np.median(joints):.0f}° in flexion")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    folder = parser.parse_args().folder
    with _LABELS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    clips = {path.stem: _read(_frames(folder, path.stem)) for path in sorted(folder.glob("*.mkv"))}
    for use in dict.fromkeys(row["use"] for row in rows):
        print(f"The {use} set")
        _score([_case(row, folder, clips) for row in rows if row["use"] == use])
    print(
        f"Waves in {len(clips)} signing clips:", sum(len(_waves(each)) for each in clips.values())
    )
    _swing_table(folder, clips)
    for title, batches in _UNSEEN_BATCHES.items():
        _rendered_table(title, batches)


if __name__ == "__main__":
    main()
