import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.no_face import NO_FACE
from avatar.reading_filters import mirrored
from faces import Watcher, demo
from osc_frames import messages, packets, state
from perception.reading import Head
from readings import ENTER, LEAVE, a_face, a_reading

# The 1st and 99th percentiles of FaceOSC's own face model, with shut lips allowed to meet.
SPANS = {
    "mouth/width": (10.3, 19.0),
    "mouth/height": (0, 9.4),
    "eyebrow/left": (4.9, 9.1),
    "eyebrow/right": (4.9, 9.1),
    "eye/left": (1.4, 5.0),
    "eye/right": (1.4, 5.0),
    "jaw": (16.9, 27.0),
    "nostrils": (4.3, 9.6),
}


@pytest.fixture(scope="module")
def seen():
    watcher = Watcher()
    return {name: watcher.show(demo(name), 0.5) for name in ("rest", "joy", "surprise", "wink")}


def bare(reading):
    return replace(reading, faces=(replace(reading.faces[0], landmarks=NO_FACE.landmarks),))


def gestures(reading):
    sent = state("faceosc", reading)
    return {name: sent[f"/gesture/{name}"][0] for name in SPANS}


def raw(reading, profile="faceosc,size=source"):
    return np.reshape(state(profile, reading)["/raw"], (66, 2))


def test_nobody_byte_for_byte():
    assert packets("faceosc", a_reading()) == [
        b"#bundle\0\0\0\0\0\0\0\0\1\0\0\0\x10/found\0\0,i\0\0\0\0\0\0"
    ]


def test_one_bundle_has_faceoscs_addresses_and_tags_in_its_order():
    heads = [
        b"/found\0\0,i\0\0\0\0\0\1",
        b"/pose/position\0\0,ff\0",
        b"/pose/scale\0,f\0\0",
        b"/pose/orientation\0\0\0,fff\0\0\0\0",
        *(f"/gesture/{name}\0".encode() for name in SPANS),
        b"/raw\0\0\0\0," + b"f" * 132 + b"\0\0\0",
    ]
    sent = messages("faceosc", a_reading(a_face()))
    assert [each.dgram[: len(head)] for each, head in zip(sent, heads, strict=True)] == heads
    assert len(packets("faceosc", a_reading(a_face()))) == 1
    assert "/raw" not in state("faceosc,raw=off", a_reading(a_face()))


@pytest.mark.parametrize("kept", [lambda reading: reading, bare], ids=["mesh", "no-landmarks"])
def test_gestures_are_in_faceoscs_units_and_follow_the_face(seen, kept):
    rest, joy, surprise, _ = (gestures(kept(each)) for each in seen.values())
    assert all(low <= rest[name] <= high for name, (low, high) in SPANS.items())
    assert joy["mouth/width"] > rest["mouth/width"] + 1.5
    assert surprise["mouth/height"] > rest["mouth/height"] + 2
    assert surprise["eyebrow/left"] > rest["eyebrow/left"] + 0.5


@pytest.mark.parametrize("kept", [lambda reading: reading, bare], ids=["mesh", "no-landmarks"])
@pytest.mark.parametrize("shown", [lambda reading: reading, mirrored], ids=["true", "mirrored"])
def test_left_is_the_pictures_left(seen, kept, shown):
    wink = shown(kept(seen["wink"]))
    shapes, sent, points = wink.faces[0].blendshapes, gestures(wink), raw(wink)
    their_left_is_shut = shapes["eyeBlinkLeft"] > shapes["eyeBlinkRight"]
    assert (sent["eye/right"] < sent["eye/left"]) == their_left_is_shut
    for row in ([0, 4, 8, 12, 16], range(17, 27), range(31, 36), [36, 39, 42, 45], range(48, 55)):
        assert (np.diff(points[list(row), 0]) > 0).all()


def test_played_points_lie_near_the_tracked_ones(seen):
    for reading in seen.values():
        apart = np.linalg.norm(raw(reading) - raw(bare(reading)), axis=1)
        assert apart.mean() < 0.06 * reading.faces[0].box.width


def test_a_wide_picture_is_centred_in_faceoscs(seen):
    wide = replace(seen["rest"], size=(1280, 720))
    assert raw(wide, "faceosc") == pytest.approx(raw(wide) / 2 + (0, 60), abs=1e-3)
    sent = state("faceosc", wide)
    normalised = (raw(wide, "faceosc") - sent["/pose/position"]) / sent["/pose/scale"]
    assert raw(wide, "faceosc,raw=normalised") == pytest.approx(normalised, abs=1e-3)
    assert math.dist(normalised[36], normalised[45]) == pytest.approx(23.6, abs=0.3)


def test_orientation_composes_as_faceoscs_tracker_does():
    face = replace(a_face(), head=Head(25, 15, -10, (0, 0, -1)))
    theirs = Rotation.from_euler("XYZ", state("faceosc", a_reading(face))["/pose/orientation"])
    flip = np.diag([1, -1, -1])
    ours = Rotation.from_euler("YXZ", face.head[:3], degrees=True).as_matrix()
    assert theirs.as_matrix() == pytest.approx(flip @ ours @ flip, abs=1e-5)


def test_a_face_that_leaves_is_put_at_rest_once(seen):
    smile = replace(seen["surprise"], events=(ENTER._replace(face=1),))
    gone = a_reading(events=[LEAVE._replace(face=1)])
    last = state("faceosc", smile, gone)
    assert last["/found"] == [0]
    assert last["/gesture/mouth/height"][0] < 1
    assert state("faceosc", smile, gone, a_reading()) == {"/found": [0]}
