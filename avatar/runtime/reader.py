"""From a source's items to readings, as a scene or the command line's options ask."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

import perception
from avatar.errors import MienError
from avatar.no_face import leave_event
from avatar.runtime.photo import PhotoReader
from avatar.runtime.profiles import load_profile, profile_path, update_profile
from avatar.scene.schema import Tracking
from avatar.scene.tracking import DEFAULT_TRACKING
from avatar.sources.frame import Frame, Item
from perception.checks import NeedsColour
from perception.estimator import Measurement
from perception.names import EventKind
from perception.profile import Profile
from perception.reading import Event, Reading

log = logging.getLogger(__name__)

_LEARNING_PERIOD = 1.0
"""Seconds between copies of a new person's resting face, any of which may be the last."""


class FrameReader:
    """Reads a source. A take's readings pass through, and a `still` photo is read once.

    Only the `ask_for` methods may be used from another thread. Their answers go to `tell`.
    """

    _taken: Profile | None
    """A neutral that was taken and is not yet saved."""
    _learned: Profile | None
    _first: int | None
    """The id of the face that `_learned` is from."""

    def __init__(self, tracking: Tracking, *, still: bool = False) -> None:
        self.tell: Callable[[str], None] = lambda _: None
        self._tracking, self._still = tracking, still
        self._photo = PhotoReader()
        self._perceiver: perception.Perceiver | None = None
        self._outdated = True
        self._neutral_wanted, self._profile_wanted = threading.Event(), threading.Event()
        self._lenient = self._grey = False
        self._entered: set[int] = set()
        self._leaving: tuple[Event, ...] = ()
        self._load_person()

    def prepare(self, first: Item) -> None:
        """Load what the source will need, so that a fault shows before any output is made."""
        if isinstance(first, Frame) and self._reads_once:
            self._look(first)
        elif isinstance(first, Frame):
            self._start()

    def follow(self, tracking: Tracking, *, still: bool, live: bool) -> None:
        """Read the next item with these settings, from a source of this kind."""
        before, self._tracking, self._still = self._tracking, tracking, still
        self._lenient |= live or tracking is not before
        if tracking is before:
            return
        if _make(tracking) != _make(before):
            self._keep()
            self._renew()
        elif self._perceiver and not self._outdated:
            _adjust(self._perceiver, tracking, still=still)

    def begin_again(self) -> None:
        """Another source gives the next item, with which everyone in the last one leaves."""
        self._keep()
        self._renew()
        self._perceiver, self._photo, self._lenient = None, PhotoReader(), True
        self._leaving = tuple(map(leave_event, sorted(self._entered)))

    def read(self, item: Item) -> Reading:
        """The item's reading."""
        if self._profile_wanted.is_set():
            self._profile_wanted.clear()
            self._renew()
        if isinstance(item, Reading):
            reading = item
        elif self._reads_once:
            self._look(item)
            reading = self._photo.reading(item.seconds)
        else:
            reading = self._track(item)
            self._watch(reading)
        if self._neutral_wanted.is_set():
            self._neutral_wanted.clear()
            self.tell(self._take_neutral(item, reading))
        return self._counted(reading)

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
        """Save a neutral that was taken, or the first that was learned of someone with no profile.

        Mien cannot recognise people, so what it merely watches never changes a stored profile.
        """
        taken, self._learned = self._taken, self._learn()
        if self._path and taken:
            update_profile(self._path, taken.taught_as)
        elif self._path and (learned := self._learned):
            update_profile(self._path, lambda stored: stored or learned)
        elif self._path and self._perceiver and not (self._profile or self._path.exists()):
            log.warning("--person %s: no resting face was seen, so none is saved", self._person)
        self._taken = None

    @property
    def _reads_once(self) -> bool:
        return self._still and self._tracking.tracker == DEFAULT_TRACKING.tracker

    def _load_person(self) -> None:
        self._person, self._path, self._profile = self._tracking.person, None, None
        self._taken = self._learned = self._first = None
        self._in_front, self._due = False, 0.0
        if self._tracking.person is not None:
            path = profile_path(self._tracking.person)
            self._path, self._profile = path, load_profile(path)

    def _learn(self) -> Profile | None:
        """The resting face of the first person to have shown one. Later ones may be strangers."""
        # An outdated perceiver may have watched someone else.
        if self._in_front and self._perceiver and not self._outdated:
            return self._perceiver.profile() or self._learned
        return self._learned

    def _watch(self, reading: Reading) -> None:
        if not (self._path and not self._profile and reading.faces):
            return
        if self._learned is None:
            self._first = reading.faces[0].id
        self._in_front = reading.faces[0].id == self._first
        if self._learned is None or reading.time >= self._due:
            self._learned, self._due = self._learn(), reading.time + _LEARNING_PERIOD

    def _renew(self) -> None:
        """The next perceiver starts from the person's file as it is now."""
        self._outdated = True
        try:
            self._load_person()
        except MienError as error:
            log.error("%s", error)
            self.tell(str(error))

    def _start(self) -> perception.Perceiver:
        tracking, before = self._tracking, self._perceiver
        if before and not self._outdated:
            return before
        with requiring_models():
            perceiver = perception.Perceiver(
                tracking.tracker, max_faces=tracking.faces or 1, profile=self._profile
            )
        _adjust(perceiver, tracking, still=self._still)
        if before:
            perceiver.take_over(before)
        self._perceiver, self._outdated = perceiver, False
        return perceiver

    def _track(self, frame: Frame) -> Reading:
        perceiver = self._start()
        try:
            return perceiver.process(frame.image, frame.seconds)
        except NeedsColour as error:
            if not self._lenient:
                raise MienError(str(error)) from error
            # A camera may go over to infrared at night, and an operator may choose again.
            if not self._grey:
                log.error("%s", error)
                self.tell(str(error))
            self._grey = True
            return perceiver.process(np.zeros_like(frame.image), frame.seconds)

    def _look(self, photo: Frame) -> None:
        with requiring_models():
            self._photo.update(photo.image, self._tracking, self._profile)

    def _counted(self, reading: Reading) -> Reading:
        if self._leaving:
            reading, self._leaving = replace(reading, events=self._leaving + reading.events), ()
        for event in reading.events:
            if event.kind == EventKind.ENTER:
                self._entered.add(event.face)
            elif event.kind == EventKind.LEAVE:
                self._entered.discard(event.face)
        return reading

    def _take_neutral(self, item: Item, reading: Reading) -> str:
        if isinstance(item, Reading) or self._reads_once:
            return "A photo or a take has no neutral to set"
        if not reading.faces:
            return "No face to take the neutral from"
        self._start().take_neutral()
        self._taken = self._start().profile()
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
def requiring_models() -> Iterator[None]:
    """In the block, an installation that lacks the face models fails in one line."""
    try:
        yield
    except perception.ModelsMissing as error:
        raise MienError(str(error)) from error


def _make(tracking: Tracking) -> object:
    """What a perceiver cannot change once it is made."""
    return tracking.tracker, tracking.faces, tracking.person


def _adjust(perceiver: perception.Perceiver, tracking: Tracking, *, still: bool) -> None:
    perceiver.zone, *perceiver.masks = (
        (1 - right, top, 1 - left, bottom)
        for left, top, right, bottom in (tracking.zone, *tracking.masks)
    )
    perceiver.liveness = "off" if still else tracking.liveness
    for key in ("classifier", "valence", "mouth", "smoothing", "smallest"):
        if getattr(perceiver, key) != getattr(tracking, key):
            setattr(perceiver, key, getattr(tracking, key))
