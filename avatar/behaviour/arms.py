"""From the hands and bodies in readings to arms and a chest that never jump, and to gestures."""

import math
from typing import Final, NamedTuple

import numpy as np

from avatar.behaviour.script import Gesture
from avatar.easing import lerp
from avatar.rig.geometry import euler_matrix, length, unit
from avatar.rig.pose import ArmPose, UpperBody, arm_poses
from perception.hand_model import WRIST
from perception.names import EventKind, HandGesture, Side
from perception.quaternions import nlerp
from perception.reading import Face, Hand, Reading, Triple
from perception.smoothing import smoothing_factor

# In seconds.
_RISE: Final = 0.25
_CATCH_UP: Final = 0.1
"""From where an arm was left to where its hand is found again."""
_CHEST_TIME_CONSTANT, _VELOCITY_TIME_CONSTANT = 0.1, 0.06
MAX_INTERPOLATION: Final = 0.125
"""After a longer gap between readings, latency matters more than smoothness."""
# Metres and radians a second. A hand that seems to go faster was misread, or is another hand.
_MAX_SPEED, _MAX_TURN = 4.0, 16.0
_MAX_SPURT: Final = 1.3
"""So was one that gains this many metres a second at once."""
_DROP_SPEED: Final = 0.5
"""Metres a second. A hand that is lost while it falls faster is being lowered. So is a low
one, unless it rises as fast."""
_STILL: Final = (0.0, 0.0, 0.0)
LOWERED: Final = -0.45
"""Metres above the eyes. A wrist that is lower hangs, or lies on a desk."""


class _Loss(NamedTuple):
    """The seconds that a lost hand stays up, that its speed takes to decay, and that it sinks."""

    hold: float
    coast: float
    sink: float


_DROPOUT, _LOWERING = _Loss(0.25, 0.06, 0.7), _Loss(0.0, 0.14, 0.35)


def shown_gestures(reading: Reading, face: Face) -> dict[Side, Gesture]:
    """What a person's raised hands show. A wave is there in one reading, and a shape while held."""
    shown = {
        hand.side: Gesture(hand.gesture)
        for hand in reading.hands
        if hand.face == face.id
        and hand.gesture is not HandGesture.NONE
        and euler_matrix(*face.head[:3])[1] @ hand.position > LOWERED
    }
    waves = (each for each in reading.events if each.kind is EventKind.WAVE)
    return shown | {each.side: Gesture.WAVE for each in waves if each.side and each.face == face.id}


class ArmAnimator:
    """Follows one person's arms and chest, at any rate of readings and of updates.

    A found hand rises from rest, and a lost one coasts, waits and sinks. While the face is hidden,
    the hands that were its own are still followed. Updated once a reading, it adds no latency.
    """

    def __init__(self) -> None:
        self._arms = {side: _Arm() for side in Side}
        self._time: float | None = None
        self._face: Face | None = None
        self._hands: dict[Side, Hand] = {}
        self._leading = self._chest = self._lean = _STILL

    def update(self, reading: Reading | None, face: Face | None, elapsed: float) -> UpperBody:
        """The arms and chest of `face`, or of the last one if it is None, `elapsed` seconds on."""
        if reading is None:
            self._time, self._hands, self._lean = None, {}, _STILL
            for arm in self._arms.values():
                arm.lose()
        elif reading.time != self._time:
            interval = 0.0 if self._time is None else max(0.0, reading.time - self._time)
            self._time = reading.time
            self._read(reading, face, interval)
        if self._lean != _STILL or self._chest != _STILL:
            # Two low-pass filters in series, so that a lean starts as gently as it ends.
            step = smoothing_factor(elapsed, _CHEST_TIME_CONSTANT)
            self._leading = _approach(self._leading, self._lean, step)
            self._chest = _approach(self._chest, self._leading, step)
        arms = {side: pose for side, arm in self._arms.items() if (pose := arm.advance(elapsed))}
        return UpperBody(arms, self._chest)

    def _read(self, reading: Reading, face: Face | None, interval: float) -> None:
        self._face, before = face or self._face, self._hands
        if self._face is None:
            return
        owner, poses = self._face.id, arm_poses(reading, self._face)
        self._hands = {hand.side: hand for hand in reading.hands if hand.face == owner}
        if face or not before:
            self._lean = next((body.lean for body in reading.bodies if body.face == owner), _STILL)
        for side, arm in self._arms.items():
            last = before.get(side)
            if side in poses:
                arm.follow(poses[side], reading.time, interval)
            elif last and arm.target and not face and (hand := _successor(last, reading)):
                self._hands[side] = hand
                arm.follow(_carried(arm.target, last, hand), reading.time, interval)
            elif last:
                arm.lose(below_picture=last.landmarks[WRIST, 1] > reading.size[1])


