"""Training examples for the papers' classifiers: each person rests, talks and poses every class,
and each feature is a change from neutral.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from perception.classifiers.base import SPEECH
from perception.crop import SquareCrop
from perception.features import wrinkles
from perception.features.geometric import (
    distances,
    frontalize,
    mouth_features,
    mouth_form,
    rotation_terms,
    unit_positions,
)
from perception.features.wrinkles import SkinPatch, skin_patch
from perception.names import BLENDSHAPES, Emotion, Mouth
from perception.reading import Gaze, Picture
from workshop.faces.backdrops import random_backdrop
from workshop.faces.expressions import (
    NEUTRAL_FACE,
    LabelledExpression,
    expression_with_mouth,
    mouth_shape,
    posed_emotion,
    speech_weights,
    weight_vector,
    with_gaze,
)
from workshop.faces.imaging import CameraModel, face_crop, random_lighting, render_portrait
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import HeadView, open_renderer
from workshop.fitting.tables import UNKNOWN, Examples, class_index, from_rows, measure_all
from workshop.london import london_subjects, training_numbers
from workshop.tracking import aligner, tracker

REST, TALK, EMOTION, MOUTH = range(4)
"""What an image was taken for: the values of the column `purpose`."""

_SIZE = 320
_SPAN = 34
_COLUMNS = "person purpose emotion intensity mouth weights shape turn grey points".split()  # noqa: SIM905
_RESTS, _TALKS, _TAKES = 3, 3, 2


_MAX_GAIN = 1.3
"""People who pose an expression go further than the rigs do at full strength."""
_GEOMETRY: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "distances": distances,
    "mouth_form": mouth_form,
    "motion_units": unit_positions,
    "mouth_features": mouth_features,
}

_Sample = tuple[Picture, SquareCrop, LabelledExpression, int]


def rendered_examples(split: Split, count: int) -> Examples:
    return measure_all(
        partial(_rendered_person, split), range(count), f"{split.name.lower()}  for the papers"
    )


def london_examples() -> Examples:
    return measure_all(_london_subject, training_numbers(), "london  for the papers")


def _expressions(rng: np.random.Generator) -> Iterator[tuple[LabelledExpression, int]]:
    for _ in range(_RESTS):
        yield NEUTRAL_FACE, REST
    for _ in range(_TALKS):
        stress = weight_vector({"browInnerUp": 1, "browOuterUp": 1}) * max(rng.normal(0, 0.15), 0)
        yield LabelledExpression(speech_weights(rng) + stress, Emotion.NEUTRAL, 0), TALK
    for emotion in [each for each in Emotion if each is not Emotion.NEUTRAL] * _TAKES:
        intensity = min(rng.uniform(0.5, 1.15), 1)
        yield (posed_emotion(rng, emotion, intensity), EMOTION)
    for shape in Mouth:
        yield expression_with_mouth(rng, shape), MOUTH


def _rendered_person(split: Split, number: int) -> Examples:
    """One synthetic person, in one light, more or less facing the camera."""
    person, rng = sample_person(split, number)
    renderer = open_renderer((_SIZE, _SIZE))
    renderer.set_person(person)
    light, backdrop = (random_lighting(rng), random_backdrop(rng, renderer.size))
    usual, distance = rng.normal(0, (5, 6, 2)), 45 + rng.exponential(50)

    def samples() -> Iterator[_Sample]:
        for expression, purpose in _expressions(rng):
            spread = (16, 10, 8) if rng.random() < 0.15 else (3, 3, 3)
            angles = (usual + rng.normal(0, spread)).clip(-35, 35)
            view = HeadView((0, 0, -distance), tuple(angles), _SPAN)
            weights = with_gaze(expression.weights, Gaze(*rng.normal(0, (7, 4))))
            image = render_portrait(renderer, weights, view, light, backdrop)
            crop = face_crop(renderer, view, 0.76 * _SIZE)
            yield image, crop, expression, purpose

    return _track(rng, samples(), number)


def _london_subject(number: int) -> Examples:
    """One real person, at rest and smiling. Their blendshape weights are not known."""
    subject, rng = london_subjects()[number], np.random.default_rng((len(Split), number))
    unknown = np.full(len(BLENDSHAPES), np.nan, np.float32)

    def samples() -> Iterator[_Sample]:
        for emotion, purpose in ((Emotion.NEUTRAL, REST), (Emotion.JOY, EMOTION)):
            photo = subject.photo(smiling=emotion is Emotion.JOY)
            crop = tracker().detect(photo)[0].crop
            scene = np.empty((_SIZE, _SIZE, 3), np.uint8)
            SquareCrop(crop.centre, crop.edge / 0.76).cut(photo, scene)
            sample = (
                scene,
                SquareCrop(_SIZE * (0.5 + 0.5j), 0.76 * _SIZE),
                LabelledExpression(unknown, emotion, np.nan),
            )
            yield from [(*sample, purpose)] * 2

    return _track(rng, samples(), -1 - number)


def _webcam(rng: np.random.Generator) -> CameraModel:
    """One that is near and sharp enough to show wrinkles, as the papers' cameras were."""
    return replace(
        CameraModel.random(rng), scale=1, blur=rng.uniform(0, 0.3), gain=rng.uniform(0.7, 1.2)
    )


