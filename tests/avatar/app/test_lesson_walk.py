from functools import cache
from itertools import cycle

import numpy as np
import pytest

from avatar.errors import MienError
from avatar.sources.video import read_video
from avatar.teaching.guided import GuidedLesson, RejectionReason
from avatar.teaching.prompts import prompt_for
from faces import demo
from perception import Emotion, Perceiver
from perception.photo import measure_faces

SIX = list(Emotion)[:-1]


@cache
def face(name):
    return measure_faces(demo(name))[0].measurement


def partly(name, share):
    rest = face("rest")
    return rest._replace(
        embedding=rest.embedding + np.float32(share) * (face(name).embedding - rest.embedding)
    )


def chatter(frame):
    return face(("rest", "surprise", "joy", "rest", "sadness")[frame // 4 % 5])


def step(walk, shown):
    """Show a face, by name or frame by frame, until the walk goes on; the seconds that it took."""
    asked, frames = (walk.place, walk.again), 0
    while (walk.place, walk.again) == asked:
        walk.update(face(shown) if isinstance(shown, str) else shown(frames), 1 / 30)
        frames += 1
    return frames / 30


def test_it_takes_under_a_minute_even_if_every_face_is_asked_for_twice():
    walk = GuidedLesson(SIX)
    seconds = step(walk, chatter)
    assert (walk.place, walk.again) == (0, RejectionReason.MOVING)
    seconds += step(walk, "rest")
    for name in ("joy", "surprise", "wink", "rest", "sadness", "joy"):
        seconds += step(walk, "rest")
        assert walk.again == RejectionReason.FAINT
        seconds += step(walk, name)
    assert walk.finished
    assert seconds < 60
    assert walk.lesson().names == ["neutral", "joy", "surprise", "disgust", "sadness"]
    assert walk.report() == (
        "not shown: anger (it looked like the resting face), "
        "fear (it looked like another expression)"
    )


def test_a_face_that_stays_at_rest_teaches_nothing():
    walk = GuidedLesson([Emotion.JOY])
    while not walk.finished:
        step(walk, "rest")
    with pytest.raises(MienError, match=r"not shown: joy .*resting face.*nothing was saved"):
        walk.lesson()


@pytest.mark.parametrize("at_first", ["rest", chatter])
def test_a_face_that_keeps_moving_teaches_nothing(at_first):
    walk = GuidedLesson(SIX)
    while not walk.place:
        step(walk, at_first)
    step(walk, chatter)
    assert "kept moving" in prompt_for(walk, in_view=True).advice
    while not walk.finished:
        step(walk, chatter)
    with pytest.raises(MienError, match=f"not shown: {', '.join(SIX)} .the face kept moving"):
        walk.lesson()


@pytest.mark.parametrize("emotion", ["NEU", "HAP", "ANG"])
def test_someone_who_speaks_throughout_teaches_nothing(data, emotion):
    perceiver, faces = Perceiver(), []
    for frame in read_video(data / f"crema-d/clips/1001_DFA_{emotion}_XX.flv"):
        perceiver.process(frame.image, frame.seconds)
        faces.append(perceiver.measurement())
    walk, looped = GuidedLesson(SIX), cycle(faces)
    while not walk.finished:
        walk.update(next(looped), 1 / 30)
    with pytest.raises(MienError, match="not shown"):
        walk.lesson()


def test_a_pause_by_someone_who_follows_nothing_else_is_no_example(monkeypatch):
    # However far the pause stands out from the chatter.
    monkeypatch.setattr("avatar.teaching.guided._ABOVE_REST", 0)
    walk = GuidedLesson(SIX)
    while not walk.finished:
        step(walk, "wink" if walk.place == 4 else chatter)
    with pytest.raises(MienError, match="not shown"):
        walk.lesson()


def test_one_face_for_every_prompt_teaches_not_even_the_first():
    walk = GuidedLesson(SIX)
    step(walk, "rest")
    while not walk.finished:
        step(walk, lambda _: partly("sadness", 1 - walk.place / 20))
    with pytest.raises(MienError, match=f"not shown: {', '.join(SIX)} .it looked like another"):
        walk.lesson()


def test_a_faint_or_unusual_face_is_taught_though_the_person_talks_in_between():
    walk = GuidedLesson(SIX[:3])
    step(walk, "rest")
    for held in (partly("joy", 0.45), face("wink"), face("sadness")):
        step(walk, lambda frame, held=held: held if walk.holding else chatter(frame))
    assert (walk.lesson().names, walk.report()) == (["neutral", *SIX[:3]], "")


def test_the_part_of_a_hold_before_the_face_came_gives_no_example():
    walk = GuidedLesson([Emotion.JOY])
    step(walk, "rest")
    step(walk, lambda _: face("joy" if walk.holding and walk.progress > 0.36 else "rest"))
    assert [name for name, _ in walk.lesson().examples].count("joy") == 2


def test_a_stalled_source_does_not_end_a_hold():
    walk = GuidedLesson(SIX)
    for _ in range(3):
        walk.update(face("rest"), 10)
    assert walk.place == 0


def test_it_waits_for_a_face_and_can_skip_and_go_back():
    walk = GuidedLesson(SIX[:2])
    walk.update(None, 100)
    walk.skip()
    assert (walk.place, walk.progress) == (0, 0)
    step(walk, "rest")
    step(walk, "sadness")
    walk.back()
    walk.skip()
    step(walk, "surprise")
    assert walk.lesson().names == ["neutral", "surprise"]


def test_a_lapse_in_a_hold_is_not_kept():
    clean, walk = GuidedLesson([Emotion.JOY]), GuidedLesson([Emotion.JOY])
    for each in (clean, walk):
        step(each, "rest")
    step(clean, "joy")
    frames = 0
    while not walk.finished:
        walk.update(face("joy" if frames % 12 > 3 else "wink"), 1 / 30)
        frames += 1
    assert walk.lesson() == clean.lesson()
