"""The microphone's timing, with clocks that drift and sound that arrives late."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from avatar.sources.capture_buffer import BACKLOG, CaptureBuffer, SoundTimer
from avatar.sources.frame import Frame, paced
from avatar.sources.sound import Sound

RATE, PERIOD, SIZE = 800, 0.01, 8


def captured(seconds, *, drift=0.0, lost=(0, 0), picture=lambda now: now):
    """Each sample's value is its true time on the picture's clock. One period in ten is held up."""
    buffer, timer, rng = CaptureBuffer(RATE, PERIOD), SoundTimer(), np.random.default_rng(0)
    count, arrived, sounds = round(seconds / PERIOD), 0.0, []
    times = np.arange(count * SIZE + 1) / RATE * (1 + drift)
    delays = rng.exponential(0.001, count) + 0.06 * rng.random(count) * (rng.random(count) < 0.1)
    values, ends = picture(times).astype(np.float32), times[SIZE::SIZE].tolist()
    for index, (end, delay) in enumerate(zip(ends, delays.tolist(), strict=True)):
        arrived = max(arrived, end + delay)
        if not lost[0] <= end < lost[1]:
            buffer.add(values[index * SIZE : (index + 1) * SIZE].tobytes(), 1000 + arrived)
        if index % 7 == 0:
            sounds += timer.retime(buffer.take(), picture(arrived), 1000 + arrived)
    return sounds


def worst_error(sounds, since):
    return max(abs(each.seconds - each.samples[0, 0]) for each in sounds if each.seconds > since)


@pytest.mark.parametrize("drift", [-1e-3, 1e-3])
def test_a_drifting_crystal_stays_on_the_pictures_clock_and_loses_no_sample(drift):
    sounds = captured(60, drift=drift, picture=lambda now: now * (1 - drift / 2))
    assert worst_error(sounds, since=2) < 0.002
    assert max(abs(b.seconds - a.end) for a, b in pairwise(sounds[5:])) < 0.0005
    steps = np.diff(np.concatenate([each.samples[:, 0] for each in sounds[5:]]))
    assert steps == pytest.approx(1 / RATE, rel=0.1)


def test_sound_that_the_system_loses_leaves_a_gap_of_its_length():
    sounds = captured(10, lost=(4, 4.2))
    assert sum(b.seconds - a.end for a, b in pairwise(sounds[5:])) == pytest.approx(0.2, abs=0.012)
    assert worst_error(sounds, since=5) < 0.002


def test_a_stalled_capture_thread_loses_nothing_though_it_is_read_while_it_catches_up():
    buffer, timer, sounds = CaptureBuffer(RATE, PERIOD), SoundTimer(), []
    for index in range(1, 301):
        arrived = 1.495 if 100 < index < 150 else index * PERIOD
        buffer.add(np.ones(SIZE, np.float32).tobytes(), arrived + 0.01 * (100 < index < 150))
        sounds += timer.retime(buffer.take(), arrived, arrived)
    assert max(abs(b.seconds - a.end) for a, b in pairwise(sounds[5:])) < 0.0005
    assert [len(each.samples) for each in sounds[-290:]] == [SIZE] * 290


def test_a_microphone_loses_nothing_beside_a_video_that_falls_behind():
    clock = SimpleNamespace(now=0.0)
    clock.wait = lambda seconds: setattr(clock, "now", clock.now + seconds)
    video = (Frame(None, number / 25) for number in range(150))
    timer, sounds, last = SoundTimer(), [], 0.0
    for number, frame in enumerate(paced(video, clock, lambda: clock.now, restamp=lambda: True)):
        count = round((clock.now - last) * RATE)
        sound = Sound(np.ones((count, 1), np.float32), RATE, last)
        sounds += timer.retime(sound, frame.seconds, last := clock.now)
        clock.wait(0.24 if number == 25 else 0.04 if 25 < number < 50 else 0.6 * (number == 99))
    assert max(abs(b.seconds - a.end) for a, b in pairwise(sounds)) < 0.0005
    assert sum(len(each.samples) for each in sounds) == round(last * RATE)


def test_sound_never_goes_back_when_the_pictures_clock_stands_still():
    sounds = captured(12, picture=lambda now: now - np.clip(now - 3, 0, 2))
    assert min(b.seconds - a.end for a, b in pairwise(sounds)) > -0.001
    assert worst_error(sounds, since=8) < 0.002


def test_only_the_newest_sound_waits_for_a_reader_who_is_away():
    buffer = CaptureBuffer(RATE, PERIOD)
    for index in range(1, 3001):
        buffer.add(np.full(SIZE, index, np.float32).tobytes(), index * PERIOD)
    sound = buffer.take()
    assert (sound.seconds, sound.end) == pytest.approx((30 - BACKLOG, 30))
    assert sound.samples[-1, 0] == 3000
    assert buffer.take() is None


@pytest.mark.parametrize(("peak", "level"), [(0, 0), (1e-4, 0), (-0.1, 2 / 3), (1.5, 1)])
def test_the_meter_is_in_decibels_and_needs_no_reader(peak, level):
    buffer = CaptureBuffer(RATE, PERIOD)
    buffer.add(np.full(SIZE, peak, np.float32).tobytes(), 0)
    assert buffer.level() == pytest.approx(level)
    assert buffer.heard == bool(peak)
