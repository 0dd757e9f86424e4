from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from faces import demo
from perception import VISEMES, Emotion, Event, EventKind, Perceiver, Valence, Voice
from perception.apertures import by_shape, lip_gap
from perception.fusion import VoiceFusion
from perception.visemes import SPEECH_SHAPES, VISEME_SHAPES
from readings import a_face, a_reading
from workshop.faces.covers import COVERS

SENTENCE = "aa3 pp2 ih3 ss2 oh3 nn3 ee3 ff2 aa4 dd2 ou4 pp2 aa6 kk1 ih2 ss3 oh3 pp2 ee4"
OTHER_SENTENCE = "ss4 ee6 dd1 aa2 nn3 ih5 kk2 oh2 pp3 aa7 ss2 ou2 dd3 aa3 ff3 ih3"


def sounds(sentence, frames=90):
    """A viseme for each thirtieth of a second."""
    return ([each[:2] for each in sentence.split() for _ in range(int(each[2]))] * 3)[:frames]


def heard(viseme, weight=1.0):
    return Voice(0.6, {name: weight * (name == viseme) for name in VISEMES})


def filmed(visemes):
    """Mouths as a slow camera sees them: small, and too blurred for the lips ever to meet."""
    jaws = [0.05 + 0.4 * VISEME_SHAPES[each].get("jawOpen", 0) if each else 0 for each in visemes]
    return [{"jawOpen": jaw} for jaw in np.convolve(jaws, (0.25, 0.5, 0.25), "same").tolist()]


def face(mouth, id=1, emotion=Emotion.NEUTRAL, **shapes):
    return a_face(id, emotion, jawForward=0, **mouth, **by_shape(**shapes))


def fused(frames, visemes, covers=None, step=1):
    """`frames` has each frame's faces. A change in the first one's emotion is an event."""
    fusion, readings, emotion = VoiceFusion(), [], Emotion.NEUTRAL
    for index in range(0, len(frames), step):
        first = frames[index][0]
        events = [Event.of(EventKind.EMOTION, first.id, first.emotion)] * (first.emotion != emotion)
        reading, emotion = a_reading(*frames[index], time=index / 30, events=events), first.emotion
        voice = None if visemes[index] is None else heard(visemes[index])
        readings.append(fusion.process(reading, voice, covers))
    return readings


def alone(faces, visemes, **options):
    return [each.faces[0] for each in fused([[each] for each in faces], visemes, **options)]


def gaps(faces):
    return np.array([lip_gap(each.blendshapes) for each in faces])


def emotions(readings):
    return [event.name for reading in readings for event in reading.events]


SAID = sounds(SENTENCE)
TALKING = filmed(SAID)


@pytest.mark.parametrize("step", [1, 2])
def test_the_speakers_lips_shut_on_p_meet_the_teeth_on_f_and_round_but_open_as_seen(step):
    seen = [face(each) for each in TALKING]
    shown, said, seen = (each[30 // step :] for each in (
        alone(seen, SAID, step=step), np.array(SAID[::step]), seen[::step]
    ))  # fmt: skip
    assert gaps(seen).min() > 0.15
    assert gaps(shown)[said == "pp"].min() == 0
    assert np.median(gaps(shown)[said == "pp"]) < 0.05
    for viseme, shape in (("ff", "mouthRollLower"), ("ou", "mouthPucker")):
        assert (
            max(f.blendshapes[shape] for f, x in zip(shown, said, strict=True) if x == viseme) > 0.3
        )
    others = ~np.isin(said, ["pp", "ff"])
    assert gaps(shown)[others] == pytest.approx(gaps(seen)[others])


def test_late_sound_does_not_hold_shut_lips_that_are_seen_to_part():
    seen = [face(each) for each in [*TALKING, {"jawOpen": 0.05}, {"jawOpen": 0.3}]]
    shown = alone(seen, [*SAID, "pp", "pp"])
    assert shown[-1].speaking > 0.5
    assert gaps(shown)[-1] > 0.9 * gaps(seen)[-1]


