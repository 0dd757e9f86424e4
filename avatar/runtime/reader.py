"""From a source's items to readings, as a scene or the command line's options ask."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

import perception
from avatar.errors import MienError
from avatar.gesture_events import ShownGestures
from avatar.no_face import leave_event
from avatar.reading_filters import without_hands
from avatar.runtime.hearing import Hearing
from avatar.runtime.photo import PhotoReader
from avatar.runtime.profiles import load_profile, profile_path, update_profile
from avatar.scene.schema import DEFAULT_TRACKING, Tracking
from avatar.sources.frame import Frame, Item, time_of
from avatar.sources.sound import Sound, SoundInput
from perception.checks import NeedsColour
from perception.estimator import Measurement
from perception.fusion import VoiceFusion
from perception.names import EventKind
from perception.profile import Profile
from perception.reading import NO_PICTURE, Event, Reading, Voice

log = logging.getLogger(__name__)

GUEST_SEARCH_RATE = 1 / 3
"""Most people are alone, and a guest takes longer to sit down than to be found at this rate."""
_LEARNING_PERIOD = 1.0
"""Seconds between copies of a new person's resting face, any of which may be the last."""


class FrameReader:
    """Turns items into readings. A take's pass through, and a `still` photo is read once.

    Only the `request` methods may be used from another thread. Their answers go to `notify`.
    `hands` says whether hands are followed if the settings leave that open.
    With `guest`, a second face is read too. That can change without disturbing the first.

    `sound` is what came with the last item, on its clock: from the `microphone` if there is one,
    and else from the source. With `lip_sync` it gives the reading's voice. Until `echo_until`,
    by `time.perf_counter`, the microphone hears the character's own speech, which moves no lips.
    """

    _taken: Profile | None
    """A neutral that was taken and is not yet saved."""
    _learned: Profile | None
    _learned_id: int | None
    """The id of the face that `_learned` is from."""

    def __init__(
        self,
        tracking: Tracking,
        *,
        still: bool = False,
        hands: bool = False,
        notify: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._tracking, self._still, self._notify = tracking, still, notify
        self._hands_by_default = hands
        self._photo = PhotoReader()
        self._perceiver: perception.Perceiver | None = None
        self._source_neutral: Callable[[], None] | None = None
        self._stale = True
        self._neutral_requested, self._profile_requested = threading.Event(), threading.Event()
        self._tolerates_grey = self._reported_grey = False
        self.guest = self._live = False
        self.lip_sync = True
        self.echo_until = -math.inf
        self.microphone: SoundInput | None = None
        self.sound: tuple[Sound, ...] = ()
        self._hearing: Hearing | None = None
        self._heard_from: SoundInput | None = None
        self._fusion = VoiceFusion()
        self._entered: set[int] = set()
        self._leave_events: tuple[Event, ...] = ()
        self._gestures = ShownGestures()
        self._load_person()

    @property
    def follows_hands(self) -> bool:
        """Whether hands are looked for."""
        return self._hands_by_default if self._tracking.hands is None else self._tracking.hands

    def prepare(self, first: Item) -> None:
        """Load what the source will need, so that a fault shows before any output is made."""
        if not (isinstance(first, Frame) and first.has_image):
            return
        if self._reads_once:
            self._read_photo(first)
        else:
            self._ensure_perceiver()

    def configure(
        self,
        tracking: Tracking,
        *,
        still: bool,
        live: bool,
        take_neutral: Callable[[], None] | None = None,
    ) -> None:
        """Read the next item with these settings, from a source of this kind, as `Source` says."""
        self._source_neutral, self._live = take_neutral, live
        before, self._tracking, self._still = self._tracking, tracking, still
        self._tolerates_grey |= live or tracking is not before
        if tracking is before:
            return
        if _constructor_settings(tracking) != _constructor_settings(before):
            self._try_save()
            self._invalidate()
        elif self._perceiver and not self._stale:
            _apply_settings(self._perceiver, tracking, still=still)

    def reset(self) -> None:
        """Another source gives the next item, with which everyone in the last one leaves."""
        self._forget_picture()
        self._hearing, self._fusion = None, VoiceFusion()

    def read(self, item: Item) -> Reading:
        """The item's reading."""
        if self._profile_requested.is_set():
            self._profile_requested.clear()
            self._invalidate()
        voice = self._listen(item)
        if isinstance(item, Reading):
            reading = without_hands(item) if self._tracking.hands is False else item
            if voice:
                reading = self._fusion.process(reading, voice)
            elif reading.voice and not self.lip_sync:
                reading = replace(reading, voice=None)
        elif not item.has_image:
            if self._perceiver:
                self._forget_picture()
            reading = Reading(item.seconds, (), (), NO_PICTURE, voice=voice)
        elif self._reads_once:
            self._read_photo(item)
            reading = self._fusion.process(self._photo.reading(item.seconds), voice)
        elif item.fault and voice and self.microphone and not self._entered:
            # Everyone has left the dead camera's picture, so the voice stands in.
            reading = Reading(item.seconds, (), (), NO_PICTURE, voice=voice)
        else:
            reading = self._track(item, voice)
            self._learn_from(reading)
        if self._neutral_requested.is_set():
            self._neutral_requested.clear()
            self._notify(self._take_neutral(item, reading))
        return self._track_gestures(self._track_presence(reading))

    def measurement(self) -> Measurement | None:
        """The main face in the last frame, as a lesson takes it."""
        return self._perceiver.measurement() if self._perceiver else None

    def request_neutral(self) -> None:
        """Have the main face in the next frame taken as at rest and looking straight ahead."""
        self._neutral_requested.set()

    def request_profile(self) -> None:
        """Have the person's file read again before the next frame."""
        self._profile_requested.set()

    def save_profile(self) -> None:
        """Save a neutral that was taken, or the first that was learned of someone with no profile.

        Mien cannot recognise people, so what it merely watches never changes a stored profile.
        """
        taken, self._learned = self._taken, self._learned_profile()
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

    def _listen(self, item: Item) -> Voice | None:
        frame = item if isinstance(item, Frame) else None
        seconds, own = time_of(item), frame.sound if frame else None
        if microphone := self.microphone:
            seconds += time.perf_counter() - frame.arrived if frame and frame.arrived else 0.0
            self.sound = tuple(microphone.read(seconds))
        else:
            self.sound = tuple(each.shifted(seconds) for each in own or ())
        if not self.lip_sync or (own is None and not microphone):
            self._hearing = None
            return None
        if not self._hearing or microphone is not self._heard_from:
            self._hearing, self._heard_from = Hearing(), microphone
        if microphone:
            voice = self._hearing.of_microphone(self.sound, seconds)
            is_echo = time.perf_counter() < self.echo_until
            return Voice(voice.level, dict.fromkeys(voice.visemes, 0.0)) if is_echo else voice
        hear = self._hearing.of_stream if self._live else self._hearing.of_file
        return hear(self.sound, seconds)

    def _forget_picture(self) -> None:
        self._try_save()
        self._invalidate()
        self._perceiver, self._photo, self._tolerates_grey = None, PhotoReader(), True
        self._leave_events = tuple(map(leave_event, sorted(self._entered)))

    def _load_person(self) -> None:
        self._person, self._path, self._profile = self._tracking.person, None, None
        self._taken = self._learned = self._learned_id = None
        self._learned_is_main, self._next_learning = False, 0.0
        if self._tracking.person is not None:
            path = profile_path(self._tracking.person)
            self._path, self._profile = path, load_profile(path)

    def _learned_profile(self) -> Profile | None:
        """The resting face of the first person to have shown one. Later ones may be strangers."""
        # A stale perceiver may have watched someone else.
        if self._learned_is_main and self._perceiver and not self._stale:
            return self._perceiver.profile() or self._learned
        return self._learned

    def _learn_from(self, reading: Reading) -> None:
        if not (self._path and not self._profile and reading.faces):
            return
        if self._learned is None:
            self._learned_id = reading.faces[0].id
        self._learned_is_main = reading.faces[0].id == self._learned_id
        if self._learned is None or reading.time >= self._next_learning:
            self._learned = self._learned_profile()
            self._next_learning = reading.time + _LEARNING_PERIOD

    def _invalidate(self) -> None:
        """The next perceiver starts from the person's file as it is now."""
        self._stale = True
        try:
            self._load_person()
        except MienError as error:
            log.error("%s", error)
            self._notify(str(error))

    def _ensure_perceiver(self) -> perception.Perceiver:
        tracking, before = self._tracking, self._perceiver
        if before and not self._stale:
            return before
        with requiring_models():
            perceiver = perception.Perceiver(
                tracking.tracker,
                max_faces=tracking.faces or 1,
                profile=self._profile,
                hands=self.follows_hands,
            )
        _apply_settings(perceiver, tracking, still=self._still)
        if before:
            perceiver.take_over(before)
        self._perceiver, self._stale = perceiver, False
        return perceiver

    def _track(self, frame: Frame, voice: Voice | None) -> Reading:
        perceiver = self._ensure_perceiver()
        perceiver.max_faces = self._tracking.faces or 1 + self.guest
        perceiver.search_rate = GUEST_SEARCH_RATE if self.guest else 1.0
        if perceiver.hands != self.follows_hands:
            with requiring_models():
                perceiver.hands = self.follows_hands
        try:
            return perceiver.process(frame.image, frame.seconds, voice)
        except NeedsColour as error:
            if not self._tolerates_grey:
                raise MienError(str(error)) from error
            # A camera may go over to infrared at night, and an operator may choose again.
            if not self._reported_grey:
                log.error("%s", error)
                self._notify(str(error))
            self._reported_grey = True
            return perceiver.process(np.zeros_like(frame.image), frame.seconds, voice)

    def _read_photo(self, photo: Frame) -> None:
        with requiring_models():
            self._photo.update(photo.image, self._tracking, self._profile, hands=self.follows_hands)

    def _track_presence(self, reading: Reading) -> Reading:
        if self._leave_events:
            reading = replace(reading, events=self._leave_events + reading.events)
            self._leave_events = ()
        for event in reading.events:
            if event.face is None:
                continue
            if event.kind == EventKind.ENTER:
                self._entered.add(event.face)
            elif event.kind == EventKind.LEAVE:
                self._entered.discard(event.face)
        return reading

    def _track_gestures(self, reading: Reading) -> Reading:
        if not (reading.follows_hands or self._gestures.held):
            return reading
        self._gestures, events = self._gestures.advance(reading)
        return reading if events == reading.events else replace(reading, events=events)

    def _take_neutral(self, item: Item, reading: Reading) -> str:
        if not self._source_neutral and (isinstance(item, Reading) or self._reads_once):
            return "A photo or a take has no neutral to set"
        if not reading.faces:
            return "No face to take the neutral from"
        if self._source_neutral:
            self._source_neutral()
            return "Neutral taken"
        self._ensure_perceiver().take_neutral()
        self._taken = self._ensure_perceiver().profile()
        if not self._try_save():
            return "Neutral taken, but it could not be saved"
        return "Neutral taken and saved" if self._path else "Neutral taken"

    def _try_save(self) -> bool:
        try:
            self.save_profile()
        except MienError as error:
            log.error("%s", error)
            return False
        return True


@contextmanager
def requiring_models() -> Iterator[None]:
    """In the block, an installation that lacks the models fails in one line."""
    try:
        yield
    except perception.ModelsMissing as error:
        raise MienError(str(error)) from error


def _constructor_settings(tracking: Tracking) -> object:
    """What a perceiver cannot change once it is made."""
    return tracking.tracker, tracking.faces, tracking.person


def _apply_settings(perceiver: perception.Perceiver, tracking: Tracking, *, still: bool) -> None:
    perceiver.zone, *perceiver.masks = (
        (1 - right, top, 1 - left, bottom)
        for left, top, right, bottom in (tracking.zone, *tracking.masks)
    )
    perceiver.liveness = "off" if still else tracking.liveness
    for key in ("classifier", "valence", "mouth", "smoothing", "smallest"):
        if getattr(perceiver, key) != getattr(tracking, key):
            setattr(perceiver, key, getattr(tracking, key))
