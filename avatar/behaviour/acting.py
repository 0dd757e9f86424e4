"""Hand gestures that a character acts: a wind-up, a stroke that overshoots, a hold, a release."""

import math
from dataclasses import dataclass
from typing import Final, NamedTuple

import numpy as np

from avatar.behaviour.script import Gesture
from avatar.easing import smoothstep
from avatar.rig.geometry import euler_matrix
from avatar.rig.pose import ArmPose, UpperBody, blend_arms
from perception.hand_model import RELAXED
from perception.names import HandGesture, Side
from perception.quaternions import quaternion
from perception.reading import Floats, Triple

_CURLED: Final = [0, 80, 98, 55]
_TUCKED: Final = [-8, 26, 42, 40]
HAND_SHAPES: Final[dict[HandGesture, Floats]] = {
    gesture: np.array(angles, np.float32)
    for gesture, angles in {
        HandGesture.OPEN: [
            [14, -8, 0, -6], [10, 0, 4, 2], [0, 0, 4, 2], [-9, 2, 4, 2], [-20, 2, 5, 3],
        ],
        HandGesture.FIST: [_TUCKED, _CURLED, _CURLED, _CURLED, _CURLED],
        HandGesture.POINT: [_TUCKED, [2, 0, 2, 0], _CURLED, _CURLED, _CURLED],
        HandGesture.VICTORY: [[-6, 38, 40, 25], [14, 0, 0, 0], [-11, 0, 0, 0], _CURLED, _CURLED],
        HandGesture.THUMBS_UP: [[28, -20, -6, -16], _CURLED, _CURLED, _CURLED, _CURLED],
        HandGesture.OK: [
            [14, 14, 14, 24], [4, 45, 58, 36], [0, 14, 14, 6], [-8, 4, 10, 5], [-20, -4, 6, 4],
        ],
    }.items()
}  # fmt: skip
"""The joint angles of each gesture, as `perception.hand_model` defines them."""


class _Stroke(NamedTuple):
    """Where a right hand ends: its wrist as in `ArmPose`, and its yaw, pitch and roll.

    It winds up with the shape `before`, or else a relaxed one.
    """

    shape: HandGesture
    wrist: Triple
    turn: Triple
    before: HandGesture | None = None


_STROKES: Final = {
    Gesture.WAVE: _Stroke(HandGesture.OPEN, (-0.24, -0.14, 0.08), (12, 4, 3)),
    Gesture.OPEN: _Stroke(HandGesture.OPEN, (-0.22, -0.16, 0.1), (8, 4, 4)),
    Gesture.FIST: _Stroke(HandGesture.FIST, (-0.2, -0.14, 0.1), (22, 6, 0), HandGesture.OPEN),
    Gesture.POINT: _Stroke(HandGesture.POINT, (-0.21, -0.15, 0.1), (16, 6, 2), HandGesture.FIST),
    Gesture.VICTORY: _Stroke(
        HandGesture.VICTORY, (-0.21, -0.15, 0.1), (8, 4, 8), HandGesture.FIST
    ),
    Gesture.THUMBS_UP: _Stroke(
        HandGesture.THUMBS_UP, (-0.22, -0.19, 0.08), (120, 0, 60), HandGesture.FIST
    ),
    Gesture.OK: _Stroke(HandGesture.OK, (-0.22, -0.15, 0.1), (48, 2, 0), HandGesture.OPEN),
}  # fmt: skip

# In seconds.
_RISE, _WIND_UP, _SHAPING, _RELEASE = 0.4, 0.36, 0.16, 0.65
_CROSSFADE, _LINGER = 0.6, 0.4
SECONDS: Final = 2.6
"""How long a gesture lasts, from rest to rest, unless it is held."""
_DRAWN_BACK: Final = np.array([-0.01, -0.035, -0.05])
_ELBOW: Final = (-0.22, -0.45, 0.02)
"""The right one, low and near the ribs."""
_DRAG: Final = 24.0
"""Degrees by which the hand trails the wrist as it rises and falls."""
_SHRUG: Final = 2.5
"""Degrees of the chest's roll."""
# The stroke is an underdamped spring's step response: its decay and its angular frequency.
_DECAY, _FREQUENCY = 7.0, 14.0
# Waves a second; the wrist's swing in metres; the hand's in degrees, and its lag in radians.
_WAVE_RATE, _WAVE_REACH, _WAVE_TURN, _WAVE_LAG = 2.1, 0.03, 17.0, 0.7


