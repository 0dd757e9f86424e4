"""Fitting the small perceptron that reads a blink from the lids' landmarks: on real eyes, open and
shut, and on rendered ones between.
"""

import numpy as np
import torch
from torch import nn

from perception.features.motion import lid_features
from perception.geometry import AlignedFace
from perception.names import BLINKS
from workshop import fairface
from workshop.fitting.tables import Examples

_HIDDEN, _STEPS, _BATCHES = 16, 3000, (512, 512, 16)
_BLINKS = {"open": 0, "lowered": 0, "shut": 1}
_SHUT_WEIGHT = 1.5
"""The loss weight of shut eyes, which are rare and would be outvoted by narrow ones."""


def fit_lids(people: Examples, fairface_rows: Examples) -> dict[str, np.ndarray]:
    known = fairface.annotations("train")
    real = [
        _BLINKS.get(known[n].eyes, np.nan) if n in known else np.nan for n in fairface_rows["photo"]
    ]
    real_blinks = np.where(fairface_rows["eyes_hidden"], np.nan, real)[:, None].repeat(2, axis=1)
    blinks = people["weights"][:, BLINKS]
    # Few people wink cleanly, and any wink is to show as a whole one.
    winks = np.where(blinks - blinks[:, ::-1] > 0.7, 1, np.nan)
    sets = (
        _eye_rows(people, blinks),
        _eye_rows(fairface_rows, real_blinks),
        _eye_rows(people, winks),
    )

    torch.manual_seed(0)
    first, last = nn.Linear(4, _HIDDEN), nn.Linear(_HIDDEN, 1)
    optimiser = torch.optim.Adam([*first.parameters(), *last.parameters()])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.03, _STEPS)
    for _ in range(_STEPS):
        batch = torch.cat(
            [
                rows[torch.randint(len(rows), (size,))]
                for rows, size in zip(sets, _BATCHES, strict=True)
            ]
        )
        predicted, truth = last(first(batch[:, :-1]).relu())[:, 0], batch[:, -1]
        # Weights are clipped in use, so going past an end that is the truth costs nothing.
        past = ((truth == 0) & (predicted < 0)) | ((truth == 1) & (predicted > 1))
        loss = ((predicted - truth).abs() * ~past * (1 + (_SHUT_WEIGHT - 1) * truth)).mean()
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    fitted = {
        "first": first.weight.T,
        "first_bias": first.bias,
        "last": last.weight[0],
        "last_bias": last.bias,
    }
    return {name: array.detach().numpy() for name, array in fitted.items()}


def _eye_rows(examples: Examples, blinks: np.ndarray) -> torch.Tensor:
    """A row for each eye whose blink is known: its features, and then that."""
    faces = zip(examples["shape"], examples["rotation"], strict=True)
    features = np.array(
        [lid_features(AlignedFace(shape, rotation, 1, 0)) for shape, rotation in faces]
    )
    rows = np.dstack([features, blinks]).reshape(2 * len(blinks), -1)
    return torch.tensor(rows[~np.isnan(rows[:, -1])], dtype=torch.float32)
