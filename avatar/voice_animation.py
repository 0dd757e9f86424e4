"""A face from a voice alone: its lips, and the nods, brows, gaze and blinks that go with speech.

This is visual prosody: a nod marks a stressed syllable, which is found by its loudness.
"""

import math
import random
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.idling import blink_shapes, glance
from avatar.no_face import NO_FACE
from perception.articulation import SILENCE, VisemeArticulator, lip_closure, vowel_weight
from perception.names import BLENDSHAPES, Emotion
from perception.reading import Face, Gaze, Head, Reading, set_eye_looks
from perception.shapes import DEFAULT_POSITION
from perception.smoothing import smoothing_factor
from perception.visemes import visemes_to_shapes

SPEAKING: Final = 0.5
"""A face whose `speaking` is above this is the speaker."""
_VOICE_FACE: Final = replace(
    NO_FACE,
    id=0,
    head=NO_FACE.head._replace(position=DEFAULT_POSITION),
    emotion_scores=NO_FACE.emotion_scores | {Emotion.NEUTRAL: 1.0},
    speaking=1.0,
)
"""The face that stands in for a speaker who is not seen, at rest."""

# In seconds.
_NOD_RISE, _NOD_LENGTH, _NOD_GAP = 0.14, 0.6, 0.7
_BROW_RISE, _BROW_LENGTH = 0.18, 1.1
_PHRASE_GAP: Final = 0.35
_MAX_PAUSE, _MAX_LOST = 0.8, 4.0
"""A speaker who is lost has finished after a pause this long, or has left after this long."""
_TURN_TIME_CONSTANT: Final = 0.22
# The decibels above the speaker's usual vowel at which one is stressed, and fully stressed.
_STRESSED, _FULL_STRESS = 3.5, 8.0
# Degrees: a full nod, and the yaw and the roll that a speaker's head wanders over.
_NOD, _TURN, _TILT = 4.5, 5.0, 3.0
_BROW_RAISE: Final = 0.4
_GLANCE_SHARE: Final = 0.35
"""A speaker faces the audience, so their glances are this share of an idle character's."""


def keep_closure(skipped: Reading, reading: Reading) -> Reading:
    """The reading after one that was never drawn, with that one's lips if they were shut."""
    if not (skipped.voice and reading.voice):
        return reading
    if lip_closure(skipped.voice.visemes) <= max(0.5, lip_closure(reading.voice.visemes)):
        return reading
    lips = {f.id: visemes_to_shapes({}, f.blendshapes) for f in skipped.faces if f.speaking}
    faces = (replace(f, blendshapes=f.blendshapes | lips.get(f.id, {})) for f in reading.faces)
    return replace(reading, faces=tuple(faces), voice=skipped.voice)


class SpeakerHold:
    """One person's share of the voice. If they are lost in mid-speech, it holds until a pause."""

    def __init__(self) -> None:
        self._lost_for = self._silent_for = math.inf

    def update(self, face: Face | None, reading: Reading | None, elapsed: float) -> float:
        """The share, from 0 to 1, `elapsed` seconds on. `face` is None while they are not seen."""
        self._lost_for = 0.0 if face else self._lost_for + elapsed
        self._silent_for += elapsed
        if not (reading and reading.voice):
            return 0.0
        if face:
            share = face.speaking
        else:
            if any(each.speaking > SPEAKING for each in reading.faces):
                self._silent_for = math.inf
            share = float(self._silent_for < _MAX_PAUSE and self._lost_for < _MAX_LOST)
        if reading.voice.activity * share > SPEAKING:
            self._silent_for = 0.0
        return share


class _Beat(NamedTuple):
    """A stressed syllable. Its `strength` and how far it lifts the `brows` go from 0 to 1."""

    start: float
    strength: float
    brows: float


class VoiceAnimator:
    """Animates the face of a speaker who is not seen. The same readings give the same faces."""

    def __init__(self) -> None:
        self._articulator, self._random = VisemeArticulator(), random.Random(0)
        self._time: float | None = None
        self._clock, self._spoke_at = 0.0, -math.inf
        self._beats: list[_Beat] = []
        # The yaw and the roll aimed for, and two low-pass filters in series that follow them.
        self._turns = np.zeros((3, 2))

    def update(self, reading: Reading) -> Face:
        """The face for the next reading's voice. It has no box and no landmarks."""
        # A clip that loops sets the time back.
        elapsed = 0.0 if self._time is None else max(0.0, reading.time - self._time)
        self._time, self._clock = reading.time, self._clock + elapsed
        voice, clock = reading.voice or SILENCE, self._clock
        visemes = self._articulator.update(voice, elapsed)
        if vowel_weight(voice) > 0.5:
            self._hear_vowel()
        for stage in (1, 2):
            change = self._turns[stage - 1] - self._turns[stage]
            self._turns[stage] += change * smoothing_factor(elapsed, _TURN_TIME_CONSTANT)
        nod = sum(b.strength * _pulse(clock - b.start, _NOD_RISE, _NOD_LENGTH) for b in self._beats)
        lifts = (b.brows * _pulse(clock - b.start, _BROW_RISE, _BROW_LENGTH) for b in self._beats)
        brows = _BROW_RAISE * min(1.0, sum(lifts))
        facing, look = (Gaze(*(a * _GLANCE_SHARE for a in each)) for each in glance(clock))
        turn, roll = self._turns[-1].tolist()
        head = Head(facing.yaw + turn, facing.pitch + _NOD * nod, roll, DEFAULT_POSITION)
        gaze = Gaze(look.yaw - head.yaw, look.pitch - head.pitch)
        looks = np.zeros(len(BLENDSHAPES), np.float32)
        set_eye_looks(looks, gaze)
        shapes = dict(zip(BLENDSHAPES, looks.tolist(), strict=True))
        shapes |= dict.fromkeys(("browInnerUp", "browOuterUpLeft", "browOuterUpRight"), brows)
        shapes |= blink_shapes(clock) | visemes_to_shapes(visemes)
        return replace(_VOICE_FACE, head=head, gaze=gaze, blendshapes=shapes)

    def _hear_vowel(self) -> None:
        """Start a beat if it is stressed, or opens a phrase."""
        clock, stress, chance = self._clock, self._articulator.stress, self._random
        opens, self._spoke_at = clock - self._spoke_at > _PHRASE_GAP, clock
        self._beats = [beat for beat in self._beats if clock - beat.start < _BROW_LENGTH]
        if any(clock - beat.start < _NOD_GAP for beat in self._beats):
            return
        if opens or stress > _STRESSED:
            strength = 0.45 + 0.55 * smoothstep(stress / _FULL_STRESS)
            # Brows that rose on every beat would look mechanical.
            self._beats.append(_Beat(clock, strength, strength * (chance.random() < 0.4)))
            self._turns[0] = chance.uniform(-_TURN, _TURN), chance.uniform(-_TILT, _TILT)


def _pulse(age: float, rise: float, length: float) -> float:
    """From 0 up to 1 at `rise`, and back to 0 at `length`."""
    return smoothstep(age / rise) - smoothstep((age - rise) / (length - rise))
