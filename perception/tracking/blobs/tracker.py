"""Finding faces, and following each from frame to frame by the loop of section 2.5."""

import itertools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from perception.checks import NeedsColour
from perception.crop import SquareCrop
from perception.reading import Picture
from perception.tracking.blobs.frame import FaceFrame
from perception.tracking.blobs.layout import FaceLayout, LayoutRegressor, verification_logit
from perception.tracking.blobs.mixture import has_colour
from perception.tracking.blobs.search import BlobSearch
from perception.tracking.blobs.segmentation import SkinModel, SkinSegmentation
from perception.zones import FaceQuery

_GATE = 9.2
"""The squared Mahalanobis distance that 1 in 100 pairs of normal errors exceed."""


class KalmanFilter:
    """A zero-order Kalman filter of two numbers with one variance, held as a complex number.

    `noise` is an observation's standard deviation, and `process_noise` that of the true value's
    change in a second. Both are in the `unit` that comes with each observation, so that they scale
    with the face.
    """

    def __init__(self, value: complex, noise: float, process_noise: float) -> None:
        self.value = value
        self._noise, self._process_noise = noise**2, process_noise**2
        self._variance = self._noise

    def __call__(self, observed: complex, elapsed: float, unit: float) -> complex:
        """An observation outside the gate is a discontinuity, and the filter starts again there."""
        predicted = self._variance + self._process_noise * elapsed
        spread = predicted + self._noise
        innovation = observed - self.value
        gain = predicted / spread if abs(innovation / unit) ** 2 < _GATE * spread else 1
        self.value += gain * innovation
        self._variance = gain * self._noise
        return self.value


_CLEAR_LOGIT, _MIN_LOGIT = -1.0, -3.5
"""Under the first `face_logit` a layout is in doubt, and under the second it is not used."""
_MAX_UNCLEAR = 1.5
"""Seconds for which colour alone may hold a face, through a profile or behind a hand."""
_VERIFY_PERIOD, _FAILED_LOGIT, _MAX_FAILURES = 0.5, -1.0, 3
"""Seconds between verifications; the logit that fails; the failures in a row that lose a face."""
_BLOB_JITTER = 0.8
"""Centimetres by which a still blob's centre varies."""
_MIN_SCALE, _MAX_ROLL = 1.0, 75
"""Pixels a centimetre, and degrees."""


class BlobDetection(NamedTuple):
    """A `FaceDetection`. Unless it is `clear`, its features could not be made out."""

    track_id: int
    layout: FaceLayout
    skin: SkinSegmentation
    clear: bool

    @property
    def crop(self) -> SquareCrop:
        return self.layout.crop


