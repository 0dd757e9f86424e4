import numpy as np
import pytest

from perception.litert import DenseLayer, DenseNetwork


def test_dense_layers_compute_what_numpy_does():
    rng = np.random.default_rng(0)
    inputs, second = (
        rng.standard_normal((2, 40), np.float32),
        rng.standard_normal((5, 24), np.float32),
    )
    whole, steps = (
        rng.integers(-127, 128, (24, 40)).astype(np.float32),
        np.full(24, 0.002, np.float32),
    )
    biases = rng.standard_normal(24, np.float32), rng.standard_normal(5, np.float32)
    dense = DenseNetwork(
        [DenseLayer(whole, biases[0], steps), DenseLayer(second, biases[1])], rows=2
    )
    expected = np.maximum(inputs @ whole.T * steps + biases[0], 0) @ second.T + biases[1]
    assert dense(inputs) == pytest.approx(expected, abs=0.08)
