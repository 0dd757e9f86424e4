"""The source that moves one channel at a time."""

from avatar.takes.pattern import channel_at, read_pattern
from perception.names import BLENDSHAPES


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
