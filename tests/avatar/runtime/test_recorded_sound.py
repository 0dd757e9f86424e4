"""The microphone's or a source's sound in recordings, and only when it is asked for."""

import shutil
import threading

import av
import numpy as np
import pytest

from avatar.files import OutputFile
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.base import OutputFrame
from avatar.runtime.sinks.recording import RecordingSink
from avatar.scene.editing import changed
from avatar.scene.schema import Scene
from avatar.sources.sound import Sound
from avatar.video.audio import TRACK_RATE, SoundResampler
from avatar.video.encoder import VideoEncoder
from avatar.video.muxer import Muxer
from avatar.video.recorder import FORMATS
from avatar.video.settings import EncoderSettings
from benchmarks.sync import Conditions, measure
from programs import ffmpeg, mien
from readings import a_reading
from sessions import a_context

BLACK = np.zeros((16, 16, 4), np.uint8)


@pytest.fixture(autouse=True)
def own_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


def chirps(start, end, rate=TRACK_RATE, level=0.4):
    """No two moments are alike, nor are the two channels."""
    times = np.arange(round(start * rate), round(end * rate))[:, None] / rate
    samples = level * np.sin(2 * np.pi * times * ((300, 700) + 50 * times))
    return Sound(samples.astype(np.float32), rate, round(start * rate) / rate)


def sound_of(path):
    with av.open(path) as file:
        return np.hstack([each.to_ndarray() for each in file.decode(audio=0)]).T


def frame_times(path):
    with av.open(path) as file:
        return [each.time for each in file.decode(video=0)]


def error_of(sound, start=0.0):
    """The RMS difference from the chirps, in each 10 ms."""
    whole = len(sound) // 480 * 480
    difference = sound[:whole] - chirps(start, start + whole / TRACK_RATE).samples
    return difference.reshape(-1, 960).std(axis=1)


class Recording:
    """A sink that is fed as by a video with no window, whose sound is `lead` seconds ahead."""

    def __init__(
        self, record="a.mp4", *, lead=0.15, rate=TRACK_RATE, urgent=False, switch=False, **outputs
    ):
        outputs = {"record": record, "size": (16, 16), "record_sound": True} | outputs
        made = a_context(changed(Scene(), outputs=outputs), urgent=urgent)
        self.context, self.lead, self.rate = made._replace(sound_switch=switch), lead, rate
        file = RecordingSink.claim(self.context.session, self.context.store.scene, ())
        self.sink, self.paths = RecordingSink(self.context, file), []
        self.frame = self.heard = 0

    def play(self, frames, length=60.0, level=0.4, pace=1.0):
        for _ in range(frames):
            seconds, self.frame = self.frame / 30, self.frame + 1
            start, self.heard = self.heard, min(length, max(0, seconds + self.lead))
            sound = (chirps(start, self.heard, self.rate, level),) * (self.heard > start)
            result = FrameResult(a_reading(time=seconds), sound=sound, has_sound=True)
            self.sink.write_sound(result, seconds * pace)
            self.sink.write(OutputFrame(BLACK, seconds * pace, self.frame))
            self.paths += [self.sink.path] * (self.sink.path not in self.paths)
        return self

    def switch(self, on):
        self.context.store.change(outputs={"record_sound": on})
        self.context.store.update()
        return self

    def sounds(self):
        self.sink.close()
        self.context.session.close()
        return [sound_of(path) for path in self.paths]


@pytest.mark.parametrize(
    ("suffix", "rate"), [*zip(FORMATS, (44_100, 8000, 96_000, 48_000), strict=True)]
)
def test_stereo_of_any_rate_is_kept_from_its_first_sample_to_its_last(suffix, rate):
    (sound,) = Recording(f"a{suffix}", rate=rate).play(28, length=1.0).sounds()
    assert 0 <= len(sound) - TRACK_RATE < 200
    assert error_of(sound).max() < 0.06


@pytest.mark.parametrize("lead", [0.15, -0.3])
def test_rotation_neither_loses_nor_doubles_sound_even_if_it_comes_late(lead):
    recording = Recording("%H%M%S.mp4", lead=lead, split=0.0105)
    sounds = recording.play(55).sounds()
    assert [len(each) for each in sounds[:2]] == [19 * 1600] * 2
    assert error_of(np.vstack(sounds))[:150].max() < 0.06


def test_speech_is_mixed_in_without_clipping_and_goes_on_over_a_cut():
    recording = Recording("%H%M%S.mp4", split=0.0105).play(3, level=0.8)
    assert recording.sink.write_audio(np.full(TRACK_RATE, 26_000, np.int16), 0.1)
    first, second = recording.play(30, level=0.8).sounds()
    assert max(first.max(), second.max()) < 1
    assert first[:4000].mean() < 0.05 < 0.3 < second[:20_000].mean() < second.std() * 2


def test_unasked_there_is_no_track_and_one_line_says_how_to_get_one(caplog):
    recording = Recording(record_sound=False).play(5)
    recording.sink.close()
    with av.open("a.mp4") as file:
        assert not file.streams.audio
    assert [
        each for each in caplog.messages if "--record-sound keeps it" in each
    ] == caplog.messages[:1]
    assert caplog.text.count("--record-sound") == 1


def test_asking_for_sound_where_there_is_none_is_told(caplog):
    sink = Recording().sink
    sink.write_sound(FrameResult(a_reading()), 0)
    sink.close()
    assert "nothing to hear" in caplog.text


