"""Reading the faces in a video."""

import itertools
import math
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from perception.checks import check_choice, checked_picture
from perception.classifiers.jury import Methods
from perception.classifiers.taught import Taught
from perception.features.estimator import Estimator, Measurement
from perception.names import MOST_FACES, TRACKERS, EventKind
from perception.observers import OBSERVERS
from perception.observers.base import Observer, Sighting
from perception.observers.mesh import MeshObserver
from perception.profile import Profile
from perception.reading import Event, Picture, Reading
from perception.visitor import Visitor

_USUAL_FRAME = 1 / 30
_LEAVE_AFTER = 1.0
_REACH = 0.6
"""How far, in crop widths, a lost face may be found again and be the same person."""
_WALKING = 2.0
"""How much further for each second that it was lost."""


class Perceiver:
    """Follows the people in a video, and reports a `Reading` for each frame.

    `max_faces` is how many are followed at once; each costs as much as the first. `profile` is
    what is already known of the main face. `classifier`, `valence` and `mouth` name the methods
    that give those labels, and can be assigned to between frames. Call all methods from one thread.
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
    ) -> None:
        check_choice("tracker", tracker, TRACKERS)
        self._methods = Methods(classifier, valence, mouth)
        if max_faces not in range(1, MOST_FACES + 1):
            raise ValueError(f"max_faces must be from 1 to {MOST_FACES}, not {max_faces!r}.")
        self._observer: type[Observer[Any]] = resolve_name(
            f"perception.observers.{OBSERVERS[tracker]}"
        )
        self._observer.check(self._methods)
        if profile and self._observer is not MeshObserver:
            raise ValueError(f"The {tracker} tracker cannot use a profile; only mesh can.")
        self._tracker = self._observer.tracker(max_faces)
        self._profile = profile
        self._taught = Taught(profile, Estimator()) if profile and profile.lessons else None
        self._expressions = profile.expressions() if profile else ()
        self._visitors: list[Visitor] = []
        self._owner: MeshObserver | None = None
        self._ids = itertools.count(1)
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

        sightings = self._identify(self._tracker.follow(picture, elapsed))
        events: list[Event] = []
        for visitor in [visitor for visitor in self._visitors if visitor not in sightings]:
            visitor.absent += elapsed
            if visitor.absent >= _LEAVE_AFTER:
                self._visitors.remove(visitor)
                if visitor.entered:
                    events.append(Event(EventKind.LEAVE, visitor.id, 0, EventKind.LEAVE))
        faces = [
            visitor.see(picture, sightings[visitor], elapsed, events)
            for visitor in self._visitors
            if visitor in sightings
        ]
        return Reading(seconds, tuple(faces), tuple(events), size, self._expressions)

    def take_neutral(self) -> bool:
        """Take the main face's last expression as its neutral, and its pose as straight ahead.

        Returns False, and changes nothing, if nobody is in view.
        """
        if main := self._main():
            if isinstance(owner := main.observer, MeshObserver):
                self._profile, self._owner = owner.profile_now().taught_as(self._profile), owner
                owner.introduce(self._profile, self._taught)
            main.take_neutral()
        return main is not None

    def measurement(self) -> Measurement | None:
        """The main face in the last frame, as a `Lesson` takes it. None if nobody is in view."""
        main = self._main()
        return main.observer.seen if main and isinstance(main.observer, MeshObserver) else None

    def profile(self) -> Profile | None:
        """What to keep of the main face for another run, if anything is known.

        A neutral that was taken is never replaced by a learned one, nor anyone's by a stranger's.
        """
        given, owner = self._profile, self._owner
        if owner is None or (given and (given.straight_ahead or not owner.known)):
            return given
        learned = owner.profile_learned()
        return learned.taught_as(given) if learned else given

    def _main(self) -> Visitor | None:
        return next((visitor for visitor in self._visitors if not visitor.absent), None)

    def _use(self, methods: Methods) -> None:
        self._observer.check(methods)
        self._methods = methods
        for visitor in self._visitors:
            visitor.observer.use(methods)

    def _identify(self, sightings: list[Sighting]) -> dict[Visitor, Sighting]:
        """Whose face each is: the same track's, else the nearest lost person's, else new."""
        by_track = {visitor.last.track: visitor for visitor in self._visitors}
        whose = {by_track[seen.track]: seen for seen in sightings if seen.track in by_track}
        for seen in sightings:
            if seen.track in by_track:
                continue
            gaps = {
                visitor: visitor.last.next_crop.distance(seen.next_crop) - _WALKING * visitor.absent
                for visitor in self._visitors
                if visitor not in whose
            }
            nearest = min(gaps, key=gaps.__getitem__, default=None)
            whose[nearest if nearest and gaps[nearest] < _REACH else self._admit(seen, whose)] = (
                seen
            )
        return whose

    def _admit(self, seen: Sighting, in_view: dict[Visitor, Sighting]) -> Visitor:
        observer = self._observer(self._methods)
        visitor = Visitor(next(self._ids), seen, observer)
        if not in_view and isinstance(observer, MeshObserver):
            self._owner = observer
            if self._profile:
                observer.introduce(self._profile, self._taught)
        self._visitors.append(visitor)
        return visitor
