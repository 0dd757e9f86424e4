import math
from contextlib import ExitStack
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from avatar.cli.main import parse_arguments
from avatar.portal.panorama import Panorama
from avatar.portal.projection import (
    ViewpointFilter,
    WebcamMount,
    aim_for_viewpoint,
    off_axis_projection,
)
from avatar.portal.room import PortalRoom
from avatar.portal.screen import ScreenGeometry
from avatar.render.canvas import Canvas
from avatar.render.context import offscreen
from avatar.render.gl import GL
from avatar.render.static_mesh import ImageQuad
from avatar.rig import load_character
from avatar.rig.pose import Pose
from perception.geometry import AlignedFace, head_position
from perception.reading import Head
from readings import a_face, a_reading

SIZE, ASPECT, HOME = (320, 180), 16 / 9, np.array([0, 0, 0.6])
eyes = st.tuples(st.floats(-2, 2), st.floats(-1, 1), st.floats(0.3, 8)).map(np.array)
halves = st.floats(-0.5, 0.5)


def on_glass(point, eye, aspect=ASPECT):
    x, y, z, w = off_axis_projection(eye, aspect).astype(float) @ (*point, 1)
    assert -w < z < w
    return np.array([x / w * aspect / 2, y / w / 2])


@given(eyes, halves, halves, st.floats(0.3, 4))
def test_a_point_on_the_glass_stays_put(eye, x, y, aspect):
    assert on_glass((x * aspect, y, 0), eye, aspect) == pytest.approx((x * aspect, y), abs=1e-4)


@given(eyes, halves, halves, st.floats(0.01, 200))
def test_a_point_behind_it_moves_with_the_viewer_and_more_the_further_it_is(eye, x, y, depth):
    point, step = (0.3, -0.2, -depth), np.array([x, y, 0])
    shift = on_glass(point, eye + step) - on_glass(point, eye)
    assert shift == pytest.approx(step[:2] * depth / (depth + eye[2]), abs=1e-4)


@given(eyes, st.floats(30, 120), st.floats(-15, 15))
def test_the_eye_is_found_again_through_any_lens(eye, field_of_view, tilt):
    eye, place = eye * (0.2, 0.2, 1), np.array([0.05, 0.2, 0])
    down = cv2.Rodrigues(np.radians([tilt, 0, 0]))[0]
    right, up, away = (eye - place) @ down
    focal = 640 / math.tan(math.radians(field_of_view / 2))
    # The camera faces the viewer, so the viewer's right is the picture's left.
    pixel = complex(640 - focal * right / away, 360 - focal * up / away)
    seen = head_position(AlignedFace(None, None, focal * 0.01 / away, pixel), (1280, 720))
    assert WebcamMount(tuple(place), field_of_view, tilt).eye(seen) == pytest.approx(eye, abs=1e-6)


def at(x, y=0.0, z=-0.6, id=1):
    return a_reading(replace(a_face(id), head=Head(0, 0, 0, (x, y, z))))


def test_by_default_a_face_in_the_middle_of_the_picture_is_before_the_middle_of_the_screen():
    mounting = ScreenGeometry(parse_arguments(["window"]), (1920, 1080))
    eye = mounting.viewer.update(at(0, 0, -0.63), 0)
    assert mounting.to_window(eye, (0, 0), (1920, 1080)) == pytest.approx((0, 0, 2.04), abs=0.01)
    top_left_quarter = mounting.to_window(eye, (0, 0), (960, 540))
    assert top_left_quarter == pytest.approx((ASPECT / 2, -0.5, 4.08), abs=0.02)


