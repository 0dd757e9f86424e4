"""The generator, and the accuracy gates that need it. All figures here are of rendered faces."""

import numpy as np
import pytest

from avatar.render.context import close_context
from benchmarks.blendshapes import balanced_error
from benchmarks.harness import run_mien
from benchmarks.steadiness import WebcamSubject, jitter, measure_subject
from perception import BLENDSHAPES, Emotion, Gaze, read_photo
from workshop.faces.expressions import emotion_weights, weight_vector, with_gaze
from workshop.faces.people import Split, sample_person
from workshop.faces.renderer import open_renderer
from workshop.faces.sequences import (
    CaptureSetup,
    FrameTruth,
    animate,
    random_script,
    render_sequence,
)
from workshop.london import london_subjects

SIZE = (400, 400)


@pytest.fixture(scope="module")
def renderer(data):
    yield open_renderer(SIZE)
    open_renderer.cache_clear()
    close_context()


def clip(renderer, split, number, count):
    person, rng = sample_person(split, number)
    renderer.set_person(person)
    timeline = animate(rng, random_script(rng, count), 6)
    return timeline, list(render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, SIZE)))


def test_a_seed_gives_the_same_clip_and_another_seed_another(renderer):
    first, again, other = (
        clip(renderer, Split.VALIDATION, number, 1)[1][-1] for number in (0, 0, 1)
    )
    assert (first == again).all()
    assert np.abs(first.astype(int) - other).mean() > 10


@pytest.mark.parametrize(("split", "most"), [(Split.TEST, 0.15), (Split.TEST_MAKEHUMAN, 0.18)])
def test_blendshapes_and_pose_follow_the_truth(renderer, split, most):
    pairs = []
    for number in range(3):
        timeline, frames = clip(renderer, split, number, 14)
        pairs += zip(timeline, run_mien(frames, 6).faces, strict=True)
    truth = np.array([frame_truth.weights for frame_truth, _ in pairs])
    read = np.array([list(face.blendshapes.values()) for _, face in pairs])
    assert balanced_error(read, truth) < most
    assert (
        np.abs(
            [np.subtract(face.head[:3], frame_truth.angles) for frame_truth, face in pairs]
        ).mean()
        < 3
    )


def test_the_six_emotions_are_told_apart(renderer):
    right = []
    for number in range(7):
        person, rng = sample_person(Split.TEST, number)
        renderer.set_person(person)
        emotions = list(Emotion)[:6]
        shown = [weight_vector({}), *(emotion_weights(rng, emotion, 0.9) for emotion in emotions)]
        timeline = [FrameTruth(0, weights, (0, 0, 0)) for weights in shown]
        rest, *photos = render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, SIZE))
        right += [
            read_photo(p, rest)[0].emotion == e for p, e in zip(photos, emotions, strict=True)
        ]
    assert np.mean(right) >= 0.85


def median_reading(renderer, shapes, gaze=(0, 0), convergence=0):
    """Each shape's median over some people, and how many of them are read as joyful."""
    faces = []
    for number in range(5):
        person, rng = sample_person(Split.TEST, number, glasses=False)
        renderer.set_person(person)
        weights = with_gaze(weight_vector(shapes), Gaze(*gaze), convergence)
        timeline = [FrameTruth(0, each, (0, 0, 0)) for each in (weight_vector({}), weights)]
        rest, photo = render_sequence(rng, renderer, timeline, CaptureSetup.webcam(rng, SIZE))
        faces += read_photo(photo, rest)
    read = {name: np.median([face.blendshapes[name] for face in faces]) for name in BLENDSHAPES}
    return read, sum(face.emotion == "joy" for face in faces)


def test_crossed_eyes_are_crossed_and_a_glance_is_not(renderer):
    crossed, _ = median_reading(renderer, {}, convergence=22)
    assert min(crossed["eyeLookInLeft"], crossed["eyeLookInRight"]) > 0.4
    glance, _ = median_reading(renderer, {}, gaze=(20, 0))
    assert glance["eyeLookOutLeft"] == pytest.approx(glance["eyeLookInRight"], abs=0.05)
    assert glance["eyeLookOutLeft"] > 0.4


def test_lowered_and_narrowed_eyes_are_not_shut(renderer):
    lowered, _ = median_reading(renderer, {}, gaze=(0, 25))
    assert lowered["eyeLookDownLeft"] > 0.4 > lowered["eyeBlinkLeft"]
    smirk = {"mouthSmileLeft": 0.7, "cheekSquintLeft": 0.7, "eyeSquintLeft": 0.5}
    assert median_reading(renderer, smirk)[0]["eyeBlinkLeft"] < 0.3


def test_a_grimace_is_no_smile_and_oo_is_no_tongue(renderer):
    grimace, joys = median_reading(
        renderer, {"mouthStretch": 1, "mouthLowerDown": 0.7, "mouthUpperUp": 0.5}
    )
    assert joys <= 1
    assert grimace["mouthStretchLeft"] > 0.5 > 0.2 > grimace["mouthSmileLeft"]
    assert median_reading(renderer, {"mouthPucker": 0.8, "jawOpen": 0.25})[0]["tongueOut"] < 0.1
    assert median_reading(renderer, {"tongueOut": 0.9, "jawOpen": 0.4})[0]["tongueOut"] > 0.5


def test_moves_blinks_turns_and_hands(renderer):
    figures = measure_subject(WebcamSubject(0))
    assert max(value for name, value in figures.items() if name.startswith("90%")) <= 70
    assert figures["Neutral face turning 40° each way: highest blink"] < 0.3
    assert figures["The same: share of frames not neutral"] == 0
    assert figures["Three-frame blink: peak"] > 0.8
    assert figures["The same: gaze moves (°)"] < 2
    assert figures["Hand over a smile: pose moves (°)"] < 3
    assert figures["The same: highest hidden shape after 0.5 s"] < 0.05


def test_a_still_noisy_face_is_still(data):
    subject = next(subject for subject in london_subjects() if subject.held_out)
    assert jitter(subject.photo(smiling=False)[140:540, 140:540], 15) <= 0.1
