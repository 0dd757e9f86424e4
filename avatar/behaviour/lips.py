"""The animation layer that puts speech on a pose's lips, and the choice of when a voice does."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Final

from avatar.easing import smoothstep
from avatar.rig.pose import Pose
from avatar.voice_animation import SpeakerHold
from perception.apertures import lip_gap
from perception.articulation import SILENCE, VisemeArticulator, articulate
from perception.reading import Reading
from perception.smoothing import smoothing_factor

# In seconds.
_VISEME_TIME_CONSTANT: Final = 0.015
_ATTACK_TIME_CONSTANT, _RELEASE_TIME_CONSTANT = 0.04, 0.12
_WORD_GAP: Final = 0.3
"""Speech keeps the mouth through a silence this long, so that no grin gapes between two words."""
_PARTED: Final = 0.8
"""Centimetres between lips that are surely not shut."""
_MIN_WEIGHT: Final = 0.01
_SAID: Final = 0.2
"""The total weight of visemes from which something is being said."""


class LipSyncLayer:
    """Sets a pose's `visemes`, and fades its `lip_sync` in and out round each phrase."""

    def __init__(self) -> None:
        self._visemes: dict[str, float] = {}
        self._weight, self._silent_for = 0.0, math.inf

    def apply(
        self, pose: Pose, visemes: Mapping[str, float], elapsed: float, *, fused: bool = False
    ) -> Pose:
        """The pose `elapsed` seconds on. If its shapes are `fused`, they play the visemes already.

        A pose's own speech gives way to this one's.
        """
        is_said = not fused and sum(visemes.values()) > _SAID
        self._silent_for = 0.0 if is_said else self._silent_for + elapsed
        wanted = not fused and self._silent_for < _WORD_GAP
        time_constant = _ATTACK_TIME_CONSTANT if wanted else _RELEASE_TIME_CONSTANT
        self._weight += (wanted - self._weight) * smoothing_factor(elapsed, time_constant)
        weight = self._weight if self._weight > _MIN_WEIGHT else 0.0
        before, step = self._visemes, smoothing_factor(elapsed, _VISEME_TIME_CONSTANT)
        smoothed = {
            name: before.get(name, 0.0) * (1 - step) + visemes.get(name, 0.0) * step
            for name in {**before, **visemes}
        }
        # A closure may last one frame, so it is never late.
        smoothed["pp"] = max(smoothed.get("pp", 0.0), visemes.get("pp", 0.0))
        self._visemes = {name: each for name, each in smoothed.items() if each > _MIN_WEIGHT}
        if not (self._visemes or weight):
            return pose
        shown = {name: each * (1 - weight) for name, each in pose.visemes.items()}
        for name, each in self._visemes.items():
            shown[name] = max(each, shown.get(name, 0.0))
        return replace(pose, visemes=shown, lip_sync=max(weight, pose.lip_sync))


class SpeakerLips:
    """Gives a character the speech of its person: the main face, or with no picture anyone.

    A person who is lost in mid-speech keeps the voice until it pauses.
    """

    def __init__(self) -> None:
        self._layer, self._articulator = LipSyncLayer(), VisemeArticulator()
        self._hold = SpeakerHold()

    def apply(self, pose: Pose, reading: Reading | None, elapsed: float) -> Pose:
        """The pose `elapsed` seconds on. If it is `tracked`, a face that is seen is fused in it."""
        voice = (reading and reading.voice) or SILENCE
        face = reading.faces[0] if reading and reading.faces else None
        share = self._hold.update(face, reading, elapsed)
        if reading and not reading.has_picture:
            share = 1.0
        visemes = self._articulator.update(voice, elapsed) if share else {}
        fused = bool(face and pose.tracked)
        if face and fused and share:
            # The fused shapes say how far the mouth opens, and whether a closure was real.
            seen = 1 - smoothstep(lip_gap(face.blendshapes) / _PARTED)
            visemes = articulate(voice.visemes | {"pp": voice.visemes.get("pp", 0.0) * seen})
        own = {name: weight * share for name, weight in visemes.items()}
        return self._layer.apply(pose, own, elapsed, fused=fused)
