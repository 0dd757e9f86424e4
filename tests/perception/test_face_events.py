import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.events import HeadGestureDetector, LabelDebouncer


def watch(yaw=0, pitch=0, pace=2.0, swings=2, rate=30, seed=0, rectified=False):
    """The gestures seen in a second of stillness, some swings, and more stillness."""
    times = np.arange(-1, swings / pace + 1.5, 1 / rate)
    phase = 2 * np.pi * np.clip(times * pace, 0, swings)
    wave = (1 - np.cos(phase)) / 2 if rectified else np.sin(phase)
    angles = np.random.default_rng(seed).normal((12, -8), 0.4, (len(times), 2))
    angles += np.outer(wave, (yaw, pitch))
    gestures = HeadGestureDetector()
    return [seen for pose in angles.tolist() if (seen := gestures(*pose, 1 / rate))]


@pytest.mark.parametrize("rate", [12, 30, 60])
@pytest.mark.parametrize("pace", [1, 2, 3])
@pytest.mark.parametrize("swings", [2, 6])
def test_a_bout_is_reported_once(rate, pace, swings):
    assert watch(1, 7, pace, swings, rate) == ["nod"]
    assert watch(10, 3, pace, swings, rate) == ["shake"]


def test_one_deep_nod_counts_but_not_a_glance_up_or_aside():
    assert watch(pitch=15, pace=1.6, swings=1, rectified=True) == ["nod"]
    assert watch(pitch=-15, pace=1.6, swings=1, rectified=True) == []
    assert watch(yaw=25, pace=1.6, swings=1, rectified=True) == []


@pytest.mark.parametrize("seed", range(5))
def test_slow_turns_and_a_talkers_bobbing_are_nothing(seed):
    assert watch(yaw=40, pace=0.4, swings=4, seed=seed) == []
    assert watch(pitch=25, pace=0.4, swings=4, seed=seed) == []
    assert watch(2, 1.5, pace=2.5, swings=30, seed=seed) == []


def test_rolling_the_head_along_a_diagonal_is_neither():
    assert watch(10, 10, swings=4) == []


def test_one_bad_frame_is_no_nod():
    gestures = HeadGestureDetector()
    assert not any(gestures(0, 20 * (frame % 40 == 20), 1 / 30) for frame in range(200))


@pytest.mark.parametrize("rate", [10, 15, 25, 29.97, 30, 60, 120])
def test_a_label_settles_after_a_fifth_of_a_second_at_any_rate(rate):
    debouncer = LabelDebouncer("neutral")
    frames = next(count for count in range(1, 99) if debouncer.vote("joy", 1 / rate))
    assert 0.195 <= frames / rate < 0.195 + 1 / rate


@given(st.lists(st.sampled_from("ab"), max_size=60))
def test_at_30_fps_the_window_is_huponts_six_of_nine(votes):
    debouncer, label = LabelDebouncer("a"), "a"
    for count, vote in enumerate(votes, 1):
        changes = vote != label and votes[:count][-9:].count(vote) >= 6
        label = vote if changes else label
        assert (debouncer.vote(vote, 1 / 30), debouncer.label) == (changes, label)


def test_one_frame_never_settles_a_label():
    assert not LabelDebouncer("neutral").vote("joy", 5)