class BlobTrack:
    """One face. The skin blob says where it has gone, and the layout corrects that when it can.

    `best_logit` is the highest `verification_logit` that it has had.
    """

    def __init__(
        self, track_id: int, image: Picture, layout: FaceLayout, best_logit: float
    ) -> None:
        self.track_id, self.layout, self.best_logit = track_id, layout, best_logit
        frame = layout.frame
        self._regressor, self._skin_model = LayoutRegressor(), SkinModel(image, frame)
        self._centre = KalmanFilter(frame.origin, noise=0.15, process_noise=0.8)
        self._box = KalmanFilter(layout.size * abs(frame.centimetre), noise=0.35, process_noise=0.8)
        self._blob_offset: complex | None = None
        self._unclear_for = self._since_verified = 0.0
        self._failures = 0

    def update(self, image: Picture, elapsed: float) -> BlobDetection | None:
        """None once the face is lost."""
        last = self.layout.frame
        if not (skin := self._skin_model.segment(image, last)):
            return None
        expected = self._with_blob(last, skin)
        observed = self._regressor.fit_fine(image, expected)
        if observed.face_logit < _CLEAR_LOGIT:
            again = self._regressor.fit_coarse(image, last)
            observed = max(observed, again, key=lambda layout: layout.face_logit)

        clear = observed.face_logit >= _CLEAR_LOGIT
        self._unclear_for = max(self._unclear_for + (-elapsed if clear else elapsed), 0)
        if observed.face_logit < _MIN_LOGIT:
            if skin.blob is None:
                return None
            observed = self.layout._replace(frame=expected)
        elif skin.centre is not None:
            self._blob_offset = observed.frame.to_face(skin.centre)
        self._verify(image, observed.frame, elapsed)
        expired = self._unclear_for > _MAX_UNCLEAR or self._failures >= _MAX_FAILURES
        if expired or not _plausible(image, observed):
            return None
        if clear:
            self._skin_model.adapt(elapsed)
        self.layout = self._filtered(observed, elapsed)
        return BlobDetection(self.track_id, self.layout, skin, clear)

    def _with_blob(self, frame: FaceFrame, skin: SkinSegmentation) -> FaceFrame:
        """The frame, moved so that the blob lies in it where it last did."""
        if skin.centre is None or self._blob_offset is None:
            return frame
        shift = frame.to_face(skin.centre) - self._blob_offset
        return frame.moved(shift.real, shift.imag) if abs(shift) > _BLOB_JITTER else frame

    def _verify(self, image: Picture, frame: FaceFrame, elapsed: float) -> None:
        self._since_verified += elapsed
        if self._since_verified >= _VERIFY_PERIOD:
            logit, self._since_verified = verification_logit(image, frame), 0.0
            self.best_logit = max(self.best_logit, logit)
            self._failures = self._failures + 1 if logit < _FAILED_LOGIT else 0

    def _filtered(self, observed: FaceLayout, elapsed: float) -> FaceLayout:
        unit = abs(observed.frame.centimetre)
        origin = self._centre(observed.frame.origin, elapsed, unit)
        size = self._box(observed.size * unit, elapsed, unit) / unit
        return observed._replace(frame=observed.frame._replace(origin=origin), size=size)


def _plausible(image: Picture, layout: FaceLayout) -> bool:
    """Whether a face could have this place, size and roll, and be seen."""
    frame, (height, width) = layout.frame, image.shape[:2]
    middle = frame.to_image(layout.middle)
    return (
        0 < middle.real < width
        and 0 < middle.imag < height
        and _MIN_SCALE < abs(frame.centimetre) < max(width, height) / 10
        and abs(frame.roll) < _MAX_ROLL
    )


_WORTH_VERIFYING = -2.0
"""A `face_logit`."""
_ACCEPTED, _SURE, _BETTER = 2.0, 4.0, 3.0
"""Verification logits. A track that was never sure gives way to a face better by the third."""
_MIN_SKIN_SHARE = 0.5
_SEARCH_PERIOD, _SEARCH_PERIOD_TRACKING, _SEARCH_PERIOD_FULL = 0.13, 0.5, 1.5
"""Seconds between searches, each of which can cost as much as ten frames."""
_MAX_GREY = 5.0
"""Seconds for which a colour video may be grey before that is an error."""
_MIN_SEPARATION = 9.0
"""Two faces whose middles are fewer centimetres apart than this are one."""


class BlobCandidate(NamedTuple):
    logit: float
    layout: FaceLayout


def _same_face(one: FaceLayout, other: FaceLayout) -> bool:
    gap = abs(one.crop.centre - other.crop.centre)
    return gap < _MIN_SEPARATION * max(abs(one.frame.centimetre), abs(other.frame.centimetre))


