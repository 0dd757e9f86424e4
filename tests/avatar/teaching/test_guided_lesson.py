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


def show(guided, shown):
    """Show a face, by name or frame by frame, until the lesson goes on; the seconds taken."""
    asked, frames = (guided.step, guided.retry_reason), 0
    while (guided.step, guided.retry_reason) == asked:
        guided.update(face(shown) if isinstance(shown, str) else shown(frames), 1 / 30)
        frames += 1
    return frames / 30


def test_it_takes_under_a_minute_even_if_every_face_is_asked_for_twice():
    guided = GuidedLesson(SIX)
    seconds = show(guided, chatter)
    assert (guided.step, guided.retry_reason) == (0, RejectionReason.MOVING)
    seconds += show(guided, "rest")
    for name in ("joy", "surprise", "wink", "rest", "sadness", "joy"):
        seconds += show(guided, "rest")
        assert guided.retry_reason == RejectionReason.FAINT
        seconds += show(guided, name)
    assert guided.finished
    assert seconds < 60
    assert guided.lesson().names == ["neutral", "joy", "surprise", "disgust", "sadness"]
    assert guided.report() == (
        "not shown: anger (it looked like the resting face), "
        "fear (it looked like another expression)"
    )


def test_a_face_that_stays_at_rest_teaches_nothing():
    guided = GuidedLesson([Emotion.JOY])
    while not guided.finished:
        show(guided, "rest")
    with pytest.raises(MienError, match=r"not shown: joy .*resting face.*nothing was saved"):
        guided.lesson()


@pytest.mark.parametrize("at_first", ["rest", chatter])
def test_a_face_that_keeps_moving_teaches_nothing(at_first):
    guided = GuidedLesson(SIX)
    while not guided.step:
        show(guided, at_first)
    show(guided, chatter)
    assert "kept moving" in prompt_for(guided, in_view=True).advice
    while not guided.finished:
        show(guided, chatter)
    with pytest.raises(MienError, match=f"not shown: {', '.join(SIX)} .the face kept moving"):
        guided.lesson()


@pytest.mark.parametrize("emotion", ["NEU", "HAP", "ANG"])
def test_someone_who_speaks_throughout_teaches_nothing(data, emotion):
    perceiver, faces = Perceiver(), []
    for frame in read_video(data / f"crema-d/clips/1001_DFA_{emotion}_XX.flv"):
        perceiver.process(frame.image, frame.seconds)
        faces.append(perceiver.measurement())
    guided, looped = GuidedLesson(SIX), cycle(faces)
    while not guided.finished:
        guided.update(next(looped), 1 / 30)
    with pytest.raises(MienError, match="not shown"):
        guided.lesson()


def test_a_pause_by_someone_who_follows_nothing_else_is_no_example(monkeypatch):
    # However far the pause stands out from the chatter.
    monkeypatch.setattr("avatar.teaching.guided._MIN_SNR", 0)
    guided = GuidedLesson(SIX)
    while not guided.finished:
        show(guided, "wink" if guided.step == 4 else chatter)
    with pytest.raises(MienError, match="not shown"):
        guided.lesson()


def test_one_face_for_every_prompt_teaches_not_even_the_first():
    guided = GuidedLesson(SIX)
    show(guided, "rest")
    while not guided.finished:
        show(guided, lambda _: partly("sadness", 1 - guided.step / 20))
    with pytest.raises(MienError, match=f"not shown: {', '.join(SIX)} .it looked like another"):
        guided.lesson()


def test_a_faint_or_unusual_face_is_taught_though_the_person_talks_in_between():
    guided = GuidedLesson(SIX[:3])
    show(guided, "rest")
    for held in (partly("joy", 0.45), face("wink"), face("sadness")):
        show(guided, lambda frame, held=held: held if guided.holding else chatter(frame))
    assert (guided.lesson().names, guided.report()) == (["neutral", *SIX[:3]], "")


def test_the_part_of_a_hold_before_the_face_came_gives_no_example():
    guided = GuidedLesson([Emotion.JOY])
    show(guided, "rest")
    show(guided, lambda _: face("joy" if guided.holding and guided.progress > 0.36 else "rest"))
    assert [name for name, _ in guided.lesson().examples].count("joy") == 2


def test_a_stalled_source_does_not_end_a_hold():
    guided = GuidedLesson(SIX)
    for _ in range(3):
        guided.update(face("rest"), 10)
    assert guided.step == 0


def test_it_waits_for_a_face_and_can_skip_and_go_back():
    guided = GuidedLesson(SIX[:2])
    guided.update(None, 100)
    guided.skip()
    assert (guided.step, guided.progress) == (0, 0)
    show(guided, "rest")
    show(guided, "sadness")
    guided.back()
    guided.skip()
    show(guided, "surprise")
    assert guided.lesson().names == ["neutral", "surprise"]


def test_a_lapse_in_a_hold_is_not_kept():
    clean, guided = GuidedLesson([Emotion.JOY]), GuidedLesson([Emotion.JOY])
    for each in (clean, guided):
        show(each, "rest")
    show(clean, "joy")
    frames = 0
    while not guided.finished:
        guided.update(face("joy" if frames % 12 > 3 else "wink"), 1 / 30)
        frames += 1
    assert guided.lesson() == clean.lesson()
