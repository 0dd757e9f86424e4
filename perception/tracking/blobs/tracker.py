"""Finding faces, and handing each to a `BlobTrack`."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from perception.checks import NeedsColour
from perception.crop import SquareCrop
from perception.reading import Picture
from perception.tracking.blobs.frame import FaceFrame
from perception.tracking.blobs.layout import FaceLayout, LayoutRegressor, certainty
from perception.tracking.blobs.mixture import has_colour
from perception.tracking.blobs.search import BlobSearch
from perception.tracking.blobs.segmentation import SkinModel, SkinSegmentation
from perception.zones import FaceQuery

# MERGED from perception.tracking.blobs.kalman:
# Section 2.5: zero-order Kalman filters, for a blob's centre and for its box.

_GATE = 9.2
"""The squared Mahalanobis distance that 1 in 100 pairs of normal errors exceed."""


class KalmanFilter:
    """Filters a pair of numbers, held as one complex number, with the same variance in both.

    `noise` is an observation's deviation, and `wander` is how far the truth strays in a second.
    Both are in the `unit` that comes with each observation, so that they scale with the face.
    """

    def __init__(self, value: complex, noise: float, wander: float) -> None:
        self.value = value
        self._noise, self._wander = noise**2, wander**2
        self._variance = self._noise

    def __call__(self, seen: complex, elapsed: float, unit: float) -> complex:
        """An observation outside the gate is a discontinuity, and the filter starts again there."""
        predicted = self._variance + self._wander * elapsed
        spread = predicted + self._noise
        gain = predicted / spread if abs((seen - self.value) / unit) ** 2 < _GATE * spread else 1
        self.value += gain * (seen - self.value)
        self._variance = gain * self._noise
        return self.value


# MERGED from perception.tracking.blobs.follower:
# Following one face from frame to frame: the loop of section 2.5.

_PLAIN, _FAINT = -1.0, -3.5
"""Likenesses. Under the first the layout is in doubt, and under the second it is not used."""
_PATIENCE = 1.5
"""Seconds for which colour alone may hold a face, through a profile or behind a hand."""
_REVIEW, _DISPROVED, _CHANCES = 0.5, -1.0, 3
"""Every so many seconds, a certainty under the second number spends one of a face's chances."""
_STILL = 0.8
"""A blob's centre wavers by fewer centimetres than this."""
_SMALLEST_CENTIMETRE = 1.0
_MOST_ROLL = 75


class BlobDetection(NamedTuple):
    """One face in one picture. Unless it is `clear`, its features could not be made out."""

    track: int
    layout: FaceLayout
    skin: SkinSegmentation
    clear: bool

    @property
    def crop(self) -> SquareCrop:
        return self.layout.crop


class BlobTrack:
    """The skin blob says where the face has gone, and the layout corrects that when it can.

    `proof` is the greatest certainty that it has had.
    """

    def __init__(self, track: int, picture: Picture, layout: FaceLayout, proof: float) -> None:
        self.track, self.layout, self.proof = track, layout, proof
        frame = layout.frame
        self._fitter, self.model = LayoutRegressor(), SkinModel(picture, frame)
        self._centre = KalmanFilter(frame.origin, noise=0.15, wander=0.8)
        self._box = KalmanFilter(layout.size * abs(frame.centimetre), noise=0.35, wander=0.8)
        self._anchor: complex | None = None
        self._doubt = self._since_review = 0.0
        self._chances = _CHANCES

    def follow(self, picture: Picture, elapsed: float) -> BlobDetection | None:
        """None once the face is lost."""
        last = self.layout.frame
        if not (skin := self.model.segment(picture, last)):
            return None
        expected = self._with_blob(last, skin)
        seen = self._fitter.fit_fine(picture, expected)
        if seen.face_logit < _PLAIN:
            again = self._fitter.fit_coarse(picture, last)
            seen = max(seen, again, key=lambda layout: layout.face_logit)

        clear = seen.face_logit >= _PLAIN
        self._doubt = max(self._doubt - elapsed, 0) if clear else self._doubt + elapsed
        if seen.face_logit < _FAINT:
            if skin.blob is None:
                return None
            seen = self.layout._replace(frame=expected)
        elif skin.centre is not None:
            self._anchor = seen.frame.to_face(skin.centre)
        self._review(picture, seen.frame, elapsed)
        if self._doubt > _PATIENCE or not self._chances or not possible(picture, seen):
            return None
        if clear:
            self.model.adapt(elapsed)
        self.layout = self._filtered(seen, elapsed)
        return BlobDetection(self.track, self.layout, skin, clear)

    def _with_blob(self, frame: FaceFrame, skin: SkinSegmentation) -> FaceFrame:
        """The frame, moved so that the blob lies in it where it last did."""
        if skin.centre is None or self._anchor is None:
            return frame
        shift = frame.to_face(skin.centre) - self._anchor
        return frame.moved(shift.real, shift.imag) if abs(shift) > _STILL else frame

    def _review(self, picture: Picture, frame: FaceFrame, elapsed: float) -> None:
        self._since_review += elapsed
        if self._since_review >= _REVIEW:
            odds, self._since_review = certainty(picture, frame), 0.0
            self.proof = max(self.proof, odds)
            self._chances = self._chances - 1 if odds < _DISPROVED else _CHANCES

    def _filtered(self, seen: FaceLayout, elapsed: float) -> FaceLayout:
        unit = abs(seen.frame.centimetre)
        return seen._replace(
            frame=seen.frame._replace(origin=self._centre(seen.frame.origin, elapsed, unit)),
            size=self._box(seen.size * unit, elapsed, unit) / unit,
        )


