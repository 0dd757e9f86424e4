"""Reading the faces in a video."""

import math
from collections.abc import Sequence
from dataclasses import replace

from perception.checks import check_choice, checked_picture
from perception.classifiers.exemplar import ExemplarClassifier
from perception.estimator import Estimator, Measurement
from perception.events import TrackedPerson
from perception.identity import FaceCandidate, IdentityTracker
from perception.liveness.monitor import LivenessMonitor, LivenessState
from perception.methods import Methods
from perception.names import LIVENESS, MOST_FACES, MOST_SMOOTHING, TRACKERS
from perception.profile import Profile
from perception.reading import Event, Picture, Reading
from perception.thumbnail import FrameCache, StrobeDetector
from perception.tracking.base import FaceDetection, observer_of
from perception.tracking.mesh.observer import MeshObserver
from perception.zones import WHOLE, FaceQuery, Zone

_USUAL_FRAME = 1 / 30


class Perceiver:
    """Follows the people in a video, and reports a `Reading` for each frame.

    `max_faces` is how many are followed at once; each costs as much as the first. `profile` is
    what is already known of the main face. `classifier`, `valence` and `mouth` name the methods
    that give those labels. `smoothing` runs from 0, raw, to 4, very calm. A face counts only if its
    centre is in the `zone` (left, top, right and bottom, as shares of the picture) and in none of
    the `masks`, and its height is at least the `smallest` share of the picture's. With `liveness`
    "assumed", a face is read until it has shown no life for 10 s, unless the whole picture repeats
    as a photo does; with "required", only once it has shown some; with "off", always. These eight
    can be assigned to between frames. Call all methods from one thread.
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
    ) -> None:
        check_choice("tracker", tracker, TRACKERS)
        self._methods = Methods(classifier, valence, mouth)
        if max_faces not in range(1, MOST_FACES + 1):
            raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, not {max_faces!r}.")
        self.smoothing, self.zone, self.smallest = smoothing, zone, smallest
        self.masks, self.liveness = masks, liveness
        self._check_settings()
        self._max_faces, self._observer = max_faces, observer_of(tracker)
        self._observer.check(self._methods)
        if profile and self._observer is not MeshObserver:
            raise ValueError(f"The {tracker} tracker cannot use a profile; only mesh can.")
        self._tracker = self._observer.tracker(max_faces)
        self._profile = profile
        self._taught = (
            ExemplarClassifier(profile, Estimator()) if profile and profile.lessons else None
        )
        self._expressions = profile.expressions() if profile else ()
        self._roster, self._scenery, self._strobe = (
            IdentityTracker(),
            LivenessMonitor(),
            StrobeDetector(),
        )
        self._watching = liveness != "off"
        self._last = Reading(0.0, (), (), (0, 0))
        self._bridged = 0.0
        self._last_main: object = None
        self._time = math.nan

    @property
    def classifier(self) -> str:
        """The emotion method, one of `names.CLASSIFIERS`."""
        return self._methods.classifier

    @classifier.setter
    def classifier(self, name: str) -> None:
        self._use(replace(self._methods, classifier=name))

    @property
    def valence(self) -> str:
        """The valence method, one of `names.VALENCE_CLASSIFIERS`."""
        return self._methods.valence

    @valence.setter
    def valence(self, name: str) -> None:
        self._use(replace(self._methods, valence=name))

    @property
    def mouth(self) -> str:
        """The mouth-shape method, one of `names.MOUTH_CLASSIFIERS`."""
        return self._methods.mouth

    @mouth.setter
    def mouth(self, name: str) -> None:
        self._use(replace(self._methods, mouth=name))

    def process(self, bgr: Picture, seconds: float) -> Reading:
        """Read a frame that was taken at `seconds`, on any clock. It must not be flipped.

        A time that stands still or goes back, as when a clip loops, counts as one usual frame on.
        """
        picture = checked_picture(bgr, "bgr")
        seconds = float(seconds)
        if not math.isfinite(seconds):
            raise ValueError(f"seconds must be a finite number, not {seconds}.")
        elapsed = seconds - self._time if seconds > self._time else _USUAL_FRAME
        self._time = seconds
        size = picture.shape[1], picture.shape[0]

        self._check_settings()
        view, strobe = FrameCache(picture), self._strobe
        crops = [each.last.crop for each in self._roster.people if not each.absent]
        strobe.see(view.thumbnail, crops, elapsed)
        elapsed += self._bridged
        sightings = [] if strobe.unlit and strobe.flashing else self._follow(picture, size, elapsed)
        if strobe.unlit and not sightings:
            self._bridged = elapsed
            return replace(self._last, time=seconds, events=())
        self._bridged = 0.0

        events: list[Event] = []
        applicants = self._applicants(view, sightings, elapsed)
        whose = self._roster.update(
            applicants, view.thumbnail, elapsed, self._max_faces, self._admit, events
        )
        faces = []
        for visitor, seen in whose.items():
            visitor.observer.smoothing = self.smoothing
            faces.append(visitor.see(picture, seen, elapsed, events))
        if whose:
            self._last_main = next(iter(whose)).observer
        self._last = Reading(seconds, tuple(faces), tuple(events), size, self._expressions)
        return self._last

    def take_neutral(self) -> bool:
        """Take the main face's last expression as its neutral, and its pose as straight ahead.

        Returns False, and changes nothing, if nobody is in view.
        """
        if main := self._roster.main():
            if isinstance(owner := main.observer, MeshObserver):
                self._profile = owner.profile_now().taught_as(self._profile)
                owner.introduce(self._profile, self._taught)
            main.take_neutral()
        return main is not None

    def measurement(self) -> Measurement | None:
        """The main face in the last frame, as a `Lesson` takes it. None if nobody is in view."""
        main = self._roster.main()
        return main.observer.seen if main and isinstance(main.observer, MeshObserver) else None

    def profile(self) -> Profile | None:
        """What to keep of the main face for another run, if anything is known.

        A profile that was given comes back as it is, unless a neutral has been taken since: the
        face that was watched may be anyone's.
        """
        if self._profile or not isinstance(self._last_main, MeshObserver):
            return self._profile
        return self._last_main.profile_learned()

    def take_over(self, other: Perceiver) -> None:
        """Go on from another perceiver: its people leave with the next frame, and no id repeats."""
        self._roster, self._time = other._roster, other._time
        self._scenery, self._watching = other._scenery, other._watching
        self._roster.dismiss()
        self._scenery.interrupt()

    def _check_settings(self) -> None:
        _check_area("zone", self.zone)
        for mask in self.masks:
            _check_area("each of masks", mask)
        check_choice("liveness", self.liveness, LIVENESS)
        if not 0 <= self.smallest <= 1:
            raise ValueError(f"smallest must be from 0 to 1, not {self.smallest}.")
        if not 0 <= self.smoothing <= MOST_SMOOTHING:
            raise ValueError(f"smoothing must be from 0 to {MOST_SMOOTHING}, not {self.smoothing}.")

    def _follow(
        self, picture: Picture, size: tuple[int, int], elapsed: float
    ) -> list[FaceDetection]:
        wanted = self._tracker.wanted = self._wanted(size)
        sightings = self._tracker.update(picture, elapsed)
        return [seen for seen in sightings if wanted.admits(seen.crop, followed=True)]

    def _wanted(self, size: tuple[int, int]) -> FaceQuery:
        if self._watching != (self.liveness != "off"):
            self._scenery, self._watching = LivenessMonitor(), not self._watching
        (width, height), roster = size, self._roster
        bounds, *masks = (
            (left * width, top * height, right * width, bottom * height)
            for left, top, right, bottom in (self.zone, *self.masks)
        )
        visiting = roster.signs()
        vacancy = len(visiting) < self._max_faces
        contested = any(signs.lifeless for signs in visiting)
        ignored = [
            signs.crop
            for signs in self._scenery.at_rest()
            if signs not in visiting
            and not (vacancy and self._is_eligible(signs))
            and not (contested and signs.alive)
        ]
        # The search goes on behind faces that may be pictures, and for whoever is hidden.
        unproven = self._scenery.unproven() if self._watching else 0
        room = self._max_faces + min(unproven + roster.stand_ins, MOST_FACES)
        afresh = self._strobe.dawned or self._scenery.stirred
        return FaceQuery(
            room, bounds, self.smallest * height, roster.surplus, masks, ignored, afresh
        )

    def _applicants(
        self, view: FrameCache, sightings: list[FaceDetection], elapsed: float
    ) -> list[FaceCandidate]:
        signs = self._scenery.signs_of(view, sightings, elapsed)
        if self._watching:
            self._scenery.watch(view, sightings, elapsed)
        return [
            FaceCandidate(seen, each, self._is_eligible(each))
            for seen, each in zip(sightings, signs, strict=True)
        ]

    def _is_eligible(self, signs: LivenessState) -> bool:
        if self.liveness == "required":
            return signs.alive
        return not (signs.lifeless and signs.filmed)

    def _use(self, methods: Methods) -> None:
        self._observer.check(methods)
        self._methods = methods
        for visitor in self._roster.people:
            if isinstance(visitor.observer, self._observer):
                visitor.observer.use(methods)

    def _admit(self, id: int, seen: FaceDetection, alone: bool) -> TrackedPerson:
        observer = self._observer(self._methods)
        if alone and self._profile and isinstance(observer, MeshObserver):
            observer.introduce(self._profile, self._taught)
        return TrackedPerson(id, seen, observer)


def _check_area(name: str, area: Zone) -> None:
    try:
        left, top, right, bottom = area
        fit = 0 <= left < right <= 1 and 0 <= top < bottom <= 1
    except TypeError, ValueError:
        fit = False
    if not fit:
        raise ValueError(f"{name} must be left, top, right, bottom from 0 to 1, not {area}.")
