"""Made-up videos for `benchmarks.trackers`, of people whom nothing was fitted on.

Rendered ones are kept in build/trackers. Delete that folder after a change to the generator.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Final

import cv2
import numpy as np

from benchmarks.acted import POSED_MOUTHS
from perception import Mouth
from perception.geometry import FIELD_OF_VIEW
from perception.reading import Box, Picture
from workshop.data import ROOT
from workshop.faces import backdrops, expressions, photography
from workshop.faces.casting import Cast, cast_member
from workshop.faces.sequences import REST, Cue, Setting, film, perform
from workshop.faces.studio import View, open_studio
from workshop.london import LondonSubject

KEPT: Final = ROOT / "build/trackers"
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


def kept(name: str, render: Callable[[], Iterable[Picture]]) -> list[Picture]:
    path = KEPT / f"{name}.npz"
    if not path.exists():
        files = [cv2.imencode(".jpg", picture)[1] for picture in render()]
        KEPT.mkdir(parents=True, exist_ok=True)
        np.savez(path, *files)
    with np.load(path) as stored:
        return [np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR)) for file in stored.values()]


def sweep(axis: str, number: int) -> list[Picture]:
    """One person, going once to and fro in three seconds. Every other room is skin-coloured."""

    def render() -> Iterator[Picture]:
        person, rng = cast_member(Cast.UNSEEN_PEOPLE, number)
        studio, setting = open_studio(SIZE), Setting.webcam(rng, SIZE)
        studio.seat(person)
        hard = {1: backdrops.wall, 3: backdrops.wood}.get(number % 4)
        room = hard(rng, SIZE) if hard else setting.backdrop
        for moment, place in zip(perform(rng, [Cue(REST, 3)], RATE), SWEEPS[axis], strict=True):
            view = View(tuple(place), moment.angles, -place[2] * SIZE[1] / FOCAL)
            scene = photography.portrait(studio, moment.weights, view, setting.lighting, room)
            yield setting.camera.shoot(rng, scene)

    return kept(f"sweep-{axis}-{number}", render)


def mouth_video(number: int, cast: Cast = Cast.UNSEEN_PEOPLE) -> list[Picture]:
    """One person, who rests and then poses each shape, while their head sways."""

    def render() -> Iterator[Picture]:
        person, rng = cast_member(cast, number)
        studio, cues = open_studio((320, 320)), [Cue(REST, 1.0)]
        studio.seat(person)
        for shapes in POSED_MOUTHS.values():
            weights = expressions.weight_vector(shapes) * np.float32(rng.uniform(0.7, 1.1))
            cues += [Cue(REST, _PAUSE), Cue(expressions.Act(weights, None, 0), _HOLD)]
        return film(rng, studio, perform(rng, cues, MOUTH_RATE), Setting.webcam(rng, studio.size))

    return kept(f"mouth-{cast.name.lower()}-{number}", render)


def london_video(sitter: LondonSubject, seen: Box) -> tuple[list[Picture], list[Box]]:
    """A sitter who drifts across a room beside a hand, and where their photo's box `seen` goes."""
    rng = np.random.default_rng(int(sitter.name))
    room, scale = backdrops.random_room(rng, SIZE), rng.uniform(0.35, 0.7)
    backdrops.add_hand(rng, room, 110 + 300j, scale * seen.height / 18)
    cutting = backdrops.cut_out(sitter.photo(smiling=False))
    cutting = cv2.resize(cutting, None, None, scale, scale, cv2.INTER_AREA)
    frames, boxes = [], []
    for index in range(RATE // 2):
        x, y = 200 + 4 * index, SIZE[1] - len(cutting) + index
        frames.append(backdrops.pasted(room, cutting, np.float32([[1, 0, x], [0, 1, y]])))
        boxes.append(Box(*(np.multiply(seen, scale) + np.array([x, y, 0, 0]))))
    return frames, boxes
