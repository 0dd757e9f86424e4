import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.video.comparison import QualityMeter
from avatar.video.roi import BACKGROUND_OFFSET, FEATURE_OFFSET, FaceRoi, RoiMap, coverage
from avatar.video.transcoder import BitrateTarget, first_crf, next_crf
from avatar.video.yuv import letterbox
from perception.reading import Box

FACE, OTHER = FaceRoi(Box(40, 32, 160, 192)), FaceRoi(Box(320, 32, 96, 96))
places, lengths = st.floats(-300, 600), st.floats(1, 400)
boxes = st.builds(Box, places, places, lengths, lengths)


def followed(faces):
    roi_map = RoiMap((20, 30), 16)
    results = [roi_map.update(focus, n / 30) for n, focus in enumerate(faces)]
    return np.array([offsets * strength for offsets, strength in results])


def test_eyes_and_mouth_come_first_then_the_face_then_its_edge_then_the_rest():
    (offsets,) = followed([[FACE]])
    eye, mouth, cheek, edge, wall = offsets[[4, 10, 8, 8, 8], [5, 7, 4, 2, 20]]
    assert (eye, mouth, cheek, wall) == pytest.approx(
        (FEATURE_OFFSET, FEATURE_OFFSET, 0, BACKGROUND_OFFSET), abs=1e-4
    )
    assert cheek < edge < wall


@pytest.mark.parametrize("left", [[], [OTHER]])
def test_a_tracker_that_blinks_changes_nothing(left):
    offsets = followed([[FACE, OTHER]] * 3 + [left] * 8 + [[FACE, OTHER]] * 3)
    assert np.ptp(offsets, axis=0).max() < 1e-5


def test_the_map_fades_in_and_out():
    offsets = followed([[]] * 3 + [[FACE]] * 20 + [[]] * 30)
    assert np.abs(np.diff(offsets, axis=0)).max() < 1
    assert offsets[22].max() == pytest.approx(BACKGROUND_OFFSET)
    assert not offsets[-1].any()


@given(boxes)
def test_coverage_is_the_area_in_view(box):
    across = max(0, min(480, box.x + box.width) - max(0, box.x))
    down = max(0, min(320, box.y + box.height) - max(0, box.y))
    area = coverage([FaceRoi(box)], (20, 30), 16)[0].sum() * 16**2
    assert area == pytest.approx(across * down, rel=1e-4, abs=0.01)


@given(boxes, boxes)
def test_a_crop_moves_the_features_with_the_face(box, crop):
    known = FaceRoi(box, FaceRoi(box).eyes_and_mouth()).cropped(crop, (640, 360))
    assert np.allclose(known.features, FaceRoi(known.box).eyes_and_mouth(), atol=1e-6)
    assert np.allclose(FaceRoi(crop).cropped(crop, (640, 360)).box, (0, 0, 640, 360), atol=1e-6)


def test_a_face_stays_on_its_pixels_between_bars():
    picture = np.zeros((40, 40, 3), np.uint8)
    picture[10:20, 20:30] = 255
    barred, (focus,) = letterbox(picture, (200, 80), [FaceRoi(Box(20, 10, 10, 10))])
    rows, columns = np.nonzero(barred[..., 0] > 127)
    assert focus.box == pytest.approx((columns.min(), rows.min(), 20, 20))


@given(st.floats(4, 10), st.floats(3, 49))
def test_the_search_lands_on_a_rate(halving, answer):
    tried, crf = {}, first_crf(300, 640 * 360 * 30)
    while crf is not None:
        tried[crf] = 300 * 2 ** ((answer - crf) / halving)
        crf = next_crf(tried, BitrateTarget(300))
    assert min(abs(rate - 300) for rate in tried.values()) <= 9
    assert len(tried) <= 3


def test_the_search_gives_up_on_a_rate_out_of_reach():
    assert next_crf({51: 40.0}, BitrateTarget(5)) is None


def test_quality_is_measured_apart_inside_and_outside_the_box():
    source = np.random.default_rng(0).integers(20, 200, (320, 480), np.uint8)
    coded = source + 10
    coded[32:224, 40:200] -= 9
    quality = QualityMeter()
    quality.add(source, coded, [FACE])
    assert (quality.face.psnr, quality.background.psnr) == pytest.approx((48.13, 28.13), abs=0.01)
    assert quality.background.ssim < quality.face.ssim < 1
