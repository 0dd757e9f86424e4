import shutil
import subprocess
import wave

import numpy as np
import pytest
from scipy.signal import resample_poly

from perception import VISEMES, Listener
from perception.names import VOWELS
from perception.spectrum import FRAME_RATE, MelSpectrogram

RATE = 22_050


@pytest.fixture(scope="module")
def say(tmp_path_factory):
    """No Spanish is fitted on, though other voices of this synthesiser are."""
    path = tmp_path_factory.mktemp("speech") / "said.wav"

    def said(text, voice="es"):
        subprocess.run(["espeak-ng", "-v", voice, "-s", "120", "-w", path, text], check=True)
        with wave.open(str(path)) as file:
            samples = np.frombuffer(file.readframes(file.getnframes()), np.int16)
        return np.pad(samples / np.float32(2**15), RATE // 5)

    if not shutil.which("espeak-ng"):
        pytest.skip("espeak-ng is not installed")
    return said


def track(samples, rate=RATE, lines=30):
    listener = Listener()
    pieces = np.split(samples, np.arange(1, len(samples) * lines // rate + 1) * rate // lines)
    return np.array([list(listener.process(each, rate).visemes.values()) for each in pieces])


@pytest.mark.parametrize("voice", ["es", "es+f3"])
def test_each_vowel_has_its_viseme(say, voice):
    heard = [track(say(f"t{a}t{a} k{a}s{a}", voice)).sum(axis=0)[: len(VOWELS)] for a in "aiueo"]
    assert [VOWELS[each.argmax()] for each in heard] == list(VOWELS)


def test_the_lips_shut_once_for_each_p_and_m_and_hiss_for_s(say):
    shut = track(say("amapama"))[:, VISEMES.index("pp")] >= 0.5
    assert np.count_nonzero(np.diff(shut.astype(int)) == 1) >= 3
    hissed = track(say("asasa"))
    assert hissed[:, VISEMES.index("ss")].max() > 0.5
    assert hissed[:, VISEMES.index("pp")].sum() < shut.sum() / 3


def test_the_sample_rate_the_gain_and_the_channels_change_little(say):
    speech = say("mira como pasa el tren")
    usual = track(speech)
    speaking = usual.sum(axis=1) > 0.9
    assert speaking.sum() > 20
    assert usual.min() >= 0 and usual.sum(axis=1).max() < 1.001
    variants = [(resample_poly(speech, rate // 50, RATE // 50), rate) for rate in (16_000, 48_000)]
    variants += [(speech / 30, RATE), (np.column_stack([speech, 0 * speech]), RATE)]
    variants += [((speech * 2**15).astype(np.int16), RATE)]
    for samples, rate in variants:
        same = track(samples, rate)[: len(usual)].argmax(axis=1) == usual.argmax(axis=1)
        assert same[speaking].mean() > 0.8


def test_how_the_sound_is_cut_changes_nothing(say):
    speech, random = say("hola")[: RATE // 2], np.random.default_rng(0)
    speech = np.concatenate([say("una mesa"), speech])
    whole, listener = Listener().process(speech, RATE), Listener()
    for piece in np.split(speech, np.sort(random.integers(len(speech), size=200))):
        last = listener.process(piece, RATE)
    assert whole.activity > 0.9
    assert last.level == pytest.approx(whole.level, abs=1e-4)
    # A longer piece may have had a closure in it, which scales the other weights down.
    vowels = np.array([[each.visemes[name] for name in VOWELS] for each in (last, whole)])
    assert vowels[0] / vowels[0].sum() == pytest.approx(vowels[1] / vowels[1].sum(), abs=0.02)


def test_a_vowel_shows_within_60_ms(say):
    speech = say("a")
    start = np.argmax(np.abs(speech) > 0.02)
    assert Listener().process(speech[: start + round(0.06 * RATE)], RATE).activity > 0.5


def test_silence_noise_clicks_and_chords_leave_the_mouth_shut():
    random, times = np.random.default_rng(0), np.arange(4 * RATE) / RATE
    hiss = random.normal(0, 0.05, len(times))
    clicks = 8 * hiss * np.exp(-(times % 0.13) * 300)
    notes = [pitch * n for pitch in (196, 247, 294) for n in (1, 2, 3)]
    chords = sum(np.sin(2 * np.pi * each * times) * 10 / each for each in notes)
    for sound in (0 * times, hiss, clicks, chords * np.exp(-(times % 0.5) * 4), 0 * times + 0.3):
        assert track(sound).sum(axis=1).mean() < 0.01


def test_the_level_is_linear_in_decibels():
    tone = np.sqrt(2) * np.sin(2 * np.pi * 440 * np.arange(4800) / 48_000)
    levels = [Listener().process(tone * gain, 48_000).level for gain in (0, 1e-4, 1e-2, 0.1)]
    assert levels == pytest.approx([0, 0, 1 / 3, 2 / 3], abs=0.01)


def test_a_sample_that_is_no_number_does_no_lasting_harm(say):
    speech = say("tata")
    spoiled = np.concatenate([[np.nan, np.inf], speech[2:]])
    assert np.abs(track(spoiled) - track(speech)).mean() < 0.01


@pytest.mark.parametrize(
    ("samples", "rate", "named"),
    [
        (np.zeros((2, 4800)), 48_000, "column"),
        (np.zeros(9, np.uint8), 8000, "uint8"),
        ([0.0], 48, "rate"),
    ],
)
def test_bad_input_is_named(samples, rate, named):
    with pytest.raises(ValueError, match=named):
        Listener().process(samples, rate)


@pytest.mark.parametrize("rate", [8000, 11_025, 44_100, 192_000])
def test_frames_keep_time_at_any_rate(rate):
    spectrogram, random = MelSpectrogram(rate), np.random.default_rng(rate)
    sound = random.normal(size=2 * rate).astype(np.float32)
    pieces = np.split(sound, np.sort(random.integers(len(sound), size=300)))
    bands = np.concatenate([spectrogram(each)[0] for each in pieces])
    assert len(bands) == 2 * FRAME_RATE
    assert np.allclose(bands, MelSpectrogram(rate)(sound)[0], atol=1e-3)
