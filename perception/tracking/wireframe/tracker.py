"""Section 5: the detector places the wireframe, and places it again whenever the face is lost."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from perception.crop import SquareCrop, same_face
from perception.features.geometric import WIREFRAME_UNITS
from perception.names import MOST_FACES
from perception.reading import Picture
from perception.tracking.wireframe.alignment import align, mismatch_logit, score_fit
from perception.tracking.wireframe.detector import (
    GreyPyramid,
    HaarDetection,
    HaarDetector,
    HaarScheduler,
)
from perception.tracking.wireframe.matching import TemplateSet, TemplateTracker
from perception.tracking.wireframe.state import (
    PITCH,
    PROPORTIONS,
    UNITS,
    YAW,
    State,
    centimetre_of,
    crop_of,
)
from perception.tracking.wireframe.texture import MOUTH, FacePatch, FaceTexture
from perception.zones import FaceQuery


def _ramp(value: float, none: float, full: float) -> float:
    """A soft threshold: 0 at `none` and 1 at `full`, linear between them and clamped beyond."""
    return min(max((value - none) / (full - none), 0), 1)


_MAX_NEUTRAL_LOGIT = 3.0
_CLEARLY_BETTER, _FAR_BETTER = 1.5, 8.0
"""Differences in `reference_quality`."""
_ANGLE_COST = 0.17
"""The radians of head rotation that cost a frame as much quality as one unit of log odds."""
_UNREADABLE_ANGLES, _ANGLE_MARGIN = (0.65, 0.45), 0.15
"""Radians. A later frame may be turned further than the reference, by the margin."""
_STALE, _STALE_IF_TAKEN = 0.55, 0.4
"""A neutral face that correlates less with the reference is in other light, or someone else's."""
_NEARLY_STILL, _DRIFT_SECONDS = 0.7, 3.0
"""Movement of fewer centimetres than this, in a face that looks neutral, fades in these seconds."""
_OBVIOUS = np.array(
    [
        [sum(gain for part, gain in gains.items() if part in name) for name in WIREFRAME_UNITS]
        for gains in ({"corner": 0.8}, {"lips_apart": 0.9}, {"blink": 1.1})
    ]
)
"""A smile, an open mouth and shut eyes, each scaled so that nobody's neutral reaches 1."""
_SMILE, _OPEN, _ = _OBVIOUS


def _angle(state: State) -> float:
    return math.hypot(state[YAW], 0.7 * state[PITCH])


def _obviousness(units: State) -> float:
    return _ramp(float((_OBVIOUS @ units).max()), 0.5, 1)


def reference_quality(texture: FaceTexture) -> float:
    """The log odds that a frame is neutral, less penalties for rotation, occlusion and misfit."""
    scores, state = score_fit(texture), texture.state
    angle = (_angle(state) / _ANGLE_COST) ** 2
    faults = angle + max(scores.occluded + 1, 0) + max(2 - scores.face, 0)
    return float(min(scores.neutral, _MAX_NEUTRAL_LOGIT) - faults)


