"""Fitting LAFTER's five mouth-shape HMMs (Oliver et al. 1997, section 6) by Baum-Welch.

Rendering thousands of sequences would take an hour. Each is made instead from one measured image:
its features are eased in, held and eased out, with the jitter that the tracker shows at rest.
"""

import numpy as np
from hmmlearn.hmm import GaussianHMM
from scipy.linalg import block_diag

from perception.classifiers.hmm import STATES
from perception.names import Mouth
from workshop.fitting.papers_data import REST
from workshop.fitting.tables import Examples

_SEQUENCES = 400
_ITERATIONS = 4
_ONSET_STRENGTH = 0.75
"""A shape begins and ends at this share of its strength. Less than that belongs to no shape."""
_JITTER = 0.3
"""Frames differ by this share of what two resting photos do, whose poses differ too."""


def fit_hmm(rng: np.random.Generator, examples: Examples) -> dict[str, np.ndarray]:
    features = examples["mouth_features"].astype(float)
    jitter = _JITTER * features[examples["purpose"] == REST]
    models, exits = [], []
    for index, (shape, states) in enumerate(STATES.items()):
        held = rng.permutation(features[examples["mouth"] == index])[: 3 * _SEQUENCES]
        if shape is Mouth.NEUTRAL:
            sequences = _neutral_sequences(rng, held, states)
        else:
            sequences = [_shape_sequence(rng, each) for each in held[:_SEQUENCES]]
        sequences = [each + rng.choice(jitter, len(each)) for each in sequences]
        models.append(fit_left_to_right(sequences, states))
        last = models[-1].predict_proba(np.concatenate(sequences), list(map(len, sequences)))[:, -1]
        exits.append(min(len(sequences) / last.sum(), 0.5))
    factors = np.linalg.cholesky(np.concatenate([model.covars_ for model in models]))
    with np.errstate(divide="ignore"):
        log_transitions = np.log(join_transitions([model.transmat_ for model in models], exits))
    return {
        "means": np.concatenate([model.means_ for model in models]),
        "whitening": np.linalg.inv(factors),
        "log_transitions": log_transitions,
    }


def _shape_sequence(rng: np.random.Generator, held: np.ndarray) -> np.ndarray:
    onset = np.linspace(_ONSET_STRENGTH, 1, rng.integers(2, 5), endpoint=False)
    return np.r_[onset, np.ones(rng.integers(4, 12)), onset[::-1]][:, None] * held


def _neutral_sequences(rng: np.random.Generator, held: np.ndarray, states: int) -> list[np.ndarray]:
    """A neutral mouth rests, talks and pulls faces. Each sequence goes from the stillest third of
    those to the liveliest, which gives each state one kind to describe."""
    ranked = held[np.argsort(np.linalg.norm(held, axis=1))][: len(held) // states * states]
    kinds = rng.permuted(np.arange(len(ranked)).reshape(states, -1), axis=1)
    return [np.repeat(ranked[picks], rng.integers(2, 7, states), axis=0) for picks in kinds.T]


def fit_left_to_right(sequences: list[np.ndarray], states: int) -> GaussianHMM:
    """A left-to-right Gaussian HMM, initialised by uniform segmentation of each sequence."""
    model = GaussianHMM(states, "full", n_iter=_ITERATIONS, params="tmc", init_params="")
    parts = zip(*(np.array_split(each, states) for each in sequences), strict=True)
    frames = [np.concatenate(part) for part in parts]
    steps = 2 * np.eye(states) + np.eye(states, k=1)
    model.startprob_, model.transmat_ = np.eye(states)[0], steps / steps.sum(axis=1)[:, None]
    model.means_ = np.array([part.mean(axis=0) for part in frames])
    model.covars_ = np.array([np.cov(part.T) for part in frames])
    model.covars_prior = 1e-2 * np.eye(frames[0].shape[1])
    return model.fit(np.concatenate(sequences), [len(each) for each in sequences])


def join_transitions(transitions: list[np.ndarray], exits: list[float]) -> np.ndarray:
    """One transition matrix, in which each model's last state may exit to every first state."""
    whole = block_diag(*transitions)
    ends = np.cumsum([len(each) for each in transitions])
    for last, probability in zip(ends - 1, exits, strict=True):
        whole[last] *= 1 - probability
        whole[last, np.r_[0, ends[:-1]]] += probability / len(ends)
    return whole
