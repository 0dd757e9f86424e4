"""Characters that are given a voice, with a picture and without."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest

from avatar.behaviour import BEHAVIOURS
from avatar.behaviour.layout import Screen
from avatar.behaviour.rounds import create_round
from avatar.mirror.animation import SceneAnimator
from avatar.rig.mouth import MouthRetargeter
from avatar.scene.editing import changed
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.voice_animation import VoiceAnimator, keep_closure
from perception.apertures import lip_gap
from perception.names import BLENDSHAPES, Emotion
from perception.reading import Box
from readings import a_face, a_reading
from voice_readings import a_speaker, a_voice, sound_alone

MUSEUM = load_scene("installation")
MOUTH = MouthRetargeter(BLENDSHAPES, {})


def play(scene, readings, rate=30, forced=None):
    animator, screen = SceneAnimator(scene), Screen((640, 360))
    timed = (replace(each, time=n / rate) for n, each in enumerate(readings))
    return [animator.update(each, forced, each.time, screen) for each in timed]


def gap(frame, index=0):
    """The centimetres between the lips of an ARKit rig."""
    pose = MOUTH.articulated(frame.instances[index].pose)
    return lip_gap({**pose.shapes, **MOUTH.weights(pose, 0)})


def nobody(**visemes):
    return replace(a_reading(), voice=a_voice(**visemes))


def faces_of(readings):
    animator = VoiceAnimator()
    return [animator.update(replace(each, time=n / 30)) for n, each in enumerate(readings)]


@pytest.mark.parametrize("forced", [None, Emotion.JOY])
@pytest.mark.parametrize("behaviour", BEHAVIOURS)
def test_a_voice_alone_drives_every_behaviour_and_one_frame_shuts_the_lips(behaviour, forced):
    word = [sound_alone(level=0.7, aa=1)] * 8 + [sound_alone(aa=0.5, pp=0.5)]
    frames = play(Scene(behaviour=behaviour), word * 3 + [sound_alone()] * 9, forced=forced)
    assert [gap(frames[n]) > 1.5 for n in (7, 16, 25)] == [True] * 3
    assert [gap(frames[n]) for n in (8, 17, 26, -1)] == pytest.approx([0] * 4, abs=0.02)
    assert not forced or frames[25].instances[0].pose.shapes["mouthSmileLeft"] > 0.9


def test_with_no_picture_it_stays_awake_and_starts_no_attract_loop_or_game():
    frames = play(MUSEUM, [sound_alone()] * 200, rate=20)
    assert not any(frame.headline or frame.board for frame in frames)
    poses = [frame.instances[0].pose for frame in frames]
    shut = np.array([pose.shapes["eyeBlinkLeft"] > 0.5 for pose in poses])
    assert 2 <= np.count_nonzero(shut[1:] & ~shut[:-1]) <= 4
    assert shut.mean() < 0.08
    assert 1 < np.ptp([pose.yaw for pose in poses]) < 12
    assert frames == play(MUSEUM, [sound_alone()] * 200, rate=20)


def test_quiet_speech_moves_the_mouth_and_loud_speech_more():
    quiet, normal, loud = (
        faces_of([sound_alone(level=level, aa=1)] * 9)[-1].blendshapes["jawOpen"]
        for level in (0.1, 0.55, 0.85)
    )
    assert 0.2 < quiet < 0.8 * normal < 0.8 * loud


def test_it_nods_on_a_stressed_syllable_and_keeps_its_eyes_on_the_viewer():
    even, loud = sound_alone(level=0.5, aa=1), sound_alone(level=0.65, aa=1)
    plain, stressed = (faces_of([even] * 40 + [each] * 4 + [even] * 20) for each in (even, loud))
    nod = np.array([a.head.pitch - b.head.pitch for a, b in zip(stressed, plain, strict=True)])
    assert not nod[:41].any()
    assert 42 < nod.argmax() < 47
    assert 3 < nod.max() < 6
    assert nod[-1] == 0
    aim = [[face.head.pitch + face.gaze.pitch for face in each] for each in (stressed, plain)]
    assert aim[0] == pytest.approx(aim[1])


def test_a_closure_that_a_slow_display_skips_is_drawn_in_its_next_frame():
    open_, shut = a_speaker(face=a_face(jawOpen=0.5), aa=1), a_speaker(face=a_face(), pp=0.6)
    drawn = [reduce(keep_closure, each) for each in ([open_] * 3, [open_, shut, open_], [open_])]
    frames = play(Scene(exaggeration=2), drawn, rate=10)
    assert [gap(frame) > 1 for frame in frames] == [True, False, True]
    assert gap(frames[1]) == 0


def test_a_fast_display_shuts_the_lips_at_once_though_it_interpolates():
    animator, screen = SceneAnimator(Scene()), Screen((640, 360))
    animator.update(a_speaker(face=a_face(jawOpen=0.5), time=0, aa=1), None, 0, screen)
    frame = animator.update(a_speaker(face=a_face(), time=0.033, pp=0.6), None, 0.007, screen)
    assert frame.instances[0].pose.shapes["jawOpen"] > 0.3
    assert gap(frame) == 0


def test_a_closure_that_the_camera_has_ruled_out_is_not_shown():
    assert gap(play(Scene(), [a_speaker(face=a_face(jawOpen=0.5), pp=1)] * 3)[-1]) > 1.5


@pytest.mark.parametrize(("behaviour", "speaks"), [("mimic", True), ("companion", False)])
def test_the_mimic_speaks_its_persons_words_and_the_companion_listens(behaviour, speaks):
    calm = a_face(emotion=Emotion.NEUTRAL)
    scene = Scene(behaviour=behaviour, rules=())
    assert (gap(play(scene, [a_speaker(face=calm, aa=1)] * 9)[-1]) > 1) == speaks
    assert gap(play(scene, [a_speaker(0, calm, aa=1)] * 9)[-1]) == 0


def test_a_speaker_who_is_lost_talks_on_until_a_pause_and_an_empty_room_never_does():
    scene, seen = changed(MUSEUM, game=None), [a_speaker(face=a_face(jawOpen=0.3), aa=1)] * 30
    talk = [nobody(aa=1)] * 8 + [nobody(pp=1)] * 2
    frames = play(scene, seen + talk * 9)[30:]
    assert all(
        gap(a) > 1 > 0.02 > gap(b) for a, b in zip(frames[7::10], frames[9::10], strict=True)
    )
    assert not any(frame.headline for frame in frames)
    silent = [a_speaker(0, aa=1)] * 30
    for before in ([], silent, seen + [nobody()] * 30, seen + talk * 15):
        last = play(scene, before + talk * 2)[-10:]
        assert not any(frame.instances[0].pose.visemes for frame in last)


def test_in_a_crowd_only_the_speakers_character_speaks():
    one, other = a_face(1), replace(a_face(2), box=Box(420, 90, 80, 180))

    def heard(*faces):
        return replace(a_reading(*faces), voice=a_voice(aa=1))

    first, second = (replace(face, speaking=1.0) for face in (one, other))
    readings = [heard(first, other)] * 40 + [heard(other)] * 10 + [heard(second)] * 10
    frames = play(changed(Scene(), tracking={"faces": 3}), readings)
    speaks = [[bool(each.pose.visemes) for each in frames[n].instances] for n in (39, 49, 59)]
    assert speaks == [[True, False], [True, False], [False, True]]


@pytest.mark.parametrize(("emotion", "counts"), [(Emotion.SURPRISE, False), (Emotion.JOY, True)])
def test_speech_that_is_heard_wins_no_round_but_that_of_joy(emotion, counts):
    face = a_face(emotion=emotion)
    assert create_round(emotion).strength(a_speaker(0, face, aa=1), 0.03) >= 1
    assert bool(create_round(emotion).strength(a_speaker(1, face, aa=1), 0.03)) == counts
