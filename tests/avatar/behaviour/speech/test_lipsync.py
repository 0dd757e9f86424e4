import numpy as np
import pytest

from avatar.behaviour.expressions import still_pose
from avatar.behaviour.script import SpeechLine
from avatar.behaviour.speech.lipsync import SpeechPlayer, viseme_track, viseme_track_from_text
from avatar.behaviour.speech.utterance import Utterance
from perception.names import VISEMES, Emotion

GRIN = still_pose(Emotion.JOY, {})


def speak(lines, seconds, find=lambda line: None, play=None):
    """Each frame's pose and caption at 50 a second, given lines by frame."""
    speaker = SpeechPlayer(find, play)
    frames = range(round(seconds * 50))
    return [(speaker.update(GRIN, lines.get(n), n / 50), speaker.caption) for n in frames]


def test_each_vowel_has_its_shape_and_the_lips_meet_between():
    track = viseme_track([("a", 0.2), ("m", 0.04), ("u", 0.2), ("o", 0.2), (".", 0.2)])
    assert [VISEMES[track[row].argmax()] for row in (10, 34, 54)] == ["aa", "ou", "oh"]
    assert track[22].tolist() == [name == "pp" for name in VISEMES]
    assert not track[75:].any()
    assert track.sum(axis=1).max() <= 1 + 1e-6


@pytest.mark.parametrize("words", ["Hello there", "Ça va", "こんにちは", "1234"])
def test_any_writing_moves_the_lips(words):
    assert np.ptp(viseme_track_from_text(words, 1)[:, :5].sum(axis=1)) > 0.5


def test_with_no_voice_the_lips_move_and_then_give_the_mouth_back():
    frames = speak({5: SpeechLine("Mama, move over", Emotion.JOY)}, 3)
    assert frames[4] == frames[-1] == (GRIN, "")
    talking = [pose for pose, words in frames[14:55] if words == "Mama, move over"]
    assert len(talking) == 41
    assert np.ptp([pose.visemes.get("aa", 0) for pose in talking]) > 0.5
    assert all(pose.lip_sync > 0.9 and pose.shapes["mouthSmileLeft"] == 1 for pose in talking)
    assert np.abs(np.diff([pose.lip_sync for pose, _ in frames])).max() < 0.4


def test_a_sad_line_takes_longer_than_a_frightened_one():
    sad, afraid = (
        sum(
            bool(pose.visemes) for pose, _ in speak({0: SpeechLine("Is anybody there", emotion)}, 3)
        )
        for emotion in (Emotion.SADNESS, Emotion.FEAR)
    )
    assert sad > 1.3 * afraid


@pytest.mark.parametrize(("rows", "starts", "said"), [(100, [0, 1.26], "ac"), (450, [0], "a")])
def test_a_line_is_finished_and_only_a_fresh_one_follows(rows, starts, said):
    ready, played = Utterance(np.zeros((rows, 14), "f"), np.ones(9, np.int16)), []
    lines = {10 * n: SpeechLine(words, Emotion.JOY) for n, words in enumerate("abc")}
    frames = speak(lines, 6, lambda _: ready, lambda _, seconds: played.append(seconds))
    assert played == pytest.approx(starts)
    assert "".join(dict.fromkeys(words for _, words in frames)) == said


def test_consonants_have_their_visemes_in_phonemes_and_in_spelling():
    track = viseme_track([(symbol, 0.1) for symbol in "fθdkʃsnɹ"])
    assert [VISEMES[row.argmax()] for row in track[5::10]] == list(VISEMES[6:])
    spelt = {VISEMES[row.argmax()] for row in viseme_track_from_text("The fish", 1) if row.any()}
    assert spelt == {"th", "ee", "ff", "ih", "ch"}


@pytest.mark.parametrize("rate", [8, 15, 30, 144])
def test_every_closure_is_drawn_at_any_frame_rate(rate):
    ready = Utterance(viseme_track([("a", 0.33), ("b", 0.02)] * 5 + [("a", 0.3)]))
    player, line = SpeechPlayer(lambda _: ready, None), SpeechLine("abababababa", Emotion.JOY)
    poses = [player.update(GRIN, None if n else line, n / rate) for n in range(2 * rate)]
    shut = [pose.visemes.get("pp", 0) > 0.8 for pose in poses]
    assert np.count_nonzero(np.diff(np.int8(shut)) > 0) == 5
