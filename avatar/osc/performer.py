"""From OSC frames to the face that drives a receiver's character, which may be a voice's alone."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from avatar.osc.frame import FaceSlot, OscFrame
from avatar.voice_animation import VoiceAnimator


class Performance(NamedTuple):
    """The face in `slot`, and its share of the voice.

    `speech` is how surely that face is speaking now, from 0 to 1. Its `visemes` add up to that,
    and are already in its blendshapes.
    """

    slot: FaceSlot
    speech: float = 0.0
    visemes: Mapping[str, float] = MappingProxyType({})


class Performer:
    """Follows the main face, or with no camera the voice. It must be given every frame."""

    def __init__(self) -> None:
        self._animator = VoiceAnimator()

    def update(self, frame: OscFrame) -> Performance:
        """The next frame's performance."""
        reading, slot = frame.reading, frame.main_slot
        if frame.is_sound_alone:
            slot = FaceSlot(self._animator.update(reading), visible=True)
        voice, share = reading.voice, slot.face.speaking
        if not (voice and share):
            return Performance(slot)
        visemes = {name: weight * share for name, weight in voice.visemes.items()}
        return Performance(slot, share * voice.activity, visemes)
