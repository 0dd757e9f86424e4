"""Decoding the Virtual Motion Capture protocol, with Mien as the marionette. No I/O.

A sender describes its avatar, so one with no ARKit shapes gives only VRM's presets, which are
retargeted to shapes here.
"""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from avatar.osc.humanoid import TRUNK, from_unity
from avatar.osc.packets import Atom, parse_packet
from avatar.osc.vmc import APPLY, BLEND, BONE, DEFAULT_BONE_LOOK_AT, PRESETS, STATUS
from avatar.rig.expressions import LOOKS
from avatar.rig.pose import both_sides
from perception.geometry import Matrix, euler_angles
from perception.names import BLENDSHAPES, NOT_GAZE, VOWELS
from perception.reading import FULL_LOOK, Floats, Gaze, Head, set_eye_looks
from perception.shapes import DEFAULT_POSITION, MAX_METRES, MAX_WEIGHT, ShapeSample
from perception.visemes import VISEME_SHAPES

_EYES = ("leftEye", "rightEye")
_BONES = {name.casefold(): name for name in (*TRUNK, *_EYES)}
_PRESET_SHAPES: dict[str, Mapping[str, float]] = {
    **{vowel: VISEME_SHAPES[vowel] for vowel in VOWELS},
    # The emotions leave the lips shut, since the vowels say how far they part.
    "happy": both_sides(mouthSmile=1.0, cheekSquint=0.7, eyeSquint=0.4),
    "relaxed": both_sides(mouthSmile=0.7, cheekSquint=0.3),
    "angry": both_sides(browDown=1.0, eyeSquint=0.5, mouthPress=0.4),
    "sad": both_sides(browInnerUp=0.9, mouthFrown=0.9, mouthShrugLower=0.4),
    "surprised": both_sides(browInnerUp=0.9, browOuterUp=1.0, eyeWide=1.0),
    "blink": both_sides(eyeBlink=1.0),
    "blinkLeft": {"eyeBlinkLeft": 1.0},
    "blinkRight": {"eyeBlinkRight": 1.0},
}
_RETARGETING = np.array(
    [[shapes.get(name, 0.0) for name in BLENDSHAPES] for shapes in _PRESET_SHAPES.values()],
    np.float32,
)
_BLENDS = {name.casefold(): name for name in (*BLENDSHAPES, *_PRESET_SHAPES, *LOOKS)}
_BLENDS |= {old.casefold(): name for name, old in PRESETS.items()}
_LOOK_SHAPES = ~np.array(NOT_GAZE)
_EYE_GAIN = DEFAULT_BONE_LOOK_AT.outer.input_max / DEFAULT_BONE_LOOK_AT.outer.output_scale
"""Degrees of gaze for each degree that an avatar's eye turns."""


class VmcDecoder:
    """Accumulates messages into frames. Each value stays as it was until it is sent again."""

    def __init__(self) -> None:
        self._bones: dict[str, Sequence[float]] = {}
        self._pending: dict[str, float] = {}
        self._blends: dict[str, float] = {}
        self._origin: Matrix | None = None
        self._tracking = True
        self._head_waits = self._complete = False

    def __call__(self, datagram: bytes) -> Iterator[ShapeSample | None]:
        """The frame that this completes, if any; None has no face. Then `ValueError` for a fault.

        As the protocol asks, a faulty message leaves the rest of its bundle in force.
        """
        fault, self._complete = None, False
        for address, values in parse_packet(datagram):
            try:
                self._store(address, values)
            except ValueError as error:
                fault = error
        if self._complete:
            yield self._sample() if self._tracking else None
        if fault:
            raise fault

    def _store(self, address: str, values: Sequence[Atom]) -> None:
        if address == BLEND:
            if name := _BLENDS.get(_name(values)):
                self._pending[name] = _numbers(values, 1, MAX_WEIGHT)[0]
        elif address == BONE:
            if name := _BONES.get(_name(values)):
                self._set_bone(name, _numbers(values, 7, MAX_METRES))
        elif address == APPLY:
            self._blends |= self._pending
            self._complete, self._head_waits = True, False
        elif address == STATUS:
            self._tracking = tuple(values[3:4]) != (0,)
        elif not address.startswith("/VMC/"):
            raise ValueError("not VMC")

    def _set_bone(self, name: str, transform: Sequence[float]) -> None:
        if math.hypot(*transform[3:]) < 0.5:
            raise ValueError("not a rotation")
        if name not in self._bones:
            self._origin = None
        self._bones[name] = transform
        if name == "head":
            # A sender of bones alone never applies anything, so there the next head ends a frame.
            self._complete |= self._head_waits
            self._head_waits = True

    def _sample(self) -> ShapeSample:
        weights = self._weights(BLENDSHAPES)
        # A sender may list both kinds, and move only one. Together they would deform a face twice.
        if not weights.any():
            weights = self._weights(tuple(_PRESET_SHAPES)) @ _RETARGETING
        if not weights[_LOOK_SHAPES].any():
            set_eye_looks(weights, *self._gaze())
        return ShapeSample.checked(np.minimum(weights, 1), self._head())

    def _weights(self, names: Sequence[str]) -> Floats:
        return np.array([self._blends.get(name, 0.0) for name in names], np.float32).clip(0, 1)

    def _gaze(self) -> tuple[Gaze, float]:
        """The gaze and each eye's convergence, from the look presets or else the eyes' bones."""
        left, right, down, up = looks = (self._weights(LOOKS) * FULL_LOOK).tolist()
        if any(looks) or not self._bones.keys() >= set(_EYES):
            return Gaze(left - right, down - up), 0.0
        angles = [euler_angles(from_unity(self._bones[eye])[1]) for eye in _EYES]
        (left, left_pitch, _), (right, right_pitch, _) = np.multiply(angles, _EYE_GAIN / 2).tolist()
        return Gaze(left + right, left_pitch + right_pitch), right - left

    def _head(self) -> Head:
        """By forward kinematics. It starts at the default position, however tall the avatar is."""
        position, rotation = np.zeros(3), np.eye(3)
        for name in TRUNK:
            if name in self._bones:
                offset, turn = from_unity(self._bones[name])
                position, rotation = position + rotation @ offset, rotation @ turn
        self._origin = position if self._origin is None else self._origin
        x, y, z = (position - self._origin + DEFAULT_POSITION).tolist()
        return Head(*euler_angles(rotation), (x, y, z))


def _name(values: Sequence[Atom]) -> str:
    if not (values and isinstance(values[0], str)):
        raise ValueError("no name")
    return values[0].casefold()


def _numbers(values: Sequence[Atom], count: int, limit: float) -> list[float]:
    """Those after the name. The protocol lets later versions append more."""
    numbers = [x for x in values[1 : count + 1] if not isinstance(x, str) and abs(x) <= limit]
    if len(numbers) != count:
        raise ValueError(f"not {count} numbers within {limit}")
    return numbers
