"""Training the estimator on people's pictures, each compared with that person at rest."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from perception.features.gaze import LOOKS, gaze_of
from perception.names import BLENDSHAPES, BLINKS, HIDDEN_BY_A_HAND, Emotion
from workshop.faces.acting import vector
from workshop.fitting.examples import RESTS, Examples
from workshop.fitting.network import CORRECTION_UNIT, GAZE_UNIT, Network, Scaling

_PEOPLE, _REAL_PEOPLE, _PICTURES, _NEUTRALS = 24, 3, 9, 3
"""A batch: people, how many of them are real, and each one's pictures and resting pictures."""

ACTIVE = 0.1
_NEUTRAL = list(Emotion).index(Emotion.NEUTRAL)
_STARTLE = vector({"browInnerUp": 1, "browOuterUp": 1, "eyeWide": 1}) > 0


class Lessons(NamedTuple):
    """Inputs and targets with a row a picture, and row numbers with a row a person.

    An unknown target is NaN, and `stress` is how much a row counts. Real people come first.
    """

    inputs: Tensor
    targets: dict[str, Tensor]
    pictures: Tensor
    rests: Tensor
    real: int


def lessons_from(examples: Examples, scaling: Scaling) -> Lessons:
    rows = {who: np.flatnonzero(examples["person"] == who) for who in np.unique(examples["person"])}
    rests = {who: own[examples["resting"][own]] for who, own in rows.items()}
    people = [who for who in rows if len(rests[who])]
    most = max(map(len, rows.values()))
    return Lessons(
        scaling(examples),
        {
            name: torch.tensor(column, dtype=torch.float32)
            for name, column in _targets(examples).items()
        },
        torch.tensor(np.array([np.resize(rows[who], most) for who in people])),
        torch.tensor(np.array([np.resize(rests[who], RESTS) for who in people])),
        sum(who < 0 for who in people),
    )


def _targets(examples: Examples) -> dict[str, np.ndarray]:
    covered, weights = examples["covered"], examples["weights"].copy()
    gaze = np.array([gaze_of(row) for row in weights]) / GAZE_UNIT
    gaze[weights[:, BLINKS].min(axis=1) > 0.7] = np.nan
    weights[:, LOOKS.ravel()] = np.nan
    effort = np.nanmax(weights, axis=1)
    resting = np.where(examples["emotion"] == _NEUTRAL, np.clip((0.22 - effort) / 0.14, 0, 1), 0)
    weights[np.ix_(covered, np.isin(BLENDSHAPES, HIDDEN_BY_A_HAND))] = np.nan

    posed = ~np.isnan(examples["angles"][:, 0])
    truth = Rotation.from_euler("YXZ", examples["angles"][posed], degrees=True)
    correction = np.full((len(posed), 3), np.nan)
    correction[posed] = (Rotation.from_matrix(examples["turn"][posed]).inv() * truth).as_rotvec()

    # A faint expression is partly neutral, so that the label changes at about a fifth of full
    # strength. A turned face is harder to read, and must show more.
    turned = np.clip((0.97 - examples["turn"][:, 2, 2]) / 0.15, 0, 1)
    shown = np.clip((np.nan_to_num(examples["intensity"], nan=1) - 0.1 - 0.2 * turned) / 0.2, 0, 1)
    emotion = np.eye(len(Emotion))[examples["emotion"]] * shown[:, None]
    emotion[:, _NEUTRAL] += 1 - emotion.sum(axis=1)
    # Talk or play with raised brows or staring eyes looks like surprise, so it has no label.
    startled = (weights[:, _STARTLE].sum(axis=1) > 1) & (examples["emotion"] == _NEUTRAL)
    emotion[(examples["emotion"] < 0) | covered | startled] = np.nan
    mouth = np.eye(examples["mouth"].max() + 1)[examples["mouth"]]
    mouth[(examples["mouth"] < 0) | covered] = np.nan
    return {
        "stress": (1 + 4 * turned * resting)[:, None],
        "weights": weights,
        "gaze": gaze,
        "correction": correction / CORRECTION_UNIT,
        "emotion": emotion,
        "mouth": mouth,
        "flags": np.column_stack([covered, resting * ~covered, np.zeros(len(covered))]),
    }


def train(network: Network, lessons: Lessons, epochs: float, rate: float = 2e-3) -> None:
    steps = int(epochs * len(lessons.inputs) / (_PEOPLE * (_PICTURES + _NEUTRALS)))
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.08, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.08, anneal_strategy="linear"
    )
    # Rare shapes would otherwise do best by never moving.
    common = (lessons.targets["weights"] > ACTIVE).float().mean(0).clamp(min=0.01)
    emphasis = 1.5 * (0.15 / common).sqrt()
    network.train()
    for _ in trange(steps, desc="training", disable=None):
        loss = _loss(*_batch(network, lessons), emphasis)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    network.eval()


