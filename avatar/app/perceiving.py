"""From a source's items to readings, as the command line's options ask."""

import logging
import threading
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue

import perception
from avatar.app.people import load_profile, profile_path, save_profile
from avatar.errors import MienError
from avatar.sources.pacing import Item
from perception.names import CLASSIFIERS, Emotion, EventKind, Mouth
from perception.reading import Event, Face, Picture, Reading

log = logging.getLogger(__name__)


class Reader:
    """Reads one source. A take's readings pass through, and a `still` photo is read once.

    Only the `ask_for` methods and `news`, the answers to them, may be used from another thread.
    """

    def __init__(self, options: Namespace, *, still: bool = False) -> None:
        self.news: SimpleQueue[str] = SimpleQueue()
        self._options = options
        self._still = still
        self._photo: Reading | None = None
        self._perceiver: perception.Perceiver | None = None
        self._neutral_wanted = threading.Event()
        self._classifier = self._classifier_wanted = options.classifier
        self._path = None if options.person is None else profile_path(options.person)
        self._profile = load_profile(self._path) if self._path else None

    def prepare(self, first: Item) -> None:
        """Load what the source will need, so that a fault shows before any output is made."""
        if isinstance(first, Reading):
            return
        with needing_models():
            if self._still:
                self._photo = self._read_still(first.picture)
            else:
                self._perceiver = perception.Perceiver(
                    tracker=self._options.tracker,
                    classifier=self._options.classifier,
                    max_faces=self._options.faces or 1,
                    profile=self._profile,
                    valence=self._options.valence,
                    mouth=self._options.mouth,
                )

    def read(self, item: Item) -> Reading:
        """The item's reading. Call `prepare` first."""
        if self._classifier_wanted != self._classifier:
            self.news.put(self._change_classifier(item))
        if isinstance(item, Reading):
            reading = item
        elif self._photo:
            reading = replace(self._photo, time=item.seconds)
            self._photo = replace(reading, events=())
        else:
            assert self._perceiver
            reading = self._perceiver.process(item.picture, item.seconds)
        if self._neutral_wanted.is_set():
            self._neutral_wanted.clear()
            self.news.put(self._take_neutral(reading))
        return reading

    def ask_for_neutral(self) -> None:
        """Have the main face in the next frame taken as at rest and looking straight ahead."""
        self._neutral_wanted.set()

    def ask_for_next_classifier(self) -> None:
        """Have the next classifier in the list name the emotions, from the next frame on."""
        place = CLASSIFIERS.index(self._classifier_wanted) + 1
        self._classifier_wanted = CLASSIFIERS[place % len(CLASSIFIERS)]

    def remember(self) -> None:
        """Save what is known of the main face, if `--person` asked for that."""
        if self._path and self._perceiver and (profile := self._perceiver.profile()):
            # `mien teach` may have added a lesson since this run began.
            save_profile(profile.taught_as(load_profile(self._path)), self._path)

    def _change_classifier(self, item: Item) -> str:
        self._classifier = self._classifier_wanted
        if isinstance(item, Reading):
            return "A take is classified already"
        if self._perceiver:
            self._perceiver.classifier = self._classifier
        elif self._photo:
            before = {face.id: face.emotion for face in self._photo.faces}
            photo = self._read_still(item.picture)
            changed = [face for face in photo.faces if face.emotion != before.get(face.id)]
            events = (*self._photo.events, *map(_emotion_event, changed))
            self._photo = replace(photo, events=events)
        return f"Classifier: {self._classifier}"

    def _read_still(self, picture: Picture) -> Reading:
        """Tracking a photo as video would learn its expression as the face at rest."""
        options, profile = self._options, self._profile
        found = perception.read_photo(
            picture,
            classifier=self._classifier,
            valence=options.valence,
            mouth=options.mouth,
            profile=profile,
        )
        faces, size = tuple(found[: options.faces]), (picture.shape[1], picture.shape[0])
        events = tuple(event for face in faces for event in _arrival(face))
        return Reading(0.0, faces, events, size, profile.expressions() if profile else ())

    def _take_neutral(self, reading: Reading) -> str:
        if not self._perceiver:
            return "A photo or a take has no neutral to set"
        if not reading.faces:
            return "No face to take the neutral from"
        self._perceiver.take_neutral()
        try:
            self.remember()
        except MienError as error:
            log.error("%s", error)
            return "Neutral taken, but it could not be saved"
        return "Neutral taken and saved" if self._path else "Neutral taken"


@contextmanager
def needing_models() -> Iterator[None]:
    """In the block, an installation that lacks the face models fails in one line."""
    try:
        yield
    except perception.ModelsMissing as error:
        raise MienError(str(error)) from error


def _emotion_event(face: Face) -> Event:
    return Event(EventKind.EMOTION, face.id, face.emotion.code, face.emotion)


def _arrival(face: Face) -> Iterator[Event]:
    yield Event(EventKind.ENTER, face.id, 0, EventKind.ENTER)
    if face.emotion != Emotion.NEUTRAL:
        yield _emotion_event(face)
    if face.mouth != Mouth.NEUTRAL:
        yield Event(EventKind.MOUTH, face.id, face.mouth.code, face.mouth)