class ReferenceFrame:
    """The templates that each frame is matched against, and the units of the neutral face.

    The paper takes the first frame as neutral, but nobody poses for an installation, so a more
    neutral or more frontal frame replaces it. One `taken` on request stands until it is stale.
    """

    def __init__(self, texture: FaceTexture, *, taken: bool = False) -> None:
        self.texture, self.templates, self.taken = texture, TemplateSet(texture), taken
        self._quality = reference_quality(texture)
        units = texture.state[UNITS]
        # Some people's neutral is a frown, so only what is obvious counts before they have relaxed.
        shown = _obviousness(units) * _ramp(score_fit(texture).neutral, 0, -2)
        # A turned face is fitted too roughly to tell.
        shown *= _ramp(_angle(texture.state), 0.45, 0.25)
        self.neutral_units: State = units * (1 if taken else 1 - shown)
        self._times_beaten = 0

    def readability(self, state: State) -> float:
        """From 1 to 0, as this frame or the reference is turned too far for units to be read."""
        first = self.texture.state
        angle, apart = _angle(first) * (not self.taken), _angle(state - first)
        worst = max(angle, _angle(state) - _ANGLE_MARGIN, apart - _ANGLE_MARGIN)
        return _ramp(worst, *_UNREADABLE_ANGLES)

    def should_replace(self, fit: FaceTexture, units: State) -> bool:
        """Whether a fresh fit should replace this. It takes two in a row, or one far better."""
        quality, correlation = reference_quality(fit), fit.correlation(self.texture)
        if self.taken:
            better = quality > 0 and correlation < _STALE_IF_TAKEN
        else:
            stale = correlation < _STALE and quality > min(self._quality - _CLEARLY_BETTER, 0)
            better = stale or quality > self._quality + self._margin(units - self.neutral_units)
        self._times_beaten = self._times_beaten + 1 if better else 0
        at_once = not self.taken and quality > self._quality + _FAR_BETTER
        return self._times_beaten >= (1 if at_once else 2)

    def _margin(self, moved: State) -> float:
        """A fresh fit can take an expression for neutral. Tracking from a fair reference won't."""
        smile, opening = float(_SMILE @ moved), float(_OPEN @ moved)
        unsmiling = _ramp(-smile, 0.15, 0.35) * _ramp(opening, 0.3, 0.15)
        moving = math.hypot(*moved) * _ramp(self._quality, -4, -1) * (1 - unsmiling)
        return _CLEARLY_BETTER * (1 + moving) + _FAR_BETTER * _obviousness(moved)

    def correct_drift(self, fit: FaceTexture, units: State, elapsed: float) -> None:
        """Take out the small bias that slow changes of light and posture leave in the units."""
        moved = units - self.neutral_units
        looks_neutral = reference_quality(fit) > self._quality - _CLEARLY_BETTER
        if looks_neutral and math.hypot(*moved) < _NEARLY_STILL:
            self.neutral_units = self.neutral_units - moved * math.expm1(-elapsed / _DRIFT_SECONDS)


_REALIGN_PERIOD = 0.3
"""Seconds between fresh fits, which find a slipped wireframe and a better reference."""
_LAST_STAGES = slice(-3, None)
_FACE_LOGIT, _SURE_FACE_LOGIT, _COVERED_LOGIT, _MISMATCH_LOGIT = -1.0, 3.0, -5.0, 1.0
_SAME_CORRELATION, _MIN_CORRELATION, _MOUTH_CORRELATION = 0.35, 0.15, 0.42
_MOSTLY_IN_VIEW = 0.5, 0.7
"""Correlations with the reference."""
_BREAK_CORRELATION = 0.9
"""A frame that correlates less than this with the one before is a break in the video."""
_SWAP_EARLIEST, _SWAP_LATEST = 0.4, 1.5
"""Between these seconds after a break, the face may turn out to be someone else's."""
_MIN_IDENTITY_QUALITY = -3.0
"""The least quality at which people are told apart. A grimace can pass for another person."""
_MAX_UNSURE, _MAX_FACELESS = 0.25, 3.0
"""Seconds after which the face is lost: of doubt, and of matching a reference that is no face."""
_SLIPPED, _SLIPPED_UNIT = 0.07, 1.2
"""How far a fresh fit may be from the wireframe: in crop widths, and in a unit's centimetres."""
_MAX_ANGLE, _MIN_SCALE = 1.35, 1.8
"""Radians, and pixels a centimetre."""


class WireframeDetection(NamedTuple):
    """A `FaceDetection`. `units` are WIREFRAME_UNITS from the neutral face, in centimetres.

    `readability` falls from 1 to 0 as the head is turned or covered too much for those, and is 0
    while the wireframe may be slipping off. `occluded` is said of the mouth.
    """

    track_id: int
    crop: SquareCrop
    state: State
    units: State
    readability: float
    occluded: bool
    take_neutral: Callable[[], None]


