"""The trackers side by side: `python -m benchmarks.trackers [TRACKER...] [--close-ups FOLDER]`."""

import argparse
import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from pkgutil import resolve_name

import cv2
import numpy as np

from avatar.sources.video import read_video
from benchmarks import tracker_clips
from benchmarks.datasets import mouth_frames
from benchmarks.harness import MediaPipePeer, print_table, run_mien
from perception import Face, read_photo
from perception.names import TRACKERS
from perception.reading import Box, Picture
from perception.tracking.blobs.search import BlobSearch
from perception.tracking.blobs.segmentation import FACE_WINDOW, MEAN_FACE_SIZE
from workshop.data import data_path
from workshop.london import held_out_subjects

Row = tuple[str, dict[str, str]]
Clip = tuple[list[Picture], float]

SINGLE_CLIPS = (
    "intel_asl_again_skull_shirt.mkv",
    "intel_asl_bird.mkv",
    "intel_asl_eat.mkv",
    "intel_headpose_female.gif",
    "intel_headpose_male.gif",
    "pexels_woman_crying_hand.mp4",
    "pyfeat_neutral_to_smile.mp4",
)
_EMPTY_CLIPS = {"pyfeat_no_face.mp4": 98, "intel_people_from_behind.mp4": 40}
"""Each with the number of frames at its start in which nobody is seen."""
_TIMED_CLIPS = ("intel_asl_bird.mkv", "pexels_woman_crying_hand.mp4", "pyfeat_neutral_to_smile.mp4")
_MIN_IOU, _ENOUGH = 0.5, 0.97
_SWEEP_PEOPLE, _MOUTH_PEOPLE = 4, 24
_LIGHTS = ((0.65, 0.95, 1.2), (1.3, 1, 0.75), (0.35, 0.35, 0.35), (1.6, 1.6, 1.6))
"""Gains in blue, green and red: a lamp, daylight, a light put out and one put on."""


def read_clip(path: Path, most: int | None = None) -> Clip:
    frames = list(itertools.islice(read_video(path), most))
    rate = (len(frames) - 1) / (frames[-1].seconds - frames[0].seconds)
    return [frame.image for frame in frames], rate


def iou(one: Box, other: Box) -> float:
    """Intersection over union."""
    low = np.maximum(one[:2], other[:2])
    high = np.minimum(np.add(one[:2], one[2:]), np.add(other[:2], other[2:]))
    both = np.prod(np.maximum(high - low, 0))
    return float(both / (one.width * one.height + other.width * other.height - both))


def on_face(faces: Sequence[Face | None], truth: Sequence[Box | None]) -> list[bool]:
    """For each frame that has a true box, whether the face's is on it."""
    pairs = zip(faces, truth, strict=True)
    return [bool(face and iou(face.box, box) >= _MIN_IOU) for face, box in pairs if box]


def mesh_boxes(clip: Clip) -> list[Box | None]:
    return [face and face.box for face in run_mien(*clip).faces]


def shares_on_face(trackers: Sequence[str], path: Path) -> dict[str, float]:
    """`mesh` is the reference, so its own figure is the share of frames in which it finds one."""
    clip = read_clip(path)
    truth = mesh_boxes(clip)
    return {
        name: np.mean([bool(box) for box in truth])
        if name == "mesh"
        else np.mean(on_face(run_mien(*clip, name).faces, truth))
        for name in trackers
    }


def clip_rows(trackers: Sequence[str]) -> Iterator[Row]:
    for clip in SINGLE_CLIPS:
        shares = shares_on_face(trackers, data_path(f"video/{clip}"))
        yield f"On the face: {clip}", {name: f"{shares[name]:.1%}" for name in trackers}
    empty = [read_clip(data_path(f"video/{name}"), most) for name, most in _EMPTY_CLIPS.items()]
    yield (
        f"Frames with a face, of {sum(_EMPTY_CLIPS.values())} with nobody",
        {
            name: str(sum(bool(face) for clip in empty for face in run_mien(*clip, name).faces))
            for name in trackers
        },
    )


