"""The estimator in PyTorch: an encoder to a face embedding, then a multilayer perceptron that
compares it with the person's neutral embedding. `export` gives what `perception.estimator` runs.
"""

import numpy as np
import torch
from torch import Tensor, nn

from perception.estimator import COLUMNS, OUTPUTS, SHAPE_POINTS
from perception.landmarks import COARSE, COARSE_CHANNELS, DEEP, FINE, FINE_CHANNELS
from workshop.fitting.tables import Examples

GAZE_UNIT = 15.0
CORRECTION_UNIT = float(np.radians(5))
"""Outputs are trained in these units, so that all have a similar variance."""

_SHAPE_MODES = 160
_MAPS = {"fine": (FINE, FINE_CHANNELS), "coarse": (COARSE, COARSE_CHANNELS)}


class InputScaler:
    """PCA whitening of the landmarks, and standardisation of the appearance vector.

    Both are linear, so they fold into the exported weights.
    """

    def __init__(self, examples: Examples) -> None:
        shapes = examples["shape"][::3, SHAPE_POINTS].reshape(-1, 3 * len(SHAPE_POINTS))
        self.shape_mean = shapes.mean(axis=0)
        variances, modes = (
            part[..., : -_SHAPE_MODES - 1 : -1] for part in np.linalg.eigh(np.cov(shapes.T))
        )
        self.whitening = (modes / np.sqrt(variances + variances[120])).astype(np.float32)
        appearance = examples["appearance"][::5].astype(np.float32)
        self.mean, self.spread = appearance.mean(axis=0), appearance.std(axis=0)
        self.spread[DEEP] = 5 * (self.spread[DEEP] + 0.1 * np.median(self.spread[DEEP]))
        for span, channels in _MAPS.values():
            by_place = self.spread[span].reshape(-1, channels)
            by_place[:] = by_place.mean(axis=0) + 0.1 * by_place.mean()

    def __call__(self, examples: Examples) -> Tensor:
        """A row an image: the view direction, the shape's principal components, the appearance."""
        count = len(examples["shape"])
        rows = np.empty((count, 2 + _SHAPE_MODES + len(self.mean)), np.float16)
        for part in np.array_split(np.arange(count), count // 4000 + 1):
            shapes = (
                examples["shape"][part][:, SHAPE_POINTS].reshape(len(part), -1) - self.shape_mean
            )
            appearance = (examples["appearance"][part] - self.mean) / self.spread
            rows[part] = np.hstack(
                [4 * examples["rotation"][part, 2, :2], shapes @ self.whitening, appearance]
            )
        return torch.from_numpy(rows)


class EstimatorNetwork(nn.Module):
    def __init__(
        self,
        embedding: int = 192,
        hidden: int = 320,
        fine: int = 12,
        coarse: int = 20,
        dropout: float = 0.2,
    ) -> None:
        super().__init__()
        kept = {"fine": fine, "coarse": coarse}
        self.mixes = nn.ModuleDict({name: nn.Linear(_MAPS[name][1], kept[name]) for name in _MAPS})
        mixed = sum((s.stop - s.start) // size * kept[name] for name, (s, size) in _MAPS.items())
        self.encoding = nn.Linear(2 + _SHAPE_MODES + DEEP.stop + mixed, embedding, bias=False)
        self.first, self.second = nn.Linear(2 * embedding + 1, hidden), nn.Linear(hidden, hidden)
        self.last = nn.Linear(hidden, sum(OUTPUTS.values()))
        self.dropout = dropout

    def encode(self, rows: Tensor) -> Tensor:
        """Embeddings for rows of shape (people, images, inputs)."""
        rows = rows.float()
        appearance = rows[..., 2 + _SHAPE_MODES :]
        parts = [rows[..., : 2 + _SHAPE_MODES + DEEP.stop]]
        for name, (span, channels) in _MAPS.items():
            mixed = self.mixes[name](appearance[..., span].unflatten(-1, (-1, channels)))
            parts.append(0.5 * mixed.relu().flatten(-2))
        inputs = torch.cat(parts, -1)
        if self.training:
            # The same inputs are dropped for all of a person, or no comparison would survive.
            inputs = inputs * nn.functional.dropout(torch.ones_like(inputs[:, :1]), self.dropout)
        return self.encoding(inputs)

    def forward(self, embedding: Tensor, neutral: Tensor, trust: Tensor) -> dict[str, Tensor]:
        """Each output by name. `trust`, 0..1, is the weight given to the `neutral` embedding."""
        rows = torch.cat([embedding - trust * neutral, 0.5 * trust * neutral, trust], -1)
        rows = self.last(self.second(self.first(rows).relu()).relu())
        return {name: rows[..., columns] for name, columns in COLUMNS.items()}

    def export(self, scaler: InputScaler) -> dict[str, np.ndarray]:
        """Plain arrays that take raw measurements and give outputs in their own units."""
        own = {name: value.numpy().astype(float) for name, value in self.state_dict().items()}
        fitted = {}
        scales, means = [1 / scaler.spread[DEEP]], [scaler.mean[DEEP]]
        for name, (span, channels) in _MAPS.items():
            mix = own[f"mixes.{name}.weight"].T / scaler.spread[span][:channels, None]
            # max(x - floor, 0) is max(x, floor) - floor, and the encoder subtracts a mean anyway.
            floor = scaler.mean[span].reshape(-1, channels) @ mix - own[f"mixes.{name}.bias"]
            fitted[f"{name}_mix"], fitted[f"{name}_floor"] = mix, floor
            scales.append(np.full(floor.size, 0.5))
            means.append(floor.ravel())
        view, modes, appearance_weights = np.split(
            own["encoding.weight"], [2, 2 + _SHAPE_MODES], axis=1
        )
        shape = modes @ scaler.whitening.T
        # The largest layer is quantised to 8 bits. Its inputs are standardised, so little is lost.
        steps = np.abs(appearance_weights).max(axis=1) / 127

        size = len(view)
        change, neutral, trust = np.split(own["first.weight"], [size, 2 * size], axis=1)
        units = np.ones(sum(OUTPUTS.values()))
        units[COLUMNS["gaze"]], units[COLUMNS["correction"]] = GAZE_UNIT, CORRECTION_UNIT
        fitted |= {
            "shape": np.hstack([4 * view, shape]),
            "shape_bias": -shape @ scaler.shape_mean,
            "look_mean": np.concatenate(means),
            "look_scale": np.concatenate(scales),
            "look_steps": steps,
            "look_bias": np.zeros(size),
            "first": np.hstack([change, 0.5 * neutral - change, trust]),
            "first_bias": own["first.bias"],
            "second": own["second.weight"],
            "second_bias": own["second.bias"],
            "last": own["last.weight"] * units[:, None],
            "last_bias": own["last.bias"] * units,
        }
        arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in fitted.items()}
        return arrays | {"look": (appearance_weights / steps[:, None]).round().astype(np.int8)}
