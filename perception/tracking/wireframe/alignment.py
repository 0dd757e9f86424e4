"""Aligning the wireframe to a face, which the paper's users did with clicks.

This is the supervised descent method of Xiong and De la Torre (2013): each stage is one matrix that
turns a texture's features into a step.
"""

from typing import NamedTuple

import numpy as np

from perception.reading import Floats
from perception.resources import parameters
from perception.tracking.wireframe.state import MOVING, PITCH, SHAPE, UNITS, YAW, State, apply_step
from perception.tracking.wireframe.texture import FacePatch, FaceTexture

_ONE = np.ones(1, np.float32)


class FitScores(NamedTuple):
    """Log odds: that a texture is a well aligned face, that its mouth is occluded, and that it
    would look neutral to someone who did not know the person."""

    face: float
    occluded: float
    neutral: float


def descent_features(texture: FaceTexture) -> Floats:
    """The input of a stage, and of `score_fit`."""
    state = texture.state
    parts = texture.descriptor, state[: PITCH + 1], state[SHAPE], _ONE
    return np.concatenate(parts, dtype=np.float32)


def reference_features(texture: FaceTexture, reference: FaceTexture) -> Floats:
    """The input of the regression that corrects a state by the reference frame."""
    now, then = texture.state, reference.state
    moved = now[:MOVING] - then[:MOVING]
    parts = texture.descriptor - reference.descriptor, moved[[YAW, PITCH]], moved[UNITS]
    return np.concatenate(parts, dtype=np.float32)


def identity_features(texture: FaceTexture, reference: FaceTexture) -> Floats:
    """The input of `mismatch_logit`. Shape-free textures are too alike for a correlation."""
    return np.concatenate([np.abs(texture.descriptor - reference.descriptor), _ONE])


def align(patch: FacePatch, state: State, stages: slice = slice(None)) -> FaceTexture:
    """The texture of the best fit near a state. Later stages take smaller steps."""
    for stage in parameters("wireframe_fit")["stages"][stages]:
        state = apply_step(state, stage @ descent_features(patch.texture(state)))
    return patch.texture(state)


def mismatch_logit(texture: FaceTexture, reference: FaceTexture) -> float:
    """The log odds that a texture is of someone other than the reference's person."""
    weights = parameters("wireframe_readout")["stranger"]
    return float(weights @ identity_features(texture, reference))


def score_fit(texture: FaceTexture) -> FitScores:
    return FitScores(*(parameters("wireframe_fit")["judges"] @ descent_features(texture)).tolist())
