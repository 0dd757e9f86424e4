"""Detect-then-track: find a face once, then crop each frame around its last landmarks."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from perception.crop import SquareCrop, same_face
from perception.estimator import Measurement, shipped_estimator, sigmoid
from perception.reading import Floats, Picture
from perception.resources import parameters
from perception.tracking.mesh.detector import DetectorPass, SearchScheduler
from perception.tracking.mesh.landmarker import AttentionMesh
from perception.zones import FaceQuery

# Logits. A new face must pass both networks; a tracked one only has to stay plausible.
_MIN_DETECTION = -0.4
_MIN_PRESENCE = 0.0
_MIN_PRESENCE_NEW = 4.0
_SURE_PRESENCE = 20.0
_MIN_VERIFICATION = 0.7

_FIRST_FRAME_SECONDS, _MAX_HUMAN_EVIDENCE = 0.05, 20.0
"""A track's `human_logit` is integrated over time: its first frame's duration, and the integral's
cap. So an animal that passes once is soon dropped, and a person behind a hand is not."""

_OFF_CENTRE = 0.08
"""A face this many crop widths from where it was expected is measured again, centred."""
_CROP_JITTER = 0.02
"""Below this many crop widths the crop follows slowly, so that its own noise is not fed back."""
_MAX_RESIZE = 1.3
"""A face whose size jumps by this factor may be a hand in front of it, and is verified again."""
_MIN_CROP = 24
_NEAR = 0.33
"""The near detector reliably finds a crop wider than this share of the image's longer side."""


@dataclass(frozen=True, eq=False)
class MeshDetection:
    """A `FaceDetection`, with the fields of `MeshOutput`. `crop` frames `points`."""

    track_id: int
    points: Floats
    appearance: Floats
    presence: float
    crop: SquareCrop

    @cached_property
    def measurement(self) -> Measurement:
        return shipped_estimator().measure(self.points, self.appearance)

    @property
    def human_logit(self) -> float:
        """Human against animal, by a linear classifier, offset so that few people are below 0."""
        fitted = parameters("human")
        return float(self.appearance @ fitted["weights"] - fitted["least"])

    @property
    def mouth_covered(self) -> float:
        """The probability, by a linear classifier that knows more covers than the estimator."""
        fitted = parameters("covered")
        return sigmoid(float(self.appearance @ fitted["weights"] + fitted["bias"]))


