"""`hmm`: Oliver, Pentland and Bérard (1997), sections 2.6 and 6: an HMM for each mouth shape.

Each is left to right, with 4 states, or 3 for neutral. They are joined end to start and decoded
continuously by the Viterbi algorithm. The departures: a shape may follow another with no neutral
between, as a laugh follows a smile; features are changes from rest; and a photo, which has no
history, goes to the state that explains it best.
"""

from typing import Final, Protocol

import numpy as np

from perception.classifiers.base import softmax
from perception.names import Mouth
from perception.reading import Floats
from perception.resources import parameter_rows

STATES: Final = {shape: 3 if shape is Mouth.NEUTRAL else 4 for shape in Mouth}
STEP: Final = 1 / 30
"""The seconds between observations, for which the transitions are fitted."""

_STATE_SHAPES = [shape for shape, count in STATES.items() for _ in range(count)]
_FIRST_STATES = np.array([_STATE_SHAPES.index(shape) for shape in STATES])
_MAX_STEPS = 8
_PRIORS = np.array([1.0 * (shape is Mouth.NEUTRAL) for shape in _STATE_SHAPES], np.float32)
"""Log odds. Mouths are neutral more often than anything else."""


def log_emissions(features: Floats, model: dict[str, Floats]) -> Floats:
    """Each state's Gaussian log density. `whitening` is the inverse of its Cholesky factor."""
    whitening = model["whitening"]
    errors = (whitening @ (features - model["means"])[..., None])[..., 0]
    scales = np.log(np.diagonal(whitening, axis1=1, axis2=2) / np.sqrt(2 * np.pi))
    return np.asarray((scales - 0.5 * errors**2).sum(axis=1))


def viterbi_step(paths: Floats, log_transitions: Floats, emissions: Floats) -> Floats:
    """The score of the best path into each state, one observation on, with the best at 0."""
    paths = (paths[:, None] + log_transitions).max(axis=0) + emissions
    return np.asarray(paths - paths.max())


class MouthFeatures(Protocol):
    """The part of `FaceFeatures` that the models read."""

    @property
    def mouth(self) -> Floats:
        """The features' changes from neutral."""

    @property
    def personal(self) -> bool:
        """Whether that neutral is the person's own."""


class MouthHmm:
    """Each tracker measures the mouth in its own way, and so has its own `file`."""

    def __init__(self, file: str = "hmm") -> None:
        self._models = parameter_rows(file)
        self._paths: Floats | None = None
        self._remainder = 0.0

    def __call__(self, features: MouthFeatures, elapsed: float) -> Mouth:
        model = self._models[features.personal]
        emissions = log_emissions(features.mouth, model) + _PRIORS
        if self._paths is None:
            self._paths = emissions
        else:
            # A slow source's frame is observed several times, and a fast one's not always.
            steps, self._remainder = divmod(self._remainder + elapsed + STEP / 2, STEP)
            self._remainder -= STEP / 2
            for _ in range(min(int(steps), _MAX_STEPS)):
                self._paths = viterbi_step(self._paths, model["log_transitions"], emissions)
        return _STATE_SHAPES[self._paths.argmax()]

    def probabilities(self) -> dict[Mouth, float]:
        """After the last call, each shape's probability, by the best path into it."""
        assert self._paths is not None
        best_paths = np.maximum.reduceat(self._paths, _FIRST_STATES)
        return dict(zip(STATES, softmax(best_paths.tolist()), strict=True))
