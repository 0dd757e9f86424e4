"""Hands beside MediaPipe Holistic: `python -m benchmarks.hands [CLIP...]`.

The clips are Intel's signing clips. With none named, they are the three in MIEN_DATA.
"""

import argparse
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from avatar.sources.photo import load_photo
from avatar.sources.video import read_video
from benchmarks.harness import MediaPipePeer, print_table, timed_readings
from benchmarks.steadiness import noisy
from perception import Perceiver, Reading, Side
from perception.hand_model import CHAINS, MIDDLE, WRIST
from perception.reading import Floats, Picture
from workshop.data import data_path

RATE = 30
_WEBCAM = 1280, 720
_ALONG_THE_HAND = [WRIST, *CHAINS[MIDDLE]]


class SigningClip(NamedTuple):
    """Frames, each with Holistic's answer and Mien's reading, and the CPU seconds of each."""

    name: str
    frames: list[Picture]
    answers: list[dict[str, Any]]
    readings: list[Reading]
    peer_cost: float
    cost: float


def frames_of(path: Path, count: int | None = None) -> list[Picture]:
    return [frame.image for frame in itertools.islice(read_video(path), count)]


def add_clip_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clips", nargs="*", type=Path, metavar="CLIP", help="a signing clip")


def signing_clips(paths: Sequence[Path]) -> Iterator[SigningClip]:
    """Holistic and Mien take turns, each from a fresh start, so that both meet the same machine."""
    with MediaPipePeer.holistic() as holistic:
        for path in paths or sorted(data_path("video").glob("intel_asl_*")):
            frames = frames_of(path)
            answers, peer_costs = holistic(frames, RATE)
            readings, costs = timed_readings(Perceiver(hands=True), frames, RATE)
            yield SigningClip(path.stem, frames, answers, readings, sum(peer_costs), sum(costs))


def read_hands(frames: Sequence[Picture]) -> list[Reading]:
    return timed_readings(Perceiver(hands=True), frames, RATE)[0]


def points_of(reading: Reading, side: Side) -> Floats | None:
    """The x and y of that hand's landmarks."""
    return next((hand.landmarks[:, :2] for hand in reading.hands if hand.side is side), None)


def hand_length(points: np.ndarray) -> float:
    """From the wrist to the middle fingertip along the bones, so that a fist is as long."""
    return float(np.linalg.norm(np.diff(points[_ALONG_THE_HAND, :3], axis=0), axis=1).sum())


def distances(clip: SigningClip) -> list[float]:
    """For each hand that both found, the points' mean distance, in hand lengths."""
    return [
        np.linalg.norm(ours - theirs[:, :2], axis=1).mean() / hand_length(theirs)
        for reading, answer in zip(clip.readings, clip.answers, strict=True)
        for side in Side
        if answer[side] and (ours := points_of(reading, side)) is not None
        for theirs in [np.array(answer[side])]
    ]


def comparison_row(name: str, clips: Sequence[SigningClip]) -> list[object]:
    pairs = [pair for clip in clips for pair in zip(clip.readings, clip.answers, strict=True)]
    found = np.array(
        [[(points_of(r, side) is not None, bool(a[side])) for side in Side] for r, a in pairs]
    )
    counts = found.any(axis=1).sum(axis=0), *found.sum(axis=0)
    apart = [each for clip in clips for each in distances(clip)]
    cost, peer_cost = 1e3 * np.sum([(c.cost, c.peer_cost) for c in clips], axis=0) / len(pairs)
    return [
        name,
        len(pairs),
        *(f"{ours} / {theirs}" for ours, theirs in counts),
        *(f"{average(apart):.1%}" for average in (np.mean, np.median)),
        f"{cost:.1f} / {peer_cost:.1f}",
        f"{cost / peer_cost:.3f}",
    ]


def raising_delays(clip: SigningClip) -> list[float]:
    """Cut to head and shoulders: the seconds from each hand's being wholly in view to its reading.

    Holistic, which saw the whole frame, says when that is. Infinite if it is never read.
    """
    x, y, width, height = next(reading.faces[0].box for reading in clip.readings if reading.faces)
    zoom = _WEBCAM[1] / (3 * height)
    matrix = (
        np.array([[1, 0, _WEBCAM[0] / zoom / 2 - x - width / 2], [0, 1, height / 2 - y]]) * zoom
    )
    frames = [cv2.warpAffine(frame, matrix, _WEBCAM) for frame in clip.frames]
    readings, delays = read_hands(frames[:1] * RATE + frames)[RATE:], []
    for side in Side:
        inside = [
            bool(answer[side]) and np.array(answer[side])[:, 1].max() < y + 2.5 * height
            for answer in clip.answers
        ]
        if sum(inside) >= RATE / 5:
            later = enumerate(readings[inside.index(True) :])
            delays.append(
                next((i / RATE for i, r in later if points_of(r, side) is not None), np.inf)
            )
    return delays


