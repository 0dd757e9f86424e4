"""One person in front of the camera, from their arrival until they have plainly gone."""

from perception.classifiers.intensity import intensity_of
from perception.classifiers.jury import Jury, Methods, Verdict
from perception.classifiers.settling import Settler
from perception.classifiers.taught import ADAPTED, Taught
from perception.features.cues import Cues, Rest
from perception.features.estimator import Estimator, Measurement
from perception.features.gestures import Gestures
from perception.features.motion import Motion, MotionFilter, corrected_turn
from perception.features.neutral import Neutral
from perception.features.pose import StraightAhead, angles_of, position_of
from perception.features.talking import Talking
from perception.names import BLENDSHAPES, Emotion, EventKind, Expression, Mouth, Valence
from perception.profile import Profile
from perception.reading import Event, Face, Picture
from perception.tracking.mesh import Sighting

_ENTER_AFTER = 0.15
_REFINDING = 0.1
"""Seconds after a break in tracking during which nothing is classified."""
_TRUSTED = 0.5
_AT_REST = 0.7


class Visitor:
    """Turns one person's sightings into faces and events.

    `known` is true while this is taken to be the person of the profile that they were given.
    """

    def __init__(self, id: int, first: Sighting, estimator: Estimator, methods: Methods) -> None:
        self.id, self.last = id, first
        self.jury = Jury(methods)
        self.entered = self.known = False
        self.absent = 0.0
        self._estimator = estimator
        self._neutral = Neutral(estimator.code_size)
        self._ahead: StraightAhead | None = None
        self._rest = Rest()
        self._motion, self._gestures = MotionFilter(), Gestures()
        self._emotion = Settler[Expression](Emotion.NEUTRAL)
        self._mouth, self._valence = Settler(Mouth.NEUTRAL), Settler(Valence.NEUTRAL)
        self._taught: Taught | None = None
        self._talking = Talking()
        self._present = self._refinding = 0.0
        self._size = (0, 0)

    def introduce(self, profile: Profile, taught: Taught | None) -> None:
        """Start from a profile. It is dropped again if it turns out to be someone else's."""
        self._ahead, self._taught, self.known = profile.ahead(), taught, True
        self._neutral.adopt(profile.resting_face(self._estimator), taken=self._ahead is not None)
        self._rest, self._gestures = Rest(), Gestures()
        self._motion.reset()

    def measurement(self) -> Measurement:
        """The face in the last frame."""
        return self._estimator.measure(self.last.points, self.last.appearance)

    def profile_now(self) -> Profile:
        """A profile with the last frame as the neutral, and its pose as straight ahead."""
        seen = self.measurement()
        turn = corrected_turn(seen.aligned, self._estimator.estimate(seen.code, seen.code, 1))
        return Profile.of(seen, (angles_of(turn), position_of(seen.aligned, self._size)))

    def profile_learned(self) -> Profile | None:
        """A profile of the resting face learned so far, if it is well known."""
        neutral = self._neutral
        return Profile.of(neutral.example) if neutral.example and neutral.trust > 0.9 else None

    def see(
        self, picture: Picture, sighting: Sighting, elapsed: float, events: list[Event]
    ) -> Face:
        """Read the next frame, and add what happened in it to `events`."""
        if sighting.track != self.last.track:
            self._refinding = _REFINDING
            self._motion.reset()
            self._gestures = Gestures()
            for settler in (self._emotion, self._mouth, self._valence):
                settler.interrupt()
        size = picture.shape[1], picture.shape[0]
        self.last, self.absent, self._size = sighting, 0.0, size
        self._present += elapsed
        if not self.entered and self._present > max(_ENTER_AFTER, elapsed):
            self.entered = True
            events.append(Event(EventKind.ENTER, self.id, 0, EventKind.ENTER))

        seen = self.measurement()
        neutral = self._neutral
        estimate = self._estimator.estimate(seen.code, neutral.code, neutral.trust)
        estimate = neutral.tempered(seen, estimate)
        example = neutral.example if neutral.trust > _TRUSTED else None
        self._rest.follow(example.aligned if example else None)
        cues = Cues(picture, sighting.points, seen.aligned, estimate, self._rest)
        verdict = self.jury(cues, elapsed)
        if self._taught and self.known and self.jury.methods.classifier == ADAPTED:
            talking = self._talking(estimate.weights, elapsed)
            verdict = self._taught.revise(verdict, seen, neutral.code, estimate, talking)
        if self._refinding > 0:
            self._refinding -= elapsed
        else:
            self.known &= neutral.watch(seen, estimate, elapsed)
            if cues.wrinkles_measured and estimate.resting > _AT_REST:
                self._rest.learn(cues, elapsed)
            self._valence.vote(verdict.valence, elapsed)
            if self._emotion.vote(verdict.emotion, elapsed):
                events.append(
                    Event(EventKind.EMOTION, self.id, verdict.emotion.code, verdict.emotion)
                )
            if self._mouth.vote(verdict.mouth, elapsed):
                events.append(Event(EventKind.MOUTH, self.id, verdict.mouth.code, verdict.mouth))

        motion = self._motion(sighting.points, seen.aligned, estimate, size, elapsed, self._ahead)
        if gesture := self._gestures(motion.head.yaw, motion.head.pitch, elapsed):
            events.append(Event(gesture, self.id, 0, gesture))
        settled = verdict._replace(
            emotion=self._emotion.label, valence=self._valence.label, mouth=self._mouth.label
        )
        return face_of(self.id, motion, settled, self._taught)


def face_of(id: int, motion: Motion, verdict: Verdict, taught: Taught | None) -> Face:
    own = taught.intensity(verdict.emotion, motion.weights) if taught else None
    return Face(
        id,
        motion.box,
        motion.landmarks,
        motion.head,
        motion.gaze,
        dict(zip(BLENDSHAPES, motion.weights.tolist(), strict=True)),
        *verdict,
        intensity_of(verdict.emotion, motion.weights) if own is None else own,
    )
