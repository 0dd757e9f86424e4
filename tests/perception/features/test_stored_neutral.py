"""A profile never reads worse than none, whoever it came from."""

import math
from functools import cache
from itertools import islice

import cv2
import numpy as np
import pytest

from avatar.sources.video import read_video
from faces import Watcher, demo
from perception import Perceiver, Profile, read_photo, teach
from workshop.london import london_subjects


def tracked(clip):
    """What the tracker finds in each frame, so that the rest can be run many times."""
    perceiver, frames = Perceiver(), []
    follow = perceiver._tracker.update
    perceiver._tracker.update = lambda *frame: frames.append(follow(*frame)) or frames[-1]
    times = []
    for frame in islice(read_video(clip), 120):
        times.append(perceiver.process(frame.image, frame.seconds).time)
    return np.zeros_like(frame.image), [*zip(times, frames, strict=True)]


def replayed(clip, profile=None):
    """The emotions that are reported, and the profile that would be kept."""
    perceiver, (picture, frames), emotions = Perceiver(profile=profile), clip, []
    for seconds, faces in frames:
        perceiver._tracker.update = lambda *_, faces=faces: faces
        events = perceiver.process(picture, seconds).events
        emotions += [each.name for each in events if each.kind == "emotion"]
    kept = perceiver.profile()
    return emotions, kept and Profile.from_json(kept.to_json())


@pytest.fixture(scope="module")
def clips(data):
    paths = [*data.glob("video/*_*"), *data.glob("crema-d/clips/*")]
    return {path.stem: tracked(path) for path in paths}


@cache
def demo_at_rest():
    watcher = Watcher()
    watcher.show(demo("rest"), 1.2)
    return watcher.perceiver.profile()


def test_a_learned_profile_adds_no_code_to_its_own_clip_or_to_a_strangers(clips):
    alone = {name: replayed(clip) for name, clip in clips.items()}
    assert sum(profile is not None for _, profile in alone.values()) >= 10
    fluke = alone["1001_DFA_NEU_XX"][1]
    for name, (emotions, own) in alone.items():
        for profile in filter(None, (own, fluke, demo_at_rest())):
            assert replayed(clips[name], profile) == (emotions, profile), name


def test_a_stranger_changes_no_taught_profile_and_is_read_as_with_none(clips):
    profile = teach([(name.replace("rest", "neutral"), demo(name)) for name in ("rest", "wink")])
    profile, differing = Profile.from_json(profile.to_json()), []
    for name, clip in clips.items():
        emotions, kept = replayed(clip, profile)
        assert kept == profile
        differing += [name] * bool({*emotions} - {"neutral", *replayed(clip)[0]})
    # The network takes a few strangers for the person.
    assert len(differing) <= 2, differing
    assert "1001_DFA_NEU_XX" not in differing


def test_a_neutral_that_lasted_gives_the_shapes_of_someone_who_arrives_with_an_expression():
    assert demo_at_rest().confirmed
    mild = cv2.addWeighted(demo("sadness"), 0.7, demo("rest"), 0.3, 0)
    (truth,) = read_photo(mild, demo("rest"))
    known, unknown = (Watcher(profile=each).face(mild, 2) for each in (demo_at_rest(), None))
    assert known.emotion == "sadness"
    near, far = (
        math.dist(each.blendshapes.values(), truth.blendshapes.values())
        for each in (known, unknown)
    )
    assert near < 0.7 * far


def test_a_lesson_brings_its_own_neutral_in_place_of_a_learned_one():
    taught = teach([("neutral", demo("left")), ("joy", demo("joy"))], demo_at_rest())
    assert taught.neutral == taught.lessons[0].neutral != demo_at_rest().neutral
    assert taught.without(["joy"]).confirmed
    assert (
        teach([("neutral", demo("rest")), ("joy", demo("joy"))], taught).neutral == taught.neutral
    )


def test_a_learned_profile_gives_no_strangers_photo_another_label(data):
    frames = islice(read_video(data / "crema-d/clips/1001_DFA_NEU_XX.flv"), 0, None, 8)
    photos = [frame.image for frame in frames]
    photos += [each.photo(smiling=False) for each in london_subjects() if each.held_out]
    alone, beside = (
        [read_photo(photo, profile=profile, max_faces=1)[0].emotion for photo in photos]
        for profile in (None, demo_at_rest())
    )
    assert beside == alone
