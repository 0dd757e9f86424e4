import subprocess
import sys
import threading
import time
from contextlib import closing

import cv2
import msgspec
import numpy as np
import pytest

from avatar.behaviour.script import CompanionRule, SpeechLine
from avatar.behaviour.speech.lipsync import VISEME_RATE
from avatar.behaviour.speech.synthesis import fetch_voice, heard_track
from avatar.behaviour.speech.utterance import SAMPLE_RATE
from avatar.behaviour.speech.voice import PiperVoice, SynthesisRequest, has_piper
from avatar.errors import MienError
from avatar.mirror.speech import AudioDevice, SpeechOutput
from avatar.rig import Pose
from avatar.scene.schema import Scene, Speech
from avatar.takes.jsonl import encode_line
from perception.names import Emotion
from programs import decoded, environment, mien, wait_for
from readings import a_face, a_reading

WORDS = "Hello. I am only a mirror, and I am always here."
BRIGHT, LOW = SpeechLine(WORDS, Emotion.SURPRISE), SpeechLine(WORDS, Emotion.SADNESS)


def a_take(folder, frames):
    readings = (a_reading(a_face(), time=n / 10) for n in range(frames))
    (folder / "a.jsonl").write_bytes(b"".join(map(encode_line, readings)))
    return "a.jsonl"


def test_a_portrait_stands_before_the_picture_beside_its_scene(tmp_path):
    (tmp_path / "set").mkdir()
    cv2.imwrite(str(tmp_path / "set/wall.png"), np.full((9, 9, 3), (200, 90, 10), np.uint8))
    (tmp_path / "set/a.toml").write_text('background = "wall.png"\nframing.offset = [0.4, 0]')
    call = "portrait", "--scene", "set/a.toml", "--size", "128x64", "-o"
    mien(tmp_path, *call, "a.png")
    wall = (cv2.imread(str(tmp_path / "a.png")) == (200, 90, 10)).all(axis=2)
    assert wall[:, :70].all()
    assert not wall[32, 115]
    assert "also an input" in mien(tmp_path, *call, "set/wall.png", "--force", status=1).stderr


def test_a_transparent_portrait_of_a_users_avatar(tmp_path, data):
    avatar = next((data / "avatars" / "vrm0-cool-banana").glob("*.vrm"))
    call = "portrait", "--avatar", avatar, "--background", "transparent", "--size", "128x64"
    assert "VRM presets" in mien(tmp_path, *call, "-o", "a.png").stderr
    alpha = cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED)[..., 3]
    assert (alpha[0, 0], alpha[32, 64]) == (0, 255)
    assert "use .png or .webp" in mien(tmp_path, *call, "-o", "a.jpg", status=2).stderr


def test_a_scene_alone_makes_a_transparent_recording(tmp_path):
    text = 'background = "transparent"\noverlays = []\n[outputs]\nsize = [128, 64]\n'
    (tmp_path / "a.toml").write_text(text + 'record = "a.mov"\nheadless = true')
    mien(tmp_path, "mirror", a_take(tmp_path, 3), "--scene", "a.toml")
    frames = decoded(tmp_path / "a.mov", "-f", "rawvideo", "-pix_fmt", "rgba").reshape(
        3, 64, 128, 4
    )
    assert (frames[2, 0, 0, 3], frames[2, 32, 64, 3]) == (0, 255)


@pytest.fixture(scope="module")
def model():
    if not has_piper():
        pytest.skip("the speech extra is not installed")
    try:
        return str(fetch_voice(Speech().voice))
    except OSError as error:
        pytest.skip(f"the voice cannot be downloaded: {error}")