class WireframeTrack:
    """One face while it is tracked. `correlation` is the last frame's with the reference."""

    def __init__(
        self, track_id: int, patch: FacePatch, fit: FaceTexture, known: ReferenceFrame | None = None
    ) -> None:
        self.track_id, self.reference = track_id, known or ReferenceFrame(fit)
        self._matcher = self._restarted(patch, fit) if known else TemplateTracker(patch, fit)
        self._unsure_for = self._faceless_for = self._since_realigned = self._since_break = 0.0
        self._score()

    @property
    def state(self) -> State:
        return self._matcher.state

    def update(self, image: Picture, elapsed: float) -> bool:
        """False if the face is lost."""
        before = self._matcher.texture
        self._matcher.update(image, self.reference.templates, mouth=not self._covered)
        state, (height, width) = self.state, image.shape[:2]
        centre = crop_of(state).centre
        within = 0 <= centre.real <= width and 0 <= centre.imag <= height
        sized = _MIN_SCALE < abs(centimetre_of(state)) < max(width, height) / 8
        if not (within and sized and math.hypot(state[YAW], state[PITCH]) < _MAX_ANGLE):
            return False
        self._score()
        smooth = self._matcher.texture.correlation(before) > _BREAK_CORRELATION
        self._since_break = self._since_break + elapsed if smooth else 0
        self._since_realigned += elapsed
        if self._since_realigned >= _REALIGN_PERIOD or not self._sure:
            self._realign()
        self._unsure_for = 0 if self._sure else self._unsure_for + elapsed
        self._faceless_for = 0 if self._is_face else self._faceless_for + elapsed
        doubted = self._unsure_for >= _MAX_UNSURE or self.correlation < _MIN_CORRELATION
        return self._faceless_for < _MAX_FACELESS and (self._sure or not doubted)

    def detection(self) -> WireframeDetection:
        state = self.state
        units = state[UNITS] - self.reference.neutral_units
        readability = self.reference.readability(state) * self._sure
        if self._covered:
            readability *= _ramp(self.correlation, *_MOSTLY_IN_VIEW)
        crop = crop_of(state)
        return WireframeDetection(
            self.track_id, crop, state, units, readability, self._occluded, self._take_neutral
        )

    def _take_neutral(self) -> None:
        self.reference = ReferenceFrame(self._matcher.patch.texture(self.state), taken=True)

    def _score(self) -> None:
        texture, first = self._matcher.texture, self.reference.texture
        scores, self.correlation = score_fit(texture), texture.correlation(first)
        self._is_face = scores.face > _FACE_LOGIT
        self._sure = self._is_face or self.correlation > _SAME_CORRELATION
        unlike = texture.correlation(first, MOUTH) < min(_MOUTH_CORRELATION, self.correlation - 0.1)
        self._covered = scores.occluded > (_COVERED_LOGIT if unlike else 0)
        self._occluded = self._covered or unlike

    def _realign(self) -> None:
        """Fit afresh, from the head's pose alone, and keep whichever wireframe matches better."""
        followed, start = self._matcher, self.state.copy()
        start[UNITS] = self.reference.neutral_units
        fit = align(followed.patch, start, _LAST_STAGES)
        elapsed, self._since_realigned = self._since_realigned, 0
        if score_fit(fit).face < _SURE_FACE_LOGIT:
            return
        if self._person_changed(fit) or self.reference.should_replace(fit, followed.state[UNITS]):
            self.reference = ReferenceFrame(fit)
            self._matcher = TemplateTracker(followed.patch, fit)
        elif self._occluded or not self._sure or _slipped(followed.state, fit.state):
            fresh = self._restarted(followed.patch, fit)
            if fresh.texture.correlation(self.reference.texture) > self.correlation:
                self._matcher = fresh
        else:
            self.reference.correct_drift(fit, followed.state[UNITS], elapsed)
        self._score()

    def _person_changed(self, fit: FaceTexture) -> bool:
        """Whether another person has taken this one's place, which needs a break in the video."""
        after_break = _SWAP_EARLIEST <= self._since_break <= _SWAP_LATEST
        if not after_break or reference_quality(fit) < _MIN_IDENTITY_QUALITY:
            return False
        return mismatch_logit(self._matcher.texture, self.reference.texture) > _MISMATCH_LOGIT

    def _restarted(self, patch: FacePatch, fit: FaceTexture) -> TemplateTracker:
        """A matcher that goes on from a fresh fit, with the reference's proportions."""
        first, state = self.reference.templates, fit.state.copy()
        state[PROPORTIONS] = first.texture.state[PROPORTIONS]
        matcher = TemplateTracker(patch, fit)
        matcher.refine(state, first, rounds=4)
        return matcher


