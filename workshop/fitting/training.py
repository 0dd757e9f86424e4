"""Training the estimator by AdamW, on people's images paired with their neutrals and on single
photos, with augmentation in embedding space.

A base is a real person's neutral photo. To rebase an image is to add its expression, as an offset
from its own neutral embedding, to a base's embedding. Real people mostly rest, talk or smile, from
which a network would learn that real faces show nothing else. So rendered expressions are rebased,
and photos of the rarer emotions are oversampled.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import trange

from perception.estimator import CLASSES
from perception.names import BLENDSHAPES, EXPRESSIVE, Emotion
from workshop import fairface
from workshop.fairface import Annotation
from workshop.fitting.estimator_data import RESTS
from workshop.fitting.network import EstimatorNetwork, InputScaler
from workshop.fitting.tables import Examples
from workshop.fitting.targets import (
    SHAPES,
    Targets,
    annotated_targets,
    exact_targets,
    pseudo_labels,
)

_PEOPLE, _REAL_PEOPLE, _IMAGES, _BASES, _PHOTOS = 26, 3, 9, 2, 100
"""A batch: people, how many of them are real, each one's images and bases, and single photos."""
_REBASED, _PHOTOS_REBASED = 0.3, 0.4
"""The shares of images and of photos that are rebased."""
_DRIFT, _MIXED = 0.6, 0.4
"""How much of the difference between two bases may be added to a neutral, and to a photo."""
_MIN_GAIN, _MAX_GAIN = 0.25, 1.2
_OVERSAMPLING = 8
"""How many times as often a photo of a rare expression is sampled."""

_ACTIVE = 0.1
_JOY, _NEUTRAL = CLASSES.index(Emotion.JOY), CLASSES.index(Emotion.NEUTRAL)
_DISTRESS = [CLASSES.index(each) for each in (Emotion.DISGUST, Emotion.SADNESS, Emotion.FEAR)]
_BROWS_DOWN = [BLENDSHAPES.index(name) for name in ("browDownLeft", "browDownRight")]
_FREE = {"low": -torch.inf, "high": torch.inf}
_RELATIVE = torch.tensor(
    [not name.startswith(("eyeBlink", "tongue")) for name in BLENDSHAPES] + [False] * 3
)
"""The bounded outputs that depend on whose neutral it is."""

Tensors = dict[str, Tensor]


class PersonDataset(NamedTuple):
    """Inputs and targets with a row an image, and row numbers with a row a person.

    The `real` people are numbered first.
    """

    inputs: Tensor
    targets: Tensors
    images: Tensor
    rests: Tensor
    real: int

    @classmethod
    def of(cls, examples: Examples, scaler: InputScaler) -> PersonDataset:
        person = examples["person"]
        rows = [np.flatnonzero(person == who) for who in np.unique(person)]
        rows = [own for own in rows if examples["resting"][own].any()]
        most = max(map(len, rows))
        return cls(
            scaler(examples),
            _tensors(exact_targets(examples)),
            torch.tensor(np.array([np.resize(own, most) for own in rows])),
            torch.tensor(
                np.array([np.resize(own[examples["resting"][own]], RESTS) for own in rows])
            ),
            sum(person[own[0]] < 0 for own in rows),
        )

    def embeddings(
        self, network: EstimatorNetwork, who: slice, images: slice
    ) -> tuple[Tensor, Tensor]:
        """The embeddings of some people's images, and beside each the person's mean neutral."""
        embedding = network.encode(self.inputs[self.images[who, images]])
        neutral = network.encode(self.inputs[self.rests[who]]).mean(1, keepdim=True)
        return embedding, neutral.expand_as(embedding)


class PhotoDataset(NamedTuple):
    """Single photos of real people, and how often each is sampled.

    `bases` are the neutral rows, in order of yaw.
    """

    inputs: Tensor
    targets: Tensors
    sampling_weights: Tensor
    bases: Tensor
    means: Tensor
    """The mean inputs of a smile and of rest."""
    held_out: Tensor
    """The rows that are never sampled, and show their photo as it is."""

    @classmethod
    def of(cls, photos: Examples, scaler: InputScaler) -> PhotoDataset:
        inputs, numbers, plain = scaler(photos), photos["photo"], ~photos["mirrored"]
        by_number = pseudo_labels(inputs[plain].numpy(), numbers[plain].tolist())
        annotations = [by_number[number] for number in numbers]
        targets = _tensors(annotated_targets(photos, annotations))
        held_out = np.array(list(map(fairface.is_held_out, numbers)))
        annotated = np.isin(numbers, list(fairface.annotations("train")))
        sampling_weights = torch.tensor(
            np.array(list(map(_sampling_weight, annotations))) * (1 + annotated) * ~held_out
        ).float()
        clear = np.array([each.eyes == "open" for each in annotations]) & ~photos["eyes_hidden"]
        bases = (
            (targets["flags"][:, 1] == 1) & (sampling_weights > 0) & torch.tensor(clear)
        ).nonzero()[:, 0]
        bases = bases[inputs[bases, 0].argsort()]
        smiles = (
            (targets["emotions"].sum(1) == 1) * targets["emotions"][:, _JOY] * sampling_weights
        ).nonzero()[:, 0]
        means = torch.stack([inputs[rows[::4]].float().mean(0) for rows in (smiles, bases)])
        return cls(
            inputs,
            targets,
            sampling_weights,
            bases,
            means,
            torch.tensor(held_out & plain).nonzero()[:, 0],
        )