@pytest.mark.parametrize("cover", [0, 1])
def test_a_smile_and_all_else_that_is_not_speech_are_kept(cover):
    seen = [face(each, mouthSmile=0.8, browDown=0.3, mouthFrown=0.1) for each in TALKING]
    shown = alone(seen, SAID, covers={1: cover})
    assert shown[-1].speaking == 1
    for before, after in zip(seen, shown, strict=True):
        changed = {name for name, x in after.blendshapes.items() if x != before.blendshapes[name]}
        assert changed <= set(SPEECH_SHAPES)
        assert all(0 <= each <= 1 for each in after.blendshapes.values())


@pytest.mark.parametrize(
    "mouth",
    [
        lambda _: {},
        lambda _: {"jawOpen": 0.3},
        lambda n: {"jawOpen": 0.01 * (n % 2)},
        lambda n: by_shape(mouthSmile=min(n / 15, 0.9), mouthUpperUp=min(n / 30, 0.4)),
    ],
    ids=["shut", "open", "jittering", "smiling"],
)
def test_another_voice_does_not_move_a_listener(mouth):
    seen = [face(mouth(n), emotion=Emotion.SURPRISE) for n in range(90)]
    shown = alone(seen, SAID)
    assert [each.blendshapes for each in shown] == [each.blendshapes for each in seen]
    assert {(each.speaking, each.emotion) for each in shown} == {(0, Emotion.SURPRISE)}


def test_a_speaker_who_stops_gives_up_the_voice_that_follows():
    shown = alone([face(each) for each in TALKING + [{}] * 30], SAID + sounds(OTHER_SENTENCE, 30))
    assert shown[89].speaking == 1
    assert not any(each.speaking for each in shown[100:])


def test_a_speaker_keeps_the_voice_after_words_that_were_not_heard():
    lively = [face({"jawOpen": 2 * each["jawOpen"]}) for each in TALKING * 2]
    shown = alone(lively, SAID + [""] * 25 + sounds(OTHER_SENTENCE, 65))
    assert min(each.speaking for each in shown[115:175]) > 0.5


def test_a_long_silence_does_not_delay_the_first_word():
    def shares(silent):
        return [
            f.speaking
            for f in alone([face(m) for m in [{}] * silent + TALKING], [""] * silent + SAID)
        ]

    assert shares(200)[200:] == pytest.approx(shares(5)[5:], abs=0.02)


def test_a_held_vowel_stays_the_singers():
    said = SAID + ["aa"] * 45
    assert alone([face(each) for each in filmed([*said, "aa"])[:-1]], said)[-1].speaking > 0.5


@pytest.mark.parametrize("cover", [0, 1])
def test_silence_and_faint_doubt_change_nothing(cover):
    fusion = VoiceFusion()
    for index, mouth in enumerate(TALKING):
        reading, voice = a_reading(face(mouth), time=index / 30), heard(SAID[index], 0.15)
        shown = fusion.process(reading, voice, {1: cover})
        assert (shown.faces, shown.voice) == (reading.faces, voice)
    assert VoiceFusion().process(reading, None) is reading


@pytest.mark.parametrize(
    ("other", "covers"),
    [([{}] * 90, {}), (filmed(sounds(OTHER_SENTENCE)), {}), ([{}] * 90, {1: 1.0})],
    ids=["still", "talking", "masked"],
)
def test_of_two_faces_the_one_in_step_has_the_voice(other, covers):
    frames = [[face(one, 1), face(two, 2)] for one, two in zip(other, TALKING, strict=True)]
    shares = np.array([[f.speaking for f in each.faces] for each in fused(frames, SAID, covers)])
    assert not shares.all(axis=1).any()
    assert shares[45:].mean(axis=0) == pytest.approx([0, 1], abs=0.1)


