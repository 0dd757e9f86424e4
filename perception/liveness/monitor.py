"""Each face's liveness over time: its features change, or it moves against the background."""

import math
from collections.abc import Sequence
from enum import Enum, auto
from typing import Final

from perception.crop import SquareCrop
from perception.liveness.template import FaceChange, FaceTemplate, TemplateMatch
from perception.thumbnail import NOISE, FrameCache, Thumbnail
from perception.tracking.base import FaceDetection

_EXPIRE_AFTER: Final = 10.0
"""Seconds without a sign of life after which a face in a video counts as a picture."""
_STATIC_AFTER = 1.3
"""Seconds after which a face that has shown no sign of life counts as static."""
_ANIMATED_AFTER = 1.5
"""Seconds of movement that count as much as a change in the features. A picture may be carried."""
_PERIOD, _UNTRACKED_PERIOD, _COOLDOWN = 0.09, 0.19, 3.0
"""Seconds between comparisons, and without any after an animated face's last sign."""
_REPLACE_AFTER = 1.0
"""Seconds for which a new appearance must last to become the reference, as when a lamp is lit."""
_NOISE_EVIDENCE, _CHANGE_EVIDENCE = 0.5, 0.1
"""The evidence that the source is a video, of the 1 needed, when the frame differs around an
unchanged face: faintly, as sensor noise does, or strongly, as a slide show does too."""
_STATIONARY_AFTER = 0.2
"""Seconds."""

_MIN_SHIFT, _SHIFT_PER_ERROR = 0.008, 0.25
"""The least shift that counts, in crop widths, and how that grows with a comparison's error."""
_LARGE_SHIFT = 0.15
"""A shift that is more than a camera's shaking."""
_SMEAR, _SMEAR_SECONDS = 130.0, 2.0
"""A codec smears a picture that moves, for these seconds: the excess may rise by this many pixels
over the crop's width."""
_ALIGNMENT_RANGE = 0.04
"""A template can be aligned from this many crop widths away."""


class _Movement(Enum):
    NONE = auto()
    FACE = auto()
    CAMERA = auto()
    EITHER = auto()


class _Reference:
    """A face's template and its position against the background. `age` is in seconds."""

    def __init__(self, frame: FrameCache, crop: SquareCrop) -> None:
        self.template, self.age = FaceTemplate(frame.image, crop), 0.0
        self._crop, self._background = crop, frame.background

    def movement(self, frame: FrameCache, comparison: TemplateMatch) -> _Movement:
        """What has moved since."""
        if not (crop := comparison.crop):
            return _Movement.NONE
        shift = abs(crop.centre - self._crop.centre) / abs(crop.edge)
        if shift < _MIN_SHIFT + _SHIFT_PER_ERROR * comparison.error:
            return _Movement.NONE
        views = frame.background, self._crop, crop
        is_static = self._background.is_static(*views)
        clear = comparison.change is not FaceChange.UNCLEAR
        if is_static or (clear and self._background.moved_against_body(*views)):
            return _Movement.FACE
        if is_static is None:
            return _Movement.FACE if shift > _LARGE_SHIFT else _Movement.EITHER
        if shift > _LARGE_SHIFT:
            if self._background.moved_differently(*views):
                return _Movement.FACE
            self._crop, self._background = crop, frame.background
        return _Movement.CAMERA


