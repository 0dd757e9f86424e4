"""From timed sound to a reading's voice."""

from contextlib import closing
from itertools import islice

import numpy as np
import pytest
from scipy.io import wavfile

from avatar.analysis.readers import video_results
from avatar.cli.main import parse_arguments
from avatar.mirror.plan import NONE, Plan
from avatar.mirror.source import SourceSwitcher
from avatar.runtime.hearing import Hearing
from avatar.runtime.pipeline import Pipeline
from avatar.runtime.reader import FrameReader
from avatar.scene.schema import Scene, Tracking
from avatar.sources.frame import NO_IMAGE, Frame
from avatar.sources.sound import Sound
from faces import demo
from perception.listener import DELAY, Listener
from perception.names import EventKind
from programs import wait_for
from readings import a_reading
from sessions import a_context

RATE = 16_000
NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, (RATE, 1)).astype(np.float32)


def noise(start, end):
    return Sound(NOISE[: round((end - start) * RATE)], RATE, start)


class Humming:
    def read(self, seconds):
        return [noise(seconds - 0.1, seconds)]


@pytest.fixture
def heard(monkeypatch):
    """The samples that the listener is given, call by call."""
    calls, process = [], Listener.process

    def spy(self, samples, rate):
        calls.append(samples.ravel())
        return process(self, samples, rate)

    monkeypatch.setattr(Listener, "process", spy)
    return calls


def test_a_file_is_heard_to_the_listeners_delay_past_each_reading_and_gaps_are_silence(heard):
    hearing = Hearing()
    hearing.of_file([noise(0, 0.2), noise(0.5, 0.6)], 0.1)
    assert len(np.concatenate(heard)) == round((0.1 + DELAY) * RATE)
    assert hearing.of_file([], 1.0).level == 0
    expected = np.zeros(round((1 + DELAY) * RATE))
    expected[:3200], expected[8000:9600] = NOISE[:3200, 0], NOISE[:1600, 0]
    assert np.concatenate(heard) == pytest.approx(expected)


def test_a_streams_sound_that_comes_in_bursts_is_heard_evenly(heard):
    hearing = Hearing()
    for frame in range(1, 51):
        seconds = frame / 25
        heard.clear()
        hearing.of_stream([] if frame % 5 else [noise(seconds - 0.2, seconds)], seconds)
        if frame > 5:
            assert len(np.concatenate(heard)) == pytest.approx(RATE / 25, rel=0.5)
            assert np.concatenate(heard).all()


def test_a_microphone_that_stops_leaves_no_voice_behind():
    hearing = Hearing()
    loud = hearing.of_microphone([noise(0, 0.5)], 0.5).level
    assert hearing.of_microphone([], 0.55).level == loud > 0.5
    assert hearing.of_microphone([], 1.5).level == 0


def test_the_microphone_takes_the_place_of_the_sources_sound():
    reader, silence = FrameReader(Tracking()), (Sound(0 * NOISE, RATE, 0.0),)
    assert reader.read(a_reading()).voice is None
    assert reader.read(Frame(NO_IMAGE, 1.0, sound=silence)).voice.level == 0
    reader.microphone = Humming()
    assert reader.read(Frame(NO_IMAGE, 2.0, sound=silence)).voice.level > 0.5
    spoken = reader.read(a_reading())
    assert spoken.voice.level > 0.5
    reader.microphone = None
    assert reader.read(spoken).voice is spoken.voice
    reader.lip_sync = False
    assert reader.read(spoken).voice is None
    assert reader.read(Frame(NO_IMAGE, 3.0, sound=silence)).voice is None
    assert reader.sound[0].seconds == 3


def test_the_voice_stands_in_once_everyone_has_left_a_dead_cameras_picture():
    reader, face = FrameReader(Tracking()), demo("rest")
    reader.microphone = Humming()
    frames = [Frame(face, n / 4) for n in range(4)]
    frames += [Frame(0 * face, n / 2, "unplugged") for n in range(2, 10)]
    readings = [reader.read(each) for each in (*frames, Frame(face, 5.0))]
    kinds = [event.kind for each in readings[:-1] for event in each.events]
    assert kinds.count(EventKind.ENTER) == kinds.count(EventKind.LEAVE) == 1
    assert [readings[n].has_picture for n in (3, -2, -1)] == [True, False, True]
    assert readings[-2].voice.level > 0.5


def test_the_mirror_hears_a_file_as_analyze_does_and_a_slow_display_misses_no_sound(tmp_path):
    wavfile.write(
        path := tmp_path / "a.wav", RATE, NOISE * np.float32(np.arange(RATE) > 8000)[:, None]
    )
    context, voices = a_context(Scene()), []
    plan, reader = Plan(Scene(), str(path), False, False, False, False), FrameReader(Tracking())

    def note(result):
        voices.append(result.reading.voice)
        return result

    with closing(SourceSwitcher(plan, context.session, context.store, None)) as switcher:
        assert switcher.is_sound
        results = Pipeline(switcher.items(reader), reader, note).start(context.session)
        wait_for(lambda: len(voices) == 30)
        taken = [results.take(), *iter(lambda: None if results.finished else results.take(9), None)]
        context.session.close()
    assert sum(len(each.samples) for result in taken for each in result.sound) == RATE
    options = parse_arguments(["analyze", str(path), "-o", "a.jsonl"])
    analysed = [each.voice for each in video_results(path, options)]
    assert [(a.level, a.visemes) for a in analysed] == [(a.level, a.visemes) for a in voices]
    assert analysed[13].level == 0
    assert analysed[16].level > 0.5


def test_with_no_source_there_are_readings_of_no_picture():
    context, plan = a_context(Scene()), Plan(Scene(), NONE, False, False, False, True)
    reader = FrameReader(Tracking())
    with closing(SourceSwitcher(plan, context.session, context.store, None)) as switcher:
        first, second = map(reader.read, islice(switcher.items(reader), 2))
    assert not second.has_picture
    assert second.time > first.time