def _sampling_weight(annotation: Annotation) -> float:
    if "not_a_person" in annotation.marks:
        return 0
    if annotation.expression in EXPRESSIVE:
        return _OVERSAMPLING
    if annotation.marks & {"tongue", "pucker", "stretch"}:
        return _OVERSAMPLING
    return (
        2 if annotation.eyes in ("shut", "lowered", "hidden") or annotation.marks - {"plain"} else 1
    )


def _tensors(targets: Targets) -> Tensors:
    return {name: torch.tensor(column, dtype=torch.float32) for name, column in targets.items()}


def train(
    network: EstimatorNetwork,
    people: PersonDataset,
    photos: PhotoDataset,
    steps: int,
    rate: float = 2e-3,
) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.08, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.08, anneal_strategy="linear"
    )
    # Rare shapes would otherwise do best by never moving.
    common = (people.targets["low"][:, SHAPES] > _ACTIVE).float().mean(0).clamp(min=0.01)
    emphasis = 1.5 * (0.15 / common).sqrt()
    photo_rows = torch.multinomial(photos.sampling_weights, steps * _PHOTOS, True).view(steps, -1)
    yaws = photos.inputs[photos.bases, 0].float()
    network.train()
    for step in trange(steps, desc="training", disable=None):
        outputs, targets, bases = _person_batch(network, people, photos, yaws)
        loss = _loss(outputs, targets, emphasis)
        loss += _loss(*_photo_batch(network, photos, photo_rows[step], bases), emphasis)
        loss /= _PEOPLE * _IMAGES
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    network.eval()


def _person_batch(
    network: EstimatorNetwork, people: PersonDataset, photos: PhotoDataset, yaws: Tensor
) -> tuple[Tensors, Tensors, Tensor]:
    """The outputs for random people's images, their targets, and their bases' embeddings."""
    shape = (_PEOPLE, _IMAGES)
    who = torch.randint(people.real, len(people.images), (_PEOPLE, 1))
    who[:_REAL_PEOPLE] = torch.randint(people.real, (_REAL_PEOPLE, 1))
    images = people.images[who, torch.randint(people.images.shape[1], shape)]
    inputs = people.inputs[torch.cat([images, people.rests[who[:, 0]]], 1)]
    # A base is turned about as far as the person usually is.
    yaw = inputs[:, _IMAGES:, 0].float().mean(1, keepdim=True) + 0.4 * torch.randn(_PEOPLE, _BASES)
    nearest = torch.searchsorted(yaws, yaw) + torch.randint(-100, 100, yaw.shape)
    rows = photos.bases[nearest.clamp(0, len(yaws) - 1)]
    embeddings = network.encode(torch.cat([inputs, photos.inputs[rows]], 1))
    embedding, resting, bases = embeddings.split([_IMAGES, RESTS, _BASES], 1)
    targets = {name: column[images] for name, column in people.targets.items()}

    def bernoulli(share: float) -> Tensor:
        return torch.rand(*shape, 1) < share

    def unknown(where: Tensor, *names: str) -> None:
        for name in names:
            value = (_FREE | {"emotions": 1, "mouths": 1}).get(name, torch.nan)
            targets[name] = targets[name].masked_fill(where, value)

    # The neutral is anything from one photo to an average, and is trusted anywhere from 0 to 1.
    shares = (torch.randn(*shape, RESTS) * 3 * torch.rand(*shape, 1) ** 2).mul(2).softmax(-1)
    neutral = shares @ resting
    trust = (torch.rand(*shape, 1) * 5 - 1.5).clamp(0, 1)

    # Embeddings are nearly linear, so a step towards the neutral is a fainter expression, seen as
    # cleanly as a face in steady light is, and a step away is a bolder one.
    scaled = bernoulli(0.3) & (trust == 1) & (targets["flags"][..., :1] == 0)
    scaled &= targets["emotion"][..., _NEUTRAL, None] < 0.01
    size = torch.where(scaled, torch.empty(*shape, 1).uniform_(_MIN_GAIN, _MAX_GAIN), 1)
    embedding = neutral + size * (embedding - neutral)
    # Only the weights scale so simply.
    for name, free in _FREE.items():
        targets[name][..., SHAPES] *= size
        targets[name][..., SHAPES.stop :].masked_fill_(scaled, free)
    unknown(scaled, "correction", "mouths")

    # To the tracker, a real mouth that cries or grimaces is partly a smile. The brows say which.
    grimacing = bernoulli(0.3) & (targets["emotion"][..., _DISTRESS].sum(-1, keepdim=True) > 0.99)
    grimacing &= targets["low"][..., _BROWS_DOWN].amin(-1, keepdim=True) > 0.25
    smile, rest = network.encode(photos.means[None])[0].detach()
    embedding = embedding + grimacing * size * torch.empty(*shape, 1).uniform_(0.2, 0.8) * (
        smile - rest
    )
    unknown(grimacing, "low", "high", "mouths")

    # An expression can also be rebased on to a real person's neutral embedding.
    rebased = bernoulli(_REBASED)
    rebased[:_REAL_PEOPLE] = False
    base = bases[:, torch.arange(_IMAGES) % _BASES]
    shift = (base - resting.mean(1, keepdim=True)) * rebased
    unknown(rebased, "correction")
    # Real faces change from moment to moment in some of the ways in which they differ.
    difference = (bases[:, 0] - bases[:, 1])[torch.randint(_PEOPLE, shape)].detach()
    drifting = rebased & bernoulli(0.25)
    drift = _DRIFT * torch.randn(*shape, 1) * torch.rand(*shape, 1) * difference * drifting
    # Labels must stand such a change, but shapes would lose their finest movements to it.
    unknown(drifting & (trust > 0), "low", "high")
    embedding, neutral = embedding + shift, neutral + shift + drift

    impostor = bernoulli(0.12) & (trust >= 0.9)
    others = torch.cat([neutral[:_REAL_PEOPLE].roll(1, 0), neutral[_REAL_PEOPLE:].roll(1, 0)])
    others = torch.where(rebased, bases[:, torch.arange(1, _IMAGES + 1) % _BASES], others)
    neutral = torch.where(impostor, others, neutral)
    unknown(impostor, "low", "high", "emotion", "emotions", "mouths", "flags")
    targets["flags"][..., 2:3] = impostor.float().masked_fill(trust < 0.9, torch.nan)
    return network(_noisy(embedding), neutral, trust), targets, bases.detach()


