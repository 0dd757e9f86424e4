"""Section 2: following one face from frame to frame."""

from functools import cache

import numpy as np

from perception.features.pose import Matrix
from perception.features.units import WIREFRAME_UNITS
from perception.reading import Picture
from perception.resources import parameters
from perception.tracking.wireframe.leaps import after_leap
from perception.tracking.wireframe.matching import Belief, Templates
from perception.tracking.wireframe.placing import change_of
from perception.tracking.wireframe.state import MOVING, POSE, UNITS, State, step_between, stepped
from perception.tracking.wireframe.texture import Patch, Texture

_MOUTH = [
    place
    for place, name in enumerate(WIREFRAME_UNITS, UNITS.start)
    if not ("brow" in name or "blink" in name)
]
_HEAD_MOVES = np.array([0.08, 0.06, 0.05, 0.8, 0.8, 0.03])
_FACE_MOVES = 0.55
"""The usual step from one frame to the next: of the head, and of the units, in their deviations."""
_ALIKE = 0.7
"""A texture less like the last one than this may have leapt."""
_PREVIOUS, _FIRST, _FITTED = 1.0, 0.5, 0.65
"""The weight of each kind of evidence."""
_CARRIED = 0.1
"""How firmly, against the fitted matrix, the result of matching the previous frame is kept."""
_SETTLED = 70.0
"""A correction larger than this, in that matrix's squared errors, is made again."""


class Follower:
    """`state` is the wireframe's in the last frame, and `texture` was taken just short of it."""

    def __init__(self, patch: Patch, texture: Texture) -> None:
        self.patch, self.texture, self.state = patch, texture, texture.state
        self._previous = Templates(texture)

    def follow(self, picture: Picture, first: Templates, *, mouth: bool = True) -> None:
        """A `mouth` that is not followed starts from the first frame's, so no hand drags it off."""
        patch = Patch(picture, self.state)
        state = self._from_previous(patch)
        if not mouth:
            state[_MOUTH] = first.texture.state[_MOUTH]
        self.patch = patch
        self.settle(state, first)

    def settle(self, state: State, first: Templates, rounds: int = 2) -> None:
        """Correct a state by the first frame, which keeps errors from adding up."""
        fitted = parameters("wireframe_fit")
        information = _FITTED * fitted["follow_information"].astype(float)
        staying = _usual_step().joined(Belief.about(np.zeros(MOVING), _CARRIED * information))
        for _ in range(rounds):
            texture = self.patch.texture(state)
            step = np.asarray(fitted["follow"] @ change_of(texture, first.texture), float)
            belief = Belief.about(step, information)
            step = first.step_to(texture, belief.joined(staying), 2, _FIRST)
            state = stepped(state, step)
            if step @ information @ step < _SETTLED:
                break
        self.texture, self.state, self._previous = texture, state, Templates(texture)

    def _from_previous(self, patch: Patch) -> State:
        before = self.texture
        texture = patch.texture(before.state)
        if (likeness := texture.likeness(before)) < _ALIKE:
            leapt = patch.texture(after_leap(self.patch, patch, before.state))
            texture = leapt if leapt.likeness(before) > likeness else texture
        step = self._previous.step_to(texture, _usual_step(), 3, _PREVIOUS)
        return stepped(stepped(texture.state, step), step_between(before.state, self.state))


@cache
def _usual_step() -> Belief:
    spread: Matrix = np.zeros((MOVING, MOVING))
    spread[POSE, POSE] = np.diag(_HEAD_MOVES**2)
    units = parameters("wireframe_shape")["covariance"]
    spread[UNITS, UNITS] = _FACE_MOVES**2 * (units + 0.1 * np.diag(units.diagonal()))
    return Belief.about(np.zeros(MOVING), np.asarray(np.linalg.inv(spread), float))
