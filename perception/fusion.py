"""`VoiceFusion`: one mouth from what is seen and what is heard.

A mouth that is seen keeps its own timing and its opening, and the sound adds what a camera misses:
the lips' brief contacts, and their rounding. A hidden mouth is made from the sound alone.
"""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from perception.apertures import lip_gap
from perception.articulation import CONTACT, SILENCE, VisemeArticulator
from perception.emotion_gate import EmotionGate
from perception.reading import Face, Reading, Voice
from perception.smoothing import ramp, smoothing_factor
from perception.speaker import SpeakerEstimate, SpeakerModel
from perception.visemes import VISEME_SHAPES, visemes_to_shapes

_FRAME_SECONDS: Final = 1 / 30
_FORGET_AFTER: Final = 3.0
"""Seconds out of view, by when a person has left."""
_SPEECH: Final = (0.2, 0.7)
"""The voice's activity up to which nothing at all is changed, and from which it counts in full."""
_PAUSE: Final = 0.3
"""Seconds of silence after which nobody is speaking. Stops and gaps between words are shorter."""
_LEAD_IN: Final = 1.0
"""Seconds before speech starts in which the motion of the lips tells whose it is."""
_SURE: Final = (0.5, 0.75)
"""The probabilities of being the speaker between which a face takes up the voice."""
HIDDEN: Final = (0.25, 0.5)
"""The same for being hidden."""
_COVER_SECONDS: Final = 0.06
_TURN_SECONDS, _TURN_LEAD = 1.0, 0.3
"""Whoever has spoken for about that long keeps the voice, until another is that much likelier."""

_MISSED_GAP, _OPENING = 1.5, 9.0
"""The centimetres that a camera may show between lips that met between two of its frames, and the
centimetres a second at which they are plainly parting again."""
_ROUNDING: Final = 0.6
"""The share that is added of the rounding that is heard but not seen."""
_PUCKERS: Final = {
    name: max(shapes.get("mouthPucker", 0.0), shapes.get("mouthFunnel", 0.0))
    for name, shapes in VISEME_SHAPES.items()
}


