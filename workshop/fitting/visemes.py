"""The listener's network in PyTorch, and its training."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from perception.names import VISEMES, VOWELS
from perception.spectrum import BANDS
from workshop.fitting.visemes_data import Augmenter, Corpus


class Recipe(NamedTuple):
    hidden: int = 192
    layers: int = 2
    front: int = 256
    delay: int = 3
    steps: int = 2500
    rows: int = 256
    frames: int = 300
    distil: float = 0.0
    dropout: float = 0.1
    decay: float = 0.05
    both: bool = False
    smooth: float = 0.3


CONTEXT = 4
GATES = ("reset", "update", "new", "recalled")
_SHAPE_SPREAD, _LEVEL_MEAN, _LEVEL_SPREAD = 2.5, -16, 4


class VisemeNetwork(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.front = nn.Conv1d(BANDS + 1, recipe.front, CONTEXT)
        self.narrow = nn.Linear(recipe.front, recipe.hidden)
        self.recurrent = nn.GRU(
            recipe.hidden,
            recipe.hidden,
            recipe.layers,
            batch_first=True,
            bidirectional=recipe.both,
            dropout=recipe.dropout * (recipe.layers > 1),
        )
        self.mix = nn.Linear(recipe.hidden * (2 + recipe.both), 128)
        self.last = nn.Linear(128, len(VISEMES) + 1)
        self.dropout = nn.Dropout(recipe.dropout)

    def forward(self, bands: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        mean = bands.mean(-1, keepdim=True)
        inputs = torch.cat(
            [(bands - mean) / _SHAPE_SPREAD, (mean - _LEVEL_MEAN) / _LEVEL_SPREAD], -1
        ).mT
        near = self.front(nn.functional.pad(inputs, (CONTEXT - 1, 0), "replicate")).mT.relu()
        near = self.narrow(self.dropout(near)).relu()
        far, state = self.recurrent(near, state)
        return self.last(self.mix(self.dropout(torch.cat([near, far], -1))).relu()), state

    def export(self) -> dict[str, np.ndarray]:
        """What `perception.listener` runs. The inputs' scaling is folded into the first layer."""
        own = {name: value.cpu().numpy() for name, value in self.state_dict().items()}
        layers = {name: (own[f"{name}.weight"], own[f"{name}.bias"]) for name in ("narrow", "mix")}
        for depth in range(self.recurrent.num_layers):
            new, old, new_bias, old_bias = (
                np.split(own[f"recurrent.{part}_l{depth}"], 3)
                for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            gates = [(np.hstack([new[i], old[i]]), new_bias[i] + old_bias[i]) for i in (0, 1)]
            gates += [(new[2], new_bias[2]), (old[2], old_bias[2])]
            layers |= {f"{name}{depth}": gate for name, gate in zip(GATES, gates, strict=True)}
        fitted = {}
        for name, (weights, bias) in layers.items():
            scales = np.abs(weights).max(axis=1) / 127
            quantized = (weights / scales[:, None]).round().astype(np.int8)
            fitted |= {name: quantized, f"{name}_bias": bias, f"{name}_scales": scales}

        front = own["front.weight"].transpose(0, 2, 1)
        shape, level = front[..., :-1] / _SHAPE_SPREAD, front[..., -1:] / _LEVEL_SPREAD
        folded = shape - shape.mean(axis=2, keepdims=True) + level / BANDS
        return fitted | {
            "front": folded.reshape(len(front), -1),
            "front_bias": own["front.bias"] - _LEVEL_MEAN * level.sum(axis=(1, 2)),
            "visemes": own["last.weight"][:-1],
            "visemes_bias": own["last.bias"][:-1],
            "speech": own["last.weight"][-1:],
            "speech_bias": own["last.bias"][-1:],
        }


def _losses(logits: Tensor, allowed: Tensor, class_weights: Tensor, smooth: float) -> Tensor:
    speech = allowed.amax(-1)
    chances = logits[..., :-1].softmax(-1)
    weights = allowed @ class_weights / allowed.sum(-1).clamp(min=1)
    wrong = -((chances * allowed).sum(-1) + 1e-3).log()
    # A mouth that moves to music is worse than one that closes early between words.
    strict = 1 + 2 * (1 - speech.amax(1, keepdim=True))
    heard = nn.functional.binary_cross_entropy_with_logits(
        logits[..., -1], speech, strict.expand_as(speech)
    )
    shown = chances * logits[..., -1:].sigmoid()
    flicker = shown.diff(2, dim=1).abs().sum(-1).mean()
    return (wrong * weights).sum() / weights.sum() + 2 * heard + smooth * flicker


def train(
    corpus: Corpus, backgrounds: Tensor, recipe: Recipe, teacher: VisemeNetwork | None = None
) -> VisemeNetwork:
    torch.manual_seed(0)
    network, batches = (
        VisemeNetwork(recipe),
        Augmenter(corpus, backgrounds, recipe.rows, recipe.frames),
    )
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=recipe.decay)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, recipe.steps, pct_start=0.08)
    sure = corpus.allowed * (corpus.allowed.sum(-1, keepdim=True) == 1)
    class_weights = (corpus.weights.float() @ sure) ** -0.5
    class_weights[[VISEMES.index(each) for each in (*VOWELS, "pp")]] *= 2
    class_weights /= class_weights.mean()
    state, lag = None, recipe.delay - 1
    for _ in range(recipe.steps):
        bands, clean, allowed = batches()
        logits, state = network(bands, state)
        # Most rows go on from where another left off, as a listener does for hours.
        state = None if recipe.both else state.detach() * (torch.rand(recipe.rows, 1) < 0.8)
        logits, allowed = logits[:, lag:], allowed[:, :-lag]
        loss = _losses(logits, allowed, class_weights, recipe.smooth)
        if teacher:
            with torch.no_grad():
                soft = teacher(clean)[0][:, lag:, :-1].softmax(-1)
            speech = allowed.amax(-1)
            loss = (
                loss
                + recipe.distil
                * (-(soft * logits[..., :-1].log_softmax(-1)).sum(-1) * speech).sum()
                / speech.sum()
            )
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    print("loss", loss.item(), flush=True)
    return network.eval()
