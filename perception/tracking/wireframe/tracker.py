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
from perception.tracking.wireframe.alignment import judged, placed, strangeness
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
    crop_of,
    level_of,
)
from perception.tracking.wireframe.texture import MOUTH, FacePatch, FaceTexture
from perception.zones import FaceQuery

# MERGED from perception.tracking.wireframe.ramp:
# A soft threshold.


def ramp(value: float, none: float, full: float) -> float:
    """0 at `none` and 1 at `full`, straight between them and level beyond."""
    return min(max((value - none) / (full - none), 0), 1)


# MERGED from perception.tracking.wireframe.anchor:
# The first frame, which the paper takes to be neutral. Here a better one may replace it.

_PLAINLY_RESTING = 3.0
_CLEARLY_BETTER, _FAR_BETTER = 1.5, 8.0
"""In merit, which is log odds of rest less faults."""
_TURNED = 0.17
"""The radians of turn that cost a frame as much merit as one unit of log odds."""
_ILLEGIBLE, _LEEWAY = (0.65, 0.45), 0.15
"""Radians. A later frame may be turned further than the first, by the leeway."""
_STALE, _STALE_IF_TAKEN = 0.55, 0.4
"""A resting face less like the anchor than this is in another light, or is someone else's."""
_NEARLY_STILL, _CREEP = 0.7, 3.0
"""Movement of fewer centimetres than this, in a face that looks at rest, fades in these seconds."""
_OBVIOUS = np.array(
    [
        [sum(gain for part, gain in gains.items() if part in name) for name in WIREFRAME_UNITS]
        for gains in ({"corner": 0.8}, {"lips_apart": 0.9}, {"blink": 1.1})
    ]
)
"""A smile, an open mouth and shut eyes, each scaled so that nobody rests at 1."""
_SMILE, _OPEN, _ = _OBVIOUS


def _turn(state: State) -> float:
    return math.hypot(state[YAW], 0.7 * state[PITCH])


def _obviousness(units: State) -> float:
    return ramp(float((_OBVIOUS @ units).max()), 0.5, 1)


def merit_of(texture: FaceTexture) -> float:
    """How good a first frame this would be: restful, facing the camera, and with nothing hidden."""
    judgement, state = judged(texture), texture.state
    turned = (_turn(state) / _TURNED) ** 2
    faults = turned + max(judgement.hidden + 1, 0) + max(2 - judgement.face, 0)
    return float(min(judgement.resting, _PLAINLY_RESTING) - faults)


class ReferenceFrame:
    """The templates that each frame is matched against, and the units of the face at `rest`.

    One that was `taken` by the user stands however it looks.
    """

    def __init__(self, texture: FaceTexture, *, taken: bool = False) -> None:
        self.templates, self.taken = TemplateSet(texture), taken
        self._merit = merit_of(texture)
        units = texture.state[UNITS]
        # Some people rest with a frown, so only what is obvious counts before they have relaxed.
        shown = _obviousness(units) * ramp(judged(texture).resting, 0, -2)
        # A turned face is fitted too roughly to tell.
        shown *= ramp(_turn(texture.state), 0.45, 0.25)
        self.rest: State = units * (1 if taken else 1 - shown)
        self._outdone = 0

    def legibility(self, state: State) -> float:
        """From 1 to 0, as either this frame or the first is turned too far for units to be read."""
        first = self.templates.texture.state
        turned, apart = _turn(first) * (not self.taken), _turn(state - first)
        return ramp(max(turned, _turn(state) - _LEEWAY, apart - _LEEWAY), *_ILLEGIBLE)

    def yields_to(self, fit: FaceTexture, units: State) -> bool:
        """Whether a fresh fit should replace this. Unless it is far better, it takes two."""
        merit, likeness = merit_of(fit), fit.likeness(self.templates.texture)
        if self.taken:
            better = merit > 0 and likeness < _STALE_IF_TAKEN
        else:
            stale = likeness < _STALE and merit > min(self._merit - _CLEARLY_BETTER, 0)
            better = stale or merit > self._merit + self._margin(units - self.rest)
        self._outdone = self._outdone + 1 if better else 0
        at_once = not self.taken and merit > self._merit + _FAR_BETTER
        return self._outdone >= (1 if at_once else 2)

    def _margin(self, moved: State) -> float:
        """A fresh fit can take an expression for rest. Tracking from a fair anchor knows better."""
        unsmiling = ramp(-float(_SMILE @ moved), 0.15, 0.35) * ramp(float(_OPEN @ moved), 0.3, 0.15)
        moving = math.hypot(*moved) * ramp(self._merit, -4, -1) * (1 - unsmiling)
        return _CLEARLY_BETTER * (1 + moving) + _FAR_BETTER * _obviousness(moved)

    def creep(self, fit: FaceTexture, units: State, elapsed: float) -> None:
        """Take out the small bias that slow changes of light and posture leave in the units."""
        moved = units - self.rest
        if merit_of(fit) > self._merit - _CLEARLY_BETTER and math.hypot(*moved) < _NEARLY_STILL:
            self.rest = self.rest - moved * math.expm1(-elapsed / _CREEP)


