"""Recordings that rotate, OSC destinations that change, and a sink that hangs."""

import os
import threading

import numpy as np
import pytest

from avatar.concurrency import BoundedQueue
from avatar.errors import MienError
from avatar.runtime.display import DisplayLoop
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.base import OutputFrame, ReadingSink
from avatar.runtime.sinks.console import ConsoleSink
from avatar.runtime.sinks.osc import OscSink
from avatar.runtime.sinks.recording import RecordingSink
from avatar.runtime.sinks.router import SinkRouter, ThreadedSink
from avatar.scene.editing import changed
from avatar.scene.schema import Scene
from hand_readings import WAVE
from programs import Receiver
from readings import ENTER, a_face, a_reading
from sessions import a_context


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def black(seconds):
    return OutputFrame(np.zeros((64, 64, 4), np.uint8), seconds, 0)


def test_an_mp4_goes_on_rotating_when_the_background_turns_transparent(tmp_path):
    outputs = {"record": "%H%M%S.mp4", "split": 1, "size": (64, 64)}
    recording = RecordingSink(a_context(changed(Scene(), outputs=outputs)))
    recording.start()
    recording.context.store.change(background="transparent")
    recording.context.store.update()
    for seconds in (0, 61):
        recording.write(black(seconds))
    recording.close()
    assert len(list(tmp_path.glob("*.mp4"))) == 2


def test_rotation_spares_the_recording_that_is_playing(tmp_path):
    for name in ("2001.mp4", "2002.mp4"):
        (tmp_path / name).write_bytes(bytes(1000))
        os.utime(tmp_path / name, (1, 1))
    outputs = {"record": "%Y.mp4", "keep": 1, "size": (64, 64)}
    scene = changed(Scene(), camera={"source": "2001.mp4"}, outputs=outputs)
    recording = RecordingSink(a_context(scene))
    recording.start()
    recording.write(black(0))
    recording.close()
    assert [each.name for each in tmp_path.glob("200*")] == ["2001.mp4"]


def test_a_run_of_restarts_does_not_rotate_whole_recordings_away(tmp_path):
    for year in (2001, 2002, 2003):
        (path := tmp_path / f"{year}-0101.mp4").write_bytes(bytes(100_000))
        os.utime(path, (year, year))
    outputs = {"record": "%Y-%M%S.mp4", "split": 60, "keep": 3, "size": (64, 64)}
    for _ in range(6):
        recording = RecordingSink(a_context(changed(Scene(), outputs=outputs)))
        recording.start()
        recording.write(black(0))
        recording.close()
    names = sorted(each.name for each in tmp_path.glob("*.mp4"))
    assert (names[:2], len(names)) == (["2002-0101.mp4", "2003-0101.mp4"], 5)


def test_senders_are_neither_tried_again_nor_restarted_by_other_changes(caplog):
    with Receiver() as receiver:
        context = a_context(changed(Scene(), outputs={"osc": receiver.option}))
        senders = OscSink(context)
        senders.write(FrameResult(a_reading(a_face(), events=[ENTER])))
        broken = {"osc": (receiver.option, f"vrchat@:{receiver.port},parameters=gone.json")}
        for keys in ({"outputs": broken}, {"exaggeration": 2}, {"tracking": {"faces": 3}}):
            context.store.change(**keys)
            context.store.update()
            senders.write(FrameResult(a_reading(a_face())))
        senders.close()
    assert caplog.text.count("gone.json") == 1
    assert [each[0] for each in receiver.values("/mien/frame")] == [1, 2, 3, 4, 5]


def test_an_output_that_hangs_loses_readings_and_is_reported_once(caplog):
    class Stuck(ReadingSink):
        blocking_target = "a.jsonl"

        def write(self, reading):
            going.wait()
            written.append(reading)

    going, written, faults = threading.Event(), [], []
    context = a_context(Scene(), urgent=True)
    context.session.notices.error = faults.append
    sink = ThreadedSink(Stuck(context))
    for _ in range(5000):
        sink.write(FrameResult(a_reading()))
    going.set()
    sink.close()
    assert len(faults) == 1
    assert len(written) < 310
    assert f"{5000 - len(written)} of 5000 readings were dropped" in caplog.text


def test_receivers_rest_before_a_file_is_waited_for_and_an_error_ends_no_resilient_run(caplog):
    class Prompt(ReadingSink):
        def write(self, result):
            raise MienError("unplugged")

        def close(self, *, failed=False):
            closed.append(self.blocking_target)

    class Slow(Prompt):
        blocking_target = "a.jsonl"

    context, closed = a_context(Scene())._replace(resilient=True), []
    router = SinkRouter(context.session)
    router.add(Prompt(context))
    router.add(Slow(context))
    router.close_promptly()
    router.write_reading(Scene(), FrameResult(a_reading()))
    context.session.close()
    assert (closed, context.session.status) == ([None, "a.jsonl"], 1)
    assert caplog.messages == ["unplugged"] * 2


@pytest.mark.parametrize(("drain", "left"), [(True, 0), (False, 2)])
def test_with_no_window_a_stop_leaves_the_queue_unless_it_is_to_be_drained(drain, left):
    session, results, seen = a_context(Scene()).session, BoundedQueue(capacity=3), []
    results.fill(FrameResult(a_reading()) for _ in range(3)).join()
    loop = DisplayLoop(session, update=lambda result: (seen.append(result), session.stop.set()))
    loop.run(results, drain=drain)
    assert len(seen) == 3 - left


def test_the_console_says_whose_hand_it_is_only_in_company(capfd):
    sink = ConsoleSink(a_context(Scene()))
    for faces in ([a_face(3)], [a_face(1), a_face(3)]):
        sink.write(FrameResult(a_reading(*faces, events=[WAVE])))
    lines = [line.split(" s ")[1].strip() for line in capfd.readouterr().out.splitlines()]
    assert lines[1:] == ["left hand: wave", "left hand of face 3: wave"]
