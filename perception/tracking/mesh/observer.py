"""One person as the `mesh` tracker sees them, with their resting face and what they have taught."""

from typing import NamedTuple

import cv2

from perception.classifiers.base import ClassifierSet, intensity_of
from perception.classifiers.exemplar import ADAPTED, ExemplarClassifier
from perception.crop import SquareCrop
from perception.estimator import Estimator, Measurement
from perception.features.face import FaceFeatures, NeutralBaseline
from perception.features.motion import MotionFilter, corrected_rotation
from perception.features.neutral import RESTFUL, THE_SAME, NeutralLearner, StoredNeutral
from perception.geometry import ReferencePose, euler_angles, head_position
from perception.landmarks import COARSE
from perception.methods import Methods
from perception.profile import VERSION, Profile, StoredFace
from perception.reading import Floats, Picture
from perception.talking import TalkingDetector
from perception.tracking.base import FaceObservation, FaceObserver
from perception.tracking.mesh.tracker import MeshTracker
from perception.zones import FaceQuery

_TRUSTED = 0.5
_AT_REST = 0.7
_ALIKE = 0.26
"""Faces whose coarse appearances differ by this share or less are one person's."""


class MeasuredDetection(NamedTuple):
    """A sighting with its code, by which people are told apart."""

    track: int
    crop: SquareCrop
    points: Floats
    seen: Measurement


class _Measuring:
    def __init__(self, max_faces: int) -> None:
        self.wanted = FaceQuery(max_faces)
        self._tracker, self._measure = MeshTracker(max_faces), Estimator().measure

    def update(self, picture: Picture, elapsed: float) -> list[MeasuredDetection]:
        self._tracker.wanted = self.wanted
        return [
            MeasuredDetection(track, crop, points, self._measure(points, appearance))
            for track, points, appearance, _, crop in self._tracker.update(picture, elapsed)
        ]


class MeshObserver(FaceObserver[MeasuredDetection]):
    """`known` is true while this is taken to be the person of the profile that they were given.

    `seen` is the face in the last frame.
    """

    seen: Measurement

    def __init__(self, methods: Methods) -> None:
        self.known = False
        self._jury, self._estimator = ClassifierSet(methods), Estimator()
        self._neutral = NeutralLearner(self._estimator.code_size)
        self._ahead: ReferencePose | None = None
        self._rest, self._motion = NeutralBaseline(), MotionFilter()
        self._taught: ExemplarClassifier | None = None
        self._talking = TalkingDetector()
        self._size = (0, 0)
        self._stored: StoredNeutral | None = None
        self._passed: Measurement | None = None
        self._passing: Measurement | None = None

    @staticmethod
    def tracker(max_faces: int) -> _Measuring:
        return _Measuring(max_faces)

    def doubt(self, sighting: MeasuredDetection) -> float | None:
        """The network compares a face with a resting one, so it cannot judge two grimaces.

        Most frames are so like the last that passed that it is not asked at all.
        """
        if self._passed is None or self._passing is self.seen:
            self._passed = self.seen
        looks = sighting.seen.appearance[COARSE], self._passed.appearance[COARSE]
        if cv2.norm(*looks, cv2.NORM_L2 | cv2.NORM_RELATIVE) < _ALIKE:
            return 0.0
        code, passed, neutral = sighting.seen.embedding, self._passed.embedding, self._neutral
        ask, doubts, restful = self._estimator.estimate, [], neutral.trust > _TRUSTED
        for face, rest in (*[(code, neutral.embedding)] * restful, (code, passed), (passed, code)):
            estimate = ask(face, rest, 1)
            if estimate.stranger < THE_SAME:
                self._passing = sighting.seen
                return estimate.stranger
            doubts.append(estimate.stranger)
            restful |= estimate.looks_resting > RESTFUL
        return min(doubts) if restful else None

    def use(self, methods: Methods) -> None:
        self._jury.use(methods)

    def interrupt(self) -> None:
        self._motion.reset()

    def take_neutral(self) -> None:
        profile = self.profile_now()
        self._ahead = profile.ahead()
        self._adopt(profile.neutral_face())

    def introduce(self, profile: Profile, taught: ExemplarClassifier | None) -> None:
        """Offer a profile, which is used for as long as this seems to be its person."""
        self._ahead, self._taught = profile.ahead(), taught
        face = profile.neutral_face()
        self._stored = StoredNeutral(face, learned=profile.learned, confirmed=profile.confirmed)

    def profile_now(self) -> Profile:
        """A profile with the last frame as the neutral, and its pose as straight ahead."""
        seen = self.seen
        correction = self._estimator.estimate(seen.embedding, seen.embedding, 1).correction
        turn = corrected_rotation(seen.aligned, correction)
        return Profile.of(seen, (euler_angles(turn), head_position(seen.aligned, self._size)))

    def profile_learned(self) -> Profile | None:
        """A profile of the resting face learned so far, if it is well known."""
        neutral = self._neutral
        if not (neutral.example and neutral.trust > 0.9):
            return None
        return Profile(VERSION, StoredFace.of(neutral.example), confirmed=neutral.confirmed)

    def observe(
        self, picture: Picture, sighting: MeasuredDetection, elapsed: float, steady: bool
    ) -> FaceObservation:
        self._size = picture.shape[1], picture.shape[0]
        seen = self.seen = sighting.seen
        neutral, stored, earlier = self._neutral, self._stored, None
        if stored:
            earlier = stored.compare(self._estimator, seen, neutral, elapsed)
            if stored.matched:
                self._adopt(stored.face)
        own = shapes = estimate = self._estimator.estimate(
            seen.embedding, neutral.embedding, neutral.trust
        )
        example = neutral.example if neutral.trust > _TRUSTED else None
        if stored and earlier and stored.learned:
            if stored.gives_labels:
                shapes, estimate, example = earlier, earlier, stored.face
            elif neutral.trust < 1:
                change = (1 - neutral.trust) * (earlier.weights - own.weights)
                shapes = own._replace(weights=own.weights + change)
            else:
                self._stored = None
        self._rest.follow(example.aligned if example else None)
        cues = FaceFeatures(picture, sighting.points, seen.aligned, estimate, self._rest)
        verdict = self._jury(cues, elapsed)
        if self._taught and self.known and self._jury.methods.classifier == ADAPTED:
            talking = self._talking(estimate.weights, elapsed)
            verdict = self._taught.revise(verdict, seen, neutral.embedding, estimate, talking)
        if steady:
            self.known &= neutral.watch(seen, own, elapsed)
            if cues.wrinkles_measured and estimate.resting > _AT_REST:
                self._rest.learn(cues, elapsed)
        motion = self._motion(
            sighting.points,
            seen.aligned,
            shapes,
            self._size,
            elapsed,
            self._ahead,
            self.smoothing,
        )
        return FaceObservation(motion, verdict)

    def intensity(self, observation: FaceObservation) -> float:
        return taught_intensity(observation, self._taught)

    def _adopt(self, face: Measurement) -> None:
        self._neutral.adopt(face, taken=self._ahead is not None)
        self._stored, self._rest, self.known = None, NeutralBaseline(), True
        self._motion.reset()


def taught_intensity(observation: FaceObservation, taught: ExemplarClassifier | None) -> float:
    """How fully an expression is shown, by the person's own examples if it is one of theirs."""
    emotion, weights = observation.verdict.emotion, observation.motion.weights
    own = taught.intensity(emotion, weights) if taught else None
    return intensity_of(emotion, weights) if own is None else own