def _slipped(state: State, fit: State) -> bool:
    apart = np.abs(state[UNITS] - fit[UNITS]).max()
    return bool(apart > _SLIPPED_UNIT or crop_of(state).distance(crop_of(fit)) > _SLIPPED)


_MAX_VOTES = 4
_MIN_SCORE = 2.5
"""What a new face must score: the log odds of its fit, plus the detector's votes."""
_MEMORY = 2.0
"""Seconds for which a lost face is searched for where it was, and its reference is kept."""
_RECOVERY_RANGE, _RECOVERY_CORRELATION = 2.0, 0.3
"""The most crop widths from a lost face, and the least correlation, to inherit its reference."""


@dataclass(eq=False)
class _Lost:
    """Unlike in the paper, a face that is soon found again keeps its reference frame. Otherwise
    an expression would become the neutral."""

    track: WireframeTrack
    last: State
    seconds: float = 0.0


class WireframeTracker:
    """Tracks up to `max_faces` faces. Not thread-safe."""

    _search: HaarScheduler

    def __init__(self, max_faces: int = 1) -> None:
        self.query, self._haar = FaceQuery(max_faces), HaarDetector()
        self._track_ids = itertools.count()
        self._tracks: list[WireframeTrack] = []
        self._lost: list[_Lost] = []
        self._size = (0, 0)

    def update(self, image: Picture, elapsed: float) -> list[WireframeDetection]:
        """The faces in the next frame of a video, `elapsed` seconds after the last."""
        pyramid = GreyPyramid(image)
        followed = [each for each in self._tracks if each.track_id not in self.query.dropped]
        self._tracks = []
        resized, self._size = pyramid.size != self._size, pyramid.size
        if resized or self.query.full_search:
            self._search = HaarScheduler(self._haar, pyramid.size)
        for lost in self._lost:
            lost.seconds += elapsed
        for track in followed:
            last = track.state
            if not resized and track.update(image, elapsed) and self._accepts(track.state):
                self._tracks.append(track)
            else:
                self._lost.append(_Lost(track, last))
        self._lost = [lost for lost in self._lost if lost.seconds < _MEMORY][-MOST_FACES:]

        if len(self._tracks) < self.query.capacity:
            for votes, state in self._detections(pyramid, elapsed):
                self._start_track(image, votes, state)
                if len(self._tracks) == self.query.capacity:
                    break
        return [track.detection() for track in self._tracks]

    def _detections(self, pyramid: GreyPyramid, elapsed: float) -> Iterator[HaarDetection]:
        for lost in list(self._lost):
            yield from self._search.search_near(pyramid, lost.last)
        yield from self._search.search(pyramid, elapsed, tracking=bool(self._tracks))

    def _accepts(self, state: State, *, tracked: bool = True) -> bool:
        """Whether the query accepts a face there, and it has no wireframe yet."""
        crop = crop_of(state)
        taken = any(same_face(crop, crop_of(track.state)) for track in self._tracks)
        return not taken and self.query.accepts(crop, tracked=tracked)

    def _start_track(self, image: Picture, votes: int, state: State) -> None:
        if not self._accepts(state):
            return
        self._search.charge_alignment()
        patch = FacePatch(image, state)
        fit = align(patch, state)
        score = score_fit(fit).face + min(votes, _MAX_VOTES)
        if score < _MIN_SCORE or not self._accepts(fit.state, tracked=False):
            return
        track_id, crop = next(self._track_ids), crop_of(fit.state)
        for lost in sorted(self._lost, key=lambda each: crop.distance(crop_of(each.last))):
            track = WireframeTrack(track_id, patch, fit, lost.track.reference)
            near = crop.distance(crop_of(lost.last)) < _RECOVERY_RANGE
            if near and track.correlation > _RECOVERY_CORRELATION:
                self._lost.remove(lost)
                break
        else:
            track = WireframeTrack(track_id, patch, fit)
        self._tracks.append(track)