def close_up_rows(trackers: Sequence[str], folder: Path) -> Iterator[Row]:
    clips = [shares_on_face(trackers, path) for path in sorted(folder.glob("*.mp4"))]
    shares = {name: np.array([clip[name] for clip in clips]) for name in trackers}
    yield (
        f"On the face: {len(clips)} close-ups; mean, worst, clips at 97%",
        {n: f"{s.mean():.1%}, {s.min():.1%}, {sum(s >= _ENOUGH)}" for n, s in shares.items()},
    )


def real_mouth_rows(trackers: Sequence[str], folder: Path) -> Iterator[Row]:
    """Each labelled frame is held for a while, after its clip's frame at rest."""
    right = {name: defaultdict(list) for name in trackers}
    for pair in mouth_frames(folder):
        for name in trackers:
            face = run_mien([pair.neutral] * 6 + [pair.image] * 6, 10, name).faces[-1]
            right[name][pair.truth].append(bool(face) and face.mouth == pair.truth)
    yield (
        "Mouth shapes in the close-ups, model-labelled: mean recall",
        {name: f"{np.mean([*map(np.mean, each.values())]):.1%}" for name, each in right.items()},
    )


def colour_rows(trackers: Sequence[str]) -> Iterator[Row]:
    """What the paper's search would do alone, with nothing to check or correct its choice."""
    if "blobs" not in trackers:
        return
    hits = []
    for name in SINGLE_CLIPS:
        frames = read_clip(data_path(f"video/{name}"), 100)[0][::5]
        boxes = [_best_blob(frame) for frame in frames]
        pairs = zip(boxes, mesh_boxes((frames, 6)), strict=True)
        hits.append(np.mean([bool(a) and iou(a, b) >= _MIN_IOU for a, b in pairs if b]))
    yield (
        "On the face by colour, size and shape alone: mean of the clips",
        {"blobs": f"{np.mean(hits):.0%}"},
    )


def _best_blob(image: Picture) -> Box | None:
    for frame in BlobSearch(image).face_shaped():
        size = MEAN_FACE_SIZE * abs(frame.centimetre)
        corner = frame.to_image(FACE_WINDOW.centre) - size / 2
        return Box(corner.real, corner.imag, size.real, size.imag)
    return None


def sweep_rows(trackers: Sequence[str]) -> Iterator[Row]:
    def seen_at(places: np.ndarray) -> np.ndarray:
        return tracker_clips.FOCAL * places[..., :2] / -places[..., 2:] / tracker_clips.SIZE

    for axis, places in tracker_clips.SWEEPS.items():
        found = defaultdict(list)
        for number in range(_SWEEP_PEOPLE):
            frames = tracker_clips.sweep(axis, number)
            for name in trackers:
                faces = run_mien(frames, tracker_clips.RATE, name).faces
                found[name].append([f.head.position if f else [np.nan] * 3 for f in faces])
        figures = {}
        for name in trackers:
            errors = seen_at(np.array(found[name])) - seen_at(places)
            x, y = np.sqrt(np.nanmean(errors**2, axis=(0, 1)))
            figures[name] = f"{x:.2%}, {y:.2%} ({np.isfinite(errors).mean():.0%})"
        yield f"Rendered {axis} sweep: RMS error across, down (frames found)", figures


def light_rows(trackers: Sequence[str]) -> Iterator[Row]:
    clips = [(tracker_clips.sweep("Y", number)[:60], tracker_clips.RATE) for number in range(2)]
    clips += [read_clip(data_path(f"video/{name}"), 60) for name in _TIMED_CLIPS[::2]]
    waits, change = defaultdict(list), 15
    for frames, rate in clips:
        truth = mesh_boxes((frames, rate))[change:]
        for gains in _LIGHTS:
            lit = frames[:change] + [cv2.transform(f, np.diag(gains)) for f in frames[change:]]
            for name in trackers:
                hits = on_face(run_mien(lit, rate, name).faces[change:], truth)
                last_miss = np.flatnonzero(~np.array([False, *hits]))[-1]
                waits[name].append(last_miss / rate if hits[-1] else np.inf)
    yield (
        f"{len(clips) * len(_LIGHTS)} sudden changes of light: back within 1 s (longest wait)",
        {name: f"{sum(w <= 1 for w in each)} ({max(each):.2f} s)" for name, each in waits.items()},
    )