@pytest.fixture(scope="module")
def voice(model, tmp_path_factory):
    """With two lines made, in a cache that the module's tests share."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        with closing(PiperVoice(model)) as made:
            made.prepare([BRIGHT, LOW], in_background=False)
            assert made.utterance(BRIGHT) is None, "preparing must not wait"
            made.wait(threading.Event())
            yield made


def pitch(sound):
    """The median over the loud stretches, in hertz, by autocorrelation."""
    stretches = sound[: len(sound) // 2048 * 2048].reshape(-1, 2048).astype(float)
    loud = stretches[stretches.std(axis=1) > 2000]
    likeness = np.fft.irfft(np.abs(np.fft.rfft(loud, 4096)) ** 2)
    return SAMPLE_RATE / np.median(110 + likeness[:, 110:480].argmax(axis=1))


def test_sadness_is_slower_and_lower_than_surprise(voice):
    bright, low = (voice.utterance(line).sound for line in (BRIGHT, LOW))
    assert len(low) > 1.08 * len(bright)
    assert pitch(bright) > 1.08 * pitch(low)


def test_the_lips_keep_time_with_the_sound(voice):
    lips, sound = voice.utterance(LOW)
    assert len(lips) / VISEME_RATE == pytest.approx(len(sound) / SAMPLE_RATE, abs=0.02)
    loudness = np.resize(sound, (len(lips), SAMPLE_RATE // VISEME_RATE)).std(axis=1)
    lags = range(-30, 31)
    match = [np.corrcoef(np.roll(lips[:, :5].sum(axis=1), lag), loudness)[0, 1] for lag in lags]
    assert max(match) > 0.5
    assert abs(lags[np.argmax(match)]) <= 5


def test_a_voice_that_reports_no_durations_is_listened_to_in_step(voice):
    lips, sound = voice.utterance(LOW)
    heard = heard_track(sound / 2**15)
    assert len(heard) == pytest.approx(len(lips), abs=2)
    vowels = (each[: len(lips) - 2, :5].sum(axis=1) for each in (lips, heard))
    assert np.corrcoef(*vowels)[0, 1] > 0.25


@pytest.mark.parametrize(("driver", "caption"), [("dummy", ""), ("absent", WORDS)])
def test_a_line_is_captioned_only_if_there_is_no_device(voice, model, monkeypatch, driver, caption):
    monkeypatch.setenv("SDL_AUDIODRIVER", driver)
    scene = Scene(
        speech=Speech(model), rules=(CompanionRule("joy", say=WORDS, tone=Emotion.SADNESS),)
    )
    with closing(SpeechOutput(model, lambda *_: True, aloud=True)) as speaking:
        speaking.prepare(scene)
        started = time.perf_counter()
        poses = [speaking.player.update(Pose(), None if n else LOW, n / 10) for n in range(9)]
        assert speaking.caption(scene.speech) == caption
        # Only a loudspeaker's line can come back through a microphone.
        assert (speaking.heard_until > started + 2) == (driver == "dummy")
    assert max(sum(pose.visemes.values()) for pose in poses) > 0.4


def test_the_device_is_given_the_samples(tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_AUDIODRIVER", "disk")
    monkeypatch.setenv("SDL_DISKAUDIOFILE", str(tmp_path / "heard.raw"))
    ramp = np.arange(1, 5000, dtype=np.int16)
    with closing(AudioDevice()) as loudspeaker:
        loudspeaker.play(ramp)
        wait_for(lambda: ramp.tobytes() in (tmp_path / "heard.raw").read_bytes())


def test_a_recording_has_the_greeting_when_it_is_said(voice, model, tmp_path):
    rule = f'[[rules]]\nwhen = "enter"\ntone = "sadness"\nsay = "{WORDS}"'
    (tmp_path / "a.toml").write_text(
        f'behaviour = "companion"\nspeech.captions = "always"\nframing.offset = [1, 0]\n{rule}'
    )
    call = "mirror", a_take(tmp_path, 20), "--scene", "a.toml", "--voice", model, "--headless"
    done = mien(tmp_path, *call, "--size", "320x180", "--background", "white", "--record", "a.mp4")
    assert "preparing" not in done.stderr
    heard = decoded(tmp_path / "a.mp4", "-f", "s16le").view(np.int16).astype(float)
    said = voice.utterance(LOW).sound[:SAMPLE_RATE].astype(float)
    match = np.fft.irfft(np.fft.rfft(heard, 2**18) * np.fft.rfft(said, 2**18).conj())
    assert match.max() > 0.8 * said @ said
    assert match.argmax() / SAMPLE_RATE == pytest.approx(0.4, abs=0.04)
    frames = decoded(tmp_path / "a.mp4", "-f", "rawvideo", "-pix_fmt", "gray").reshape(-1, 180, 320)
    dark = (frames[:, 150:160, 85:105] < 100).mean(axis=(1, 2))
    assert dark[2] == 0
    assert dark[10] > 0.3


def test_telemetry_is_off_before_onnx_runtime_is_imported(model, tmp_path):
    program = """if True:
        import os, sys
        def hook(event, arguments):
            if event == "import" and arguments[0] == "onnxruntime":
                os._exit(7 if os.environ["ORT_DISABLE_TELEMETRY"] == "1" else 8)
        sys.addaudithook(hook)
        from avatar.behaviour.speech.synthesis import main
        main()
    """
    order = msgspec.json.encode(SynthesisRequest(model, is_file=True, jobs=[], in_background=False))
    env = environment(tmp_path, ORT_DISABLE_TELEMETRY="0")
    assert subprocess.run([sys.executable, "-c", program], input=order, env=env).returncode == 7


def test_a_damaged_voice_costs_one_line_and_the_sound(model, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (tmp_path / "a.onnx").write_text("not a model")
    with pytest.raises(MienError, match=r"a\.onnx\.json: no such file"):
        PiperVoice(str(tmp_path))
    (tmp_path / "a.onnx.json").write_text("{")
    with closing(PiperVoice(str(tmp_path))) as damaged:
        damaged.prepare([LOW], in_background=False)
        damaged.wait(threading.Event())
        assert damaged.utterance(LOW) is None
    (told,) = (each.getMessage() for each in caplog.records if each.levelname == "WARNING")
    assert "a.onnx: the voice failed" in told
    assert "\n" not in told
