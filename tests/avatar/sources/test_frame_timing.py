import time
from itertools import islice, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.runtime.pipeline import PrimedSource
from avatar.sources.frame import Frame, paced, playback
from avatar.sources.source import Source
from avatar.timeline import Timeline


def frames(*times):
    return (Frame(None, seconds) for seconds in times)


@given(st.lists(st.none() | st.floats(-1e6, 1e6), min_size=1))
def test_time_starts_at_zero_and_grows_whatever_the_stamps(stamps):
    timeline = Timeline()
    times = [timeline.advance(stamp, 0.04) for stamp in stamps]
    assert times[0] == 0
    assert all(a < b for a, b in pairwise(times))


def test_a_loop_keeps_the_clips_own_spacing():
    looped = islice(playback(lambda: frames(5.0, 5.1, 5.4), loop=True), 6)
    again = 0.4 + 1 / 30
    assert [f.seconds for f in looped] == pytest.approx(
        [0, 0.1, 0.4, again, again + 0.1, again + 0.4]
    )


class Clock:
    now = 100.0

    def wait(self, seconds):
        self.now += seconds


def test_pacing_follows_the_stamps_and_does_not_race_after_a_hold_up():
    clock, shown = Clock(), []
    for frame in paced(frames(0, 0.1, 0.5, 0.6, 0.7), clock, lambda: clock.now):
        shown.append(clock.now - 100)
        clock.now += 3 if frame.seconds == 0.5 else 0.02
    assert shown == pytest.approx([0, 0.1, 0.5, 3.5, 3.6])


def test_the_time_that_outputs_take_to_open_is_no_part_of_a_file():
    clock = Clock()
    items = paced(frames(0, 0.1, 0.2), clock, lambda: clock.now, restamp=lambda: True)
    primed = PrimedSource(Source("Video", items))
    clock.wait(3)
    opened, played = time.perf_counter(), list(primed.items())
    assert [each.seconds for each in played] == pytest.approx([0, 0.1, 0.2])
    assert opened <= played[0].arrived <= time.perf_counter()
