import copy
import json
from functools import cache

import numpy as np
import pytest

from faces import Watcher, demo, placed
from perception import Emotion, OwnExpression, Profile, read_photo, teach
from perception.names import BLENDSHAPES
from perception.talking import TalkingDetector


def taught(profile=None, **faces):
    return teach([("neutral", demo("rest")), *((k, demo(v)) for k, v in faces.items())], profile)


@cache
def winker():
    return Profile.from_json(taught(wink="wink").to_json())


def elsewhere(name):
    """Smaller, darker and off centre, so that no pixel is the example's."""
    return (placed(demo(name), 480, (380, 200), (640, 420)) * 0.85).astype(np.uint8)


def test_an_example_overrules_the_untaught_reading_but_only_for_default():
    profile = taught(fear="surprise", joy="joy")
    assert read_photo(elsewhere("surprise"), demo("rest"))[0].emotion == "surprise"
    assert read_photo(elsewhere("surprise"), profile=profile)[0].emotion == "fear"
    plain = read_photo(elsewhere("surprise"), demo("rest"), "bayes")[0]
    other = read_photo(elsewhere("surprise"), demo("rest"), "bayes", profile=profile)[0]
    assert other.emotion_scores == plain.emotion_scores


@pytest.mark.parametrize("name", ["joy", "surprise", "sadness", "wink", "rest"])
def test_one_own_expression_leaves_the_others_as_they_were(name):
    face = read_photo(elsewhere(name), elsewhere("rest"), profile=winker())[0]
    assert face.emotion == {"rest": "neutral"}.get(name, name)
    assert list(face.emotion_scores) == [*Emotion, "wink"]
    assert sum(face.emotion_scores.values()) == pytest.approx(1)


def test_an_own_expression_is_an_event_with_its_code_and_survives_a_new_neutral():
    watcher = Watcher(profile=winker())
    watcher.show(elsewhere("rest"), 0.3)
    assert watcher.perceiver.take_neutral()
    reading = watcher.show(elsewhere("wink"), 0.8)
    assert [(e.code, e.name) for e in watcher.events if e.kind == "emotion"] == [(8, "wink")]
    assert reading.expressions == ("wink",)
    assert copy.deepcopy(reading.faces[0]).emotion.code == 8
    assert reading.faces[0].intensity > 0.5
    assert watcher.perceiver.profile().lessons == winker().lessons

    watcher.perceiver.classifier = "bayes"
    assert watcher.face(elsewhere("rest"), 0.5).emotion == "neutral"


def test_lessons_add_up_and_a_code_never_changes_its_meaning():
    both = taught(winker(), grin="joy")
    assert both.lessons[0] == winker().lessons[0]
    later = taught(both.without({"wink"}), gape="surprise")
    assert {each: each.code for each in later.expressions()} == {"grin": 9, "gape": 10}
    assert taught(later, wink="wink").codes["wink"] == 8


@pytest.mark.parametrize("name", ["", "=1+1", "-x", "a b", "a/b", "a*", "007", "joy", "x" * 21])
def test_unfit_names_are_refused(name):
    with pytest.raises(ValueError, match="the name"):
        OwnExpression(name)


@pytest.mark.parametrize(
    ("codes", "cause"),
    [({}, "no code"), ({"wink": 3}, "from 8 up"), ({"wink": 8, "pout": 8}, "same code")],
)
def test_a_profile_with_wrong_codes_is_refused(codes, cause):
    with pytest.raises(ValueError, match=cause):
        Profile.from_json(json.dumps(json.loads(winker().to_json()) | {"codes": codes}))


def test_a_moving_jaw_is_talking_and_one_that_opens_and_stays_is_not():
    def talking(openings):
        meter, jaw = TalkingDetector(), np.equal(BLENDSHAPES, "jawOpen").astype(np.float32)
        return [meter(jaw * np.float32(opening), 1 / 30) for opening in openings]

    assert talking(0.2 + 0.2 * np.sin(np.arange(45) * 2 * np.pi * 4 / 30))[-1] > 0.5
    assert talking([0] * 5 + [0.6] * 20)[-1] < 0.2
