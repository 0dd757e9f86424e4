from types import SimpleNamespace

import numpy as np
import pytest

from perception.classifiers.base import EMOTIONS, SPEECH
from perception.classifiers.bayes import CauchyBayes, GaussianBayes, TreeAugmentedBayes
from perception.resources import parameters
from workshop.faces.expressions import weight_vector

METHODS = [GaussianBayes, CauchyBayes, TreeAugmentedBayes]


def frame(units, jaw=0.0):
    estimate = SimpleNamespace(weights=weight_vector({"jawOpen": jaw}))
    return SimpleNamespace(motion_units=units, personal=True, estimate=estimate)


def usual(method, name):
    return parameters(method.file)["centres"][1][
        SPEECH if name == "speech" else EMOTIONS.index(name)
    ]


@pytest.mark.parametrize("method", METHODS)
def test_a_doubtful_mouth_is_fear_when_held_and_speech_when_restless(method):
    units = usual(method, "speech") + 0.85 * (usual(method, "fear") - usual(method, "speech"))
    held, restless = method(), method()
    for jaw in np.tile([0, 0, 0.3, 0.3], 15):
        told = held(frame(units), 1 / 30)[0], restless(frame(units, jaw), 1 / 30)[0]
    assert told == ("fear", "neutral")


@pytest.mark.parametrize("method", METHODS)
def test_probabilities_are_the_mean_of_the_last_three_frames(method):
    classify = method()
    for _ in range(5):
        classify(frame(usual(method, "surprise")), 1 / 30)
    joy = [classify(frame(usual(method, "joy")), 1 / 30)[1]["joy"] for _ in range(4)]
    assert joy == pytest.approx([1 / 3, 2 / 3, 1, 1], abs=0.02)
