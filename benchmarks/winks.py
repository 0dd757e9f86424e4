"""Winks on real faces: `python -m benchmarks.winks FOLDER`, with LivePortrait's driving clips.

The frames below are model-labelled. Only one person in those clips winks, so more winks are made
from real blinks, by laying one shut eye over a frame in which both are open.
"""

import argparse
import itertools
from pathlib import Path

import cv2
import numpy as np

from avatar.sources.video import read_video
from benchmarks.harness import print_table, run_mien
from perception import Face, read_photo
from perception.landmarks import LEFT_EYE, RIGHT_EYE, RIGID
from perception.reading import Picture

_RATE = 30
_WINKS = (("d3", "Left", range(8, 18)), ("d3", "Right", range(35, 45)))
# The clip, a frame with both eyes open, one with both shut, and whether there are glasses.
_BLINKS = (("d9", 289, 295, True), ("d14", 22, 18, False), ("d18", 101, 95, False))
# Moments that look like a wink, a blink or a tongue and are not, and one that is a tongue.
_LOOK_ALIKES = (
    ("Looking down", "d3", 7.63, ("eyeBlinkLeft", "eyeBlinkRight")),
    ("A smirk", "d19", 0.5, ("eyeBlinkLeft",)),
    ("A smirk", "d19", 1.43, ("eyeBlinkRight",)),
    ('"Oo"', "d20", 2.92, ("tongueOut",)),
    ("Tongue out, eyes crossed", "d6", 23.23, ("tongueOut", "eyeLookInLeft", "eyeLookInRight")),
)
_EYES = {"Left": LEFT_EYE, "Right": RIGHT_EYE}


def frames_of(path: Path, last: int) -> list[Picture]:
    return [frame.image for frame in itertools.islice(read_video(path), last + 1)]


def spliced(open_: Picture, shut: Picture, side: str) -> Picture:
    here, there = (read_photo(image)[0].landmarks[:, :2] for image in (open_, shut))
    matrix, _ = cv2.estimateAffinePartial2D(there[list(RIGID)], here[list(RIGID)])
    moved = cv2.warpAffine(shut, matrix, open_.shape[1::-1])
    eye = here[list(_EYES[side])]
    width = float(np.ptp(eye[:, 0]))
    mask = np.zeros(open_.shape[:2], np.float32)
    cv2.ellipse(mask, (eye.mean(axis=0).tolist(), (1.8 * width, 1.3 * width), 0), (1,), -1)
    mask = cv2.GaussianBlur(mask, (0, 0), width / 10)
    return np.asarray(cv2.blendLinear(moved, open_, mask, 1 - mask))


def row(what: str, side: str, faces: list[Face]) -> tuple[str, str, str]:
    other = "Right" if side == "Left" else "Left"
    shut, open_ = (np.median([f.blendshapes[f"eyeBlink{s}"] for f in faces]) for s in (side, other))
    return f"{what}, {side.lower()} eye", f"{shut:.2f}", f"{open_:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder, rows = parser.parse_args().folder, []
    for clip, side, span in _WINKS:
        faces = run_mien(frames_of(folder / f"{clip}.mp4", span[-1]), _RATE).faces
        rows.append(row(f"Real wink ({clip})", side, faces[span.start :]))
    for (clip, open_, shut, glasses), side in itertools.product(_BLINKS, _EYES):
        frames = frames_of(folder / f"{clip}.mp4", max(open_, shut))
        wink = [spliced(frames[open_], frames[shut], side)] * 5
        faces = run_mien(frames[: open_ + 1] + wink, _RATE).faces
        rows.append(row(f"Spliced ({clip}{', glasses' * glasses})", side, faces[-5:]))
    print_table(("Wink", "Shut eye", "Open eye"), rows)

    rows = []
    for what, clip, seconds, shapes in _LOOK_ALIKES:
        frames = itertools.takewhile(
            lambda f, end=seconds: f.seconds < end + 0.01, read_video(folder / f"{clip}.mp4")
        )
        read = run_mien((frame.image for frame in frames), _RATE).faces[-1].blendshapes
        rows.append(
            (f"{what} ({clip}, {seconds} s)", ", ".join(f"`{s}` {read[s]:.2f}" for s in shapes))
        )
    print_table(("Look-alike", "Read"), rows)


if __name__ == "__main__":
    main()
