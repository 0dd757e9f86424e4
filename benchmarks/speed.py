"""CPU time a frame at 720p, beside MediaPipe: `python -m benchmarks.speed`.

The three take turns on each clip, round after round, so that all meet the same machine. Times are
means over whole clips, detection included, and count every thread.
"""

import itertools

import cv2
import numpy as np

from avatar.sources.video import read_video
from benchmarks.harness import MediaPipePeer, print_table, run_mien
from perception.reading import Picture
from workshop.data import data_path

_CLIPS = (
    "pyfeat_neutral_to_smile.mp4",
    "pexels_woman_crying_hand.mp4",
    "pexels_father_daughter_720p.mp4",
    "pexels_group_dim_720p.mp4",
)
_FRAMES, _RATE, _ROUNDS = 200, 25, 3


def frames_of(name: str) -> list[Picture]:
    frames = itertools.islice(read_video(data_path(f"video/{name}")), _FRAMES)
    return [np.asarray(cv2.resize(frame.image, (1280, 720))) for frame in frames]


def main() -> None:
    with MediaPipePeer.face_landmarker() as landmarker, MediaPipePeer.face_mesh() as mesh:
        runners = (run_mien, landmarker, mesh)
        times, found = [], []
        for name in _CLIPS:
            frames = frames_of(name)
            rounds = [[run(frames, _RATE) for run in runners] for _ in range(_ROUNDS)]
            times.append(np.median([[np.mean(run.costs) for run in runs] for runs in rounds], 0))
            found.append([np.mean([face is not None for face in run.faces]) for run in rounds[0]])

    print_table(
        ("Clip", "Mien", landmarker.name, mesh.name, "Of Landmarker's", "Of Mesh's"),
        (
            (
                name,
                *(f"{1e3 * t:.2f} ms ({share:.0%})" for t, share in zip(row, shares, strict=True)),
                f"{row[0] / row[1]:.3f}",
                f"{row[0] / row[2]:.3f}",
            )
            for name, row, shares in zip(
                (*_CLIPS, "**Mean**"),
                (*times, np.mean(times, axis=0)),
                (*found, np.mean(found, axis=0)),
                strict=True,
            )
        ),
    )
    print("In brackets: the share of frames in which a face was found.")


if __name__ == "__main__":
    main()
