"""Training the estimator: on people's pictures, each against that person at rest, and on photos."""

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
from workshop.fitting.examples import RESTS, Examples
from workshop.fitting.network import Network, Scaling
from workshop.fitting.spreading import spread
from workshop.fitting.targets import SHAPES, Targets, annotated_targets, exact_targets

_PEOPLE, _SITTERS, _PICTURES, _HOSTS, _PHOTOS = 26, 3, 9, 2, 100
"""A batch: people, how many of them are real, each one's pictures and hosts, and lone photos."""
_HOSTED, _PHOTOS_HOSTED = 0.3, 0.4
"""The shares of pictures and of photos that are moved on to a host's resting code."""
_DRIFT, _MIXED = 0.6, 0.4
"""How much of the difference between two hosts may be added to a neutral, and to a photo."""
_FAINTEST, _BOLDEST = 0.25, 1.2
_RARE = 8
"""How many times as often a photo of a rare expression is drawn."""

ACTIVE = 0.1
_JOY, _NEUTRAL = CLASSES.index(Emotion.JOY), CLASSES.index(Emotion.NEUTRAL)
_DISTRESS = [CLASSES.index(each) for each in (Emotion.DISGUST, Emotion.SADNESS, Emotion.FEAR)]
_KNIT = [BLENDSHAPES.index(name) for name in ("browDownLeft", "browDownRight")]
_FREE = {"low": -torch.inf, "high": torch.inf}
_RELATIVE = torch.tensor(
    [not name.startswith(("eyeBlink", "tongue")) for name in BLENDSHAPES] + [False] * 3
)
"""The bounded outputs that depend on whose neutral it is."""

Tensors = dict[str, Tensor]


class People(NamedTuple):
    """Inputs and targets with a row a picture, and row numbers with a row a person.

    The `real` ones are numbered first.
    """

    inputs: Tensor
    targets: Tensors
    pictures: Tensor
    rests: Tensor
    real: int

    @classmethod
    def of(cls, examples: Examples, scaling: Scaling) -> People:
        person = examples["person"]
        rows = [np.flatnonzero(person == who) for who in np.unique(person)]
        rows = [own for own in rows if examples["resting"][own].any()]
        most = max(map(len, rows))
        return cls(
            scaling(examples),
            _tensors(exact_targets(examples)),
            torch.tensor(np.array([np.resize(own, most) for own in rows])),
            torch.tensor(
                np.array([np.resize(own[examples["resting"][own]], RESTS) for own in rows])
            ),
            sum(person[own[0]] < 0 for own in rows),
        )

    def codes(self, network: Network, who: slice, pictures: slice) -> tuple[Tensor, Tensor]:
        """The codes of some people's pictures, and beside each the person's mean resting code."""
        code = network.encode(self.inputs[self.pictures[who, pictures]])
        neutral = network.encode(self.inputs[self.rests[who]]).mean(1, keepdim=True)
        return code, neutral.expand_as(code)


class Photos(NamedTuple):
    """Lone photos of real people, and how often each is drawn.

    `hosts` are the rows at rest, in order of yaw, to which rendered expressions are added.
    """

    inputs: Tensor
    targets: Tensors
    chances: Tensor
    hosts: Tensor
    means: Tensor
    """The mean inputs of a smile and of rest."""
    held_out: Tensor
    """The rows that are never drawn, and show their photo as it is."""

    @classmethod
    def of(cls, photos: Examples, scaling: Scaling) -> Photos:
        inputs, numbers, plain = scaling(photos), photos["photo"], ~photos["mirrored"]
        by_number = spread(inputs[plain].numpy(), numbers[plain].tolist())
        annotations = [by_number[number] for number in numbers]
        targets = _tensors(annotated_targets(photos, annotations))
        held_out = np.array(list(map(fairface.is_held_out, numbers)))
        looked_at = np.isin(numbers, list(fairface.annotations("train")))
        chances = torch.tensor(
            np.array(list(map(_rarity, annotations))) * (1 + looked_at) * ~held_out
        ).float()
        clear = np.array([each.eyes == "open" for each in annotations]) & ~photos["eyes_hidden"]
        hosts = ((targets["flags"][:, 1] == 1) & (chances > 0) & torch.tensor(clear)).nonzero()[
            :, 0
        ]
        hosts = hosts[inputs[hosts, 0].argsort()]
        smiles = (
            (targets["emotions"].sum(1) == 1) * targets["emotions"][:, _JOY] * chances
        ).nonzero()[:, 0]
        means = torch.stack([inputs[rows[::4]].float().mean(0) for rows in (smiles, hosts)])
        return cls(
            inputs, targets, chances, hosts, means, torch.tensor(held_out & plain).nonzero()[:, 0]
        )


