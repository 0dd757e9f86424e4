"""One person in front of the camera, from their arrival until they have plainly gone."""

from perception.classifiers.default import Verdict, classify
from perception.classifiers.settling import Settler
from perception.features.estimator import Estimator, Measurement
from perception.features.motion import Motion, MotionFilter, corrected_turn
from perception.features.neutral import Neutral
from perception.features.pose import StraightAhead, angles_of, position_of
from perception.names import BLENDSHAPES, Emotion, EventKind, Mouth, Valence
from perception.profile import Profile
from perception.reading import Event, Face
from perception.tracking.mesh import Sighting

_ENTER_AFTER = 0.15
_REFINDING = 0.1
"""Seconds after a break in tracking during which nothing is classified."""


class Visitor:
    """Turns one person's sightings into faces and events.

    `known` is true while this is taken to be the person of the profile that they were given.
    """

    def __init__(self, id: int, first: Sighting, estimator: Estimator) -> None:
        self.id, self.last = id, first
        self.entered = self.known = False
        self.absent = 0.0
        self._estimator = estimator
        self._neutral = Neutral(estimator.code_size)
        self._ahead: StraightAhead | None = None
        self._motion = MotionFilter()
        self._emotion, self._mouth = Settler(Emotion.NEUTRAL), Settler(Mouth.NEUTRAL)
        self._valence = Settler(Valence.NEUTRAL)
        self._present = self._refinding = 0.0
        self._size = (0, 0)

    def introduce(self, profile: Profile) -> None:
        """Start from a profile. Its face is dropped again if it turns out to be someone else's."""
        self._ahead, self.known = profile.ahead(), True
        self._neutral.adopt(profile.resting_face(self._estimator), taken=self._ahead is not None)
        self._motion.reset()

    def profile_now(self) -> Profile:
        """A profile with the last frame as the neutral, and its pose as straight ahead."""
        seen = self._measure(self.last)
        turn = corrected_turn(seen.aligned, self._estimator.estimate(seen.code, seen.code, 1))
        return Profile.of(seen, (angles_of(turn), position_of(seen.aligned, self._size)))

    def profile_learned(self) -> Profile | None:
        """A profile of the resting face learned so far, if it is well known."""
        neutral = self._neutral
        return Profile.of(neutral.example) if neutral.example and neutral.trust > 0.9 else None

    def see(
        self, sighting: Sighting, size: tuple[int, int], elapsed: float, events: list[Event]
    ) -> Face:
        """Read the next frame, and add what happened in it to `events`."""
        if sighting.track != self.last.track:
            self._refinding = _REFINDING
            self._motion.reset()
            for settler in (self._emotion, self._mouth, self._valence):
                settler.interrupt()
        self.last, self.absent, self._size = sighting, 0.0, size
        self._present += elapsed
        if not self.entered and self._present > max(_ENTER_AFTER, elapsed):
            self.entered = True
            events.append(Event(EventKind.ENTER, self.id, 0, EventKind.ENTER))

        seen = self._measure(sighting)
        estimate = self._estimator.estimate(seen.code, self._neutral.code, self._neutral.trust)
        verdict = classify(estimate)
        if self._refinding > 0:
            self._refinding -= elapsed
        else:
            self.known &= self._neutral.watch(seen, estimate, elapsed)
            self._valence.vote(verdict.valence, elapsed)
            if self._emotion.vote(verdict.emotion, elapsed):
                events.append(Event(EventKind.EMOTION, self.id, verdict.emotion.code, verdict.emotion))  # fmt: skip
            if self._mouth.vote(verdict.mouth, elapsed):
                events.append(Event(EventKind.MOUTH, self.id, verdict.mouth.code, verdict.mouth))

        motion = self._motion(sighting.points, seen.aligned, estimate, size, elapsed, self._ahead)
        settled = verdict._replace(
            emotion=self._emotion.label, valence=self._valence.label, mouth=self._mouth.label
        )
        return face_of(self.id, motion, settled)

    def _measure(self, sighting: Sighting) -> Measurement:
        return self._estimator.measure(sighting.points, sighting.appearance)


def face_of(id: int, motion: Motion, verdict: Verdict) -> Face:
    return Face(
        id,
        motion.box,
        motion.landmarks,
        motion.head,
        motion.gaze,
        dict(zip(BLENDSHAPES, motion.weights.tolist(), strict=True)),
        *verdict,
    )
