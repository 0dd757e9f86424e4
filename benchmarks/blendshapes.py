"""Blendshapes and head pose on rendered sequences, beside MediaPipe.

`python -m benchmarks.blendshapes`. Both read the same frames of people who were never fitted on.
Mien is told nothing. MediaPipe has each person's opening second of rest subtracted, with or
without rescaling, whichever serves it better.
"""

import argparse
from collections import defaultdict

import numpy as np
from tqdm import trange

from benchmarks.harness import MediaPipePeer, print_table, run_mien
from perception.geometry import euler_angles
from perception.names import BLENDSHAPES
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import open_renderer
from workshop.faces.sequences import CaptureSetup, animate, random_script, render_sequence

_SIZE, _RATE, _EXPRESSIONS = (400, 400), 10, 28
_ACTIVE, _WORKS = 0.1, 0.7
_ZEROS = dict.fromkeys(BLENDSHAPES, 0.0)


def balanced_error(read: np.ndarray, truth: np.ndarray) -> float:
    """Mean absolute error, with each shape's active and resting frames given equal weight."""
    error, active = np.abs(read - truth), truth > _ACTIVE
    return float(np.mean([np.ma.array(error, mask=m).mean(0).mean() for m in (active, ~active)]))


def correlations(read: np.ndarray, truth: np.ndarray) -> np.ndarray:
    pairs = zip(read.T, truth.T, strict=True)
    return np.array([np.corrcoef(a, b)[0, 1] if a.std() * b.std() else 0 for a, b in pairs])


def measure(split: Split, people: int, peer: MediaPipePeer) -> dict[str, np.ndarray]:
    """Columns with a row for each frame in which both found the face."""
    renderer, columns = open_renderer(_SIZE), defaultdict(list)
    for number in trange(people, desc=split.name.lower(), disable=None):
        person, rng = sample_person(split, number)
        renderer.set_person(person)
        timeline = animate(rng, random_script(rng, _EXPRESSIONS), _RATE)
        frames = list(render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, _SIZE)))
        runs = zip(timeline, run_mien(frames, _RATE).faces, peer(frames, _RATE).faces, strict=True)
        rows = [row for row in runs if row[1] and row[2]]
        if not rows:
            continue
        truth = np.array([frame_truth.weights for frame_truth, _, _ in rows])
        theirs = np.array(
            [[(_ZEROS | face["shapes"])[n] for n in BLENDSHAPES] for *_, face in rows]
        )
        rest = (theirs - truth)[:_RATE].mean(axis=0).clip(0, 0.99)
        for name, values in {
            "truth": truth,
            "mien": [[face.blendshapes[name] for name in BLENDSHAPES] for _, face, _ in rows],
            "subtracted": (theirs - rest).clip(0),
            "rescaled": (theirs - rest).clip(0) / (1 - rest),
            "angles": [frame_truth.angles for frame_truth, _, _ in rows],
            "mien angles": [face.head[:3] for _, face, _ in rows],
            "peer angles": [euler_angles(np.array(face["rotation"])) for *_, face in rows],
        }.items():
            columns[name].append(values)
    return {name: np.concatenate(parts) for name, parts in columns.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, default=20, help="of each rig")
    people = parser.parse_args().people

    with MediaPipePeer.face_landmarker() as peer:
        results = [measure(split, people, peer) for split in (Split.TEST, Split.TEST_MAKEHUMAN)]
    summaries, by_shape = [], []
    for result in results:
        truth = result["truth"]
        ours = balanced_error(result["mien"], truth)
        theirs = min(balanced_error(result[way], truth) for way in ("subtracted", "rescaled"))
        by_shape += [correlations(result[who], truth) for who in ("mien", "rescaled")]
        within = np.abs(result["angles"]).max(axis=1) <= 45
        pose = [
            np.abs(result[f"{who} angles"] - result["angles"])[within].mean()
            for who in ("mien", "peer")
        ]
        summaries.append(
            {
                "Frames": len(truth),
                "Error of all zeros": f"{balanced_error(0 * truth, truth):.3f}",
                "Error: Mien, MediaPipe": f"{ours:.3f}, {theirs:.3f}",
                "Mien's share of MediaPipe's error": f"{ours / theirs:.2f}",
                "Shapes that work: Mien, MediaPipe": ", ".join(
                    str((c >= _WORKS).sum()) for c in by_shape[-2:]
                ),
                "Head angle error: Mien, MediaPipe": f"{pose[0]:.1f}°, {pose[1]:.1f}°",
            }
        )
    print_table(
        ("", "ICT's head", "MakeHuman's head"),
        ((name, *(summary[name] for summary in summaries)) for name in summaries[0]),
    )
    print_table(
        ("Shape", "Mien", "MediaPipe", "Mien, MakeHuman", "MediaPipe, MakeHuman"),
        ((f"`{name}`", *(f"{c[i]:.2f}" for c in by_shape)) for i, name in enumerate(BLENDSHAPES)),
    )


if __name__ == "__main__":
    main()