def _rarity(annotation: Annotation) -> float:
    if "not_a_person" in annotation.marks:
        return 0
    if annotation.expression in EXPRESSIVE:
        return _RARE
    if annotation.marks & {"tongue", "pucker", "stretch"}:
        return _RARE
    return (
        2 if annotation.eyes in ("shut", "lowered", "hidden") or annotation.marks - {"plain"} else 1
    )


def _tensors(targets: Targets) -> Tensors:
    return {name: torch.tensor(column, dtype=torch.float32) for name, column in targets.items()}


def train(network: Network, people: People, photos: Photos, steps: int, rate: float = 2e-3) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.08, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, rate, steps, pct_start=0.08, anneal_strategy="linear"
    )
    # Rare shapes would otherwise do best by never moving.
    common = (people.targets["low"][:, SHAPES] > ACTIVE).float().mean(0).clamp(min=0.01)
    emphasis = 1.5 * (0.15 / common).sqrt()
    drawn = torch.multinomial(photos.chances, steps * _PHOTOS, True).view(steps, -1)
    yaws = photos.inputs[photos.hosts, 0].float()
    network.train()
    for step in trange(steps, desc="training", disable=None):
        outputs, targets, hosts = _compared(network, people, photos, yaws)
        loss = _loss(outputs, targets, emphasis)
        loss += _loss(*_lone(network, photos, drawn[step], hosts), emphasis)
        loss /= _PEOPLE * _PICTURES
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    network.eval()


def _compared(
    network: Network, people: People, photos: Photos, yaws: Tensor
) -> tuple[Tensors, Tensors, Tensor]:
    """The outputs for random people's pictures, their targets, and the codes of their hosts."""
    shape = (_PEOPLE, _PICTURES)
    who = torch.randint(people.real, len(people.pictures), (_PEOPLE, 1))
    who[:_SITTERS] = torch.randint(people.real, (_SITTERS, 1))
    pictures = people.pictures[who, torch.randint(people.pictures.shape[1], shape)]
    inputs = people.inputs[torch.cat([pictures, people.rests[who[:, 0]]], 1)]
    # A host is turned about as far as the person usually is.
    yaw = inputs[:, _PICTURES:, 0].float().mean(1, keepdim=True) + 0.4 * torch.randn(
        _PEOPLE, _HOSTS
    )
    nearest = torch.searchsorted(yaws, yaw) + torch.randint(-100, 100, yaw.shape)
    rows = photos.hosts[nearest.clamp(0, len(yaws) - 1)]
    codes = network.encode(torch.cat([inputs, photos.inputs[rows]], 1))
    code, resting, hosts = codes.split([_PICTURES, RESTS, _HOSTS], 1)
    targets = {name: column[pictures] for name, column in people.targets.items()}

    def chance(share: float) -> Tensor:
        return torch.rand(*shape, 1) < share

    def unknown(where: Tensor, *names: str) -> None:
        for name in names:
            value = (_FREE | {"emotions": 1, "mouths": 1}).get(name, torch.nan)
            targets[name] = targets[name].masked_fill(where, value)

    # The neutral is anything from one photo to an average, and is trusted anywhere from 0 to 1.
    shares = (torch.randn(*shape, RESTS) * 3 * torch.rand(*shape, 1) ** 2).mul(2).softmax(-1)
    neutral = shares @ resting
    trust = (torch.rand(*shape, 1) * 5 - 1.5).clamp(0, 1)

    # Codes are nearly linear, so a step back towards the neutral is a fainter expression, seen as
    # cleanly as a face in steady light is, and a step away is a bolder one.
    scaled = chance(0.3) & (trust == 1) & (targets["flags"][..., :1] == 0)
    scaled &= targets["emotion"][..., _NEUTRAL, None] < 0.01
    size = torch.where(scaled, torch.empty(*shape, 1).uniform_(_FAINTEST, _BOLDEST), 1)
    code = neutral + size * (code - neutral)
    # Only the weights scale so simply.
    for name, free in _FREE.items():
        targets[name][..., SHAPES] *= size
        targets[name][..., SHAPES.stop :].masked_fill_(scaled, free)
    unknown(scaled, "correction", "mouths")

    # To the tracker, a real mouth that cries or grimaces is partly a smile. The brows say which.
    grimacing = chance(0.3) & (targets["emotion"][..., _DISTRESS].sum(-1, keepdim=True) > 0.99)
    grimacing &= targets["low"][..., _KNIT].amin(-1, keepdim=True) > 0.25
    smile, rest = network.encode(photos.means[None])[0].detach()
    code = code + grimacing * size * torch.empty(*shape, 1).uniform_(0.2, 0.8) * (smile - rest)
    unknown(grimacing, "low", "high", "mouths")

    # An expression can also be moved on to a real person's resting code.
    hosted = chance(_HOSTED)
    hosted[:_SITTERS] = False
    host = hosts[:, torch.arange(_PICTURES) % _HOSTS]
    shift = (host - resting.mean(1, keepdim=True)) * hosted
    unknown(hosted, "correction")
    # Real faces change from moment to moment in some of the ways in which they differ.
    difference = (hosts[:, 0] - hosts[:, 1])[torch.randint(_PEOPLE, shape)].detach()
    drifting = hosted & chance(0.25)
    drift = _DRIFT * torch.randn(*shape, 1) * torch.rand(*shape, 1) * difference * drifting
    # Labels must stand such a change, but shapes would lose their finest movements to it.
    unknown(drifting & (trust > 0), "low", "high")
    code, neutral = code + shift, neutral + shift + drift

    stranger = chance(0.12) & (trust >= 0.9)
    others = torch.cat([neutral[:_SITTERS].roll(1, 0), neutral[_SITTERS:].roll(1, 0)])
    others = torch.where(hosted, hosts[:, torch.arange(1, _PICTURES + 1) % _HOSTS], others)
    neutral = torch.where(stranger, others, neutral)
    unknown(stranger, "low", "high", "emotion", "emotions", "mouths", "flags")
    targets["flags"][..., 2:3] = stranger.float().masked_fill(trust < 0.9, torch.nan)
    return network(_noisy(code), neutral, trust), targets, hosts.detach()


