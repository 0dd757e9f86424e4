import cmath

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from perception.tracking.blobs.frame import FaceFrame
from perception.tracking.blobs.mixture import (
    AdaptiveMixture,
    ColourMixture,
    moment_matrices,
    outer_products,
)
from perception.tracking.blobs.mouth import MouthPredictor
from perception.tracking.blobs.segmentation import find_blobs
from perception.tracking.blobs.tracker import KalmanFilter

WEIGHTS = np.array([0.3, 0.7])
MEANS = np.array([[0.0, 0], [5, 2]])
COVARIANCES = np.array([[[1, 0.5], [0.5, 1]], [[0.5, 0], [0, 2]]])


def mixture(floor=0.0):
    return ColourMixture(moment_matrices(WEIGHTS, MEANS, COVARIANCES), np.full(2, floor))


def seen(points):
    return outer_products(np.vstack([points.T, np.ones(len(points))]).astype(np.float32))


def cloud(*centres):
    return np.random.default_rng(0).normal(np.repeat(centres, 300, axis=0), 0.7)


def test_density_is_scipys():
    points = cloud((1, 1), (4, 4))
    parts = [
        multivariate_normal(*each).logpdf(points) for each in zip(MEANS, COVARIANCES, strict=True)
    ]
    expected = logsumexp(parts, axis=0, b=WEIGHTS[:, None])
    np.testing.assert_allclose(mixture().log_density(seen(points)), expected, atol=1e-3)


@pytest.mark.filterwarnings("ignore:Best performing initialization did not converge")
def test_a_lesson_with_no_memory_is_a_round_of_scikit_learns_em():
    points = cloud((0.5, 0.5), (4.5, 2))
    reference = GaussianMixture(
        2,
        max_iter=1,
        weights_init=WEIGHTS,
        means_init=MEANS,
        precisions_init=np.linalg.inv(COVARIANCES),
    ).fit(points)
    learned = mixture().updated(seen(points), rate=1, max_components=5)
    np.testing.assert_allclose(learned.weights, reference.weights_, atol=1e-3)
    np.testing.assert_allclose(learned.means, reference.means_, atol=1e-3)
    np.testing.assert_allclose(learned.covariances, reference.covariances_, atol=1e-3)


@pytest.mark.parametrize("most", [2, 3])
def test_outliers_get_a_component_of_their_own_up_to_a_limit(most):
    learned = mixture(0.1).updated(seen(cloud((5, 2), (-9, 9))), 0.5, most)
    assert len(learned.weights) == most
    np.testing.assert_allclose(learned.means[-1], (-9, 9), atol=0.4)


def test_averaging_goes_half_way_to_an_equally_sure_user_and_narrows():
    general = ColourMixture(
        moment_matrices(np.ones(1), np.zeros((1, 2)), 0.49 * np.eye(2)[None]), np.zeros(2)
    )
    both = general.averaged_with(seen(cloud((1, 0))))
    np.testing.assert_allclose(both.means, [[0.5, 0]], atol=0.06)
    np.testing.assert_allclose(both.covariances[0], 0.245 * np.eye(2), atol=0.03)


def test_a_model_is_stale_only_once_its_fit_drops():
    model = AdaptiveMixture(mixture(), 3)
    states = []
    for fit in (-3, -2.9, -3.1, -4, -15):
        model.record_fit(fit)
        states.append(model.stale + model.collapsed)
    assert states == [0, 0, 0, 1, 2]


@given(st.floats(0, 180), st.integers(20, 40), st.integers(8, 14))
def test_a_blob_has_the_moments_of_its_ellipse_despite_holes_and_specks(angle, long, short):
    support = np.zeros((100, 120), np.uint8)
    cv2.ellipse(support, (60, 50), (long, short), angle, 0, 360, 1, -1)
    support[48:53, 58:63] = 0
    support[3, 3] = 1
    (blob,) = find_blobs(support, 1, 10)
    assert abs(blob.centre - (60 + 50j)) < 0.5
    assert (abs(blob.long), blob.short) == pytest.approx((long, short), abs=1)
    assert abs(np.sin(cmath.phase(blob.long) - np.radians(angle))) < 0.06


def test_growing_crosses_only_gaps_within_its_radius():
    support = np.zeros((40, 60), np.uint8)
    support[10:30, 10:25] = support[10:30, 29:45] = 1
    assert [len(find_blobs(support, radius, 10)) for radius in (1, 2)] == [2, 1]


def test_the_kalman_filter_calms_noise_and_starts_again_after_a_jump():
    kalman, noise = KalmanFilter(0j, noise=1, process_noise=0.5), cloud((0, 0)) @ (1, 1j)
    assert np.std([kalman(each, 1 / 30, 1) for each in noise]) < 0.4 * np.std(noise)
    assert kalman(20 + 5j, 1 / 30, 1) == pytest.approx(20 + 5j)
    assert kalman(40 + 5j, 1 / 30, unit=10).real < 35


def test_the_mouth_is_expected_to_keep_going_until_that_fails():
    prediction = MouthPredictor()
    for place in (0.1, 0.3, 0.5):
        prediction.correct(place * 1j)
    assert prediction.centre.imag > 0.55
    prediction.correct(3 + 0j)
    assert prediction.centre == 0


@given(st.tuples(*[st.floats(-3, 3)] * 4))
def test_a_step_leads_to_the_frame_it_was_taken_to(step):
    frame = FaceFrame(40 + 70j, 3 - 1j)
    assert frame.step_to(frame.moved(*step)) == pytest.approx(step, abs=1e-9)
