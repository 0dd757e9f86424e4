import math

import cv2
import numpy as np
import pytest

from perception import landmarks
from perception.features import wrinkles
from perception.features.geometric import (
    MOTION_UNITS,
    MOUTH_FEATURES,
    MPEG4,
    blob_features,
    distances,
    mouth_form,
    unit_positions,
)
from perception.features.wrinkles import skin_patch
from perception.geometry import ProcrustesAligner
from perception.resources import parameters

FACE = parameters("mean_face")["shape"]


def moved(points, x=0.0, y=0.0):
    shape = FACE[:, :2].copy()
    shape[np.atleast_1d(points)] += (x, y)
    return shape


def skin(lines=(), scale=8, roll=0, light=1.0):
    """The mean face as plain skin with dark lines, whose ends are in centimetres on the face."""
    size, turn = 30 * scale, scale * np.exp(1j * math.radians(roll))

    def pixels(places):
        at = (places[:, 0] - 1j * (places[:, 1] + 4)) * turn + size * (0.5 + 0.5j)
        return np.column_stack([at.real, at.imag])

    picture = np.full((size, size, 3), 200 * light, np.uint8)
    for line in lines:
        ends = pixels(np.array(line)).round().astype(int).tolist()
        cv2.line(picture, *ends, (130 * light,) * 3, scale // 4, cv2.LINE_AA)
    points = np.column_stack([pixels(FACE), -scale * FACE[:, 2]]).astype(np.float32)
    return skin_patch(picture, points, ProcrustesAligner(FACE)(points))


def across(outline, degrees):
    middle, angle = FACE[list(outline), :2].mean(axis=0), math.radians(degrees)
    return middle + np.outer((-0.6, 0.6), (math.cos(angle), math.sin(angle)))


def test_there_are_twenty_points_with_odd_numbers_on_the_persons_left():
    assert len(set(MPEG4.values())) == 20
    for name, index in MPEG4.items():
        if name not in ("8.1", "8.2"):
            assert (FACE[index, 0] > 0) == int(name.split(".")[1]) % 2


@pytest.mark.parametrize(
    ("shape", "signs"),
    [
        (moved(landmarks.LEFT_LID_UPPER, y=0.3), [1, 0, 0, 0, 0]),
        (moved(landmarks.RIGHT_BROW_INNER, y=-0.5), [0, -1, 0, 0, 0]),
        (moved(landmarks.LEFT_MOUTH_CORNER, 0.5, 0.5), [0, 0, 1, 0, -1]),
        (moved(landmarks.LIP_BOTTOM, y=-1), [0, 0, 0, 1, 0]),
        (3 * moved(landmarks.LEFT_IRIS, x=0.5), [0, 0, 0, 0, 0]),
    ],
)
def test_each_distance_follows_its_own_points(shape, signs):
    assert np.sign((distances(shape) - distances(FACE)).round(4)).tolist() == signs


def test_raised_corners_flatten_the_upper_lip_and_steepen_the_lower():
    smile = moved([landmarks.LEFT_MOUTH_CORNER, landmarks.RIGHT_MOUTH_CORNER], y=0.5)
    assert np.sign((mouth_form(smile) - mouth_form(FACE)).round(4)).tolist() == [-1, 1, 0]


@pytest.mark.parametrize(
    ("shape", "units"),
    [
        (moved(landmarks.LEFT_MOUTH_CORNER, 1, 1), {"left_corner_out", "left_corner_up"}),
        (moved(landmarks.RIGHT_MOUTH_CORNER, -1), {"right_corner_out"}),
        (moved(landmarks.RIGHT_BROW, y=1), {"right_brow_up"}),
        (moved(landmarks.LEFT_LID_UPPER, y=-1), {"left_blink"}),
        (moved(landmarks.LIP_BOTTOM, y=1), {"lower_lip_up"}),
        (FACE[:, :2] + 2, set()),
    ],
)
def test_a_centimetre_of_movement_is_one_in_its_own_units(shape, units):
    expected = [name in units for name in MOTION_UNITS]
    np.testing.assert_allclose(
        unit_positions(shape) - unit_positions(FACE[:, :2]), expected, atol=1e-5
    )


@pytest.mark.parametrize("bend", [-0.4, 0, 0.4])
def test_the_features_of_an_elliptical_mouth(bend):
    turns = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    lips = np.column_stack([3 * np.cos(turns), np.sin(turns) + bend * np.cos(turns) ** 2])
    lips = lips.astype(np.float32)
    features = dict(zip(MOUTH_FEATURES, blob_features(lips, lips / 2), strict=True))
    expected = {"area": math.sqrt(3 * math.pi), "long_axis": 1.5, "short_axis": 0.5, "width": 6}
    expected |= {"top": 1, "bottom": -1, "bend": bend / 4, "opening": math.pi / 8}
    assert features == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("look", [{}, {"scale": 24}, {"roll": 25}, {"light": 0.3}])
def test_a_wrinkle_shows_in_its_own_region_alone(look):
    plain = skin(**look)
    frown, chin = (
        skin([across(where, 80)], **look) for where in (landmarks.NASAL_ROOT, landmarks.CHIN_BOSS)
    )
    assert not wrinkles.edges(plain).shares.any()
    assert np.flatnonzero(wrinkles.edges(frown).shares).tolist() == [wrinkles.NASAL_ROOT]
    assert np.flatnonzero(wrinkles.edges(chin).shares).tolist() == [wrinkles.CHIN]
    assert wrinkles.nasal_energy(frown) > wrinkles.nasal_energy(plain) + 0.4
    assert wrinkles.nasal_energy(chin) == pytest.approx(wrinkles.nasal_energy(plain))


@pytest.mark.parametrize("roll", [0, -20])
@pytest.mark.parametrize("degrees", [43, 72])
def test_the_nasolabial_angle_is_from_the_line_of_the_mouth(degrees, roll):
    folds = across(landmarks.RIGHT_NASOLABIAL, degrees), across(landmarks.LEFT_NASOLABIAL, -degrees)
    assert wrinkles.edges(skin(folds, 16, roll)).angle == pytest.approx(degrees, abs=5)
