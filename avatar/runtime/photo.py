"""Reading a photo that is shown over and over."""

from collections.abc import Iterator
from dataclasses import replace

import perception
from avatar.no_face import leave_event
from avatar.scene.schema import Tracking
from perception.names import Emotion, EventKind, Mouth
from perception.profile import Profile
from perception.reading import Event, Face, Picture, Reading


class PhotoReader:
    """Reads it once. Tracking it as video would learn its expression as the face at rest."""

    def __init__(self) -> None:
        self._reading = Reading(0.0, (), (), (1, 1))
        self._asked: tuple[object, ...] = (None, None, None)

    def update(self, picture: Picture, tracking: Tracking, profile: Profile | None) -> None:
        """Read it again, if it or a setting is new."""
        asked = picture, tracking, profile
        if all(new is old for new, old in zip(asked, self._asked, strict=True)):
            return
        found = perception.read_photo(
            picture,
            classifier=tracking.classifier,
            valence=tracking.valence,
            mouth=tracking.mouth,
            profile=profile,
            max_faces=tracking.faces,
        )
        faces, size = tuple(found), (picture.shape[1], picture.shape[0])
        known = {face.id: face for face in self._reading.faces}
        news = [event for face in faces for event in _news(face, known.pop(face.id, None))]
        events = (*self._reading.events, *news, *map(leave_event, known))
        own = profile.expressions() if profile else ()
        self._reading, self._asked = Reading(0.0, faces, events, size, own), asked

    def reading(self, seconds: float) -> Reading:
        """What was last seen, with the events that have not been given yet."""
        reading, self._reading = self._reading, replace(self._reading, events=())
        return replace(reading, time=seconds)


def _news(face: Face, before: Face | None) -> Iterator[Event]:
    if not before:
        yield Event(EventKind.ENTER, face.id, 0, EventKind.ENTER)
    if face.emotion != (before.emotion if before else Emotion.NEUTRAL):
        yield Event(EventKind.EMOTION, face.id, face.emotion.code, face.emotion)
    if face.mouth != (before.mouth if before else Mouth.NEUTRAL):
        yield Event(EventKind.MOUTH, face.id, face.mouth.code, face.mouth)