class LivenessState:
    """The liveness of one face, which is at `crop` and was last seen `unseen` seconds ago.

    It is `alive` from any sign of life until it has `expired`, and `animated` too if the sign was
    more than a picture's being moved. It is `unchanged` if it matches its reference.
    """

    _thumbnail: Thumbnail
    """The frame of the last comparison."""

    def __init__(self, crop: SquareCrop) -> None:
        self.crop, self.unseen = crop, 0.0
        self.alive = self.animated = self.unchanged = self._shifting = False
        self._reference: _Reference | None = None
        self._recent: _Reference | None = None
        self._still = self._unclear = self._waited = self._cooldown = self._moving = 0.0
        self._video_evidence = 0.0
        self._since_sign, self._since_shaken, self._last_match = 0.0, math.inf, crop

    @property
    def static(self) -> bool:
        """Whether it has shown no life for so long that most people would have."""
        return not self.alive and self._still >= _STATIC_AFTER

    @property
    def in_video(self) -> bool:
        """Whether the source is a video. A photo repeats exactly, over the whole frame."""
        return self._video_evidence >= 1

    @property
    def stationary(self) -> bool:
        """Whether it can be monitored where it is, with no tracker."""
        settled = self.static or (self.alive and self._still >= _STATIONARY_AFTER)
        return settled and self.unchanged and not self._shifting

    @property
    def expired(self) -> bool:
        return self.in_video and self._still >= _EXPIRE_AFTER

    def is_at(self, frame: FrameCache, crop: SquareCrop) -> bool:
        """Whether the face in this crop is this one, unchanged."""
        if not self._reference:
            return False
        return self._reference.template.compare(frame.image, crop).change is FaceChange.NONE

    def update(self, frame: FrameCache, tracked: SquareCrop | None, elapsed: float) -> bool:
        """Whether the next frame shows a sign of life. `tracked` is the tracker's crop, if any."""
        self._waited += elapsed
        self._since_sign += elapsed
        self._since_shaken += elapsed
        if tracked and (not self.unchanged or tracked.distance(self.crop) > _ALIGNMENT_RANGE):
            self.crop, self._shifting = tracked, True
        elif not tracked and self.static:
            # Whatever made the tracker lose it may have dragged the crop away first.
            self.crop = self._last_match
        if self._waited < self._period(tracked):
            return False
        waited, self._waited = self._waited, 0.0
        if self._reference:
            self._compare(frame, self._reference, tracked, waited)
        elif tracked:
            self._reference, self._still = _Reference(frame, tracked), self._cooldown
        self._thumbnail = frame.thumbnail
        return not self._since_sign

    def _period(self, tracked: SquareCrop | None) -> float:
        if not self._reference:
            return self._cooldown
        if not tracked:
            return _UNTRACKED_PERIOD
        # Someone who is about to be dropped must not blink unseen.
        return 0 if self.alive and self.in_video and self._still > _COOLDOWN + 1 else _PERIOD

    def _compare(
        self, frame: FrameCache, reference: _Reference, tracked: SquareCrop | None, waited: float
    ) -> None:
        found = reference.template.compare(frame.image, self.crop)
        self.unchanged = found.change is FaceChange.NONE
        if self._shows_life(frame, reference, found):
            return
        if self.unchanged and found.crop:
            self._shifting = found.crop.distance(self._last_match) > _ALIGNMENT_RANGE
            self.crop = self._last_match = found.crop
            # Whatever occluded it meanwhile, it has not moved.
            self._still += self._unclear + waited
            if difference := frame.thumbnail.difference(self._thumbnail):
                self._video_evidence += _NOISE_EVIDENCE if difference <= NOISE else _CHANGE_EVIDENCE
            self._recent, self._unclear, self.unseen = None, 0.0, 0.0
            if self.expired:
                self.alive = self.animated = False
                self._moving = 0.0
            return
        self._unclear += waited
        if tracked:
            self._compare_with_recent(frame, tracked, waited, same=found.crop is not None)

    def _compare_with_recent(
        self, frame: FrameCache, tracked: SquareCrop, waited: float, *, same: bool
    ) -> None:
        """A face that is the `same` as the reference has only had its lighting changed."""
        if recent := self._recent:
            found = recent.template.compare(frame.image, tracked)
            if self._shows_life(frame, recent, found):
                return
            if found.change is FaceChange.NONE:
                recent.age += waited
                if recent.age >= _REPLACE_AFTER:
                    self._reference, self._recent, self._unclear = recent, None, 0.0
                    self._still = self._still + recent.age if same and not self.alive else 0.0
                return
        self._recent = _Reference(frame, tracked)

    def _shows_life(self, frame: FrameCache, reference: _Reference, found: TemplateMatch) -> bool:
        """If it does, the references are dropped and the timers start again."""
        movement = reference.movement(frame, found)
        if movement is _Movement.CAMERA:
            self._since_shaken = 0.0
        smear = _SMEAR / abs(self.crop.edge) * (self._since_shaken < _SMEAR_SECONDS)
        deformed = found.change is FaceChange.FEATURES and found.excess >= 1 + smear
        # Someone who has shown life has the benefit of the doubt.
        moved = movement is _Movement.FACE or (movement is _Movement.EITHER and self.alive)
        if not (deformed or moved):
            return False
        if self.alive:
            self._moving += min(self._since_sign, _ANIMATED_AFTER / 3)
        self.alive, self.unchanged = True, False
        self.animated |= deformed or self._moving >= _ANIMATED_AFTER
        self._reference = self._recent = None
        self._still = self._unclear = self._since_sign = 0.0
        self._video_evidence, self._cooldown = 0.0, _COOLDOWN * self.animated
        return True