def acted_arm(gesture: Gesture, side: Side, age: float, seconds: float = SECONDS) -> ArmPose | None:
    """The arm `age` seconds into a gesture of `seconds`. None if that leaves it at rest."""
    if gesture not in _STROKES or not 0 < age < seconds:
        return None
    stroke, since, left = _STROKES[gesture], max(0.0, age - _WIND_UP), (seconds - age) / _RELEASE
    phase = _FREQUENCY * since
    behind = math.exp(-_DECAY * since) * (math.cos(phase) + _DECAY / _FREQUENCY * math.sin(phase))
    wrist = stroke.wrist + _DRAWN_BACK * behind
    # A hand that kept quite still would look dead.
    wrist[1] += 0.003 * math.sin(2.5 * age)
    yaw, pitch, roll = stroke.turn
    if gesture is Gesture.WAVE:
        swing, phase = (
            smoothstep(since / 0.2) * smoothstep(left - 0.5),
            math.tau * _WAVE_RATE * since,
        )
        wrist[0] -= _WAVE_REACH * swing * math.sin(phase)
        roll += _WAVE_TURN * swing * math.sin(phase - _WAVE_LAG)
    drag = _DRAG * (behind - 0.5 * smoothstep(2 * (1 - left)))
    x, y, z, w = quaternion(euler_matrix(0, drag, 0) @ euler_matrix(yaw, pitch, roll))
    before = HAND_SHAPES[stroke.before] if stroke.before else RELAXED
    angles = before + (HAND_SHAPES[stroke.shape] - before) * smoothstep(since / _SHAPING)
    flip, (across, up, out) = -side.sign, wrist.tolist()
    weight = min(1.0, age / _RISE, left)
    elbow = flip * _ELBOW[0], *_ELBOW[1:]
    return ArmPose((flip * across, up, out), (x, flip * y, flip * z, w), angles, elbow, weight)


@dataclass
class _Act:
    gesture: Gesture
    seconds: float
    age: float = 0.0


class GesturePlayer:
    """Acts gestures with either arm. A new one takes an arm over with a crossfade."""

    def __init__(self) -> None:
        self._acts: dict[Side, list[_Act]] = {side: [] for side in Side}

    def play(self, gesture: Gesture, side: Side, seconds: float = SECONDS) -> None:
        """Start it, or go on with it, so that it ends in `seconds`. The head's are ignored."""
        acts = self._acts[side]
        if acts and (last := acts[-1]).age < last.seconds - _RELEASE:
            if last.gesture is gesture:
                last.seconds = max(last.seconds, last.age + seconds)
                return
            # A hand that waves is open too.
            if (last.gesture, gesture) == (Gesture.WAVE, Gesture.OPEN):
                return
        if gesture in _STROKES:
            acts.append(_Act(gesture, seconds))

    def hold(self, gesture: Gesture, side: Side) -> None:
        """Keep it up for as long as this is called."""
        self.play(gesture, side, _RELEASE + _LINGER)

    def update(self, elapsed: float) -> UpperBody:
        """The arms `elapsed` seconds on. The shoulder of a raised one lifts a little."""
        arms, roll = dict[Side, ArmPose](), 0.0
        for side, acts in self._acts.items():
            arm: dict[Side, ArmPose] = {}
            for act in acts:
                act.age += elapsed
                pose = acted_arm(act.gesture, side, act.age, act.seconds)
                share = 1.0 if act is acts[0] else smoothstep(act.age / _CROSSFADE)
                arm = blend_arms(arm, {side: pose} if pose else {}, share)
            if all(act.age >= act.seconds for act in acts):
                acts.clear()
            while len(acts) > 1 and acts[1].age >= _CROSSFADE:
                del acts[0]
            if side in arm and arm[side].weight:
                arms |= arm
                roll += side.sign * _SHRUG * smoothstep(arm[side].weight)
        return UpperBody(arms, (0.0, 0.0, roll))
