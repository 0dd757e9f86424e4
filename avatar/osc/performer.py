"""From OSC frames to the face that drives a receiver's character, which may be a voice's alone."""

from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

from avatar.no_face import NO_FACE
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.voice_animation import SpeakerHold, VoiceAnimator
from perception.articulation import SILENCE, VisemeArticulator
from perception.visemes import visemes_to_shapes


class Performance(NamedTuple):
    """The face in `slot`, and its share of the voice.

    `speech` is how surely that face is speaking now, from 0 to 1. Its `visemes` add up to that,
    and are already in its blendshapes.
    """

    slot: FaceSlot
    speech: float = 0.0
    visemes: Mapping[str, float] = MappingProxyType({})


class Performer:
    """Follows the slot with this `index`, or else the main face. It must be given every frame.

    The voice moves the mouth of a speaker who is lost, and with no camera the whole face.
    """

    def __init__(self, index: int | None = None) -> None:
        self._index, self._time, self._took_over = index, 0.0, False
        self._animator, self._articulator = VoiceAnimator(), VisemeArticulator()
        self._hold = SpeakerHold()

    def update(self, frame: OscFrame) -> Performance:
        """The next frame's performance."""
        reading = frame.reading
        slot = frame.main_slot if self._index is None else frame.slots[self._index]
        if frame.is_sound_alone and not self._index:
            slot = FaceSlot(self._animator.update(reading), visible=True)
        elif frame.follows_voice and not frame.final:
            slot = self._kept_speaking(slot, frame)
        voice, share = reading.voice, slot.face.speaking
        if not (voice and share):
            return Performance(slot)
        visemes = {name: weight * share for name, weight in voice.visemes.items()}
        return Performance(slot, share * voice.activity, visemes)

    def _kept_speaking(self, slot: FaceSlot, frame: OscFrame) -> FaceSlot:
        reading, face = frame.reading, slot.face
        elapsed, self._time = max(0.0, reading.time - self._time), reading.time
        share = self._hold.update(face if slot.visible else None, reading, elapsed)
        if not reading.has_picture and slot is frame.main_slot:
            share = 1.0
        # Once the speech has ended, a held mouth must not go back to the vowel it was last seen in.
        held = face is not NO_FACE and (self._took_over or face.speaking > 0)
        self._took_over = not slot.visible and (share > 0 or held)
        if not self._took_over:
            return slot
        visemes = self._articulator.update(reading.voice or SILENCE, elapsed) if share else {}
        shapes = face.blendshapes | visemes_to_shapes(visemes)
        return slot._replace(face=replace(face, blendshapes=shapes, speaking=share))
