import numpy as np
import pytest

from perception.features.motion import AdaptiveSmoother


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_noise_is_calmed_and_a_jump_is_followed_at_once(rate):
    smoother, rng = AdaptiveSmoother(time_constant=0.45), np.random.default_rng(0)
    noise = rng.normal(0, 0.2, (5 * rate, 3)).astype(np.float32)
    assert np.std([smoother(row, 1 / rate, 1.5) for row in noise][rate:]) < 0.08
    assert smoother(np.full(3, 10, np.float32), 1 / rate, 1.5).min() > 9.9
