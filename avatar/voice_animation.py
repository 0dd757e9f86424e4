"""A face from a voice alone: its lips, and the nods, brows, gaze and blinks that go with speech.

The head's movement is visual prosody, after Graf, Cosatto, Strom and Huang (2002): a nod marks a
stressed syllable. They find the stress in the pitch, and this in the loudness.
"""

import math
import random
from collections.abc import Mapping
from dataclasses import replace
from typing import Final, NamedTuple

import numpy as np

from avatar.easing import smoothstep
from avatar.idling import blink_shapes, glance
from avatar.no_face import NO_FACE
from perception.names import BLENDSHAPES, VOWELS, Emotion
from perception.reading import Face, Gaze, Head, Reading, Voice, set_eye_looks
from perception.shapes import DEFAULT_POSITION
from perception.smoothing import smoothing_factor
from perception.visemes import visemes_to_shapes

SILENCE: Final = Voice(0.0, {})
VOICE_FACE: Final = replace(
    NO_FACE,
    id=0,
    head=NO_FACE.head._replace(position=DEFAULT_POSITION),
    emotion_scores=NO_FACE.emotion_scores | {Emotion.NEUTRAL: 1.0},
    speaking=1.0,
)
"""The face that stands in for a speaker who is not seen, at rest."""

_DECIBEL: Final = 1 / 60
"""As a share of a voice's `level`."""
_NORMAL_LEVEL: Final = 1 - 22 * _DECIBEL
"""That of the vowels of conversation, at a well set microphone."""
_LEVEL_TIME_CONSTANT: Final = 1.0
"""In seconds of vowels."""
# The share of a full vowel that the normal level makes, and what is added to it for each decibel
# above that level and above the speaker's own.
_NORMAL_EFFORT, _EFFORT_BY_LEVEL, _EFFORT_BY_STRESS = 0.8, 0.011, 0.018
_LEAST_EFFORT: Final = 0.45
# The weights of `pp` over which the lips go from free to shut.
_SHUT_FROM, _SHUT_BY = 0.15, 0.3

# In seconds.
_NOD_RISE, _NOD_LENGTH, _NOD_GAP = 0.14, 0.6, 0.45
_BROW_RISE, _BROW_LENGTH = 0.18, 1.1
_PHRASE_GAP: Final = 0.35
_TURN_TIME_CONSTANT: Final = 0.22
# The decibels above the speaker's usual vowel at which one is stressed, and fully stressed.
_STRESSED, _FULL_STRESS = 1.5, 7.0
# Degrees: a full nod, and the yaw and the roll that a speaker's head wanders over.
_NOD, _TURN, _TILT = 4.5, 5.0, 3.0
_BROW_RAISE: Final = 0.4
_GLANCE_SHARE: Final = 0.35
"""A speaker faces the audience, so their glances are this share of an idle character's."""


def lip_closure(visemes: Mapping[str, float]) -> float:
    """How far the lips are shut, from 0 to 1. A closure is too brief for its weight to near 1."""
    return smoothstep((visemes.get("pp", 0.0) - _SHUT_FROM) / _SHUT_BY)


def keep_closure(skipped: Reading, reading: Reading) -> Reading:
    """The reading after one that was never drawn, with that one's lips if they were shut."""
    if not (skipped.voice and reading.voice):
        return reading
    if lip_closure(skipped.voice.visemes) <= max(0.5, lip_closure(reading.voice.visemes)):
        return reading
    lips = {f.id: visemes_to_shapes({}, f.blendshapes) for f in skipped.faces if f.speaking}
    faces = (replace(f, blendshapes=f.blendshapes | lips.get(f.id, {})) for f in reading.faces)
    return replace(reading, faces=tuple(faces), voice=skipped.voice)


def articulate(visemes: Mapping[str, float], effort: float = 1.0) -> dict[str, float]:
    """A voice's visemes as a mouth shows them: lips that shut fully, and vowels times `effort`."""
    shut = lip_closure(visemes)
    free = (1 - shut) / max(1.0, sum(visemes.values()))
    shown = {name: w * free * (effort if name in VOWELS else 1.0) for name, w in visemes.items()}
    return shown | {"pp": shown.get("pp", 0.0) + shut}


class Articulator:
    """From what is heard to the visemes that a mouth shows. It adapts to the speaker's level.

    `stress` is the decibels by which the last voice was above their usual vowel.
    """

    def __init__(self) -> None:
        self.stress = 0.0
        self._usual = self._heard = 0.0

    def update(self, voice: Voice, elapsed: float) -> dict[str, float]:
        """The weights, which add up to 1 at most. Vowels open with loudness, and `pp` shuts."""
        # A running mean, divided by its total weight so that the first vowel sets it.
        step = smoothing_factor(elapsed * _vowel_weight(voice), _LEVEL_TIME_CONSTANT)
        self._heard += (1 - self._heard) * step
        self._usual += (voice.level - self._usual) * (step / self._heard if step else 0.0)
        self.stress = (voice.level - self._usual) / _DECIBEL if self._heard else 0.0
        loudness = (voice.level - _NORMAL_LEVEL) / _DECIBEL
        effort = _NORMAL_EFFORT + _EFFORT_BY_LEVEL * loudness + _EFFORT_BY_STRESS * self.stress
        return articulate(voice.visemes, min(1.0, max(_LEAST_EFFORT, effort)))


class _Beat(NamedTuple):
    """A stressed syllable. Its `strength` and how far it lifts the `brows` go from 0 to 1."""

    start: float
    strength: float
    brows: float


class VoiceAnimator:
    """Animates the face of a speaker who is not seen. The same readings give the same faces.

    `visemes` are those that the last face's blendshapes make.
    """

    def __init__(self) -> None:
        self.visemes: dict[str, float] = {}
        self._articulator, self._random = Articulator(), random.Random(0)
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
        self.visemes = self._articulator.update(voice, elapsed)
        if _vowel_weight(voice) > 0.5:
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
        shapes |= blink_shapes(clock) | visemes_to_shapes(self.visemes)
        return replace(VOICE_FACE, head=head, gaze=gaze, blendshapes=shapes)

    def _hear_vowel(self) -> None:
        """Start a beat if it is stressed, or opens a phrase."""
        clock, stress, chance = self._clock, self._articulator.stress, self._random
        opens, self._spoke_at = clock - self._spoke_at > _PHRASE_GAP, clock
        self._beats = [beat for beat in self._beats if clock - beat.start < _BROW_LENGTH]
        if any(clock - beat.start < _NOD_GAP for beat in self._beats):
            return
        if opens or stress > _STRESSED:
            strength = 0.5 + 0.5 * smoothstep(stress / _FULL_STRESS)
            # Brows that rose on every beat would look mechanical.
            self._beats.append(_Beat(clock, strength, strength * (chance.random() < 0.4)))
            self._turns[0] = chance.uniform(-_TURN, _TURN), chance.uniform(-_TILT, _TILT)


def _vowel_weight(voice: Voice) -> float:
    return min(1.0, sum(voice.visemes.get(vowel, 0.0) for vowel in VOWELS))


def _pulse(age: float, rise: float, length: float) -> float:
    """From 0 up to 1 at `rise`, and back to 0 at `length`."""
    return smoothstep(age / rise) - smoothstep((age - rise) / (length - rise))