class MeshTracker:
    """Tracks up to `max_faces` faces. Not thread-safe.

    Every frame is measured. Reusing the result for a face that has not moved saves nothing, since
    hardly a frame of real video is that still.
    """

    def __init__(self, max_faces: int = 1) -> None:
        self.query = FaceQuery(max_faces)
        self._landmarker = AttentionMesh()
        self._search = SearchScheduler()
        self._track_ids = itertools.count()
        self._crops: dict[int, SquareCrop] = {}
        self._human_evidence: dict[int, float] = {}
        self._shape: tuple[int, ...] = ()

    def update(self, image: Picture, elapsed: float) -> list[MeshDetection]:
        """The faces in the next frame of a video, `elapsed` seconds after the last."""
        height, width = image.shape[:2]
        resized_image = image.shape != self._shape
        self._shape = image.shape
        expected = {} if resized_image else self._crops
        for track_id in self.query.dropped:
            expected.pop(track_id, None)

        detections: list[MeshDetection] = []
        previous_evidence, self._human_evidence, self._crops = self._human_evidence, {}, {}
        for track_id, crop in expected.items():
            detection = self.measure(image, crop, track_id)
            if not (detection and self._is_wanted(detection.crop, detections, tracked=True)):
                continue
            resized = not 1 / _MAX_RESIZE < abs(detection.crop.edge / crop.edge) < _MAX_RESIZE
            if resized and not self._verified(image, detection):
                continue
            if (evidence := previous_evidence[track_id] + detection.human_logit * elapsed) >= 0:
                detections.append(detection)
                self._human_evidence[track_id] = min(evidence, _MAX_HUMAN_EVIDENCE)
                moved = crop.distance(detection.crop) / _CROP_JITTER
                self._crops[track_id] = crop.lerp(detection.crop, min(0.1 + moved**2, 1))

        if len(detections) < self.query.capacity:
            lost = [crop for track_id, crop in expected.items() if track_id not in self._crops]
            passes: Iterable[DetectorPass]
            if resized_image or self.query.full_search:
                passes = self._search.all_passes(width, height)
            elif lost:
                passes = self._search.after_loss(width, height, lost)
            else:
                searched = elapsed * self.query.search_rate
                passes = self._search.due_passes(image, searched, tracking=bool(detections))
            for detection in self._find(image, passes, detections):
                detections.append(detection)
                self._crops[detection.track_id] = detection.crop
                evidence = detection.human_logit * _FIRST_FRAME_SECONDS
                self._human_evidence[detection.track_id] = evidence
        return detections

    def detect(self, image: Picture, max_faces: int | None = None) -> list[MeshDetection]:
        """The faces in a still image, or the `max_faces` largest, the largest first."""
        near, far, filling, *tiles = self._search.all_passes(*image.shape[1::-1])
        found = self._find(image, [near], [])
        # The near pass would have found any face that is larger than these.
        large = sum(abs(each.crop.edge) > _NEAR * max(image.shape[:2]) for each in found)
        if max_faces is None or large < max_faces:
            found += self._find(image, [far, *([] if large else [filling]), *tiles], found)
        return sorted(found, key=lambda detection: -abs(detection.crop.edge))[:max_faces]

    def measure(self, image: Picture, crop: SquareCrop, track_id: int = 0) -> MeshDetection | None:
        """The face in or near a crop, if there is one."""
        for _ in range(3):
            mesh = self._landmarker(image, crop)
            used, crop = crop, SquareCrop.around(mesh.points)
            if mesh.presence < _MIN_PRESENCE or abs(crop.edge) < _MIN_CROP:
                return None
            if used.distance(crop) < _OFF_CENTRE:
                break
        height, width = image.shape[:2]
        if not (0 <= crop.centre.real <= width and 0 <= crop.centre.imag <= height):
            return None
        return MeshDetection(track_id, mesh.points, mesh.appearance, mesh.presence, crop)

    def _is_wanted(self, crop: SquareCrop, known: list[MeshDetection], tracked: bool) -> bool:
        """Whether the query accepts this face, and it is none of the `known`."""
        duplicate = any(same_face(crop, other.crop) for other in known)
        return not duplicate and self.query.accepts(crop, tracked=tracked)

    def _find(
        self, image: Picture, passes: Iterable[DetectorPass], known: list[MeshDetection]
    ) -> list[MeshDetection]:
        capacity = self.query.capacity - len(known)
        found: list[MeshDetection] = []
        for detector, view in passes:
            for crop in sorted(detector(image, view, _MIN_DETECTION), key=lambda at: -abs(at.edge)):
                if len(found) == capacity or not self._is_wanted(crop, known + found, tracked=True):
                    continue
                rough = self.measure(image, crop)
                face = rough and self.measure(image, rough.crop, next(self._track_ids))
                if not (face and self._is_wanted(face.crop, known + found, tracked=False)):
                    continue
                if self._verified(image, face):
                    found.append(face)
            if len(found) == capacity:
                break
        return sorted(found, key=lambda detection: -abs(detection.crop.edge))

    def _verified(self, image: Picture, detection: MeshDetection) -> bool:
        """False positives, such as clouds and torsos, seldom pass again in a centred crop."""
        if detection.human_logit < 0:
            return False
        if detection.presence >= _SURE_PRESENCE:
            return True
        if detection.presence < _MIN_PRESENCE_NEW:
            return False
        # The less sure the mesh is, and the less upright the face, the surer the detector must be.
        crop = detection.crop
        needed = max((_SURE_PRESENCE - detection.presence) / 10, _MIN_VERIFICATION)
        needed += 1 - crop.edge.real / abs(crop.edge)
        candidates = self._search.near(image, SquareCrop(crop.centre, 1.5 * crop.edge), needed)
        return any(same_face(crop, candidate) for candidate in candidates)