def test_the_view_holds_eases_home_and_never_jumps():
    viewer, script = (
        ViewpointFilter(WebcamMount((0, 0, 0)), HOME),
        [at(-0.2), None, None, None, at(0.2, id=2)],
    )
    path = np.array([viewer.update(script[n // 60], n / 60) for n in range(300)])
    assert path[:80, 0] == pytest.approx(0.2)
    assert path[239] == pytest.approx(HOME) and path[-1, 0] == pytest.approx(-0.2)
    assert abs(np.diff(path, axis=0)).max() < 0.012


def test_centring_takes_the_viewer_to_be_straight_ahead():
    viewer = ViewpointFilter(WebcamMount((0, 0.2, 0)), HOME)
    viewer.update(at(0.1), 0)
    viewer.recentre()
    assert viewer.update(at(0.1), 5) == pytest.approx(HOME)
    assert viewer.update(at(0.0), 9) == pytest.approx((0.1, 0, 0.6))


def test_a_distant_camera_looks_where_a_look_through_the_window_would():
    home, right, high, near = (
        aim_for_viewpoint(HOME + step, HOME)
        for step in np.diag([0.2, 0.2, -0.1, 0])[[3, 0, 1, 2], :3]
    )
    assert right[0] < home[0] == 0 and high[1] < home[1] == 0 and near[2] < home[2]


@pytest.fixture(scope="module")
def held():
    with offscreen():
        with ExitStack() as held:
            yield held
        assert GL.glGetError() == GL.GL_NO_ERROR


@pytest.fixture(scope="module")
def canvas(held):
    return Canvas(SIZE)


@pytest.fixture(scope="module")
def look(held, canvas):
    room = PortalRoom(load_character("maxine"), held)

    def look(*eye):
        room.draw(np.array(eye), Pose(), canvas)
        return canvas.read().astype(int)

    return look


def middle_of(mask):
    """In heights of the glass, from its middle."""
    down, across = np.argwhere(mask).mean(axis=0) + 0.5
    return np.array([across - SIZE[0] / 2, SIZE[1] / 2 - down]) / SIZE[1]


@settings(max_examples=12)
@given(eyes)
def test_in_pixels_the_frame_stays_put_and_the_room_has_no_holes(look, eye):
    moved, usual = look(*eye), look(0, 0, 2)
    change = abs(moved - usual).max(axis=2)
    assert max(change[0].max(), change[-1].max(), change[:, 0].max(), change[:, -1].max()) < 8
    assert (abs(moved - (13, 10, 13)).max(axis=2) < 2).mean() < 0.002


def test_in_pixels_the_sun_goes_with_the_viewer(look):
    def sun(*eye):
        picture = look(*eye)
        return middle_of(abs(picture - (0xCF, 0xF3, 0xFF)).max(axis=2) < 2)

    assert sun(-0.15, 0.03, 2) - sun(-0.05, 0, 2) == pytest.approx((-0.1, 0.03), abs=0.02)


@pytest.mark.parametrize("span", [None, 100, 200])
def test_in_pixels_a_spot_in_a_panorama_keeps_its_direction(held, canvas, span):
    picture = np.zeros((1000, 2000, 3), np.uint8)
    cv2.circle(picture, (1050, 480), 8, (0, 0, 255), -1)
    offset = np.array([50.5, 19.5]) / 2000
    if span == 100:
        slope = offset * 2 * math.tan(math.radians(50))
    else:
        across, up = np.radians(offset * (span or 360))
        slope = np.array([math.tan(across), math.tan(up) / math.cos(across)])
    panorama = Panorama(picture, span, held)
    for eye in np.array([(0, 0, 2), (0.3, -0.2, 2), (-0.5, 0.1, 1.2)]):
        panorama.draw(eye, picture, canvas)
        spot = middle_of(canvas.read()[..., 2] > 127)
        assert spot == pytest.approx(eye[:2] + slope * eye[2], abs=0.006)


def test_a_flat_picture_is_upright_between_bars(held, canvas):
    picture = np.random.default_rng(0).integers(0, 255, (180, 100, 3), np.uint8)
    ImageQuad(held).draw(picture, canvas)
    shown = canvas.read().astype(int)
    assert abs(shown[:, 110:210] - picture).max() <= 1 and not shown[:, :110].any()