def london_rows(trackers: Sequence[str]) -> Iterator[Row]:
    groups = defaultdict(list)
    for subject in held_out_subjects():
        frames, truth = tracker_clips.london_video(
            subject, read_photo(subject.photo(smiling=False))[0].box
        )
        groups[subject.group].append(
            {
                name: all(on_face(run_mien(frames, tracker_clips.RATE, name).faces, truth))
                for name in trackers
            }
        )
    for group, people in groups.items():
        yield (
            f"London, {group}: on the face throughout, of {len(people)} left out of the fit",
            {name: str(sum(person[name] for person in people)) for name in trackers},
        )


def mouth_rows(trackers: Sequence[str]) -> Iterator[Row]:
    right = defaultdict(list)
    for number in range(_MOUTH_PEOPLE):
        frames = tracker_clips.mouth_video(number)
        for name in trackers:
            faces = run_mien(frames, tracker_clips.MOUTH_RATE, name).faces
            for shape, end in tracker_clips.MOUTH_ENDS.items():
                face = faces[round(end * tracker_clips.MOUTH_RATE) - 1]
                right[name].append(bool(face) and face.mouth == shape)
    yield (
        f"Mouth shapes of {_MOUTH_PEOPLE} unseen rendered people: mean recall",
        {name: f"{np.mean(each):.1%}" for name, each in right.items()},
    )


def speed_rows(trackers: Sequence[str]) -> Iterator[Row]:
    costs = defaultdict(list)
    with MediaPipePeer.face_landmarker() as peer:
        for clip in _TIMED_CLIPS:
            frames, rate = read_clip(data_path(f"video/{clip}"), 150)
            frames = [
                cv2.resize(frame, (480 * frame.shape[1] // len(frame), 480)) for frame in frames
            ]
            frames = [np.ascontiguousarray(frame[:, -640:]) for frame in frames]
            rounds = [
                [
                    peer(frames, rate).costs,
                    *(run_mien(frames, rate, name).costs for name in trackers),
                ]
                for _ in range(3)
            ]
            for name, each in zip(("peer", *trackers), np.median(rounds, axis=0), strict=True):
                costs[name] += list(each)
    ms = {name: 1e3 * np.mean(each) for name, each in costs.items()}
    yield (
        f"CPU time a frame at 640x480 (share of Face Landmarker's {ms['peer']:.2f} ms)",
        {name: f"{ms[name]:.2f} ms ({ms[name] / ms['peer']:.3f})" for name in trackers},
    )


def unit_rows(trackers: Sequence[str]) -> list[Row]:
    return resolve_name("benchmarks.wireframe:rows")() if "wireframe" in trackers else []


PARTS: dict[str, Callable[[Sequence[str]], Iterable[Row]]] = {
    "clips": clip_rows,
    "colour": colour_rows,
    "sweeps": sweep_rows,
    "light": light_rows,
    "london": london_rows,
    "mouth": mouth_rows,
    "units": unit_rows,
    "speed": speed_rows,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trackers", nargs="*", metavar="TRACKER", help="all, if none is named")
    parser.add_argument("--close-ups", type=Path, metavar="FOLDER", help="more clips of one person")
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS, help="just these rows")
    arguments = parser.parse_args()
    trackers = arguments.trackers or TRACKERS
    parts = [PARTS[part](trackers) for part in arguments.only]
    if arguments.close_ups:
        parts.insert(0, close_up_rows(trackers, arguments.close_ups))
        parts.append(real_mouth_rows(trackers, arguments.close_ups))
    print_table(
        ("What", *(f"`{name}`" for name in trackers)),
        (
            (label, *(figures.get(name, "") for name in trackers))
            for label, figures in itertools.chain(*parts)
        ),
    )


if __name__ == "__main__":
    main()
