"""Keeping each face's signs of life, while it is tracked and while it is left alone."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import Final

from perception.crop import SquareCrop
from perception.liveness.template import FaceChange, FaceTemplate, TemplateMatch
from perception.thumbnail import NOISE, FrameCache, Thumbnail
from perception.tracking.base import FaceDetection

# MERGED from perception.liveness.signs:
# The signs of life that one face has shown: its features change, or it moves in the room.

SCENERY_AFTER: Final = 10.0
"""Seconds without a sign of life."""
_LIFELESS_AFTER = 1.3
"""The same, for a face that has never given one."""
_LIVELY_AFTER = 1.5
"""Seconds of movement that count as much as a change in the features. A picture may be carried."""
_PERIOD, _UNTRACKED_PERIOD, _REST = 0.09, 0.19, 3.0
"""Seconds between comparisons, and without any after a lively face's last sign."""
_SETTLED = 1.0
"""Seconds for which a new look must last to replace the old, as when a lamp is lit."""
_BY_NOISE, _BY_CHANGE = 0.5, 0.1
"""How much of a proof that the source is no photo it is if the picture differs about an unchanged
face: faintly, as a camera's does, or plainly, as the next of some slides also would."""
_AT_REST = 0.2
"""Seconds."""

_SHIFT, _SHIFT_BY_ERROR = 0.008, 0.25
"""The least shift that counts, in crop widths, and how that grows with a comparison's error."""
_FAR = 0.15
"""A shift that is more than a camera's shaking."""
_SMEARED, _SMEARED_FOR = 130.0, 2.0
"""A codec smears a picture that moves, for these seconds: the excess may rise by this many pixels
over the crop's width."""
_NEAR = 0.04
"""A template can be aligned from this many crop widths away."""


class _Movement(Enum):
    NONE = auto()
    FACE = auto()
    CAMERA = auto()
    EITHER = auto()


class _Reference:
    """A face as it once looked, and where it was in the room. `age` is in seconds."""

    def __init__(self, view: FrameCache, crop: SquareCrop) -> None:
        self.template, self.age = FaceTemplate(view.picture, crop), 0.0
        self._crop, self._background = crop, view.background

    def movement(self, view: FrameCache, comparison: TemplateMatch) -> _Movement:
        """What has moved since."""
        if not (crop := comparison.crop):
            return _Movement.NONE
        shift = abs(crop.centre - self._crop.centre) / abs(crop.edge)
        if shift < _SHIFT + _SHIFT_BY_ERROR * comparison.error:
            return _Movement.NONE
        views = view.background, self._crop, crop
        stayed, plain = self._background.stayed(*views), comparison.change is not FaceChange.UNCLEAR
        if stayed or (plain and self._background.parted(*views)):
            return _Movement.FACE
        if stayed is None:
            return _Movement.FACE if shift > _FAR else _Movement.EITHER
        if shift > _FAR:
            if self._background.strayed(*views):
                return _Movement.FACE
            self._crop, self._background = crop, view.background
        return _Movement.CAMERA


class LivenessState:
    """One face's. It is at `crop`, and was last seen `unseen` seconds ago.

    It is `alive` from any sign of life until it has given none for `SCENERY_AFTER`, and `lively`
    too if that was more than a picture's being moved. It is `unchanged` if it looks as it did.
    """

    _thumbnail: Thumbnail
    """The frame of the last comparison."""

    def __init__(self, crop: SquareCrop) -> None:
        self.crop, self.unseen = crop, 0.0
        self.alive = self.lively = self.unchanged = self._shifting = False
        self._anchor: _Reference | None = None
        self._recent: _Reference | None = None
        self._still = self._unclear = self._waited = self._rest = self._moving = 0.0
        self._filmed = 0.0
        self._since_sign, self._since_shaken, self._place = 0.0, math.inf, crop

    @property
    def lifeless(self) -> bool:
        """Whether it has been watched for long enough that most people would have given a sign."""
        return not self.alive and self._still >= _LIFELESS_AFTER

    @property
    def filmed(self) -> bool:
        """Whether the source is a video. A photo repeats exactly, over the whole picture."""
        return self._filmed >= 1

    @property
    def at_rest(self) -> bool:
        """Whether it can be watched where it is, with no tracker."""
        settled = self.lifeless or (self.alive and self._still >= _AT_REST)
        return settled and self.unchanged and not self._shifting

    @property
    def scenery(self) -> bool:
        return self.filmed and self._still >= SCENERY_AFTER

    def is_at(self, view: FrameCache, crop: SquareCrop) -> bool:
        """Whether the face in this crop is this one, unchanged."""
        anchor = self._anchor
        return bool(
            anchor and anchor.template.compare(view.picture, crop).change is FaceChange.NONE
        )

    def watch(self, view: FrameCache, tracked: SquareCrop | None, elapsed: float) -> bool:
        """Whether the next frame gives a sign. `tracked` is where a tracker has the face."""
        self._waited += elapsed
        self._since_sign += elapsed
        self._since_shaken += elapsed
        if tracked and (not self.unchanged or tracked.distance(self.crop) > _NEAR):
            self.crop, self._shifting = tracked, True
        elif not tracked and self.lifeless:
            # Whatever made the tracker lose it may have dragged the crop away first.
            self.crop = self._place
        if self._waited < self._period(tracked):
            return False
        waited, self._waited = self._waited, 0.0
        if self._anchor:
            self._compare(view, self._anchor, tracked, waited)
        elif tracked:
            self._anchor, self._still = _Reference(view, tracked), self._rest
        self._thumbnail = view.thumbnail
        return not self._since_sign

    def _period(self, tracked: SquareCrop | None) -> float:
        if not self._anchor:
            return self._rest
        if not tracked:
            return _UNTRACKED_PERIOD
        # Someone who is about to be dropped must not blink unseen.
        return 0 if self.alive and self.filmed and self._still > _REST + 1 else _PERIOD

    def _compare(
        self, view: FrameCache, anchor: _Reference, tracked: SquareCrop | None, waited: float
    ) -> None:
        found = anchor.template.compare(view.picture, self.crop)
        self.unchanged = found.change is FaceChange.NONE
        if self._shows_life(view, anchor, found):
            return
        if self.unchanged and found.crop:
            self._shifting = found.crop.distance(self._place) > _NEAR
            self.crop = self._place = found.crop
            # Whatever hid it meanwhile, it has not stirred.
            self._still += self._unclear + waited
            if difference := view.thumbnail.difference(self._thumbnail):
                self._filmed += _BY_NOISE if difference <= NOISE else _BY_CHANGE
            self._recent, self._unclear, self.unseen = None, 0.0, 0.0
            if self.scenery:
                self.alive = self.lively = False
                self._moving = 0.0
            return
        self._unclear += waited
        if tracked:
            self._compare_with_recent(view, tracked, waited, same=found.crop is not None)

    def _compare_with_recent(
        self, view: FrameCache, tracked: SquareCrop, waited: float, *, same: bool
    ) -> None:
        """A face that is the `same` as the anchor's has only had its light changed."""
        if recent := self._recent:
            found = recent.template.compare(view.picture, tracked)
            if self._shows_life(view, recent, found):
                return
            if found.change is FaceChange.NONE:
                recent.age += waited
                if recent.age >= _SETTLED:
                    self._anchor, self._recent, self._unclear = recent, None, 0.0
                    self._still = self._still + recent.age if same and not self.alive else 0.0
                return
        self._recent = _Reference(view, tracked)

    def _shows_life(self, view: FrameCache, reference: _Reference, found: TemplateMatch) -> bool:
        """If it does, the watch begins again."""
        movement = reference.movement(view, found)
        if movement is _Movement.CAMERA:
            self._since_shaken = 0.0
        smear = _SMEARED / abs(self.crop.edge) * (self._since_shaken < _SMEARED_FOR)
        own = found.change is FaceChange.FEATURES and found.excess >= 1 + smear
        # Someone who has shown life has the benefit of the doubt.
        if not (own or movement is _Movement.FACE or (movement is _Movement.EITHER and self.alive)):
            return False
        if self.alive:
            self._moving += min(self._since_sign, _LIVELY_AFTER / 3)
        self.alive, self.unchanged = True, False
        self.lively |= own or self._moving >= _LIVELY_AFTER
        self._anchor = self._recent = None
        self._still = self._unclear = self._since_sign = 0.0
        self._filmed, self._rest = 0.0, _REST * self.lively
        return True


