"""Labelled sequences: a script of acts, played over time with blinks, glances and head turns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator

from perception.names import Emotion
from perception.reading import Floats, Gaze, Picture
from workshop.faces import expressions, photography
from workshop.faces.chart import ramp
from workshop.faces.expressions import Act
from workshop.faces.photography import Camera
from workshop.faces.studio import Lighting, Studio, View

REST = Act(expressions.weight_vector({}), Emotion.NEUTRAL, 0)
_BLINK = expressions.weight_vector({"eyeBlink": 1})
_ONSET = 0.3
_SYLLABLE = 0.14


class Cue(NamedTuple):
    """Do `act` for `seconds`. `angles` and `gaze`, if given, replace the idle ones meanwhile."""

    act: Act
    seconds: float
    talking: bool = False
    angles: tuple[float, float, float] | None = None
    gaze: Gaze | None = None


class Moment(NamedTuple):
    """The truth about one frame. `emotion` is None while the face is changing."""

    seconds: float
    weights: Floats
    angles: tuple[float, float, float]
    emotion: Emotion | None = None


def perform(
    rng: np.random.Generator, cues: Sequence[Cue], rate: float, restless: float = 1.0
) -> list[Moment]:
    """A script's frames. `restless` scales the idle movement of the head and eyes."""
    starts = np.cumsum([0, *(cue.seconds for cue in cues)])
    times = np.arange(round(starts[-1] * rate)) / rate
    # Each cue fades in as the last fades out, so that the shares of a frame add up to 1.
    begun = np.array([np.ones(len(times)), *(ramp(times, s, s + _ONSET) for s in starts[1:-1])])
    shares = (begun - np.vstack([begun[1:], np.zeros(len(times))])).T

    def wander(step: float, values: np.ndarray) -> np.ndarray:
        return PchipInterpolator(np.arange(len(values)) * step, values)(times)

    knots = int(starts[-1]) + 2
    sway = wander(1.3, rng.normal(0, restless, (knots, 3)) * (5, 3, 2))
    glances = rng.normal(0, restless, (knots, 2))[times.astype(int)] * (6, 4)
    sounds = [expressions.speech(rng) for _ in range(int(knots / _SYLLABLE))]
    speech = wander(_SYLLABLE, np.array(sounds))
    blink_times = np.cumsum(rng.uniform(2, 5, knots))
    blinks = ramp(np.abs(times[:, None] - blink_times).min(axis=1), 0.13, 0.03)

    weights = shares @ [cue.act.weights for cue in cues]
    weights += (shares @ [cue.talking for cue in cues])[:, None] * speech
    weights = np.maximum(weights, blinks[:, None] * _BLINK)
    angles = sway + shares @ [cue.angles or (0, 0, 0) for cue in cues]
    gazes = glances * (shares @ [cue.gaze is None for cue in cues])[:, None]
    gazes += shares @ [cue.gaze or (0, 0) for cue in cues]
    return [
        Moment(
            float(times[i]),
            expressions.looking(weights[i], Gaze(*gazes[i])),
            tuple(angles[i]),
            cues[shares[i].argmax()].act.emotion if shares[i].max() > 0.99 else None,
        )
        for i in range(len(times))
    ]


def random_script(rng: np.random.Generator, acts: int) -> list[Cue]:
    """A second at rest, then acts of every kind; one in three has the head turned, up to 45°."""
    cues = [Cue(REST, 1.0)]
    for _ in range(acts):
        turned = rng.uniform(-1, 1, 3) * (40, 20, 12) * (rng.random() < 1 / 3)
        act, gaze = expressions.random_act(rng), expressions.random_gaze(rng)
        cues.append(Cue(act, rng.uniform(0.5, 0.8), angles=tuple(turned), gaze=gaze))
        if rng.random() < 0.2:
            cues.append(Cue(REST, 0.6, talking=rng.random() < 0.5))
    return cues


class Setting(NamedTuple):
    """What stays the same through a sequence. `span` is the picture's height at the face, in cm."""

    lighting: Lighting
    backdrop: Picture
    camera: Camera
    distance: float = 60.0
    span: float = 40.0

    @classmethod
    def webcam(cls, rng: np.random.Generator, size: tuple[int, int]) -> Setting:
        """Someone at a desk, in any light, before an ordinary camera."""
        camera = Camera(blur=rng.uniform(0.3, 0.8), noise=rng.uniform(1, 4), quality=80)
        lighting, backdrop = (
            photography.random_lighting(rng),
            photography.random_backdrop(rng, size),
        )
        return cls(lighting, backdrop, camera, rng.uniform(45, 90))

    def view(self, moment: Moment) -> View:
        return View((0, 0, -self.distance), moment.angles, self.span)


def film(
    rng: np.random.Generator, studio: Studio, moments: Sequence[Moment], setting: Setting
) -> Iterator[Picture]:
    """The seated person's performance, frame by frame."""
    for moment in moments:
        view = setting.view(moment)
        scene = photography.portrait(
            studio, moment.weights, view, setting.lighting, setting.backdrop
        )
        yield setting.camera.shoot(rng, scene)
