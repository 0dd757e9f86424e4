"""The `mesh` tracker: detect a face once, then follow it from its own last landmarks."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from perception.crop import SquareCrop, same_face
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.mesh.detector import DetectorPass, SearchScheduler
from perception.tracking.mesh.landmarker import AttentionMesh
from perception.zones import FaceQuery

# Logits. A new face must convince both networks; a followed one only has to stay plausible.
_LEAST_DETECTION = -0.4
_LEAST_PRESENCE = 0.0
_LEAST_PRESENCE_NEW = 4.0
_SURE_PRESENCE = 20.0
_LEAST_SECOND_OPINION = 0.7

_FIRST_LOOK, _MOST_HUMANITY = 0.05, 20.0
"""A face's humanity is summed over seconds, of which the first look counts for so many, up to this
much. So an animal that passes once is soon let go, and a person behind a hand is not."""

_OFF_CENTRE = 0.08
"""A face this many crop widths from where it was expected is measured again, centred."""
_STEADY = 0.02
"""Below this many crop widths the crop follows lazily, so that its own noise is not fed back."""
_RESIZED = 1.3
"""A face whose size leaps by this factor may be a hand in front of it, and counts as new."""
_SMALLEST_CROP = 24
_NEAR = 0.33
"""The share of its view from which the near detector finds a face's crop reliably."""


class MeshDetection(NamedTuple):
    """One face in one picture.

    `track` stays the same for as long as the face is followed without a break. `points` are in
    the picture's pixels, and `crop` frames them. `presence` is the logit of its being a face.
    """

    track: int
    points: Floats
    appearance: Floats
    presence: float
    crop: SquareCrop

    @property
    def human_logit(self) -> float:
        """Log odds of a person's face against an animal's, from where few people are lost."""
        fitted = parameters("human")
        return float(self.appearance @ fitted["weights"] - fitted["least"])


class MeshTracker:
    """Follows up to `max_faces` faces. Not for two threads at once."""

    def __init__(self, max_faces: int = 1) -> None:
        self.wanted = FaceQuery(max_faces)
        self._landmarker = AttentionMesh()
        self._search = SearchScheduler()
        self._tracks = itertools.count()
        self._crops: dict[int, SquareCrop] = {}
        self._humanities: dict[int, float] = {}
        self._shape: tuple[int, ...] = ()

    def update(self, picture: Picture, elapsed: float) -> list[MeshDetection]:
        """The faces in the next picture of a video, `elapsed` seconds after the last."""
        height, width = picture.shape[:2]
        fresh = picture.shape != self._shape
        self._shape = picture.shape
        expected = {} if fresh else self._crops
        for track in self.wanted.surplus:
            expected.pop(track, None)

        seen: list[MeshDetection] = []
        humanities, self._humanities, self._crops = self._humanities, {}, {}
        for track, crop in expected.items():
            sighting = self.measure(picture, crop, track)
            if not (sighting and self._stays(sighting, seen)):
                continue
            resized = not 1 / _RESIZED < abs(sighting.crop.edge / crop.edge) < _RESIZED
            if resized and not self._convincing(picture, sighting):
                continue
            if (humanity := humanities[track] + sighting.human_logit * elapsed) >= 0:
                seen.append(sighting)
                self._humanities[track] = min(humanity, _MOST_HUMANITY)
                moved = crop.distance(sighting.crop) / _STEADY
                self._crops[track] = crop.towards(sighting.crop, min(0.1 + moved**2, 1))

        if len(seen) < self.wanted.room:
            looks: Iterable[DetectorPass]
            if fresh or self.wanted.afresh:
                looks = self._search.everywhere(width, height)
            elif lost := [crop for track, crop in expected.items() if track not in self._crops]:
                looks = self._search.after_loss(width, height, lost)
            else:
                looks = self._search.in_turn(picture, elapsed, company=bool(seen))
            for sighting in self._find(picture, looks, seen):
                seen.append(sighting)
                self._crops[sighting.track] = sighting.crop
                self._humanities[sighting.track] = sighting.human_logit * _FIRST_LOOK
        return seen

    def detect(self, picture: Picture, most: int | None = None) -> list[MeshDetection]:
        """The faces in a lone picture, or the `most` largest, the largest first."""
        near, far, filling, *parts = self._search.everywhere(*picture.shape[1::-1])
        found = self._find(picture, [near], [])
        # The near look would have found any face that is larger than these.
        large = sum(abs(each.crop.edge) > _NEAR * abs(near.view.edge) for each in found)
        if most is None or large < most:
            found += self._find(picture, [far, *([] if large else [filling]), *parts], found)
        return sorted(found, key=lambda sighting: -abs(sighting.crop.edge))[:most]

    def measure(self, picture: Picture, crop: SquareCrop, track: int = 0) -> MeshDetection | None:
        """The face in or near a crop, if there is one."""
        for _ in range(3):
            mesh = self._landmarker(picture, crop)
            used, crop = crop, SquareCrop.around(mesh.points)
            if mesh.presence < _LEAST_PRESENCE or abs(crop.edge) < _SMALLEST_CROP:
                return None
            if used.distance(crop) < _OFF_CENTRE:
                break
        height, width = picture.shape[:2]
        if not (0 <= crop.centre.real <= width and 0 <= crop.centre.imag <= height):
            return None
        return MeshDetection(track, mesh.points, mesh.appearance, mesh.presence, crop)

    def _stays(self, sighting: MeshDetection, others: list[MeshDetection]) -> bool:
        crop = sighting.crop
        return self.wanted.admits(crop, followed=True) and not _among(crop, others)

    def _find(
        self, picture: Picture, looks: Iterable[DetectorPass], known: list[MeshDetection]
    ) -> list[MeshDetection]:
        room = self.wanted.room - len(known)
        found: list[MeshDetection] = []
        for detector, view in looks:
            candidates = detector(picture, view, _LEAST_DETECTION)
            for crop, _ in sorted(candidates, key=lambda candidate: -abs(candidate.crop.edge)):
                if len(found) == room or _among(crop, known + found):
                    continue
                if not self.wanted.admits(crop, followed=True):
                    continue
                rough = self.measure(picture, crop)
                sighting = rough and self.measure(picture, rough.crop, next(self._tracks))
                if not sighting or _among(sighting.crop, known + found):
                    continue
                if self.wanted.admits(sighting.crop) and self._convincing(picture, sighting):
                    found.append(sighting)
            if len(found) == room:
                break
        return sorted(found, key=lambda sighting: -abs(sighting.crop.edge))

    def _convincing(self, picture: Picture, sighting: MeshDetection) -> bool:
        """Prints, clouds and torsos pass a glance, but seldom a centred, levelled second look."""
        if sighting.human_logit < 0:
            return False
        if sighting.presence >= _SURE_PRESENCE:
            return True
        if sighting.presence < _LEAST_PRESENCE_NEW:
            return False
        # The less sure the mesh is, and the less upright the face, the surer the detector must be.
        crop = sighting.crop
        needed = max((_SURE_PRESENCE - sighting.presence) / 10, _LEAST_SECOND_OPINION)
        needed += 1 - crop.edge.real / abs(crop.edge)
        candidates = self._search.near(picture, SquareCrop(crop.centre, 1.5 * crop.edge), needed)
        return any(same_face(crop, candidate.crop) for candidate in candidates)


def _among(crop: SquareCrop, sightings: list[MeshDetection]) -> bool:
    return any(same_face(crop, sighting.crop) for sighting in sightings)