def tremble_and_lag(clip: SigningClip) -> tuple[float, float]:
    """The clip's middle frame, held under sensor noise and then slid by 2 pixels a frame.

    Tremble is the points' RMS step between frames, in hand lengths. Lag is in seconds.
    """
    photo, rng = clip.frames[len(clip.frames) // 2], np.random.default_rng(0)
    slid = [np.roll(photo, 2 * step, axis=1) for step in range(1, RATE // 2)]
    readings = read_hands([*noisy(photo, 2 * RATE, rng), *slid])[RATE // 2 :]
    trembles, lags = [], []
    for side in Side:
        track = [points_of(reading, side) for reading in readings]
        if all(points is not None for points in track):
            still, moving = np.split(np.array(track), [-len(slid)])
            steps = np.linalg.norm(np.diff(still, axis=0), axis=2)
            trembles.append(np.sqrt(np.mean(steps**2)) / hand_length(still[0]))
            moved = (moving - still[-1])[..., 0].mean(axis=1) / 2
            lags.append(np.mean(np.arange(1, len(slid) + 1) - moved) / RATE)
    return max(trembles, default=np.nan), max(lags, default=np.nan)


def handless_clips() -> Iterator[tuple[str, list[Picture]]]:
    """Ten seconds each. Short clips are played forwards and backwards."""

    def looped(path: Path) -> list[Picture]:
        frames = frames_of(path, 10 * RATE)
        return list(itertools.islice(itertools.cycle(frames + frames[::-1]), 10 * RATE))

    video, rng = data_path("video"), np.random.default_rng(0)
    yield "Sitting, and smiling", looped(video / "pyfeat_neutral_to_smile.mp4")
    yield "Talking", looped(min(data_path("crema-d").rglob("*.flv")))
    yield "Turning the head, sped up", looped(video / "intel_headpose_male.gif")
    yield "A cartoon, with no face", looped(video / "pyfeat_no_face.mp4")
    (room,) = frames_of(video / "intel_people_from_behind.mp4", 1)
    yield "An empty room", list(noisy(room, 10 * RATE, rng))


def added_time_row(name: str, frames: Sequence[Picture]) -> list[object]:
    """The two perceivers take turns on every frame, and at going first."""
    perceivers, costs, found = [Perceiver(), Perceiver(hands=True)], np.zeros(2), 0
    for index, frame in enumerate(frames):
        for which in (index % 2, 1 - index % 2):
            (reading,), (cost,) = timed_readings(perceivers[which], [frame], RATE, index)
            costs[which] += 1e3 * cost / len(frames)
            found += bool(reading.hands)
    return [name, *(f"{cost:.2f}" for cost in costs), f"{costs[1] / costs[0] - 1:.0%}", found]


def portraits_with_a_hand() -> str:
    paths = sorted(data_path("london/images").rglob("*.jpg"))
    perceiver, found = Perceiver(hands=True), 0
    for index, path in enumerate(paths):
        # Black frames end the last person's visit, so that each is searched as a newcomer.
        photo = load_photo(path)
        frames = [np.zeros((8, 8, 3), np.uint8), *[photo] * 4]
        readings, _ = timed_readings(perceiver, frames, RATE, index * len(frames))
        found += any(reading.hands for reading in readings)
    return f"{found} of {len(paths)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_clip_option(parser)
    clips = list(signing_clips(parser.parse_args().clips))
    counts = "Frames", "With a hand", "Left", "Right"
    print_table(
        ("Clip", *counts, "Mean distance", "Median", "CPU ms", "Of Holistic's"),
        [*(comparison_row(clip.name, [clip]) for clip in clips), comparison_row("**All**", clips)],
    )
    print("Pairs are Mien / Holistic.\n")

    delays = np.array([delay for clip in clips for delay in raising_delays(clip)])
    tremble, lag = np.transpose([tremble_and_lag(clip) for clip in clips])
    rows = [
        ("Raised hands found within 0.2 s", f"{np.sum(delays <= 0.2)} of {len(delays)}"),
        ("Their delay: median; longest", f"{np.median(delays):.2f} s; {delays.max():.2f} s"),
        ("Tremble: median; worst", f"{np.nanmedian(tremble):.2%}; {np.nanmax(tremble):.2%}"),
        ("Lag: median; worst", f"{1e3 * np.nanmedian(lag):.0f} ms; {1e3 * np.nanmax(lag):.0f} ms"),
        ("London portraits with a false hand", portraits_with_a_hand()),
    ]
    print_table(("What", "Measured"), rows)
    print_table(
        ("No hand in view", "CPU ms", "With hands on", "Added", "Frames with a false hand"),
        itertools.starmap(added_time_row, handless_clips()),
    )


if __name__ == "__main__":
    main()