# MERGED from perception.tracking.wireframe.track:
# One face for as long as it is followed: whether the wireframe is still on it, and its anchor.

_REVIEW = 0.3
"""Seconds between fresh fits, which find a slipped wireframe and a better first frame."""
_LAST_STAGES = slice(-3, None)
_A_FACE, _SURELY_A_FACE, _PERHAPS_COVERED, _A_STRANGER = -1.0, 3.0, -5.0, 1.0
"""Log odds."""
_THE_SAME, _NOTHING_LIKE, _ANOTHER_MOUTH = 0.35, 0.15, 0.42
_MOSTLY_IN_VIEW = 0.5, 0.7
"""Likenesses to the first frame."""
_UNBROKEN = 0.9
"""A frame less like the one before than this is a break in the picture."""
_CALM, _AFTER_A_BREAK = 0.4, 1.5
"""Between these seconds after a break, the face may turn out to be someone else's."""
_FAIR = -3.0
"""The least merit at which people are told apart. A grimace can pass for a stranger."""
_PATIENCE, _FACELESS = 0.25, 3.0
"""Seconds after which the face is lost: of doubt, and of matching a first frame that is no face."""
_SLIPPED, _SLIPPED_UNIT = 0.07, 1.2
"""How far a fresh fit may be from the wireframe: in crop widths, and in a unit's centimetres."""
_MOST_TURN, _LEAST_SCALE = 1.35, 1.8
"""Radians, and pixels a centimetre."""


class WireframeDetection(NamedTuple):
    """One face in one picture. `units` are WIREFRAME_UNITS from its rest, in centimetres.

    `legible` falls from 1 to 0 as the head is turned or covered too much for those, and is 0 while
    the wireframe may be slipping off. `hidden` is said of the mouth.
    """

    track: int
    crop: SquareCrop
    state: State
    units: State
    legible: float
    hidden: bool
    take_neutral: Callable[[], None]


class WireframeTrack:
    """`likeness` is how like its anchor the face was in the last frame."""

    def __init__(
        self, number: int, patch: FacePatch, fit: FaceTexture, known: ReferenceFrame | None = None
    ):
        self.number, self.anchor = number, known or ReferenceFrame(fit)
        self._follower = self._restarted(patch, fit) if known else TemplateTracker(patch, fit)
        self._doubt = self._faceless = self._unreviewed = self._unbroken = 0.0
        self._look()

    @property
    def state(self) -> State:
        return self._follower.state

    def follow(self, picture: Picture, elapsed: float) -> bool:
        """False if the face is lost."""
        before = self._follower.texture
        self._follower.follow(picture, self.anchor.templates, mouth=not self._covered)
        state, (height, width) = self.state, picture.shape[:2]
        centre = crop_of(state).centre
        within = 0 <= centre.real <= width and 0 <= centre.imag <= height
        sized = _LEAST_SCALE < abs(level_of(state)) < max(width, height) / 8
        if not (within and sized and math.hypot(state[YAW], state[PITCH]) < _MOST_TURN):
            return False
        self._look()
        smooth = self._follower.texture.likeness(before) > _UNBROKEN
        self._unbroken = self._unbroken + elapsed if smooth else 0
        self._unreviewed += elapsed
        if self._unreviewed >= _REVIEW or not self._sure:
            self._review()
        self._doubt = 0 if self._sure else self._doubt + elapsed
        self._faceless = 0 if self._a_face else self._faceless + elapsed
        doubted = self._doubt >= _PATIENCE or self.likeness < _NOTHING_LIKE
        return self._faceless < _FACELESS and (self._sure or not doubted)

    def sighting(self) -> WireframeDetection:
        state = self.state
        units = state[UNITS] - self.anchor.rest
        legible = self.anchor.legibility(state) * self._sure
        if self._covered:
            legible *= ramp(self.likeness, *_MOSTLY_IN_VIEW)
        return WireframeDetection(
            self.number, crop_of(state), state, units, legible, self._hidden, self._take_neutral
        )

    def _take_neutral(self) -> None:
        self.anchor = ReferenceFrame(self._follower.patch.texture(self.state), taken=True)

    def _look(self) -> None:
        texture, first = self._follower.texture, self.anchor.templates.texture
        judgement, self.likeness = judged(texture), texture.likeness(first)
        self._a_face = judgement.face > _A_FACE
        self._sure = self._a_face or self.likeness > _THE_SAME
        unlike = texture.likeness(first, MOUTH) < min(_ANOTHER_MOUTH, self.likeness - 0.1)
        self._covered = judgement.hidden > (_PERHAPS_COVERED if unlike else 0)
        self._hidden = self._covered or unlike

    def _review(self) -> None:
        """Fit afresh, from the head's pose alone, and keep whichever wireframe matches better."""
        followed, start = self._follower, self.state.copy()
        start[UNITS] = self.anchor.rest
        fit = placed(followed.patch, start, _LAST_STAGES)
        elapsed, self._unreviewed = self._unreviewed, 0
        if judged(fit).face < _SURELY_A_FACE:
            return
        if self._replaced(fit) or self.anchor.yields_to(fit, followed.state[UNITS]):
            self.anchor, self._follower = ReferenceFrame(fit), TemplateTracker(followed.patch, fit)
        elif self._hidden or not self._sure or _slipped(followed.state, fit.state):
            fresh = self._restarted(followed.patch, fit)
            if fresh.texture.likeness(self.anchor.templates.texture) > self.likeness:
                self._follower = fresh
        else:
            self.anchor.creep(fit, followed.state[UNITS], elapsed)
        self._look()

    def _replaced(self, fit: FaceTexture) -> bool:
        """Whether another person has taken this one's place, which needs a break in the picture."""
        if not _CALM <= self._unbroken <= _AFTER_A_BREAK or merit_of(fit) < _FAIR:
            return False
        return strangeness(self._follower.texture, self.anchor.templates.texture) > _A_STRANGER

    def _restarted(self, patch: FacePatch, fit: FaceTexture) -> TemplateTracker:
        """A follower that goes on from a fresh fit, with the anchor's proportions."""
        first, state = self.anchor.templates, fit.state.copy()
        state[PROPORTIONS] = first.texture.state[PROPORTIONS]
        follower = TemplateTracker(patch, fit)
        follower.refine(state, first, rounds=4)
        return follower


