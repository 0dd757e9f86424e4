"""`Perceiver`: the per-frame pipeline from a video's frames to `Reading`s."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from perception.checks import check_choice, checked_image
from perception.classifiers.exemplar import ExemplarClassifier
from perception.estimator import Measurement, Occlusion
from perception.fusion import VoiceFusion
from perception.hands.stage import HandStage
from perception.identity import FaceCandidate, IdentityTracker
from perception.liveness.monitor import LivenessMonitor, LivenessState
from perception.methods import Methods
from perception.names import LIVENESS, MOST_FACES, MOST_SMOOTHING, TRACKERS
from perception.profile import Profile
from perception.reading import Picture, Reading, Voice
from perception.thumbnail import FrameCache, StrobeDetector
from perception.tracking.base import FaceDetection, FaceObserver, observer_class
from perception.zones import WHOLE, FaceQuery, Zone, check_zone

_DEFAULT_FRAME_SECONDS = 1 / 30
_UNCOVERED = Occlusion()


class Perceiver:
    """Tracks the people in a video, and reports a `Reading` for each frame.

    `max_faces` is how many are tracked at once; each costs as much as the first. `profile` is what
    is already known of the main face. `classifier`, `valence` and `mouth` name the methods that
    give those labels. `smoothing` runs from 0, raw, to 4, the smoothest. A face counts only if its
    centre is in the `zone` (left, top, right and bottom, as shares of the frame) and in none of the
    `masks`, and its height is at least the `smallest` share of the frame's. With `liveness`
    "assumed", a face is read until it has shown no life for 10 s, unless the whole frame repeats as
    a photo does; with "required", only once it has shown some; with "off", always. With `hands`,
    hands and arms are followed too. These nine and
    `max_faces` can be assigned to between frames. So can `search_rate`, which scales how often
    `mesh` looks for one more face while everyone it knows is in view and alive. Call all methods
    from one thread.
    """

    def __init__(
        self,
        tracker: str = "mesh",
        classifier: str = "default",
        max_faces: int = 1,
        profile: Profile | None = None,
        *,
        valence: str = "default",
        mouth: str = "default",
        smoothing: float = 1.0,
        zone: Zone = WHOLE,
        smallest: float = 0.0,
        masks: Sequence[Zone] = (),
        liveness: str = "assumed",
        hands: bool = False,
    ) -> None:
        check_choice("tracker", tracker, TRACKERS)
        self._methods = Methods(classifier, valence, mouth)
        self.smoothing, self.zone, self.smallest = smoothing, zone, smallest
        self.masks, self.liveness, self.max_faces = masks, liveness, max_faces
        self.search_rate = 1.0
        self._check_settings()
        self._observer_class = observer_class(tracker)
        self._observer_class.check_methods(self._methods)
        if profile and not self._observer_class.supports_profiles:
            able = " or ".join(name for name in TRACKERS if observer_class(name).supports_profiles)
            raise ValueError(f"The {tracker} tracker cannot use a profile; only {able} can.")
        self._tracker = self._observer_class.new_tracker(max_faces)
        self._profile = profile
        self._exemplars = ExemplarClassifier(profile) if profile and profile.lessons else None
        self._expressions = profile.expressions() if profile else ()
        self._identities = IdentityTracker()
        self._monitor = LivenessMonitor()
        self._fusion = VoiceFusion()
        self._strobe = StrobeDetector()
        self._monitoring = liveness != "off"
        self._last = Reading(0.0, (), (), (0, 0))
        self._skipped = 0.0
        self._last_main: FaceObserver[Any] | None = None
        self._time = math.nan
        self._hands: HandStage | None = None
        self.hands = hands

    @property
    def hands(self) -> bool:
        """Whether hands and arms are followed too."""
        return self._hands is not None

    @hands.setter
    def hands(self, wanted: bool) -> None:
        self._hands = (self._hands or HandStage()) if wanted else None

    @property
    def classifier(self) -> str:
        """The emotion method, one of `names.CLASSIFIERS`."""
        return self._methods.classifier

    @classifier.setter
    def classifier(self, name: str) -> None:
        self._select(replace(self._methods, classifier=name))

    @property
    def valence(self) -> str:
        """The valence method, one of `names.VALENCE_CLASSIFIERS`."""
        return self._methods.valence

    @valence.setter
    def valence(self, name: str) -> None:
        self._select(replace(self._methods, valence=name))

    @property
    def mouth(self) -> str:
        """The mouth-shape method, one of `names.MOUTH_CLASSIFIERS`."""
        return self._methods.mouth

    @mouth.setter
    def mouth(self, name: str) -> None:
        self._select(replace(self._methods, mouth=name))

    def process(self, bgr: Picture, seconds: float, voice: Voice | None = None) -> Reading:
        """Read a frame that was taken at `seconds`, on any clock. It must not be flipped.

        A time that stands still or goes back, as when a clip loops, counts as 1/30 s later. `voice`
        is what a `Listener` heard at that time. It goes into the mouth of whoever speaks.
        """
        image = checked_image(bgr, "bgr")
        seconds = float(seconds)
        if not math.isfinite(seconds):
            raise ValueError(f"seconds must be a finite number, not {seconds}.")
        elapsed = seconds - self._time if seconds > self._time else _DEFAULT_FRAME_SECONDS
        self._time = seconds
        self._check_settings()

        frame, strobe = FrameCache(image), self._strobe
        crops = [each.last.crop for each in self._identities.in_view()]
        strobe.update(frame.thumbnail, crops, elapsed)
        elapsed += self._skipped
        detections = [] if strobe.unlit and strobe.flashing else self._detect(frame, elapsed)
        if strobe.unlit and not detections:
            # A strobe's dark frame repeats the last reading, and its time goes to the next frame.
            self._skipped = elapsed
            return replace(self._last, time=seconds, events=(), voice=voice)
        self._skipped = 0.0

        # Each stage returns the reading with its own field filled in and its events appended.
        reading = Reading(seconds, (), (), frame.thumbnail.size, self._expressions)
        reading = self._with_faces(reading, frame, detections, elapsed)
        if self._hands:
            poses = {each.id: each.observer.reference_pose for each in self._identities.people}
            reading = self._hands.update(
                reading, frame, self._tracker.query, poses, elapsed, self.smoothing
            )
        people = self._identities.in_view() if voice else []
        covers = {each.id: each.observer.mouth_covered(each.last) for each in people}
        self._last = self._fusion.process(reading, voice, covers)
        return self._last

    def take_neutral(self) -> bool:
        """Take the main face's last expression as its neutral, and its pose as straight ahead.

        Returns False, and changes nothing, if nobody is in view.
        """
        if main := self._identities.main():
            if taken := main.observer.current_profile():
                self._profile = taken.taught_as(self._profile)
                main.observer.set_profile(self._profile, self._exemplars)
            main.take_neutral()
        return main is not None

    def measurement(self) -> Measurement | None:
        """The main face in the last frame, as a `Lesson` takes it. None if nobody is in view."""
        main = self._identities.main()
        return main.observer.measurement if main else None

    def profile(self) -> Profile | None:
        """What to keep of the main face for another run, if anything is known.

        A profile that was given comes back as it is, unless a neutral has been taken since: the
        face that was watched may be anyone's.
        """
        if self._profile or self._last_main is None:
            return self._profile
        return self._last_main.learned_profile()

    def take_over(self, other: Perceiver) -> None:
        """Go on from another perceiver: its people leave with the next frame, and no id repeats."""
        self._identities, self._time = other._identities, other._time
        self._monitor, self._monitoring = other._monitor, other._monitoring
        self._identities.dismiss_all()
        self._monitor.interrupt()

    def _check_settings(self) -> None:
        if self.max_faces not in range(1, MOST_FACES + 1):
            raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, not {self.max_faces!r}.")
        check_zone("zone", self.zone)
        for mask in self.masks:
            check_zone("each of masks", mask)
        check_choice("liveness", self.liveness, LIVENESS)
        if not 0 <= self.smallest <= 1:
            raise ValueError(f"smallest must be from 0 to 1, not {self.smallest}.")
        if not 0 <= self.smoothing <= MOST_SMOOTHING:
            raise ValueError(f"smoothing must be from 0 to {MOST_SMOOTHING}, not {self.smoothing}.")

    def _detect(self, frame: FrameCache, elapsed: float) -> list[FaceDetection]:
        query = self._tracker.query = self._query(frame.thumbnail.size)
        detections = self._tracker.update(frame.image, elapsed)
        return [each for each in detections if query.accepts(each.crop, tracked=True)]

    def _with_faces(
        self, reading: Reading, frame: FrameCache, detections: list[FaceDetection], elapsed: float
    ) -> Reading:
        """The face stage: liveness, then identity, then each person's motion, labels and events."""
        states = self._monitor.associate(frame, detections, elapsed)
        if self._monitoring:
            self._monitor.update(frame, detections, elapsed)
        candidates = [
            FaceCandidate(detection, state, self._is_eligible(state))
            for detection, state in zip(detections, states, strict=True)
        ]
        faces, events, hands = [], list(reading.events), self._hands
        matches = self._identities.update(
            candidates, frame.thumbnail, elapsed, self.max_faces, self._new_observer, events
        )
        any_alive = any(person.liveness.alive for person in matches)
        for person, detection in matches.items():
            person.observer.smoothing = self.smoothing
            person.observer.occlusion = hands.occlusion(person.id) if hands else _UNCOVERED
            face, state = person.update(frame.image, detection, elapsed, events), person.liveness
            is_photo = state.static and not (state.in_video or any_alive)
            doubtful = self._monitoring and not (state.alive or is_photo)
            faces.append(replace(face, alive=False) if doubtful else face)
        if matches:
            self._last_main = next(iter(matches)).observer
        return replace(reading, faces=tuple(faces), events=tuple(events))

    def _query(self, size: tuple[int, int]) -> FaceQuery:
        if self._monitoring != (self.liveness != "off"):
            self._monitor, self._monitoring = LivenessMonitor(), not self._monitoring
        (width, height), identities = size, self._identities
        bounds, *masks = (
            (left * width, top * height, right * width, bottom * height)
            for left, top, right, bottom in (self.zone, *self.masks)
        )
        present = [person.liveness for person in identities.in_view()]
        vacancy = len(present) < self.max_faces
        contested = any(state.static for state in present)
        ignored = [
            state.crop
            for state in self._monitor.stationary()
            if state not in present
            and not (vacancy and self._is_eligible(state))
            and not (contested and state.alive)
        ]
        # The search goes on behind faces that may be pictures, and for whoever is occluded.
        unproven = self._monitor.unproven() if self._monitoring else 0
        capacity = self.max_faces + min(unproven + identities.extra_tracks, MOST_FACES)
        full_search = self._strobe.just_detected or self._monitor.untracked_moved
        min_height, dropped = self.smallest * height, identities.dropped
        trusted = sum(state.alive or not self._monitoring for state in present)
        settled = 0 < trusted == len(identities.people)
        rate = self.search_rate if settled else 1.0
        return FaceQuery(capacity, bounds, min_height, dropped, masks, ignored, full_search, rate)

    def _is_eligible(self, state: LivenessState) -> bool:
        if self.liveness == "required":
            return state.alive
        return not (state.static and state.in_video)

    def _select(self, methods: Methods) -> None:
        self._observer_class.check_methods(methods)
        self._methods = methods
        for person in self._identities.people:
            # Those who are leaving after a `take_over` may have another tracker's observer.
            if isinstance(person.observer, self._observer_class):
                person.observer.select(methods)

    def _new_observer(self, alone: bool) -> FaceObserver[Any]:
        observer = self._observer_class(self._methods)
        if alone and self._profile:
            observer.set_profile(self._profile, self._exemplars)
        return observer
