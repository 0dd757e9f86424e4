"""Shoulders, elbows, wrists and covered mouths: `python -m benchmarks.body [CLIP...]`.

The clips are Intel's signing clips. With none named, they are the three in MIEN_DATA.
"""

import argparse
import itertools
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from unittest import mock

import numpy as np

from benchmarks.hands import (
    RATE,
    SigningClip,
    add_clip_option,
    frames_of,
    read_hands,
    signing_clips,
)
from benchmarks.harness import print_table, timed_readings
from benchmarks.steadiness import noisy
from perception import Emotion, Hand, Perceiver, Reading, Side
from perception.geometry import Matrix, focal_length
from perception.hand_model import hand_points
from perception.hands.body import BodyTracker
from perception.hands.viewpoint import Viewpoint
from perception.names import HIDDEN_BY_A_HAND, TRACKERS
from perception.quaternions import quaternion_matrix
from perception.reading import Picture
from perception.resources import parameters
from workshop.data import data_path

_POSE = {Side.LEFT: (11, 13, 15), Side.RIGHT: (12, 14, 16)}
"""Holistic's shoulder, elbow and wrist."""
_GUESS = np.array([(0.18, -0.24, -0.09), (0.24, -0.52, -0.05)])
"""A left shoulder and elbow that never move from the eyes."""
_RAISED = -0.5
_CROP = 2.4
"""Face heights from the top of the face to the bottom of a picture that has no elbows in it."""

# Model-labelled frames, by the end of a clip's name.
_COVERED = {
    "eat": (19, 29),
    "bird": (14, 41),
    "thanks": (14, 19),
    "help": (28, 40),
    "crying_hand": (66, 206),
}
_TOUCHING_THE_FACE = {"eat": (20, 28), "bird": (18, 38), "thanks": (16, 18), "sister": (28, 33)}
_HANDS_TOUCHING = {"help": (20, 40), "again": (48, 56), "brother": (32, 40), "sister": (44, 60)}


def labelled(name: str, labels: dict[str, tuple[int, int]]) -> range:
    first, last = next((span for end, span in labels.items() if name.endswith(end)), (0, -1))
    return range(first, last + 1)


def view_of(reading: Reading) -> Viewpoint:
    return Viewpoint(reading.faces[0].head, None, reading.size)


def joint_errors(
    readings: Sequence[Reading], answers: Sequence[dict[str, Any]]
) -> Iterator[tuple[str, float, float]]:
    """A row's name, then Mien's distance from Holistic in the picture and the guess's.

    Distances are centimetres at the face's own, and the roll is in degrees.
    """
    for reading, answer in zip(readings, answers, strict=True):
        if not (reading.faces and answer["pose"]):
            continue
        view, body = view_of(reading), reading.bodies[0]
        pose = np.array([complex(x, y) for x, y, *_ in answer["pose"]])
        scale = -100 * view.position[2] / focal_length(reading.size)
        for side, joints in _POSE.items():
            hand = next((hand for hand in reading.hands if hand.side is side), None)
            ours = [body.shoulders[side], body.elbows[side], hand.position if hand else (0, 0, 0)]
            points = np.concatenate([ours @ view.head.T, _GUESS * (side.sign, 1, 1)])
            errors = scale * np.abs(view.pixel(view.project(points)) - pose[[*joints, *joints[:2]]])
            raised = hand and points[2, 1] > _RAISED
            yield "Shoulder", errors[0], errors[3]
            yield f"Elbow, hand {'raised' if raised else 'down or unseen'}", errors[1], errors[4]
            if hand:
                yield "Wrist", errors[2], math.nan
        roll = -np.angle(pose[_POSE[Side.LEFT][0]] - pose[_POSE[Side.RIGHT][0]], deg=True)
        yield "Roll, in degrees", abs(body.lean[2] - roll), abs(roll)


def without_elbows(clip: SigningClip) -> list[Reading]:
    """The clip read with all below the chest cut off."""
    _, top, _, height = next(reading.faces[0].box for reading in clip.readings if reading.faces)
    return read_hands([frame[: int(top + _CROP * height)] for frame in clip.frames])


def print_joints(clips: Sequence[SigningClip], turning: SigningClip) -> None:
    errors = defaultdict(list)
    for clip in clips:
        for name, *pair in joint_errors(clip.readings, clip.answers):
            errors[name].append(pair)
        for name, *pair in joint_errors(without_elbows(clip), clip.answers):
            if name.endswith("raised"):
                errors["Elbow out of the picture, hand raised"].append(pair)
    for name, *pair in joint_errors(turning.readings, turning.answers):
        if not name.startswith(("Elbow", "Wrist")):
            errors[f"{name} ({turning.name})"].append(pair)
    rows = [
        [name, len(pairs), *(f"{mean:.1f}" for mean in np.mean(pairs, axis=0))]
        for name, pairs in sorted(errors.items())
    ]
    print_table(("Centimetres from Holistic's", "Count", "Mien", "A constant guess"), rows)


def posed(hand: Hand) -> Matrix:
    """The landmarks in the head's space, as a rig would pose them."""
    return hand_points(hand.angles, hand.side) @ quaternion_matrix(hand.rotation).T + hand.position


