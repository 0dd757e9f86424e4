"""One face for as long as it is followed: whether the wireframe is still on it, and its anchor."""

import math
from collections.abc import Callable
from typing import NamedTuple

from perception.reading import Picture
from perception.tracking.crop import Crop
from perception.tracking.wireframe.anchor import Anchor
from perception.tracking.wireframe.follower import Follower
from perception.tracking.wireframe.placing import judged, placed
from perception.tracking.wireframe.state import (
    PITCH,
    PROPORTIONS,
    UNITS,
    YAW,
    State,
    crop_of,
    level_of,
)
from perception.tracking.wireframe.texture import Patch, Texture

_REVIEW = 0.3
"""Seconds between fresh fits, which find a slipped wireframe and a better first frame."""
_LAST_STAGES = slice(-3, None)
_A_FACE, _SURELY_A_FACE = -1.0, 3.0
_THE_SAME, _NOTHING_LIKE = 0.35, 0.15
_PATIENCE = 0.25
"""Seconds of doubt after which the face is lost."""
_SLIPPED = 0.07
_MOST_TURN, _LEAST_SCALE = 1.35, 1.8


class Sighting(NamedTuple):
    """One face in one picture. `units` are WIREFRAME_UNITS from its rest, in centimetres.

    While it is not `sure`, the wireframe may be slipping off. `hidden` is said of the mouth.
    """

    track: int
    next_crop: Crop
    state: State
    units: State
    sure: bool
    hidden: bool
    take_neutral: Callable[[], None]


class Track:
    """`likeness` is how like its anchor the face was in the last frame."""

    def __init__(self, number: int, patch: Patch, fit: Texture, known: Anchor | None = None):
        self.number, self.anchor = number, known or Anchor(fit)
        self._follower = Follower(patch, fit)
        if known:
            self._restart(fit)
        self._doubt = self._unreviewed = 0.0
        self._look()

    @property
    def state(self) -> State:
        return self._follower.state

    def follow(self, picture: Picture, elapsed: float) -> bool:
        """False if the face is lost."""
        self._follower.follow(picture, self.anchor.templates)
        state, (height, width) = self.state, picture.shape[:2]
        centre = crop_of(state).centre
        within = 0 <= centre.real <= width and 0 <= centre.imag <= height
        sized = _LEAST_SCALE < abs(level_of(state)) < max(width, height) / 8
        if not (within and sized and math.hypot(state[YAW], state[PITCH]) < _MOST_TURN):
            return False
        self._look()
        self._unreviewed += elapsed
        if self._unreviewed >= _REVIEW or not self._sure:
            self._review()
        self._doubt = 0 if self._sure else self._doubt + elapsed
        return self._sure or (self._doubt < _PATIENCE and self.likeness > _NOTHING_LIKE)

    def sighting(self) -> Sighting:
        state = self.state
        units = state[UNITS] - self.anchor.rest
        return Sighting(
            self.number, crop_of(state), state, units, self._sure, self._hidden, self._take_neutral
        )

    def _take_neutral(self) -> None:
        self.anchor = Anchor(self._follower.patch.texture(self.state), taken=True)

    def _look(self) -> None:
        texture = self._follower.texture
        judgement = judged(texture)
        self.likeness = texture.likeness(self.anchor.templates.texture)
        self._sure = judgement.face > _A_FACE or self.likeness > _THE_SAME
        self._hidden = judgement.hidden > 0

    def _review(self) -> None:
        patch, state = self._follower.patch, self.state
        fit = placed(patch, state, _LAST_STAGES)
        elapsed, self._unreviewed = self._unreviewed, 0
        if judged(fit).face < _SURELY_A_FACE:
            return
        if self.anchor.yields_to(fit):
            self.anchor, self._follower = Anchor(fit), Follower(patch, fit)
        elif not self._sure or crop_of(state).distance(crop_of(fit.state)) > _SLIPPED:
            self._restart(fit)
        else:
            self.anchor.creep(fit, state[UNITS], elapsed)
            return
        self._look()

    def _restart(self, fit: Texture) -> None:
        """Go on from a fresh fit, with the anchor's proportions."""
        first, state = self.anchor.templates, fit.state.copy()
        state[PROPORTIONS] = first.texture.state[PROPORTIONS]
        self._follower.settle(state, first, rounds=4)
