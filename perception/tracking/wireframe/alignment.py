"""Fitting the wireframe to a face, which the paper's users did with clicks.

Each stage is one matrix that turns the look of a texture into a step: the supervised descent of
Xiong and De la Torre (2013).
"""

from typing import NamedTuple

import numpy as np

from perception.reading import Floats
from perception.resources import parameters
from perception.tracking.wireframe.state import MOVING, PITCH, SHAPE, UNITS, YAW, State, apply_step
from perception.tracking.wireframe.texture import FacePatch, FaceTexture

_ONE = np.ones(1, np.float32)


class FitScores(NamedTuple):
    """Log odds: that a texture is a face with the wireframe on it, that its mouth is hidden, and
    that a stranger would take it to be at rest."""

    face: float
    hidden: float
    resting: float


def descent_features(texture: FaceTexture) -> Floats:
    """What a stage reads."""
    state = texture.state
    return np.concatenate(
        [texture.summary, state[: PITCH + 1], state[SHAPE], _ONE], dtype=np.float32
    )


def reference_features(texture: FaceTexture, first: FaceTexture) -> Floats:
    """What the matrix that compares a face with its own first frame reads."""
    now, then = texture.state, first.state
    moved = now[:MOVING] - then[:MOVING]
    parts = texture.summary - first.summary, moved[[YAW, PITCH]], moved[UNITS]
    return np.concatenate(parts, dtype=np.float32)


def identity_features(texture: FaceTexture, first: FaceTexture) -> Floats:
    """What tells two people apart. Laid flat, all faces are too alike for a correlation to."""
    return np.concatenate([np.abs(texture.summary - first.summary), _ONE])


def placed(patch: FacePatch, state: State, stages: slice = slice(None)) -> FaceTexture:
    """The texture of the best fit near a state. Later stages take smaller steps."""
    for stage in parameters("wireframe_fit")["stages"][stages]:
        state = apply_step(state, stage @ descent_features(patch.texture(state)))
    return patch.texture(state)


def strangeness(texture: FaceTexture, first: FaceTexture) -> float:
    """The log odds that a texture is of someone other than the first frame's person."""
    return float(parameters("wireframe_readout")["stranger"] @ identity_features(texture, first))


def judged(texture: FaceTexture) -> FitScores:
    return FitScores(*(parameters("wireframe_fit")["judges"] @ descent_features(texture)).tolist())
