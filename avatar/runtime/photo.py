"""Readings of a photo, which as a source gives the same frame again and again."""

from collections.abc import Iterator
from dataclasses import replace

import perception
from avatar.no_face import leave_event
from avatar.scene.schema import Tracking
from perception.names import Emotion, EventKind, Mouth
from perception.profile import Profile
from perception.reading import Event, Face, Picture, Reading


class PhotoReader:
    """Reads a photo once. Tracking it as video would calibrate its expression as neutral."""

    def __init__(self) -> None:
        self._reading = Reading(0.0, (), (), (1, 1))
        self._inputs: tuple[object, ...] = (None,) * 4

    def update(
        self, image: Picture, tracking: Tracking, profile: Profile | None, *, hands: bool
    ) -> None:
        """Read the image, unless all the arguments are the same objects as last time."""
        inputs = image, tracking, profile, hands
        if all(new is old for new, old in zip(inputs, self._inputs, strict=True)):
            return
        found = perception.read_photo(
            image,
            classifier=tracking.classifier,
            valence=tracking.valence,
            mouth=tracking.mouth,
            profile=profile,
            max_faces=tracking.faces,
        )
        faces, size = tuple(found), (image.shape[1], image.shape[0])
        previous = {face.id: face for face in self._reading.faces}
        changes = [
            event for face in faces for event in _change_events(face, previous.pop(face.id, None))
        ]
        events = (*self._reading.events, *changes, *map(leave_event, previous))
        own = profile.expressions() if profile else ()
        reading = Reading(0.0, faces, events, size, own)
        self._reading, self._inputs = with_hands(reading, image) if hands else reading, inputs

    def reading(self, seconds: float) -> Reading:
        """The latest reading, timed at `seconds`. Each event is returned only once."""
        reading, self._reading = self._reading, replace(self._reading, events=())
        return replace(reading, time=seconds)


def with_hands(reading: Reading, image: Picture) -> Reading:
    """The reading of a photo's faces, with its hands, its bodies and their events."""
    found = perception.read_hands(image, reading.faces)
    return replace(found, events=reading.events + found.events, expressions=reading.expressions)


def _change_events(face: Face, before: Face | None) -> Iterator[Event]:
    if not before:
        yield Event.of(EventKind.ENTER, face.id)
    if face.emotion != (before.emotion if before else Emotion.NEUTRAL):
        yield Event.of(EventKind.EMOTION, face.id, face.emotion)
    if face.mouth != (before.mouth if before else Mouth.NEUTRAL):
        yield Event.of(EventKind.MOUTH, face.id, face.mouth)
