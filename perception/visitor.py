"""One person in front of the camera, from their arrival until they have plainly gone."""

import math
from typing import Any

from perception.classifiers.settling import Settler
from perception.features.gestures import Gestures
from perception.names import Emotion, EventKind, Expression, Mouth, Valence
from perception.observers.base import Observer, Sighting, face_of
from perception.reading import Event, Face, Picture
from perception.tracking.crop import Crop

_ENTER_AFTER = 0.15
_REFINDING = 0.1
"""Seconds after a break in tracking during which nothing is classified."""
_PACE = 0.25
"""Seconds over which their speed is averaged."""
_STOPPING = 0.2
"""How much less likely it is, as a distance, that someone stops just when they are hidden."""


class Visitor:
    """Turns one person's sightings into faces and events, whichever tracker saw them."""

    def __init__(self, id: int, first: Sighting, observer: Observer[Any]) -> None:
        self.id, self.last, self.observer = id, first, observer
        self.entered = False
        self.absent = 0.0
        self._velocity = 0j
        self._gestures = Gestures()
        self._emotion = Settler[Expression](Emotion.NEUTRAL)
        self._mouth, self._valence = Settler(Mouth.NEUTRAL), Settler(Valence.NEUTRAL)
        self._present = self._refinding = 0.0

    def distance(self, sighting: Sighting, elapsed: float) -> float:
        """How far a face is, in crop widths, from where they would be if they went on or stood."""
        last, crop = self.last.next_crop, sighting.next_crop
        onward = Crop(last.centre + self._velocity * (self.absent + elapsed), last.edge)
        return min(onward.distance(crop), _STOPPING + last.distance(crop))

    def take_neutral(self) -> None:
        """The jump in pose that this makes is no nod."""
        self.observer.take_neutral()
        self._gestures = Gestures()

    def see(
        self, picture: Picture, sighting: Sighting, elapsed: float, events: list[Event]
    ) -> Face:
        """Read the next frame, and add what happened in it to `events`."""
        if sighting.track != self.last.track:
            self._refinding = _REFINDING
            self.observer.interrupt()
            self._gestures = Gestures()
            for settler in (self._emotion, self._mouth, self._valence):
                settler.interrupt()
        else:
            speed = (sighting.next_crop.centre - self.last.next_crop.centre) / elapsed
            self._velocity -= (speed - self._velocity) * math.expm1(-elapsed / _PACE)
        self.last, self.absent = sighting, 0.0
        self._present += elapsed
        if not self.entered and self._present > max(_ENTER_AFTER, elapsed):
            self.entered = True
            events.append(Event(EventKind.ENTER, self.id, 0, EventKind.ENTER))

        steady = self._refinding <= 0
        observation = self.observer.observe(picture, sighting, elapsed, steady)
        verdict, head = observation.verdict, observation.motion.head
        if steady:
            self._valence.vote(verdict.valence, elapsed)
            if self._emotion.vote(verdict.emotion, elapsed):
                events.append(
                    Event(EventKind.EMOTION, self.id, verdict.emotion.code, verdict.emotion)
                )
            if self._mouth.vote(verdict.mouth, elapsed):
                events.append(Event(EventKind.MOUTH, self.id, verdict.mouth.code, verdict.mouth))
        else:
            self._refinding -= elapsed
        if gesture := self._gestures(head.yaw, head.pitch, elapsed):
            events.append(Event(gesture, self.id, 0, gesture))
        settled = observation._replace(
            verdict=verdict._replace(
                emotion=self._emotion.label, valence=self._valence.label, mouth=self._mouth.label
            )
        )
        return face_of(self.id, settled, self.observer.intensity(settled))