def gap(one: Matrix, two: Matrix) -> float:
    return float(np.linalg.norm(one[:, None] - two, axis=2).min())


def wrists(reading: Reading) -> dict[Side, Matrix]:
    """Along axes that do not turn with the head."""
    owned = [hand for hand in reading.hands if reading.faces and hand.face]
    return {hand.side: view_of(reading).head @ hand.position for hand in owned}


def depth_measures(clip: SigningClip) -> Iterator[tuple[str, float]]:
    """A row's name, and metres."""
    face = parameters("mean_face")["shape"] / 100
    for index in labelled(clip.name, _TOUCHING_THE_FACE):
        if hands := clip.readings[index].hands:
            yield "From a hand to the face that it touches", min(gap(posed(h), face) for h in hands)
    for index in labelled(clip.name, _HANDS_TOUCHING):
        if len(hands := clip.readings[index].hands) == len(Side):
            yield "Between hands that touch", gap(*map(posed, hands))

    photo = clip.frames[len(clip.frames) // 2]
    held = read_hands(list(noisy(photo, 2 * RATE, np.random.default_rng(0))))[RATE:]
    for before, after in itertools.pairwise(map(wrists, held)):
        for side in before.keys() & after:
            yield "A still wrist's step in depth, under noise", abs(after[side] - before[side])[2]
    for tracker in TRACKERS[1:]:
        readings, _ = timed_readings(Perceiver(tracker, hands=True), clip.frames, RATE)
        for one, two in zip(map(wrists, clip.readings), map(wrists, readings), strict=True):
            for side in one.keys() & two:
                yield (
                    f"A wrist with `{tracker}`, from that with `mesh`",
                    math.dist(one[side], two[side]),
                )


def print_depths(clips: Sequence[SigningClip]) -> None:
    measures = defaultdict(list)
    for name, metres in itertools.chain(*map(depth_measures, clips)):
        measures[name].append(100 * metres)
    rows = [
        [name, len(values), *(f"{each:.2f}" for each in np.percentile(values, (50, 90)))]
        for name, values in measures.items()
    ]
    print_table(("Centimetres", "Count", "Median", "90th percentile"), rows)


def covered_row(name: str, frames: Sequence[Picture]) -> list[object]:
    """For each tracker, without hands and with: the mouth's largest shape, and emotions shown."""
    span, cells = labelled(name, _COVERED), []
    for tracker, hands in itertools.product(TRACKERS, (False, True)):
        readings, _ = timed_readings(Perceiver(tracker, hands=hands), frames[: span.stop], RATE)
        faces = [face for reading in readings[span.start :] for face in reading.faces]
        shapes = [max(face.blendshapes[shape] for shape in HIDDEN_BY_A_HAND) for face in faces]
        emotions = sum(Emotion.NEUTRAL not in face.blend for face in faces)
        cells.append(f"{np.mean(shapes):.2f}, {emotions}" if faces else "no face")
    return [name, len(span), *map(" → ".join, itertools.batched(cells, 2, strict=True))]


def cost_row(name: str, clips: Sequence[Sequence[Picture]]) -> list[object]:
    """The body's CPU time, against that of a `Perceiver()` that takes turns with it."""
    update, costs, faces = BodyTracker.update, [], 0.0

    def timed(*arguments: Any) -> object:
        start, result = time.process_time(), update(*arguments)
        costs.append(time.process_time() - start)
        return result

    with mock.patch.object(BodyTracker, "update", timed):
        for frames in clips:
            alone, with_hands = Perceiver(), Perceiver(hands=True)
            for index, frame in enumerate(frames):
                faces += timed_readings(alone, [frame], RATE, index)[1][0]
                timed_readings(with_hands, [frame], RATE, index)
    times = (f"{1e3 * each:.2f}" for each in (np.mean(costs), max(costs), faces / len(costs)))
    return [name, *times, f"{sum(costs) / faces:.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_clip_option(parser)
    video = data_path("video")
    clips = list(signing_clips(parser.parse_args().clips))
    (turning,) = signing_clips([video / "intel_headpose_female.gif"])
    print_joints(clips, turning)
    print_depths(clips)

    crying = video / "pexels_woman_crying_hand.mp4"
    named = [*((clip.name, clip.frames) for clip in clips), (crying.stem, frames_of(crying, 210))]
    rows = [covered_row(name, frames) for name, frames in named if labelled(name, _COVERED)]
    print_table(("Covered mouth", "Frames", *TRACKERS), rows)

    sitting = frames_of(video / "intel_headpose_male.gif")
    rows = [
        cost_row("Signing", [clip.frames for clip in clips]),
        cost_row("No hand, 2 s", [(sitting + sitting[::-1] + sitting)[: 2 * RATE]] * 3),
        cost_row("No hand, 10 s", [((sitting + sitting[::-1]) * RATE)[: 10 * RATE]]),
    ]
    print_table(("CPU ms a frame", "The body", "Its longest", "`Perceiver()`", "Share"), rows)


if __name__ == "__main__":
    main()