def _approach(start: Triple, end: Triple, share: float) -> Triple:
    x, y, z = lerp(start, end, share)
    return end if math.dist(start, end) < 1e-3 else (x, y, z)


def _successor(last: Hand, reading: Reading) -> Hand | None:
    """The hand with no owner that is where `last` was."""
    centre, size = last.landmarks[:, :2].mean(axis=0), np.ptp(last.landmarks, axis=0).max()
    for hand in reading.hands:
        near = math.dist(hand.landmarks[:, :2].mean(axis=0), centre) < size
        if near and hand.face is None and hand.side is last.side:
            return hand
    return None


def _carried(pose: ArmPose, last: Hand, hand: Hand) -> ArmPose:
    """With no head to measure from, the wrist moves as far as it does in the camera's space."""
    moved = np.subtract(hand.position, last.position).tolist() if last.face is None else _STILL
    return pose.moved(moved)._replace(rotation=hand.rotation, angles=hand.angles)


class _Arm:
    """`target` is the hand as last read, and None while it is lost."""

    def __init__(self) -> None:
        self.target: ArmPose | None = None
        self._pose: ArmPose | None = None
        self._seen: tuple[Triple, float] = _STILL, 0.0
        self._velocity, self._loss = np.zeros(3), _DROPOUT
        self._level = self._hold = self._remaining = 0.0

    def follow(self, pose: ArmPose, time: float, interval: float) -> None:
        """Go to `pose`, which was read at `time`, `interval` seconds after the last reading."""
        (wrist, then), self._seen = self._seen, (pose.wrist, time)
        if self._pose:
            way = np.subtract(pose.wrist, self._pose.wrist)
            onwards = max(0.0, self._velocity.dot(unit(way))) if self.target else math.inf
            # A second reading that agrees with the first ends the doubt.
            self._remaining = max(
                min(self._remaining, _CATCH_UP) if self.target else _CATCH_UP,
                min(interval, MAX_INTERPOLATION),
                length(way) / min(_MAX_SPEED, _MAX_SPURT + onwards),
            )
        if self._pose and time > then:
            # A blurred hand is read unevenly and with gaps, so one frame's step says little.
            velocity = np.subtract(pose.wrist, wrist) / (time - then)
            step = smoothing_factor(time - then, _VELOCITY_TIME_CONSTANT)
            self._velocity += (velocity - self._velocity) * step
        self.target, self._pose = pose, self._pose or pose

    def lose(self, *, below_picture: bool = False) -> None:
        if self.target is None:
            return
        is_low = below_picture or self.target.wrist[1] < LOWERED
        rise = self._velocity[1]
        self._loss = _LOWERING if rise < (_DROP_SPEED if is_low else -_DROP_SPEED) else _DROPOUT
        self.target, self._hold = None, min(self._hold, self._loss.hold)
        self._velocity /= max(1.0, math.hypot(*self._velocity) / (_MAX_SPEED / 2))

    def advance(self, elapsed: float) -> ArmPose | None:
        """The arm `elapsed` seconds on, or None if it is at rest."""
        if self._pose is None:
            return None
        if self.target:
            self._level = min(1.0, self._level + elapsed / _RISE)
            # A hand that was only glimpsed is not waited for.
            self._hold = min(_DROPOUT.hold, self._hold + elapsed)
            share = 1.0 if elapsed >= self._remaining - 1e-6 else elapsed / self._remaining
            # A turn that has to be slowed does not hold the wrist back.
            start, end = self._pose.rotation, self.target.rotation
            turn = 2 * math.acos(min(1.0, abs(math.sumprod(start, end))))
            rotation = nlerp(start, end, min(share, _MAX_TURN * elapsed / turn) if turn else share)
            self._pose = self._pose.towards(self.target, share)._replace(rotation=rotation)
            self._remaining = max(0.0, self._remaining - elapsed)
        else:
            self._level -= max(0.0, elapsed - self._hold) / self._loss.sink
            self._hold = max(0.0, self._hold - elapsed)
            braking = self._velocity * smoothing_factor(elapsed, self._loss.coast)
            self._pose = self._pose.moved((braking * self._loss.coast).tolist())
            self._velocity -= braking
            if self._level <= 0:
                self._pose, self._level, self._remaining = None, 0.0, 0.0
                self._velocity[:] = 0
                return None
        return self._pose._replace(weight=self._level)
