"""Each blendshape's gain, range, curve, limits and smoothing, from the scene file to the sinks."""

import math
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.errors import MienError
from avatar.reading_filters import ShapeFilter
from avatar.runtime.pipeline import FrameResult
from avatar.runtime.sinks.base import ReadingSink
from avatar.runtime.sinks.router import SinkRouter
from avatar.scene.editing import changed, save_scene
from avatar.scene.loading import load_scene
from avatar.scene.schema import Scene
from avatar.shape_response import ShapeResponse
from perception.reading import Gaze, Voice
from readings import a_face, a_reading
from sessions import a_context

SLOW = {"jawOpen": ShapeResponse(smoothing=0.2)}
WEIGHTS = st.integers(0, 100).map(lambda each: each / 100)
PAIRS = st.lists(WEIGHTS, min_size=2, max_size=2, unique=True).map(sorted).map(tuple)


def jaws(shapes, time, **by_id):
    faces = (a_face(ord(name), jawOpen=weight) for name, weight in by_id.items())
    adjusted = shapes.apply(a_reading(*faces, time=time), {}, SLOW)
    return [face.blendshapes["jawOpen"] for face in adjusted.faces]


def test_with_nothing_set_the_reading_is_not_even_copied():
    reading = a_reading(a_face())
    assert ShapeFilter().apply(reading, {}, {}) is reading


def test_a_gain_changes_its_shape_alone_and_stops_at_one():
    reading = a_reading(a_face(jawOpen=0.4, cheekPuff=0.4, tongueOut=0.4))
    shapes = ShapeFilter().apply(reading, {"jawOpen": 4, "cheekPuff": 0.5}, {}).faces[0].blendshapes
    assert [shapes[name] for name in ("jawOpen", "cheekPuff", "tongueOut")] == [1, 0.2, 0.4]
    assert reading.faces[0].blendshapes["jawOpen"] == 0.4


@pytest.mark.parametrize(
    ("response", "gain", "output"),
    [
        (ShapeResponse(range=(0.1, 0.5)), 1, 0.5),
        (ShapeResponse(range=(0.1, 0.5), curve=1), 1, 0.8),
        (ShapeResponse(range=(0.1, 0.5), curve=-1), 2, 0.4),
        (ShapeResponse(limits=(0.2, 0.6)), 4, 0.6),
    ],
)
def test_the_range_comes_first_and_the_limits_last(response, gain, output):
    assert response.output(0.3, gain) == pytest.approx(output)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(PAIRS, st.floats(-1, 1), PAIRS, PAIRS)
def test_any_response_rises_from_one_limit_to_the_other(span, curve, limits, weights):
    output = ShapeResponse(span, curve, limits).output
    assert (output(span[0]), output(span[1])) == pytest.approx(limits)
    assert limits[0] <= output(weights[0]) <= output(weights[1]) + 1e-9 <= limits[1] + 2e-9


@pytest.mark.parametrize("rate", [5, 30, 120])
def test_smoothing_takes_as_long_at_any_frame_rate(rate):
    shapes = ShapeFilter()
    seen = [jaws(shapes, frame / rate, a=float(frame > 0)) for frame in range(rate // 5 + 1)]
    assert seen[-1] == pytest.approx([1 - 1 / math.e])


def test_each_face_has_its_own_past_which_ends_when_it_leaves_or_the_source_restarts():
    shapes = ShapeFilter()
    jaws(shapes, 5.0, a=0, b=1)
    assert jaws(shapes, 5.01, b=1, a=0, c=0.5) == [1, 0, 0.5]
    jaws(shapes, 5.02, b=1)
    assert jaws(shapes, 5.03, a=1, b=1) == [1, 1]
    assert jaws(shapes, 0.0, a=0, b=0) == [0, 0]


def test_the_gaze_follows_its_shapes():
    face = replace(a_face(eyeLookOutLeft=0.2, eyeLookInRight=0.2), gaze=Gaze(6, 1))
    gains = {"eyeLookOutLeft": 2, "eyeLookInRight": 2}
    assert ShapeFilter().apply(a_reading(face), gains, {}).faces[0].gaze == pytest.approx((12, 1))


@pytest.mark.parametrize(("mirrored", "side"), [(False, "Left"), (True, "Right")])
def test_osc_and_the_character_get_the_response_and_a_take_does_not(mirrored, side):
    class Sink(ReadingSink):
        def write(self, result):
            self.smile = result.reading.faces[0].blendshapes[f"mouthSmile{side}"]

    shapes = {"mouthSmileLeft": ShapeResponse(range=(0, 0.5))}
    context = a_context(scene := changed(Scene(), shapes=shapes, outputs={"mirrored": mirrored}))
    router, take, osc = SinkRouter(context.session), Sink(context), Sink(context)
    osc.with_gains = True
    router.add(take)
    router.add(osc)
    reading = a_reading(a_face(mouthSmileLeft=0.25))
    result = router.write_reading(scene, FrameResult(reading))
    drawn = result.reading.faces[0].blendshapes["mouthSmileLeft"]
    assert (take.smile, osc.smile, drawn, result.tracked) == (0.25, 0.5, 0.5, reading)


def test_saving_replaces_the_files_responses(tmp_path):
    (path := tmp_path / "a.toml").write_text(
        "# Mine\n[shapes.jawOpen]\ncurve = 0.5\n[shapes.cheekPuff]\ncurve = 1\n"
    )
    for shapes in ({"jawOpen": ShapeResponse(range=(0.1, 0.6))}, {}):
        scene = changed(load_scene(str(path)), shapes=shapes)
        save_scene(scene, str(path), path)
        assert load_scene(str(path)) == scene
        assert "# Mine" in path.read_text()
    path.write_text("[shapes.jawOpen]\ncurve = 0.5\n")
    save_scene(scene, str(path), path)
    assert load_scene(str(path)) == scene


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jawopen]\ncurve = 1", "try 'jawOpen'"),
        ("jawOpen]\nrnage = [0, 1]", "try 'range'"),
        ("jawOpen]\nrange = [0.5, 0.5]", "is empty"),
        ("jawOpen]\nlimits = [1, 0]", "wrong way round"),
        ("jawOpen]\nsmoothing = nan", "smoothing"),
    ],
)
def test_a_wrong_response_is_refused_by_name(tmp_path, text, cause):
    (path := tmp_path / "a.toml").write_text(f"[shapes.{text}")
    with pytest.raises(MienError, match=cause):
        load_scene(str(path))


@pytest.mark.parametrize(("speaking", "shut"), [(1.0, True), (0.0, False)])
def test_smoothing_lets_only_a_speakers_closure_through(speaking, shut):
    shapes, face = ShapeFilter(), replace(a_face(ord("a"), jawOpen=0.0), speaking=speaking)
    jaws(shapes, 0.0, a=0.5)
    closure = replace(a_reading(face, time=0.03), voice=Voice(0.5, {"pp": 0.6}))
    assert (shapes.apply(closure, {}, SLOW).faces[0].blendshapes["jawOpen"] == 0) == shut
