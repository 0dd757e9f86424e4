"""The `mesh` tracker's observer: it learns a person's neutral face, and applies their profile."""

import cv2

from perception.classifiers.base import ClassifierSet
from perception.classifiers.exemplar import ADAPTED_CLASSIFIER, ExemplarClassifier, intensity_of
from perception.estimator import Measurement, shipped_estimator
from perception.features.face import FaceFeatures, NeutralBaseline
from perception.features.motion import MotionFilter, corrected_rotation
from perception.features.neutral import MAY_BE_NEUTRAL, SAME_PERSON, NeutralLearner, StoredNeutral
from perception.geometry import euler_angles, head_position
from perception.landmarks import COARSE
from perception.methods import Methods
from perception.profile import VERSION, Profile, StoredFace
from perception.reading import Picture
from perception.talking import TalkingDetector
from perception.tracking.base import FaceObservation, FaceObserver
from perception.tracking.mesh.tracker import MeshDetection, MeshTracker

_MIN_CONFIDENCE = 0.5
_AT_NEUTRAL = 0.7
_MAX_APPEARANCE_CHANGE = 0.26
"""Faces whose coarse appearances differ by this share or less are one person's."""


class MeshObserver(FaceObserver[MeshDetection]):
    """`is_owner` is true while this is taken to be the person of the profile that was set."""

    supports_profiles = True
    measurement: Measurement

    def __init__(self, methods: Methods) -> None:
        self.is_owner = False
        self._classifiers, self._estimator = ClassifierSet(methods), shipped_estimator()
        self._neutral = NeutralLearner(self._estimator.embedding_size)
        self._baseline, self._motion = NeutralBaseline(), MotionFilter()
        self._exemplars: ExemplarClassifier | None = None
        self._talking = TalkingDetector()
        self._size, self._covered = (0, 0), 0.0
        self._stored: StoredNeutral | None = None
        self._verified: Measurement | None = None
        self._pending: Measurement | None = None

    @staticmethod
    def new_tracker(max_faces: int) -> MeshTracker:
        shipped_estimator()  # loaded now, so that the first face does not wait for it
        return MeshTracker(max_faces)

    def mismatch(self, detection: MeshDetection) -> float | None:
        """The network compares a face with a neutral one, so it cannot judge two grimaces.

        Most frames are so like the last verified one that it is not run at all.
        """
        if self._verified is None or self._pending is self.measurement:
            self._verified = self.measurement
        appearances = detection.measurement.appearance[COARSE], self._verified.appearance[COARSE]
        if cv2.norm(*appearances, cv2.NORM_L2 | cv2.NORM_RELATIVE) < _MAX_APPEARANCE_CHANGE:
            return 0.0
        embedding, verified = detection.measurement.embedding, self._verified.embedding
        pairs, mismatches = [(embedding, verified), (verified, embedding)], []
        if has_neutral := self._neutral.confidence > _MIN_CONFIDENCE:
            pairs.insert(0, (embedding, self._neutral.embedding))
        for face, reference in pairs:
            estimate = self._estimator.estimate(face, reference, 1)
            if estimate.mismatch < SAME_PERSON:
                self._pending = detection.measurement
                return estimate.mismatch
            mismatches.append(estimate.mismatch)
            has_neutral |= estimate.looks_neutral > MAY_BE_NEUTRAL
        return min(mismatches) if has_neutral else None

    def select(self, methods: Methods) -> None:
        self._classifiers = ClassifierSet(methods)

    def interrupt(self) -> None:
        self._motion = MotionFilter()

    def take_neutral(self) -> None:
        profile = self.current_profile()
        self.reference_pose = profile.reference_pose()
        self._adopt(profile.neutral_face())

    def set_profile(self, profile: Profile, exemplars: ExemplarClassifier | None) -> None:
        self.reference_pose, self._exemplars = profile.reference_pose(), exemplars
        self._stored = StoredNeutral(profile)

    def current_profile(self) -> Profile:
        face = self.measurement
        correction = self._estimator.estimate(face.embedding, face.embedding, 1).correction
        rotation = corrected_rotation(face.aligned, correction)
        return Profile.of(face, (euler_angles(rotation), head_position(face.aligned, self._size)))

    def learned_profile(self) -> Profile | None:
        neutral = self._neutral
        if not (neutral.example and neutral.confidence > 0.9):
            return None
        return Profile(VERSION, StoredFace.of(neutral.example), confirmed=neutral.confirmed)

    def observe(
        self, image: Picture, detection: MeshDetection, elapsed: float, stable: bool
    ) -> FaceObservation:
        self._size = image.shape[1], image.shape[0]
        face = self.measurement = detection.measurement
        neutral, stored, by_stored = self._neutral, self._stored, None
        if stored:
            by_stored = stored.compare(face, neutral, elapsed)
            if stored.matched:
                self._adopt(stored.face)

        own = self._estimator.estimate(face.embedding, neutral.embedding, neutral.confidence)
        for_motion = estimate = own
        example = neutral.example if neutral.confidence > _MIN_CONFIDENCE else None
        if stored and by_stored and stored.learned:
            if stored.gives_labels:
                for_motion, estimate, example = by_stored, by_stored, stored.face
            elif neutral.confidence < 1:
                change = (1 - neutral.confidence) * (by_stored.weights - own.weights)
                for_motion = own._replace(weights=own.weights + change)
            else:
                self._stored = None

        own, estimate = own.behind(self.occlusion), estimate.behind(self.occlusion)
        for_motion = for_motion.behind(self.occlusion)
        self._covered = for_motion.mouth_covered

        self._baseline.set_face(example.aligned if example else None)
        features = FaceFeatures(image, detection.points, face.aligned, estimate, self._baseline)
        labels = self._classifiers(features, elapsed)
        adaptable = self._classifiers.methods.classifier == ADAPTED_CLASSIFIER
        if self._exemplars and self.is_owner and adaptable:
            # The classifier's own detector cannot serve: it skips the frames with an occluded
            # mouth, and starts again whenever a method changes.
            talking = self._talking(estimate.weights, elapsed)
            labels = self._exemplars.refine(labels, face, neutral.embedding, estimate, talking)
        if stable:
            self.is_owner &= neutral.update(face, own, elapsed)
            if features.wrinkles_measured and estimate.at_neutral > _AT_NEUTRAL:
                self._baseline.learn(features, elapsed)

        points, size, pose = detection.points, self._size, self.reference_pose
        motion = self._motion(points, face.aligned, for_motion, size, elapsed, pose, self.smoothing)
        return FaceObservation(motion, labels)

    def mouth_covered(self, detection: MeshDetection) -> float:
        """Wherever the estimator has put the mouth at rest, the voice must stand in too."""
        return max(self._covered, detection.mouth_covered)

    def intensity(self, observation: FaceObservation) -> float:
        return intensity_of(observation.labels.emotion, observation.motion.weights, self._exemplars)

    def _adopt(self, face: Measurement) -> None:
        self._neutral.adopt(face, taken=self.reference_pose is not None)
        self._stored, self._baseline, self.is_owner = None, NeutralBaseline(), True
        self._motion = MotionFilter()