def _track(rng: np.random.Generator, samples: Iterable[_Sample], number: int) -> Examples:
    """Track each sample and its mirror image, which counts as another person and camera."""
    cameras = [_webcam(rng) for _ in range(2)]
    align, rows = aligner(), []
    for scene, crop, expression, purpose in samples:
        emotion = class_index(expression.emotion)
        mouth = None if np.isnan(expression.weights).any() else mouth_shape(expression.weights)
        label = (purpose, emotion, expression.intensity, class_index(mouth))
        for side, camera in enumerate(cameras):
            image = camera.capture(rng, scene)
            rough = tracker().measure(image, crop)
            if detection := rough and tracker().measure(image, rough.crop):
                aligned = align(detection.points)
                measured = (
                    aligned.shape,
                    aligned.rotation,
                    *skin_patch(image, detection.points, aligned),
                )
                rows.append((2 * number + side, *label, expression.weights, *measured))
            scene = cv2.flip(scene, 1)
            crop = SquareCrop(_SIZE - crop.centre.conjugate(), crop.edge.conjugate())
    return from_rows(_COLUMNS, rows)


def _resting_rows(rng: np.random.Generator, examples: Examples) -> np.ndarray:
    """For each image, another of the same person at rest, or itself if there is none."""
    person, resting = examples["person"], np.flatnonzero(examples["purpose"] == REST)
    others = (
        resting[(person[resting] == who) & (resting != row)] for row, who in enumerate(person)
    )
    return np.array([rng.choice(rows) if len(rows) else row for row, rows in enumerate(others)])


def fit_drift(rng: np.random.Generator, examples: Examples) -> np.ndarray:
    """How each landmark seems to move as the head turns: least squares on the rotation, with the
    blendshape weights as covariates.
    """
    rests, shapes = _resting_rows(rng, examples), examples["shape"][..., :2]
    terms = np.array([rotation_terms(rotation) for rotation in examples["rotation"]])
    regressors = np.column_stack([terms - terms[rests], examples["weights"]])
    moves = (shapes - shapes[rests]).reshape(len(shapes), -1)
    slopes = np.linalg.lstsq(regressors, moves, rcond=1e-4)[0][: terms.shape[1]]
    return slopes.T.reshape(*shapes.shape[1:], -1).astype(np.float32)


def add_features(examples: Examples, drift: np.ndarray) -> Examples:
    """The examples, with their frontalised landmarks and wrinkle features."""
    skins = list(map(SkinPatch, examples["grey"], examples["points"], strict=True))
    shares, angles = zip(*map(wrinkles.edges, skins), strict=True)
    shapes = map(
        frontalize, examples["shape"], examples["rotation"], [drift] * len(skins), strict=True
    )
    return examples | {
        "frontal": np.array(list(shapes)),
        "energy": np.array([wrinkles.nasal_energy(skin) for skin in skins]),
        "edges": np.array(shares),
        "angle": np.array(angles),
    }


def population_neutral(real: Examples, drift: np.ndarray) -> dict[str, np.ndarray]:
    """The mean neutral face, which stands in where a person's own is not known."""
    resting = real["purpose"] == REST
    means = {name: real[name][resting].mean(axis=0) for name in ("frontal", "energy", "edges")}
    return {"shape": means.pop("frontal"), "drift": drift, **means}


def feature_changes(
    rng: np.random.Generator, examples: Examples, real: Examples, *, personal: bool
) -> Examples:
    """Each image's features less its person's neutral, or else less the population's.

    Each emotion is amplified by a random gain up to _MAX_GAIN. All are transferred to a real
    person's neutral face, so that proportions and the population's variance are true to life.
    """
    rests, purpose = _resting_rows(rng, examples), examples["purpose"]
    real_rests = np.flatnonzero(real["purpose"] == REST)
    bases = rng.choice(real_rests, len(rests))
    rendered = (examples["person"] >= 0)[:, None, None]
    posed = rendered & (purpose == EMOTION)[:, None, None]
    resting = np.where(rendered, real["frontal"][bases], examples["frontal"][rests])
    gains = np.where(posed, rng.uniform(1, _MAX_GAIN, rendered.shape), 1)
    shapes = resting + gains * (examples["frontal"] - examples["frontal"][rests])
    shapes = shapes.astype(np.float32)

    def rest_of(name: str) -> np.ndarray:
        return examples[name][rests] if personal else real[name][real_rests].mean(0, keepdims=True)

    before = resting if personal else rest_of("frontal")
    columns = {
        name: np.array([measure(s) for s in shapes]) - np.array([measure(s) for s in before])
        for name, measure in _GEOMETRY.items()
    }
    classes = np.select([purpose == TALK, purpose == MOUTH], [SPEECH, UNKNOWN], examples["emotion"])
    return columns | {
        "nasal_wrinkles": examples["energy"] - rest_of("energy"),
        "ratios": wrinkles.WrinkleEdges(examples["edges"], np.nan).against(rest_of("edges")).ratios,
        "class": classes,
        **{name: examples[name] for name in ("person", "purpose", "mouth", "angle")},
    }