def _batch(network: Network, lessons: Lessons) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """The network's outputs for a random batch, and their targets."""
    shape = (_PEOPLE, _PICTURES)
    people = torch.randint(lessons.real, len(lessons.pictures), (_PEOPLE, 1))
    people[:_REAL_PEOPLE] = torch.randint(lessons.real, (_REAL_PEOPLE, 1))
    pictures = lessons.pictures[people, torch.randint(lessons.pictures.shape[1], shape)]
    rests = lessons.rests[people, torch.rand(_PEOPLE, RESTS).argsort(1)[:, :_NEUTRALS]]
    codes = network.encode(lessons.inputs[torch.cat([pictures, rests], 1)])
    code, resting = codes[:, :_PICTURES], codes[:, _PICTURES:]
    targets = {name: column[pictures] for name, column in lessons.targets.items()}

    # The neutral is anything from one photo to an average, and is trusted anywhere from 0 to 1.
    shares = (torch.randn(*shape, _NEUTRALS) * 3 * torch.rand(*shape, 1) ** 2).mul(2).softmax(-1)
    neutral = shares @ resting
    trust = (torch.rand(*shape, 1) * 5 - 1.2).clamp(0, 1)
    chance = torch.rand(*shape, 1)

    # Codes are nearly linear, so a step back towards the neutral is a fainter expression, seen as
    # cleanly as a face in steady light is.
    faint = (torch.rand(*shape, 1) < 0.25) & (trust == 1) & (targets["flags"][..., :1] == 0)
    faint &= targets["emotion"][..., _NEUTRAL, None] < 0.01
    size = torch.where(faint, 0.45 + 0.4 * torch.rand(*shape, 1), 1)
    code = neutral + size * (code - neutral)
    targets["weights"] = targets["weights"] * size
    for name in ("gaze", "correction", "mouth"):
        targets[name] = targets[name].masked_fill(faint, torch.nan)

    # Real sitters only rest or smile. Moving rendered expressions onto their resting codes keeps
    # the network from learning that whatever looks real is neutral.
    mean = resting.mean(1)
    hosts = torch.where(
        chance[..., 0] < 0.3, torch.randint(_REAL_PEOPLE, shape), torch.randint(_PEOPLE, shape)
    )
    moved = chance < 0.45
    shift = (mean[hosts] - mean[:, None]) * moved
    targets["correction"] = targets["correction"].masked_fill(moved, torch.nan)

    stranger = (chance > 0.86) & (trust >= 0.9)
    others = torch.cat([neutral[:_REAL_PEOPLE].roll(1, 0), neutral[_REAL_PEOPLE:].roll(1, 0)])
    neutral = torch.where(stranger, others, neutral + shift)
    for name in ("weights", "gaze", "emotion", "mouth", "flags"):
        targets[name] = targets[name].masked_fill(stranger, torch.nan)
    targets["flags"][..., 2:] = stranger.float().masked_fill(moved | (trust < 0.9), torch.nan)
    code = code + shift + 0.04 * code.detach().std() * torch.randn_like(code)
    return network(code, neutral, trust), targets


def _loss(outputs: dict[str, Tensor], targets: dict[str, Tensor], emphasis: Tensor) -> Tensor:
    known = {name: ~target.isnan() for name, target in targets.items()}
    truth = {name: target.nan_to_num() for name, target in targets.items()}

    def distance(name: str, output: Tensor, knee: float) -> Tensor:
        return functional.smooth_l1_loss(output, truth[name], reduction="none", beta=knee)

    def surprise(name: str) -> Tensor:
        return -(0.98 * truth[name] + 0.02 / truth[name].shape[-1]) * outputs[name].log_softmax(-1)

    # Weights are clipped to 0..1 in use, so going past an end that is the truth costs nothing.
    weights, wanted = outputs["weights"], truth["weights"]
    past = ((wanted == 0) & (weights < 0)) | ((wanted == 1) & (weights > 1))
    losses = {
        "weights": 50
        * distance("weights", weights, 0.3)
        * ~past
        * (1 + emphasis * (wanted > ACTIVE)),
        "gaze": 3 * distance("gaze", outputs["gaze"], 0.3),
        "correction": 2 * distance("correction", outputs["correction"], 0.2),
        "emotion": 7 * surprise("emotion"),
        "mouth": 1.5 * surprise("mouth"),
        "flags": 2.5
        * functional.binary_cross_entropy_with_logits(
            outputs["flags"], truth["flags"], reduction="none"
        ),
    }
    return torch.stack(
        [(loss * known[name] * targets["stress"]).mean() for name, loss in losses.items()]
    ).sum()
