"""From OSC frames to the face that drives a receiver's character, which may be a voice's alone."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from avatar.no_face import NO_FACE
from avatar.osc.frame import FaceSlot, OscFrame
from avatar.voice_animation import Articulator, VoiceAnimator


class Performance(NamedTuple):
    """The face in `slot`, and its share of the voice.

    `speech` is how surely that face is speaking now, from 0 to 1. `visemes` are what its mouth
    shows of the voice, and are already in its blendshapes.
    """

    slot: FaceSlot
    speech: float = 0.0
    visemes: Mapping[str, float] = MappingProxyType({})


class Performer:
    """Follows the main face, or with no camera the voice. It must be given every frame."""

    def __init__(self) -> None:
        self._animator, self._articulator = VoiceAnimator(), Articulator()
        self._time = 0.0

    def update(self, frame: OscFrame) -> Performance:
        """The next frame's performance."""
        reading, slot = frame.reading, frame.main_slot
        elapsed, self._time = max(0.0, reading.time - self._time), reading.time
        if frame.is_sound_alone:
            slot = FaceSlot(self._animator.update(reading), visible=True)
        if not reading.voice or slot.face is NO_FACE:
            return Performance(slot)
        share, visemes = slot.face.speaking, self._articulator.update(reading.voice, elapsed)
        shown = {name: weight * share for name, weight in visemes.items()}
        return Performance(slot, share * reading.voice.activity, shown)
