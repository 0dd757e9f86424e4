from functools import cache

from avatar.app.teaching.walk import Walk
from faces import demo
from perception import Emotion
from perception.photo import sitters_in

SIX = list(Emotion)[:-1]


@cache
def face(name):
    return sitters_in(demo(name))[0].seen


def step(walk, name):
    """Hold a face until the walk asks for something else; the seconds that it took."""
    asked, frames = (walk.place, walk.again), 0
    while (walk.place, walk.again) == asked:
        walk.see(face(name), 1 / 30)
        frames += 1
    return frames / 30


def test_it_takes_under_a_minute_even_if_every_face_is_asked_for_twice():
    walk = Walk(SIX)
    seconds = step(walk, "rest")
    for _ in SIX:
        seconds += step(walk, "rest")
        assert walk.again
        seconds += step(walk, "joy")
    assert walk.finished
    assert seconds < 60
    assert walk.lesson().names == ["neutral", *SIX]


def test_a_face_that_stays_at_rest_teaches_nothing():
    walk = Walk([Emotion.JOY])
    while not walk.finished:
        step(walk, "rest")
    assert walk.lesson() is None


def test_it_waits_for_a_face_and_can_skip_and_go_back():
    walk = Walk(SIX[:2])
    walk.see(None, 100)
    walk.skip()
    assert (walk.place, walk.progress) == (0, 0)
    step(walk, "rest")
    step(walk, "sadness")
    walk.back()
    walk.skip()
    step(walk, "surprise")
    assert walk.lesson().names == ["neutral", "surprise"]


def test_a_lapse_in_a_hold_is_not_kept():
    clean, walk = Walk([Emotion.JOY]), Walk([Emotion.JOY])
    for each in (clean, walk):
        step(each, "rest")
    step(clean, "joy")
    frames = 0
    while not walk.finished:
        walk.see(face("joy" if frames % 12 > 3 else "wink"), 1 / 30)
        frames += 1
    assert walk.lesson() == clean.lesson()
