"""Posed sittings for the papers' classifiers: each person rests, talks and shows every class."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from perception.crop import SquareCrop
from perception.features.wrinkles import skin_patch
from perception.geometry import ProcrustesAligner
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Picture
from perception.resources import parameters
from workshop.faces import expressions, photography
from workshop.faces.casting import Cast, cast_member
from workshop.faces.expressions import Act
from workshop.faces.photography import Camera
from workshop.faces.studio import View, open_studio
from workshop.fitting.examples import Examples, gather
from workshop.london import london_subjects
from workshop.tracking import tracker

REST, TALK, EMOTION, MOUTH = range(4)
"""What a picture was taken for: the values of the column `purpose`."""
UNKNOWN = -1

_SIZE = 320
_SPAN = 34
_RESTS, _TALKS, _TAKES = 3, 3, 2

Shot = tuple[Picture, SquareCrop, Act, int]


def act_with_mouth(rng: np.random.Generator, shape: Mouth) -> Act:
    """Any act at all in which the mouth has this shape."""
    while expressions.mouth_shape((act := expressions.random_act(rng)).weights) is not shape:
        pass
    return act


def _acts(rng: np.random.Generator) -> Iterator[tuple[Act, int]]:
    for _ in range(_RESTS):
        yield Act(expressions.weight_vector({}), Emotion.NEUTRAL, 0), REST
    for _ in range(_TALKS):
        stress = expressions.weight_vector({"browInnerUp": 1, "browOuterUp": 1}) * max(
            rng.normal(0, 0.15), 0
        )
        yield Act(expressions.speech(rng) + stress, Emotion.NEUTRAL, 0), TALK
    for emotion in [each for each in Emotion if each is not Emotion.NEUTRAL] * _TAKES:
        intensity = min(rng.uniform(0.5, 1.15), 1)
        yield Act(expressions.emotion(rng, emotion, intensity), emotion, intensity), EMOTION
    for shape in Mouth:
        yield act_with_mouth(rng, shape), MOUTH


def rendered_sitting(cast: Cast, number: int) -> Examples:
    """One made-up person, in one light, facing the camera more or less."""
    person, rng = cast_member(cast, number)
    studio = open_studio((_SIZE, _SIZE))
    studio.seat(person)
    light, backdrop = (
        photography.random_lighting(rng),
        photography.random_backdrop(rng, studio.size),
    )
    usual, distance = rng.normal(0, (5, 6, 2)), 45 + rng.exponential(50)

    def shots() -> Iterator[Shot]:
        for act, purpose in _acts(rng):
            spread = (16, 10, 8) if rng.random() < 0.15 else (3, 3, 3)
            angles = (usual + rng.normal(0, spread)).clip(-35, 35)
            view = View((0, 0, -distance), tuple(angles), _SPAN)
            weights = expressions.looking(act.weights, expressions.Gaze(*rng.normal(0, (7, 4))))
            picture = photography.portrait(studio, weights, view, light, backdrop)
            level = studio.locate((4, 3.4, 9), view) - studio.locate((-4, 3.4, 9), view)
            crop = SquareCrop(studio.locate((0, 0.5, 7), view), 0.76 * _SIZE * level / abs(level))
            yield picture, crop, act, purpose

    return _measured(rng, shots(), number)


def london_sitting(number: int) -> Examples:
    """One real person, at rest and smiling. Their blendshape weights are not known."""
    sitter, rng = london_subjects()[number], np.random.default_rng((len(Cast), number))
    unknown = np.full(len(BLENDSHAPES), np.nan, np.float32)

    def shots() -> Iterator[Shot]:
        for emotion, purpose in ((Emotion.NEUTRAL, REST), (Emotion.JOY, EMOTION)):
            photo = sitter.photo(smiling=emotion is Emotion.JOY)
            crop = tracker().detect(photo)[0].crop
            scene = np.empty((_SIZE, _SIZE, 3), np.uint8)
            SquareCrop(crop.centre, crop.edge / 0.76).cut(photo, scene)
            shot = (
                scene,
                SquareCrop(_SIZE * (0.5 + 0.5j), 0.76 * _SIZE),
                Act(unknown, emotion, np.nan),
            )
            yield from [(*shot, purpose)] * 2

    return _measured(rng, shots(), -1 - number)


def _webcam(rng: np.random.Generator) -> Camera:
    """One that is near and sharp enough to show wrinkles, as the papers' cameras were."""
    return replace(
        Camera.random(rng), scale=1, blur=rng.uniform(0, 0.3), gain=rng.uniform(0.7, 1.2)
    )


def _measured(rng: np.random.Generator, shots: Iterable[Shot], number: int) -> Examples:
    """Track each shot and its mirror image, which counts as another person with another camera."""
    cameras = [_webcam(rng) for _ in range(2)]
    align, rows = ProcrustesAligner(parameters("mean_face")["shape"]), []
    for scene, crop, act, purpose in shots:
        emotion = list(Emotion).index(act.emotion) if act.emotion else UNKNOWN
        mouth = None if np.isnan(act.weights).any() else expressions.mouth_shape(act.weights)
        label = purpose, emotion, act.intensity, list(Mouth).index(mouth) if mouth else UNKNOWN
        for side, camera in enumerate(cameras):
            picture = camera.shoot(rng, scene)
            rough = tracker().measure(picture, crop)
            if seen := rough and tracker().measure(picture, rough.crop):
                aligned = align(seen.points)
                measured = (
                    aligned.shape,
                    aligned.rotation,
                    *skin_patch(picture, seen.points, aligned),
                )
                rows.append((2 * number + side, *label, act.weights, *measured))
            scene = cv2.flip(scene, 1)
            crop = SquareCrop(_SIZE - crop.centre.conjugate(), crop.edge.conjugate())
    names = "person purpose emotion intensity mouth weights shape turn grey points".split()  # noqa: SIM905
    return {
        name: np.array(column) for name, column in zip(names, zip(*rows, strict=True), strict=False)
    }


def rendered_sittings(cast: Cast, count: int) -> Examples:
    return gather(partial(rendered_sitting, cast), range(count), f"{cast.name.lower()} sittings")


def london_sittings(*, held_out: bool) -> Examples:
    numbers = [i for i, sitter in enumerate(london_subjects()) if sitter.held_out == held_out]
    return gather(london_sitting, numbers, "london sittings")
