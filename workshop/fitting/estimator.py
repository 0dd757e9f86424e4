"""Fitting the estimator: train it, then calibrate it on people whom it has not seen."""

import numpy as np
import torch
from torch import Tensor

from perception.estimator import CLASSES, COLUMNS
from perception.names import EXPRESSIVE, Emotion
from workshop.fitting.examples import RESTS, Examples, joined
from workshop.fitting.identity import fit_identity
from workshop.fitting.network import Network, Scaling
from workshop.fitting.targets import SHAPES
from workshop.fitting.training import People, Photos, train

_STEPS = 7000
_LEAST_CORRELATION = 0.35
"""A shape that follows the truth less well than this cannot be seen, and is always sent as 0."""
_EVERYDAY_ALARMS = 0.037
"""The share of everyday photos that may be read as neither neutral nor joy."""
_UNUSUAL = torch.tensor([each in EXPRESSIVE and each != Emotion.JOY for each in CLASSES])


def fit_estimator(
    fitting: Examples, choosing: Examples, everyday: Examples
) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    both = [
        {name: each[name][::2] for name in ("shape", "appearance")} for each in (fitting, everyday)
    ]
    scaling, network = Scaling(joined(both)), Network()
    people, photos = People.of(fitting, scaling), Photos.of(everyday, scaling)
    train(network, people, photos, _STEPS)
    unseen = People.of(choosing, scaling)
    identity = fit_identity(network.requires_grad_(False), people, unseen, photos)
    return calibrated(network, scaling, unseen, photos) | identity


def calibrated(
    network: Network, scaling: Scaling, people: People, photos: Photos
) -> dict[str, np.ndarray]:
    """The network's arrays, with its priors set and no shape that would only be noise."""
    acts = slice(2 * RESTS, None)
    pictures = people.pictures[:, acts]
    code, neutral = people.codes(network, slice(None), acts)
    outputs = network(code, neutral, torch.ones(*pictures.shape, 1))
    outputs = {name: output.flatten(0, 1) for name, output in outputs.items()}
    targets = {name: column[pictures.flatten()] for name, column in people.targets.items()}

    def adjust(name: str, factors: Tensor, offsets: Tensor | float = 0) -> None:
        network.last.weight[COLUMNS[name]] *= factors.reshape(-1, 1)
        network.last.bias[COLUMNS[name]] = network.last.bias[COLUMNS[name]] * factors + offsets

    mouths = targets["mouths"] * (targets["mouths"].sum(1, keepdim=True) == 1)
    adjust("mouth", *_recalibration(outputs["mouth"], mouths))
    read = outputs["weights"].clamp(0, 1)
    truth = read.clamp(targets["low"][:, SHAPES], targets["high"][:, SHAPES])
    known = (targets["low"].isfinite() | targets["high"].isfinite())[:, SHAPES]
    pairs = (
        torch.stack([a[rows], b[rows]]) for a, b, rows in zip(read.T, truth.T, known.T, strict=True)
    )
    seen = [pair.numel() and pair.corrcoef()[0, 1] >= _LEAST_CORRELATION for pair in pairs]
    adjust("weights", torch.tensor(list(map(float, seen))))
    return network.export(scaling) | {"newcomer": _newcomers_prior(network, photos).numpy()}


def _recalibration(logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The factor and offsets that make the truth likeliest, with rare classes counting more."""
    factor = torch.ones(1, requires_grad=True)
    offsets = torch.zeros(logits.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([factor, offsets], line_search_fn="strong_wolfe")

    def surprise() -> Tensor:
        optimiser.zero_grad()
        loss = -(truth / truth.sum(0).sqrt() * (factor * logits + offsets).log_softmax(1)).sum()
        loss.backward()
        return loss

    optimiser.step(surprise)
    return factor.detach(), offsets.detach()


def _newcomers_prior(network: Network, photos: Photos) -> Tensor:
    """What to add to the logits of an unknown face that is not at rest: see _EVERYDAY_ALARMS."""
    code = network.encode(photos.inputs[photos.held_out, None])[:, 0]
    outputs = network(code, code, torch.zeros(len(code), 1))
    logits, unrest = outputs["emotion"], 1 - outputs["flags"][:, 1].sigmoid()
    joy, calm = logits[:, CLASSES.index(Emotion.JOY)], logits[:, len(EXPRESSIVE) :].logsumexp(1)
    margins = (logits[:, _UNUSUAL].amax(1) - joy.maximum(calm)) / unrest
    return -margins.quantile(1 - _EVERYDAY_ALARMS) * _UNUSUAL