_SAME_PLACE, _LIFELESS_PLACE = 0.2, 0.4
"""Crop widths. A lifeless face is found again when it is half hidden, and so less exactly."""
_REMEMBERED, _LIFELESS_REMEMBERED = 2.0, 600.0
"""Seconds for which a face that is out of sight is remembered."""
_MOST_UNTRACKED = 32


class LivenessMonitor:
    """A lifeless face is still watched once its tracker has let it go, for far less.

    `stirred` says that such a face gave a sign of life in the last frame.
    """

    def __init__(self) -> None:
        self.stirred = False
        self._tracked: dict[int, LivenessState] = {}
        self._untracked: list[LivenessState] = []

    def unproven(self) -> int:
        """How many of the tracked faces have shown no life."""
        return sum(not signs.alive for signs in self._tracked.values())

    def at_rest(self) -> list[LivenessState]:
        """The faces that need no tracker to be watched."""
        return [signs for signs in (*self._tracked.values(), *self._untracked) if signs.at_rest]

    def interrupt(self) -> None:
        """The next tracks are another tracker's."""
        self._untracked += self._tracked.values()
        self._tracked = {}

    def signs_of(
        self, view: FrameCache, sightings: Sequence[FaceDetection], elapsed: float
    ) -> list[LivenessState]:
        """Those of each face in the next frame. A face that is found again has its old ones."""
        before, tracks = self._tracked, {seen.track for seen in sightings}
        self._untracked += [signs for track, signs in before.items() if track not in tracks]
        self._tracked = {
            seen.track: before.get(seen.track) or self._recalled(view, seen.crop)
            for seen in sightings
        }
        self._forget(elapsed)
        return list(self._tracked.values())

    def watch(self, view: FrameCache, sightings: Sequence[FaceDetection], elapsed: float) -> None:
        """Look for signs of life in the same frame."""
        for seen in sightings:
            self._tracked[seen.track].watch(view, seen.crop, elapsed)
        self.stirred = sum(signs.watch(view, None, elapsed) for signs in self._untracked) > 0

    def _forget(self, elapsed: float) -> None:
        """Let go of the faces that have been out of sight for too long."""
        for signs in self._tracked.values():
            signs.unseen = 0.0
        for signs in self._untracked:
            signs.unseen += elapsed
        self._untracked = [
            signs
            for signs in self._untracked[-_MOST_UNTRACKED:]
            if signs.unseen < (_LIFELESS_REMEMBERED if signs.lifeless else _REMEMBERED)
        ]

    def _recalled(self, view: FrameCache, crop: SquareCrop) -> LivenessState:
        """By its place or, since the camera may have turned, by its look."""
        for signs in sorted(self._untracked, key=lambda each: crop.distance(each.crop)):
            there = crop.distance(signs.crop) < (_LIFELESS_PLACE if signs.lifeless else _SAME_PLACE)
            if there or (signs.lifeless and not signs.unchanged and signs.is_at(view, crop)):
                self._untracked.remove(signs)
                return signs
        return LivenessState(crop)