def possible(picture: Picture, layout: FaceLayout) -> bool:
    """Whether a face could have this place, size and roll, and be seen."""
    frame, (height, width) = layout.frame, picture.shape[:2]
    middle = frame.to_image(layout.middle)
    return (
        0 < middle.real < width
        and 0 < middle.imag < height
        and _SMALLEST_CENTIMETRE < abs(frame.centimetre) < max(width, height) / 10
        and abs(frame.roll) < _MOST_ROLL
    )


_WORTH_WEIGHING = -2.0
"""A likeness."""
_ACCEPTED, _SURE, _BETTER = 2.0, 4.0, 3.0
"""Certainties. A thing that has never been sure gives way to a face that is better by the third."""
_LEAST_SKIN = 0.5
_PAUSE, _PAUSE_WITH_COMPANY, _PAUSE_WHEN_FULL = 0.13, 0.5, 1.5
"""Seconds between searches, each of which can cost as much as ten frames."""
_GREY_SPELL = 5.0
"""Seconds for which a colour video may be grey before that is an error."""
_APART = 9.0
"""Two faces whose middles are fewer centimetres apart than this are one."""


class BlobCandidate(NamedTuple):
    certainty: float
    layout: FaceLayout


def _same(one: FaceLayout, other: FaceLayout) -> bool:
    gap = abs(one.crop.centre - other.crop.centre)
    return gap < _APART * max(abs(one.frame.centimetre), abs(other.frame.centimetre))


class BlobTracker:
    """Follows up to `max_faces` faces. Raises `NeedsColour` for a face in a grey picture."""

    def __init__(self, max_faces: int = 1) -> None:
        self.wanted = FaceQuery(max_faces)
        self._fitter, self._tracks = LayoutRegressor(), itertools.count()
        self._seen: dict[BlobTrack, BlobDetection] = {}
        self._shape: tuple[int, ...] = ()
        self._since_search = self._since_colour = math.inf

    def update(self, picture: Picture, elapsed: float) -> list[BlobDetection]:
        """The faces in the next picture of a video, `elapsed` seconds after the last."""
        if picture.shape != self._shape:
            self._shape, self._seen, self._since_search = picture.shape, {}, math.inf
        followers = [
            key for key, seen in self._seen.items() if seen.track not in self.wanted.surplus
        ]
        self._seen = {}
        for follower in followers:
            self._keep(follower, picture, elapsed)

        self._since_colour = 0.0 if self._seen else self._since_colour + elapsed
        self._since_search += elapsed
        lost = len(self._seen) < len(followers)
        if self._room() > 0 and (lost or self.wanted.afresh or self._since_search >= self._pause()):
            for find in self._search(picture):
                if self._make_way(find):
                    follower = BlobTrack(next(self._tracks), picture, find.layout, find.certainty)
                    self._keep(follower, picture, elapsed)
            self._since_search = 0.0
        return list(self._seen.values())

    def _keep(self, follower: BlobTrack, picture: Picture, elapsed: float) -> None:
        seen = follower.follow(picture, elapsed)
        if seen and self._wants(seen.layout, followed=True):
            self._seen[follower] = seen

    def _wants(self, layout: FaceLayout, *, followed: bool = False) -> bool:
        taken = any(_same(layout, each.layout) for each in self._seen)
        return not taken and self.wanted.admits(layout.crop, followed=followed)

    def _room(self) -> int:
        return self.wanted.room - sum(each.proof >= _SURE for each in self._seen)

    def _pause(self) -> float:
        if len(self._seen) >= self.wanted.room:
            return _PAUSE_WHEN_FULL
        return _PAUSE_WITH_COMPANY if self._seen else _PAUSE

    def _make_way(self, find: BlobCandidate) -> bool:
        """Whether there is a place for a new face, if need be by dropping a doubtful thing."""
        if len(self._seen) >= self.wanted.room:
            weakest = min(self._seen, key=lambda each: each.proof)
            if weakest.proof >= min(_SURE, find.certainty - _BETTER):
                return False
            del self._seen[weakest]
        return True

    def _search(self, picture: Picture) -> list[BlobCandidate]:
        """New faces: the sure ones largest first, and then the others likeliest first."""
        search = BlobSearch(picture)
        if not has_colour(search.small):
            guesses = itertools.chain.from_iterable(search.scanned(anywhere=True))
            if self._since_colour > _GREY_SPELL and any(self._faces(picture, guesses)):
                raise NeedsColour(
                    "The blobs tracker needs colour, and this picture is grey. "
                    "Use the mesh or wireframe tracker."
                )
            return []
        self._since_colour = 0.0
        found: list[BlobCandidate] = []
        for frames in itertools.chain([search.face_shaped()], search.scanned()):
            for new in self._faces(picture, frames):
                if search.skin_share(new.layout.frame) >= _LEAST_SKIN:
                    rivals = [each for each in found if _same(new.layout, each.layout)]
                    found = [each for each in found if each not in rivals]
                    found.append(max([new, *rivals], key=lambda each: each.certainty))
            if sum(each.certainty >= _SURE for each in found) >= self._room():
                break
        return sorted(found, key=lambda f: (-min(f.certainty, _SURE), -abs(f.layout.crop.edge)))

    def _faces(self, picture: Picture, guesses: Iterable[FaceFrame]) -> Iterator[BlobCandidate]:
        """Those guesses that turn out to be faces, and are wanted."""
        for frame in guesses:
            layout = self._fitter.fit_coarse(picture, frame)
            worth = layout.face_logit > _WORTH_WEIGHING and possible(picture, layout)
            if worth and self._wants(layout):
                find = BlobCandidate(certainty(picture, layout.frame), layout)
                if find.certainty >= _ACCEPTED:
                    yield find
