"""Fitting the wireframe to a face, which the paper's users did with clicks.

Each stage is one matrix that turns the look of a texture into a step: the supervised descent of
Xiong and De la Torre (2013).
"""

from typing import NamedTuple

import numpy as np

from perception.reading import Floats
from perception.resources import parameters
from perception.tracking.wireframe.state import MOVING, PITCH, SHAPE, UNITS, YAW, State, stepped
from perception.tracking.wireframe.texture import Patch, Texture

_ONE = np.ones(1, np.float32)


class Judgement(NamedTuple):
    """Log odds: that a texture is a face with the wireframe on it, that its mouth is hidden, and
    that a stranger would take it to be at rest."""

    face: float
    hidden: float
    resting: float


def look_of(texture: Texture) -> Floats:
    """What a stage reads."""
    state = texture.state
    return np.concatenate(
        [texture.summary, state[: PITCH + 1], state[SHAPE], _ONE], dtype=np.float32
    )


def change_of(texture: Texture, first: Texture) -> Floats:
    """What the matrix that compares a face with its own first frame reads."""
    now, then = texture.state, first.state
    moved = now[:MOVING] - then[:MOVING]
    parts = texture.summary - first.summary, moved[[YAW, PITCH]], moved[UNITS]
    return np.concatenate(parts, dtype=np.float32)


def unlikeness_of(texture: Texture, first: Texture) -> Floats:
    """What tells two people apart. Laid flat, all faces are too alike for a correlation to."""
    return np.concatenate([np.abs(texture.summary - first.summary), _ONE])


def placed(patch: Patch, state: State, stages: slice = slice(None)) -> Texture:
    """The texture of the best fit near a state. Later stages take smaller steps."""
    for stage in parameters("wireframe_fit")["stages"][stages]:
        state = stepped(state, stage @ look_of(patch.texture(state)))
    return patch.texture(state)


def strangeness(texture: Texture, first: Texture) -> float:
    """The log odds that a texture is of someone other than the first frame's person."""
    return float(parameters("wireframe_readout")["stranger"] @ unlikeness_of(texture, first))


def judged(texture: Texture) -> Judgement:
    return Judgement(*(parameters("wireframe_fit")["judges"] @ look_of(texture)).tolist())
