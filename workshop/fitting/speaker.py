"""Fitting the two logistic regressions of active speaker detection, on simulated people who talk,
listen, fidget and pull faces, while their own voice or another is heard.
"""

from collections.abc import Iterator

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d, maximum_filter1d
from sklearn.linear_model import LogisticRegression

from perception.features.motion import FACE_TIME_CONSTANT, AdaptiveSmoother
from perception.names import BLENDSHAPES, VISEMES, VOWELS
from perception.reading import Voice
from perception.speaker import SpeakerFeatures
from perception.visemes import VISEME_SHAPES
from workshop.faces.expressions import random_expression, speech_weights
from workshop.faces.people import Split

_SCENES, _SECONDS, _RATE = 300, 20, 100
_SHAPES = np.array([[VISEME_SHAPES[each].get(name, 0) for name in BLENDSHAPES] for each in VISEMES])
_TIMES = np.arange(_SECONDS * _RATE) / _RATE


def fit_speaker() -> dict[str, np.ndarray]:
    rng = np.random.default_rng(Split.TRAIN)
    rows = [row for _ in range(_SCENES) for row in _scene(rng)]
    motion, synchrony, talking, own = map(np.array, zip(*rows, strict=True))
    return {
        "talking": _regression(motion, talking),
        "own": _regression(synchrony[talking], own[talking]),
    }


def _regression(features: np.ndarray, truth: np.ndarray) -> np.ndarray:
    model = LogisticRegression(alpha=1e-3).fit(features, truth)
    return np.append(model.coef_, model.intercept_)


def _phrases(rng: np.random.Generator, pause: float) -> np.ndarray:
    """The viseme that is said at each of `_TIMES`, or -1. Pauses last about `pause` seconds."""
    said: list[int] = []
    pace = rng.uniform(0.06, 0.13) * _RATE
    while len(said) < len(_TIMES):
        said += [-1] * round(rng.uniform(0.1, 2) * pause * _RATE)
        for _ in range(rng.integers(2, 16)):
            for _ in range(rng.integers(1, 3)):
                length = 0.7 * pace * rng.lognormal(0, 0.3)
                said += [int(rng.integers(len(VOWELS), len(VISEMES)))] * round(length)
            said += [int(rng.integers(len(VOWELS)))] * round(1.3 * pace * rng.lognormal(0, 0.5))
    return np.array(said[: len(_TIMES)])


def _one_hot(said: np.ndarray) -> np.ndarray:
    return np.equal.outer(said, range(len(VISEMES))).astype(float)


def _heard(rng: np.random.Generator, said: np.ndarray) -> np.ndarray:
    """What a listener makes of it: some sounds are misheard, and all come early or late."""
    sound = np.cumsum(np.diff(said, prepend=-1) != 0)
    wrong = (rng.random(len(said)) < rng.uniform(0.1, 0.7))[sound] & (said >= 0)
    heard = np.where(wrong, rng.integers(len(VISEMES), size=len(said))[sound], said)
    lag = round((0.04 + 0.05 * rng.standard_t(3)) * _RATE)
    return np.roll(gaussian_filter1d(_one_hot(heard), 0.015 * _RATE, axis=0), lag, axis=0)


def _articulated(rng: np.random.Generator, said: np.ndarray) -> np.ndarray:
    """Coarticulation blurs the sounds, stress varies them, and part of it is the person's own."""
    knots = np.arange(0, _SECONDS + 1, rng.uniform(0.1, 0.2))
    stress = PchipInterpolator(knots, rng.lognormal(0, 0.35, len(knots)))(_TIMES)
    habits = PchipInterpolator(knots, [speech_weights(rng) for _ in knots])(_TIMES)
    share = rng.uniform(0.2, 0.8)
    mouth = (1 - share) * stress[:, None] * (_one_hot(said) @ _SHAPES)
    # The lips part for a breath before a phrase, and linger after it.
    moving = maximum_filter1d(said >= 0, round(rng.uniform(0.05, 1) * _RATE))
    mouth += share * habits * moving[:, None]
    return rng.uniform(0.3, 2) * gaussian_filter1d(mouth, rng.uniform(0.02, 0.05) * _RATE, axis=0)


def _expressions(rng: np.random.Generator) -> np.ndarray:
    """Held expressions and small fidgets, with rests between."""
    poses, times, liveliness = [np.zeros(len(BLENDSHAPES))], [0.0], rng.uniform(0, 1)
    while times[-1] < _SECONDS:
        face = random_expression(rng).weights * rng.uniform(0.1, 1) * (rng.random() < liveliness)
        poses += [face, face * rng.uniform(0.7, 1.1)]
        times += (times[-1] + np.cumsum(rng.uniform((0.15, 0.3), (0.7, 2)))).tolist()
    return np.asarray(PchipInterpolator(times, poses)(_TIMES))


def _scene(rng: np.random.Generator) -> Iterator[tuple[object, ...]]:
    """For each frame with a voice: the features, whether the face talks, and if it is heard."""
    mine, other = _phrases(rng, rng.uniform(0.3, 2.5)), _phrases(rng, rng.uniform(0.3, 1))
    kind = rng.choice(["alone", "conversation", "listening", "unheard"], p=(0.35, 0.2, 0.39, 0.06))
    if kind == "listening":
        mine[:] = -1
    own = (mine >= 0) & (kind != "unheard")
    voices = _heard(rng, mine if kind == "alone" else np.where(own, mine, other))
    talking = mine >= 0
    # People pull fewer faces while they talk.
    calm = gaussian_filter1d(1 - rng.uniform(0.5, 1) * talking, 0.2 * _RATE)
    weights = _articulated(rng, mine) + calm[:, None] * _expressions(rng)
    weights += rng.normal(0, rng.uniform(0.002, 0.02), weights.shape)

    features, smooth = SpeakerFeatures(), AdaptiveSmoother(FACE_TIME_CONSTANT)
    step = 1 / rng.choice([10, 15, 25, 30, 30, 60])
    for row in (np.arange(0, _TIMES[-1], step) * _RATE).astype(int):
        seen = smooth(weights[row].clip(0, 1), step, 0.05)
        voice = Voice(0.5, dict(zip(VISEMES, voices[row].tolist(), strict=True)))
        measured = features(dict(zip(BLENDSHAPES, seen.tolist(), strict=True)), voice, step)
        if voice.activity > 0.5:
            yield *measured, talking[row], own[row]
