"""Detection and smile recall by skin tone, group and light: `python -m benchmarks.fairness`."""

from collections import defaultdict

import numpy as np

from avatar.sources.video import read_video
from benchmarks.harness import print_table, run_mien
from perception import Emotion, read_photo
from perception.reading import Picture
from workshop.data import data_path
from workshop.faces.expressions import emotion_weights, weight_vector
from workshop.faces.imaging import CameraModel
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import open_renderer
from workshop.faces.sequences import CaptureSetup, FrameTruth, render_sequence
from workshop.london import held_out_subjects

_SIZE, _PEOPLE, _SMILES = (400, 400), 36, 3
_TONES = {"Palest": 0.0, "Light": 0.33, "Brown": 0.67, "Darkest": 1.0}
_DIM_CLIPS = ("video/pexels_group_dim_720p.mp4", "odd-formats/simulated_low_light.mp4")


def outcome(smile: Picture, rest: Picture | None) -> tuple[bool, bool]:
    """Whether a face was found, and whether it was read as joy."""
    try:
        faces = read_photo(smile, rest)
    except ValueError:
        return False, False
    return bool(faces), bool(faces) and faces[0].emotion == Emotion.JOY


def by_tone(tone: float) -> list[tuple[bool, bool]]:
    """The same people, smiles, light and cameras for every tone."""
    renderer, outcomes = open_renderer(_SIZE), []
    for number in range(_PEOPLE):
        renderer.set_person(sample_person(Split.TEST, number, tone=tone)[0])
        rng = np.random.default_rng(number)
        smiles = [emotion_weights(rng, Emotion.JOY, rng.uniform(0.5, 1)) for _ in range(_SMILES)]
        timeline = [
            FrameTruth(0, w, tuple(rng.normal(0, (12, 7, 4)))) for w in (weight_vector({}), *smiles)
        ]
        rest, *images = render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, _SIZE))
        outcomes += [outcome(image, rest) for image in images]
    return outcomes


def main() -> None:
    tones = {name: np.mean(by_tone(tone), axis=0) for name, tone in _TONES.items()}
    print_table(
        ("Rendered skin", "Found", "Smile read as joy"),
        ((name, f"{found:.1%}", f"{joy:.1%}") for name, (found, joy) in tones.items()),
    )

    held_out, groups = (held_out_subjects(), defaultdict(list))
    for subject in held_out:
        groups[subject.group].append(
            outcome(subject.photo(smiling=True), subject.photo(smiling=False))
        )
    print_table(
        ("London group", "People", "Found", "Smile read as joy"),
        ((name, len(results), *np.sum(results, axis=0)) for name, results in groups.items()),
    )

    rng, rows = np.random.default_rng(0), []
    for gain in (1 / 4, 1 / 8, 1 / 16, 1 / 32):
        camera = CameraModel(gain=gain, noise=3)
        photos = (camera.capture(rng, subject.photo(smiling=True)) for subject in held_out)
        rows.append(
            (
                f"London at 1/{1 / gain:.0f} brightness, noise 3",
                np.mean([bool(read_photo(p)) for p in photos]),
            )
        )
    for name in _DIM_CLIPS:
        faces = run_mien((frame.image for frame in read_video(data_path(name))), 25).faces
        rows.append((name.split("/")[1], np.mean([face is not None for face in faces])))
    print_table(("Dim pictures", "Found"), ((name, f"{share:.0%}") for name, share in rows))


if __name__ == "__main__":
    main()