def _lone(network: Network, photos: Photos, rows: Tensor, hosts: Tensor) -> tuple[Tensors, Tensors]:
    """The outputs for lone photos, each moved a little towards someone else, and the targets."""
    code = network.encode(photos.inputs[rows, None])
    difference = (hosts[:, :1] - hosts[:, 1:2])[torch.randint(_PEOPLE, (_PHOTOS,))]
    code = code + _MIXED * (2 * torch.rand(_PHOTOS, 1, 1) - 1) * difference
    targets = {name: column[rows, None] for name, column in photos.targets.items()}
    # A photo has no neutral. How it departs from the mean face stands in for its expression.
    trust = (torch.rand(_PHOTOS, 1, 1) < _PHOTOS_HOSTED).float()
    neutral = hosts.flatten(0, 1)[torch.randint(_PEOPLE * _HOSTS, (_PHOTOS,))][:, None] * trust
    for name, free in _FREE.items():
        targets[name] = targets[name].masked_fill((trust > 0) & _RELATIVE, free)
    return network(_noisy(code) + neutral * 0.7, neutral, trust), targets


def _noisy(code: Tensor) -> Tensor:
    return code + 0.04 * code.detach().std() * torch.randn_like(code)


def _loss(outputs: Tensors, targets: Tensors, emphasis: Tensor) -> Tensor:
    def distance(output: Tensor, truth: Tensor, knee: float) -> Tensor:
        return functional.smooth_l1_loss(output, truth, reduction="none", beta=knee)

    def among(logits: Tensor, possible: Tensor) -> Tensor:
        """The surprise at the truth's being one of the possible classes, with smoothed labels."""
        logs = logits.log_softmax(-1)
        surprise = -logs.masked_fill(possible == 0, -1e4).logsumexp(-1)
        return 0.98 * surprise - 0.02 * logs.mean(-1) * (possible.sum(-1) == 1)

    bounded = torch.cat([outputs["weights"], outputs["gaze"]], -1)
    misses = distance(bounded, bounded.detach().clamp(targets["low"], targets["high"]), 0.3)
    active = targets["low"][..., SHAPES] > ACTIVE
    emotion, flags, correction = (targets[name] for name in ("emotion", "flags", "correction"))
    smoothed = 0.98 * emotion.nan_to_num() + 0.02 / len(CLASSES)
    emotion_loss = torch.where(
        emotion[..., 0].isnan(),
        among(outputs["emotion"], targets["emotions"]),
        -(smoothed * outputs["emotion"].log_softmax(-1)).sum(-1),
    )
    flag_loss = functional.binary_cross_entropy_with_logits(
        outputs["flags"], flags.nan_to_num(), reduction="none"
    )
    turn_loss = distance(outputs["correction"], correction.nan_to_num(), 0.2)
    total = (
        220 * (misses[..., SHAPES] * (1 + emphasis * active)).mean(-1)
        + 9 * misses[..., SHAPES.stop :].mean(-1)
        + 6 * (turn_loss * ~correction.isnan()).mean(-1)
        + 2 * emotion_loss
        + 0.5 * among(outputs["mouth"], targets["mouths"])
        + 4 * (flag_loss * ~flags.isnan()).mean(-1)
    )
    return (total * targets["stress"][..., 0]).sum()
