"""The source that moves one channel at a time."""

from avatar.takes.pattern import channel_at, read_pattern
from perception.names import BLENDSHAPES, HandGesture


def test_the_pattern_moves_each_shape_alone_under_its_own_name():
    peaks = {}
    for reading in read_pattern():
        name, (face,) = channel_at(reading.time), reading.faces
        if name in BLENDSHAPES:
            assert {shape for shape, weight in face.blendshapes.items() if weight} <= {name}
            peaks[name] = max(peaks.get(name, 0), face.blendshapes[name])
        elif name.startswith("yaw"):
            assert face.head.yaw >= 0 == face.head.pitch
    assert peaks == dict.fromkeys(BLENDSHAPES, 1)


def test_with_hands_it_starts_with_a_wave_and_shows_every_gesture_under_its_name():
    told = []
    for reading in read_pattern(hands=True):
        name = channel_at(reading.time, hands=True)
        if name.startswith("yaw"):
            break
        assert all(name.startswith(hand.side) for hand in reading.hands)
        told += [(name, event.side, event.name) for event in reading.events if event.side]
    assert (reading.time, reading.follows_hands) == (39, True)
    assert told[:3] == [("left hand waves", "left", each) for each in ("open", "wave", "none")]
    shown = {gesture for name, side, gesture in told if name == f"{side} hand shows {gesture}"}
    assert shown == set(HandGesture) - {"none"}