_RECALL_RANGE, _STATIC_RECALL_RANGE = 0.2, 0.4
"""Crop widths. A static face is detected again while half occluded, and so less exactly."""
_MEMORY, _STATIC_MEMORY = 2.0, 600.0
"""Seconds for which a face that is out of sight is remembered."""
_MAX_UNTRACKED = 32


class LivenessMonitor:
    """Keeps each face's `LivenessState`, also once its track is dropped, which costs far less.

    `untracked_moved` says that an untracked face gave a sign of life in the last frame.
    """

    def __init__(self) -> None:
        self.untracked_moved = False
        self._tracked: dict[int, LivenessState] = {}
        self._untracked: list[LivenessState] = []

    def unproven(self) -> int:
        """How many of the tracked faces have shown no life."""
        return sum(not state.alive for state in self._tracked.values())

    def stationary(self) -> list[LivenessState]:
        """The faces that can be monitored with no tracker."""
        return [state for state in (*self._tracked.values(), *self._untracked) if state.stationary]

    def interrupt(self) -> None:
        """The next tracks are another tracker's."""
        self._untracked += self._tracked.values()
        self._tracked = {}

    def associate(
        self, frame: FrameCache, detections: Sequence[FaceDetection], elapsed: float
    ) -> list[LivenessState]:
        """The state of each face in the next frame. A face that is found again keeps its own."""
        before, crops = self._tracked, {each.track_id: each.crop for each in detections}
        self._untracked += [state for track_id, state in before.items() if track_id not in crops]
        self._tracked = {
            track_id: before.get(track_id) or self._recall(frame, crop)
            for track_id, crop in crops.items()
        }
        self._forget(elapsed)
        return list(self._tracked.values())

    def update(
        self, frame: FrameCache, detections: Sequence[FaceDetection], elapsed: float
    ) -> None:
        """Look for signs of life in the same frame."""
        for detection in detections:
            self._tracked[detection.track_id].update(frame, detection.crop, elapsed)
        signs = [state.update(frame, None, elapsed) for state in self._untracked]
        self.untracked_moved = any(signs)

    def _forget(self, elapsed: float) -> None:
        """Let go of the faces that have been out of sight for too long."""
        for state in self._tracked.values():
            state.unseen = 0.0
        for state in self._untracked:
            state.unseen += elapsed
        self._untracked = [
            state
            for state in self._untracked[-_MAX_UNTRACKED:]
            if state.unseen < (_STATIC_MEMORY if state.static else _MEMORY)
        ]

    def _recall(self, frame: FrameCache, crop: SquareCrop) -> LivenessState:
        """An untracked face's state, by position or, as the camera may have turned, appearance."""
        for state in sorted(self._untracked, key=lambda each: crop.distance(each.crop)):
            limit = _STATIC_RECALL_RANGE if state.static else _RECALL_RANGE
            there = crop.distance(state.crop) < limit
            if there or (state.static and not state.unchanged and state.is_at(frame, crop)):
                self._untracked.remove(state)
                return state
        return LivenessState(crop)
