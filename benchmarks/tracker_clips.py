"""Synthetic videos of held-out people, for `benchmarks.trackers`.

Rendered ones are cached in build/trackers. Delete that folder after a change to the generator.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Final

import cv2
import numpy as np

from benchmarks.emotion_video import POSED_MOUTHS
from perception import Mouth
from perception.geometry import FIELD_OF_VIEW
from perception.reading import Box, Picture
from workshop.data import ROOT
from workshop.faces import backdrops
from workshop.faces.expressions import NEUTRAL_FACE, LabelledExpression, weight_vector
from workshop.faces.imaging import render_portrait
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import HeadView, open_renderer
from workshop.faces.sequences import CaptureSetup, ScriptStep, animate, render_sequence
from workshop.london import LondonSubject

_CACHE: Final = ROOT / "build/trackers"
SIZE: Final = (640, 480)
FOCAL: Final = SIZE[0] / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
RATE: Final = 30
MOUTH_RATE: Final = 15

_SWING = np.sin(np.linspace(0, 2 * np.pi, 3 * RATE))[:, None]
SWEEPS: Final = {
    "X": (0, 0, -90) + _SWING * (38, 0, 0),
    "Y": (0, 0, -90) + _SWING * (0, 14, 0),
    "Z": (0, 0, -89) + _SWING * (0, 0, 39),
}
"""The point between the eyes in each frame, in centimetres, over the ranges of LAFTER's table 1."""

_PAUSE, _HOLD = 0.6, 0.8
MOUTH_ENDS: Final = {Mouth.NEUTRAL: 1.0 + 2 * _PAUSE + _HOLD} | {
    shape: 1.0 + (index + 1) * (_PAUSE + _HOLD) for index, shape in enumerate(POSED_MOUTHS)
}
"""When each shape has been held longest, in seconds. Neutral is the pause after the first."""


def cached_clip(name: str, render: Callable[[], Iterable[Picture]]) -> list[Picture]:
    path = _CACHE / f"{name}.npz"
    if not path.exists():
        files = [cv2.imencode(".jpg", image)[1] for image in render()]
        _CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, *files)
    with np.load(path) as stored:
        return [np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR)) for file in stored.values()]


def sweep(axis: str, number: int) -> list[Picture]:
    """One person, going once to and fro in three seconds. Every other room is skin-coloured."""

    def render() -> Iterator[Picture]:
        person, rng = sample_person(Split.TEST, number)
        renderer, setup = open_renderer(SIZE), CaptureSetup.webcam(rng, SIZE)
        renderer.set_person(person)
        hard = {1: backdrops.wall, 3: backdrops.wood}.get(number % 4)
        room = hard(rng, SIZE) if hard else setup.backdrop
        for truth, place in zip(
            animate(rng, [ScriptStep(NEUTRAL_FACE, 3)], RATE), SWEEPS[axis], strict=True
        ):
            view = HeadView(tuple(place), truth.angles, -place[2] * SIZE[1] / FOCAL)
            scene = render_portrait(renderer, truth.weights, view, setup.lighting, room)
            yield setup.camera.capture(rng, scene)

    return cached_clip(f"sweep-{axis}-{number}", render)


def mouth_video(number: int) -> list[Picture]:
    """One person, who rests and then poses each shape, while their head sways."""

    def render() -> Iterator[Picture]:
        person, rng = sample_person(Split.TEST, number)
        renderer, steps = open_renderer((320, 320)), [ScriptStep(NEUTRAL_FACE, 1.0)]
        renderer.set_person(person)
        for shapes in POSED_MOUTHS.values():
            weights = weight_vector(shapes) * np.float32(rng.uniform(0.7, 1.1))
            steps += [
                ScriptStep(NEUTRAL_FACE, _PAUSE),
                ScriptStep(LabelledExpression(weights, None, 0), _HOLD),
            ]
        return render_sequence(
            rng, renderer, animate(rng, steps, MOUTH_RATE), CaptureSetup.webcam(rng, renderer.size)
        )

    return cached_clip(f"mouth-{number}", render)


def london_video(subject: LondonSubject, seen: Box) -> tuple[list[Picture], list[Box]]:
    """A subject who drifts across a room beside a hand, and where their photo's box `seen` goes."""
    rng = np.random.default_rng(int(subject.name))
    room, scale = backdrops.random_room(rng, SIZE), rng.uniform(0.35, 0.7)
    backdrops.add_hand(rng, room, 110 + 300j, scale * seen.height / 18)
    cutout = backdrops.cut_out(subject.photo(smiling=False))
    cutout = cv2.resize(cutout, None, None, scale, scale, cv2.INTER_AREA)
    frames, boxes = [], []
    for index in range(RATE // 2):
        x, y = 200 + 4 * index, SIZE[1] - len(cutout) + index
        frames.append(backdrops.paste(room, cutout, np.float32([[1, 0, x], [0, 1, y]])))
        boxes.append(Box(*(np.multiply(seen, scale) + np.array([x, y, 0, 0]))))
    return frames, boxes