def test_a_masked_face_gives_up_the_voice_to_one_that_is_seen_to_say_it():
    frames = [[face({}, 1), face(each, 2)] for each in [{}] * 90 + TALKING]
    readings = fused(frames, sounds(OTHER_SENTENCE) + SAID, {1: 1.0})
    assert [[f.speaking for f in readings[n].faces] for n in (89, -1)] == [[1, 0], [0, 1]]


def test_of_two_hidden_mouths_one_keeps_the_voice():
    readings = fused([[face({}, 1), face({}, 2)]] * 90, SAID, {1: 0.9, 2: 1.0})
    assert {tuple(f.speaking for f in each.faces) for each in readings} == {(1, 0)}


@pytest.mark.parametrize(
    ("emotion", "shapes", "told"),
    [
        (Emotion.SURPRISE, {"browInnerUp": 0.35, "browOuterUp": 0.35}, False),
        (Emotion.SURPRISE, {"browInnerUp": 0.7, "browOuterUp": 0.7}, True),
        (Emotion.FEAR, {"browInnerUp": 0.3, "mouthStretch": 0.25}, False),
        (Emotion.FEAR, {"browInnerUp": 0.6, "mouthStretch": 0.6, "eyeWide": 0.6}, True),
        (Emotion.DISGUST, {"mouthUpperUp": 0.2}, False),
        (Emotion.JOY, {"mouthStretch": 0.3}, False),
        (Emotion.JOY, {"mouthSmile": 0.4}, True),
        (Emotion.SADNESS, {"mouthFrown": 0.4}, True),
        (Emotion.ANGER, {"browDown": 0.4}, True),
    ],
)
def test_speech_is_no_emotion_but_one_that_shows_beyond_it_is(emotion, shapes, told):
    read = [Emotion.NEUTRAL] * 40 + [emotion] * 30 + [Emotion.NEUTRAL] * 20
    frames = [[face(mouth, 1, each, **shapes)] for mouth, each in zip(TALKING, read, strict=True)]
    readings = fused(frames, SAID)
    assert emotions(readings) == [emotion, Emotion.NEUTRAL] * told
    assert [each.faces[0].emotion for each in readings] == (read if told else read[:1] * 90)
    scores = readings[60].faces[0].emotion_scores
    assert sum(scores.values()) == pytest.approx(1)
    assert max(scores, key=scores.get) == readings[60].faces[0].emotion


@pytest.mark.parametrize("after", ["", None], ids=["silence", "no longer listening"])
def test_an_emotion_that_outlasts_the_speech_is_reported(after):
    surprised = partial(replace, emotion=Emotion.SURPRISE, valence=Valence.DOUBT)
    faces = [face(each) for each in TALKING + [{}] * 120]
    frames = [[surprised(each) if n > 60 else each] for n, each in enumerate(faces)]
    readings = fused(frames, SAID + [after] * 120)
    assert emotions(readings[:90]) == []
    assert emotions(readings[:110]) == emotions(readings) == [Emotion.SURPRISE]
    assert [readings[n].faces[0].valence for n in (80, -1)] == [Valence.NEUTRAL, Valence.DOUBT]


@pytest.mark.parametrize("kind", [None, "hand", "mask", "pop filter", "mug"])
def test_the_voice_stands_in_only_for_a_mouth_that_the_camera_cannot_see(kind):
    perceiver, picture, said = Perceiver(), demo("rest").copy(), np.array(SAID[:12])
    perceiver.process(picture, 0.0)
    if kind:
        COVERS[kind](1)(picture, perceiver.measurement().aligned)
    readings = [perceiver.process(picture, (n + 1) / 30, heard(x)) for n, x in enumerate(said)]
    opening = gaps([each.faces[0] for each in readings])
    assert readings[-1].voice.visemes[said[-1]] == 1
    assert opening[said == "pp"].max() < 0.1
    assert opening.max() > 1 if kind else opening.max() < 0.1