def _slipped(state: State, fit: State) -> bool:
    apart = np.abs(state[UNITS] - fit[UNITS]).max()
    return bool(apart > _SLIPPED_UNIT or crop_of(state).distance(crop_of(fit)) > _SLIPPED)


_MOST_VOTES = 4
_CONVINCING = 2.5
"""What a new face must score: the log odds of its fit, plus the detector's votes."""
_REMEMBERED = 2.0
"""Seconds for which a lost face is sought where it was, and its first frame is kept."""
_RECOVERY_RANGE, _ALIKE = 2.0, 0.3
"""How many crop widths from a lost face, and how like it, a new one must be to inherit that."""


@dataclass(eq=False)
class _Lost:
    track: WireframeTrack
    last: State
    seconds: float = 0.0


class WireframeTracker:
    """Follows up to `max_faces` faces. Not for two threads at once."""

    _search: HaarScheduler

    def __init__(self, max_faces: int = 1) -> None:
        self.wanted, self._haar = FaceQuery(max_faces), HaarDetector()
        self._numbers = itertools.count()
        self._tracks: list[WireframeTrack] = []
        self._lost: list[_Lost] = []
        self._size = (0, 0)

    def update(self, picture: Picture, elapsed: float) -> list[WireframeDetection]:
        """The faces in the next picture of a video, `elapsed` seconds after the last."""
        scene = GreyPyramid(picture)
        followed = [each for each in self._tracks if each.number not in self.wanted.surplus]
        self._tracks = []
        resized, self._size = scene.size != self._size, scene.size
        if resized or self.wanted.afresh:
            self._search = HaarScheduler(self._haar, scene.size)
        for lost in self._lost:
            lost.seconds += elapsed
        for track in followed:
            last = track.state
            if not resized and track.follow(picture, elapsed) and self._free(track.state):
                self._tracks.append(track)
            else:
                self._lost.append(_Lost(track, last))
        self._lost = [lost for lost in self._lost if lost.seconds < _REMEMBERED][-MOST_FACES:]

        if len(self._tracks) < self.wanted.room:
            for votes, state in self._detections(scene, elapsed):
                self._try(picture, votes, state)
                if len(self._tracks) == self.wanted.room:
                    break
        return [track.sighting() for track in self._tracks]

    def _detections(self, scene: GreyPyramid, elapsed: float) -> Iterator[HaarDetection]:
        for lost in list(self._lost):
            yield from self._search.around(scene, lost.last)
        yield from self._search.anywhere(scene, elapsed, company=bool(self._tracks))

    def _free(self, state: State, *, followed: bool = True) -> bool:
        """Whether a face there is wanted, and has no wireframe yet."""
        crop = crop_of(state)
        taken = any(same_face(crop, crop_of(track.state)) for track in self._tracks)
        return not taken and self.wanted.admits(crop, followed=followed)

    def _try(self, picture: Picture, votes: int, state: State) -> None:
        if not self._free(state):
            return
        self._search.tried()
        patch = FacePatch(picture, state)
        fit = placed(patch, state)
        score = judged(fit).face + min(votes, _MOST_VOTES)
        if score < _CONVINCING or not self._free(fit.state, followed=False):
            return
        number, crop = next(self._numbers), crop_of(fit.state)
        for lost in sorted(self._lost, key=lambda each: crop.distance(crop_of(each.last))):
            track = WireframeTrack(number, patch, fit, lost.track.anchor)
            if crop.distance(crop_of(lost.last)) < _RECOVERY_RANGE and track.likeness > _ALIKE:
                self._lost.remove(lost)
                break
        else:
            track = WireframeTrack(number, patch, fit)
        self._tracks.append(track)