def _photo_batch(
    network: EstimatorNetwork, photos: PhotoDataset, rows: Tensor, bases: Tensor
) -> tuple[Tensors, Tensors]:
    """The outputs for single photos, each moved a little towards someone else, and the targets."""
    embedding = network.encode(photos.inputs[rows, None])
    difference = (bases[:, :1] - bases[:, 1:2])[torch.randint(_PEOPLE, (_PHOTOS,))]
    embedding = embedding + _MIXED * (2 * torch.rand(_PHOTOS, 1, 1) - 1) * difference
    targets = {name: column[rows, None] for name, column in photos.targets.items()}
    # A photo has no neutral. How it departs from the mean face stands in for its expression.
    trust = (torch.rand(_PHOTOS, 1, 1) < _PHOTOS_REBASED).float()
    neutral = bases.flatten(0, 1)[torch.randint(_PEOPLE * _BASES, (_PHOTOS,))][:, None] * trust
    for name, free in _FREE.items():
        targets[name] = targets[name].masked_fill((trust > 0) & _RELATIVE, free)
    return network(_noisy(embedding) + neutral * 0.7, neutral, trust), targets


def _noisy(embedding: Tensor) -> Tensor:
    return embedding + 0.04 * embedding.detach().std() * torch.randn_like(embedding)


def _loss(outputs: Tensors, targets: Tensors, emphasis: Tensor) -> Tensor:
    """Multi-task loss: smooth L1 outside the bounds, and cross-entropy for classes and flags."""

    def distance(output: Tensor, truth: Tensor, knee: float) -> Tensor:
        return functional.smooth_l1_loss(output, truth, reduction="none", beta=knee)

    def partial_label_loss(logits: Tensor, possible: Tensor) -> Tensor:
        """The negative log probability of the set of possible classes, with label smoothing."""
        logs = logits.log_softmax(-1)
        nll = -logs.masked_fill(possible == 0, -1e4).logsumexp(-1)
        return 0.98 * nll - 0.02 * logs.mean(-1) * (possible.sum(-1) == 1)

    bounded = torch.cat([outputs["weights"], outputs["gaze"]], -1)
    errors = distance(bounded, bounded.detach().clamp(targets["low"], targets["high"]), 0.3)
    active = targets["low"][..., SHAPES] > _ACTIVE
    emotion, flags, correction = (targets[name] for name in ("emotion", "flags", "correction"))
    smoothed = 0.98 * emotion.nan_to_num() + 0.02 / len(CLASSES)
    emotion_loss = torch.where(
        emotion[..., 0].isnan(),
        partial_label_loss(outputs["emotion"], targets["emotions"]),
        -(smoothed * outputs["emotion"].log_softmax(-1)).sum(-1),
    )
    flag_loss = functional.binary_cross_entropy_with_logits(
        outputs["flags"], flags.nan_to_num(), reduction="none"
    )
    rotation_loss = distance(outputs["correction"], correction.nan_to_num(), 0.2)
    total = (
        220 * (errors[..., SHAPES] * (1 + emphasis * active)).mean(-1)
        + 9 * errors[..., SHAPES.stop :].mean(-1)
        + 6 * (rotation_loss * ~correction.isnan()).mean(-1)
        + 2 * emotion_loss
        + 0.5 * partial_label_loss(outputs["mouth"], targets["mouths"])
        + 4 * (flag_loss * ~flags.isnan()).mean(-1)
    )
    return (total * targets["sample_weight"][..., 0]).sum()
