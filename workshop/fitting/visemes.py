"""The listener's network in PyTorch, and its training."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from perception.listener import CONTEXT, DELAY, GATES, LAYERS
from perception.names import VISEMES, VOWELS
from perception.spectrum import BANDS, FRAMES_A_STEP, STEP_RATE
from workshop.fitting.visemes_data import Augmenter, Corpus, training_sound

_ROWS = 32
_LOGIT_OFFSETS = {"pp": 0.6, "ou": 0.3}
"""Chosen on the validation speakers. A missed closure shows more than a false one, and the `u` of
most languages is further back than that of English."""
_SHAPE_SPREAD, _LEVEL_MEAN, _LEVEL_SPREAD = 2.5, -16, 4
"""They standardise a frame's bands less their mean, and that mean."""
_LAG = round(DELAY * STEP_RATE) - 1
"""A step's label is for its start, and its output comes at its end."""


class VisemeNetwork(nn.Module):
    """A convolution over the last frames, then GRUs. The last output is for speech at all."""

    def __init__(self, front: int = 256, hidden: int = 160, dropout: float = 0.1) -> None:
        super().__init__()
        self.front = nn.Conv1d(BANDS + 1, front, CONTEXT, FRAMES_A_STEP)
        self.narrow = nn.Linear(front, hidden)
        self.recurrent = nn.GRU(hidden, hidden, LAYERS, batch_first=True, dropout=dropout)
        self.mix = nn.Linear(2 * hidden, 128)
        self.last = nn.Linear(128, len(VISEMES) + 1)

    def forward(self, bands: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        mean = bands.mean(-1, keepdim=True)
        parts = [(bands - mean) / _SHAPE_SPREAD, (mean - _LEVEL_MEAN) / _LEVEL_SPREAD]
        inputs = nn.functional.pad(
            torch.cat(parts, -1).mT, (CONTEXT - FRAMES_A_STEP, 0), "replicate"
        )
        near = self.narrow(self.front(inputs).mT.relu()).relu()
        far, state = self.recurrent(near, state)
        return self.last(self.mix(torch.cat([near, far], -1)).relu()), state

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


class _Muon(torch.optim.Optimizer):
    """Momentum whose steps are orthogonalised (Jordan et al. 2024).

    PyTorch's own works in 16 bits, which most processors are very slow at.
    """

    def __init__(self, matrices: Iterable[Tensor], rate: float, decay: float) -> None:
        super().__init__(matrices, {"lr": rate, "decay": decay})

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for matrix in group["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.lerp_(matrix.grad, 0.05)
            move = matrix.grad.lerp(momentum, 0.95).flatten(1)
            tall = move.shape[0] > move.shape[1]
            move = (move.T if tall else move) / (move.norm() + 1e-9)
            for _ in range(5):
                gram = move @ move.T
                move = 3.4445 * move + (2.0315 * gram @ gram - 4.775 * gram) @ move
            move = 0.2 * move.shape[1] ** 0.5 * (move.T if tall else move).reshape(matrix.shape)
            matrix -= group["lr"] * (move + group["decay"] * matrix)


def _loss(logits: Tensor, allowed: Tensor, class_weights: Tensor) -> Tensor:
    """The cross entropy of partial labels and of speech, and a penalty on flicker."""
    right, chances = allowed.ceil(), logits[..., :-1].softmax(-1)
    speech, weights = right.amax(-1), allowed @ class_weights / right.sum(-1).clamp(min=1)
    wrong = -((chances * right).sum(-1) + 1e-3).log()
    # A mouth that moves to music is worse than one that closes early between words.
    strictness = (3 - 2 * speech.amax(1, keepdim=True)).expand_as(speech)
    heard = nn.functional.binary_cross_entropy_with_logits(logits[..., -1], speech, strictness)
    flicker = (chances * logits[..., -1:].sigmoid()).diff(2, dim=1).abs().sum(-1).mean()
    return (wrong * weights).sum() / weights.sum() + 2 * heard + 0.15 * flicker


def train(
    network: VisemeNetwork, corpus: Corpus, backgrounds: Tensor, steps: int, rate: float
) -> None:
    batches = Augmenter(corpus, backgrounds, _ROWS, 2.5)
    matrices = {each for each in network.parameters() if each.ndim > 1} - {network.last.weight}
    optimisers = (
        _Muon((each for each in network.parameters() if each in matrices), rate, 0.1),
        torch.optim.Adam((each for each in network.parameters() if each not in matrices), rate),
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            each, lambda n: min((n + 1) / 50, 1, 1.25 * (1 - n / steps))
        )
        for each in optimisers
    ]
    sure = corpus.allowed * (corpus.allowed.count_nonzero(-1) == 1)[:, None]
    class_weights = (corpus.weights.float() @ sure) ** -0.5
    class_weights[[VISEMES.index(each) for each in VOWELS]] *= 2
    class_weights[VISEMES.index("pp")] *= 4
    state = None
    for _ in range(steps):
        bands, allowed = batches()
        logits, state = network(bands, state)
        # Most rows go on from where another left off, as a listener does for hours.
        state = state.detach()[:, torch.randperm(_ROWS)] * (torch.rand(_ROWS, 1) < 0.7)
        network.zero_grad()
        _loss(logits[:, _LAG:], allowed[:, :-_LAG], class_weights).backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1)
        for each in (*optimisers, *schedules):
            each.step()


def fit_visemes(keep: Path | None = None) -> dict[str, np.ndarray]:
    """`keep` is a folder for the prepared sound."""
    torch.manual_seed(0)
    network = VisemeNetwork()
    corpus, backgrounds = training_sound(keep)
    # Every label counts fully at first, and the less sure ones are discounted at the end.
    train(network, corpus._replace(allowed=corpus.allowed.ceil()), backgrounds, 5500, 4e-3)
    train(network, corpus, backgrounds, 1100, 1.5e-3)
    fitted = network.export()
    for name, offset in _LOGIT_OFFSETS.items():
        fitted["visemes_bias"][VISEMES.index(name)] += offset
    return fitted