def test_the_switch_lets_in_nothing_from_before_it_was_on_or_after_it_is_off():
    recording = Recording(lead=0.1, record_sound=False, switch=True).play(9)
    # As after a stall, the next result brings old sound.
    recording.heard = 0
    (sound,) = recording.switch(True).play(10).switch(False).play(9).sounds()
    loud = np.flatnonzero(abs(sound[:, 0]) > 0.05) / TRACK_RATE
    assert loud[[0, -1]] == pytest.approx([0.3, 0.6], abs=0.004)


def test_a_recording_with_no_track_goes_on_in_a_file_that_has_one(caplog):
    recording = Recording(record_sound=False).play(3).switch(True).play(9)
    del recording.paths[0]
    (sound,) = recording.sounds()
    assert len(frame_times("a.mp4")) == 3
    assert error_of(sound, 0.1)[15:25].max() < 0.06
    assert "a.mp4 has no track" in caplog.text


def test_a_computer_too_slow_for_its_video_keeps_the_sound_whole_and_in_step():
    (sound,) = Recording().play(30, length=1.0, pace=1.5).sounds()
    assert error_of(sound[:TRACK_RATE]).max() < 0.06
    assert frame_times("a.mp4") == pytest.approx(np.arange(30) / 30, abs=0.016)


def test_the_picture_goes_on_when_a_source_with_no_sound_takes_over():
    recording = Recording().play(3)
    for seconds in np.arange(3, 9) / 30:
        recording.sink.write_sound(FrameResult(a_reading(time=seconds)), seconds)
        recording.sink.write(OutputFrame(BLACK, seconds, 0))
    recording.sounds()
    assert len(frame_times("a.mp4")) == 9


@pytest.mark.parametrize("suffix", [".mp4", ".webm"])
def test_a_kill_while_sound_is_waited_for_leaves_the_picture(suffix):
    recording = Recording(f"a{suffix}").play(90, length=0.7)
    killed = shutil.copy(recording.sink.path, f"killed{suffix}")
    recording.sounds()
    assert len(frame_times(killed)) >= 50
    assert error_of(sound_of(killed))[:60].max() < 0.06


def test_frames_that_the_encoder_drops_take_no_sound_with_them(monkeypatch):
    going, write = threading.Event(), Muxer.write
    monkeypatch.setattr(Muxer, "write", lambda *arguments: going.wait() and write(*arguments))
    recording = Recording(urgent=True).play(30, length=1.0)
    going.set()
    (sound,) = recording.sounds()
    assert len(frame_times("a.mp4")) < 10
    assert error_of(sound[:TRACK_RATE]).max() < 0.06


def test_sound_stays_in_step_through_drift_stalls_an_unplugging_and_rotation():
    conditions = Conditions(14, 8, microphone_drift=2500e-6, stall_every=4.3, unplug_every=3.9)
    report = measure(".mkv", conditions)
    assert len(report.errors) == report.beeps > 3
    assert max(map(abs, report.errors)) < 0.03
    assert abs(report.lost) < 0.03
    assert report.crackle < -50


def test_an_overlap_is_left_out_and_a_change_of_rate_is_seamless():
    resampler, mixed = SoundResampler(), np.zeros((TRACK_RATE, 2))
    sounds = chirps(0.1, 0.3, 16_000), chirps(0.2, 0.5, 16_000), chirps(0.5, 0.7, 44_100)
    clips = [clip for sound in sounds for clip in resampler.process(sound)] + resampler.flush()
    for samples, position in clips:
        mixed[position:][: len(samples)] += samples
    assert np.median(error_of(mixed)[10:70]) < 0.001
    assert abs(np.diff(mixed, axis=0)).max() < 0.1


@pytest.mark.parametrize("asked", [True, False])
def test_the_face_aware_encoder_keeps_a_streams_sound_if_asked(tmp_path, caplog, asked):
    with (
        OutputFile(tmp_path / "a.mp4") as file,
        VideoEncoder(file, EncoderSettings(), record_sound=asked) as encoder,
    ):
        for frame in range(15):
            encoder.hear([chirps(frame / 30, (frame + 1) / 30)], frame / 30, has_sound=True)
            encoder.write(BLACK[..., :3].copy(), frame / 30)
    with av.open("a.mp4") as video:
        assert bool(video.streams.audio) == asked != ("--record-sound keeps it" in caplog.text)
    assert not asked or error_of(sound_of("a.mp4")).max() < 0.06


def test_a_filmed_talk_keeps_sound_that_outlasts_its_picture(tmp_path):
    chirps(0, 0.8, 44_100).samples.tofile("talk.raw")
    sound = "-f", "f32le", "-ar", 44_100, "-ac", 2, "-i", "talk.raw", "-c:a", "pcm_f32le"
    ffmpeg("-f", "lavfi", "-i", "color=s=64x64:r=25:d=0.4", *sound, "talk.mkv")
    options = "--headless", "--size", "64x64", "--record", "a.mp4", "--record-sound"
    assert "--record-sound" not in mien(tmp_path, "mirror", "talk.mkv", *options).stderr
    errors = error_of(sound_of("a.mp4"))
    assert len(errors) in (80, 81, 82)
    assert errors[:80].max() < 0.06
    assert frame_times("a.mp4")[-1] > 0.75
