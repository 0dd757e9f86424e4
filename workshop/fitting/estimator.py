"""Fitting the estimator: train it, then calibrate it and fit its identity check on validation
people.
"""

import numpy as np
import torch
from scipy.linalg import eigh
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from perception.estimator import CLASSES, COLUMNS
from perception.names import EXPRESSIVE, Emotion
from workshop.fitting.estimator_data import RESTS
from workshop.fitting.network import EstimatorNetwork, InputScaler
from workshop.fitting.tables import Examples, concatenate
from workshop.fitting.targets import SHAPES
from workshop.fitting.training import PersonDataset, PhotoDataset, train

_STEPS = 7000
_MIN_CORRELATION = 0.35
"""A blendshape that correlates less with the truth cannot be seen, and is always sent as 0."""
_FALSE_EMOTION_RATE = 0.037
"""The share of everyday photos that may be read as neither neutral nor joy."""
_UNUSUAL = torch.tensor([each in EXPRESSIVE and each != Emotion.JOY for each in CLASSES])


_EXPRESSION_IMAGES = slice(RESTS, None)
_LDA_DIRECTIONS = 48
_FALSE_REJECT_RATE = 0.08
"""The share of a person's own images, in any expression and light, taken for an impostor's."""


def fit_estimator(
    training: Examples, validation: Examples, fairface_rows: Examples
) -> dict[str, np.ndarray]:
    torch.manual_seed(0)
    both = [
        {name: each[name][::2] for name in ("shape", "appearance")}
        for each in (training, fairface_rows)
    ]
    scaler, network = InputScaler(concatenate(both)), EstimatorNetwork()
    people, photos = PersonDataset.of(training, scaler), PhotoDataset.of(fairface_rows, scaler)
    train(network, people, photos, _STEPS)
    held_out = PersonDataset.of(validation, scaler)
    identity = _fit_identity(network.requires_grad_(False), people, held_out, photos)
    return _calibrate(network, scaler, held_out, photos) | identity


def _fit_identity(
    network: EstimatorNetwork,
    training: PersonDataset,
    validation: PersonDataset,
    photos: PhotoDataset,
) -> dict[str, np.ndarray]:
    """Face verification by linear discriminant analysis (LDA) of the embeddings.

    Gives the LDA directions, and a logistic regression that fuses the network's impostor logit with
    the log of the squared distance along them.
    """
    embedding, neutral = training.embeddings(
        network, slice(training.real, None, 3), _EXPRESSION_IMAGES
    )
    within = np.cov((embedding - neutral).flatten(0, 1).numpy().T)
    between = np.cov(network.encode(photos.inputs[photos.bases[::2], None])[:, 0].numpy().T)
    directions = eigh(between, within)[1][:, -_LDA_DIRECTIONS:].T.astype(np.float32)

    def features(embedding: Tensor, neutral: Tensor) -> np.ndarray:
        logits = network(embedding, neutral, torch.ones_like(embedding[..., :1]))["flags"][..., 2]
        distances = ((embedding - neutral) @ torch.from_numpy(directions).T).square().sum(-1)
        return torch.stack([logits, distances.log1p()], -1).flatten(0, 1).numpy()

    embedding, neutral = validation.embeddings(network, slice(None), _EXPRESSION_IMAGES)
    # Neighbours are mirror images of each other, so an impostor is two places on.
    same, other = features(embedding, neutral), features(embedding, neutral.roll(2, 0))
    slopes = LogisticRegression().fit([*same, *other], [0] * len(same) + [1] * len(other)).coef_[0]
    offset = -np.quantile(same @ slopes, 1 - _FALSE_REJECT_RATE)
    return {"identity": np.ascontiguousarray(directions), "stranger": np.array([*slopes, offset])}


def _calibrate(
    network: EstimatorNetwork, scaler: InputScaler, people: PersonDataset, photos: PhotoDataset
) -> dict[str, np.ndarray]:
    """The network's arrays, with its priors set and unobservable blendshapes zeroed."""
    expressions = slice(2 * RESTS, None)
    images = people.images[:, expressions]
    embedding, neutral = people.embeddings(network, slice(None), expressions)
    outputs = network(embedding, neutral, torch.ones(*images.shape, 1))
    outputs = {name: output.flatten(0, 1) for name, output in outputs.items()}
    targets = {name: column[images.flatten()] for name, column in people.targets.items()}

    def adjust(name: str, factors: Tensor, offsets: Tensor | float = 0) -> None:
        network.last.weight[COLUMNS[name]] *= factors.reshape(-1, 1)
        network.last.bias[COLUMNS[name]] = network.last.bias[COLUMNS[name]] * factors + offsets

    mouths = targets["mouths"] * (targets["mouths"].sum(1, keepdim=True) == 1)
    adjust("mouth", *_temperature_scaling(outputs["mouth"], mouths))
    read = outputs["weights"].clamp(0, 1)
    truth = read.clamp(targets["low"][:, SHAPES], targets["high"][:, SHAPES])
    known = (targets["low"].isfinite() | targets["high"].isfinite())[:, SHAPES]
    pairs = (
        torch.stack([a[rows], b[rows]]) for a, b, rows in zip(read.T, truth.T, known.T, strict=True)
    )
    seen = [pair.numel() and pair.corrcoef()[0, 1] >= _MIN_CORRELATION for pair in pairs]
    adjust("weights", torch.tensor(list(map(float, seen))))
    return network.export(scaler) | {"newcomer": _unknown_face_prior(network, photos).numpy()}


def _temperature_scaling(logits: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The logits' factor and class offsets of maximum likelihood, with rare classes weighted up."""
    factor = torch.ones(1, requires_grad=True)
    offsets = torch.zeros(logits.shape[1], requires_grad=True)
    optimiser = torch.optim.LBFGS([factor, offsets], line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = -(truth / truth.sum(0).sqrt() * (factor * logits + offsets).log_softmax(1)).sum()
        loss.backward()
        return loss

    optimiser.step(closure)
    return factor.detach(), offsets.detach()


def _unknown_face_prior(network: EstimatorNetwork, photos: PhotoDataset) -> Tensor:
    """What to add to the logits of a face that has no neutral and is not at rest, to meet
    _FALSE_EMOTION_RATE.
    """
    embedding = network.encode(photos.inputs[photos.held_out, None])[:, 0]
    outputs = network(embedding, embedding, torch.zeros(len(embedding), 1))
    logits, unrest = outputs["emotion"], 1 - outputs["flags"][:, 1].sigmoid()
    joy, calm = logits[:, CLASSES.index(Emotion.JOY)], logits[:, len(EXPRESSIVE) :].logsumexp(1)
    margins = (logits[:, _UNUSUAL].amax(1) - joy.maximum(calm)) / unrest
    return -margins.quantile(1 - _FALSE_EMOTION_RATE) * _UNUSUAL