class BlobTracker:
    """Tracks up to `max_faces` faces. Raises `NeedsColour` for a face in a grey image."""

    def __init__(self, max_faces: int = 1) -> None:
        self.query = FaceQuery(max_faces)
        self._regressor, self._track_ids = LayoutRegressor(), itertools.count()
        self._tracks: dict[BlobTrack, BlobDetection] = {}
        self._shape: tuple[int, ...] = ()
        self._since_search = self._since_colour = math.inf

    def update(self, image: Picture, elapsed: float) -> list[BlobDetection]:
        """The faces in the next image of a video, `elapsed` seconds after the last."""
        if image.shape != self._shape:
            self._shape, self._tracks, self._since_search = image.shape, {}, math.inf
        tracks = [track for track in self._tracks if track.track_id not in self.query.dropped]
        self._tracks = {}
        for track in tracks:
            self._keep(track, image, elapsed)

        self._since_colour = 0.0 if self._tracks else self._since_colour + elapsed
        self._since_search += elapsed
        lost = len(self._tracks) < len(tracks)
        due = lost or self.query.full_search or self._since_search >= self._search_period()
        if self._vacancies() > 0 and due:
            for logit, layout in self._search(image):
                if self._make_room(logit):
                    track = BlobTrack(next(self._track_ids), image, layout, logit)
                    self._keep(track, image, elapsed)
            self._since_search = 0.0
        return list(self._tracks.values())

    def _keep(self, track: BlobTrack, image: Picture, elapsed: float) -> None:
        observed = track.update(image, elapsed)
        if observed and self._accepts(observed.layout, tracked=True):
            self._tracks[track] = observed

    def _accepts(self, layout: FaceLayout, *, tracked: bool = False) -> bool:
        taken = any(_same_face(layout, each.layout) for each in self._tracks)
        return not taken and self.query.accepts(layout.crop, tracked=tracked)

    def _vacancies(self) -> int:
        return self.query.capacity - sum(each.best_logit >= _SURE for each in self._tracks)

    def _search_period(self) -> float:
        if len(self._tracks) >= self.query.capacity:
            return _SEARCH_PERIOD_FULL
        return _SEARCH_PERIOD_TRACKING if self._tracks else _SEARCH_PERIOD

    def _make_room(self, logit: float) -> bool:
        """Whether there is room for a new face, if need be by dropping a doubtful track."""
        if len(self._tracks) >= self.query.capacity:
            weakest = min(self._tracks, key=lambda each: each.best_logit)
            if weakest.best_logit >= min(_SURE, logit - _BETTER):
                return False
            del self._tracks[weakest]
        return True

    def _search(self, image: Picture) -> list[BlobCandidate]:
        """New faces: the sure ones largest first, and then the others most likely first."""
        search = BlobSearch(image)
        if not has_colour(search.small):
            proposals = itertools.chain.from_iterable(search.scanned(anywhere=True))
            if self._since_colour > _MAX_GREY and any(self._faces(image, proposals)):
                raise NeedsColour(
                    "The blobs tracker needs colour, and this picture is grey. "
                    "Use the mesh or wireframe tracker."
                )
            return []
        self._since_colour = 0.0
        found: list[BlobCandidate] = []
        for frames in itertools.chain([search.face_shaped()], search.scanned()):
            for new in self._faces(image, frames):
                if search.skin_share(new.layout.frame) >= _MIN_SKIN_SHARE:
                    rivals = [each for each in found if _same_face(new.layout, each.layout)]
                    found = [each for each in found if each not in rivals]
                    found.append(max([new, *rivals], key=lambda each: each.logit))
            if sum(each.logit >= _SURE for each in found) >= self._vacancies():
                break
        return sorted(found, key=lambda f: (-min(f.logit, _SURE), -abs(f.layout.crop.edge)))

    def _faces(self, image: Picture, proposals: Iterable[FaceFrame]) -> Iterator[BlobCandidate]:
        """The proposals that are verified as faces, and that the query accepts."""
        for frame in proposals:
            layout = self._regressor.fit_coarse(image, frame)
            worth = layout.face_logit > _WORTH_VERIFYING and _plausible(image, layout)
            if worth and self._accepts(layout):
                candidate = BlobCandidate(verification_logit(image, layout.frame), layout)
                if candidate.logit >= _ACCEPTED:
                    yield candidate
