"""Labelled video: a script of expressions, animated with blinks, glances and head motion."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from perception.names import Emotion
from perception.reading import Floats, Gaze, Picture
from workshop.faces.atlas import ramp
from workshop.faces.backdrops import random_backdrop
from workshop.faces.expressions import (
    NEUTRAL_FACE,
    LabelledExpression,
    random_expression,
    random_gaze,
    speech_weights,
    weight_vector,
    with_gaze,
)
from workshop.faces.imaging import CameraModel, random_lighting, render_portrait
from workshop.faces.renderer import FaceLighting, FaceRenderer, HeadView

_BLINK = weight_vector({"eyeBlink": 1})
_ONSET = 0.3
_SYLLABLE = 0.14


class ScriptStep(NamedTuple):
    """Hold `expression` for `seconds`. `angles` and `gaze`, if given, set the head and eyes."""

    expression: LabelledExpression
    seconds: float
    talking: bool = False
    angles: tuple[float, float, float] | None = None
    gaze: Gaze | None = None


class FrameTruth(NamedTuple):
    """A frame's ground truth. `emotion` is None while the face is changing."""

    seconds: float
    weights: Floats
    angles: tuple[float, float, float]
    emotion: Emotion | None = None


def animate(
    rng: np.random.Generator, steps: Sequence[ScriptStep], rate: float, idle_scale: float = 1.0
) -> list[FrameTruth]:
    """A script's frames, at `rate` a second. `idle_scale` scales the idle head and eye motion."""
    starts = np.cumsum([0, *(step.seconds for step in steps)])
    times = np.arange(round(starts[-1] * rate)) / rate
    # Steps are cross-faded, so that a frame's blend weights add up to 1.
    begun = np.array([np.ones(len(times)), *(ramp(times, s, s + _ONSET) for s in starts[1:-1])])
    blend = (begun - np.vstack([begun[1:], np.zeros(len(times))])).T

    def wander(interval: float, values: np.ndarray) -> np.ndarray:
        return PchipInterpolator(np.arange(len(values)) * interval, values)(times)

    knots = int(starts[-1]) + 2
    sway = wander(1.3, rng.normal(0, idle_scale, (knots, 3)) * (5, 3, 2))
    glances = rng.normal(0, idle_scale, (knots, 2))[times.astype(int)] * (6, 4)
    visemes = [speech_weights(rng) for _ in range(int(knots / _SYLLABLE))]
    speech = wander(_SYLLABLE, np.array(visemes))
    blink_times = np.cumsum(rng.uniform(2, 5, knots))
    blinks = ramp(np.abs(times[:, None] - blink_times).min(axis=1), 0.13, 0.03)

    weights = blend @ [step.expression.weights for step in steps]
    weights += (blend @ [step.talking for step in steps])[:, None] * speech
    weights = np.maximum(weights, blinks[:, None] * _BLINK)
    angles = sway + blend @ [step.angles or (0, 0, 0) for step in steps]
    gazes = glances * (blend @ [step.gaze is None for step in steps])[:, None]
    gazes += blend @ [step.gaze or (0, 0) for step in steps]
    return [
        FrameTruth(
            float(times[i]),
            with_gaze(weights[i], Gaze(*gazes[i])),
            tuple(angles[i]),
            steps[blend[i].argmax()].expression.emotion if blend[i].max() > 0.99 else None,
        )
        for i in range(len(times))
    ]


def random_script(rng: np.random.Generator, count: int) -> list[ScriptStep]:
    """A second at rest, then random expressions; one in three has the head turned, up to 45°."""
    steps = [ScriptStep(NEUTRAL_FACE, 1.0)]
    for _ in range(count):
        turned = rng.uniform(-1, 1, 3) * (40, 20, 12) * (rng.random() < 1 / 3)
        expression, gaze = random_expression(rng), random_gaze(rng)
        steps.append(ScriptStep(expression, rng.uniform(0.5, 0.8), angles=tuple(turned), gaze=gaze))
        if rng.random() < 0.2:
            steps.append(ScriptStep(NEUTRAL_FACE, 0.6, talking=rng.random() < 0.5))
    return steps


class CaptureSetup(NamedTuple):
    """What is constant through a sequence. `distance` and `span` are as in `HeadView`, in cm."""

    lighting: FaceLighting
    backdrop: Picture
    camera: CameraModel
    distance: float = 60.0
    span: float = 40.0

    @classmethod
    def webcam(cls, rng: np.random.Generator, size: tuple[int, int]) -> CaptureSetup:
        """Someone at a desk, in any light, before an ordinary camera."""
        camera = CameraModel(blur=rng.uniform(0.3, 0.8), noise=rng.uniform(1, 4), quality=80)
        lighting, backdrop = (random_lighting(rng), random_backdrop(rng, size))
        return cls(lighting, backdrop, camera, rng.uniform(45, 90))

    def view(self, truth: FrameTruth) -> HeadView:
        return HeadView((0, 0, -self.distance), truth.angles, self.span)


def render_sequence(
    rng: np.random.Generator,
    renderer: FaceRenderer,
    timeline: Sequence[FrameTruth],
    setup: CaptureSetup,
) -> Iterator[Picture]:
    """The renderer's person, frame by frame."""
    for truth in timeline:
        view = setup.view(truth)
        scene = render_portrait(renderer, truth.weights, view, setup.lighting, setup.backdrop)
        yield setup.camera.capture(rng, scene)