class _FusedMouth:
    """One face's state. `turn` is its recent share of the speech, and `absent` is in seconds."""

    def __init__(self) -> None:
        self.turn = self.absent = 0.0
        self.gate = EmotionGate()
        self._model: SpeakerModel | None = None
        self._articulator = VisemeArticulator()
        self._cover: float | None = None
        self._estimate = SpeakerEstimate()
        self._hidden = self._gap = self._opening = self._clock = 0.0
        self._unread: deque[tuple[float, Mapping[str, float], Voice, float]] = deque()

    @property
    def claim(self) -> float:
        """A hidden mouth's turn is no evidence, so one that is seen to be the speaker's wins."""
        seen = self._estimate.in_step + _TURN_LEAD * self.turn
        hidden = _SURE[0] + self.turn * (_SURE[1] - _SURE[0]) / 2
        return seen + self._hidden * (hidden - seen)

    def observe(self, face: Face, cover: float, voice: Voice, elapsed: float) -> None:
        """Keep the frame for `catch_up`, so that a long silence costs next to nothing."""
        before = cover if self._cover is None else self._cover
        self._cover = before + smoothing_factor(elapsed, _COVER_SECONDS) * (cover - before)
        self._hidden = ramp(self._cover, *HIDDEN)
        self._clock += elapsed
        self._unread.append((self._clock, face.blendshapes, voice, elapsed))
        while self._unread[0][0] < self._clock - _LEAD_IN:
            self._unread.popleft()
            self._model = None

    def catch_up(self) -> None:
        """Judge the frames since the last call. If some were dropped, the model starts afresh."""
        self._model = model = self._model or SpeakerModel()
        for _, shapes, voice, elapsed in self._unread:
            gap = lip_gap(shapes)
            self._opening = max(0.0, gap - self._gap) / min(elapsed, _FRAME_SECONDS)
            self._gap, self._estimate = gap, model(shapes, voice, elapsed)
        self._unread.clear()

    def fuse(self, face: Face, voice: Voice, speech: float, elapsed: float) -> Face:
        """The face that has the best claim to the voice. `speech` is how surely that sounds now."""
        # Whoever has had the voice needs only to go on talking. Synchrony comes and goes, as words
        # are misheard and the lips move for a breath or a laugh.
        talking, in_step = self._estimate
        speaking = max(self._hidden, ramp(in_step + self.turn * (talking - in_step), *_SURE))
        if not speaking:
            return face
        shapes = face.blendshapes
        if speech and self._hidden < 1:
            shapes = _blended(shapes, self._sharpened(shapes, voice), speaking * speech)
        if self._hidden:
            # Between words the mouth rests, whatever the tracker makes of the cover.
            visemes = self._articulator.update(voice, elapsed)
            mouth = visemes_to_shapes({name: speech * each for name, each in visemes.items()})
            # Lips that are followed in step through a gauze count for as much as the sound.
            shapes = _blended(shapes, mouth, self._hidden * (1 - ramp(in_step, *_SURE) / 2))
        return replace(face, blendshapes=shapes, speaking=speaking)

    def _sharpened(self, shapes: Mapping[str, float], voice: Voice) -> dict[str, float]:
        # A misheard or late consonant must not shut lips that are seen to be wide or parting.
        doubt = 1 + (self._gap / _MISSED_GAP) ** 4 + (self._opening / _OPENING) ** 2
        shut, teeth = (
            ramp(voice.visemes.get(name, 0.0) / doubt, *CONTACT) for name in ("pp", "ff")
        )
        teeth *= 1 - shut
        mouth = visemes_to_shapes({"pp": shut, "ff": teeth}, shapes, 1 - shut - teeth)
        heard = sum([voice.visemes.get(name, 0.0) * each for name, each in _PUCKERS.items()])
        seen = max(mouth["mouthPucker"], mouth["mouthFunnel"])
        # A pucker pulls against a smile.
        smile = max(shapes.get("mouthSmileLeft", 0.0), shapes.get("mouthSmileRight", 0.0))
        mouth["mouthPucker"] += _ROUNDING * max(0.0, heard - seen) * (1 - smile) ** 2
        return mouth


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
        if voice is None and not self._mouths:
            return reading
        elapsed = reading.time - self._time if reading.time > self._time else _FRAME_SECONDS
        self._time, heard = reading.time, voice or SILENCE
        speech = ramp(heard.activity, *_SPEECH)
        self._silence = 0.0 if speech else self._silence + elapsed

        mouths = self._mouths_of(reading, elapsed)
        # The faces of a take may have spoken with another voice.
        faces = [replace(each, speaking=0.0) if each.speaking else each for each in reading.faces]
        events = list(reading.events)
        for face, mouth in zip(faces, mouths, strict=True):
            mouth.observe(face, covers.get(face.id, 0.0) if covers else 0.0, heard, elapsed)
        if faces and self._silence < _PAUSE:
            for mouth in mouths:
                mouth.catch_up()
            best = max(range(len(faces)), key=lambda index: mouths[index].claim)
            faces[best] = mouths[best].fuse(faces[best], heard, speech, elapsed)
            step = smoothing_factor(elapsed, _TURN_SECONDS)
            for face, mouth in zip(faces, mouths, strict=True):
                mouth.turn += step * (face.speaking - mouth.turn)
        faces = [each.gate(face, elapsed, events) for face, each in zip(faces, mouths, strict=True)]
        # Once listening has stopped, there is only time to give back any emotion that is withheld.
        if voice is None and self._silence > _FORGET_AFTER:
            self._mouths = {}
        return replace(reading, faces=tuple(faces), events=tuple(events), voice=voice)

    def _mouths_of(self, reading: Reading, elapsed: float) -> list[_FusedMouth]:
        mouths = self._mouths
        for id, mouth in list(mouths.items()):
            mouth.absent += elapsed
            if mouth.absent > _FORGET_AFTER:
                del mouths[id]
        for face in reading.faces:
            mouths[face.id] = mouths.get(face.id) or _FusedMouth()
            mouths[face.id].absent = 0.0
        return [mouths[face.id] for face in reading.faces]
