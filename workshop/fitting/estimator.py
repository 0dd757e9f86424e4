"""Fitting the estimator: train it, then calibrate it on people whom it has not seen."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from perception.features.estimator import COLUMNS
from perception.names import BLENDSHAPES
from workshop.fitting.examples import RESTS, Examples
from workshop.fitting.network import Network, Scaling
from workshop.fitting.training import Lessons, lessons_from, train

_EPOCHS = 30
_LEAST_CORRELATION = 0.35
"""A shape that follows the truth less well than this cannot be seen, and is always sent as 0."""


def fit_estimator(fitting: Examples, choosing: Examples) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    scaling, network = Scaling(fitting), Network()
    train(network, lessons_from(fitting, scaling), _EPOCHS)
    with torch.no_grad():
        calibrate(network, lessons_from(choosing, scaling))
    return network.export(scaling)


def calibrate(network: Network, lessons: Lessons) -> None:
    """Make the probabilities honest, and silence the shapes that would only be noise."""
    pictures = lessons.pictures[:, RESTS:]
    code = network.encode(lessons.inputs[pictures])
    neutral = network.encode(lessons.inputs[lessons.rests]).mean(1, keepdim=True).expand_as(code)
    outputs = network(code, neutral, torch.ones(*pictures.shape, 1))

    def scale(name: str, factors: Tensor | float) -> None:
        network.last.weight[COLUMNS[name]] *= torch.as_tensor(factors).reshape(-1, 1)
        network.last.bias[COLUMNS[name]] *= factors

    for name in ("emotion", "mouth"):
        scale(name, _sharpness(outputs[name], lessons.targets[name][pictures]))

    read, truth = outputs["weights"].clamp(0, 1), lessons.targets["weights"][pictures]
    seen = torch.zeros(len(BLENDSHAPES))
    for shape in range(len(BLENDSHAPES)):
        known = ~truth[..., shape].isnan()
        if known.any():
            pair = torch.stack([read[..., shape][known], truth[..., shape][known]])
            seen[shape] = pair.corrcoef()[0, 1] >= _LEAST_CORRELATION
    scale("weights", seen)


def _sharpness(logits: Tensor, truth: Tensor) -> float:
    """The factor on the logits that makes the truth likeliest (Guo et al. 2017)."""

    def surprise(factor: float) -> float:
        return -float((truth * (factor * logits).log_softmax(-1)).nansum())

    return float(minimize_scalar(surprise, bounds=(0.3, 3)).x)
