"""`VoiceFusion`: one mouth from what is seen and what is heard.

A mouth that is seen keeps its own timing and its opening, and the sound adds what a camera misses:
the lips' brief contacts, and their rounding. A hidden mouth is made from the sound alone.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from perception.apertures import lip_gap
from perception.reading import Face, Reading, Voice
from perception.smoothing import smoothing_factor
from perception.speaker import SpeakerModel
from perception.visemes import VISEME_SHAPES, visemes_to_shapes

_FRAME_SECONDS: Final = 1 / 30
_SPEECH: Final = (0.2, 0.7)
"""The voice's activity up to which nothing at all is changed, and from which it counts in full."""
_PAUSE: Final = 0.3
"""Seconds of silence after which nobody is speaking. Stops and gaps between words are shorter."""
_SURE: Final = (0.5, 0.75)
"""The probabilities of being the speaker between which a face takes up the voice."""
_HIDDEN: Final = (0.1, 0.35)
"""The same for being hidden. The estimator has seen few covered mouths, so it understates that:
fewer than 2 in 100 everyday photos with a clear mouth pass the first figure."""
_COVER_SECONDS: Final = 0.06
_TURN_SECONDS, _TURN_LEAD = 1.0, 0.3
"""Whoever has spoken for about that long keeps the voice, until another is that much likelier."""
_HELD_SECONDS: Final = 1.5
"""How long a speaker is believed to go on, whose open mouth rests on one vowel."""

_CONTACT: Final = (0.15, 0.5)
"""The evidence between which the lips close. A consonant is too brief to reach its full weight."""
_MISSED_GAP, _OPENING = 1.5, 0.3
"""Centimetres: the gap that a camera may show for lips that met between two of its frames, and the
growth in it which says that they have parted again."""
_ROUNDING: Final = 0.6
_PUCKERS: Final = {
    name: max(shapes.get("mouthPucker", 0.0), shapes.get("mouthFunnel", 0.0))
    for name, shapes in VISEME_SHAPES.items()
}
_STAND_IN: Final = 0.75
"""People articulate less than the visemes' full shapes, and the mouth must match when uncovered."""
_JAW_SECONDS: Final = 0.025


def _ramp(value: float, limits: tuple[float, float]) -> float:
    low, high = limits
    return min(1.0, max(0.0, (value - low) / (high - low)))


class _FusedMouth:
    """`probability` is that the voice is this face's, and `turn` that it lately was."""

    def __init__(self) -> None:
        self.probability = self.hidden = self.turn = self.time = 0.0
        self._model = SpeakerModel()
        self._cover: float | None = None
        self._gap = self._mean_gap = 0.0
        self._visemes: dict[str, float] = {}

    @property
    def claim(self) -> float:
        """A hidden mouth is as likely as not the speaker's, so one that is seen to talk wins."""
        return self.probability + self.hidden * (0.5 - self.probability) + _TURN_LEAD * self.turn

    def observe(self, face: Face, cover: float, voice: Voice, elapsed: float) -> None:
        before = cover if self._cover is None else self._cover
        self._cover = before + smoothing_factor(elapsed, _COVER_SECONDS) * (cover - before)
        self.hidden = _ramp(self._cover, _HIDDEN)

        self._mean_gap, self._gap = self._gap, lip_gap(face.blendshapes)
        share = smoothing_factor(elapsed, _JAW_SECONDS)
        last, self._visemes = self._visemes, {}
        for name in VISEME_SHAPES:
            weight = last.get(name, 0.0)
            self._visemes[name] = weight + share * (voice.visemes.get(name, 0.0) - weight)
        self.probability = self._model(face.blendshapes, voice, elapsed)

    def fuse(self, face: Face, voice: Voice, speaking: float, speech: float) -> Face:
        """`speaking` is the face's share of the voice, and `speech` how surely that sounds now."""
        shapes = face.blendshapes
        if self.hidden < 1 and speech:
            sharp = self._sharpened(shapes, voice)
            shapes = _blended(shapes, sharp, speaking * speech)
        if self.hidden:
            shapes = _blended(shapes, self._from_sound(voice), speaking * self.hidden)
        return replace(face, blendshapes=shapes, speaking=speaking)

    def _sharpened(self, shapes: Mapping[str, float], voice: Voice) -> dict[str, float]:
        # Sound that comes late must not hold back lips that are seen to part.
        opening = max(0.0, self._gap - self._mean_gap)
        doubt = (self._gap / _MISSED_GAP) ** 4 + (opening / _OPENING) ** 2
        mouth = _with_contacts(shapes, voice, 1 / (1 + doubt))
        pucker = sum([voice.visemes.get(name, 0.0) * each for name, each in _PUCKERS.items()])
        seen = max(mouth["mouthPucker"], mouth["mouthFunnel"])
        # A pucker pulls against a smile.
        smile = max(shapes.get("mouthSmileLeft", 0.0), shapes.get("mouthSmileRight", 0.0))
        mouth["mouthPucker"] += _ROUNDING * max(0.0, pucker - seen) * (1 - smile) ** 2
        return mouth

    def _from_sound(self, voice: Voice) -> dict[str, float]:
        size = _STAND_IN * _ramp(sum(self._visemes.values()), (_SPEECH[0], 1.0))
        mouth = visemes_to_shapes({name: size * each for name, each in self._visemes.items()})
        return _with_contacts(mouth, voice, 1.0)


