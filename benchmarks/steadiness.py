"""Jitter, lag, head turns, blinks and occlusion: `python -m benchmarks.steadiness`."""

from collections.abc import Callable, Iterator, Sequence

import cv2
import numpy as np

from benchmarks.harness import print_table, run_mien
from perception import Face
from perception.names import HIDDEN_BY_A_HAND, Emotion
from perception.reading import Gaze, Picture
from workshop.faces.expressions import NamedWeights, weight_vector, with_gaze
from workshop.faces.imaging import cover_mouth, render_portrait
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import open_renderer
from workshop.faces.sequences import CaptureSetup, FrameTruth
from workshop.london import held_out_subjects

_SIZE, _PEOPLE, _RATES = (400, 400), 12, (15, 30, 60)
_SENSOR_NOISE = 4.0
"""Levels of 255, in each channel of each pixel."""


class WebcamSubject:
    """A rendered person at a webcam. A held pose is drawn once, and only its noise changes."""

    def __init__(self, number: int) -> None:
        self.renderer = open_renderer(_SIZE)
        person, self.rng = sample_person(Split.TEST, number)
        self.renderer.set_person(person)
        self.setup = CaptureSetup.webcam(self.rng, _SIZE)

    def hold(
        self,
        frames: int,
        shapes: NamedWeights | None = None,
        *,
        yaw: float = 0,
        gaze: float = 0,
        covered: bool = False,
    ) -> list[Picture]:
        setup, weights = (self.setup, with_gaze(weight_vector(shapes or {}), Gaze(gaze, 0)))
        view = setup.view(FrameTruth(0, weights, (yaw, 0, 0)))
        scene = render_portrait(self.renderer, weights, view, setup.lighting, setup.backdrop)
        if covered:
            cover_mouth(self.rng, scene, self.renderer, view)
        return [setup.camera.capture(self.rng, scene) for _ in range(frames)]


def noisy(photo: Picture, frames: int, rng: np.random.Generator) -> Iterator[Picture]:
    for _ in range(frames):
        noise = rng.standard_normal(photo.shape, np.float32) * _SENSOR_NOISE
        yield np.asarray(cv2.add(photo, noise, dtype=cv2.CV_8U))


def jitter(photo: Picture, rate: int) -> float:
    """The standard deviation of the least steady head angle, after the first second."""
    faces = run_mien(noisy(photo, 3 * rate, np.random.default_rng(rate)), rate).faces[rate:]
    return float(np.std([face.head[:3] for face in faces], axis=0).max())


def lag(frames: Sequence[Picture], rate: int, value: Callable[[Face], float]) -> float:
    """Milliseconds from the first frame after a jump at the middle until 90% is followed."""
    values = np.array([value(face) for face in run_mien(frames, rate).faces])
    jump = len(values) // 2
    before, after = values[jump - 3 : jump].mean(), values[-3:].mean()
    return 1000 / rate * int(np.argmax((values[jump:] - before) / (after - before) >= 0.9))


def blink_of(face: Face) -> float:
    return max(face.blendshapes["eyeBlinkLeft"], face.blendshapes["eyeBlinkRight"])


def measure_subject(subject: WebcamSubject) -> dict[str, float]:
    """One person's figures."""
    results, rest = {}, subject.hold(40)
    turned, agape = subject.hold(40, yaw=20), subject.hold(40, {"jawOpen": 0.6})
    for rate in _RATES:
        count = 2 * rate // 3
        results[f"90% of a sudden 20° turn, at {rate} fps (ms)"] = lag(
            rest[:count] + turned[:count], rate, lambda face: face.head.yaw
        )
        results[f"90% of a sudden open jaw, at {rate} fps (ms)"] = lag(
            rest[:count] + agape[:count], rate, lambda face: face.blendshapes["jawOpen"]
        )

    sweep = [subject.hold(1, yaw=40 * np.sin(phase))[0] for phase in np.linspace(0, 2 * np.pi, 60)]
    faces = [face for face in run_mien(rest[:20] + sweep, 20).faces[20:] if face]
    results["Neutral face turning 40° each way: highest blink"] = max(map(blink_of, faces))
    results["The same: share of frames not neutral"] = np.mean(
        [f.emotion != Emotion.NEUTRAL for f in faces]
    )

    aside = subject.hold(10, gaze=15)
    blink = [subject.hold(1, {"eyeBlink": shut}, gaze=15)[0] for shut in (0.6, 1, 0.6)]
    before, *during = run_mien(rest[:20] + aside + blink, 30).faces[-4:]
    results["Three-frame blink: peak"] = max(map(blink_of, during))
    results["The same: gaze moves (°)"] = max(
        np.hypot(*np.subtract(f.gaze, before.gaze)) for f in during
    )

    smile = {"mouthSmile": 0.8, "jawOpen": 0.2}
    frames = rest[:20] + subject.hold(10, smile) + subject.hold(15, smile, covered=True)
    faces = run_mien(frames, 30).faces
    if faces[-1]:
        moved = np.subtract(faces[-1].head[:3], faces[29].head[:3])
        results["Hand over a smile: pose moves (°)"] = np.abs(moved).max()
        results["The same: highest hidden shape after 0.5 s"] = max(
            faces[-1].blendshapes[n] for n in HIDDEN_BY_A_HAND
        )
    return results


def main() -> None:
    photos = [subject.photo(smiling=False) for subject in held_out_subjects()[::3]]
    figures = {
        f"Still photo with noise, at {rate} fps: head angles deviate (°)": [
            jitter(photo[140:540, 140:540], rate) for photo in photos
        ]
        for rate in _RATES
    }
    for number in range(_PEOPLE):
        for name, value in measure_subject(WebcamSubject(number)).items():
            figures.setdefault(name, []).append(value)
    print_table(
        ("What", "People", "Median", "Least", "Most"),
        (
            (
                name,
                len(values),
                *(f"{v:.2f}".removesuffix(".00") for v in np.percentile(values, (50, 0, 100))),
            )
            for name, values in figures.items()
        ),
    )


if __name__ == "__main__":
    main()
