from itertools import islice

import numpy as np
import pytest

from avatar.sources.source import DEMO_CLIP
from avatar.sources.video import read_video
from perception import read_hands, read_photo


@pytest.fixture(scope="module")
def waving():
    return next(islice(read_video(DEMO_CLIP), 60, None)).image


def test_each_person_in_a_photo_gets_their_own_hand_and_one_event(waving):
    reading = read_hands(np.hstack([waving, waving[:, ::-1]]))
    first, second = (face.id for face in sorted(reading.faces, key=lambda face: face.box.x))
    expected = {(first, "right", "open"), (second, "left", "open")}
    assert {(each.face, each.side, each.gesture) for each in reading.hands} == expected
    assert sorted((each.face, each.side, each.name) for each in reading.events) == sorted(expected)
    assert [body.face for body in reading.bodies] == [face.id for face in reading.faces]


def test_a_photo_is_read_alike_whatever_came_before(waving):
    faces = read_photo(waving, max_faces=1)
    before = read_hands(waving, faces)
    assert [hand.face for hand in read_hands(waving[:, ::-1], []).hands] == [None]
    after = read_hands(waving, faces)
    assert [hand.position for hand in after.hands] == [hand.position for hand in before.hands]
    assert after.bodies[0].elbows == before.bodies[0].elbows
