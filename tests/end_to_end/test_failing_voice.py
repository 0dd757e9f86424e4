"""However a voice fails, the run goes on with captions and says why in one line."""

import sys
from collections import deque
from contextlib import closing
from functools import partial

import pytest

from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech import voice
from avatar.mirror.speech import SpeechOutput
from avatar.rig import Pose
from avatar.scene.schema import Speech
from perception.names import Emotion
from programs import wait_for
from stand_ins import on_startup

# It has Piper's interface, and eSpeak's limit on the length of its folder's name outside Linux.
PIPER = """
import ctypes, os, sys, time
from pathlib import Path
from types import SimpleNamespace as Record
import numpy

SynthesisConfig = Record

class PiperVoice:
    config = Record(sample_rate=22050, length_scale=1)
    espeak_data_dir = Path(__file__).parent / ("deep" * 40) / "espeak-ng-data"

    @classmethod
    def load(cls, *_, **__):
        return cls()

    def synthesize(self, words, *_, **__):
        if not os.path.isdir(str(self.espeak_data_dir)[:159]):
            sys.exit("Error processing file '/Users/runner/phontab'")
        exec(os.environ["FAILURE"])
        yield Record(
            audio_float_array=numpy.ones(9999),
            phoneme_alignments=[Record(phoneme="m", phoneme_ids=[25])],
            phoneme_id_samples=numpy.array([9999]),
        )
"""
HELLO = SpeechLine("Hello", Emotion.NEUTRAL)


@pytest.fixture
def model(tmp_path, monkeypatch):
    for name, value in on_startup(tmp_path, "").items():
        monkeypatch.setenv(name, value)
    (tmp_path / "hooks/piper.py").write_text(PIPER)
    (tmp_path / "hooks" / ("deep" * 40) / "espeak-ng-data").mkdir(parents=True)
    for name in ("a.onnx", "a.onnx.json"):
        (tmp_path / name).write_text("{}")
    monkeypatch.setattr(voice, "user_cache_path", lambda *_, **__: tmp_path)
    return str(tmp_path / "a.onnx")


def caption_of_a_line(model):
    with closing(SpeechOutput(model, lambda *_: True, aloud=False)) as speaking:
        line = wait_for(partial(speaking.next_line, deque([HELLO.text]), None))
        poses = [speaking.player.update(Pose(), None if n else line, n / 20) for n in range(5)]
        assert any(sum(pose.visemes.values()) for pose in poses)
        return speaking.caption(Speech())


def warnings(caplog):
    return [each.getMessage() for each in caplog.records if each.levelname == "WARNING"]


def test_a_voice_installed_under_a_long_path_speaks(model, monkeypatch, caplog):
    monkeypatch.setenv("FAILURE", "pass")
    assert (caption_of_a_line(model), warnings(caplog)) == ("", [])


@pytest.mark.parametrize(
    ("failure", "told"),
    [
        ("os.write(2, b'Error processing phontab\\n'); os._exit(1)", ": Error processing phontab"),
        ("os._exit(0)", "its process ended"),
        ("os.abort()", "its process ended"),
        ("ctypes.string_at(0)", ""),
        ("time.sleep(1000)", "it hung"),
    ],
)
def test_a_voice_that_dies_or_hangs_leaves_a_caption(model, monkeypatch, caplog, failure, told):
    monkeypatch.setenv("FAILURE", failure)
    if told == "it hung":
        monkeypatch.setattr(voice, "SynthesisRequest", partial(voice.SynthesisRequest, timeout=0.2))
    assert caption_of_a_line(model) == HELLO.text
    (warning,) = warnings(caplog)
    assert "the voice failed" in warning and told in warning and "\n" not in warning


def test_a_voice_that_cannot_start_leaves_a_caption(model, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    assert caption_of_a_line(model) == HELLO.text
    assert "the voice failed" in warnings(caplog)[0]