def _with_contacts(shapes: Mapping[str, float], voice: Voice, credit: float) -> dict[str, float]:
    """The speech shapes, with the lips shut on a `pp` and against the teeth on an `ff`."""
    shut, on_teeth = (
        _ramp(credit * voice.visemes.get(name, 0.0), _CONTACT) for name in ("pp", "ff")
    )
    on_teeth *= 1 - shut
    return visemes_to_shapes({"pp": shut, "ff": on_teeth}, shapes, 1 - shut - on_teeth)


def _blended(
    shapes: dict[str, float], mouth: Mapping[str, float], share: float
) -> dict[str, float]:
    return shapes | {
        name: min(1.0, shapes.get(name, 0.0) * (1 - share) + weight * share)
        for name, weight in mouth.items()
    }


class VoiceFusion:
    """Gives a voice to the one face that speaks, in the readings of one source."""

    def __init__(self) -> None:
        self._mouths: dict[int, _FusedMouth] = {}
        self._time, self._silence = math.nan, math.inf

    def process(
        self, reading: Reading, voice: Voice | None, covers: Mapping[int, float] | None = None
    ) -> Reading:
        """The next reading with its `voice`, each face's `speaking`, and fused blendshapes.

        `covers` has the probability that a face's mouth is hidden, by its id.
        """
        elapsed = reading.time - self._time if reading.time > self._time else _FRAME_SECONDS
        self._time = reading.time
        if voice is None:
            self._mouths, self._silence = {}, math.inf
            return reading
        speech = _ramp(voice.activity, _SPEECH)
        self._silence = 0.0 if speech else self._silence + elapsed
        mouths = self._mouths = {
            face.id: self._mouths.get(face.id) or _FusedMouth() for face in reading.faces
        }
        for face in reading.faces:
            mouths[face.id].observe(
                face, covers.get(face.id, 0.0) if covers else 0.0, voice, elapsed
            )
        faces = list(reading.faces)
        if faces and self._silence < _PAUSE:
            index = max(range(len(faces)), key=lambda index: mouths[faces[index].id].claim)
            mouth = mouths[faces[index].id]
            speaking = max(mouth.hidden, _ramp(mouth.probability, _SURE))
            for each in mouths.values():
                spoke = speaking if each is mouth else 0.0
                each.turn += smoothing_factor(elapsed, _TURN_SECONDS) * (spoke - each.turn)
            if speaking:
                faces[index] = mouth.fuse(faces[index], voice, speaking, speech)
        return replace(reading, faces=tuple(faces), voice=voice)
