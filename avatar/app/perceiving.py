"""From a source's items to readings, as a scene or the command line's options ask."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

import perception
from avatar.app.people import load_profile, profile_path, save_profile
from avatar.app.scene.schema import Tracking
from avatar.app.scene.tracking import USUAL
from avatar.errors import MienError
from avatar.sources.frame import Frame
from avatar.sources.pacing import Item
from perception.checks import NeedsColour
from perception.features.estimator import Measurement
from perception.names import Emotion, EventKind, Mouth
from perception.reading import Event, Face, Picture, Reading

log = logging.getLogger(__name__)


class Reader:
    """Reads one source. A take's readings pass through, and a `still` photo is read once.

    Only the `ask_for` methods may be used from another thread. Their answers go to `tell`.
    """

    def __init__(self, tracking: Tracking, *, still: bool = False) -> None:
        self.tell: Callable[[str], None] = lambda _: None
        self._tracking = tracking
        self._still, self._live = still, False
        self._photo: Reading | None = None
        self._photo_of: Picture | None = None
        self._perceiver: perception.Perceiver | None = None
        self._outdated = True
        self._neutral_wanted, self._profile_wanted = threading.Event(), threading.Event()
        self._grey = False
        self._load_person()

    def prepare(self, first: Item) -> None:
        """Load what the source will need, so that a fault shows before any output is made."""
        if isinstance(first, Reading):
            return
        with needing_models():
            if self._reads_once:
                self._read_still(first.picture)
            else:
                self._start()

    def follow(self, tracking: Tracking, *, still: bool, live: bool) -> None:
        """Read the next item with these settings, from a source of this kind."""
        before, self._live = self._tracking, live
        if tracking is before and still == self._still:
            return
        if tracking.person != before.person:
            self._keep()
            self._profile_wanted.set()
        self._tracking, self._still, self._photo_of = tracking, still, None
        if (tracking.tracker, tracking.faces) != (before.tracker, before.faces):
            self._outdated = True
        elif self._perceiver and not self._outdated:
            _adjust(self._perceiver, tracking)

    def read(self, item: Item) -> Reading:
        """The item's reading."""
        if self._profile_wanted.is_set():
            self._profile_wanted.clear()
            self._change_person()
        if isinstance(item, Reading):
            reading = item
        elif self._reads_once:
            reading = replace(self._read_still(item.picture), time=item.seconds)
            self._photo = replace(reading, events=())
        else:
            reading = self._track(item)
        if self._neutral_wanted.is_set():
            self._neutral_wanted.clear()
            self.tell(self._take_neutral(item, reading))
        return reading

    def measurement(self) -> Measurement | None:
        """The main face in the last frame, as a lesson takes it."""
        return self._perceiver.measurement() if self._perceiver else None

    def ask_for_neutral(self) -> None:
        """Have the main face in the next frame taken as at rest and looking straight ahead."""
        self._neutral_wanted.set()

    def ask_for_profile(self) -> None:
        """Have the person's file read again before the next frame."""
        self._profile_wanted.set()

    def remember(self) -> None:
        """Save what is known of the main face, if a person was named."""
        if self._path and self._perceiver and (profile := self._perceiver.profile()):
            # `mien teach` may have added a lesson since this run began.
            save_profile(profile.taught_as(load_profile(self._path)), self._path)

    @property
    def _reads_once(self) -> bool:
        return self._still and self._tracking.tracker == USUAL.tracker

    def _load_person(self) -> None:
        self._path = self._profile = None
        if self._tracking.person is not None:
            path = profile_path(self._tracking.person)
            self._path, self._profile = path, load_profile(path)

    def _change_person(self) -> None:
        self._outdated, self._photo_of = True, None
        try:
            self._load_person()
        except MienError as error:
            log.error("%s", error)
            self.tell(str(error))

    def _start(self) -> perception.Perceiver:
        tracking, before = self._tracking, self._perceiver
        if before and not self._outdated:
            return before
        perceiver = perception.Perceiver(
            tracking.tracker, max_faces=tracking.faces or 1, profile=self._profile
        )
        _adjust(perceiver, tracking)
        if before:
            perceiver.take_over(before)
        self._perceiver, self._outdated = perceiver, False
        return perceiver

    def _track(self, frame: Frame) -> Reading:
        perceiver = self._start()
        try:
            return perceiver.process(frame.picture, frame.seconds)
        except NeedsColour as error:
            if not self._live:
                raise MienError(str(error)) from error
            # A camera may go over to infrared at night, and back in the morning.
            if not self._grey:
                log.error("%s", error)
                self.tell(str(error))
            self._grey = True
            return perceiver.process(np.zeros_like(frame.picture), frame.seconds)

    def _read_still(self, picture: Picture) -> Reading:
        """Tracking a photo as video would learn its expression as the face at rest."""
        before = self._photo
        if before and picture is self._photo_of:
            return before
        tracking, profile = self._tracking, self._profile
        found = perception.read_photo(
            picture,
            classifier=tracking.classifier,
            valence=tracking.valence,
            mouth=tracking.mouth,
            profile=profile,
            max_faces=tracking.faces,
        )
        faces, size = tuple(found), (picture.shape[1], picture.shape[0])
        known = {face.id: face for face in before.faces} if before else {}
        events = [*(before.events if before else ())]
        events += [event for face in faces for event in _news(face, known.pop(face.id, None))]
        events += [Event(EventKind.LEAVE, id, 0, EventKind.LEAVE) for id in known]
        own = profile.expressions() if profile else ()
        self._photo, self._photo_of = Reading(0.0, faces, tuple(events), size, own), picture
        return self._photo

    def _take_neutral(self, item: Item, reading: Reading) -> str:
        if isinstance(item, Reading) or self._reads_once:
            return "A photo or a take has no neutral to set"
        if not reading.faces:
            return "No face to take the neutral from"
        self._start().take_neutral()
        if not self._keep():
            return "Neutral taken, but it could not be saved"
        return "Neutral taken and saved" if self._path else "Neutral taken"

    def _keep(self) -> bool:
        try:
            self.remember()
        except MienError as error:
            log.error("%s", error)
            return False
        return True


@contextmanager
def needing_models() -> Iterator[None]:
    """In the block, an installation that lacks the face models fails in one line."""
    try:
        yield
    except perception.ModelsMissing as error:
        raise MienError(str(error)) from error


def _adjust(perceiver: "perception.Perceiver", tracking: Tracking) -> None:
    left, top, right, bottom = tracking.zone
    perceiver.zone = (1 - right, top, 1 - left, bottom)
    for key in ("classifier", "valence", "mouth", "smoothing", "smallest"):
        if getattr(perceiver, key) != getattr(tracking, key):
            setattr(perceiver, key, getattr(tracking, key))


def _news(face: Face, before: Face | None) -> Iterator[Event]:
    if not before:
        yield Event(EventKind.ENTER, face.id, 0, EventKind.ENTER)
    if face.emotion != (before.emotion if before else Emotion.NEUTRAL):
        yield Event(EventKind.EMOTION, face.id, face.emotion.code, face.emotion)
    if face.mouth != (before.mouth if before else Mouth.NEUTRAL):
        yield Event(EventKind.MOUTH, face.id, face.mouth.code, face.mouth)
